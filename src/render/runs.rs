//! What `caveat verify` ran, in words.

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{CommandRun, Impact, Outcome, Run, RunClass, digest};
use crate::words::count;

pub fn runs(impact: &Impact) -> OutlineSection {
    let mut section = OutlineSection::new("Ran", "result", 10, Vec::new());
    let Some(ran) = &impact.tests.verification else { return section };
    if !ran.matches_state {
        let says = "the tree changed while the tests ran, so these results may not hold for it";
        section.rows.push(Row::says(says).tone(Tone::Alert).listing(&ran.moved));
    }
    if !ran.missed.is_empty() {
        let missed = count(ran.missed.len(), "test");
        let says = format!("caveat's own miss: {missed} that it did not select failed");
        section.rows.push(Row::says(says).tone(Tone::Alert).listing(&ran.missed));
    }
    let wrong = ran.wrong_versions.iter().map(digest::version_says);
    section.rows.extend(wrong.take(3).map(|says| Row::says(says).tone(Tone::Alert)));
    for (class, runs) in digest::by_class(&impact.tests.runs) {
        let row = Row::says(digest::class_says(class, &runs));
        let tests = results(&runs);
        section.rows.push(match class {
            RunClass::Regression | RunClass::Unclassified | RunClass::HarnessError => {
                row.tone(Tone::Alert).over(tests)
            }
            RunClass::Environment | RunClass::Nondeterministic | RunClass::ExistingFailure => {
                row.over(tests)
            }
            RunClass::Skipped => {
                let explained = runs.iter().copied().filter(|run| run.detail.is_some());
                row.over(results(&explained.collect::<Vec<_>>()))
            }
            RunClass::Passed => row,
        });
    }
    if impact.tests.runs.is_empty() {
        section.rows.push(Row::says("no focused test was run"));
    }
    let failed = ran.focused.iter().filter(|run| run.outcome == Outcome::Failed);
    section.rows.extend(failed.filter_map(|run| Some(Row::says("log:").at(run.log.as_ref()?))));
    let has_failures = impact.tests.runs.iter().any(|run| run.class < RunClass::Skipped);
    let at_base = ran.at_base.first().filter(|_| has_failures).and_then(|run| run.log.as_ref());
    section.rows.extend(at_base.map(|log| Row::says("log at the base:").at(log)));
    if ran.gate.iter().any(|run| run.outcome != Outcome::NotRun) {
        section.pinned.extend(ran.gate.iter().map(|run| command("gate", run)));
    }
    section
}

/// A row for each test, except that many with one cause share a row.
fn results(runs: &[&Run]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (detail, runs) in digest::grouped(runs, |run| run.detail.as_deref().unwrap_or("")) {
        match runs.as_slice() {
            [first, rest @ ..] if rest.len() > 2 && !detail.is_empty() => {
                rows.push(Row::named(&first.id, format!("and {} more: {detail}", rest.len())));
            }
            few => rows.extend(few.iter().map(|run| Row::named(&run.id, detail))),
        }
    }
    rows
}

pub fn command(layer: &str, run: &CommandRun) -> Row {
    let (ended, tone) = match run.outcome {
        Outcome::Succeeded => ("exited with 0", Tone::Plain),
        Outcome::Failed => ("failed", Tone::Alert),
        Outcome::NotRun => ("was not run", Tone::Aside),
    };
    let log = run.log.as_deref().unwrap_or("");
    Row::says(format!("{layer}: `{}` {ended}", run.command)).at(log).tone(tone)
}
