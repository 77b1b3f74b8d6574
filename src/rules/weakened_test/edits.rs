//! How the new version of a test asks for less than the old one.

use rustc_hash::FxHashSet;

use super::assertion::Strength;
use super::body::{Assertion, COMPUTED_ROWS, Quote, Skip, TestBody};
use super::surroundings::RestOfChange;
use crate::text::{is_among, words_in};
use crate::words::{count, some_of};

/// An exact comparison of floats is often made approximate in good faith, but by less than this.
const LEAST_LOOSE_TOLERANCE: f64 = 0.01;

/// The line that shows it, if the new code has one, and words that follow the test's name.
pub type Weakening = (Option<u32>, String);

/// Only the most serious way: that a skipped test also lost an assertion does not matter.
pub fn weakening(
    old: &TestBody,
    new: &TestBody,
    around: &RestOfChange<'_, '_>,
) -> Option<Weakening> {
    skipped(old, new)
        .or_else(|| skipped_more_often(old, new))
        .or_else(|| mocked(old, new, around))
        .or_else(|| checks(old, new, around))
        .or_else(|| rows(old, new, around))
}

fn skipped(old: &TestBody, new: &TestBody) -> Option<Weakening> {
    let is_of_new_row = |it: &&Skip| {
        let is_new = |row| old.rows.iter().all(|it| it.digest != row);
        it.row.is_some_and(is_new) && new.rows.len() > old.rows.len()
    };
    let skips = Vec::from_iter(new.skips.iter().filter(|it| !is_of_new_row(it)));
    let Quote { text, line } = &skips
        .iter()
        .find(|skip| old.skips.iter().all(|it| it.quote.text != skip.quote.text))?
        .quote;
    let outright = |body: &TestBody| body.skips.iter().filter(|it| it.is_outright).count();
    let has_more = skips.len() > old.skips.len() || outright(new) > outright(old);
    (has_more && !old.is_skipped()).then(|| (Some(*line), format!("gained {text}")))
}

/// `skipif(is_windows)` became `skipif(is_windows or is_root)`.
fn skipped_more_often(old: &TestBody, new: &TestBody) -> Option<Weakening> {
    let has = |skip: &Skip, reason| skip.reasons.iter().any(|it| it.0 == reason);
    new.skips.iter().filter(|_| !old.is_skipped()).find_map(|now| {
        let is_within = |was: &&Skip| was.reasons.iter().all(|it| has(now, it.0));
        old.skips.iter().filter(|it| !it.reasons.is_empty()).find(is_within)?;
        let (_, when) =
            now.reasons.iter().find(|it| !old.skips.iter().any(|was| has(was, it.0)))?;
        Some((Some(now.quote.line), format!("is now also skipped {when}")))
    })
}

fn mocked(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Weakening> {
    let ([_, name], mock) = new.mocks.iter().find(|([owner, name], _)| {
        let is_called = old.calls.contains(name) && new.calls.contains(name);
        is_called && old.mocks.iter().all(|([_, it], _)| it != name) && around.defines(owner, name)
    })?;
    let says = format!("called the real `{name}`, and now replaces it with {}", mock.text);
    Some((Some(mock.line), says))
}

pub fn checks(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Weakening> {
    let mut gained: Vec<&Assertion> = new.checks.iter().collect();
    let mut take = |fits: &dyn Fn(&Assertion) -> bool| {
        Some(gained.remove(gained.iter().position(|it| fits(it))?))
    };
    let mut lost: Vec<&Assertion> = old.checks.iter().filter(|it| it.is_live()).collect();
    lost.retain(|was| take(&|now| now.is_live() && now.key() == was.key()).is_none());
    lost.retain(|was| take(&|now| now.is_about(was) && looser(was, now).is_none()).is_none());
    for was in &lost {
        let is_split = new.checks.iter().filter(|now| now.is_live() && now.is_about(was)).count()
            > old.checks.iter().filter(|it| it.is_about(was)).count();
        let weaker =
            gained.iter().filter(|now| now.is_about(was) || now.length_of == Some(was.subjects[0]));
        let mut weaker = weaker.filter_map(|now| looser(was, now));
        // One exact check may give way to several that say as much between them.
        // So may `match=` to a look at the error: `assert "cold" in str(caught.value)`.
        let least = if was.errors > 0 { Strength::Part } else { Strength::Exact };
        let has_successor = gained.iter().any(|now| {
            now.is_live() && now.strength >= least && !now.is_about(was) && now.length_of.is_none()
        });
        if let Some(found) = weaker.next().filter(|_| !is_split && !has_successor) {
            return Some(found);
        }
    }
    let mut kept_dead: Vec<&Assertion> = old.checks.iter().filter(|it| !it.is_live()).collect();
    gained.retain(|now| {
        let kept = kept_dead.iter().position(|it| it.key() == now.key());
        kept.map(|at| kept_dead.remove(at)).is_none()
    });
    // `assert "cold" in str(caught.value)` may have become `match="cold"`.
    let error_detail = |body: &TestBody| {
        body.checks.iter().filter(|it| it.errors > 0).map(|it| it.strength as u32).sum::<u32>()
    };
    let reads_error = |it: &Assertion| {
        it.words.iter().any(|it| is_among("value exception match group_contains", it))
            || it.origins.iter().any(|it| is_among("value exception", it))
    };
    // What was said of one error need not hold for another.
    let is_other_error = |now: &Assertion| {
        now.errors > 0 && old.checks.iter().all(|was| was.expected != now.expected)
    };
    let has_same_errors =
        old.checks.iter().all(|it| it.errors == 0) || !new.checks.iter().any(is_other_error);
    lost.retain(|was| {
        !reads_error(was) || has_same_errors && error_detail(new) <= error_detail(old)
    });
    let is_called = |check: &Assertion, name| check.words.first().is_some_and(|it| it == name);
    lost.retain(|was| !is_called(was, "assertLogs") || !new.names.contains("caplog"));
    lost.retain(|was| !was.restates_error || new.handlers >= old.handlers);
    lost.retain(|was| !around.has_gained(was) && !around.names_what_is_gone(was.words.iter()));
    lost.retain(|was| !was.origins.iter().any(|it| around.has_lost(it)));
    let is_now_a_row = |was: &Assertion| {
        let mut checks =
            new.checks.iter().filter(|now| now.is_live() && now.strength >= was.strength);
        old.rows.is_empty()
            && !new.rows.is_empty()
            && checks.any(|now| now.words.first() == was.words.first())
    };
    lost.retain(|was| !is_now_a_row(was));
    // A helper that checks may have another name now.
    let [helped, now_helped] = around.checks_in_helpers(old, new);
    let is_by_helper =
        |it: &Assertion| it.words.first().is_some_and(|it| around.was_renamed_helper(it));
    lost.retain(|was| !is_by_helper(was) || now_helped < helped);
    // `assert cart` before `cart.total` is there for a type checker.
    let only_narrows = |was: &Assertion| {
        was.strength == Strength::Presence && new.opened.contains(&was.subjects[0])
    };
    lost.retain(|was| !only_narrows(was) || new.checks.is_empty());
    let first = lost.first()?;
    // A check of a call that was reshaped is still about that call.
    let replaces = |now: &&Assertion| {
        let is_of_same_call = !now.words.is_empty() && now.words.first() == first.words.first();
        let least =
            if is_of_same_call && gained.len() == 1 { Strength::Exact } else { Strength::Part };
        now.is_live() && now.strength >= first.strength.min(least)
    };
    if gained.iter().any(replaces) || now_helped > helped {
        return None;
    }
    let was = some_of(lost.iter().map(|it| &it.quote.text), 1);
    Some(match gained.first().map(|now| &now.quote) {
        Some(now) => (Some(now.line), format!("had {was}, and now has only {}", now.text)),
        None if new.checks.is_empty() && now_helped == 0 => {
            (None, format!("lost {was}, and has no assertion left"))
        }
        None => (None, format!("lost {was}")),
    })
}

/// How `now`, which is about the same thing, demands less than `was`.
fn looser(was: &Assertion, now: &Assertion) -> Option<Weakening> {
    if let Some(by) = &now.disabled_by {
        let says = format!("can now pass without {}, because of {}", was.quote.text, by.text);
        return Some((Some(by.line), says));
    }
    if let (None, Some(test)) = (&was.only_if, &now.only_if) {
        return Some((
            Some(test.line),
            format!("now checks {} only if {}", was.quote.text, test.text),
        ));
    }
    if now.reverses(was) {
        return None;
    }
    let is_wider = match (was.tolerance, now.tolerance) {
        (Some(was), Some(now)) => now > was,
        (None, Some(now)) => now >= LEAST_LOOSE_TOLERANCE,
        (_, None) => false,
    };
    let accepts_more = now.errors > was.errors && was.errors > 0;
    let is_only_length =
        now.length_of.is_some() && was.length_of.is_none() && was.strength == Strength::Exact;
    let which = if now.strength == Strength::Nothing { ", which cannot fail" } else { "" };
    let says = format!("had {}, and now has {}{which}", was.quote.text, now.quote.text);
    let is_weaker = now.strength < was.strength || is_wider || accepts_more || is_only_length;
    is_weaker.then_some((Some(now.quote.line), says))
}

fn rows(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Weakening> {
    if new.rows.len() >= old.rows.len()
        || new.rows.iter().chain(&old.rows).any(|it| it.digest == COMPUTED_ROWS)
    {
        return None;
    }
    let kept: FxHashSet<u64> = new.rows.iter().map(|it| it.digest).collect();
    let dropped = old.rows.iter().filter(|row| {
        let words = words_in(&row.quote.text);
        !kept.contains(&row.digest)
            && !around.has_gained_row(row)
            && !around.names_what_is_gone(words)
    });
    let dropped: Vec<_> = dropped.map(|it| &it.quote.text).collect();
    // Rows that all differ were rewritten, and cannot be told apart.
    let is_rewritten = dropped.len() == old.rows.len();
    let (had, has) = (count(old.rows.len(), "row"), new.rows.len());
    let says = format!("had {had} and now has {has}; gone: {}", some_of(&dropped, 2));
    (!dropped.is_empty() && !is_rewritten).then_some((None, says))
}
