//! New comments that turn a checker off altogether, for a line or for a file.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::{Versions, draft};
use crate::capture::Snapshot;
use crate::packet::{Location, digest};
use crate::project::{FileKind, Project};
use crate::python;
use crate::rules::Draft;
use crate::rules::support::quoting::quoted;
use crate::words::count;

/// An ignore that names what it ignores is a decision, and does not match.
static BLANKET: LazyLock<Regex> = LazyLock::new(|| {
    let for_file = r"mypy: *ignore-errors|(?:ruff|flake8): *noqa|pylint: *(?:skip-file|disable *= *all)|pyre-ignore-all-errors";
    let for_line = r"(?:type|pyright|ty|pyrefly): *ignore|noqa|nosec|pragma: *no *cover";
    Regex::new(&format!(
        r"(?i)# *(?:(?<file>{for_file})|(?<line>{for_line}))(?: *$| *#| +[^ \[:B]| +B\D)"
    ))
    .expect("it is fixed")
});

/// Words in code that no test is meant to run.
const NEVER_RUN: &str = "TYPE_CHECKING __name__ NotImplementedError ImportError ModuleNotFoundError \
    version_info platform assert_never overload abstractmethod";

/// A single line with one of these is often not worth a test. All such lines together are.
const SELDOM_RUN: [&str; 4] = ["import ", "...", "except", "raise "];

/// One more ignore follows a habit if the file has this many, or one this few lines away.
const HABIT: usize = 3;
const NEAR: u32 = 2;

struct Ignore {
    /// In small letters.
    kind: String,
    line: u32,
    /// The code that it follows. Empty if it covers the whole file.
    code: String,
    /// The first line of the module's statement that it is in.
    within: String,
}

impl Ignore {
    /// An import keeps it when its names are put on lines of their own.
    fn key(&self) -> (&str, &str) {
        (&self.kind, self.code.split(" import ").next().unwrap_or_default())
    }

    /// Its kind, and whether it covers a whole definition or file.
    fn group(&self) -> (&str, bool) {
        let defines = ["def ", "async def ", "class "].iter().any(|it| self.code.starts_with(it));
        (&self.kind, self.code.is_empty() || self.kind.starts_with("pragma") && defines)
    }
}

pub fn find(files: &[Versions<'_>], snapshot: &Snapshot, project: &Project) -> Vec<Draft> {
    let python = files.iter().filter(|file| FileKind::of(file.path) == FileKind::Python);
    let read = |file: &Versions<'_>| {
        [file.old, file.new].map(|it| ignores(it, project.is_test_code(file.path)))
    };
    let all: Vec<_> = python.map(|file| (file.path, read(file))).collect();
    // An ignore that moves with its code, also to another file, silences nothing more.
    let known: FxHashSet<_> = all.iter().flat_map(|(_, [old, _])| old).map(Ignore::key).collect();
    let mut drafts = Vec::new();
    for (path, [old, new]) in &all {
        for (group, ignores) in digest::grouped(new, |it| it.group()) {
            let (kind, had) = (group.0, old.iter().filter(|it| it.group() == group).count());
            let more = ignores.len().saturating_sub(had);
            let is_old = |it: &Ignore| {
                // A pragma on a class may give way to some on its methods.
                known.contains(&it.key())
                    || it.kind.starts_with("pragma") && known.contains(&(&it.kind, &it.within))
            };
            let is_habit = |it: &Ignore| {
                let is_near = |other: &Ignore| other.line.abs_diff(it.line) <= NEAR;
                had >= HABIT
                    || ignores.iter().any(|other| is_old(other) && is_near(other))
                    || is_usual_for_package(it, files, snapshot)
            };
            let fresh =
                ignores.iter().filter(|it| it.code.is_empty() || !is_old(it) && !is_habit(it));
            let fresh: Vec<_> = fresh.take(more).collect();
            let Some(first) = fresh.first() else { continue };
            let what = match (first.code.as_str(), fresh.len()) {
                ("", _) => "the whole file".to_owned(),
                (code, 1) => quoted(code),
                (code, lines) => format!("{} and {}", quoted(code), count(lines - 1, "more line")),
            };
            let subject = format!("# {kind}");
            let message = format!("a new blanket `{subject}` covers {what}");
            drafts.push(draft(Location::new(path, first.line), &subject, message));
        }
    }
    drafts
}

/// Whether the files that the change leaves alone import the same package with the same ignore.
fn is_usual_for_package(ignore: &Ignore, edited: &[Versions<'_>], snapshot: &Snapshot) -> bool {
    let mut words = ignore.code.split([' ', '.']);
    let (Some(keyword @ ("from" | "import")), Some(package)) = (words.next(), words.next()) else {
        return false;
    };
    let start = format!("{keyword} {package}");
    let has_it = |bytes: &[u8]| {
        memchr::memmem::find(bytes, start.as_bytes()).is_some()
            && ignores(bytes, false)
                .iter()
                .any(|it| it.kind == ignore.kind && it.code.starts_with(&start))
    };
    let others = snapshot.inputs.iter().filter(|(path, _)| {
        FileKind::of(path) == FileKind::Python && edited.iter().all(|it| it.path != *path)
    });
    !package.is_empty() && others.filter(|(_, it)| has_it(&it.bytes)).nth(HABIT - 1).is_some()
}

fn is_never_run(code: &str) -> bool {
    NEVER_RUN.split(' ').chain(SELDOM_RUN).any(|it| code.contains(it))
}

/// Whether a pattern of coverage's `exclude_lines` takes out only what no test is meant to run.
pub fn is_usual_exclusion(pattern: &str) -> bool {
    const ORDINARY: [&str; 6] =
        ["import os", "def f(x):", "if x:", "return x", "except KeyError:", "raise KeyError(x)"];
    let is_narrow = |it: Regex| !ORDINARY.iter().any(|line| it.is_match(line));
    NEVER_RUN.split(' ').chain([r"\.\.\.", "AssertionError"]).any(|it| pattern.contains(it))
        && Regex::new(pattern).map_or(true, is_narrow)
}

/// For a last line that starts with `)` or `else`, the line that it goes on from. Else itself.
fn opening_line<'t>(lines: &[&'t str]) -> &'t str {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let goes_on = |line: &str| [")", "else:"].iter().any(|it| line.trim_start().starts_with(it));
    let depth = lines.last().map_or(0, |it| indent(it));
    let mut level = lines.iter().rev().filter(|it| indent(it) <= depth && !it.trim().is_empty());
    level.find(|it| !goes_on(it)).map_or("", |it| it.trim())
}

/// Tests misuse code on purpose, so there only an ignore of the whole file counts.
fn ignores(bytes: &[u8], is_test: bool) -> Vec<Ignore> {
    let text = python::text(bytes);
    if !text.lines().any(|line| line.contains('#') && BLANKET.is_match(line)) {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let mut found = Vec::new();
    for (line, comment) in python::comments(&text) {
        let code = lines.get(line as usize - 1).and_then(|it| it.strip_suffix(comment));
        let code = code.unwrap_or_default().trim();
        let opening = opening_line(&lines[..(line as usize).min(lines.len())]);
        // A formatter moves the comment between the two ends of a long `def`.
        let code = if code.starts_with(')') { opening } else { code };
        // One comment may hold several, each after a `#` of its own.
        for part in comment.split('#').map(|part| format!("#{part}")) {
            let Some(groups) = BLANKET.captures(&part) else { continue };
            let is_for_file = groups.name("file").is_some();
            let kind = groups[if is_for_file { "file" } else { "line" }].to_lowercase();
            // `if row is None:  # pragma: no cover`, with only a `raise` under it.
            let next = lines.get(line as usize).map_or("", |it| it.trim_start());
            let is_defensive = code.ends_with(':')
                && !code.contains("def ")
                && ["raise ", "assert False", "pass"].iter().any(|it| next.starts_with(it));
            let is_usual = kind.starts_with("pragma")
                && (is_defensive || [code, opening].into_iter().any(is_never_run));
            let is_at_the_top = || {
                lines[..line as usize].iter().all(|it| it.trim().is_empty() || it.starts_with('#'))
            };
            let covers_file =
                is_for_file || (code.is_empty() && kind.starts_with("type") && is_at_the_top());
            if covers_file || (!is_test && !is_usual && !code.is_empty()) {
                let code = if covers_file { String::new() } else { code.to_owned() };
                let above =
                    lines[..line as usize].iter().rfind(|it| it.starts_with(char::is_alphabetic));
                let within =
                    above.and_then(|it| it.split('#').next()).unwrap_or_default().trim().to_owned();
                found.push(Ignore { kind, line, code, within });
            }
        }
    }
    found
}
