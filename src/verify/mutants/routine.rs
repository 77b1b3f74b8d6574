//! Code that no test need check: without it, nothing changes that a test should look at.

use ruff_python_ast::comparable::ComparableExpr;
use ruff_python_ast::helpers::{ReturnStatementVisitor, any_over_expr};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{CmpOp, Expr, Stmt, StmtFunctionDef, UnaryOp};
use ruff_text_size::Ranged;

use crate::python::{bare_name, callee_name};
use crate::verify::functions::ChangedFile;

/// Keywords whose value only a person reads.
pub const FOR_PEOPLE: &str = "description detail epilog help help_text hint label message metavar msg stacklevel title usage";

/// A log, a warning, a metric, or the making of their text: few tests check those, and none need.
pub fn is_message(stmt: &Stmt) -> bool {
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

/// `self.last: str = ""` or `_CACHE[key] = value`: without either, mostly nothing changes.
pub fn is_bookkeeping(stmt: &Stmt) -> bool {
    let (target, value) = match stmt {
        Stmt::Assign(it) => (&it.targets[0], Some(&*it.value)),
        Stmt::AnnAssign(it) => (&*it.target, it.value.as_deref()),
        _ => return false,
    };
    let is_cache = |it: &Expr| {
        ["cache", "memo", "globals"].iter().any(|word| bare_name(it).to_lowercase().contains(word))
    };
    any_over_expr(target, is_cache)
        || (stmt.is_ann_assign_stmt() && value.is_some_and(Expr::is_literal_expr))
}

/// A test for `None`, for a type or for the platform: mostly there for a type checker, or in defence.
pub fn is_guard(test: &Expr) -> bool {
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

/// A way out that mostly only saves time: for what is empty, or with a result that the function
/// may also end with.
///
///     if not items:
///         return 0
pub fn is_shortcut(function: &StmtFunctionDef, test: &Expr, block: &[Stmt]) -> bool {
    let [only] = Vec::from_iter(block.iter().filter(|it| !is_message(it)))[..] else {
        return false;
    };
    let Some(own) = only.as_return_stmt().map(|it| it.value.as_deref()) else { return false };
    // Each check in a chain of them may well answer `False`.
    if own.is_some_and(Expr::is_boolean_literal_expr) {
        return false;
    }
    let mut returns = ReturnStatementVisitor::default();
    returns.visit_body(&function.body);
    let later = returns.returns.iter().filter(|it| it.start() > only.start());
    let mut later = later.filter_map(|it| it.value.as_deref()).map(ComparableExpr::from);
    own.is_some_and(|own| later.any(|it| it == own.into())) || is_for_no_items(function, test)
}

/// `not order.items`, where the function loops over `order.items`.
fn is_for_no_items(function: &StmtFunctionDef, test: &Expr) -> bool {
    match test {
        Expr::BoolOp(it) => it.values.iter().all(|it| is_for_no_items(function, it)),
        Expr::UnaryOp(it) if it.op == UnaryOp::Not => {
            let loops = function.body.iter().filter_map(Stmt::as_for_stmt);
            loops
                .map(|it| ComparableExpr::from(&it.iter))
                .any(|items| items == (&*it.operand).into())
        }
        _ => false,
    }
}

/// Whether a comment that is new in the function says that the edit is for speed. The slow way
/// mostly stays, and gives the same.
pub fn is_optimisation(file: &ChangedFile<'_>, function: &StmtFunctionDef) -> bool {
    const WORDS: [&str; 6] =
        ["perf:", "performance", "fast path", "fast-path", "optimi", "quadratic"];
    let comments = file.new.tokens().in_range(function.range()).iter();
    let comments =
        comments.filter(|it| it.kind() == TokenKind::Comment).map(|it| file.new.source(it));
    let mut about_speed =
        comments.filter(|it| WORDS.iter().any(|word| it.to_lowercase().contains(word)));
    about_speed.any(|it| file.old.as_ref().is_some_and(|(_, old)| !old.text().contains(it)))
}
