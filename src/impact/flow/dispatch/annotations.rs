//! Annotations that matter at run time.

use super::{is_used_implicitly, is_wrapper};
use crate::impact::flow::{Edges, Node, is_registering};
use crate::python::{Expr, Facts, Parameter, Symbol, SymbolKind};
use crate::semantic::{Foreign, Sym};

/// A model's fields, or the parameters of a route or a command, make instances of their types.
pub fn make_instances(flow: &Edges<'_, '_>, owner: Sym) -> bool {
    let graph = flow.graph;
    match (graph.symbol(owner).kind, graph.class_of(owner).map(|class| graph.class(class))) {
        (SymbolKind::Variable, Some(class)) => {
            class.foreign == Foreign::Framework || class.has_metaclass
        }
        (SymbolKind::Function, _) => {
            flow.tables.introspected.contains(&owner)
                || graph
                    .facts(owner.file)
                    .decorators(owner.id)
                    .any(|(name, _)| is_registering(name))
        }
        _ => false,
    }
}

/// Those of [`make_instances`], a dataclass's fields, and what a decorator checks or injects.
pub fn are_read(flow: &Edges<'_, '_>, owner: Sym) -> bool {
    let (graph, facts) = (flow.graph, flow.graph.facts(owner.file));
    match (graph.symbol(owner).kind, graph.class_of(owner)) {
        (SymbolKind::Variable, Some(class)) => is_used_implicitly(graph, graph.class(class), owner),
        (SymbolKind::Function, _) => {
            let checks = |name: &str| name.contains("valid") || name.contains("type");
            make_instances(flow, owner)
                || facts.decorators(owner.id).any(|(name, _)| checks(name))
                || facts.parameters_of(owner.id).iter().any(|it| is_injected(facts, it))
        }
        _ => false,
    }
}

/// Whether anything may resolve the names in them later, and so miss one that is not bound.
pub fn may_be_resolved(flow: &Edges<'_, '_>, owner: Sym) -> bool {
    let facts = flow.graph.facts(owner.file);
    are_read(flow, owner)
        || facts.decorators(owner.id).any(|(name, _)| !is_wrapper(name))
        || facts.may_mention("get_type_hints")
}

/// The applications that see a new signature even if the function is never called.
pub fn readers_of_signature(
    flow: &Edges<'_, '_>,
    now: Option<Sym>,
    old: Option<&Symbol>,
) -> Vec<Node> {
    let signature = |it: &Symbol| {
        let value = (it.kind == SymbolKind::Variable).then_some(it.digests.body);
        (it.digests.signature, it.digests.annotations, value)
    };
    let changed = now.filter(|it| old.map(signature) != Some(signature(flow.graph.symbol(*it))));
    let readers = flow.tables.built_with.iter().filter(|(it, _)| Some(*it) == changed);
    readers.map(|(_, application)| Node::Run(*application)).collect()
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
