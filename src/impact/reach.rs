//! Walks over the flow, backwards from the change.

mod at_import;

use std::collections::VecDeque;

pub use at_import::at_import;
use rustc_hash::FxHashSet;

use super::flow::{EdgeId, Flow, Marks, Node, NodeId};
use super::seeds::Seed;
use crate::adjacency::Adjacency;
use crate::graph::{FileId, Graph};
use crate::links::Dependent;
use crate::path::RepoPath;

/// A node from which the change is known to follow, by the edges in `tail`.
pub struct Goal {
    pub node: NodeId,
    pub tail: Vec<EdgeId>,
    pub seed: usize,
}

/// The files that are sure to meet the change while they are imported, and so may fail to be.
pub fn importers<'a>(
    graph: &Graph<'a>,
    flow: &Flow<'_>,
    incoming: &Adjacency,
    goals: &[Goal],
) -> FxHashSet<&'a RepoPath> {
    let is_start = |node: &NodeId| {
        imported(graph, flow, *node).is_some()
            || matches!(flow.nodes.node(graph, *node), Node::Change(_))
    };
    let starts = goals.iter().map(|goal| goal.node).filter(is_start).collect();
    let files = importing(graph, flow, incoming, starts).into_iter();
    files.filter_map(|node| imported(graph, flow, node)).map(|file| graph.path(file)).collect()
}

/// The nodes in `pending`, and the imports and the set-up of test files that are sure to lead there.
fn importing(
    graph: &Graph<'_>,
    flow: &Flow<'_>,
    incoming: &Adjacency,
    mut pending: Vec<NodeId>,
) -> FxHashSet<NodeId> {
    let mut seen: FxHashSet<NodeId> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        let edges = incoming.of(node.index()).iter().map(|id| &flow.edges[*id as usize]);
        let sources = edges.filter(|edge| !edge.marks.contains(Marks::GUESS)).map(|edge| edge.from);
        let modules = sources.filter(|from| imported(graph, flow, *from).is_some());
        pending.extend(modules.filter(|from| seen.insert(*from)));
    }
    seen
}

/// The file whose import `node` stands for.
fn imported(graph: &Graph<'_>, flow: &Flow<'_>, node: NodeId) -> Option<FileId> {
    match flow.nodes.node(graph, node) {
        Node::Setup(file) => Some(file),
        Node::Run(sym) => Some(sym.file).filter(|file| sym == file.module()),
        _ => None,
    }
}

/// The code that uses the changed symbols, nearest first. Imports and guesses do not count.
pub fn dependents(
    graph: &Graph<'_>,
    flow: &Flow<'_>,
    incoming: &Adjacency,
    seeds: &[Seed],
) -> Vec<Dependent> {
    let mut seen = FxHashSet::default();
    let mut pending = VecDeque::new();
    for seed in seeds.iter().filter(|seed| seen.insert(seed.node)) {
        let changed = match flow.nodes.node(graph, seed.node) {
            Node::Run(sym) => Some(sym),
            _ => graph.file_at(&seed.path).map(FileId::module),
        };
        pending.extend(changed.map(|changed| {
            (
                seed.node,
                Dependent { sym: changed, distance: 0, changed, line: graph.symbol(changed).line },
            )
        }));
    }
    let mut found = Vec::new();
    while let Some((node, nearer)) = pending.pop_front() {
        if let Node::Run(sym) = flow.nodes.node(graph, node) {
            found.push(Dependent { sym, ..nearer });
            if sym == sym.file.module() {
                continue;
            }
        }
        for edge in incoming.of(node.index()).iter().map(|id| &flow.edges[*id as usize]) {
            if !edge.marks.intersects(Marks::GUESS | Marks::TWIN) && seen.insert(edge.from) {
                match edge.line {
                    0 => pending.push_front((edge.from, nearer)),
                    line => pending.push_back((
                        edge.from,
                        Dependent { distance: nearer.distance + 1, line, ..nearer },
                    )),
                }
            }
        }
    }
    found
}
