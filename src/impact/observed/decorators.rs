//! A decorator may turn a caller away, so that a test depends on a function without entering it.

use super::stops::{Affected, Except, Stop, items_of};
use crate::impact::flow::NodeId;
use crate::impact::flow::dispatch::is_wrapper;
use crate::python::{Expr, ExprId, Facts, SymbolId, SymbolKind};
use crate::record::{CodePart, Recording};
use crate::semantic::{FileId, Graph, Sym, Target};

#[derive(Default)]
pub struct Decorators {
    /// The project's own, whose wrappers the record has seen at work.
    pub own: Vec<Sym>,
    /// One of them is another distribution's, or is not known.
    pub has_opaque: bool,
}

impl Decorators {
    /// `facts` may be the old ones of `file`, whose names are then taken to mean what they do now.
    pub fn of(graph: &Graph<'_>, file: FileId, facts: &Facts, function: SymbolId) -> Self {
        let mut this = Self::default();
        for decorator in facts.items(facts.symbol(function).decorators) {
            let callee = facts.uncalled(decorator.value).0;
            match resolved(graph, file, facts, callee) {
                Target::Symbol(sym) if graph.symbol(sym).kind == SymbolKind::Function => {
                    this.own.push(sym)
                }
                _ => {
                    this.has_opaque |=
                        facts.last_name(callee).is_none_or(|it| !lets_all_through(it))
                }
            }
        }
        this
    }

    /// Where to go on from the function at `node`, for the tests that it may have turned away.
    pub fn stops(&self, graph: &Graph<'_>, recording: &Recording, node: NodeId) -> Vec<Stop> {
        let wrappers =
            self.own.iter().flat_map(|it| items_of(graph, recording, *it, &[CodePart::Nested]));
        let wrappers = wrappers.map(|wrapper| Stop::Item(wrapper, node, Except::IMPORTS));
        let hands_on = self.own.iter().any(|it| may_delegate(graph, *it));
        wrappers
            .chain((self.has_opaque || hands_on).then_some(Stop::Node(node, Affected::all())))
            .collect()
    }

    pub fn are_transparent(&self) -> bool {
        !self.has_opaque && self.own.is_empty()
    }

    /// Whether all of them only wrap, and so leave the function in no table.
    pub fn only_wrap(&self, graph: &Graph<'_>) -> bool {
        !self.has_opaque && !self.own.iter().any(|it| may_register(graph, *it))
    }
}

/// A cache's hits count through its memoizer.
fn lets_all_through(decorator: &str) -> bool {
    is_wrapper(decorator) || matches!(decorator, "getter" | "setter" | "deleter")
}

fn resolved(graph: &Graph<'_>, file: FileId, facts: &Facts, expr: ExprId) -> Target {
    match facts.expr(expr) {
        _ if std::ptr::eq(facts, graph.facts(file)) => graph.resolve(file, expr),
        Expr::Symbol(id) => {
            let now = graph.symbol_named(file, &facts.qualified_name(id));
            now.map_or(Target::Unknown, |sym| graph.resolve_symbol(sym))
        }
        _ => Target::Unknown,
    }
}

/// Whether it gives the function to another decorator: `return login_required(view)`.
fn may_delegate(graph: &Graph<'_>, decorator: Sym) -> bool {
    let facts = graph.facts(decorator.file);
    let results = facts.alternatives(graph.symbol(decorator).result);
    results.into_iter().any(|result| {
        let (callee, arguments) = facts.uncalled(result);
        arguments.iter().any(|it| matches!(facts.expr(it.value), Expr::Parameter(_)))
            && !matches!(facts.last_name(callee), Some("cast" | "update_wrapper" | "wraps"))
    })
}

fn may_register(graph: &Graph<'_>, decorator: Sym) -> bool {
    let facts = graph.facts(decorator.file);
    let is_own = |expr| matches!(graph.resolve(decorator.file, expr), Target::Symbol(_));
    let mut calls = facts.calls().filter(|(site, ..)| site.owner == decorator.id);
    facts.stores.iter().any(|store| store.owner == decorator.id)
        || calls.any(|(_, callee, _)| match facts.expr(callee) {
            Expr::Attribute(object, _) => is_own(object) || is_own(callee),
            _ => is_own(callee),
        })
}
