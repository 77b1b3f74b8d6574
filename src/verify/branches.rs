//! The ways out of a changed condition, which lines alone do not show:
//!
//!     if order.express:       # every test takes this way,
//!         amount += 10
//!     return amount           # and none comes straight here

use std::ops::RangeInclusive;

use ruff_python_ast::{Expr, Stmt};

use super::functions::{ChangedFile, Function};
use super::statements::{blocks_in, excerpt, first_to_run};
use crate::python::Ast;

pub struct Branch {
    pub file: usize,
    pub line: u32,
    /// The line that it leads to, or that of the `def` if it leaves the function.
    pub to: u32,
    /// Of the condition.
    pub source: String,
    /// What the condition is on this way.
    pub outcome: bool,
    /// The condition was worked out if one of these ran.
    pub condition: RangeInclusive<u32>,
    pub sign: Sign,
}

/// What shows that a branch was taken.
pub enum Sign {
    Lines(RangeInclusive<u32>),
    /// The body, which ends on this line, was skipped.
    Skip(u32),
}

pub fn of(file: &ChangedFile<'_>, function: &Function<'_>) -> Vec<Branch> {
    let mut finder = Finder { file, number: function.file, found: Vec::new() };
    finder.block(&function.node.body, file.new.line(&function.node.name));
    finder.found
}

struct Finder<'f> {
    file: &'f ChangedFile<'f>,
    number: usize,
    found: Vec<Branch>,
}

impl Finder<'_> {
    /// `after` is the line that follows the block.
    fn block(&mut self, block: &[Stmt], after: u32) {
        let ast = &self.file.new;
        for (at, stmt) in block.iter().enumerate() {
            let following = block.get(at + 1);
            let next = following.map_or(after, |it| ast.line(it));
            if let Stmt::If(stmt) = stmt {
                let others = stmt
                    .elif_else_clauses
                    .iter()
                    .map(|it| (ast.line(it), it.test.as_ref(), &it.body[..]));
                let clauses = Vec::from_iter(
                    [(ast.line(stmt), Some(&*stmt.test), &stmt.body[..])].into_iter().chain(others),
                );
                for (at, (line, test, body)) in clauses.iter().enumerate() {
                    let otherwise = clauses.get(at + 1).map(|(line, test, body)| match test {
                        Some(test) => *line..=ast.last_line(*test),
                        None => first_to_run(ast, &body[0]),
                    });
                    // After a lone `if` that leaves the block, the next statement is its `else`.
                    let after = following.filter(|_| clauses.len() == 1 && leaves(body));
                    let otherwise = otherwise.or_else(|| Some(first_to_run(ast, after?)));
                    test.iter().for_each(|test| {
                        self.condition(*line, test, body, otherwise.clone(), next)
                    });
                }
            }
            let is_loop = matches!(stmt, Stmt::For(_) | Stmt::While(_));
            blocks_in(stmt)
                .into_iter()
                .for_each(|it| self.block(it, if is_loop { ast.line(stmt) } else { next }));
        }
    }

    fn condition(
        &mut self,
        line: u32,
        test: &Expr,
        body: &[Stmt],
        otherwise: Option<RangeInclusive<u32>>,
        next: u32,
    ) {
        let (ast, exemptions) = (&self.file.new, &self.file.exemptions);
        let (condition, inside) = (line..=ast.last_line(test), first_to_run(ast, &body[0]));
        let is_exempt = exemptions.branches.range(line..*inside.start()).next().is_some();
        let header = format!("if {}:", ast.source(test));
        let times = |ast: &Ast| ast.text().matches(&header).count();
        let has_only_moved =
            self.file.old.as_ref().is_some_and(|(_, old)| times(old) >= times(ast).max(1));
        // On one line with its body, a condition cannot be told from it.
        if self.file.statement_at(line).is_none()
            || is_exempt
            || has_only_moved
            || condition.contains(inside.start())
        {
            return;
        }
        let last = body.last().map_or(line, |it| ast.last_line(it));
        let ways = [(true, Some(inside)), (false, otherwise)].map(|(outcome, lines)| {
            let to = lines.as_ref().map_or(next, |it| *it.start());
            let sign = lines.map_or(Sign::Skip(last), Sign::Lines);
            let (source, condition) = (excerpt(ast, test), condition.clone());
            Branch { file: self.number, line, to, source, outcome, condition, sign }
        });
        // A changed line that did not run is reported as that, and `else:` may carry an exemption.
        let is_told = |it: &Branch| {
            matches!(it.sign, Sign::Lines(_))
                && (self.file.statements.iter().any(|changed| changed.line == it.to)
                    || exemptions.lines.range(it.to.saturating_sub(1)..=it.to).next().is_some())
        };
        self.found.extend(ways.into_iter().filter(|it| !is_told(it)));
    }
}

fn leaves(block: &[Stmt]) -> bool {
    matches!(
        block.last(),
        Some(Stmt::Return(_) | Stmt::Raise(_) | Stmt::Continue(_) | Stmt::Break(_))
    )
}
