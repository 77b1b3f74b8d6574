//! A call or an override does not fit the signature, or a class cannot have the instance asked of it.

mod overrides;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::callable::{Arguments, Callable, left_abstract};
use super::callees::{Call, Callee, Through, calls_in};
use super::causes::did_you_mean;
use super::faults::reading::Symptom;
use super::faults::{Fault, Focus, Inquiry};
use super::{Draft, contract};
use crate::graph::{FileId, Graph, Sym};
use crate::packet::Cause;

/// A longer signature is not spelled out in each finding.
const MOST_PARAMETERS_SHOWN: usize = 12;

pub fn find(inquiry: &Inquiry<'_, '_>) -> Vec<Draft> {
    let focus = &inquiry.focus;
    let faults = inquiry.brought(&[&focus.recast, &focus.rerouted], |version, files| {
        files.par_iter().flat_map_iter(|file| faults_in(version.graph, *file, focus)).collect()
    });
    let mut histories: FxHashMap<Callee, Option<CalleeHistory<'_>>> = FxHashMap::default();
    let draft = |Fault { site, is_sure, detail, .. }: Fault<Wrong<'_>>| {
        let graph = inquiry.now.graph;
        let (cause, says) = match detail {
            Wrong::Abstract { class, method } => {
                let what =
                    format!("does not implement the abstract `{}`", graph.qualified_name(method));
                let says = format!("makes an instance of `{}`", graph.name(class));
                (is_sure.then(|| inquiry.causes.altered(class, &what))?, says)
            }
            Wrong::Misfit { callee, arguments, says } => {
                let history =
                    histories.entry(callee).or_insert_with(|| CalleeHistory::of(inquiry, callee));
                let CalleeHistory { now, change } = history.as_ref()?;
                match change {
                    Some((old, cause)) if is_sure || old.misfit(&arguments).is_none() => {
                        (cause.clone(), says)
                    }
                    _ if !is_sure || inquiry.was_unseen(site, graph.name(callee.sym())) => {
                        return None;
                    }
                    _ => as_it_stands(inquiry, callee, now, &arguments, says),
                }
            }
        };
        Some(inquiry.draft(site, cause, &says))
    };
    let mut drafts: Vec<Draft> = faults.into_iter().filter_map(draft).collect();
    drafts.extend(overrides::find(inquiry.evidence, inquiry.causes));
    drafts
}

enum Wrong<'a> {
    Misfit { callee: Callee, arguments: Arguments<'a>, says: String },
    Abstract { class: Sym, method: Sym },
}

fn faults_in<'a>(graph: &Graph<'a>, file: FileId, focus: &Focus<'_, '_>) -> Vec<Fault<Wrong<'a>>> {
    let mut callables: FxHashMap<Callee, Option<Callable<'a>>> = FxHashMap::default();
    let mut misfit = |callee: Callee, arguments: &Arguments<'_>| {
        callables
            .entry(callee)
            .or_insert_with(|| callee.callable(graph))
            .as_ref()?
            .misfit(arguments)
    };
    let fault = |call: Call<'a>| {
        let (callee, arguments) = (call.callee, Arguments::of(graph.facts(file), call.arguments));
        let unimplemented = match (callee, call.receiver) {
            (Callee::Class(_), Some((class, Through::Exact))) => left_abstract(graph, class),
            _ => None,
        };
        let (gist, detail) = match unimplemented {
            Some(method) => {
                (graph.name(method).to_owned(), Wrong::Abstract { class: callee.sym(), method })
            }
            None => {
                let says = misfit(callee, &arguments)?;
                let mut others = call.alternatives(graph)?.into_iter();
                others.all(|other| misfit(other, &arguments).is_some()).then_some(())?;
                (says.clone(), Wrong::Misfit { callee, arguments, says })
            }
        };
        Some(Fault { site: call.site, failure: Symptom::CALL, gist, is_sure: true, detail })
    };
    calls_in(graph, file, focus).into_iter().filter_map(fault).collect()
}

struct CalleeHistory<'a> {
    now: Callable<'a>,
    /// What it took at the base and how the change altered that, if it did.
    change: Option<(Callable<'a>, Cause)>,
}

impl<'a> CalleeHistory<'a> {
    fn of(inquiry: &Inquiry<'_, 'a>, callee: Callee) -> Option<Self> {
        let (evidence, causes) = (inquiry.evidence, inquiry.causes);
        let now = callee.callable(&evidence.graph)?;
        let old =
            causes.earlier(callee.sym()).and_then(|it| callee.with(it).callable(evidence.base()));
        let change = old.filter(|old| old.parameters != now.parameters).map(|old| {
            let cause = contract::cause(evidence, causes, &old, &now);
            (old, cause)
        });
        Some(Self { now, change })
    }
}

/// The cause and the message of a new call of what did not change.
fn as_it_stands(
    inquiry: &Inquiry<'_, '_>,
    callee: Callee,
    callable: &Callable<'_>,
    arguments: &Arguments<'_>,
    says: String,
) -> (Cause, String) {
    let what = match callable.parameters.len() {
        0..=MOST_PARAMETERS_SHOWN => format!("takes `{callable}`"),
        _ => "takes other arguments".to_owned(),
    };
    let names = || callable.parameters.iter().map(|slot| slot.name);
    let unknown = arguments.keywords.iter().find(|it| says.ends_with(&format!("keyword `{it}`")));
    let hint = unknown.map(|keyword| did_you_mean(keyword, names())).unwrap_or_default();
    (inquiry.causes.altered(callee.sym(), &what), says + &hint)
}
