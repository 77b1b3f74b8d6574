//! Runs the project's code, and is the only part of caveat that does. Each run is a [`Trial`].

mod calls;
mod checkout;
mod command;
pub mod confine;
mod environment;
mod folders;
mod ignored;
mod launch;
mod logs;
mod plan;
pub mod process;
mod progress;
mod report;
mod results;
mod scratch;
mod secrets;
mod selection;
mod sites;
mod trial;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use calls::*;
pub use command::TestCommand;
use folders::Folders;
use logs::Logs;
pub use report::{Cause, Ending, Fault, Installed, around, within};
pub use results::Results;
pub use scratch::Scratch;
pub use secrets::Secrets;
pub use selection::{KnownSuite, RunnerSelection};
use sites::Sites;
pub use sites::{NO_BASE, Sides, commit_to_copy};
pub use trial::*;

use crate::capture::{Snapshot, Workspace};
use crate::error::{Failure, Result};
use crate::path::RepoPath;
use crate::project::Project;
use crate::settings;
use crate::words::split_id;

/// How to run. Whoever fills this in decides whose settings are trusted.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub settings: settings::Verify,
    /// Unless empty, it takes the place of the settings' command.
    pub command: Vec<String>,
    /// When every command must have ended, whatever the time-out.
    pub deadline: Option<Instant>,
    /// Whether to keep from saying on stderr what is running.
    pub is_quiet: bool,
}

pub struct Runtime<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
    options: &'a Options,
    command: TestCommand,
    pub folders: Folders<'a>,
    pub secrets: &'a Secrets,
    sites: Sites<'a>,
    logs: Logs<'a>,
    /// The roots of the repository's working trees.
    checkouts: Vec<PathBuf>,
    /// For each project, the environment that its runner turned out to use.
    environments: Mutex<BTreeMap<RepoPath, PathBuf>>,
    /// The test files that run only when the runner is started in their own project's folder.
    pub apart: BTreeSet<RepoPath>,
    /// Set once a parallel runner has died.
    is_serial: AtomicBool,
    /// Python's order of sets is the same in every fresh process, unless the user has chosen one.
    hash_seed: u32,
}

/// What must outlive a [`Runtime`], and be read before any test has run.
pub struct Surroundings {
    command: TestCommand,
    ignored: ignored::Ignored,
    pub secrets: Secrets,
}

impl Surroundings {
    pub fn read(workspace: &Workspace, snapshot: &Snapshot, options: &Options) -> Result<Self> {
        let command = TestCommand::new(workspace, options)?;
        let ignored = ignored::Ignored::find(workspace);
        let gate =
            options.settings.gate.iter().flat_map(|line| TestCommand::shell(line).assignments());
        let variables = command.assignments().into_iter().chain(gate).chain(ignored.variables());
        Ok(Self { secrets: Secrets::new(variables, snapshot), command, ignored })
    }
}

impl<'a> Runtime<'a> {
    pub fn open(
        workspace: &'a Workspace,
        snapshot: &'a Snapshot,
        project: &'a Project,
        options: &'a Options,
        surroundings: &'a Surroundings,
        sides: Sides,
    ) -> Result<Self> {
        let Surroundings { command, ignored, secrets } = surroundings;
        Ok(Self {
            workspace,
            project,
            options,
            command: command.clone(),
            folders: Folders::new(snapshot, project),
            secrets,
            sites: Sites::open(workspace, snapshot, ignored, sides, options.deadline)?,
            logs: Logs::new(workspace, secrets),
            checkouts: workspace.repository.iter().flat_map(|it| it.checkouts()).collect(),
            environments: Mutex::default(),
            apart: BTreeSet::new(),
            is_serial: AtomicBool::new(false),
            hash_seed: getrandom::u32().unwrap_or_default(),
        })
    }

    pub fn command(&self) -> &TestCommand {
        &self.command
    }

    /// Failing tests, and a runner that does not start, are results. An interrupt is an error.
    pub fn run(&self, trial: &Trial<'_>) -> Result<Results> {
        let wanted = trial.tests.named();
        if wanted.is_empty() && trial.folder.is_none() {
            return Ok(Results::default());
        }
        let site = self.sites.of(trial.tree);
        let mut site = site.lock().expect("no thread panicked");
        let site = match self.sites.prepare(trial.tree, &mut site) {
            _ if process::is_interrupted() => return Err(interrupted()),
            Ok(site) => site,
            Err(why) => return Ok(Results::void(wanted, why)),
        };
        let by_folder = match trial.folder {
            Some(folder) => BTreeMap::from([(folder.clone(), wanted.to_vec())]),
            None => {
                let is_there = |id: &&String| site.checkout.path(split_id(id).0).exists();
                self.by_folder(wanted.iter().filter(is_there).map(String::as_str))
            }
        };
        // A fresh process reads the edit from the copy, as its child processes do.
        let on_disk =
            trial.edit.filter(|_| trial.shared.is_none()).map(|it| site.checkout.edit(it));
        let _undo = on_disk.transpose()?;
        let mut results = Results::default();
        for (folder, wanted) in &by_folder {
            let is_all = matches!(trial.tests, Tests::All);
            let tests = if is_all { Tests::All } else { trial.tests.naming(wanted) };
            results.merge(self.run_in(site, folder, &Trial { tests, ..*trial })?);
        }
        Ok(results)
    }

    /// The tests by the folder that the runner is started in for them.
    pub fn by_folder<'t>(
        &self,
        tests: impl IntoIterator<Item = &'t str>,
    ) -> BTreeMap<RepoPath, Vec<String>> {
        let mut by_folder: BTreeMap<RepoPath, Vec<String>> = BTreeMap::new();
        for id in tests {
            by_folder.entry(self.folder_of(&file_of(id))).or_default().push(id.to_owned());
        }
        by_folder
    }

    pub fn folder_of(&self, file: &RepoPath) -> RepoPath {
        match &self.command.typed_in {
            Some(folder) => folder.clone(),
            None if self.apart.contains(file) => self.folders.innermost(file).clone(),
            None => self.folders.outermost(file).clone(),
        }
    }

    /// The outer project's folder, if `file` is in a nested project and is run from there.
    pub fn folder_around(&self, file: &RepoPath) -> Option<&RepoPath> {
        let outer = self.folders.outermost(file);
        (self.command.typed_in.is_none() && outer != self.folders.innermost(file)).then_some(outer)
    }

    /// Where the runner is started for all the tests of `projects`.
    pub fn folders_of_suites<'p>(
        &self,
        projects: impl Iterator<Item = &'p RepoPath>,
    ) -> BTreeSet<RepoPath> {
        projects.map(|project| self.command.typed_in.as_ref().unwrap_or(project).clone()).collect()
    }

    /// Whether the tests of the tree that was asked about run in a copy, and so are confined.
    pub fn works_in_a_copy(&self) -> bool {
        self.sites.is_working_a_copy()
    }
}

pub fn file_of(id: &str) -> RepoPath {
    RepoPath::new(split_id(id).0).unwrap_or_default()
}

fn interrupted() -> Failure {
    Failure::input("interrupted")
}
