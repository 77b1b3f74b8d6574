//! One verification: its runtime, and what it knows of the change.

use super::classify::{Classed, Classes};
use super::{RunOptions, versions};
use crate::capture::Snapshot;
use crate::error::Result;
use crate::packet::{Change, Impact, RunClass, Side, State, TestChange, Verification};
use crate::path::RepoPath;
use crate::project::{Project, is_conftest};
use crate::runtime::{Collection, Results, Runtime, Tree, Trial, around, file_of};
use crate::text::{decode, words_in};
use crate::words::{split_id, without_parameters};

pub struct Session<'a> {
    pub runtime: Runtime<'a>,
    pub snapshot: &'a Snapshot,
    pub project: &'a Project,
    pub impact: &'a Impact,
    pub options: &'a RunOptions,
    /// Of the selected tests.
    pub first: Results,
    /// What the experiments' processes load, on the old code and on the new.
    pub shared: Option<[Collection; 2]>,
    pub ran: Verification,
}

impl Session<'_> {
    /// Makes a trial that follows the first run, and lists its commands in the packet.
    pub fn run(&mut self, trial: &Trial<'_>) -> Result<Results> {
        let mut results = self.runtime.run(trial)?;
        match trial.tree {
            Tree::Working => self.ran.reruns.append(&mut results.commands),
            Tree::Copy { .. } => self.ran.at_base.append(&mut results.commands),
        }
        Ok(results)
    }

    /// The base runs with what is installed and built now, which the change may have brought.
    pub(super) fn doubt_existing_failures(
        &mut self,
        classes: &mut Classes,
        now: &Results,
        base: &Results,
    ) {
        let moved = versions::moved(&self.impact.review.dependencies, &now.observed.installed);
        let may_be_built_from = |it: &&Change| it.state == State::NotPython;
        let source = self.impact.changes.iter().find(may_be_built_from);
        let built =
            base.observed.borrowed.iter().find(|file| !file.ends_with("version.py")).zip(source);
        let (class, remark) = match (moved.first(), built) {
            (Some(it), _) if !it.fits_base => (
                RunClass::Unclassified,
                format!(
                    "the base too ran on the installed {} {}, which it does not allow",
                    it.package, it.version
                ),
            ),
            (_, Some((file, source))) => (
                RunClass::Unclassified,
                format!(
                    "the base too ran with {file}, which may be built from the changed {}",
                    source.path
                ),
            ),
            (Some(it), None) => (
                RunClass::ExistingFailure,
                format!("both sides ran on the installed {} {}", it.package, it.version),
            ),
            (None, None) => return,
        };
        let is_forced = moved.first().is_some_and(|it| !it.fits_base);
        for (id, classed) in classes.iter_mut() {
            // A module that is missing on both sides may be one that the new version has dropped.
            let missing = now.endings.get(id).and_then(|it| it.fault()?.missing.as_deref());
            let is_dropped =
                missing.is_some_and(|it| is_forced && moved.iter().any(|new| new.provides(it)));
            if classed.class == RunClass::ExistingFailure || is_dropped {
                let detail = format!("{}; {remark}", classed.detail.as_deref().unwrap_or_default());
                *classed = Classed::new(class, detail, classed.has_passed);
                self.ran.failing_on_new_dependencies.extend(is_forced.then(|| id.clone()));
            }
        }
    }

    pub fn shared_in(&self, tree: Tree) -> Option<&Collection> {
        let is_old = matches!(tree, Tree::Copy { code: Side::Base, .. });
        Some(&self.shared.as_ref()?[usize::from(!is_old)])
    }

    /// Whether the change did that to the test `id`, or to its function.
    pub fn has_changed(&self, id: &str, change: TestChange) -> bool {
        let mut changed = self.impact.tests.edited.iter().filter(|test| test.change == change);
        changed.any(|test| id.starts_with(&test.id) && around(id).any(|it| it == test.id))
    }

    /// Whether the change added or edited the test.
    pub fn has_written(&self, id: &str) -> bool {
        self.has_changed(id, TestChange::Added) || self.has_changed(id, TestChange::Edited)
    }

    /// Whether `name` stands between the test's `def` and the next test's; anywhere in its file, if
    /// the id names no function there.
    pub fn test_mentions(&self, id: &str, name: &str) -> bool {
        let file =
            self.snapshot.inputs.get(&file_of(id)).map(|it| decode(&it.bytes)).unwrap_or_default();
        let function = split_id(without_parameters(id)).1.rsplit("::").next().unwrap_or_default();
        let own = file
            .split_once(&format!("def {function}("))
            .and_then(|it| it.1.split("def test").next());
        words_in(own.unwrap_or(&file)).any(|word| word == name)
    }

    pub(super) fn selects_all_of(&self, file: &RepoPath) -> bool {
        self.impact.tests.selected.iter().any(|test| test.id == file.as_str())
    }

    /// Whether the change edits a test file, or a conftest or pytest's settings above it.
    pub(super) fn changes_tests_around(&self, file: &RepoPath) -> bool {
        let config = self.project.suite_of(file).config.as_ref();
        let mut changed = self.impact.changes.iter().map(|change| &change.path);
        changed.any(|path| {
            path == file
                || Some(path) == config
                || (is_conftest(path) && file.is_under(&path.folder()))
        })
    }
}

/// What a process must collect to run any of `tests`.
pub fn collection_of<'t>(tests: impl IntoIterator<Item = &'t String>) -> Collection {
    Collection {
        files: tests.into_iter().map(|id| split_id(id).0.to_owned()).collect(),
        functions: Vec::new(),
    }
}
