//! Where tests run: in the working tree, or in a temporary copy of a commit.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::capture::{self, Base, Paths, Request, Snapshot, Workspace};
use crate::error::{Context, Result};
use crate::git::{CommitId, name_on_disk};
use crate::packet::Source;
use crate::path::RepoPath;

pub struct Site {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    _copy: Option<TempDir>,
}

impl Site {
    pub fn working_tree(workspace: &Workspace) -> Self {
        Self { root: workspace.root.clone(), _copy: None }
    }

    /// The copy lies outside the repository, whose settings and `conftest.py` would be found
    /// from inside it.
    pub fn copy(
        workspace: &Workspace,
        commit: CommitId,
        should_stop: impl Fn() -> bool + Sync,
    ) -> Result<Self> {
        let (folder, path) = scratch()?;
        // The folder's name is a package's name if there is an `__init__.py` at the top.
        let root = path.join(workspace.root.file_name().unwrap_or("tree".as_ref()));
        std::fs::create_dir(&root).context("cannot make a temporary folder")?;
        workspace.require_repository()?.export(commit, &root, should_stop)?;
        Ok(Self { root, _copy: Some(folder) })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        if name.is_empty() { self.root.clone() } else { self.root.join(name_on_disk(name)) }
    }
}

/// A temporary folder, and its path with links resolved.
pub fn scratch() -> Result<(TempDir, PathBuf)> {
    let doing = "cannot make a temporary folder";
    let folder = TempDir::with_prefix("caveat-").context(doing)?;
    let path = folder.path().canonicalize().context(doing)?;
    Ok((folder, path))
}

/// The commit that `snapshot` was read from, unless the working tree holds just that.
pub fn commit_to_copy(workspace: &Workspace, snapshot: &Snapshot) -> Option<CommitId> {
    let record = &snapshot.record;
    let name = record.commit.clone().filter(|_| record.source == Source::Commit)?;
    let commit = workspace.repository.as_ref()?.find(&name)?;
    let base = Some(Base { commit, name });
    let request = Request { paths: Paths::ChangedSinceBase, base, ..Request::default() };
    let is_checked_out =
        capture::capture(workspace, &request).is_ok_and(|it| it.selected.is_empty());
    (!is_checked_out).then_some(commit)
}

/// Those of the working tree's `paths` that no copy can have: what git ignores, what is in a
/// submodule, and git's own folder.
pub fn never_copied(workspace: &Workspace, mut paths: Vec<RepoPath>) -> Vec<RepoPath> {
    let Some(repository) = workspace.repository.as_ref().filter(|_| !paths.is_empty()) else {
        return Vec::new();
    };
    let Ok(index) = repository.index() else { return paths };
    let Ok(mut ignores) = repository.ignores(&index) else { return paths };
    let submodules: Vec<_> = index.submodules().collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| {
        path.is_under(".git")
            || submodules.iter().any(|submodule| path.is_under(submodule))
            || ignores.matches(path, workspace.root.join(name_on_disk(path)).is_dir())
    });
    paths
}
