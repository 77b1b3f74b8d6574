//! The project's own permission checks: code that refuses a request.

use std::collections::BTreeSet;

use ruff_python_ast::comparable::ComparableExpr;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Expr as Syntax, Stmt};
use rustc_hash::FxHashSet;

use super::edited::Edited;
use super::kind::{Happened, Kind};
use super::touch::Touch;
use crate::frameworks::METHODS;
use crate::packet::SymbolChange;
use crate::python::expressions::called_name;
use crate::python::{Ast, Facts, Role, SymbolId, SymbolKind};
use crate::semantic::{FileId, Graph};
use crate::sources::Sources;
use crate::words::shortened;

/// What a refusal is called, whatever the framework.
#[rustfmt::skip]
const REFUSALS: [&str; 9] = [
    "401", "Unauthorized", "UNAUTHORIZED", "NotAuthenticated", "AuthenticationFailed",
    "403", "Forbidden", "FORBIDDEN", "PermissionDenied",
];
/// A function that refuses and is no longer than this does nothing else.
const GUARD_LINES: u32 = 25;
/// How many characters of a condition a report shows.
const MOST_QUOTED: usize = 60;

pub fn touches(file: &Edited, sources: &Sources<'_>, graph: &Graph<'_>, id: FileId) -> Vec<Touch> {
    let (Some(old), new) = (sources.old_facts(id), graph.facts(id)) else { return Vec::new() };
    let edited: BTreeSet<&str> = (file.change.symbols.iter())
        .filter(|it| matches!(it.change, SymbolChange::Body | SymbolChange::Signature))
        .map(|it| it.name.as_str())
        .collect();
    let mut touches = dropped_guards(file, graph, &edited, old, new);
    if !old.may_mention_any(&REFUSALS) {
        return touches;
    }
    let (Some(before), Some(now)) = (sources.old_ast(file.path), sources.ast(file.path)) else {
        return touches;
    };
    let (were, are) = (conditions(&before), conditions(&now));
    let kept: FxHashSet<ComparableExpr<'_>> = are.iter().map(|it| (*it).into()).collect();
    let known: FxHashSet<ComparableExpr<'_>> = were.iter().map(|it| (*it).into()).collect();
    for lost in were.into_iter().filter(|it| !kept.contains(&(*it).into())) {
        let name = old.qualified_name(old.symbol_at(before.line(lost)));
        // A check that was removed along with its function lets nobody in.
        if !edited.contains(&*name) {
            continue;
        }
        let successor = are.iter().find(|it| {
            !known.contains(&(**it).into())
                && new.qualified_name(new.symbol_at(now.line(**it))) == name
        });
        let condition = before.source(lost).split_whitespace().collect::<Vec<_>>().join(" ");
        let thing = format!("check `{}` in `{name}`", shortened(&condition, MOST_QUOTED));
        let (at, happened) = match successor {
            Some(successor) => (file.at(now.line(*successor)), Happened::Changed),
            None => (file.at_base(before.line(lost)), Happened::Removed),
        };
        touches.push(Touch::of(Kind::Authentication, &thing, at, happened));
    }
    if !touches.is_empty() {
        return touches;
    }
    // What a guard decides on may be worked out above its condition.
    for guard in guards(new) {
        let name = new.qualified_name(guard);
        if !edited.contains(&*name) {
            continue;
        }
        let Some(was) = old.symbol_ids().find(|id| old.qualified_name(*id) == name) else {
            continue;
        };
        let own = are.iter().filter(|it| new.symbol_at(now.line(**it)) == guard);
        let words: BTreeSet<&str> = own.flat_map(|it| now.source(*it).split(ends_word)).collect();
        if assignments(&before, old, was, &words) != assignments(&now, new, guard, &words) {
            let (thing, at) = (format!("the check in `{name}`"), file.at(new.symbol(guard).line));
            touches.push(Touch::changed(Kind::Authentication, &thing, at).at_tier(2));
        }
    }
    touches
}

/// The lines of a function that assign to one of `names`.
fn assignments<'a>(
    ast: &'a Ast,
    facts: &Facts,
    function: SymbolId,
    names: &BTreeSet<&str>,
) -> Vec<&'a str> {
    let (first, last) = facts.symbol(function).lines;
    let lines = ast.text().lines().take(last as usize).skip(first as usize).map(str::trim);
    lines
        .filter(|line| line.split_once(" = ").is_some_and(|(name, _)| names.contains(name)))
        .collect()
}

fn ends_word(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}

/// A function that no longer calls a guard, or depends on one, which is still there.
fn dropped_guards(
    file: &Edited,
    graph: &Graph<'_>,
    edited: &BTreeSet<&str>,
    old: &Facts,
    new: &Facts,
) -> Vec<Touch> {
    let [mut dropped, now] = [old, new].map(|facts| {
        let owners: Vec<_> = facts.symbol_ids().map(|id| facts.qualified_name(id)).collect();
        let named = facts.uses.iter().filter_map(|it| {
            Some((*edited.get(&*owners[it.owner.index()])?, called_name(facts, it.expr)?, it.line))
        });
        named.collect::<Vec<_>>()
    });
    let now: BTreeSet<_> = now.into_iter().map(|(owner, name, _)| (owner, name)).collect();
    dropped.retain(|(owner, name, _)| !now.contains(&(owner, name)));
    if dropped.is_empty() {
        return Vec::new();
    }
    let all = graph.map_files(|it| {
        let facts = graph.facts(it);
        let is_worth_a_look = !graph.file(it).is_test_code && facts.may_mention_any(&REFUSALS);
        let guards = if is_worth_a_look { guards(facts) } else { BTreeSet::new() };
        guards.into_iter().map(|id| facts.name(facts.symbol(id).name)).collect::<Vec<_>>()
    });
    let all: BTreeSet<&str> = all.into_iter().flatten().collect();
    // A check that has moved to new code, which the function now uses, is not gone.
    let added: BTreeSet<&str> = (file.change.symbols.iter())
        .filter(|it| it.change == SymbolChange::Added)
        .filter_map(|it| it.name.rsplit('.').next())
        .collect();
    let uses_new = |owner| added.iter().any(|it| now.contains(&(owner, it)));
    dropped.retain(|(owner, name, _)| all.contains(name) && !uses_new(*owner));
    let touch = |(owner, name, line)| {
        let thing = format!("check `{name}` in `{owner}`");
        Touch::of(Kind::Authentication, &thing, file.at_base(line), Happened::Removed)
    };
    dropped.into_iter().map(touch).collect()
}

/// The short functions that name a refusal, and are no views.
fn guards(facts: &Facts) -> BTreeSet<SymbolId> {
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
fn is_refusal(word: &str) -> bool {
    REFUSALS.iter().any(|it| if it.starts_with('4') { word == *it } else { word.contains(it) })
}

/// The condition of each `if` that ends in a refusal.
fn conditions(ast: &Ast) -> Vec<&Syntax> {
    struct RefusalFinder<'a>(&'a Ast, Vec<&'a Syntax>);
    impl<'a> StatementVisitor<'a> for RefusalFinder<'a> {
        fn visit_stmt(&mut self, statement: &'a Stmt) {
            if let Stmt::If(branch) = statement {
                let others = branch.elif_else_clauses.iter();
                let others = others.map(|it| (it.test.as_ref().unwrap_or(&branch.test), &it.body));
                for (test, body) in [(&*branch.test, &branch.body)].into_iter().chain(others) {
                    let last = body.last().filter(|it| {
                        matches!(it, Stmt::Raise(_) | Stmt::Return(_) | Stmt::Expr(_))
                    });
                    let text = last.map_or("", |last| self.0.source(last));
                    if text.split(ends_word).any(is_refusal) {
                        self.1.push(test);
                    }
                }
            }
            walk_stmt(self, statement);
        }
    }
    let mut finder = RefusalFinder(ast, Vec::new());
    finder.visit_body(ast.body());
    finder.1
}
