//! The facts of every Python file in a snapshot, and the graphs that are built on them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;

use crate::capture::{Input, Presence, Snapshot};
use crate::graph::{FILES_A_TASK, Graph, Source};
use crate::hash::ContentHash;
use crate::path::RepoPath;
use crate::project::{FileKind, Project};
use crate::python::{self, Ast, Facts};
use crate::store::cache::Cache;

pub struct Sources<'a> {
    pub snapshot: &'a Snapshot,
    pub project: Project,
    /// Sorted by path. Deleted files are among them.
    files: Vec<Versions<'a>>,
    nothing: Facts,
}

struct Versions<'a> {
    path: &'a RepoPath,
    now: Option<Version>,
    /// Present if the file is selected and there is a base to compare it with.
    before: Option<Option<Version>>,
}

struct Version {
    facts: Facts,
    hash: Option<ContentHash>,
    /// Its cache entry, if it had to be parsed.
    fresh: Option<Vec<u8>>,
}

impl<'a> Sources<'a> {
    pub fn read(snapshot: &'a Snapshot, cache: Cache) -> Self {
        let is_python = |path: &&RepoPath| FileKind::of(path) == FileKind::Python;
        let compared = snapshot
            .selected
            .iter()
            .filter(|it| matches!(it.presence, Presence::Present | Presence::Deleted));
        let compared: BTreeMap<&RepoPath, Option<&Input>> = snapshot
            .base
            .iter()
            .flat_map(|base| compared.clone().map(|it| (&it.path, base.get(&it.path))))
            .collect();
        let outside = |path: &RepoPath| snapshot.settings.excludes(path);
        let paths = snapshot
            .inputs
            .keys()
            .chain(snapshot.unreadable.keys())
            .chain(compared.keys().copied());
        let mut paths: Vec<&RepoPath> =
            paths.filter(is_python).filter(|path| !outside(path)).collect();
        paths.sort();
        paths.dedup();

        let progress = Progress::new(paths.len());
        let versions = |path: &&'a RepoPath| {
            let unreadable = || snapshot.unreadable.get(*path).map(|why| Version::unreadable(why));
            let now = snapshot
                .inputs
                .get(*path)
                .map(|input| Version::of(input, &cache))
                .or_else(unreadable);
            let before = compared.get(path).map(|old| old.map(|input| Version::of(input, &cache)));
            progress.advance();
            Versions { path, now, before }
        };
        let discover = || {
            let files = snapshot
                .inputs
                .iter()
                .map(|(path, input)| (path, input.bytes.as_slice()))
                .collect();
            Project::discover(&snapshot.settings, &snapshot.listing, &files)
        };
        let (mut files, project) = rayon::join(
            || paths.par_iter().with_max_len(FILES_A_TASK).map(versions).collect::<Vec<_>>(),
            discover,
        );
        progress.bar.finish_and_clear();

        let versions = files
            .iter_mut()
            .flat_map(|file| file.now.iter_mut().chain(file.before.iter_mut().flatten()));
        cache.save(versions.filter_map(|version| version.hash.zip(version.fresh.take())).collect());
        Self { snapshot, project, files, nothing: Facts::empty() }
    }

    pub fn graph(&self) -> Graph<'_> {
        self.graph_of(|file| file.now.as_ref())
    }

    /// The same files, with the selected ones swapped for their old bytes.
    pub fn base_graph(&self) -> Graph<'_> {
        self.graph_of(|file| file.before.as_ref().unwrap_or(&file.now).as_ref())
    }

    /// The file's facts at the base, which are empty if it is new. Absent if there is nothing to
    /// compare it with.
    pub fn old_facts(&self, file: crate::graph::FileId) -> Option<&Facts> {
        let before = self.files[file.index()].before.as_ref()?;
        Some(before.as_ref().map_or(&self.nothing, |version| &version.facts))
    }

    /// The whole tree of a Python file, if it exists and is valid. Each call parses it anew.
    pub fn ast(&self, path: &RepoPath) -> Option<Ast> {
        Ast::parse(&self.snapshot.inputs.get(path)?.bytes).ok()
    }

    /// Like [`Self::ast`], for a selected file as it was at the base.
    pub fn old_ast(&self, path: &RepoPath) -> Option<Ast> {
        Ast::parse(&self.snapshot.base.as_ref()?.get(path)?.bytes).ok()
    }

    fn graph_of<'s>(
        &'s self,
        version: impl Fn(&'s Versions<'a>) -> Option<&'s Version>,
    ) -> Graph<'s> {
        let source = |file: &'s Versions<'a>| match version(file) {
            Some(Version { facts, hash, .. }) => {
                Source { path: file.path, facts, hash: *hash, exists: true }
            }
            None => Source { path: file.path, facts: &self.nothing, hash: None, exists: false },
        };
        Graph::new(
            &self.files.iter().map(source).collect::<Vec<_>>(),
            &self.snapshot.listing,
            &self.project,
        )
    }
}

impl Version {
    fn of(input: &Input, cache: &Cache) -> Self {
        let hash = Some(input.hash);
        match cache.get(&input.hash).and_then(|bytes| Facts::from_bytes(&bytes)) {
            Some(facts) => Self { facts, hash, fresh: None },
            None => {
                let facts = python::facts(&input.bytes);
                // Read back, the facts have no spare capacity, and are just what a later run gets.
                let mut bytes = facts.to_bytes();
                bytes.shrink_to_fit();
                Self { facts: Facts::from_bytes(&bytes).unwrap_or(facts), fresh: Some(bytes), hash }
            }
        }
    }

    fn unreadable(why: &str) -> Self {
        Self { facts: Facts::unreadable(why), hash: None, fresh: None }
    }
}

/// Shown on a terminal, and only once a run has lasted long enough to be noticed.
struct Progress {
    bar: ProgressBar,
    show_at: Instant,
    shown: std::sync::Once,
}

impl Progress {
    fn new(files: usize) -> Self {
        let style =
            ProgressStyle::with_template("caveat: reading {pos} of {len} Python files {bar:20}");
        let bar = ProgressBar::with_draw_target(Some(files as u64), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self {
            bar,
            show_at: Instant::now() + Duration::from_millis(700),
            shown: std::sync::Once::new(),
        }
    }

    fn advance(&self) {
        self.bar.inc(1);
        if Instant::now() >= self.show_at {
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
    }
}
