//! Spreads a batch of tests forwards through the slice, and walks back for their chains.

use super::Chain;
use super::bits::Bits;
use super::slice::{Slice, SliceIndex};
use crate::impact::flow::EdgeId;
use crate::impact::reach::Goal;

/// Working memory, which one thread uses for batch after batch.
pub struct BatchWalker<'s, 'f> {
    slice: &'s Slice<'f>,
    goals: &'s [Goal],
    /// By goal: whether a test of any batch so far reaches it.
    pub reached: Vec<bool>,
    /// By position: the tests that reach it.
    reach: Vec<Bits>,
    /// The positions that any test reaches.
    touched: Vec<SliceIndex>,
    is_touched: Vec<bool>,
    /// The first stands for none, and has no tests.
    visits: Vec<Visit>,
    /// By position: its latest visit.
    latest: Vec<u32>,
}

/// The walk back from the goals has brought more tests to a position.
#[derive(Clone, Copy)]
struct Visit {
    position: SliceIndex,
    /// Those of the earlier visits too.
    tests: Bits,
    /// The visit to this position before this one.
    earlier: u32,
    next: Next,
}

#[derive(Clone, Copy)]
enum Next {
    Edge(EdgeId),
    Goal(u32),
}

impl<'s, 'f> BatchWalker<'s, 'f> {
    pub fn new(slice: &'s Slice<'f>, goals: &'s [Goal]) -> Self {
        let positions = slice.forwards.nodes();
        let mut visits = Vec::with_capacity(2 * positions);
        visits.push(Visit { position: 0, tests: Bits::default(), earlier: 0, next: Next::Goal(0) });
        Self {
            slice,
            goals,
            reached: vec![false; goals.len()],
            reach: vec![Bits::default(); positions],
            touched: Vec::new(),
            is_touched: vec![false; positions],
            visits,
            latest: vec![0; positions],
        }
    }

    /// Prefers a chain with no guess in it, and then one that does not rest on an import.
    pub fn chains_of(&mut self, tests: &[usize]) -> Vec<Chain> {
        let roots: Vec<SliceIndex> =
            tests.iter().map(|test| self.slice.test_position(*test)).collect();
        self.spread(&roots);
        let mut waiting = Bits::default();
        for (goal, reached) in self.goals.iter().zip(&mut self.reached) {
            let here = self.slice.position(goal.node).map(|position| self.reach[position as usize]);
            *reached |= here.is_some_and(Bits::any);
            waiting = waiting.or(here.unwrap_or_default());
        }
        let mut chains = Vec::new();
        for (guesses, imports) in [(false, false), (false, true), (true, false), (true, true)] {
            let unexplained = self.walk_back(&roots, waiting, guesses, imports);
            let explained = (0..tests.len()).filter(|bit| waiting.without(unexplained).has(*bit));
            chains.extend(explained.map(|bit| self.chain(tests[bit], bit, roots[bit])));
            waiting = unexplained;
        }
        chains
    }

    /// Sweeps forwards over the positions whose bits grew, until none does.
    fn spread(&mut self, roots: &[SliceIndex]) {
        for position in self.touched.drain(..) {
            (self.reach[position as usize], self.is_touched[position as usize]) =
                (Bits::default(), false);
        }
        let slice = self.slice;
        let mut grown = vec![0_u64; self.reach.len().div_ceil(64)];
        for (bit, root) in roots.iter().enumerate() {
            self.grow(*root, Bits::only(bit), &mut grown);
        }
        while let Some(mut word) = grown.iter().position(|word| *word != 0) {
            while word < grown.len() {
                if grown[word] == 0 {
                    word += 1;
                    continue;
                }
                let position = word * 64 + grown[word].trailing_zeros() as usize;
                grown[word] &= grown[word] - 1;
                let bits = self.reach[position];
                for &(to, guard) in slice.forwards.of(position) {
                    if guard as usize == position {
                        self.grow(to, bits, &mut grown);
                    } else if self.is_touched[guard as usize] {
                        self.grow(to, bits.and(self.reach[guard as usize]), &mut grown);
                    }
                }
            }
        }
    }

    fn grow(&mut self, position: SliceIndex, bits: Bits, grown: &mut [u64]) {
        let at = position as usize;
        if bits.without(self.reach[at]).any() {
            self.reach[at] = self.reach[at].or(bits);
            grown[at / 64] |= 1 << (at % 64);
            if !std::mem::replace(&mut self.is_touched[at], true) {
                self.touched.push(position);
            }
        }
    }

    /// Goes breadth first from the goals, each test only through the positions that it reaches.
    /// Gives the tests that are still `waiting` when nothing is left to try.
    fn walk_back(
        &mut self,
        roots: &[SliceIndex],
        mut waiting: Bits,
        guesses: bool,
        imports: bool,
    ) -> Bits {
        let slice = self.slice;
        self.visits.drain(1..).for_each(|visit| self.latest[visit.position as usize] = 0);
        for (goal, index) in self.goals.iter().zip(0..) {
            if let Some(position) =
                slice.position(goal.node).filter(|_| goal.tail.is_empty() != imports)
            {
                self.visit(position, waiting, Next::Goal(index));
            }
        }
        let mut start = 1;
        while start < self.visits.len() && waiting.any() {
            let arrived = roots.iter().map(|root| self.tests_at(*root));
            waiting = arrived.fold(waiting, Bits::without);
            let level = self.level_from(start, waiting);
            start = self.visits.len();
            for (position, tests) in level {
                slice.arrivals(position, guesses).for_each(|arrival| {
                    if self.is_touched[arrival.from as usize] {
                        let admitted = tests.and(self.reach[arrival.guard as usize]);
                        self.visit(arrival.from, admitted, Next::Edge(arrival.edge));
                    }
                });
            }
        }
        waiting
    }

    /// Each position that was visited since `start`, once, with the `waiting` tests that are new to it.
    fn level_from(&self, start: usize, waiting: Bits) -> Vec<(SliceIndex, Bits)> {
        let firsts = self.visits[start..].iter().filter(|visit| (visit.earlier as usize) < start);
        let news = firsts.map(|first| {
            let known = self.visits[first.earlier as usize].tests;
            (first.position, self.tests_at(first.position).without(known).and(waiting))
        });
        news.filter(|(_, tests)| tests.any()).collect()
    }

    fn tests_at(&self, position: SliceIndex) -> Bits {
        self.visits[self.latest[position as usize] as usize].tests
    }

    fn visit(&mut self, position: SliceIndex, tests: Bits, next: Next) {
        let (tests, known) = (tests.and(self.reach[position as usize]), self.tests_at(position));
        if tests.without(known).any() {
            let earlier =
                std::mem::replace(&mut self.latest[position as usize], self.visits.len() as u32);
            self.visits.push(Visit { position, tests: known.or(tests), earlier, next });
        }
    }

    /// At each position, goes on by the visit that first brought the test there.
    fn chain(&self, test: usize, bit: usize, mut position: SliceIndex) -> Chain {
        let mut edges = Vec::new();
        loop {
            let mut visit = &self.visits[self.latest[position as usize] as usize];
            while self.visits[visit.earlier as usize].tests.has(bit) {
                visit = &self.visits[visit.earlier as usize];
            }
            match visit.next {
                Next::Edge(edge) => {
                    edges.push(edge);
                    position = self.slice.target_position(edge);
                }
                Next::Goal(goal) => {
                    let Goal { tail, seed, .. } = &self.goals[goal as usize];
                    edges.extend(tail);
                    return Chain { test, edges, seed: *seed };
                }
            }
        }
    }
}
