//! Which tests reach the change, and by which shortest chain.
//!
//! Guards make reach differ from test to test, so each node carries a bit for each test. Only the
//! nodes that lie between a test and the change take part.

mod batch;
mod bits;
mod slice;
#[cfg(test)]
mod tests;

use batch::BatchWalker;
use bits::Bits;
use rayon::prelude::*;
use slice::Slice;

use super::flow::{Edge, EdgeId, Flow, Node, NodeId};
use super::reach::Goal;
use crate::adjacency::Adjacency;

/// A test's way to the change.
pub struct Chain {
    pub test: usize,
    /// From the test to the seed.
    pub edges: Vec<EdgeId>,
    pub seed: usize,
}

pub struct Propagation {
    /// In the order of the tests.
    pub chains: Vec<Chain>,
    /// By goal: whether any test reaches it.
    pub reached: Vec<bool>,
    /// By node: whether the change can follow from it.
    pub upstream: Vec<bool>,
}

pub fn run(flow: &Flow<'_>, incoming: &Adjacency, goals: &[Goal], tests: usize) -> Propagation {
    let roots: Vec<NodeId> = (0..tests as u32).map(|it| flow.nodes.id(Node::Test(it))).collect();
    from_roots(&flow.edges, incoming, goals, &roots)
}

/// `roots` gives the node of each test. No edge leads to one.
fn from_roots(
    edges: &[Edge],
    incoming: &Adjacency,
    goals: &[Goal],
    roots: &[NodeId],
) -> Propagation {
    let slice = Slice::new(edges, incoming, goals, roots);
    tracing::info!(nodes = slice.forwards.nodes(), tests = slice.tests.len(), "near the change");
    let batches = slice.tests.chunks(Bits::COUNT);
    // Neighbouring batches cost much the same, so taking turns shares the work evenly.
    let workers = rayon::current_num_threads().min(batches.len());
    let work = |worker| {
        let mut batch = BatchWalker::new(&slice, goals);
        let own = batches.clone().skip(worker).step_by(workers);
        (own.flat_map(|tests| batch.chains_of(tests)).collect::<Vec<_>>(), batch.reached)
    };
    let (mut chains, mut reached) = (Vec::new(), vec![false; goals.len()]);
    for (more, here) in (0..workers).into_par_iter().map(work).collect::<Vec<_>>() {
        chains.extend(more);
        reached.iter_mut().zip(here).for_each(|(any, here)| *any |= here);
    }
    chains.sort_unstable_by_key(|chain| chain.test);
    Propagation { chains, reached, upstream: slice.upstream }
}
