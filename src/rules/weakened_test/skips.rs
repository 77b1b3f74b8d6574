//! The marks and calls that keep a test from counting.

use ruff_python_ast::{BoolOp, Expr};
use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::impact::pytest::SKIPS;
use crate::python::{Ast, Facts, SymbolKind, callee_name};
use crate::rules::support::quoting::{digest, quoted};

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

/// The parts of a mark's condition that each make it skip, with the words for when they do.
pub fn reasons(ast: &Ast, mark: &Expr) -> Vec<(u64, String)> {
    let Some(call) = mark.as_call_expr() else { return Vec::new() };
    let (joint, when) = match callee_name(call) {
        "skipif" | "skipIf" => (BoolOp::Or, "if"),
        "skipUnless" => (BoolOp::And, "unless"),
        _ => return Vec::new(),
    };
    let parts = match call.arguments.find_argument_value("condition", 0) {
        Some(Expr::BoolOp(it)) if it.op == joint => Vec::from_iter(&it.values),
        whole => Vec::from_iter(whole),
    };
    Vec::from_iter(
        parts.iter().map(|it| (digest(it), format!("{when} {}", quoted(ast.source(it))))),
    )
}
