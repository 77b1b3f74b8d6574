//! What `list` and `history` say. The JSON of these types is a contract.

use serde::Serialize;

use super::format::{Claim, ClaimEdge, ClaimKind, Retraction};
use super::set::{ClaimStatus, Current};
use super::subject::{Code, Subject};
use super::{Address, Claims, Id, Standing, store};
use crate::capture::Workspace;
use crate::error::Result;
use crate::packet::{Gap, LinkFreshness};

#[derive(Serialize)]
pub struct List {
    pub claims: Vec<Listed>,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct Listed {
    pub id: Id,
    pub version: u32,
    /// Its file is not yet committed as it stands.
    pub held: bool,
    pub text: String,
    pub subjects: Vec<SubjectNow>,
    pub edges: Vec<ClaimReference>,
    pub rejected: Vec<Alternative>,
}

#[derive(Serialize)]
pub struct SubjectNow {
    #[serde(flatten)]
    pub pinned: Subject,
    pub freshness: LinkFreshness,
}

#[derive(Serialize)]
pub struct ClaimReference {
    #[serde(flatten)]
    pub edge: ClaimEdge,
    pub standing: Standing,
}

#[derive(Serialize)]
pub struct Alternative {
    pub id: Id,
    pub text: String,
}

#[derive(Serialize)]
pub struct History {
    pub id: Id,
    pub kind: ClaimKind,
    pub status: ClaimStatus,
    pub held: bool,
    pub versions: Vec<PastVersion>,
    pub retracted: Option<Retraction>,
    /// The claims that considered and rejected this one.
    pub rejected_by: Vec<Id>,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub struct PastVersion {
    pub version: u32,
    pub text: String,
    pub subjects: Vec<Subject>,
    pub edges: Vec<ClaimReference>,
}

/// The current claims on `place` or below it, in the order of their subjects.
pub fn list(workspace: &Workspace, claims: &Claims, place: &Address) -> Result<List> {
    let mut found: Vec<Current<'_>> =
        claims.all_current().filter(|it| it.says().is_on(place)).collect();
    found.sort_by_key(|claim| claim.says().subjects.first().map(|it| (&it.path, &it.symbol)));
    let code = Code::read_all(&workspace.root, found.iter().flat_map(|it| &it.says().subjects));
    let held = store::held(workspace, found.iter().map(|claim| claim.id()).collect())?;
    let now = |subject: &Subject| SubjectNow {
        freshness: subject.freshness(code.get(&subject.path)),
        pinned: subject.clone(),
    };
    let listed = found.iter().map(|&claim| Listed {
        id: claim.id().clone(),
        version: claim.says().version,
        held: held.contains(claim.id()),
        text: claim.says().text.clone(),
        subjects: claim.says().subjects.iter().map(now).collect(),
        edges: references(claims, &claim.says().edges),
        rejected: (claims.alternatives(claim))
            .map(|(id, text)| Alternative { id: id.clone(), text: text.to_owned() })
            .collect(),
    });
    Ok(List { claims: listed.collect(), gaps: claims.damaged.clone() })
}

/// The only answer that passes by the as-current filter.
pub fn history(workspace: &Workspace, claims: &Claims, claim: &Claim) -> Result<History> {
    let versions = claim.versions.iter().map(|it| PastVersion {
        version: it.version,
        text: it.text.clone(),
        subjects: it.subjects.clone(),
        edges: references(claims, &it.edges),
    });
    Ok(History {
        id: claim.id.clone(),
        kind: claim.kind,
        status: claims.status(claim),
        held: !store::held(workspace, vec![&claim.id])?.is_empty(),
        versions: versions.collect(),
        retracted: claims.retraction(claim),
        rejected_by: claims.rejected_by(&claim.id).into_iter().cloned().collect(),
        gaps: claims.damaged.clone(),
    })
}

pub(super) fn references(claims: &Claims, edges: &[ClaimEdge]) -> Vec<ClaimReference> {
    let reference = |edge: &ClaimEdge| ClaimReference {
        standing: claims.standing(&edge.id, edge.version),
        edge: edge.clone(),
    };
    edges.iter().map(reference).collect()
}
