//! Checks that jobs no longer run at all, and test commands that run fewer tests.

use std::collections::BTreeSet;

use super::jobs::checkers;
use super::settings::commands;
use super::{Versions, draft};
use crate::evidence::Evidence;
use crate::packet::{Location, Side};
use crate::path::RepoPath;
use crate::project::{is_ci, is_script};
use crate::rules::Draft;
use crate::rules::support::options::options;
use crate::rules::support::quoting::quoted;
use crate::text::{decode, is_among};
use crate::words::{count, some_names};

/// The checkers that do their work themselves. Any other, such as tox, may run any of these.
const DIRECT: &str = "pytest py.test unittest mypy pyright flake8 pylint bandit ruff ty";

pub fn find(evidence: &Evidence<'_>, files: &[Versions<'_>]) -> Vec<Draft> {
    let jobs = Vec::from_iter(files.iter().filter(|it| is_ci(it.path) || is_script(it.path)));
    let mut drafts = Vec::from_iter(jobs.iter().filter_map(|it| deleted(evidence, it, &jobs)));
    drafts.extend(narrowed(evidence, &jobs));
    drafts
}

/// A check is gone from CI, no job took its place, and no other runs it.
fn deleted(evidence: &Evidence<'_>, file: &Versions<'_>, jobs: &[&Versions<'_>]) -> Option<Draft> {
    let gains_line = |it: &&Versions<'_>| {
        let (old, new) = (decode(it.old), decode(it.new));
        new.lines().any(|line| !old.contains(line.trim()))
    };
    (!jobs.iter().any(gains_line) && (is_ci(file.path) || !file.new.is_empty())).then_some(())?;
    let peers =
        evidence.snapshot.inputs.iter().filter(|(path, _)| *path == file.path || is_ci(path));
    let left =
        Vec::from_iter(peers.flat_map(|(path, it)| checkers(path, &it.bytes)).map(|it| it.1));
    let first_word = |it: &str| it.split(' ').next().unwrap_or_default().to_owned();
    let may_run = |it: &String, lost: &String| it == lost || !is_among(DIRECT, &first_word(it));
    let mut had = checkers(file.path, file.old).into_iter();
    let (line, lost) = had.find(|(_, lost)| !left.iter().any(|it| may_run(it, lost)))?;
    let at = Location { path: file.path.clone(), line, side: Side::Base };
    Some(draft(at, &lost, format!("the step that ran `{lost}` is gone, and no other job runs it")))
}

/// The edited jobs' commands, taken together, now leave out tests that they ran.
fn narrowed(
    Evidence { graph, sources, .. }: &Evidence<'_>,
    jobs: &[&Versions<'_>],
) -> Option<Draft> {
    let runs = |bytes: for<'v> fn(&Versions<'v>) -> &'v [u8]| {
        let of_file = |file: &&Versions<'_>| {
            let (path, all) = (file.path.clone(), commands(file.path, bytes(file)).into_iter());
            all.filter(|(tool, _)| *tool == "pytest").map(move |(_, words)| (path.clone(), words))
        };
        Vec::from_iter(jobs.iter().flat_map(of_file))
    };
    let (old, new) = (runs(|it| it.old), runs(|it| it.new));
    let (path, words) =
        new.iter().find(|(_, words)| old.iter().all(|it| !same_words(&it.1, words)))?;
    let at = Location::new(path, words.first()?.0);
    if let ([(_, was)], [_]) = (&old[..], &new[..]) {
        let had = Vec::from_iter(filters(was));
        if let Some(filter) = filters(words).next().filter(|_| had.is_empty()) {
            return Some(draft(
                at,
                "pytest",
                format!("`pytest` now leaves tests out with {}", quoted(&filter)),
            ));
        }
    }
    let kept = graph.file_ids().filter(|it| graph.file(*it).exists && !sources.is_added(*it));
    let tests =
        Vec::from_iter(kept.map(|it| graph.path(it)).filter(|it| graph.project.is_test_file(it)));
    let [ran, runs] = [&old, &new]
        .map(|all| BTreeSet::from_iter(all.iter().flat_map(|it| run_by(&it.1, &tests))));
    let lost = Vec::from_iter(ran.difference(&runs));
    let (files, names) = (count(lost.len(), "test file"), some_names(&lost, 2));
    (!lost.is_empty())
        .then(|| draft(at, "pytest", format!("`pytest` no longer runs {files}: {names}")))
}

fn same_words(a: &[(u32, String)], b: &[(u32, String)]) -> bool {
    a.iter().map(|it| &it.1).eq(b.iter().map(|it| &it.1))
}

/// What follows the word `pytest`.
fn arguments(words: &[(u32, String)]) -> &[(u32, String)] {
    &words[words.iter().rposition(|it| it.1.ends_with("pytest")).map_or(0, |at| at + 1)..]
}

/// The options that choose among the tests of a file, each with its value.
fn filters(words: &[(u32, String)]) -> impl Iterator<Item = String> {
    let words = arguments(words);
    let chosen = options(words)
        .filter(|it| is_among("-k --deselect", it.flag) && !it.value.contains(['$', '{']));
    chosen.map(move |it| {
        let rest =
            words.iter().skip_while(move |word| !word.1.starts_with(it.flag)).map(|it| &*it.1);
        Vec::from_iter(rest).join(" ")
    })
}

/// The files of `tests` that a command runs. In doubt, all.
fn run_by<'t>(words: &[(u32, String)], tests: &[&'t RepoPath]) -> Vec<&'t RepoPath> {
    // The command may run in any folder.
    let names = |word: &str, path: &RepoPath| {
        let word =
            word.split("::").next().unwrap_or(word).trim_start_matches("./").trim_end_matches('/');
        format!("/{path}/").contains(&format!("/{word}/"))
    };
    let words = arguments(words);
    let is_operand = |at: &usize| {
        at.checked_sub(1).is_none_or(|it| !is_among("--ignore --cov --rootdir -c", &words[it].1))
    };
    let operands = (0..words.len()).filter(is_operand).map(|at| &*words[at].1);
    let operands = Vec::from_iter(operands.filter(|word| tests.iter().any(|it| names(word, it))));
    let is_open = operands.is_empty() || words.iter().any(|it| it.1.contains(['$', '{', '*']));
    let ignored =
        Vec::from_iter(options(words).filter(|it| it.flag == "--ignore").map(|it| it.value));
    let runs = |path: &&RepoPath| {
        (is_open || operands.iter().any(|it| names(it, path)))
            && !ignored.iter().any(|it| names(it, path))
    };
    tests.iter().copied().filter(runs).collect()
}
