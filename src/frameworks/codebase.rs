//! What a framework may look at: the tree or its base.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Tables;
use crate::capture::{Input, Presence, Snapshot};
use crate::packet::Side;
use crate::path::RepoPath;
use crate::project::is_template;
use crate::semantic::{FILES_A_TASK, FileId, Graph};
use crate::text::decode;

pub struct Codebase<'g, 'a> {
    pub graph: &'g Graph<'a>,
    snapshot: &'g Snapshot,
    side: Side,
    /// By top-level package, in the order of the files.
    importers: FxHashMap<&'a str, Vec<FileId>>,
    templates: OnceLock<Vec<&'g RepoPath>>,
}

impl<'g, 'a> Codebase<'g, 'a> {
    /// `graph` is that of `side`.
    pub fn new(graph: &'g Graph<'a>, snapshot: &'g Snapshot, side: Side) -> Self {
        let packages = graph.map_files(|file| {
            let facts = graph.facts(file);
            let absolute = facts.imports.iter().filter(|import| import.level == 0);
            let mut tops: Vec<&str> =
                absolute.filter_map(|it| facts.name(it.module).split('.').next()).collect();
            tops.dedup();
            tops
        });
        let mut importers: FxHashMap<&str, Vec<FileId>> = FxHashMap::default();
        for (file, tops) in graph.file_ids().zip(packages) {
            tops.into_iter().for_each(|top| importers.entry(top).or_default().push(file));
        }
        Self { graph, snapshot, side, importers, templates: OnceLock::new() }
    }

    /// Whether any file imports from one of these top-level packages. A framework asks this first.
    pub fn uses(&self, packages: &[&str]) -> bool {
        packages.iter().any(|package| self.importers.contains_key(package))
    }

    /// The top-level packages that any file imports from, sorted.
    pub fn packages(&self) -> impl Iterator<Item = &'a str> {
        BTreeSet::from_iter(self.importers.keys().copied()).into_iter()
    }

    /// The files that import from one of these top-level packages.
    pub fn importers(&self, packages: &[&str]) -> Vec<FileId> {
        let lists = packages.iter().filter_map(|package| self.importers.get(package));
        in_order(lists.flatten().copied().collect())
    }

    pub fn files(&self) -> Vec<FileId> {
        self.graph.file_ids().collect()
    }

    pub fn files_where(&self, is_wanted: impl Fn(FileId) -> bool) -> Vec<FileId> {
        self.graph.file_ids().filter(|file| is_wanted(*file)).collect()
    }

    pub fn test_files(&self) -> Vec<FileId> {
        self.files_where(|file| self.graph.file(file).is_test_code)
    }

    /// The files that may have one of these words in a name or a string.
    pub fn mentioning(&self, words: &[&str]) -> Vec<FileId> {
        let mentions = self
            .graph
            .map_files(|file| words.iter().any(|it| self.graph.facts(file).may_mention(it)));
        self.files_where(|file| mentions[file.index()])
    }

    /// Runs `work` on the files in parallel, and adds what it finds to `out` in their order.
    pub fn scan(
        &self,
        files: &[FileId],
        out: &mut Tables,
        work: impl Fn(FileId, &mut Tables) + Sync,
    ) {
        let of_batch = |batch: &[FileId]| {
            let mut found = Tables::default();
            batch.iter().for_each(|file| work(*file, &mut found));
            found
        };
        let parts: Vec<Tables> = files.par_chunks(FILES_A_TASK).map(of_batch).collect();
        parts.into_iter().for_each(|part| out.extend(part));
    }

    /// Every file on this side, whether it was read or not.
    pub fn paths(&self) -> impl Iterator<Item = &'g RepoPath> {
        let deleted = self.snapshot.selected.iter().filter(|it| it.presence == Presence::Deleted);
        let all = self.snapshot.listing.iter().chain(deleted.map(|it| &it.path));
        all.filter(|path| match self.old(path) {
            Some(old) => old.is_some(),
            None => self.presence(path) != Some(Presence::Deleted),
        })
    }

    pub fn templates(&self) -> impl Iterator<Item = &'g RepoPath> {
        self.templates
            .get_or_init(|| self.paths().filter(|it| is_template(it)).collect())
            .iter()
            .copied()
    }

    /// Absent for a file that was not captured.
    pub fn bytes(&self, path: &RepoPath) -> Option<&'g [u8]> {
        Some(&self.old(path).unwrap_or_else(|| self.snapshot.inputs.get(path))?.bytes)
    }

    pub fn text(&self, path: &RepoPath) -> Option<Cow<'g, str>> {
        self.bytes(path).map(decode)
    }

    /// What a file was, if this is the base and the change is about it.
    fn old(&self, path: &RepoPath) -> Option<Option<&'g Input>> {
        let base = self.snapshot.base.as_ref().filter(|_| self.side == Side::Base)?;
        matches!(self.presence(path)?, Presence::Present | Presence::Deleted)
            .then(|| base.get(path))
    }

    fn presence(&self, path: &RepoPath) -> Option<Presence> {
        let selected = &self.snapshot.selected;
        Some(selected[selected.binary_search_by(|it| it.path.cmp(path)).ok()?].presence)
    }
}

/// Sorted, with each file once.
pub fn in_order(mut files: Vec<FileId>) -> Vec<FileId> {
    files.sort_unstable();
    files.dedup();
    files
}
