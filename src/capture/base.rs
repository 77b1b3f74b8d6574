//! The selected files as they were before the change.

use std::collections::BTreeMap;

use super::commit::CommitTree;
use super::tree::{Contents, ReadableTree, Unread};
use super::{Input, Presence};
use crate::error::Result;
use crate::git::{CommitId, OnDisk, Repository, TreeEntry, lfs_content};
use crate::path::RepoPath;
use crate::project::FileKind;

/// Each selected file that the base has, with its bytes or why they cannot be had. A file that
/// differs only by a conversion, such as that of line endings, gets its current bytes.
pub fn read(
    repository: &Repository,
    base: CommitId,
    old: &BTreeMap<RepoPath, TreeEntry>,
    selected: &BTreeMap<RepoPath, Presence>,
    current: &Contents,
    limit: u64,
) -> Result<Contents> {
    let paths = selected.iter().filter(|(path, presence)| {
        matches!(presence, Presence::Present | Presence::Deleted) && old.contains_key(*path)
    });
    let paths: Vec<RepoPath> = paths.map(|(path, _)| path.clone()).collect();
    let contents = CommitTree::open(repository, base).read(&paths, limit)?;
    let mut contents: Contents = paths.into_iter().zip(contents).collect();

    let mut doubtful = Vec::new();
    for (path, content) in &mut contents {
        let Some((path, Ok(now))) = current.get_key_value(path) else { continue };
        match content {
            Ok(then) if then.hash == now.hash => {}
            Ok(then) if is_same_text(path, then, now) => *then = now.clone(),
            Ok(then) if !could_be_converted(then, now) => {}
            Ok(_) | Err(_) => {
                doubtful.push(OnDisk { path, committed: &old[path], captured: Some(&now.bytes) });
            }
        }
    }
    if !doubtful.is_empty() {
        let differing = repository.differing(&repository.index()?, &doubtful);
        for OnDisk { path, committed, .. } in doubtful {
            // A link that still points at the same file says nothing about that file's bytes.
            if !committed.is_link() && differing.binary_search(path).is_err() {
                contents.insert(path.clone(), current[path].clone());
            }
        }
    }
    for (path, content) in &mut contents {
        let is_pointer = |input: &Input| lfs_content(&input.bytes).is_some();
        let is_still_pointer = matches!(current.get(path), Some(Ok(now)) if is_pointer(now));
        if content.as_ref().is_ok_and(is_pointer) && !is_still_pointer {
            *content = Err(Unread::InLfs);
        }
    }
    Ok(contents)
}

/// Line endings mean nothing in Python or prose. In a script or in data they can, so there it is
/// for git's settings to say whether they are converted.
fn is_same_text(path: &RepoPath, then: &Input, now: &Input) -> bool {
    fn lines(input: &Input) -> impl Iterator<Item = &[u8]> {
        let lines = input.bytes.split(|&byte| byte == b'\n');
        lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
    }
    FileKind::of(path) != FileKind::Other && lines(then).eq(lines(now))
}

/// Spares an ordinary edit the reading of git's index and attributes.
fn could_be_converted(then: &Input, now: &Input) -> bool {
    lfs_content(&then.bytes).is_some()
        || now.bytes.contains(&b'\r')
        || memchr::memmem::find(&now.bytes, b"$Id").is_some()
        || [then, now]
            .iter()
            .any(|text| text.bytes.contains(&0) || str::from_utf8(&text.bytes).is_err())
}
