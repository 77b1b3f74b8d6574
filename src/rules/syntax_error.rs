//! A file that Python could compile before the change, or that is new, and that it now refuses.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::Draft;
use crate::evidence::Evidence;
use crate::packet::{Cause, Location};
use crate::path::RepoPath;
use crate::project::{self, Project};
use crate::python::Setting;
use crate::semantic::FileId;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { sources, graph, changed, .. } = evidence;
    let loaded = LazyCell::new(|| loaded_files(evidence));
    // A broken file that only moved was broken before.
    let was_broken = changed.files.iter().filter(|file| sources.old_refusal(**file).is_some());
    let moved: FxHashSet<&str> = (was_broken.filter(|file| !graph.file(**file).exists))
        .map(|file| graph.path(*file).file_name())
        .collect();
    let draft = |&file: &FileId| {
        let (path, problem) = (graph.path(file), sources.refusal(file)?);
        sources.old_facts(file)?;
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
