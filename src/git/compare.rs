//! Whether a file in the working tree is what a commit holds, after git's conversions.

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::filter::plumbing::pipeline::convert::ToGitOutcome;
use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::attributes::Source;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{EntryKind, Index, Repository, TreeEntry, name_on_disk};
use crate::hash::ContentHash;
use crate::path::RepoPath;

/// Converting a file holds it in memory twice. A larger one is compared only as it stands.
const MOST_BYTES_CONVERTED: u64 = 256 << 20;

/// Git LFS writes no longer pointer.
const MOST_POINTER_BYTES: u64 = 1024;

/// A path in the working tree, and what a commit holds there.
pub struct OnDisk<'a> {
    pub path: &'a RepoPath,
    pub committed: &'a TreeEntry,
    /// Its bytes, if they were captured. Other files are judged as `git status` judges them.
    pub captured: Option<&'a [u8]>,
}

impl Repository {
    /// Those of `files` whose content differs from what was committed, in the same order.
    pub fn differing(&self, index: &Index, files: &[OnDisk<'_>]) -> Vec<RepoPath> {
        let chunks = files.par_chunks(1024).flat_map_iter(|files| {
            let gix = self.gix();
            let mut judge =
                FileComparer { root: &self.root, gix: &gix, index: &index.0, filters: None };
            let differing = files.iter().filter(|file| judge.is_same(file) != Some(true));
            differing.map(|file| file.path.clone()).collect::<Vec<_>>()
        });
        chunks.collect()
    }
}

/// The hash of the real content, if `bytes` are the pointer that Git LFS commits in its place.
pub fn lfs_content(bytes: &[u8]) -> Option<ContentHash> {
    let pointer = str::from_utf8(bytes.strip_prefix(b"version https://git-lfs.")?).ok()?;
    let hash = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    hash.to_owned().try_into().ok()
}

fn streams_as_blob(mut file: File, size: u64, entry: &TreeEntry) -> bool {
    let (kind, blob) = (entry.id.kind(), gix::objs::Kind::Blob);
    let (progress, stop) = (&mut gix::progress::Discard, &false.into());
    gix::objs::compute_stream_hash(kind, blob, &mut file, size, progress, stop)
        .is_ok_and(|id| id == entry.id)
}

fn hash_of_stream(stream: impl Read) -> Option<ContentHash> {
    let (mut stream, mut hash) = (BufReader::new(stream), Sha256::new());
    while let chunk @ [_, ..] = stream.fill_buf().ok()? {
        hash.update(chunk);
        let length = chunk.len();
        stream.consume(length);
    }
    Some(ContentHash(hash.finalize().into()))
}

fn checked_out_in(submodule: &Path) -> Option<gix::ObjectId> {
    let submodule = gix::open_opts(submodule, gix::open::Options::isolated()).ok()?;
    submodule.head_id().ok().map(gix::Id::detach)
}

/// Its answers are `None` where something could not be read.
struct FileComparer<'a> {
    root: &'a Path,
    gix: &'a gix::Repository,
    index: &'a gix::index::State,
    /// Costly to set up, and seldom needed.
    filters: Option<(gix::filter::plumbing::Pipeline, gix::worktree::Stack)>,
}

impl FileComparer<'_> {
    fn is_same(&mut self, file: &OnDisk<'_>) -> Option<bool> {
        let name = name_on_disk(file.path);
        let committed = file.committed;
        if let Some(bytes) = file.captured
            && self.is_blob(bytes, committed)
        {
            return Some(true);
        }
        let staged = self.index.entry_by_path(name.as_os_str().as_bytes().into());
        let is_staged = staged.is_some_and(|staged| staged.id == committed.id);
        let place = self.root.join(&name);
        if committed.kind == EntryKind::Submodule {
            return Some(checked_out_in(&place).map_or(is_staged, |id| id == committed.id));
        }
        let Ok(metadata) = place.symlink_metadata() else {
            return Some(is_staged && staged?.flags.contains(Flags::SKIP_WORKTREE));
        };
        if metadata.is_symlink() {
            let target = place.read_link().ok()?;
            return Some(self.is_blob(target.as_os_str().as_bytes(), committed));
        }
        let is_untouched = staged.is_some_and(|staged| self.is_untouched(staged, &metadata));
        if let Some(bytes) = file.captured {
            // A filter program, which caveat never runs, may stand between the two.
            return Some(
                self.converts_to(bytes, bytes.len() as u64, &name, committed)?
                    || (is_staged && is_untouched && self.has_filter_program(&name)?),
            );
        }
        if is_untouched {
            return Some(is_staged);
        }
        if !metadata.is_file() {
            return None;
        }
        let (open, size) = (|| File::open(&place).ok(), metadata.len());
        let is_resized = self.gix.find_header(committed.id).is_ok_and(|blob| blob.size() != size);
        Some(
            (!is_resized && streams_as_blob(open()?, size, committed))
                || self.converts_to(open()?, size, &name, committed)?,
        )
    }

    fn is_blob(&self, bytes: &[u8], entry: &TreeEntry) -> bool {
        gix::objs::compute_hash(entry.id.kind(), gix::objs::Kind::Blob, bytes)
            .is_ok_and(|id| id == entry.id)
    }

    /// Whether nothing has written to the file since well before the index recorded it. The change
    /// time, unlike the modification time, cannot be set back.
    fn is_untouched(&self, staged: &gix::index::Entry, now: &Metadata) -> bool {
        let (then, written) = (&staged.stat, self.index.timestamp());
        let changed = (now.ctime() as u32, now.ctime_nsec() as u32);
        changed == (then.ctime.secs, then.ctime.nsecs)
            && changed < (written.unix_seconds() as u32, written.nanoseconds())
            && (now.mtime() as u32, now.size() as u32) == (then.mtime.secs, then.size)
            && now.ino() as u32 == then.ino
    }

    /// Applies line endings, `ident`, `working-tree-encoding` and LFS.
    fn converts_to(
        &mut self,
        bytes: impl Read,
        size: u64,
        name: &Path,
        entry: &TreeEntry,
    ) -> Option<bool> {
        let gix = self.gix;
        if gix.find_header(entry.id).is_ok_and(|header| header.size() < MOST_POINTER_BYTES)
            && let Some(content) = lfs_content(&gix.find_blob(entry.id).ok()?.data)
        {
            return Some(content == hash_of_stream(bytes)?);
        }
        if size > MOST_BYTES_CONVERTED {
            return None;
        }
        let (pipeline, stack) = self.filters()?;
        let rules = stack.at_path(name, Some(Mode::FILE), &gix.objects).ok()?;
        let mut attributes = |_: &_, found: &mut _| _ = rules.matching_attributes(found);
        let outcome = pipeline.convert_to_git(bytes, name, &mut attributes, &mut |_| Ok(None));
        let ToGitOutcome::Buffer(converted) = outcome.ok()? else { return Some(false) };
        let converted = converted.to_vec();
        Some(self.is_blob(&converted, entry))
    }

    fn has_filter_program(&mut self, name: &Path) -> Option<bool> {
        let gix = self.gix;
        let (_, stack) = self.filters()?;
        let mut found = stack.selected_attribute_matches(["filter"]);
        stack.at_path(name, Some(Mode::FILE), &gix.objects).ok()?.matching_attributes(&mut found);
        Some(found.iter_selected().any(|filter| filter.assignment.state.as_bstr().is_some()))
    }

    fn filters(&mut self) -> Option<&mut (gix::filter::plumbing::Pipeline, gix::worktree::Stack)> {
        if self.filters.is_none() {
            let stack = self.gix.attributes_only(self.index, Source::WorktreeThenIdMapping).ok()?;
            let pipeline = gix::filter::Pipeline::new(self.gix, stack.detach()).ok()?;
            let (mut pipeline, stack) = pipeline.into_parts();
            pipeline.options_mut().drivers.clear();
            pipeline.options_mut().crlf_roundtrip_check = CrlfRoundTripCheck::Skip;
            self.filters = Some((pipeline, stack));
        }
        self.filters.as_mut()
    }
}
