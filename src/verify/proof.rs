//! What the change's own tests show: the new ones on the old code, and the old ones on the new.

use std::collections::{BTreeMap, BTreeSet};

use super::classify::quote;
use super::launch::Stage;
use super::report::{Ending, around, within};
use super::session::Session;
use super::site;
use crate::capture::Snapshot;
use crate::error::Result;
use crate::packet::{Check, NotWorkedOut, Run, RunClass, TestChange, Tests, Verification};
use crate::path::RepoPath;
use crate::words::some_of;

/// What was found, and the reasons why that may not be all.
pub struct Doubted<T> {
    pub found: Vec<T>,
    pub doubts: Vec<String>,
}

impl<T> Default for Doubted<T> {
    fn default() -> Self {
        Self { found: Vec::new(), doubts: Vec::new() }
    }
}

impl<T> Doubted<T> {
    /// The list for the packet, where an empty one means that it was worked out.
    pub fn settle(mut self, check: Check, ran: &mut Verification) -> Option<Vec<T>> {
        if self.doubts.is_empty() {
            return Some(self.found);
        }
        self.doubts.sort();
        self.doubts.dedup();
        ran.not_worked_out.push(NotWorkedOut { check, why: some_of(&self.doubts, 2) });
        Some(self.found).filter(|found| !found.is_empty())
    }
}

/// How a test function ended, over all its parameters.
enum Showing {
    Passes,
    Fails,
    /// Skipped, or no test to the runner.
    Nothing,
    Unknown(String),
}

type Showings = BTreeMap<String, Showing>;

impl Session<'_> {
    /// Must come after every run at the base, whose copy it alters.
    pub(super) fn weigh_tests(&mut self, tests: &Tests, runs: &[Run]) -> Result<()> {
        let ids = |changes: &[TestChange]| -> BTreeSet<&str> {
            let edited = tests.edited.iter().filter(|test| changes.contains(&test.change));
            edited.map(|test| test.id.as_str()).collect()
        };
        let name = |id: &'_ str| id.rsplit("::").next().unwrap_or(id).to_owned();
        let removed: BTreeSet<_> = ids(&[TestChange::Removed]).into_iter().map(name).collect();
        let mut new = ids(&[TestChange::Added]);
        new.retain(|id| !removed.contains(&name(id))); // It has only moved.
        let old = ids(&[TestChange::Removed, TestChange::Skipped, TestChange::Edited]);

        let (mut passing, mut failing) = (Doubted::default(), Doubted::default());
        if self.snapshot.base.is_none() {
            passing.doubts.push(site::NO_BASE.into());
            failing.doubts.push(site::NO_BASE.into());
        } else {
            // A test that failed before says nothing by failing now.
            let before = self.show(Stage::OldOnOld, old)?;
            let were_passing = pick(&before, |it| matches!(it, Showing::Passes), &mut failing);
            let after = self.show(Stage::OldOnNew, were_passing.iter().map(String::as_str))?;
            failing.found = pick(&after, |it| matches!(it, Showing::Fails), &mut failing);

            let now_passing = passing_now(&new, runs, &mut passing);
            let at_base = self.show(Stage::NewOnOld, now_passing)?;
            passing.found = pick(&at_base, |it| matches!(it, Showing::Passes), &mut passing);
            self.ran.new_tests_failing_at_base =
                pick(&at_base, |it| matches!(it, Showing::Fails), &mut passing);
        }
        let ran = &mut self.ran;
        ran.new_tests_passing_at_base = passing.settle(Check::NewTestsPassingAtBase, ran);
        ran.old_tests_failing_now = failing.settle(Check::OldTestsFailingNow, ran);
        Ok(())
    }

    /// Runs tests in the copy of the base, with the files that `stage` wants from the change.
    fn show<'t>(
        &mut self,
        stage: Stage,
        tests: impl IntoIterator<Item = &'t str>,
    ) -> Result<Showings> {
        let by_folder = self.by_folder(tests);
        let mixed = if by_folder.is_empty() { Ok(()) } else { self.mix(stage) };
        let mut showings = Showings::new();
        for (folder, wanted) in by_folder {
            let results = match &mixed {
                Ok(()) => self.run_in_copy(stage, &folder, wanted.clone())?,
                Err(why) => Err(why.clone()),
            };
            for id in wanted {
                let showing = match &results {
                    Ok(results) => {
                        let endings = within(&results.endings, &id).map(|(_, ending)| ending);
                        showing(endings, &results.lacks, self.snapshot)
                    }
                    Err(why) => Showing::Unknown(why.clone()),
                };
                showings.insert(id, showing);
            }
        }
        Ok(showings)
    }

    fn mix(&mut self, stage: Stage) -> Result<(), String> {
        let project = self.project;
        let is_of_tests = |path: &RepoPath| {
            project.is_test_code(path) || project.suite_of(path).config.as_ref() == Some(path)
        };
        let mut paths = site::differing_from_base(self.workspace, self.snapshot);
        paths.retain(|path| match stage {
            Stage::NewOnOld => is_of_tests(path),
            Stage::OldOnNew => !is_of_tests(path),
            _ => false,
        });
        self.copy_base();
        let Some(Ok(base)) = &mut self.base else { return Ok(()) };
        base.overlay(&self.now, &paths).map_err(|failure| failure.message)
    }
}

fn showing<'e>(
    endings: impl Iterator<Item = &'e Ending>,
    lacks: &[RepoPath],
    snapshot: &Snapshot,
) -> Showing {
    // A module that only one side of the change has is no package that was never installed.
    let is_changed = |module: &str| {
        let name = module.rsplit('.').next().unwrap_or(module);
        let mut parts = snapshot.selected.iter().flat_map(|it| it.path.split('/'));
        parts.any(|part| part.trim_end_matches(".py") == name)
    };
    // Runners and their plugins look for `.git`, whatever the test does.
    let lacks: Vec<_> = lacks.iter().filter(|it| it.as_str() != ".git").collect();
    let mut showing = Showing::Nothing;
    for ending in endings {
        match ending {
            Ending::Failed(_) | Ending::Unloaded(_) if !lacks.is_empty() => {
                showing = Showing::Unknown(format!("the copy lacks {}", some_of(&lacks, 2)));
            }
            Ending::Failed(fault) | Ending::Unloaded(fault)
                if fault.missing.as_deref().is_some_and(|it| !is_changed(it)) =>
            {
                showing = Showing::Unknown(quote(fault));
            }
            Ending::Failed(_) | Ending::Unloaded(_) => return Showing::Fails,
            Ending::Stopped(why) | Ending::NotStarted(why) => {
                showing = Showing::Unknown(why.clone());
            }
            Ending::Passed if matches!(showing, Showing::Nothing) => showing = Showing::Passes,
            Ending::Passed | Ending::Skipped | Ending::Absent => {}
        }
    }
    showing
}

/// The tests whose showing is wanted. One that is unknown adds a doubt to `answer`.
fn pick(
    showings: &Showings,
    is_wanted: fn(&Showing) -> bool,
    answer: &mut Doubted<String>,
) -> Vec<String> {
    answer.doubts.extend(showings.values().filter_map(|showing| match showing {
        Showing::Unknown(why) => Some(why.clone()),
        Showing::Passes | Showing::Fails | Showing::Nothing => None,
    }));
    showings.iter().filter(|(_, it)| is_wanted(it)).map(|(id, _)| id.clone()).collect()
}

/// Those of `tests` that pass with the change. The others show nothing, whatever they do without.
fn passing_now<'t>(
    tests: &BTreeSet<&'t str>,
    runs: &[Run],
    answer: &mut Doubted<String>,
) -> Vec<&'t str> {
    // The class that most needs attention, among a test's parameters.
    let mut worst: BTreeMap<&str, RunClass> = BTreeMap::new();
    for run in runs.iter().filter(|run| run.class != RunClass::Skipped) {
        if let Some(test) = around(&run.id).find_map(|id| tests.get(id)) {
            worst.entry(test).and_modify(|it| *it = run.class.min(*it)).or_insert(run.class);
        }
    }
    let is_unheard = |class| matches!(class, RunClass::HarnessError | RunClass::Environment);
    let unheard: BTreeSet<_> =
        runs.iter().filter(|run| is_unheard(run.class)).map(|run| run.id.as_str()).collect();
    for test in tests {
        if worst.get(test).is_some_and(|class| is_unheard(*class))
            || around(test).any(|id| unheard.contains(id))
        {
            answer.doubts.push(format!("{test} could not be run"));
        }
    }
    worst.into_iter().filter(|(_, class)| *class == RunClass::Passed).map(|(id, _)| id).collect()
}
