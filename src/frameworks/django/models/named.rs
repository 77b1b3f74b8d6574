//! Models that are named by a string, and the user model.

use super::super::{DjangoProject, REQUEST};
use super::outside_migrations;
use super::registry::Models;
use crate::frameworks::expressions::object_of;
use crate::frameworks::origin::{is_from, text};
use crate::frameworks::{Codebase, Effect, Event, Key, Site, Speller, Tables, Trigger};
use crate::graph::{ClassId, FileId};
use crate::python::{Expr, ExprId, Item, Setting};

pub const USER_MODEL: Event = Event { noun: "Django's user model", after: None };
/// Any model is taken from the registry.
const REGISTRY: Event = Event { noun: "Django's registry of models", after: None };

/// The calls that may take a model from the registry.
#[rustfmt::skip]
const FETCHERS: [&str; 9] = [
    "get_model", "get_registered_model", "get_models", "get_by_natural_key", "get", "filter",
    "make", "prepare", "Recipe",
];

/// pytest-django's.
const USER_FIXTURES: [&str; 3] = ["django_user_model", "admin_user", "django_username_field"];

pub fn find(
    codebase: &Codebase<'_, '_>,
    models: &Models<'_, '_>,
    project: &DjangoProject,
    out: &mut Tables,
) {
    let graph = codebase.graph;
    let has_user = add_user_model(models, project, out);
    for model in models.concrete().map(|it| graph.class(it).sym) {
        out.load(Trigger::Event(REGISTRY), Effect::Value(model), Site::of_symbol(graph, model));
    }
    codebase.scan(&outside_migrations(codebase), out, |file, out| {
        in_file(models, file, project.settings.contains(&file), out);
        if has_user {
            add_user_requests(models, file, out);
        }
    });
}

/// Says whether the project has one of its own.
fn add_user_model(models: &Models<'_, '_>, project: &DjangoProject, out: &mut Tables) -> bool {
    let graph = models.graph;
    let settings =
        project.settings.iter().filter_map(|it| graph.own_member(it.module(), "AUTH_USER_MODEL"));
    let mut has_user = false;
    for setting in settings {
        let site = Site::of_symbol(graph, setting);
        let keys = Speller::keys_in(graph, setting);
        let is_user = |model: &ClassId| {
            ["USERNAME_FIELD", "REQUIRED_FIELDS"]
                .iter()
                .any(|it| graph.class_member(*model, it).is_some())
                || graph.name(graph.class(*model).sym).ends_with("User")
        };
        let users = keys.iter().flat_map(|key| match key.literal() {
            Some(name) => models.named(name),
            None => models.concrete().filter(is_user).collect(),
        });
        for user in users {
            let user = graph.class(user).sym;
            // Django's own code calls many of its methods.
            out.load(Trigger::Event(USER_MODEL), Effect::HandedOver(user), site.clone());
            out.load(Trigger::Event(REQUEST), Effect::Event(USER_MODEL), site.clone());
            has_user = true;
        }
    }
    has_user
}

fn add_user_requests(models: &Models<'_, '_>, file: FileId, out: &mut Tables) {
    let (graph, facts) = (models.graph, models.graph.facts(file));
    let mut load = |site| out.load(Trigger::Site, Effect::Event(USER_MODEL), site);
    for parameter in
        facts.parameters.iter().filter(|it| USER_FIXTURES.contains(&facts.name(it.name)))
    {
        load(Site::of_symbol(graph, file.sym(parameter.function)));
    }
    if !facts.may_mention_any(&["auth", "get_user_model", "AUTH_USER_MODEL", "createsuperuser"]) {
        return;
    }
    // By expression, as one is used many times.
    let mut known = vec![None; facts.exprs.len()];
    for site in &facts.uses {
        let named = facts.uncalled(site.expr).0;
        let is_asked = || {
            matches!(facts.last_name(named), Some("get_user_model" | "AUTH_USER_MODEL"))
                || matches!(facts.string(named), Some("createsuperuser" | "changepassword"))
                || is_from(graph, file, named, "django.contrib.auth.")
        };
        if *known[named.index()].get_or_insert_with(is_asked) {
            load(Site::of_use(graph, file, site));
        }
    }
}

fn in_file(models: &Models<'_, '_>, file: FileId, is_settings: bool, out: &mut Tables) {
    let (graph, facts) = (models.graph, models.graph.facts(file));
    for site in facts.uses.iter().filter(|it| !it.setting.contains(Setting::COMPARED)) {
        let Expr::Str(text) = facts.expr(site.expr) else { continue };
        let Some((label, name)) = facts.name(text).split_once('.') else { continue };
        for model in models.called(Some(label), name) {
            // Every setting is read at the start, long before the model that it names is.
            let when = match is_settings {
                true => Trigger::Asked(graph.name(file.sym(site.owner)).to_owned()),
                false => Trigger::Site,
            };
            out.load(when, Effect::Value(graph.class(model).sym), Site::of_use(graph, file, site));
        }
    }
    for (site, callee, arguments) in facts.calls_to(&FETCHERS) {
        let mut load = |effect| out.load(Trigger::Site, effect, Site::of_use(graph, file, site));
        match fetched(models, file, callee, arguments) {
            Some(some) => some.iter().for_each(|it| load(Effect::Value(graph.class(*it).sym))),
            None => load(Effect::Event(REGISTRY)),
        }
    }
}

/// The models that a call takes from Django's registry. Absent if it may be any.
fn fetched(
    models: &Models<'_, '_>,
    file: FileId,
    callee: ExprId,
    arguments: &[Item],
) -> Option<Vec<ClassId>> {
    let (graph, facts) = (models.graph, models.graph.facts(file));
    let spelled = |expr: Option<ExprId>| Speller::new(graph, file).keys(expr.unwrap_or_default());
    let object = object_of(facts, callee);
    let (maker, given) = facts.uncalled(facts.through_constant(object));
    let app = Some(given).filter(|_| facts.last_name(maker) == Some("get_app_config"));
    let app = app.and_then(|it| facts.argument(it, 0, "app_label"));
    let (first, second) =
        (facts.argument(arguments, 0, "app_label"), facts.argument(arguments, 1, "model_name"));
    let is_registry = || {
        app.is_some()
            || facts.imports.iter().any(|it| facts.name(it.module).starts_with("django.apps"))
            || facts.last_name(object).is_some_and(|it| it.contains("apps"))
    };
    let (labels, names) = match facts.last_name(callee) {
        Some("get_model" | "get_registered_model") if second.is_some() => {
            (spelled(first.or(app)), spelled(second))
        }
        Some("get_model") => match spelled(first) {
            names if names.iter().all(Key::is_unknown) && !is_registry() => return Some(Vec::new()),
            names => (spelled(app), names),
        },
        Some("get_models") if is_registry() => (spelled(app), spelled(None)),
        // A content type
        Some("get_by_natural_key") if second.is_some() => (spelled(first), spelled(second)),
        Some("get" | "filter") => {
            let name = facts.keyword(arguments, "model").and_then(|it| text(graph, file, it));
            return Some(name.map_or_else(Vec::new, |name| models.called(None, name)));
        }
        // model_bakery
        Some("make" | "prepare" | "Recipe") => {
            let name = arguments.first().and_then(|it| text(graph, file, it.value));
            return Some(name.map_or_else(Vec::new, |name| models.named(name)));
        }
        _ => return Some(Vec::new()),
    };
    if labels.iter().any(Key::is_unknown) && names.iter().any(|it| it.literal().is_none()) {
        return None;
    }
    let is_in_app = |model: &ClassId| {
        let label = Key::of(models.label(*model).unwrap_or_default());
        labels.iter().any(|it| it.meets(&label))
    };
    let label = if let [only] = &labels[..] { only.literal() } else { None };
    let candidates = names.iter().flat_map(|name| match name.literal() {
        Some(name) => models.meant(label, name),
        None => models.concrete().collect(),
    });
    Some(candidates.filter(is_in_app).collect())
}
