//! The statements of a file that a change wrote, and that can be seen to run.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use ruff_python_ast::Stmt;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::exemptions::Exemptions;
use crate::python::Ast;
use crate::words::{one_line, shortened};

pub struct Statement {
    /// Its first.
    pub line: u32,
    /// Its lines that the change wrote.
    pub changed: Vec<u32>,
    /// It ran if any of these did.
    pub shown_by: RangeInclusive<u32>,
    /// Whether the project leaves it out of its coverage.
    pub is_exempt: bool,
    /// Whether it is an old one with another name for something that the file no longer names.
    pub is_renamed: bool,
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
pub fn changed(old: Option<&Ast>, new: &Ast, exemptions: &Exemptions) -> Vec<Statement> {
    let (before, now) = (old.map(logical_lines).unwrap_or_default(), logical_lines(new));
    let [keys_before, keys_now] =
        [&before, &now].map(|all| Vec::from_iter(all.iter().map(|it| (it.depth, &it.words))));
    let written = inserted(&keys_before, &keys_now);
    let [text_before, text_now] =
        [old.map_or("", Ast::text), new.text()].map(|text| Vec::from_iter(text.lines()));
    let written_lines = inserted(&text_before, &text_now);

    let mut statements = Vec::new();
    let mut for_types_below = None;
    let exempt = exempt(&now, exemptions);
    let words = BTreeSet::from_iter(now.iter().flat_map(|it| it.words.iter().copied()));
    let outdated = Vec::from_iter(
        before.iter().filter(|it| it.words.iter().any(|word| !words.contains(word))),
    );
    for (at, line) in now.iter().enumerate() {
        for_types_below = for_types_below.filter(|depth| line.depth > *depth);
        if for_types_below.is_none() && written.contains(&at) && line.can_run() {
            let witness = now[at..].iter().find(|it| it.can_run() && !it.is_lead_in());
            let mut changed = line.lines.clone();
            changed.retain(|line| written_lines.contains(&(*line as usize - 1)));
            if changed.is_empty() {
                changed.push(*line.span.start());
            }
            let shown_by = witness.unwrap_or(line).span.clone();
            statements.push(Statement {
                line: *line.span.start(),
                changed,
                shown_by,
                is_exempt: exempt[at],
                is_renamed: outdated.iter().any(|old| line.is_renaming_of(old, &words)),
            });
        }
        if matches!(line.words[..], ["if", .., "TYPE_CHECKING", ":"]) && line.words[1] != "not" {
            for_types_below.get_or_insert(line.depth);
        }
    }
    statements
}

/// The lines of which one runs as soon as `stmt` begins.
pub fn first_to_run(ast: &Ast, stmt: &Stmt) -> RangeInclusive<u32> {
    match (stmt, blocks_in(stmt).first()) {
        // It has no code of its own.
        (Stmt::Try(_), Some(block)) => first_to_run(ast, &block[0]),
        (_, Some(block)) => ast.line(stmt)..=(ast.line(&block[0]) - 1).max(ast.line(stmt)),
        (_, None) => ast.line(stmt)..=ast.last_line(stmt),
    }
}

/// For each line, whether it is exempt. An exempt line takes its block with it, and a function its
/// decorators, or they it.
fn exempt(lines: &[LogicalLine<'_>], exemptions: &Exemptions) -> Vec<bool> {
    let is_marked =
        |line: &LogicalLine<'_>| exemptions.lines.range(line.span.clone()).next().is_some();
    let (mut exempt, mut exempt_below) = (Vec::new(), None);
    for head in lines.split_inclusive(|line| line.words[0] != "@") {
        exempt_below = exempt_below.filter(|depth| head[0].depth > *depth);
        if head.iter().any(is_marked) {
            exempt_below.get_or_insert(head[0].depth);
        }
        exempt.resize(exempt.len() + head.len(), exemptions.is_omitted || exempt_below.is_some());
    }
    exempt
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

    /// `words` are those that the file has now.
    fn is_renaming_of(&self, old: &LogicalLine<'_>, words: &BTreeSet<&str>) -> bool {
        let is_gone = |word: &str| {
            word.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !word.ends_with(['"', '\''])
                && !words.contains(word)
        };
        self.words.len() == old.words.len()
            && self.words.iter().zip(&old.words).all(|(new, old)| new == old || is_gone(old))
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

/// The blocks of a statement that run in the same function.
pub fn blocks_in(stmt: &Stmt) -> Vec<&[Stmt]> {
    let blocks: Vec<&[Stmt]> = match stmt {
        Stmt::If(it) => [&it.body[..]]
            .into_iter()
            .chain(it.elif_else_clauses.iter().map(|it| &it.body[..]))
            .collect(),
        Stmt::For(it) => vec![&it.body, &it.orelse],
        Stmt::While(it) => vec![&it.body, &it.orelse],
        Stmt::With(it) => vec![&it.body],
        Stmt::Match(it) => it.cases.iter().map(|it| &it.body[..]).collect(),
        Stmt::Try(it) => {
            let handlers =
                it.handlers.iter().filter_map(|it| Some(&it.as_except_handler()?.body[..]));
            [&it.body[..]]
                .into_iter()
                .chain(handlers)
                .chain([&it.orelse[..], &it.finalbody[..]])
                .collect()
        }
        _ => Vec::new(),
    };
    blocks.into_iter().filter(|it| !it.is_empty()).collect()
}

/// Its source on one short line.
pub fn excerpt(ast: &Ast, node: impl Ranged) -> String {
    const LONGEST: usize = 60;
    shortened(&one_line(ast.source(node)).replace("( ", "(").replace(" )", ")"), LONGEST)
}
