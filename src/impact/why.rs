//! A shortest chain through the flow, between any two pieces of code.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Edge, EdgeId, Flow, Marks, Node, NodeId};
use super::pytest::{Body, Collection};
use super::reasons::Reasons;
use super::seeds::Seed;
use crate::adjacency::Adjacency;
use crate::links::Links;
use crate::packet::{Basis, Step};
use crate::python::SymbolKind;
use crate::semantic::{Graph, Sym};
use crate::sources::Sources;

pub struct WhyExplainer<'e, 'a> {
    graph: &'e Graph<'a>,
    tests: &'e Collection,
    flow: Flow<'a>,
    outgoing: Adjacency,
}

impl<'e, 'a> WhyExplainer<'e, 'a> {
    pub fn new(
        sources: &Sources<'a>,
        graph: &'e Graph<'a>,
        links: &Links,
        tests: &'e Collection,
    ) -> Self {
        let flow = Flow::new(sources, graph, links, tests, &graph.file_ids().collect::<Vec<_>>());
        let ends = flow.edges.iter().zip(0..).map(|(edge, id)| (edge.from.index(), id));
        let outgoing = Adjacency::new(flow.nodes.count(), ends);
        Self { graph, tests, flow, outgoing }
    }

    /// How code in `from` leads to code in `to`. A module or a class stands for all that is in it.
    pub fn chain(&self, from: Sym, to: Sym, basis: Basis) -> Option<Vec<Step>> {
        let run = |sym| self.flow.nodes.id(Node::Run(sym));
        // That a module is imported is the least of reasons, and is told by a chain of imports.
        let goals = self.within(to).filter(|sym| *sym != to.file.module());
        let goals: FxHashSet<NodeId> = goals.map(run).collect();
        let edges = self.search(&self.starts(from, to), &goals, basis)?;
        let node = self.flow.edges[*edges.last()? as usize].to;
        let Node::Run(end) = self.flow.nodes.node(self.graph, node) else { return None };
        let seed = Seed::symbol(self.graph, node, end, "is defined here");
        let mut reasons = Reasons::new(self.graph, &self.flow, self.tests);
        let first = reasons.tell(&edges, &seed);
        let step = |id: usize| reasons.steps[id - 1].clone();
        Some(std::iter::successors(Some(step(first)), |last| last.next.map(step)).collect())
    }

    fn within(&self, outer: Sym) -> impl Iterator<Item = Sym> {
        self.graph.symbols_in(outer.file).filter(move |sym| self.holds(outer, *sym))
    }

    fn holds(&self, outer: Sym, inner: Sym) -> bool {
        let parent = |sym: &Sym| {
            (*sym != sym.file.module()).then(|| sym.file.sym(self.graph.symbol(*sym).parent))
        };
        std::iter::successors(Some(inner), parent).any(|it| it == outer)
    }

    fn starts(&self, from: Sym, to: Sym) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for sym in self.within(from).filter(|sym| !self.holds(to, *sym)) {
            match self.graph.symbol(sym).kind {
                SymbolKind::Import => {}
                SymbolKind::Module => nodes.extend([Node::Run(sym), Node::Whole(sym.file)]),
                SymbolKind::Class => nodes.extend([Node::Run(sym), Node::Live(sym)]),
                _ => nodes.push(Node::Run(sym)),
            }
        }
        let is_inside = |test: &usize| match self.tests.all[*test].body {
            Body::Function { function, .. } if self.holds(from, function) => true,
            _ => from == from.file.module(),
        };
        let tests = self.tests.in_file(self.graph.path(from.file)).filter(is_inside);
        nodes.extend(tests.map(|test| Node::Test(test as u32)));
        nodes.into_iter().map(|node| self.flow.nodes.id(node)).collect()
    }

    /// Breadth first, where an edge without a line is no step.
    ///
    /// A guarded edge waits until its guard is reached too. Code that is not a test is handed
    /// objects by callers that are not on the way, so a guard that is never reached holds an edge
    /// back only for as long as there is anything else to try.
    fn search(
        &self,
        starts: &[NodeId],
        goals: &FxHashSet<NodeId>,
        basis: Basis,
    ) -> Option<Vec<EdgeId>> {
        let edge = |id: EdgeId| &self.flow.edges[id as usize];
        let is_allowed = |edge: &Edge| {
            !edge.marks.contains(Marks::TWIN)
                && (basis == Basis::Possible || !edge.marks.contains(Marks::GUESS))
        };
        let mut arrivals: FxHashMap<NodeId, Option<EdgeId>> = FxHashMap::default();
        let mut waiting: FxHashMap<NodeId, Vec<EdgeId>> = FxHashMap::default();
        let mut held_back = VecDeque::new();
        let mut pending: VecDeque<_> = starts.iter().map(|node| (*node, None)).collect();
        let end = loop {
            let (node, by) = pending.pop_front().or_else(|| held_back.pop_front())?;
            if arrivals.contains_key(&node) {
                continue;
            }
            arrivals.insert(node, by);
            if goals.contains(&node) {
                break by;
            }
            let released = waiting.remove(&node).unwrap_or_default();
            for &id in self.outgoing.of(node.index()).iter().chain(&released) {
                let (edge, next) = (edge(id), (edge(id).to, Some(id)));
                if !is_allowed(edge) {
                    continue;
                }
                if !arrivals.contains_key(&edge.guard) {
                    waiting.entry(edge.guard).or_default().push(id);
                    held_back.extend(self.may_be_handed(starts, edge).then_some(next));
                } else if edge.line == 0 {
                    pending.push_front(next);
                } else {
                    pending.push_back(next);
                }
            }
        };
        let mut edges: Vec<EdgeId> =
            std::iter::successors(end, |id| arrivals[&edge(*id).from]).collect();
        edges.reverse();
        Some(edges)
    }

    /// A test makes all its own objects, and test code hands none to the product implicitly.
    fn may_be_handed(&self, starts: &[NodeId], edge: &Edge) -> bool {
        let node = |id| self.flow.nodes.node(self.graph, id);
        let in_tests = matches!(node(edge.guard), Node::Holder(it) | Node::Live(it) | Node::Family(it)
            if self.graph.file(it.file).is_test_code);
        !in_tests && !starts.last().is_some_and(|start| matches!(node(*start), Node::Test(_)))
    }
}
