//! Edges from classes and names to the members that they may select.

pub mod annotations;
mod implicit;

use implicit::held_class;
pub use implicit::{is_used_implicitly, is_wrapper, was_used_implicitly};

use super::{Edge, EdgeTemplate, Edges, FlowContext, Marks, Node, Verb};
use crate::frameworks::passive::is_passive;
use crate::python::{Expr, Setting, SymbolId, SymbolKind};
use crate::semantic::{Class, ClassId, FileId, Foreign, Graph, Sym, Value};

/// In a larger family, a member counts even for a subclass that overrides it. Telling them apart
/// costs an edge for each member of each subclass.
pub const MAX_PRECISE_FAMILY: usize = 128;

pub fn add(file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    for sym in graph.symbols_in(file).skip(1) {
        let symbol = graph.symbol(sym);
        if symbol.kind == SymbolKind::Class {
            graph.class_id(sym).into_iter().for_each(|class| add_class(class, out));
        }
        if symbol.parent != SymbolId::MODULE {
            if symbol.kind == SymbolKind::Statement {
                out.add(out.edge_from(Node::Run(file.sym(symbol.parent))), Node::Run(sym));
            }
        } else if !graph.is_named_as_test(sym) {
            let edge = out.edge_from(Node::Whole(file)).guess();
            match symbol.kind {
                SymbolKind::Import if !graph.path(file).ends_with("__init__.py") => {}
                SymbolKind::Module | SymbolKind::Main => {}
                _ => out.add_target(edge, graph.resolve_symbol(sym)),
            }
        }
    }
    for (source, _) in graph.star_sources(file) {
        out.add(out.edge_from(Node::Whole(file)).guess(), Node::Whole(source));
        out.add(out.edge_from(Node::Live(file.module())), Node::Live(source.module()));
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
            out.add_value(has(EdgeTemplate::silent(live), fallback, graph), fallback);
        }
        let facts = graph.facts(file);
        let top_level = facts.symbol_ids().skip(1).filter(|id| facts.class_of(*id).is_none());
        for sym in top_level.take_while(|_| is_target[live.index()]).map(|id| file.sym(id)) {
            if let Some(name) =
                context.nodes.name(graph.name(sym)).filter(|_| !graph.name(sym).is_empty())
            {
                let edge = EdgeTemplate::silent(name).guarded_by(live).guess();
                out.add_target(edge, graph.resolve_symbol(sym));
            }
        }
    }
    // `for key in dir(module): getattr(module, key)`. A test passes a module only to patch it.
    let mut is_passed = vec![false; context.nodes.count()];
    let in_product = edges.iter().filter(|it| it.line > 0 && !graph.file(it.file).is_test_code);
    in_product.for_each(|edge| is_passed[edge.to.index()] = true);
    for file in graph.file_ids() {
        let live = out.id(Node::Live(file.module()));
        if is_passed[live.index()] {
            let reflected = EdgeTemplate::silent(live).guarded_by(out.id(Node::Reflection)).guess();
            out.add(reflected, Node::Whole(file));
        }
    }
    out.all
}

fn add_class(id: ClassId, out: &mut Edges<'_, '_>) {
    let (graph, class) = (out.graph, out.graph.class(id));
    let (family, line) = (out.edge_from(Node::Family(class.sym)), graph.symbol(class.sym).line);
    out.add(out.edge_from(Node::Live(class.sym)), Node::Family(class.sym));
    out.add(family, Node::Run(class.sym));
    for base in class.bases.iter().map(|base| graph.class(*base).sym) {
        out.add(family.at(class.sym.file, line, Verb::Extends), Node::Family(base));
        out.add(out.edge_from(Node::AnyMember(base)), Node::AnyMember(class.sym));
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
        let edge =
            out.edge_at(class.sym, graph.symbol(class.sym).line, Setting::empty(), Verb::Calls);
        out.add(edge.marked(Marks::DIRECT), Node::Run(method));
    }
}

fn add_member(class: &Class, member: Sym, descendants: &[ClassId], out: &mut Edges<'_, '_>) {
    let (graph, name) = (out.graph, out.graph.name(member));
    let has = |edge| has(edge, member, graph);
    if graph.class_id(member).is_some() {
        return out.add(has(out.edge_from(Node::Family(class.sym))), Node::Live(member));
    }
    let inherits = |subclass: &&ClassId| graph.class_member(**subclass, name) == Some(member);
    let holder = if descendants.iter().all(|subclass| inherits(&subclass)) {
        Node::Family(class.sym)
    } else {
        let subclasses = descendants.iter().filter(inherits).map(|it| graph.class(*it).sym);
        for holder in subclasses.chain([class.sym]) {
            out.add(out.edge_from(Node::Live(holder)), Node::Holder(member));
        }
        Node::Holder(member)
    };
    let asked = out.edge_from(Node::Asked(member));
    out.add(asked.guarded_by(out.id(holder)).marked(Marks::DIRECT), Node::Run(member));
    if is_used_implicitly(graph, class, member) || shadows_field(graph, class, name) {
        out.add(has(out.edge_from(holder)), Node::Run(member));
    } else if !graph.is_named_as_test(member) {
        out.add(out.edge_from(Node::AnyMember(class.sym)), Node::Asked(member));
        // Fields are declared so, for code that is handed the class to go through.
        if held_class(graph, member).is_some() {
            let edge = has(out.edge_from(holder)).guarded_by(out.id(Node::Reflection));
            out.add(edge, Node::Run(member));
        }
    }
    if let Some(name) = out.nodes.name(name) {
        out.add(EdgeTemplate::silent(name), Node::Asked(member));
    }
}

/// What follows from this class's particular MRO: which member overrides which, where
/// `super()` leads, and which inherited members a framework base now calls.
fn add_inherited(id: ClassId, out: &mut Edges<'_, '_>) {
    let (graph, class) = (out.graph, out.graph.class(id));
    // The last base's own MRO ends this one unchanged, so its edges are there already.
    let settled = class.bases.last().map_or(0, |base| graph.class(*base).mro.len());
    let is_called = class.foreign == Foreign::Framework && !is_passive(graph, class);
    for (position, ancestor) in graph.ancestors(id).enumerate() {
        let is_new_order = position + settled < class.mro.len();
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
                out.add(out.edge_from(Node::Asked(overridden)), Node::Asked(member));
                if position > 0 {
                    let through_super = out
                        .edge_from(Node::Super(member))
                        .guarded_by(out.id(Node::Family(class.sym)));
                    out.add(through_super, Node::Run(overridden));
                }
            }
            let is_field_of_sibling = is_mixed_in && shadows_field(graph, class, name);
            if (is_field_of_sibling
                || is_more_demanding && is_used_implicitly(graph, class, member))
                && graph.class_member(id, name) == Some(member)
            {
                out.add(
                    has(out.edge_from(Node::Family(class.sym)), member, graph),
                    Node::Run(member),
                );
            }
        }
    }
}

/// Says that `member` may be used without being named.
fn has(edge: EdgeTemplate, member: Sym, graph: &Graph<'_>) -> EdgeTemplate {
    edge.at(member.file, graph.symbol(member).line, Verb::Has).guess()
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
