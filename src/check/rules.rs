//! The rules of CBV-GATE-v1 that tie one field to another.

use std::collections::BTreeSet;

use super::field::PacketField;
use super::report::{CheckReport, DefectKind};

pub fn check(summary: &PacketField, report: &mut CheckReport) {
    for rules in [ledger, tier, validation, delegation, closure, pass, handoff] {
        rules(summary, report);
    }
}

fn ledger(summary: &PacketField, report: &mut CheckReport) {
    let ledger = summary.get("evidence_ledger");
    for list in [&summary.get("artifact_state.evidence_refs"), &ledger] {
        if list.is_empty_list() {
            let mend = "cite what was looked at";
            report.defect(DefectKind::NoEvidence, &list.name, "is empty", mend);
        }
    }
    let source = summary.get("artifact_state.source");
    if source.word() == "prior-session" {
        report.note(&source.name, "the state is known from an earlier session only");
    }
    let mut ids = BTreeSet::new();
    for entry in ledger.items() {
        let id = entry.get("id");
        if !id.value.is_null() && !ids.insert(id.text()) {
            let message = format!("`{}` is used twice", id.text());
            report.defect(DefectKind::DuplicateId, &id.name, message, "give each entry its own id");
        }
        let action = entry.get("actionability");
        if matches!(action.word(), "implement" | "closure-pass") && !is_solid(&entry) {
            let message = format!("is {}, but the evidence is not solid", action.word());
            let mend = "cite current evidence that matches the state and has `supports: yes`, \
                        or lower it to validate-only";
            report.defect(DefectKind::WeakEvidence, &action.name, message, mend);
        }
        let supports = entry.get("supports");
        if entry.get("evidence_kind").word() == "none" && supports.word() == "yes" {
            let mend = "cite evidence, or set it to unknown";
            let message = "is yes, with no evidence";
            report.defect(DefectKind::WeakEvidence, &supports.name, message, mend);
        }
    }
}

fn tier(summary: &PacketField, report: &mut CheckReport) {
    let tier = tier_of(summary);
    for list in ["in_scope", "out_of_scope", "must_not_change"] {
        let list = summary.get("scope").get(list);
        if tier >= 1 && list.is_empty_list() {
            let message = format!("is empty at tier {tier}");
            let mend = "state at least one item";
            report.defect(DefectKind::ScopeUnstated, &list.name, message, mend);
        }
    }
    let drivers = summary.get("tier.drivers");
    if tier >= 2 && drivers.is_empty_list() {
        let message = format!("is empty at tier {tier}");
        let mend = "say what sets the tier";
        report.defect(DefectKind::TierUnsupported, &drivers.name, message, mend);
    }
    let surfaces = summary.get("blast_radius.surfaces_checked");
    if tier >= 2 && !surfaces.items().iter().any(|it| it.get("status").word() == "checked") {
        let message = format!("has no surface with status checked, at tier {tier}");
        let mend = "check one, and cite it";
        report.defect(DefectKind::TierUnsupported, &surfaces.name, message, mend);
    }
}

fn validation(summary: &PacketField, report: &mut CheckReport) {
    for command in summary.get("validation.commands").items() {
        let result = command.get("result");
        if result.word() == "pass" && !matches_state(&command) {
            let message = "is pass, but the run does not match the state";
            let mend = "run it again on this state, or set it to not-run";
            report.defect(DefectKind::ResultOffState, &result.name, message, mend);
        } else if result.word() == "fail" {
            report.note(&result.name, format!("`{}` failed", command.get("command").text()));
        }
    }
    let checks = summary.get("validation.negative_or_counterexample_checks");
    if summary.get("validation.proof_surface_changed").word() == "yes" && checks.is_empty_list() {
        let message = "is empty, though tests or checkers changed";
        let mend = "show that they still fail on a wrong input, and list that check";
        report.defect(DefectKind::NoNegativeCheck, &checks.name, message, mend);
    }
}

fn delegation(summary: &PacketField, report: &mut CheckReport) {
    let reviews = summary.get("authority.subagent_packets");
    if summary.get("authority.fanout.required").word() == "yes" && reviews.is_empty_list() {
        let message = "is empty, though fanout is required";
        let mend = "add the delegated review";
        report.defect(DefectKind::DelegatedReview, &reviews.name, message, mend);
    }
    for review in reviews.items() {
        let fits = matches_state(&review) && review.get("scope_match").word() == "yes";
        let (message, mend) = match review.get("packet_status").word() {
            "accepted" if !fits => (
                "is accepted, but does not match both state and scope",
                "have it redone for this state and scope, or reject it",
            ),
            "rejected" if review.get("clearance").word() == "clear" => {
                ("is rejected, but gives clearance", "set its clearance to unresolved")
            }
            _ => continue,
        };
        report.defect(DefectKind::DelegatedReview, &review.name, message, mend);
    }
}

fn closure(summary: &PacketField, report: &mut CheckReport) {
    let readiness = summary.get("closure.readiness").word();
    let blockers = summary.get("closure.blockers");
    if matches!(readiness, "blocked" | "defer") && blockers.is_empty_list() {
        let message = format!("is empty, though readiness is {readiness}");
        let mend = "say what is in the way";
        report.defect(DefectKind::BlockerUnstated, &blockers.name, message, mend);
    }
    for entry in summary.get("evidence_ledger").items() {
        let action = entry.get("actionability");
        if readiness == "no-change" && action.word() == "implement" {
            let message = "is implement, though readiness is no-change";
            let mend = "change one of them";
            report.defect(DefectKind::NoChangeContradicted, &action.name, message, mend);
        }
    }
}

fn pass(summary: &PacketField, report: &mut CheckReport) {
    let readiness = summary.get("closure.readiness").word();
    if !matches!(readiness, "pass" | "pass-with-residual-risk") {
        return;
    }
    let mut obstacles = obstacles(summary);
    for list in [
        "blast_radius.unchecked_material_surfaces",
        "direction_fit.stale_or_wrong_objective_pressure",
    ] {
        if summary.get(list).has_items() {
            obstacles.push((list.into(), "is not empty".into()));
        }
    }
    let commands = summary.get("validation.commands").items();
    let results = commands.iter().map(|command| command.get("result"));
    obstacles
        .extend(results.filter(|it| it.word() == "fail").map(|it| (it.name, "is fail".into())));
    if tier_of(summary) >= 2 {
        if summary.get("closure.remaining_risk").is_empty_list() {
            obstacles.push(("closure.remaining_risk".into(), "is empty at tier 2 or 3".into()));
        }
        let ledger = summary.get("evidence_ledger").items();
        let ran = commands.iter().any(|it| it.get("result").word() == "pass" && matches_state(it))
            || ledger.iter().any(|entry| is_solid(entry) && is_executable(entry));
        if !ran {
            let message = "has no passing run on this state, and no solid entry is executable";
            obstacles.push(("validation.commands".into(), message.into()));
        }
    }
    for (field, message) in obstacles {
        let message = format!("{message}, though readiness is {readiness}");
        let mend = "settle this first, or lower `closure.readiness`";
        report.defect(DefectKind::PassUnsupported, &field, message, mend);
    }
}

fn handoff(summary: &PacketField, report: &mut CheckReport) {
    let handoff = summary.get("handoff");
    let target = handoff.get("target").word();
    if handoff.get("allowed").word() != "yes" {
        if target != "none" && handoff.get("agenda").has_items() {
            report.note(&handoff.name, "has a target and an agenda, but is not allowed");
        }
        return;
    }
    let mut obstacles = obstacles(summary);
    for list in [handoff.get("agenda"), handoff.get("must_not_do")] {
        if list.is_empty_list() {
            obstacles.push((list.name, "is empty".into()));
        }
    }
    let mut forbid = |path: &str, words: &[&str]| {
        let word = summary.get(path).word();
        if words.contains(&word) {
            obstacles.push((path.into(), format!("is {word}")));
        }
    };
    forbid("handoff.target", &["none"]);
    forbid("closure.readiness", &["blocked", "defer"]);
    forbid("mode", &["no-change"]);
    if matches!(target, "accretive-implementer" | "fixed-point-driver" | "other") {
        forbid("closure.readiness", &["validate-only", "proof-only", "no-change"]);
        let calls_for_it =
            |it: &PacketField| is_solid(it) && it.get("actionability").word() == "implement";
        if !summary.get("evidence_ledger").items().iter().any(calls_for_it) {
            let message = "has no solid entry with actionability implement";
            obstacles.push(("evidence_ledger".into(), message.into()));
        }
    }
    for (field, message) in obstacles {
        let message = format!("{message}, though handoff to {target} is allowed");
        let mend = "settle this first, or set `handoff.allowed` to no";
        report.defect(DefectKind::HandoffUnsupported, &field, message, mend);
    }
}

/// What rules out both a pass and a handoff: each field, with what is wrong with it.
fn obstacles(summary: &PacketField) -> Vec<(String, String)> {
    let mut obstacles = Vec::new();
    let needs = [
        ("artifact_state.freshness", "current"),
        ("direction_fit.current_objective_fit", "aligned"),
    ];
    for (path, needed) in needs {
        if summary.get(path).word() != needed {
            obstacles.push((path.into(), format!("is not {needed}")));
        }
    }
    if summary.get("closure.blockers").has_items() {
        obstacles.push(("closure.blockers".into(), "is not empty".into()));
    }
    for review in summary.get("authority.subagent_packets").items() {
        let clearance = review.get("clearance");
        if let word @ ("veto" | "unresolved") = clearance.word() {
            obstacles.push((clearance.name, format!("is {word}")));
        }
    }
    obstacles
}

fn tier_of(summary: &PacketField) -> u8 {
    let digit = summary.get("tier.declared").word().strip_prefix("tier");
    digit.and_then(|digit| digit.parse().ok()).unwrap_or(0)
}

fn matches_state(record: &PacketField) -> bool {
    record.get("artifact_state_match").word() == "yes"
}

fn is_executable(entry: &PacketField) -> bool {
    let kind = entry.get("evidence_kind").word();
    matches!(kind, "current-test" | "current-ci" | "current-command" | "runtime-observation")
}

fn is_solid(entry: &PacketField) -> bool {
    let kind = entry.get("evidence_kind").word();
    let is_current = matches!(kind, "current-artifact" | "current-diff" | "manual-inspection");
    (is_current || is_executable(entry))
        && matches_state(entry)
        && entry.get("supports").word() == "yes"
}
