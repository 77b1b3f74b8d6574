//! A record beside the tree that it is applied to.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileVersion, Record, file};
use crate::capture::{Snapshot, Workspace};
use crate::error::Result;
use crate::git::{CommitId, Repository, name_on_disk};
use crate::hash::ContentHash;
use crate::packet::Source;
use crate::path::RepoPath;
use crate::project::{FileKind, SuiteEffect, is_lock_file};
use crate::sources::Sources;

/// How far back to look for the commit that was recorded.
const MOST_COMMITS: usize = 2000;

#[derive(Debug)]
pub struct Opened {
    pub record: Record,
    pub path: PathBuf,
    pub hash: String,
    /// Since the oldest recording, if history shows that.
    pub commits_since: Option<usize>,
    /// The files that tests read and the snapshot does not hold, as they are now.
    data: FxHashMap<RepoPath, u64>,
}

impl Opened {
    /// The error is one line, which says why the record is ignored.
    pub fn read(path: &Path, workspace: &Workspace, snapshot: &Snapshot) -> Result<Self> {
        let (record, hash) = file::read(path)?;
        let read = record.versions.iter().filter(|version| version.fingerprint.is_some());
        let data = fingerprints(workspace, snapshot, read.map(|version| &version.path));
        let commits_since = workspace.repository.as_ref().and_then(|repository| {
            let recorded = repository.find(record.recordings.first()?.commit.as_ref()?)?;
            distance(repository, repository.find(snapshot.record.commit.as_ref()?)?, recorded)
        });
        let (path, hash) = (path.to_owned(), format!("xxh3:{hash:032x}"));
        Ok(Self { record, path, hash, commits_since, data })
    }

    /// Whether a file that is still in the tree is not as `version` has it, as far as is known.
    pub fn has_changed(&self, snapshot: &Snapshot, version: &FileVersion) -> bool {
        let input = snapshot.inputs.get(&version.path).map(|input| fingerprint(input.hash));
        let now = input.or_else(|| self.data.get(&version.path).copied());
        version.fingerprint.is_some() && version.fingerprint != now
    }
}

/// Whether the file, which was `old` or is new, has changed what the tests run with: the
/// dependencies, the runner's settings or compiled code.
pub fn changes_environment(sources: &Sources<'_>, path: &RepoPath, old: Option<&[u8]>) -> bool {
    let now = sources.snapshot.inputs.get(path).map(|input| &input.bytes[..]);
    is_lock_file(path) && old.and(now).is_none()
        || (FileKind::of(path) != FileKind::Python || path.file_name() == "setup.py")
            && matches!(sources.project.effect(path, old, now), SuiteEffect::WholeSuite(_))
}

pub fn fingerprint(hash: ContentHash) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|at| hash.0[at]))
}

/// Of those files that the snapshot lists and does not hold, read from where it was taken.
pub fn fingerprints<'p>(
    workspace: &Workspace,
    snapshot: &Snapshot,
    paths: impl Iterator<Item = &'p RepoPath>,
) -> FxHashMap<RepoPath, u64> {
    let name = snapshot.record.commit.as_ref().filter(|_| snapshot.record.source == Source::Commit);
    let commit = workspace.repository.as_ref().and_then(|it| Some((it, it.find(name?)?)));
    let read = |path: &RepoPath| {
        snapshot.listing.binary_search(path).ok()?;
        let bytes = match commit {
            Some((repository, commit)) => repository.file_at(commit, path).ok()??,
            None => {
                let file = workspace.root.join(name_on_disk(path));
                std::fs::read(Some(file).filter(|file| file.is_file())?).ok()?
            }
        };
        Some((path.clone(), fingerprint(ContentHash::of(&bytes))))
    };
    let paths = FxHashSet::from_iter(paths.filter(|path| !snapshot.inputs.contains_key(*path)));
    paths.into_par_iter().filter_map(read).collect()
}

/// The fewest steps from a commit back to its ancestor.
fn distance(repository: &Repository, from: CommitId, ancestor: CommitId) -> Option<usize> {
    let (mut seen, mut level, mut steps) = (FxHashSet::default(), vec![from], 0);
    while !level.contains(&ancestor) {
        let parents = level.iter().flat_map(|it| repository.parents(*it).unwrap_or_default());
        level = parents.filter(|parent| seen.insert(*parent)).collect();
        steps += 1;
        if level.is_empty() || seen.len() > MOST_COMMITS {
            return None;
        }
    }
    Some(steps)
}
