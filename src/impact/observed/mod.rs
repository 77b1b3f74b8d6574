//! Joins the static selection with a record of what each test ran. `docs/reference/record.md` has the rules.

mod chains;
mod decorators;
mod drift;
mod matching;
mod starts;
mod stops;
mod walk;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use chains::ChainBuilder;
use drift::Drift;
use matching::Matching;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use walk::Reached;

use super::Changed;
use super::flow::{Edge, NodeId};
use super::propagate::Chain;
use super::pytest::{Body, Collection};
use super::reach::Backwards;
use super::seeds::Seed;
use super::selection::Picks;
use crate::packet::{Edit, Escalation, RecordUse, Side};
use crate::path::RepoPath;
use crate::project::Tree;
use crate::record::{Opened, Recording};
use crate::semantic::{FileId, Graph, Sym};
use crate::sources::Sources;

/// How many of the files that have outdated traces are named.
const MOST_CAUSES: usize = 10;

/// A record, with how far the tree has moved from each of its recordings.
pub struct RecordObserver<'w> {
    sources: &'w Sources<'w>,
    changed: &'w Changed<'w>,
    opened: &'w Opened,
    drifts: Vec<Drift<'w>>,
}

/// Over one recording: from the selected change, and from all else that has changed since.
struct Walks {
    change: Reached,
    moved: Reached,
    /// The seeds from which `change` began.
    started: Vec<usize>,
}

/// What one recording's trace of a test is worth, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trace<'w> {
    Incomplete,
    /// By a change to this file.
    Outdated(&'w RepoPath),
    Valid,
}

impl<'w> RecordObserver<'w> {
    pub fn new(sources: &'w Sources<'w>, changed: &'w Changed<'w>, opened: &'w Opened) -> Self {
        let drift = |recording| Drift::of(sources, opened, recording);
        Self {
            sources,
            changed,
            opened,
            drifts: opened.record.recordings.par_iter().map(drift).collect(),
        }
    }

    fn recordings(&self) -> &'w [Recording] {
        &self.opened.record.recordings
    }

    /// The flow must be whole upstream of these too.
    pub fn moved_files(&self, graph: &Graph<'_>) -> Vec<FileId> {
        self.drifts.iter().flat_map(|drift| drift.python_files(graph)).collect()
    }

    /// The changed files that some test opened or whose folder it listed, and new data.
    pub fn read_files(&self) -> Vec<&'w RepoPath> {
        let snapshot = self.sources.snapshot;
        let is_read = |path: &&RepoPath| {
            self.is_new_unnamed_data(path)
                || Changed::edit(snapshot, path) != Some(Edit::Unchanged)
                    && self.recordings().iter().any(|it| {
                        !starts::of_file(self.sources, it, path, NodeId::default()).is_empty()
                    })
        };
        snapshot.selected.iter().map(|it| &it.path).filter(is_read).collect()
    }

    /// A recorded test can come upon such a file only if it looked for it, or listed its folder.
    fn is_new_unnamed_data(&self, path: &RepoPath) -> bool {
        Changed::edit(self.sources.snapshot, path) == Some(Edit::Added)
            && self.changed.data.contains(&path)
            && self.changed.escalations.iter().any(|it| it.path == *path)
    }

    /// A seed for each of those, with the nodes from `first` on.
    pub fn seeds(&self, first: usize) -> impl Iterator<Item = Seed> {
        self.read_files().into_iter().zip(first as u32..).map(|(path, node)| Seed {
            node: NodeId(node),
            name: path.file_name().to_owned(),
            says: format!("{path} changed"),
            path: path.clone(),
            line: None,
            side: Side::Current,
        })
    }

    /// Corrects the static selection in `picks`, and the symbols that it left `untested`. The seeds
    /// from `first_read` on are those of [`Self::seeds`]. Gives the edges that the flow must gain.
    pub fn observe(
        &self,
        backwards: Backwards<'_, '_>,
        tests: &Collection,
        (seeds, first_read): (&[Seed], usize),
        picks: &mut Picks,
        untested: &mut FxHashSet<Sym>,
    ) -> Vec<Edge> {
        let _stage = tracing::info_span!("record").entered();
        let walks = |(recording, drift): (&Recording, &Drift<'_>)| {
            let change = starts::of_change(
                backwards,
                self.sources,
                self.changed,
                (seeds, first_read),
                recording,
            );
            let moved = drift.starts(backwards, self.sources, recording);
            Walks {
                started: change.iter().map(|(_, seed)| *seed).collect(),
                change: walk::walk(backwards, recording, &change, true),
                moved: walk::walk(backwards, recording, &moved, false),
            }
        };
        let (matching, walks): (_, Vec<Walks>) = rayon::join(
            || Matching::new(tests, &self.opened.record),
            || self.recordings().par_iter().zip(&self.drifts).map(walks).collect(),
        );
        let mut builder = ChainBuilder::new(backwards, tests);
        self.narrow_escalations(picks, seeds, &mut builder);
        let traces = Vec::from_iter(
            (0..walks.len()).map(|at| self.traces(at, tests, &matching, &walks[at].moved)),
        );
        let best = |test| traces.iter().filter_map(|it| it.get(&test).copied()).max();
        let has_valid_trace =
            Vec::from_iter((0..tests.all.len()).map(|it| best(it) == Some(Trace::Valid)));
        let mut is_static = vec![false; tests.all.len()];
        picks.chains.iter().for_each(|chain| is_static[chain.test] = true);

        // By test: whether the static selection has the last word.
        let mut is_open = Vec::from_iter(has_valid_trace.iter().map(|is_valid| !is_valid));
        let mut found = BTreeMap::new();
        for (at, Walks { change, .. }) in walks.iter().enumerate() {
            for (index, traced) in self.recordings()[at].tests.iter().enumerate() {
                let (collected, ran) = (&matching.collected[at][index], change.ran.get(&index));
                let counts =
                    |test: &usize| !has_valid_trace[*test] || traces[at][test] == Trace::Valid;
                // The ids that a module makes at import hold for as long as its trace does.
                let is_listed_apart = |test: &usize| {
                    matches!(tests.all[*test].body, Body::Module)
                        && traces[at][test] == Trace::Valid
                        && !change.direct.contains_key(test)
                        && (backwards.graph.file_at(&tests.all[*test].path))
                            .is_some_and(|it| !tests.skipping.contains(&it))
                };
                if let Some(ran) = ran
                    && (ran.is_sure || collected.iter().any(|test| is_static[*test]))
                    && collected.iter().all(is_listed_apart)
                    && let Some(id) = self.id_today(&traced.id, &self.drifts[at])
                {
                    picks.unknown.insert(id, builder.way_from(change, ran.node));
                    collected.iter().for_each(|test| is_open[*test] |= change.runner.is_some());
                    continue;
                }
                for test in collected.iter().copied().filter(counts) {
                    let ran = ran.filter(|it| it.is_sure || is_static[test]);
                    // An import comes first, as a failure there takes the whole file with it.
                    let direct = change.direct.get(&test);
                    if let Some(arrival) = direct.filter(|it| it.is_sure).or(ran) {
                        found
                            .entry(test)
                            .or_insert_with(|| builder.chain(change, test, arrival.node));
                    }
                    picks.observed.extend(ran.map(|_| test));
                    is_open[test] |= direct.is_some() || change.runner.is_some();
                }
            }
        }
        let met = found.values().map(|it| it.seed).chain(picks.unknown.values().map(|it| it.1));
        self.clear_tested(backwards, untested, met.map(|seed| &seeds[seed]));

        // In the order of the static selection, which knows how near each test is.
        let started = BTreeSet::from_iter(walks.iter().flat_map(|it| &it.started).copied());
        let standing = |chain: Chain| {
            let kept = found.remove(&chain.test);
            let is_cleared = kept.is_none() && !started.contains(&chain.seed);
            // A chain to an import that the record has cleared would select all of its importers.
            let sibling = started.iter().take_while(|_| is_cleared).find(|it| {
                (&seeds[**it].path, &seeds[**it].name)
                    == (&seeds[chain.seed].path, &seeds[chain.seed].name)
            });
            match sibling.filter(|_| is_open[chain.test]) {
                Some(&seed) => Some(builder.guess(chain.test, seeds[seed].node, seed)),
                None => kept.or(is_open[chain.test].then_some(chain)),
            }
        };
        picks.chains = std::mem::take(&mut picks.chains).into_iter().filter_map(standing).collect();
        picks.chains.extend(found.into_values());
        picks.chains.sort_by_key(|chain| !picks.observed.contains(&chain.test));
        let counted =
            (0..tests.all.len()).filter(|it| !matches!(tests.all[*it].body, Body::Module));
        let (observed, others): (Vec<_>, Vec<_>) =
            counted.partition(|it| picks.observed.contains(it));
        let invalid = others.into_iter().filter(|test| !has_valid_trace[*test]);
        picks.record = Some(self.summary(observed.len(), invalid.map(best).collect()));
        builder.edges
    }

    /// By collected test: its trace in one recording, or for a group that of its worst member.
    fn traces(
        &self,
        at: usize,
        tests: &Collection,
        matching: &Matching,
        moved: &Reached,
    ) -> FxHashMap<usize, Trace<'w>> {
        let (drift, mut traces) = (&self.drifts[at], FxHashMap::default());
        for (index, traced) in self.recordings()[at].tests.iter().enumerate() {
            for &test in &matching.collected[at][index] {
                let arrival =
                    moved.runner.as_ref().or(moved.ran.get(&index)).or(moved.direct.get(&test));
                let cause = drift
                    .environment
                    .first()
                    .copied()
                    .or(arrival.map(|it| drift.files[it.start].0));
                // Who belongs to a group is known only of the file as it was.
                let may_have_grown = matching.groups.contains(&test)
                    && !self.is_unchanged(&tests.all[test].path, drift);
                let trace = match traced.is_complete && !may_have_grown {
                    true => cause.map_or(Trace::Valid, Trace::Outdated),
                    false => Trace::Incomplete,
                };
                traces
                    .entry(test)
                    .and_modify(|it: &mut Trace<'w>| *it = trace.min(*it))
                    .or_insert(trace);
            }
        }
        traces
    }

    /// Data that no literal names selects the whole suite. If the record saw who opens it, each
    /// test gets a chain instead, which the record can then take away.
    fn narrow_escalations(
        &self,
        picks: &mut Picks,
        seeds: &[Seed],
        builder: &mut ChainBuilder<'_, '_, '_>,
    ) {
        let is_answered = |it: &mut Escalation| {
            let is_opened =
                |recording| starts::is_answered_by_opening(self.sources, recording, &it.path);
            self.is_new_unnamed_data(&it.path)
                || self.changed.data.contains(&&it.path) && self.recordings().iter().any(is_opened)
        };
        let answered = Vec::from_iter(picks.escalations.extract_if(.., is_answered));
        if let Some(seed) =
            answered.first().and_then(|it| seeds.iter().position(|seed| seed.path == it.path))
        {
            let taken: FxHashSet<usize> = picks.chains.iter().map(|chain| chain.test).collect();
            let rest = (0..builder.tests.all.len()).filter(|test| !taken.contains(test));
            picks.chains.extend(
                Vec::from_iter(rest)
                    .into_iter()
                    .map(|test| builder.guess(test, seeds[seed].node, seed)),
            );
        }
    }

    /// What a test ran is tested, and so is what it `met` through a function that it ran.
    fn clear_tested<'s>(
        &self,
        backwards: Backwards<'_, '_>,
        untested: &mut FxHashSet<Sym>,
        met: impl Iterator<Item = &'s Seed>,
    ) {
        let (graph, met) = (backwards.graph, FxHashSet::from_iter(met.map(|seed| seed.node)));
        let is_met = |sym: Sym| {
            met.contains(&backwards.run(sym))
                || self.recordings().iter().any(|it| {
                    !it.code_under(graph.path(sym.file), &graph.qualified_name(sym)).is_empty()
                })
        };
        untested.retain(|sym| !is_met(*sym));
    }

    fn is_unchanged(&self, path: &str, drift: &Drift<'_>) -> bool {
        let snapshot = self.sources.snapshot;
        let is_there = Tree(&snapshot.listing).has_file(path);
        is_there && drift.version_of(path).is_some_and(|it| !self.opened.has_changed(snapshot, it))
    }

    /// How to name a recorded test that the code does not show, so that no runner stops at it.
    fn id_today(&self, id: &str, drift: &Drift<'_>) -> Option<String> {
        let (path, name) = id.split_once("::").unwrap_or((id, ""));
        if !Tree(&self.sources.snapshot.listing).has_file(path) {
            return None;
        }
        if self.is_unchanged(path, drift) {
            return Some(id.to_owned());
        }
        let outline = drift.version_of(path).and_then(|version| version.outline());
        let was_removed = outline.is_some_and(|it| it.get(&name.replace("::", ".")).is_some());
        (!was_removed).then(|| path.to_owned())
    }

    /// `invalid` has the best trace of each other test that has no valid one.
    fn summary(&self, observed: usize, invalid: Vec<Option<Trace<'w>>>) -> RecordUse {
        let pythons = self.recordings().iter().flat_map(|it| &it.pythons).cloned();
        let mut causes: BTreeMap<&RepoPath, usize> = BTreeMap::new();
        for trace in invalid.iter().flatten() {
            if let Trace::Outdated(path) = trace {
                *causes.entry(path).or_default() += 1;
            }
        }
        let drifts = self.drifts.iter().map(|drift| &drift.environment);
        let environment =
            drifts.filter(|all| all.iter().any(|it| causes.contains_key(it))).flatten();
        let environment = BTreeSet::from_iter(environment.copied());
        let mut others = Vec::from_iter(causes.iter().filter(|it| !environment.contains(it.0)));
        others.sort_by_key(|(_, tests)| Reverse(**tests));
        RecordUse {
            hash: self.opened.hash.clone(),
            commit: self.recordings().first().and_then(|it| it.commit.clone()),
            commits_since: self.opened.commits_since,
            python: Vec::from_iter(pythons.collect::<BTreeSet<_>>()),
            observed,
            unspoken: invalid.len(),
            outdated_by: others.into_iter().take(MOST_CAUSES).map(|it| (*it.0).clone()).collect(),
            environment_changed: environment.into_iter().cloned().collect(),
        }
    }
}
