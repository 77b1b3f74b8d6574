//! The arguments of `Column`, `mapped_column` and `Table`, in a model or in a migration.

use super::types::{Annotation, type_aspects, unknown_type};
use crate::frameworks::ExprRef;
use crate::frameworks::schema::{TablePart, UNSET, declared};
use crate::python::Expr;
use crate::text::is_among;

/// The options of a column that the database does not hold, and those that are read apart.
const NOT_STORED: &str = "active_history autoincrement comment compare dataclass_metadata default
    default_factory deferred deferred_group deferred_raiseload doc hash info init insert_default key
    kw_only name onupdate quote repr server_onupdate sort_order system type_ use_existing_column";
/// What a column takes besides its name and its type.
const SCHEMA_ITEMS: &str = "ForeignKey Sequence Identity Computed CheckConstraint DefaultClause";

/// What a foreign key says of its column.
pub const KEY_ASPECTS: [&str; 2] = ["references", "ondelete"];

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
    column(column_call(expr)?, None, None)
}

/// `attribute` and `annotation` hold unless the arguments say otherwise. Absent if the column's name
/// is computed.
pub fn column(
    call: ExprRef<'_, '_>,
    attribute: Option<&str>,
    annotation: Option<&Annotation<'_, '_>>,
) -> Option<TablePart> {
    let first = call.positional().next();
    let name = match (call.keyword("name"), first.map(ExprRef::expr)) {
        (Some(name), _) => name.text()?,
        (None, Some(Expr::Join(_) | Expr::Parameter(_) | Expr::Element(_))) => return None,
        (None, _) => first.and_then(ExprRef::text).or(attribute)?,
    };
    let mut part = TablePart::new(name, declared(call, NOT_STORED)).into_column();
    let (items, types): (Vec<_>, Vec<_>) = (call.positional().filter(|it| it.text().is_none()))
        .partition(|it| is_among(SCHEMA_ITEMS, it.name()));
    let key = items.iter().find(|it| it.name() == "ForeignKey");
    part.is_open = call.has_spread()
        || types.len() > 1
        || items.len() > usize::from(key.is_some())
        || annotation.is_some_and(|it| !it.is_plain() || !it.metadata.is_empty());
    part.aspects.extend(match (call.keyword("type_").or(types.first().copied()), annotation) {
        (Some(given), _) => type_aspects(given),
        // A key has the type of what it refers to.
        (None, Some(annotation)) if key.is_none() && !part.is_open => annotation.type_aspects(),
        (None, _) => unknown_type(),
    });
    if let Some(key) = key {
        let values = key_aspects(key.argument(0, "column").and_then(ExprRef::text), *key);
        KEY_ASPECTS.iter().zip(values).for_each(|(name, it)| part.set(name, it.as_deref()));
    }
    if let Some(default) = call.keyword("server_default") {
        part.set("server_default", server_default(default).as_deref());
    }
    let nullable = annotation.map_or(Some("True"), Annotation::nullable);
    let defaults = ["index", "unique", "primary_key"].map(|it| (it, Some("False")));
    for (name, default) in defaults.into_iter().chain([("nullable", nullable)]) {
        let default = default.filter(|_| !call.has_spread());
        part.set(name, call.keyword(name).map_or(default, ExprRef::flag));
    }
    // Databases differ in what they make of a key that may be null.
    if part.aspect("primary_key") != Some("False") {
        part.set("nullable", None);
    }
    Some(part)
}

/// The values of [`KEY_ASPECTS`], for a key to `target`, as in `"plots.id"`.
pub fn key_aspects(target: Option<&str>, call: ExprRef<'_, '_>) -> [Option<String>; 2] {
    let action = call.keyword("ondelete").map_or(Some(UNSET), ExprRef::literal);
    let action = action.map(|it| if it == UNSET { it.to_owned() } else { it.to_uppercase() });
    [target.and_then(|it| it.rsplit('.').nth(1)).map(str::to_owned), action]
}

/// One text for `"0"`, `text("'0'")` and `false()`, and for `func.now()` and its like.
pub fn server_default(value: ExprRef<'_, '_>) -> Option<String> {
    let value = value.positional().next().filter(|_| value.name() == "text").unwrap_or(value);
    if value.literal() == Some(UNSET) {
        return Some(UNSET.to_owned());
    }
    let spelled = value.spelled().filter(|_| value.name() != "FetchedValue")?;
    let bare = spelled.split("::").next()?.trim_matches(['(', ')', '\'']).to_lowercase();
    Some(if bare == "current_timestamp" { "now".to_owned() } else { bare })
}

/// A `CheckConstraint` that has a name, less the start that the usual naming convention gives it.
pub fn check(table: &str, name: &str, condition: Option<ExprRef<'_, '_>>) -> TablePart {
    let mut part = TablePart::bare(name.strip_prefix(&format!("ck_{table}_")).unwrap_or(name));
    let text =
        condition.map(|it| it.positional().next().filter(|_| it.name() == "text").unwrap_or(it));
    let text = text.filter(|it| it.text().is_some()).and_then(ExprRef::spelled);
    part.set("condition", text.as_deref());
    part
}

/// Absent unless `expr` makes a `CheckConstraint` that has a name.
pub fn named_check(table: &str, expr: ExprRef<'_, '_>) -> Option<TablePart> {
    let name = expr.argument(1, "name").filter(|_| expr.name() == "CheckConstraint")?;
    Some(check(table, given_name(name)?, expr.argument(0, "sqltext")))
}

/// The index or the unique constraint `name`. `columns` is absent if some are no strings.
pub fn index(name: &str, columns: Option<Vec<&str>>) -> TablePart {
    let mut part = TablePart::bare(name);
    part.set("columns", columns.map(|it| format!("({})", it.join(", "))).as_deref());
    part
}

/// Absent unless `expr` makes an `Index` or a `UniqueConstraint` that has a name.
pub fn named_index(expr: ExprRef<'_, '_>) -> Option<TablePart> {
    let columns = expr.positional().skip(usize::from(expr.name() == "Index"));
    Some(index(index_name(expr)?, columns.map(ExprRef::text).collect()))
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
