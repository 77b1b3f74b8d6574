//! `caveat record`, and the flags that choose a record.

use std::path::PathBuf;

use super::output::{destination, tell};
use super::selection::open_cache;
use crate::analysis::{Analysis, Options};
use crate::capture::{self, Request, Snapshot, Workspace};
use crate::error::{Failure, Result};
use crate::packet::{Document, Run, RunClass};
use crate::path::RepoPath;
use crate::record::{self, Opened};
use crate::recorder::Recorder;
use crate::verify::{self, RunOptions};
use crate::words::count;

#[derive(clap::Args)]
#[command(after_help = "\
This runs the project's code: the whole suite, once. Afterwards `packet`, `tests`, `verify`, the \
hook and the CI step select the tests that ran the change. Failing tests do not fail it.")]
pub struct Args {
    /// Write the record to FILE [default: under git's directory, where the other commands find it]
    #[arg(short, long, value_name = "FILE", value_parser = destination::parser())]
    output: Option<PathBuf>,
    /// What runs the tests, as for `caveat verify`
    #[arg(last = true, value_name = "TEST-COMMAND")]
    command: Vec<String>,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct RecordArgs {
    /// Select tests by this record of a run [default: the one that `caveat record` keeps]
    #[arg(long, value_name = "FILE", overrides_with = "no_record")]
    pub record: Option<PathBuf>,
    /// Select tests by reading the code alone
    #[arg(long, overrides_with = "record")]
    pub no_record: bool,
}

impl RecordArgs {
    /// The chosen record, if there is one. One that cannot be used costs a line on stderr.
    pub fn open(&self, workspace: &Workspace, snapshot: &Snapshot) -> Option<Opened> {
        let kept = || record::default_path(workspace).filter(|path| path.exists());
        let path = self.record.clone().or_else(kept).filter(|_| !self.no_record)?;
        Opened::read(&path, workspace, snapshot).map_err(tell).ok()
    }
}

pub fn run(Args { output, command }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let path = output.clone().or_else(|| record::default_path(&workspace)).ok_or_else(|| {
        Failure::input("outside a git repository there is no place to keep a record")
            .hint("name one with `-o FILE`, and give that to the other commands as `--record FILE`")
    })?;
    // Better now than after the whole suite.
    record::prepare(&path)?;
    let request = Request { output, ..Request::default() };
    let analysis = Analysis::open(capture::capture(&workspace, &request)?, open_cache(&workspace));
    let (snapshot, tests) =
        (analysis.snapshot(), analysis.packet(&Options::default(), None).impact.tests);
    let projects = tests.projects.into_iter().filter(|it| !it.separate).map(|it| it.root);
    let mut projects = Vec::from_iter(projects);
    if projects.is_empty() {
        projects.push(RepoPath::root());
    }

    let recorder = Recorder::new(analysis.sources(), analysis.graph())?;
    let (settings, trace) = (snapshot.settings.verify.clone(), Some(recorder.folder()));
    let options = RunOptions { settings, command, trace, ..RunOptions::default() };
    let suite = verify::run_suite(&workspace, &analysis, &projects, &options)?;
    let recording = recorder.recording(&options.command, &suite.runs);
    if recording.tests.is_empty() {
        let why = suite.runs.iter().find_map(|run| run.detail.as_deref());
        let log = suite.commands.iter().find_map(|command| command.log.as_deref());
        let hint =
            log.map_or_else(|| "give a runner after `--`".to_owned(), |log| format!("see {log}"));
        let why = why.unwrap_or("the runner ran none");
        return Err(Failure::input(format!("no test was recorded: {why}")).hint(hint));
    }

    let all = recording.tests.len();
    let broken = recording.tests.iter().filter(|it| !it.is_complete).count();
    let never_ended =
        |run: &&Run| matches!(run.class, RunClass::Environment | RunClass::HarnessError);
    let cut = suite.runs.iter().find(never_ended);
    // The tests that a time-out kept from running keep the traces that they had.
    let older = cut.and_then(|_| record::read(&path).ok()).map(|(record, _)| record);
    let now = capture::capture(&workspace, &request).map(|it| it.record.roster).unwrap_or_default();
    let moved = snapshot.record.roster.iter().filter(|(path, hash)| now.get(*path) != Some(hash));
    let moved = Vec::from_iter(moved.map(|(path, _)| path.clone()));
    let renewed = recorder.add_to(older.unwrap_or_default(), recording, &workspace, &moved);
    record::write(&path, &renewed)?;

    tell(format!("recorded {} in {}", count(all, "test"), path.display()));
    if broken > 0 {
        let rest = count(broken, "test");
        tell(format!(
            "{rest} did not pass, or ran something unseen: the record never leaves those out"
        ));
    }
    if let Some(Run { id, detail: Some(detail), .. }) = cut {
        tell(format!("not everything ran: {id}: {detail}"));
    }
    Ok(())
}

/// Does as [`verify::verify`], and gives the record new traces of the tests that ran.
pub fn verify_and_refresh(
    workspace: &Workspace,
    analysis: &Analysis,
    document: &Document,
    options: &RunOptions,
    record: Option<Opened>,
) -> Result<Document> {
    let is_comparable = |it: &Opened| {
        let recorded = it.record.recordings.first().map(|first| &first.options);
        let is_same = recorded == Some(&record::options_in(&options.command));
        if !is_same && !options.is_quiet {
            tell("the record is not refreshed, as it was made with another test command");
        }
        is_same
    };
    let record = record.filter(|_| !document.impact.tests.selected.is_empty());
    let Some(Opened { path, .. }) = record.filter(is_comparable) else {
        return verify::verify(workspace, analysis, document, options);
    };
    let recorder = Recorder::new(analysis.sources(), analysis.graph())?;
    let options = RunOptions { trace: Some(recorder.folder()), ..options.clone() };
    let document = verify::verify(workspace, analysis, document, &options)?;
    let tests = &document.impact.tests;
    let moved = tests.verification.as_ref().map_or(&[][..], |it| &it.moved);
    let recording = recorder.recording(&options.command, &tests.runs);
    if !recording.tests.is_empty() {
        // It is read anew, as another run may have written it meanwhile.
        record::read(&path)
            .map(|(older, _)| recorder.add_to(older, recording, workspace, moved))
            .and_then(|renewed| record::write(&path, &renewed))
            .unwrap_or_else(tell);
    }
    Ok(document)
}
