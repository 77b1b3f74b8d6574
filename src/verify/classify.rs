//! Whose failure a failure is, given how the test ended on each side.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::packet::RunClass;
use crate::runtime::{Cause, Ending, Fault};

pub struct Classed {
    pub class: RunClass,
    pub detail: Option<String>,
    /// Whether the test was seen to pass on either side.
    pub has_passed: bool,
}

impl Classed {
    pub fn new(class: RunClass, detail: String, has_passed: bool) -> Self {
        Self { class, detail: Some(detail), has_passed }
    }

    /// `fault`, and then `remark` if there is one.
    pub fn of(class: RunClass, fault: &Fault, remark: &str) -> Self {
        let part = if fault.part.is_empty() { String::new() } else { format!("{}: ", fault.part) };
        let joint = if remark.is_empty() { "" } else { "; " };
        Self::new(class, format!("{part}{}{joint}{remark}", fault.quote()), false)
    }

    pub fn passed_once(self) -> Self {
        Self { has_passed: true, ..self }
    }
}

/// `base` is the ending there after the same tests, or why there is none.
pub fn classify(now: &Ending, base: Result<&Ending, &str>) -> Classed {
    let plain = |class, has_passed| Classed { class, detail: None, has_passed };
    match now {
        Ending::Passed => plain(RunClass::Passed, true),
        Ending::Skipped(_) => plain(RunClass::Skipped, false),
        Ending::Absent => {
            Classed::new(RunClass::Skipped, "the runner did not collect it".into(), false)
        }
        Ending::Stopped(why) => Classed::new(RunClass::Environment, why.clone(), false),
        Ending::NotStarted(why) => match base {
            Ok(Ending::Passed | Ending::Failed(_)) => {
                Classed::new(RunClass::Regression, format!("{why}; it runs at the base"), true)
            }
            Ok(_) | Err(_) => Classed::new(RunClass::HarnessError, why.clone(), false),
        },
        Ending::Failed(faults) => compare(faults, now, base),
        Ending::Unloaded(fault) => compare(std::slice::from_ref(fault), now, base),
    }
}

fn compare(faults: &[Fault], now: &Ending, base: Result<&Ending, &str>) -> Classed {
    use RunClass::{Environment, ExistingFailure, Regression, Unclassified};
    let fault = &faults[0];
    let classed = |class, remark: &str| Classed::of(class, fault, remark);
    let olds = match base {
        Err(why) => return classed(Unclassified, why),
        Ok(Ending::Passed) => return classed(Regression, "").passed_once(),
        Ok(Ending::Absent) => return classed(Regression, "the test is new"),
        Ok(Ending::Skipped(_)) => {
            return classed(Regression, "it is skipped at the base").passed_once();
        }
        Ok(Ending::Stopped(why) | Ending::NotStarted(why)) => {
            return classed(Unclassified, &format!("at the base, {why}"));
        }
        Ok(Ending::Failed(_)) if matches!(now, Ending::Unloaded(_)) => {
            return classed(Regression, "at the base it loads, and then fails").passed_once();
        }
        Ok(Ending::Failed(olds)) => olds.as_slice(),
        Ok(Ending::Unloaded(old)) => std::slice::from_ref(old),
    };
    let old = &olds[0];
    // A subtest, or a tear-down, runs whatever became of the others.
    let ran_at_base =
        |new: &Fault| new.part == "teardown" || olds.iter().all(|it| !it.part.is_empty());
    let is_new_part =
        |new: &&Fault| olds.iter().all(|it| gist(&it.part) != gist(&new.part)) && ran_at_base(new);
    let has_loaded = matches!(base, Ok(Ending::Failed(_))) || matches!(now, Ending::Unloaded(_));
    if let Some(new) = faults.iter().find(is_new_part).filter(|_| has_loaded) {
        return Classed::of(Regression, new, "at the base only another part of the test fails")
            .passed_once();
    }
    let differing = faults.iter().find(|new| !olds.iter().any(|old| is_same(old, new)));
    let Some(new) = differing else {
        return match (&fault.missing, fault.cause) {
            (Some(_), _) => classed(Environment, "missing at the base too"),
            // The time was shorter there.
            (None, Cause::Hang) => classed(Unclassified, &format!("at the base, {}", old.says)),
            (None, Cause::Exception | Cause::Crash) => classed(ExistingFailure, ""),
        };
    };
    let old = olds.iter().find(|it| gist(&it.part) == gist(&new.part)).unwrap_or(old);
    let (class, remark) = match (&old.missing, &new.missing) {
        (Some(name), Some(_)) => (Environment, format!("the base lacks {name}")),
        (Some(name), None) => {
            (Unclassified, format!("the base needs {name}, which is not installed"))
        }
        // It may have got further than it does now, and failed only for being in a confined copy.
        _ if !has_loaded || old.is_of_system || is_refusal(old) || old.cause == Cause::Hang => {
            (Unclassified, format!("the copy of the base stops at {}", old.quote()))
        }
        _ if new.cause != Cause::Exception && old.cause == Cause::Exception => {
            (Regression, format!("at the base it only fails, with {}", old.quote()))
        }
        _ => (ExistingFailure, format!("fails differently at the base: {}", old.quote())),
    };
    Classed::of(class, new, &remark)
}

/// Whether two endings are failures with the same faults.
pub fn fail_alike(one: &Ending, other: &Ending) -> bool {
    match (one, other) {
        (Ending::Failed(ones), Ending::Failed(others)) => {
            ones.iter().all(|one| others.iter().any(|other| is_same(one, other)))
        }
        (Ending::Unloaded(one), Ending::Unloaded(other)) => is_same(one, other),
        _ => false,
    }
}

/// Whether it reads like a write that the confinement stopped.
pub fn is_refusal(fault: &Fault) -> bool {
    let signs = [
        "Read-only file system",
        "Permission denied",
        "readonly database",
        "unable to open database",
    ];
    signs.iter().any(|sign| fault.says.contains(sign))
}

fn is_same(one: &Fault, other: &Fault) -> bool {
    let are_hangs = one.cause == Cause::Hang && other.cause == Cause::Hang;
    let words = |fault: &Fault| (gist(&fault.part), gist(&fault.says));
    are_hangs || (one.line == other.line && words(one) == words(other))
}

/// The first line, less the addresses, temporary names and times that differ from run to run.
fn gist(text: &str) -> String {
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)0x[0-9a-f.]+|pytest-\d+|popen-gw\d+|\btmp\w{8}|\d\d:\d\d:\d\d[.\d]*|id='\d+'",
        )
        .expect("the pattern is valid")
    });
    INCIDENTAL.replace_all(text.lines().next().unwrap_or_default(), "").into_owned()
}

pub type Classes = BTreeMap<String, Classed>;
