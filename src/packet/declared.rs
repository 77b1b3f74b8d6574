//! Links that people stated: anchors, documents and claims.

use super::Location;
use crate::path::RepoPath;

record! {
    pub struct DeclaredLink {
        pub kind: DeclaredKind,
        /// The path that the link is about.
        pub subject: RepoPath,
        /// A requirement's id, a document's path or a claim's id.
        pub target: String,
        /// Where it is declared.
        pub origin: Location,
        pub freshness: LinkFreshness,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub claim: Option<CitedClaim>,
    }
}

impl DeclaredLink {
    /// The claim that carries on in place of this one, which then needs no second look.
    pub fn successor(&self) -> Option<&str> {
        self.claim.as_ref()?.moved_to.as_deref()
    }
}

vocabulary! {
    pub enum DeclaredKind {
        /// A requirement anchor in the changed file.
        Anchor,
        /// A document that the settings tie to the changed path.
        Document,
        /// A claim on what changed.
        Claim,
        /// A claim on a direct consumer of what changed.
        ConsumerClaim,
        /// A claim that the change itself revises.
        ClaimRevised,
        /// A claim that the change itself retracts or deletes.
        ClaimWithdrawn,
    }
}

vocabulary! {
    pub enum LinkFreshness {
        /// The bytes that it was pinned to are the captured ones.
        Matches,
        /// They have changed since.
        Changed,
        /// What it points at does not exist.
        Missing,
        /// Nothing was pinned, so nothing can be compared.
        Unpinned,
    }
}

record! {
    /// A person's word: weak evidence, never proof.
    pub struct CitedClaim {
        pub version: u32,
        /// Absent for a withdrawn claim.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub text: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub symbol: Option<String>,
        /// Alternatives that were considered and rejected.
        pub rejected: Vec<String>,
        /// Current claims that were built on it.
        pub dependents_count: usize,
        /// The id of its successor, if it was withdrawn by being moved to other code.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub moved_to: Option<String>,
    }
}
