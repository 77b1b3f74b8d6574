//! Which tests are sure to reach each changed function.

use rustc_hash::FxHashSet;

use super::Changed;
use super::pytest::{Body, Collection, Test};
use super::reach::{Backwards, Ways};
use crate::packet::{EditedTest, SymbolChange, TestChange, TestedFunction};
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
    let functions = Vec::from_iter(functions);
    let written = edited.iter().filter(|it| it.change != TestChange::Removed).count();
    let has_new_test = edited.iter().any(|it| it.change == TestChange::Added);
    let edited: FxHashSet<&str> = edited.iter().map(|test| test.id.as_str()).collect();
    let edited_files: FxHashSet<&str> =
        edited.iter().filter_map(|id| id.split("::").next()).collect();
    let is_edited =
        |test: &&Test| edited_files.contains(test.path.as_str()) && edited.contains(&*test.id());
    let mut missed = FxHashSet::default();
    // A new test that is not collected as it is written, as in a mixin, may reach anything.
    if has_new_test && tests.all.iter().filter(is_edited).count() >= written {
        for (sym, reaching) in backwards.tests_of(&functions, Ways::Any) {
            let mut reaching = reaching.iter().map(|test| &tests.all[*test]);
            missed.extend((!reaching.any(|it| is_edited(&it))).then_some(sym));
        }
    }
    let describe = |(sym, reaching): (Sym, Vec<usize>)| {
        let reaching = reaching.iter().map(|test| &tests.all[*test]);
        let mut reaching = reaching.filter(|test| !matches!(test.body, Body::Module));
        let function = TestedFunction {
            name: graph.qualified_name(sym),
            at: graph.location(sym),
            tests: reaching.clone().count(),
            edited_tests: reaching.clone().filter(is_edited).count(),
            missed_by_new_tests: missed.contains(&sym),
            nearest: reaching.next().map(|test| test.id()),
        };
        (sym, function)
    };
    let mut found = backwards.tests_of(&functions, Ways::Sure);
    // A test that gets there by calls on objects of unknown class most likely runs it.
    let unsure = Vec::from_iter(
        found.iter().filter(|it| it.1.is_empty() && !missed.contains(&it.0)).map(|it| it.0),
    );
    let likely = backwards.tests_of(&unsure, Ways::Named);
    found.retain(|(sym, _)| !likely.iter().any(|it| it.0 == *sym && !it.1.is_empty()));
    found.into_iter().map(describe).collect()
}
