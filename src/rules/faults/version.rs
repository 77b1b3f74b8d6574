//! The project as it is or as it was, with syntax trees read on demand.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::reading::FileReading;
use crate::capture::{Input, Snapshot};
use crate::evidence::Evidence;
use crate::graph::{FileId, Graph};
use crate::path::RepoPath;
use crate::python::{self, Ast, SymbolId};
use crate::rules::certainty::is_among;

pub struct TreeVersion<'e, 'a> {
    pub graph: &'e Graph<'a>,
    pub snapshot: &'a Snapshot,
    /// The bytes that stand in for the tree's.
    older: Option<&'a BTreeMap<RepoPath, Input>>,
    /// By file.
    readings: Vec<OnceLock<Option<Box<FileReading>>>>,
}

/// Code in these is often a fragment, or wrong on purpose.
const SPECIMEN_FOLDERS: &str = "doc docs snippets";
const TEST_DATA_FOLDERS: &str = "cases data examples files fixtures input resources roots samples
    snapshots testdata";

impl<'e, 'a> TreeVersion<'e, 'a> {
    pub fn now(evidence: &'e Evidence<'a>) -> Self {
        Self::new(&evidence.graph, evidence.snapshot, None)
    }

    pub fn before(evidence: &'e Evidence<'a>) -> Self {
        Self::new(evidence.base(), evidence.snapshot, evidence.snapshot.base.as_ref())
    }

    fn new(
        graph: &'e Graph<'a>,
        snapshot: &'a Snapshot,
        older: Option<&'a BTreeMap<RepoPath, Input>>,
    ) -> Self {
        Self {
            graph,
            snapshot,
            older,
            readings: graph.file_ids().map(|_| OnceLock::new()).collect(),
        }
    }

    /// Absent if the file does not exist or does not parse.
    pub fn reading(&self, file: FileId) -> Option<&FileReading> {
        let read = || {
            let path = Some(self.graph.path(file)).filter(|_| self.graph.file(file).exists)?;
            let input =
                self.older.and_then(|it| it.get(path)).or(self.snapshot.inputs.get(path))?;
            Some(Box::new(FileReading::of(&Ast::parse(&input.bytes).ok()?)))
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
    pub fn is_specimen(&self, file: FileId) -> bool {
        let path = self.graph.path(file);
        let is_test_data = |folder: &str| {
            self.graph.file(file).is_test_code
                && !self.graph.project.is_test_file(path)
                && folder.split(['_', '-']).any(|word| is_among(TEST_DATA_FOLDERS, word))
        };
        path.ends_with(".pyi")
            || path.contains("{{")
            || path.split('/').any(|it| is_among(SPECIMEN_FOLDERS, it) || is_test_data(it))
    }

    /// Whether the file's project asks for a Python that evaluates no annotation unasked.
    pub fn defers_annotations(&self, file: FileId) -> bool {
        const FIRST_TO_DEFER: u32 = 14;
        let least_minor = |folder: &str| {
            let input =
                self.snapshot.inputs.get(&RepoPath::new(folder)?.join("pyproject.toml")?)?;
            let table: toml::Table = python::text(&input.bytes).parse().ok()?;
            let required = table.get("project")?.get("requires-python")?.as_str()?;
            let least = required.split(',').find(|it| !it.contains(['<', '!']))?;
            least.split('.').nth(1)?.trim().parse::<u32>().ok()
        };
        self.graph
            .path(file)
            .ancestors()
            .find_map(least_minor)
            .is_some_and(|it| it >= FIRST_TO_DEFER)
    }
}
