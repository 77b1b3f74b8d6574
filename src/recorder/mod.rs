//! Has a run of tests traced, and keeps what was seen.

mod assemble;
mod effects;
mod index;
mod log;
mod memoizers;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use index::SourceIndex;
use memoizers::Memoizer;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::capture::Workspace;
use crate::error::{Context, Result};
use crate::git::name_on_disk;
use crate::packet::Run;
use crate::path::RepoPath;
use crate::record::{
    FileVersion, Item, Outline, Record, Recording, changes_environment, fingerprint, fingerprints,
    options_in,
};
use crate::runtime::Scratch;
use crate::semantic::Graph;
use crate::sources::Sources;

/// Functions of other distributions that give a template from a cache. Each line has the name, the
/// way from its result to the template's path, and the end of the path of its own file.
const LOADERS: &str = include_str!("../frameworks/template_caches.txt");

pub struct Recorder<'a> {
    sources: &'a Sources<'a>,
    index: SourceIndex<'a>,
    scratch: Scratch,
}

impl<'a> Recorder<'a> {
    pub fn new(sources: &'a Sources<'a>, graph: &Graph<'a>) -> Result<Self> {
        let (index, scratch) = (SourceIndex::of(sources, graph), Scratch::new()?);
        let (mut memoizers, mut inherited) = (Vec::new(), Vec::new());
        for (path, file) in &index.files {
            let path = name_on_disk(path);
            let row = |head: String| [head.as_bytes(), path.as_os_str().as_bytes(), &[0]].concat();
            for Memoizer { line, last_line, holder, .. } in &file.memoizers {
                memoizers.extend(row(format!("{line} {last_line} {holder} ")));
            }
            inherited.extend(file.inherited.iter().flat_map(|line| row(format!("{line} "))));
        }
        let leave = |name, table: &[u8]| {
            std::fs::write(scratch.path.join(name), table)
                .context("cannot write to the temporary folder")
        };
        leave("memoizers", &memoizers)?;
        leave("inherited", &inherited)?;
        leave("loaders", LOADERS.replace('\n', "\0").as_bytes())?;
        Ok(Self { sources, index, scratch })
    }

    /// Where `_caveat/trace.py` reads its tables and writes its logs.
    pub fn folder(&self) -> PathBuf {
        self.scratch.path.clone()
    }

    /// What was seen of the tests that `command` ran, and that ended as `runs` says.
    pub fn recording(&self, command: &[String], runs: &[Run]) -> Recording {
        let recording = assemble::assemble(&log::read_all(&self.scratch.path), &self.index, runs);
        let commit = self.sources.snapshot.record.commit.clone();
        Recording { commit, options: options_in(command), ..recording }
    }

    /// `moved` has the files that changed during the run, of which no version can be trusted.
    pub fn add_to(
        &self,
        mut record: Record,
        recording: Recording,
        workspace: &Workspace,
        moved: &[RepoPath],
    ) -> Record {
        let mut files = self.versions(workspace, &recording);
        for version in files.iter_mut().filter(|version| moved.contains(&version.path)) {
            version.fingerprint = version.fingerprint.map(|fingerprint| !fingerprint);
            version.content.clear();
        }
        record.add(recording, files);
        record
    }

    fn versions(&self, workspace: &Workspace, recording: &Recording) -> Vec<FileVersion> {
        let snapshot = self.sources.snapshot;
        let opened = recording.items.iter().filter_map(|item| match item {
            Item::File(path) => Some(path),
            _ => None,
        });
        let is_setting = |path: &&RepoPath| changes_environment(self.sources, path, None);
        let settings: FxHashSet<&RepoPath> =
            snapshot.listing.par_iter().filter(is_setting).collect();
        let data = fingerprints(workspace, snapshot, opened.chain(settings.iter().copied()));
        let version = |path: &RepoPath| {
            let input = snapshot.inputs.get(path);
            let outline = self.index.files.get(path).and_then(|file| Outline::of(file.facts));
            let content = match input.filter(|_| settings.contains(path)) {
                Some(input) => Some(input.bytes.to_vec()),
                None => outline.and_then(|it| postcard::to_stdvec(&it).ok()),
            };
            FileVersion {
                path: path.clone(),
                fingerprint: input
                    .map(|it| fingerprint(it.hash))
                    .or_else(|| data.get(path).copied()),
                content: content.unwrap_or_default(),
            }
        };
        snapshot.listing.par_iter().map(version).collect()
    }
}
