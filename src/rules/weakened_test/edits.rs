//! How the new version of a test asks for less than the old one.

use rustc_hash::FxHashSet;

use super::assertion::Strength;
use super::body::{Assertion, COMPUTED_ROWS, TestBody};
use super::surroundings::RestOfChange;
use crate::text::words_in;
use crate::words::{count, some_of};

/// An exact comparison of floats is often made approximate in good faith, but by less than this.
const LEAST_LOOSE_TOLERANCE: f64 = 0.01;

pub type CheckKey = (u64, Strength, u64, Option<u64>);

/// Words that follow the test's name, and the line that shows it, if the new code has one.
pub struct Loss {
    pub says: String,
    pub line: Option<u32>,
}

/// The weightiest loss, since a skipped test has nothing else to lose.
pub fn loss(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Loss> {
    skipped(old, new)
        .or_else(|| mocked(old, new, around))
        .or_else(|| checks(old, new, around))
        .or_else(|| rows(old, new, around))
}

fn skipped(old: &TestBody, new: &TestBody) -> Option<Loss> {
    const CONDITIONAL: [&str; 4] = ["skipif", "skipIf", "skipUnless", "importorskip"];
    let is_outright = |text: &str| {
        !CONDITIONAL.iter().any(|it| text.contains(it))
            || text.contains(if text.contains("skipUnless") { "(False" } else { "(True" })
    };
    let outright = |body: &TestBody| body.skips.iter().filter(|it| is_outright(&it.text)).count();
    let skip = new.skips.iter().find(|skip| old.skips.iter().all(|it| it.text != skip.text))?;
    (new.skips.len() > old.skips.len() || outright(new) > outright(old))
        .then(|| Loss { says: format!("gained {}", skip.text), line: Some(skip.line) })
}

fn mocked(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Loss> {
    let ([_, name], mock) = new.mocks.iter().find(|([owner, name], _)| {
        let is_called = old.calls.contains(name) && new.calls.contains(name);
        is_called && old.mocks.iter().all(|([_, it], _)| it != name) && around.defines(owner, name)
    })?;
    let says = format!("called the real `{name}`, and now replaces it with {}", mock.text);
    Some(Loss { says, line: Some(mock.line) })
}

fn checks(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Loss> {
    let mut gained: Vec<&Assertion> = new.checks.iter().collect();
    let mut take = |fits: &dyn Fn(&Assertion) -> bool| {
        Some(gained.remove(gained.iter().position(|it| fits(it))?))
    };
    let mut lost: Vec<&Assertion> = old.checks.iter().filter(|it| it.is_live()).collect();
    lost.retain(|was| take(&|now| now.is_live() && now.key() == was.key()).is_none());
    lost.retain(|was| take(&|now| now.is_about(was) && weakening(was, now).is_none()).is_none());
    for was in &lost {
        let is_split = new.checks.iter().filter(|now| now.is_live() && now.is_about(was)).count()
            > old.checks.iter().filter(|it| it.is_about(was)).count();
        let weaker =
            gained.iter().filter(|now| now.is_about(was) || now.length_of == Some(was.subjects[0]));
        let mut weaker = weaker.filter_map(|now| weakening(was, now));
        // One exact check may give way to several that say as much between them.
        let has_heir = gained.iter().any(|now| {
            now.is_live()
                && now.strength == Strength::Exact
                && !now.is_about(was)
                && now.length_of.is_none()
        });
        if let Some(loss) = weaker.next().filter(|_| !is_split && !has_heir) {
            return Some(loss);
        }
    }
    let mut kept_dead: Vec<&Assertion> = old.checks.iter().filter(|it| !it.is_live()).collect();
    gained.retain(|now| {
        kept_dead
            .iter()
            .position(|it| it.key() == now.key())
            .map(|at| kept_dead.remove(at))
            .is_none()
    });
    lost.retain(|was| !around.has_gained(was) && !around.names_what_is_gone(was.words.iter()));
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
    if gained.iter().any(replaces) || around.checks_in_helpers(new) > around.checked_in_helpers(old)
    {
        return None;
    }
    let was = some_of(lost.iter().map(|it| &it.quote.text), 1);
    Some(match gained.first() {
        Some(now) => Loss {
            says: format!("had {was}, and now has only {}", now.quote.text),
            line: Some(now.quote.line),
        },
        None if new.checks.is_empty() && around.checks_in_helpers(new) == 0 => {
            Loss { says: format!("lost {was}, and has no assertion left"), line: None }
        }
        None => Loss { says: format!("lost {was}"), line: None },
    })
}

/// How `now`, which is about the same thing, demands less than `was`.
fn weakening(was: &Assertion, now: &Assertion) -> Option<Loss> {
    if let Some(by) = &now.defused_by {
        let says = format!("can no longer fail on {}, because of {}", was.quote.text, by.text);
        return Some(Loss { says, line: Some(by.line) });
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
    (now.strength < was.strength || is_wider || accepts_more || is_only_length).then(|| Loss {
        says: format!("had {}, and now has {}{which}", was.quote.text, now.quote.text),
        line: Some(now.quote.line),
    })
}

fn rows(old: &TestBody, new: &TestBody, around: &RestOfChange<'_, '_>) -> Option<Loss> {
    if new.rows.len() >= old.rows.len()
        || new.rows.iter().chain(&old.rows).any(|(row, _)| *row == COMPUTED_ROWS)
    {
        return None;
    }
    let kept: FxHashSet<u64> = new.rows.iter().map(|(row, _)| *row).collect();
    let dropped = old.rows.iter().filter(|(row, quote)| {
        let words = words_in(&quote.text);
        !kept.contains(row) && !around.has_gained_row(*row) && !around.names_what_is_gone(words)
    });
    let dropped: Vec<_> = dropped.map(|(_, quote)| &quote.text).collect();
    // Rows that all differ were rewritten, and cannot be told apart.
    let is_rewritten = dropped.len() == old.rows.len();
    (!dropped.is_empty() && !is_rewritten).then(|| Loss {
        says: format!(
            "had {} and now has {}; gone: {}",
            count(old.rows.len(), "row"),
            new.rows.len(),
            some_of(dropped, 2)
        ),
        line: None,
    })
}

impl Assertion {
    fn is_live(&self) -> bool {
        self.defused_by.is_none() && self.strength > Strength::Nothing
    }

    fn is_about(&self, other: &Self) -> bool {
        self.subjects.iter().any(|it| other.subjects.contains(it))
    }

    /// The same for two checks that demand the same.
    pub fn key(&self) -> CheckKey {
        (self.subjects[0], self.strength, self.expected, self.tolerance.map(f64::to_bits))
    }
}
