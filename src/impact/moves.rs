//! Files that were renamed, and definitions that went from one file to another.

use rustc_hash::FxHashMap;

use super::diff::{SymbolDiff, comparable};
use crate::packet::SymbolChange;
use crate::python::{Facts, SymbolId, SymbolKind};
use crate::semantic::{FileId, Graph};
use crate::sources::Sources;

/// Each deleted file that was evidently renamed with its successor, and the reverse.
pub type RenamedFiles = FxHashMap<FileId, FileId>;

/// A deleted and an added file are one if they alone share the end of their path and the names that
/// they define. The more of both they share, the sooner they are paired.
pub fn renamed_files(sources: &Sources<'_>, graph: &Graph<'_>, files: &[FileId]) -> RenamedFiles {
    let sides = files.iter().filter_map(|&file| {
        let old = comparable(sources, graph, file)?;
        match graph.file(file).exists {
            false => Some((file, 0, defined(old))),
            true => sources.is_added(file).then(|| (file, 1, defined(graph.facts(file)))),
        }
    });
    let (sides, mut renamed) = (Vec::from_iter(sides), RenamedFiles::default());
    for (parts, by_names) in [(3, true), (2, true), (1, true), (0, true), (2, false)] {
        let mut alike: FxHashMap<_, [Vec<FileId>; 2]> = FxHashMap::default();
        for (file, side, names) in sides.iter().filter(|it| !renamed.contains_key(&it.0)) {
            let end = Vec::from_iter(graph.path(*file).rsplit('/').take(parts));
            if parts > 1 || !names.is_empty() {
                alike.entry((end, by_names.then_some(names))).or_default()[*side].push(*file);
            }
        }
        for sides in alike.into_values() {
            if let [&[gone], &[came]] = [&sides[0][..], &sides[1][..]] {
                renamed.extend([(gone, came), (came, gone)]);
            }
        }
    }
    renamed
}

fn defined(facts: &Facts) -> Vec<&str> {
    let own = facts.symbols.iter().filter(|it| it.parent == SymbolId::MODULE);
    own.filter(|it| it.kind > SymbolKind::Import).map(|it| facts.name(it.name)).collect()
}

/// A definition that left one selected file, and that its successor or exactly one other file
/// gained under its name.
pub fn pair(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    renamed: &RenamedFiles,
    diffs: &mut [SymbolDiff],
) {
    pair_within(sources, graph, diffs, |file| renamed.get(&file).map(|it| file.min(*it)));
    pair_within(sources, graph, diffs, |_| Some(()));
}

/// Pairs only within each `group` of files.
fn pair_within<G: Eq + std::hash::Hash>(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    diffs: &mut [SymbolDiff],
    group: impl Fn(FileId) -> Option<G>,
) {
    let mut by_name: FxHashMap<_, [Vec<usize>; 2]> = FxHashMap::default();
    for (at, diff) in diffs.iter().enumerate() {
        let (new, old) = (graph.facts(diff.file), sources.old_facts(diff.file));
        let Some((old, group)) = old.zip(group(diff.file)) else { continue };
        let is_imported_now = diff.now.is_some_and(|id| new.symbol(id).kind == SymbolKind::Import);
        let (facts, id, side) = match (diff.change, diff.before, diff.now) {
            (SymbolChange::Removed, Some(id), _) => (old, id, 0),
            (SymbolChange::Signature, Some(id), _) if is_imported_now => (old, id, 0),
            (SymbolChange::Added, _, Some(id)) => (new, id, 1),
            _ => continue,
        };
        let symbol = facts.symbol(id);
        let name = facts.name(symbol.name);
        if symbol.parent == SymbolId::MODULE
            && symbol.kind >= SymbolKind::Variable
            && !name.starts_with("__")
        {
            by_name.entry((group, name, symbol.kind)).or_default()[side].push(at);
        }
    }
    for sides in by_name.into_values() {
        if let [&[left], &[came]] = [&sides[0][..], &sides[1][..]] {
            diffs[left].elsewhere = diffs[came].sym();
            diffs[came].elsewhere = diffs[left].before.map(|id| diffs[left].file.sym(id));
            (diffs[left].change, diffs[came].change) = (SymbolChange::Moved, SymbolChange::Moved);
        }
    }
}
