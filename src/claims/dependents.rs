//! The forward walk: what was built on a claim.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::answer::{ClaimReference, references};
use super::format::{ClaimEdge, EdgeKind};
use super::set::Current;
use super::{Address, Claims, Id, Standing};
use crate::capture::Workspace;
use crate::packet::Gap;
use crate::store::packets::{self, Saved};

/// Why the answer can go no further.
const SCOPE: &str = "This working tree's claims and this clone's saved packets only: a reference \
                     is kept by what makes it, so those made elsewhere leave no trace here.";

pub enum Dependee {
    Claim(Id),
    /// Stands for every claim that is, or ever was, on this code.
    Code(Address),
}

#[derive(Serialize)]
pub struct Dependents {
    pub target: String,
    /// Whether this tree has the claim, or has or had a claim on the code.
    pub resolves: bool,
    pub dependents_count: usize,
    pub dependents: Vec<ClaimDependent>,
    pub scope: &'static str,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct ClaimDependent {
    #[serde(flatten)]
    pub what: What,
    /// The claim that it refers to: the target, one that it was moved from, or one on the code.
    pub matched_id: Id,
    pub matched_version: u32,
    pub matched_standing: Standing,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum What {
    Claim { id: Id, version: u32, text: String, edges: Vec<ClaimReference> },
    Packet { state_id: String, branch: Option<String>, file: String },
}

pub fn dependents(workspace: &Workspace, claims: &Claims, target: &Dependee) -> Dependents {
    let (name, roots) = match target {
        Dependee::Claim(id) => (id.to_string(), vec![id]),
        Dependee::Code(place) => (place.to_string(), claims.ever_on(place).collect()),
    };
    let ids = with_predecessors(claims, &roots);
    let dependent = |what, id: &Id, version| ClaimDependent {
        what,
        matched_id: id.clone(),
        matched_version: version,
        matched_standing: claims.standing(id, version),
    };
    let claim = |it: Current<'_>| What::Claim {
        id: it.id().clone(),
        version: it.says().version,
        text: it.says().text.clone(),
        edges: references(claims, &it.says().edges),
    };

    let mut found: BTreeMap<&Id, ClaimDependent> = BTreeMap::new();
    // A claim on the code is itself built on that code.
    if let Dependee::Code(place) = target {
        for it in claims.all_current().filter(|it| it.says().is_on(place)) {
            found.insert(it.id(), dependent(claim(it), it.id(), it.says().version));
        }
    }
    for (id, (it, edge)) in built_on(claims, &ids) {
        found.insert(id, dependent(claim(it), &edge.id, edge.version));
    }
    let saved = workspace.repository.iter().flat_map(|it| packets::list(&it.store_dir()));
    let citing = saved.filter_map(|Saved { path, branch, state_id, claims: cited, .. }| {
        let (id, version) = ids.iter().find_map(|id| Some((*id, *cited.get(&***id)?)))?;
        let file = path.to_string_lossy().into_owned();
        Some(dependent(What::Packet { state_id, branch, file }, id, version))
    });
    let dependents: Vec<ClaimDependent> = found.into_values().chain(citing).collect();
    Dependents {
        target: name,
        resolves: roots.iter().any(|id| claims.get(id).is_some()),
        dependents_count: dependents.len(),
        dependents,
        scope: SCOPE,
        gaps: claims.damaged.clone(),
    }
}

/// How many of the dependents of `id` are claims.
pub(super) fn count_claims(claims: &Claims, id: &Id) -> usize {
    built_on(claims, &with_predecessors(claims, &[id])).len()
}

/// A move changes a claim's id and nothing else, so what was built on it comes along.
fn with_predecessors<'a>(claims: &'a Claims, ids: &[&'a Id]) -> Vec<&'a Id> {
    let mros = ids.iter().filter_map(|id| claims.get(id)).flat_map(|it| claims.mro(it));
    let earlier = mros.filter_map(|claim| Some(&claim.moved_from()?.id));
    ids.iter().copied().chain(earlier).collect()
}

/// The current claims that rest on any of `ids`, each with its first edge to one.
fn built_on<'a>(
    claims: &'a Claims,
    ids: &[&'a Id],
) -> BTreeMap<&'a Id, (Current<'a>, &'a ClaimEdge)> {
    let among: FxHashSet<&Id> = ids.iter().copied().collect();
    let mut found = BTreeMap::new();
    for (holder, edge) in ids.iter().flat_map(|id| claims.edges_to(id)) {
        let rests_on_it = match edge.kind {
            EdgeKind::BuiltOn => true,
            // A claim is no dependent of its own former self.
            EdgeKind::DerivedFrom => !among.contains(&holder.id),
            EdgeKind::ConsideredAndRejected => false,
        };
        if let Some(current) = claims.current(holder).filter(|_| rests_on_it) {
            found.entry(&holder.id).or_insert((current, edge));
        }
    }
    found
}
