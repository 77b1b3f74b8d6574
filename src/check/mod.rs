//! Looks for defects in a packet. It judges the packet, never the change.

mod accounting;
mod claims;
mod evidence;
mod field;
mod fields;
mod places;
mod report;
mod rules;
mod tree;

use std::path::Path;

pub use report::CheckReport;

use crate::capture::Workspace;
use crate::error::Result;
use crate::packet::{Impact, Regressions};
use crate::render::{BadField, Packet};
use evidence::WRITE_AGAIN;
use field::PacketField;
use report::{BLOCKERS, DefectKind, Note, REGRESSIONS};

/// What can be found in the packet alone.
pub fn structure(packet: &Packet) -> CheckReport {
    let (mut report, _) = examine(packet);
    report.examined.push("not the tree, so the packet may be stale".into());
    report
}

/// The same, and how the packet compares with the tree. `file` is where the packet lies.
pub fn against_tree(packet: &Packet, workspace: &Workspace, file: &Path) -> Result<CheckReport> {
    let (mut report, impact) = examine(packet);
    tree::check(packet, impact.as_ref(), workspace, file, &mut report)?;
    Ok(report)
}

fn examine(packet: &Packet) -> (CheckReport, Option<Impact>) {
    let mut report = CheckReport::default();
    let summary = PacketField::root(packet.summary());
    fields::check(&summary, &mut report);
    rules::check(&summary, &mut report);
    report.examined.push("the fields and rules of CBV-GATE-v1".into());
    let keys = packet.document.as_object().into_iter().flat_map(|fields| fields.keys());
    for key in keys.filter(|key| !matches!(key.as_str(), "verification_packet" | "impact")) {
        report.note(key, "the format does not define this field");
    }

    let impact = readable(packet.impact(), &mut report);
    if let Some(impact) = &impact {
        evidence::check(&summary, impact, &mut report);
        accounting::of_impact(&summary, impact, &mut report);
        report.examined.extend([
            "the evidence: its counts, its witnesses' hashes, its state id".into(),
            "that the summary accounts for each finding, regression and gap".into(),
        ]);
    }
    let brief = readable(packet.brief(), &mut report);
    if let Some(brief) = &brief {
        evidence::same_state(&summary, &brief.capture.state_id, &mut report);
        accounting::of_findings(&summary, &brief.findings, &mut report);
        report.examined.push("that the summary accounts for each finding that is listed".into());
    }
    let regressions = match &impact {
        Some(impact) => Regressions::of(impact),
        None => (brief.and_then(|brief| brief.regressions))
            .or_else(|| accounting::regressions_in_ledger(&summary)),
    };
    if let Some(regressions) = &regressions {
        accounting::of_regressions(&summary, regressions, &mut report);
        if impact.is_none() {
            report.examined.push("that the summary accounts for its regressions".into());
        }
        // A test that was overruled still fails.
        if !accounting::is_blocker(&summary, regressions) {
            report.open.push(Note { field: REGRESSIONS.into(), message: regressions.sentence() });
        }
    }

    for list in [BLOCKERS, "blast_radius.unchecked_material_surfaces", "closure.remaining_risk"] {
        let items = summary.get(list).items();
        report.open.extend(items.iter().map(|it| Note { field: list.into(), message: it.text() }));
    }
    (report, impact)
}

fn readable<T>(evidence: Option<Result<T, BadField>>, report: &mut CheckReport) -> Option<T> {
    evidence.transpose().unwrap_or_else(|BadField { field, problem, may_be_newer }| {
        let mend = match may_be_newer {
            true => format!(
                "if it is from a newer caveat, upgrade this one; if it was edited, {WRITE_AGAIN}"
            ),
            false => WRITE_AGAIN.to_owned(),
        };
        report.defect(DefectKind::UnreadableEvidence, &field, problem, mend);
        None
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use strum::IntoEnumIterator;

    use super::*;
    use crate::render::read_packet;

    /// The parent of the field at a dotted path, and that field's key.
    fn locate<'a>(packet: &'a mut Value, path: &'a str) -> (&'a mut Value, &'a str) {
        let (parents, key) = path.rsplit_once('.').unwrap_or(("", path));
        let pointer: String = parents.split_terminator('.').map(|it| format!("/{it}")).collect();
        (packet.pointer_mut(&pointer).unwrap(), key)
    }

    #[test]
    fn every_answer_agrees_with_the_formats_reference_checker() {
        let data = include_str!("../../fixtures/packets/verdicts.json");
        let data: Value = serde_json::from_str(data).unwrap();
        let cases = data["cases"].as_array().unwrap();
        assert_eq!(cases.len(), 1297);
        for case in cases {
            let mut packet = data["bases"][case["base"].as_str().unwrap()].clone();
            for (path, value) in case["set"].as_object().unwrap() {
                let (parent, key) = locate(&mut packet, path);
                parent[key] = value.clone();
            }
            for path in case["remove"].as_array().unwrap() {
                let (parent, key) = locate(&mut packet, path.as_str().unwrap());
                parent.as_object_mut().unwrap().remove(key).unwrap();
            }
            let text = json!({"verification_packet": packet}).to_string();
            let defects = structure(&read_packet(text.as_bytes()).unwrap()).defects;
            assert_eq!(!defects.is_empty(), case["defects"], "{case}: {defects:?}");
        }
    }

    #[test]
    fn the_manual_lists_every_rule() {
        let manual = include_str!("../../docs/reference/check.md");
        for rule in DefectKind::iter() {
            assert!(
                manual.contains(&format!("\n| `{rule}` |")),
                "docs/reference/check.md lacks `{rule}`"
            );
        }
    }
}
