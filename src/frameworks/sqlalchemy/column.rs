//! The arguments of `Column`, `mapped_column` and `Table`, in a model or in a migration.

use crate::frameworks::expressions::positional;
use crate::frameworks::origin::{constant, literal, origin, text};
use crate::frameworks::schema::{Aspects, TablePart};
use crate::graph::{FileId, Graph};
use crate::python::{Expr, ExprId, Facts, Item};

/// Types that are one kind of column, whatever they are called.
const TYPES: [(&str, &[&str]); 8] = [
    ("String", &["String", "Unicode", "VARCHAR", "AutoString"]),
    ("Text", &["Text", "UnicodeText", "TEXT"]),
    ("Integer", &["Integer", "INTEGER"]),
    ("BigInteger", &["BigInteger", "BIGINT"]),
    ("Boolean", &["Boolean", "BOOLEAN"]),
    ("Float", &["Float", "FLOAT"]),
    ("Date", &["Date", "DATE"]),
    ("DateTime", &["DateTime", "DATETIME"]),
];

/// The arguments, if `expr` makes a column.
pub fn column_arguments(facts: &Facts, expr: ExprId) -> Option<&[Item]> {
    let Expr::Call(callee, arguments) = facts.expr(expr) else { return None };
    match (facts.last_name(callee)?, facts.items(arguments)) {
        ("Column" | "mapped_column", arguments) => Some(arguments),
        ("deferred" | "column_property", [inner, ..]) => column_arguments(facts, inner.value),
        _ => None,
    }
}

/// `attribute` names the column unless the arguments do. It may hold nulls if `nullable` says so,
/// and they do not say otherwise. Absent if its name is computed.
pub fn column(
    graph: &Graph<'_>,
    file: FileId,
    arguments: &[Item],
    attribute: Option<&str>,
    nullable: Option<bool>,
) -> Option<TablePart> {
    let facts = graph.facts(file);
    let is_spread = |it: ExprId| matches!(facts.expr(it), Expr::Spread(_));
    let first = positional(facts, arguments).next();
    let name = match (facts.keyword(arguments, "name"), first.map(|it| facts.expr(it))) {
        (Some(name), _) => text(graph, file, name)?,
        (None, Some(Expr::Join(_) | Expr::Parameter(_) | Expr::Element(_))) => return None,
        (None, _) => first.and_then(|it| text(graph, file, it)).or(attribute)?,
    };
    let types = positional(facts, arguments).chain(facts.keyword(arguments, "type_"));
    let mut aspects: Aspects = types.flat_map(|it| type_aspects(graph, file, it)).collect();
    let flag = |name, usual: Option<bool>| match facts.keyword(arguments, name) {
        Some(value) => boolean(graph, file, value),
        None => usual.filter(|_| !positional(facts, arguments).any(is_spread)),
    };
    // Databases differ in what they make of a key that may be null.
    let nullable =
        flag("nullable", nullable).filter(|_| flag("primary_key", Some(false)) == Some(false));
    aspects.extend(nullable.map(|it| ("nullable", spelled(it))));
    for name in ["index", "unique"] {
        aspects.extend(flag(name, Some(false)).map(|it| (name, spelled(it))));
    }
    Some(TablePart::new(name, aspects))
}

pub fn boolean(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<bool> {
    match literal(graph, file, expr)? {
        "True" => Some(true),
        "False" => Some(false),
        _ => None,
    }
}

pub fn spelled(flag: bool) -> String {
    if flag { "True" } else { "False" }.to_owned()
}

/// The `type` and `length` of `String(80)`. A type of the project's own has neither.
pub fn type_aspects(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Aspects {
    let (file, expr) = constant(graph, file, expr);
    let facts = graph.facts(file);
    let (class, arguments) = facts.uncalled(expr);
    let name = facts.last_name(class).unwrap_or_default();
    let is_standard = match (origin(graph, file, class), facts.expr(class)) {
        (Some(it), _) if it.starts_with("sqlalchemy.") || it.starts_with("sqlmodel.") => true,
        (_, Expr::Attribute(object, _)) => facts.last_name(object) == Some("db"),
        _ => false,
    };
    let kind = TYPES.iter().find(|(_, names)| is_standard && names.contains(&name));
    let mut aspects: Aspects =
        kind.map(|(kind, _)| ("type", (*kind).to_owned())).into_iter().collect();
    if kind.is_some_and(|(kind, _)| *kind == "String") {
        let length = facts.argument(arguments, 0, "length");
        let length = length.map_or(Some("None"), |it| literal(graph, file, it));
        aspects.extend(length.map(|it| ("length", it.to_owned())));
    }
    aspects
}

/// The name of an `Index` or a `UniqueConstraint`, if `expr` is one that has a name.
pub fn index_name<'a>(graph: &Graph<'a>, file: FileId, expr: ExprId) -> Option<&'a str> {
    let facts = graph.facts(file);
    let (callee, arguments) = facts.uncalled(expr);
    let name = match facts.last_name(callee)? {
        "Index" => facts.argument(arguments, 0, "name"),
        "UniqueConstraint" => facts.keyword(arguments, "name"),
        _ => None,
    };
    given_name(graph, file, name?)
}

/// A string, also in `op.f("ix_plots_holder")`.
pub fn given_name<'a>(graph: &Graph<'a>, file: FileId, expr: ExprId) -> Option<&'a str> {
    match graph.facts(file).uncalled(expr) {
        (callee, [name]) if graph.facts(file).last_name(callee) == Some("f") => {
            text(graph, file, name.value)
        }
        _ => text(graph, file, expr),
    }
}
