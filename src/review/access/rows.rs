//! Queries that are limited to the rows of whoever asks:
//!
//! ```python
//! def permitted_tickets(user):
//!     if user.is_superuser:
//!         return Ticket.objects.all()
//!     return Ticket.objects.filter(owner=user)
//! ```

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprCall, Stmt};

use super::{Access, Versions, names_requester, quoted};
use crate::python::{Ast, Facts, SymbolKind, callee_name};
use crate::review::kind::{Happened, Kind};
use crate::review::touch::Touch;
use crate::text::words_in;

const FILTERS: [&str; 5] = ["filter", "filter_by", "where", "get_object_or_404", "get_list_or_404"];

/// What one function does with the requester.
#[derive(Default)]
struct Scoping<'a> {
    /// Each filter's argument that names the requester, with the rows that are filtered and its line.
    filters: Vec<(&'a str, &'a str, u32)>,
    /// The conditions on the requester under which some rows are returned or filtered.
    conditions: Vec<(&'a str, u32)>,
    /// The functions that are given the requester, each with its line.
    helpers: Vec<(&'a str, u32)>,
    source: String,
}

pub fn widened(
    Access { sources, .. }: &Access,
    Versions { file, old, new, edited, .. }: &Versions,
) -> Vec<Touch> {
    let may_filter =
        !edited.is_empty() && (old.may_mention_any(&FILTERS) || old.may_mention("objects"));
    let trees = may_filter.then(|| sources.old_ast(file.path).zip(sources.ast(file.path)));
    let Some((before, now)) = trees.flatten() else { return Vec::new() };
    let touch = |name: &&str| {
        let (was, is) = (Scoping::of(&before, old, name)?, Scoping::of(&now, new, name)?);
        let mentions = |code: &str| words_in(code).filter(|it| names_requester(it)).count();
        // The same rows are still asked for, and the filter has not merely moved.
        let is_lost = |(argument, rows, _): &&(&str, &str, u32)| {
            is.filters.len() < was.filters.len()
                && mentions(&is.source) + mentions(argument) <= mentions(&was.source)
                && is.source.contains(rows)
                && !is.filters.iter().any(|it| it.1 == *rows)
                && !is.source.contains(argument)
        };
        if let Some((argument, _, line)) = was.filters.iter().find(is_lost) {
            if let Some((helper, line)) =
                is.helpers.iter().find(|it| was.helpers.iter().all(|old| old.0 != it.0))
            {
                let thing =
                    format!("`{helper}`, which replaces `{}` in `{name}`", quoted(argument));
                return Some(Touch::changed(Kind::Authentication, &thing, file.at(*line)));
            }
            let thing = format!("filter `{}` in `{name}`", quoted(argument));
            return Some(Touch::of(
                Kind::Authentication,
                &thing,
                file.at_base(*line),
                Happened::Removed,
            ));
        }
        let differing = |a: &Scoping<'_>, b: &Scoping<'_>| {
            let is_kept =
                |code: &str| b.conditions.iter().any(|it| words_in(it.0).eq(words_in(code)));
            a.conditions.iter().find(|it| !is_kept(it.0)).map(|it| (quoted(it.0), it.1))
        };
        (!was.filters.is_empty() && !is.filters.is_empty()).then_some(())?;
        let (condition, line) = differing(&is, &was)?;
        let thing = format!("`{condition}`, which decides whose rows `{name}` gives");
        Some(Touch::changed(Kind::Authentication, &thing, file.at(line)))
    };
    edited.iter().filter_map(touch).collect()
}

impl<'a> Scoping<'a> {
    fn of(ast: &'a Ast, facts: &Facts, function: &str) -> Option<Self> {
        let symbol = facts.symbol(facts.symbol_named(function)?);
        let mut reader = ScopingReader { ast, lines: symbol.lines, found: Self::default() };
        (symbol.kind == SymbolKind::Function).then(|| reader.visit_body(ast.body()))?;
        let lines = ast.text().lines().take(symbol.lines.1 as usize).skip(symbol.line as usize);
        Some(Self { source: Vec::from_iter(lines).join("\n"), ..reader.found })
    }
}

struct ScopingReader<'a> {
    ast: &'a Ast,
    lines: (u32, u32),
    found: Scoping<'a>,
}

impl<'a> ScopingReader<'a> {
    /// `Ticket.objects` in `Ticket.objects.filter(open=True).filter(owner=user)`.
    fn rows(&self, call: &'a ExprCall) -> Option<&'a str> {
        let name = callee_name(call);
        match &*call.func {
            Expr::Attribute(method) => {
                let mut rows = &*method.value;
                while let Expr::Call(inner) = rows
                    && let Expr::Attribute(method) = &*inner.func
                    && (!method.value.is_call_expr() || FILTERS.contains(&callee_name(inner)))
                    && callee_name(inner) != "query"
                {
                    rows = &method.value;
                }
                let rows = self.ast.source(rows);
                (FILTERS.contains(&name) || name == "get" && rows.ends_with(".objects"))
                    .then_some(rows)
            }
            _ => call
                .arguments
                .args
                .first()
                .filter(|_| name.ends_with("_or_404"))
                .map(|it| self.ast.source(it)),
        }
    }
}

impl<'a> Visitor<'a> for ScopingReader<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if self.ast.line(statement) > self.lines.1 || self.ast.last_line(statement) < self.lines.0 {
            return;
        }
        let filters = self.found.filters.len();
        walk_stmt(self, statement);
        if let Stmt::If(branch) = statement {
            let (condition, last) = (self.ast.source(&*branch.test), branch.body.last());
            let gives_all = last.is_some_and(|it| {
                it.is_return_stmt() && {
                    let code = self.ast.source(it);
                    code.ends_with(".all()") || code.ends_with("queryset") || code.ends_with(" qs")
                }
            });
            if names_requester(condition) && (gives_all || self.found.filters.len() > filters) {
                self.found.conditions.push((condition, self.ast.line(statement)));
            }
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::Call(call) = expr
            && let Some(rows) = self.rows(call)
        {
            let arguments = call.arguments.iter_source_order().map(|it| self.ast.source(it));
            let arguments = arguments.filter(|it| *it != rows && names_requester(it));
            self.found
                .filters
                .extend(arguments.map(|it| (it, rows, self.ast.line(expr))).collect::<Vec<_>>());
        }
        if let Expr::Call(call) = expr
            && call.arguments.iter_source_order().any(|it| names_requester(self.ast.source(it)))
        {
            self.found.helpers.push((callee_name(call), self.ast.line(expr)));
        }
        walk_expr(self, expr);
    }
}
