//! The selected tests in words.

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{Impact, SelectedTest, SelectionSource, Source, Status, TestChange, digest};
use crate::words::count;

/// How many tests are named when most of the suite is selected.
const NEAREST: usize = 3;

/// "14 of 310 tests can see this, in 3 files".
pub fn test_count(impact: &Impact) -> String {
    let tests = &impact.tests;
    let total = count(tests.total, "test");
    if digest::is_whole_suite(tests) {
        let why = if tests.escalations.is_empty() { "can see this" } else { "are selected" };
        format!("run the whole suite: {} of {total} {why}", tests.count)
    } else if let Some(record) = tests.record.as_ref().filter(|record| record.observed > 0) {
        let others = match tests.count.saturating_sub(record.observed) {
            0 => String::new(),
            others => format!(", and {others} more can see it"),
        };
        let (observed, age) = (record.observed, record.age());
        format!("{observed} of {total} ran this code when recorded, {age}{others}")
    } else if !tests.selected.is_empty() {
        let files = count(digest::test_files(tests), "file");
        format!("{} of {total} can see this, in {files}", tests.count)
    } else if tests.total == 0 {
        "no test was found in this repository".to_owned()
    } else if impact.changes.iter().all(digest::was_searched) {
        format!("none of {total} was found to see this")
    } else {
        format!("none of {total} was selected")
    }
}

pub fn tests(impact: &Impact) -> OutlineSection {
    let tests = &impact.tests;
    let mut says = test_count(impact);
    if tests.status == Status::Incomplete && tests.count < tests.total {
        says.push_str("; some may be missing");
    }
    let mut edits = digest::grouped(&tests.edited, |test| test.change);
    edits.sort_by_key(|(change, _)| *change);
    let edits = edits.iter().map(|(change, tests)| format!("{} {}", tests.len(), edit(*change)));
    if !tests.edited.is_empty() {
        says = format!("{says}; {}", edits.collect::<Vec<_>>().join(", "));
    }
    let mut rows = Vec::new();
    if let [first, others @ ..] = tests.escalations.as_slice() {
        let likewise = match others.len() {
            0 => String::new(),
            others => format!("; likewise {}", count(others, "more file")),
        };
        rows.push(Row::named(&first.path, format!("{}{likewise}", first.reason)));
    }
    let mut section = OutlineSection::sample("Tests", "", 5, Vec::new());
    if tests.verification.is_none() && !tests.selected.is_empty() {
        rows.extend(files(impact));
        if !digest::is_whole_suite(tests) {
            section.pinned.push(Row::says("to run them:").at(way_to_run(impact)));
        }
    }
    let caution = tests.record.as_ref().and_then(|record| record.caution());
    let aside = caution.or(tests.record_hint().map(str::to_owned));
    section.pinned.extend(aside.map(|says| Row::says(says).tone(Tone::Aside)));
    if !impact.changes.is_empty() {
        section.rows.push(Row::says(says).over(rows));
    }
    section
}

/// Each file of selected tests, or only the nearest if they are most of the suite.
fn files(impact: &Impact) -> Vec<Row> {
    let tests = &impact.tests;
    let files = digest::grouped(&tests.selected, |test| test.file());
    if digest::is_whole_suite(tests) {
        // With no escalation, the order of the selection tells.
        let firsts =
            files.iter().map(|(_, tests)| &tests[0].id).filter(|_| tests.escalations.is_empty());
        let nearest = tests.nearest.iter().chain(firsts).take(NEAREST);
        return nearest.map(|id| Row::says("nearest:").at(id)).collect();
    }
    let row = |(file, tests): &(&str, Vec<&SelectedTest>)| match tests.as_slice() {
        [only] => Row::named(&only.id, ""),
        several => Row::named(file, count(several.len(), "test")),
    };
    files.iter().map(row).collect()
}

pub fn edit(change: TestChange) -> &'static str {
    match change {
        TestChange::Removed => "removed",
        TestChange::Skipped => "newly skipped",
        TestChange::Edited => "edited",
        TestChange::Added => "added",
    }
}

/// `verify` runs on the working tree, and a ref can be pushed that is not checked out.
fn way_to_run(impact: &Impact) -> String {
    let (capture, verify) = (&impact.capture, digest::verify_command(impact));
    let is_elsewhere =
        capture.source == Source::Commit && capture.selection.source == SelectionSource::PrePush;
    let name = capture.branch.as_ref().or(capture.commit.as_ref()).filter(|_| is_elsewhere);
    match name.and_then(|name| shlex::try_quote(name).ok()) {
        Some(name) => format!("git checkout {name} && {verify}"),
        None => verify,
    }
}
