//! Edges from classes and names to the members that they may select.

use super::{Context, Edge, Edges, Marks, Node, Verb};
use crate::graph::{Class, ClassId, FileId, Foreign, Graph, Sym};
use crate::python::{SymbolId, SymbolKind};

/// In a larger family, a member counts even for a subclass that overrides it. Telling them apart
/// costs an edge for each member of each subclass.
const MAX_PRECISE_FAMILY: usize = 128;

pub fn add(file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    for sym in graph.facts(file).symbol_ids().skip(1).map(|id| file.sym(id)) {
        let symbol = graph.symbol(sym);
        if symbol.kind == SymbolKind::Class {
            graph.class_id(sym).into_iter().for_each(|class| add_class(class, out));
        }
        if symbol.parent != SymbolId::MODULE {
            if symbol.kind == SymbolKind::Statement {
                out.add(out.lead_from(Node::Run(file.sym(symbol.parent))), Node::Run(sym));
            }
        } else if !(graph.file(file).is_test_code
            && graph.name(sym).to_lowercase().starts_with("test"))
        {
            let lead = out.lead_from(Node::Whole(file)).guess();
            match symbol.kind {
                SymbolKind::Import if !graph.path(file).ends_with("__init__.py") => {}
                SymbolKind::Module | SymbolKind::Main => {}
                _ => out.add_target(lead, graph.resolve_symbol(sym)),
            }
        }
    }
    for (source, _) in graph.star_sources(file) {
        out.add(out.lead_from(Node::Whole(file)).guess(), Node::Whole(source));
        out.add(out.lead_from(Node::Live(file.module())), Node::Live(source.module()));
    }
}

/// A module that is passed around is an object whose members are its top-level names.
pub fn modules_as_objects(context: &Context<'_, '_>, edges: &[Edge]) -> Vec<Edge> {
    let graph = context.graph;
    let mut is_target = vec![false; context.nodes.count()];
    edges.iter().for_each(|edge| is_target[edge.to.index()] = true);
    let mut out = Edges::new(context);
    for file in graph.file_ids() {
        let live = out.id(Node::Live(file.module()));
        if let Some(fallback) = graph.own_member(file.module(), "__getattr__") {
            let lead = out.lead_from(Node::Live(file.module()));
            out.add_value(lead.at(file, graph.symbol(fallback).line, Verb::Has).guess(), fallback);
        }
        let facts = graph.facts(file);
        let top_level = facts.symbol_ids().skip(1).filter(|id| facts.class_of(*id).is_none());
        for sym in top_level.take_while(|_| is_target[live.index()]).map(|id| file.sym(id)) {
            if let Some(name) =
                context.nodes.name(graph.name(sym)).filter(|_| !graph.name(sym).is_empty())
            {
                out.add_target(
                    super::Lead::silent(name).guarded_by(live).guess(),
                    graph.resolve_symbol(sym),
                );
            }
        }
    }
    out.all
}

fn add_class(id: ClassId, out: &mut Edges<'_, '_>) {
    let (graph, class) = (out.graph, out.graph.class(id));
    let (family, line) = (out.lead_from(Node::Family(class.sym)), graph.symbol(class.sym).line);
    out.add(out.lead_from(Node::Live(class.sym)), Node::Family(class.sym));
    out.add(family, Node::Run(class.sym));
    for base in class.bases.iter().map(|base| graph.class(*base).sym) {
        out.add(family.at(class.sym.file, line, Verb::Extends), Node::Family(base));
        out.add(out.lead_from(Node::AnyMember(base)), Node::AnyMember(class.sym));
    }
    let descendants = graph.descendants(id, MAX_PRECISE_FAMILY).unwrap_or_default();
    class.members.iter().for_each(|member| add_member(class, *member, &descendants, out));
    add_inherited(id, out);
}

fn add_member(class: &Class, member: Sym, descendants: &[ClassId], out: &mut Edges<'_, '_>) {
    let (graph, name) = (out.graph, out.graph.name(member));
    let has =
        |lead: super::Lead| lead.at(member.file, graph.symbol(member).line, Verb::Has).guess();
    if graph.class_id(member).is_some() {
        return out.add(has(out.lead_from(Node::Family(class.sym))), Node::Live(member));
    }
    let inherits = |subclass: &&ClassId| graph.class_member(**subclass, name) == Some(member);
    let holder = if descendants.iter().all(|subclass| inherits(&subclass)) {
        Node::Family(class.sym)
    } else {
        for holder in descendants
            .iter()
            .filter(inherits)
            .map(|subclass| graph.class(*subclass).sym)
            .chain([class.sym])
        {
            out.add(out.lead_from(Node::Live(holder)), Node::Holder(member));
        }
        Node::Holder(member)
    };
    let asked = out.lead_from(Node::Asked(member));
    out.add(asked.guarded_by(out.id(holder)).marked(Marks::DIRECT), Node::Run(member));
    if is_used_unasked(graph, class, member) {
        out.add(has(out.lead_from(holder)), Node::Run(member));
    } else if !is_test(graph, member) {
        out.add(out.lead_from(Node::AnyMember(class.sym)), Node::Asked(member));
    }
    if let Some(name) = out.nodes.name(name) {
        out.add(super::Lead::silent(name), Node::Asked(member));
    }
}

/// What follows from this class's particular lineage: which member overrides which, where
/// `super()` leads, and which inherited members a framework base now calls.
fn add_inherited(id: ClassId, out: &mut Edges<'_, '_>) {
    let (graph, class) = (out.graph, out.graph.class(id));
    // The last base's own lineage ends this one unchanged, so its edges are there already.
    let settled = class.bases.last().map_or(0, |base| graph.class(*base).lineage.len());
    for (position, ancestor) in graph.ancestors(id).enumerate() {
        let is_new_order = position + settled < class.lineage.len();
        let is_more_demanding =
            ancestor.foreign < class.foreign || (class.has_metaclass && !ancestor.has_metaclass);
        for member in ancestor.members.iter().filter(|_| is_new_order || is_more_demanding) {
            let (member, name) = (*member, graph.name(*member));
            if graph.class_id(member).is_some() {
                continue;
            }
            let later = graph
                .ancestors(id)
                .skip(position + 1)
                .find_map(|later| graph.own_member(later.sym, name));
            if let Some(overridden) =
                later.filter(|later| is_new_order && graph.class_id(*later).is_none())
            {
                out.add(out.lead_from(Node::Asked(overridden)), Node::Asked(member));
                if position > 0 {
                    let through_super = out
                        .lead_from(Node::Super(member))
                        .guarded_by(out.id(Node::Family(class.sym)));
                    out.add(through_super, Node::Run(overridden));
                }
            }
            if is_more_demanding
                && is_used_unasked(graph, class, member)
                && graph.class_member(id, name) == Some(member)
            {
                let lead = out.lead_from(Node::Family(class.sym)).at(
                    member.file,
                    graph.symbol(member).line,
                    Verb::Has,
                );
                out.add(lead.guess(), Node::Run(member));
            }
        }
    }
}

/// Whether Python, pytest or a base class outside the project may use `member` of `class`
/// without any code of the project asking for it.
pub fn is_used_unasked(graph: &Graph<'_>, class: &Class, member: Sym) -> bool {
    let name = graph.name(member);
    let is_method = graph.symbol(member).kind == SymbolKind::Function;
    if is_test(graph, member) {
        return false;
    }
    if super::is_special(name) || is_set_up(name) {
        return true;
    }
    let facts = graph.facts(member.file);
    if !is_method {
        let is_decorated = graph.facts(class.sym.file).decorators(class.sym.id).next().is_some();
        return class.foreign > Foreign::Inert
            || class.has_metaclass
            || is_decorated
            || name == "pytestmark";
    }
    let is_hooked =
        facts.decorators(member.id).any(|(name, _)| super::registration::is_registering(name));
    match class.foreign {
        Foreign::Framework => !facts.has_decorator(member.id, "fixture"),
        Foreign::Container => is_hooked || is_protocol_method(name),
        Foreign::TestCase => {
            is_hooked || matches!(name, "run" | "debug" | "get_app" | "create_app")
        }
        Foreign::Inert | Foreign::Declarative => is_hooked || is_duck_method(name),
    }
}

fn is_test(graph: &Graph<'_>, member: Sym) -> bool {
    graph.file(member.file).is_test_code
        && graph.project.suite_of(graph.path(member.file)).is_test_function(graph.name(member))
}

fn is_set_up(name: &str) -> bool {
    ["setUp", "tearDown", "asyncSetUp", "asyncTearDown", "pytest_"]
        .iter()
        .any(|start| name.starts_with(start))
        || matches!(
            name,
            "setup_method"
                | "teardown_method"
                | "setup_class"
                | "teardown_class"
                | "_pre_setup"
                | "_post_teardown"
                | "_missing_"
        )
}

/// Methods that the standard library calls on any file-like or mapping-like object.
fn is_duck_method(name: &str) -> bool {
    matches!(
        name,
        "read" | "readline" | "write" | "flush" | "close" | "seek" | "tell" | "fileno" | "keys"
    )
}

/// Methods that code outside the project calls on a `dict` or a `list`.
fn is_protocol_method(name: &str) -> bool {
    is_duck_method(name)
        || matches!(
            name,
            "get"
                | "items"
                | "values"
                | "update"
                | "copy"
                | "pop"
                | "setdefault"
                | "append"
                | "extend"
                | "insert"
                | "add"
                | "discard"
                | "clear"
        )
}
