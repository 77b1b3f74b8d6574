//! Walks over the flow, backwards from the change.

mod at_import;

use std::collections::VecDeque;

pub use at_import::at_import;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Edge, EdgeId, Flow, Marks, Node, NodeId, Verb};
use super::seeds::Seed;
use crate::adjacency::{Adjacency, breadth_first};
use crate::frameworks::passive::holds_data;
use crate::links::Dependent;
use crate::path::RepoPath;
use crate::semantic::{FileId, Foreign, Graph, Sym};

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
        breadth_first(starts, move |node| {
            let edges =
                self.edges_into(node).filter(move |(_, edge)| !edge.marks.intersects(skipped));
            edges.map(|(_, edge)| edge.from).filter(move |from| self.imported(*from).is_some())
        })
    }

    /// The file whose import `node` stands for.
    fn imported(self, node: NodeId) -> Option<FileId> {
        match self.node(node) {
            Node::Setup(file) => Some(file),
            Node::Run(sym) => Some(sym.file).filter(|file| sym == file.module()),
            _ => None,
        }
    }

    /// The code that uses the changed symbols, nearest first. Imports and guesses do not count,
    /// and an edge without a line is no step.
    pub fn dependents<'s>(self, seeds: impl Iterator<Item = &'s Seed>) -> Vec<Dependent> {
        let mut seen = FxHashSet::default();
        let start = |seed: &Seed| {
            let changed = match self.node(seed.node) {
                Node::Run(sym) => sym,
                _ => self.graph.file_at(&seed.path)?.module(),
            };
            let line = self.graph.symbol(changed).line;
            Some((seed.node, Dependent { sym: changed, distance: 0, changed, via: changed, line }))
        };
        let mut pending: VecDeque<_> =
            seeds.filter(|seed| seen.insert(seed.node)).filter_map(start).collect();
        let mut found = Vec::new();
        while let Some((node, mut nearer)) = pending.pop_front() {
            if let Node::Run(sym) = self.node(node) {
                found.push(Dependent { sym, ..nearer });
                nearer.via = sym;
                if sym == sym.file.module() {
                    continue;
                }
            }
            let is_hook = self.is_for_a_framework(node) && !self.is_asked_for(node);
            for (_, edge) in self.edges_into(node) {
                let is_called =
                    is_hook && edge.verb == Verb::Has && !edge.marks.contains(Marks::TWIN);
                if (is_called || self.is_sure(edge) && (edge.line > 0 || !self.is_detour(edge)))
                    && seen.insert(edge.from)
                {
                    let distance = nearer.distance + 1;
                    match edge.line {
                        0 => pending.push_front((edge.from, nearer)),
                        line => {
                            pending.push_back((edge.from, Dependent { distance, line, ..nearer }))
                        }
                    }
                }
            }
        }
        found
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

    /// Whoever uses a view or a form has its framework call the methods, such as `form_valid`.
    /// Not so whoever uses a model.
    fn is_for_a_framework(self, node: NodeId) -> bool {
        let Node::Run(sym) = self.node(node) else { return false };
        let class = self.graph.class_of(sym).map(|it| self.graph.class(it));
        class.is_some_and(|it| it.foreign == Foreign::Framework && !holds_data(self.graph, it))
    }

    /// Whether the product calls a method by a name that it alone has, as it would not a framework's.
    fn is_asked_for(self, method: NodeId) -> bool {
        let Node::Run(sym) = self.node(method) else { return false };
        let name = self.flow.nodes.name(self.graph.name(sym));
        let mut asking = name.into_iter().flat_map(|it| self.edges_into(it));
        asking.any(|(_, edge)| {
            self.is_sure(edge) && edge.line > 0 && !self.graph.file(edge.file).is_test_code
        })
    }

    /// Whether the edge says only that some class might be the one: from a view's base to one
    /// subclass's override, or from a name to a member in the tests.
    fn is_detour(self, edge: &Edge) -> bool {
        let Node::Asked(member) = self.node(edge.to) else { return false };
        match self.node(edge.from) {
            Node::Asked(_) => self.is_for_a_framework(self.flow.nodes.id(Node::Run(member))),
            Node::Name(_) => self.graph.file(member.file).is_test_code,
            _ => false,
        }
    }

    /// For each of the first 64 `functions`, the tests that lead to it, nearest first. One walk
    /// serves them all: a node holds a bit for each function that it leads to.
    pub fn tests_of(self, functions: &[Sym], ways: Ways) -> Vec<(Sym, Vec<usize>)> {
        let functions = functions.iter().take(u64::BITS as usize);
        let mut found = Vec::from_iter(functions.map(|it| (*it, Vec::new())));
        // What each node is known to lead to, and the part of that which it has yet to pass on.
        let mut bits: FxHashMap<NodeId, (u64, u64)> = FxHashMap::default();
        let mut pending = VecDeque::new();
        for (at, (function, _)) in found.iter().enumerate() {
            let node = self.flow.nodes.id(Node::Run(*function));
            bits.insert(node, (1 << at, 1 << at));
            pending.push_back(node);
        }
        while let Some(node) = pending.pop_front() {
            let fresh = bits.get_mut(&node).map_or(0, |it| std::mem::take(&mut it.1));
            if let Node::Test(test) = self.node(node) {
                let reached = found.iter_mut().enumerate().filter(|(at, _)| fresh >> at & 1 == 1);
                reached.for_each(|(_, (_, tests))| tests.push(test as usize));
            }
            if ways != Ways::Any && self.imported(node).is_some() {
                continue;
            }
            let edges = self.edges_into(node).map(|(_, edge)| edge);
            let is_open = |edge: &&Edge| match ways {
                Ways::Sure => self.is_sure(edge),
                Ways::Named => self.is_sure(edge) || edge.marks.contains(Marks::SPELLED),
                Ways::Any => true,
            };
            for edge in edges.filter(is_open) {
                let (known, unsent) = bits.entry(edge.from).or_default();
                let gained = fresh & !*known;
                if gained != 0 && *unsent == 0 {
                    pending.push_back(edge.from);
                }
                (*known, *unsent) = (*known | gained, *unsent | gained);
            }
        }
        found
    }
}
