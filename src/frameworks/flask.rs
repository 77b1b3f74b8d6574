//! Flask: its routes, the endpoints that name them, and the templates that it renders.

use super::bases::among;
use super::http::routers::{Routers, Style};
use super::templates::{self, TEMPLATE};
use super::{Codebase, Entry, Kind, Site, Tables};
use crate::python::Item;
use crate::semantic::{FileId, Graph, Key};

const ENDPOINT: Kind = Kind { noun: "endpoint", must_exist: true };

const STYLE: Style = Style {
    packages: &["flask", "quart", "apiflask", "flask_smorest"],
    applications: &["Flask", "Quart", "APIFlask"],
    routers: &["Blueprint", "APIBlueprint"],
    prefix: "url_prefix",
    include: "register_blueprint",
    replaces_prefix: true,
    adders: &[("add_url_rule", 2, "view_func")],
    implies_methods: true,
    ignores_slash: false,
    contract: None,
};

/// Extensions that add no endpoint.
const WITHOUT_VIEWS: &str = "sqlalchemy migrate login wtf mail cors caching babel moment bcrypt \
    jwt_extended limiter marshmallow session socketio talisman httpauth compress bootstrap";

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    if !codebase.uses(STYLE.packages) {
        return;
    }
    let graph = codebase.graph;
    templates::add_table(codebase, out);
    let routers = Routers::read(codebase, &STYLE);
    routers.add_to(out, |declared, mounted, address, out| {
        let name = given_name(graph, declared.file, declared.arguments)
            .or(declared.function.map(|it| Key::of(graph.name(it))));
        let key = mounted.names.then(&name.unwrap_or_else(Key::unknown));
        if let Some(name) = key.literal() {
            out.name_path(name, &address.key);
        }
        let entry = Entry::new(ENDPOINT, key, declared.site.clone());
        out.entries.push(Entry { handler: declared.function, ..entry });
    });
    let static_files = Key::unknown().then(&Key::of("static"));
    out.outside.push((ENDPOINT, static_files));
    // Extensions add blueprints and views of their own.
    let extensions: Vec<&str> =
        codebase.packages().filter_map(|it| it.strip_prefix("flask_")).collect();
    if !routers.is_whole
        || extensions.iter().any(|it| !among(WITHOUT_VIEWS, it))
        || out.entries_of(ENDPOINT).next().is_none()
    {
        out.open.push((ENDPOINT, Key::unknown()));
    }
    out.outside.extend(extensions.iter().map(|it| (TEMPLATE, Key::starting(it))));

    codebase.scan(&codebase.importers(STYLE.packages), out, |file, out| in_code(graph, file, out));
    in_templates(codebase, out);
}

fn in_code(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let (facts, evaluator) = (graph.facts(file), graph.strings(file));
    let askers = ["url_for", "render_template", "stream_template"];
    for (site, callee, arguments) in facts.calls_to(&askers) {
        let name = facts.last_name(callee).unwrap_or_default();
        let is_ours =
            STYLE.packages.iter().any(|it| facts.is_named(callee, &format!("{it}.{name}")));
        let Some(first) = arguments.first().filter(|_| is_ours) else { continue };
        let site = Site::of_use(graph, file, site);
        if name == "url_for" {
            for key in evaluator.keys(first.value) {
                ask_for_endpoint(key, site.clone(), out);
            }
        } else {
            templates::render(&evaluator, first.value, &site, out);
        }
    }
}

fn in_templates(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    for (path, text) in templates::texts(codebase) {
        for tag in templates::tags(&text) {
            let calls = tag
                .text
                .match_indices("url_for(")
                .filter(|(at, _)| !tag.text[..*at].ends_with(['.', '_']));
            for name in
                calls.filter_map(|(at, call)| templates::quoted(&tag.text[at + call.len()..]))
            {
                ask_for_endpoint(Key::of(name), Site::in_text(path, tag.line), out);
            }
        }
    }
}

/// `endpoint="index"`, the second argument of `add_url_rule`, or `View.as_view("index")`.
fn given_name(graph: &Graph<'_>, file: FileId, arguments: &[Item]) -> Option<Key> {
    let facts = graph.facts(file);
    let stated =
        facts.argument(arguments, 1, "endpoint").filter(|it| !facts.is_literal(*it, "None"));
    let of_view = || {
        let view = facts.through_constant(facts.argument(arguments, 2, "view_func")?);
        facts.argument(facts.uncalled(view).1, 0, "name")
    };
    let literal = graph.strings(file).literal(stated.or_else(of_view)?);
    Some(literal.map_or_else(Key::unknown, |name| Key::of(&name)))
}

/// `.index` is in the blueprint of whichever request is being served.
fn ask_for_endpoint(key: Key, site: Site, out: &mut Tables) {
    if key.start().starts_with('.') {
        out.invoke_tolerantly(ENDPOINT, Key::unknown().then(&key), site);
    } else {
        out.invoke(ENDPOINT, key, site);
    }
}
