//! The commands that write. Each checks all of its input before it writes anything.

use std::collections::BTreeSet;

use serde::Serialize;

use super::dependents::{Dependee, dependents};
use super::format::{Claim, ClaimEdge, ClaimKind, EdgeKind, EdgeQualifier, Retraction, Version};
use super::set::ClaimStatus;
use super::store::Writer;
use super::subject::Subject;
use super::{Address, Claims, Id};
use crate::capture::Workspace;
use crate::error::{Failure, Result};
use crate::git::name_on_disk;
use crate::packet::Gap;
use crate::path::RepoPath;

/// Keeps a file far below the size at which it would no longer be read.
const MOST_TEXT_BYTES: usize = 16 << 10;

#[derive(Serialize)]
pub struct Added {
    pub id: Id,
    pub version: u32,
    pub file: RepoPath,
    pub rejected: Vec<Id>,
    pub gaps: Vec<Gap>,
}

/// A claim that was revised or retracted.
#[derive(Serialize)]
pub struct ChangedClaim {
    pub id: Id,
    pub version: u32,
    pub status: ClaimStatus,
    pub dependents_count: usize,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct Move {
    /// The successor.
    pub id: Id,
    pub subjects: Vec<Subject>,
    pub from: Id,
    pub from_subjects: Vec<Subject>,
}

#[derive(Serialize)]
pub struct Moved {
    #[serde(flatten)]
    pub moved: Move,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct Followed {
    pub moved: Vec<Move>,
    /// Subjects whose files are gone, and that git does not show renamed.
    pub missing: Vec<Lost>,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct Lost {
    pub id: Id,
    pub path: RepoPath,
}

pub fn add(
    workspace: &Workspace,
    text: &str,
    on: &[Address],
    built_on: &[String],
    rejected: &[String],
) -> Result<Added> {
    let text = words(text, "the claim")?;
    let rejected = rejected.iter().map(|text| words(text, "a rejected alternative"));
    let rejected = rejected.collect::<Result<Vec<_>>>()?;
    let subjects = pin(workspace, on)?;
    let mut writer = Writer::open(workspace)?;
    let mut edges = Vec::new();
    for prefix in built_on {
        edges.push(current(&writer.claims, prefix, "be built on")?.edge(EdgeKind::BuiltOn));
    }
    let mut edges = distinct(edges);

    // Alternatives are written first: until their claim is, nothing shows them.
    let mut alternatives = Vec::new();
    for text in distinct(rejected) {
        let id = writer.free_id(Id::random()?)?;
        let claim =
            Claim::new(id.clone(), ClaimKind::RejectedAlternative, text, Vec::new(), Vec::new());
        edges.push(claim.edge(EdgeKind::ConsideredAndRejected));
        writer.save(claim)?;
        alternatives.push(id);
    }
    let id = writer.free_id(Id::random()?)?;
    writer.save(Claim::new(id.clone(), ClaimKind::Claim, text, subjects, edges))?;
    let gaps = writer.claims.damaged;
    Ok(Added { file: id.file(), id, version: 1, rejected: alternatives, gaps })
}

pub fn revise(workspace: &Workspace, prefix: &str, text: Option<&str>) -> Result<ChangedClaim> {
    let text = text.map(|text| words(text, "the claim")).transpose()?;
    let writer = Writer::open(workspace)?;
    let claims = &writer.claims;
    let mut claim = unretracted(claims, prefix)?.clone();
    let last = claim.latest();
    let places: Vec<Address> = last.subjects.iter().map(Subject::place).collect();
    let subjects = pin(workspace, &places).map_err(|failure| {
        failure.hint(format_args!(
            "if the code moved, run `caveat claim follow-renames` or `caveat claim move {} --to ...`",
            claim.id
        ))
    })?;
    // An edge to a claim that no longer stands keeps the version that it was made to.
    let afresh = |edge: &ClaimEdge| match claims.get(&edge.id).and_then(|it| claims.after_moves(it))
    {
        Some(now) if edge.kind == EdgeKind::BuiltOn => {
            ClaimEdge { id: now.id().clone(), version: now.says().version, ..edge.clone() }
        }
        Some(_) | None => edge.clone(),
    };
    claim.versions.push(Version {
        version: last.version + 1,
        text: text.unwrap_or_else(|| last.text.clone()),
        subjects,
        edges: distinct(last.edges.iter().map(afresh)),
    });
    change(writer, claim)
}

pub fn retract(workspace: &Workspace, prefix: &str, why: &str) -> Result<ChangedClaim> {
    let why = words(why, "the reason")?;
    let writer = Writer::open(workspace)?;
    let mut claim = unretracted(&writer.claims, prefix)?.clone();
    claim.retracted = Some(Retraction { why, moved_to: None });
    change(writer, claim)
}

pub fn move_to(workspace: &Workspace, prefix: &str, to: &[Address]) -> Result<Moved> {
    let subjects = pin(workspace, to)?;
    let mut writer = Writer::open(workspace)?;
    record_moves(&mut writer)?;
    let claim = current(&writer.claims, prefix, "be moved")?.clone();
    let places = |subjects: &[Subject]| BTreeSet::from_iter(subjects.iter().map(Subject::place));
    if places(&subjects) == places(&claim.latest().subjects) {
        return Err(Failure::input(format!("claim {} is already there", claim.id))
            .hint(format_args!("to pin it afresh, run `caveat claim revise {}`", claim.id)));
    }
    let moved = add_successor(&mut writer, &claim, subjects)?;
    record_moves(&mut writer)?;
    Ok(Moved { moved, gaps: writer.claims.damaged })
}

/// Nobody has looked at the code again, so the successors keep the old pins.
pub fn follow_renames(workspace: &Workspace) -> Result<Followed> {
    let mut renames = workspace.require_repository()?.renames()?;
    let mut writer = Writer::open(workspace)?;
    let exists = |path: &RepoPath| workspace.root.join(name_on_disk(path)).is_file();
    let (mut planned, mut missing) = (Vec::new(), Vec::new());
    for claim in writer.claims.all().filter(|claim| writer.claims.current(claim).is_some()) {
        let mut subjects = claim.latest().subjects.clone();
        for subject in subjects.iter_mut().filter(|subject| !exists(&subject.path)) {
            match renames.follow(&subject.path, exists)? {
                Some(path) => subject.path = path,
                None => missing.push(Lost { id: claim.id.clone(), path: subject.path.clone() }),
            }
        }
        if subjects != claim.latest().subjects {
            planned.push((claim.clone(), subjects));
        }
    }
    let mut moved = Vec::new();
    for (claim, subjects) in planned {
        let step = add_successor(&mut writer, &claim, subjects)?;
        let lost = missing.iter_mut().filter(|lost| lost.id == claim.id);
        lost.for_each(|lost| lost.id = step.id.clone());
        moved.push(step);
    }
    record_moves(&mut writer)?;
    Ok(Followed { moved, missing, gaps: writer.claims.damaged })
}

/// The one write that moves a claim: see [`Claims::retraction`].
fn add_successor(writer: &mut Writer<'_>, old: &Claim, subjects: Vec<Subject>) -> Result<Move> {
    let last = old.latest();
    // Two branches that make the same move write the same files, which git merges.
    let places: String = subjects.iter().map(|it| format!("\n{}", it.place())).collect();
    let id = writer.free_id(Id::derived(&format!("{} {}{places}", old.id, last.version)))?;
    let origin =
        ClaimEdge { qualifier: Some(EdgeQualifier::Move), ..old.edge(EdgeKind::DerivedFrom) };
    let edges = last.edges.iter().filter(|edge| !edge.is_move()).cloned().chain([origin]).collect();
    writer.save(Claim::new(
        id.clone(),
        ClaimKind::Claim,
        last.text.clone(),
        subjects.clone(),
        edges,
    ))?;
    Ok(Move { id, subjects, from: old.id.clone(), from_subjects: last.subjects.clone() })
}

/// Says in each moved claim's own file that it is retracted, also where a crash kept that back.
fn record_moves(writer: &mut Writer<'_>) -> Result<()> {
    let silent = writer.claims.all().filter(|claim| claim.retracted.is_none());
    let moved: Vec<(Claim, Retraction)> = silent
        .filter_map(|claim| writer.claims.retraction(claim).map(|it| (claim.clone(), it)))
        .collect();
    for (mut claim, retraction) in moved {
        claim.retracted = Some(retraction);
        writer.save(claim)?;
    }
    Ok(())
}

fn change(mut writer: Writer<'_>, claim: Claim) -> Result<ChangedClaim> {
    let (id, version) = (claim.id.clone(), claim.latest().version);
    let status = writer.claims.status(&claim);
    writer.save(claim)?;
    let found = dependents(writer.workspace, &writer.claims, &Dependee::Claim(id.clone()));
    Ok(ChangedClaim {
        id,
        version,
        status,
        dependents_count: found.dependents_count,
        gaps: found.gaps,
    })
}

fn unretracted<'a>(claims: &'a Claims, prefix: &str) -> Result<&'a Claim> {
    let claim = claims.find(prefix)?;
    let id = &claim.id;
    match claims.retraction(claim) {
        None => Ok(claim),
        Some(_) => Err(match claims.after_moves(claim) {
            Some(successor) => Failure::input(format!("claim {id} was moved"))
                .hint(format_args!("it is now claim {}", successor.id())),
            None => Failure::input(format!("claim {id} was retracted"))
                .hint(format_args!("see `caveat claim history {id}`, or add a new claim")),
        }),
    }
}

fn current<'a>(claims: &'a Claims, prefix: &str, use_: &str) -> Result<&'a Claim> {
    let claim = unretracted(claims, prefix)?;
    let id = &claim.id;
    claims.current(claim).map(|_| claim).ok_or_else(|| {
        Failure::input(format!("claim {id} is a rejected alternative, which cannot {use_}"))
            .hint(format_args!("name the claim that rejected it: see `caveat claim history {id}`"))
    })
}

fn pin(workspace: &Workspace, places: &[Address]) -> Result<Vec<Subject>> {
    distinct(places).into_iter().map(|place| place.pin(&workspace.root)).collect()
}

fn words(text: &str, what: &str) -> Result<String> {
    match text.trim() {
        "" => Err(Failure::input(format!("{what} is empty")).hint("say it in a sentence")),
        text if text.len() > MOST_TEXT_BYTES => {
            Err(Failure::input(format!("{what} is longer than 16 KiB"))
                .hint("say it in a few sentences, and name the document that has the rest"))
        }
        text => Ok(text.to_owned()),
    }
}

/// Keeps the first of each, in order.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
