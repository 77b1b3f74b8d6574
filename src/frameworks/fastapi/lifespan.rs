//! What an application does when it starts and stops. A test client runs it only inside `with`.

use crate::frameworks::codebase::in_order;
use crate::frameworks::decorators;
use crate::frameworks::{Codebase, Entry, Kind, Site, Tables};
use crate::python::{Expr, ExprId, SymbolKind, Use};
use crate::semantic::origin::symbol_named;
use crate::semantic::{FileId, Graph, Key, Value};
use crate::text::is_among;

const LIFESPAN: Kind = Kind { noun: "lifespan", must_exist: false };

/// Other ways to start an application.
const STARTERS: &str = "uvicorn hypercorn granian LifespanManager lifespan_context __enter__ \
    enter_context from_asgi";

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let (graph, files) = (codebase.graph, codebase.mentioning(&["lifespan", "on_event"]));
    let mut handlers = Vec::new();
    for it in decorators::find(graph, &files, &["on_event"], |_, _| false) {
        let stage = it.arguments.first().and_then(|first| graph.facts(it.file).string(first.value));
        let handler = it.function.filter(|_| matches!(stage, Some("startup" | "shutdown")));
        handlers.push((handler, it.site));
    }
    for file in files {
        let facts = graph.facts(file);
        for (site, _, arguments) in facts.calls_to(&["FastAPI", "Starlette"]) {
            let handler =
                facts.keyword(arguments, "lifespan").and_then(|it| symbol_named(graph, file, it));
            handlers.push((handler, Site::of_use(graph, file, site)));
        }
    }
    for (handler, site) in handlers {
        if let Some(handler) = handler.filter(|it| graph.symbol(*it).kind == SymbolKind::Function) {
            let entry = Entry::new(LIFESPAN, Key::of(graph.name(handler)), site);
            out.entries
                .push(Entry { is_exclusive: true, ..entry.handled_by(handler).once_imported() });
        }
    }
    if out.entries_of(LIFESPAN).next().is_none() {
        return;
    }
    let starting = codebase.mentioning(&Vec::from_iter(STARTERS.split(' ').chain(["TestClient"])));
    let files = in_order([starting, codebase.test_files()].concat());
    codebase.scan(&files, out, |file, out| add_starts(codebase, file, out));
}

fn add_starts(codebase: &Codebase<'_, '_>, file: FileId, out: &mut Tables) {
    let (graph, facts) = (codebase.graph, codebase.graph.facts(file));
    let names_starter = |site: &&Use| {
        let named = facts.uncalled(site.expr).0;
        let dotted = facts.dotted(named).unwrap_or_default();
        let words = [facts.string(named), facts.last_name(named), dotted.split('.').next()];
        words.into_iter().flatten().any(|word| is_among(STARTERS, word))
    };
    for site in facts.uses.iter().filter(names_starter) {
        out.invoke(LIFESPAN, Key::unknown(), Site::of_use(graph, file, site));
    }
    // Facts do not show a `with`.
    let text = codebase.text(graph.path(file)).unwrap_or_default();
    let mut is_in_head = false;
    for (line, code) in (1..).zip(text.lines().map(|it| it.split('#').next().unwrap_or(it).trim()))
    {
        is_in_head |= code.starts_with("with ") || code.starts_with("async with ");
        if !is_in_head {
            continue;
        }
        is_in_head = !code.contains(':');
        let is_bare_name = !code.contains(['(', ')', '=', '"']);
        if is_bare_name
            || facts
                .calls()
                .any(|(site, ..)| site.line == line && makes_client(graph, file, site.expr))
        {
            let mut site = Site::of_symbol(graph, file.sym(facts.symbol_at(line)));
            site.at.line = line;
            out.invoke(LIFESPAN, Key::unknown(), site);
        }
    }
}

fn makes_client(graph: &Graph<'_>, file: FileId, call: ExprId) -> bool {
    let is_named_so = |file, expr| {
        let facts = graph.facts(file);
        facts.alternatives(expr).into_iter().any(|it| {
            matches!(facts.expr(it), Expr::Call(callee, _)
                if facts.last_name(callee).is_none_or(|name| name.to_lowercase().contains("client")))
        })
    };
    is_named_so(file, call)
        || matches!(graph.value(file, graph.facts(file).uncalled(call).0), Value::Function(maker)
            if is_named_so(maker.file, graph.symbol(maker).result))
}
