//! A coroutine is dropped, or taken for its result.

use rayon::prelude::*;

use super::Draft;
use super::support::faults::{Fault, FaultSearch, FaultSite};
use super::support::focus::Focus;
use super::support::version::TreeVersion;
use crate::packet::{Cause, Location};
use crate::python::{Expr, ExprId, Facts, Traits};
use crate::semantic::bodies::{Misuse, Raises, ResultUse};
use crate::semantic::callable::{Callable, is_async};
use crate::semantic::callees::{Call, Callee};
use crate::semantic::{FileId, Graph, Sym, Value};
use crate::text::is_among;

/// The standard library's coroutine functions, in `asyncio`.
const STANDARD: &str = "create_subprocess_exec create_subprocess_shell open_connection sleep
    start_server to_thread wait wait_for";

pub fn find(search: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let focus = &search.focus;
    let faults = search.introduced(&[&focus.callees, &focus.imports], |version, files| {
        files.par_iter().flat_map_iter(|file| faults_in(version, *file, focus)).collect()
    });
    let graph = search.now.graph;
    let draft = |Fault { site, is_sure, gist: name, detail: (function, misuse), .. }| {
        let was_plain = |sym| {
            let earlier = search.causes.earlier(sym);
            earlier.is_some_and(|it| !gives_coroutine(search.evidence.base(), it))
        };
        let cause = match function {
            Some(sym) if is_async(graph, sym) && was_plain(sym) => {
                search.causes.altered(sym, "became async")
            }
            _ if !is_sure || search.was_untyped(site, &name) => return None,
            Some(sym) => search.causes.altered(sym, "gives a coroutine"),
            None => Cause {
                says: format!("`{name}` gives a coroutine"),
                subject: format!("{}.{name}", graph.module_name(site.file)),
                at: Location::new(graph.path(site.file), site.line),
            },
        };
        let says = match misuse {
            Misuse::Dropped => format!("does not await `{name}`, which therefore never runs"),
            Misuse::Shown | Misuse::Used => {
                format!("uses the result of `{name}` without awaiting it")
            }
            Misuse::Returned => format!("returns the coroutine of `{name}`, and not its result"),
        };
        Some(search.draft(site, cause, &says))
    };
    faults.into_iter().filter_map(draft).collect()
}

/// Each has the function, if it is a symbol of the project.
fn faults_in(
    version: &TreeVersion<'_, '_>,
    file: FileId,
    focus: &Focus<'_>,
) -> Vec<Fault<(Option<Sym>, Misuse)>> {
    let (graph, facts) = (version.graph, version.graph.facts(file));
    let fault = |site, name: &str, function, misuse| {
        let gist = name.to_owned();
        Fault { site, failure: Raises::AWAIT, gist, is_sure: true, detail: (function, misuse) }
    };
    let misuse = |site: FaultSite, function| {
        let name = spelling(facts, function)?;
        let ResultUse::Misused(misuse) = version.reading(file)?.results.of_call(site.line, name)
        else {
            return None;
        };
        Some((name, misuse))
    };
    let is_coroutine = |callee: &Callee| matches!(callee, Callee::Function { sym, .. } if gives_coroutine(graph, *sym));
    let of_project = |call: Call<'_>| {
        is_coroutine(&call.callee).then_some(())?;
        let site = FaultSite::of(file, call.site);
        let (name, misuse) = misuse(site, call.function)?;
        let is_sure = call.alternatives(graph)?.iter().all(is_coroutine);
        is_sure.then(|| fault(site, name, Some(call.callee.sym()), misuse))
    };
    let mut found: Vec<_> =
        focus.calls_in(graph, file).into_iter().filter_map(of_project).collect();
    if !focus.changed.contains(&file) {
        return found;
    }
    let standard = facts.calls().filter(|(_, function, _)| {
        let name = facts.last_name(*function).filter(|name| is_among(STANDARD, name));
        name.is_some_and(|name| facts.dotted(*function) == Some(format!("asyncio.{name}")))
    });
    for (site, function, _) in standard {
        let site = FaultSite::of(file, site);
        found.extend(misuse(site, function).map(|(name, misuse)| fault(site, name, None, misuse)));
    }
    let owners = version.owners(file);
    for (line, name, misuse) in version.reading(file).iter().flat_map(|it| &it.results.local) {
        let site = FaultSite::new(file, owners(*line), *line);
        found.push(fault(site, name, None, *misuse));
    }
    found
}

/// The last name of a callee as the call writes it.
fn spelling(facts: &Facts, function: ExprId) -> Option<&str> {
    match facts.expr(function) {
        Expr::Symbol(symbol) => Some(facts.name(facts.symbol(symbol).name)),
        _ => facts.last_name(function),
    }
}

/// It is an `async def`, or a plain one that only returns the call of one.
fn gives_coroutine(graph: &Graph<'_>, function: Sym) -> bool {
    let passed_on = || {
        let Expr::Call(callee, _) = graph.facts(function.file).expr(graph.symbol(function).result)
        else {
            return false;
        };
        matches!(graph.value(function.file, callee), Value::Function(inner)
            if is_as_written(graph, inner) && is_async(graph, inner))
    };
    is_as_written(graph, function) && (is_async(graph, function) || passed_on())
}

fn is_as_written(graph: &Graph<'_>, function: Sym) -> bool {
    Callable::function(graph, function, true).is_some()
        && !graph.symbol(function).traits.contains(Traits::GENERATOR)
        && !graph.facts(function.file).has_decorator(function.id, "asynccontextmanager")
}
