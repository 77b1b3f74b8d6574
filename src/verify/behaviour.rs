//! Makes the experiments in their order: first differences, then lines that no test checks.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::doubted::Doubted;
use super::experiments::Experiments;
use super::functions::{ChangedFile, Function};
use super::session::Session;
use super::{differences, mutants};
use crate::error::Failure;
use crate::packet::{Check, DifferenceOrigin, Verification};
use crate::runtime::process;

/// Adds to `ran`. An interrupt ends them, and costs nothing that was found before.
pub fn run(
    session: &Session<'_>,
    files: &[ChangedFile<'_>],
    functions: &[Function<'_>],
    budget: Result<Duration, String>,
    ran: &mut Verification,
) {
    let budget = match budget {
        _ if functions.is_empty() => {
            (ran.differences, ran.lines_not_checked) = (Some(Vec::new()), Some(Vec::new()));
            return;
        }
        Ok(budget) => budget,
        Err(why) => {
            ran.differences = Doubted::unknown(&why).settle(Check::Differences, ran);
            ran.lines_not_checked = Doubted::unknown(&why).settle(Check::LinesNotChecked, ran);
            return;
        }
    };
    let until = Instant::now() + budget;
    let until = session.options.deadline.map_or(until, |end| until.min(end - process::GRACE * 2));
    let all = Experiments { session, files, functions, until };
    let unknown = |failure: Failure| failure.message;
    let differences = differences::find(&all).map_err(unknown);
    let varied = differences
        .iter()
        .flat_map(|it| &it.found)
        .filter(|it| it.origin == DifferenceOrigin::Variation);
    let varied = BTreeSet::from_iter(varied.map(|it| (&it.path, it.function.as_str())));
    let checks = mutants::find(&all, &varied).map_err(unknown).map(|found| {
        ran.new_tests_catching_edits = found.catching;
        found.unchecked
    });
    ran.differences = Doubted::settle_tried(differences, Check::Differences, ran);
    ran.lines_not_checked = Doubted::settle_tried(checks, Check::LinesNotChecked, ran);
}
