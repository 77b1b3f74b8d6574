//! The reviewer's summary, as a function of the evidence.
//!
//! Its size does not grow with the change: each list is cut, and says where the rest is.

mod closure;
pub mod digest;
mod format;
mod ledger;
mod validation;

use format::*;
pub use format::{PACKET_VERSION, ROOT_OWNED, SKILL, VerificationPacket};

use super::{DeclaredKind, Impact, Source, Tier};
use crate::words::{count, some_names};

/// How many items a list of the summary holds.
const MOST: usize = 10;
/// How many paths `in_scope` names. `check` captures them again when it has no roster.
const MOST_PATHS: usize = 100;

/// How `evidence_refs` introduces the commit that was read.
pub const COMMIT_REF: &str = "commit ";
/// How it introduces the branch that this commit was the tip of.
pub const BRANCH_REF: &str = "branch ";
/// Where the rest of a list is, when a brief packet has cut it.
pub const WHOLE_PACKET: &str = "the whole packet";

/// The count and the place in the line that ends a cut list: "and 3 more in impact.gaps".
pub fn remainder(line: &str) -> Option<(usize, &str)> {
    let (rest, place) = line.strip_prefix("and ")?.split_once(" more in ")?;
    Some((rest.parse::<u32>().ok()? as usize, place))
}

pub fn summarise(impact: &Impact) -> VerificationPacket {
    let objective = impact.objective.as_deref().filter(|text| !text.trim().is_empty());
    VerificationPacket {
        packet_version: PACKET_VERSION.into(),
        skill: SKILL.into(),
        mode: if impact.tests.verification.is_some() { Mode::Verification } else { Mode::Review },
        objective: Objective {
            current_workflow_objective: objective.unwrap_or("Not declared.").into(),
            semantic_change: semantic_change(impact),
            done_condition: "Not declared.".into(),
        },
        artifact_state: artifact_state(impact),
        tier: tier(&impact.review.tier),
        scope: scope(impact),
        direction_fit: DirectionFit {
            current_objective_fit: AlwaysUnknown::Unknown,
            direction_source: objective
                .map_or(DirectionSource::Unknown, |_| DirectionSource::UserCurrentInstruction),
            stale_or_wrong_objective_pressure: [],
        },
        evidence_ledger: ledger::entries(impact),
        blast_radius: validation::blast_radius(impact),
        validation: validation::validation(impact),
        authority: Authority {
            root_owned: ROOT_OWNED.map(String::from).into(),
            fanout: Fanout {
                required: AlwaysNo::No,
                reason: "caveat delegates no review; a person decides whether one is due.".into(),
            },
            subagent_packets: [],
        },
        closure: closure::closure(impact),
        handoff: Handoff {
            allowed: AlwaysNo::No,
            target: HandoffTarget::None,
            agenda: [],
            must_not_do: [],
        },
    }
}

fn semantic_change(impact: &Impact) -> String {
    let symbols = digest::changed_symbols(impact);
    let of_symbols = symbols.iter().map(|(change, symbol)| {
        format!("{} ({})", digest::symbol_says(symbol), digest::symbol_place(change, symbol))
    });
    let of_paths = (impact.changes.iter().filter(|change| change.symbols.is_empty()))
        .map(|change| format!("`{}` {}", change.path, digest::path_says(change)));
    match cut(of_symbols.chain(of_paths), 5, "changes").as_slice() {
        [] => "No path was selected.".into(),
        changes => format!("{}.", changes.join("; ")),
    }
}

fn artifact_state(impact: &Impact) -> ArtifactState {
    let capture = &impact.capture;
    let (source, dirty_state) = match capture.source {
        Source::Commit => (ArtifactSource::CurrentDiff, DirtyState::NotApplicable),
        Source::Worktree if capture.differs_from_commit.is_empty() => {
            (ArtifactSource::CurrentTree, DirtyState::Unknown)
        }
        Source::Worktree => (ArtifactSource::CurrentTree, DirtyState::Dirty),
    };
    let mut evidence_refs =
        vec![format!("impact.capture.roster ({})", count(capture.roster.len(), "file"))];
    evidence_refs.extend(capture.commit.iter().map(|commit| match capture.source {
        Source::Commit => format!("{COMMIT_REF}{commit}"),
        Source::Worktree => format!("working tree over {commit}"),
    }));
    let branch = capture.branch.iter().filter(|_| capture.source == Source::Commit);
    evidence_refs.extend(branch.map(|branch| format!("{BRANCH_REF}{branch}")));
    evidence_refs.extend(capture.selection.base.iter().map(|base| format!("base {base}")));
    let freshness = if tree_moved(impact) { Freshness::Stale } else { Freshness::Current };
    let state_id = capture.state_id.clone();
    ArtifactState { state_id, source, freshness, dirty_state, evidence_refs }
}

fn tier(tier: &Tier) -> TierSummary {
    let cited = tier.drivers.iter().map(|driver| {
        let at = driver.at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
        format!("tier {}: {}{at}", driver.tier, driver.says)
    });
    let mut drivers = cut(cited, MOST, "review.tier.drivers");
    drivers.extend(tier.declared.map(|declared| format!("tier {declared}: declared with --tier")));
    let suggested = tier.suggested;
    if drivers.is_empty() && suggested > 0 {
        drivers.push(format!("tier {suggested}: suggested, with no driver on record"));
    }
    TierSummary {
        declared: match tier.in_force() {
            0 => TierName::Tier0,
            1 => TierName::Tier1,
            2 => TierName::Tier2,
            _ => TierName::Tier3,
        },
        drivers,
        rationale: match tier.declared {
            Some(declared) => {
                format!("Declared as tier {declared}; caveat suggests tier {suggested}.")
            }
            None => format!(
                "A suggestion: tier {suggested} is the lowest that the evidence fits. \
                 A person decides, and can declare it with --tier."
            ),
        },
    }
}

fn scope(impact: &Impact) -> Scope {
    // The format allows no blank text, and a file may be named with a space alone.
    let paths = impact.changes.iter().map(|change| match change.path.trim() {
        "" => format!("./{}", change.path),
        _ => change.path.to_string(),
    });
    let claims = impact.declared_links.iter().filter_map(|link| {
        let is_kept = matches!(link.kind, DeclaredKind::Claim | DeclaredKind::ClaimRevised);
        let claim = link.claim.as_ref().filter(|_| is_kept)?;
        let (text, id) = (claim.text.as_ref()?, &link.target);
        Some(format!("{text} (claim {id}, version {}, on `{}`)", claim.version, link.subject))
    });
    let or_else = |list: Vec<String>, words: &str| match list.is_empty() {
        true => vec![words.to_owned()],
        false => list,
    };
    let mut out_of_scope = vec!["Changes to any path that was not selected.".to_owned()];
    out_of_scope.extend(impact.limits.iter().filter(|limit| !limit.trim().is_empty()).cloned());
    Scope {
        in_scope: or_else(cut(paths, MOST_PATHS, "changes"), "Nothing: the selection is empty."),
        out_of_scope,
        must_not_change: or_else(cut(claims, MOST, "declared_links"), "Not declared."),
    }
}

fn tree_moved(impact: &Impact) -> bool {
    impact.tests.verification.as_ref().is_some_and(|ran| !ran.matches_state)
}

/// The first `most` items, then one that says which field of `impact` has the rest.
fn cut(items: impl IntoIterator<Item = String>, most: usize, field: &str) -> Vec<String> {
    let mut items = items.into_iter();
    let mut kept: Vec<String> = items.by_ref().take(most).collect();
    match items.count() {
        0 => {}
        rest => kept.push(format!("and {rest} more in impact.{field}")),
    }
    kept
}

/// "`a`, `b`, `c` and 2 more".
fn cite<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    some_names(items, 3)
}

#[cfg(test)]
mod tests;
