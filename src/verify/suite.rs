//! One run of every test, for an observer to watch.

use std::collections::BTreeSet;

use super::classify::{SideResult, classify};
use super::command::TestCommand;
use super::launch::{Job, Launcher, Stage};
use super::site::Checkout;
use super::{RunOptions, process};
use crate::capture::{Snapshot, Workspace};
use crate::error::Result;
use crate::packet::{CommandRun, Run};
use crate::path::RepoPath;

#[derive(Default)]
pub struct SuiteRuns {
    /// A failure is `unclassified`, as nothing is run again.
    pub runs: Vec<Run>,
    pub commands: Vec<CommandRun>,
}

/// Runs all the tests of `projects` in the working tree. On Ctrl-C the process ends in here.
pub fn run_suite(
    workspace: &Workspace,
    snapshot: &Snapshot,
    projects: &[RepoPath],
    options: &RunOptions,
) -> Result<SuiteRuns> {
    let command = TestCommand::new(options)?;
    let project = super::project_of(snapshot);
    let _interrupts = process::Interrupts::defer()?;
    let mut launcher = Launcher::new(workspace, snapshot, &project, options);
    let site = Checkout::working_tree(workspace);
    let folders: BTreeSet<_> = projects.iter().map(|it| launcher.folders.outermost(it)).collect();
    let mut suite = SuiteRuns::default();
    for folder in folders {
        let job = Job::new(Stage::Suite, &command, &site, folder, &[]);
        let results = launcher.run(Job { observers: options.observer.as_slice(), ..job })?;
        suite.commands.extend(results.commands);
        suite.runs.extend(results.endings.iter().map(|(id, ending)| {
            let (class, detail) = classify(SideResult { ending, lacks: &[] }, Err(""));
            Run { id: id.clone(), class, detail }
        }));
    }
    Ok(suite)
}
