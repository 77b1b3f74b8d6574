//! The imports between files, and their cycles. Nothing here recurses.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{FileId, Graph};
use crate::python::{Binds, Facts, Import, ImportId, Setting, SymbolKind};

/// `from` imports `to` on `line`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImportStep {
    pub from: FileId,
    pub to: FileId,
    pub line: u32,
}

/// Whether the import runs when its module is imported.
pub fn runs_at_import(facts: &Facts, import: &Import) -> bool {
    !import.setting.intersects(Setting::DEFERRED | Setting::TYPE_ONLY)
        && facts.symbol(import.owner).kind != SymbolKind::Main
}

/// The imports of `from` that `wanted` accepts and that surely lead to a file, one for each file.
pub fn steps(graph: &Graph<'_>, from: FileId, wanted: impl Fn(&Import) -> bool) -> Vec<ImportStep> {
    let mut steps = Vec::new();
    for (import, id) in graph.facts(from).imports.iter().zip((0..).map(ImportId)) {
        let found = graph.imported(from, id);
        if wanted(import) && !found.is_guess && found.rivals.is_empty() {
            let files = graph.imported_files(from, id);
            // `from shop import tax` finds the module even while `shop` is still being imported.
            let package = found.whole().filter(|package| {
                matches!(import.binds, Binds::Member(name) if graph.submodule(*package, graph.facts(from).name(name)).is_some())
            });
            let passed = package
                .and_then(|it| graph.file_of(it))
                .filter(|it| graph.packages_above(from).any(|above| above == *it));
            let files = files.filter(|to| graph.file(*to).exists && Some(*to) != passed);
            steps.extend(files.map(|to| ImportStep { from, to, line: import.line }));
        }
    }
    steps.sort_unstable();
    steps.dedup_by_key(|step| step.to);
    steps
}

pub fn steps_at_import(graph: &Graph<'_>, from: FileId) -> Vec<ImportStep> {
    let is_stub = graph.path(from).ends_with(".pyi");
    steps(graph, from, |import| !is_stub && runs_at_import(graph.facts(from), import))
}

/// A shortest way from one file to another, or round to itself.
pub fn shortest(
    from: FileId,
    to: FileId,
    steps: impl Fn(FileId) -> Vec<ImportStep>,
) -> Option<Vec<ImportStep>> {
    let mut arrivals: FxHashMap<FileId, ImportStep> = FxHashMap::default();
    let mut pending = VecDeque::from([from]);
    while !arrivals.contains_key(&to) {
        for step in steps(pending.pop_front()?) {
            arrivals.entry(step.to).or_insert_with(|| {
                pending.push_back(step.to);
                step
            });
        }
    }
    let earlier = |step: &ImportStep| (step.from != from).then(|| arrivals[&step.from]);
    let mut chain: Vec<ImportStep> = std::iter::successors(Some(arrivals[&to]), earlier).collect();
    chain.reverse();
    Some(chain)
}

/// The strongly connected components of the imports that run at import time.
pub struct Components {
    /// Each has two files or more, sorted.
    pub groups: Vec<Vec<FileId>>,
    group_of: FxHashMap<FileId, usize>,
}

impl Components {
    /// Those that can be reached from `starts`, by Tarjan's algorithm.
    pub fn from(graph: &Graph<'_>, starts: impl Iterator<Item = FileId>) -> Self {
        const DONE: usize = usize::MAX;
        let mut groups = Vec::new();
        // For a file on the stack, its position there.
        let mut place: FxHashMap<FileId, usize> = FxHashMap::default();
        let mut stack: Vec<FileId> = Vec::new();
        let mut walk = vec![(DONE, DONE, starts.collect::<Vec<_>>())];
        while let Some((own, lowest, pending)) = walk.last_mut() {
            match pending.pop().map(|file| (file, place.get(&file).copied())) {
                Some((_, Some(seen))) => *lowest = seen.min(*lowest),
                Some((file, None)) => {
                    let next = steps_at_import(graph, file).iter().map(|step| step.to).collect();
                    walk.push((stack.len(), stack.len(), next));
                    place.insert(file, stack.len());
                    stack.push(file);
                }
                None => {
                    let (own, lowest) = (*own, *lowest);
                    walk.pop();
                    let Some(parent) = walk.last_mut() else { break };
                    if lowest < own {
                        parent.1 = parent.1.min(lowest);
                        continue;
                    }
                    let mut group = stack.split_off(own);
                    place.extend(group.iter().map(|file| (*file, DONE)));
                    group.sort_unstable();
                    groups.extend((group.len() > 1).then_some(group));
                }
            }
        }
        groups.sort();
        let numbered = groups.iter().enumerate();
        let group_of =
            numbered.flat_map(|(at, it)| it.iter().map(move |file| (*file, at))).collect();
        Self { groups, group_of }
    }

    /// The group that holds both files.
    pub fn joining(&self, a: FileId, b: FileId) -> Option<usize> {
        self.group_of.get(&a).copied().filter(|group| self.group_of.get(&b) == Some(group))
    }

    /// A shortest way between two files of one group.
    pub fn way(&self, graph: &Graph<'_>, from: FileId, to: FileId) -> Vec<ImportStep> {
        let within = |file| {
            let mut steps = steps_at_import(graph, file);
            steps.retain(|step| self.joining(from, step.to).is_some());
            steps
        };
        shortest(from, to, within).unwrap_or_default()
    }
}

/// Makes `..tax.rate` into `shop.tax.rate`.
pub fn absolute(graph: &Graph<'_>, file: FileId, dotted: &str) -> String {
    let rest = dotted.trim_start_matches('.');
    let Some(up) = (dotted.len() - rest.len()).checked_sub(1) else { return dotted.to_owned() };
    let package = graph.package_name(file).rsplitn(up + 1, '.').nth(up).unwrap_or_default();
    format!("{package}.{rest}").trim_matches('.').to_owned()
}
