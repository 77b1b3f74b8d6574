//! Models that are named by a string, and the user model.

use super::super::{DjangoProject, REQUEST};
use super::outside_migrations;
use super::registry::Models;
use crate::frameworks::{Codebase, Effect, Event, ExprRef, Site, Tables, Trigger};
use crate::python::{Expr, Setting};
use crate::semantic::origin::is_from;
use crate::semantic::{ClassId, FileId, Key, StringEvaluator};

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
        let keys = StringEvaluator::keys_in(graph, setting);
        let is_user = |model: &ClassId| {
            let has = |name| graph.class_member(*model, name).is_some();
            has("USERNAME_FIELD")
                || has("REQUIRED_FIELDS")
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
    for (site, ..) in facts.calls_to(&FETCHERS) {
        let mut load = |effect| out.load(Trigger::Site, effect, Site::of_use(graph, file, site));
        match fetched(models, ExprRef::new(graph, file, site.expr)) {
            Some(some) => some.iter().for_each(|it| load(Effect::Value(graph.class(*it).sym))),
            None => load(Effect::Event(REGISTRY)),
        }
    }
}

/// The models that a call takes from Django's registry. Absent if it may be any.
fn fetched(models: &Models<'_, '_>, call: ExprRef<'_, '_>) -> Option<Vec<ClassId>> {
    let facts = call.facts();
    let spelled = |expr: Option<ExprRef<'_, '_>>| expr.map_or(vec![Key::unknown()], ExprRef::keys);
    let object = call.object().unwrap_or(call.callee());
    let config = call.at(facts.through_constant(object.id));
    let app = config.argument(0, "app_label").filter(|_| config.name() == "get_app_config");
    let (first, second) = (call.argument(0, "app_label"), call.argument(1, "model_name"));
    let is_registry = || {
        app.is_some()
            || facts.imports.iter().any(|it| facts.name(it.module).starts_with("django.apps"))
            || object.name().contains("apps")
    };
    let (labels, names) = match call.name() {
        "get_model" | "get_registered_model" if second.is_some() => {
            (spelled(first.or(app)), spelled(second))
        }
        "get_model" => match spelled(first) {
            names if names.iter().all(Key::is_unknown) && !is_registry() => return Some(Vec::new()),
            names => (spelled(app), names),
        },
        "get_models" if is_registry() => (spelled(app), spelled(None)),
        // A content type
        "get_by_natural_key" if second.is_some() => (spelled(first), spelled(second)),
        "get" | "filter" => {
            let name = call.keyword("model").and_then(ExprRef::text);
            return Some(name.map_or_else(Vec::new, |name| models.called(None, name)));
        }
        // model_bakery
        "make" | "prepare" | "Recipe" => {
            let name = call.arguments().first().and_then(|it| call.at(it.value).text());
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
