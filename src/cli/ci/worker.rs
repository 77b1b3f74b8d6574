//! The analysis runs in a process of its own, which has no token and whose crash fails no job.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::analysis::{Analysis, Options};
use crate::capture::{self, Workspace};
use crate::cli::output::{print, say, write_file};
use crate::cli::record::RecordArgs;
use crate::cli::selection::{open_cache, read_list};
use crate::error::{Context, Failure, Result};
use crate::github::{self, Overrides, WorkflowEvent, runner};
use crate::packet::Document;
use crate::path::RepoPath;
use crate::verify::arguments::for_pytest;
use crate::{hook, render, verify};

const PACKET: &str = "packet.json";
const TESTS: &str = "tests.txt";
const FAILURE: &str = "failure.txt";

/// Far more than the largest project takes. Tests have a time limit of their own.
const BUDGET: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Inputs {
    /// Read the paths from FILE (`-` for stdin) instead of deriving them from the event
    #[arg(long, value_name = "FILE")]
    paths_from: Option<PathBuf>,
    /// The state before the change, instead of the event's
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Also run the selected tests, as `caveat verify` does; this runs the change's code
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    record: RecordArgs,
}

#[derive(clap::Args)]
pub struct Args {
    /// Where to leave the packet, or why there is none
    folder: PathBuf,
    #[command(flatten)]
    analysis: Inputs,
}

/// The document, and the file outside the checkout that holds it.
pub fn analyse_apart(analysis: &Inputs) -> Result<(Document, PathBuf)> {
    let temp = runner::variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let folder = tempfile::Builder::new().prefix("caveat-").tempdir_in(temp);
    let mut folder = folder.context("cannot make a folder for the packet")?;
    let mut worker = analysis.command(folder.path())?;

    let (stop, resume) = runner::quoting_lines()?;
    let _ = print(&stop);
    let ended = hook::supervise(&mut worker, if analysis.verify { Duration::MAX } else { BUDGET });
    let _ = print(&resume);
    // The hint is about the hook's settings.
    ended.map_err(|failure| Failure { hint: None, ..failure })?;

    if let Ok(why) = fs::read_to_string(folder.path().join(FAILURE)) {
        return Err(Failure::input(why));
    }
    let file = folder.path().join(PACKET);
    let doing = "cannot read the packet back";
    let document = serde_json::from_slice(&fs::read(&file).context(doing)?).context(doing)?;
    folder.disable_cleanup(true);
    Ok((document, file))
}

/// pytest's arguments, which rest on more of the tree than the packet holds.
pub fn test_list_beside(packet: &Path) -> Option<String> {
    fs::read_to_string(packet.with_file_name(TESTS)).ok()
}

pub fn run(Args { folder, analysis }: &Args) -> Result<()> {
    let outcome = analysis.document().and_then(|(it, tests)| Ok((render::to_json(&it)?, tests)));
    match outcome {
        Ok((packet, tests)) => {
            write_file(&folder.join(TESTS), &tests)?;
            write_file(&folder.join(PACKET), &packet)
        }
        Err(failure) => write_file(&folder.join(FAILURE), &failure.to_string()),
    }
}

impl Inputs {
    fn command(&self, folder: &Path) -> Result<Command> {
        let mut worker = Command::new(std::env::current_exe().context("cannot find caveat")?);
        worker.args(["ci", "github-worker"]).arg(folder);
        worker.args(self.paths_from.iter().map(|list| format!("--paths-from={}", list.display())));
        worker.args(self.base.iter().map(|base| format!("--base={base}")));
        worker.args(self.verify.then_some("--verify"));
        worker.args(self.record.record.iter().map(|file| format!("--record={}", file.display())));
        worker.args(self.record.no_record.then_some("--no-record"));
        for name in runner::POWERS {
            worker.env_remove(name);
        }
        // The runner reads the two streams in no fixed order, and only stdout is quoted.
        worker.stderr(io::stdout());
        Ok(worker)
    }

    /// With its list of tests.
    fn document(&self) -> Result<(Document, String)> {
        let workspace = Workspace::discover()?;
        let repository = workspace.require_repository().map_err(|failure| {
            failure.hint("run actions/checkout first, with git 2.18 or later on the PATH")
        })?;
        let entries = self.paths_from.as_deref().map(read_list).transpose()?;
        let paths = entries.map(|entries| workspace.locate_entries(&entries)).transpose()?;
        let given = Overrides { paths, base: self.base.clone() };
        let request = github::plan(repository, &WorkflowEvent::of_this_job()?, given)?;
        let snapshot = capture::capture(&workspace, &request)?;
        let record = self.record.open(&workspace, &snapshot);
        let analysis = Analysis::open(snapshot, open_cache(&workspace));
        let document = analysis.packet(&Options::default(), record.as_ref());
        let root = RepoPath::root();
        let arguments = for_pytest(&analysis, &document.impact.tests.runnable_in(&root), &root);
        let tests = github::test_list(&Vec::from_iter(arguments.into_iter().map(|it| it.text)));
        if !self.verify {
            return Ok((document, tests));
        }
        let document = verified(&workspace, &analysis, &document).unwrap_or_else(|failure| {
            say(runner::log_line(format_args!("no test was run: {failure}")));
            document
        });
        Ok((document, tests))
    }
}

fn verified(workspace: &Workspace, analysis: &Analysis, document: &Document) -> Result<Document> {
    if runner::require("GITHUB_EVENT_NAME")? == "pull_request_target" {
        return Err(Failure::input(
            "pull_request_target would give a fork's code this job's secrets",
        )
        .hint("run on `pull_request`"));
    }
    let settings = analysis.snapshot().settings.verify.clone();
    let options = verify::RunOptions { settings, ..Default::default() };
    verify::verify(workspace, analysis, document, &options)
}
