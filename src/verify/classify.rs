//! Whose failure a failure is.

use std::sync::LazyLock;

use regex::Regex;

use super::report::{Ending, Raised};
use crate::packet::{Run, RunClass};
use crate::path::RepoPath;
use crate::words::some_of;

/// The longest part of an error's message that a detail quotes.
const MOST_QUOTED: usize = 160;

const NOT_COLLECTED: &str = "the runner did not collect it";
const NEW: &str = "the test is new";

/// How a test ended on one side.
#[derive(Clone, Copy)]
pub struct SideResult<'a> {
    pub ending: &'a Ending,
    /// What the run looked for and could not have, because it was in a copy.
    pub lacks: &'a [RepoPath],
}

/// Whether only the base can say what class this ending has.
pub fn needs_base(ending: &Ending) -> bool {
    matches!(ending, Ending::Failed(_) | Ending::Unloaded(_) | Ending::NotStarted(_))
}

/// The class and its detail. `base` is the ending there, or why there is none.
pub fn classify(
    now: SideResult<'_>,
    base: Result<SideResult<'_>, &str>,
) -> (RunClass, Option<String>) {
    let (class, detail) = match now.ending {
        Ending::Passed => return (RunClass::Passed, None),
        Ending::Skipped => return (RunClass::Skipped, None),
        Ending::Absent => (RunClass::Skipped, NOT_COLLECTED.into()),
        Ending::Stopped(why) => (RunClass::Environment, why.clone()),
        Ending::NotStarted(why) => match base.map(|base| base.ending) {
            Ok(Ending::Passed | Ending::Failed(_)) if now.lacks.is_empty() => {
                (RunClass::Regression, format!("{why}; it runs at the base"))
            }
            Ok(_) | Err(_) => (RunClass::HarnessError, why.clone()),
        },
        Ending::Failed(fault) | Ending::Unloaded(fault) => {
            let (class, remark) = compare(fault, now, base);
            (class, [quote(fault), remark].join("; ").trim_end_matches("; ").to_owned())
        }
    };
    (class, Some(detail))
}

pub fn is_uncollected(run: &Run) -> bool {
    run.detail.as_deref() == Some(NOT_COLLECTED)
}

/// Whether the test was not seen to pass on either side, as if it was started in the wrong folder.
pub fn never_passed(run: &Run) -> bool {
    match run.class {
        RunClass::Passed | RunClass::Nondeterministic => false,
        RunClass::Skipped => is_uncollected(run),
        RunClass::Regression => run.detail.as_ref().is_some_and(|it| it.ends_with(NEW)),
        RunClass::Unclassified
        | RunClass::HarnessError
        | RunClass::Environment
        | RunClass::ExistingFailure => true,
    }
}

/// The first line of a fault, cut to fit in a list.
pub fn quote(fault: &Raised) -> String {
    let line = fault.says.lines().next().unwrap_or("failed");
    match line.char_indices().nth(MOST_QUOTED) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    }
}

fn compare(
    fault: &Raised,
    now: SideResult<'_>,
    base: Result<SideResult<'_>, &str>,
) -> (RunClass, String) {
    let lacking = |whose: &str, side: SideResult<'_>| {
        (RunClass::Environment, format!("the copy of {whose} lacks {}", some_of(side.lacks, 2)))
    };
    let passes_all_the_same =
        base.is_ok_and(|base| matches!(base.ending, Ending::Passed) && base.lacks == now.lacks);
    if !now.lacks.is_empty() && !passes_all_the_same {
        return lacking("the commit", now);
    }
    let base = match base {
        Ok(base) => base,
        Err(why) => return (RunClass::Unclassified, why.to_owned()),
    };
    match base.ending {
        Ending::Passed => (RunClass::Regression, String::new()),
        Ending::Absent => (RunClass::Regression, NEW.into()),
        Ending::Failed(_) if matches!(now.ending, Ending::Unloaded(_)) => {
            (RunClass::Regression, "at the base it loads, and then fails".into())
        }
        Ending::Failed(old) | Ending::Unloaded(old) if is_same(old, fault) => {
            match &fault.missing {
                Some(_) => (RunClass::Environment, "missing at the base too".into()),
                None => (RunClass::ExistingFailure, String::new()),
            }
        }
        Ending::Stopped(why) => (RunClass::Unclassified, format!("at the base, {why}")),
        _ if !base.lacks.is_empty() => lacking("the base", base),
        Ending::NotStarted(why) => (RunClass::Unclassified, format!("at the base, {why}")),
        Ending::Skipped => (RunClass::Regression, "it is skipped at the base".into()),
        Ending::Failed(old) | Ending::Unloaded(old) => match (&old.missing, &fault.missing) {
            (Some(name), Some(_)) => (RunClass::Environment, format!("the base lacks {name}")),
            (Some(name), None) => {
                (RunClass::Unclassified, format!("the base needs {name}, which is not installed"))
            }
            (None, _) => (
                RunClass::ExistingFailure,
                format!("fails differently at the base: {}", quote(old)),
            ),
        },
    }
}

/// Addresses, temporary names and times differ from run to run.
fn is_same(one: &Raised, other: &Raised) -> bool {
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)0x[0-9a-f.]+|pytest-\d+|popen-gw\d+|\btmp\w{8}|\d\d:\d\d:\d\d[.\d]*|id='\d+'",
        )
        .expect("the pattern is valid")
    });
    let gist = |fault: &Raised| {
        INCIDENTAL.replace_all(fault.says.lines().next().unwrap_or_default(), "").into_owned()
    };
    one.line == other.line && gist(one) == gist(other)
}
