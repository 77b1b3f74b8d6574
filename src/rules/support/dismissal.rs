//! `# caveat: ignore[rule]`

use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::Snapshot;
use crate::packet::{Finding, Side};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::python;
use crate::text::words_in;

/// The findings that stand, and those that a comment dismisses.
pub fn divide(snapshot: &Snapshot, findings: Vec<Finding>) -> (Vec<Finding>, Vec<Finding>) {
    let mut by_path = FxHashMap::default();
    findings.into_iter().partition(|finding| {
        let dismissals = by_path.entry(finding.path.clone()).or_insert_with_key(|path| {
            snapshot.inputs.get(path).map(|input| read(path, &input.bytes)).unwrap_or_default()
        });
        let what = match finding.side {
            Side::Current => Dismissed::Line(finding.line),
            Side::Base => {
                Dismissed::Name(finding.cause.subject.rsplit('.').next().unwrap_or_default().into())
            }
        };
        !dismissals.contains(&(finding.rule.to_string(), what))
    })
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Dismissed {
    /// The comment's own, or the next line of code if it stands alone.
    Line(u32),
    /// What was removed has no line to carry a comment, so the comment names it.
    Name(String),
}

/// Each with its rule.
fn read(path: &RepoPath, bytes: &[u8]) -> FxHashSet<(String, Dismissed)> {
    let (text, mut found) = (python::text(bytes), FxHashSet::default());
    if !text.contains("caveat:") {
        return found;
    }
    let lines: Vec<&str> = text.lines().collect();
    let comments = match FileKind::of(path) {
        FileKind::Python => python::comments(&text),
        _ => (1..).zip(lines.iter().copied()).collect(),
    };
    let stands_alone = |line: u32| {
        let text = lines.get(line as usize - 1).map_or("", |it| it.trim_start());
        ["#", "{#", "<!--"].iter().any(|start| text.starts_with(start))
    };
    let mut code = 0;
    for (line, comment) in comments {
        let rest = comment.split_once("caveat:").map(|(_, rest)| rest.trim_start());
        let parts = rest.and_then(|it| it.strip_prefix("ignore[")?.split_once(']'));
        let Some((rules, remark)) = parts else { continue };
        code = (code.max(line)..).find(|line| !stands_alone(*line)).unwrap_or(line);

        let names = words_in(remark).map(|word| Dismissed::Name(word.into()));
        for what in names.chain([Dismissed::Line(code)]) {
            found.extend(rules.split(',').map(|rule| (rule.trim().to_owned(), what.clone())));
        }
    }
    found
}
