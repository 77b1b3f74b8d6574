//! The selected tests in words.

use super::edits;
use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{Impact, SelectedTest, SelectionSource, Source, Status, TestChange, digest};
use crate::words::{code, count, some_names};

/// How many tests are named when most of the suite is selected.
const NEAREST: usize = 3;
/// That more tests than this reach a function tells a reviewer nothing.
const FEW_TESTS: usize = 5;

/// "14 of 310 tests can see this, in 3 files".
fn test_count(impact: &Impact) -> String {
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

/// What the tests leave out, or else how many older ones there are. Without a base, the selection.
pub fn tests(impact: &Impact) -> OutlineSection {
    if !digest::has_base(impact) && !impact.changes.is_empty() {
        return selection(impact);
    }
    let left_out = uncalled(impact).or_else(|| missed(impact));
    let is_minor = left_out.is_none();
    let rows = Vec::from_iter(left_out.or_else(|| old_tests(impact, FEW_TESTS)));
    OutlineSection::sample("Tests", "", 1, rows).minor_if(is_minor)
}

fn missed(impact: &Impact) -> Option<Row> {
    let tests = &impact.tests;
    let missed = tests.functions.iter().filter(|it| it.missed_by_new_tests);
    // A run tells by the line, and a gap may hide a way.
    let is_open = tests.verification.is_none() && tests.status != Status::Incomplete;
    let first = missed.clone().next().filter(|_| is_open)?;
    let names = some_names(missed.map(|it| &it.name), 2);
    Some(Row::says(format!("no new or edited test reaches {names}")).at(&first.at))
}

fn uncalled(impact: &Impact) -> Option<Row> {
    let tests = &impact.tests;
    // A run or a record has seen what the tests really call.
    let is_observed = tests.record.as_ref().is_some_and(|it| it.observed > 0);
    let uncalled = tests.functions.iter().filter(|it| it.tests == 0);
    // A new test is there for the change, however it gets to it.
    let is_open = tests.verification.is_none() && !is_observed && !has_new_tests(impact);
    let first = uncalled.clone().next().filter(|_| is_open)?;
    let names = some_names(uncalled.clone().map(|it| &it.name), 2);
    let mut says = format!("no test was added, and none is known to reach {names}");
    if tests.count > 0 {
        let is_for_all = tests.escalations.is_empty() && uncalled.count() == tests.functions.len();
        let some = if is_for_all { tests.count.to_string() } else { "some".to_owned() };
        says += &format!("; {some} may, by a guess");
    }
    Some(Row::says(says).at(&first.at))
}

/// For a change that brings no test: the function that the fewest tests reach, and the nearest.
fn old_tests(impact: &Impact, most: usize) -> Option<Row> {
    // Beside broken code, older tests are of no interest.
    let is_news = !has_new_tests(impact)
        && impact.tests.verification.is_none()
        && !impact.findings.iter().any(|it| it.rule.blocks());
    let least = impact.tests.functions.iter().min_by_key(|it| it.tests);
    let least = least.filter(|it| is_news && (1..=most).contains(&it.tests))?;
    let (tests, mut name) = (count(least.tests, "older test"), code(&least.name));
    if impact.tests.functions.iter().any(|it| it.tests > least.tests) {
        name += ", the least tested";
    }
    let says = match least.tests {
        1 => format!("no test was added; {tests} is known to reach {name}:"),
        _ => format!("no test was added; {tests} are known to reach {name}, nearest:"),
    };
    Some(Row::says(says).at(least.nearest.as_ref()?))
}

/// "a new or edited test reaches `rate`", if that can be said of every changed function. More may
/// than are known to, so they are not counted.
fn new_tests(impact: &Impact) -> Option<String> {
    let (functions, all) = (&impact.tests.functions, edits::functions(impact));
    let least = functions.iter().map(|it| it.edited_tests).min();
    // Those of which too little is known are not among `functions`.
    let is_all_known = functions.len() == all && edits::compiled(impact).is_empty();
    least.filter(|it| *it > 0 && is_all_known)?;
    Some(match functions.as_slice() {
        [only] => {
            let is_all = edits::names(impact) == [&only.name];
            let name = if is_all { "it".to_owned() } else { format!("`{}`", only.name) };
            format!("a new or edited test reaches {name}")
        }
        _ => "new or edited tests reach each changed Python function".to_owned(),
    })
}

fn has_new_tests(impact: &Impact) -> bool {
    // A case may be a file of data.
    !digest::test_code(impact).is_empty() || impact.review.surfaces.iter().any(digest::is_test_file)
}

/// Whether the change is tested, for a report of one line. One that `is_bare` has room for more.
pub fn in_short(impact: &Impact, is_bare: bool) -> Option<String> {
    let ran = digest::tests_that_ran(&impact.tests.runs);
    if !ran.is_empty() {
        return Some(format!("{} ran", digest::tests_counted(ran)));
    }
    if !digest::has_base(impact) || impact.tests.record.as_ref().is_some_and(|it| it.observed > 0) {
        return (!impact.changes.is_empty()).then(|| test_count(impact));
    }
    if has_new_tests(impact) {
        return missed(impact).map(|row| row.says).or_else(|| new_tests(impact));
    }
    let known = uncalled(impact).map(|row| row.says);
    let most = if is_bare { usize::MAX } else { FEW_TESTS };
    known.or_else(|| old_tests(impact, most).map(|row| format!("{} {}", row.says, row.place)))
}

/// How many tests can see the change, which, and how to run them.
pub fn selection(impact: &Impact) -> OutlineSection {
    let tests = &impact.tests;
    let mut says = test_count(impact);
    if tests.status == Status::Incomplete && tests.count < tests.total {
        says.push_str("; some may be missing");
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
