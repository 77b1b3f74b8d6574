//! The answers, for people.

use super::answer::{ClaimReference, History, List};
use super::dependents::{Dependents, What};
use super::edit::{ChangedClaim, Followed, Move};
use super::format::EdgeKind;
use super::set::ClaimStatus;
use super::subject::Subject;
use super::{Address, Id, Standing};
use crate::packet::LinkFreshness;
use crate::words::{count, printable, some_of};

pub fn list(list: &List, place: &Address) -> String {
    let mut lines = Vec::new();
    for claim in &list.claims {
        lines.push(format!("{} v{}{}  {}", claim.id, claim.version, held(claim.held), claim.text));
        for subject in &claim.subjects {
            let since = match subject.freshness {
                LinkFreshness::Matches | LinkFreshness::Unpinned => "",
                LinkFreshness::Changed => " (changed since it was pinned)",
                LinkFreshness::Missing => " (which is gone)",
            };
            lines.push(format!("  on {}{since}", subject.pinned.place()));
        }
        let bases = claim.edges.iter().filter(|it| it.edge.kind == EdgeKind::BuiltOn);
        lines.extend(bases.map(reference));
        lines.extend(claim.rejected.iter().map(|it| format!("  rejected {}: {}", it.id, it.text)));
    }
    if lines.is_empty() {
        lines.push(match place.path.is_empty() {
            true => "No current claims.".into(),
            false => format!("No current claims on {place}."),
        });
    }
    page(lines)
}

pub fn history(history: &History) -> String {
    let status = match history.status {
        ClaimStatus::Current => "is current",
        ClaimStatus::Rejected => "is a rejected alternative",
        ClaimStatus::Retracted => "is retracted",
    };
    let mut lines = vec![format!("Claim {} {status}{}.", history.id, held(history.held))];
    lines.extend(history.rejected_by.iter().map(|id| format!("  considered and rejected by {id}")));
    for version in &history.versions {
        let is_last = version.version as usize == history.versions.len();
        let mark = if is_last { "" } else { " (superseded)" };
        lines.push(format!("v{}{mark}  {}", version.version, version.text));
        let pins = version.subjects.iter();
        lines.extend(pins.map(|it| format!("  on {} at {:.12}", it.place(), it.sha256)));
        lines.extend(version.edges.iter().map(reference));
    }
    if let Some(retraction) = &history.retracted {
        lines.push(format!("retracted  {}", retraction.why));
        lines.extend(retraction.moved_to.iter().map(|id| format!("  succeeded by {id}")));
    }
    page(lines)
}

pub fn dependents(found: &Dependents) -> String {
    let known = if found.resolves { "" } else { ", for which no claim resolves here" };
    let total = count(found.dependents_count, "dependent");
    let mut lines = vec![format!("{total} of {}{known}", found.target)];
    for it in &found.dependents {
        let matched = version(&it.matched_id, it.matched_version, it.matched_standing);
        match &it.what {
            What::Claim { id, version, text, edges } => {
                lines.push(format!("claim {id} v{version}  {text}"));
                if *id == it.matched_id {
                    lines.push(format!("  on {}", found.target));
                }
                let is_shown = |other: &&ClaimReference| {
                    other.edge.id == it.matched_id || other.standing == Standing::Unresolved
                };
                lines.extend(edges.iter().filter(is_shown).map(reference));
            }
            What::Packet { file, branch, .. } => {
                let branch = branch.as_deref().unwrap_or("a detached head");
                lines.extend([format!("packet of {branch}  {file}"), format!("  cites {matched}")]);
            }
        }
    }
    lines.push(found.scope.into());
    page(lines)
}

pub fn changed(
    ChangedClaim { id, version, status, dependents_count, .. }: &ChangedClaim,
) -> String {
    let done = match status {
        ClaimStatus::Retracted => format!("Retracted {id}"),
        ClaimStatus::Current | ClaimStatus::Rejected => {
            format!("Revised {id} to version {version}")
        }
    };
    let more = match dependents_count {
        0 => ".".into(),
        _ => format!(": see `caveat claim dependents {id}`."),
    };
    format!("{done}. It has {}{more}\n", count(*dependents_count, "dependent"))
}

pub fn moved(step: &Move) -> String {
    let places = |subjects: &[Subject]| some_of(subjects.iter().map(Subject::place), usize::MAX);
    let (was, is) = (places(&step.from_subjects), places(&step.subjects));
    page([format!("Moved {} on {was} to {} on {is}", step.from, step.id)])
}

pub fn followed(followed: &Followed) -> String {
    let mut text: String = followed.moved.iter().map(moved).collect();
    if text.is_empty() {
        text.push_str("No claim is on a file that git shows renamed. For a renamed symbol, use `caveat claim move`.\n");
    }
    let lost = followed.missing.iter().map(|lost| {
        format!(
            "{} is on {}, which is gone: stage its rename, or move or retract the claim",
            lost.id, lost.path
        )
    });
    text + &page(lost)
}

fn reference(ClaimReference { edge, standing }: &ClaimReference) -> String {
    let (tie, expected) = match edge.kind {
        EdgeKind::BuiltOn => ("built on", Standing::Current),
        EdgeKind::ConsideredAndRejected => ("considered and rejected", Standing::Rejected),
        EdgeKind::DerivedFrom if edge.is_move() => ("moved from", Standing::Moved),
        EdgeKind::DerivedFrom => ("derived from", Standing::Current),
    };
    let standing = if *standing == expected { Standing::Current } else { *standing };
    format!("  {tie} {}", version(&edge.id, edge.version, standing))
}

fn version(id: &Id, version: u32, standing: Standing) -> String {
    let since = match standing {
        Standing::Current => "",
        Standing::Superseded => " (since revised)",
        Standing::Rejected => " (a rejected alternative)",
        Standing::Retracted => " (since retracted)",
        Standing::Moved => " (since moved)",
        Standing::Unresolved => " (does not resolve here)",
    };
    format!("{id} v{version}{since}")
}

fn held(is_held: bool) -> &'static str {
    if is_held { " (held)" } else { "" }
}

fn page(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("{}\n", printable(&line))).collect()
}
