//! All the claims of one tree, and the one filter that says which of them are current.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use rustc_hash::{FxHashMap, FxHashSet};

use super::format::{Claim, ClaimEdge, ClaimKind, EdgeKind, Retraction, Version};
use super::{Address, FOLDER, Id};
use crate::error::{Failure, Result};
use crate::packet::{Gap, GapKind, vocabulary};
use crate::path::RepoPath;
use crate::words::some_of;

pub struct Claims {
    claims: BTreeMap<Id, Claim>,
    /// For each id, the claims whose latest version has an edge to it.
    incoming: FxHashMap<Id, Vec<Id>>,
    /// A gap for each file that could not be read, sorted.
    pub damaged: Vec<Gap>,
}

/// What a claim says now. Only [`Claims::current`] makes one, and every answer that is as of now
/// is made from these.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    claim: &'a Claim,
}

vocabulary! {
    pub enum ClaimStatus {
        Current,
        /// An alternative that was considered and rejected.
        Rejected,
        Retracted,
    }
}

vocabulary! {
    /// What has become of a version that something refers to.
    pub enum Standing {
        Current,
        Superseded,
        Rejected,
        Retracted,
        /// It stands, under the id of its successor.
        Moved,
        /// This tree has no such claim or version, or its file is damaged.
        Unresolved,
    }
}

impl Claims {
    /// Takes each file with its claim, or with the reason that it has none.
    pub fn new(files: Vec<(RepoPath, Result<Claim, String>)>) -> Self {
        let mut this =
            Self { claims: BTreeMap::new(), incoming: FxHashMap::default(), damaged: Vec::new() };
        for (path, claim) in files {
            match claim {
                Ok(claim) => this.insert(claim),
                Err(why) => this.damaged.push(Gap::standing(GapKind::DamagedClaim, &path, why)),
            }
        }
        this.damaged.sort();
        this
    }

    /// Adds a claim, or replaces the one with its id.
    pub fn insert(&mut self, claim: Claim) {
        for edge in &claim.latest().edges {
            self.incoming.entry(edge.id.clone()).or_default().push(claim.id.clone());
        }
        self.claims.insert(claim.id.clone(), claim);
    }

    /// The as-current filter.
    pub fn current<'a>(&self, claim: &'a Claim) -> Option<Current<'a>> {
        (self.status(claim) == ClaimStatus::Current).then_some(Current { claim })
    }

    pub fn all_current(&self) -> impl Iterator<Item = Current<'_>> {
        self.all().filter_map(|claim| self.current(claim))
    }

    /// The rejected alternatives of a claim in their latest words, less those since retracted.
    pub fn alternatives<'a>(&'a self, of: Current<'a>) -> impl Iterator<Item = (&'a Id, &'a str)> {
        let edges = of.says().edges.iter().filter(|it| it.kind == EdgeKind::ConsideredAndRejected);
        let claims = edges.filter_map(|edge| self.get(&edge.id));
        let standing = claims.filter(|claim| self.status(claim) != ClaimStatus::Retracted);
        standing.map(|claim| (&claim.id, claim.latest().text.as_str()))
    }

    pub fn status(&self, claim: &Claim) -> ClaimStatus {
        match claim.kind {
            _ if self.retraction(claim).is_some() => ClaimStatus::Retracted,
            ClaimKind::RejectedAlternative => ClaimStatus::Rejected,
            ClaimKind::Claim => ClaimStatus::Current,
        }
    }

    /// A move takes effect when the successor's file appears, so that it is one step. The claim's
    /// own file says so a moment later.
    pub fn retraction(&self, claim: &Claim) -> Option<Retraction> {
        claim.retracted.clone().or_else(|| {
            let (successor, _) = self
                .edges_to(&claim.id)
                .find(|(_, edge)| edge.is_move() && edge.version == claim.latest().version)?;
            let places = successor.versions[0].subjects.iter().map(|subject| subject.place());
            let why = format!("moved to {}", some_of(places, usize::MAX));
            Some(Retraction { why, moved_to: Some(successor.id.clone()) })
        })
    }

    pub fn standing(&self, id: &str, version: u32) -> Standing {
        let has_version = |claim: &&Claim| (1..=claim.latest().version).contains(&version);
        let Some(claim) = self.get(id).filter(has_version) else { return Standing::Unresolved };
        match self.status(claim) {
            ClaimStatus::Retracted if self.after_moves(claim).is_some() => Standing::Moved,
            ClaimStatus::Retracted => Standing::Retracted,
            ClaimStatus::Rejected => Standing::Rejected,
            ClaimStatus::Current if version < claim.latest().version => Standing::Superseded,
            ClaimStatus::Current => Standing::Current,
        }
    }

    /// The current claim that `claim` is, or has become by being moved.
    pub fn after_moves<'a>(&'a self, claim: &'a Claim) -> Option<Current<'a>> {
        let next = |claim: &Claim| self.get(&self.retraction(claim)?.moved_to?);
        chain(claim, next).find_map(|claim| self.current(claim))
    }

    /// `claim`, then the claims that it was moved from.
    pub fn mro<'a>(&'a self, claim: &'a Claim) -> impl Iterator<Item = &'a Claim> {
        chain(claim, |claim| self.get(&claim.moved_from()?.id))
    }

    /// Current or not.
    pub fn all(&self) -> impl Iterator<Item = &Claim> {
        self.claims.values()
    }

    /// The claims, current or not, that any version puts on `place`.
    pub fn ever_on<'a>(&'a self, place: &'a Address) -> impl Iterator<Item = &'a Id> {
        let is_on = |claim: &&Claim| claim.versions.iter().any(|version| version.is_on(place));
        self.all().filter(is_on).map(|claim| &claim.id)
    }

    pub fn get(&self, id: &str) -> Option<&Claim> {
        self.claims.get(id)
    }

    /// The edges that point at `id`, each with the claim whose latest version holds it.
    pub fn edges_to<'a>(&'a self, id: &'a str) -> impl Iterator<Item = (&'a Claim, &'a ClaimEdge)> {
        let holders = self.incoming.get(id).into_iter().flatten().filter_map(|it| self.get(it));
        holders.flat_map(move |holder| {
            let edges = holder.latest().edges.iter().filter(move |edge| *edge.id == *id);
            edges.map(move |edge| (holder, edge))
        })
    }

    /// The claims that have `id` as a rejected alternative.
    pub fn rejected_by<'a>(&'a self, id: &'a str) -> BTreeSet<&'a Id> {
        let edges = self.edges_to(id).filter(|(_, it)| it.kind == EdgeKind::ConsideredAndRejected);
        edges.map(|(holder, _)| &holder.id).collect()
    }

    /// The claim with this id, or the only one whose id starts so.
    pub fn find(&self, prefix: &str) -> Result<&Claim> {
        self.try_find(prefix)?.ok_or_else(|| {
            Failure::input(format!("no claim here has an id that starts with `{prefix}`"))
                .hint("`caveat claim list` shows the ids; it may be on another branch")
        })
    }

    pub fn try_find(&self, prefix: &str) -> Result<Option<&Claim>> {
        if prefix.is_empty() || self.claims.contains_key(prefix) {
            return Ok(self.get(prefix));
        }
        let from = self.claims.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let sound: Vec<_> = from.take_while(|(id, _)| id.starts_with(prefix)).collect();
        let start = format!("{FOLDER}/{prefix}");
        let damaged: Vec<_> =
            self.damaged.iter().filter(|it| it.path.starts_with(&start)).collect();
        match (&sound[..], &damaged[..]) {
            ([], []) => Ok(None),
            ([(_, claim)], []) => Ok(Some(claim)),
            ([], [gap]) => Err(Failure::input(format!("{} {}", gap.path, gap.reason))
                .hint("mend the file, or restore it with git; caveat never rewrites it")),
            _ => {
                let sound = sound.iter().map(|(id, _)| &***id);
                let ids = some_of(sound.chain(damaged.iter().map(|it| it.path.file_name())), 5);
                Err(Failure::input(format!("`{prefix}` starts more than one id: {ids}"))
                    .hint("give more of it"))
            }
        }
    }
}

impl<'a> Current<'a> {
    pub fn id(self) -> &'a Id {
        &self.claim.id
    }

    pub fn says(self) -> &'a Version {
        self.claim.latest()
    }
}

/// Ends before a claim would come again, as edited files can make it.
fn chain<'a>(
    first: &'a Claim,
    next: impl Fn(&'a Claim) -> Option<&'a Claim>,
) -> impl Iterator<Item = &'a Claim> {
    let mut seen = FxHashSet::default();
    std::iter::successors(Some(first), move |claim| next(claim))
        .take_while(move |claim| seen.insert(&claim.id))
}
