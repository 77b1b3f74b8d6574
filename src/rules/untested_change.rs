//! No test reaches a changed symbol.

use super::Draft;
use super::causes::dotted;
use super::certainty::is_dunder;
use super::product::is_product;
use crate::evidence::Evidence;
use crate::graph::{Graph, Sym};
use crate::impact::SymbolDiff;
use crate::packet::{Cause, SymbolChange};
use crate::python::{Expr, SymbolKind, Traits};
use crate::words::some_of;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { graph, changed, reach, .. } = evidence;
    if reach.tests.total == 0 {
        return Vec::new();
    }
    let mut drafts = Vec::new();
    for diffs in changed.symbols.chunk_by(|a, b| a.file == b.file) {
        if !is_product(graph, diffs[0].file) || graph.path(diffs[0].file).ends_with(".pyi") {
            continue;
        }
        let untested = diffs.iter().filter_map(|diff| {
            diff.sym().filter(|sym| reach.untested.contains(sym) && wants_test(graph, diff, *sym))
        });
        let untested: Vec<Sym> = untested.collect();
        let Some(&first) = untested.first() else { continue };
        // A file is one cause, however many of its symbols changed.
        let names =
            some_of(untested.iter().map(|sym| format!("`{}`", graph.qualified_name(*sym))), 3);
        let subject = match untested.len() {
            1 => dotted(graph, first),
            _ => graph.module_name(first.file).to_owned(),
        };
        let at = graph.location(first);
        let cause = Cause { says: format!("{names} changed"), subject, at: at.clone() };
        drafts.push(Draft::new(cause, at, String::new(), format!("no test reaches {names}")));
    }
    drafts
}

fn wants_test(graph: &Graph<'_>, diff: &SymbolDiff, sym: Sym) -> bool {
    let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
    let is_altered = matches!(diff.change, SymbolChange::Body | SymbolChange::Signature);
    let is_declaration = symbol.traits.contains(Traits::TYPE_ONLY)
        || facts.has_decorator(sym.id, "abstractmethod")
        || graph
            .class_of(sym)
            .or(graph.class_id(sym))
            .is_some_and(|it| graph.class(it).is_protocol);
    let is_new = diff.change == SymbolChange::Added;
    let has_methods = || {
        let mut members = graph.class_id(sym).into_iter().flat_map(|it| &graph.class(it).members);
        members.any(|member| graph.symbol(*member).kind == SymbolKind::Function)
    };
    match symbol.kind {
        _ if is_declaration => false,
        SymbolKind::Function => is_altered || is_new,
        SymbolKind::Class => is_altered || (is_new && has_methods()),
        // A new constant does nothing but through the code that reads it.
        SymbolKind::Variable => is_altered && !is_dunder(graph.name(sym)) && !is_type(graph, sym),
        SymbolKind::Module | SymbolKind::Main | SymbolKind::Statement | SymbolKind::Import => false,
    }
}

/// A type variable or an alias, which only annotations use.
fn is_type(graph: &Graph<'_>, sym: Sym) -> bool {
    let (facts, value) = (graph.facts(sym.file), graph.symbol(sym).value);
    let name = graph.name(sym).trim_start_matches('_');
    let is_camel_case = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    match facts.expr(value) {
        Expr::Call(maker, _) => {
            matches!(facts.last_name(maker), Some("TypeVar" | "ParamSpec" | "NewType"))
        }
        _ => is_camel_case && facts.class_of(sym.id).is_none(),
    }
}
