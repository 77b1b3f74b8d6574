//! Tests that can see a change only as they import a module. No record can rule these out: it
//! says nothing of installed packages, or of code that has begun to raise.

use rustc_hash::FxHashSet;

use super::changed::Changed;
use super::diff::SymbolDiff;
use super::flow::{EdgeId, Marks, Node};
use super::importing::may_fail_on_import;
use super::propagate::{self, Chain};
use super::pytest::Collection;
use super::reach::{Backwards, Goal};
use super::seeds::Seed;

/// Adds every test that imports a user of a changed package, or that would catch a new failure at
/// import and so take another branch. Any other importer would show that failure, so one is enough.
pub fn add(
    backwards: Backwards<'_, '_>,
    changed: &Changed<'_>,
    tests: &Collection,
    seeds: &mut Vec<Seed>,
    chains: &mut Vec<Chain>,
) {
    let Backwards { graph, flow, incoming } = backwards;
    let covered: FxHashSet<_> = chains.iter().map(|chain| seeds[chain.seed].path.clone()).collect();
    let (mut for_all, mut for_one, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    for user in &changed.package_users {
        let node = flow.nodes.id(Node::Run(user.file.module()));
        for_all.push(Goal { node, tail: Vec::new(), seed: seeds.len() });
        seeds.push(Seed::package(graph, node, user));
    }
    let risky = changed.symbols.iter().filter(|diff| may_fail_on_import(graph, diff));
    for sym in risky.filter_map(SymbolDiff::sym).filter(|sym| seen.insert(sym.file)) {
        let (node, seed) = (flow.nodes.id(Node::Run(sym.file.module())), seeds.len());
        let before = for_all.len();
        for_all.extend(backwards.catching(node).map(|(id, edge)| Goal {
            node: edge.from,
            tail: vec![id],
            seed,
        }));
        if for_all.len() > before || !covered.contains(graph.path(sym.file)) {
            for_one.push(Goal { node, tail: Vec::new(), seed });
        }
        seeds.push(Seed::symbol(graph, node, sym, "changed, and runs at import"));
    }
    let reaching = |goals: &[Goal]| match goals {
        [] => Vec::new(),
        _ => propagate::run(flow, incoming, goals, tests.all.len()).chains,
    };
    let is_caught = |id: &EdgeId| flow.edges[*id as usize].marks.contains(Marks::CAUGHT);
    let mut canaries = reaching(&for_one);
    canaries.sort_by_key(|it| (it.seed, it.edges.iter().any(is_caught), it.edges.len(), it.test));
    canaries.dedup_by_key(|chain| chain.seed);
    let mut taken: FxHashSet<usize> = chains.iter().map(|chain| chain.test).collect();
    chains
        .extend(canaries.into_iter().chain(reaching(&for_all)).filter(|it| taken.insert(it.test)));
}
