//! An override no longer takes what the method that it overrides does.

use crate::evidence::Evidence;
use crate::graph::{Graph, Sym};
use crate::packet::SymbolChange;
use crate::python::{ParameterKind, SymbolKind};
use crate::rules::callable::{Arguments, Callable, Slot};
use crate::rules::causes::Causes;
use crate::rules::certainty::is_dunder;
use crate::rules::{Draft, contract};

pub fn find(evidence: &Evidence<'_>, causes: &Causes<'_, '_>) -> Vec<Draft> {
    let graph = &evidence.graph;
    let recast = evidence.changed.symbols.iter().flat_map(|diff| match (diff.change, diff.sym()) {
        (SymbolChange::Signature, Some(sym)) => vec![sym],
        (SymbolChange::Moved, Some(sym)) => {
            graph.class_id(sym).map(|it| graph.class(it).members.clone()).unwrap_or_default()
        }
        _ => Vec::new(),
    });
    let methods = recast.filter(|sym| graph.symbol(*sym).kind == SymbolKind::Function);
    let pairs = methods.flat_map(|method| overrides_around(graph, method));
    pairs.filter_map(|pair| new_mismatch(evidence, causes, pair)).collect()
}

/// `method` with what it overrides and with what overrides it, the overridden one first.
fn overrides_around(graph: &Graph<'_>, method: Sym) -> Vec<[Sym; 2]> {
    let name = graph.name(method);
    let is_own_affair = name.starts_with("__") && (!is_dunder(name) || name.contains("init"));
    let Some(class) = graph.class_of(method).filter(|_| !is_own_affair) else { return Vec::new() };
    let family =
        graph.descendants(class, usize::MAX).unwrap_or_default().into_iter().chain([class]);
    let pair = |class| {
        let own = graph.own_member(graph.class(class).sym, name)?;
        let overridden = graph.definitions(class, name).nth(1)?;
        [overridden, own].contains(&method).then_some([overridden, own])
    };
    family.filter_map(pair).collect()
}

fn new_mismatch(evidence: &Evidence<'_>, causes: &Causes<'_, '_>, pair: [Sym; 2]) -> Option<Draft> {
    let graph = &evidence.graph;
    let [parent, child] = pair.map(|sym| Callable::function(graph, sym, true));
    let (parent, child) = (parent?, child?);
    let fault = mismatch(&parent, &child)?;
    let earlier = |sym| Callable::function(evidence.base(), causes.earlier(sym)?, true);
    let (old_parent, old_child) = (earlier(pair[0])?, earlier(pair[1])?);
    if mismatch(&old_parent, &old_child).is_some() {
        return None;
    }
    let cause = match old_parent.parameters == parent.parameters {
        true => contract::cause(evidence, causes, &old_child, &child),
        false => contract::cause(evidence, causes, &old_parent, &parent),
    };
    let [overridden, own] = pair.map(|sym| graph.qualified_name(sym));
    let message = format!("`{own}` overrides `{overridden}`, but fails if a caller {fault}");
    Some(Draft::new(cause, graph.location(pair[1]), own, message))
}

/// What is wrong with the shortest or the longest call that `parent` allows, if `child` gets it.
fn mismatch(parent: &Callable<'_>, child: &Callable<'_>) -> Option<String> {
    let call = |is_passed: fn(&Slot<'_>) -> bool| {
        let passed = || parent.parameters.iter().filter(|slot| is_passed(slot));
        let keywords = passed().filter(|slot| slot.kind == ParameterKind::KeywordOnly);
        Arguments {
            positional: passed().filter(|slot| slot.is_positional()).count(),
            keywords: keywords.map(|slot| slot.name).collect(),
            is_open: parent.parameters.iter().any(Slot::is_variadic),
        }
    };
    let longest = call(|_| true);
    // An override that takes the same parameters by keyword is as good as most callers need.
    let by_name = parent.parameters.iter().filter(|slot| !slot.is_variadic()).map(|slot| slot.name);
    let by_name = Arguments { positional: 0, keywords: by_name.collect(), ..longest };
    child
        .misfit(&call(|slot| slot.is_required()))
        .or_else(|| child.misfit(&by_name).and(child.misfit(&longest)))
}
