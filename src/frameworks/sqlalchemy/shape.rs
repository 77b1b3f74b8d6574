//! The tables that mapped classes and `Table` calls describe.

use std::collections::BTreeMap;

use super::column::{boolean, column, column_arguments, index_name, spelled};
use super::is_revision;
use crate::frameworks::expressions::{
    called_name, is_given_as, object_of, positional, unsubscripted,
};
use crate::frameworks::origin::{
    elements, extends, listed_bases, literal, maker_of, name_from, outside_base_names, text,
};
use crate::frameworks::schema::{Aspects, Table, TablePart};
use crate::graph::{ClassId, FileId, Graph, Sym, Target};
use crate::python::{Expr, ExprId, Facts, Item, Setting, SymbolKind, Traits, Use};

/// What collects a group of tables: a declarative base or a `MetaData`. SQLModel's is no symbol.
pub type Metadata = Option<Sym>;

/// Calls in a mapped class that make no column.
const NO_COLUMNS: [&str; 6] = [
    "relationship",
    "Relationship",
    "association_proxy",
    "synonym",
    "column_property",
    "ConfigDict",
];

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
    let mut by_name: BTreeMap<(Metadata, String), Table> = BTreeMap::new();
    for (metadata, table) in found.into_iter().flatten() {
        // Subclasses may share their parent's table.
        match by_name.get_mut(&(metadata, table.name.clone())) {
            Some(shared) => {
                shared.parts.extend(table.parts);
                shared.unread.extend(table.unread);
            }
            None => drop(by_name.insert((metadata, table.name.clone()), table)),
        }
    }
    let mut tables: BTreeMap<Metadata, Vec<Table>> = BTreeMap::new();
    for ((metadata, _), mut table) in by_name {
        // A migration may have made an index under any name.
        for (part, _) in &mut table.parts {
            part.aspects
                .retain(|name, value| !matches!(*name, "index" | "unique") || value == "True");
        }
        tables.entry(metadata).or_default().push(table);
    }
    tables
}

/// `Table("plots", metadata, Column(...))`
fn declared(graph: &Graph<'_>, file: FileId) -> Vec<(Metadata, Table)> {
    let facts = graph.facts(file);
    if !facts.may_mention("Column") {
        return Vec::new();
    }
    let calls = facts.calls_to(&["Table"]).filter(|(site, ..)| site.setting.is_empty());
    let table = |(site, callee, arguments): (&Use, _, &[Item])| {
        let (model, mut given) = (file.sym(site.owner), positional(facts, arguments));
        let name = text(graph, file, given.next()?)?.to_owned();
        let metadata = match (name_from(graph, file, callee, "sqlalchemy"), facts.expr(callee)) {
            (None, Expr::Attribute(extension, _)) => extension,
            _ => given.next()?,
        };
        let mut table = Table { name, model, parts: Vec::new(), unread: Vec::new() };
        given.for_each(|item| add_item(graph, (file, item), model, &mut table));
        let is_reflected = ["autoload", "autoload_with", "info"]
            .iter()
            .any(|it| facts.keyword(arguments, it).is_some());
        Some((metadata_in(graph, file, metadata)?, table)).filter(|_| !is_reflected)
    };
    calls.filter_map(table).collect()
}

/// An argument of `Table`, or an item of `__table_args__`.
fn add_item(graph: &Graph<'_>, (file, item): (FileId, ExprId), owner: Sym, table: &mut Table) {
    let facts = graph.facts(file);
    let as_column =
        column_arguments(facts, item).and_then(|it| column(graph, file, it, None, Some(true)));
    let as_index = || Some(TablePart::bare(index_name(graph, file, item)?));
    match as_column.or_else(as_index) {
        Some(part) => table.parts.push((part, owner)),
        None => table.unread.push(called_name(facts, item).unwrap_or_default().to_owned()),
    }
}

fn metadata_in(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Metadata> {
    let facts = graph.facts(file);
    let owner = object_of(facts, expr);
    match (graph.resolve(file, owner), graph.resolve(file, expr)) {
        (Target::Symbol(sym), _) | (_, Target::Symbol(sym)) => {
            graph.class_id(sym).map_or(Some(Some(sym)), |class| metadata_of(graph, class))
        }
        _ => (facts.last_name(owner) == Some("SQLModel")).then_some(None),
    }
}

/// Absent if the class does not descend from a declarative base.
fn metadata_of(graph: &Graph<'_>, class: ClassId) -> Option<Metadata> {
    let is_declarative = |sym: Sym| {
        let maker = maker_of(graph, sym).unwrap_or_default();
        matches!(maker, "declarative_base" | "generate_base") || maker.ends_with("SQLAlchemy")
    };
    let root = |(by, base): (Sym, ExprId)| {
        let facts = graph.facts(by.file);
        let (name, holder) = (facts.last_name(base)?, object_of(facts, base));
        match (name, graph.resolve(by.file, holder), graph.resolve(by.file, base)) {
            ("DeclarativeBase" | "DeclarativeBaseNoMeta", ..) => Some(Some(by)),
            ("SQLModel", ..) => Some(graph.class_member(class, "metadata")),
            (_, Target::Symbol(sym), _) | (_, _, Target::Symbol(sym)) => {
                let is_base = is_declarative(sym)
                    || graph.facts(sym.file).has_decorator(sym.id, "as_declarative");
                is_base.then_some(Some(sym))
            }
            _ => None,
        }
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
    if is_elsewhere
        || !is_mapped(graph, class)
        || graph.symbol(sym).traits.contains(Traits::CONDITIONAL)
    {
        return None;
    }
    let lineage = &graph.class(class).lineage;
    let parent = lineage[1..]
        .iter()
        .copied()
        .find(|it| is_mapped(graph, *it) && table_name(graph, *it).is_some());
    let name = table_name(graph, class)?;
    let unread = outside_base_names(graph, class).map(str::to_owned).collect();
    let mut table = Table { name, model: sym, parts: Vec::new(), unread };
    let own = lineage
        .iter()
        .filter(|it| parent.is_none_or(|parent| !graph.class(parent).lineage.contains(it)));
    let is_pydantic = is_sqlmodel(graph, class);
    for &member in own.flat_map(|it| &graph.class(*it).members) {
        if graph.class_member(class, graph.name(member)) == Some(member) {
            add_member(graph, member, is_pydantic, &mut table)?;
        }
    }
    Some((metadata, table)).filter(|(_, table)| table.parts.iter().any(|(part, _)| part.is_sure))
}

fn is_sqlmodel(graph: &Graph<'_>, class: ClassId) -> bool {
    extends(graph, class, "SQLModel")
}

/// Neither abstract, nor a mixin, nor the declarative base itself.
pub fn is_mapped(graph: &Graph<'_>, class: ClassId) -> bool {
    let sym = graph.class(class).sym;
    let facts = graph.facts(sym.file);
    let bases = facts.items(graph.symbol(sym).bases);
    if is_sqlmodel(graph, class) {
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
        if is_sqlmodel(graph, class) {
            return Some(name.to_lowercase());
        }
        let is_flask = outside_base_names(graph, class).any(|it| it == "Model");
        // Flask-SQLAlchemy names the table of a class, unless that shares its parent's.
        let has_parent = || graph.class(class).lineage[1..].iter().any(|it| is_mapped(graph, *it));
        return (is_flask && !has_parent()).then(|| snake_case(name));
    };
    let (facts, symbol) = (graph.facts(given.file), graph.symbol(given));
    match facts.expr(facts.uncalled(symbol.result).0) {
        Expr::Attribute(object, method) if facts.name(method) == "lower" => {
            (facts.last_name(object) == Some("__name__")).then(|| name.to_lowercase())
        }
        _ => text(graph, given.file, symbol.value).map(str::to_owned),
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
    if name == "__table_args__" {
        for (file, item) in elements(graph, file, value) {
            let facts = graph.facts(file);
            match facts.expr(item) {
                Expr::Dict(pairs) => {
                    let mut keys =
                        facts.items(pairs).iter().filter_map(|it| facts.string(it.value));
                    keys.all(|key| key != "info" && !key.starts_with("autoload")).then_some(())?;
                }
                _ => add_item(graph, (file, item), member, table),
            }
        }
        return Some(());
    }
    let (callee, arguments) = facts.uncalled(value);
    let maker = facts.last_name(callee).filter(|_| callee != value);
    let nullable = allows_none(facts, symbol.annotation);
    let part = match column_arguments(facts, value) {
        Some(arguments) => {
            let follows_annotation =
                maker == Some("mapped_column") && symbol.annotation != ExprId::UNKNOWN;
            let nullable = if follows_annotation { nullable } else { Some(true) };
            column(graph, file, arguments, Some(name), nullable)
        }
        None if name.starts_with("__") || maker.is_some_and(|it| NO_COLUMNS.contains(&it)) => {
            return Some(());
        }
        None if is_pydantic && is_pydantic_field(graph, member) => {
            pydantic_column(graph, file, name, arguments, nullable)
        }
        None if is_bare_column(graph, member) => column(graph, file, &[], Some(name), nullable),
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
    let is_run = || {
        facts.uses.iter().any(|it| {
            it.owner == member.id && it.expr == form && !it.setting.contains(Setting::TYPE_ONLY)
        })
    };
    symbol.traits.contains(Traits::TYPE_ONLY) && facts.last_name(form) == Some("Mapped") && is_run()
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
        && !matches!(facts.last_name(form), Some("ClassVar" | "Annotated"))
        && (callee == symbol.value || facts.last_name(callee) == Some("Field"))
}

/// `arguments` are those of `Field`.
fn pydantic_column(
    graph: &Graph<'_>,
    file: FileId,
    name: &str,
    arguments: &[Item],
    nullable: Option<bool>,
) -> Option<TablePart> {
    let facts = graph.facts(file);
    if let Some(given) = facts.keyword(arguments, "sa_column") {
        return column(graph, file, column_arguments(facts, given)?, Some(name), Some(true));
    }
    if let Some(more) = facts.keyword(arguments, "sa_column_kwargs") {
        let Expr::Dict(pairs) = facts.expr(more) else { return None };
        let renames = facts.items(pairs).iter().any(|it| facts.string(it.value) == Some("name"));
        return (!renames).then(|| TablePart::bare(name));
    }
    let flag = |name| facts.keyword(arguments, name).map(|it| boolean(graph, file, it));
    let nullable = flag("nullable").unwrap_or(nullable).filter(|_| flag("primary_key").is_none());
    let flags = [
        ("nullable", nullable),
        ("index", flag("index").flatten()),
        ("unique", flag("unique").flatten()),
    ];
    let mut aspects: Aspects =
        flags.into_iter().filter_map(|(name, it)| Some((name, spelled(it?)))).collect();
    let length = facts
        .keyword(arguments, "max_length")
        .filter(|_| facts.keyword(arguments, "sa_type").is_none());
    aspects
        .extend(length.and_then(|it| literal(graph, file, it)).map(|it| ("length", it.to_owned())));
    Some(TablePart::new(name, aspects))
}

/// Absent if the annotation may be an alias, which could say either.
fn allows_none(facts: &Facts, annotation: ExprId) -> Option<bool> {
    const PLAIN: [&str; 9] =
        ["str", "int", "bool", "float", "bytes", "datetime", "date", "Decimal", "UUID"];
    match facts.expr(annotation) {
        Expr::Index(form, inner) => match facts.last_name(form)? {
            "Mapped" => allows_none(facts, inner),
            "Optional" => Some(true),
            _ => None,
        },
        Expr::Either(..) => facts
            .alternatives(annotation)
            .iter()
            .any(|it| facts.is_literal(*it, "None"))
            .then_some(true),
        _ => PLAIN.contains(&facts.last_name(annotation)?).then_some(false),
    }
}
