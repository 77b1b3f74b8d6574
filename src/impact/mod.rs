//! Changed symbols, their reach, and the tests that can see them.

mod changed;
mod consumers;
pub mod dependencies;
mod diff;
mod flow;
mod import_failures;
mod importing;
mod moves;
mod observed;
mod propagate;
pub mod pytest;
mod rank;
mod reach;
mod reasons;
mod seeds;
mod selection;
pub mod signature;
mod spelling;
mod tested;
mod unparsed;
pub mod why;

use crate::adjacency::Adjacency;
pub use changed::Changed;
pub use consumers::{changes, mark_first_uses, not_python_gaps};
pub use diff::SymbolDiff;
pub use flow::is_registering;
use flow::{Flow, FlowContext, Node};
use observed::RecordObserver;
use propagate::Propagation;
use pytest::Collection;
use reach::{Backwards, Goal};
use rustc_hash::FxHashSet;
use selection::Picks;

use crate::before::Before;
use crate::capture::Snapshot;
use crate::error::BECAUSE_OF_A_BUG;
use crate::links::{Dependent, Links};
use crate::packet::{Escalation, Gap, GapKind, TestedFunction, Tests};
use crate::record::Opened;
use crate::semantic::{Graph, Sym};
use crate::sources::Sources;

/// What follows from a change.
pub struct Reach {
    pub tests: Tests,
    /// Nearest first, beginning with the changed symbols themselves.
    pub dependents: Vec<Dependent>,
    /// The changed symbols that can act and that no test reaches.
    pub untested: FxHashSet<Sym>,
    /// Changed functions outside the tests, each with the tests that are sure to reach it.
    pub tested: Vec<(Sym, TestedFunction)>,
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
        let can_matter = changed.can_matter(tests)
            || witness.as_ref().is_some_and(|it| !it.read_files().is_empty());
        if can_matter {
            Self::follow(sources, graph, links, changed, tests, before, witness.as_ref())
        } else {
            let edited = pytest::edited_tests(sources, graph, &changed.symbols);
            Self {
                tests: Tests { edited, ..selection::counted(graph, tests, &[]) },
                dependents: Vec::new(),
                untested: FxHashSet::default(),
                tested: Vec::new(),
                gaps: Vec::new(),
            }
        }
    }

    /// For when a bug kept caveat from working out `what`.
    pub fn everything(
        snapshot: &Snapshot,
        graph: &Graph<'_>,
        tests: &Collection,
        what: &str,
    ) -> Self {
        let paths = || snapshot.selected.iter().map(|it| it.path.clone());
        let (path, reason) = (
            paths().next().unwrap_or_default(),
            format!("was not followed, as working out {what} failed"),
        );
        let gap =
            Gap::standing(GapKind::InternalError, &path, format!("{reason} {BECAUSE_OF_A_BUG}"));
        Self {
            tests: selection::everything(graph, tests, Escalation { path, reason }),
            dependents: Vec::new(),
            untested: FxHashSet::default(),
            tested: Vec::new(),
            gaps: vec![gap.bearing_on(paths())],
        }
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
        let files: Vec<_> = changed
            .files
            .iter()
            .copied()
            .chain(readers)
            .chain(moved)
            .chain(changed.package_users.iter().map(|it| it.file))
            .collect();
        let mut flow = Flow::new(sources, graph, links, tests, &files);
        let (mut seeds, edges) = seeds::build(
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

        let backwards = Backwards { graph, flow: &flow, incoming: &incoming };
        let direct = seeds.iter().enumerate().map(|(seed, it)| Goal {
            node: it.node,
            tail: Vec::new(),
            seed,
        });
        let mut goals: Vec<Goal> = direct.chain(reach::at_import(backwards, &seeds)).collect();
        let edited = pytest::edited_tests(sources, graph, &changed.symbols);
        let (Propagation { mut chains, reached, upstream }, (dependents, mut tested)) = rayon::join(
            || propagate::run(&flow, &incoming, &goals, tests.all.len()),
            || {
                let tested = tested::functions(backwards, changed, tests, &edited);
                let same =
                    changed.same_to_callers(sources, graph).map(|it| flow.nodes.id(Node::Run(it)));
                let same = FxHashSet::from_iter(same);
                let acting = seeds[..planted].iter().filter(|it| !same.contains(&it.node));
                (backwards.dependents(acting), tested)
            },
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
        let mut untested: FxHashSet<Sym> = untested.collect();

        let _stage = tracing::info_span!("selection").entered();
        let mut picks = Picks::new(chains, changed.escalations.clone());
        let mut unseen = Vec::new();
        if let Some(witness) = witness {
            unseen =
                witness.observe(backwards, tests, (&seeds, planted), &mut picks, &mut untested);
        }
        let mut unparsed = unparsed::in_test_settings(sources.snapshot, graph, &untested);
        // A record saw what such code runs.
        if witness.is_none() {
            unparsed.extend(unparsed::in_embedded_code(sources.snapshot, backwards, &dependents));
        }
        for (sym, escalation) in unparsed {
            untested.remove(&sym);
            tested.retain(|(function, it)| *function != sym || it.tests > 0);
            if picks.escalations.iter().all(|it| it.path != escalation.path) {
                picks.escalations.push(escalation);
            }
        }
        import_failures::add(backwards, changed, tests, &mut seeds, &mut picks.chains);
        if witness.is_some() {
            // The record knows better what runs at import.
            let met: FxHashSet<usize> = picks.chains.iter().map(|chain| chain.seed).collect();
            goals.retain(|goal| goal.tail.is_empty() && met.contains(&goal.seed));
        }
        let importers = backwards.importers(&goals);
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
        let selection = selection::select(graph, &flow, tests, &seeds, picks, &importers);
        Self {
            tests: Tests { edited, ..selection },
            dependents,
            untested,
            tested,
            gaps: tests.hooks.iter().map(hook_gap).collect(),
        }
    }
}
