//! One set of bytes: everything in a packet comes from a [`Snapshot`].
//!
//! The tree is listed and read, then listed and read again. If anything differs, the capture is
//! discarded. No timestamp takes the place of a read.

mod attempt;
mod base;
mod bytes;
mod commit;
mod gaps;
mod path_list;
mod request;
mod select;
mod snapshot;
mod terms;
mod tree;
mod walk;
mod workspace;
mod worktree;

use std::collections::BTreeMap;
use std::time::Duration;

use sha2::{Digest, Sha256};

pub use attempt::is_packet;
pub use path_list::parse_path_list;
pub use request::*;
pub use snapshot::*;
pub use workspace::Workspace;

use crate::error::{Failure, Result};
use crate::hash::ContentHash;
use crate::path::RepoPath;
use crate::settings::Settings;
use crate::words::some_of;
use attempt::Attempt;
use commit::CommitTree;
use worktree::Worktree;

const TRIES: u32 = 3;

/// Time for an editor or a formatter to finish.
const PAUSE: Duration = Duration::from_millis(50);

pub fn capture(workspace: &Workspace, request: &Request) -> Result<Snapshot> {
    let _stage = tracing::info_span!("capture").entered();
    capture_with(workspace, request, || {})
}

/// The working tree's settings, for what has to be decided before a capture.
pub fn settings(workspace: &Workspace) -> Result<Settings> {
    terms::find_settings(&Worktree::open(workspace, None)?).settings
}

/// Names a state by its roster alone: the SHA-256 of each path, a NUL and its 32-byte hash.
pub fn state_id(roster: &BTreeMap<RepoPath, ContentHash>) -> String {
    let mut state = Sha256::new();
    for (path, hash) in roster {
        state.update(path.as_bytes());
        state.update([0]);
        state.update(hash.0);
    }
    format!("sha256:{}", ContentHash(state.finalize().into()))
}

fn capture_with(
    workspace: &Workspace,
    request: &Request,
    mut between_reads: impl FnMut(),
) -> Result<Snapshot> {
    if let Some(commit) = request.commit {
        let tree = CommitTree::open(workspace.require_repository()?, commit);
        return Attempt::read(workspace, &tree, request)?.into_snapshot();
    }
    let tree = Worktree::open(workspace, request.output.as_deref())?;
    let mut moved = Vec::new();
    for earlier_tries in 0..TRIES {
        std::thread::sleep(PAUSE * earlier_tries);
        let attempt = Attempt::read(workspace, &tree, request)?;
        between_reads();
        moved = attempt.moved_since(&tree)?;
        if moved.is_empty() {
            return attempt.into_snapshot();
        }
        tracing::info!(files = moved.len(), "the tree changed between two reads");
    }
    let moved = some_of(moved, 10);
    Err(Failure::unstable(format!("the tree kept changing during {TRIES} captures: {moved}"))
        .hint("stop what is writing there, or have git ignore those files, and run again"))
}

/// Property tests are quick, and draw the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    /// Captures `a.py` and `b.py`, calling `write` with the number of each try between its reads.
    fn capture_while(mut write: impl FnMut(&Path, u32)) -> (Result<Snapshot>, u32) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.py"), "x = 0").unwrap();
        fs::write(folder.path().join("b.py"), "y = 0").unwrap();
        let workspace = Workspace::without_repository(folder.path().canonicalize().unwrap());
        let mut tries = 0;
        let snapshot = capture_with(&workspace, &Request::default(), || {
            tries += 1;
            write(folder.path(), tries);
        });
        (snapshot, tries)
    }

    #[test]
    fn an_edit_that_keeps_size_and_time_discards_the_capture() {
        let (snapshot, tries) = capture_while(|root, _| {
            let file = root.join("a.py");
            let modified = file.metadata().unwrap().modified().unwrap();
            fs::write(&file, "x = 1").unwrap();
            fs::File::open(file).unwrap().set_modified(modified).unwrap();
        });
        assert_eq!((&*snapshot.unwrap().inputs["a.py"].bytes, tries), (&b"x = 1"[..], 2));
    }

    #[test]
    fn a_file_that_comes_or_goes_discards_the_capture() {
        let (snapshot, tries) = capture_while(|root, number| match number {
            1 => fs::remove_file(root.join("a.py")).unwrap(),
            _ => fs::write(root.join("c.py"), "").unwrap(),
        });
        let roster = snapshot.unwrap().record.roster;
        assert_eq!((some_of(roster.keys(), 9).as_str(), tries), ("b.py, c.py", 3));
    }

    #[test]
    fn settings_that_appear_between_the_reads_are_obeyed() {
        let (snapshot, _) = capture_while(|root, _| {
            fs::write(root.join("caveat.toml"), "exclude = ['b.py']").unwrap();
        });
        assert_eq!(some_of(snapshot.unwrap().listing, 9), "a.py, caveat.toml");
    }

    #[test]
    fn a_change_cannot_exclude_itself_when_the_settings_come_from_the_base() {
        let folder = crate::git::scripted(
            r#"git init -q; echo "exclude = ['b.py']" > caveat.toml; git add .; git commit -q -m one
               touch a.py b.py; echo "exclude = ['a.py']" > caveat.toml"#,
        );
        let repository = crate::git::Repository::discover(folder.path()).unwrap().unwrap();
        let base = Some(Base { commit: repository.head().unwrap(), name: "HEAD".to_owned() });
        let workspace =
            Workspace { root: repository.root().to_owned(), repository: Some(repository) };
        let request = Request { base, settings_from_base: true, ..Request::default() };
        assert_eq!(some_of(capture(&workspace, &request).unwrap().listing, 9), "a.py, caveat.toml");
    }

    #[test]
    fn a_tree_that_never_rests_is_refused_and_the_files_are_named() {
        let (snapshot, tries) =
            capture_while(|root, number| fs::write(root.join("b.py"), number.to_string()).unwrap());
        let failure = snapshot.err().unwrap();
        assert_eq!(failure.message, "the tree kept changing during 3 captures: b.py");
        assert_eq!((failure.exit_code(), tries), (3, 3));
    }
}
