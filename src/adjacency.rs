//! Lists by node, stored end to end, and the walk over a graph.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashSet;

pub struct Adjacency<T = u32> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Adjacency<T> {
    /// `filed` gives each item with the node to file it under.
    pub fn new(nodes: usize, filed: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0_u32; nodes + 2];
        filed.clone().for_each(|(node, _)| starts[node + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = vec![T::default(); starts[nodes + 1] as usize];
        filed.for_each(|(node, item)| {
            items[starts[node + 1] as usize] = item;
            starts[node + 1] += 1;
        });
        Self { starts, items }
    }

    pub fn of(&self, node: usize) -> &[T] {
        &self.items[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 2
    }
}

/// Each node that `next` leads to from `starts`, and those themselves: once, and nearest first.
pub fn breadth_first<N: Copy + Eq + Hash, I: IntoIterator<Item = N>>(
    starts: impl IntoIterator<Item = N>,
    mut next: impl FnMut(N) -> I,
) -> impl Iterator<Item = N> {
    let mut seen = FxHashSet::default();
    let mut pending: VecDeque<N> = starts.into_iter().filter(|node| seen.insert(*node)).collect();
    std::iter::from_fn(move || {
        let node = pending.pop_front()?;
        pending.extend(next(node).into_iter().filter(|node| seen.insert(*node)));
        Some(node)
    })
}
