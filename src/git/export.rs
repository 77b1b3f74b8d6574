//! A copy of a commit outside the working tree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{CommitId, Entry, EntryKind, Objects, OnDisk, Repository, name_on_disk};
use crate::error::{Context, Failure, Result};
use crate::path::RepoPath;

impl Repository {
    /// Writes every file of `commit` below the empty folder `into`, unless `should_stop`.
    /// No hook or filter runs, and neither `export-ignore` nor a sparse checkout leaves files out.
    pub fn export(
        &self,
        commit: CommitId,
        into: &Path,
        should_stop: impl Fn() -> bool + Sync,
    ) -> Result<()> {
        let entries = self.entries(commit, [&RepoPath::root()])?;
        let converted = self.converted(&entries)?;
        let write = |objects: &mut Objects, (path, entry): (&RepoPath, &Entry)| {
            if should_stop() {
                return Err(Failure::input("there was no time left to copy it"));
            }
            // Only a crafted commit has these, which could write outside the copy.
            if path.ancestors().any(|folder| entries.contains_key(folder))
                || path.split('/').any(|name| name.eq_ignore_ascii_case(".git"))
            {
                return Ok(());
            }
            let name = name_on_disk(path);
            let bytes = match entry.kind {
                EntryKind::Submodule => Some(Vec::new()),
                _ if converted.binary_search(&path).is_ok() => fs::read(self.root.join(&name)).ok(),
                EntryKind::File | EntryKind::Executable | EntryKind::Link => objects.bytes(entry),
            };
            let bytes = bytes.ok_or_else(|| {
                Failure::input(format!("`{path}` at {} is not in this clone", commit.short()))
            })?;
            create(&into.join(name), entry.kind, &bytes).context(format!("cannot copy `{path}`"))
        };
        // Links come last, so that no file is written through one where names ignore case.
        let files = entries.par_iter().filter(|(_, entry)| !entry.is_link());
        files.try_for_each_init(|| self.objects(), write)?;
        let mut objects = self.objects();
        entries.iter().filter(|(_, it)| it.is_link()).try_for_each(|link| write(&mut objects, link))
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

    /// The files that are unchanged in the working tree, but that checking out gave other bytes,
    /// as Git LFS and line-ending rules do. Sorted.
    fn converted<'a>(&self, entries: &'a BTreeMap<RepoPath, Entry>) -> Result<Vec<&'a RepoPath>> {
        let objects = self.objects();
        let resized = entries.iter().filter(|(path, entry)| {
            let on_disk = self.root.join(name_on_disk(path)).symlink_metadata();
            on_disk.is_ok_and(|file| file.is_file() && Some(file.len()) != objects.size(entry))
        });
        let resized: Vec<_> =
            resized.map(|(path, committed)| OnDisk { path, committed, captured: None }).collect();
        let edited = self.differing(&self.index()?, &resized);
        let paths = resized.iter().map(|file| file.path);
        Ok(paths.filter(|path| edited.binary_search(path).is_err()).collect())
    }
}

fn create(path: &Path, kind: EntryKind, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = match kind {
        EntryKind::Submodule => return fs::create_dir_all(path),
        EntryKind::Link => return symlink(OsStr::from_bytes(bytes), path),
        EntryKind::File => 0o666,
        EntryKind::Executable => 0o777,
    };
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(mode)
        .open(path)?
        .write_all(bytes)
}
