//! The one way from a snapshot to a document.

use crate::capture::{Presence, Snapshot};
use crate::packet::{self, Change, Counts, Document, Impact, Review, State, Status, Tests};
use crate::store::cache::Cache;

#[derive(Clone, Debug)]
pub struct Options {
    /// How many import hops to list consumers for.
    pub depth: u32,
    pub objective: Option<String>,
    pub tier: Option<u8>,
}

impl Default for Options {
    fn default() -> Self {
        Self { depth: 1, objective: None, tier: None }
    }
}

/// The cache changes how long this takes, never what it gives.
pub fn analyse(snapshot: &Snapshot, options: &Options, _cache: Cache) -> Document {
    let changes = snapshot.selected.iter().map(|selected| Change {
        path: selected.path.clone(),
        state: match selected.presence {
            Presence::Present | Presence::BaseUnknown => State::Unparsed,
            Presence::Deleted => State::Deleted,
            Presence::Missing => State::Missing,
            Presence::Outside => State::OutsideRoots,
        },
        edit: None,
        module: None,
        symbols: Vec::new(),
        counts: Counts::default(),
        packages: Vec::new(),
        relationships: Vec::new(),
    });
    Document::new(Impact {
        schema: packet::SCHEMA,
        objective: options.objective.clone(),
        changes: changes.collect(),
        tests: Tests {
            status: Status::Incomplete,
            note: String::new(),
            total: 0,
            count: 0,
            escalations: Vec::new(),
            projects: Vec::new(),
            edited: Vec::new(),
            selected: Vec::new(),
            steps: Vec::new(),
            verification: None,
            runs: Vec::new(),
        },
        findings: Vec::new(),
        dismissed_findings: Vec::new(),
        review: Review::default(),
        declared_links: Vec::new(),
        gaps: snapshot.gaps.clone(),
        limits: Vec::new(),
        capture: snapshot.record.clone(),
    })
}
