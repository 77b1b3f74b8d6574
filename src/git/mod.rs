//! Everything that is read from git. No gix type leaves this module.

mod commits;
mod compare;
mod export;
mod index;
mod names;
mod partial;
mod renames;
mod trees;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use gix::discover::upwards;

pub use commits::CommitId;
pub use compare::{OnDisk, lfs_content};
pub use index::{Ignores, Index};
pub use names::{name_on_disk, name_to_text, unquote};
pub use trees::{EntryKind, Objects, TreeEntry};

use crate::error::{Context, Failure, Result};

pub struct Repository {
    shared: gix::ThreadSafeRepository,
    root: PathBuf,
    common_dir: PathBuf,
    has_reftable: bool,
    /// The remotes to ask for what a partial clone lacks.
    promisors: Mutex<Vec<String>>,
}

pub struct HooksDir {
    pub path: PathBuf,
    /// Whether the user's or the system's settings name it, so that it serves other repositories.
    pub is_shared: bool,
}

impl Repository {
    /// The repository that git would use in `folder`, which must be absolute, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        let search = upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() };
        // git does not verify the index's checksum on reading either.
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
            folder,
            search,
            |options, _| options.config_overrides(["index.skipHash=true"]),
        );
        let shared = match found {
            Ok(shared) => shared,
            Err(error) if error.downcast_any_ref::<upwards::Error>().is_some() => return Ok(None),
            Err(error) => return Err(failure("cannot open the git repository", &error)),
        };
        let named = std::env::var_os("GIT_WORK_TREE").map(|root| folder.join(root));
        Self::of(&shared, folder, named).map(Some)
    }

    /// The repository whose working tree is `root`, whatever git's variables say.
    fn open(root: &Path) -> Result<Self> {
        let shared = gix::ThreadSafeRepository::open(root).reading("cannot open a submodule")?;
        Self::of(&shared, root, Some(root.to_owned()))
    }

    /// `named` is its working tree, if that is given.
    fn of(
        shared: &gix::ThreadSafeRepository,
        folder: &Path,
        named: Option<PathBuf>,
    ) -> Result<Self> {
        let mut local = shared.to_thread_local();
        let Some(root) = named.or_else(|| local.workdir().map(|root| folder.join(root))) else {
            return Err(Failure::input("this git repository has no working tree")
                .hint("run caveat in a checkout of it"));
        };
        let root = root.canonicalize().context("cannot open the working tree")?;
        local.set_workdir(root.clone()).reading("cannot open the working tree")?;
        let common_dir = folder.join(local.common_dir());
        let common_dir = common_dir.canonicalize().context("cannot open git's directory")?;
        let has_reftable = common_dir.join("reftable").is_dir();
        let promisors = Mutex::new(partial::promisors(&local));
        Ok(Self { shared: local.into_sync(), root, common_dir, has_reftable, promisors })
    }

    /// The top of the working tree: absolute, with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where caveat keeps its own files. Linked worktrees share it, and it may not exist yet.
    pub fn store_dir(&self) -> PathBuf {
        self.common_dir.join("caveat")
    }

    /// The folder that git runs hooks from.
    pub fn hooks_dir(&self) -> Result<HooksDir> {
        let gix = self.gix();
        let config = gix.config_snapshot();
        let named = config.trusted_path("core.hooksPath").reading("cannot read core.hooksPath")?;
        let Some(named) = named else {
            return Ok(HooksDir { path: self.common_dir.join("hooks"), is_shared: false });
        };
        let is_own = |section: &gix::config::file::Metadata| {
            section.source.kind() == gix::config::source::Kind::Repository
        };
        let own = config.plumbing().string_filter("core.hooksPath", is_own);
        Ok(HooksDir {
            is_shared: own.is_none() && named.is_absolute(),
            path: self.root.join(named),
        })
    }

    /// The git program, aimed at this repository.
    fn git(&self) -> Result<Command> {
        let git_dir = std::path::absolute(self.shared.git_dir());
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(git_dir.context("cannot find git's directory")?);
        git.arg("--work-tree").arg(&self.root).current_dir(&self.root).stdin(Stdio::null());
        Ok(git)
    }

    /// A handle for this thread.
    fn gix(&self) -> gix::Repository {
        self.shared.to_thread_local()
    }
}

/// Like [`Context`], for gix's errors, whose own text seldom names the cause.
trait GitContext<T> {
    fn reading(self, doing: impl std::fmt::Display) -> Result<T>;
}

impl<T> GitContext<T> for gix::Result<T> {
    fn reading(self, doing: impl std::fmt::Display) -> Result<T> {
        self.map_err(|error| failure(doing, &error))
    }
}

fn failure(doing: impl std::fmt::Display, error: &gix::Error) -> Failure {
    Failure::input(format!("{doing}: {}", error.probable_cause()))
}

/// A folder in which a shell script has run, with no outside git settings.
#[cfg(test)]
pub fn scripted(script: &str) -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", script]).current_dir(&scratch).env_clear();
    shell.env("PATH", std::env::var_os("PATH").unwrap()).env("EMAIL", "test@example.invalid");
    shell.env("GIT_AUTHOR_NAME", "test").env("GIT_COMMITTER_NAME", "test");
    assert!(shell.env("GIT_CONFIG_NOSYSTEM", "1").status().unwrap().success());
    scratch
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path::RepoPath;

    #[test]
    fn a_commit_at_a_shallow_boundary_keeps_its_parent_and_its_files() {
        let scratch = scripted(
            "git init -q full; cd full; git commit -q --allow-empty -m one
             mkdir a; printf new > a/b.py; git add a; git commit -q -m two
             git clone -q --depth=1 file://$PWD ../shallow; git rev-parse HEAD~ > ../parent",
        );
        let parent = std::fs::read_to_string(scratch.path().join("parent")).unwrap();
        let repository = Repository::discover(&scratch.path().join("shallow")).unwrap().unwrap();
        let head = repository.head().unwrap();
        assert_eq!(repository.parents(head).unwrap()[0].to_string(), parent.trim());
        assert_eq!(repository.find(parent.trim()), None);
        let file = |path| repository.file_at(head, &RepoPath::new(path).unwrap()).unwrap();
        assert_eq!(["a/b.py", "a", "c.py"].map(file), [Some(b"new".to_vec()), None, None]);
    }
}
