//! Where tests run: in the working tree, or in a temporary copy of a commit.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::ignored::{Ignored, copy_all, is_behind_link, remove_any};
use super::{Mutant, Scratch};
use crate::capture::Workspace;
use crate::error::{Context, Failure, Result};
use crate::git::{CommitId, name_on_disk};
use crate::path::RepoPath;

pub struct Checkout {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    /// What git ignores and this copy has from the working tree, from the root.
    pub borrowed: Vec<PathBuf>,
    /// Holds the copy and its temporary folder.
    scratch: Option<Scratch>,
}

impl Checkout {
    pub fn working_tree(workspace: &Workspace) -> Self {
        Self { root: workspace.root.clone(), borrowed: Vec::new(), scratch: None }
    }

    /// The copy lies outside the repository, whose settings and `conftest.py` would be found
    /// from inside it.
    pub fn copy(
        workspace: &Workspace,
        commit: CommitId,
        ignored: &Ignored,
        should_stop: impl Fn() -> bool + Sync,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        // The folder's name is a package's name if there is an `__init__.py` at the top.
        let name = workspace.root.file_name().unwrap_or("tree".as_ref());
        let root = scratch.path.join("copy").join(name);
        let made =
            fs::create_dir_all(&root).and_then(|()| fs::create_dir(scratch.path.join("tmp")));
        made.context("cannot make a temporary folder")?;
        workspace.require_repository()?.export(commit, &root, &should_stop)?;
        let borrowed = ignored.lend(&root).context("cannot copy the files that git ignores")?;
        Ok(Self { root, borrowed, scratch: Some(scratch) })
    }

    pub fn is_copy(&self) -> bool {
        self.scratch.is_some()
    }

    /// All that a run in this copy may write to.
    pub fn scratch(&self) -> Option<&Path> {
        self.scratch.as_ref().map(|scratch| scratch.path.as_path())
    }

    pub fn temporary_folder(&self) -> Option<PathBuf> {
        self.scratch().map(|scratch| scratch.join("tmp"))
    }

    /// Makes `paths` in this copy what they are in `other`.
    pub fn overlay(&self, other: &Self, paths: Vec<&RepoPath>) -> Result<()> {
        let lay = || -> io::Result<()> {
            for path in paths.iter().filter(|path| !is_behind_link(&self.root, &self.path(path))) {
                let place = self.path(path);
                remove_any(&place);
                // An empty folder could still be imported, as a namespace package.
                for folder in place.ancestors().skip(1).take_while(|it| *it != self.root) {
                    let _ = fs::remove_dir(folder);
                }
            }
            for path in paths.iter().filter(|path| other.path(path).symlink_metadata().is_ok()) {
                if is_behind_link(&self.root, &self.path(path)) {
                    return Err(io::Error::other(format!("`{path}` is behind a link at the base")));
                }
                copy_all(&other.path(path), &self.path(path))?;
            }
            Ok(())
        };
        lay().context("the two sides could not be mixed")
    }

    /// Edits a file of this copy, until the result is dropped.
    pub fn edit(&self, Mutant { path, source, .. }: &Mutant) -> Result<Undo> {
        let place = self.path(path);
        if !self.is_copy() || place.is_symlink() || is_behind_link(&self.root, &place) {
            return Err(Failure::input(format!(
                "`{path}` is not the copy's own, and so is not edited"
            )));
        }
        let undo =
            Undo { bytes: fs::read(&place).context(format!("cannot read `{path}`"))?, place };
        // The text was decoded, whatever its `coding:` says.
        let declared = Regex::new(r"\A(.*\n)??[ \t]*#.*?coding[:=]").expect("the pattern is valid");
        let source = declared.replace(source, "${0} utf-8 #");
        write_source(&undo.place, source.as_bytes()).context(format!("cannot edit `{path}`"))?;
        Ok(undo)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        if name.is_empty() { self.root.clone() } else { self.root.join(name_on_disk(name)) }
    }
}

pub struct Undo {
    place: PathBuf,
    bytes: Vec<u8>,
}

impl Drop for Undo {
    fn drop(&mut self) {
        let _ = write_source(&self.place, &self.bytes);
    }
}

/// Python takes bytecode for current if the source has the same size, and the same second.
fn write_source(place: &Path, bytes: &[u8]) -> io::Result<()> {
    let _ = fs::remove_dir_all(place.with_file_name("__pycache__"));
    fs::write(place, bytes)
}
