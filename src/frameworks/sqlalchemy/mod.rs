//! SQLAlchemy, with Flask-SQLAlchemy and SQLModel: classes and tables that strings name.

pub mod column;
pub mod shape;
pub mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use self::shape::{is_mapped, table_name};
use super::bases::among;
use super::codebase::in_order;
use super::{
    Ambient, Codebase, Effect, Entry, Event, ExprRef, Kind, Site, Tables, Trigger, pydantic,
};
use crate::python::{self, Expr, ExprId, Facts, SymbolKind, Use};
use crate::semantic::origin::symbol_named;
use crate::semantic::{ClassId, FileId, Graph, Key, Sym};
use crate::text::words_in;

const PACKAGES: [&str; 3] = ["sqlalchemy", "sqlmodel", "flask_sqlalchemy"];

const CLASS: Kind = Kind { noun: "mapped class", must_exist: false };
const TABLE: Kind = Kind { noun: "table", must_exist: false };

/// Every column is turned into SQL, though no row is read or written.
const CREATION: Event = Event { noun: "`create_all`", after: None };

/// The decorators of a method that returns a column or an option.
const DECLARING: &str = "declared_attr directive cascading";
/// What has every table or class of a registry.
const LISTINGS: [&str; 5] =
    ["sorted_tables", "mappers", "_class_registry", "get_table_names", "compare_metadata"];
/// What takes SQL, or the name of a table.
#[rustfmt::skip]
const TAKING_SQL: [&str; 8] = [
    "text", "execute", "exec_driver_sql", "get_columns", "get_indexes", "has_table",
    "get_foreign_keys", "get_unique_constraints",
];

#[derive(Default)]
struct MappedNames {
    tables: FxHashSet<String>,
    classes: FxHashMap<String, Vec<Sym>>,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if !codebase.uses(&PACKAGES) {
        return;
    }
    codebase.scan(&codebase.files_where(|it| !is_revision(graph, it)), out, |file, out| {
        let classes = graph.facts(file).symbol_ids().filter_map(|id| graph.class_id(file.sym(id)));
        classes.for_each(|class| add_class(graph, class, out));
    });
    let words = ["elationship", "ForeignKey", "metadata", "execute", "inspect", "alembic"];
    let mut files = in_order([codebase.mentioning(&words), codebase.importers(&PACKAGES)].concat());
    files.retain(|it| !is_revision(graph, *it));
    codebase.scan(&files, out, |file, out| add_tables(graph, file, out));
    let mut known = MappedNames::default();
    known.tables.extend(out.entries_of(TABLE).map(|it| it.name.clone()));
    for entry in out.entries_of(CLASS) {
        known.classes.entry(entry.name.clone()).or_default().extend(entry.handler);
    }
    codebase.scan(&files, out, |file, out| {
        graph.facts(file).uses.iter().for_each(|site| add_use(codebase, &known, file, site, out));
    });
    codebase.scan(&codebase.mentioning(&["create_all", "drop_all"]), out, |file, out| {
        for site in &graph.facts(file).uses {
            // Also uncalled: `run_sync(Base.metadata.create_all)`.
            if matches!(ExprRef::new(graph, file, site.expr).name(), "create_all" | "drop_all") {
                out.load(Trigger::Site, Effect::Event(CREATION), Site::of_use(graph, file, site));
            }
        }
    });
}

pub fn provides(base: &str, member: &str) -> Option<bool> {
    let mapped = among("metadata registry query* awaitable_attrs type_annotation_map", member);
    let (module, class) = base.rsplit_once('.')?;
    if base == "sqlmodel.SQLModel" {
        return Some(mapped || member == "sqlmodel_update" || among(pydantic::MODEL, member));
    }
    let bases =
        "DeclarativeBase DeclarativeBaseNoMeta MappedAsDataclass AsyncAttrs declarative_base";
    (module.starts_with("sqlalchemy") && among(bases, class)).then_some(mapped)
}

/// Whether the file is a migration of Alembic's.
fn is_revision(graph: &Graph<'_>, file: FileId) -> bool {
    graph.own_member(file.module(), "down_revision").is_some()
}

fn add_class(graph: &Graph<'_>, class: ClassId, out: &mut Tables) {
    let sym = graph.class(class).sym;
    let has_table =
        ["__tablename__", "__table__"].iter().any(|it| graph.own_member(sym, it).is_some());
    if !has_table && !is_mapped(graph, class) {
        return;
    }
    let site = Site::of_symbol(graph, sym);
    let table = table_name(graph, class).map_or_else(Key::unknown, |it| Key::of(&it));
    out.entries.push(Entry::new(CLASS, Key::of(graph.name(sym)), site.clone()).handled_by(sym));
    out.entries.push(Entry::new(TABLE, table, site.clone()).handled_by(sym));
    for &member in graph.ancestors(class).flat_map(|it| &it.members) {
        let is_declared = graph.symbol(member).kind == SymbolKind::Variable
            || graph.facts(member.file).decorators(member.id).any(|it| among(DECLARING, it.0));
        if is_declared && !ExprRef::value_of(graph, member).name().ends_with("elationship") {
            out.load(Trigger::Event(CREATION), Effect::Value(member), site.clone());
        }
    }
    // A query for the parent gives instances of its subclasses.
    if graph.class_member(class, "__mapper_args__").is_some() {
        for parent in graph.class(class).bases.iter().filter(|it| is_mapped(graph, **it)) {
            out.load(Trigger::Instance(graph.class(*parent).sym), Effect::Value(sym), site.clone());
        }
    }
}

/// `Table("plots", ...)`, and `map_imperatively(Plot, plots)`.
fn add_tables(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for (site, ..) in facts.calls_to(&["Table", "map_imperatively", "mapper"]) {
        let (call, owner) = (ExprRef::new(graph, file, site.expr), file.sym(site.owner));
        let (first, at) = (call.positional().next(), Site::of_use(graph, file, site));
        if call.name() == "Table" && graph.symbol(owner).kind == SymbolKind::Variable {
            out.load(Trigger::Event(CREATION), Effect::Value(owner), at.clone());
            let key = first.and_then(ExprRef::text).map(Key::of);
            out.entries.extend(key.map(|key| Entry::new(TABLE, key, at).handled_by(owner)));
        } else if let Some(class) = first.and_then(ExprRef::class).map(|it| graph.class(it).sym) {
            out.load(Trigger::Instance(class), Effect::Value(owner), at.clone());
            out.entries.push(Entry::new(CLASS, Key::of(graph.name(class)), at).handled_by(class));
        }
    }
}

fn add_use(
    codebase: &Codebase<'_, '_>,
    known: &MappedNames,
    file: FileId,
    site: &Use,
    out: &mut Tables,
) {
    let (graph, facts) = (codebase.graph, codebase.graph.facts(file));
    let (call, at) = (ExprRef::new(graph, file, site.expr), || Site::of_use(graph, file, site));
    let first = call.arguments().first().map(|it| call.at(it.value));
    match call.name() {
        "relationship" | "Relationship" | "dynamic_loader" => {
            add_relationship(call, known, site, out)
        }
        name @ ("ForeignKey" | "Field") => {
            let key = call.keyword("foreign_key").or(first.filter(|_| name == "ForeignKey"));
            if let Some(table) = key.and_then(|it| it.text()?.rsplit('.').nth(1)) {
                out.invoke(TABLE, Key::of(table), at());
            }
        }
        name if TAKING_SQL.contains(&name) => {
            let sql = first.and_then(|it| sql_in(codebase, file.sym(site.owner), it));
            for table in words_in(&sql.unwrap_or_default()).filter(|it| known.tables.contains(*it))
            {
                out.invoke_tolerantly(TABLE, Key::of(table), at());
            }
        }
        // Emptying every table after a test shows nothing of any.
        "sorted_tables" if facts.has_decorator(site.owner, "fixture") => {}
        name if LISTINGS.contains(&name)
            || name == "check" && facts.is_named(call.callee().id, "command.check")
            || name == "tables" && call.object().is_some_and(|it| it.name() == "metadata") =>
        {
            out.invoke(TABLE, Key::unknown(), at());
        }
        _ => {}
    }
}

/// Facts keep no long string, so the source of the definition that has one stands in for it.
fn sql_in(codebase: &Codebase<'_, '_>, user: Sym, expr: ExprRef<'_, '_>) -> Option<String> {
    let (graph, value) = (codebase.graph, expr.constant());
    if !value.facts().is_literal(value.id, "") && !matches!(value.expr(), Expr::Join(_)) {
        return value.text().map(str::to_owned);
    }
    let holder = symbol_named(graph, user.file, expr.id).unwrap_or(user);
    let (first, last) = graph.symbol(holder).lines;
    let text = python::text(codebase.bytes(graph.path(holder.file))?);
    let lines =
        text.split_inclusive('\n').take(last as usize).skip((first as usize).saturating_sub(1));
    Some(lines.collect())
}

fn add_relationship(call: ExprRef<'_, '_>, known: &MappedNames, site: &Use, out: &mut Tables) {
    let (graph, file, facts) = (call.graph, call.file, call.facts());
    let (owner, at) = (file.sym(site.owner), Site::of_use(graph, file, site));
    let target = match call.argument(0, "argument") {
        Some(it) => it.text().and_then(|it| it.rsplit('.').next()).or(facts.last_name(it.id)),
        None => annotated_class(facts, graph.symbol(owner).annotation),
    };
    if let Some(target) = target {
        out.invoke(CLASS, Key::of(target), at.clone());
    }
    // `secondary="links"`, `order_by="Track.number"`
    let options = call.arguments().iter().filter(|it| {
        !matches!(facts.name(it.keyword), "" | "back_populates" | "backref" | "lazy" | "cascade")
    });
    for word in options.filter_map(|it| call.at(it.value).text()).flat_map(words_in) {
        let kind = if word.starts_with(char::is_uppercase) { CLASS } else { TABLE };
        out.invoke_tolerantly(kind, Key::of(word), at.clone());
    }
    let backref = call.keyword("backref").map(|it| it.argument(0, "name").unwrap_or(it));
    let (Some(backref), Some(target)) = (backref, target) else { return };
    // The other class has the attribute too, under a name that the change may have altered.
    for &other in known.classes.get(target).into_iter().flatten() {
        out.load(Trigger::Instance(other), Effect::Value(owner), at.clone());
        if let (Some(name), Some(class)) = (backref.text(), facts.class_of(site.owner)) {
            let asked = Trigger::Asked(name.to_owned());
            let load = Ambient::new(asked, Effect::Value(file.sym(class)), at.clone());
            out.ambient.push(load.and(Trigger::Instance(other)));
        }
    }
}

/// `Track` in `Mapped[list["Track"]]`, even if the file does not import it.
fn annotated_class(facts: &Facts, annotation: ExprId) -> Option<&str> {
    match facts.expr(annotation) {
        Expr::Index(_, inner) | Expr::Either(inner, _) => annotated_class(facts, inner),
        Expr::Sequence(items) => annotated_class(facts, facts.items(items).last()?.value),
        _ => facts.last_name(annotation),
    }
}
