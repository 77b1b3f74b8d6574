//! Walks over the flow, backwards from the change.

mod at_import;
mod dependents;

use std::collections::VecDeque;

pub use at_import::at_import;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Edge, EdgeId, Flow, Marks, Node, NodeId};
use crate::adjacency::Adjacency;
use crate::path::RepoPath;
use crate::semantic::{FileId, Graph, Sym};

/// A node from which the change is known to follow, by the edges in `tail`.
pub struct Goal {
    pub node: NodeId,
    pub tail: Vec<EdgeId>,
    pub seed: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ways {
    /// With no guess, and through no import.
    Sure,
    /// Also by any name that a line spells out.
    Named,
    Any,
}

/// An arrival of a walk at a node.
pub struct Visit {
    pub node: NodeId,
    /// The edge from it towards the start. Absent at a start.
    pub by: Option<EdgeId>,
    /// The marks of the starts that had not got here before.
    pub marks: u64,
}

/// The flow, with the edges into each node at hand.
#[derive(Clone, Copy)]
pub struct Backwards<'w, 'a> {
    pub graph: &'w Graph<'a>,
    pub flow: &'w Flow<'w>,
    pub incoming: &'w Adjacency,
}

impl<'w, 'a> Backwards<'w, 'a> {
    pub fn node(self, node: NodeId) -> Node {
        self.flow.nodes.node(self.graph, node)
    }

    pub fn edges_into(self, node: NodeId) -> impl Iterator<Item = (EdgeId, &'w Edge)> {
        self.incoming.of(node.index()).iter().map(move |id| (*id, &self.flow.edges[*id as usize]))
    }

    /// Goes back from `starts` over those edges into each node that `next` gives: nearest first,
    /// where an edge without a line is no step. Each node is visited once.
    pub fn walk<I: IntoIterator<Item = (EdgeId, &'w Edge)>>(
        self,
        starts: impl IntoIterator<Item = NodeId>,
        next: impl FnMut(NodeId) -> I,
    ) -> impl Iterator<Item = Visit> {
        self.walk_marked(starts.into_iter().map(|node| (node, 1)), next)
    }

    /// Many walks in one: each start has bits as its marks, and a node is visited for each.
    fn walk_marked<I: IntoIterator<Item = (EdgeId, &'w Edge)>>(
        self,
        starts: impl IntoIterator<Item = (NodeId, u64)>,
        mut next: impl FnMut(NodeId) -> I,
    ) -> impl Iterator<Item = Visit> {
        let mut frontier = Frontier::default();
        starts
            .into_iter()
            .for_each(|(node, marks)| frontier.add(Visit { node, by: None, marks }, true));
        std::iter::from_fn(move || {
            let visit = frontier.pop()?;
            for (id, edge) in next(visit.node) {
                frontier.add(Visit { node: edge.from, by: Some(id), ..visit }, edge.line > 0);
            }
            Some(visit)
        })
    }

    /// The files that are sure to meet the change while they are imported, and so may fail to be.
    pub fn importers(self, goals: &[Goal]) -> FxHashSet<&'a RepoPath> {
        let is_start = |node: &NodeId| {
            self.imported(*node).is_some() || matches!(self.node(*node), Node::Change(_))
        };
        let importing =
            self.importing(goals.iter().map(|goal| goal.node).filter(is_start), Marks::GUESS);
        importing.filter_map(|node| self.imported(node)).map(|file| self.graph.path(file)).collect()
    }

    /// The imports that would catch a failure to import `module`.
    pub fn catching(self, module: NodeId) -> impl Iterator<Item = (EdgeId, &'w Edge)> {
        let failing = self.importing([module], Marks::GUESS | Marks::CAUGHT);
        let edges = failing.flat_map(move |node| self.edges_into(node));
        edges.filter(|(_, edge)| edge.marks.contains(Marks::CAUGHT))
    }

    /// `starts`, and the imports and the set-up of test files that lead there by no `skipped` edge.
    fn importing(
        self,
        starts: impl IntoIterator<Item = NodeId>,
        skipped: Marks,
    ) -> impl Iterator<Item = NodeId> {
        let importers = move |node| {
            self.edges_into(node).filter(move |(_, edge)| {
                !edge.marks.intersects(skipped) && self.imported(edge.from).is_some()
            })
        };
        self.walk(starts, importers).map(|visit| visit.node)
    }

    /// The file whose import `node` stands for.
    pub fn imported(self, node: NodeId) -> Option<FileId> {
        match self.node(node) {
            Node::Setup(file) => Some(file),
            Node::Run(sym) => Some(sym.file).filter(|file| sym == file.module()),
            _ => None,
        }
    }

    /// `app.display_syntax()` means the one method of that name, whatever `app` is.
    fn is_sure(self, edge: &Edge) -> bool {
        let is_by_unique_name = || {
            edge.marks.contains(Marks::SPELLED)
                && matches!(self.node(edge.to), Node::Name(name) if self.flow.nodes.is_unique(name))
        };
        !edge.marks.contains(Marks::TWIN)
            && (!edge.marks.contains(Marks::GUESS) || is_by_unique_name())
    }

    /// Whoever asks a base for a member gets an override only from an object of that class.
    fn is_to_an_override(self, edge: &Edge) -> bool {
        matches!((self.node(edge.from), self.node(edge.to)), (Node::Asked(_), Node::Asked(_)))
    }

    /// Whether `sym` is the one member of its name, in any class.
    pub fn has_unique_name(self, sym: Sym) -> bool {
        let name = self.flow.nodes.name(self.graph.name(sym)).map(|it| self.node(it));
        self.graph.class_of(sym).is_some()
            && matches!(name, Some(Node::Name(name)) if self.flow.nodes.is_unique(name))
    }

    /// For each of the first 64 `functions`, the tests that lead to it, nearest first.
    pub fn tests_of(self, functions: &[Sym], ways: Ways) -> Vec<(Sym, Vec<usize>)> {
        let functions = functions.iter().take(u64::BITS as usize);
        let mut found = Vec::from_iter(functions.clone().map(|it| (*it, Vec::new())));
        let starts =
            functions.zip(0..).map(|(it, at)| (self.flow.nodes.id(Node::Run(*it)), 1 << at));
        let callers = |node| {
            let goes_on = ways == Ways::Any || self.imported(node).is_none();
            self.edges_into(node).take_while(move |_| goes_on).filter(move |(_, edge)| match ways {
                Ways::Sure => self.is_sure(edge) && !self.is_to_an_override(edge),
                Ways::Named => self.is_sure(edge) || edge.marks.contains(Marks::SPELLED),
                Ways::Any => true,
            })
        };
        for Visit { node, marks, .. } in self.walk_marked(starts, callers) {
            if let Node::Test(test) = self.node(node) {
                let reached = found.iter_mut().enumerate().filter(|(at, _)| marks >> at & 1 == 1);
                reached.for_each(|(_, (_, tests))| tests.push(test as usize));
            }
        }
        found
    }
}

/// The nodes that a walk has yet to visit.
#[derive(Default)]
struct Frontier {
    pending: VecDeque<(NodeId, Option<EdgeId>)>,
    /// The marks that have got to each node, and those of them that it has yet to pass on.
    marks: FxHashMap<NodeId, (u64, u64)>,
}

impl Frontier {
    fn add(&mut self, Visit { node, by, marks }: Visit, is_step: bool) {
        let (known, unsent) = self.marks.entry(node).or_default();
        let gained = marks & !*known;
        match is_step {
            _ if gained == 0 || *unsent != 0 => {}
            true => self.pending.push_back((node, by)),
            false => self.pending.push_front((node, by)),
        }
        (*known, *unsent) = (*known | gained, *unsent | gained);
    }

    fn pop(&mut self) -> Option<Visit> {
        let (node, by) = self.pending.pop_front()?;
        Some(Visit { node, by, marks: std::mem::take(&mut self.marks.get_mut(&node)?.1) })
    }
}
