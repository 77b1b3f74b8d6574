//! Edges for calls that ask for names which the code does not spell out as attributes.

use super::FileCode;
use crate::graph::{ClassId, Pattern, Target, Value};
use crate::impact::flow::dispatch::{MAX_PRECISE_FAMILY, takes_assignment};
use crate::impact::flow::{Edges, Lead, Node, handover, registration};
use crate::python::{Expr, ExprId, Item};

impl<'a> FileCode<'_, '_, 'a> {
    pub(super) fn add_reflective_call(
        &self,
        lead: Lead,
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
                        _ if call != "setattr" => add_matching(lead, object, &pattern, out),
                        Value::Class { .. } | Value::Module(_) => {}
                        Value::Instance { class, .. } => add_setters(lead, class, &pattern, out),
                        _ => add_matching(lead, object, &pattern, out),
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
                    patterns.iter().for_each(|pattern| add_matching(lead, object, pattern, out));
                }
            }
            // That gives the instance's own fields, and none of its class's members.
            (_, Some("vars")) if matches!(object, Value::Instance { .. }) => {}
            (_, Some("getmembers" | "dir" | "vars")) => add_any(lead, object, out),
            (_, Some("attrgetter" | "methodcaller")) => out.add(lead, Node::Reflection),
            // It is given the names that it may use.
            (Expr::Free(_), Some("exec" | "eval")) if arguments.len() > 1 => {}
            (Expr::Free(_), Some("globals" | "exec" | "eval")) => {
                out.add(lead.guess(), Node::Whole(self.file))
            }
            (Expr::Attribute(object, _), Some("__subclasses__")) => {
                if let Value::Class { class, .. } = self.values.of(object) {
                    registration::add_subclasses(lead, class, out);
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
pub fn add_any(lead: Lead, object: Value, out: &mut Edges<'_, '_>) {
    match object {
        Value::Builtin | Value::Nothing => {}
        Value::Module(module) => {
            if let Some(file) = out.graph.file_of(module) {
                out.add(lead.guess(), Node::Whole(file));
            }
        }
        Value::Class { class, .. } | Value::Instance { class, .. } | Value::Super(class) => {
            handover::add_any_member(lead, class, out)
        }
        Value::Unknown | Value::Function(_) => out.add(lead, Node::Reflection),
    }
}

/// `getattr(object, name)`
fn add_matching(lead: Lead, object: Value, pattern: &Pattern, out: &mut Edges<'_, '_>) {
    match (object, pattern.exact()) {
        (Value::Builtin | Value::Nothing, _) => {}
        (Value::Module(module), Some(name)) => {
            match out.graph.member(module, name, &mut Vec::new()) {
                // The change may have removed it.
                Target::Missing(file) => {
                    out.add(lead.guess(), Node::Live(file.module()));
                    out.add_name(lead, name);
                }
                target => out.add_target(lead, target),
            }
        }
        (_, Some(name)) => out.add_name(lead, name),
        (Value::Module(_), None) => add_any(lead, object, out),
        _ if *pattern == Pattern::unknown() => add_any(lead, object, out),
        _ => {
            let names = out.nodes.names.iter().filter(|name| pattern.matches(name));
            names.for_each(|name| out.add_name(lead, name));
        }
    }
}

/// `setattr(instance, name, value)` runs a property's setter or a descriptor, and no method.
fn add_setters(lead: Lead, class: ClassId, pattern: &Pattern, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let Some(subclasses) = graph.descendants(class, MAX_PRECISE_FAMILY) else {
        return add_matching(lead, Value::Instance { class, exact: false }, pattern, out);
    };
    let family = graph.ancestors(class).chain(subclasses.iter().map(|it| graph.class(*it)));
    for member in family.flat_map(|class| &class.members) {
        if pattern.matches(graph.name(*member)) && takes_assignment(graph, *member) {
            out.add(lead.guess(), Node::Asked(*member));
        }
    }
}
