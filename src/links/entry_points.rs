//! Entry points and console scripts in project files.

use super::{Link, Links};
use crate::graph::Graph;
use crate::packet::Relation;
use crate::project::EntryPoint;

pub fn find(graph: &Graph<'_>, out: &mut Links) {
    let link = |entry: &EntryPoint| {
        Some(Link::declared(Relation::EntryPoint, entry.at.clone(), graph.entry_target(entry)?))
    };
    out.links.extend(graph.project.entry_points.iter().filter_map(link));
}
