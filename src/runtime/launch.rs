//! Gives a trial to a process: one that has collected already, or a new one.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::checkout::Checkout;
use super::confine::Cell;
use super::environment::{Setting, find_environment};
use super::plan::{Plan, PlanFolder};
use super::progress::Progress;
use super::report::Ending;
use super::results::{Circumstances, Results};
use super::sites::{Idle, Site};
use super::trial::{Confinement, Tests, Tree, Trial};
use super::worker::{Exit, Worker};
use super::{Runtime, interrupted, process};
use crate::error::Result;
use crate::git::name_on_disk;
use crate::packet::{CommandRun, Outcome};
use crate::path::RepoPath;

const TIMEOUT: Duration = Duration::from_secs(1800);
/// How often a runner that a test has killed is started again for the tests after that one.
const MOST_RESTARTS: usize = 5;

/// A worker, with its command as a person would type it in the root, and the program in that.
struct Started<'a> {
    worker: Worker<'a>,
    shown: Option<String>,
    program: String,
}

impl<'a> Runtime<'a> {
    pub(super) fn run_in(
        &self,
        site: &mut Site<'a>,
        folder: &RepoPath,
        trial: &Trial<'_>,
    ) -> Result<Results> {
        let at_least =
            if site.checkout.is_copy() { Confinement::Writes } else { Confinement::None };
        let trial = Trial { confinement: trial.confinement.max(at_least), ..*trial };
        let (mut results, mut unreached) = self.attempt(site, folder, &trial)?;
        for restart in 1..=MOST_RESTARTS {
            if unreached.is_empty() || trial.command.is_some() || trial.edit.is_some() {
                break;
            }
            let rest = Trial { tests: Tests::Exactly(&unreached), ..trial };
            let (mut more, still_unreached) = self.attempt(site, folder, &rest)?;
            if restart == MOST_RESTARTS && !still_unreached.is_empty() {
                more.cut.get_or_insert_with(|| "the runner kept dying".into());
            }
            results.merge(Results { left_out: 0, order: Vec::new(), ..more });
            unreached = still_unreached;
        }
        Ok(results)
    }

    /// Also gives the tests that a crash or a hang kept from running.
    fn attempt(
        &self,
        site: &mut Site<'a>,
        folder: &RepoPath,
        trial: &Trial<'_>,
    ) -> Result<(Results, Vec<String>)> {
        let timeout = self.options.settings.timeout.map_or(TIMEOUT, |seconds| seconds.0);
        let limit = trial.limits.whole.map_or(timeout, |whole| whole.min(timeout));
        let own_end = Instant::now() + limit;
        let budget_end = self.options.deadline.and_then(|it| it.checked_sub(process::GRACE));
        let until =
            [budget_end, trial.limits.until].into_iter().flatten().fold(own_end, Instant::min);
        let time_out = match until < own_end {
            true => "the time budget was spent".to_owned(),
            false => {
                format!("the run timed out after {} s", (limit.as_secs_f64() * 10.0).round() / 10.0)
            }
        };
        if Instant::now() >= until {
            let endings = trial
                .tests
                .named()
                .iter()
                .map(|id| (id.clone(), Ending::Stopped(time_out.clone())));
            let results =
                Results { endings: endings.collect(), cut: Some(time_out), ..Results::default() };
            return Ok((results, Vec::new()));
        }

        let is_serial = trial.shared.is_some() || self.is_serial.load(Ordering::SeqCst);
        let mut collection = trial.shared.cloned();
        let Started { mut worker, shown, program } = match site.take_idle(folder, trial) {
            Some(Idle { mut worker, collection: collected, .. }) => {
                collection = Some(collected);
                worker.folder.add(trial)?;
                Started { worker, shown: None, program: String::new() }
            }
            None => self.start(&site.checkout, folder, trial, is_serial)?,
        };
        let mut progress = Progress::start(self, trial, shown.as_deref(), &worker.log.cited);
        let mut attempt = worker.attempt(until, trial.limits, |event| progress.hear(event));
        drop(progress);
        if matches!(attempt.exit, Exit::Interrupted) {
            return Err(interrupted());
        }

        let environment = attempt.report.environment.take().filter(|it| it.exists());
        if let Some(environment) = environment.filter(|_| trial.tree == Tree::Working) {
            self.environments
                .lock()
                .expect("no thread panicked")
                .insert(folder.clone(), environment);
        }
        let circumstances = Circumstances {
            program: &program,
            time_out: &time_out,
            own_limit: (until == own_end).then_some(limit),
            is_serial,
            last_words: &|| worker.log.last_words(),
        };
        let (mut results, aftermath) = Results::of(trial, attempt, &circumstances);
        self.is_serial.fetch_or(aftermath.died_between_tests, Ordering::SeqCst);
        if let Some(complaint) = &aftermath.complaint {
            worker.log.note(complaint);
        }
        // A wrapper may swallow the runner's status. Only a gate is taken at its word.
        let has_failed = aftermath.complaint.is_some()
            || (trial.command.is_none() && results.endings.values().any(Ending::is_failure));
        results.commands.extend(shown.map(|command| CommandRun {
            command,
            outcome: if has_failed { Outcome::Failed } else { Outcome::Succeeded },
            log: Some(worker.log.cited.to_string_lossy().into_owned()),
        }));
        if let Some(collection) = collection.filter(|_| worker.can_serve_again()) {
            let folder = folder.clone();
            site.idle.push(Idle { worker, folder, collection, confinement: trial.confinement });
        }
        Ok((results, aftermath.unreached))
    }

    fn start(
        &self,
        checkout: &Checkout,
        folder: &RepoPath,
        trial: &Trial<'_>,
        is_serial: bool,
    ) -> Result<Started<'a>> {
        let mut roots: Vec<_> = (self.project.roots.iter())
            .filter(|root| root.package.is_empty())
            .filter(|root| !root.isolated || folder.is_under(&root.project))
            .collect();
        roots.sort_by_key(|root| root.project != *folder);
        let plan = Plan {
            root: &checkout.root,
            others: self.checkouts.iter().filter(|root| **root != checkout.root).collect(),
            import_roots: roots.iter().map(|root| checkout.path(&root.folder)).collect(),
            borrowed: &checkout.borrowed,
            is_serial,
        };
        let plan = PlanFolder::new(&plan, trial)?;
        let log = self.logs.create(trial.name)?;
        let cell = checkout.scratch().map(|scratch| {
            let writable = vec![scratch.to_owned(), plan.path().to_owned(), log.path.clone()];
            Cell::new(trial.confinement, writable, &self.options.settings.services, plan.path())
        });
        let cell = cell.transpose()?;

        let original = self.workspace.root.join(name_on_disk(folder));
        let known = self.environments.lock().expect("no thread panicked").get(folder).cloned();
        let environment = known.or_else(|| {
            let near = [&original, &self.workspace.root].into_iter().chain(self.checkouts.first());
            find_environment(near.cloned())
        });
        // A rerun in the working tree, and a second copy, try another order of sets.
        let hash_seed = match trial.tree {
            Tree::Working => Some(self.hash_seed).filter(|_| trial.shared.is_none()),
            Tree::Copy { number, .. } => Some(self.hash_seed.wrapping_add(number as u32)),
        };
        let prepared = trial.command.unwrap_or(&self.command).prepare(&Setting {
            checkout,
            folder,
            working_tree: &self.workspace.root,
            environment: environment.as_deref(),
            plan: &plan,
            is_for_django: self.folders.is_for_django(folder),
            hash_seed,
            wrapper: cell.as_ref().map_or(&[], |cell| &cell.wrapper),
        })?;
        let shown = match folder.is_empty() {
            true => prepared.shown,
            false => format!("cd {folder} && {}", prepared.shown),
        };
        let worker = Worker::start(prepared.command, plan, log, cell, trial.shared.is_some())?;
        Ok(Started { worker, shown: Some(shown), program: prepared.program })
    }
}
