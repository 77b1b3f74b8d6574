//! A copy of a commit outside the working tree.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rayon::prelude::*;

use super::{CommitId, EntryKind, OnDisk, Repository, name_on_disk};
use crate::error::{Context, Failure, Result};
use crate::path::RepoPath;

/// Nothing runs but filters, nothing is left out, and a large file takes little memory.
const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "index.sparse=false",
    "core.bigFileThreshold=32m",
    "core.packedGitWindowSize=32m",
    "core.packedGitLimit=256m",
];

const POLL: Duration = Duration::from_millis(2);

impl Repository {
    /// Writes every file of `commit` below the empty folder `into` as a checkout would, unless
    /// `should_stop`. Neither `export-ignore` nor a sparse checkout leaves files out. The submodules
    /// that the working tree has are there, and so is a `.git` that borrows this one's objects.
    pub fn export(
        &self,
        commit: CommitId,
        into: &Path,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<()> {
        let entries = self.entries(commit, [&RepoPath::root()])?;
        // A file that is as it was committed is taken from the working tree. There it has been
        // through the filters, and a partial clone need not fetch it.
        let on_disk = entries.iter().filter(|(path, entry)| {
            matches!(entry.kind, EntryKind::File | EntryKind::Executable)
                && self
                    .root
                    .join(name_on_disk(path))
                    .symlink_metadata()
                    .is_ok_and(|it| it.is_file())
        });
        let mut same: Vec<_> =
            on_disk.map(|(path, committed)| OnDisk { path, committed, captured: None }).collect();
        let edited = self.differing(&self.index()?, &same);
        same.retain(|file| edited.binary_search(file.path).is_err());
        let is_same = |path| same.binary_search_by_key(&path, |file| file.path).is_ok();
        let others: Vec<_> = entries.iter().filter(|(path, _)| !is_same(*path)).collect();

        let mut list = tempfile::tempfile().context("cannot make a temporary file")?;
        let names = others.iter().map(|(path, _)| name_on_disk(path).into_owned().into_os_string());
        let names = Vec::from_iter(names).join(OsStr::new("\0"));
        list.write_all(names.as_bytes())
            .and_then(|()| list.rewind())
            .context("cannot list files")?;
        let own = tempfile::tempdir().context("cannot make a temporary folder")?;
        let index = self.share_objects(commit, into).unwrap_or_else(|| own.path().join("index"));
        let git =
            |arguments: &[&OsStr], input| self.run_on_index(arguments, &index, input, should_stop);
        // This refuses a crafted commit, whose names could lead out of the copy.
        git(&["read-tree", &commit.to_string()].map(OsStr::new), Stdio::null())?;

        // Links come later, so that no file is written through one where names ignore case.
        same.par_iter().try_for_each(|OnDisk { path, committed, .. }| {
            let name = name_on_disk(path);
            match should_stop() {
                true => Err(Failure::input(TOO_LATE)),
                false => copy(&self.root.join(&name), &into.join(&name), committed.kind)
                    .context(format!("cannot copy `{path}`")),
            }
        })?;
        self.fetch_missing(others.iter().map(|(_, entry)| *entry));
        let prefix = into.join("");
        let check_out = ["checkout-index", "-z", "--stdin", "--prefix"].map(OsStr::new);
        git(&[&check_out[..], &[prefix.as_os_str()]].concat(), list.into())?;

        for (path, entry) in entries.iter().filter(|(_, entry)| entry.kind == EntryKind::Submodule)
        {
            let (here, there) = (self.root.join(name_on_disk(path)), into.join(name_on_disk(path)));
            if here.join(".git").exists() {
                let submodule = Self::open(&here)?;
                let commit = submodule.find(&entry.id.to_string()).ok_or_else(|| {
                    Failure::input(format!("the submodule `{path}` lacks the commit {}", entry.id))
                })?;
                submodule.export(commit, &there, should_stop)?;
            }
        }
        Ok(())
    }

    /// Makes the empty folder `into` a repository at `commit`, with this one's history and no
    /// remote, for tests that ask git for a version. Gives the path of its index.
    fn share_objects(&self, commit: CommitId, into: &Path) -> Option<PathBuf> {
        let own = into.join(".git");
        ["objects/info", "refs"].iter().try_for_each(|it| fs::create_dir_all(own.join(it))).ok()?;
        let format = self.shared.objects.object_hash();
        let config =
            format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
        let mut tags = self.git().ok()?;
        tags.args(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"]);
        let objects = self.common_dir.join("objects");
        let files = [
            ("HEAD", format!("{commit}\n").into_bytes()),
            ("config", config.into_bytes()),
            ("packed-refs", tags.output().ok()?.stdout),
            ("objects/info/alternates", objects.as_os_str().as_bytes().to_vec()),
        ];
        let shallow = fs::read(self.common_dir.join("shallow")).ok().map(|it| ("shallow", it));
        files
            .into_iter()
            .chain(shallow)
            .try_for_each(|(name, it)| fs::write(own.join(name), it))
            .ok()?;
        Some(own.join("index"))
    }

    /// The files and whole folders of the working tree that git ignores.
    pub fn ignored(&self) -> Vec<PathBuf> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.git().ok().and_then(|mut git| git.args(list).output().ok());
        let names = listed.iter().flat_map(|it| it.stdout.split(|&byte| byte == 0));
        let names = names.filter(|name| !name.is_empty());
        names
            .map(|name| OsStr::from_bytes(name.strip_suffix(b"/").unwrap_or(name)).into())
            .collect()
    }

    /// The roots of the main working tree and then of the linked ones, with links resolved.
    pub fn checkouts(&self) -> Vec<PathBuf> {
        let main = self.common_dir.ends_with(".git").then(|| self.common_dir.join(".."));
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten();
        let linked = linked.flatten().filter_map(|entry| {
            let pointer = fs::read(entry.path().join("gitdir")).ok()?;
            Some(
                entry.path().join(Path::new(OsStr::from_bytes(pointer.trim_ascii_end())).parent()?),
            )
        });
        let all = main.into_iter().chain([self.root.clone()]).chain(linked);
        all.filter_map(|root| root.canonicalize().ok()).collect()
    }

    /// Runs git on an `index` of its own.
    fn run_on_index(
        &self,
        arguments: &[&OsStr],
        index: &Path,
        input: Stdio,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<()> {
        let mut git = self.git()?;
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        git.env("GIT_INDEX_FILE", index).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        let run = || -> io::Result<Option<String>> {
            let mut errors = tempfile::tempfile()?;
            let mut git =
                git.stdin(input).stdout(Stdio::null()).stderr(errors.try_clone()?).spawn()?;
            while git.try_wait()?.is_none() {
                if should_stop() {
                    git.kill().and_then(|()| git.wait())?;
                    return Ok(Some(TOO_LATE.into()));
                }
                std::thread::sleep(POLL);
            }
            let mut said = Vec::new();
            errors.rewind().and_then(|()| errors.read_to_end(&mut said))?;
            let said = String::from_utf8_lossy(&said);
            // After a filter that fails, git complains and goes on with the unfiltered bytes.
            let is_error = |line: &&str| line.starts_with("error:") || line.starts_with("fatal:");
            let failed = (!git.wait()?.success()).then_some("git failed");
            Ok(said.lines().find(is_error).or(failed).map(str::to_owned))
        };
        run().context("cannot run git")?.map_or(Ok(()), |why| Err(Failure::input(why)))
    }
}

const TOO_LATE: &str = "there was no time left to copy it";

fn copy(from: &Path, to: &Path, kind: EntryKind) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let mode = if kind == EntryKind::Executable { 0o777 } else { 0o666 };
    let mut to = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(to)?;
    io::copy(&mut File::open(from)?, &mut to).map(drop)
}
