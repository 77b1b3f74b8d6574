//! Which call on the old code is which on the new: the same test, function and arguments, and by
//! order only among equals.

use std::hash::Hash;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{deltas, is_literal};
use crate::runtime::{Call, Called, Kind, Value};

pub type Pair<'c> = [&'c Call; 2];

/// `is_public` says of a function whether its objects may be told by their class alone. A private
/// one may be handed other objects by a caller that changed with it.
pub fn pairs<'c>(sides: [&'c Called; 2], is_public: impl Fn(usize) -> bool) -> Vec<Pair<'c>> {
    let count =
        |side: &Called, function| side.counts.iter().find(|it| it.0 == function).map(|it| it.1);
    let is_as_often = |call: &Call| {
        call.route.is_some() || count(sides[0], call.function) == count(sides[1], call.function)
    };
    let (mut pairs, mut rest) = (Vec::new(), [Vec::new(), Vec::new()]);
    let calls = sides.map(|side| Vec::from_iter(&side.calls));
    for [olds, news] in grouped(calls, |call| {
        (call.function, call.route.as_deref().map(without_ids), &call.arguments)
    }) {
        match (olds.first(), news.first()) {
            (Some(old), Some(_)) if olds.len() == news.len() && is_as_often(old) => {
                pairs.extend(in_order(olds, news))
            }
            // A cache was added or dropped. Only a test's first call can be compared, or one that always
            // gives the same.
            (Some(old), Some(new)) => {
                let is_steady =
                    |calls: &[&Call]| calls.iter().all(|it| it.result == calls[0].result);
                let is_pure = old.arguments.iter().all(|it| is_literal(&it.1))
                    && is_steady(&olds)
                    && is_steady(&news);
                if is_pure
                    || (is_public(old.function)
                        && old.route.is_none()
                        && (old.number, new.number) == (1, 1))
                {
                    pairs.push([*old, *new]);
                }
            }
            _ => rest.iter_mut().zip([olds, news]).for_each(|(rest, calls)| rest.extend(calls)),
        }
    }
    // An object that the change gave another attribute is still the same argument.
    rest.iter_mut().for_each(|calls| {
        calls.retain(|it| it.route.is_none() && is_public(it.function) && is_as_often(it))
    });
    let outline = |call: &Call| {
        (
            call.function,
            Vec::from_iter(call.arguments.iter().map(|(name, it)| (name.clone(), outline(it)))),
        )
    };
    for [olds, news] in
        grouped(rest, outline).into_iter().filter(|[olds, news]| olds.len() == news.len())
    {
        pairs.extend(in_order(olds, news));
    }
    pairs.sort_by_key(|[_, new]| (new.route.is_none(), new.function, new.number));
    pairs
}

/// The tests in which each outermost call gives a result, and the same on both sides.
pub fn with_the_same_outcome<'t>(pairs: &[(&'t String, Pair<'_>)]) -> FxHashSet<&'t String> {
    let mut is_same: FxHashMap<&String, bool> = FxHashMap::default();
    for (test, [old, new]) in pairs.iter().filter(|(_, [_, new])| !new.is_inner) {
        let has_result = !matches!(new.result.kind, Kind::Effects | Kind::Unknown)
            && (new.result.kind, &*new.result.text) != (Kind::Atom, "None");
        *is_same.entry(test).or_insert(true) &=
            has_result && deltas(&old.result, &new.result).is_empty();
    }
    is_same.into_iter().filter_map(|(test, is_same)| is_same.then_some(test)).collect()
}

fn grouped<'c, K: Eq + Hash>(
    sides: [Vec<&'c Call>; 2],
    key: impl Fn(&'c Call) -> K,
) -> Vec<[Vec<&'c Call>; 2]> {
    let mut groups: FxHashMap<K, [Vec<&Call>; 2]> = FxHashMap::default();
    for (side, mut calls) in sides.into_iter().enumerate() {
        calls.sort_by_key(|call| call.number);
        calls.into_iter().for_each(|call| groups.entry(key(call)).or_default()[side].push(call));
    }
    groups.into_values().collect()
}

/// The same results in another order are no difference.
fn in_order<'c>(olds: Vec<&'c Call>, mut news: Vec<&'c Call>) -> Vec<Pair<'c>> {
    let (mut pairs, mut unlike) = (Vec::new(), Vec::new());
    // `parser.at_end()` answers from hidden state, and its changed caller may ask at other moments.
    let is_comparable = olds.iter().all(|it| !it.is_inner || it.result == olds[0].result);
    for old in olds {
        match news.iter().position(|new| deltas(&old.result, &new.result).is_empty()) {
            Some(at) => pairs.push([old, news.remove(at)]),
            None => unlike.push(old),
        }
    }
    pairs.extend(unlike.into_iter().zip(news).map(Pair::from).filter(|_| is_comparable));
    pairs
}

/// The value with each object reduced to its class.
fn outline(value: &Value) -> Value {
    let parts = value.parts.iter().filter(|_| value.kind != Kind::Object);
    let kind = if value.kind == Kind::Unknown { Kind::Object } else { value.kind };
    let parts = parts.map(|(key, it)| (key.clone(), outline(it))).collect();
    Value { kind, class: value.class.clone(), text: value.text.clone(), parts }
}

/// A path may hold the random id of what its test has just made.
pub fn without_ids(route: &str) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}")
            .expect("the pattern is valid")
    });
    ID.replace_all(route, "<id>").into_owned()
}
