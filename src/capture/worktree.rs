//! Reads the files on disk.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::tree::{Content, Contents, Listing, ReadableTree, Unread, Unscanned};
use super::{Input, Workspace, walk};
use crate::error::{Context, Result};
use crate::git::{CommitId, OnDisk, name_on_disk};
use crate::path::RepoPath;
use crate::project::is_input;
use crate::settings::Settings;

pub struct Worktree<'a> {
    workspace: &'a Workspace,
    root: File,
    /// The device and inode of each file that this command writes.
    outputs: Vec<(u64, u64)>,
}

impl<'a> Worktree<'a> {
    pub fn open(workspace: &'a Workspace, output: Option<&Path>) -> Result<Self> {
        let behind = |stream: BorrowedFd<'_>| File::from(stream.try_clone_to_owned()?).metadata();
        let streams = [behind(io::stdout().as_fd()), behind(io::stderr().as_fd())];
        let outputs = streams.into_iter().chain(output.map(Path::metadata)).flatten();
        Ok(Self {
            workspace,
            root: File::open(&workspace.root).context("cannot open the project's folder")?,
            outputs: outputs.map(|metadata| identity(&metadata)).collect(),
        })
    }

    /// The files that no longer hold what was read. Comparing bytes is quicker than hashing them.
    pub fn moved(&self, contents: &Contents, limit: u64) -> Vec<RepoPath> {
        let contents: Vec<_> = contents.iter().collect();
        let moved = contents.par_iter().map_init(Vec::new, |buffer, &(path, content)| {
            let is_same = match content {
                Ok(input) => self.still_holds(path, &input.bytes, buffer),
                Err(reason) => self.read_file(path, limit).err().as_ref() == Some(reason),
            };
            (!is_same).then(|| path.clone())
        });
        moved.flatten_iter().collect()
    }

    /// The inputs that differ from `commit`, and those of its files that would be inputs.
    pub fn inputs_differing_from(
        &self,
        commit: CommitId,
        listing: &Listing,
        contents: &Contents,
        settings: &Settings,
    ) -> Result<Vec<RepoPath>> {
        self.differing(commit, listing, contents, |path| {
            contents.contains_key(path) || (is_input(path) && !settings.excludes(path))
        })
    }

    fn differing(
        &self,
        commit: CommitId,
        listing: &Listing,
        contents: &Contents,
        matters: impl Fn(&RepoPath) -> bool,
    ) -> Result<Vec<RepoPath>> {
        let repository = self.workspace.require_repository()?;
        let (committed, index) =
            rayon::join(|| repository.entries(commit, [&RepoPath::root()]), || repository.index());
        let (committed, index) = (committed?, index?);
        let unscanned = |path| listing.unscanned_around(path).map(|(_, reason)| reason);
        let compared = committed.iter().filter(|(path, _)| match unscanned(path) {
            Some(Unscanned::VirtualEnvironment | Unscanned::Sparse | Unscanned::Unreadable(_)) => {
                false
            }
            _ => matters(path),
        });
        let compared = compared.map(|(path, committed)| {
            let input = contents.get(path).and_then(|content| content.as_ref().ok());
            OnDisk { path, committed, captured: input.map(|input| &*input.bytes) }
        });
        let mut differing =
            BTreeSet::from_iter(repository.differing(&index, &Vec::from_iter(compared)));
        let submodules = listing.unscanned.iter().filter(|(_, why)| **why == Unscanned::Submodule);
        let others = listing.links.keys().chain(submodules.map(|(path, _)| path));
        let added = listing.files.iter().chain(others);
        differing
            .extend(added.filter(|path| !committed.contains_key(*path) && matters(path)).cloned());
        Ok(differing.into_iter().collect())
    }

    fn read_file(&self, path: &RepoPath, limit: u64) -> Result<Vec<u8>, Unread> {
        let file = self.open_file(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Unread::NotAFile);
        } else if self.outputs.contains(&identity(&metadata)) {
            return Err(Unread::Output);
        } else if metadata.len() > limit {
            return Err(Unread::TooLarge(limit));
        }
        // The second read asks for one byte more, and so notices a file that has grown.
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn still_holds(&self, path: &RepoPath, bytes: &[u8], buffer: &mut Vec<u8>) -> bool {
        let Ok(mut file) = self.open_file(path) else { return false };
        buffer.resize(buffer.len().max(bytes.len() + 1), 0);
        let mut filled = 0;
        loop {
            match file.read(&mut buffer[filled..=bytes.len()]) {
                Ok(length) if length > 0 && filled + length < bytes.len() => filled += length,
                Ok(length) => return buffer[..filled + length] == *bytes,
                Err(_) => return false,
            }
        }
    }

    /// Never waits for a pipe's writer, and never follows a link out of the project.
    fn open_file(&self, path: &RepoPath) -> Result<File, Unread> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let open = |name: &Path| rustix::fs::openat(&self.root, name, flags, Mode::empty());
        let name = name_on_disk(path);
        let opened = match open(&name) {
            Err(Errno::LOOP) => {
                let target = self.workspace.root.join(name).canonicalize();
                let target = target.map_err(|_| Unread::LinkBroken)?;
                if !target.starts_with(&self.workspace.root) {
                    return Err(Unread::LinkLeaves);
                }
                open(&target)
            }
            opened => opened,
        };
        Ok(opened.map_err(io::Error::from)?.into())
    }
}

impl ReadableTree for Worktree<'_> {
    fn list(&self, settings: &Settings) -> Result<Listing> {
        walk::walk(self.workspace, settings)
    }

    fn read(&self, paths: &[RepoPath], limit: u64) -> Result<Vec<Content>> {
        Ok(paths.par_iter().map(|path| self.read_file(path, limit).map(Input::new)).collect())
    }

    fn has_ignored_file(&self, path: &RepoPath) -> bool {
        let place = self.workspace.root.join(name_on_disk(path));
        !path.split('/').any(|name| name == ".git")
            && place.canonicalize().is_ok_and(|real| real == place && real.is_file())
    }

    fn changed_since(
        &self,
        commit: CommitId,
        listing: &Listing,
        contents: &Contents,
    ) -> Result<Vec<RepoPath>> {
        let mut changed = self.differing(commit, listing, contents, |_| true)?;
        // What was committed but is not listed: excluded files, and parts that are not to be had.
        let repository = self.workspace.require_repository()?;
        for head in repository.head().into_iter().chain(repository.merging()) {
            // During a merge, a head may lack some of the base's commits, and did not undo them.
            let shared = repository.merge_base(commit, head)?.unwrap_or(commit);
            let committed = repository.changed_paths(Some(shared), head)?;
            changed.extend(committed.into_iter().filter(
                |path| match listing.unscanned_around(path) {
                    Some((_, reason)) => {
                        matches!(reason, Unscanned::Sparse | Unscanned::Unreadable(_))
                    }
                    None => !listing.contains(path) && self.has_ignored_file(path),
                },
            ));
        }
        Ok(changed)
    }
}

impl From<io::Error> for Unread {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Absent,
            io::ErrorKind::PermissionDenied => Self::Failed(error.kind().to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}
