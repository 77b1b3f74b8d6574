//! The project that caveat was started in.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::error::{Context, Failure, Result};
use crate::git::{Repository, name_on_disk, name_to_text};
use crate::path::RepoPath;

/// `PATH_MAX` on Linux. No file can be opened by a longer name.
const MOST_PATH_BYTES: usize = 4096;

pub struct Workspace {
    /// Absolute, with links resolved. Outside a git repository it is the current directory.
    pub root: PathBuf,
    pub repository: Option<Repository>,
}

impl Workspace {
    pub fn discover() -> Result<Self> {
        Self::around(&current_dir()?)
    }

    /// `folder` is absolute, and holds no link.
    pub fn around(folder: &Path) -> Result<Self> {
        Ok(match Repository::discover(folder)? {
            Some(found) => Self { root: found.root().to_owned(), repository: Some(found) },
            None => Self::without_repository(folder.to_owned()),
        })
    }

    pub(super) fn without_repository(root: PathBuf) -> Self {
        Self { root, repository: None }
    }

    pub fn require_repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            Failure::input(format!("`{}` is not in a git repository", self.root.display()))
                .hint("run caveat in one; elsewhere it takes only paths, with no base")
        })
    }

    /// Places arguments, which are relative to the current directory.
    pub fn locate_arguments(&self, arguments: &[PathBuf]) -> Result<Vec<RepoPath>> {
        let here = current_dir()?;
        arguments.iter().map(|argument| self.locate(&here, argument)).collect()
    }

    /// Places the entries of a path list, which are relative to the root.
    pub fn locate_entries(&self, entries: &[String]) -> Result<Vec<RepoPath>> {
        entries.iter().map(|entry| self.locate(&self.root, &name_on_disk(entry))).collect()
    }

    /// The name of an absolute path without links, if it lies in the project.
    pub fn name_of(&self, real: &Path) -> Option<RepoPath> {
        RepoPath::new(&name_to_text(real.strip_prefix(&self.root).ok()?.as_os_str().as_bytes()))
    }

    /// Resolves links to folders. A link to a file keeps its own name, by which it is imported.
    fn locate(&self, from: &Path, given: &Path) -> Result<RepoPath> {
        if given.as_os_str().len() > MOST_PATH_BYTES {
            let start = given.to_string_lossy();
            return Err(Failure::input(format!("`{start:.40}...` is too long to be a path"))
                .hint("separate paths by newlines or NULs"));
        }
        let outside = || {
            Failure::input(format!("`{}` leads outside the project", given.display()))
                .hint(format_args!("name paths below {}", self.root.display()))
        };
        let mut place = from.to_owned();
        for component in given.components() {
            match component {
                Component::ParentDir => _ = place.pop(),
                Component::CurDir => {}
                Component::Prefix(_) | Component::RootDir | Component::Normal(_) => {
                    place.push(component);
                }
            }
            if place.is_symlink()
                && let Ok(target) = place.canonicalize()
            {
                if target.is_dir() {
                    place = target;
                } else if !target.starts_with(&self.root) {
                    return Err(outside());
                }
            }
        }
        self.name_of(&place).ok_or_else(outside)
    }
}

fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the current directory")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_is_placed_where_the_system_finds_it_or_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("root");
        std::fs::create_dir_all(root.join("a/a/a")).unwrap();
        symlink("a/a", root.join("in")).unwrap();
        symlink("..", root.join("out")).unwrap();
        let workspace = Workspace::without_repository(root.clone());
        let part = prop::sample::select(vec!["a", "in", "out", "root", "..", "."]);
        proptest!(crate::capture::seeded(), |(parts in prop::collection::vec(part, 1..5))| {
            let given = PathBuf::from(parts.join("/"));
            let placed = workspace.locate(&root, &given).ok().map(|path| root.join(&*path));
            if let Ok(real) = root.join(&given).canonicalize() {
                prop_assert_eq!(placed, real.starts_with(&root).then_some(real));
            }
        });
    }
}
