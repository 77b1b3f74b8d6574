//! The statements of a file that a change wrote, and that can be seen to run.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use ruff_python_ast::token::TokenKind;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::python::Ast;

pub struct Statement {
    /// Its lines that the change wrote.
    pub changed: Vec<u32>,
    /// It ran if any of these did.
    pub shown_by: RangeInclusive<u32>,
}

/// A statement, or the head of a block, without its comments and layout.
struct LogicalLine<'a> {
    depth: usize,
    words: Vec<&'a str>,
    /// Where its words start.
    lines: Vec<u32>,
    span: RangeInclusive<u32>,
}

/// Without `old`, all of the file is new.
pub fn changed(old: Option<&Ast>, new: &Ast) -> Vec<Statement> {
    let (before, now) = (old.map(logical_lines).unwrap_or_default(), logical_lines(new));
    let [keys_before, keys_now] =
        [&before, &now].map(|all| Vec::from_iter(all.iter().map(|it| (it.depth, &it.words))));
    let written = inserted(&keys_before, &keys_now);
    let [text_before, text_now] =
        [old.map_or("", Ast::text), new.text()].map(|text| Vec::from_iter(text.lines()));
    let written_lines = inserted(&text_before, &text_now);

    let mut statements = Vec::new();
    let mut for_types_below = None;
    for (at, line) in now.iter().enumerate() {
        for_types_below = for_types_below.filter(|depth| line.depth > *depth);
        if for_types_below.is_none() && written.contains(&at) && line.can_run() {
            let witness = now[at..].iter().find(|it| it.can_run() && !it.is_lead_in());
            let mut changed = line.lines.clone();
            changed.retain(|line| written_lines.contains(&(*line as usize - 1)));
            if changed.is_empty() {
                changed.push(*line.span.start());
            }
            statements.push(Statement { changed, shown_by: witness.unwrap_or(line).span.clone() });
        }
        if matches!(line.words[..], ["if", .., "TYPE_CHECKING", ":"]) && line.words[1] != "not" {
            for_types_below.get_or_insert(line.depth);
        }
    }
    statements
}

impl LogicalLine<'_> {
    fn can_run(&self) -> bool {
        let is_text = |word: &&str| word.ends_with(['"', '\'']);
        match self.words[..] {
            ["else" | "try" | "finally", ":"] | ["..."] => false,
            ["global" | "nonlocal", ..] | ["from", "__future__", ..] => false,
            ["else" | "try" | "finally" | "except", ..] => true,
            [_, ":", ..] => self.words.contains(&"="),
            _ => !self.words.iter().all(is_text),
        }
    }

    /// Whether it counts as run only together with what follows it.
    fn is_lead_in(&self) -> bool {
        matches!(self.words[..], ["@", ..] | ["except" | "case", .., ":"])
    }
}

fn logical_lines(ast: &Ast) -> Vec<LogicalLine<'_>> {
    let (mut all, mut depth) = (Vec::new(), 0_usize);
    for tokens in ast.tokens().split(|token| token.kind() == TokenKind::Newline) {
        let mut code = Vec::new();
        for token in tokens {
            match token.kind() {
                TokenKind::Indent => depth += 1,
                TokenKind::Dedent => depth = depth.saturating_sub(1),
                TokenKind::Comment | TokenKind::NonLogicalNewline | TokenKind::EndOfFile => {}
                _ => code.push(token),
            }
        }
        if let (Some(first), Some(last)) = (code.first(), code.last()) {
            let mut lines: Vec<_> = code.iter().map(|token| ast.line(token)).collect();
            lines.dedup();
            let words = code.iter().map(|token| ast.source(token)).collect();
            let span = ast.line(first)..=ast.last_line(last);
            all.push(LogicalLine { depth, words, lines, span });
        }
    }
    all
}

/// The indexes of the items of `new` that are not carried over from `old`.
fn inserted<T: Ord + Hash>(old: &[T], new: &[T]) -> BTreeSet<usize> {
    let steps = capture_diff_slices(Algorithm::Patience, old, new);
    let written = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
    written.flat_map(|step| step.new_range()).collect()
}
