//! The routes of FastAPI and Starlette.

mod contract;
mod lifespan;

use super::http::routers::{Declared, Mount, Router, Routers, Style};
use super::{Codebase, Key, Site, Speller, Tables};
use crate::graph::{FileId, Target};
use crate::python::{Expr, ExprId};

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
            let Some(routes) = facts.keyword(arguments, "routes") else { continue };
            let owner = file.sym(site.owner);
            let variable = Some(owner).filter(|it| graph.symbol(*it).value == site.expr);
            let router = routers.router_in(file, site.expr, variable);
            if router != Router::Unknown {
                read_list(&mut routers, router, &Key::default(), (file, routes), DEEPEST);
            }
        }
    }
    routers.add_to(out, |declared, _, address, out| {
        let given = declared.site.owner.and_then(|owner| {
            let facts = graph.facts(owner.file);
            facts.string(facts.keyword(declared.arguments, "name")?)
        });
        if let Some(name) = given.or(declared.handler.map(|it| graph.name(it))) {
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
    let paths = || {
        let own = Speller::new(graph, file)
            .keys(facts.argument(arguments, 0, "path").unwrap_or_default());
        own.iter().map(|path| prefix.then(path)).collect::<Vec<_>>()
    };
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
            let methods =
                facts.keyword(arguments, "methods").map_or(Vec::new(), |it| facts.strings(it));
            let site = Site::of_use(graph, file, site);
            routers.declared.push(Declared {
                router,
                site,
                paths: paths(),
                methods,
                handler,
                arguments,
            });
        }
        (Expr::Call(..), Some("Mount"), _) => match facts.keyword(arguments, "routes") {
            Some(routes) => {
                paths().iter().for_each(|it| read_list(routers, router, it, (file, routes), depth))
            }
            None => {
                let child =
                    routers.router(file, facts.argument(arguments, 1, "app").unwrap_or_default());
                let is_in_tests = graph.file(file).is_test_code;
                let mount =
                    Mount { parent: router, prefixes: Some(paths()), name: None, is_in_tests };
                routers.mounts.entry(child).or_default().push(mount);
            }
        },
        _ => routers.is_whole = false,
    }
}
