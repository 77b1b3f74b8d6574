//! Findings, lines that no test ran, and gaps, shown at their lines in the pull request.

use similar::{DiffOp, TextDiff};

use super::runner::{Level, annotation};
use crate::git::Repository;
use crate::packet::{GapScope, Impact, MOST_OF_A_KIND, Rule, Side, digest};
use crate::path::RepoPath;
use crate::words::count;

/// The runner drops a step's annotations past the tenth of a level, and does not say so.
const MOST_OF_A_LEVEL: usize = 10;

struct Annotation<'a> {
    level: Level,
    path: &'a RepoPath,
    side: Side,
    /// The first and the last.
    lines: (u32, u32),
    title: String,
    message: String,
}

/// Workflow commands. GitHub counts lines in `pull_head`, and the packet in the merge commit or
/// at the base. A note whose line the head lacks stands on the whole file.
pub fn annotations<'a>(
    impact: &'a Impact,
    repository: Option<&Repository>,
    pull_head: Option<&str>,
) -> String {
    let capture = &impact.capture;
    let text = |id: Option<&str>, path| repository?.file_at(repository?.find(id?)?, path).ok()?;
    let shown_in = pull_head.or(capture.commit.as_deref());
    let place = |note: &Annotation<'a>| {
        let (first, last) = note.lines;
        let head = text(shown_in, note.path);
        if !note.side.is_current() {
            let base = text(capture.selection.base.as_deref(), note.path)?;
            return line_in(&head?, &base, first).map(|found| (found.line, found.line));
        }
        let merged = pull_head.and_then(|_| text(capture.commit.as_deref(), note.path));
        let Some(merged) = merged else { return Some(note.lines) };
        let moved = |line| line_in(head.as_ref()?, &merged, line).filter(|found| found.is_same);
        let first = moved(first)?.line;
        Some((first, moved(last).map_or(first, |found| found.line)))
    };
    let notes = notes(impact);
    let mut commands = String::new();
    for level in [Level::Warning, Level::Notice] {
        let notes: Vec<&Annotation> = notes.iter().filter(|note| note.level == level).collect();
        let shown = if notes.len() > MOST_OF_A_LEVEL { MOST_OF_A_LEVEL - 1 } else { notes.len() };
        for note in &notes[..shown] {
            let mut properties = vec![("file", note.path.to_string())];
            if let Some((first, last)) = place(note) {
                properties.push(("line", first.to_string()));
                properties.extend((last > first).then(|| ("endLine", last.to_string())));
            }
            properties.push(("title", format!("caveat: {}", note.title)));
            commands += &annotation(level, &properties, &note.message);
        }
        if shown < notes.len() {
            let all = count(notes.len(), &level.to_string());
            let message = format!("{shown} of {all} are shown. The job's summary has them all.");
            commands += &annotation(level, &[("title", "caveat".into())], &message);
        }
    }
    commands
}

fn notes(impact: &Impact) -> Vec<Annotation<'_>> {
    let findings = impact.findings.iter().map(|finding| Annotation {
        level: match finding.rule {
            Rule::PublicExportChanged | Rule::HttpContractChanged | Rule::UntestedChange => {
                Level::Notice
            }
            _ => Level::Warning,
        },
        path: &finding.path,
        side: finding.side,
        lines: (finding.line, finding.line),
        title: finding.rule.to_string(),
        message: format!("{}: {}", finding.cause.says, finding.message),
    });
    let gaps = digest::gaps(impact, GapScope::Change).into_iter();
    let gaps = gaps.filter_map(|gap| {
        Some(Annotation {
            level: Level::Notice,
            path: &gap.path,
            side: Side::Current,
            lines: (gap.line?, gap.line?),
            title: "not seen".into(),
            message: format!("{} {}", gap.path, gap.reason),
        })
    });
    findings.chain(behaviour(impact)).chain(lines_not_run(impact)).chain(gaps).collect()
}

fn behaviour(impact: &Impact) -> Vec<Annotation<'_>> {
    let Some(ran) = impact.tests.verification.as_ref().filter(|ran| ran.matches_state) else {
        return Vec::new();
    };
    let note = |level, title: &str, path, line, message| Annotation {
        level,
        path,
        side: Side::Current,
        lines: (line, line),
        title: title.into(),
        message,
    };
    let differences = ran.differences.iter().flatten().filter(|it| it.is_news());
    let differences =
        differences.map(|it| note(Level::Warning, "differs", &it.path, it.line, it.says()));
    let lines = ran
        .lines_not_checked
        .iter()
        .flatten()
        .map(|it| note(Level::Notice, "not checked", &it.path, it.line, it.says()));
    let branches = ran
        .branches_not_taken
        .iter()
        .flatten()
        .map(|it| note(Level::Notice, "not taken", &it.path, it.line, it.says()));
    differences
        .take(MOST_OF_A_KIND)
        .chain(lines.take(MOST_OF_A_KIND))
        .chain(branches.take(MOST_OF_A_KIND))
        .collect()
}

/// One note for each run of adjacent lines.
fn lines_not_run(impact: &Impact) -> impl Iterator<Item = Annotation<'_>> {
    let files = impact.tests.verification.iter().flat_map(|it| it.lines_not_run.iter().flatten());
    files.flat_map(|file| {
        file.lines.chunk_by(|line, next| line + 1 == *next).map(|lines| Annotation {
            level: Level::Notice,
            path: &file.path,
            side: Side::Current,
            lines: (lines[0], lines[lines.len() - 1]),
            title: "not run".into(),
            message: format!("No selected test ran {} here.", count(lines.len(), "changed line")),
        })
    })
}

struct Annotated {
    line: u32,
    /// Otherwise the line was edited or removed, and this is what stands in its place.
    is_same: bool,
}

/// Where `head` has the line that `other` has at `line`.
fn line_in(head: &[u8], other: &[u8], line: u32) -> Option<Annotated> {
    let (other, head) = (String::from_utf8_lossy(other), String::from_utf8_lossy(head));
    let at = (line as usize).checked_sub(1)?;
    let diff = TextDiff::from_lines(&*other, &*head);
    let op = diff.ops().iter().find(|op| op.old_range().contains(&at))?;
    let (is_same, new) = (matches!(op, DiffOp::Equal { .. }), op.new_range());
    let index = (new.start + at - op.old_range().start).min(new.end.saturating_sub(1));
    (!head.is_empty()).then_some(Annotated { line: (index + 1).try_into().ok()?, is_same })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_gone_is_placed_on_its_replacement_or_on_the_line_before() {
        let found = |line| {
            line_in(b"new\na\nB\nc\n", b"a\nb\nc\nd\n", line).map(|it| (it.line, it.is_same))
        };
        let expected = [Some((2, true)), Some((3, false)), Some((4, true)), Some((4, false)), None];
        assert_eq!([1, 2, 3, 4, 5].map(found), expected);
    }
}
