//! The arguments of `Column`, `mapped_column` and `Table`, in a model or in a migration.

use crate::frameworks::ExprRef;
use crate::frameworks::schema::{Aspects, TablePart};
use crate::python::Expr;

/// The call of `Column` or `mapped_column`, if `expr` makes a column.
pub fn column_call<'g, 'a>(expr: ExprRef<'g, 'a>) -> Option<ExprRef<'g, 'a>> {
    match (expr.expr(), expr.name()) {
        (Expr::Call(..), "Column" | "mapped_column") => Some(expr),
        (_, "deferred" | "column_property") => column_call(expr.positional().next()?),
        _ => None,
    }
}

/// A column that stands alone, as in `Table(...)` or in a migration.
pub fn unmapped_column(expr: ExprRef<'_, '_>) -> Option<TablePart> {
    column(column_call(expr)?, None, Some("True"))
}

/// `attribute` and `nullable` hold unless the arguments say otherwise. Absent if the column's name
/// is computed.
pub fn column<'a>(
    call: ExprRef<'_, 'a>,
    attribute: Option<&str>,
    nullable: Option<&'a str>,
) -> Option<TablePart> {
    let first = call.positional().next();
    let name = match (call.keyword("name"), first.map(ExprRef::expr)) {
        (Some(name), _) => name.text()?,
        (None, Some(Expr::Join(_) | Expr::Parameter(_) | Expr::Element(_))) => return None,
        (None, _) => first.and_then(ExprRef::text).or(attribute)?,
    };
    let types = call.positional().chain(call.keyword("type_"));
    let mut aspects: Aspects = types.flat_map(type_aspects).collect();
    let flag = |name, default: Option<&'a str>| {
        call.keyword(name).map_or(default.filter(|_| !call.has_spread()), ExprRef::flag)
    };
    let is_off = |name| flag(name, Some("False")) == Some("False");
    // Databases differ in what they make of a key that may be null.
    let nullable = flag("nullable", nullable).filter(|_| is_off("primary_key"));
    aspects.extend(nullable.map(|it| ("nullable", it.to_owned())));
    for name in ["index", "unique"] {
        aspects.extend(flag(name, Some("False")).map(|it| (name, it.to_owned())));
    }
    Some(TablePart::new(name, aspects))
}

/// The `type` and `length` of `String(80)`. A type of the project's own has neither.
pub fn type_aspects(expr: ExprRef<'_, '_>) -> Aspects {
    let (expr, mut aspects) = (expr.constant(), Aspects::new());
    let is_standard = ["sqlalchemy.", "sqlmodel."].iter().any(|it| expr.origin().starts_with(it))
        || expr.object().is_some_and(|it| it.name() == "db");
    let kind = match expr.name() {
        _ if !is_standard => return aspects,
        "String" | "Unicode" | "VARCHAR" | "AutoString" => "String",
        "Text" | "UnicodeText" | "TEXT" => "Text",
        "Integer" | "INTEGER" => "Integer",
        "BigInteger" | "BIGINT" => "BigInteger",
        "Boolean" | "BOOLEAN" => "Boolean",
        "Float" | "FLOAT" => "Float",
        "Date" | "DATE" => "Date",
        "DateTime" | "DATETIME" => "DateTime",
        _ => return aspects,
    };
    let length = expr.argument(0, "length").map_or(Some("None"), ExprRef::literal);
    aspects.extend(length.filter(|_| kind == "String").map(|it| ("length", it.to_owned())));
    aspects.insert("type", kind.to_owned());
    aspects
}

/// The name of an `Index` or a `UniqueConstraint`, if `expr` is one that has a name.
pub fn index_name<'a>(expr: ExprRef<'_, 'a>) -> Option<&'a str> {
    match expr.name() {
        "Index" => given_name(expr.argument(0, "name")?),
        "UniqueConstraint" => given_name(expr.keyword("name")?),
        _ => None,
    }
}

/// A string, also in `op.f("ix_plots_holder")`.
pub fn given_name<'a>(expr: ExprRef<'_, 'a>) -> Option<&'a str> {
    expr.positional().next().filter(|_| expr.name() == "f").unwrap_or(expr).text()
}
