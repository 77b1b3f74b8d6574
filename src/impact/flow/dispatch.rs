//! Edges from classes and names to the members that they may select.

pub mod annotations;
mod unasked;

use unasked::held_class;
pub use unasked::{is_used_unasked, is_wrapper, was_used_unasked};

use super::{Edge, Edges, FlowContext, Marks, Node, Verb};
use crate::frameworks::passive::is_passive;
use crate::graph::{Class, ClassId, FileId, Foreign, Graph, Sym, Value};
use crate::python::{Expr, Setting, SymbolId, SymbolKind};

/// In a larger family, a member counts even for a subclass that overrides it. Telling them apart
/// costs an edge for each member of each subclass.
pub const MAX_PRECISE_FAMILY: usize = 128;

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
        } else if !graph.is_named_as_test(sym) {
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
pub fn modules_as_objects(context: &FlowContext<'_, '_>, edges: &[Edge]) -> Vec<Edge> {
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
    add_creation(class, out);
}

/// A class statement runs its metaclass and its bases' `__init_subclass__`.
fn add_creation(class: &Class, out: &mut Edges<'_, '_>) {
    let (graph, facts) = (out.graph, out.graph.facts(class.sym.file));
    let metaclass = facts.keyword(facts.items(graph.symbol(class.sym).bases), "metaclass");
    let makers = metaclass.into_iter().flat_map(|metaclass| {
        let Value::Class { class, .. } = graph.value(class.sym.file, metaclass) else {
            return [None; 3];
        };
        ["__prepare__", "__new__", "__init__"].map(|name| graph.class_member(class, name))
    });
    let hooks = class.bases.iter().map(|base| graph.class_member(*base, "__init_subclass__"));
    for method in makers.chain(hooks).flatten() {
        let lead = out.lead(class.sym, graph.symbol(class.sym).line, Setting::empty(), Verb::Calls);
        out.add(lead.marked(Marks::DIRECT), Node::Run(method));
    }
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
    if is_used_unasked(graph, class, member) || shadows_field(graph, class, name) {
        out.add(has(out.lead_from(holder)), Node::Run(member));
    } else if !graph.is_named_as_test(member) {
        out.add(out.lead_from(Node::AnyMember(class.sym)), Node::Asked(member));
        // Fields are declared so, for code that is handed the class to go through.
        if held_class(graph, member).is_some() {
            out.add(
                has(out.lead_from(holder)).guarded_by(out.id(Node::Reflection)),
                Node::Run(member),
            );
        }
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
    let is_called = class.foreign == Foreign::Framework && !is_passive(graph, class);
    for (position, ancestor) in graph.ancestors(id).enumerate() {
        let is_new_order = position + settled < class.lineage.len();
        let is_mixed_in = position > 0 && class.bases.len() > 1;
        let is_more_demanding = ancestor.foreign < class.foreign
            || (class.has_metaclass && !ancestor.has_metaclass)
            || (class.holds_options && !ancestor.holds_options)
            || (is_called && is_passive(graph, ancestor));
        if !(is_new_order || is_mixed_in || is_more_demanding) {
            continue;
        }
        for &member in &ancestor.members {
            let name = graph.name(member);
            if graph.class_id(member).is_some() {
                continue;
            }
            let mut later = graph.ancestors(id).skip(position + 1).take_while(|_| is_new_order);
            let overridden = later.find_map(|later| graph.own_member(later.sym, name));
            if let Some(overridden) = overridden.filter(|it| graph.class_id(*it).is_none()) {
                out.add(out.lead_from(Node::Asked(overridden)), Node::Asked(member));
                if position > 0 {
                    let through_super = out
                        .lead_from(Node::Super(member))
                        .guarded_by(out.id(Node::Family(class.sym)));
                    out.add(through_super, Node::Run(overridden));
                }
            }
            let is_field_of_sibling = is_mixed_in && shadows_field(graph, class, name);
            if (is_field_of_sibling || is_more_demanding && is_used_unasked(graph, class, member))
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

/// A base that assigns to `self.name` takes it for a plain field, and does not ask who defines it.
fn shadows_field(graph: &Graph<'_>, class: &Class, name: &str) -> bool {
    let is_field =
        |base: &ClassId| graph.has_field(*base, name) && graph.class_member(*base, name).is_none();
    class.bases.iter().any(is_field)
}

/// Whether assigning to the member of an instance may run code: a decorated method or an object.
pub fn takes_assignment(graph: &Graph<'_>, member: Sym) -> bool {
    let (facts, symbol) = (graph.facts(member.file), graph.symbol(member));
    match symbol.kind {
        SymbolKind::Function => facts
            .decorators(member.id)
            .any(|(name, _)| !matches!(name, "staticmethod" | "classmethod")),
        kind => kind == SymbolKind::Variable && matches!(facts.expr(symbol.value), Expr::Call(..)),
    }
}
