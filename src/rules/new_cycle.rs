//! The change closes a cycle of imports that run at import time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Draft;
use super::support::causes::Causes;
use super::support::removed::compared_files;
use crate::packet::{Cause, Location};
use crate::python::Facts;
use crate::semantic::import_graph::{Components, ImportStep, runs_at_import, steps};
use crate::semantic::{FileId, Graph};
use crate::words::some_names;

/// Each takes a search of its group of files, and more would tell a reader nothing new.
const MAX_CYCLES_PER_GROUP: usize = 5;

pub fn find(causes: &Causes<'_, '_>) -> Vec<Draft> {
    let (evidence, graph) = (causes.evidence, &causes.evidence.graph);
    let mut added: Vec<ImportStep> =
        compared_files(evidence).flat_map(|(file, old)| added_steps(graph, file, old)).collect();
    let components = Components::from(graph, added.iter().map(|step| step.to));
    added.retain(|step| components.joining(step.from, step.to).is_some());
    if added.is_empty() {
        return Vec::new();
    }
    let base = evidence.base();
    // Each part of a module that was split into a package counts as that module.
    let whole = |file| {
        let mut around = std::iter::once(file).chain(graph.packages_above(file));
        around.find_map(|it| base.file_of(base.module_of(it)).filter(|old| *old != it))
    };
    let earlier = |file| match base.file(file).exists {
        true => file,
        false => causes.other_name(file).or_else(|| whole(file)).unwrap_or(file),
    };
    let old_components =
        Components::from(base, components.groups.iter().flatten().map(|it| earlier(*it)));
    // Its two ends were in one cycle already, whichever files the shortest way now goes through.
    let was_tied =
        |step: &ImportStep| old_components.joining(earlier(step.from), earlier(step.to)).is_some();
    // A new file that joins files that were in one cycle ties no two of them together.
    let was_one_group = |cycle: &[ImportStep]| {
        let mut old = cycle.iter().map(|it| earlier(it.from)).filter(|it| base.file(*it).exists);
        let first = old.clone().next();
        first.is_some_and(|first| old.all(|it| old_components.joining(first, it).is_some()))
    };
    let mut shown = FxHashSet::default();
    let mut counts: FxHashMap<_, usize> = FxHashMap::default();
    let mut drafts = Vec::new();
    for step in added {
        let count = counts.entry(components.joining(step.from, step.to)).or_default();
        if *count == MAX_CYCLES_PER_GROUP
            || shown.contains(&(step.from, step.to))
            || was_tied(&step)
        {
            continue;
        }
        let cycle = [vec![step], components.way(graph, step.to, step.from)].concat();
        if was_one_group(&cycle) {
            continue;
        }
        *count += 1;
        shown.extend(cycle.iter().map(|step| (step.from, step.to)));
        drafts.push(draft(graph, &cycle));
    }
    drafts
}

fn added_steps(graph: &Graph<'_>, file: FileId, old: &Facts) -> Vec<ImportStep> {
    let facts = graph.facts(file);
    let had = old.imports.iter().filter(|import| runs_at_import(old, import));
    let had: FxHashSet<_> = had.map(|it| (old.name(it.module), old.imported_name(it))).collect();
    steps(graph, file, |it| {
        runs_at_import(facts, it)
            && graph.path(file).ends_with(".py")
            && !had.contains(&(facts.name(it.module), facts.imported_name(it)))
    })
}

fn draft(graph: &Graph<'_>, cycle: &[ImportStep]) -> Draft {
    let place = |step: &ImportStep| Location::new(graph.path(step.from), step.line);
    let (from, to) = (graph.module_name(cycle[0].from), graph.module_name(cycle[0].to));
    let says = format!("`{from}` now imports `{to}`, which closes a cycle");
    let between = some_names(cycle[1..].iter().map(|step| graph.module_name(step.from)), 6);
    let message = format!("importing `{from}` leads back to it through {between}");
    let cause = Cause { says, subject: from.to_owned(), at: place(&cycle[0]) };
    let chain = cycle.iter().map(place).collect();
    Draft { chain, ..Draft::at_cause(cause, to.to_owned(), message) }
}
