//! Product code imports what a clean install of its project lacks, and did not before the change.

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use super::support::bytes::bytes_at;
use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location, Side};
use crate::path::RepoPath;
use crate::project::distributions::may_provide;
use crate::project::install::{Files, Install, project_of};
use crate::project::{FileKind, is_lock_file, is_project_file, is_requirements};
use crate::python::{Facts, Import, SymbolKind};
use crate::semantic::product::{is_loaded_on_demand, is_product};
use crate::semantic::{FileId, Graph, is_stdlib};
use crate::text::is_among;

/// In a library, a module with one of these in its path is for users who have the other package.
const OPTIONAL_PARTS: &str =
    "contrib ext extras integration integrations plugin plugins backends testing sphinxext compat";

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { graph, changed, changes, .. } = evidence;
    let mut edited = changes.iter().filter(|it| it.edit != Some(Edit::Unchanged));
    let files = match edited.any(|it| is_manifest(&it.path)) {
        true => graph.file_ids().collect(),
        false => changed
            .substantial
            .iter()
            .copied()
            .filter(|it| gains_import(evidence, *it))
            .collect::<Vec<_>>(),
    };
    if files.is_empty() {
        return Vec::new();
    }
    let [old, new] = [Side::Base, Side::Current].map(|side| manifests(evidence, side));
    let mut by_folder: BTreeMap<RepoPath, Vec<FileId>> = BTreeMap::new();
    for file in
        files.into_iter().filter(|it| is_product(graph, *it) && graph.path(*it).ends_with(".py"))
    {
        by_folder.entry(graph.path(file).folder()).or_default().push(file);
    }
    let mut by_project: BTreeMap<RepoPath, Vec<FileId>> = BTreeMap::new();
    for files in by_folder.into_values() {
        if let Some(project) = project_of(&new, graph.path(files[0])) {
            by_project.entry(project).or_default().extend(files);
        }
    }
    let in_project = |(folder, files): (RepoPath, Vec<FileId>)| {
        // What the base needed is not known if it declared nothing.
        project_of(&old, graph.path(files[0])).filter(|it| *it == folder)?;
        let (before, now) = (Install::of(&old, &folder)?, Install::of(&new, &folder)?);
        Some(Comparison { evidence, manifests: &new, folder, before, now }.drafts(&files))
    };
    by_project.into_iter().filter_map(in_project).flatten().collect()
}

fn is_manifest(path: &RepoPath) -> bool {
    is_project_file(path)
        || is_requirements(path)
        || is_lock_file(path)
        || path.file_name() == "setup.py"
}

fn manifests<'a>(Evidence { snapshot, .. }: &Evidence<'a>, side: Side) -> Files<'a> {
    let paths = snapshot.inputs.keys().chain(snapshot.base.iter().flat_map(|it| it.keys()));
    let paths = paths.filter(|it| FileKind::of(it) != FileKind::Python || it.ends_with("setup.py"));
    paths
        .filter(|it| is_manifest(it))
        .filter_map(|it| Some((it, bytes_at(snapshot, it, side)?)))
        .collect()
}

/// The imports that run whenever the module is loaded, each with its top-level name.
fn needed(facts: &Facts) -> impl Iterator<Item = (&Import, &str)> {
    let runs = |it: &&Import| {
        it.level == 0 && it.setting.is_empty() && facts.symbol(it.owner).kind != SymbolKind::Main
    };
    let tops = facts
        .imports
        .iter()
        .filter(runs)
        .filter_map(|it| Some((it, facts.name(it.module).split('.').next()?)));
    tops.filter(|(_, top)| !is_stdlib(top) && !top.starts_with("__"))
}

fn gains_import(Evidence { graph, sources, .. }: &Evidence<'_>, file: FileId) -> bool {
    let had =
        BTreeSet::from_iter(sources.old_facts(file).into_iter().flat_map(needed).map(|it| it.1));
    needed(graph.facts(file)).any(|(_, top)| !had.contains(top))
}

struct Comparison<'c, 'a> {
    evidence: &'c Evidence<'a>,
    manifests: &'c Files<'a>,
    folder: RepoPath,
    before: Install,
    now: Install,
}

impl Comparison<'_, '_> {
    /// One for each missing package, at its first import.
    fn drafts(&self, files: &[FileId]) -> Vec<Draft> {
        let graph = self.evidence.graph;
        let mut imports: BTreeMap<&str, Vec<(FileId, u32)>> = BTreeMap::new();
        for &file in files {
            needed(graph.facts(file))
                .for_each(|(it, top)| imports.entry(top).or_default().push((file, it.line)));
        }
        let draft = |(top, places): (&str, Vec<(FileId, u32)>)| {
            let sibling = self.sibling(places[0].0, top)?;
            let lacks = |install: &Install| match &sibling {
                Some(name) => !install.has(name),
                None => !install.may_import(top),
            };
            (lacks(&self.now) && !(lacks(&self.before) && self.was_imported(top))).then_some(())?;
            // A new dependency that nothing else accounts for may be this one, under another name.
            let is_unused = |package: &str| self.imports().all(|it| !may_provide(package, it));
            (sibling.is_some() || !self.now.added_since(&self.before).any(is_unused))
                .then_some(())?;
            let &(file, line) = places.iter().find(|(file, _)| !is_optional(graph, *file, top))?;
            Some(self.draft(top, sibling.as_deref(), Location::new(graph.path(file), line)))
        };
        imports.into_iter().filter_map(draft).collect()
    }

    /// Absent if `top` is the project's own, and `Some(None)` if it is not in the repository. Else the
    /// name of the other project that has it.
    fn sibling(&self, importer: FileId, top: &str) -> Option<Option<String>> {
        let graph = self.evidence.graph;
        let Some(module) = graph.find_module(importer, 0, top).module else {
            return graph.find_module_anywhere(top).module.is_none().then_some(None);
        };
        let other = project_of(self.manifests, graph.path(graph.file_of(module)?))?;
        let is_apart = !other.is_under(&self.folder) && !self.folder.is_under(&other);
        (is_apart && graph.project.is_library(graph.path(importer))).then_some(())?;
        Install::of(self.manifests, &other)?.name.map(Some)
    }

    fn product(&self) -> impl Iterator<Item = FileId> {
        let graph = self.evidence.graph;
        graph.files_under(&self.folder).filter(|it| is_product(graph, *it))
    }

    fn imports(&self) -> impl Iterator<Item = &str> {
        let all = self.product().map(|it| self.evidence.graph.facts(it));
        all.flat_map(|facts| {
            facts.imports.iter().filter_map(|it| facts.name(it.module).split('.').next())
        })
    }

    /// Whether the project relied on it at the base, and so gets it in some way that is not seen.
    fn was_imported(&self, top: &str) -> bool {
        let Evidence { graph, sources, .. } = self.evidence;
        let mut old = self.product().map(|it| sources.old_facts(it).unwrap_or(graph.facts(it)));
        old.any(|facts| needed(facts).any(|it| it.1 == top))
    }

    fn draft(&self, top: &str, sibling: Option<&str>, at: Location) -> Draft {
        let (why, cause) = match (self.now.declaration(top), self.before.declaration(top), sibling)
        {
            (Some((path, it)), ..) => (
                format!("`{}` is declared only for development", it.package),
                Location::new(path, it.line),
            ),
            (None, Some((path, it)), _) => (
                format!("the dependency `{}` was removed", it.package),
                Location { side: Side::Base, ..Location::new(path, it.line) },
            ),
            (.., Some(name)) => {
                (format!("this project does not depend on its sibling `{name}`"), at.clone())
            }
            _ => ("no declared dependency is known to provide it".to_owned(), at.clone()),
        };
        let cause = Cause {
            says: format!("A clean install lacks `{top}`"),
            subject: top.to_owned(),
            at: cause,
        };
        Draft::new(cause, at, String::new(), format!("`{top}` is imported, and {why}"))
    }
}

/// Whether only users who have `top` load the module.
fn is_optional(graph: &Graph<'_>, file: FileId, top: &str) -> bool {
    let (path, top) = (graph.path(file), top.to_lowercase());
    let is_named_for_it =
        path.split(['/', '_', '.']).any(|it| it == top || is_among(OPTIONAL_PARTS, it));
    let is_script = graph.packages_above(file).next().is_none()
        && graph.facts(file).symbols.iter().any(|it| it.kind == SymbolKind::Main);
    graph.project.is_library(path) && (is_named_for_it || is_script)
        || is_loaded_on_demand(graph, file)
}
