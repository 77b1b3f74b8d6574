//! Runs the selected tests, and says whose failure each failure is, and what the tests show.

pub mod arguments;
mod behaviour;
mod branches;
mod classify;
mod differences;
mod doubted;
mod exemptions;
mod experiments;
mod functions;
mod judge;
mod lines;
mod mutants;
mod proof;
mod runs;
mod session;
mod statements;
mod suite;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

use functions::ChangedFile;
use lines::LineWatch;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::Session;
pub use suite::run_suite;

use crate::analysis::Analysis;
use crate::capture::{self, Paths, Request, Snapshot, Workspace};
use crate::error::{Context, Result};
use crate::hash::ContentHash;
use crate::packet::{Change, Check, Document, Edit, Impact, Run, Source, State, Status};
use crate::packet::{NotWorkedOut, SymbolChange, Verification};
use crate::path::RepoPath;
use crate::project::{Project, is_expected_output};
use crate::runtime::{self, KnownSuite, Runtime, Secrets, Sides, Surroundings, Watch, process};
use crate::semantic::Graph;
use crate::semantic::product::is_product;
use crate::settings;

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
    /// The recorder's folder. Only the first run of the selected tests is traced.
    pub trace: Option<PathBuf>,
}

impl RunOptions {
    fn of_runtime(&self) -> runtime::Options {
        let Self { settings, command, deadline, is_quiet, .. } = self.clone();
        runtime::Options { settings, command, deadline, is_quiet }
    }
}

/// Gives `document`, the packet of `analysis`, with the results of its selected tests.
///
/// Failing tests, and a runner that does not start, are results and not errors. On Ctrl-C or a
/// like signal it ends what it started and cleans up. That is an error, unless only the experiments
/// were left.
pub fn verify(
    workspace: &Workspace,
    analysis: &Analysis,
    document: &Document,
    options: &RunOptions,
) -> Result<Document> {
    let (snapshot, project) = (analysis.snapshot(), analysis.project());
    let (impact, how) = (&document.impact, options.of_runtime());
    let surroundings = Surroundings::read(workspace, snapshot, &how)?;
    let before = roster(workspace, snapshot, options);

    let known = KnownSuite::find(analysis);
    let product = changed_product(impact, analysis.graph());
    let (files, unparsed) = ChangedFile::read_all(workspace, analysis.sources(), &product);
    let functions = functions::changed(&files, snapshot);
    let lines = LineWatch::new(&files, &functions, unparsed);
    let packages = versions::wanted(&impact.review.dependencies);
    let sides = Sides::new(workspace, snapshot, |path| goes_with_tests(path, impact, project));
    let support = Vec::from_iter(impact.changes.iter().filter(|it| sides.tests.contains(&it.path)));

    let interrupts = process::Interrupts::defer()?;
    let runtime = Runtime::open(workspace, snapshot, project, &how, &surroundings, sides)?;
    let (first, ran) = Default::default();
    let mut session =
        Session { runtime, snapshot, project, impact, options, first, shared: None, ran };
    let watch = Watch {
        lines: &lines.watched,
        trace: options.trace.as_deref(),
        packages: &packages,
        calls: None,
    };
    let mut classes = session.run_focused(&may_be_seen(impact), &known, watch)?;
    let outside = session.run_gate(&classes)?;
    let Session { first, ran, .. } = &mut session;
    ran.wrong_versions = versions::wrong(&impact.review.dependencies, &first.observed.installed);
    ran.lines_not_run = lines.not_run(first).settle(Check::LinesNotRun, ran);
    ran.branches_not_taken = lines.not_taken(first).settle(Check::BranchesNotTaken, ran);
    let budget = experiments::budget(&session, &classes);
    session.shared = budget.is_ok().then(|| experiments::collections(&session, &files, &functions));
    match product.is_empty() {
        true => session.ran.old_tests_failing_now = Some(Vec::new()),
        false => session.weigh_tests(&classes, &support)?,
    }
    classes.extend(outside);
    let mut ran = session.ran.clone();
    behaviour::run(&session, &files, &functions, budget, &mut ran);
    if let Some(data) = product.iter().find(|it| it.state == State::NotPython) {
        let why = format!("only changed functions are compared, and not what reads {}", data.path);
        ran.not_worked_out.push(NotWorkedOut {
            check: Check::Differences,
            why,
            minor: !functions.is_empty(),
        });
        ran.differences.take_if(|found| found.is_empty());
    }
    drop(session);
    drop(interrupts);

    let moved = moved(snapshot, &before, &roster(workspace, snapshot, options));
    let runs = classes.into_iter().map(|(id, it)| Run { id, class: it.class, detail: it.detail });
    let mut runs = Vec::from_iter(runs);
    runs.sort_by(|a, b| (a.class, &a.id).cmp(&(b.class, &b.id)));
    let ran = Verification { matches_state: moved.is_empty(), moved, ..ran };
    let (runs, mut ran) = redacted((runs, ran), &surroundings.secrets)?;
    ran.differences.iter_mut().flatten().for_each(differences::shorten);
    Ok(Document::new(impact.clone().with_results(runs, ran)))
}

/// The one way from a run into a packet. Every text is redacted, in whatever field it stands.
fn redacted<T: Serialize + DeserializeOwned>(results: T, secrets: &Secrets) -> Result<T> {
    fn redact(value: &mut Value, secrets: &Secrets) {
        // These hold caveat's own words, or paths of the repository.
        const OWN: [&str; 7] = ["class", "outcome", "check", "origin", "path", "moved", "log"];
        match value {
            Value::String(text) => *text = secrets.redact(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|it| redact(it, secrets)),
            Value::Object(fields) => {
                let foreign = fields.iter_mut().filter(|(key, _)| !OWN.contains(&key.as_str()));
                foreign.for_each(|(_, it)| redact(it, secrets));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    let doing = "cannot redact the results";
    let mut value = serde_json::to_value(results).context(doing)?;
    redact(&mut value, secrets);
    serde_json::from_value(value).context(doing)
}

/// When the two sides are mixed, conftests, helpers, pytest's settings and the data that only tests
/// read go with the tests.
fn goes_with_tests(path: &RepoPath, impact: &Impact, project: &Project) -> bool {
    let is_read_by_tests = |change: &Change| {
        change.state != State::Scanned
            && change.reach().next().is_some()
            && change.reach().all(|link| project.is_test_code(&link.consumer))
            && path.extension() != Some("py")
    };
    project.is_test_code(path)
        || project.suite_of(path).config.as_ref() == Some(path)
        || is_expected_output(path)
        || impact.changes.iter().any(|change| change.path == *path && is_read_by_tests(change))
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
    if runtime::commit_to_copy(workspace, snapshot).is_some() {
        return BTreeMap::new();
    }
    let paths = Paths::Listed(snapshot.selected.iter().map(|it| it.path.clone()).collect());
    let request = Request { paths, output: options.output.clone(), ..Request::default() };
    // A tree that cannot be captured any more has changed, and that must not cost the results.
    capture::capture(workspace, &request).map(|now| now.record.roster).unwrap_or_default()
}
