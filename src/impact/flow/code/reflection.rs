//! Edges for calls that ask for names which the code does not spell out as attributes.

use super::FileCode;
use crate::impact::flow::dispatch::{MAX_PRECISE_FAMILY, takes_assignment};
use crate::impact::flow::{EdgeTemplate, Edges, Node, escape, registration};
use crate::python::{Expr, ExprId, Item};
use crate::semantic::{ClassId, Key, Target, Value};

impl<'a> FileCode<'_, '_, 'a> {
    pub(super) fn add_reflective_call(
        &self,
        edge: EdgeTemplate,
        callee: ExprId,
        arguments: &[Item],
        out: &mut Edges<'_, 'a>,
    ) {
        let argument =
            |position: usize| arguments.get(position).map_or(ExprId::UNKNOWN, |item| item.value);
        let object = self.values.of(argument(0));
        match (self.facts.expr(callee), self.facts.last_name(callee)) {
            (Expr::Free(_), Some(call @ ("getattr" | "hasattr" | "setattr"))) => {
                for pattern in out.graph.patterns(self.file, argument(1)) {
                    match object {
                        _ if call != "setattr" => add_matching(edge, object, &pattern, out),
                        Value::Class { .. } | Value::Module(_) => {}
                        Value::Instance { class, .. } => add_setters(edge, class, &pattern, out),
                        _ => add_matching(edge, object, &pattern, out),
                    }
                }
            }
            (Expr::Attribute(receiver, _), Some("__getattribute__" | "__getattr__")) => {
                // `object.__getattribute__(self, name)`, or `self.__getattribute__(name)`.
                let (object, name) = match arguments {
                    [name] => (self.values.of(receiver), name.value),
                    _ => (object, argument(1)),
                };
                if !self.passes_on(name) {
                    let patterns = out.graph.patterns(self.file, name);
                    patterns.iter().for_each(|pattern| add_matching(edge, object, pattern, out));
                }
            }
            // That gives the instance's own fields, and none of its class's members.
            (_, Some("vars")) if matches!(object, Value::Instance { .. }) => {}
            (_, Some("getmembers" | "dir" | "vars")) => add_any(edge, object, out),
            (_, Some("attrgetter" | "methodcaller")) => out.add(edge, Node::Reflection),
            // It is given the names that it may use.
            (Expr::Free(_), Some("exec" | "eval")) if arguments.len() > 1 => {}
            (Expr::Free(_), Some("globals" | "exec" | "eval")) => {
                out.add(edge.guess(), Node::Whole(self.file))
            }
            (Expr::Attribute(object, _), Some("__subclasses__")) => {
                if let Value::Class { class, .. } = self.values.of(object) {
                    registration::add_subclasses(edge, class, out);
                }
            }
            _ => {}
        }
    }

    /// Whether `name` is what a `__getattr__` or its like was asked for, which its caller named.
    fn passes_on(&self, name: ExprId) -> bool {
        let Expr::Parameter(parameter) = self.facts.expr(name) else { return false };
        let function = self.facts.symbol(self.facts.parameters[parameter.index()].function);
        matches!(self.facts.name(function.name), "__getattr__" | "__getattribute__")
    }
}

/// A name that is wholly computed. Asked of an unknown object, it is taken to be one of the strings
/// in the code, which count as names anyway.
pub fn add_any(edge: EdgeTemplate, object: Value, out: &mut Edges<'_, '_>) {
    match object {
        Value::Builtin | Value::Nothing => {}
        Value::Module(module) => {
            if let Some(file) = out.graph.file_of(module) {
                out.add(edge.guess(), Node::Whole(file));
            }
        }
        Value::Class { class, .. } | Value::Instance { class, .. } | Value::Super(class) => {
            escape::add_any_member(edge, class, out)
        }
        Value::Unknown | Value::Function(_) => out.add(edge, Node::Reflection),
    }
}

/// `getattr(object, name)`
fn add_matching(edge: EdgeTemplate, object: Value, pattern: &Key, out: &mut Edges<'_, '_>) {
    match (object, pattern.literal()) {
        (Value::Builtin | Value::Nothing, _) => {}
        (Value::Module(module), Some(name)) => {
            match out.graph.member(module, name, &mut Vec::new()) {
                // The change may have removed it.
                Target::Missing(file) => {
                    out.add(edge.guess(), Node::Live(file.module()));
                    out.add_name(edge, name);
                }
                target => out.add_target(edge, target),
            }
        }
        (_, Some(name)) => out.add_name(edge, name),
        (Value::Module(_), None) => add_any(edge, object, out),
        _ if pattern.is_unknown() => add_any(edge, object, out),
        _ => out.add_names(edge, pattern),
    }
}

/// `setattr(instance, name, value)` runs a property's setter or a descriptor, and no method.
fn add_setters(edge: EdgeTemplate, class: ClassId, pattern: &Key, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let Some(subclasses) = graph.descendants(class, MAX_PRECISE_FAMILY) else {
        return add_matching(edge, Value::Instance { class, exact: false }, pattern, out);
    };
    let family = graph.ancestors(class).chain(subclasses.iter().map(|it| graph.class(*it)));
    for member in family.flat_map(|class| &class.members) {
        if pattern.matches(graph.name(*member)) && takes_assignment(graph, *member) {
            out.add(edge.guess(), Node::Asked(*member));
        }
    }
}
