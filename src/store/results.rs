//! Finds the saved test results that still hold, so that a later packet does not hide them.

use std::collections::BTreeSet;
use std::fs;

use serde::Deserialize;

use super::packets::{self, Tested};
use crate::git::{Repository, name_on_disk};
use crate::hash::ContentHash;
use crate::packet::{Change, Document, Edit, Impact, Run, RunClass, Source, State};
use crate::path::RepoPath;
use crate::project::is_input;

/// `analysis` with the results of an earlier run on the same bytes and against the same base.
///
/// That is the newest run with a regression which no later one ran again, or else the newest run
/// of the whole change. `latest` is a run that is not saved yet; it gives way only to the former.
pub fn with_earlier_results(
    repository: &Repository,
    analysis: &Impact,
    latest: Option<&Impact>,
) -> Option<Document> {
    if latest.is_some_and(|latest| latest.regressions().next().is_some()) {
        return None;
    }
    let join = |earlier: Impact| {
        let (runs, verification) = (earlier.tests.runs, earlier.tests.verification?);
        Some(Document::new(analysis.clone().with_results(runs, verification)))
    };
    let mut rerun = BTreeSet::from_iter(latest.into_iter().flat_map(finished_tests));
    let mut of_whole_change = None;
    for earlier in earlier_runs(repository, analysis) {
        if earlier.regressions().any(|id| !includes(&rerun, id)) {
            return join(earlier);
        }
        rerun.extend(finished_tests(&earlier));
        // Tests that passed for some of the paths are no proof for the others.
        if of_whole_change.is_none() && changed(analysis).all(|it| has_change(&earlier, it)) {
            of_whole_change = Some(earlier);
        }
    }
    of_whole_change.filter(|_| latest.is_none()).and_then(join)
}

/// Newest first. A packet that cannot be read is passed over.
fn earlier_runs(repository: &Repository, now: &Impact) -> impl Iterator<Item = Impact> {
    #[derive(Deserialize)]
    struct Evidence {
        impact: Impact,
    }
    let wanted = Some(Tested::of(&now.capture));
    (packets::list(&repository.store_dir()).into_iter())
        .filter(move |saved| saved.tested == wanted)
        .filter_map(|saved| serde_json::from_slice(&fs::read(saved.path).ok()?).ok())
        .map(|Evidence { impact }| impact)
        .filter(move |then| other_files_match(repository, then, now))
}

/// The label vouches for the inputs. Other files, such as data, are read only when selected.
fn other_files_match(repository: &Repository, then: &Impact, now: &Impact) -> bool {
    let (old, new) = (&then.capture.roster, &now.capture.roster);
    // `--since` selects untracked files, such as a stray log, and a push does not.
    let is_left_untracked = |path: &RepoPath, hash: &ContentHash| {
        let on_disk = repository.root().join(name_on_disk(path));
        now.capture.source == Source::Worktree
            && change_at(then, path).is_some_and(|change| change.edit == Some(Edit::Added))
            && on_disk.is_file()
            && fs::read(on_disk).is_ok_and(|bytes| ContentHash::of(&bytes) == *hash)
    };
    new.iter().all(|(path, hash)| old.get(path) == Some(hash))
        && old.iter().all(|(path, hash)| new.contains_key(path) || is_left_untracked(path, hash))
        && unhashed_changes_match(then, now)
        && unhashed_changes_match(now, then)
}

/// A roster has no hash for a file that is deleted, excluded or too large.
fn unhashed_changes_match(one: &Impact, other: &Impact) -> bool {
    let mut unhashed = changed(one).filter(|it| !one.capture.roster.contains_key(&it.path));
    unhashed.all(|change| match change.edit == Some(Edit::Deleted) {
        true => is_input(&change.path) || has_change(other, change),
        false => has_change(other, change) && one.capture.commit == other.capture.commit,
    })
}

fn changed(impact: &Impact) -> impl Iterator<Item = &Change> {
    let changes = impact.changes.iter();
    changes.filter(|change| change.edit != Some(Edit::Unchanged) && change.state != State::Missing)
}

fn change_at<'a>(impact: &'a Impact, path: &RepoPath) -> Option<&'a Change> {
    let at = impact.changes.binary_search_by(|change| change.path.cmp(path)).ok()?;
    impact.changes.get(at)
}

fn has_change(impact: &Impact, change: &Change) -> bool {
    change_at(impact, &change.path).is_some_and(|it| it.edit == change.edit)
}

/// The tests that ran to their end and were classed.
fn finished_tests(impact: &Impact) -> impl Iterator<Item = String> {
    use RunClass::{ExistingFailure, Nondeterministic, Passed, Regression};
    let is_finished =
        |run: &&Run| matches!(run.class, Regression | Nondeterministic | ExistingFailure | Passed);
    impact.valid_runs().iter().filter(is_finished).map(|run| run.id.clone())
}

/// A file that fails to import is reported by its path, and once it imports, by its tests.
fn includes(tests: &BTreeSet<String>, id: &str) -> bool {
    let below = format!("{id}::");
    tests.contains(id)
        || tests.range(below.clone()..).next().is_some_and(|it| it.starts_with(&below))
}
