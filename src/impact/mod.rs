//! Changed symbols, their reach, and the tests that can see them.

mod changed;
mod consumers;
mod diff;
mod flow;
mod importing;
mod observed;
mod propagate;
pub mod pytest;
mod rank;
mod reach;
mod reasons;
mod seeds;
mod selection;
pub mod signature;
pub mod why;

use crate::adjacency::Adjacency;
pub use changed::Changed;
pub use consumers::{changes, not_python_gaps};
pub use diff::SymbolDiff;
use flow::{Flow, FlowContext, Node};
use observed::{Ground, RecordObserver};
use propagate::{Chain, Propagation};
use pytest::Collection;
use reach::Goal;
use rustc_hash::FxHashSet;
use seeds::Seed;
use selection::Picks;

use crate::before::Before;
use crate::graph::{Graph, Sym};
use crate::links::{Dependent, Links};
use crate::packet::{Gap, Tests};
use crate::record::Opened;
use crate::sources::Sources;

/// What follows from a change.
pub struct Reach {
    pub tests: Tests,
    /// Nearest first, beginning with the changed symbols themselves.
    pub dependents: Vec<Dependent>,
    /// The changed symbols that can act and that no test reaches.
    pub untested: FxHashSet<Sym>,
    pub gaps: Vec<Gap>,
}

impl Reach {
    pub fn of<'a>(
        sources: &'a Sources<'a>,
        graph: &Graph<'a>,
        links: &Links,
        changed: &Changed<'_>,
        tests: &Collection,
        before: &Before<'_>,
        record: Option<&Opened>,
    ) -> Self {
        let _stage = tracing::info_span!("impact").entered();
        let witness = record.map(|record| RecordObserver::new(sources, changed, record));
        let can_matter = changed.can_matter(|path| !tests.in_file(path).is_empty())
            || witness.as_ref().is_some_and(|it| !it.read_files().is_empty());
        let mut reach = if can_matter {
            Self::follow(sources, graph, links, changed, tests, before, witness.as_ref())
        } else {
            Self {
                tests: selection::counted(graph, tests, &[]),
                dependents: Vec::new(),
                untested: FxHashSet::default(),
                gaps: Vec::new(),
            }
        };
        reach.tests.edited = pytest::edited_tests(sources, graph, &changed.symbols);
        reach
    }

    fn follow<'a>(
        sources: &'a Sources<'a>,
        graph: &Graph<'a>,
        links: &Links,
        changed: &Changed<'_>,
        tests: &Collection,
        before: &Before<'_>,
        witness: Option<&RecordObserver<'_>>,
    ) -> Self {
        let readers = changed.readings.iter().map(|reading| reading.owner.file);
        let moved = witness.into_iter().flat_map(|it| it.moved_files(graph));
        let files: Vec<_> = changed.files.iter().copied().chain(readers).chain(moved).collect();
        let mut flow = Flow::new(sources.snapshot, graph, links, tests, &files);
        let (mut seeds, edges) = seeds::plant(
            &FlowContext { graph, links, nodes: &flow.nodes },
            sources,
            changed,
            tests,
            before,
        );
        flow.edges.extend(edges);
        let planted = seeds.len();
        let nodes = seeds
            .iter()
            .map(|seed| seed.node.index() + 1)
            .chain(flow.edges.iter().map(|edge| edge.to.index() + 1))
            .fold(flow.nodes.count(), usize::max);
        seeds.extend(witness.into_iter().flat_map(|it| it.seeds(nodes)));
        let incoming = Adjacency::new(
            nodes + seeds.len() - planted,
            flow.edges.iter().zip(0..).map(|(edge, id)| (edge.to.index(), id)),
        );

        let direct = seeds.iter().enumerate().map(|(seed, it)| Goal {
            node: it.node,
            tail: Vec::new(),
            seed,
        });
        let mut goals: Vec<Goal> =
            direct.chain(reach::at_import(graph, &flow, &incoming, &seeds)).collect();
        let (Propagation { mut chains, reached, upstream }, dependents) = rayon::join(
            || propagate::run(&flow, &incoming, &goals, tests.all.len()),
            || reach::dependents(graph, &flow, &incoming, &seeds[..planted]),
        );
        rank::order(&mut chains, &flow, tests, &seeds);
        let reached = goals.iter().zip(reached).filter(|(_, reached)| *reached);
        let reached: FxHashSet<usize> = reached.map(|(goal, _)| goal.seed).collect();
        let unreached = (0..planted).filter(|seed| !reached.contains(seed));
        let untested =
            unreached.filter_map(|seed| match flow.nodes.node(graph, seeds[seed].node) {
                Node::Run(sym) => Some(sym),
                _ => None,
            });
        let mut untested = untested.collect();

        let _stage = tracing::info_span!("selection").entered();
        let mut picks = Picks::new(chains, changed.escalations.clone());
        let mut unseen = Vec::new();
        if let Some(witness) = witness {
            let ground = Ground { graph, flow: &flow, incoming: &incoming };
            unseen = witness.observe(ground, tests, (&seeds, planted), &mut picks, &mut untested);
        }
        let canaries = canaries(graph, &flow, &incoming, changed, tests, &mut seeds, &picks.chains);
        picks.chains.extend(canaries);
        if witness.is_some() {
            // The record knows better what runs at import.
            let met: FxHashSet<usize> = picks.chains.iter().map(|chain| chain.seed).collect();
            goals.retain(|goal| goal.tail.is_empty() && met.contains(&goal.seed));
        }
        let importers = reach::importers(graph, &flow, &incoming, &goals);
        flow.edges.extend(unseen);

        let hook_gap = |hook: &Sym| {
            let (gap, folder) =
                (Collection::hook_gap(graph, *hook), graph.path(hook.file).folder());
            let is_upstream = upstream[flow.nodes.id(Node::Run(*hook)).index()];
            let code = changed.files.iter().map(|file| graph.path(*file)).filter(|_| is_upstream);
            let data = changed.data.iter().copied().filter(|path| path.is_under(&folder));
            Some(gap.clone().bearing_on(code.chain(data).cloned()))
                .filter(|gap| !gap.changes.is_empty())
                .unwrap_or(gap)
        };
        Self {
            tests: selection::select(graph, &flow, tests, &seeds, picks, &importers),
            dependents,
            untested,
            gaps: tests.hooks.iter().map(hook_gap).collect(),
        }
    }
}

/// One importing test for each file that no test is selected for, if its changed code might raise
/// at import. Any importer would show that, so one is enough.
fn canaries(
    graph: &Graph<'_>,
    flow: &Flow<'_>,
    incoming: &Adjacency,
    changed: &Changed<'_>,
    tests: &Collection,
    seeds: &mut Vec<Seed>,
    chains: &[Chain],
) -> Vec<Chain> {
    let mut covered: FxHashSet<_> =
        chains.iter().map(|chain| seeds[chain.seed].path.clone()).collect();
    let risky = changed.symbols.iter().filter(|diff| importing::may_fail_on_import(graph, diff));
    let mut goals = Vec::new();
    for sym in
        risky.filter_map(SymbolDiff::sym).filter(|sym| covered.insert(graph.path(sym.file).clone()))
    {
        let node = flow.nodes.id(Node::Run(sym.file.module()));
        goals.push(Goal { node, tail: Vec::new(), seed: seeds.len() });
        seeds.push(Seed::at_import(graph, node, sym));
    }
    if goals.is_empty() {
        return Vec::new();
    }
    let taken: FxHashSet<usize> = chains.iter().map(|chain| chain.test).collect();
    let mut found = propagate::run(flow, incoming, &goals, tests.all.len()).chains;
    found.sort_by_key(|chain| (chain.seed, chain.edges.len(), chain.test));
    found.dedup_by_key(|chain| chain.seed);
    found.retain(|chain| !taken.contains(&chain.test));
    found
}
