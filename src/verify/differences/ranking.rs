//! Which of the differences are news, and in which order.

use std::collections::BTreeSet;

use super::value::{Delta, Turn};
use crate::packet::DifferenceOrigin::{self, FailingTest, Variation};
use crate::packet::digest::grouped;
use crate::verify::functions::Function;

const ACCIDENTS: [&str; 6] =
    ["AttributeError", "ConnectionError", "IndexError", "KeyError", "NameError", "TypeError"];

/// A call whose result differed, before a control has shown that it does so every time.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub function: usize,
    pub test: String,
    pub origin: DifferenceOrigin,
    pub call: String,
    pub imports: Vec<String>,
    pub is_route: bool,
    /// The seed's id and the variation's label.
    pub variation: Option<(usize, String)>,
    pub deltas: Vec<Delta>,
}

/// What kind of difference it is, whatever the values: `.items[].price`, an `int` and now a `float`.
fn shape(function: usize, delta: &Delta) -> (usize, String, Turn, &[String]) {
    // What it gave before matters little once it raises.
    let classes = &delta.classes[usize::from(delta.turn == Turn::NowFails)..];
    (function, delta.path.replace(|c: char| c.is_ascii_digit(), ""), delta.turn, classes)
}

/// Leaves the news, best first, and then what only illustrates a failing test. `mentions` says
/// whether the source of a test has a name.
pub fn rank(
    all: &[Candidate],
    functions: &[Function<'_>],
    mentions: impl Fn(&str, &str) -> bool,
) -> Vec<Candidate> {
    // A test may fail for another reason, and call the function only in passing. That does not make
    // a new type or a new exception meant.
    let is_in_passing = |it: &Candidate| {
        it.deltas.iter().any(|it| it.turn <= Turn::OtherType)
            && !it.is_route
            && !mentions(&it.test, functions[it.function].called())
    };
    let meant =
        Vec::from_iter(all.iter().filter(|it| it.origin == FailingTest && !is_in_passing(it)));
    let meant = meant.iter();
    let meant_shapes = BTreeSet::from_iter(
        meant.clone().flat_map(|it| it.deltas.iter().map(|delta| shape(it.function, delta))),
    );
    let meant_values =
        BTreeSet::from_iter(meant.flat_map(|it| &it.deltas).map(|it| (&it.before, &it.after)));
    // If a function gives another type and its annotation says so, the diff has told it already.
    let retyped =
        all.iter().filter(|it| it.deltas.iter().any(|delta| delta.turn == Turn::OtherType));
    let retyped = retyped.map(|it| it.function).filter(|it| functions[*it].has_new_result_type());
    let retyped = BTreeSet::from_iter(retyped);
    let mut kept = all.to_vec();
    for it in &mut kept {
        let (function, number, origin, is_route) =
            (&functions[it.function], it.function, it.origin, it.is_route);
        it.deltas.retain(|delta| {
            // More of what a test already expects.
            let is_meant = meant_shapes.contains(&shape(number, delta))
                || meant_values.contains(&(&delta.before, &delta.after));
            // A helper and its callers may agree on another form of result.
            let is_internal = !function.is_public
                && !is_route
                && (function.has_new_signature() || delta.turn == Turn::OtherType);
            let is_declared = retyped.contains(&number) && delta.turn != Turn::NowFails;
            // What is wrong with an argument that no test gave can be said in many ways.
            let is_refusal =
                origin == Variation && matches!(delta.turn, Turn::OtherMessage | Turn::OtherError);
            // It only choked on that argument. A check that refused it on purpose, and is lost, is news.
            let is_more_lenient = origin == Variation
                && delta.turn == Turn::NowReturns
                && ACCIDENTS.contains(&delta.classes[0].as_str());
            !is_internal
                && !is_more_lenient
                && !is_declared
                && !is_refusal
                && (origin == FailingTest || !is_meant)
        });
        it.deltas.sort_by_key(|delta| delta.turn);
    }
    kept.retain(|it| !it.deltas.is_empty());
    let groups = grouped(&kept, |it| (it.function, it.origin, it.is_route, it.deltas[0].turn));
    let mut ranked = Vec::from_iter(
        groups.iter().flat_map(|(_, group)| group.iter().map(|it| (group.len(), *it))),
    );
    ranked.sort_by_key(|(how_common, it)| {
        let is_private = !functions[it.function].is_public && !it.is_route;
        let turn = it.deltas[0].turn;
        (
            it.origin == FailingTest,
            turn != Turn::NowFails,
            turn == Turn::NowReturns,
            is_private,
            turn.min(Turn::OtherValue),
            it.origin,
            !it.is_route,
            *how_common,
            it.call.len(),
        )
    });
    ranked.into_iter().map(|(_, it)| it.clone()).collect()
}

/// One for each function, none that repeats another's values, and one that shows the change's intent.
/// A call with other options may take another way through the function, so that a difference which is
/// meant would hide it. Such a second comes after all the firsts.
pub fn distinct(ranked: Vec<Candidate>) -> Vec<Candidate> {
    let (mut firsts, mut seconds, mut intent) =
        (Vec::<Candidate>::new(), Vec::<Candidate>::new(), None);
    let mut values = BTreeSet::new();
    for it in ranked {
        let is_sibling = |other: &&Candidate| other.function == it.function;
        let list = match firsts.iter().find(is_sibling) {
            _ if it.origin == FailingTest => {
                intent.get_or_insert(it);
                continue;
            }
            None => &mut firsts,
            Some(first)
                if options(first) != options(&it) && !seconds.iter().any(|it| is_sibling(&it)) =>
            {
                &mut seconds
            }
            Some(_) => continue,
        };
        if values.insert((it.deltas[0].before.clone(), it.deltas[0].after.clone())) {
            list.push(it);
        }
    }
    firsts.into_iter().chain(seconds).chain(intent).collect()
}

/// The keywords in its call: `express` in `price(1800, express=True)`.
fn options(candidate: &Candidate) -> BTreeSet<&str> {
    let pieces = candidate.call.split(['(', ' ']).filter_map(|it| it.split_once('='));
    pieces.map(|(keyword, _)| keyword).filter(|_| !candidate.is_route).collect()
}
