//! The batched walk, held against a plain one that takes each test by itself.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Adjacency, Bits, Edge, Goal, NodeId, from_roots};
use crate::impact::flow::{Marks, Verb};
use crate::semantic::FileId;

/// The nodes below this are code, and those from it on are tests.
const CODE: u32 = 24;

#[derive(Debug)]
struct Network {
    edges: Vec<Edge>,
    tests: u32,
    /// Each with whether it rests on an import.
    goals: Vec<(u32, bool)>,
}

fn networks() -> impl Strategy<Value = Network> {
    // A guard, and which of the pair is the broad one.
    let guard = prop::option::weighted(0.4, (0..CODE, any::<bool>()));
    let inner = vec((0..CODE, 0..CODE, guard, prop::bool::weighted(0.3)), 0..60);
    let tests = prop_oneof![9 => 1..6_usize, 1 => Just(2 * Bits::COUNT + 9)];
    let starts = tests.prop_flat_map(|tests| vec(vec(0..CODE, 0..4), tests));
    (inner, starts, vec((0..CODE, any::<bool>()), 1..4)).prop_map(|(inner, starts, goals)| {
        let mut edges = Vec::new();
        for (from, to, guard, is_guess) in inner {
            let marks = if is_guess { Marks::GUESS } else { Marks::empty() };
            match guard.filter(|(guard, _)| *guard != from) {
                None => edges.push(edge(from, to, from, marks)),
                Some((guard, is_broad)) => {
                    let broad = |is_broad| if is_broad { Marks::BROAD } else { Marks::empty() };
                    edges.push(edge(from, to, guard, marks | broad(!is_broad)));
                    edges.push(edge(guard, to, from, marks | broad(is_broad) | Marks::TWIN));
                }
            }
        }
        for (targets, test) in starts.iter().zip(CODE..) {
            edges.extend(targets.iter().map(|to| edge(test, *to, test, Marks::empty())));
        }
        Network { edges, tests: starts.len() as u32, goals }
    })
}

fn edge(from: u32, to: u32, guard: u32, marks: Marks) -> Edge {
    let [from, to, guard] = [from, to, guard].map(NodeId);
    Edge { from, to, guard, line: 1, file: FileId(0), verb: Verb::Calls, marks }
}

impl Network {
    fn nodes(&self) -> usize {
        (CODE + self.tests) as usize
    }

    /// By node: how many edges from `root` it is, going by those that `may_take` allows.
    fn distances(
        &self,
        root: NodeId,
        may_take: impl Fn(&Edge, &[Option<usize>]) -> bool,
    ) -> Vec<Option<usize>> {
        let own = |edge: &&Edge| edge.from.0 < CODE || edge.from == root;
        let edges = self.edges.iter().filter(own).filter(|it| !it.marks.contains(Marks::TWIN));
        let edges: Vec<&Edge> = edges.collect();
        let mut distances = vec![None; self.nodes()];
        distances[root.index()] = Some(0);
        loop {
            let shorter = edges.iter().find_map(|edge| {
                let further = distances[edge.from.index()]? + 1;
                let is_shorter = distances[edge.to.index()].is_none_or(|known| further < known);
                (is_shorter && may_take(edge, &distances)).then_some((edge.to, further))
            });
            let Some((node, distance)) = shorter else { return distances };
            distances[node.index()] = Some(distance);
        }
    }

    /// The least of its chains, by whether it guesses, whether it rests on an import, and length.
    fn best_chain(&self, root: NodeId, reached: &[Option<usize>]) -> Option<(bool, bool, usize)> {
        let with = |guesses: bool| {
            let distances = self.distances(root, |edge, _| {
                reached[edge.guard.index()].is_some()
                    && (guesses || !edge.marks.contains(Marks::GUESS))
            });
            let ends = self.goals.iter();
            ends.filter_map(|&(node, imports)| Some((guesses, imports, distances[node as usize]?)))
                .min()
        };
        with(false).or_else(|| with(true))
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_test_gets_the_best_chain_that_a_plain_walk_finds(network in networks()) {
        let Network { edges, tests, goals } = &network;
        let roots: Vec<NodeId> = (CODE..CODE + tests).map(NodeId).collect();
        let ends = edges.iter().zip(0..).map(|(edge, id)| (edge.to.index(), id));
        // A tail is only copied to the end of a chain, so any id will do.
        let goal = |(seed, &(node, imports)): (usize, &(u32, bool))| {
            Goal { node: NodeId(node), tail: vec![0; usize::from(imports)], seed }
        };
        let planted: Vec<Goal> = goals.iter().enumerate().map(goal).collect();
        let outcome = from_roots(edges, &Adjacency::new(network.nodes(), ends), &planted, &roots);

        let mut is_goal_reached = vec![false; goals.len()];
        let mut chains = outcome.chains.iter().peekable();
        for (test, &root) in roots.iter().enumerate() {
            let reached = network.distances(root, |edge, known| known[edge.guard.index()].is_some());
            for (goal, is_reached) in planted.iter().zip(&mut is_goal_reached) {
                *is_reached |= reached[goal.node.index()].is_some();
            }
            let mut found = None;
            if let Some(chain) = chains.next_if(|chain| chain.test == test) {
                let goal = &planted[chain.seed];
                let steps = &chain.edges[..chain.edges.len() - goal.tail.len()];
                let (mut at, mut guesses) = (root, false);
                for step in steps.iter().map(|id| edges[*id as usize]) {
                    prop_assert_eq!(step.from, at);
                    prop_assert!(reached[step.guard.index()].is_some());
                    prop_assert!(!step.marks.contains(Marks::TWIN));
                    (at, guesses) = (step.to, guesses || step.marks.contains(Marks::GUESS));
                }
                prop_assert_eq!(at, goal.node);
                found = Some((guesses, !goal.tail.is_empty(), steps.len()));
            }
            prop_assert_eq!(found, network.best_chain(root, &reached), "test {}", test);
        }
        prop_assert!(chains.next().is_none());
        prop_assert_eq!(outcome.reached, is_goal_reached);
    }
}
