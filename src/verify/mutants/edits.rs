//! The edits that take a changed line out. Each keeps the file's lines and the function's names.
//!
//!     if 0: order.holds.clear()                       # a statement
//!     if False and (order.express):                   # a condition
//!     check(token, **({} if 1 else {"max_age": 60}))  # a keyword argument
//!
//! Boundaries, constants and arithmetic are left alone: most of those mutants change nothing.

use std::ops::{Range, RangeInclusive};

use ruff_python_ast::comparable::{ComparableExpr, ComparableStmt};
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprCall, Keyword, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::routine::{
    FOR_PEOPLE, is_bookkeeping, is_guard, is_message, is_optimisation, is_shortcut,
};
use crate::python::{Ast, bare_name, callee_name};
use crate::text::is_among;
use crate::verify::functions::{ChangedFile, Function, body};
use crate::verify::statements::{blocks_in, excerpt, first_to_run};
use crate::words::code;

/// From the likeliest to the least likely to show a real gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Condition,
    Statement,
    Keyword,
    Undo,
    /// The function returns nothing. It only shows whether a new test looks at the result.
    Result,
}

#[derive(Debug)]
pub struct Edit {
    pub kind: Kind,
    pub function: usize,
    pub line: u32,
    /// Edits of one place are reported once: a condition and its body are one.
    pub place: u32,
    /// The tests that ran one of these lines could notice it.
    pub shown_by: RangeInclusive<u32>,
    /// Words that follow "none fails".
    pub says: String,
    range: Range<usize>,
    replacement: String,
}

impl Edit {
    pub fn apply(&self, ast: &Ast) -> String {
        let mut text = ast.text().to_owned();
        text.replace_range(self.range.clone(), &self.replacement);
        text
    }
}

/// `number` is the function's place among the changed ones.
pub fn of(file: &ChangedFile<'_>, function: &Function<'_>, number: usize) -> Vec<Edit> {
    if is_optimisation(file, function.node) {
        return Vec::new();
    }
    let mut old = Parts::default();
    file.old.iter().for_each(|(_, ast)| old.visit_body(ast.body()));
    let bound = function.node.parameters.iter().map(|it| it.name().as_str()).collect();
    let mut finder = Finder { file, function, number, old, bound, found: Vec::new() };
    finder.block(body(function.node), None);
    finder.found
}

/// Gives the function its old body back. Every refactor survives that, so it is only tried where a
/// call is known to give another result.
pub fn undo(file: &ChangedFile<'_>, function: &Function<'_>, number: usize) -> Option<Edit> {
    let (old, (_, old_ast)) =
        (function.old.filter(|_| !function.has_new_signature())?, file.old.as_ref()?);
    let span = |block: &[Stmt]| Some(TextRange::new(block.first()?.start(), block.last()?.end()));
    Some(Edit {
        kind: Kind::Undo,
        function: number,
        line: function.line,
        place: function.line,
        shown_by: function.entry.clone(),
        says: format!("if the change to `{}` is undone", function.name),
        range: span(body(function.node))?.into(),
        replacement: old_ast.source(span(body(old))?).to_owned(),
    })
}

pub fn no_result(file: &ChangedFile<'_>, function: &Function<'_>, number: usize) -> Option<Edit> {
    let first =
        body(function.node).first().filter(|_| function.node.name.as_str() != "__init__")?;
    let (text, at) = (file.new.text(), first.start().to_usize());
    let indent = &text[text[..at].rfind('\n').map_or(0, |it| it + 1)..at];
    let joint = if indent.trim().is_empty() { format!("\n{indent}") } else { "; ".into() };
    let (line, shown_by) = (function.line, function.entry.clone());
    let replacement = format!("return{joint}");
    Some(Edit {
        kind: Kind::Result,
        function: number,
        line,
        place: line,
        shown_by,
        says: String::new(),
        range: at..at,
        replacement,
    })
}

/// What a file had before the change. What has only moved is no new line.
#[derive(Default)]
struct Parts<'a> {
    statements: Vec<ComparableStmt<'a>>,
    conditions: Vec<ComparableExpr<'a>>,
    /// With the names of their callees.
    keywords: Vec<(&'a str, &'a str)>,
}

impl<'a> Visitor<'a> for Parts<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::If(it) => {
                let others = it.elif_else_clauses.iter().filter_map(|it| it.test.as_ref());
                self.conditions.extend(others.chain([&*it.test]).map(ComparableExpr::from));
            }
            Stmt::Expr(_)
            | Stmt::Assign(_)
            | Stmt::AnnAssign(_)
            | Stmt::AugAssign(_)
            | Stmt::Delete(_) => self.statements.push(stmt.into()),
            _ => {}
        }
        walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::If(it) => self.conditions.push((&*it.test).into()),
            Expr::Call(call) => {
                let names = call.arguments.keywords.iter().filter_map(|it| it.arg.as_deref());
                self.keywords.extend(names.map(|name| (callee_name(call), name)));
            }
            _ => {}
        }
        walk_expr(self, expr);
    }
}

struct Finder<'f> {
    file: &'f ChangedFile<'f>,
    function: &'f Function<'f>,
    number: usize,
    old: Parts<'f>,
    /// The names that have a value by now. Without a name's first assignment, any test fails.
    bound: Vec<&'f str>,
    found: Vec<Edit>,
}

impl<'f> Finder<'f> {
    /// `condition` is the line of the outermost changed condition that the block stands under.
    fn block(&mut self, block: &'f [Stmt], condition: Option<u32>) {
        let ast = &self.file.new;
        for stmt in block.iter().filter(|it| !is_message(it)) {
            let line = ast.line(stmt);
            if let Stmt::If(stmt) = stmt {
                let others = stmt
                    .elif_else_clauses
                    .iter()
                    .map(|it| (ast.line(it), it.test.as_ref(), &it.body[..]));
                for (line, test, body) in
                    [(line, Some(&*stmt.test), &stmt.body[..])].into_iter().chain(others)
                {
                    let is_made = test.is_some_and(|test| {
                        self.condition([line, condition.unwrap_or(line)], test, body)
                    });
                    let is_guarded =
                        test.is_some_and(is_guard) && self.file.statement_at(line).is_some();
                    match body {
                        [only] if (is_made || is_guarded) && blocks_in(only).is_empty() => {
                            self.keywords(only, Some(line))
                        }
                        _ => self.block(body, condition.or(is_made.then_some(line))),
                    }
                }
            } else if blocks_in(stmt).is_empty() {
                self.statement(stmt, condition);
                self.keywords(stmt, condition);
            } else {
                self.bound.extend(stmt.as_for_stmt().map(|it| bare_name(&it.target)));
                blocks_in(stmt).into_iter().for_each(|it| self.block(it, condition));
            }
        }
    }

    fn condition(&mut self, [line, place]: [u32; 2], test: &'f Expr, body: &[Stmt]) -> bool {
        let ast = &self.file.new;
        let is_made = self.file.statement_at(line).is_some_and(|it| !it.is_renamed)
            && !is_shortcut(self.function.node, test, body)
            && !is_guard(test)
            && !body.iter().all(|it| is_message(it) || it.is_pass_stmt())
            && !self.old.conditions.contains(&test.into());
        if is_made {
            let says = format!("if {} is never true", code(&excerpt(ast, test)));
            let replacement = format!("False and ({})", ast.source(test));
            let shown_by = first_to_run(ast, &body[0]);
            self.add(Kind::Condition, [line, place], shown_by, says, test.range(), replacement);
        }
        is_made
    }

    /// A call that only got other arguments. Without it, the tests would show an old gap.
    fn was_called_before(&self, stmt: &Stmt) -> bool {
        let call = stmt.as_expr_stmt().and_then(|it| it.value.as_call_expr());
        let Some((call, ((_, ast), old))) = call.zip(self.file.old.as_ref().zip(self.function.old))
        else {
            return false;
        };
        let callee = format!("{}(", self.file.new.source(&*call.func));
        let times = |source: &str| source.matches(&callee).count();
        times(ast.source(old)) >= times(self.file.new.source(self.function.node))
    }

    fn statement(&mut self, stmt: &'f Stmt, condition: Option<u32>) {
        let (ast, line) = (&self.file.new, self.file.new.line(stmt));
        let targets: &[Expr] = match stmt {
            Stmt::Assign(it) => &it.targets,
            Stmt::AnnAssign(it) if it.value.is_some() => std::slice::from_ref(&it.target),
            Stmt::Expr(it) if !it.value.is_literal_expr() => &[],
            Stmt::AugAssign(_) | Stmt::Delete(_) => &[],
            _ => return,
        };
        let has_effect = targets.iter().all(|it| match it {
            Expr::Name(name) => self.bound.contains(&name.id.as_str()),
            _ => it.is_attribute_expr() || it.is_subscript_expr(),
        });
        self.bound.extend(targets.iter().filter_map(|it| Some(it.as_name_expr()?.id.as_str())));
        let (text, at) = (ast.text(), stmt.start().to_usize());
        let is_first_on_its_line =
            text[..at].rsplit('\n').next().is_some_and(|it| it.trim().is_empty());
        if let Some(changed) = self.file.statement_at(line)
            && has_effect
            && !changed.is_renamed
            && !is_bookkeeping(stmt)
            && !self.was_called_before(stmt)
            && is_first_on_its_line
            && !self.old.statements.contains(&stmt.into())
        {
            let (says, replacement) = (
                format!("without {}", code(&excerpt(ast, stmt))),
                format!("if 0: {}", ast.source(stmt)),
            );
            let (lines, shown_by) =
                ([changed.changed[0], condition.unwrap_or(line)], changed.shown_by.clone());
            self.add(Kind::Statement, lines, shown_by, says, stmt.range(), replacement);
        }
    }

    fn keywords(&mut self, stmt: &'f Stmt, condition: Option<u32>) {
        #[derive(Default)]
        struct Calls<'a>(Vec<&'a ExprCall>);
        impl<'a> Visitor<'a> for Calls<'a> {
            fn visit_expr(&mut self, expr: &'a Expr) {
                self.0.extend(expr.as_call_expr());
                if !matches!(expr, Expr::FString(_) | Expr::Lambda(_)) {
                    walk_expr(self, expr);
                }
            }
        }
        let (ast, mut calls) = (&self.file.new, Calls::default());
        let is_plain = !matches!(
            stmt,
            Stmt::Raise(_) | Stmt::Assert(_) | Stmt::FunctionDef(_) | Stmt::ClassDef(_)
        );
        let Some(changed) =
            self.file.statement_at(ast.line(stmt)).filter(|_| is_plain && !is_message(stmt))
        else {
            return;
        };
        walk_stmt(&mut calls, stmt);
        for (call, keyword) in
            calls.0.iter().flat_map(|call| call.arguments.keywords.iter().map(move |it| (call, it)))
        {
            let Keyword { arg: Some(name), value, .. } = keyword else { continue };
            let line = ast.line(keyword);
            if !matches!(value, Expr::BooleanLiteral(_) | Expr::NoneLiteral(_))
                && !is_among(FOR_PEOPLE, name)
                && !self.old.keywords.contains(&(callee_name(call), name.as_str()))
                && changed.changed.contains(&line)
            {
                let says = format!("without {}", code(&excerpt(ast, keyword)));
                let breaks = "\n".repeat(
                    ast.source(keyword).matches('\n').count()
                        - ast.source(value).matches('\n').count(),
                );
                let replacement =
                    format!("**({{}} if 1 else {{'{name}': {}{breaks}}})", ast.source(value));
                self.add(
                    Kind::Keyword,
                    [line, condition.unwrap_or(ast.line(stmt))],
                    changed.shown_by.clone(),
                    says,
                    keyword.range(),
                    replacement,
                );
            }
        }
    }

    fn add(
        &mut self,
        kind: Kind,
        [line, place]: [u32; 2],
        shown_by: RangeInclusive<u32>,
        says: String,
        range: TextRange,
        replacement: String,
    ) {
        // How an object is shown is a message too.
        if !matches!(self.function.node.name.as_str(), "__repr__" | "__del__") {
            self.found.push(Edit {
                kind,
                function: self.number,
                line,
                place,
                shown_by,
                says,
                range: range.into(),
                replacement,
            });
        }
    }
}
