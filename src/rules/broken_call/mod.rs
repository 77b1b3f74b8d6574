//! A call or an override does not fit the signature, or a class cannot have the instance asked of it.

mod overrides;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Draft;
use super::support::causes::did_you_mean;
use super::support::faults::{Fault, FaultSearch, FaultSite};
use super::support::focus::Focus;
use super::support::signatures::signature_cause;
use crate::packet::Cause;
use crate::semantic::bodies::Raises;
use crate::semantic::callable::{Arguments, Callable, left_abstract};
use crate::semantic::callees::{Call, Callee, Dispatch};
use crate::semantic::{FileId, Graph, Sym};

/// A longer signature is not spelled out in each finding.
const MOST_PARAMETERS_SHOWN: usize = 12;

pub fn find(search: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let focus = &search.focus;
    let faults = search.introduced(&[&focus.callees, &focus.imports], |version, files| {
        files.par_iter().flat_map_iter(|file| faults_in(version.graph, *file, focus)).collect()
    });
    let mut histories: FxHashMap<Callee, Option<CalleeHistory<'_>>> = FxHashMap::default();
    let draft = |Fault { site, is_sure, detail, .. }: Fault<Wrong<'_>>| {
        let graph = search.now.graph;
        let (cause, says) = match detail {
            Wrong::Abstract { class, method } => {
                let what =
                    format!("does not implement the abstract `{}`", graph.qualified_name(method));
                let says = format!("makes an instance of `{}`", graph.name(class));
                (is_sure.then(|| search.causes.altered(class, &what))?, says)
            }
            Wrong::Mismatch { callee, arguments, says } => {
                let history =
                    histories.entry(callee).or_insert_with(|| CalleeHistory::of(search, callee));
                let CalleeHistory { now, change } = history.as_ref()?;
                match change {
                    Some((old, cause)) if is_sure || old.bind_error(&arguments).is_none() => {
                        (cause.clone(), says)
                    }
                    _ if !is_sure || search.was_untyped(site, graph.name(callee.sym())) => {
                        return None;
                    }
                    _ => new_call(search, callee, now, &arguments, says),
                }
            }
        };
        Some(search.draft(site, cause, &says))
    };
    let mut drafts: Vec<Draft> = faults.into_iter().filter_map(draft).collect();
    drafts.extend(overrides::find(search.causes));
    drafts
}

enum Wrong<'a> {
    Mismatch { callee: Callee, arguments: Arguments<'a>, says: String },
    Abstract { class: Sym, method: Sym },
}

fn faults_in<'a>(graph: &Graph<'a>, file: FileId, focus: &Focus<'_>) -> Vec<Fault<Wrong<'a>>> {
    let mut callables: FxHashMap<Callee, Option<Callable<'a>>> = FxHashMap::default();
    let mut bind_error = |callee: Callee, arguments: &Arguments<'_>| {
        callables
            .entry(callee)
            .or_insert_with(|| callee.callable(graph))
            .as_ref()?
            .bind_error(arguments)
    };
    let fault = |call: Call<'a>| {
        let (callee, arguments) = (call.callee, Arguments::of(graph.facts(file), call.arguments));
        let unimplemented = match (callee, call.receiver) {
            (Callee::Class(_), Some((class, Dispatch::Exact))) => left_abstract(graph, class),
            _ => None,
        };
        let (gist, detail) = match unimplemented {
            Some(method) => {
                (graph.name(method).to_owned(), Wrong::Abstract { class: callee.sym(), method })
            }
            None => {
                let says = bind_error(callee, &arguments)?;
                let mut others = call.alternatives(graph)?.into_iter();
                others.all(|other| bind_error(other, &arguments).is_some()).then_some(())?;
                (says.clone(), Wrong::Mismatch { callee, arguments, says })
            }
        };
        Some(Fault {
            site: FaultSite::of(file, call.site),
            failure: Raises::CALL,
            gist,
            is_sure: true,
            detail,
        })
    };
    focus.calls_in(graph, file).into_iter().filter_map(fault).collect()
}

struct CalleeHistory<'a> {
    now: Callable<'a>,
    /// What it took at the base and how the change altered that, if it did.
    change: Option<(Callable<'a>, Cause)>,
}

impl<'a> CalleeHistory<'a> {
    fn of(search: &FaultSearch<'_, 'a>, callee: Callee) -> Option<Self> {
        let (evidence, causes) = (search.evidence, search.causes);
        let now = callee.callable(evidence.graph)?;
        let old =
            causes.earlier(callee.sym()).and_then(|it| callee.with(it).callable(evidence.base()));
        let change = old.filter(|old| old.parameters != now.parameters).map(|old| {
            let cause = signature_cause(causes, &old, &now);
            (old, cause)
        });
        Some(Self { now, change })
    }
}

/// The cause and the message of a new call of what did not change.
fn new_call(
    search: &FaultSearch<'_, '_>,
    callee: Callee,
    callable: &Callable<'_>,
    arguments: &Arguments<'_>,
    says: String,
) -> (Cause, String) {
    let what = match callable.parameters.len() {
        0..=MOST_PARAMETERS_SHOWN => format!("takes `{callable}`"),
        _ => "takes other arguments".to_owned(),
    };
    let names = || callable.parameters.iter().map(|param| param.name);
    let unknown = arguments.keywords.iter().find(|it| says.ends_with(&format!("keyword `{it}`")));
    let hint = unknown.map(|keyword| did_you_mean(keyword, names())).unwrap_or_default();
    (search.causes.altered(callee.sym(), &what), says + &hint)
}
