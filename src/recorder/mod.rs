//! Has a run of tests traced, and keeps what was seen.

mod assemble;
mod keepers;
mod log;
mod survey;

use std::os::unix::ffi::OsStrExt;

use rayon::prelude::*;
use survey::Survey;

use crate::capture::{Snapshot, Workspace};
use crate::error::{Context, Result};
use crate::git::name_on_disk;
use crate::graph::Graph;
use crate::packet::Run;
use crate::path::RepoPath;
use crate::project;
use crate::record::{FileVersion, Outline, Record, Recording, Usable, fingerprint, fingerprints};
use crate::sources::Sources;
use crate::verify::{Observer, Scratch};

const TRACER: &str = include_str!("python/caveat_trace.py");

/// Functions of other distributions that give a template from a cache. Each line has the name, the
/// way from its result to the template's path, and the end of the path of its own file.
const LOADERS: &str = include_str!("../frameworks/template_caches.txt");

pub struct Recorder<'a> {
    snapshot: &'a Snapshot,
    survey: Survey<'a>,
    scratch: Scratch,
}

impl<'a> Recorder<'a> {
    pub fn new(sources: &'a Sources<'a>, graph: &Graph<'a>) -> Result<Self> {
        let (survey, scratch) = (Survey::of(sources, graph), Scratch::new()?);
        let mut keepers = Vec::new();
        for (path, file) in &survey.files {
            for keeper in &file.keepers {
                keepers.extend(format!("{} {} ", keeper.line, keeper.holder).bytes());
                keepers.extend(name_on_disk(path).as_os_str().as_bytes().iter().chain(&[0]));
            }
        }
        let leave = |name, table: &[u8]| {
            std::fs::write(scratch.path.join(name), table)
                .context("cannot write to the temporary folder")
        };
        leave("keepers", &keepers)?;
        leave("loaders", LOADERS.replace('\n', "\0").as_bytes())?;
        Ok(Self { snapshot: sources.snapshot, survey, scratch })
    }

    pub fn observer(&self) -> Observer {
        Observer { module: "caveat_trace", source: TRACER, folder: self.scratch.path.clone() }
    }

    /// What was seen of the tests that ended as `runs` says.
    pub fn recording(&self, runs: &[Run]) -> Recording {
        let recording = assemble::assemble(&log::read_all(&self.scratch.path), &self.survey, runs);
        Recording { commit: self.snapshot.record.commit.clone(), ..recording }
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
            version.outline.clear();
        }
        record.add(recording, files);
        record
    }

    fn versions(&self, workspace: &Workspace, recording: &Recording) -> Vec<FileVersion> {
        let snapshot = self.snapshot;
        let opened = recording.items.iter().filter_map(|item| match item {
            Usable::File(path) => Some(path),
            _ => None,
        });
        let locks = snapshot.listing.iter().filter(|path| project::is_lock_file(path));
        let data = fingerprints(workspace, snapshot, opened.chain(locks));
        let version = |path: &RepoPath| {
            let input = snapshot.inputs.get(path).map(|input| fingerprint(input.hash));
            let outline = self.survey.files.get(path).and_then(|file| Outline::of(file.facts));
            FileVersion {
                path: path.clone(),
                fingerprint: input.or_else(|| data.get(path).copied()),
                outline: outline.and_then(|it| postcard::to_stdvec(&it).ok()).unwrap_or_default(),
            }
        };
        snapshot.listing.par_iter().map(version).collect()
    }
}
