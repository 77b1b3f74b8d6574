use serde_json::json;

use super::format::Readiness;
use super::*;
use crate::packet::{Change, Outcome, RunClass};
use crate::path::RepoPath;
use crate::render::{read_packet, to_yaml};
use crate::words::some_of;

fn sample() -> Impact {
    let packet = read_packet(include_bytes!("../../../fixtures/packets/format-1.yaml")).unwrap();
    packet.to_document().unwrap().impact
}

/// The summary of the sample after `edit`, which must be free of defects.
fn summary(edit: impl FnOnce(&mut Impact)) -> VerificationPacket {
    let mut impact = sample();
    edit(&mut impact);
    let summary = summarise(&impact);
    let packet = read_packet(json!(summary).to_string().as_bytes()).unwrap();
    let defects = crate::check::structure(&packet).defects;
    assert!(defects.is_empty(), "{defects:?}");
    summary
}

#[test]
fn readiness_follows_the_findings_the_runs_and_the_tier() {
    use {Readiness::*, RunClass::*};
    for (is_broken, class, tier, expected) in [
        (false, None, 2, ValidateOnly),
        (false, Some(Passed), 2, ProofOnly),
        (false, Some(ExistingFailure), 0, ProofOnly),
        (false, Some(HarnessError), 1, ValidateOnly),
        (false, Some(Unclassified), 1, ValidateOnly),
        (false, Some(Regression), 1, Blocked),
        (false, Some(Passed), 3, Defer),
        (true, Some(Passed), 3, Blocked),
    ] {
        let summary = summary(|impact| {
            impact.findings.retain(|finding| is_broken || !finding.rule.blocks());
            impact.tests.runs.truncate(usize::from(class.is_some()));
            impact.tests.runs.iter_mut().zip(class).for_each(|(run, class)| run.class = class);
            impact.review.tier.declared = Some(tier);
        });
        assert_eq!(summary.closure.readiness, expected, "{class:?} at tier {tier}");
    }
}

#[test]
fn results_from_a_tree_that_moved_count_for_nothing() {
    let summary = summary(|impact| {
        impact.findings.clear();
        let ran = impact.tests.verification.as_mut().unwrap();
        (ran.matches_state, ran.focused[0].outcome) = (false, Outcome::Succeeded);
    });
    assert_eq!(summary.artifact_state.freshness, Freshness::Stale);
    assert_eq!(summary.closure.readiness, Readiness::ValidateOnly);
    assert!(summary.validation.commands.iter().all(|it| it.result == CommandResult::NotRun));
    let runs = summary.evidence_ledger.iter().filter(|it| it.claim_type == ClaimType::Proof);
    assert_eq!(runs.map(|it| it.artifact_state_match).collect::<Vec<_>>(), [Answer::No; 3]);
}

#[test]
fn claims_and_risks_are_specific() {
    let summary = summary(|_| {});
    assert_eq!(
        summary.evidence_ledger[2].claim,
        "5 files in 3 packages depend on `src/shop/tax.py`; 3 use the changed `Rate.apply`, \
         `rate_for` (`src/shop/billing/refund.py:5`, `src/shop/cart.py:3`, `tests/test_tax.py:3`)."
    );
    assert_eq!(
        summary.closure.next_action,
        "Mend `src/shop/billing/refund.py:9` (`refund` passes no `year`), then run \
         `caveat verify --since origin/main`."
    );
    assert!(summary.scope.must_not_change[0].starts_with("Tax rounds half up"));
    let unchecked = summary.blast_radius.unchecked_material_surfaces.iter();
    assert_eq!(
        some_of(unchecked.filter_map(|it| it.split(':').next()), 9),
        "public-api, payments (a guess), tests-and-checkers, concurrency, locale, monitoring, rollback"
    );
    assert_eq!(summary.validation.proof_surface_changed, Answer::Unknown);
}

#[test]
fn an_empty_selection_says_so_at_any_tier() {
    let summary = summary(|impact| {
        (impact.changes, impact.declared_links, impact.review) = Default::default();
        (impact.objective, impact.review.tier.declared) = (Some(" ".into()), Some(3));
    });
    assert_eq!(summary.scope.in_scope, ["Nothing: the selection is empty."]);
    assert_eq!(summary.objective.current_workflow_objective, "Not declared.");
}

#[test]
fn the_summary_of_five_thousand_paths_is_small() {
    let summary = summary(|impact| {
        for copy in 0..5000 {
            let path = RepoPath::new(&format!("src/copy{copy}.py")).unwrap();
            impact.changes.push(Change { path: path.clone(), ..impact.changes[1].clone() });
            impact.findings.push(impact.findings[copy % 2].clone());
            impact.findings[copy + 2].cause.at.path = path;
            impact.gaps.push(impact.gaps[copy % 2].clone());
            impact.declared_links.push(impact.declared_links[1].clone());
            impact.review.surfaces.push(impact.review.surfaces[0].clone());
            impact.review.questions.push(impact.review.questions[0].clone());
            impact.tests.edited.push(impact.tests.edited[0].clone());
        }
    });
    assert_eq!(summary.scope.in_scope.last().unwrap(), "and 4902 more in impact.changes");
    assert!(to_yaml(&summary).unwrap().len() < 30_000);
}

#[test]
fn the_command_to_run_still_means_the_change_after_the_push() {
    let mut impact = sample();
    impact.capture.selection.source = crate::packet::SelectionSource::PrePush;
    assert_eq!(digest::verify_command(&impact), "caveat verify --since origin/main");
    impact.capture.branch = Some("main".into());
    assert_eq!(digest::verify_command(&impact), "caveat verify --since 4be1c07a");
}
