//! Requirement anchors, and the documents that the settings tie to a path.

use crate::capture::Snapshot;
use crate::graph::Graph;
use crate::packet::DeclaredLink;

pub fn find(_snapshot: &Snapshot, _graph: &Graph<'_>) -> Vec<DeclaredLink> {
    Vec::new()
}
