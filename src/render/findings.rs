//! The findings under their headings, and what a run showed about the proof.

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{Cause, Finding, Impact, Location, Topic, digest};
use crate::words::{count, some_of};

pub fn breaks(impact: &Impact) -> OutlineSection {
    let rows = about(impact, &[Topic::Breakage, Topic::Contract]);
    // A change of an API is mostly meant, and then its first few lines make the point.
    let is_broken = impact.findings.iter().any(|it| it.rule.topic() == Topic::Breakage);
    let mut section = OutlineSection::new("Breaks", "cause", if is_broken { 12 } else { 3 }, rows);
    if !impact.dismissed_findings.is_empty() && !impact.findings.is_empty() {
        let dismissed = count(impact.dismissed_findings.len(), "finding");
        section.pinned.push(Row::says(format!("{dismissed} dismissed")).tone(Tone::Aside));
    }
    section
}

pub fn rollout(impact: &Impact) -> OutlineSection {
    OutlineSection::new("Rollout", "migration", 4, about(impact, &[Topic::Rollout]))
}

pub fn imports(impact: &Impact) -> OutlineSection {
    OutlineSection::new("Imports", "cause", 6, about(impact, &[Topic::Imports]))
}

pub fn proof(impact: &Impact) -> OutlineSection {
    // One edit may be made to the tests of many files.
    let found = impact.findings.iter().filter(|it| it.rule.topic() == Topic::Proof);
    let alike = digest::grouped(found, |it| match it.message.split_once(" had `") {
        Some((_, edit)) => Ok(edit),
        None => Err(&it.cause),
    });
    let mut rows = Vec::from_iter(alike.iter().flat_map(|(_, all)| {
        let mut rows = by_cause(all.iter().copied());
        if let [first, others @ ..] = &mut rows[..]
            && !others.is_empty()
        {
            first.says += &format!("; likewise in {}", count(others.len(), "more place"));
        }
        rows.into_iter().take(1)
    }));
    let mut asides = Vec::new();
    if let Some(ran) = impact.tests.verification.as_ref().filter(|ran| ran.matches_state) {
        let unrun = ran.lines_not_run.iter().flatten().filter_map(|it| {
            let runs = it.lines.chunk_by(|line, next| line + 1 == *next).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            let which = if it.lines.len() > 1 {
                format!(": {}", some_of(runs, usize::MAX))
            } else {
                String::new()
            };
            let says = format!("no test ran {}{which}", count(it.lines.len(), "changed line"));
            Some(Row::says(says).at(Location::new(&it.path, *it.lines.first()?)).tone(Tone::Alert))
        });
        rows.extend(unrun);
        let mut list = |ids: &[String], noun: &str, says: &str| {
            if !ids.is_empty() {
                rows.push(Row::says(format!("{} {says}", count(ids.len(), noun))).listing(ids));
            }
        };
        let [passing, failing] = [&ran.new_tests_passing_at_base, &ran.old_tests_failing_now]
            .map(|ids| ids.as_deref().unwrap_or_default());
        list(failing, "test", "would fail on the new code, in its old form");
        list(passing, "new test", "passed on the old code too");
        let proving = Vec::from_iter(ran.new_tests_telling_sides_apart().into_iter().cloned());
        list(&proving, "new test", "failed on the old code, and passed on the new");
        for (why, open) in
            digest::grouped(ran.not_worked_out.iter().filter(|it| !it.minor), |it| &it.why)
        {
            let questions =
                Vec::from_iter(open.iter().map(|it| it.check.question())).join(", and ");
            asides.push(
                Row::says(format!("not fully worked out: {questions}, as {why}")).tone(Tone::Aside),
            );
        }
    }
    OutlineSection { pinned: asides, ..OutlineSection::new("Proof", "line", 8, rows) }
}

fn about(impact: &Impact, topics: &[Topic]) -> Vec<Row> {
    by_cause(impact.findings.iter().filter(|it| topics.contains(&it.rule.topic())))
}

pub fn by_cause<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Vec<Row> {
    let causes = digest::grouped(findings, |finding| &finding.cause);
    causes.iter().map(|(cause, findings)| of_cause(cause, findings).tone(Tone::Alert)).collect()
}

/// A finding that stands where its cause does takes one line.
fn of_cause(cause: &Cause, findings: &[&Finding]) -> Row {
    match findings {
        [only] if digest::finding_place(only) == cause.at && only.chain.is_empty() => {
            Row::says(format!("{} ({})", digest::finding_says(only), only.rule)).at(&cause.at)
        }
        _ => Row::says(&cause.says).at(&cause.at).over(findings.iter().map(|it| finding(it))),
    }
}

pub fn finding(finding: &Finding) -> Row {
    let says = format!("{} ({})", finding.message, finding.rule);
    Row::named(digest::finding_place(finding), says).listing(&finding.chain)
}
