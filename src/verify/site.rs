//! Where tests run: in the working tree, or in a temporary copy of a commit.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::Scratch;
use crate::capture::{self, Base, Paths, Request, Snapshot, Workspace};
use crate::error::{Context, Result};
use crate::git::{CommitId, name_on_disk};
use crate::packet::Source;
use crate::path::RepoPath;

pub const NO_BASE: &str = "no base was given: add --base or --since";

pub struct Checkout {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    copy: Option<Scratch>,
    /// The files that were laid over the copy, each with where its own version is kept meanwhile.
    overlaid: Vec<(PathBuf, PathBuf)>,
}

impl Checkout {
    pub fn working_tree(workspace: &Workspace) -> Self {
        Self { root: workspace.root.clone(), copy: None, overlaid: Vec::new() }
    }

    /// The copy lies outside the repository, whose settings and `conftest.py` would be found
    /// from inside it.
    pub fn copy(
        workspace: &Workspace,
        commit: CommitId,
        should_stop: impl Fn() -> bool + Sync,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        // The folder's name is a package's name if there is an `__init__.py` at the top.
        let root = scratch.path.join(workspace.root.file_name().unwrap_or("tree".as_ref()));
        fs::create_dir(&root).context("cannot make a temporary folder")?;
        workspace.require_repository()?.export(commit, &root, should_stop)?;
        Ok(Self { root, copy: Some(scratch), overlaid: Vec::new() })
    }

    /// Makes `paths` in this copy what they are in `other`, and undoes any earlier overlay.
    pub fn overlay(&mut self, other: &Self, paths: &[RepoPath]) -> Result<()> {
        let Some(scratch) = &self.copy else { return Ok(()) };
        let aside = scratch.path.join(".aside");
        let mut lay = || -> io::Result<()> {
            for (place, kept) in self.overlaid.drain(..).rev() {
                let _ = fs::remove_file(&place).or_else(|_| fs::remove_dir_all(&place));
                if kept.symlink_metadata().is_ok() {
                    fs::create_dir_all(place.parent().unwrap_or(&place))?;
                    fs::rename(kept, place)?;
                }
            }
            fs::create_dir_all(&aside)?;
            for (number, path) in paths.iter().enumerate() {
                let (source, place) = (other.path(path), self.path(path));
                let kept = aside.join(number.to_string());
                make_folders(&self.root, &path.folder())?;
                if place.symlink_metadata().is_ok() {
                    fs::rename(&place, &kept)?;
                }
                match source.read_link() {
                    Ok(target) => std::os::unix::fs::symlink(target, &place)?,
                    Err(_) if source.is_file() => _ = fs::copy(source, &place)?,
                    Err(_) => {}
                }
                self.overlaid.push((place, kept));
            }
            // An empty folder could still be imported, as a namespace package.
            for (place, _) in &self.overlaid {
                place.ancestors().skip(1).take_while(|it| *it != self.root).for_each(|folder| {
                    let _ = fs::remove_dir(folder);
                });
            }
            Ok(())
        };
        lay().context("the two sides could not be mixed")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        if name.is_empty() { self.root.clone() } else { self.root.join(name_on_disk(name)) }
    }
}

/// Refuses to go through a link, which could lead out of the copy.
fn make_folders(root: &Path, folder: &RepoPath) -> io::Result<()> {
    let place = root.join(name_on_disk(folder));
    if place.ancestors().take_while(|it| *it != root).any(Path::is_symlink) {
        return Err(io::Error::other(format!("`{folder}` is behind a link at the base")));
    }
    fs::create_dir_all(place)
}

pub fn base_commit(workspace: &Workspace, snapshot: &Snapshot) -> Option<CommitId> {
    workspace.repository.as_ref()?.find(snapshot.record.selection.base.as_deref()?)
}

/// Every path that is not as it was at the base, though the caller may have selected only some.
pub fn differing_from_base(workspace: &Workspace, snapshot: &Snapshot) -> Vec<RepoPath> {
    let base =
        base_commit(workspace, snapshot).filter(|_| snapshot.record.source != Source::Commit);
    let all = base.and_then(|commit| changed_since(workspace, commit));
    all.as_ref().unwrap_or(snapshot).selected.iter().map(|it| it.path.clone()).collect()
}

fn changed_since(workspace: &Workspace, commit: CommitId) -> Option<Snapshot> {
    let base = Some(Base { commit, name: commit.to_string() });
    let request = Request { paths: Paths::ChangedSinceBase, base, ..Request::default() };
    capture::capture(workspace, &request).ok()
}

/// The commit that `snapshot` was read from, unless the working tree holds just that.
pub fn commit_to_copy(workspace: &Workspace, snapshot: &Snapshot) -> Option<CommitId> {
    let record = &snapshot.record;
    let name = record.commit.clone().filter(|_| record.source == Source::Commit)?;
    let commit = workspace.repository.as_ref()?.find(&name)?;
    let is_checked_out = changed_since(workspace, commit).is_some_and(|it| it.selected.is_empty());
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
