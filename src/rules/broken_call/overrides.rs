//! An override no longer takes what the method that it overrides does.

use crate::evidence::Evidence;
use crate::packet::SymbolChange;
use crate::python::{ParameterKind, SymbolKind};
use crate::rules::Draft;
use crate::rules::support::causes::Causes;
use crate::rules::support::signatures::signature_cause;
use crate::semantic::builtins::is_dunder;
use crate::semantic::callable::{Arguments, Callable, Param};
use crate::semantic::{Graph, Sym};

pub fn find(causes: &Causes<'_, '_>) -> Vec<Draft> {
    let Evidence { graph, changed, .. } = causes.evidence;
    let changed = changed.symbols.iter().filter_map(|diff| match diff.change {
        SymbolChange::Signature => Some(vec![diff.sym()?]),
        SymbolChange::Moved => Some(graph.class(graph.class_id(diff.sym()?)?).members.clone()),
        _ => None,
    });
    let methods = changed.flatten().filter(|sym| graph.symbol(*sym).kind == SymbolKind::Function);
    let pairs = methods.flat_map(|method| overrides_around(graph, method));
    pairs.filter_map(|pair| new_mismatch(causes, pair)).collect()
}

/// `method` with what it overrides and with what overrides it, the overridden one first.
fn overrides_around(graph: &Graph<'_>, method: Sym) -> Vec<[Sym; 2]> {
    let name = graph.name(method);
    let is_not_overridden = name.starts_with("__") && (!is_dunder(name) || name.contains("init"));
    let Some(class) = graph.class_of(method).filter(|_| !is_not_overridden) else {
        return Vec::new();
    };
    let family =
        graph.descendants(class, usize::MAX).unwrap_or_default().into_iter().chain([class]);
    let pair = |class| {
        let own = graph.own_member(graph.class(class).sym, name)?;
        let overridden = graph.definitions(class, name).nth(1)?;
        [overridden, own].contains(&method).then_some([overridden, own])
    };
    family.filter_map(pair).collect()
}

fn new_mismatch(causes: &Causes<'_, '_>, pair: [Sym; 2]) -> Option<Draft> {
    let (evidence, graph) = (causes.evidence, &causes.evidence.graph);
    let [parent, child] = pair.map(|sym| Callable::function(graph, sym, true));
    let (parent, child) = (parent?, child?);
    let fault = mismatch(&parent, &child)?;
    let earlier = |sym| Callable::function(evidence.base(), causes.earlier(sym)?, true);
    let (old_parent, old_child) = (earlier(pair[0])?, earlier(pair[1])?);
    if mismatch(&old_parent, &old_child).is_some() {
        return None;
    }
    let cause = match old_parent.parameters == parent.parameters {
        true => signature_cause(causes, &old_child, &child),
        false => signature_cause(causes, &old_parent, &parent),
    };
    let [overridden, own] = pair.map(|sym| graph.qualified_name(sym));
    let message = format!("`{own}` overrides `{overridden}`, but fails if a caller {fault}");
    Some(Draft::new(cause, graph.location(pair[1]), own, message))
}

/// What is wrong with the shortest or the longest call that `parent` allows, if `child` gets it.
fn mismatch(parent: &Callable<'_>, child: &Callable<'_>) -> Option<String> {
    let call = |is_passed: fn(&Param<'_>) -> bool| {
        let passed = || parent.parameters.iter().filter(|param| is_passed(param));
        let keywords = passed().filter(|param| param.kind == ParameterKind::KeywordOnly);
        Arguments {
            positional: passed().filter(|param| param.is_positional()).count(),
            keywords: keywords.map(|param| param.name).collect(),
            is_open: parent.parameters.iter().any(Param::is_variadic),
        }
    };
    let longest = call(|_| true);
    // An override that takes the same parameters by keyword is as good as most callers need.
    let by_name =
        parent.parameters.iter().filter(|param| !param.is_variadic()).map(|param| param.name);
    let by_name = Arguments { positional: 0, keywords: by_name.collect(), ..longest };
    child
        .bind_error(&call(|param| param.is_required()))
        .or_else(|| child.bind_error(&by_name).and(child.bind_error(&longest)))
}
