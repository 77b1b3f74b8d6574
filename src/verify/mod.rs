//! Runs the selected tests, and says whose failure each failure is.
//!
//! This is the only part of caveat that runs the project's code.

pub mod arguments;
mod classify;
mod command;
mod folders;
mod launch;
mod lines;
mod logs;
mod probe;
mod process;
mod proof;
mod report;
mod scratch;
mod selection;
mod session;
mod site;
mod statements;
mod suite;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::capture::{self, Paths, Request, Snapshot, Workspace};
use crate::error::Result;
use crate::graph::Graph;
use crate::hash::ContentHash;
use crate::packet::{Change, Check, Document, Edit, Impact, Source, State, Status};
use crate::packet::{SymbolChange, Verification};
use crate::path::RepoPath;
use crate::project::Project;
use crate::rules::product::is_product;
use crate::settings;
use crate::sources::Sources;
use crate::store::cache::Cache;
use command::TestCommand;
use lines::LineWatch;
pub use scratch::Scratch;
pub use selection::{KnownSuite, RunnerSelection};
use session::Session;
pub use suite::run_suite;

const TIMEOUT: Duration = Duration::from_secs(1800);
const RERUNS: u32 = 2;

type Roster = BTreeMap<RepoPath, ContentHash>;

/// How to run. Whoever fills this in decides whose settings are trusted.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub settings: settings::Verify,
    /// Unless empty, it takes the place of the settings' command.
    pub command: Vec<String>,
    /// Whether to run the gate too.
    pub full: bool,
    /// When every command must have ended, whatever the time-out.
    pub deadline: Option<Instant>,
    /// Where the packet will be written, which is never an input.
    pub output: Option<PathBuf>,
    /// Whether to keep from saying on stderr what is running.
    pub is_quiet: bool,
    /// Whether to leave the cache of facts alone.
    pub no_cache: bool,
    /// It watches the first run of the selected tests, and no run of a failure or at the base.
    pub observer: Option<Observer>,
}

/// A Python module that each process of a run loads. `python/caveat_observers.py` says what it is
/// told.
#[derive(Clone, Debug)]
pub struct Observer {
    pub module: &'static str,
    pub source: &'static str,
    /// For what it reads and writes.
    pub folder: PathBuf,
}

/// Gives `document`, the analysis of `snapshot`, with the results of its selected tests.
///
/// Failing tests, and a runner that does not start, are results and not errors. On Ctrl-C or a
/// like signal it ends what it started, cleans up, and lets the signal end the process.
pub fn verify(
    workspace: &Workspace,
    snapshot: &Snapshot,
    document: &Document,
    options: &RunOptions,
) -> Result<Document> {
    let command = TestCommand::new(options)?;
    let mut impact = document.impact.clone();
    let before = roster(workspace, snapshot, options);

    let sources = read_again(workspace, snapshot, options.no_cache);
    let graph = sources.graph();
    let known = KnownSuite::find(snapshot, &graph);
    let product = changed_product(&impact, &graph);
    let is_python = |change: &&Change| change.state != State::NotPython;

    let interrupts = process::Interrupts::defer()?;
    let watch =
        LineWatch::new(&sources, &Vec::from_iter(product.iter().copied().filter(is_python)))?;
    let mut session = Session::open(workspace, snapshot, &sources.project, command, options)?;
    let observers = Vec::from_iter(options.observer.clone().into_iter().chain(watch.observer()));
    let mut runs = session.run_focused(&impact.tests, &may_be_seen(&impact), &known, &observers)?;
    let outside = session.run_gate(&impact.tests, &runs)?;
    let not_run = watch.not_run(session.cut.as_deref());
    session.ran.lines_not_run = not_run.settle(Check::LinesNotRun, &mut session.ran);
    match product.is_empty() {
        true => session.ran.old_tests_failing_now = Some(Vec::new()),
        false => session.weigh_tests(&impact.tests, &runs)?,
    }
    runs.extend(outside);
    let ran = session.close();
    drop((watch, interrupts));

    let moved = moved(snapshot, &before, &roster(workspace, snapshot, options));
    runs.sort_by(|a, b| (a.class, &a.id).cmp(&(b.class, &b.id)));
    impact.tests.runs = runs;
    impact.tests.verification =
        Some(Verification { matches_state: moved.is_empty(), moved, ..ran });
    Ok(Document::new(impact))
}

/// The files that changed while the tests ran, or between the capture and their start.
fn moved(snapshot: &Snapshot, before: &Roster, after: &Roster) -> Vec<RepoPath> {
    let captured = &snapshot.record.roster;
    let came_or_changed = after.iter().filter(|(path, hash)| before.get(*path) != Some(hash));
    let went = before.iter().filter(|(path, _)| !after.contains_key(*path));
    let since_capture = before.iter().filter(|(path, hash)| {
        snapshot.record.source == Source::Worktree
            && captured.get(*path).is_some_and(|captured| captured != *hash)
    });
    let moved = came_or_changed.chain(went).chain(since_capture).map(|(path, _)| path.clone());
    Vec::from_iter(moved.collect::<BTreeSet<_>>())
}

/// What the document was made from, which by now is in the cache.
pub fn read_again<'a>(
    workspace: &Workspace,
    snapshot: &'a Snapshot,
    no_cache: bool,
) -> Sources<'a> {
    let folder = crate::store::cache_dir(workspace).ok().flatten().filter(|_| !no_cache);
    Sources::read(snapshot, folder.map_or_else(Cache::disabled, |it| Cache::open(&it)))
}

fn project_of(snapshot: &Snapshot) -> Project {
    let files = snapshot.inputs.iter().map(|(path, it)| (path, it.bytes.as_slice())).collect();
    Project::discover(&snapshot.settings, &snapshot.listing, &files)
}

/// The changes to what the product does: to its code, or to a file that its code reads.
fn changed_product<'i>(impact: &'i Impact, graph: &Graph<'_>) -> Vec<&'i Change> {
    let is_of_product =
        |path: &RepoPath| graph.file_at(path).is_some_and(|it| is_product(graph, it));
    let changes = impact.changes.iter().filter(|change| can_act(change));
    let changes = changes.filter(|change| match change.state {
        State::NotPython => {
            !graph.project.is_test_code(&change.path)
                && change.reach().any(|link| is_of_product(&link.consumer))
        }
        _ => is_of_product(&change.path),
    });
    changes.collect()
}

/// The changed files that a test which analysis does not know could see.
fn may_be_seen(impact: &Impact) -> Vec<&RepoPath> {
    let is_incomplete = impact.tests.status == Status::Incomplete;
    let changes = impact.changes.iter().filter(|change| can_act(change));
    let seen = changes.filter(|change| {
        is_incomplete || change.counts.files > 0 || change.path.file_name().contains("test")
    });
    seen.map(|change| &change.path).collect()
}

/// Whether more than prose, comments and layout changed.
fn can_act(change: &Change) -> bool {
    match (change.state, change.edit) {
        (State::Prose | State::Missing | State::OutsideRoots, _) => false,
        (_, Some(Edit::Unchanged)) => false,
        (State::Scanned, Some(Edit::Modified)) => {
            change.symbols.iter().any(|symbol| symbol.change != SymbolChange::Docstring)
        }
        _ => true,
    }
}

/// The inputs in the working tree now; none if the tests run in a copy, which nobody else edits.
fn roster(workspace: &Workspace, snapshot: &Snapshot, options: &RunOptions) -> Roster {
    if site::commit_to_copy(workspace, snapshot).is_some() {
        return BTreeMap::new();
    }
    let paths = Paths::Listed(snapshot.selected.iter().map(|it| it.path.clone()).collect());
    let request = Request { paths, output: options.output.clone(), ..Request::default() };
    // A tree that cannot be captured any more has changed, and that must not cost the results.
    capture::capture(workspace, &request).map(|now| now.record.roster).unwrap_or_default()
}
