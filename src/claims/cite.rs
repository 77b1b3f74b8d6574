//! The claims that bear on a change, read from the snapshot like everything else in a packet.

use std::collections::BTreeMap;
use std::ops::Bound;

use rayon::prelude::*;

use super::dependents::count_claims;
use super::format::{Claim, ClaimKind, is_claim_file, line_of};
use super::set::{ClaimStatus, Current};
use super::subject::{Code, Subject};
use super::touch::TouchedSubjects;
use super::{Claims, FOLDER, Id};
use crate::capture::{Input, Snapshot};
use crate::evidence::Evidence;
use crate::packet::{CitedClaim, DeclaredKind, DeclaredLink, Gap, LinkFreshness, Location, Side};
use crate::path::RepoPath;
use crate::text::decode;

/// The claims that bear on the change, each once, and a gap for each claim file that is damaged.
pub fn cited(evidence: &Evidence<'_>) -> (Vec<DeclaredLink>, Vec<Gap>) {
    let snapshot = evidence.snapshot;
    let now = claim_files(&snapshot.inputs);
    let before = snapshot.base.as_ref().map(claim_files).unwrap_or_default();
    if now.is_empty() && before.is_empty() {
        return Default::default();
    }
    let parse =
        |(path, input): &(&RepoPath, &Input)| ((*path).clone(), Claim::parse(path, &input.bytes));
    let claims = Claims::new(now.par_iter().map(parse).collect());
    let before = Claims::new(before.par_iter().map(parse).collect());
    let mut citer = Citer { evidence, claims: &claims, code: BTreeMap::new() };
    let touch = TouchedSubjects::of(evidence);

    let mut links: BTreeMap<&Id, DeclaredLink> = BTreeMap::new();
    for old in before.all().filter(|old| before.status(old) != ClaimStatus::Retracted) {
        links.extend(citer.edited(old));
    }
    for claim in claims.all_current() {
        if !links.contains_key(claim.id()) {
            links.extend(citer.touched(claim, &touch).map(|link| (claim.id(), link)));
        }
    }
    let mut links: Vec<DeclaredLink> = links.into_values().collect();
    links.sort_by_cached_key(|it| {
        (it.kind == DeclaredKind::ConsumerClaim, it.kind, it.subject.clone())
    });
    (links, claims.damaged.iter().map(|gap| scoped(gap, snapshot)).collect())
}

struct Citer<'a, 'e> {
    evidence: &'a Evidence<'e>,
    claims: &'a Claims,
    /// The files that were looked into so far.
    code: BTreeMap<RepoPath, Option<Code>>,
}

impl<'a> Citer<'a, '_> {
    /// What the change does to a claim that stood at the base.
    fn edited(&mut self, old: &'a Claim) -> Vec<(&'a Id, DeclaredLink)> {
        let (claims, snapshot, file) = (self.claims, self.evidence.snapshot, old.id.file());
        let new = claims.get(&old.id);
        // A file that is there and cannot be read has its gap.
        if new == Some(old) || (new.is_none() && snapshot.listing.binary_search(&file).is_ok()) {
            return Vec::new();
        }
        // An alternative is shown only as part of its claim.
        let revised = match (old.kind, new.and_then(|new| claims.current(new))) {
            (_, Some(new)) => vec![new],
            (ClaimKind::RejectedAlternative, None) => (claims.rejected_by(&old.id).into_iter())
                .filter_map(|id| claims.current(claims.get(id)?))
                .collect(),
            (ClaimKind::Claim, None) => {
                return Vec::from_iter(self.withdrawn(old).map(|it| (&old.id, it)));
            }
        };
        let link = |claim: Current<'a>| {
            Some((
                claim.id(),
                self.link(DeclaredKind::ClaimRevised, claim, &claim.says().subjects)?,
            ))
        };
        revised.into_iter().filter_map(link).collect()
    }

    fn withdrawn(&mut self, old: &Claim) -> Option<DeclaredLink> {
        let (file, last) = (old.id.file(), old.latest());
        let line = line_of(&self.evidence.snapshot.base.as_ref()?.get(&file)?.bytes, last.version);
        let (subject, freshness) = self.least_fresh(&last.subjects)?;
        let successor = self.claims.get(&old.id).and_then(|it| self.claims.after_moves(it));
        Some(DeclaredLink {
            kind: DeclaredKind::ClaimWithdrawn,
            subject: subject.path.clone(),
            target: old.id.to_string(),
            origin: Location { path: file, line, side: Side::Base },
            freshness,
            claim: Some(CitedClaim {
                version: last.version,
                text: None,
                symbol: subject.symbol.clone(),
                rejected: Vec::new(),
                dependents_count: count_claims(self.claims, successor.map_or(&old.id, Current::id)),
                moved_to: successor.map(|successor| successor.id().to_string()),
            }),
        })
    }

    fn touched(&mut self, claim: Current<'a>, touch: &TouchedSubjects<'_>) -> Option<DeclaredLink> {
        let near = || claim.says().subjects.iter().filter(|it| touch.is_near(&it.path));
        let changed: Vec<_> = near().filter(|it| touch.changes(it, self.text(it))).collect();
        if !changed.is_empty() {
            return self.link(DeclaredKind::Claim, claim, changed);
        }
        let consuming: Vec<_> = near().filter(|it| touch.reaches(it, self.text(it))).collect();
        self.link(DeclaredKind::ConsumerClaim, claim, consuming)
    }

    fn link(
        &mut self,
        kind: DeclaredKind,
        claim: Current<'a>,
        subjects: impl IntoIterator<Item = &'a Subject>,
    ) -> Option<DeclaredLink> {
        let (subject, freshness) = self.least_fresh(subjects)?;
        let (file, says) = (claim.id().file(), claim.says());
        let line = line_of(&self.evidence.snapshot.inputs.get(&file)?.bytes, says.version);
        Some(DeclaredLink {
            kind,
            subject: subject.path.clone(),
            target: claim.id().to_string(),
            origin: Location::new(&file, line),
            freshness,
            claim: Some(CitedClaim {
                version: says.version,
                text: Some(says.text.clone()),
                symbol: subject.symbol.clone(),
                rejected: self.claims.alternatives(claim).map(|(_, it)| it.to_owned()).collect(),
                dependents_count: count_claims(self.claims, claim.id()),
                moved_to: None,
            }),
        })
    }

    fn least_fresh<'s>(
        &mut self,
        subjects: impl IntoIterator<Item = &'s Subject>,
    ) -> Option<(&'s Subject, LinkFreshness)> {
        let listing = &self.evidence.snapshot.listing;
        let judged = subjects.into_iter().map(|subject| match self.code(&subject.path) {
            // It is there, but is not among the files that were read.
            None if listing.binary_search(&subject.path).is_ok() => {
                (subject, LinkFreshness::Unpinned)
            }
            code => (subject, subject.freshness(code)),
        });
        judged.min_by_key(|(_, freshness)| match freshness {
            LinkFreshness::Missing => 0,
            LinkFreshness::Changed => 1,
            LinkFreshness::Unpinned => 2,
            LinkFreshness::Matches => 3,
        })
    }

    fn text(&mut self, subject: &Subject) -> Option<&str> {
        self.code(&subject.path)?.text(subject.symbol.as_deref())
    }

    fn code(&mut self, path: &RepoPath) -> Option<&Code> {
        let Evidence { snapshot, graph, .. } = self.evidence;
        let read = || {
            let facts = graph.file_at(path).map(|file| graph.facts(file));
            Some(Code::new(&snapshot.inputs.get(path)?.bytes, facts))
        };
        self.code.entry(path.clone()).or_insert_with(read).as_ref()
    }
}

fn claim_files(files: &BTreeMap<RepoPath, Input>) -> Vec<(&RepoPath, &Input)> {
    let from = files.range::<str, _>((Bound::Included(FOLDER), Bound::Unbounded));
    let below = from.take_while(|(path, _)| path.starts_with(FOLDER));
    below.filter(|(path, _)| is_claim_file(path)).collect()
}

/// A damaged file bears on the change if it is part of it, or names a part of it.
fn scoped(gap: &Gap, snapshot: &Snapshot) -> Gap {
    let text = snapshot.inputs.get(&gap.path).map(|it| decode(&it.bytes));
    let is_named = |path: &&RepoPath| {
        **path == gap.path || text.as_ref().is_some_and(|text| text.contains(path.as_str()))
    };
    let named: Vec<RepoPath> =
        snapshot.selected.iter().map(|it| &it.path).filter(is_named).cloned().collect();
    if named.is_empty() { gap.clone() } else { gap.clone().bearing_on(named) }
}
