//! `caveat ci`

mod worker;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::output::{print, say};
use crate::capture::Workspace;
use crate::error::Result;
use crate::github::runner::{self, Level};
use crate::github::{self, Api, Comment, Report, WorkflowEvent};
use crate::render::{self, escape};
use crate::words::one_line;

/// The runner drops a summary of over 1 MiB. This leaves room for the line about the comment.
const MOST_SUMMARY_BYTES: usize = 1_000_000;
/// The `tests` output when there is no report. An empty one would have the job run no test.
const EVERY_TEST: &str = ".";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    system: System,
}

#[derive(clap::Subcommand)]
enum System {
    /// Write the summary, annotations, outputs and pull-request comment; exits 0 whatever it finds
    Github(Github),
    /// The process that `github` supervises
    #[command(hide = true)]
    GithubWorker(worker::Args),
}

#[derive(clap::Args)]
struct Github {
    #[command(flatten)]
    analysis: worker::Inputs,
    /// Analyse nothing, and comment with PACKET, which another run made and is not trusted
    #[arg(long, value_name = "PACKET", conflicts_with_all = ["paths_from", "base", "verify", "record"])]
    post: Option<PathBuf>,
    /// Leave the pull request's comment alone, and make no request to GitHub
    #[arg(long)]
    no_comment: bool,
    /// Start a comment only if there is something to act on; one that exists is kept up to date
    #[arg(long, conflicts_with = "no_comment")]
    comment_when_needed: bool,
    /// The login that the token writes as, if it is a GitHub App's
    #[arg(long, value_name = "LOGIN", default_value = "github-actions[bot]")]
    comment_author: String,
}

pub fn run(args: Args) -> Result<()> {
    match args.system {
        System::Github(github) => report(&github),
        System::GithubWorker(args) => worker::run(&args)?,
    }
    Ok(())
}

/// Each place gets the report whatever became of the others, and the network comes last.
fn report(args: &Github) {
    let lists_tests = args.post.is_none();
    std::panic::set_hook(Box::new(move |panic| {
        tell(format_args!("stopped by a bug in caveat, which {panic}"));
        let _ = runner::add_to_summary("\nA bug stopped caveat. The step's log says where.");
        let _ = lists_tests.then(|| runner::set_output("tests", EVERY_TEST));
        std::process::exit(0);
    }));
    let event = WorkflowEvent::of_this_job();
    let mut packet = None;
    let outcome = event.as_ref().map_err(Clone::clone).and_then(|_| match &args.post {
        Some(artifact) => github::read_artifact(artifact),
        None => worker::analyse_apart(&args.analysis).map(|(document, file)| {
            packet = Some(file);
            document
        }),
    });
    let event = event.ok();
    let report =
        Report::new(outcome, runner::site(), event.as_ref().and_then(WorkflowEvent::run_id));

    let written = [
        runner::add_to_summary(&report.summary(MOST_SUMMARY_BYTES)),
        set_outputs(&report, packet.as_deref(), lists_tests),
        log(&report, event.as_ref(), lists_tests),
    ];
    written.into_iter().filter_map(Result::err).for_each(tell);

    if let Some(event) = event.as_ref().filter(|_| !args.no_comment)
        && let Some(commit) = event.pull_head()
    {
        let (bot, only_when_needed) = (&args.comment_author, args.comment_when_needed);
        let comment = Comment { event, commit, report: &report, bot, only_when_needed };
        match Api::of_this_job().and_then(|api| github::keep_one(&api, &comment)) {
            Ok(outcome) => tell(outcome),
            Err(failure) => {
                tell(format_args!("no comment: {failure}"));
                let why = escape::sentence(&one_line(failure));
                runner::add_to_summary(&format!("No comment: {why}.")).unwrap_or_else(tell);
            }
        }
    }
}

fn set_outputs(report: &Report, packet: Option<&Path>, lists_tests: bool) -> Result<()> {
    let tests = || packet.and_then(worker::test_list_beside).unwrap_or_else(|| EVERY_TEST.into());
    let outputs = [
        ("packet", packet.map(|packet| packet.display().to_string())),
        ("tier", report.tier().map(|tier| tier.to_string())),
        // An artifact's list would be the pull request's own words, in a privileged job.
        ("tests", lists_tests.then(tests)),
    ];
    let mut known = outputs.into_iter().filter_map(|(name, value)| Some((name, value?)));
    known.try_for_each(|(name, value)| runner::set_output(name, &value))
}

fn log(report: &Report, event: Option<&WorkflowEvent>, annotate: bool) -> Result<()> {
    let document = match &report.outcome {
        Ok(document) => document,
        Err(failure) => {
            tell(format_args!("no report: {failure}"));
            let title = [("title", "caveat: no report".into())];
            return print(&runner::annotation(Level::Warning, &title, &one_line(failure)));
        }
    };
    let (stop, resume) = runner::quoting_lines()?;
    let note = render::unstyled(&render::note(document, "the job's summary"));
    print(&[&stop, note.trim_end(), &resume].concat())?;
    if annotate {
        let repository = Workspace::discover()?.repository;
        let head = event.and_then(WorkflowEvent::pull_head);
        print(&github::annotations(&document.impact, repository.as_ref(), head))?;
    }
    Ok(())
}

fn tell(message: impl Display) {
    say(runner::log_line(message));
}
