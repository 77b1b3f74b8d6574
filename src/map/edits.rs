//! The lines in which a file differs from its base.

use serde::Serialize;
use similar::{Algorithm, DiffOp, TextDiff};

use crate::capture::Snapshot;
use crate::packet::Side;
use crate::path::RepoPath;
use crate::python;

/// The unchanged lines that are shown on each side of an edit.
const MARGIN: usize = 2;
/// The most old lines that one excerpt shows.
const MOST_OLD_LINES: usize = 12;

pub struct Edits {
    /// The first and last of each run of lines that differ, with `MARGIN` lines around it.
    pub runs: Vec<(u32, u32)>,
    old_lines: Vec<OldLine>,
}

#[derive(Serialize)]
pub struct OldLine {
    /// The present line that it stood before, or that replaces it.
    pub before_line: u32,
    pub text: String,
}

impl Edits {
    pub fn of(snapshot: &Snapshot, path: &RepoPath) -> Self {
        let [old, new] = [Side::Base, Side::Current].map(|side| source(snapshot, path, side));
        let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
        let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_slices(&old, &new);
        let run = |group: &Vec<DiffOp>| {
            Some((
                group.first()?.new_range().start as u32 + 1,
                group.last()?.new_range().end as u32,
            ))
        };
        let edits = diff.ops().iter().filter(|op| !matches!(op, DiffOp::Equal { .. }));
        let old_lines = edits.flat_map(|op| {
            let before_line = op.new_range().start as u32 + 1;
            let lines = old[op.old_range()].iter().filter(|it| !it.trim().is_empty());
            lines.map(move |it| OldLine { before_line, text: (*it).to_owned() })
        });
        Self {
            runs: diff.grouped_ops(MARGIN).iter().filter_map(run).collect(),
            old_lines: old_lines.collect(),
        }
    }

    /// Those that stood among the lines `first..=last`, or that ended their block. Where not all
    /// fit in `room`, the last one counts the rest.
    pub fn take_old_lines(&mut self, (first, last): (u32, u32), room: usize) -> Vec<OldLine> {
        let mut is_in_block = true;
        let taken = self.old_lines.extract_if(.., |it| {
            is_in_block &= it.before_line != last + 1 || it.text.starts_with([' ', '\t']);
            (first..=last).contains(&it.before_line) || it.before_line == last + 1 && is_in_block
        });
        let (mut taken, most) = (Vec::from_iter(taken), room.min(MOST_OLD_LINES));
        if let Some(rest) = taken.len().checked_sub(most).filter(|rest| *rest > 0) {
            taken.truncate(most);
            taken
                .last_mut()
                .into_iter()
                .for_each(|it| it.text = format!("({} more old lines)", rest + 1));
        }
        taken
    }
}

pub fn source(snapshot: &Snapshot, path: &RepoPath, side: Side) -> String {
    let input = match side {
        Side::Current => snapshot.inputs.get(path),
        Side::Base => snapshot.base.as_ref().and_then(|base| base.get(path)),
    };
    input.map(|input| python::text(&input.bytes)).unwrap_or_default()
}
