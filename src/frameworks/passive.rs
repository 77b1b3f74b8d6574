//! Bases that store and check data. They call a few well-known methods of a subclass, and any
//! other only where a string or the field of a schema names it.

use rustc_hash::FxHashSet;

use super::{Codebase, Effect, Site, Tables, Trigger};
use crate::python::{Expr, ExprId, Setting, SymbolKind};
use crate::semantic::origin::maker_of;
use crate::semantic::{Class, FileId, Foreign, Graph, Target};

const PACKAGES: [&str; 6] =
    ["django", "sqlalchemy", "flask_sqlalchemy", "sqlmodel", "pydantic", "pydantic_settings"];

/// The starts of the names that they, or the packages around them, call.
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    // Django
    "save", "asave", "delete", "adelete", "clean", "full_clean", "validate_", "refresh_from_db",
    "from_db", "get_absolute_url", "natural_key", "serializable_value", "unique_error_message",
    "get_deferred_fields", "get_constraints", "_do_", "_save_", "_perform_", "_get_unique",
    // Whatever stands for a user
    "get_id", "is_active", "is_anonymous", "is_authenticated", "get_session_auth_hash",
    // pydantic
    "model_", "dict", "json", "copy", "schema", "parse_", "from_orm", "settings_customise_sources",
    // Flask-SQLAlchemy
    "query",
];

/// Whether each base that the class has outside the project is one of these.
pub fn is_passive(graph: &Graph<'_>, class: &Class) -> bool {
    holds_data(graph, class) && passive_bases(graph, class).all(|it| it)
}

/// Whether any is.
pub fn holds_data(graph: &Graph<'_>, class: &Class) -> bool {
    class.foreign == Foreign::Framework && passive_bases(graph, class).any(|it| it)
}

fn passive_bases(graph: &Graph<'_>, class: &Class) -> impl Iterator<Item = bool> {
    let mro = class.mro.iter().map(|ancestor| graph.class(*ancestor));
    let bases = mro.flat_map(|it| it.outside_bases.iter().map(|base| (it.sym.file, *base)));
    let bases = bases.filter(|(_, (_, kind))| *kind == Foreign::Framework);
    bases.map(|(file, (base, _))| is_passive_base(graph, file, base))
}

pub fn is_hook(name: &str) -> bool {
    name == "check" || HOOKS.iter().any(|start| name.starts_with(start))
}

/// `list_display = ["total"]`, `source="owner.total"`, or `total: int` in a schema.
pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if !codebase.uses(&PACKAGES) {
        return;
    }
    let passive = graph.classes().iter().filter(|class| is_passive(graph, class));
    let members = passive.flat_map(|class| &class.mro).flat_map(|it| &graph.class(*it).members);
    let methods = members.filter(|member| graph.symbol(**member).kind == SymbolKind::Function);
    let methods: FxHashSet<&str> = methods.map(|method| graph.name(*method)).collect();
    if methods.is_empty() {
        return;
    }
    let accounted = std::mem::take(&mut out.accounted);
    codebase.scan(&codebase.files(), out, |file, out| {
        let facts = graph.facts(file);
        for site in facts.uses.iter().filter(|it| !it.setting.contains(Setting::COMPARED)) {
            let Expr::Str(text) = facts.expr(site.expr) else { continue };
            let is_other = site.setting.contains(Setting::KEY)
                || accounted.contains(&(file.sym(site.owner), site.expr));
            for name in facts.name(text).split('.').filter(|it| !is_other && methods.contains(it)) {
                let site = Site::of_use(graph, file, site);
                out.load(Trigger::Site, Effect::Asks(name.to_owned()), site);
            }
        }
        for field in facts.symbol_ids().map(|id| file.sym(id)) {
            let name = graph.name(field);
            if graph.symbol(field).kind == SymbolKind::Variable
                && methods.contains(name)
                && graph.class_of(field).is_some()
            {
                let site = Site::of_symbol(graph, field);
                out.load(Trigger::Runs(field), Effect::Asks(name.to_owned()), site);
            }
        }
    });
    out.accounted = accounted;
}

fn is_passive_base(graph: &Graph<'_>, file: FileId, base: ExprId) -> bool {
    let facts = graph.facts(file);
    // `Base = declarative_base()`, or `db.Model` after `db = SQLAlchemy()`.
    let (holder, maker) = match facts.expr(base) {
        Expr::Attribute(object, name) if facts.name(name) == "Model" => (object, "SQLAlchemy"),
        _ => (base, "declarative_base"),
    };
    if let Target::Symbol(sym) = graph.resolve(file, holder) {
        return maker_of(graph, sym) == Some(maker);
    }
    let name = facts.last_name(base).unwrap_or_default();
    matches!(
        name,
        "Model" | "DeclarativeBase" | "SQLModel" | "BaseModel" | "BaseSettings" | "RootModel"
    ) && facts.dotted(base).is_some_and(|dotted| {
        dotted.split('.').next().is_some_and(|package| PACKAGES.contains(&package))
    })
}
