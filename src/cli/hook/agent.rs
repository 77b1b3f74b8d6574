//! `caveat hook agent`, and `install` and `uninstall` with `--agent`

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

use clap::ValueEnum;

use super::{run_options, supervise, tell};
use crate::analysis::{Analysis, Options};
use crate::capture::{self, Request, Workspace};
use crate::cli::output::{print, save, write_file};
use crate::cli::record::RecordArgs;
use crate::cli::selection::open_cache;
use crate::error::{Context, Failure, Result};
use crate::hook::agent::{self, Agent, TurnEnd};
use crate::hook::agent_settings::AgentSettings;
use crate::hook::{self, Told};
use crate::store::packets;
use crate::store::results::with_earlier_results;
use crate::text::decode;
use crate::verify::{RunOptions, verify};

#[derive(clap::Args)]
pub struct Args {
    // Any words are taken, as clap's exit status for wrong usage makes an agent go on.
    /// claude, codex or cursor
    #[arg(value_name = "NAME", allow_hyphen_values = true)]
    words: Vec<OsString>,
}

pub fn install(agent: Agent) -> Result<String> {
    let ((path, mut settings), file) = (read_settings(agent)?, agent.settings_file());
    if !settings.add()? {
        return Ok(format!("{file} has the hook already"));
    }
    fs::create_dir_all(path.parent().unwrap_or(&path)).context(format!("cannot write {file}"))?;
    write_file(&path, &settings.text()?.unwrap_or_default())?;
    let trust = if agent == Agent::Codex { ", and Codex asks you to trust it first" } else { "" };
    Ok(format!("added the hook to {file}; it needs caveat on the agent's PATH{trust}"))
}

pub fn uninstall(agent: Agent) -> Result<String> {
    let ((path, mut settings), file) = (read_settings(agent)?, agent.settings_file());
    if !settings.remove() {
        return Ok(format!("there is no caveat hook in {file}"));
    }
    match settings.text()? {
        None if !path.is_symlink() => {
            fs::remove_file(&path).context(format!("cannot remove {file}"))?
        }
        text => write_file(&path, text.as_deref().unwrap_or("{}\n"))?,
    }
    Ok(format!("removed the hook from {file}"))
}

fn read_settings(agent: Agent) -> Result<(PathBuf, AgentSettings)> {
    let path = Workspace::discover()?.require_repository()?.root().join(agent.settings_file());
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.context(format!("cannot read {}", agent.settings_file()))?,
    };
    Ok((path, AgentSettings::parse(agent, &bytes)?))
}

pub fn start_worker(Args { words }: &Args) -> Result<()> {
    let agent = words.first().and_then(|name| Agent::from_str(name.to_str()?, true).ok());
    let agent = agent.ok_or_else(|| Failure::input("name the agent: claude, codex or cursor"))?;
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().read_to_end(&mut bytes).context("cannot read the agent's event")?;
    }
    // An event that is not understood may be one that must not be answered.
    let event: TurnEnd = match decode(&bytes).trim() {
        "" => TurnEnd::default(),
        json => serde_json::from_str(json).context("cannot read the agent's event as JSON")?,
    };
    if !event.may_be_answered() {
        return Ok(());
    }
    if let Some(folder) = event.folder() {
        std::env::set_current_dir(folder).context(format!("cannot enter {}", folder.display()))?;
    }
    supervise(|worker| worker.args(["agent-worker", &agent.to_string()]).stdin(Stdio::null()))
}

pub fn report(agent: Agent) -> Result<()> {
    let (started, workspace) = (Instant::now(), Workspace::discover()?);
    let (repository, settings) = (workspace.require_repository()?, capture::settings(&workspace)?);
    let base = hook::base_of_checkout(repository, settings.hook.default_branch.as_deref())?;
    let (commit, name) = (base.commit, base.name.clone());
    let request = Request::since(base);
    let (snapshot, told) = (capture::capture(&workspace, &request)?, Told::read(repository, agent));
    // Most turns of a conversation edit nothing, and run no tests.
    let tree = snapshot.record.state_id.clone();
    let state = || {
        let run = packets::list(&repository.store_dir()).into_iter().find(|it| it.tested.is_some());
        format!("{tree} {commit} {}", run.map(|it| it.path).unwrap_or_default().display())
    };
    if told.state == state() {
        return Ok(());
    }
    let record = RecordArgs::default().open(&workspace, &snapshot);
    let analysis = Analysis::open(snapshot, open_cache(&workspace));
    let mut document = analysis.packet(&Options::default(), record.as_ref());
    let has_tests = !document.impact.tests.selected.is_empty();
    if has_tests && settings.hook.verify && hook::may_verify(repository, Some(commit)) {
        let options = RunOptions { is_quiet: true, ..run_options(settings, started) };
        match verify(&workspace, &analysis, &document, &options) {
            Ok(verified) => document = verified,
            Err(failure) => tell(format_args!("no test was run: {failure}")),
        }
    }
    if !document.impact.changes.is_empty() {
        save(Some(repository), &document);
    }
    // `verify` may have been run by hand on this very tree.
    let untested = Some(&document.impact).filter(|it| it.tests.verification.is_none());
    let earlier = untested.and_then(|it| with_earlier_results(repository, it, None));
    let damage = agent::damage(&earlier.unwrap_or(document).impact);
    match told.replace(state(), &damage).as_slice() {
        [] => Ok(()),
        news => print(&format!("{}\n", agent.answer(&agent::message(news, &name)))),
    }
}
