//! Where the change stands: what is in its way, what risk is left, and what to do next.

use std::collections::BTreeSet;

use super::format::{Closure, Readiness};
use super::{MOST, cite, cut, digest, tree_moved, validation};
use crate::packet::{Cause, Finding, GapScope, Impact, Outcome, RunClass};
use crate::words::{count, some_of};

pub fn closure(impact: &Impact) -> Closure {
    let mut blockers = blockers(impact);
    let readiness = if !blockers.is_empty() {
        Readiness::Blocked
    } else if impact.review.tier.in_force() >= 3 {
        blockers.push(format!("Tier 3 needs the decision of {}.", owner(impact)));
        Readiness::Defer
    } else if focused_tests_ran(impact) {
        Readiness::ProofOnly
    } else {
        Readiness::ValidateOnly
    };
    Closure {
        readiness,
        closure_claim: closure_claim(impact),
        blockers,
        remaining_risk: remaining_risk(impact),
        next_action: next_action(impact),
    }
}

pub fn cause_says(cause: &Cause, findings: &[&Finding]) -> String {
    let rules = digest::grouped(findings, |finding| finding.rule);
    let rules = rules.iter().map(|(rule, findings)| {
        format!("{rule} at {}", cite(findings.iter().map(|found| digest::finding_place(found))))
    });
    format!("{}: {}.", cause.says, rules.collect::<Vec<_>>().join("; "))
}

/// Whether tests really ran, and none ended in a way that could be hiding a regression.
fn focused_tests_ran(impact: &Impact) -> bool {
    let has = |class| impact.valid_runs().iter().any(|run| run.class == class);
    [RunClass::Passed, RunClass::ExistingFailure, RunClass::Nondeterministic].into_iter().any(has)
        && ![RunClass::Unclassified, RunClass::HarnessError].into_iter().any(has)
}

fn blockers(impact: &Impact) -> Vec<String> {
    let broken = impact.findings.iter().filter(|finding| finding.rule.blocks());
    let causes = digest::grouped(broken, |finding| &finding.cause);
    let mut blockers =
        cut(causes.iter().map(|(cause, findings)| cause_says(cause, findings)), MOST, "findings");
    let regressions =
        Vec::from_iter(impact.valid_runs().iter().filter(|run| run.class == RunClass::Regression));
    if !regressions.is_empty() {
        let says = digest::class_says(RunClass::Regression, &regressions);
        blockers.push(format!("{says} ({}).", cite(regressions.iter().map(|run| &run.id))));
    }
    let bumped = validation::verified(impact).map(|ran| &ran.failing_on_new_dependencies);
    if let Some(ids) = bumped.filter(|ids| !ids.is_empty()) {
        let tests = count(ids.len(), "test");
        blockers.push(format!(
            "{tests} failed on a dependency's new version, and could not be tried on the old ({}).",
            cite(ids)
        ));
    }
    blockers
}

fn owner(impact: &Impact) -> String {
    let owners: BTreeSet<_> = impact.review.questions.iter().flat_map(|it| &it.owners).collect();
    let who = if owners.is_empty() { "an owner".into() } else { some_of(owners, 3) };
    match impact.review.tier.drivers.iter().find(|driver| driver.tier >= 3) {
        Some(driver) => format!("{who} ({})", driver.says),
        None => who,
    }
}

fn closure_claim(impact: &Impact) -> String {
    if impact.changes.is_empty() {
        return "No path was selected, so nothing was examined. This is no verdict.".into();
    }
    let mut counts = vec![count(impact.changes.len(), "selected path")];
    let consumers = digest::consumers(&impact.changes).len();
    if consumers > 0 || impact.changes.iter().all(digest::was_searched) {
        let searched = count(impact.capture.python_files, "Python file");
        counts.push(format!("{} found among {searched}", count(consumers, "consumer")));
    }
    counts.push(count(impact.findings.len(), "finding"));
    counts.push(format!("{} selected", count(impact.tests.count, "test")));
    counts.push(format!(
        "{} run",
        digest::tests_counted(digest::tests_that_ran(impact.valid_runs()))
    ));
    format!("{}. This is no verdict on the change.", counts.join(", "))
}

fn remaining_risk(impact: &Impact) -> Vec<String> {
    let mut risks = risks_from_runs(impact);
    let differing = &impact.capture.differs_from_commit;
    if !differing.is_empty() {
        let files = cite(differing);
        risks.push(format!("The working tree was read, and differs from the commit in {files}."));
    }
    let others = impact.findings.iter().filter(|finding| !finding.rule.blocks());
    let causes = digest::grouped(others, |finding| &finding.cause);
    risks.extend(cut(causes.iter().map(|(cause, found)| cause_says(cause, found)), 5, "findings"));
    let gaps = digest::gaps(impact, GapScope::Change);
    let unseen = gaps.iter().map(|gap| format!("`{}` {}.", digest::gap_place(gap), gap.reason));
    risks.extend(cut(unseen, MOST, "gaps"));
    let standing = digest::gaps(impact, GapScope::Standing);
    if !standing.is_empty() {
        let places = cite(standing.iter().map(|gap| digest::gap_place(gap)));
        let gaps = count(standing.len(), "standing gap");
        risks.push(format!("{gaps} could hide a link to anything ({places})."));
    }
    let questions = impact.review.questions.iter();
    let questions = questions.map(|question| format!("Open: {} ({})", question.asks, question.at));
    risks.extend(cut(questions, 5, "review.questions"));
    risks.push("Consumers outside this repository, and links made at run time, are unseen.".into());
    risks
}

fn risks_from_runs(impact: &Impact) -> Vec<String> {
    let mut risks = Vec::new();
    if tree_moved(impact) {
        risks.push("The tree changed while the tests ran; their results may not hold.".into());
    } else if impact.tests.runs.is_empty() && !impact.tests.selected.is_empty() {
        risks.push(format!("Not run: {}.", count(impact.tests.count, "selected test")));
    }
    for (class, runs) in digest::by_class(impact.valid_runs()) {
        if !matches!(class, RunClass::Regression | RunClass::Passed) {
            let ids = cite(runs.iter().map(|run| &run.id));
            risks.push(format!("{} ({ids}).", digest::class_says(class, &runs)));
        }
    }
    risks
        .extend(failed_gate(impact).map(|command| format!("The gate command `{command}` failed.")));
    if let Some(ran) = impact.tests.verification.as_ref().filter(|ran| !ran.missed.is_empty()) {
        let missed = cite(&ran.missed);
        risks.push(format!("caveat's own miss: its selection left out the failing {missed}."));
    }
    risks.extend(validation::unproven(impact));
    if !validation::gate_ran(impact) {
        risks.push("The project's own gate was not run.".into());
    }
    risks
}

fn failed_gate(impact: &Impact) -> impl Iterator<Item = &str> {
    let ran = impact.tests.verification.iter().filter(|ran| ran.matches_state);
    let failed = ran.flat_map(|ran| &ran.gate).filter(|run| run.outcome == Outcome::Failed);
    failed.map(|run| run.command.as_str())
}

fn next_action(impact: &Impact) -> String {
    let verify = digest::verify_command(impact);
    let tests = &impact.tests;
    let troubled = digest::by_class(impact.valid_runs()).into_iter().next();
    if impact.changes.is_empty() {
        "Select the changed paths, for example with `--since origin/main`.".into()
    } else if let Some(broken) = impact.findings.iter().find(|finding| finding.rule.blocks()) {
        let at = digest::finding_place(broken);
        format!("Mend `{at}` ({}), then run `{verify}`.", broken.message)
    } else if let Some((class, runs)) =
        troubled.filter(|(class, _)| *class <= RunClass::Environment)
    {
        let ids = cite(runs.iter().map(|run| &run.id));
        format!("Find out why {} ({ids}).", digest::class_says(class, &runs))
    } else if let Some(command) = failed_gate(impact).next() {
        format!("Find out why `{command}` failed.")
    } else if tree_moved(impact) {
        format!("Run `{verify}` again while nothing else writes to the tree.")
    } else if impact.review.tier.in_force() >= 3 {
        format!("Get the decision of {}.", owner(impact))
    } else if tests.runs.is_empty() && digest::is_whole_suite(tests) {
        format!("Run the whole suite: {} of {} are selected.", tests.count, tests.total)
    } else if tests.runs.is_empty() && !tests.selected.is_empty() {
        format!("Run the {}: `{verify}`.", count(tests.count, "selected test"))
    } else if let Some((says, at)) = validation::verified(impact)
        .and_then(|ran| ran.remarks_on_differences(true).into_iter().next())
    {
        format!("Decide whether this is meant, at `{at}`: {says}.")
    } else if let Some(finding) = impact.findings.first() {
        format!("Look at `{}`: {}.", digest::finding_place(finding), finding.message)
    } else if let Some(gap) = digest::gaps(impact, GapScope::Change).first() {
        format!("Judge by hand what caveat could not: `{}` {}.", digest::gap_place(gap), gap.reason)
    } else if validation::gate_ran(impact) {
        "Weigh the remaining risk; the decision is a person's.".into()
    } else {
        "Run the project's own gate, then weigh the remaining risk.".into()
    }
}
