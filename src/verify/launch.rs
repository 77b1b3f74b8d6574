//! Runs one command in one tree, and listens to it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};

use super::classify::needs_base;
use super::command::{Surroundings, TestCommand, find_environment};
use super::folders::Folders;
use super::logs::Logs;
use super::probe::Probe;
use super::process::{self, Exit};
use super::report::{Ending, Endings, Others, RunReport};
use super::site::{self, Checkout};
use super::{KnownSuite, Observer, RunOptions, RunnerSelection, TIMEOUT};
use crate::capture::{Snapshot, Workspace};
use crate::error::{Context, Failure, Result};
use crate::git::name_on_disk;
use crate::packet::{CommandRun, Outcome};
use crate::path::RepoPath;
use crate::project::Project;
use crate::render::unstyled;
use crate::words::{count, printable};

/// How often a runner that a test has killed is started again for the tests after that one.
const MOST_RESTARTS: usize = 5;
/// How much of the end of a log is searched for the reason of a failure, and how much is quoted.
const TAIL_BYTES: i64 = 4096;
const MOST_REASON_CHARS: usize = 200;

const BAR: &str = "{bar:30} {pos}/{len} tests, {elapsed}";

pub struct Launcher<'a> {
    workspace: &'a Workspace,
    options: &'a RunOptions,
    logs: Logs<'a>,
    project: &'a Project,
    pub folders: Folders<'a>,
    checkouts: Vec<PathBuf>,
    /// For each project, the environment that its runner turned out to use.
    environments: BTreeMap<RepoPath, PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub stage: Stage,
    pub command: &'a TestCommand,
    pub site: &'a Checkout,
    pub folder: &'a RepoPath,
    pub wanted: &'a [String],
    /// With it, the tests that it does not hold run as well.
    pub known: Option<&'a KnownSuite>,
    pub observers: &'a [Observer],
}

impl<'a> Job<'a> {
    pub fn new(
        stage: Stage,
        command: &'a TestCommand,
        site: &'a Checkout,
        folder: &'a RepoPath,
        wanted: &'a [String],
    ) -> Self {
        Self { stage, command, site, folder, wanted, known: None, observers: &[] }
    }

    fn others(&self) -> Others {
        match self.stage {
            Stage::Gate | Stage::Suite if self.wanted.is_empty() => Others::All,
            _ if self.known.is_some() => Others::Unknown,
            _ => Others::None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Focused,
    Rerun,
    Base,
    Gate,
    Suite,
    /// Tests of one side of the change, on the code of one side.
    OldOnOld,
    OldOnNew,
    NewOnOld,
}

#[derive(Default)]
pub struct Results {
    pub endings: Endings,
    /// What was looked for and cannot be in a copy.
    pub lacks: Vec<RepoPath>,
    /// A module that was imported from another checkout.
    pub strayed: Option<String>,
    /// The command exited with 0 and never reported, which it would do anywhere.
    pub is_mute: bool,
    /// Why some test did not run to its end.
    pub cut: Option<String>,
    pub commands: Vec<CommandRun>,
}

impl<'a> Launcher<'a> {
    pub fn new(
        workspace: &'a Workspace,
        snapshot: &'a Snapshot,
        project: &'a Project,
        options: &'a RunOptions,
    ) -> Self {
        Self {
            workspace,
            options,
            logs: Logs::new(workspace),
            project,
            folders: Folders::new(snapshot, project),
            checkouts: workspace.repository.iter().flat_map(|it| it.checkouts()).collect(),
            environments: BTreeMap::new(),
        }
    }

    pub fn run(&mut self, job: Job<'_>) -> Result<Results> {
        let mut results = Results::default();
        let mut unreached = self.run_once(job, &mut results)?;
        for _ in 0..MOST_RESTARTS {
            if unreached.is_empty() || job.stage == Stage::Gate {
                break;
            }
            unreached =
                self.run_once(Job { wanted: &unreached, known: None, ..job }, &mut results)?;
        }
        Ok(results)
    }

    /// Adds to `results`, and gives the tests that a crash kept from running.
    fn run_once(&mut self, job: Job<'_>, results: &mut Results) -> Result<Vec<String>> {
        let mut probe = self.probe(job)?;
        let (mut command, shown) = self.command(job, &probe)?;
        let program = command.get_program().to_string_lossy().into_owned();
        let (mut log, cited) = self.logs.create(&job.stage.to_string())?;
        let stream = || log.try_clone().context("cannot open the log");
        command.stdin(Stdio::null()).stdout(stream()?).stderr(stream()?);

        let timeout = self.options.settings.timeout.map_or(TIMEOUT, |seconds| seconds.0);
        let own_end = Instant::now() + timeout;
        let budget_end = self.options.deadline.and_then(|it| it.checked_sub(process::GRACE));
        let until = budget_end.map_or(own_end, |end| end.min(own_end));
        let bar = self.announce(job, &shown, &cited);
        let mut report = RunReport::default();
        let exit = match Instant::now() < until {
            true => process::run(&mut command, until, || {
                probe.read_into(&mut report);
                bar.set_length(report.collected.len() as u64);
                bar.set_position(report.ended.len() as u64);
            }),
            false => Ok(Exit::TimedOut),
        };
        bar.finish_and_clear();
        probe.read_into(&mut report);

        let status = if let Ok(Exit::Status(status)) = exit { Some(status) } else { None };
        let has_succeeded = status.is_some_and(|status| status.success());
        let is_unfinished = !report.has_collected || report.unreached().next().is_some();
        let cut = match &exit {
            Ok(Exit::Interrupted) => return Err(Failure::input("interrupted")),
            Ok(Exit::TimedOut) if until < own_end => "the time budget was spent".into(),
            Ok(Exit::TimedOut) => format!("the run timed out after {} s", timeout.as_secs_f64()),
            Ok(Exit::Status(status)) => match status.signal() {
                Some(signal) => format!("the runner was killed by signal {signal}"),
                None if report.running.is_empty() && !has_succeeded && is_unfinished => {
                    format!("{}: {}", exited(status), last_words(&self.workspace.root.join(&cited)))
                }
                None => exited(status),
            },
            Err(error) => match error.kind() {
                std::io::ErrorKind::NotFound => format!(
                    "cannot run `{program}`: it is not on the PATH; give a runner after `--`, or as `verify.command`"
                ),
                kind => format!("cannot run `{program}`: {kind}"),
            },
        };
        let is_cut_short = exit.is_ok() && status.is_none_or(|status| status.signal().is_some());
        results.is_mute = has_succeeded && !report.has_started && report.is_empty();
        let unheard = if !report.collected.is_empty() {
            Ending::Absent
        } else if is_cut_short {
            Ending::Stopped(cut.clone())
        } else if exit.is_err() {
            Ending::NotStarted(cut.clone())
        } else if results.is_mute {
            let why =
                "the command gave no report: it must run pytest or unittest, and keep PYTHONPATH";
            Ending::NotStarted(why.into())
        } else if !report.has_collected {
            Ending::NotStarted(cut.clone())
        } else if report.is_empty() && job.stage == Stage::Focused {
            Ending::NotStarted("the runner collected nothing".into())
        } else {
            Ending::Absent
        };
        if !has_succeeded {
            let _ = writeln!(log, "caveat: {cut}");
        }

        let endings = report.endings(job.wanted, job.others(), &cut, &unheard);
        // A wrapper may swallow the runner's status. Only a gate is taken at its word.
        let has_succeeded =
            has_succeeded && (job.stage == Stage::Gate || !endings.values().any(needs_base));
        if let Ending::Stopped(why) | Ending::NotStarted(why) = &unheard {
            results.cut.get_or_insert_with(|| why.clone());
        } else if is_cut_short || is_unfinished || !report.running.is_empty() {
            results.cut.get_or_insert_with(|| cut.clone());
        }
        results.endings.extend(endings);
        results.lacks.extend(site::never_copied(self.workspace, probe.absent()));
        results.strayed = results.strayed.take().or(report.strayed.take());
        results.commands.push(CommandRun {
            command: shown,
            outcome: if has_succeeded { Outcome::Succeeded } else { Outcome::Failed },
            log: Some(cited.to_string_lossy().into_owned()),
        });
        if job.stage == Stage::Focused
            && let Some(environment) = report.environment.take().filter(|it| it.exists())
        {
            self.environments.insert(job.folder.clone(), environment);
        }
        let has_crashed = status.is_some() && !report.running.is_empty();
        Ok(report.unreached().filter(|_| has_crashed).cloned().collect())
    }

    /// The process to start, and the command as a person would type it in the root.
    fn command(&self, job: Job<'_>, probe: &Probe) -> Result<(Command, String)> {
        let original = self.workspace.root.join(name_on_disk(job.folder));
        let environment = self.environments.get(job.folder).cloned().or_else(|| {
            let near = [&original, &self.workspace.root].into_iter().chain(self.checkouts.first());
            find_environment(near.cloned())
        });
        let (command, mut shown) = job.command.prepare(&Surroundings {
            folder: &job.site.path(job.folder),
            original: (job.site.root != self.workspace.root).then_some(&original),
            environment: environment.as_deref(),
            probe,
            is_for_django: self.folders.is_for_django(job.folder),
        })?;
        if !job.folder.is_empty() {
            shown = format!("cd {} && {shown}", job.folder);
        }
        Ok((command, shown))
    }

    fn probe(&self, job: Job<'_>) -> Result<Probe> {
        let Job { site, folder, wanted, known, .. } = job;
        let mut roots: Vec<_> = (self.project.roots.iter())
            .filter(|root| root.package.is_empty())
            .filter(|root| !root.isolated || folder.is_under(&root.project))
            .collect();
        roots.sort_by_key(|root| root.project != *folder);
        let probe = Probe::new(job.observers)?;
        probe.leave("tree", [&site.root, &self.workspace.root])?;
        probe.leave("others", self.checkouts.iter().filter(|root| **root != site.root))?;
        probe.leave("roots", roots.iter().map(|root| site.path(&root.folder)))?;
        let selection =
            (job.others() != Others::All).then_some(RunnerSelection { selected: wanted, known });
        probe.ask(selection, job.stage != Stage::Gate)?;
        Ok(probe)
    }

    /// Says what is about to run, and gives a bar that is drawn only on a terminal.
    fn announce(&self, job: Job<'_>, command: &str, log: &Path) -> ProgressBar {
        if self.options.is_quiet {
            return ProgressBar::hidden();
        }
        let failures = count(job.wanted.len(), "failure");
        let tests = |which| count(job.wanted.len(), &format!("{which} test"));
        let doing = match job.stage {
            Stage::Focused => format!("running the selected tests with `{command}`"),
            Stage::Rerun => format!("running {failures} again"),
            Stage::Base => format!("running {failures} at the base"),
            Stage::Gate => format!("running the gate's `{command}`"),
            Stage::Suite => format!("running every test with `{command}`"),
            Stage::OldOnOld => format!("running {} at the base", tests("edited or deleted")),
            Stage::OldOnNew => format!("running {} on the new code", tests("old")),
            Stage::NewOnOld => format!("running {} on the old code", tests("new")),
        };
        let line = format!("caveat: {doing} (log: {})", log.display());
        let _ = writeln!(std::io::stderr(), "{}", printable(&line));
        let template = if job.stage == Stage::Gate { "{pos} tests, {elapsed}" } else { BAR };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        ProgressBar::new(0).with_style(style)
    }
}

fn exited(status: &ExitStatus) -> String {
    format!("the runner exited with {}", status.code().unwrap_or_default())
}

/// The line of a log that most likely says why the command gave up.
fn last_words(log: &Path) -> String {
    let mut tail = Vec::new();
    if let Ok(mut file) = File::open(log) {
        let _ = file.seek(SeekFrom::End(-TAIL_BYTES));
        let _ = file.read_to_end(&mut tail);
    }
    let tail = unstyled(&String::from_utf8_lossy(&tail));
    let lines = || tail.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines().rfind(|line| line.to_lowercase().contains("error:"));
    let reason = error.or_else(|| lines().next_back()).unwrap_or("it said nothing");
    reason.chars().take(MOST_REASON_CHARS).collect()
}
