//! Turns a walk's trail into chains, with an edge for each step that the code does not show.

use rustc_hash::FxHashMap;

use super::walk::{Reached, Toward};
use crate::impact::flow::{Edge, EdgeId, Marks, Node, NodeId, Verb};
use crate::impact::propagate::Chain;
use crate::impact::pytest::{Body, Collection};
use crate::impact::reach::Backwards;
use crate::semantic::{FileId, Sym};

pub struct ChainBuilder<'t, 'g, 'a> {
    backwards: Backwards<'g, 'a>,
    pub tests: &'t Collection,
    /// They are numbered as if they followed those of the flow.
    pub edges: Vec<Edge>,
    known: FxHashMap<(NodeId, NodeId), EdgeId>,
}

impl<'t, 'g, 'a> ChainBuilder<'t, 'g, 'a> {
    pub fn new(backwards: Backwards<'g, 'a>, tests: &'t Collection) -> Self {
        Self { backwards, tests, edges: Vec::new(), known: FxHashMap::default() }
    }

    /// For a test that is at `node`, or ran it.
    pub fn chain(&mut self, found: &Reached, test: usize, node: NodeId) -> Chain {
        let Backwards { graph, flow, .. } = self.backwards;
        let own = match &self.tests.all[test].body {
            Body::Function { function, .. } => Some(*function),
            Body::Class(class) => Some(graph.class(*class).sym),
            _ => None,
        };
        let start = flow.nodes.id(Node::Test(test as u32));
        let is_there =
            node == start || own.is_some_and(|sym| flow.nodes.id(Node::Run(sym)) == node);
        let first = (!is_there).then(|| self.edge(start, own, Verb::Ran, node));
        let (rest, seed) = self.way_from(found, node);
        Chain { test, edges: first.into_iter().chain(rest).collect(), seed }
    }

    /// For a test that may use `node`, for all that the code shows.
    pub fn guess(&mut self, test: usize, node: NodeId, seed: usize) -> Chain {
        let start = self.backwards.flow.nodes.id(Node::Test(test as u32));
        Chain { test, edges: vec![self.edge(start, None, Verb::Uses, node)], seed }
    }

    /// The edges to a seed, and that seed.
    pub fn way_from(&mut self, found: &Reached, mut node: NodeId) -> (Vec<EdgeId>, usize) {
        let mut edges = Vec::new();
        loop {
            let (edge, to) = match found.trail[&node] {
                Toward::Start(seed) => return (edges, seed),
                Toward::Edge(id) => (id, self.backwards.flow.edges[id as usize].to),
                Toward::Unseen(sym, verb, to) => (self.edge(node, Some(sym), verb, to), to),
            };
            edges.push(edge);
            node = to;
        }
    }

    /// `shown_at` is the definition to cite for it.
    fn edge(&mut self, from: NodeId, shown_at: Option<Sym>, verb: Verb, to: NodeId) -> EdgeId {
        *self.known.entry((from, to)).or_insert_with(|| {
            let (file, line, marks) = match shown_at {
                Some(sym) => (sym.file, self.backwards.graph.symbol(sym).line, Marks::empty()),
                None => (FileId(0), 0, Marks::GUESS),
            };
            self.edges.push(Edge { from, to, guard: from, line, file, verb, marks });
            (self.backwards.flow.edges.len() + self.edges.len() - 1) as EdgeId
        })
    }
}
