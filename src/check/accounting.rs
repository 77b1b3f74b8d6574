//! Whether the summary accounts for every finding, regression and gap in the evidence.
//!
//! A line accounts for what it names, and for as many more of the same cause as it counts. A line
//! of the form "and 3 more in impact.findings" stands for that many causes, but never for a
//! regression.

use std::collections::BTreeSet;

use super::field::PacketField;
use super::report::{CheckReport, DefectKind};
use crate::packet::{Finding, GapScope, Impact, Regressions, WHOLE_PACKET, digest, remainder};
use crate::words::{count, some_of};

/// What one line of a summary speaks of.
struct Matter {
    noun: String,
    /// Each member, with the names that stand for it. The first is the one to show.
    members: Vec<Vec<String>>,
}

pub fn of_impact(summary: &PacketField, impact: &Impact, report: &mut CheckReport) {
    let mut matters = causes(&impact.findings);
    let places =
        |scope| digest::gaps(impact, scope).into_iter().map(|it| vec![digest::gap_place(it)]);
    let gaps = |members| Matter { noun: "the gap at".into(), members };
    matters.extend(places(GapScope::Change).map(|gap| gaps(vec![gap])));
    matters.push(gaps(places(GapScope::Standing).collect()));
    hold(summary, &matters, report);
}

pub fn of_findings(summary: &PacketField, findings: &[Finding], report: &mut CheckReport) {
    hold(summary, &causes(findings), report);
}

pub fn of_regressions(summary: &PacketField, regressions: &Regressions, report: &mut CheckReport) {
    let members = Vec::from_iter(regressions.tests.iter().map(|id| vec![id.clone()]));
    let unlisted = regressions.count.saturating_sub(members.len());
    let lines = closing_lines(summary);
    // A person may name each test of a list that was cut. Those names can only be counted.
    let words = lines.iter().flat_map(|line| line.split(['`', ' ', ',']));
    let is_other_test =
        |word: &&str| word.contains(".py::") && !regressions.tests.iter().any(|id| names(word, id));
    let others = match unlisted {
        0 => 0,
        _ => words.filter(is_other_test).collect::<BTreeSet<_>>().len(),
    };
    let Some(unnamed) = unaccounted(&lines, &members, unlisted.saturating_sub(others)) else {
        return;
    };
    let what = match unlisted {
        0 => format!("the regression of {}", listed(&unnamed)),
        _ => format!("all of the {}", count(regressions.count, "regression")),
    };
    report_unaccounted(&what, report);
}

/// Without the evidence, as in a pasted comment, the ledger still names the first regressions.
pub fn regressions_in_ledger(summary: &PacketField) -> Option<Regressions> {
    // A summary that was cut may have kept the entry and lost the blocker.
    let is_cut = |line: &PacketField| remainder(line.word()).is_some_and(|it| it.1 == WHOLE_PACKET);
    if summary.get("closure.blockers").items().iter().any(is_cut) {
        return None;
    }
    summary.get("evidence_ledger").items().iter().find_map(|entry| {
        let is = |field: &str, word: &str| entry.get(field).word() == word;
        if !is("evidence_ref", "impact.tests.runs") || !is("actionability", "blocked") {
            return None;
        }
        let claim = entry.get("claim").word();
        let count = claim.split_once(' ')?.0.parse().ok()?;
        let tests = claim.split_once(" (`")?.1.rsplit_once('`')?.0.split("`, `");
        Some(Regressions { count, tests: tests.map(str::to_owned).collect() })
    })
}

/// Whether one of the blockers names a regression.
pub fn is_blocker(summary: &PacketField, regressions: &Regressions) -> bool {
    let blockers = summary.get("closure.blockers").items();
    blockers.iter().any(|line| regressions.tests.iter().any(|id| names(line.word(), id)))
}

fn causes(findings: &[Finding]) -> Vec<Matter> {
    let member = |it: &Finding| vec![digest::finding_place(it).to_string(), it.id.clone()];
    let groups = digest::grouped(findings, |it| (&it.cause, it.rule.blocks()));
    let matter = |(_, findings): (_, Vec<&Finding>)| Matter {
        noun: format!("the {} at", findings[0].rule),
        members: findings.into_iter().map(member).collect(),
    };
    groups.into_iter().map(matter).collect()
}

fn hold(summary: &PacketField, matters: &[Matter], report: &mut CheckReport) {
    let lines = closing_lines(summary);
    let remainders = lines.iter().filter_map(|line| remainder(line));
    let mut counted = remainders
        .filter(|(_, place)| matches!(*place, "impact.findings" | "impact.gaps" | WHOLE_PACKET))
        .fold(0, |sum: usize, (rest, _)| sum.saturating_add(rest));
    for Matter { noun, members } in matters {
        let Some(unnamed) = unaccounted(&lines, members, 0) else { continue };
        match counted.checked_sub(1) {
            Some(left) => counted = left,
            None => report_unaccounted(&format!("{noun} {}", listed(&unnamed)), report),
        }
    }
}

/// The members that no line names, unless the lines that name the others count them, and the
/// `unlisted` ones too.
fn unaccounted<'a>(
    lines: &[String],
    members: &'a [Vec<String>],
    unlisted: usize,
) -> Option<Vec<&'a Vec<String>>> {
    let is_in = |line: &str, member: &[String]| member.iter().any(|name| names(line, name));
    let (named, unnamed): (Vec<_>, Vec<_>) =
        members.iter().partition(|member| lines.iter().any(|line| is_in(line, member)));
    let own = lines.iter().filter(|line| named.iter().any(|member| is_in(line, member)));
    let counted = own.map(|line| more(line)).fold(0, usize::saturating_add);
    (unnamed.len().saturating_add(unlisted) > counted).then_some(unnamed)
}

fn listed(members: &[&Vec<String>]) -> String {
    some_of(members.iter().map(|member| format!("`{}`", member[0])), 3)
}

fn report_unaccounted(what: &str, report: &mut CheckReport) {
    report.defect(
        DefectKind::Unaccounted,
        "closure",
        format!("does not account for {what}, which the evidence holds"),
        "name it among the blockers; to overrule it, name it in `closure.remaining_risk` and say why",
    );
}

/// Where a summary says what stands, and where a person says why something does not.
fn closing_lines(summary: &PacketField) -> Vec<String> {
    let mut fields = summary.get("closure.blockers").items();
    fields.extend(summary.get("closure.remaining_risk").items());
    fields.push(summary.get("closure.closure_claim"));
    // caveat's own entries only restate the evidence.
    let is_overruling = |entry: &&PacketField| {
        entry.get("evidence_kind").word() == "manual-inspection"
            || entry.get("supports").word() == "no"
    };
    let ledger = summary.get("evidence_ledger").items();
    let entries = ledger.iter().filter(is_overruling);
    fields.extend(entries.flat_map(|entry| [entry.get("claim"), entry.get("evidence_ref")]));
    // A place or an id alone gives no reason.
    fields.iter().map(PacketField::text).filter(|it| it.trim().contains(' ')).collect()
}

/// `tax.py:1` is not named by `tax.py:14`, nor by `old/tax.py:1`.
fn names(line: &str, name: &str) -> bool {
    // A brief packet cuts a long test id.
    if let Some(start) = name.strip_suffix('…') {
        return line.contains(start);
    }
    let goes_on = |c: char| c.is_alphanumeric() || matches!(c, '_' | '/' | '-');
    line.match_indices(name).any(|(at, _)| {
        !line[..at].ends_with(goes_on) && !line[at + name.len()..].starts_with(goes_on)
    })
}

/// The sum of each "and 3 more" in a line.
fn more(line: &str) -> usize {
    let numbers = line.split(" and ").filter_map(|rest| rest.split_once(" more")?.0.parse().ok());
    numbers.fold(0, usize::saturating_add)
}
