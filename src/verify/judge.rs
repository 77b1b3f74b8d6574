//! Makes the further runs that it takes to class the failures of a run.
//!
//! A failure is excused only after the same tests, in the same order, have run on both sides: a test
//! may need the one before it, and a change may let one test spoil the next.

use std::collections::BTreeSet;
use std::time::Duration;

use super::classify::{Classed, Classes, classify, fail_alike, is_refusal};
use super::session::{Session, collection_of};
use crate::error::Result;
use crate::packet::digest::grouped;
use crate::packet::{RunClass, TestChange};
use crate::runtime::{
    Cause, Earlier, Ending, Limits, Results, Tests, Tree, Trial, around, file_of, within,
};
use crate::words::count;

const RERUNS: u32 = 2;
/// So many failures are always run again. Of more, a sample is, unless they are quick.
const FEW: usize = 5;
const MOST_CAUSES_SAMPLED: usize = 3;
const QUICK: Duration = Duration::from_millis(500);
/// A test that fails early may take much longer at the base, where it passes.
const SLACK: Duration = Duration::from_secs(12);
/// The tests that were left out run before a failure if they would take no longer than this.
const TIME_FOR_EARLIER_TESTS: Duration = Duration::from_secs(10);

struct Judge<'s, 'a> {
    session: &'s mut Session<'a>,
    now: &'s Results,
    limits: Limits,
    reruns: u32,
    classes: Classes,
}

/// Classes those tests of `now` that `is_wanted`.
pub fn judge(
    session: &mut Session<'_>,
    now: &Results,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Classes> {
    let endings = Vec::from_iter(now.endings.iter().filter(|(id, _)| is_wanted(id)));
    if let Some(why) = &now.void {
        let void = |(id, _): (&String, _)| {
            (id.clone(), Classed::new(RunClass::Environment, why.clone(), false))
        };
        return Ok(endings.into_iter().map(void).collect());
    }
    let classes = endings.iter().map(|(id, ending)| ((*id).clone(), classify(ending, Err(""))));
    let (limits, reruns) =
        (now.timing.limits(SLACK), session.options.settings.reruns.unwrap_or(RERUNS));
    let mut judge = Judge { session, now, limits, reruns, classes: classes.collect() };
    let ids = |is_picked: fn(&Ending) -> bool| {
        Vec::from_iter(endings.iter().filter(|(_, it)| is_picked(it)).map(|(id, _)| (*id).clone()))
    };
    if !now.is_mute {
        judge.failures(ids(Ending::is_failure))?;
        judge.skips(ids(|ending| matches!(ending, Ending::Skipped(Some(_)))))?;
    }
    Ok(judge.classes)
}

impl Judge<'_, '_> {
    fn failures(&mut self, mut failing: Vec<String>) -> Result<()> {
        let now = self.now;
        let flaky = self.flaky(Tree::Working, now, &failing, self.reruns)?;
        self.excuse(
            &flaky,
            RunClass::Nondeterministic,
            "it passed when the same tests were run again",
        );
        failing.retain(|id| !flaky.contains(id));

        let says = format!("{} at the base, after the same tests", count(failing.len(), "failure"));
        let base = self.run(Tree::BASE, Tests::Exactly(&up_to(now, &failing)), Some(&says))?;
        for id in &failing {
            self.compare(id, &now.endings[id], &base);
        }
        let is_old = |id: &&String| {
            self.classes.get(*id).is_some_and(|it| it.class == RunClass::ExistingFailure)
        };
        let mut old = Vec::from_iter(failing.iter().filter(is_old).cloned());
        let flaky = self.flaky(Tree::BASE, &base, &old, self.reruns.min(1))?;
        self.excuse(&flaky, RunClass::Nondeterministic, "at the base it failed and then passed");
        old.retain(|id| !flaky.contains(id));

        let dependent = self.after_earlier_tests(&old)?;
        old.retain(|id| !dependent.contains(id));
        self.new_after_earlier_tests(&failing)?;
        self.rule_out_the_copy(&old, &base)?;
        self.session.doubt_existing_failures(&mut self.classes, now, &base);
        Ok(())
    }

    fn compare(&mut self, id: &String, ending: &Ending, base: &Results) {
        // A file that no longer loads stands for the tests that it had.
        let mut olds: Vec<_> = within(&base.endings, id).collect();
        // If they ran, it was only its tear-down that failed.
        if olds.iter().any(|(test, _)| *test != id && self.now.endings.contains_key(*test)) {
            olds = vec![base.endings.get_key_value(id).unwrap_or((id, &Ending::Passed))];
        }
        let is_new = matches!(ending, Ending::Failed(_))
            && self.session.has_changed(id, TestChange::Added)
            && matches!(olds[..], [(_, Ending::Unloaded(_))]);
        if olds.is_empty() || is_new {
            olds = vec![(id, &Ending::Absent)];
        }
        self.classes.remove(id);
        for (id, old) in olds {
            let classed = match ending.fault() {
                Some(fault)
                    if self.session.runtime.works_in_a_copy()
                        && is_refusal(fault)
                        && !old.is_pass() =>
                {
                    Classed::of(
                        RunClass::Environment,
                        fault,
                        "it ran in a copy of the commit, and may write only there",
                    )
                }
                _ => classify(ending, base.void.as_deref().map_or(Ok(old), Err)),
            };
            self.classes.insert(id.clone(), classed);
        }
    }

    /// Those of the `failing` tests in `first` that pass when they are run again in the same order.
    /// They are first run alone, which is quick: what fails in the same way there is steady.
    fn flaky(
        &mut self,
        tree: Tree,
        first: &Results,
        failing: &[String],
        times: u32,
    ) -> Result<BTreeSet<String>> {
        let can_repeat = |id: &&String| matches!(first.endings.get(*id), Some(Ending::Failed(faults)) if faults[0].cause != Cause::Hang);
        let failing = Vec::from_iter(failing.iter().filter(can_repeat).cloned());
        let sample = sample(first, &failing);
        let collection = collection_of(&sample);
        let part = if sample.len() < failing.len() {
            format!("{} of ", sample.len())
        } else {
            String::new()
        };
        let says = format!("{part}{} again", count(failing.len(), "failure"));
        let mut is_steady = true;
        for time in 0..if sample.len() < failing.len() { times.min(1) } else { times } {
            let trial = Trial::new("rerun", tree, Tests::Exactly(&sample));
            let says = Some(&*says).filter(|_| time == 0 && tree == Tree::Working);
            let alone = self.session.run(&Trial {
                says,
                shared: Some(&collection),
                limits: self.limits,
                ..trial
            })?;
            is_steady = sample.iter().all(|id| {
                alone.endings.get(id).is_some_and(|it| fail_alike(&first.endings[id], it))
            });
            if !is_steady {
                break;
            }
        }
        let (mut suspects, mut flaky) =
            (if is_steady { Vec::new() } else { failing }, BTreeSet::new());
        for _ in 0..times {
            let says =
                Some("the same tests again, in the same order").filter(|_| tree == Tree::Working);
            let again = self.run(tree, Tests::Exactly(&up_to(first, &suspects)), says)?;
            flaky.extend(
                suspects.extract_if(.., |id| again.endings.get(id).is_some_and(Ending::is_pass)),
            );
        }
        Ok(flaky)
    }

    /// A test that fails on both sides may only need one that the selection left out. Classes those,
    /// and says which they are.
    fn after_earlier_tests(&mut self, old: &[String]) -> Result<Vec<String>> {
        let now = self.now;
        if now.left_out == 0 {
            return Ok(Vec::new());
        }
        let time = now.timing.share(now.left_out, now.order.len());
        let is_quick = time <= TIME_FOR_EARLIER_TESTS.max(now.timing.whole);
        for earlier in [Earlier::All, Earlier::File].into_iter().skip(usize::from(!is_quick)) {
            let limits = Limits {
                whole: Some((TIME_FOR_EARLIER_TESTS + now.timing.whole) * 2),
                ..self.limits
            };
            let says = Some("the failures at the base, after the tests that were left out");
            let trial = Trial::new("base", Tree::BASE, Tests::After(old, earlier));
            let base = self.session.run(&Trial { says, limits, ..trial })?;
            if earlier == Earlier::All
                && old.iter().any(|id| matches!(base.endings.get(id), Some(Ending::Stopped(_))))
            {
                continue;
            }
            let passes = |id: &&String| base.endings.get(*id).is_some_and(Ending::is_pass);
            let dependent = Vec::from_iter(old.iter().filter(passes).cloned());
            self.again_after(&dependent, earlier, Some(&base))?;
            return Ok(dependent);
        }
        Ok(Vec::new())
    }

    /// A new test has no base to tell that it needs another of its file.
    fn new_after_earlier_tests(&mut self, failing: &[String]) -> Result<()> {
        let is_new = |id: &&String| {
            matches!(&self.now.endings[*id], Ending::Failed(faults) if faults[0].cause == Cause::Exception)
                && self.session.has_changed(id, TestChange::Added)
                && !self.session.selects_all_of(&file_of(id))
        };
        self.again_after(
            &Vec::from_iter(failing.iter().filter(is_new).cloned()),
            Earlier::File,
            None,
        )
    }

    fn again_after(
        &mut self,
        tests: &[String],
        earlier: Earlier,
        base: Option<&Results>,
    ) -> Result<()> {
        let says = Some("the failures after the tests that were left out");
        let again = self.run(Tree::Working, Tests::After(tests, earlier), says)?;
        for (id, ending) in tests.iter().filter_map(|id| again.endings.get_key_value(id)) {
            if ending.is_pass() {
                let detail = "it needs an earlier test that was not selected".into();
                self.classes.insert(id.clone(), Classed::new(RunClass::Passed, detail, true));
            } else if let Some(base) = base {
                self.compare(id, ending, base);
            }
        }
        Ok(())
    }

    /// A test that fails differently at the base may do so for being in a copy, as when it reads a
    /// file beside the repository. Then the current code in a copy does not fail as it does at home.
    fn rule_out_the_copy(&mut self, old: &[String], base: &Results) -> Result<()> {
        let now = self.now;
        let is_like = |id: &String, other: &Results| {
            other.endings.get(id).is_some_and(|it| fail_alike(&now.endings[id], it))
        };
        let differing = Vec::from_iter(old.iter().filter(|id| !is_like(id, base)).cloned());
        let control = self.run(Tree::CURRENT, Tests::Exactly(&up_to(now, &differing)), None)?;
        let unlike = differing.into_iter().filter(|id| !is_like(id, &control)).collect();
        let remark =
            "it fails differently in a copy, of either side, so the base cannot be compared";
        self.excuse(&unlike, RunClass::Unclassified, remark);
        Ok(())
    }

    /// A test that ran at the base and is skipped now, or expected to fail, has stopped checking anything.
    fn skips(&mut self, mut skipped: Vec<String>) -> Result<()> {
        skipped.retain(|id| !self.session.has_changed(id, TestChange::Added));
        let collection = collection_of(&skipped);
        let trial = Trial::new("base", Tree::BASE, Tests::Exactly(&skipped));
        let base =
            self.session.run(&Trial { shared: Some(&collection), limits: self.limits, ..trial })?;
        for id in skipped.iter().filter(|_| base.void.is_none()) {
            let Ending::Skipped(Some(why)) = &self.now.endings[id] else { continue };
            let why = why.lines().next().unwrap_or("no reason is given");
            let is_meant = self.session.has_changed(id, TestChange::Skipped)
                || (self.session.changes_tests_around(&file_of(id)) && !why.contains("import"));
            let class = if is_meant { RunClass::Skipped } else { RunClass::Regression };
            let passed = Vec::from_iter(
                within(&base.endings, id)
                    .filter(|(id, it)| it.is_pass() && !base.observed.lucky.contains(*id)),
            );
            if !passed.is_empty() {
                self.classes.remove(id);
            }
            for (id, _) in passed {
                let detail = format!("it passes at the base, and is skipped now: {why}");
                self.classes.insert(id.clone(), Classed::new(class, detail, true));
            }
        }
        Ok(())
    }

    fn run(&mut self, tree: Tree, tests: Tests<'_>, says: Option<&str>) -> Result<Results> {
        let name = if tree == Tree::Working { "rerun" } else { "base" };
        self.session.run(&Trial { says, limits: self.limits, ..Trial::new(name, tree, tests) })
    }

    fn excuse(&mut self, tests: &BTreeSet<String>, class: RunClass, remark: &str) {
        for (id, fault) in
            tests.iter().filter_map(|id| Some((id, self.now.endings.get(id)?.fault()?)))
        {
            let has_passed = class == RunClass::Nondeterministic;
            self.classes
                .insert(id.clone(), Classed { has_passed, ..Classed::of(class, fault, remark) });
        }
    }
}

/// The tests of `run` in their order, as far as the last of `tests`, and those that it never collected.
fn up_to(run: &Results, tests: &[String]) -> Vec<String> {
    let wanted = BTreeSet::from_iter(tests.iter().map(String::as_str));
    let last = run.order.iter().rposition(|id| around(id).any(|it| wanted.contains(it)));
    let before = &run.order[..last.map_or(0, |last| last + 1)];
    let collected = BTreeSet::from_iter(before);
    before.iter().chain(tests.iter().filter(|id| !collected.contains(id))).cloned().collect()
}

/// Many failures mostly have one cause. The rarest causes are the likeliest to be chance.
fn sample(run: &Results, failing: &[String]) -> Vec<String> {
    if failing.len() <= FEW || run.timing.share(failing.len(), run.order.len()) <= QUICK {
        return failing.to_vec();
    }
    let mut causes =
        grouped(failing, |id| run.endings[*id].fault().map(|it| (it.kind(), it.line.as_str())));
    causes.sort_by_key(|(_, tests)| tests.len());
    causes.iter().take(MOST_CAUSES_SAMPLED).map(|(_, tests)| tests[0].clone()).collect()
}
