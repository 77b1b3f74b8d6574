//! `caveat hook`

mod agent;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal, Read};
use std::process::Command;
use std::time::{Duration, Instant};

use super::output::{self, say};
use super::record::RecordArgs;
use super::selection::open_cache;
use crate::analysis::{Analysis, Options};
use crate::capture::{self, Workspace};
use crate::error::{Context, Failure, Result};
use crate::git::Repository;
use crate::hook::agent::Agent;
use crate::hook::{self, PlannedPacket, Push};
use crate::packet::{Document, RunClass, Source, digest};
use crate::render;
use crate::settings::Settings;
use crate::store::packets;
use crate::store::results::with_earlier_results;
use crate::verify::{self, verify};
use crate::words::one_line;

/// The end of the time budget is kept for cleaning up after tests, and for the packet.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install the pre-push hook, or an agent's; hooks that are there already are kept
    Install(Host),
    /// Remove the hook, and restore the one that was there before
    Uninstall(Host),
    /// Tell a coding agent, whose event is on stdin, what its change broke; always exits 0
    Agent(agent::Args),
    /// The process that `agent` supervises
    #[command(hide = true)]
    AgentWorker { agent: Agent },
    /// Save a packet for each ref that git names on stdin, and print a note; always exits 0
    PrePush(FromGit),
    /// The process that `pre-push` supervises
    #[command(hide = true)]
    PrePushWorker(FromGit),
}

#[derive(clap::Args)]
struct Host {
    /// The hook for the end of this coding agent's turn, in place of git's
    #[arg(long, value_enum)]
    agent: Option<Agent>,
}

#[derive(clap::Args)]
struct FromGit {
    /// What git gives the hook: the remote's name and its URL
    #[arg(value_name = "REMOTE", allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    match args.action {
        Action::Install(Host { agent: Some(agent) }) => tell(agent::install(agent)?),
        Action::Uninstall(Host { agent: Some(agent) }) => tell(agent::uninstall(agent)?),
        Action::Agent(args) => without_failing(|| agent::start_worker(&args)),
        Action::AgentWorker { agent } => without_failing(|| agent::report(agent)),
        Action::Install(_) => tell(hook::install(Workspace::discover()?.require_repository()?)?),
        Action::Uninstall(_) => {
            tell(hook::uninstall(Workspace::discover()?.require_repository()?)?)
        }
        Action::PrePush(from_git) => without_failing(|| start_worker(&from_git)),
        Action::PrePushWorker(from_git) => without_failing(|| report_push(&from_git)),
    }
    Ok(())
}

/// Ends an error or a panic in one line, and in success.
fn without_failing(work: impl FnOnce() -> Result<()>) {
    std::panic::set_hook(Box::new(|panic| {
        tell(format_args!("no packet: this is a bug in caveat, which {panic}"));
        std::process::exit(0);
    }));
    if let Err(failure) = work() {
        tell(format_args!("no packet: {failure}"));
    }
}

fn start_worker(from_git: &FromGit) -> Result<()> {
    supervise(|worker| worker.args(["pre-push-worker", "--"]).args(from_git.arguments.first()))
}

/// Runs `caveat hook` with the arguments that `add` gives it, within the time budget.
fn supervise(add: impl FnOnce(&mut Command) -> &mut Command) -> Result<()> {
    // The worker reports what is wrong with the settings, if there is anything to do.
    let settings = Workspace::discover().and_then(|workspace| capture::settings(&workspace));
    let mut worker = Command::new(std::env::current_exe().context("cannot find caveat itself")?);
    hook::supervise(add(worker.arg("hook")), settings.unwrap_or_default().hook.time_budget.0)
}

fn report_push(from_git: &FromGit) -> Result<()> {
    let started = Instant::now();
    let workspace = Workspace::discover()?;
    let repository = workspace.require_repository()?;
    let push = read_push(repository, from_git)?;
    if push.updates.is_empty() {
        return Ok(());
    }
    let settings = capture::settings(&workspace)?;
    // Tests run last, so that those of one ref cannot use up the time to analyse another.
    let mut to_verify = Vec::new();
    let default_branch = settings.hook.default_branch.as_deref();
    for PlannedPacket { refs, request } in hook::plan(repository, &push, default_branch)? {
        let captured = request.and_then(|it| Ok((capture::capture(&workspace, &it)?, it.base)));
        let (snapshot, base) = match captured {
            Ok(captured) => captured,
            Err(failure) => {
                tell(format_args!("no packet for {refs}: {failure}"));
                continue;
            }
        };
        let record = RecordArgs::default().open(&workspace, &snapshot);
        let analysis = Analysis::open(snapshot, open_cache(&workspace));
        let document = analysis.packet(&Options::default(), record.as_ref());
        if !settings.hook.verify || document.impact.tests.selected.is_empty() {
            report(repository, &document, None);
        } else if hook::may_verify(repository, base.map(|base| base.commit)) {
            // The budget may end this process before the results are saved. `report` tells a failure.
            let _ = packets::save(&repository.store_dir(), &document);
            to_verify.push((analysis, document));
        } else {
            report(repository, &document, None);
            tell("no test was run: `hook.verify` counts once the base has it too");
        }
    }
    let options = run_options(settings, started);
    for (analysis, document) in to_verify {
        let verified = verify(&workspace, &analysis, &document, &options);
        report(repository, &document, verified.as_ref().ok());
        if let Err(failure) = verified {
            tell(format_args!("no test was run: {failure}"));
        }
    }
    Ok(())
}

fn run_options(settings: Settings, started: Instant) -> verify::RunOptions {
    verify::RunOptions {
        deadline: Some(started + settings.hook.time_budget.0.saturating_sub(TIME_TO_REPORT)),
        settings: settings.verify,
        ..verify::RunOptions::default()
    }
}

fn read_push(repository: &Repository, from_git: &FromGit) -> Result<Push> {
    let remote = from_git.arguments.first().map(|remote| remote.to_string_lossy().into_owned());
    let remote = remote.unwrap_or_else(|| "origin".to_owned());
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let mut lines = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().read_to_end(&mut lines).context("cannot read git's lines")?;
    }
    if lines.is_empty() && from_git.arguments.is_empty() {
        // It was not git that ran this, but pre-commit or a person.
        return Push::from_pre_commit(variable)
            .or_else(|| Some(Push::of_branch(repository, remote, &repository.branch()?)))
            .ok_or_else(|| Failure::input("no ref was named, and no branch is checked out"));
    }
    Ok(Push { remote, updates: hook::parse_ref_lines(&lines)? })
}

/// `verified` is `analysis` with the results of the tests that the hook itself ran.
fn report(repository: &Repository, analysis: &Document, verified: Option<&Document>) {
    let earlier = with_earlier_results(repository, &analysis.impact, verified.map(|it| &it.impact));
    let document = earlier.as_ref().or(verified).unwrap_or(analysis);
    let saved = match earlier {
        Some(_) => packets::save_with_earlier_results(&repository.store_dir(), document),
        None => packets::save(&repository.store_dir(), document),
    };
    // On its own, `show` takes the packet of the branch that is checked out.
    let file = saved.as_ref().ok().filter(|_| document.impact.capture.source == Source::Commit);
    let file = file.map(|it| it.strip_prefix(repository.root()).unwrap_or(it).to_string_lossy());
    let words = ["caveat", "show"].into_iter().chain(file.as_deref());
    say(render::note(document, &shlex::try_join(words).unwrap_or_default()).trim_end());
    let has_failure = document.impact.tests.runs.iter().any(|run| run.class < RunClass::Skipped);
    if earlier.is_some() && has_failure {
        let verify = digest::verify_command(&document.impact);
        tell(format_args!(
            "these results are from an earlier run; `{verify}` runs the tests again"
        ));
    }
    if let Err(failure) = saved {
        tell(failure);
    }
}

/// Says one line, however many `message` has.
fn tell(message: impl Display) {
    let message = message.to_string();
    output::tell(one_line(message));
}
