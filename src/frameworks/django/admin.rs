//! The admin. What is registered with it runs only for code that goes to an admin site.

use crate::frameworks::{Codebase, Effect, Entry, ExprRef, Kind, Site, Tables, Trigger};
use crate::python::expressions::object_of;
use crate::python::{ExprId, Role, SymbolKind};
use crate::semantic::origin::{class_named, extends, is_from};
use crate::semantic::{FileId, Graph, Key, Sym, Target};

const REGISTERED: Kind = Kind { noun: "admin", must_exist: false };

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let files = codebase.mentioning(&["admin", "_registry", "run_checks"]);
    let mut registered = Tables::default();
    codebase.scan(&files, &mut registered, |file, out| add_registered(graph, file, out));
    if registered.entries.is_empty() {
        return;
    }
    for Entry { effects, site, .. } in &registered.entries {
        for effect in effects {
            out.load(Trigger::Event(super::ADMIN), effect.clone(), site.clone());
        }
    }
    let is_admins =
        |effect: &Effect| matches!(effect, Effect::Event(event) if *event == super::ADMIN);
    let is_routed = out.entries.iter().flat_map(|it| &it.effects).any(is_admins);
    out.entries.extend(registered.entries);
    codebase.scan(&files, out, |file, out| add_visits(graph, file, is_routed, out));
}

fn is_from_admin(graph: &Graph<'_>, file: FileId, expr: ExprId) -> bool {
    is_from(graph, file, expr, "django.contrib.admin.")
}

fn add_registered(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for (site, callee, arguments) in facts.calls_to(&["register", "action"]) {
        let owner = file.sym(site.owner);
        let is_statement = graph.symbol(owner).kind == SymbolKind::Statement;
        if !is_from_admin(graph, file, callee) || site.role != Role::Decorator && !is_statement {
            continue;
        }
        let class = facts.argument(arguments, 1, "admin_class").filter(|_| is_statement);
        let class = class.and_then(|it| class_named(graph, file, it));
        let registered = class.map_or(owner, |it| graph.class(it).sym);
        let key = Key::of(&graph.qualified_name(registered));
        let mut entry =
            Entry::new(REGISTERED, key, Site::of_use(graph, file, site)).handled_by(registered);
        entry.effects.extend(class.map(|_| Effect::Value(owner)));
        // The strings in its options ask for the model's methods and properties that it shows.
        let models = arguments.iter().filter_map(|it| class_named(graph, file, it.value));
        let models = models.map(|it| graph.class(it).sym).filter(|it| *it != registered);
        entry.effects.extend(models.map(Effect::Value));
        // A test that registers a class goes on to use it.
        out.entries.push(Entry { is_exclusive: !graph.file(file).is_test_code, ..entry });
    }
}

/// `admin.site._registry` and the like, and `admin.site.urls` unless its routes are known.
fn add_visits(graph: &Graph<'_>, file: FileId, is_routed: bool, out: &mut Tables) {
    let facts = graph.facts(file);
    for site in facts.uses.iter().filter(|it| it.role != Role::Target) {
        let used = ExprRef::new(graph, file, site.expr);
        let inner = |it: &ExprId| Some(object_of(facts, *it)).filter(|object| object != it);
        let (name, mut chain) = (used.name(), std::iter::successors(Some(used.callee().id), inner));
        let sets_up = matches!(name, "register" | "unregister" | "add_action" | "disable_action")
            || is_routed && name == "urls";
        let is_visit = name == "run_checks" || !sets_up && chain.any(|it| is_site(graph, file, it));
        if is_visit {
            out.invoke(REGISTERED, Key::unknown(), Site::of_use(graph, file, site));
        }
    }
}

fn is_site(graph: &Graph<'_>, file: FileId, expr: ExprId) -> bool {
    let holds_site = |sym: Sym| {
        let maker = ExprRef::value_of(graph, sym).callee();
        maker.name() == "AdminSite"
            || maker.class().is_some_and(|it| extends(graph, it, "AdminSite"))
    };
    match (graph.facts(file).last_name(expr), graph.resolve(file, expr)) {
        (Some("site" | "all_sites"), _) if is_from_admin(graph, file, expr) => true,
        (_, Target::Symbol(sym)) => holds_site(sym),
        _ => false,
    }
}
