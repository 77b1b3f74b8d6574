//! The part of the flow between the tests and the change, laid out to be walked many times.

use crate::impact::adjacency::Adjacency;
use crate::impact::flow::{Edge, EdgeId, Flow, Marks, Node, NodeId};
use crate::impact::reach::Goal;

/// A node's number in the slice. Most edges lead to a higher one.
pub type Place = u32;

const ABSENT: Place = Place::MAX;

pub struct Slice<'f, 'a> {
    pub flow: &'f Flow<'a>,
    /// By node: whether the change can follow from it.
    pub upstream: Vec<bool>,
    /// Those that may reach the change.
    pub tests: Vec<usize>,
    /// By node.
    places: Vec<Place>,
    /// By place: the target and the guard of each edge out of it.
    pub forwards: Adjacency<(Place, Place)>,
    /// Two lists a place: the sure edges into it that can be part of a reason, and the guesses.
    backwards: Adjacency<Arrival>,
}

#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub from: Place,
    pub guard: Place,
    pub edge: EdgeId,
}

impl<'f, 'a> Slice<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>, incoming: &Adjacency, goals: &[Goal], tests: usize) -> Self {
        let root = |test: &usize| flow.nodes.id(Node::Test(*test as u32));
        let narrow_edges = flow.edges.iter().filter(|edge| !edge.marks.contains(Marks::BROAD));
        let narrow_ends = narrow_edges.map(|edge| (edge.from.index(), edge.to));
        let ((upstream, narrow), outgoing) = rayon::join(
            || {
                rayon::join(
                    || upstream_of(flow, incoming, goals, Marks::empty()),
                    || upstream_of(flow, incoming, goals, Marks::BROAD),
                )
            },
            || Adjacency::new(incoming.nodes(), narrow_ends),
        );
        let tests: Vec<usize> = (0..tests).filter(|test| narrow[root(test).index()]).collect();
        let order = reverse_postorder(&outgoing, &upstream, tests.iter().rev().map(root));
        drop(outgoing);
        let mut places = vec![ABSENT; incoming.nodes()];
        order.iter().zip(0..).for_each(|(node, place)| places[node.index()] = place);

        let placed = |(edge, id): (&'f Edge, EdgeId)| {
            let place = |node: NodeId| Some(places[node.index()]).filter(|place| *place != ABSENT);
            let arrival = Arrival { from: place(edge.from)?, guard: place(edge.guard)?, edge: id };
            Some((arrival, place(edge.to)?, edge.marks))
        };
        let inside = flow.edges.iter().zip(0..).filter_map(placed);
        let forwards = inside.clone().map(|(it, to, _)| (it.from as usize, (to, it.guard)));
        let backwards = inside
            .filter(|(.., marks)| !marks.contains(Marks::TWIN))
            .map(|(it, to, marks)| (list_of(to, marks.contains(Marks::GUESS)), it));
        let (forwards, backwards) = rayon::join(
            || Adjacency::new(order.len(), forwards),
            || Adjacency::new(2 * order.len(), backwards),
        );
        Self { flow, upstream, tests, places, forwards, backwards }
    }

    pub fn place(&self, node: NodeId) -> Option<Place> {
        Some(self.places[node.index()]).filter(|place| *place != ABSENT)
    }

    pub fn test_place(&self, test: usize) -> Place {
        self.places[self.flow.nodes.id(Node::Test(test as u32)).index()]
    }

    pub fn target_place(&self, edge: EdgeId) -> Place {
        self.places[self.flow.edges[edge as usize].to.index()]
    }

    /// The edges into `place`, the sure ones first.
    pub fn arrivals(&self, place: Place, with_guesses: bool) -> impl Iterator<Item = &Arrival> {
        let guesses = if with_guesses { self.backwards.of(list_of(place, true)) } else { &[] };
        self.backwards.of(list_of(place, false)).iter().chain(guesses)
    }
}

fn list_of(place: Place, is_guess: bool) -> usize {
    2 * place as usize + usize::from(is_guess)
}

/// By node: whether it leads to a goal by edges with no mark in `skipped`.
fn upstream_of(flow: &Flow<'_>, incoming: &Adjacency, goals: &[Goal], skipped: Marks) -> Vec<bool> {
    let mut upstream = vec![false; incoming.nodes()];
    let mut level: Vec<NodeId> = goals.iter().map(|goal| goal.node).collect();
    while !level.is_empty() {
        level.retain(|node| !std::mem::replace(&mut upstream[node.index()], true));
        // In order, so that the edges are read from memory mostly forwards.
        level.sort_unstable();
        let edges = level.iter().flat_map(|node| incoming.of(node.index()));
        let edges = edges.map(|id| &flow.edges[*id as usize]);
        level = edges.filter(|edge| !edge.marks.intersects(skipped)).map(|it| it.from).collect();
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
