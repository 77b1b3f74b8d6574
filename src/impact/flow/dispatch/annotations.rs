//! Annotations that matter at run time.

use super::{is_used_unasked, is_wrapper};
use crate::graph::{Foreign, Graph, Sym};
use crate::impact::flow::is_registering;
use crate::python::{Expr, Facts, Parameter, SymbolKind};

/// A model's fields, or the parameters of a route or a command, make instances of their types.
pub fn make_instances(graph: &Graph<'_>, owner: Sym) -> bool {
    match (graph.symbol(owner).kind, graph.class_of(owner).map(|class| graph.class(class))) {
        (SymbolKind::Variable, Some(class)) => {
            class.foreign == Foreign::Framework || class.has_metaclass
        }
        (SymbolKind::Function, _) => {
            graph.facts(owner.file).decorators(owner.id).any(|(name, _)| is_registering(name))
        }
        _ => false,
    }
}

/// Those of [`make_instances`], a dataclass's fields, and what a decorator checks or injects.
pub fn are_read(graph: &Graph<'_>, owner: Sym) -> bool {
    let facts = graph.facts(owner.file);
    match (graph.symbol(owner).kind, graph.class_of(owner)) {
        (SymbolKind::Variable, Some(class)) => is_used_unasked(graph, graph.class(class), owner),
        (SymbolKind::Function, _) => {
            let checks = |name: &str| name.contains("valid") || name.contains("type");
            facts.decorators(owner.id).any(|(name, _)| is_registering(name) || checks(name))
                || facts.parameters_of(owner.id).iter().any(|it| is_injected(facts, it))
        }
        _ => false,
    }
}

/// Whether anything may resolve the names in them later, and so miss one that is not bound.
pub fn may_be_resolved(graph: &Graph<'_>, owner: Sym) -> bool {
    let facts = graph.facts(owner.file);
    are_read(graph, owner)
        || facts.decorators(owner.id).any(|(name, _)| !is_wrapper(name))
        || facts.may_mention("get_type_hints")
}

/// `user: User = Depends(...)`, or `user: Annotated[User, ...]`.
fn is_injected(facts: &Facts, parameter: &Parameter) -> bool {
    let is_marker = |default| match facts.expr(default) {
        Expr::Call(callee, _) => facts.dotted(callee).is_some_and(|name| name.contains('.')),
        _ => false,
    };
    let is_annotated = matches!(
        facts.expr(parameter.annotation),
        Expr::Index(form, _) if facts.last_name(form) == Some("Annotated")
    );
    is_annotated || parameter.default.is_some_and(|(default, _)| is_marker(default))
}
