//! Whether the evidence agrees with itself: its counts, its hashes and its state id.

use std::collections::{BTreeMap, BTreeSet};

use super::field::PacketField;
use super::report::{CheckReport, DefectKind};
use crate::capture::state_id;
use crate::hash::ContentHash;
use crate::packet::{Change, Impact, State, Tests};

pub const WRITE_AGAIN: &str =
    "write it again, with `caveat packet SELECTION -o FILE`, and check that file";

pub fn check(summary: &PacketField, impact: &Impact, report: &mut CheckReport) {
    state(summary, impact, report);
    witnesses(impact, report);
    for (at, change) in impact.changes.iter().enumerate() {
        consumers(&format!("impact.changes[{at}]"), change, report);
    }
    tests(&impact.tests, report);
}

/// Whether `id` has the form of one that caveat computes.
pub fn is_computed(id: &str) -> bool {
    id.strip_prefix("sha256:").is_some_and(|hash| ContentHash::try_from(hash.to_owned()).is_ok())
}

fn state(summary: &PacketField, impact: &Impact, report: &mut CheckReport) {
    let id = &impact.capture.state_id;
    if *id != state_id(&impact.capture.roster) {
        let message = "is not the hash of the roster";
        report.defect(DefectKind::StateMismatch, "impact.capture.state_id", message, WRITE_AGAIN);
    }
    same_state(summary, id, report);
}

pub fn same_state(summary: &PacketField, id: &str, report: &mut CheckReport) {
    let claimed = summary.get("artifact_state.state_id");
    if is_computed(claimed.word()) && claimed.word() != id {
        let message = "names another state than the evidence does";
        report.defect(DefectKind::StateMismatch, &claimed.name, message, WRITE_AGAIN);
    }
}

fn witnesses(impact: &Impact, report: &mut CheckReport) {
    let deleted = impact.changes.iter().filter(|change| change.state == State::Deleted);
    let deleted: BTreeSet<_> = deleted.map(|change| &change.path).collect();
    for (c, change) in impact.changes.iter().enumerate() {
        for (r, link) in change.relationships.iter().enumerate() {
            let field = || format!("impact.changes[{c}].relationships[{r}].witnesses");
            if link.witnesses.is_empty() {
                report.defect(DefectKind::NoEvidence, &field(), "is empty", WRITE_AGAIN);
            }
            for (w, witness) in link.witnesses.iter().enumerate() {
                let message = match impact.capture.roster.get(&witness.path) {
                    Some(hash) if *hash == witness.sha256 => continue,
                    None if deleted.contains(&witness.path) => continue,
                    Some(_) => format!("is not the hash of `{}` in the roster", witness.path),
                    None => format!("is for `{}`, which is not in the roster", witness.path),
                };
                let field = format!("{}[{w}].sha256", field());
                report.defect(DefectKind::WrongHash, &field, message, WRITE_AGAIN);
            }
        }
    }
}

fn consumers(field: &str, change: &Change, report: &mut CheckReport) {
    let mut packages: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for link in change.reach() {
        packages.entry(&link.package).or_default().insert(&link.consumer);
    }
    let files = packages.values().flatten().collect::<BTreeSet<_>>().len();
    agree(&format!("{field}.counts.files"), change.counts.files, files, report);
    agree(&format!("{field}.counts.packages"), change.counts.packages, packages.len(), report);
    for (at, package) in change.packages.iter().enumerate() {
        let files = packages.remove(package.name.as_str()).map_or(0, |files| files.len());
        agree(&format!("{field}.packages[{at}].files"), package.files, files, report);
    }
    if let Some(name) = packages.keys().next() {
        let message = format!("leaves out `{name}`, which has a consumer");
        let field = format!("{field}.packages");
        report.defect(DefectKind::CountMismatch, &field, message, WRITE_AGAIN);
    }
}

fn tests(tests: &Tests, report: &mut CheckReport) {
    // A file or a class stands for all its tests, so only functions can be counted.
    let is_function = |id: &str| id.rsplit_once("::").is_some_and(|(_, it)| it.starts_with("test"));
    let functions = tests.selected.iter().filter(|test| is_function(&test.id)).count();
    if functions == tests.selected.len() || functions > tests.count {
        agree("impact.tests.count", tests.count, functions, report);
    } else if !tests.projects.is_empty() {
        let counts = tests.projects.iter().map(|project| project.count);
        agree("impact.tests.count", tests.count, counts.fold(0, usize::saturating_add), report);
    }
    if tests.count > tests.total {
        let message =
            format!("is {}, which is more than the total of {}", tests.count, tests.total);
        report.defect(DefectKind::CountMismatch, "impact.tests.count", message, WRITE_AGAIN);
    }
    let cited = tests.selected.iter().map(|test| test.reason);
    let mut cited = cited.chain(tests.steps.iter().filter_map(|step| step.next));
    let is_there = |id: usize| tests.steps.get(id.wrapping_sub(1)).is_some_and(|it| it.id == id);
    if let Some(id) = cited.find(|id| !is_there(*id)) {
        let message = format!("does not have step {id} in its place, though a reason cites it");
        report.defect(DefectKind::CountMismatch, "impact.tests.steps", message, WRITE_AGAIN);
    }
}

fn agree(field: &str, stated: usize, listed: usize, report: &mut CheckReport) {
    if stated != listed {
        let message = format!("is {stated}, but its list has {listed}");
        report.defect(DefectKind::CountMismatch, field, message, WRITE_AGAIN);
    }
}
