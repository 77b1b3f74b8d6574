//! The order of the runs: the selected tests, their failures again, those at the base, the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::classify::{Side, classify, needs_base, quote};
use super::command::TestCommand;
use super::launch::{Job, Launcher, Results, Stage};
use super::report::{Ending, around, within};
use super::site::{self, Site};
use super::{Options, RERUNS, process};
use crate::capture::{Snapshot, Workspace};
use crate::error::Result;
use crate::git::CommitId;
use crate::packet::{CommandRun, Outcome, Run, RunClass, TestChange, Tests, Verification};
use crate::path::RepoPath;

pub struct Session<'a> {
    workspace: &'a Workspace,
    snapshot: &'a Snapshot,
    options: &'a Options,
    command: TestCommand,
    launcher: Launcher<'a>,
    now: Site,
    /// Copied at the first failure. The error says why there is no base.
    base: Option<Result<Site, String>>,
    ran: Verification,
}

impl<'a> Session<'a> {
    pub fn open(
        workspace: &'a Workspace,
        snapshot: &'a Snapshot,
        command: TestCommand,
        options: &'a Options,
    ) -> Result<Self> {
        let now = match site::commit_to_copy(workspace, snapshot) {
            Some(commit) => copy(workspace, commit, options)?,
            None => Site::working_tree(workspace),
        };
        let launcher = Launcher::new(workspace, snapshot, options);
        let ran = Verification::default();
        Ok(Self { workspace, snapshot, options, command, launcher, now, base: None, ran })
    }

    pub fn run(mut self, tests: &Tests) -> Result<(Vec<Run>, Verification)> {
        let mut by_project: BTreeMap<&RepoPath, Vec<String>> = BTreeMap::new();
        for test in &tests.selected {
            by_project.entry(&test.project).or_default().push(test.id.clone());
        }
        let mut runs = Vec::new();
        for (project, wanted) in &by_project {
            let (command, site) = (&self.command, &self.now);
            let job = Job { stage: Stage::Focused, command, site, project, wanted };
            let mut results = self.launcher.run(job)?;
            self.ran.focused.append(&mut results.commands);
            runs.extend(self.judge(project, results, tests)?);
        }
        if self.options.full {
            let outside = self.run_gate(tests, &runs)?;
            runs.extend(outside);
        } else {
            let not_run = |line: &String| CommandRun {
                command: line.clone(),
                outcome: Outcome::NotRun,
                log: None,
            };
            self.ran.gate = self.options.settings.gate.iter().map(not_run).collect();
        }
        Ok((runs, self.ran))
    }

    /// Runs the gate, and gives the tests that failed in it and that were not selected.
    fn run_gate(&mut self, tests: &Tests, focused: &[Run]) -> Result<Vec<Run>> {
        let root = RepoPath::root();
        let gate: Vec<_> = match self.options.settings.gate.as_slice() {
            [] => tests.projects.iter().map(|it| (self.command.clone(), &it.root)).collect(),
            lines => lines.iter().map(|line| (TestCommand::shell(line), &root)).collect(),
        };
        let selected: BTreeSet<&str> = tests.selected.iter().map(|it| it.id.as_str()).collect();
        let seen: BTreeSet<&str> = focused.iter().flat_map(|run| around(&run.id)).collect();
        let mut outside: BTreeMap<&RepoPath, Results> = BTreeMap::new();
        for (command, project) in &gate {
            let job = Job { stage: Stage::Gate, command, site: &self.now, project, wanted: &[] };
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
    fn judge(&mut self, project: &RepoPath, now: Results, tests: &Tests) -> Result<Vec<Run>> {
        let reruns = self.options.settings.reruns.unwrap_or(RERUNS);
        let unsteady = self.unsteady(Stage::Rerun, project, &now, reruns)?;
        let failing = (now.endings.iter())
            .filter(|(id, ending)| needs_base(ending) && !unsteady.contains(*id) && !now.is_mute);
        let base = self.run_at_base(project, failing.map(|(id, _)| id.clone()).collect())?;
        let unsteady_at_base = match &base {
            Ok(base) => self.unsteady(Stage::Base, project, base, reruns.min(1))?,
            Err(_) => BTreeSet::new(),
        };
        let added = tests.edited.iter().filter(|test| test.change == TestChange::Added);
        let added: BTreeSet<&str> = added.map(|test| test.id.as_str()).collect();

        let mut runs = Vec::new();
        for (id, ending) in &now.endings {
            let mut add =
                |id: &String, (class, detail)| runs.push(Run { id: id.clone(), class, detail });
            let side = Side { ending, lacks: &now.lacks };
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
                            add(id, classify(side, Ok(Side { ending, lacks: &base.lacks })));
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
        project: &RepoPath,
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
            let job = Job { stage, command: &self.command, site, project, wanted: &failing };
            let again = self.launcher.run(job)?;
            commands.extend(again.commands);
            let passes = |id: &mut String| matches!(again.endings.get(id), Some(Ending::Passed));
            unsteady.extend(failing.extract_if(.., passes));
        }
        Ok(unsteady)
    }

    /// The results of `wanted` at the base, or why there can be none.
    fn run_at_base(
        &mut self,
        project: &RepoPath,
        mut wanted: Vec<String>,
    ) -> Result<Result<Results, String>> {
        if wanted.is_empty() {
            return Ok(Ok(Results::default()));
        }
        let site = self.base.get_or_insert_with(|| {
            let name = self.snapshot.record.selection.base.as_deref();
            let commit = name.and_then(|name| self.workspace.repository.as_ref()?.find(name));
            let commit = commit.ok_or("no base was given: add --base or --since")?;
            copy(self.workspace, commit, self.options)
                .map_err(|failure| format!("the base could not be copied: {}", failure.message))
        });
        let site = match site {
            Ok(site) => &*site,
            Err(why) => return Ok(Err(why.clone())),
        };
        wanted.retain(|id| site.path(id.split("::").next().unwrap_or(id)).exists());
        if wanted.is_empty() {
            return Ok(Ok(Results::default()));
        }
        let job =
            Job { stage: Stage::Base, command: &self.command, site, project, wanted: &wanted };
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

fn copy(workspace: &Workspace, commit: CommitId, options: &Options) -> Result<Site> {
    let deadline = options.deadline;
    Site::copy(workspace, commit, || {
        process::is_interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
    })
}
