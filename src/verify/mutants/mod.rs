//! The changed lines that tests run and none checks: each is taken out, and the tests still pass.
//!
//! A mutant is first tried in a fork, on the tests that ran its line. One that survives is tried
//! again in a fresh process, on all the selected tests, as a cache may have hidden it.

mod edits;
mod routine;

use std::collections::BTreeSet;

use edits::{Edit, Kind};

use super::doubted::Doubted;
use super::experiments::{Experiments, OUT_OF_TIME};
use super::lines::tests_of;
use super::proof::why_untried;
use crate::error::Result;
use crate::packet::{TestChange, UncheckedLine};
use crate::path::RepoPath;
use crate::runtime::{Cause, Ending, Mutant, Results, Tree, Trial};
use crate::words::{count, split_id, without_parameters};

const MOST_TRIED: usize = 20;
const MOST_SHOWN: usize = 3;
const MOST_FOR_NEW_TESTS: usize = 8;

pub struct Found {
    pub unchecked: Doubted<UncheckedLine>,
    /// The new tests that an edit made fail an assertion.
    pub catching: Vec<String>,
}

struct Tried<'e> {
    edit: &'e Edit,
    /// The passing tests that ran its line, the likeliest to fail first.
    tests: Vec<String>,
}

struct Search<'e, 's, 'a> {
    on: &'e Experiments<'s, 'a>,
    doubts: Vec<String>,
    minor_doubts: Vec<String>,
}

/// `varied` are the functions, by path and name, that a variation has shown to differ.
pub fn find(on: &Experiments<'_, '_>, varied: &BTreeSet<(&RepoPath, &str)>) -> Result<Found> {
    let mut edits = Vec::new();
    for (number, function) in on.functions.iter().enumerate() {
        let file = &on.files[function.file];
        edits.extend(edits::of(file, function, number));
        edits.extend(edits::no_result(file, function, number));
        edits.extend(
            edits::undo(file, function, number)
                .filter(|_| varied.contains(&(&file.change.path, &function.name))),
        );
    }
    let mut search = Search { on, doubts: Vec::new(), minor_doubts: Vec::new() };
    let tried = search.choose(&edits);
    let results = search.in_forks(&tried)?;

    // A failure counts only if the unedited code passes there.
    let failures = results.iter().flat_map(|it| &it.endings).filter(|(_, it)| it.is_failure());
    let broken = search.failing_unedited(failures.map(|(id, _)| id), false)?;
    let (mut survivors, mut catching) = (Vec::new(), BTreeSet::new());
    for (tried, results) in tried.iter().zip(&results) {
        let mut failures = Vec::from_iter(results.endings.iter().filter(|(_, it)| it.is_failure()));
        let has_survived =
            tried.tests.iter().all(|id| results.endings.get(id).is_some_and(Ending::is_pass));
        if has_survived && results.void.is_none() {
            survivors.extend(Some(tried).filter(|it| it.edit.kind != Kind::Result));
        } else if failures.is_empty() || results.void.is_some() {
            search.doubts.extend(
                results.void.clone().or(search
                    .on
                    .time_left()
                    .is_zero()
                    .then(|| OUT_OF_TIME.into())),
            );
        }
        failures.retain(|(id, it)| {
            !broken.contains(*id)
                && is_assertion(it)
                && on.session.has_changed(id, TestChange::Added)
        });
        catching.extend(failures.iter().map(|(id, _)| without_parameters(id).to_owned()));
    }
    let found = search.confirm(survivors)?;
    Ok(Found {
        unchecked: Doubted { found, doubts: search.doubts, minor_doubts: search.minor_doubts },
        catching: Vec::from_iter(catching),
    })
}

/// A test that only calls the code also fails when that raises.
fn is_assertion(ending: &Ending) -> bool {
    ending.fault().is_some_and(|it| {
        it.cause == Cause::Exception && matches!(it.kind(), "AssertionError" | "Failed")
    })
}

impl Search<'_, '_, '_> {
    fn choose<'e>(&mut self, edits: &'e [Edit]) -> Vec<Tried<'e>> {
        let session = self.on.session;
        let tried = edits.iter().filter_map(|edit| {
            let function = &self.on.functions[edit.function];
            let all = tests_of(&session.first, function.file, &edit.shown_by);
            let mut tests =
                Vec::from_iter(session.first.order.iter().filter(|id| all.contains(id)).cloned());
            if edit.kind == Kind::Result {
                tests.retain(|id| {
                    session
                        .ran
                        .new_tests_needing_new_names
                        .iter()
                        .any(|it| it == without_parameters(id))
                });
            } else if tests.iter().any(|id| !session.first.endings[id].is_pass())
                || self.a_skipped_test_could_notice(edit, &all)
            {
                return None;
            }
            // Whole files move, so that the tests of each keep their order.
            let edited = BTreeSet::from_iter(
                session.impact.tests.edited.iter().map(|it| split_id(&it.id).0),
            );
            tests.sort_by_key(|id| !edited.contains(split_id(id).0));
            (!tests.is_empty()).then_some(Tried { edit, tests })
        });
        let (mut for_new_tests, mut tried): (Vec<_>, Vec<_>) =
            tried.partition(|it| it.edit.kind == Kind::Result);
        tried.sort_by_key(|it| (it.edit.kind, it.tests.len()));
        if tried.len() > MOST_TRIED {
            self.minor_doubts
                .push(format!("only {MOST_TRIED} of {} were tried", count(tried.len(), "edit")));
            tried.truncate(MOST_TRIED);
        }
        for_new_tests.truncate(MOST_FOR_NEW_TESTS);
        for_new_tests.extend(tried);
        for_new_tests
    }

    /// One that is another case of a test that ran the line, that the change wrote, or whose name
    /// or file speaks of the function.
    fn a_skipped_test_could_notice(&self, edit: &Edit, runners: &BTreeSet<&String>) -> bool {
        let (session, name) = (self.on.session, self.on.functions[edit.function].called());
        let runners = BTreeSet::from_iter(runners.iter().map(|id| without_parameters(id)));
        let skipped =
            session.first.endings.iter().filter(|(_, it)| matches!(it, Ending::Skipped(_)));
        let skipped = BTreeSet::from_iter(skipped.map(|(id, _)| without_parameters(id)));
        skipped.into_iter().any(|test| {
            runners.contains(test) || session.has_written(test) || session.test_mentions(test, name)
        })
    }

    fn in_forks(&self, tried: &[Tried<'_>]) -> Result<Vec<Results>> {
        let first = &self.on.session.first;
        // Each further lane has to copy the tree and collect the tests.
        let work =
            first.timing.share(tried.iter().map(|it| it.tests.len()).sum(), first.order.len());
        let lanes = 1
            + (work.as_secs_f64()
                / (4.0 * first.timing.start.unwrap_or_default().as_secs_f64()).max(1.0))
                as usize;
        // The rest of the time is for confirming.
        let until =
            self.on.until - first.timing.whole.mul_f64(1.5).min(self.on.time_left() * 3 / 4);
        let bar = self.on.session.runtime.counter(
            &format!("the tests on {} of changed lines", count(tried.len(), "edit")),
            tried.len(),
        );
        self.on.each(tried, lanes, |lane, Tried { edit, tests }| {
            let mutant =
                Mutant { stops_at_failure: edit.kind != Kind::Result, ..self.mutant(edit) };
            let mut trial = Trial {
                edit: Some(&mutant),
                ..self.on.trial("edits", Tree::CURRENT.numbered(lane), tests)
            };
            trial.limits.until = Some(until);
            let mut results = self.on.session.runtime.run(&trial)?;
            if std::time::Instant::now() >= until
                && !results.endings.values().all(|it| it.is_pass() || it.is_failure())
            {
                results.void.get_or_insert_with(|| OUT_OF_TIME.into());
            }
            bar.inc(1);
            Ok(results)
        })
    }

    /// Those of `tests` that do not pass on the unedited code either.
    fn failing_unedited<'t>(
        &mut self,
        tests: impl Iterator<Item = &'t String>,
        is_fresh: bool,
    ) -> Result<BTreeSet<String>> {
        let tests = BTreeSet::from_iter(tests);
        let tests = Vec::from_iter(
            self.on.session.first.order.iter().filter(|id| tests.contains(id)).cloned(),
        );
        let trial = self.on.trial("edits", Tree::CURRENT, &tests);
        let control = self
            .on
            .session
            .runtime
            .run(&Trial { shared: trial.shared.filter(|_| !is_fresh), ..trial })?;
        let broken = control.endings.into_iter().filter(|(_, it)| it.is_failure());
        let (broken, endings): (BTreeSet<_>, Vec<_>) = broken.unzip();
        self.doubts.extend(endings.iter().find_map(why_untried).filter(|_| !is_fresh));
        Ok(broken)
    }

    fn confirm(&mut self, mut survivors: Vec<&Tried<'_>>) -> Result<Vec<UncheckedLine>> {
        let (session, functions) = (self.on.session, self.on.functions);
        // One for each place, and none for the undoing of a change that has a finer one.
        let mut places = BTreeSet::new();
        survivors.sort_by_key(|it| (it.edit.kind, it.edit.line != it.edit.place));
        survivors.retain(|it| {
            let is_coarse = it.edit.kind == Kind::Undo
                && places.iter().any(|(function, _)| *function == it.edit.function);
            !is_coarse && places.insert((it.edit.function, it.edit.place))
        });
        // Each function gets its first before any gets a second.
        let turn = |at: usize| {
            survivors[..at]
                .iter()
                .filter(|it| it.edit.function == survivors[at].edit.function)
                .count()
        };
        let mut order = Vec::from_iter(0..survivors.len());
        order.sort_by_key(|&at| turn(at));
        let mut waiting = Vec::from_iter(order.into_iter().map(|at| survivors[at]));

        let passed = session
            .first
            .order
            .iter()
            .filter(|id| session.first.endings.get(*id).is_some_and(Ending::is_pass));
        let (passed, mut found) = (Vec::from_iter(passed.cloned()), Vec::new());
        while found.len() < MOST_SHOWN && !waiting.is_empty() {
            if self.on.time_left() < session.first.timing.whole.mul_f64(0.8) {
                self.doubts.push(format!(
                    "{OUT_OF_TIME} before {} could be confirmed",
                    count(waiting.len(), "line")
                ));
                return Ok(found);
            }
            let batch = Vec::from_iter(
                waiting.drain(..(MOST_SHOWN - found.len()).min(waiting.len()).min(self.on.lanes())),
            );
            let says =
                format!("all selected tests on {} of caveat's own", count(batch.len(), "edit"));
            let results = self.on.each(&batch, batch.len(), |lane, tried| {
                let mutant = self.mutant(tried.edit);
                let says = Some(&*says).filter(|_| lane == 0);
                session.runtime.run(&Trial {
                    says,
                    edit: Some(&mutant),
                    shared: None,
                    ..self.on.trial("edits", Tree::CURRENT.numbered(lane), &passed)
                })
            })?;
            for (Tried { edit, tests }, results) in batch.into_iter().zip(results) {
                let failing = Vec::from_iter(
                    passed
                        .iter()
                        .filter(|id| results.endings.get(*id).is_some_and(Ending::is_failure)),
                );
                if results.cut.is_some() || results.void.is_some() {
                    self.doubts.extend(failing.is_empty().then(|| OUT_OF_TIME.into()));
                } else if !failing.iter().any(|id| tests.contains(id))
                    && self.failing_unedited(failing.iter().copied(), true)?.len() == failing.len()
                {
                    found.push(UncheckedLine {
                        path: self.on.files[functions[edit.function].file].change.path.clone(),
                        line: edit.line,
                        edit: edit.says.clone(),
                        tests: self.runners(edit),
                    });
                }
            }
        }
        if !waiting.is_empty() {
            self.minor_doubts.push(format!(
                "{} that no test seems to check went unconfirmed",
                count(waiting.len(), "more line")
            ));
        }
        Ok(found)
    }

    /// How many tests run its line. Fewer may get into the body of a condition.
    fn runners(&self, edit: &Edit) -> usize {
        let file = self.on.functions[edit.function].file;
        let condition =
            self.on.files[file].statement_at(edit.line).filter(|_| edit.kind == Kind::Condition);
        let lines = condition.map_or(&edit.shown_by, |it| &it.shown_by);
        let tests = tests_of(&self.on.session.first, file, lines);
        BTreeSet::from_iter(tests.into_iter().map(|id| without_parameters(id))).len()
    }

    fn mutant(&self, edit: &Edit) -> Mutant {
        let file = &self.on.files[self.on.functions[edit.function].file];
        Mutant {
            path: file.change.path.clone(),
            source: edit.apply(&file.new),
            stops_at_failure: false,
        }
    }
}
