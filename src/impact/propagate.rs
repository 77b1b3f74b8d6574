//! Which tests reach the change, and by which shortest chain.
//!
//! Guards make reach differ from test to test, so each node carries a bit for each test. Only the
//! nodes that lie between a test and the change take part.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::flow::{Edge, Flow, Marks, Node, NodeId};
use super::reach::{Adjacency, EdgeId, Goal};

/// A test's way to the change.
pub struct Chain {
    pub test: usize,
    /// From the test to the seed.
    pub edges: Vec<EdgeId>,
    pub seed: usize,
}

pub struct Outcome {
    /// In the order of the tests.
    pub chains: Vec<Chain>,
    /// By goal: whether any test reaches it.
    pub reached: Vec<bool>,
    /// By node: whether the change can follow from it.
    pub upstream: Vec<bool>,
}

const WORDS: usize = 4;
/// How many tests are propagated together.
const BLOCK: usize = WORDS * 64;
const ABSENT: u32 = u32::MAX;

pub fn run(flow: &Flow<'_>, incoming: &Adjacency, goals: &[Goal], tests: usize) -> Outcome {
    let ((upstream, edges), (narrow, _)) = rayon::join(
        || upstream_of(flow, incoming, goals, Marks::empty()),
        || upstream_of(flow, incoming, goals, Marks::BROAD),
    );
    let may_reach = |test: &usize| narrow[flow.nodes.id(Node::Test(*test as u32)).index()];
    let tests: Vec<usize> = (0..tests).filter(may_reach).collect();
    let slice = Slice::new(flow, incoming.nodes(), &edges, &tests);
    let blocks = tests.par_chunks(BLOCK).map_init(
        || Block::new(&slice),
        |block, tests| {
            block.spread(tests);
            let reached: Vec<bool> = goals
                .iter()
                .map(|goal| slice.place(goal.node).is_some_and(|at| block.reach[at].any()))
                .collect();
            (block.explain(tests, goals), reached)
        },
    );
    let mut outcome = Outcome { chains: Vec::new(), reached: vec![false; goals.len()], upstream };
    for (chains, reached) in blocks.collect::<Vec<_>>() {
        outcome.chains.extend(chains);
        outcome.reached.iter_mut().zip(reached).for_each(|(any, here)| *any |= here);
    }
    outcome
}

/// The nodes that lead to a goal by edges with no mark in `skipped`, and those edges.
fn upstream_of(
    flow: &Flow<'_>,
    incoming: &Adjacency,
    goals: &[Goal],
    skipped: Marks,
) -> (Vec<bool>, Vec<EdgeId>) {
    let mut upstream = vec![false; incoming.nodes()];
    let mut edges = Vec::new();
    let mut pending: Vec<NodeId> = goals.iter().map(|goal| goal.node).collect();
    pending.retain(|node| !std::mem::replace(&mut upstream[node.index()], true));
    while let Some(node) = pending.pop() {
        for &edge in incoming.of(node.index()) {
            let Edge { from, marks, .. } = flow.edges[edge as usize];
            if marks.intersects(skipped) {
                continue;
            }
            edges.push(edge);
            if !std::mem::replace(&mut upstream[from.index()], true) {
                pending.push(from);
            }
        }
    }
    (upstream, edges)
}

/// The part of the flow that matters, renumbered so that most edges point forwards.
struct Slice<'f, 'a> {
    flow: &'f Flow<'a>,
    /// By node.
    places: Vec<u32>,
    /// By place: its run of `arrows`.
    runs: Vec<Range<u32>>,
    arrows: Vec<Arrow>,
    /// By place: the arrows into it that can be part of a reason.
    incoming: Adjacency,
}

#[derive(Clone, Copy)]
struct Arrow {
    from: u32,
    to: u32,
    guard: u32,
    edge: EdgeId,
    is_guess: bool,
}

impl<'f, 'a> Slice<'f, 'a> {
    fn new(flow: &'f Flow<'a>, nodes: usize, edges: &[EdgeId], tests: &[usize]) -> Self {
        let outgoing = Adjacency::new(
            nodes,
            edges.iter().map(|id| (flow.edges[*id as usize].from.index(), *id)),
        );
        let roots = tests.iter().rev().map(|test| flow.nodes.id(Node::Test(*test as u32)));
        let order = reverse_postorder(flow, &outgoing, roots);
        let mut places = vec![ABSENT; nodes];
        order.iter().zip(0..).for_each(|(node, place)| places[node.index()] = place);
        let (mut runs, mut arrows) =
            (Vec::with_capacity(order.len()), Vec::with_capacity(edges.len()));
        for (node, from) in order.iter().zip(0..) {
            let start = arrows.len() as u32;
            let arrow = |id: &EdgeId| {
                let edge = &flow.edges[*id as usize];
                let is_guess = edge.marks.contains(Marks::GUESS);
                Arrow {
                    from,
                    to: places[edge.to.index()],
                    guard: places[edge.guard.index()],
                    edge: *id,
                    is_guess,
                }
            };
            arrows.extend(
                outgoing.of(node.index()).iter().map(arrow).filter(|arrow| arrow.guard != ABSENT),
            );
            runs.push(start..arrows.len() as u32);
        }
        let telling = arrows
            .iter()
            .zip(0..)
            .filter(|(arrow, _)| !flow.edges[arrow.edge as usize].marks.contains(Marks::TWIN));
        let incoming =
            Adjacency::new(order.len(), telling.map(|(arrow, id)| (arrow.to as usize, id)));
        Self { flow, places, runs, arrows, incoming }
    }

    fn place(&self, node: NodeId) -> Option<usize> {
        Some(self.places[node.index()]).filter(|place| *place != ABSENT).map(|place| place as usize)
    }

    fn test_place(&self, test: usize) -> usize {
        self.places[self.flow.nodes.id(Node::Test(test as u32)).index()] as usize
    }
}

fn reverse_postorder(
    flow: &Flow<'_>,
    outgoing: &Adjacency,
    roots: impl Iterator<Item = NodeId>,
) -> Vec<NodeId> {
    let mut seen = vec![false; outgoing.nodes()];
    let mut order = Vec::new();
    let mut stack = Vec::new();
    for root in roots {
        stack.push((root, outgoing.of(root.index()).iter()));
        while let Some((node, edges)) = stack.last_mut() {
            let unseen = edges
                .map(|id| flow.edges[*id as usize].to)
                .find(|to| !std::mem::replace(&mut seen[to.index()], true));
            match unseen {
                Some(next) => stack.push((next, outgoing.of(next.index()).iter())),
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

/// One bit for each test of a block.
#[derive(Clone, Copy, Default)]
struct Bits([u64; WORDS]);

impl Bits {
    fn any(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) != 0
    }

    fn and(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }

    fn without(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }

    fn only(bit: usize) -> Self {
        Self(std::array::from_fn(|at| if at == bit / 64 { 1 << (bit % 64) } else { 0 }))
    }
}

/// Working memory, which one thread uses for block after block.
struct Block<'s, 'f, 'a> {
    slice: &'s Slice<'f, 'a>,
    /// By place: the tests that reach it.
    reach: Vec<Bits>,
    /// By place: the tests whose chain from it to a goal has been found.
    explained: FxHashMap<u32, Bits>,
    /// The places that any test reaches.
    touched: Vec<u32>,
    is_touched: Vec<bool>,
}

/// Some tests' way from a place to a goal.
struct Visit {
    place: u32,
    tests: Bits,
    /// The edge to take and the visit that it leads to, or else the goal that this is.
    next: Result<(EdgeId, usize), usize>,
}

impl<'s, 'f, 'a> Block<'s, 'f, 'a> {
    fn new(slice: &'s Slice<'f, 'a>) -> Self {
        let places = slice.runs.len();
        Self {
            slice,
            reach: vec![Bits::default(); places],
            explained: FxHashMap::default(),
            touched: Vec::new(),
            is_touched: vec![false; places],
        }
    }

    /// Sweeps forwards over the places whose bits grew, until none does.
    fn spread(&mut self, tests: &[usize]) {
        for place in self.touched.drain(..) {
            (self.reach[place as usize], self.is_touched[place as usize]) =
                (Bits::default(), false);
        }
        let slice = self.slice;
        let mut grown = vec![0_u64; slice.runs.len().div_ceil(64)];
        for (bit, test) in tests.iter().enumerate() {
            self.grow(slice.test_place(*test), &Bits::only(bit), &mut grown);
        }
        while let Some(mut word) = grown.iter().position(|word| *word != 0) {
            while word < grown.len() {
                if grown[word] == 0 {
                    word += 1;
                    continue;
                }
                let place = word * 64 + grown[word].trailing_zeros() as usize;
                grown[word] &= grown[word] - 1;
                let (bits, run) = (self.reach[place], &slice.runs[place]);
                for arrow in &slice.arrows[run.start as usize..run.end as usize] {
                    if arrow.guard == arrow.from {
                        self.grow(arrow.to as usize, &bits, &mut grown);
                    } else if self.is_touched[arrow.guard as usize] {
                        self.grow(
                            arrow.to as usize,
                            &bits.and(&self.reach[arrow.guard as usize]),
                            &mut grown,
                        );
                    }
                }
            }
        }
    }

    fn grow(&mut self, place: usize, bits: &Bits, grown: &mut [u64]) {
        if bits.without(&self.reach[place]).any() {
            self.reach[place].add(bits);
            grown[place / 64] |= 1 << (place % 64);
            if !std::mem::replace(&mut self.is_touched[place], true) {
                self.touched.push(place as u32);
            }
        }
    }

    /// Prefers a chain with no guess in it, and then one that does not rest on an import.
    fn explain(&mut self, tests: &[usize], goals: &[Goal]) -> Vec<Chain> {
        let mut waiting = Bits::default();
        let goal_places = goals.iter().filter_map(|goal| self.slice.place(goal.node));
        goal_places.for_each(|place| waiting.add(&self.reach[place]));
        let mut chains = Vec::new();
        for (guesses, imports) in [(false, false), (false, true), (true, false), (true, true)] {
            let starts: Vec<usize> =
                (0..goals.len()).filter(|goal| goals[*goal].tail.is_empty() != imports).collect();
            if waiting.any() && !starts.is_empty() {
                self.search(tests, goals, &starts, guesses, &mut waiting, &mut chains);
            }
        }
        chains.sort_by_key(|chain| chain.test);
        chains
    }

    /// Goes backwards breadth first, each test only through the places that it reaches.
    fn search(
        &mut self,
        tests: &[usize],
        goals: &[Goal],
        starts: &[usize],
        guesses: bool,
        waiting: &mut Bits,
        chains: &mut Vec<Chain>,
    ) {
        let slice = self.slice;
        self.explained.clear();
        let roots: FxHashMap<u32, usize> =
            tests.iter().map(|test| (slice.test_place(*test) as u32, *test)).collect();
        let mut visits: Vec<Visit> = Vec::new();
        for &goal in starts {
            if let Some(place) = slice.place(goals[goal].node) {
                self.visit(place as u32, waiting, Err(goal), &mut visits);
            }
        }
        let mut at = 0;
        while at < visits.len() && waiting.any() {
            let (place, bits) = (visits[at].place, visits[at].tests.and(waiting));
            if let Some(test) = roots.get(&place).filter(|_| bits.any()) {
                *waiting = waiting.without(&bits);
                chains.push(chain_from(*test, at, &visits, goals));
            }
            let arrows = if bits.any() { slice.incoming.of(place as usize) } else { &[] };
            for arrow in arrows.iter().map(|arrow| &slice.arrows[*arrow as usize]) {
                if self.is_touched[arrow.from as usize] && (guesses || !arrow.is_guess) {
                    self.visit(
                        arrow.from,
                        &bits.and(&self.reach[arrow.guard as usize]),
                        Ok((arrow.edge, at)),
                        &mut visits,
                    );
                }
            }
            at += 1;
        }
    }

    fn visit(
        &mut self,
        place: u32,
        tests: &Bits,
        next: Result<(EdgeId, usize), usize>,
        visits: &mut Vec<Visit>,
    ) {
        let tests = tests.and(&self.reach[place as usize]);
        if !tests.any() {
            return;
        }
        let explained = self.explained.entry(place).or_default();
        let tests = tests.without(explained);
        if tests.any() {
            explained.add(&tests);
            visits.push(Visit { place, tests, next });
        }
    }
}

fn chain_from(test: usize, mut visit: usize, visits: &[Visit], goals: &[Goal]) -> Chain {
    let mut edges = Vec::new();
    loop {
        match visits[visit].next {
            Ok((edge, next)) => {
                edges.push(edge);
                visit = next;
            }
            Err(goal) => {
                edges.extend(&goals[goal].tail);
                return Chain { test, edges, seed: goals[goal].seed };
            }
        }
    }
}
