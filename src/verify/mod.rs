//! Runs the selected tests, and says whose failure each failure is.
//!
//! This is the only part of caveat that runs the project's code.

mod classify;
mod command;
mod launch;
mod logs;
mod probe;
mod process;
mod report;
mod session;
mod site;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::capture::{self, Paths, Request, Snapshot, Workspace};
use crate::error::Result;
use crate::hash::ContentHash;
use crate::packet::{Document, Source, Verification};
use crate::path::RepoPath;
use crate::settings;
use command::TestCommand;
use session::Session;

const TIMEOUT: Duration = Duration::from_secs(1800);
const RERUNS: u32 = 2;

/// How to run. Whoever fills this in decides whose settings are trusted.
#[derive(Clone, Debug, Default)]
pub struct Options {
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
}

/// Gives `document`, the analysis of `snapshot`, with the results of its selected tests.
///
/// Failing tests, and a runner that does not start, are results and not errors. On Ctrl-C or a
/// like signal it ends what it started, cleans up, and lets the signal end the process.
pub fn verify(
    workspace: &Workspace,
    snapshot: &Snapshot,
    document: &Document,
    options: &Options,
) -> Result<Document> {
    let command = TestCommand::new(options)?;
    let mut impact = document.impact.clone();
    let before = roster(workspace, snapshot, options);

    let interrupts = process::Interrupts::defer()?;
    let session = Session::open(workspace, snapshot, command, options)?;
    let (mut runs, ran) = session.run(&impact.tests)?;
    drop(interrupts);

    let after = roster(workspace, snapshot, options);
    let captured = &snapshot.record.roster;
    let came_or_changed = after.iter().filter(|(path, hash)| before.get(*path) != Some(hash));
    let went = before.iter().filter(|(path, _)| !after.contains_key(*path));
    let since_capture = before.iter().filter(|(path, hash)| {
        snapshot.record.source == Source::Worktree
            && captured.get(*path).is_some_and(|captured| captured != *hash)
    });
    let moved = came_or_changed.chain(went).chain(since_capture).map(|(path, _)| path.clone());
    let moved = Vec::from_iter(moved.collect::<BTreeSet<_>>());

    runs.sort_by(|a, b| (a.class, &a.id).cmp(&(b.class, &b.id)));
    impact.tests.runs = runs;
    impact.tests.verification =
        Some(Verification { matches_state: moved.is_empty(), moved, ..ran });
    Ok(Document::new(impact))
}

/// The inputs in the working tree now; none if the tests run in a copy, which nobody else edits.
fn roster(
    workspace: &Workspace,
    snapshot: &Snapshot,
    options: &Options,
) -> BTreeMap<RepoPath, ContentHash> {
    if site::commit_to_copy(workspace, snapshot).is_some() {
        return BTreeMap::new();
    }
    let paths = Paths::Listed(snapshot.selected.iter().map(|it| it.path.clone()).collect());
    let request = Request { paths, output: options.output.clone(), ..Request::default() };
    // A tree that cannot be captured any more has changed, and that must not cost the results.
    capture::capture(workspace, &request).map(|now| now.record.roster).unwrap_or_default()
}
