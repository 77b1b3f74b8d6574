//! Whether the summary accounts for every finding, regression and gap in the evidence.
//!
//! A line accounts for what it names, and for as many more of the same cause as it counts. A line
//! of the form "and 3 more in impact.findings" stands for that many causes.

use super::field::PacketField;
use super::report::{CheckReport, DefectKind};
use crate::packet::{Finding, GapScope, Impact, RunClass, WHOLE_PACKET, digest, remainder};
use crate::words::some_of;

/// What one line of a summary speaks of.
struct Matter {
    noun: String,
    /// Each member, with the names that stand for it. The first is the one to show.
    members: Vec<Vec<String>>,
}

pub fn of_impact(summary: &PacketField, impact: &Impact, report: &mut CheckReport) {
    let mut matters = causes(&impact.findings);
    let tests = &impact.tests;
    if tests.verification.as_ref().is_none_or(|ran| ran.matches_state) {
        let regressions = tests.runs.iter().filter(|run| run.class == RunClass::Regression);
        let members = regressions.map(|run| vec![run.id.clone()]).collect();
        matters.push(Matter { noun: "the regression of".into(), members });
    }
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
        let is_in = |line: &str, member: &[String]| member.iter().any(|name| names(line, name));
        let (named, unnamed): (Vec<_>, Vec<_>) =
            members.iter().partition(|member| lines.iter().any(|line| is_in(line, member)));
        let own = lines.iter().filter(|line| named.iter().any(|member| is_in(line, member)));
        if unnamed.len() <= own.map(|line| more(line)).fold(0, usize::saturating_add) {
            continue;
        }
        if let Some(left) = counted.checked_sub(1) {
            counted = left;
            continue;
        }
        let unnamed = some_of(unnamed.iter().map(|member| format!("`{}`", member[0])), 3);
        report.defect(
            DefectKind::Unaccounted,
            "closure",
            format!("does not account for {noun} {unnamed}, which the evidence holds"),
            "name it among the blockers; to overrule it, name it in `closure.remaining_risk` and say why",
        );
    }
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
