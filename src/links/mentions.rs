//! Text that names the change, or runs a command that leads to it.

use super::Dependent;
use crate::capture::Snapshot;
use crate::graph::Graph;
use crate::packet::{Change, Relationship};

/// One list for each of `changes`.
pub fn find(
    _snapshot: &Snapshot,
    _graph: &Graph<'_>,
    _changes: &[Change],
    _dependents: &[Dependent],
) -> Vec<Vec<Relationship>> {
    Vec::new()
}
