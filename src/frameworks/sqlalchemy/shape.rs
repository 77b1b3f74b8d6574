//! The tables that mapped classes and `Table` calls describe.

use std::collections::BTreeMap;

use super::column::{
    KEY_ASPECTS, column, column_call, index_name, key_aspects, named_check, named_index,
    unmapped_column,
};
use super::is_revision;
use super::types::{Annotation, unknown_type};
use crate::frameworks::ExprRef;
use crate::frameworks::schema::{Table, TablePart};
use crate::python::expressions::{is_given_as, object_of, unsubscripted};
use crate::python::{Expr, ExprId, Item, Setting, SymbolKind, Traits, Use};
use crate::semantic::origin::{extends, listed_bases, maker_of, outside_base_names, symbol_named};
use crate::semantic::{ClassId, FileId, Graph, Sym};

/// What collects a group of tables: a declarative base or a `MetaData`. SQLModel's is no symbol.
pub type Metadata = Option<Sym>;

/// Calls in a mapped class that make no column.
#[rustfmt::skip]
const NO_COLUMNS: [&str; 6] =
    ["relationship", "Relationship", "association_proxy", "synonym", "column_property", "ConfigDict"];
/// Options of a table that is reflected, or may be a view.
const REFLECTING: [&str; 3] = ["autoload", "autoload_with", "info"];

pub fn tables(graph: &Graph<'_>) -> BTreeMap<Metadata, Vec<Table>> {
    let found = graph.map_files(|file| {
        if graph.file(file).is_test_code || is_revision(graph, file) {
            return Vec::new();
        }
        let classes = graph.facts(file).symbol_ids().filter_map(|id| graph.class_id(file.sym(id)));
        let mut tables: Vec<_> = classes.filter_map(|class| mapped(graph, class)).collect();
        tables.extend(declared(graph, file));
        tables
    });
    let mut tables: BTreeMap<Metadata, Vec<Table>> = BTreeMap::new();
    for (metadata, mut table) in found.into_iter().flatten() {
        let has = |constraint: &str| table.unread.iter().any(|it| it == constraint);
        let mut unknown = Vec::from_iter(has("PrimaryKeyConstraint").then_some("primary_key"));
        unknown.extend(KEY_ASPECTS.iter().filter(|_| has("ForeignKeyConstraint")));
        for (part, _) in table.parts.iter_mut().filter(|(it, _)| it.is_column) {
            unknown.iter().for_each(|aspect| part.set(aspect, None));
            // A migration may have made a unique constraint under any name.
            if part.aspect("unique") != Some("True") {
                part.set("unique", None);
            }
        }
        // Subclasses may share their parent's table.
        let group = tables.entry(metadata).or_default();
        match group.binary_search_by(|it| it.name.cmp(&table.name)) {
            Ok(shared) => {
                group[shared].parts.extend(table.parts);
                group[shared].unread.extend(table.unread);
            }
            Err(place) => group.insert(place, table),
        }
    }
    tables
}

/// The indexes that the models name anywhere, as in `Index("ix_holder", Plot.holder)` after a class.
pub fn index_names<'a>(graph: &Graph<'a>) -> Vec<&'a str> {
    let files = graph.file_ids().filter(|it| !graph.file(*it).is_test_code);
    let in_file = |file| {
        let calls = graph.facts(file).calls_to(&["Index", "UniqueConstraint"]);
        calls.filter_map(move |(site, ..)| index_name(ExprRef::new(graph, file, site.expr)))
    };
    files.filter(|it| !is_revision(graph, *it)).flat_map(in_file).collect()
}

/// `Table("plots", metadata, Column(...))`
fn declared(graph: &Graph<'_>, file: FileId) -> Vec<(Metadata, Table)> {
    let facts = graph.facts(file);
    if !facts.may_mention("Column") {
        return Vec::new();
    }
    let calls = facts.calls_to(&["Table"]).filter(|(site, ..)| site.setting.is_empty());
    let table = |(site, ..): (&Use, _, _)| {
        let (model, call) = (file.sym(site.owner), ExprRef::new(graph, file, site.expr));
        let mut given = call.positional();
        let name = given.next()?.text()?.to_owned();
        // Flask-SQLAlchemy's `db.Table` takes no metadata.
        let extension = call.object().filter(|_| !call.origin().starts_with("sqlalchemy."));
        let metadata = metadata_in(graph, file, extension.or_else(|| given.next())?.id)?;
        let mut table = Table { name, model, parts: Vec::new(), unread: Vec::new() };
        given.for_each(|item| add_item(item, model, &mut table));
        let is_own = REFLECTING.iter().all(|it| call.keyword(it).is_none());
        is_own.then_some((metadata, table))
    };
    calls.filter_map(table).collect()
}

/// An argument of `Table`, or an item of `__table_args__`.
fn add_item(item: ExprRef<'_, '_>, owner: Sym, table: &mut Table) {
    let constraint = || named_index(item).or_else(|| named_check(&table.name, item));
    match unmapped_column(item).or_else(constraint) {
        Some(part) => table.parts.push((part, owner)),
        None => table.unread.push(item.name().to_owned()),
    }
}

fn metadata_in(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Metadata> {
    let facts = graph.facts(file);
    match holder(graph, file, expr) {
        Some(sym) => graph.class_id(sym).map_or(Some(Some(sym)), |it| metadata_of(graph, it)),
        None => (facts.last_name(object_of(facts, expr)) == Some("SQLModel")).then_some(None),
    }
}

/// `db` in `db.Model`, or else what `expr` itself names.
fn holder(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Sym> {
    let named = |it| symbol_named(graph, file, it);
    named(object_of(graph.facts(file), expr)).or_else(|| named(expr))
}

/// Absent if the class does not descend from a declarative base.
fn metadata_of(graph: &Graph<'_>, class: ClassId) -> Option<Metadata> {
    let is_declarative = |sym: &Sym| {
        let maker = maker_of(graph, *sym).unwrap_or_default();
        matches!(maker, "declarative_base" | "generate_base")
            || maker.ends_with("SQLAlchemy")
            || graph.facts(sym.file).has_decorator(sym.id, "as_declarative")
    };
    let root = |(by, base): (Sym, ExprId)| match graph.facts(by.file).last_name(base)? {
        "DeclarativeBase" | "DeclarativeBaseNoMeta" => Some(Some(by)),
        "SQLModel" => Some(graph.class_member(class, "metadata")),
        _ => holder(graph, by.file, base).filter(is_declarative).map(Some),
    };
    let root = listed_bases(graph, class).find_map(root)?;
    let own = graph.class_member(class, "metadata");
    Some(own.filter(|it| graph.symbol(*it).value != ExprId::UNKNOWN).or(root))
}

fn mapped(graph: &Graph<'_>, class: ClassId) -> Option<(Metadata, Table)> {
    let metadata = metadata_of(graph, class)?;
    let sym = graph.class(class).sym;
    let is_elsewhere =
        ["__bind_key__", "__table__"].iter().any(|it| graph.class_member(class, it).is_some());
    let is_conditional = graph.symbol(sym).traits.contains(Traits::CONDITIONAL);
    if is_elsewhere || is_conditional || !is_mapped(graph, class) {
        return None;
    }
    let mro = &graph.class(class).mro;
    let has_table = |it: &ClassId| is_mapped(graph, *it) && table_name(graph, *it).is_some();
    let parent = mro[1..].iter().copied().find(has_table);
    let name = table_name(graph, class)?;
    let unread = outside_base_names(graph, class).map(str::to_owned).collect();
    let mut table = Table { name, model: sym, parts: Vec::new(), unread };
    let own =
        mro.iter().filter(|it| parent.is_none_or(|parent| !graph.class(parent).mro.contains(it)));
    let is_pydantic = extends(graph, class, "SQLModel");
    for &member in own.flat_map(|it| &graph.class(*it).members) {
        if graph.class_member(class, graph.name(member)) == Some(member) {
            add_member(graph, member, is_pydantic, &mut table)?;
        }
    }
    // The base may give an annotation any type.
    if ["type_annotation_map", "registry"].iter().any(|it| graph.class_member(class, it).is_some())
    {
        let is_annotated = |it: Sym| graph.symbol(it).annotation != ExprId::UNKNOWN;
        let annotated = table.parts.iter_mut().filter(|(_, it)| is_annotated(*it));
        annotated.for_each(|(part, _)| part.aspects.extend(unknown_type()));
    }
    Some((metadata, table)).filter(|(_, table)| table.parts.iter().any(|(part, _)| part.is_sure))
}

/// Neither abstract, nor a mixin, nor the declarative base itself.
pub fn is_mapped(graph: &Graph<'_>, class: ClassId) -> bool {
    let sym = graph.class(class).sym;
    let facts = graph.facts(sym.file);
    let bases = facts.items(graph.symbol(sym).bases);
    if extends(graph, class, "SQLModel") {
        return is_given_as(facts, bases, "table", "True");
    }
    let is_base =
        |it: &Item| facts.last_name(it.value).is_some_and(|it| it.starts_with("DeclarativeBase"));
    graph.own_member(sym, "__abstract__").is_none()
        && !bases.iter().any(is_base)
        && metadata_of(graph, class).is_some()
}

pub fn table_name(graph: &Graph<'_>, class: ClassId) -> Option<String> {
    let name = graph.name(graph.class(class).sym);
    let Some(given) = graph.class_member(class, "__tablename__") else {
        if extends(graph, class, "SQLModel") {
            return Some(name.to_lowercase());
        }
        let is_flask = outside_base_names(graph, class).any(|it| it == "Model");
        // Flask-SQLAlchemy names the table of a class, unless that shares its parent's.
        let has_parent = || graph.class(class).mro[1..].iter().any(|it| is_mapped(graph, *it));
        return (is_flask && !has_parent()).then(|| snake_case(name));
    };
    let computed = ExprRef::new(graph, given.file, graph.symbol(given).result);
    match computed.object().filter(|_| computed.name() == "lower") {
        Some(object) => (object.name() == "__name__").then(|| name.to_lowercase()),
        None => ExprRef::value_of(graph, given).text().map(str::to_owned),
    }
}

/// `HTTPLog` is `http_log`.
fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let follows_word =
            at > 0 && (letters[at - 1].is_lowercase() || letters[at - 1].is_numeric());
        let starts_word = at > 0 && letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        snake.extend((letter.is_uppercase() && (follows_word || starts_word)).then_some('_'));
        snake.extend(letter.to_lowercase());
    }
    snake.trim_start_matches('_').to_owned()
}

/// Absent if the class describes a view, or a table that is reflected.
fn add_member(graph: &Graph<'_>, member: Sym, is_pydantic: bool, table: &mut Table) -> Option<()> {
    let (file, facts) = (member.file, graph.facts(member.file));
    let (name, symbol) = (graph.name(member), graph.symbol(member));
    let value = match symbol.kind {
        SymbolKind::Variable => symbol.value,
        SymbolKind::Function
            if facts.may_mention("declared_attr")
                && !facts.is_property(member.id)
                && facts.decorators(member.id).next().is_some() =>
        {
            symbol.result
        }
        _ => return Some(()),
    };
    let value = ExprRef::new(graph, file, value);
    if name == "__table_args__" {
        for item in value.elements() {
            match item.expr() {
                _ if REFLECTING.iter().any(|it| item.get(it).is_some()) => return None,
                Expr::Dict(_) => {}
                _ => add_item(item, member, table),
            }
        }
        return Some(());
    }
    let maker = Some(value.name()).filter(|it| !it.is_empty() && value.callee().id != value.id);
    let annotation = Annotation::of(value.at(symbol.annotation));
    let part = match column_call(value) {
        Some(call) if maker == Some("mapped_column") && symbol.annotation != ExprId::UNKNOWN => {
            column(call, Some(name), Some(&annotation))
        }
        Some(call) => column(call, Some(name), None),
        None if name.starts_with("__") || maker.is_some_and(|it| NO_COLUMNS.contains(&it)) => {
            return Some(());
        }
        None if is_pydantic && is_pydantic_field(graph, member) => {
            pydantic_column(value, name, &annotation)
        }
        None if is_bare_column(graph, member) => column(value, Some(name), Some(&annotation)),
        None => {
            table.unread.extend(maker.map(str::to_owned));
            Some(TablePart::possible(name))
        }
    };
    match part {
        Some(part) if !symbol.traits.intersects(Traits::CONDITIONAL | Traits::REBOUND) => {
            table.parts.push((part, member))
        }
        _ => table.unread.push(name.to_owned()),
    }
    Some(())
}

/// `holder: Mapped[str]`, unless that is there for type checkers alone.
fn is_bare_column(graph: &Graph<'_>, member: Sym) -> bool {
    let (facts, symbol) = (graph.facts(member.file), graph.symbol(member));
    let Expr::Index(form, _) = facts.expr(symbol.annotation) else { return false };
    let mut uses = facts.uses.iter().filter(|it| it.owner == member.id && it.expr == form);
    symbol.traits.contains(Traits::TYPE_ONLY)
        && facts.last_name(form) == Some("Mapped")
        && uses.any(|it| !it.setting.contains(Setting::TYPE_ONLY))
}

fn is_pydantic_field(graph: &Graph<'_>, member: Sym) -> bool {
    let (facts, symbol, name) =
        (graph.facts(member.file), graph.symbol(member), graph.name(member));
    let form = unsubscripted(facts, symbol.annotation);
    let (callee, _) = facts.uncalled(symbol.value);
    symbol.kind == SymbolKind::Variable
        && symbol.digests.annotations != 0
        && !name.starts_with('_')
        && name != "model_config"
        && facts.last_name(form) != Some("ClassVar")
        && (callee == symbol.value || facts.last_name(callee) == Some("Field"))
}

/// The call of `Field` is `value`, or is in the annotation.
fn pydantic_column<'g, 'a>(
    value: ExprRef<'g, 'a>,
    name: &str,
    annotation: &Annotation<'g, 'a>,
) -> Option<TablePart> {
    let field = match annotation.metadata[..] {
        [] => value,
        [only] if only.name() == "Field" && value.name() != "Field" => only,
        _ => return None,
    };
    if let Some(given) = field.keyword("sa_column") {
        return column(column_call(given)?, Some(name), None);
    }
    let mut part = TablePart::bare(name).into_column();
    if let Some(more) = field.keyword("sa_column_kwargs") {
        return (matches!(more.expr(), Expr::Dict(_)) && more.get("name").is_none())
            .then_some(part);
    }
    let flag = |name| field.keyword(name).map(ExprRef::flag);
    let nullable = flag("nullable").unwrap_or(annotation.nullable());
    part.set("nullable", nullable.filter(|_| flag("primary_key").is_none()));
    part.set("unique", flag("unique").flatten());
    part.set("index", flag("index").unwrap_or(annotation.is_plain().then_some("False")));
    if field.keyword("sa_type").is_none() {
        part.set("type", annotation.type_aspects()["type"].as_deref());
        part.set("length", field.keyword("max_length").and_then(ExprRef::literal));
    }
    if let Some(target) = field.keyword("foreign_key") {
        let values = key_aspects(target.text(), field);
        KEY_ASPECTS.iter().zip(values).for_each(|(name, it)| part.set(name, it.as_deref()));
    }
    Some(part)
}
