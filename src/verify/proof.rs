//! What the change's own tests show: the new ones on the old code, and the old ones on the new.
//!
//! Nobody has run either mixture, so both are confined. A failure there counts only if the same
//! tests pass on their own code under the same confinement.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::classify::Classes;
use super::classify::is_refusal;
use super::doubted::Doubted;
use super::session::{Session, collection_of};
use crate::capture::Input;
use crate::error::Result;
use crate::packet::{Change, Check, DefinitionKind, Edit, RunClass, SymbolChange, TestChange};
use crate::project::is_conftest;
use crate::runtime::{
    Confinement, Earlier, Ending, Fault, NO_BASE, Results, Tests, Tree, Trial, around, file_of,
    within,
};
use crate::text::{decode, words_in};
use crate::words::{count, without_parameters};

/// On top of what the first run's tests took. A new test for an endless loop never ends on the old code.
const SLACK: Duration = Duration::from_secs(4);

/// How a test function ended, over all its parameters.
#[derive(Clone)]
enum Showing {
    Passes,
    /// If only for want of a name that the change adds, that shows nothing of what the name does.
    Fails {
        for_a_name: bool,
    },
    /// Skipped, or no test to the runner.
    Nothing,
    Unknown(String),
}

type Showings = BTreeMap<String, Showing>;

impl Session<'_> {
    /// `support` are the changes that go with the tests.
    pub(super) fn weigh_tests(&mut self, classes: &Classes, support: &[&Change]) -> Result<()> {
        let (mut passing, mut failing) = (Doubted::default(), Doubted::default());
        if self.snapshot.base.is_none() {
            (passing, failing) = (Doubted::unknown(NO_BASE), Doubted::unknown(NO_BASE));
        } else {
            let old = self.old_tests(classes, support);
            let says = format!("{} on the new code", count(old.len(), "old test"));
            let old = self.mix(Tree::OLD_TESTS_ON_NEW_CODE, Tree::BASE, &old, &says)?;
            failing.found = pick(&old, |it| matches!(it, Showing::Fails { .. }), &mut failing);

            let new = passing_now(&self.new_tests(), classes, &mut passing);
            let says = format!("{} on the old code", count(new.len(), "new test"));
            let new = self.mix(Tree::NEW_TESTS_ON_OLD_CODE, Tree::CURRENT, &new, &says)?;
            passing.found = pick(&new, |it| matches!(it, Showing::Passes), &mut passing);
            self.ran.new_tests_failing_at_base =
                pick(&new, |it| matches!(it, Showing::Fails { .. }), &mut passing);
            self.ran.new_tests_needing_new_names =
                pick(&new, |it| matches!(it, Showing::Fails { for_a_name: true }), &mut passing);
        }
        let ran = &mut self.ran;
        ran.new_tests_passing_at_base = passing.settle(Check::NewTestsPassingAtBase, ran);
        ran.old_tests_failing_now = failing.settle(Check::OldTestsFailingNow, ran);
        Ok(())
    }

    fn edited(&self, changes: &[TestChange]) -> BTreeSet<&str> {
        let edited = self.impact.tests.edited.iter().filter(|test| changes.contains(&test.change));
        edited.map(|test| test.id.as_str()).collect()
    }

    fn new_tests(&self) -> BTreeSet<&str> {
        let name = |id: &'_ str| id.rsplit("::").next().unwrap_or(id).to_owned();
        let removed: BTreeSet<_> =
            self.edited(&[TestChange::Removed]).into_iter().map(name).collect();
        let mut new = self.edited(&[TestChange::Added]);
        new.retain(|id| !removed.contains(&name(id))); // It has only moved.
        new
    }

    /// The tests whose expectations the change may have moved: in the test itself, or in a constant,
    /// a fixture, a helper, a golden file or a snapshot.
    fn old_tests(&self, classes: &Classes, support: &[&Change]) -> Vec<String> {
        let edited = self.edited(&[TestChange::Removed, TestChange::Skipped, TestChange::Edited]);
        let is_a_test = |change: &Change, name: &str| {
            edited.contains(&*format!("{}::{}", change.path, name.replace('.', "::")))
        };
        let moves_more = |change: &&&Change| {
            let mut others = change.symbols.iter().filter(|it| !is_a_test(change, &it.name));
            let is_inert = |change| {
                matches!(
                    change,
                    SymbolChange::Added | SymbolChange::Docstring | SymbolChange::Annotation
                )
            };
            match change.path.extension() {
                // A new fixture or conftest can stand in for an old one, or be autouse.
                Some("py") if is_conftest(&change.path) => !change.symbols.is_empty(),
                Some("py") => {
                    others.any(|it| it.kind != DefinitionKind::Import && !is_inert(it.change))
                }
                _ => matches!(change.edit, Some(Edit::Modified | Edit::Deleted)),
            }
        };
        let moved = Vec::from_iter(support.iter().filter(moves_more));
        let is_affected = |id: &str| {
            let file = file_of(id);
            moved.iter().any(|it| {
                it.path == file
                    || !self.project.is_test_file(&it.path)
                    || it.reach().any(|link| link.consumer == file)
            })
        };
        let passed = classes
            .iter()
            .filter(|(_, it)| it.class == RunClass::Passed)
            .map(|(id, _)| without_parameters(id));
        let affected =
            passed.filter(|id| is_affected(id) && !self.has_changed(id, TestChange::Added));
        let all: BTreeSet<&str> = affected.chain(edited.iter().copied()).collect();
        all.into_iter().map(str::to_owned).collect()
    }

    /// Runs `tests` in the `mixed` tree. They belong to the tree `own`.
    fn mix(&mut self, mixed: Tree, own: Tree, tests: &[String], says: &str) -> Result<Showings> {
        let mut showings = Showings::new();
        let failing = self.compare(mixed, own, Tests::Exactly(tests), Some(says), &mut showings)?;
        // What fails on its own code may need the tests before it.
        let failing = Vec::from_iter(failing.into_keys());
        let failing =
            self.compare(mixed, own, Tests::After(&failing, Earlier::File), None, &mut showings)?;

        // An old test that fails at the base even with the user's own network was broken already.
        let old = Vec::from_iter(failing.keys().filter(|_| own == Tree::BASE).cloned());
        let trial = Trial::new("base", own, Tests::After(&old, Earlier::File));
        let open = self.run(&Trial { limits: self.first.timing.limits(SLACK), ..trial })?;
        for (id, fault) in failing {
            let was_broken = within(&open.endings, &id)
                .any(|(_, it)| it.fault().is_some_and(|it| !is_refusal(it)));
            showings.insert(
                id,
                if was_broken {
                    Showing::Nothing
                } else {
                    Showing::Unknown(fails_confined(&fault))
                },
            );
        }
        Ok(showings)
    }

    /// Adds to `showings`, and gives the tests that fail in both trees.
    fn compare(
        &mut self,
        mixed: Tree,
        own: Tree,
        tests: Tests<'_>,
        says: Option<&str>,
        showings: &mut Showings,
    ) -> Result<BTreeMap<String, Fault>> {
        let results = self.run_confined(mixed, tests, says)?;
        showings.extend(tests.named().iter().map(|id| (id.clone(), self.showing(&results, id))));
        let failed = Vec::from_iter(
            tests
                .named()
                .iter()
                .filter(|id| matches!(showings[*id], Showing::Fails { .. }))
                .cloned(),
        );
        let control = self.run_confined(own, tests.naming(&failed), None)?;
        let mut failing = BTreeMap::new();
        for id in failed {
            // Some of a test's cases may have failed before, and others only now.
            let passes = |case: &String| control.endings.get(case).is_some_and(Ending::is_pass);
            let has_turned =
                within(&results.endings, &id).any(|(case, it)| it.is_failure() && passes(case));
            let fault = within(&control.endings, &id).find_map(|(_, it)| it.fault().cloned());
            match self.showing(&control, &id) {
                Showing::Passes => {}
                _ if has_turned => {}
                Showing::Fails { .. } => _ = failing.insert(id, fault.unwrap_or_default()),
                other => _ = showings.insert(id, other),
            }
        }
        Ok(failing)
    }

    fn run_confined(
        &mut self,
        tree: Tree,
        tests: Tests<'_>,
        says: Option<&str>,
    ) -> Result<Results> {
        // The experiments that follow can then use the same process.
        let own = collection_of(tests.named());
        let is_used_later = matches!(tree, Tree::NEW_TESTS_ON_OLD_CODE | Tree::CURRENT);
        let collection = self
            .shared_in(tree)
            .filter(|it| is_used_later && it.holds(&own))
            .cloned()
            .unwrap_or(own);
        self.run(&Trial {
            says,
            confinement: Confinement::WritesAndNetwork,
            limits: self.first.timing.limits(SLACK),
            shared: Some(&collection),
            ..Trial::new("mixed", tree, tests)
        })
    }

    fn lacks_a_new_name(&self, fault: &Fault) -> bool {
        let is_new = |name: &str| {
            let added = self.impact.changes.iter().flat_map(|it| &it.symbols);
            let has = |input: Option<&Input>| {
                input.is_some_and(|it| words_in(&decode(&it.bytes)).any(|word| word == name))
            };
            let mut paths = self
                .impact
                .changes
                .iter()
                .map(|it| &it.path)
                .filter(|it| !self.project.is_test_code(it));
            added
                .filter(|it| it.change <= SymbolChange::Moved || it.change == SymbolChange::Added)
                .any(|it| it.name.rsplit('.').next() == Some(name))
                || paths.any(|path| {
                    has(self.snapshot.inputs.get(path))
                        && !has(self.snapshot.base.as_ref().and_then(|it| it.get(path)))
                })
        };
        let missing =
            fault.says.split(". Did you mean").next().and_then(|it| it.rsplit('\'').nth(1));
        match fault.kind() {
            "ImportError" | "ModuleNotFoundError" | "NoReverseMatch" => true,
            "TypeError" => {
                fault.says.contains("unexpected keyword")
                    || fault.says.contains("positional argument")
            }
            "AttributeError" | "NameError" | "KeyError" => missing.is_some_and(is_new),
            _ => false,
        }
    }

    fn showing(&self, results: &Results, id: &str) -> Showing {
        // A module that only one side of the change has is no package that was never installed.
        let is_changed = |module: &str| {
            let name = module.rsplit('.').next().unwrap_or(module);
            let mut parts = self.snapshot.selected.iter().flat_map(|it| it.path.split('/'));
            parts.any(|part| part.trim_end_matches(".py") == name)
        };
        if let Some(why) = &results.void {
            return Showing::Unknown(why.clone());
        }
        let mut showing = Showing::Nothing;
        for (_, ending) in within(&results.endings, id) {
            match (ending, ending.fault()) {
                (_, Some(fault)) if fault.missing.as_deref().is_some_and(|it| !is_changed(it)) => {
                    showing = Showing::Unknown(fault.quote());
                }
                (_, Some(fault)) if self.lacks_a_new_name(fault) => {
                    showing = Showing::Fails { for_a_name: true }
                }
                (_, Some(_)) => return Showing::Fails { for_a_name: false },
                (Ending::Stopped(why) | Ending::NotStarted(why), _) => {
                    showing = Showing::Unknown(with_hint(why))
                }
                (Ending::Passed, _) if matches!(showing, Showing::Nothing) => {
                    showing = Showing::Passes
                }
                _ => {}
            }
        }
        showing
    }
}

/// Why a test says nothing, if it passes in the working tree and fails in a confined copy.
pub fn why_untried(ending: &Ending) -> Option<String> {
    match ending {
        Ending::NotStarted(why) => Some(with_hint(why)),
        _ => ending.fault().map(fails_confined),
    }
}

fn fails_confined(fault: &Fault) -> String {
    with_hint(&format!("the tests fail when confined, with {}", fault.quote()))
}

fn with_hint(why: &str) -> String {
    let signs = ["onnect", "unreachable", "OperationalError", "name resolution"];
    match signs.iter().any(|sign| why.contains(sign)) {
        true => format!("a confined run reaches only the servers in `verify.services`, and {why}"),
        false => why.to_owned(),
    }
}

/// The tests whose showing is wanted. One that is unknown adds a doubt to `answer`.
fn pick(
    showings: &Showings,
    is_wanted: fn(&Showing) -> bool,
    answer: &mut Doubted<String>,
) -> Vec<String> {
    answer.doubts.extend(showings.values().filter_map(|showing| match showing {
        Showing::Unknown(why) => Some(why.clone()),
        Showing::Passes | Showing::Fails { .. } | Showing::Nothing => None,
    }));
    showings.iter().filter(|(_, it)| is_wanted(it)).map(|(id, _)| id.clone()).collect()
}

/// Those of `tests` that pass with the change. The others show nothing, whatever they do without.
fn passing_now(
    tests: &BTreeSet<&str>,
    classes: &Classes,
    answer: &mut Doubted<String>,
) -> Vec<String> {
    // The class that most needs attention, among a test's parameters.
    let mut worst: BTreeMap<&str, RunClass> = BTreeMap::new();
    for (id, run) in classes.iter().filter(|(_, run)| run.class != RunClass::Skipped) {
        if let Some(test) = around(id).find_map(|id| tests.get(id)) {
            worst.entry(test).and_modify(|it| *it = run.class.min(*it)).or_insert(run.class);
        }
    }
    let is_unheard = |class| matches!(class, RunClass::HarnessError | RunClass::Environment);
    for test in tests {
        if worst.get(test).is_some_and(|class| is_unheard(*class))
            || around(test).any(|id| classes.get(id).is_some_and(|it| is_unheard(it.class)))
        {
            answer.doubts.push(format!("{test} could not be run"));
        }
    }
    let passing = worst.into_iter().filter(|(_, class)| *class == RunClass::Passed);
    passing.map(|(id, _)| id.to_owned()).collect()
}
