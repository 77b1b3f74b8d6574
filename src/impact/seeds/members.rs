//! The ways to a member that a class no longer has.

use crate::impact::flow::dispatch::{MAX_PRECISE_FAMILY, is_wrapper, was_used_implicitly};
use crate::impact::flow::{EdgeTemplate, Edges, Marks, Node, NodeId};
use crate::python::{Facts, SymbolId};
use crate::semantic::callable::is_abstract;
use crate::semantic::{ClassId, Graph, Sym};

/// Adds edges to `change` from all that would have got to `member` of the `old` facts.
pub fn add_users(
    class: Sym,
    old: &Facts,
    member: SymbolId,
    change: NodeId,
    out: &mut Edges<'_, '_>,
) {
    let (graph, name) = (out.graph, old.name(old.symbol(member).name));
    if graph.is_test_name(class.file, name) {
        return;
    }
    let family = graph
        .class_id(class)
        .and_then(|id| Some([vec![id], graph.descendants(id, MAX_PRECISE_FAMILY)?].concat()));
    let Some(family) = family.filter(|_| !graph.file(class.file).is_test_code) else {
        return out.add_id(out.edge_from(Node::Family(class)), change);
    };
    let has_instance = out.id(Node::Family(class));
    let mut askers: Vec<NodeId> = out.nodes.name(name).into_iter().collect();
    for id in family {
        let relative = graph.class(id).sym;
        if is_needed_implicitly(graph, id, old, member) {
            let edge = out.edge_from(Node::Family(relative));
            let constructs = matches!(name, "__init__" | "__new__" | "__post_init__");
            out.add_id(if constructs { edge.marked(Marks::DIRECT) } else { edge }, change);
        }
        // What stands in for it now, or used to pass the call on to it.
        askers.extend(graph.definitions(id, name).map(|other| out.id(Node::Run(other))));
        askers.push(out.id(Node::AnyMember(relative)));
    }
    askers.sort_unstable();
    askers.dedup();
    for asker in askers {
        out.add_id(EdgeTemplate::silent(asker).guarded_by(has_instance).guess(), change);
    }
}

/// Whether any instance of `class` may miss the member, whatever is asked of it.
fn is_needed_implicitly(graph: &Graph<'_>, class: ClassId, old: &Facts, member: SymbolId) -> bool {
    let name = old.name(old.symbol(member).name);
    was_used_implicitly(graph, graph.class(class), old, member)
        || graph.class(class).has_metaclass
        || graph.has_field(class, name)
        || graph.class_member(class, name).is_some_and(|it| is_abstract(graph, it))
        || old.decorators(member).any(|(name, _)| name == "abstractmethod" || !is_wrapper(name))
}
