//! Listeners and log handlers that a function attaches while a module is imported. They outlive the call.

use rustc_hash::FxHashSet;

use super::{Ambient, Codebase, Effect, Site, Tables, Trigger};
use crate::python::{Expr, ExprId, Item, Role, Setting, Sieve, SymbolKind};
use crate::semantic::origin::{maker_of, origin};
use crate::semantic::{FileId, Graph, Sym, Target, Value};

const PACKAGES: [&str; 6] = ["sqlalchemy", "django", "blinker", "celery", "flask", "sqlmodel"];

/// How many functions may stand between an import and the one that attaches.
const MOST_CALLS: usize = 3;

/// A function, and a listener that calling it attaches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Attaching {
    function: Sym,
    listener: Sym,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let mut words = Vec::new();
    if codebase.uses(&PACKAGES) {
        words.extend(["listen", "listens_for", "connect", "connect_via", "receiver", "compiles"]);
    }
    if codebase.uses(&["logging"]) {
        words.extend(["fileConfig", "dictConfig"]);
    }
    let (mut pending, sieve) = (Vec::new(), Sieve::of(words));
    for (found, loads) in graph.map_files(|file| in_file(graph, file, sieve)) {
        pending.extend(found);
        out.ambient.extend(loads);
    }
    let mut seen: FxHashSet<Attaching> = pending.iter().copied().collect();
    for _ in 0..MOST_CALLS {
        let functions = pending.iter().map(|it| it.function);
        let functions = functions.filter(|it| !graph.is_named_as_test(*it)).collect();
        let mut callers = Vec::new();
        for call in graph.calls_of(&functions) {
            let owner = call.file.sym(call.site.owner);
            for &Attaching { function, listener } in
                pending.iter().filter(|it| it.function == call.function)
            {
                // Whoever reads the result gets to all of the function anyway.
                let is_read =
                    listener == function && graph.symbol(owner).kind == SymbolKind::Variable;
                if call.site.setting.contains(Setting::DEFERRED) {
                    callers.push(Attaching { function: owner, listener });
                } else if !is_read && graph.symbol(owner).kind != SymbolKind::Main {
                    let site = Site::of_use(graph, call.file, call.site);
                    out.load(Trigger::Runs(call.file.module()), Effect::Value(listener), site);
                }
            }
        }
        callers.retain(|it| seen.insert(*it));
        pending = callers;
    }
}

fn in_file(graph: &Graph<'_>, file: FileId, sieve: Sieve) -> (Vec<Attaching>, Vec<Ambient>) {
    let facts = graph.facts(file);
    let (mut found, mut loads) = (Vec::new(), Vec::new());
    let uses = facts.sifted(sieve);
    for (site, ..) in uses.filter(|(it, named, _)| it.role == Role::Decorator || *named != it.expr)
    {
        let ((callee, arguments), owner) = (facts.uncalled(site.expr), file.sym(site.owner));
        if !attaches(graph, file, callee) {
            continue;
        }
        if site.setting.contains(Setting::DEFERRED) {
            // A listener that is defined inside the function is a part of it.
            let listener = listener_among(graph, file, arguments).unwrap_or(owner);
            found.push(Attaching { function: owner, listener });
        } else if matches!(facts.last_name(callee), Some("compiles" | "fileConfig"))
            && graph.symbol(owner).kind != SymbolKind::Main
        {
            let (when, site) = (Trigger::Runs(file.module()), Site::of_use(graph, file, site));
            loads.push(Ambient::new(when, Effect::Value(owner), site));
        }
    }
    (found, loads)
}

fn attaches(graph: &Graph<'_>, file: FileId, callee: ExprId) -> bool {
    let facts = graph.facts(file);
    let comes_from = |expr, words: &[&str]| {
        origin(graph, file, expr).is_some_and(|it| words.iter().any(|word| it.contains(word)))
    };
    match (facts.last_name(callee), facts.expr(callee)) {
        (Some("listen" | "listens_for" | "compiles"), _) => {
            comes_from(callee, &["event", "sqlalchemy."])
        }
        (Some("fileConfig" | "dictConfig"), _) => comes_from(callee, &["logging."]),
        (Some("receiver"), _) => comes_from(callee, &["dispatch."]),
        (Some("connect" | "connect_via"), Expr::Attribute(signal, _)) => {
            match graph.resolve(file, signal) {
                Target::Symbol(sym) => {
                    maker_of(graph, sym).is_some_and(|it| it.to_lowercase().ends_with("signal"))
                }
                _ => comes_from(signal, &["signals.", "flask."]),
            }
        }
        _ => false,
    }
}

fn listener_among(graph: &Graph<'_>, file: FileId, arguments: &[Item]) -> Option<Sym> {
    arguments.iter().find_map(|it| match graph.value(file, it.value) {
        Value::Function(function) => Some(function),
        _ => None,
    })
}
