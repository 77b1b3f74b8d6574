//! What the changed functions return or raise on each side, under the project's tests and on
//! variations of their arguments.
//!
//! Both sides run the same tests. What differs is then run again on both, in new copies and new
//! processes, and counts only if it gives the very same values: clocks, ids and paths do not.

mod call;
mod pairing;
mod ranking;
mod seeds;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use call::call_of;
use pairing::Pair;
use ranking::Candidate;
use seeds::Seeded;
use value::{around_the_difference, deltas};

use super::doubted::Doubted;
use super::experiments::{Experiments, OUT_OF_TIME};
use super::lines::tests_of;
use super::proof::why_untried;
use super::session::collection_of;
use crate::error::Result;
use crate::packet::{Difference, DifferenceOrigin, TestChange};
use crate::runtime::{CallWatch, Collection, Ending, Results, Seed, Tree, Trial, Watch};
use crate::words::{count, some_names, without_parameters};

/// About so many calls are noted on each side, within these bounds for one function in one test.
const CALLS: usize = 4000;
const CALLS_OF_A_TEST: (usize, usize) = (3, 200);
/// How many candidates are run again, of one function and in all, and how often.
const CONTROLLED: (usize, usize) = (5, 40);
const CONTROLS: usize = 2;
/// Of the time that is left, so that the controls and the mutants get theirs.
const SHARE_OF_A_ROUND: f64 = 0.4;
/// About what it takes to describe the calls of one function in one test.
const TIME_TO_WATCH: Duration = Duration::from_millis(3);
const MOST: usize = 10;
const LONGEST_VALUE: usize = 72;

struct Search<'e, 's, 'a> {
    on: &'e Experiments<'s, 'a>,
    /// The tests whose new version does not load on the old code, and whose old one runs there.
    own_at_base: BTreeSet<String>,
    most_calls: usize,
    /// When the present round must end.
    until: Instant,
    is_out_of_time: bool,
    doubts: Vec<String>,
    minor_doubts: Vec<String>,
}

/// Their texts are whole, so that they can be redacted before they are [`shorten`]ed.
pub fn find(on: &Experiments<'_, '_>) -> Result<Doubted<Difference>> {
    let mut search = Search {
        on,
        own_at_base: BTreeSet::new(),
        most_calls: 0,
        until: on.until,
        is_out_of_time: false,
        doubts: Vec::new(),
        minor_doubts: Vec::new(),
    };
    let tests = search.tests();
    let sides = search.first_round(&tests)?;
    let pairs = search.pairs(&sides);
    let mut candidates = search.under_tests(&sides, &pairs);

    let passes =
        |(test, _): &&(&String, Pair<'_>)| sides[1].endings.get(*test).is_some_and(Ending::is_pass);
    let mut passing = Vec::from_iter(pairs.iter().filter(passes).copied());
    passing.sort_by_cached_key(|(test, _)| !on.session.has_written(test));
    let seeded = seeds::choose(&passing, on.functions);
    let seeds = [0, 1].map(|side| Vec::from_iter(seeded.iter().map(|it| it.seeds[side].clone())));
    let tests = search.in_order(seeds[0].iter().map(|it| &it.test));
    let varied =
        search.round(0, 0, &tests, &seeds, Some("the changed functions on other arguments"))?;
    candidates.extend(on_variations(&varied, &seeded));
    tracing::debug!(?candidates);

    let steady = search.steady(
        ranking::rank(&candidates, on.functions, |test, name| on.session.test_mentions(test, name)),
        &seeded,
    )?;
    let found =
        ranking::distinct(steady).into_iter().take(MOST).map(|it| search.told(it)).collect();
    Ok(Doubted { found, doubts: search.doubts, minor_doubts: search.minor_doubts })
}

pub fn shorten(difference: &mut Difference) {
    [difference.before, difference.after] =
        around_the_difference(&difference.before, &difference.after, LONGEST_VALUE);
}

impl Search<'_, '_, '_> {
    /// The tests that call a function which both sides have, or as many as the budget allows.
    fn tests(&mut self) -> Vec<String> {
        let (session, first) = (self.on.session, &self.on.session.first);
        let functions = self.on.functions.iter().filter(|it| it.old.is_some());
        let callers = Vec::from_iter(functions.map(|it| tests_of(first, it.file, &it.entry)));
        // Each function gets its first test before any gets a second. Edited tests lead, and a test's
        // further cases come last.
        let mut turns: BTreeMap<&String, (usize, usize)> = BTreeMap::new();
        for tests in &callers {
            let tests =
                seeds::by_variety(tests.iter().copied(), |id| without_parameters(id).to_owned());
            for (turn, test) in tests.into_iter().enumerate() {
                let (first_turn, functions) = turns.entry(test).or_insert((usize::MAX, 0));
                (*first_turn, *functions) = (turn.min(*first_turn), *functions + 1);
            }
        }
        let mut tests = Vec::from_iter(turns.keys().copied());
        tests.sort_by_cached_key(|test| (!session.has_written(test), turns[test].0));
        let all = tests.len();
        let each =
            first.timing.share(1, first.order.len()) * if self.on.lanes() > 1 { 1 } else { 2 };
        let (mut time, mut calls) = (Duration::ZERO, 0);
        tests.retain(|test| {
            let has_room = time <= self.on.time_left().mul_f64(SHARE_OF_A_ROUND * 0.7);
            time += each + TIME_TO_WATCH * turns[test].1 as u32;
            calls += if has_room { turns[test].1 } else { 0 };
            has_room
        });
        if tests.len() < all {
            self.minor_doubts
                .push(format!("the budget left out {}", count(all - tests.len(), "test")));
        }
        self.most_calls = (CALLS / calls.max(1)).clamp(CALLS_OF_A_TEST.0, CALLS_OF_A_TEST.1);
        self.in_order(tests)
    }

    fn in_order<'t>(&self, tests: impl IntoIterator<Item = &'t String>) -> Vec<String> {
        let tests = BTreeSet::from_iter(tests);
        self.on.session.first.order.iter().filter(|id| tests.contains(id)).cloned().collect()
    }

    fn first_round(&mut self, tests: &[String]) -> Result<[Results; 2]> {
        let says = format!("{} on both sides, to compare results", count(tests.len(), "test"));
        let [mut old, new] = self.round(0, 0, tests, &[Vec::new(), Vec::new()], Some(&says))?;
        let session = self.on.session;
        let is_unloaded = |id: &&String| {
            matches!(old.endings.get(*id), Some(Ending::Unloaded(_) | Ending::NotStarted(_)))
                && !session.has_changed(id, TestChange::Added)
        };
        let unloaded = Vec::from_iter(
            tests.iter().filter(is_unloaded).filter(|_| old.void.is_none()).cloned(),
        );
        old.merge(self.run(Tree::BASE, 0, &unloaded, &[], None)?);
        self.own_at_base.extend(unloaded);
        let failing = tests.iter().filter(|id| session.first.endings[*id].is_pass());
        let failing = failing.filter_map(|id| why_untried(new.endings.get(id)?));
        self.doubts.extend(failing.take(1));
        Ok([old, new])
    }

    /// Runs `tests` on the old code and on the new, in the copies of that `number`.
    fn round(
        &mut self,
        number: usize,
        seed: usize,
        tests: &[String],
        vary: &[Vec<Seed>; 2],
        says: Option<&str>,
    ) -> Result<[Results; 2]> {
        let share = if number == 0 { SHARE_OF_A_ROUND } else { 2.0 * SHARE_OF_A_ROUND };
        self.until = Instant::now() + self.on.time_left().mul_f64(share);
        let (own, mixed): (Vec<_>, Vec<_>) =
            tests.iter().cloned().partition(|id| self.own_at_base.contains(id));
        let runs = [
            (Tree::CURRENT, tests, &vary[1], says),
            (Tree::NEW_TESTS_ON_OLD_CODE, &mixed, &vary[0], None),
            (Tree::BASE, &own, &vary[0], None),
        ];
        let results = self.on.each(&runs, 2, |_, (tree, tests, vary, says)| {
            self.run(tree.numbered(number), seed, tests, vary, *says)
        })?;
        let mut results = results.into_iter();
        let (new, mut old) = (results.next().unwrap_or_default(), Results::default());
        results.for_each(|it| old.merge(it));
        if !tests.is_empty() && Instant::now() >= self.until {
            self.is_out_of_time = true;
            self.doubts.push(OUT_OF_TIME.into());
        }
        self.doubts.extend(new.void.clone().or(old.void.clone()));
        Ok([old, new])
    }

    fn run(
        &self,
        tree: Tree,
        seed: usize,
        tests: &[String],
        vary: &[Seed],
        says: Option<&str>,
    ) -> Result<Results> {
        let calls = CallWatch { most: self.most_calls, seed, vary };
        let mut trial = Trial {
            says,
            watch: Watch { calls: Some(&calls), ..Watch::default() },
            ..self.on.trial("calls", tree, tests)
        };
        trial.limits.until = Some(self.until);
        // Variations take their own time.
        trial.limits.test = trial.limits.test.filter(|_| vary.is_empty());
        // A process that only makes a control need not collect more than that.
        let few = trial
            .shared
            .map(|all| Collection { functions: all.functions.clone(), ..collection_of(tests) });
        let shared = if tree == tree.numbered(0) { trial.shared } else { few.as_ref() };
        self.on.session.runtime.run(&Trial { shared, ..trial })
    }

    fn pairs<'r>(&self, [old, new]: &'r [Results; 2]) -> Vec<(&'r String, Pair<'r>)> {
        let of_test = |test: &'r String| {
            let pairs = pairing::pairs(
                [old.observed.called.get(test)?, new.observed.called.get(test)?],
                |it| self.on.functions[it].is_public,
            );
            Some(pairs.into_iter().map(move |pair| (test, pair)))
        };
        new.order.iter().filter_map(of_test).flatten().collect()
    }

    fn under_tests(&self, sides: &[Results; 2], pairs: &[(&String, Pair<'_>)]) -> Vec<Candidate> {
        let session = self.on.session;
        let absorbing = pairing::with_the_same_outcome(pairs);
        let candidate = |(test, [old, new]): &(&String, Pair<'_>)| {
            let passes = |side: &Results| side.endings.get(*test).is_some_and(Ending::is_pass);
            let is_expected =
                self.own_at_base.contains(*test) && session.has_changed(test, TestChange::Edited);
            let is_private = !self.on.functions[new.function].is_public;
            let origin = match (passes(&sides[0]), passes(&sides[1])) {
                // It fails for being confined, or is expected to fail.
                (_, false) if !session.first.endings.get(*test)?.is_failure() => return None,
                (false, false) => return None,
                // A helper and its caller changed together.
                (true, true) if new.is_inner && is_private && absorbing.contains(test) => {
                    return None;
                }
                (true, true) if !is_expected => DifferenceOrigin::PassingTest,
                _ => DifferenceOrigin::FailingTest,
            };
            let deltas = Some(deltas(&old.result, &new.result)).filter(|it| !it.is_empty())?;
            let (call, is_route) =
                (call_of(&self.on.functions[new.function], new), new.route.is_some());
            Some(Candidate {
                function: new.function,
                test: (*test).clone(),
                origin,
                call,
                imports: Vec::new(),
                is_route,
                variation: None,
                deltas,
            })
        };
        pairs.iter().filter_map(candidate).collect()
    }

    /// The best of `ranked`, each with those of its deltas that the controls give too.
    fn steady(
        &mut self,
        mut ranked: Vec<Candidate>,
        seeded: &[Seeded<'_>],
    ) -> Result<Vec<Candidate>> {
        let mut taken: BTreeMap<_, usize> = BTreeMap::new();
        ranked.retain(|it| {
            *taken
                .entry((it.function, it.origin, it.is_route))
                .and_modify(|it| *it += 1)
                .or_default()
                < CONTROLLED.0
        });
        ranked.truncate(CONTROLLED.1);
        let tests = self.in_order(ranked.iter().map(|it| &it.test));
        let vary = [0, 1].map(|side| {
            let seeds = seeded.iter().map(|it| &it.seeds[side]).filter_map(|seed| {
                let labels = ranked
                    .iter()
                    .filter_map(|it| it.variation.clone())
                    .filter(|it| it.0 == seed.id);
                let only =
                    Some(Vec::from_iter(labels.map(|it| it.1))).filter(|it| !it.is_empty())?;
                Some(Seed { only: Some(only), ..seed.clone() })
            });
            Vec::from_iter(seeds)
        });
        let suspected = BTreeSet::from_iter(ranked.iter().map(|it| it.function));
        for control in 1..=CONTROLS {
            let tests = if ranked.is_empty() { &[] } else { &tests[..] };
            let says = Some("what differs again, as a control").filter(|_| control == 1);
            let sides = self.round(1, control, tests, &vary, says)?;
            let again =
                [self.under_tests(&sides, &self.pairs(&sides)), on_variations(&sides, seeded)]
                    .concat();
            for it in &mut ranked {
                let same = again.iter().filter(|other| {
                    (&other.test, &other.call, other.origin) == (&it.test, &it.call, it.origin)
                });
                it.deltas.retain(|delta| same.clone().any(|other| other.deltas.contains(delta)));
            }
            ranked.retain(|it| !it.deltas.is_empty());
        }
        let unsteady = suspected
            .into_iter()
            .filter(|function| ranked.iter().all(|it| it.function != *function));
        let unsteady = Vec::from_iter(unsteady.map(|it| &self.on.functions[it].name));
        if !unsteady.is_empty() && !self.is_out_of_time {
            self.minor_doubts.push(format!(
                "part of what {} gives varies from run to run",
                some_names(unsteady, 2)
            ));
        }
        Ok(ranked)
    }

    fn told(
        &self,
        Candidate { function, test, origin, call, imports, is_route, mut deltas, .. }: Candidate,
    ) -> Difference {
        let (function, delta) = (&self.on.functions[function], deltas.swap_remove(0));
        let call = match delta.path.strip_prefix('.') {
            Some(part) if is_route => format!("{call}: {part}"),
            _ if call.starts_with("await ") && !delta.path.is_empty() => {
                format!("({call}){}", delta.path)
            }
            _ => call + &delta.path,
        };
        Difference {
            path: self.on.files[function.file].change.path.clone(),
            line: function.line,
            function: function.name.clone(),
            call,
            imports,
            before: delta.before,
            after: delta.after,
            origin,
            test,
            public: function.is_public || is_route,
        }
    }
}

fn on_variations([old, new]: &[Results; 2], seeded: &[Seeded<'_>]) -> Vec<Candidate> {
    let olds = BTreeMap::from_iter(
        old.observed.varied.iter().map(|it| ((it.seed, it.label.as_str()), it)),
    );
    // Behind a decorator, the call that the function got may not be one that its users can make.
    let replays = |side: &Results, at: usize, seed: usize| {
        let own = &seeded[seed].pair[at].result;
        let again = side.observed.varied.iter().find(|it| it.seed == seed && it.label.is_empty());
        again.is_some_and(|it| {
            deltas(own, &it.result).iter().all(|it| it.turn == value::Turn::OtherValue)
        })
    };
    let replayed = BTreeSet::from_iter(
        (0..seeded.len()).filter(|&seed| replays(old, 0, seed) && replays(new, 1, seed)),
    );
    let candidates = new
        .observed
        .varied
        .iter()
        .filter(|it| !it.label.is_empty() && replayed.contains(&it.seed))
        .filter_map(|it| {
            let deltas = deltas(&olds.get(&(it.seed, &it.label))?.result, &it.result);
            let Seed { function, test, .. } = &seeded[it.seed].seeds[1];
            (!deltas.is_empty()).then(|| Candidate {
                function: *function,
                test: test.clone(),
                origin: DifferenceOrigin::Variation,
                call: it.call.clone(),
                imports: it.imports.clone(),
                is_route: false,
                variation: Some((it.seed, it.label.clone())),
                deltas,
            })
        });
    candidates.collect()
}
