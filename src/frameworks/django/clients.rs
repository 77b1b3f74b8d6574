//! The code that sets Django up, reads its URLs or sends it a request.

use super::settings::taken_from_url_module;
use super::{REQUEST, SET_UP, URLS};
use crate::frameworks::{Ambient, Effect, Event, ExprRef, Site, Tables, Trigger};
use crate::python::Expr;
use crate::semantic::{FileId, Graph};

pub fn find(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    let mut last = None;
    let words = ["lient", "live_server", "reverse", "resolve", "_application", "django_db"];
    if facts.may_mention_any(&words) {
        for site in &facts.uses {
            let Some(event) = event_of(ExprRef::new(graph, file, site.expr).callee()) else {
                continue;
            };
            if last.replace((site.owner, event)) != Some((site.owner, event)) {
                out.load(Trigger::Site, Effect::Event(event), Site::of_use(graph, file, site));
            }
        }
    }
    if !graph.file(file).is_test_code {
        return;
    }
    let parameters = facts.parameters.iter().map(|it| (it.function, facts.name(it.name)));
    let marked = facts.calls_to(&["usefixtures"]).flat_map(|(site, _, arguments)| {
        arguments.iter().filter_map(|it| Some((site.owner, facts.string(it.value)?)))
    });
    for (owner, name) in parameters.chain(marked) {
        if let Some(event) = event_of_fixture(name) {
            out.load(Trigger::Site, Effect::Event(event), Site::of_symbol(graph, file.sym(owner)));
        }
    }
    // `ROOT_URLCONF=__name__`
    for sym in taken_from_url_module(graph, file) {
        let load =
            Ambient::new(Trigger::Event(URLS), Effect::Value(sym), Site::of_symbol(graph, sym));
        out.ambient.push(load.and(Trigger::TestIn(file)));
    }
}

/// For a dotted name, or any name that it begins with.
fn event_of(expr: ExprRef<'_, '_>) -> Option<Event> {
    let is_from = |part: &str| expr.facts().dotted(expr.id).is_some_and(|it| it.contains(part));
    let is_attribute = matches!(expr.expr(), Expr::Attribute(..));
    Some(match expr.facts().last_name(expr.id)? {
        "client" | "async_client" | "live_server_url" if is_attribute => REQUEST,
        "Client" | "AsyncClient" | "APIClient" | "RequestsClient" if is_from(".test") => REQUEST,
        "get_wsgi_application" | "get_asgi_application" if is_from("django.") => REQUEST,
        "reverse" | "reverse_lazy" | "resolve" | "resolve_url" | "get_resolver"
            if is_from("django.") || is_from("rest_framework.") =>
        {
            URLS
        }
        "django_db" if is_attribute => SET_UP,
        _ => event_of(expr.object()?)?,
    })
}

/// The fixtures of pytest-django.
fn event_of_fixture(name: &str) -> Option<Event> {
    match name {
        "client" | "admin_client" | "async_client" | "live_server" | "django_app" => Some(REQUEST),
        "db" | "transactional_db" | "settings" | "rf" | "admin_user" | "django_user_model" => {
            Some(SET_UP)
        }
        _ => None,
    }
}
