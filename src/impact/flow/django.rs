//! What Django does with a project's settings, apps and URLs.

use super::{Edges, Lead, Node, Verb};
use crate::graph::FileId;
use crate::links::django::Purpose;
use crate::links::{Link, Links};
use crate::python::{Expr, ExprId, Facts};

pub fn add(links: &Links, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let (set_up, request) =
        (out.lead_from(Node::Django).guess(), out.lead_from(Node::Request).guess());
    out.add(request, Node::Django);
    for &file in &links.django_settings {
        out.add(set_up.at(file, 1, Verb::Loads), Node::Run(file.module()));
        let facts = graph.facts(file);
        for setting in facts.symbol_ids().map(|id| file.sym(id)) {
            let (name, line) = (graph.name(setting), graph.symbol(setting).line);
            let Some(purpose) = Purpose::of(name) else { continue };
            let reader = if purpose == Purpose::Requests { request } else { set_up };
            out.add_value(reader.at(file, line, Verb::Uses), setting);
            // `settings.NAME`
            out.nodes
                .name(name)
                .into_iter()
                .for_each(|name| out.add_value(Lead::silent(name), setting));
        }
    }
}

/// From a setting to what it names.
pub fn add_setting(lead: Lead, link: &Link, out: &mut Edges<'_, '_>) {
    let lead = match link.purpose {
        Purpose::Apps => return add_app(lead, link.to.file, out),
        Purpose::Requests => lead.guarded_by(out.id(Node::Request)),
        Purpose::Other => lead,
    };
    out.add_handed_over(lead, &link.to);
}

/// Code that imports Django is taken to depend on its being set up.
pub fn add_import(file: FileId, out: &mut Edges<'_, '_>) {
    let facts = out.graph.facts(file);
    let is_django = |module: &str| {
        ["django", "rest_framework", "ninja"]
            .contains(&module.split('.').next().unwrap_or_default())
    };
    if let Some(import) = facts
        .imports
        .iter()
        .find(|import| import.level == 0 && is_django(facts.name(import.module)))
    {
        out.add(
            out.lead_from(Node::Run(file.module())).at(file, import.line, Verb::Uses).guess(),
            Node::Django,
        );
    }
}

/// A test client, or asking for a URL.
pub fn add_client(lead: Lead, facts: &Facts, mut expr: ExprId, out: &mut Edges<'_, '_>) {
    loop {
        let is_from = |part: &str| facts.dotted(expr).is_some_and(|dotted| dotted.contains(part));
        let sends = match facts.last_name(expr) {
            Some("client" | "async_client" | "live_server_url") => {
                matches!(facts.expr(expr), Expr::Attribute(..))
            }
            Some("Client" | "AsyncClient" | "APIClient" | "RequestsClient") => is_from(".test"),
            Some(
                "reverse"
                | "resolve"
                | "get_resolver"
                | "get_wsgi_application"
                | "get_asgi_application",
            ) => is_from("django."),
            _ => false,
        };
        if sends {
            return out.add(lead.guess(), Node::Request);
        }
        let Expr::Attribute(object, _) = facts.expr(expr) else { return };
        expr = object;
    }
}

/// The node that one of pytest-django's fixtures stands for.
pub fn builtin_fixture(name: &str) -> Option<Node> {
    match name {
        "client" | "admin_client" | "async_client" | "live_server" | "django_app" => {
            Some(Node::Request)
        }
        "db" | "transactional_db" | "settings" | "rf" | "admin_user" | "django_user_model" => {
            Some(Node::Django)
        }
        _ => None,
    }
}

/// Django imports an app's models, admin and configuration, and runs its migrations.
fn add_app(lead: Lead, entry: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let folder = crate::path::folder_of(graph.path(entry));
    for file in graph.files_under(folder) {
        let inside = graph.path(file).relative_to(folder).unwrap_or_default();

        if inside == "apps.py" || inside.starts_with("migrations/") {
            out.add(lead.guess(), Node::Whole(file));
        } else if !matches!(
            inside,
            "__init__.py" | "models.py" | "models/__init__.py" | "admin.py" | "admin/__init__.py"
        ) {
            continue;
        }
        out.add(lead, Node::Run(file.module()));
    }
}
