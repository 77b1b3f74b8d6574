//! Joins the static selection with a record of what each test ran. `docs/record.md` has the rules.

mod decorators;
mod drift;
mod matching;
mod starts;
mod teller;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use drift::Drift;
use matching::Matching;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use teller::Teller;
pub use walk::Ground;
use walk::WalkResult;

use super::Changed;
use super::flow::{Edge, Node, NodeId};
use super::propagate::Chain;
use super::pytest::{Body, Collection};
use super::seeds::Seed;
use super::selection::Picks;
use crate::graph::{FileId, Graph, Sym};
use crate::packet::{Edit, Escalation, RecordUse, Side};
use crate::path::RepoPath;
use crate::project::Tree;
use crate::record::{Opened, Recording};
use crate::sources::Sources;

/// A record, with how far the tree has moved from each of its recordings.
pub struct RecordObserver<'w> {
    sources: &'w Sources<'w>,
    changed: &'w Changed<'w>,
    opened: &'w Opened,
    drifts: Vec<Drift<'w>>,
}

/// Over one recording: from the selected change, and from all else that has changed since.
struct Walks {
    change: WalkResult,
    moved: WalkResult,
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

    /// The changed files that some test opened, or whose folder it listed.
    pub fn read_files(&self) -> Vec<&'w RepoPath> {
        let snapshot = self.sources.snapshot;
        let is_read = |path: &&RepoPath| {
            Changed::edit(snapshot, path) != Some(Edit::Unchanged)
                && self
                    .recordings()
                    .iter()
                    .any(|it| !starts::items_of_file(self.sources, it, path).is_empty())
        };
        snapshot.selected.iter().map(|it| &it.path).filter(is_read).collect()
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
        ground: Ground<'_, '_>,
        tests: &Collection,
        (seeds, first_read): (&[Seed], usize),
        picks: &mut Picks,
        untested: &mut FxHashSet<Sym>,
    ) -> Vec<Edge> {
        let _stage = tracing::info_span!("record").entered();
        let walks = |(recording, drift): (&Recording, &Drift<'_>)| {
            let change = starts::of_change(
                ground,
                self.sources,
                self.changed,
                (seeds, first_read),
                recording,
            );
            let moved = drift.starts(ground, self.sources.snapshot, recording);
            let moved = Vec::from_iter(moved.into_iter().map(|stop| (stop, 0)));
            Walks {
                change: walk::walk(ground, recording, &change),
                moved: walk::walk(ground, recording, &moved),
            }
        };
        let (matching, walks): (_, Vec<Walks>) = rayon::join(
            || Matching::new(tests, &self.opened.record),
            || self.recordings().par_iter().zip(&self.drifts).map(walks).collect(),
        );
        let mut teller = Teller::new(ground, tests);
        self.narrow_escalations(picks, seeds, &mut teller);
        let is_spoken_for = self.spoken_for(tests, &matching, &walks);
        let mut is_static = vec![false; tests.all.len()];
        picks.chains.iter().for_each(|chain| is_static[chain.test] = true);

        // By test: whether the static selection has the last word.
        let mut is_open = Vec::from_iter(is_spoken_for.iter().map(|is_spoken_for| !is_spoken_for));
        let mut found = BTreeMap::new();
        for (at, Walks { change, .. }) in walks.iter().enumerate() {
            for (index, traced) in self.recordings()[at].tests.iter().enumerate() {
                let (collected, ran) = (&matching.collected[at][index], change.ran.get(&index));
                if let Some(ran) = ran.filter(|ran| ran.is_sure && collected.is_empty())
                    && let Some(id) = self.id_today(&traced.id, &self.drifts[at])
                {
                    picks.unknown.insert(id, teller.way_from(change, ran.node));
                }
                for &test in collected {
                    let ran = ran.filter(|it| it.is_sure || is_static[test]);
                    // An import comes first, as a failure there takes the whole file with it.
                    let direct = change.direct.get(&test);
                    if let Some(arrival) = direct.filter(|it| it.is_sure).or(ran) {
                        found
                            .entry(test)
                            .or_insert_with(|| teller.chain(change, test, arrival.node));
                    }
                    picks.observed.extend(ran.map(|_| test));
                    is_open[test] |= direct.is_some() || change.meets_runner;
                }
            }
        }
        self.clear_tested(ground, untested, found.values().map(|it| &seeds[it.seed]));

        // In the order of the static selection, which knows how near each test is.
        let standing =
            |chain: Chain| found.remove(&chain.test).or(is_open[chain.test].then_some(chain));
        picks.chains = std::mem::take(&mut picks.chains).into_iter().filter_map(standing).collect();
        picks.chains.extend(found.into_values());
        picks.chains.sort_by_key(|chain| !picks.observed.contains(&chain.test));
        let counted =
            (0..tests.all.len()).filter(|it| !matches!(tests.all[*it].body, Body::Module));
        picks.record = Some(RecordUse {
            observed: counted.clone().filter(|it| picks.observed.contains(it)).count(),
            unspoken: counted
                .filter(|it| !is_spoken_for[*it] && !picks.observed.contains(it))
                .count(),
            ..self.summary()
        });
        teller.edges
    }

    /// By test: whether it has a whole trace that nothing has outdated.
    fn spoken_for(&self, tests: &Collection, matching: &Matching, walks: &[Walks]) -> Vec<bool> {
        let mut is_fresh: Vec<Option<bool>> = vec![None; tests.all.len()];
        for (at, Walks { moved, .. }) in walks.iter().enumerate() {
            for (index, traced) in self.recordings()[at].tests.iter().enumerate() {
                for &test in &matching.collected[at][index] {
                    // Who belongs to a group is known only of the file as it was.
                    let may_have_grown = matching.groups.contains(&test)
                        && !self.is_unchanged(&tests.all[test].path, &self.drifts[at]);
                    let is_outdated = moved.meets_runner
                        || moved.ran.contains_key(&index)
                        || moved.direct.contains_key(&test)
                        || may_have_grown;
                    *is_fresh[test].get_or_insert(true) &= traced.is_whole && !is_outdated;
                }
            }
        }
        is_fresh.into_iter().map(|it| it == Some(true)).collect()
    }

    /// Data that no literal names selects the whole suite. If the record saw who opens it, each
    /// test gets a chain instead, which the record can then take away.
    fn narrow_escalations(
        &self,
        picks: &mut Picks,
        seeds: &[Seed],
        teller: &mut Teller<'_, '_, '_>,
    ) {
        let is_answered = |it: &mut Escalation| {
            let is_opened =
                |recording| starts::is_answered_by_opening(self.sources, recording, &it.path);
            self.changed.data.contains(&&it.path) && self.recordings().iter().any(is_opened)
        };
        let answered = Vec::from_iter(picks.escalations.extract_if(.., is_answered));
        if let Some(seed) =
            answered.first().and_then(|it| seeds.iter().position(|seed| seed.path == it.path))
        {
            let taken: FxHashSet<usize> = picks.chains.iter().map(|chain| chain.test).collect();
            let rest = (0..teller.tests.all.len()).filter(|test| !taken.contains(test));
            picks.chains.extend(
                Vec::from_iter(rest)
                    .into_iter()
                    .map(|test| teller.guess(test, seeds[seed].node, seed)),
            );
        }
    }

    /// What a test ran is tested, and so is what it `met` through a function that it ran.
    fn clear_tested<'s>(
        &self,
        Ground { graph, flow, .. }: Ground<'_, '_>,
        untested: &mut FxHashSet<Sym>,
        met: impl Iterator<Item = &'s Seed>,
    ) {
        let met: FxHashSet<NodeId> = met.map(|seed| seed.node).collect();
        let is_met = |sym: Sym| {
            met.contains(&flow.nodes.id(Node::Run(sym)))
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

    /// The counts are for the caller to fill in.
    fn summary(&self) -> RecordUse {
        let pythons = self.recordings().iter().flat_map(|it| &it.pythons).cloned();
        let environment = self.drifts.iter().flat_map(|drift| &drift.environment).copied().cloned();
        RecordUse {
            hash: self.opened.hash.clone(),
            commit: self.recordings().first().and_then(|it| it.commit.clone()),
            commits_since: self.opened.commits_since,
            python: Vec::from_iter(pythons.collect::<BTreeSet<_>>()),
            observed: 0,
            unspoken: 0,
            environment_changed: Vec::from_iter(environment.collect::<BTreeSet<_>>()),
        }
    }
}
