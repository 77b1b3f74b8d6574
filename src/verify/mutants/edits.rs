//! The edits that take a changed line out. Each keeps the file's lines and the function's names.
//!
//!     if 0: order.holds.clear()                       # a statement
//!     if False and (order.express):                   # a condition
//!     check(token, **({} if 1 else {"max_age": 60}))  # a keyword argument
//!
//! Boundaries, constants and arithmetic are left alone: most of those mutants change nothing.

use std::ops::{Range, RangeInclusive};

use ruff_python_ast::comparable::{ComparableExpr, ComparableStmt};
use ruff_python_ast::helpers::{ReturnStatementVisitor, any_over_expr};
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{CmpOp, Expr, ExprCall, Keyword, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::python::{Ast, bare_name, callee_name};
use crate::verify::functions::{ChangedFile, Function, body};
use crate::verify::statements::blocks_in;
use crate::verify::statements::first_to_run;
use crate::words::{one_line, shortened};

const LONGEST_QUOTE: usize = 60;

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
    /// `condition` is the line of the changed condition that the block stands under.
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
                    let is_made = test.is_some_and(|test| self.condition(line, test, body));
                    let is_guarded =
                        test.is_some_and(is_guard) && self.file.statement_at(line).is_some();
                    match body {
                        [only] if (is_made || is_guarded) && blocks_in(only).is_empty() => {
                            self.keywords(only, Some(line))
                        }
                        _ => self.block(body, Some(line).filter(|_| is_made).or(condition)),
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

    fn condition(&mut self, line: u32, test: &'f Expr, body: &[Stmt]) -> bool {
        let ast = &self.file.new;
        let is_made = self.file.statement_at(line).is_some_and(|it| !it.is_renamed)
            && !self.is_shortcut(body)
            && !is_guard(test)
            && !body.iter().all(|it| is_message(it) || it.is_pass_stmt())
            && !self.old.conditions.contains(&test.into());
        if is_made {
            let says = format!("if `{}` is never true", quote(ast, test));
            let replacement = format!("False and ({})", ast.source(test));
            let shown_by = first_to_run(ast, &body[0]);
            self.add(Kind::Condition, [line; 2], shown_by, says, test.range(), replacement);
        }
        is_made
    }

    /// An early `return` of what the function may also end with mostly only saves time.
    ///
    ///     if not items:
    ///         return 0
    ///     ...
    ///     return 0
    fn is_shortcut(&self, block: &[Stmt]) -> bool {
        let [only] = Vec::from_iter(block.iter().filter(|it| !is_message(it)))[..] else {
            return false;
        };
        let mut returns = ReturnStatementVisitor::default();
        returns.visit_body(&self.function.node.body);
        let Some(own) = only.as_return_stmt().and_then(|it| it.value.as_deref()) else {
            return false;
        };
        let later = returns.returns.iter().filter(|it| it.start() > only.start());
        // Each check in a chain of them may well answer `False`.
        !own.is_boolean_literal_expr()
            && later
                .filter_map(|it| it.value.as_deref())
                .any(|it| ComparableExpr::from(it) == own.into())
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
            let (says, replacement) =
                (format!("without `{}`", quote(ast, stmt)), format!("if 0: {}", ast.source(stmt)));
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
                && !FOR_PEOPLE.contains(&name.as_str())
                && !self.old.keywords.contains(&(callee_name(call), name.as_str()))
                && changed.changed.contains(&line)
            {
                let says = format!("without `{}`", quote(ast, keyword));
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

/// Keywords whose value only a person reads.
const FOR_PEOPLE: [&str; 9] = [
    "description",
    "detail",
    "help",
    "help_text",
    "label",
    "message",
    "msg",
    "stacklevel",
    "title",
];

fn quote(ast: &Ast, node: impl Ranged) -> String {
    shortened(
        &one_line(ast.source(node)).replace("( ", "(").replace(" )", ")").replace('`', "'"),
        LONGEST_QUOTE,
    )
}

/// A log, a warning, a metric, or the making of their text: few tests check those, and none need.
fn is_message(stmt: &Stmt) -> bool {
    const LEVELS: [&str; 9] =
        ["debug", "info", "warn", "warning", "error", "exception", "critical", "log", "print"];
    const OWNERS: [&str; 7] = ["log", "logger", "logging", "statsd", "metrics", "span", "messages"];
    match stmt {
        Stmt::Expr(it) => {
            let value = it.value.as_await_expr().map_or(&*it.value, |it| &it.value);
            value.as_call_expr().is_some_and(|call| {
                let owner = call.func.as_attribute_expr().map_or("", |it| bare_name(&it.value));
                LEVELS.contains(&callee_name(call))
                    || OWNERS.contains(&&*owner.trim_matches('_').to_lowercase())
            })
        }
        Stmt::Assign(it) => it.targets.iter().all(|it| matches!(bare_name(it), "msg" | "message")),
        Stmt::AugAssign(it) => matches!(bare_name(&it.target), "msg" | "message"),
        _ => false,
    }
}

/// `self.last: int | None = None` or `_CACHE[key] = value`: without either, mostly nothing changes.
fn is_bookkeeping(stmt: &Stmt) -> bool {
    let (target, value) = match stmt {
        Stmt::Assign(it) => (&it.targets[0], Some(&*it.value)),
        Stmt::AnnAssign(it) => (&*it.target, it.value.as_deref()),
        _ => return false,
    };
    let is_cache = |it: &Expr| {
        ["cache", "memo", "globals"].iter().any(|word| bare_name(it).to_lowercase().contains(word))
    };
    any_over_expr(target, is_cache)
        || (stmt.is_ann_assign_stmt() && value.is_some_and(Expr::is_none_literal_expr))
}

/// A test for `None`, for a type or for the platform: mostly there for a type checker, or in defence.
fn is_guard(test: &Expr) -> bool {
    match test {
        Expr::BoolOp(it) => it.values.iter().all(is_guard),
        Expr::UnaryOp(it) => is_guard(&it.operand),
        Expr::Call(call) => {
            matches!(callee_name(call), "isinstance" | "issubclass" | "hasattr" | "callable")
        }
        Expr::Compare(it)
            if matches!(it.ops[..], [CmpOp::Is | CmpOp::IsNot])
                && it.comparators[0].is_none_literal_expr() =>
        {
            true
        }
        _ => any_over_expr(test, |it: &Expr| {
            matches!(bare_name(it), "TYPE_CHECKING" | "version_info" | "platform")
        }),
    }
}
