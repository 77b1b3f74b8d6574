//! The values that the tests expected, and now expect: the change in its author's own terms.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Versions;
use super::assertion::Strength;
use super::body::{Assertion, TestBody};
use super::functions::TestFunction;
use super::renames::RenamedTests;
use crate::evidence::Evidence;
use crate::packet::{EditedExpectation, Location};
use crate::text::words_in;
use crate::words::differing_parts;

/// How many characters of a value are shown.
const MOST_SHOWN: usize = 70;

pub fn edited_expectations(
    evidence: &Evidence<'_>,
    [old, new]: &Versions<'_>,
) -> Vec<EditedExpectation> {
    let renamed = RenamedTests::new(evidence, old, new);
    let of_test = |was: &TestFunction<'_>| {
        let now = renamed.of(was).filter(|it| it.left_out.is_none() && it.digest != was.digest)?;
        let (lost, gained) = (only_in(&was.body, &now.body), only_in(&now.body, &was.body));
        let old = &was.body;
        let edited = successors(lost, gained).into_iter().filter_map(|(was, check)| {
            (!echoes_input(was, old, &now.body) || !echoes_input(check, &now.body, old))
                .then_some(())?;
            let texts = [was.expected_text.as_deref()?, check.expected_text.as_deref()?];
            let texts = texts.map(on_one_line);
            let [before, after] = differing_parts([&texts[0], &texts[1]], MOST_SHOWN);
            let [before, after] = [(was, before), (check, after)]
                .map(|(it, text)| if it.is_negative { format!("not {text}") } else { text });
            let at = Location::new(now.path, check.quote.line);
            (before != after).then(|| EditedExpectation { test: now.id.clone(), before, after, at })
        });
        Some(Vec::from_iter(edited.chain(reversed(was, now))))
    };
    old.iter().filter(|it| it.left_out.is_none()).filter_map(of_test).flatten().collect()
}

/// Each check that is lost, with the most similar one that is gained about the same thing.
fn successors<'b>(
    lost: Vec<&'b Assertion>,
    gained: Vec<&'b Assertion>,
) -> Vec<(&'b Assertion, &'b Assertion)> {
    let text = |it: &'b Assertion| it.expected_text.as_deref().unwrap_or_default();
    let mut pairs = Vec::new();
    for (at, was) in lost.iter().enumerate() {
        let fits =
            |it: &&Assertion| it.subjects[0] == was.subjects[0] && it.strength == was.strength;
        let words = FxHashSet::from_iter(words_in(text(was)));
        pairs.extend(gained.iter().enumerate().filter(|it| fits(it.1)).map(|(to, now)| {
            let others = FxHashSet::from_iter(words_in(text(now)));
            let shared = words.intersection(&others).count();
            (Reverse(shared * 100 / words.union(&others).count().max(1)), at, to)
        }));
    }
    pairs.sort();
    let (mut paired, mut taken) = (BTreeMap::new(), FxHashSet::default());
    for (_, at, to) in pairs {
        if !paired.contains_key(&at) && taken.insert(to) {
            paired.insert(at, (lost[at], gained[to]));
        }
    }
    paired.into_values().collect()
}

/// Whether it expects a string that the test also passes in, and that its other version lacks.
fn echoes_input(check: &Assertion, own: &TestBody, other: &TestBody) -> bool {
    let checks = |text: &String| own.checks.iter().filter(|it| it.words.contains(text)).count();
    check
        .words
        .iter()
        .any(|it| own.repeated.contains(it) && checks(it) == 1 && !other.literals.contains(it))
}

fn reversed(was: &TestFunction<'_>, now: &TestFunction<'_>) -> Vec<EditedExpectation> {
    let lost = was.body.checks.iter().filter(|it| !now.body.has(it));
    let of_check = |old: &Assertion| {
        let new = now.body.checks.iter().find(|it| it.reverses(old) && !was.body.has(it))?;
        let [before, after] = [old, new].map(|it| it.quote.text.trim_matches('`').to_owned());
        let at = Location::new(now.path, new.quote.line);
        Some(EditedExpectation { test: now.id.clone(), before, after, at })
    };
    lost.filter_map(of_check).collect()
}

/// The checks against a written value that `other` lacks. A name may only have been renamed.
fn only_in<'b>(body: &'b TestBody, other: &TestBody) -> Vec<&'b Assertion> {
    let is_wanted =
        |it: &&Assertion| it.is_live() && it.strength > Strength::Presence && it.expects_value;
    body.checks.iter().filter(is_wanted).filter(|it| !other.has(it)).collect()
}

/// Without what a formatter puts inside brackets that span lines.
fn on_one_line(value: &str) -> String {
    let padding = [
        ("[ ", "["),
        ("( ", "("),
        ("{ ", "{"),
        (", ]", "]"),
        (", }", "}"),
        (" ]", "]"),
        (" }", "}"),
    ];
    let value = Vec::from_iter(value.split_whitespace()).join(" ");
    padding.iter().fold(value, |value, (padded, bare)| value.replace(padded, bare))
}
