//! The code that sets Django up, reads its URLs or sends it a request.

use super::settings::taken_from_url_module;
use super::{REQUEST, SET_UP, URLS};
use crate::frameworks::{Ambient, Codebase, Effect, Event, Site, Tables, Trigger};
use crate::graph::{FileId, Graph};
use crate::python::{Expr, ExprId, Facts};

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    codebase.scan(&codebase.files(), out, |file, out| in_file(graph, file, out));
}

fn in_file(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    let mut last = None;
    let words = ["lient", "live_server", "reverse", "resolve", "_application", "django_db"];
    if facts.may_mention_any(&words) {
        for site in &facts.uses {
            let Some(event) = set_going_by(facts, facts.uncalled(site.expr).0) else { continue };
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
        if let Some(event) = set_going_by_fixture(name) {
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

fn set_going_by(facts: &Facts, mut expr: ExprId) -> Option<Event> {
    loop {
        let is_from = |part: &str| facts.dotted(expr).is_some_and(|dotted| dotted.contains(part));
        let is_attribute = matches!(facts.expr(expr), Expr::Attribute(..));
        match facts.last_name(expr)? {
            "client" | "async_client" | "live_server_url" if is_attribute => return Some(REQUEST),
            "Client" | "AsyncClient" | "APIClient" | "RequestsClient" if is_from(".test") => {
                return Some(REQUEST);
            }
            "get_wsgi_application" | "get_asgi_application" if is_from("django.") => {
                return Some(REQUEST);
            }
            "reverse" | "reverse_lazy" | "resolve" | "resolve_url" | "get_resolver"
                if is_from("django.") || is_from("rest_framework.") =>
            {
                return Some(URLS);
            }
            "django_db" if is_attribute => return Some(SET_UP),
            _ => {}
        }
        let Expr::Attribute(object, _) = facts.expr(expr) else { return None };
        expr = object;
    }
}

/// The fixtures of pytest-django.
fn set_going_by_fixture(name: &str) -> Option<Event> {
    match name {
        "client" | "admin_client" | "async_client" | "live_server" | "django_app" => Some(REQUEST),
        "db" | "transactional_db" | "settings" | "rf" | "admin_user" | "django_user_model" => {
            Some(SET_UP)
        }
        _ => None,
    }
}
