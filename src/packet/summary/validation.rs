//! What was asked and what was run, and what was not.

use std::collections::BTreeSet;

use super::format::{
    Answer, BlastRadius, CommandResult, CommandSummary, SurfaceStatus, SurfaceSummary, Validation,
};
use super::{MOST, cite, cut, digest, tree_moved};
use crate::packet::{CommandRun, Edit, Finding, Impact, Outcome, Rule, Status};
use crate::packet::{MOST_OF_A_KIND, TestChange, Verification};
use crate::words::count;

/// What no static rule can judge.
const BEYOND_ANALYSIS: [&str; 4] = ["concurrency", "locale", "monitoring", "rollback"];

/// The surface that an edit to tests or checkers touches.
const PROOF_SURFACE: &str = "tests-and-checkers";

pub fn blast_radius(impact: &Impact) -> BlastRadius {
    let searched = count(impact.capture.python_files, "Python file");
    let mut surfaces_checked = vec![SurfaceSummary {
        name: "python-references".into(),
        status: SurfaceStatus::Checked,
        evidence_ref: format!("impact.changes ({searched} searched for static references)"),
    }];
    let mut unchecked = Vec::new();
    // caveat sees that a surface is touched. Whether it still holds is a person's question.
    for (name, touched) in digest::grouped(&impact.review.surfaces, |surface| &surface.name) {
        let first = touched[0];
        let guess = if touched.iter().all(|surface| surface.guess) { " (a guess)" } else { "" };
        let places = cite(touched.iter().map(|surface| &surface.at));
        unchecked.push(format!("{name}{guess}: {} ({places})", first.says));
        surfaces_checked.push(SurfaceSummary {
            name: name.clone(),
            status: SurfaceStatus::Unchecked,
            evidence_ref: first.at.to_string(),
        });
    }
    let edited = edited_test_files(impact);
    let weakened = Vec::from_iter(weakenings(impact).map(digest::finding_place));
    if !weakened.is_empty() {
        unchecked.push(format!("{PROOF_SURFACE}: the change weakens them ({})", cite(weakened)));
    } else if !edited.is_empty()
        && !touches_proof_surface(impact)
        && negative_checks(impact).is_empty()
    {
        unchecked.push(format!("{PROOF_SURFACE}: no negative check is known ({})", cite(edited)));
    }
    if impact.review.tier.in_force() >= 2 {
        unchecked
            .extend(BEYOND_ANALYSIS.map(|name| format!("{name}: no static rule can judge it")));
    }
    BlastRadius { surfaces_checked, unchecked_material_surfaces: unchecked }
}

pub fn validation(impact: &Impact) -> Validation {
    let updated = (impact.tests.edited.iter())
        .filter(|test| matches!(test.change, TestChange::Added | TestChange::Edited))
        .map(|test| format!("{} ({})", test.id, test.change));
    let is_edited = touches_proof_surface(impact)
        || !edited_test_files(impact).is_empty()
        || weakenings(impact).next().is_some();
    let checks = negative_checks(impact);
    Validation {
        commands: commands(impact),
        tests_added_or_updated: cut(updated, MOST, "tests.edited"),
        // The format allows a yes only beside a negative check.
        proof_surface_changed: match (is_edited, checks.is_empty()) {
            (_, false) => Answer::Yes,
            (true, true) => Answer::Unknown,
            (false, true) => Answer::No,
        },
        negative_or_counterexample_checks: checks,
        test_gap_reason: test_gap(impact),
    }
}

pub fn gate_ran(impact: &Impact) -> bool {
    let mut gate = impact.tests.verification.iter().flat_map(|ran| &ran.gate);
    !tree_moved(impact) && gate.any(|run| run.outcome != Outcome::NotRun)
}

/// What `verify` found, unless the tree changed meanwhile.
pub fn verified(impact: &Impact) -> Option<&Verification> {
    impact.tests.verification.as_ref().filter(|ran| ran.matches_state)
}

/// The tests that were seen to tell the two sides of the change apart.
fn negative_checks(impact: &Impact) -> Vec<String> {
    let Some(ran) = verified(impact) else { return Vec::new() };
    let telling = ran.new_tests_telling_sides_apart();
    let catching = ran.new_tests_catching_edits.iter().filter(|id| !telling.contains(id));
    let catching =
        catching.map(|id| format!("`{id}` is new, and fails when changed code is taken out"));
    let new = telling
        .iter()
        .map(|id| format!("`{id}` is new, passes now and fails on the old code"))
        .chain(catching);
    let old = ran.old_tests_failing_now.iter().flatten();
    let old = old.map(|id| format!("the old `{id}` passed at the base and fails on the new code"));
    cut(new.chain(old), MOST, "tests.verification")
}

/// What the runs leave unproven, a sentence each.
pub fn unproven(impact: &Impact) -> Vec<String> {
    let Some(ran) = verified(impact) else { return Vec::new() };
    let wrong =
        ran.wrong_versions.iter().map(|it| format!("Not tried: {}.", digest::version_says(it)));
    let mut risks = cut(wrong, 3, "tests.verification.wrong_versions");
    for (field, remarks) in ran.remarks() {
        let sentences = remarks.iter().map(|(says, at)| format!("At `{at}`: {says}."));
        risks.extend(cut(sentences, MOST_OF_A_KIND, &format!("tests.verification.{field}")));
    }
    if let Some(files) = ran.lines_not_run.as_ref().filter(|files| !files.is_empty()) {
        let lines = count(files.iter().map(|file| file.lines.len()).sum(), "changed line");
        let firsts =
            files.iter().filter_map(|it| Some(format!("{}:{}", it.path, it.lines.first()?)));
        risks.push(format!("No selected test ran {lines} (from {}).", cite(firsts)));
    }
    if let Some(ids) = ran.new_tests_passing_at_base.as_ref().filter(|ids| !ids.is_empty()) {
        risks.push(format!("New, but passing on the old code too: {}.", cite(ids)));
    }
    if let Some(ids) = ran.old_tests_failing_now.as_ref().filter(|ids| !ids.is_empty()) {
        risks.push(format!("Behaviour changed: the old version of {} fails now.", cite(ids)));
    }
    risks.extend(
        ran.not_worked_out
            .iter()
            .map(|open| format!("Not fully worked out: {}.", open.check.question())),
    );
    risks
}

fn weakenings(impact: &Impact) -> impl Iterator<Item = &Finding> {
    let weakens = |rule| {
        matches!(
            rule,
            Rule::TestSpecialCased | Rule::WeakenedTest | Rule::SilencedCheck | Rule::StubLeft
        )
    };
    impact.findings.iter().filter(move |finding| weakens(finding.rule))
}

fn touches_proof_surface(impact: &Impact) -> bool {
    impact.review.surfaces.iter().any(|surface| surface.name == PROOF_SURFACE)
}

fn edited_test_files(impact: &Impact) -> BTreeSet<&str> {
    let holds_tests: BTreeSet<&str> =
        impact.tests.selected.iter().map(|test| test.file()).collect();
    let selected = (impact.changes.iter())
        .filter(|change| change.edit != Some(Edit::Unchanged))
        .filter(|change| {
            holds_tests.contains(change.path.as_str()) || change.path.file_name() == "conftest.py"
        })
        .map(|change| change.path.as_str());
    let edited = impact.tests.edited.iter().filter_map(|test| test.id.split("::").next());
    selected.chain(edited).collect()
}

fn commands(impact: &Impact) -> Vec<CommandSummary> {
    let not_run = |command: String, evidence_ref: &str| CommandSummary {
        command,
        result: CommandResult::NotRun,
        evidence_ref: evidence_ref.into(),
        artifact_state_match: Answer::Unknown,
    };
    let summarised = |layer: &str, run: &CommandRun| {
        let cited =
            format!("{layer}: {}", run.log.as_deref().unwrap_or("impact.tests.verification"));
        let result = match run.outcome {
            Outcome::Succeeded => CommandResult::Pass,
            Outcome::Failed => CommandResult::Fail,
            Outcome::NotRun => return not_run(run.command.clone(), &cited),
        };
        let command = run.command.clone();
        CommandSummary { command, result, evidence_ref: cited, artifact_state_match: Answer::Yes }
    };
    let mut commands = Vec::new();
    let ran = verified(impact);
    match ran {
        Some(ran) => {
            commands.extend(ran.focused.iter().map(|run| summarised("focused tests", run)))
        }
        None if impact.tests.selected.is_empty() => {}
        None => commands
            .push(not_run(digest::verify_command(impact), "focused tests: impact.tests.selected")),
    }
    match ran.filter(|ran| !ran.gate.is_empty()) {
        Some(ran) => commands.extend(ran.gate.iter().map(|run| summarised("gate", run))),
        None => commands.push(not_run(
            "the project's own gate (full suite, type check, lint)".into(),
            "gate: not run on this state",
        )),
    }
    commands
}

fn test_gap(impact: &Impact) -> String {
    let mut reasons = Vec::new();
    if tree_moved(impact) {
        reasons.push("The tree changed while the tests ran, so their results do not count.".into());
    } else if impact.tests.runs.is_empty() {
        reasons.push("No selected test was run.".into());
    }
    let untested = impact.findings.iter().filter(|finding| finding.rule == Rule::UntestedChange);
    let untested: BTreeSet<_> = untested.map(|finding| &finding.cause.subject).collect();
    if !untested.is_empty() {
        reasons.push(format!("No test was found to reach {}.", cite(untested)));
    }
    if impact.tests.status == Status::Incomplete {
        reasons.push("A gap bears on the change, so the selection may miss a test.".into());
    }
    reasons.push("Focused tests do not replace the project's own gate.".into());
    reasons.join(" ")
}
