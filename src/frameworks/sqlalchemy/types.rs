//! A column's type, whether it is given or follows from an annotation.

use crate::frameworks::ExprRef;
use crate::frameworks::schema::{Aspects, UNSET};
use crate::python::{Expr, SymbolKind};
use crate::semantic::inheritance::is_enum;
use crate::semantic::{ClassId, Graph};
use crate::text::is_among;

/// All that is compared of a type.
pub const TYPE_ASPECTS: [&str; 6] = ["type", "length", "precision", "scale", "timezone", "values"];

/// Each type with its other names, and the Python class that stands for it.
const SYNONYMS: [&str; 12] = [
    "String Unicode VARCHAR AutoString str",
    "Text UnicodeText",
    "Integer INT int",
    "BigInteger BIGINT",
    "SmallInteger SMALLINT",
    "Boolean bool",
    "Float Double DOUBLE_PRECISION float",
    "Numeric NUMERIC DECIMAL Decimal",
    "DateTime DATETIME TIMESTAMP datetime",
    "LargeBinary BLOB BYTEA bytes",
    "Interval timedelta",
    "Enum ENUM",
];
/// The classes that SQLAlchemy has a column type for.
const PYTHON_TYPES: &str = "str int bool float bytes datetime date time timedelta Decimal UUID";

/// What `Mapped[str | None]` says of a column.
pub struct Annotation<'g, 'a> {
    /// `str`
    pub inner: ExprRef<'g, 'a>,
    pub is_optional: bool,
    /// What follows the type in `Annotated[...]`.
    pub metadata: Vec<ExprRef<'g, 'a>>,
}

impl<'g, 'a> Annotation<'g, 'a> {
    pub fn of(whole: ExprRef<'g, 'a>) -> Self {
        let (facts, mut it) =
            (whole.facts(), Self { inner: whole, is_optional: false, metadata: Vec::new() });
        loop {
            let inner = match it.inner.expr() {
                Expr::Either(kind, none) if facts.is_literal(none, "None") => {
                    it.is_optional = true;
                    kind
                }
                Expr::Index(form, inner) => match (facts.last_name(form), facts.expr(inner)) {
                    (Some(form @ ("Mapped" | "Optional")), _) => {
                        it.is_optional |= form == "Optional";
                        inner
                    }
                    (Some("Annotated"), Expr::Sequence(parts))
                        if let [kind, more @ ..] = facts.items(parts) =>
                    {
                        it.metadata.extend(more.iter().map(|it| whole.at(it.value)));
                        kind.value
                    }
                    _ => return it,
                },
                _ => return it,
            };
            it.inner = whole.at(inner);
        }
    }

    /// If not, it may be an alias, which could say anything of the column.
    pub fn is_plain(&self) -> bool {
        self.enum_class().is_some() || is_among(PYTHON_TYPES, self.inner.name())
    }

    /// `True` or `False`.
    pub fn nullable(&self) -> Option<&'static str> {
        if self.is_optional { Some("True") } else { self.is_plain().then_some("False") }
    }

    pub fn type_aspects(&self) -> Aspects {
        let graph = self.inner.graph;
        match self.enum_class() {
            Some(class) => {
                enum_aspects(Some(members(graph, class)).filter(|_| has_native_enums(graph)))
            }
            None if self.is_plain() => aspects(canonical(self.inner.name()), []),
            None => unknown_type(),
        }
    }

    fn enum_class(&self) -> Option<ClassId> {
        self.inner.class().filter(|it| is_enum(self.inner.graph, *it))
    }
}

pub fn unknown_type() -> Aspects {
    TYPE_ASPECTS.map(|it| (it.to_owned(), None)).into()
}

/// For `String(80)`. Nothing is known of a type of the project's own.
pub fn type_aspects(expr: ExprRef<'_, '_>) -> Aspects {
    let expr = expr.constant();
    let is_standard = ["sqlalchemy.", "sqlmodel."].iter().any(|it| expr.origin().starts_with(it))
        || expr.object().is_some_and(|it| it.name() == "db");
    let given = |position, name: &'static str| {
        let value = expr.argument(position, name).map_or(Some(UNSET), ExprRef::literal);
        (name, value.map(str::to_owned))
    };
    match canonical(expr.name()) {
        _ if !is_standard || expr.has_spread() => unknown_type(),
        kind @ ("String" | "CHAR") => aspects(kind, [given(0, "length")]),
        kind @ "Numeric" => aspects(kind, [given(0, "precision"), given(1, "scale")]),
        kind @ "DateTime" => aspects(kind, [given(0, "timezone")]),
        "Enum" => {
            let is = |option, value| expr.keyword(option).and_then(ExprRef::flag) == Some(value);
            let is_enforced = is("create_constraint", "True")
                || !is("native_enum", "False") && has_native_enums(expr.graph);
            let values = match expr.positional().next().and_then(ExprRef::class) {
                Some(class) => Some(members(expr.graph, class)),
                None => expr.positional().map(ExprRef::text).collect(),
            };
            let is_read = is_enforced && expr.keyword("values_callable").is_none();
            enum_aspects(values.filter(|it| is_read && !it.is_empty()))
        }
        kind => aspects(kind, []),
    }
}

fn canonical(name: &str) -> &str {
    let synonyms = SYNONYMS.iter().find(|it| is_among(it, name));
    synonyms.and_then(|it| it.split(' ').next()).unwrap_or(name)
}

fn aspects<const N: usize>(kind: &str, more: [(&str, Option<String>); N]) -> Aspects {
    let unset = TYPE_ASPECTS.map(|it| (it, Some(UNSET.to_owned())));
    let all = unset.into_iter().chain([("type", Some(kind.to_owned()))]).chain(more);
    all.map(|(name, value)| (name.to_owned(), value)).collect()
}

fn enum_aspects(values: Option<Vec<&str>>) -> Aspects {
    let Some(mut values) = values else { return unknown_type() };
    values.sort_unstable();
    aspects("Enum", [("values", Some(format!("({})", values.join(", "))))])
}

fn members<'a>(graph: &Graph<'a>, class: ClassId) -> Vec<&'a str> {
    let members = graph.class(class).members.iter();
    let variables = members.filter(|it| graph.symbol(**it).kind == SymbolKind::Variable);
    variables.map(|it| graph.name(*it)).filter(|it| !it.starts_with('_')).collect()
}

/// SQLite keeps an enum as plain text, and takes any value.
fn has_native_enums(graph: &Graph<'_>) -> bool {
    graph.file_ids().any(|it| graph.facts(it).may_mention_any(&["postgres", "mysql"]))
}
