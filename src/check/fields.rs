//! The fields of CBV-GATE-v1 and the values that each may have. All are required.

use serde_json::Value;

use super::field::PacketField;
use super::report::{CheckReport, DefectKind};
use crate::packet::{PACKET_VERSION, ROOT_OWNED, SKILL};
use Shape::{List, OneOf, Record, Records, Text};

type FieldShapes = &'static [(&'static str, Shape)];

enum Shape {
    Text,
    /// Of texts.
    List,
    /// The words, with spaces between.
    OneOf(&'static str),
    Record(FieldShapes),
    Records(FieldShapes),
}

const ANSWER: Shape = OneOf("yes no unknown");

#[rustfmt::skip]
const PACKET: FieldShapes = &[
    ("packet_version", OneOf(PACKET_VERSION)),
    ("skill", OneOf(SKILL)),
    ("mode", OneOf("implementation review closure verification validation-only no-change handoff \
                    audit")),
    ("objective", Record(&[
        ("current_workflow_objective", Text),
        ("semantic_change", Text),
        ("done_condition", Text),
    ])),
    ("artifact_state", Record(&[
        ("state_id", Text),
        ("source", OneOf("current-tree current-diff pull-request supplied-snippet prior-session \
                          unknown")),
        ("freshness", OneOf("current stale superseded unknown")),
        ("dirty_state", OneOf("clean dirty unknown not-applicable")),
        ("evidence_refs", List),
    ])),
    ("tier", Record(&[
        ("declared", OneOf("tier0 tier1 tier2 tier3")),
        ("drivers", List),
        ("rationale", Text),
    ])),
    ("scope", Record(&[("in_scope", List), ("out_of_scope", List), ("must_not_change", List)])),
    ("direction_fit", Record(&[
        ("current_objective_fit", OneOf("aligned partial conflicting unknown")),
        ("direction_source", OneOf("user-current-instruction plan pr-body issue repo-convention \
                                    current-artifact unknown")),
        ("stale_or_wrong_objective_pressure", List),
    ])),
    ("evidence_ledger", Records(&[
        ("id", Text),
        ("claim", Text),
        ("claim_type", OneOf("validity actionability scope risk proof closure")),
        ("evidence_kind", OneOf("current-test current-ci current-command runtime-observation \
                                 current-artifact current-diff manual-inspection \
                                 prior-session memory reviewer-claim none")),
        ("evidence_ref", Text),
        ("artifact_state_match", ANSWER),
        ("supports", OneOf("yes partial no unknown")),
        ("actionability", OneOf("implement validate-only proof-only no-change defer blocked \
                                 closure-pass none")),
    ])),
    ("blast_radius", Record(&[
        ("surfaces_checked", Records(&[
            ("name", Text),
            ("status", OneOf("checked not-applicable unchecked unknown")),
            ("evidence_ref", Text),
        ])),
        ("unchecked_material_surfaces", List),
    ])),
    ("validation", Record(&[
        ("commands", Records(&[
            ("command", Text),
            ("result", OneOf("pass fail not-run skipped")),
            ("evidence_ref", Text),
            ("artifact_state_match", ANSWER),
        ])),
        ("tests_added_or_updated", List),
        ("negative_or_counterexample_checks", List),
        ("proof_surface_changed", ANSWER),
        ("test_gap_reason", Text),
    ])),
    ("authority", Record(&[
        ("root_owned", List),
        ("fanout", Record(&[("required", OneOf("yes no")), ("reason", Text)])),
        ("subagent_packets", Records(&[
            ("role", OneOf("context-evidence-authority context-scope-direction-authority \
                            context-blast-radius-authority context-closure-authority \
                            context_evidence_authority context_scope_direction_authority \
                            context_blast_radius_authority context_closure_authority")),
            ("packet_status", OneOf("accepted rejected not-used")),
            ("artifact_state_match", ANSWER),
            ("scope_match", ANSWER),
            ("clearance", OneOf("clear veto unresolved not-required")),
            ("reason", Text),
        ])),
    ])),
    ("closure", Record(&[
        ("readiness", OneOf("pass pass-with-residual-risk validate-only proof-only no-change \
                             defer blocked")),
        ("closure_claim", Text),
        ("blockers", List),
        ("remaining_risk", List),
        ("next_action", Text),
    ])),
    ("handoff", Record(&[
        ("allowed", OneOf("yes no")),
        ("target", OneOf("none review-adjudication verification-closure human-owner \
                          accretive-implementer fixed-point-driver other")),
        ("agenda", List),
        ("must_not_do", List),
    ])),
];

pub fn check(summary: &PacketField, report: &mut CheckReport) {
    check_shape(summary, &Record(PACKET), report);
    let owned = summary.get("authority.root_owned");
    let listed: Vec<&str> = owned.items().iter().map(PacketField::word).collect();
    let is_exact = ROOT_OWNED.iter().all(|decision| listed.contains(decision))
        && listed.iter().all(|decision| ROOT_OWNED.contains(decision));
    if owned.value.is_array() && !is_exact {
        let mend = format!("list exactly {}", ROOT_OWNED.join(", "));
        let message = "is not the format's six decisions";
        report.defect(DefectKind::WrongValue, &owned.name, message, mend);
    }
}

fn check_shape(field: &PacketField, shape: &Shape, report: &mut CheckReport) {
    match (shape, field.value) {
        (_, Value::Null) => {
            report.defect(DefectKind::MissingField, &field.name, "is missing or null", mend(shape));
        }
        (_, Value::String(text)) if text.trim().is_empty() => {
            report.defect(DefectKind::MissingField, &field.name, "is blank", mend(shape));
        }
        (Text, Value::String(_) | Value::Number(_) | Value::Bool(_)) => {}
        (OneOf(words), _) if words.split(' ').any(|word| word == field.word()) => {}
        // `- note: text` is a map to YAML, and a line of text to whoever wrote it.
        (List, Value::Array(_)) => (field.items().iter().filter(|item| !item.value.is_object()))
            .for_each(|item| check_shape(item, &Text, report)),
        (Records(fields), Value::Array(_)) => {
            field.items().iter().for_each(|item| check_shape(item, &Record(fields), report));
        }
        (Record(fields), Value::Object(given)) => {
            fields.iter().for_each(|(key, shape)| check_shape(&field.get(key), shape, report));
            for key in given.keys().filter(|key| fields.iter().all(|(known, _)| known != key)) {
                report.note(&field.get(key).name, "the format does not define this field");
            }
        }
        (Text | OneOf(_) | List | Records(_) | Record(_), value) => {
            let found = match value {
                Value::Array(_) => "is a list".to_owned(),
                Value::Object(_) => "is a map".to_owned(),
                _ => format!("is `{}`", field.text().chars().take(60).collect::<String>()),
            };
            report.defect(DefectKind::WrongValue, &field.name, found, mend(shape));
        }
    }
}

fn mend(shape: &Shape) -> String {
    let keys =
        |fields: FieldShapes| fields.iter().map(|(key, _)| *key).collect::<Vec<_>>().join(", ");
    match shape {
        Text => "give it some text".into(),
        List => "give it a list, or `[]` for none".into(),
        OneOf(word) if !word.contains(' ') => format!("set it to {word}"),
        OneOf(words) => format!("set it to one of {}", words.replace(' ', ", ")),
        Record(fields) => format!("give it the fields {}", keys(fields)),
        Records(fields) => format!("give it a list whose items have {}", keys(fields)),
    }
}
