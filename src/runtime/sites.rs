//! The trees that trials run in, each made when it is first needed, with its idle processes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::checkout::Checkout;
use super::ignored::Ignored;
use super::process;
use super::trial::{Collection, Confinement, Tree, Trial};
use super::worker::Worker;
use crate::capture::{self, Base, Paths, Request, Snapshot, Workspace};
use crate::error::Result;
use crate::git::CommitId;
use crate::packet::{Side, Source};
use crate::path::RepoPath;

pub const NO_BASE: &str = "no base was given: add --base or --since";

/// Every path that is not as it was at the base, by whether it goes with the tests or the code.
#[derive(Clone, Default)]
pub struct Sides {
    pub tests: Vec<RepoPath>,
    pub code: Vec<RepoPath>,
}

impl Sides {
    /// The caller may have selected only some of the paths that differ.
    pub fn new(
        workspace: &Workspace,
        snapshot: &Snapshot,
        is_of_tests: impl Fn(&RepoPath) -> bool,
    ) -> Self {
        let base =
            base_commit(workspace, snapshot).filter(|_| snapshot.record.source != Source::Commit);
        let all = base.and_then(|commit| changed_since(workspace, commit));
        let paths = all.as_ref().unwrap_or(snapshot).selected.iter().map(|it| it.path.clone());
        let (tests, code) = paths.partition(is_of_tests);
        Self { tests, code }
    }
}

pub struct Sites<'a> {
    workspace: &'a Workspace,
    ignored: &'a Ignored,
    deadline: Option<Instant>,
    base: Option<CommitId>,
    sides: Sides,
    /// Before the checkout that the others are made from, so that its processes end first.
    all: Mutex<BTreeMap<Tree, Arc<Mutex<Slot<'a>>>>>,
    working: Arc<Checkout>,
}

/// Empty until the tree is needed. The error says why it could not be made.
pub type Slot<'a> = Option<Result<Site<'a>, String>>;

pub struct Site<'a> {
    pub idle: Vec<Idle<'a>>,
    pub checkout: Arc<Checkout>,
}

/// A process that has collected its tests, and waits for another trial.
pub struct Idle<'a> {
    pub worker: Worker<'a>,
    pub folder: RepoPath,
    pub collection: Collection,
    pub confinement: Confinement,
}

impl<'a> Site<'a> {
    /// Ends the others of that folder, which may hold a database that the trial needs.
    pub fn take_idle(&mut self, folder: &RepoPath, trial: &Trial<'_>) -> Option<Idle<'a>> {
        let idle = self.idle.swap_remove(self.idle.iter().position(|it| it.folder == *folder)?);
        let has_collected = trial.shared.is_some_and(|it| idle.collection.holds(it));
        (has_collected && trial.confinement == idle.confinement).then_some(idle)
    }
}

impl<'a> Sites<'a> {
    pub fn open(
        workspace: &'a Workspace,
        snapshot: &Snapshot,
        ignored: &'a Ignored,
        sides: Sides,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let working = Arc::new(Checkout::working_tree(workspace));
        let base = base_commit(workspace, snapshot);
        let mut sites =
            Self { workspace, ignored, deadline, base, sides, all: Mutex::default(), working };
        if let Some(commit) = commit_to_copy(workspace, snapshot) {
            sites.working = Arc::new(sites.copy(commit)?);
        }
        Ok(sites)
    }

    pub fn is_working_a_copy(&self) -> bool {
        self.working.is_copy()
    }

    pub fn of(&self, tree: Tree) -> Arc<Mutex<Slot<'a>>> {
        // Where no test differs, there is nothing to mix.
        let tree = match tree {
            Tree::Copy { code, number, .. } if self.sides.tests.is_empty() => {
                Tree::Copy { code, tests: code, number }
            }
            _ => tree,
        };
        self.all.lock().expect("no thread panicked").entry(tree).or_default().clone()
    }

    pub fn prepare<'s>(
        &self,
        tree: Tree,
        slot: &'s mut Slot<'a>,
    ) -> Result<&'s mut Site<'a>, String> {
        let site =
            slot.get_or_insert_with(|| Ok(Site { idle: Vec::new(), checkout: self.make(tree)? }));
        site.as_mut().map_err(|why| why.clone())
    }

    fn make(&self, tree: Tree) -> Result<Arc<Checkout>, String> {
        let Tree::Copy { code, tests, .. } = tree else { return Ok(self.working.clone()) };
        let copy = self.copy(self.base.ok_or(NO_BASE)?);
        let copy =
            copy.map_err(|failure| format!("the base could not be copied: {}", failure.message))?;
        let current = [(code, &self.sides.code), (tests, &self.sides.tests)].into_iter();
        let paths = current.filter(|(side, _)| *side == Side::Current).flat_map(|(_, paths)| paths);
        copy.overlay(&self.working, paths.collect()).map_err(|failure| failure.message)?;
        Ok(Arc::new(copy))
    }

    fn copy(&self, commit: CommitId) -> Result<Checkout> {
        let deadline = self.deadline;
        Checkout::copy(self.workspace, commit, self.ignored, move || {
            process::is_interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
        })
    }
}

fn base_commit(workspace: &Workspace, snapshot: &Snapshot) -> Option<CommitId> {
    workspace.repository.as_ref()?.find(snapshot.record.selection.base.as_deref()?)
}

fn changed_since(workspace: &Workspace, commit: CommitId) -> Option<Snapshot> {
    let base = Some(Base { commit, name: commit.to_string() });
    let request = Request { paths: Paths::ChangedSinceBase, base, ..Request::default() };
    capture::capture(workspace, &request).ok()
}

/// The commit that `snapshot` was read from, unless the working tree holds just that.
pub fn commit_to_copy(workspace: &Workspace, snapshot: &Snapshot) -> Option<CommitId> {
    let record = &snapshot.record;
    let name = record.commit.clone().filter(|_| record.source == Source::Commit)?;
    let commit = workspace.repository.as_ref()?.find(&name)?;
    let is_checked_out = changed_since(workspace, commit).is_some_and(|it| it.selected.is_empty());
    (!is_checked_out).then_some(commit)
}
