//! Steps of CI jobs and task runners that ran a check, and may now fail unnoticed.

use std::sync::LazyLock;

use regex::Regex;

use super::{Versions, draft};
use crate::packet::Location;
use crate::path::RepoPath;
use crate::project::{is_ci, is_script};
use crate::rules::Draft;
use crate::rules::support::quoting::quoted;
use crate::text::decode;

static CHECKER: LazyLock<Regex> = LazyLock::new(|| {
    let alone = "pytest|py.test|unittest|tox|nox|mypy|pyright|flake8|pylint|bandit";
    let with_verb = r"ruff (?:check|\.)|ty check|coverage (?:run|report)|pre-commit run|(?:manage\.py|make|just|task|hatch|hatch run|pdm|poe) (?:test|check|lint)\w*";
    Regex::new(&format!(r#"(?:^|[\s/"'@-])({alone}|{with_verb})(?:$|[\s"'])"#))
        .expect("it is fixed")
});
static FORGIVEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\|\||;) *(?:true\b|:|exit 0)|\|\| *echo\b|--exit-zero").expect("it is fixed")
});
static FORGIVING_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let on = r"(?:continue-on-error|continueOnError|allow_failure|ignore_outcome|ignore_error) *[:=] *.?[Tt]rue";
    Regex::new(&format!(r"^[ -]*({on}|if: *(?:\$\{{\{{ *)?false|when: *manual|set \+e)"))
        .expect("it is fixed")
});

/// A line that runs a checker.
struct CheckerLine<'a> {
    checker: &'a str,
    line: u32,
    /// What keeps its failure from counting, and on which line.
    suppression: Option<(usize, &'a str)>,
}

pub fn find(files: &[Versions<'_>]) -> Vec<Draft> {
    let jobs = files.iter().filter(|file| is_ci(file.path) || is_script(file.path));
    let of_file = |file: &Versions<'_>| {
        let [old, new] = [file.old, file.new].map(decode);
        let [old, new] = [&old, &new].map(|text| text.lines().collect::<Vec<_>>());
        let is_yaml = matches!(file.path.extension(), Some("yml" | "yaml"));
        let place = |at: usize| Location::new(file.path, at as u32 + 1);
        suppressed(&runs(&old, is_yaml), &runs(&new, is_yaml), place)
    };
    jobs.filter_map(of_file).collect()
}

/// Each checker that a file of jobs names, with its line.
pub fn checkers(path: &RepoPath, bytes: &[u8]) -> Vec<(u32, String)> {
    let text = decode(bytes);
    let runs =
        runs(&Vec::from_iter(text.lines()), matches!(path.extension(), Some("yml" | "yaml")));
    let live = runs.iter().filter(|it| it.suppression.is_none_or(|(_, by)| !by.starts_with('#')));
    live.map(|it| (it.line, it.checker.to_owned())).collect()
}

fn suppressed(
    old: &[CheckerLine<'_>],
    new: &[CheckerLine<'_>],
    place: impl Fn(usize) -> Location,
) -> Option<Draft> {
    new.iter().find_map(|run| {
        let (at, suppression) = run.suppression?;
        let count = |all: &[CheckerLine<'_>], is_suppressed| {
            let same = all.iter().filter(|it| it.checker == run.checker);
            same.filter(|it| it.suppression.is_some() == is_suppressed).count()
        };
        let (checker, cause) = (run.checker, quoted(suppression));
        let message = format!("`{checker}` had to pass, and need not now, because of {cause}");
        (count(new, false) < count(old, false) && count(new, true) > count(old, true))
            .then(|| draft(place(at), run.checker, message))
    })
}

fn runs<'a>(lines: &[&'a str], is_yaml: bool) -> Vec<CheckerLine<'a>> {
    let keys: Vec<(usize, &str)> = (lines.iter().enumerate())
        .filter_map(|(at, line)| Some((at, FORGIVING_KEY.captures(line)?.get(1)?.as_str())))
        .collect();
    let blocks: Vec<_> =
        keys.iter().map(|(at, key)| block(lines, *at, is_yaml, key.starts_with("set "))).collect();
    let run = |(at, line): (usize, &&'a str)| {
        let words = line.trim_start_matches([' ', '\t', '-', '#']);
        let only_names_it = line.contains("install")
            || ["name:", "key:", "id:", "echo "].iter().any(|it| words.starts_with(it));
        let checker = CHECKER.captures(line).filter(|_| !only_names_it)?.get(1)?.as_str();
        let start = line.trim_start();
        // Make and tox pass over the failure of a command that starts with a dash.
        let prefix =
            (start.starts_with('#') || (!is_yaml && start.starts_with('-'))).then_some(start);
        let own = FORGIVEN
            .find(line)
            .map(|it| it.as_str())
            .or(prefix)
            .map(|suppression| (at, suppression));
        let around =
            || keys.iter().zip(&blocks).find(|(_, block)| block.contains(&at)).map(|(key, _)| *key);
        Some(CheckerLine { checker, line: at as u32 + 1, suppression: own.or_else(around) })
    };
    lines.iter().enumerate().filter_map(run).collect()
}

/// The lines of the step, job or section that the key at `at` belongs to.
fn block(lines: &[&str], at: usize, is_yaml: bool, only_below: bool) -> std::ops::Range<usize> {
    let depth = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let opens = |line: &&str| match is_yaml {
        true => !line.trim().is_empty() && line.len() - line.trim_start().len() < depth(lines[at]),
        false => line.starts_with('[') || line.trim() == "set -e",
    };
    let start = lines[..=at].iter().rposition(opens).unwrap_or(0);
    let length = lines[at + 1..].iter().position(opens).unwrap_or(lines.len() - at - 1);
    (if only_below { at } else { start })..at + 1 + length
}
