//! Code that refuses a request.

use std::collections::BTreeSet;

use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Expr as Syntax, Stmt};

use super::GUARD_LINES;
use crate::frameworks::METHODS;
use crate::python::expressions::called_name;
use crate::python::{Ast, Facts, Role, SymbolId, SymbolKind};

/// What a refusal is called, whatever the framework.
#[rustfmt::skip]
pub const REFUSALS: [&str; 9] = [
    "401", "Unauthorized", "UNAUTHORIZED", "NotAuthenticated", "AuthenticationFailed",
    "403", "Forbidden", "FORBIDDEN", "PermissionDenied",
];

/// The short functions that name a refusal, and are no views.
pub fn guards(facts: &Facts) -> BTreeSet<SymbolId> {
    let refusing = facts.uses.iter().filter(|site| {
        let (callee, arguments) = facts.uncalled(site.expr);
        let is_status = |value| ["401", "403"].iter().any(|it| facts.is_literal(value, it));
        site.role == Role::Value
            && (facts.last_name(callee).is_some_and(is_refusal)
                || arguments.iter().any(|it| is_status(it.value)))
    });
    let is_short_function = |id: &SymbolId| {
        let symbol = facts.symbol(*id);
        symbol.kind == SymbolKind::Function && symbol.lines.1 - symbol.lines.0 < GUARD_LINES
    };
    let mut guards: BTreeSet<_> =
        refusing.map(|site| site.owner).filter(is_short_function).collect();
    guards.retain(|id| is_only_called(facts, *id));
    guards
}

/// A view that refuses does much else, and is known by its decorators or by the response it makes.
fn is_only_called(facts: &Facts, id: SymbolId) -> bool {
    let name = facts.name(facts.symbol(id).name);
    let is_plain = facts.decorators(id).all(|(it, _)| it.ends_with("method") || it == "wraps");
    let makes_response = facts.uses.iter().filter(|site| site.owner == id).any(|site| {
        let made = called_name(facts, site.expr).filter(|it| !is_refusal(it));
        site.role == Role::Value
            && made.is_some_and(|it| {
                it.ends_with("Response") || it.starts_with("render") || it == "redirect"
            })
    });
    is_plain && !makes_response && !METHODS.contains(&name)
}

/// A status code must be the whole word, and a name may be a part of it.
pub fn is_refusal(word: &str) -> bool {
    REFUSALS.iter().any(|it| if it.starts_with('4') { word == *it } else { word.contains(it) })
}

/// The condition of each `if` that ends in a refusal.
pub fn conditions(ast: &Ast) -> Vec<&Syntax> {
    let refuses = |(_, body): &(_, &[Stmt])| {
        let last =
            body.last().filter(|it| matches!(it, Stmt::Raise(_) | Stmt::Return(_) | Stmt::Expr(_)));
        last.is_some_and(|it| ast.source(it).split(ends_word).any(is_refusal))
    };
    branches(ast).into_iter().filter(refuses).map(|it| it.0).collect()
}

/// The body of each `if`, `elif` and `else`, with the condition that decides on it.
pub fn branches(ast: &Ast) -> Vec<(&Syntax, &[Stmt])> {
    struct BranchFinder<'a>(Vec<(&'a Syntax, &'a [Stmt])>);
    impl<'a> StatementVisitor<'a> for BranchFinder<'a> {
        fn visit_stmt(&mut self, statement: &'a Stmt) {
            if let Stmt::If(branch) = statement {
                self.0.push((&branch.test, &branch.body));
                let others = branch.elif_else_clauses.iter();
                self.0
                    .extend(others.map(|it| (it.test.as_ref().unwrap_or(&branch.test), &*it.body)));
            }
            walk_stmt(self, statement);
        }
    }
    let mut finder = BranchFinder(Vec::new());
    finder.visit_body(ast.body());
    finder.0
}

pub fn ends_word(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}
