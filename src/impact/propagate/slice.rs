//! The part of the flow between the tests and the change, laid out to be walked many times.

use crate::adjacency::Adjacency;
use crate::impact::flow::{Edge, EdgeId, Marks, NodeId};
use crate::impact::reach::Goal;

/// A node's number in the slice. Most edges lead to a higher one.
pub type SliceIndex = u32;

const ABSENT: SliceIndex = SliceIndex::MAX;

pub struct Slice<'f> {
    edges: &'f [Edge],
    /// By test: its node.
    roots: &'f [NodeId],
    /// By node: whether the change can follow from it.
    pub upstream: Vec<bool>,
    /// Those that may reach the change.
    pub tests: Vec<usize>,
    /// By node.
    positions: Vec<SliceIndex>,
    /// By position: the target and the guard of each edge out of it.
    pub forwards: Adjacency<(SliceIndex, SliceIndex)>,
    /// Two lists a position: the sure edges into it that can be part of a reason, and the guesses.
    backwards: Adjacency<InwardEdge>,
}

#[derive(Clone, Copy, Default)]
pub struct InwardEdge {
    pub from: SliceIndex,
    pub guard: SliceIndex,
    pub edge: EdgeId,
}

impl<'f> Slice<'f> {
    pub fn new(
        edges: &'f [Edge],
        incoming: &Adjacency,
        goals: &[Goal],
        roots: &'f [NodeId],
    ) -> Self {
        let root = |test: &usize| roots[*test];
        let narrow_edges = edges.iter().filter(|edge| !edge.marks.contains(Marks::BROAD));
        let narrow_ends = narrow_edges.map(|edge| (edge.from.index(), edge.to));
        let ((upstream, narrow), outgoing) = rayon::join(
            || {
                rayon::join(
                    || upstream_of(edges, incoming, goals, Marks::empty()),
                    || upstream_of(edges, incoming, goals, Marks::BROAD),
                )
            },
            || Adjacency::new(incoming.nodes(), narrow_ends),
        );
        let tests: Vec<usize> =
            (0..roots.len()).filter(|test| narrow[root(test).index()]).collect();
        let order = reverse_postorder(&outgoing, &upstream, tests.iter().rev().map(root));
        drop(outgoing);
        let mut positions = vec![ABSENT; incoming.nodes()];
        order.iter().zip(0..).for_each(|(node, position)| positions[node.index()] = position);

        let positioned = |(edge, id): (&'f Edge, EdgeId)| {
            let position =
                |node: NodeId| Some(positions[node.index()]).filter(|position| *position != ABSENT);
            let arrival =
                InwardEdge { from: position(edge.from)?, guard: position(edge.guard)?, edge: id };
            Some((arrival, position(edge.to)?, edge.marks))
        };
        let inside = edges.iter().zip(0..).filter_map(positioned);
        let forwards = inside.clone().map(|(it, to, _)| (it.from as usize, (to, it.guard)));
        let backwards = inside
            .filter(|(.., marks)| !marks.contains(Marks::TWIN))
            .map(|(it, to, marks)| (list_of(to, marks.contains(Marks::GUESS)), it));
        let (forwards, backwards) = rayon::join(
            || Adjacency::new(order.len(), forwards),
            || Adjacency::new(2 * order.len(), backwards),
        );
        Self { edges, roots, upstream, tests, positions, forwards, backwards }
    }

    pub fn position(&self, node: NodeId) -> Option<SliceIndex> {
        Some(self.positions[node.index()]).filter(|position| *position != ABSENT)
    }

    pub fn test_position(&self, test: usize) -> SliceIndex {
        self.positions[self.roots[test].index()]
    }

    pub fn target_position(&self, edge: EdgeId) -> SliceIndex {
        self.positions[self.edges[edge as usize].to.index()]
    }

    /// The edges into `position`, the sure ones first.
    pub fn arrivals(
        &self,
        position: SliceIndex,
        with_guesses: bool,
    ) -> impl Iterator<Item = &InwardEdge> {
        let guesses = if with_guesses { self.backwards.of(list_of(position, true)) } else { &[] };
        self.backwards.of(list_of(position, false)).iter().chain(guesses)
    }
}

fn list_of(position: SliceIndex, is_guess: bool) -> usize {
    2 * position as usize + usize::from(is_guess)
}

/// By node: whether it leads to a goal by edges with no mark in `skipped`.
fn upstream_of(edges: &[Edge], incoming: &Adjacency, goals: &[Goal], skipped: Marks) -> Vec<bool> {
    let mut upstream = vec![false; incoming.nodes()];
    let mut level: Vec<NodeId> = goals.iter().map(|goal| goal.node).collect();
    while !level.is_empty() {
        level.retain(|node| !std::mem::replace(&mut upstream[node.index()], true));
        // In order, so that the edges are read from memory mostly forwards.
        level.sort_unstable();
        let ids = level.iter().flat_map(|node| incoming.of(node.index()));
        let arriving = ids.map(|id| &edges[*id as usize]);
        level = arriving.filter(|edge| !edge.marks.intersects(skipped)).map(|it| it.from).collect();
    }
    upstream
}

/// The `wanted` nodes that can be reached from `roots`, through wanted nodes alone.
fn reverse_postorder(
    outgoing: &Adjacency<NodeId>,
    wanted: &[bool],
    roots: impl Iterator<Item = NodeId>,
) -> Vec<NodeId> {
    let mut unseen = wanted.to_vec();
    let mut order = Vec::new();
    let mut stack = Vec::new();
    for root in roots {
        stack.push((root, outgoing.of(root.index()).iter()));
        while let Some((node, targets)) = stack.last_mut() {
            match targets.find(|to| std::mem::take(&mut unseen[to.index()])) {
                Some(next) => stack.push((*next, outgoing.of(next.index()).iter())),
                None => {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
    }
    order.reverse();
    order
}
