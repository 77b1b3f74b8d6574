//! Which tests are sure to reach each changed function.

use rustc_hash::FxHashSet;

use super::Changed;
use super::pytest::{Body, Collection};
use super::reach::Backwards;
use crate::packet::{EditedTest, SymbolChange, TestedFunction};
use crate::python::SymbolKind;
use crate::semantic::Sym;

pub fn functions(
    backwards: Backwards<'_, '_>,
    changed: &Changed<'_>,
    tests: &Collection,
    edited: &[EditedTest],
) -> Vec<(Sym, TestedFunction)> {
    let graph = backwards.graph;
    let acts = [SymbolChange::Signature, SymbolChange::Body, SymbolChange::Added];
    let diffs = changed.symbols.iter().filter(|diff| acts.contains(&diff.change));
    let functions = diffs.filter_map(|diff| diff.sym()).filter(|sym| {
        graph.symbol(*sym).kind == SymbolKind::Function && !graph.file(sym.file).is_test_code
    });
    let edited: FxHashSet<&str> = edited.iter().map(|test| test.id.as_str()).collect();
    let edited_files: FxHashSet<&str> =
        edited.iter().filter_map(|id| id.split("::").next()).collect();
    let describe = |(sym, reaching): (Sym, Vec<usize>)| {
        let reaching = reaching.iter().map(|test| &tests.all[*test]);
        let mut reaching = reaching.filter(|test| !matches!(test.body, Body::Module));
        let near_edits = reaching.clone().filter(|test| edited_files.contains(test.path.as_str()));
        let function = TestedFunction {
            name: graph.qualified_name(sym),
            at: graph.location(sym),
            tests: reaching.clone().count(),
            edited_tests: near_edits.filter(|test| edited.contains(&*test.id())).count(),
            nearest: reaching.next().map(|test| test.id()),
        };
        (sym, function)
    };
    backwards.sure_tests(&Vec::from_iter(functions)).into_iter().map(describe).collect()
}
