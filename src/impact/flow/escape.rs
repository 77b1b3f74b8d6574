//! Classes that escape to another distribution, which may then call any of their methods:
//! a middleware, a permission class, an object given to a client library.

use super::{EdgeTemplate, Edges, Node, Verb};
use crate::python::{Expr, ExprId, Item, Name, Setting, SymbolKind};
use crate::semantic::{ClassId, FileId, Foreign, Graph, Target, Value, Values, is_stdlib};
use crate::text::is_among;

/// Packages that ask an object for few methods, as the standard library does. Those count anyway.
const HARMLESS: &str = "pytest mock hypothesis typing_extensions attr attrs";

/// How many variables may stand between a receiver and the import that it comes from.
const MAX_VARIABLES: u8 = 2;

/// What `receiver` is called with, or has assigned to it.
pub fn add(
    edge: EdgeTemplate,
    file: FileId,
    values: &Values,
    receiver: ExprId,
    given: &[Item],
    out: &mut Edges<'_, '_>,
) {
    let mut classes = Vec::new();
    given.iter().for_each(|item| classes_in(out.graph, file, values, item.value, &mut classes));
    if !classes.is_empty() && is_outside(out.graph, file, receiver, MAX_VARIABLES) {
        classes.into_iter().for_each(|class| add_any_member(edge, class, out));
    }
}

/// A framework base reads the attributes of its subclasses.
pub fn add_attributes(file: FileId, values: &Values, out: &mut Edges<'_, '_>) {
    let (graph, facts) = (out.graph, out.graph.facts(file));
    for store in &facts.stores {
        if let Expr::Attribute(object, _) = facts.expr(store.target) {
            let owner = file.sym(store.owner);
            let edge = out.edge_at(owner, graph.symbol(owner).line, Setting::DEFERRED, Verb::Uses);
            let given = Item { keyword: Name::default(), value: store.value };
            add(edge, file, values, object, &[given], out);
        }
    }
    for sym in graph.symbols_in(file).filter(|sym| graph.symbol(*sym).kind == SymbolKind::Variable)
    {
        let class = graph.class_of(sym).map(|class| graph.class(class));
        if class.is_some_and(|class| class.foreign == Foreign::Framework || class.holds_options) {
            let mut classes = Vec::new();
            classes_in(graph, file, values, graph.symbol(sym).value, &mut classes);
            let edge = out.edge_from(Node::Run(sym)).at(file, graph.symbol(sym).line, Verb::Uses);
            classes.into_iter().for_each(|class| add_any_member(edge, class, out));
        }
    }
}

/// Any member of the class may be asked for, its own, inherited or a subclass's.
pub fn add_any_member(edge: EdgeTemplate, class: ClassId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    out.add(edge.guess(), Node::AnyMember(graph.class(class).sym));
    let inherited = graph.ancestors(class).skip(1).flat_map(|ancestor| &ancestor.members);
    for member in inherited.filter(|member| graph.class_id(**member).is_none()) {
        out.add(edge.guess(), Node::Asked(*member));
    }
}

/// Those with a framework base are open to it already.
fn classes_in(
    graph: &Graph<'_>,
    file: FileId,
    values: &Values,
    expr: ExprId,
    found: &mut Vec<ClassId>,
) {
    let facts = graph.facts(file);
    match (values.of(expr), facts.expr(expr)) {
        (Value::Class { class, exact: true } | Value::Instance { class, exact: true }, _) => {
            found.extend((graph.class(class).foreign <= Foreign::Declarative).then_some(class));
        }
        (_, Expr::Sequence(items) | Expr::Dict(items)) => {
            for item in facts.items(items) {
                classes_in(graph, file, values, item.value, found);
            }
        }
        _ => {}
    }
}

/// Whether `expr` is code of another distribution.
fn is_outside(graph: &Graph<'_>, file: FileId, expr: ExprId, fuel: u8) -> bool {
    let facts = graph.facts(file);
    let is_foreign = |class, name| {
        graph.class(class).foreign == Foreign::Framework
            && graph.class_member(class, name).is_none()
    };
    match (graph.resolve(file, expr), facts.expr(expr)) {
        (Target::Outside, _) => facts.dotted(expr).is_some_and(|dotted| {
            let top = dotted.split_once('.').map(|(top, _)| top);
            top.is_some_and(|top| !is_stdlib(top) && !is_among(HARMLESS, top))
        }),
        (Target::Symbol(sym), _) => match graph.class_id(sym) {
            Some(class) => graph.class(class).foreign == Foreign::Framework,
            None => fuel > 0 && is_outside(graph, sym.file, graph.symbol(sym).value, fuel - 1),
        },
        (_, Expr::Attribute(object, name)) => match graph.value(file, object) {
            Value::Instance { class, .. } | Value::Class { class, .. } | Value::Super(class) => {
                is_foreign(class, facts.name(name))
            }
            _ => is_outside(graph, file, object, fuel),
        },
        (_, Expr::Call(callee, _)) => is_outside(graph, file, callee, fuel),
        _ => false,
    }
}
