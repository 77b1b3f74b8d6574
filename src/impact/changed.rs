//! The selected paths, sorted by how each can act.

use std::collections::BTreeSet;

use super::dependencies::{self, PackageUser};
use super::diff::{self, SymbolDiff};
use super::moves::{self, RenamedFiles};
use super::pytest::Collection;
use super::spelling;
use crate::capture::{Presence, Selected, Snapshot};
use crate::links::data_files::{self, DataRead, Naming, Readings};
use crate::packet::{Edit, Escalation, Gap, SymbolChange};
use crate::path::RepoPath;
use crate::project::{self, FileKind, SuiteEffect, Tree};
use crate::python::SymbolKind;
use crate::semantic::{FileId, Graph, Sym};
use crate::sources::Sources;

/// What differs from the base, or everything that is selected if there is none.
#[derive(Default)]
pub struct Changed<'a> {
    /// Sorted.
    pub files: Vec<FileId>,
    /// Sorted by file.
    pub symbols: Vec<SymbolDiff>,
    pub renamed: RenamedFiles,
    /// Files that matter to the code that reads them.
    pub data: Vec<&'a RepoPath>,
    pub readings: Vec<DataRead>,
    /// What `readings` leaves out.
    pub gaps: Vec<Gap>,
    pub prose: Vec<&'a RepoPath>,
    pub escalations: Vec<Escalation>,
    /// For changes of dependencies that concern only some code.
    pub package_users: Vec<PackageUser>,
    /// Python files in which more than comments and layout changed.
    pub substantial: Vec<FileId>,
}

impl<'a> Changed<'a> {
    pub fn of(sources: &Sources<'a>, graph: &Graph<'_>) -> Self {
        let snapshot = sources.snapshot;
        let (mut this, tree) = (Self::default(), Tree(&snapshot.listing));
        let is_in_tree =
            |it: &&Selected| !matches!(it.presence, Presence::Missing | Presence::Outside);
        let in_tree = snapshot.selected.iter().filter(is_in_tree);
        let is_edited = |path: &&RepoPath| Self::edit(snapshot, path) != Some(Edit::Unchanged);
        for path in in_tree.map(|it| &it.path).filter(is_edited) {
            let [old, new] = snapshot.versions(path);
            let is_build_script = project::is_setup_script(path, new.or(old));
            this.files.extend(graph.file_at(path));
            match FileKind::of(path) {
                // A sample that tests read as text, where a comment matters as much as code.
                FileKind::Python
                    if project::is_test_data(path) && !tree.is_package(&path.folder()) =>
                {
                    this.data.push(path)
                }
                FileKind::Python if !is_build_script => {}
                FileKind::Prose => this.prose.push(path),
                kind => {
                    let packages = graph.project.changed_packages(path, old, new);
                    this.package_users.extend(
                        packages.iter().flat_map(|it| dependencies::users(graph, path, it)),
                    );
                    match graph.project.effect(path, old, new) {
                        SuiteEffect::WholeSuite(_) if packages.is_some() => {}
                        SuiteEffect::WholeSuite(reason) => {
                            this.escalations.push(Escalation { path: path.clone(), reason })
                        }
                        SuiteEffect::Data if kind == FileKind::Other => this.data.push(path),
                        SuiteEffect::Data | SuiteEffect::Nothing => {}
                    }
                }
            }
        }
        this.symbols = diff::changed_symbols(sources, graph, &this.files);
        this.renamed = moves::renamed_files(sources, graph, &this.files);
        moves::pair(sources, graph, &this.renamed, &mut this.symbols);
        for diffs in this.symbols.chunk_by_mut(|a, b| a.file == b.file) {
            if let Some(old) = sources.old_facts(diffs[0].file) {
                spelling::mark(sources, graph, old, diffs);
            }
        }
        let is_substantial = |file: &FileId| {
            !graph.file(*file).exists
                || diff::comparable(sources, graph, *file).is_none()
                || !this.in_file(*file).is_empty()
        };
        this.substantial = this.files.iter().copied().filter(is_substantial).collect();
        this.add_prose_that_is_read(graph, tree);
        let Readings { all, gaps } = data_files::readings(graph, tree, &this.data);
        (this.readings, this.gaps) = (all, gaps);
        // Many a string is like the name of a folder of documents, such as the route `/docs`.
        this.readings
            .retain(|it| FileKind::of(this.data[it.data]) != FileKind::Prose || is_specific(it));
        this.escalate_unread_data(graph, tree);
        this
    }

    /// How a selected path differs from the base. Absent if that is not known.
    pub fn edit(snapshot: &Snapshot, path: &RepoPath) -> Option<Edit> {
        let selected = snapshot.selected.binary_search_by(|it| it.path.cmp(path)).ok()?;
        let (old, new) = (snapshot.base.as_ref()?.get(path), snapshot.inputs.get(path));
        match (snapshot.selected[selected].presence, old) {
            (Presence::Deleted, _) => Some(Edit::Deleted),
            (Presence::Present, None) => Some(Edit::Added),
            (Presence::Present, Some(old)) if new.is_some_and(|new| new.hash == old.hash) => {
                Some(Edit::Unchanged)
            }
            (Presence::Present, Some(_)) => Some(Edit::Modified),
            (Presence::BaseUnknown | Presence::Missing | Presence::Outside, _) => None,
        }
    }

    pub fn in_file(&self, file: FileId) -> &[SymbolDiff] {
        let start = self.symbols.partition_point(|diff| diff.file < file);
        &self.symbols[start..self.symbols.partition_point(|diff| diff.file <= file)]
    }

    /// Whether all that changed in the file's code is the project's version number.
    pub fn only_bumps_version(
        &self,
        sources: &Sources<'_>,
        graph: &Graph<'_>,
        file: FileId,
    ) -> bool {
        let (Some(old), diffs) = (sources.old_facts(file), self.in_file(file)) else {
            return false;
        };
        let mut code = diffs.iter().filter(|it| it.change != SymbolChange::Docstring).peekable();
        code.peek().is_some() && code.all(|diff| diff.new_version(graph, old).is_some())
    }

    /// The functions with new annotations, the project's version, and what only moved, was respelled or
    /// has a new docstring. They select tests, just in case.
    pub fn same_to_callers(
        &self,
        sources: &Sources<'_>,
        graph: &Graph<'_>,
    ) -> impl Iterator<Item = Sym> {
        self.symbols.iter().filter_map(|diff| {
            diff.sym().filter(|sym| match diff.change {
                SymbolChange::Annotation => graph.symbol(*sym).kind == SymbolKind::Function,
                SymbolChange::Docstring => true,
                SymbolChange::Moved => diff.describe(sources, graph).edited.is_empty(),
                _ => {
                    let old = sources.old_facts(diff.file);
                    diff.is_respelled || old.is_some_and(|it| diff.new_version(graph, it).is_some())
                }
            })
        })
    }

    /// Whether any test could be selected.
    pub fn can_matter(&self, tests: &Collection) -> bool {
        !self.substantial.is_empty()
            || !self.data.is_empty()
            || !self.escalations.is_empty()
            || !self.package_users.is_empty()
            || self.prose.iter().any(|path| !tests.in_file(path).is_empty())
    }

    /// A document is data if a test names it or goes through its folder, or if it lies in a
    /// package and any code does.
    fn add_prose_that_is_read(&mut self, graph: &Graph<'_>, tree: Tree<'_>) {
        let is_read = |reading: &DataRead| {
            is_specific(reading)
                && (graph.file(reading.owner.file).is_test_code
                    || tree.is_in_package(self.prose[reading.data]))
        };
        let read = data_files::readings(graph, tree, &self.prose).all.into_iter().filter(is_read);
        self.data.extend(read.map(|reading| self.prose[reading.data]).collect::<BTreeSet<_>>());
    }

    /// Data that lies among the code is there to be read, even if no literal shows by whom.
    fn escalate_unread_data(&mut self, graph: &Graph<'_>, tree: Tree<'_>) {
        let mut is_read = vec![false; self.data.len()];
        self.readings.iter().for_each(|reading| is_read[reading.data] = true);
        for (path, _) in self.data.iter().zip(is_read).filter(|(_, is_read)| !is_read) {
            let is_among_code = graph.project.is_test_code(path) || tree.is_in_package(path);
            // A module may be imported instead.
            if is_among_code
                && FileKind::of(path) != FileKind::Python
                && !graph.project.is_asset(tree, path)
            {
                let reason = "is data that no literal names".to_owned();
                self.escalations.push(Escalation { path: (*path).clone(), reason });
            }
        }
        self.escalations.sort_by(|a, b| a.path.cmp(&b.path));
    }
}

fn is_specific(reading: &DataRead) -> bool {
    reading.by == Naming::File || (reading.lists && reading.by != Naming::Stem)
}
