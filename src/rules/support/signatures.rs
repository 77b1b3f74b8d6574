//! How a signature changed for its callers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::causes::Causes;
use crate::packet::Cause;
use crate::python::{ParameterKind, SymbolKind};
use crate::semantic::callable::{Callable, Param, Shown};

const MOVED: &str = "moved the parameter";

/// How `old`, of the base, became `new`.
pub fn signature_cause(causes: &Causes<'_, '_>, old: &Callable<'_>, new: &Callable<'_>) -> Cause {
    let evidence = causes.evidence;
    let kinds = [evidence.base().symbol(old.source).kind, evidence.graph.symbol(new.source).kind];
    let broken = broken_parameter(old, new, false);
    // That an optional parameter was added does not tell that it pushed others aside.
    let only_moves = broken.is_some_and(|(_, what)| what == MOVED)
        && new.parameters.iter().all(|it| !it.is_required() || old.parameters.contains(it));
    if kinds == [SymbolKind::Function; 2] && !only_moves {
        return causes.new_signature(old.source, new.source);
    }
    let what = match broken {
        Some((name, what)) => format!("{what} `{name}`"),
        None => "changed its parameters".to_owned(),
    };
    causes.altered(new.source, &what)
}

/// The first parameter through which a call that worked would fail or mean something else.
pub fn broken_parameter<'a>(
    old: &Callable<'a>,
    new: &Callable<'a>,
    by_position: bool,
) -> Option<(&'a str, &'static str)> {
    let mut kept = FxHashSet::default();
    let positional: Vec<&Param<'_>> = new.positional().collect();
    let named = new.parameters.iter().filter(|param| param.is_named());
    let named: FxHashMap<&str, &Param<'_>> = named.map(|param| (param.name, param)).collect();
    let [takes_keywords, takes_positionals] =
        [ParameterKind::Keywords, ParameterKind::Positionals].map(|kind| new.has(kind));
    let is_new = |now: &Param<'_>| old.parameters.iter().all(|was| was.name != now.name);
    let has_gained = new.parameters.iter().any(|it| !it.is_variadic() && is_new(it));
    for (position, was) in old.parameters.iter().enumerate() {
        let in_place = positional.get(position).copied().filter(|_| was.is_positional());
        let is_nameless = was.kind == ParameterKind::PositionalOnly || was.name.starts_with('_');
        let now = match was.kind {
            // `**options` may have been spelled out.
            _ if was.is_variadic() && (new.has(was.kind) || has_gained) => continue,
            _ if was.is_variadic() => None,
            // Callers leave an optional `_cache=None` alone.
            _ if was.name.starts_with('_') && !was.name.starts_with("__") && !was.is_required() => {
                continue;
            }
            _ if was.is_positional() && (by_position || is_nameless) => in_place,
            _ => named.get(was.name).copied(),
        };
        let is_swallowed =
            takes_keywords && (!was.is_positional() || (in_place.is_none() && takes_positionals));
        let what = match now {
            None if was.name.starts_with('_') || (is_swallowed && !was.is_variadic()) => continue,
            None => "lost the parameter",
            Some(now) if was.is_positional() && !now.is_positional() => "now needs a keyword for",
            Some(now) if was.is_positional() && in_place != Some(now) => MOVED,
            Some(now) if now.is_required() && !was.is_required() => "now requires",
            Some(now) if has_new_default(was, now) => "changed the default of",
            Some(now) => {
                kept.insert(now.name);
                continue;
            }
        };
        return Some((was.name, what));
    }
    let added = new.parameters.iter().find(|it| it.is_required() && !kept.contains(&it.name));
    // What came through `*args` or `**kwargs` may have been required all along.
    let added = added.filter(|_| !old.parameters.iter().any(Param::is_variadic));
    added.map(|param| (param.name, "gained a required parameter"))
}

/// A value that was given a name, or the reverse, is taken for the same unless both are known.
fn has_new_default(was: &Param<'_>, now: &Param<'_>) -> bool {
    let Some(((old_digest, old), (new_digest, new))) = was.default.zip(now.default) else {
        return false;
    };
    old_digest != new_digest
        && match (old, new) {
            (Shown::Named(old, _), Shown::Named(new, _)) => old != new,
            (Shown::Named(_, is_unknown), other) | (other, Shown::Named(_, is_unknown)) => {
                // Only numbers and strings go by other names, as `logging.INFO` does.
                matches!(other, Shown::Bare("None" | "True" | "False"))
                    || (!is_unknown && other != Shown::Other)
            }
            (Shown::Bare(old), Shown::Bare(new)) => old.replace('_', "") != new.replace('_', ""),
            _ => old != new || old == Shown::Other,
        }
}
