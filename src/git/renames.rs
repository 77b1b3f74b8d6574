//! Where files went. git itself is asked, so that a rename is what its user sees as one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

use super::{Repository, name_on_disk, name_to_text};
use crate::error::{Failure, Result};
use crate::path::RepoPath;

/// Lists renames as a status, the old name and the new one, each ended by a NUL.
const LIST_RENAMES: [&str; 6] = ["-r", "-M", "-l0", "--diff-filter=R", "--name-status", "-z"];

/// The renames that are staged, or are in the history of the checked-out commit.
pub struct Renames<'a> {
    repository: &'a Repository,
    /// Each path's latest fate: its new name, or none.
    known: BTreeMap<RepoPath, Option<RepoPath>>,
    /// The renames of the commits that were looked at so far.
    commits: BTreeMap<Vec<u8>, BTreeMap<RepoPath, RepoPath>>,
    has_history: bool,
}

impl Repository {
    pub fn renames(&self) -> Result<Renames<'_>> {
        let has_history = self.head().is_some();
        let staged = match has_history {
            true => self.renames_in(&["diff-index", "--cached"], "HEAD")?,
            false => BTreeMap::new(),
        };
        let known = staged.into_iter().map(|(old, new)| (old, Some(new))).collect();
        Ok(Renames { repository: self, known, commits: BTreeMap::new(), has_history })
    }

    fn renames_in(&self, diff: &[&str], commit: &str) -> Result<BTreeMap<RepoPath, RepoPath>> {
        let listed = self.run_git([diff, &LIST_RENAMES, &[commit, "--"]].concat())?;
        let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();
        let path = |name| RepoPath::new(&name_to_text(name));
        Ok(fields.chunks_exact(3).filter_map(|it| path(it[1]).zip(path(it[2]))).collect())
    }

    fn run_git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        let mut git = self.git()?;
        git.args([
            "--literal-pathspecs",
            "-c",
            "log.follow=false",
            "-c",
            "log.showSignature=false",
        ]);
        let output = git.args(args).output();
        let output = output.map_err(|error| {
            Failure::input(format!("cannot run git: {error}")).hint("put git on the PATH")
        })?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Failure::input(format!("git cannot list renames: {}", said.trim())));
        }
        Ok(output.stdout)
    }
}

impl Renames<'_> {
    /// Follows `path` through any number of renames, to the first name that `exists`.
    pub fn follow(
        &mut self,
        path: &RepoPath,
        exists: impl Fn(&RepoPath) -> bool,
    ) -> Result<Option<RepoPath>> {
        let (mut path, mut seen) = (path.clone(), BTreeSet::new());
        while seen.insert(path.clone()) {
            if !self.known.contains_key(&path) {
                let renamed = self.in_history(&path)?;
                self.known.insert(path.clone(), renamed);
            }
            match self.known[&path].clone() {
                Some(next) if exists(&next) => return Ok(Some(next)),
                Some(next) => path = next,
                None => break,
            }
        }
        Ok(None)
    }

    /// The name that `path` got in the last commit that removed it.
    fn in_history(&mut self, path: &RepoPath) -> Result<Option<RepoPath>> {
        if !self.has_history {
            return Ok(None);
        }
        let log = "log -1 --format=%H --full-history --no-renames --diff-filter=D HEAD --";
        let name = name_on_disk(path);
        let commit =
            self.repository.run_git(log.split(' ').map(OsStr::new).chain([name.as_os_str()]))?;
        if commit.is_empty() {
            return Ok(None);
        }
        if !self.commits.contains_key(&commit) {
            let id = String::from_utf8_lossy(&commit);
            let renames =
                self.repository.renames_in(&["diff-tree", "--no-commit-id"], id.trim())?;
            self.commits.insert(commit.clone(), renames);
        }
        Ok(self.commits[&commit].get(path).cloned())
    }
}
