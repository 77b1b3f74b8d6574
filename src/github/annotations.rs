//! Findings and gaps, shown at their lines in the pull request.

use similar::{DiffOp, TextDiff};

use super::runner::{Level, annotation};
use crate::git::Repository;
use crate::packet::{GapScope, Impact, Rule, digest};
use crate::path::RepoPath;
use crate::words::count;

/// The runner drops a step's annotations past the tenth of a level, and does not say so.
const MOST_OF_A_LEVEL: usize = 10;

struct Note<'a> {
    level: Level,
    path: &'a RepoPath,
    /// Absent for a whole file, and for a line that was removed.
    line: Option<u32>,
    title: String,
    message: String,
}

/// Workflow commands. GitHub counts lines in `pull_head`, and the packet in the merge commit.
pub fn annotations(
    impact: &Impact,
    repository: Option<&Repository>,
    pull_head: Option<&str>,
) -> String {
    let place = |path: &RepoPath, line: u32| {
        let moved = || {
            let repository = repository?;
            let text = |id: &str| repository.file_at(repository.find(id)?, path).ok();
            let (merged, head) = (text(impact.capture.commit.as_ref()?)??, text(pull_head?)?);
            Some(head.and_then(|head| line_in(&head, &merged, line)))
        };
        moved().unwrap_or(Some(line))
    };
    let notes = notes(impact);
    let mut commands = String::new();
    for level in [Level::Warning, Level::Notice] {
        let notes: Vec<&Note> = notes.iter().filter(|note| note.level == level).collect();
        let shown = if notes.len() > MOST_OF_A_LEVEL { MOST_OF_A_LEVEL - 1 } else { notes.len() };
        for Note { path, line, title, message, .. } in &notes[..shown] {
            let mut properties = vec![("file", path.to_string())];
            let line = line.and_then(|line| place(path, line));
            properties.extend(line.map(|line| ("line", line.to_string())));
            properties.push(("title", format!("caveat: {title}")));
            commands += &annotation(level, &properties, message);
        }
        if shown < notes.len() {
            let all = count(notes.len(), &level.to_string());
            let message = format!("{shown} of {all} are shown. The job's summary has them all.");
            commands += &annotation(level, &[("title", "caveat".into())], &message);
        }
    }
    commands
}

fn notes(impact: &Impact) -> Vec<Note<'_>> {
    let findings = impact.findings.iter().map(|finding| Note {
        level: match finding.rule {
            Rule::PublicExportChanged | Rule::HttpContractChanged | Rule::UntestedChange => {
                Level::Notice
            }
            _ => Level::Warning,
        },
        path: &finding.path,
        line: finding.side.is_current().then_some(finding.line),
        title: finding.rule.to_string(),
        message: format!("{}: {}", finding.cause.says, finding.message),
    });
    let gaps = digest::gaps(impact, GapScope::Change).into_iter();
    let gaps = gaps.filter(|gap| gap.line.is_some()).map(|gap| Note {
        level: Level::Notice,
        path: &gap.path,
        line: gap.line,
        title: "not seen".into(),
        message: format!("{} {}", gap.path, gap.reason),
    });
    findings.chain(gaps).collect()
}

/// Where `head` has the line that `merged` has at `line`, if it has it.
fn line_in(head: &[u8], merged: &[u8], line: u32) -> Option<u32> {
    let (merged, head) = (String::from_utf8_lossy(merged), String::from_utf8_lossy(head));
    let at = (line as usize).checked_sub(1)?;
    let diff = TextDiff::from_lines(&*merged, &*head);
    match *diff.ops().iter().find(|op| op.old_range().contains(&at))? {
        DiffOp::Equal { old_index, new_index, .. } => {
            (at - old_index + new_index + 1).try_into().ok()
        }
        DiffOp::Delete { .. } | DiffOp::Insert { .. } | DiffOp::Replace { .. } => None,
    }
}
