//! Findings, lines that no test ran, and gaps, shown at their lines in the pull request.

use similar::{DiffOp, TextDiff};

use super::runner::{Level, annotation};
use crate::git::Repository;
use crate::packet::Impact;
use crate::path::RepoPath;
use crate::render::notes::{Note, NoteKind, notes};
use crate::words::count;

/// The runner drops a step's annotations past the tenth of a level, and does not say so.
const MOST_OF_A_LEVEL: usize = 10;

/// Workflow commands. GitHub counts lines in `pull_head`, and the packet in the merge commit or
/// at the base. A note whose line the head lacks stands on the whole file.
pub fn annotations(
    impact: &Impact,
    repository: Option<&Repository>,
    pull_head: Option<&str>,
) -> String {
    let capture = &impact.capture;
    let text = |id: Option<&str>, path: &RepoPath| {
        repository?.file_at(repository?.find(id?)?, path).ok()?
    };
    let shown_in = pull_head.or(capture.commit.as_deref());
    let place = |note: &Note| {
        let lines @ (first, last) = (note.at.line, note.last_line);
        let head = text(shown_in, &note.at.path);
        if !note.at.side.is_current() {
            let base = text(capture.selection.base.as_deref(), &note.at.path)?;
            return line_in(&head?, &base, first).map(|found| (found.line, found.line));
        }
        let merged = pull_head.and_then(|_| text(capture.commit.as_deref(), &note.at.path));
        let Some(merged) = merged else { return Some(lines) };
        let moved = |line| line_in(head.as_ref()?, &merged, line).filter(|found| found.is_same);
        let first = moved(first)?.line;
        Some((first, moved(last).map_or(first, |found| found.line)))
    };
    // The comment has these, and they stand on no line of their own.
    let mut notes = notes(impact);
    notes.retain(|note| !matches!(note.kind, NoteKind::Regression | NoteKind::Question));
    let mut commands = String::new();
    for level in [Level::Warning, Level::Notice] {
        let notes: Vec<&Note> = notes
            .iter()
            .filter(|note| note.kind.is_warning() == (level == Level::Warning))
            .collect();
        let shown = if notes.len() > MOST_OF_A_LEVEL { MOST_OF_A_LEVEL - 1 } else { notes.len() };
        for note in &notes[..shown] {
            let mut properties = vec![("file", note.at.path.to_string())];
            if let Some((first, last)) = place(note) {
                properties.push(("line", first.to_string()));
                properties.extend((last > first).then(|| ("endLine", last.to_string())));
            }
            properties.push(("title", format!("caveat: {}", note.kind.title())));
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
