//! A file that Python could compile before the change, or that is new, and that it now refuses.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::Draft;
use super::support::faults::FaultSearch;
use super::support::version::TreeVersion;
use crate::evidence::Evidence;
use crate::packet::{Cause, Location};
use crate::path::RepoPath;
use crate::project::{self, Project};
use crate::python::{Problem, Setting};
use crate::semantic::FileId;
use crate::semantic::product::{is_loaded_on_demand, is_product};

pub fn find(FaultSearch { evidence, now, .. }: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let Evidence { sources, graph, changed, .. } = evidence;
    let loaded = LazyCell::new(|| loaded_files(evidence));
    // A broken file that only moved was broken before.
    let was_broken = changed.files.iter().filter(|file| sources.old_refusal(**file).is_some());
    let moved: FxHashSet<&str> = (was_broken.filter(|file| !graph.file(**file).exists))
        .map(|file| graph.path(*file).file_name())
        .collect();
    let draft = |&file: &FileId| {
        sources.old_facts(file)?;
        let problem = sources.refusal(file).cloned().or_else(|| too_new(evidence, now, file))?;
        let path = graph.path(file);
        if sources.old_refusal(file).is_some()
            || moved.contains(path.file_name())
            || (may_be_data(graph.project, path) && !loaded.contains(&file))
        {
            return None;
        }
        let at = Location::new(path, problem.line);
        let says = format!("Python cannot compile `{}`", path.file_name());
        let cause = Cause { says, subject: path.to_string(), at };
        Some(Draft::at_cause(cause, String::new(), format!("the file {}", problem.reason)))
    };
    changed.files.iter().filter_map(draft).collect()
}

/// Syntax that the project's oldest Python lacks, in a module that every version loads.
fn too_new(evidence: &Evidence<'_>, now: &TreeVersion<'_, '_>, file: FileId) -> Option<Problem> {
    let Evidence { sources, graph, .. } = evidence;
    let path = graph.path(file);
    // `_py312.py` is for one version.
    let is_general = path.ends_with(".py") && !path.file_name().contains('3');
    (is_general && is_product(graph, file)).then_some(())?;
    let minor = u8::try_from(now.oldest_python(file)?).ok().filter(|it| *it >= 7)?;
    let problem = sources.ast(path)?.newer_than(minor)?;
    let was_too_new = sources.old_ast(path).is_some_and(|it| it.newer_than(minor).is_some());
    (!was_too_new && !is_loaded_on_demand(graph, file)).then_some(problem)
}

/// Input to tests and templates for projects are often broken on purpose.
fn may_be_data(project: &Project, path: &RepoPath) -> bool {
    let is_collected = project.is_test_file(path) || project::is_conftest(path);
    project::is_test_data(path)
        || (!is_collected && (project.is_test_code(path) || project::is_among_data(path)))
}

/// The files that some code loads, and expects to load.
fn loaded_files(Evidence { graph, links, .. }: &Evidence<'_>) -> FxHashSet<FileId> {
    let is_meant = |setting: Setting| !setting.contains(Setting::GUARDED);
    let imported = graph.map_files(|file| {
        let meant = graph
            .imports_in(file)
            .filter(|(import, _)| is_meant(graph.facts(file).import(*import).setting));
        meant.flat_map(|(_, it)| graph.packages_above(it).chain([it])).collect::<Vec<_>>()
    });
    let linked = links.links.iter().filter(|link| is_meant(link.setting));
    imported.into_iter().flatten().chain(linked.map(|link| link.to.file)).collect()
}
