//! The project as it is or as it was, with syntax trees read on demand.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::bytes_at;
use crate::adjacency::breadth_first;
use crate::capture::Snapshot;
use crate::evidence::Evidence;
use crate::packet::Side;
use crate::path::RepoPath;
use crate::project::{holds_fragments, is_conftest, oldest_python};
use crate::python::{Ast, SymbolId};
use crate::semantic::bodies::BodyFacts;
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Graph};

pub struct TreeVersion<'e, 'a> {
    pub graph: &'e Graph<'a>,
    pub snapshot: &'a Snapshot,
    side: Side,
    /// By file.
    readings: Vec<OnceLock<Option<Box<BodyFacts>>>>,
    /// Those with a test, or with code that one imports.
    folders_in_use: OnceLock<FxHashSet<RepoPath>>,
}

impl<'e, 'a> TreeVersion<'e, 'a> {
    pub fn new(evidence: &'e Evidence<'a>, side: Side) -> Self {
        let graph = if side == Side::Base { evidence.base() } else { evidence.graph };
        let readings = graph.file_ids().map(|_| OnceLock::new()).collect();
        Self { graph, snapshot: evidence.snapshot, side, readings, folders_in_use: OnceLock::new() }
    }

    /// Absent if the file does not exist or does not parse.
    pub fn reading(&self, file: FileId) -> Option<&BodyFacts> {
        let read = || {
            let bytes = bytes_at(self.snapshot, self.graph.path(file), self.side)?;
            Some(Box::new(BodyFacts::of(&Ast::parse(bytes).ok()?)))
        };
        self.readings[file.index()].get_or_init(read).as_deref()
    }

    /// Tells the definition that a line of `file` is in.
    pub fn owners(&self, file: FileId) -> impl Fn(u32) -> SymbolId + use<'a> {
        let facts = self.graph.facts(file);
        let known = std::cell::LazyCell::new(|| {
            facts.uses.iter().rev().map(|it| (it.line, it.owner)).collect::<FxHashMap<_, _>>()
        });
        move |line| known.get(&line).copied().unwrap_or_else(|| facts.symbol_at(line))
    }

    /// Whether the file is there to be read rather than run: a stub, a template or test data.
    pub fn is_sample_code(&self, file: FileId) -> bool {
        let path = self.graph.path(file);
        let is_support =
            self.graph.file(file).is_test_code && !self.graph.project.is_test_file(path);
        // A package of the product may be called `docs`.
        let is_shipped = || {
            self.graph.packages_above(file).next().is_some()
                && is_product(self.graph, file)
                && !path.contains("{{")
        };
        path.ends_with(".pyi")
            || holds_fragments(path, is_support) && !is_shipped()
            || is_support && self.is_among_inputs(file)
    }

    /// Whether a file of the tests lies in a folder of its own that has no test and that no other
    /// code imports from, as the inputs of a linter do.
    fn is_among_inputs(&self, file: FileId) -> bool {
        let graph = self.graph;
        let in_use = self.folders_in_use.get_or_init(|| {
            let folder = |it: FileId| graph.path(it).folder();
            let own = graph.file_ids().filter(|it| {
                graph.project.is_test_file(graph.path(*it)) || is_conftest(graph.path(*it))
            });
            let used = breadth_first(own, |it| graph.imports_in(it).map(|(_, imported)| imported));
            used.map(folder).collect()
        });
        let folder = graph.path(file).folder();
        !in_use.iter().any(|it| it.is_under(&folder))
    }

    /// Whether the file is for Python 3.14 or later, which evaluates annotations only on demand.
    pub fn defers_annotations(&self, file: FileId) -> bool {
        self.oldest_python(file) >= Some(14)
    }

    /// The minor version that the project now asks for.
    pub fn oldest_python(&self, file: FileId) -> Option<u32> {
        let path = self.graph.path(file);
        let read = |it: &RepoPath| bytes_at(self.snapshot, it, Side::Current);
        oldest_python(path, self.graph.project.is_library(path), read)
    }
}
