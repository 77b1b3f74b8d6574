//! The evidence ledger: specific claims, each with where to look.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::digest::{self, agreeing};
use super::format::{Actionability, Answer, ClaimType, EvidenceItem, EvidenceKind, Support};
use super::{MOST, cite, closure, tree_moved};
use crate::packet::{
    Change, DeclaredKind, GapScope, Impact, LinkFreshness, MOST_OF_A_KIND, Outcome, RunClass,
    Status,
};
use crate::words::count;

pub fn entries(impact: &Impact) -> Vec<EvidenceItem> {
    let mut entries =
        [findings, reach, selected_tests, runs, claims, gaps].map(|part| part(impact)).concat();
    for (place, entry) in entries.iter_mut().enumerate() {
        entry.id = format!("E{}", place + 1);
    }
    entries
}

/// A claim that the captured bytes bear out.
fn entry(claim_type: ClaimType, claim: String, evidence_ref: impl ToString) -> EvidenceItem {
    EvidenceItem {
        id: String::new(),
        claim,
        claim_type,
        evidence_kind: EvidenceKind::CurrentArtifact,
        evidence_ref: evidence_ref.to_string(),
        artifact_state_match: Answer::Yes,
        supports: Support::Yes,
        actionability: Actionability::ValidateOnly,
    }
}

fn findings(impact: &Impact) -> Vec<EvidenceItem> {
    let causes = digest::by_cause(&impact.findings);
    let (shown, rest) = causes.split_at(causes.len().min(MOST));
    let mut entries: Vec<EvidenceItem> = (shown.iter())
        .map(|(cause, findings)| EvidenceItem {
            evidence_kind: EvidenceKind::CurrentDiff,
            actionability: match findings.iter().any(|finding| finding.rule.blocks()) {
                true => Actionability::Blocked,
                false => Actionability::ValidateOnly,
            },
            ..entry(
                ClaimType::Validity,
                closure::cause_says(cause, findings),
                digest::finding_place(findings[0]),
            )
        })
        .collect();
    if !rest.is_empty() {
        let left: usize = rest.iter().map(|(_, findings)| findings.len()).sum();
        let claim = format!("Not listed here: {}.", count(left, "more finding"));
        entries.push(entry(ClaimType::Validity, claim, "impact.findings"));
    }
    if !impact.dismissed_findings.is_empty() {
        let places = cite(impact.dismissed_findings.iter().map(digest::finding_place));
        let dismissed = count(impact.dismissed_findings.len(), "finding");
        let claim = format!("Dismissed by the project: {dismissed} ({places}).");
        entries.push(entry(ClaimType::Risk, claim, "impact.dismissed_findings"));
    }
    entries
}

fn reach(impact: &Impact) -> Vec<EvidenceItem> {
    let mut changes: Vec<(usize, &Change)> = impact.changes.iter().enumerate().collect();
    changes.sort_by_key(|(_, change)| Reverse(change.counts.files));
    let (shown, rest) = changes.split_at(changes.len().min(MOST));
    let mut entries: Vec<_> =
        shown.iter().map(|(place, change)| reach_of(impact, *place, change)).collect();
    if !rest.is_empty() {
        let consumers = digest::consumers(rest.iter().map(|(_, change)| *change));
        let reached = match consumers.len() {
            0 => String::new(),
            files => format!(", with links from {}", count(files, "file")),
        };
        let claim = format!("Not listed here: {}{reached}.", count(rest.len(), "selected path"));
        entries.push(entry(ClaimType::Scope, claim, "impact.changes"));
    }
    entries
}

fn reach_of(impact: &Impact, place: usize, change: &Change) -> EvidenceItem {
    let (path, field) = (&change.path, format!("impact.changes[{place}]"));
    let consumers = digest::consumers([change]);
    let Some(first) = consumers.first() else {
        let claim = match digest::was_searched(change) {
            true => format!(
                "No consumer of `{path}` was found among {}.",
                count(impact.capture.python_files, "Python file")
            ),
            false => format!("`{path}` {}.", digest::path_says(change)),
        };
        return entry(ClaimType::Scope, claim, field);
    };
    let users: Vec<_> = consumers.iter().filter(|link| !link.uses_changed.is_empty()).collect();
    let all = format!(
        "{} in {} {} on `{path}`",
        count(consumers.len(), "file"),
        count(change.counts.packages, "package"),
        agreeing(consumers.len(), "depends", "depend"),
    );
    let claim = if users.is_empty() {
        format!("{all} ({}).", cite(consumers.iter().map(|link| digest::link_place(link))))
    } else {
        let names: BTreeSet<_> = users.iter().flat_map(|link| &link.uses_changed).collect();
        let places = cite(users.iter().map(|link| digest::link_place(link)));
        let uses = agreeing(users.len(), "uses", "use");
        format!("{all}; {} {uses} the changed {} ({places}).", users.len(), cite(names))
    };
    let witness = first.witnesses.first().map(|at| format!("{}:{}", at.path, at.line));
    entry(ClaimType::Scope, claim, witness.unwrap_or(field))
}

fn selected_tests(impact: &Impact) -> Vec<EvidenceItem> {
    let tests = &impact.tests;
    let total = count(tests.total, "test");
    let claim = match tests.escalations.first() {
        _ if impact.changes.is_empty() => "No path was selected, so no test was.".to_owned(),
        Some(first) => {
            format!("{} of {total} selected, since `{}` {}.", tests.count, first.path, first.reason)
        }
        None if tests.selected.is_empty() => format!("None of {total} was selected."),
        None => {
            let first = cite(tests.selected.iter().take(3).map(|test| &test.id));
            format!("{} of {total} can see the change, first {first}.", tests.count)
        }
    };
    let supports = match tests.status {
        Status::Bounded => Support::Yes,
        Status::Incomplete => Support::Partial,
    };
    vec![EvidenceItem { supports, ..entry(ClaimType::Scope, claim, "impact.tests.selected") }]
}

fn runs(impact: &Impact) -> Vec<EvidenceItem> {
    let Some(verification) = &impact.tests.verification else { return Vec::new() };
    let ran = |evidence_kind, actionability, claim: String, field: &str| match tree_moved(impact) {
        false => {
            EvidenceItem { evidence_kind, actionability, ..entry(ClaimType::Proof, claim, field) }
        }
        true => EvidenceItem {
            evidence_kind,
            artifact_state_match: Answer::No,
            supports: Support::Unknown,
            ..entry(ClaimType::Proof, format!("On a tree that changed meanwhile: {claim}"), field)
        },
    };
    let of_tests = digest::by_class(&impact.tests.runs).into_iter().map(|(class, runs)| {
        let ids = cite(runs.iter().map(|run| &run.id));
        let claim = format!("{} ({ids}).", digest::class_says(class, &runs));
        let is_regression = class == RunClass::Regression;
        let action = if is_regression { Actionability::Blocked } else { Actionability::ProofOnly };
        ran(EvidenceKind::CurrentTest, action, claim, "impact.tests.runs")
    });
    let of_gate = verification.gate.iter().filter_map(|run| {
        let ended = match run.outcome {
            Outcome::Succeeded => "exited with 0",
            Outcome::Failed => "failed",
            Outcome::NotRun => return None,
        };
        let claim = format!("The gate command `{}` {ended}.", run.command);
        let field = "impact.tests.verification.gate";
        Some(ran(EvidenceKind::CurrentCommand, Actionability::ProofOnly, claim, field))
    });
    let telling = Some(verification.new_tests_telling_sides_apart()).filter(|ids| !ids.is_empty());
    let of_new_tests = telling.map(|ids| {
        let claim = format!("New, passing now and failing on the old code: {}.", cite(ids));
        let field = "impact.tests.verification.new_tests_failing_at_base";
        ran(EvidenceKind::CurrentTest, Actionability::ProofOnly, claim, field)
    });
    let of_behaviour = verification
        .remarks()
        .into_iter()
        .flat_map(|(_, remarks)| remarks.into_iter().take(MOST_OF_A_KIND));
    let of_behaviour = of_behaviour.map(|(says, at)| EvidenceItem {
        claim_type: ClaimType::Risk,
        ..ran(
            EvidenceKind::CurrentTest,
            Actionability::ValidateOnly,
            format!("At `{at}`: {says}."),
            &at.to_string(),
        )
    });
    of_tests.chain(of_behaviour).chain(of_new_tests).chain(of_gate).collect()
}

/// A claim is a person's word, so it never supports more than partly.
fn claims(impact: &Impact) -> Vec<EvidenceItem> {
    let mut entries = impact.declared_links.iter().filter_map(|link| {
        let claim = link.claim.as_ref()?;
        let named =
            format!("Claim {} (version {}) on `{}`", link.target, claim.version, link.subject);
        let says = match (link.kind, &claim.text) {
            (DeclaredKind::ClaimWithdrawn, _) | (_, None) => match link.successor() {
                Some(successor) => format!("{named} moved to claim {successor}."),
                None => format!("{named} is withdrawn by this change."),
            },
            (DeclaredKind::ClaimRevised, Some(text)) => {
                format!("{named} is revised by this change to say: {text}")
            }
            (_, Some(text)) => format!("{named} says: {text}"),
        };
        Some(EvidenceItem {
            evidence_kind: EvidenceKind::ReviewerClaim,
            artifact_state_match: match link.freshness {
                LinkFreshness::Matches => Answer::Yes,
                LinkFreshness::Changed | LinkFreshness::Missing => Answer::No,
                LinkFreshness::Unpinned => Answer::Unknown,
            },
            supports: Support::Partial,
            actionability: Actionability::None,
            ..entry(ClaimType::Risk, says, &link.origin)
        })
    });
    let mut shown: Vec<EvidenceItem> = entries.by_ref().take(MOST).collect();
    if let rest @ 1.. = entries.count() {
        let claim = format!("Not listed here: {}.", count(rest, "more claim"));
        shown.push(entry(ClaimType::Risk, claim, "impact.declared_links"));
    }
    shown
}

fn gaps(impact: &Impact) -> Vec<EvidenceItem> {
    let gaps = digest::gaps(impact, GapScope::Change);
    if gaps.is_empty() {
        return Vec::new();
    }
    let places = cite(gaps.iter().map(|gap| digest::gap_place(gap)));
    let claim = format!("{} could hide a link to the change ({places}).", count(gaps.len(), "gap"));
    vec![entry(ClaimType::Risk, claim, "impact.gaps")]
}
