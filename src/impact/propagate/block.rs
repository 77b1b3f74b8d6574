//! Spreads a batch of tests forwards through the slice, and walks back for their chains.

use super::Chain;
use super::bits::Bits;
use super::slice::{Place, Slice};
use crate::impact::flow::EdgeId;
use crate::impact::reach::Goal;

/// Working memory, which one thread uses for batch after batch.
pub struct Block<'s, 'f, 'a> {
    slice: &'s Slice<'f, 'a>,
    goals: &'s [Goal],
    /// By goal: whether a test of any batch so far reaches it.
    pub reached: Vec<bool>,
    /// By place: the tests that reach it.
    reach: Vec<Bits>,
    /// The places that any test reaches.
    touched: Vec<Place>,
    is_touched: Vec<bool>,
    /// The first stands for none, and has no tests.
    visits: Vec<Visit>,
    /// By place: its latest visit.
    latest: Vec<u32>,
}

/// The walk back from the goals has brought more tests to a place.
#[derive(Clone, Copy)]
struct Visit {
    place: Place,
    /// Those of the earlier visits too.
    tests: Bits,
    /// The visit to this place before this one.
    earlier: u32,
    next: Next,
}

#[derive(Clone, Copy)]
enum Next {
    Edge(EdgeId),
    Goal(u32),
}

impl<'s, 'f, 'a> Block<'s, 'f, 'a> {
    pub fn new(slice: &'s Slice<'f, 'a>, goals: &'s [Goal]) -> Self {
        let places = slice.forwards.nodes();
        let mut visits = Vec::with_capacity(2 * places);
        visits.push(Visit { place: 0, tests: Bits::default(), earlier: 0, next: Next::Goal(0) });
        Self {
            slice,
            goals,
            reached: vec![false; goals.len()],
            reach: vec![Bits::default(); places],
            touched: Vec::new(),
            is_touched: vec![false; places],
            visits,
            latest: vec![0; places],
        }
    }

    /// Prefers a chain with no guess in it, and then one that does not rest on an import.
    pub fn chains_of(&mut self, tests: &[usize]) -> Vec<Chain> {
        let roots: Vec<Place> = tests.iter().map(|test| self.slice.test_place(*test)).collect();
        self.spread(&roots);
        let mut waiting = Bits::default();
        for (goal, reached) in self.goals.iter().zip(&mut self.reached) {
            let here = self.slice.place(goal.node).map(|place| self.reach[place as usize]);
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

    /// Sweeps forwards over the places whose bits grew, until none does.
    fn spread(&mut self, roots: &[Place]) {
        for place in self.touched.drain(..) {
            (self.reach[place as usize], self.is_touched[place as usize]) =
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
                let place = word * 64 + grown[word].trailing_zeros() as usize;
                grown[word] &= grown[word] - 1;
                let bits = self.reach[place];
                for &(to, guard) in slice.forwards.of(place) {
                    if guard as usize == place {
                        self.grow(to, bits, &mut grown);
                    } else if self.is_touched[guard as usize] {
                        self.grow(to, bits.and(self.reach[guard as usize]), &mut grown);
                    }
                }
            }
        }
    }

    fn grow(&mut self, place: Place, bits: Bits, grown: &mut [u64]) {
        let at = place as usize;
        if bits.without(self.reach[at]).any() {
            self.reach[at] = self.reach[at].or(bits);
            grown[at / 64] |= 1 << (at % 64);
            if !std::mem::replace(&mut self.is_touched[at], true) {
                self.touched.push(place);
            }
        }
    }

    /// Goes breadth first from the goals, each test only through the places that it reaches.
    /// Gives the tests that are still `waiting` when nothing is left to try.
    fn walk_back(
        &mut self,
        roots: &[Place],
        mut waiting: Bits,
        guesses: bool,
        imports: bool,
    ) -> Bits {
        let slice = self.slice;
        self.visits.drain(1..).for_each(|visit| self.latest[visit.place as usize] = 0);
        for (goal, index) in self.goals.iter().zip(0..) {
            if let Some(place) = slice.place(goal.node).filter(|_| goal.tail.is_empty() != imports)
            {
                self.visit(place, waiting, Next::Goal(index));
            }
        }
        let mut start = 1;
        while start < self.visits.len() && waiting.any() {
            let arrived = roots.iter().map(|root| self.tests_at(*root));
            waiting = arrived.fold(waiting, Bits::without);
            let level = self.level_from(start, waiting);
            start = self.visits.len();
            for (place, tests) in level {
                slice.arrivals(place, guesses).for_each(|arrival| {
                    if self.is_touched[arrival.from as usize] {
                        let admitted = tests.and(self.reach[arrival.guard as usize]);
                        self.visit(arrival.from, admitted, Next::Edge(arrival.edge));
                    }
                });
            }
        }
        waiting
    }

    /// Each place that was visited since `start`, once, with the `waiting` tests that are new to it.
    fn level_from(&self, start: usize, waiting: Bits) -> Vec<(Place, Bits)> {
        let firsts = self.visits[start..].iter().filter(|visit| (visit.earlier as usize) < start);
        let news = firsts.map(|first| {
            let known = self.visits[first.earlier as usize].tests;
            (first.place, self.tests_at(first.place).without(known).and(waiting))
        });
        news.filter(|(_, tests)| tests.any()).collect()
    }

    fn tests_at(&self, place: Place) -> Bits {
        self.visits[self.latest[place as usize] as usize].tests
    }

    fn visit(&mut self, place: Place, tests: Bits, next: Next) {
        let (tests, known) = (tests.and(self.reach[place as usize]), self.tests_at(place));
        if tests.without(known).any() {
            let earlier =
                std::mem::replace(&mut self.latest[place as usize], self.visits.len() as u32);
            self.visits.push(Visit { place, tests: known.or(tests), earlier, next });
        }
    }

    /// At each place, goes on by the visit that first brought the test there.
    fn chain(&self, test: usize, bit: usize, mut place: Place) -> Chain {
        let mut edges = Vec::new();
        loop {
            let mut visit = &self.visits[self.latest[place as usize] as usize];
            while self.visits[visit.earlier as usize].tests.has(bit) {
                visit = &self.visits[visit.earlier as usize];
            }
            match visit.next {
                Next::Edge(edge) => {
                    edges.push(edge);
                    place = self.slice.target_place(edge);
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
