//! One run of every test, for the recorder to trace.

use super::classify::classify;
use super::{RunOptions, redacted};
use crate::analysis::Analysis;
use crate::capture::Workspace;
use crate::error::Result;
use crate::packet::{CommandRun, Run};
use crate::path::RepoPath;
use crate::runtime::{Runtime, Sides, Surroundings, Tests, Tree, Trial, Watch, process};

#[derive(Default)]
pub struct SuiteRuns {
    /// A failure is `unclassified`, as nothing is run again.
    pub runs: Vec<Run>,
    pub commands: Vec<CommandRun>,
}

/// Runs all the tests of `projects` in the working tree.
pub fn run_suite(
    workspace: &Workspace,
    analysis: &Analysis,
    projects: &[RepoPath],
    options: &RunOptions,
) -> Result<SuiteRuns> {
    let (snapshot, project, how) = (analysis.snapshot(), analysis.project(), options.of_runtime());
    let surroundings = Surroundings::read(workspace, snapshot, &how)?;
    let _interrupts = process::Interrupts::defer()?;
    let runtime =
        Runtime::open(workspace, snapshot, project, &how, &surroundings, Sides::default())?;
    let outermost = projects.iter().map(|it| runtime.folders.outermost(it));
    let mut suite = SuiteRuns::default();
    for folder in runtime.folders_of_suites(outermost) {
        let results = runtime.run(&Trial {
            says: Some("every test"),
            folder: Some(&folder),
            watch: Watch { trace: options.trace.as_deref(), ..Watch::default() },
            ..Trial::new("suite", Tree::Working, Tests::All)
        })?;
        suite.commands.extend(results.commands);
        suite.runs.extend(results.endings.iter().map(|(id, ending)| {
            let classed = classify(ending, Err(""));
            Run { id: id.clone(), class: classed.class, detail: classed.detail }
        }));
    }
    Ok(SuiteRuns { runs: redacted(suite.runs, runtime.secrets)?, ..suite })
}
