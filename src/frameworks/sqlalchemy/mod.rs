//! SQLAlchemy, with Flask-SQLAlchemy and SQLModel: classes and tables that strings name.

pub mod column;
pub mod shape;

use rustc_hash::{FxHashMap, FxHashSet};

use self::shape::{is_mapped, table_name};
use super::bases::among;
use super::codebase::in_order;
use super::origin::{class_named, constant, text};
use super::{Ambient, Codebase, Effect, Entry, Key, Kind, Site, Tables, Trigger, pydantic};
use crate::graph::{ClassId, FileId, Graph, Sym, Target};
use crate::python::{self, Expr, ExprId, Facts, Item, SymbolKind, Use};
use crate::text::words_in;

const PACKAGES: [&str; 3] = ["sqlalchemy", "sqlmodel", "flask_sqlalchemy"];

const CLASS: Kind = Kind { noun: "mapped class", must_exist: false };
const TABLE: Kind = Kind { noun: "table", must_exist: false };

/// What has every table or class of a registry.
const LISTINGS: [&str; 5] =
    ["sorted_tables", "mappers", "_class_registry", "get_table_names", "compare_metadata"];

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
}

pub fn provides(base: &str, member: &str) -> Option<bool> {
    let mapped = among("metadata registry query* awaitable_attrs type_annotation_map", member);
    match base.rsplit_once('.')? {
        (
            module,
            "DeclarativeBase"
            | "DeclarativeBaseNoMeta"
            | "MappedAsDataclass"
            | "AsyncAttrs"
            | "declarative_base",
        ) if module.starts_with("sqlalchemy") => Some(mapped),
        ("sqlmodel", "SQLModel") => {
            Some(mapped || member == "sqlmodel_update" || among(pydantic::MODEL, member))
        }
        _ => None,
    }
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
    for (site, callee, arguments) in facts.calls_to(&["Table", "map_imperatively", "mapper"]) {
        let (Some(first), owner) = (arguments.first(), file.sym(site.owner)) else { continue };
        let at = || Site::of_use(graph, file, site);
        match facts.last_name(callee) {
            Some("Table") if graph.symbol(owner).kind == SymbolKind::Variable => {
                let key = text(graph, file, first.value).map(Key::of);
                out.entries.extend(key.map(|key| Entry::new(TABLE, key, at()).handled_by(owner)));
            }
            Some("map_imperatively" | "mapper") => {
                let Some(class) = class_named(graph, file, first.value) else { continue };
                let class = graph.class(class).sym;
                out.load(Trigger::Instance(class), Effect::Value(owner), at());
                out.entries
                    .push(Entry::new(CLASS, Key::of(graph.name(class)), at()).handled_by(class));
            }
            _ => {}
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
    let (named, arguments) = facts.uncalled(site.expr);
    let at = || Site::of_use(graph, file, site);
    let first = arguments.first().and_then(|it| text(graph, file, it.value));
    let is_of_metadata = |expr| matches!(facts.expr(expr), Expr::Attribute(object, _) if facts.last_name(object) == Some("metadata"));
    match facts.last_name(named).unwrap_or_default() {
        "relationship" | "Relationship" | "dynamic_loader" => {
            add_relationship(graph, known, file, site, arguments, out)
        }
        "ForeignKey" | "Field" => {
            let key = facts.keyword(arguments, "foreign_key").and_then(|it| text(graph, file, it));
            let key = key.or(first.filter(|_| facts.last_name(named) == Some("ForeignKey")));
            if let Some(table) = key.and_then(|it| it.rsplit('.').nth(1)) {
                out.invoke(TABLE, Key::of(table), at());
            }
        }
        "text"
        | "execute"
        | "exec_driver_sql"
        | "get_columns"
        | "get_indexes"
        | "has_table"
        | "get_foreign_keys"
        | "get_unique_constraints" => {
            let long = || long_string(codebase, file.sym(site.owner), arguments.first()?.value);
            let sql = first.map(str::to_owned).or_else(long).unwrap_or_default();
            for table in words_in(&sql).filter(|it| known.tables.contains(*it)) {
                out.invoke_tolerantly(TABLE, Key::of(table), at());
            }
        }
        "check" if facts.is_named(named, "command.check") => {
            out.invoke(TABLE, Key::unknown(), at())
        }
        // Emptying every table after a test shows nothing of any.
        "sorted_tables" if facts.has_decorator(site.owner, "fixture") => {}
        name if LISTINGS.contains(&name) || name == "tables" && is_of_metadata(named) => {
            out.invoke(TABLE, Key::unknown(), at());
        }
        _ => {}
    }
}

/// Facts keep no long string, so the text of the definition that has it stands in for it.
fn long_string(codebase: &Codebase<'_, '_>, user: Sym, expr: ExprId) -> Option<String> {
    let graph = codebase.graph;
    let holder = match graph.resolve(user.file, expr) {
        Target::Symbol(constant) => constant,
        _ => user,
    };
    let (file, expr) = constant(graph, user.file, expr);
    let facts = graph.facts(file);
    (facts.is_literal(expr, "") || matches!(facts.expr(expr), Expr::Join(_))).then_some(())?;
    let (first, last) = graph.symbol(holder).lines;
    let text = python::text(codebase.bytes(graph.path(holder.file))?);
    let lines =
        text.split_inclusive('\n').take(last as usize).skip((first as usize).saturating_sub(1));
    Some(lines.collect())
}

fn add_relationship(
    graph: &Graph<'_>,
    known: &MappedNames,
    file: FileId,
    site: &Use,
    arguments: &[Item],
    out: &mut Tables,
) {
    let (facts, owner) = (graph.facts(file), file.sym(site.owner));
    let at = Site::of_use(graph, file, site);
    let given = facts.argument(arguments, 0, "argument");
    let target = match given {
        Some(given) => {
            text(graph, file, given).and_then(|it| it.rsplit('.').next()).or(facts.last_name(given))
        }
        None => annotated_class(facts, graph.symbol(owner).annotation),
    };
    if let Some(target) = target {
        out.invoke(CLASS, Key::of(target), at.clone());
    }
    // `secondary="links"`, `order_by="Track.number"`
    let options = arguments.iter().filter(|it| {
        !matches!(facts.name(it.keyword), "" | "back_populates" | "backref" | "lazy" | "cascade")
    });
    for word in options.filter_map(|it| text(graph, file, it.value)).flat_map(words_in) {
        let kind = if word.starts_with(char::is_uppercase) { CLASS } else { TABLE };
        out.invoke_tolerantly(kind, Key::of(word), at.clone());
    }
    let backref = facts
        .keyword(arguments, "backref")
        .map(|it| facts.uncalled(it).1.first().map_or(it, |name| name.value));
    let (Some(backref), Some(target)) = (backref, target) else { return };
    // The other class has the attribute too, under a name that the change may have altered.
    for &other in known.classes.get(target).into_iter().flatten() {
        out.load(Trigger::Instance(other), Effect::Value(owner), at.clone());
        if let (Some(name), Some(class)) = (text(graph, file, backref), facts.class_of(site.owner))
        {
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
