//! The order of the runs: the selected tests, their failures again, those at the base, the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::classify::{SideResult, classify, is_uncollected, needs_base, never_passed, quote};
use super::command::TestCommand;
use super::launch::{Job, Launcher, Results, Stage};
use super::report::{Ending, around, within};
use super::site::{self, Checkout};
use super::{KnownSuite, Observer, RERUNS, RunOptions, process};
use crate::capture::{Snapshot, Workspace};
use crate::error::Result;
use crate::git::CommitId;
use crate::packet::{CommandRun, Outcome, Run, RunClass, TestChange, Tests, Verification};
use crate::path::RepoPath;
use crate::project::Project;
use crate::words::split_id;

pub struct Session<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) snapshot: &'a Snapshot,
    pub(super) project: &'a Project,
    options: &'a RunOptions,
    command: TestCommand,
    launcher: Launcher<'a>,
    pub(super) now: Checkout,
    /// Copied when first needed. The error says why there is no base.
    pub(super) base: Option<Result<Checkout, String>>,
    /// The test files that run only when the runner is started in their own project's folder.
    apart: BTreeSet<RepoPath>,
    /// Why some selected test did not run to its end.
    pub cut: Option<String>,
    pub ran: Verification,
}

impl<'a> Session<'a> {
    pub fn open(
        workspace: &'a Workspace,
        snapshot: &'a Snapshot,
        project: &'a Project,
        command: TestCommand,
        options: &'a RunOptions,
    ) -> Result<Self> {
        let now = match site::commit_to_copy(workspace, snapshot) {
            Some(commit) => copy(workspace, commit, options)?,
            None => Checkout::working_tree(workspace),
        };
        Ok(Self {
            workspace,
            snapshot,
            project,
            options,
            command,
            launcher: Launcher::new(workspace, snapshot, project, options),
            now,
            base: None,
            apart: BTreeSet::new(),
            cut: None,
            ran: Verification::default(),
        })
    }

    /// Removes the copies.
    pub fn close(self) -> Verification {
        self.ran
    }

    /// Runs the selected tests, and those that are not `known`. With none selected, the latter
    /// still run around the `changed` files.
    pub fn run_focused(
        &mut self,
        tests: &Tests,
        changed: &[&RepoPath],
        known: &KnownSuite,
        observers: &[Observer],
    ) -> Result<Vec<Run>> {
        let mut by_folder = self.by_folder(tests.selected.iter().map(|test| test.id.as_str()));
        if by_folder.is_empty() && tests.total > 0 {
            by_folder.extend(changed.iter().map(|path| (self.folder_of(path), Vec::new())));
        }
        let mut runs = BTreeMap::new();
        for (folder, wanted) in &by_folder {
            runs.extend(self.run_selected(folder, wanted, Some(known), observers, tests)?);
        }

        // A nested project's tests may need its own settings, or be collected only in its folder.
        let selected: BTreeSet<&str> = tests.selected.iter().map(|it| it.id.as_str()).collect();
        let mut doubtful = BTreeSet::new();
        runs.retain(|id, run| {
            let (file, folders) = (file_of(id), &self.launcher.folders);
            let (outer, inner) = (folders.outermost(&file), folders.innermost(&file));
            let has_settings = self.project.suite_of(&file).root != *outer;
            let is_doubtful =
                inner != outer && (is_uncollected(run) || (has_settings && never_passed(run)));
            if is_doubtful && around(id).any(|id| selected.contains(id)) {
                doubtful.insert(id.clone());
            }
            !is_doubtful
        });
        self.apart = doubtful.iter().map(|id| file_of(id)).collect();
        for (folder, wanted) in &self.by_folder(doubtful.iter().map(String::as_str)) {
            runs.extend(self.run_selected(folder, wanted, None, observers, tests)?);
        }
        Ok(runs.into_values().collect())
    }

    /// Gives the runs by their ids.
    fn run_selected(
        &mut self,
        folder: &RepoPath,
        wanted: &[String],
        known: Option<&KnownSuite>,
        observers: &[Observer],
        tests: &Tests,
    ) -> Result<BTreeMap<String, Run>> {
        let job = Job::new(Stage::Focused, &self.command, &self.now, folder, wanted);
        let mut results = self.launcher.run(Job { known, observers, ..job })?;
        // The runner was only asked whether it has more tests than caveat knows of.
        results.endings.remove("");
        if wanted.is_empty() && results.endings.is_empty() {
            return Ok(BTreeMap::new());
        }
        self.ran.focused.append(&mut results.commands);
        let strayed = results.strayed.as_ref().map(|file| format!("the run imported {file}"));
        self.cut = self.cut.take().or(results.cut.take()).or(strayed);
        let runs = self.judge(folder, results, tests)?;
        Ok(runs.into_iter().map(|run| (run.id.clone(), run)).collect())
    }

    /// The tests by the folder that the runner is started in for them.
    pub(super) fn by_folder<'t>(
        &self,
        tests: impl IntoIterator<Item = &'t str>,
    ) -> BTreeMap<RepoPath, Vec<String>> {
        let mut by_folder: BTreeMap<RepoPath, Vec<String>> = BTreeMap::new();
        for id in tests {
            by_folder.entry(self.folder_of(&file_of(id))).or_default().push(id.to_owned());
        }
        by_folder
    }

    fn folder_of(&self, file: &RepoPath) -> RepoPath {
        match self.apart.contains(file) {
            true => self.launcher.folders.innermost(file).clone(),
            false => self.launcher.folders.outermost(file).clone(),
        }
    }

    /// Runs the gate, and gives the tests that failed in it and that were not selected.
    pub fn run_gate(&mut self, tests: &Tests, focused: &[Run]) -> Result<Vec<Run>> {
        let (root, lines) = (RepoPath::root(), self.options.settings.gate.as_slice());
        if !self.options.full {
            let not_run = |line: &String| CommandRun {
                command: line.clone(),
                outcome: Outcome::NotRun,
                log: None,
            };
            self.ran.gate = lines.iter().map(not_run).collect();
            return Ok(Vec::new());
        }
        let gate: Vec<_> = match lines {
            [] => tests.projects.iter().map(|it| (self.command.clone(), &it.root)).collect(),
            lines => lines.iter().map(|line| (TestCommand::shell(line), &root)).collect(),
        };
        let selected: BTreeSet<&str> = tests.selected.iter().map(|it| it.id.as_str()).collect();
        let seen: BTreeSet<&str> = focused.iter().flat_map(|run| around(&run.id)).collect();
        let mut outside: BTreeMap<&RepoPath, Results> = BTreeMap::new();
        for (command, project) in &gate {
            let job = Job::new(Stage::Gate, command, &self.now, project, &[]);
            let results = self.launcher.run(job)?;
            self.ran.gate.extend(results.commands);
            for (id, ending) in results.endings {
                let is_known = seen.contains(&*id) || around(&id).any(|it| selected.contains(it));
                if needs_base(&ending) && !is_known && !id.is_empty() {
                    let roots = || tests.projects.iter().map(|project| &project.root);
                    let project = around(&id).find_map(|it| roots().find(|root| ***root == *it));
                    let failures = outside.entry(project.unwrap_or(&root)).or_default();
                    failures.lacks.clone_from(&results.lacks);
                    failures.endings.insert(id, ending);
                }
            }
        }
        let mut runs = Vec::new();
        for (project, failures) in outside {
            runs.extend(self.judge(project, failures, tests)?);
        }
        for run in &mut runs {
            // A test that was failing anyway is not one that the selection should have found.
            if !matches!(run.class, RunClass::ExistingFailure | RunClass::Environment) {
                self.ran.missed.push(run.id.clone());
            }
            run.detail = run.detail.take().map(|detail| format!("in the gate only: {detail}"));
        }
        self.ran.missed.sort();
        Ok(runs)
    }

    /// Classes each of the results, with as many more runs as that takes.
    fn judge(&mut self, folder: &RepoPath, now: Results, tests: &Tests) -> Result<Vec<Run>> {
        let reruns = self.options.settings.reruns.unwrap_or(RERUNS);
        let unsteady = self.unsteady(Stage::Rerun, folder, &now, reruns)?;
        let failing = (now.endings.iter())
            .filter(|(id, ending)| needs_base(ending) && !unsteady.contains(*id) && !now.is_mute);
        let base =
            self.run_in_copy(Stage::Base, folder, failing.map(|(id, _)| id.clone()).collect())?;
        let unsteady_at_base = match &base {
            Ok(base) => self.unsteady(Stage::Base, folder, base, reruns.min(1))?,
            Err(_) => BTreeSet::new(),
        };
        let added = tests.edited.iter().filter(|test| test.change == TestChange::Added);
        let added: BTreeSet<&str> = added.map(|test| test.id.as_str()).collect();

        let mut runs = Vec::new();
        for (id, ending) in &now.endings {
            let mut add =
                |id: &String, (class, detail)| runs.push(Run { id: id.clone(), class, detail });
            let side = SideResult { ending, lacks: &now.lacks };
            if let Some(file) = &now.strayed {
                let detail = format!("the run imported {file}, which is in another checkout");
                add(id, (RunClass::Environment, Some(detail)));
            } else if let Ending::Failed(fault) = ending
                && (unsteady.contains(id) || unsteady_at_base.contains(id))
            {
                let how = match unsteady.contains(id) {
                    true => "it passed when the failures were run again",
                    false => "at the base it failed and then passed",
                };
                add(id, (RunClass::Nondeterministic, Some(format!("{}; {how}", quote(fault)))));
            } else {
                match &base {
                    Err(why) => add(id, classify(side, Err(why))),
                    Ok(base) => {
                        // A file that no longer loads stands for the tests that it had.
                        let mut olds: Vec<_> = within(&base.endings, id).collect();
                        let is_new = matches!(ending, Ending::Failed(_))
                            && around(id).any(|it| added.contains(it))
                            && matches!(olds[..], [(_, Ending::Unloaded(_))]);
                        if olds.is_empty() || is_new || !needs_base(ending) {
                            olds = vec![(id, &Ending::Absent)];
                        }
                        for (id, ending) in olds {
                            add(id, classify(side, Ok(SideResult { ending, lacks: &base.lacks })));
                        }
                    }
                }
            }
        }
        Ok(runs)
    }

    /// The failing tests in `first` that pass when they are run again, up to `times` times.
    fn unsteady(
        &mut self,
        stage: Stage,
        folder: &RepoPath,
        first: &Results,
        times: u32,
    ) -> Result<BTreeSet<String>> {
        let (site, commands) = match (stage, &self.base) {
            (Stage::Base, Some(Ok(base))) => (base, &mut self.ran.at_base),
            _ => (&self.now, &mut self.ran.reruns),
        };
        let failing = first.endings.iter().filter(|(_, it)| matches!(it, Ending::Failed(_)));
        let mut failing: Vec<String> = failing.map(|(id, _)| id.clone()).collect();
        let mut unsteady = BTreeSet::new();
        for _ in 0..times {
            if failing.is_empty() {
                break;
            }
            let job = Job::new(stage, &self.command, site, folder, &failing);
            let again = self.launcher.run(job)?;
            commands.extend(again.commands);
            let passes = |id: &mut String| matches!(again.endings.get(id), Some(Ending::Passed));
            unsteady.extend(failing.extract_if(.., passes));
        }
        Ok(unsteady)
    }

    pub(super) fn copy_base(&mut self) {
        self.base.get_or_insert_with(|| {
            let commit = site::base_commit(self.workspace, self.snapshot).ok_or(site::NO_BASE)?;
            copy(self.workspace, commit, self.options)
                .map_err(|failure| format!("the base could not be copied: {}", failure.message))
        });
    }

    /// The results of `wanted` in the copy of the base, or why there can be none.
    pub(super) fn run_in_copy(
        &mut self,
        stage: Stage,
        folder: &RepoPath,
        mut wanted: Vec<String>,
    ) -> Result<Result<Results, String>> {
        if !wanted.is_empty() {
            self.copy_base();
        }
        let site = match &self.base {
            Some(Ok(site)) => site,
            Some(Err(why)) => return Ok(Err(why.clone())),
            None => return Ok(Ok(Results::default())),
        };
        wanted.retain(|id| site.path(&file_of(id)).exists());
        if wanted.is_empty() {
            return Ok(Ok(Results::default()));
        }
        let job = Job::new(stage, &self.command, site, folder, &wanted);
        let mut results = self.launcher.run(job)?;
        self.ran.at_base.append(&mut results.commands);
        Ok(match &results.strayed {
            Some(file) => {
                Err(format!("the run at the base imported {file}, which is not the base's"))
            }
            None => Ok(results),
        })
    }
}

fn file_of(id: &str) -> RepoPath {
    RepoPath::new(split_id(id).0).unwrap_or_default()
}

fn copy(workspace: &Workspace, commit: CommitId, options: &RunOptions) -> Result<Checkout> {
    let deadline = options.deadline;
    Checkout::copy(workspace, commit, || {
        process::is_interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
    })
}
