//! The routes of FastAPI and Starlette.

mod contract;
mod declared;
mod lifespan;
mod models;

use super::decorators::Registration;
use super::http::routers::{Mount, Router, Routers, Style};
use super::{Codebase, Tables};
use crate::python::{Expr, ExprId};
use crate::semantic::{FileId, Key, Target};

const STYLE: Style = Style {
    packages: &["fastapi", "starlette"],
    applications: &["FastAPI", "Starlette"],
    routers: &["APIRouter", "Router", "InferringRouter"],
    prefix: "prefix",
    include: "include_router",
    replaces_prefix: false,
    adders: &[
        ("add_api_route", 1, "endpoint"),
        ("add_route", 1, "route"),
        ("add_api_websocket_route", 1, "endpoint"),
        ("add_websocket_route", 1, "route"),
    ],
    implies_methods: false,
    ignores_slash: true,
    contract: Some(contract::of),
};

/// How deep lists of routes are followed into each other.
const DEEPEST: u8 = 5;

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    if !codebase.uses(STYLE.packages) {
        return;
    }
    let graph = codebase.graph;
    lifespan::find(codebase, out);
    let mut routers = Routers::read(codebase, &STYLE);
    for file in codebase.importers(STYLE.packages) {
        let facts = graph.facts(file);
        for (site, _, arguments) in facts.calls() {
            if let Some(root) = facts.keyword(arguments, "root_path") {
                routers.root_paths.extend(graph.strings(file).keys(root));
            }
            let Some(routes) = facts.keyword(arguments, "routes") else { continue };
            let owner = file.sym(site.owner);
            let variable = Some(owner).filter(|it| graph.symbol(*it).value == site.expr);
            let router = routers.router_in(file, site.expr, variable);
            if router != Router::Unknown {
                read_list(&mut routers, router, &Key::default(), (file, routes), DEEPEST);
            }
        }
    }
    routers.root_paths.sort_unstable();
    routers.root_paths.dedup();
    routers.root_paths.retain(|it| !it.raw().trim_matches('/').is_empty());
    routers.add_to(out, |declared, _, address, out| {
        let facts = graph.facts(declared.file);
        let given = facts.keyword(declared.arguments, "name").and_then(|it| facts.string(it));
        if let Some(name) = given.or(declared.function.map(|it| graph.name(it))) {
            out.name_path(name, &address.key);
        }
    });
}

/// Starlette's `[Route(...), Mount(...)]`.
fn read_list(
    routers: &mut Routers<'_, '_>,
    router: Router,
    prefix: &Key,
    (file, expr): (FileId, ExprId),
    depth: u8,
) {
    let (graph, facts) = (routers.graph, routers.graph.facts(file));
    let (callee, arguments) = facts.uncalled(expr);
    match (facts.expr(expr), facts.last_name(callee), graph.resolve(file, expr)) {
        (.., Target::Symbol(sym)) if depth > 0 => {
            read_list(routers, router, prefix, (sym.file, graph.symbol(sym).value), depth - 1);
        }
        (Expr::Sequence(items) | Expr::Join(items), ..) => {
            for item in facts.items(items) {
                read_list(routers, router, prefix, (file, item.value), depth);
            }
        }
        (Expr::Spread(inner), ..) => read_list(routers, router, prefix, (file, inner), depth),
        (Expr::Either(a, b), ..) => {
            [a, b].into_iter().for_each(|it| read_list(routers, router, prefix, (file, it), depth));
        }
        (Expr::Call(..), Some("Route" | "APIRoute" | "WebSocketRoute"), _) => {
            let Some(site) = facts.uses.iter().find(|site| site.expr == expr) else { return };
            let handler =
                facts.argument(arguments, 1, "endpoint").and_then(|it| routers.handler(file, it));
            routers.declare(router, prefix, Registration::new(graph, file, site, handler));
        }
        (Expr::Call(..), Some("Mount"), _) => {
            let own =
                graph.strings(file).keys(facts.argument(arguments, 0, "path").unwrap_or_default());
            let paths = own.iter().map(|path| prefix.then(path));
            if let Some(routes) = facts.keyword(arguments, "routes") {
                return paths.for_each(|it| read_list(routers, router, &it, (file, routes), depth));
            }
            let child =
                routers.router(file, facts.argument(arguments, 1, "app").unwrap_or_default());
            let (prefixes, is_in_tests) = (Some(paths.collect()), graph.file(file).is_test_code);
            let mount =
                Mount { parent: router, prefixes, name: None, is_in_tests, dependencies: None };
            routers.mounts.entry(child).or_default().push(mount);
        }
        _ => routers.is_whole = false,
    }
}
