//! Walks over the flow, backwards from the change.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::adjacency::Adjacency;
use super::flow::{Edge, EdgeId, Flow, Marks, Node, NodeId, Verb};
use super::seeds::Seed;
use crate::graph::{FileId, Graph};
use crate::links::Dependent;
use crate::path::RepoPath;
use crate::python::SymbolKind;

/// A node from which the change is known to follow, by the edges in `tail`.
pub struct Goal {
    pub node: NodeId,
    pub tail: Vec<EdgeId>,
    pub seed: usize,
}

/// The modules that run changed code while they are imported.
///
/// A statement is there for its effect, so all that it may call counts. What an assignment, a
/// decorator or a class body calls goes to the readers of that name, and to every importer only
/// if it is sure to run.
pub fn at_import(
    graph: &Graph<'_>,
    flow: &Flow<'_>,
    incoming: &Adjacency,
    seeds: &[Seed],
) -> Vec<Goal> {
    let mut goals: FxHashMap<FileId, Goal> = FxHashMap::default();
    for is_sure in [true, false] {
        let mut toward: FxHashMap<NodeId, Result<usize, EdgeId>> = FxHashMap::default();
        let mut pending = VecDeque::new();
        for (index, seed) in seeds.iter().enumerate() {
            if toward.insert(seed.node, Ok(index)).is_none() {
                pending.push_back(seed.node);
            }
        }
        while let Some(node) = pending.pop_front() {
            for &id in incoming.of(node.index()) {
                let edge = &flow.edges[id as usize];
                let passes = if is_sure {
                    !edge.marks.contains(Marks::CONDITIONAL)
                        && (edge.verb == Verb::Calls || edge.line == 0)
                } else {
                    true
                };
                if !passes
                    || edge.marks & (Marks::DIRECT | Marks::GUESS | Marks::TWIN) != Marks::DIRECT
                {
                    continue;
                }
                if edge.marks.contains(Marks::AT_IMPORT)
                    && (is_sure || is_for_effect(graph, flow, edge))
                {
                    goals.entry(edge.file).or_insert_with(|| {
                        let mut tail = vec![id];
                        let seed = loop {
                            match toward[&flow.edges[tail[tail.len() - 1] as usize].to] {
                                Ok(seed) => break seed,
                                Err(next) => tail.push(next),
                            }
                        };
                        Goal { node: flow.nodes.id(Node::Run(edge.file.module())), tail, seed }
                    });
                }
                // Calling a function does not run its decorators and defaults again.
                let is_once = edge.marks.contains(Marks::AT_IMPORT)
                    && (is_sure || !is_variable(graph, flow, edge.from));
                if !is_once && !toward.contains_key(&edge.from) {
                    toward.insert(edge.from, Err(id));
                    pending.push_back(edge.from);
                }
            }
        }
    }
    let mut goals: Vec<Goal> = goals.into_values().collect();
    goals.sort_by_key(|goal| (goal.tail.len(), goal.node));
    goals
}

/// The files that are sure to meet the change while they are imported, and so may fail to be.
pub fn importers<'a>(
    graph: &Graph<'a>,
    flow: &Flow<'_>,
    incoming: &Adjacency,
    goals: &[Goal],
) -> FxHashSet<&'a RepoPath> {
    let imported = |node| match flow.nodes.node(graph, node) {
        Node::Setup(file) => Some(file),
        Node::Run(sym) => Some(sym.file).filter(|file| sym == file.module()),
        _ => None,
    };
    let is_start = |node: &NodeId| {
        imported(*node).is_some() || matches!(flow.nodes.node(graph, *node), Node::Change(_))
    };
    let mut pending: Vec<NodeId> = goals.iter().map(|goal| goal.node).filter(is_start).collect();
    let mut seen: FxHashSet<NodeId> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        let edges = incoming.of(node.index()).iter().map(|id| &flow.edges[*id as usize]);
        let sources = edges.filter(|edge| !edge.marks.contains(Marks::GUESS)).map(|edge| edge.from);
        pending.extend(sources.filter(|from| imported(*from).is_some() && seen.insert(*from)));
    }
    seen.into_iter().filter_map(imported).map(|file| graph.path(file)).collect()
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

fn is_for_effect(graph: &Graph<'_>, flow: &Flow<'_>, edge: &Edge) -> bool {
    match flow.nodes.node(graph, edge.from) {
        Node::Run(sym) => {
            graph.symbol(sym).kind == SymbolKind::Statement && edge.verb == Verb::Calls
        }
        node => matches!(node, Node::Whole(_)),
    }
}

fn is_variable(graph: &Graph<'_>, flow: &Flow<'_>, node: NodeId) -> bool {
    matches!(flow.nodes.node(graph, node), Node::Run(sym) if graph.symbol(sym).kind == SymbolKind::Variable)
}
