//! The marks and calls that keep a test from counting.

use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::impact::pytest::SKIPS;
use crate::python::{Facts, SymbolKind};

/// The names that the tests give to marks of their own, at the base or now:
///
///     needs_network = pytest.mark.skipif(OFFLINE, reason="offline")
///     def requires(package): return unittest.skipUnless(find_spec(package), package)
#[derive(Default)]
pub struct NamedSkips<'a>(FxHashSet<&'a str>);

impl<'a> NamedSkips<'a> {
    pub fn of(Evidence { graph, sources, .. }: &'a Evidence<'_>) -> Self {
        let in_file = |facts: &'a Facts| {
            let owners = facts.calls_to(&SKIPS).map(|it| facts.symbol(it.0.owner));
            let marks = owners.filter(|it| match it.kind {
                SymbolKind::Function => it.result != Default::default(),
                kind => kind == SymbolKind::Variable,
            });
            Vec::from_iter(marks.map(|it| facts.name(it.name)))
        };
        let files = graph.file_ids().filter(|it| graph.file(*it).is_test_code);
        let sides = files.flat_map(|it| [Some(graph.facts(it)), sources.old_facts(it)]);
        Self(sides.flatten().flat_map(in_file).collect())
    }

    /// Those of other packages go by their names, as `skipUnlessDBFeature` does.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name) || name.starts_with("skip")
    }
}

/// Whether a mark or a call, as written, depends on a condition.
pub fn is_conditional(text: &str) -> bool {
    let is_fixed = text.contains(if text.contains("skipUnless") { "(False" } else { "(True" });
    ["skipif", "skipIf", "skipUnless", "importorskip"].iter().any(|it| text.contains(it))
        && !is_fixed
}
