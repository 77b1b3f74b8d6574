//! Comments that warn whoever edits the lines next to them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::edited::Edited;
use crate::packet::Location;
use crate::project::FileKind;
use crate::python;

/// How many lines below a comment still count as next to it, unless a blank one comes first.
const REACH: usize = 5;

pub fn cautions(file: &Edited) -> Vec<Location> {
    if file.old.is_none() || file.new.is_none() {
        return Vec::new();
    }
    let [old, new] = file.texts();
    // Only a warning that was there before speaks to this change.
    let mut warnings = warnings(file, &old);
    if warnings.is_empty() {
        return Vec::new();
    }
    let [old, new] = [&old, &new].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    // The warnings of one block of comments are about the same code.
    let is_remark = |line: &&str| line.is_empty() || line.starts_with('#');
    let mut last = None;
    warnings.retain(|&at| {
        let between = last.replace(at).and_then(|last| old.get(last..=at));
        !between.is_some_and(|lines| lines.iter().all(is_remark))
    });
    let diff = capture_diff_slices(Algorithm::Patience, &old, &new);
    let is_code = |line: &&str| !is_remark(line);
    let edits: Vec<Range<usize>> = (diff.iter())
        .filter(|op| op.tag() != DiffTag::Equal)
        .filter(|op| old[op.old_range()].iter().chain(&new[op.new_range()]).any(is_code))
        .map(|op| op.old_range())
        .collect();
    let located = |at: usize| {
        let guarded = guarded_by(&old, at);
        let first = edits.partition_point(|edit| edit.end <= guarded.start);
        edits.get(first).filter(|edit| edit.start < guarded.end)?;
        let op = diff.get(diff.partition_point(|op| op.old_range().end <= at))?;
        let kept = op.new_range().find(|line| new[*line] == old[at] || op.tag() == DiffTag::Equal);
        Some(match kept {
            Some(start) if op.tag() == DiffTag::Equal => {
                file.at((start + at - op.old_range().start) as u32 + 1)
            }
            Some(line) => file.at(line as u32 + 1),
            None => file.at_base(at as u32 + 1),
        })
    };
    warnings.into_iter().filter_map(located).collect()
}

/// The indexes of the lines whose comment warns.
fn warnings(file: &Edited, text: &str) -> Vec<usize> {
    let comments = match FileKind::of(file.path) {
        FileKind::Python => python::comments(text),
        FileKind::Prose => Vec::new(),
        FileKind::Other => (1..)
            .zip(text.lines())
            .filter_map(|(line, it)| Some((line, it.split_once("# ")?.1)))
            .collect(),
    };
    comments
        .into_iter()
        // The header of a generated file speaks to people, and its generator made the edit.
        .filter(|(_, comment)| warns(comment) && !comment.to_lowercase().contains("generated"))
        .map(|(line, _)| line as usize - 1)
        .collect()
}

fn warns(comment: &str) -> bool {
    // "we do not change it" describes the code, and does not address the reader.
    static WARNING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix) (?:^|[\ \#]) (?:we|they|that|which) \s+ do(?:\ not|n't)
            | (?:^|\PL) ( do(?:\ not|n't)\ (?:change|edit|modify|remove|delete|touch|reorder|rename)
                | must\ not\ (?:change|be\ changed) | never\ (?:change|remove) | ke(?:ep|pt)\ in\ sync
                | incident | outage | post-?mortem | load-bearing | here\ be\ dragons ) (?:\PL|$)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    WARNING.captures_iter(comment).any(|it| it.get(1).is_some())
}

/// The lines that the comment at `at` is about: its own, or the code that follows it.
fn guarded_by(lines: &[&str], at: usize) -> Range<usize> {
    if !lines.get(at).is_some_and(|line| line.starts_with('#')) {
        return at..at + 1;
    }
    let code =
        at + lines[at..].iter().take_while(|it| it.starts_with('#') || it.is_empty()).count();
    at..code + lines[code..].iter().take(REACH).take_while(|it| !it.is_empty()).count()
}
