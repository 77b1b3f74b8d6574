//! Edits to what a refusal depends on.

use std::collections::BTreeSet;

use ruff_python_ast::Expr as Syntax;
use ruff_python_ast::comparable::ComparableExpr;
use rustc_hash::FxHashSet;

use super::refusals::{REFUSALS, branches, conditions, ends_word, guards};
use super::{Access, GUARD_LINES, Versions, names_requester, quoted};
use crate::python::{Ast, Facts, SymbolId, SymbolKind, callee_name};
use crate::review::kind::{Happened, Kind};
use crate::review::touch::Touch;
use crate::semantic::Sym;
use crate::text::is_among;

/// Words in the name of a function that lets people in.
const ADMITS: &str = "authenticate authenticated authorize authorise authorized login logout signin \
    permission permissions csrf xsrf webauthn";

/// A condition that leads to a refusal is gone, differs or is new.
pub fn edited(Access { sources, .. }: &Access, versions: &Versions) -> Vec<Touch> {
    let Versions { file, old, new, edited, .. } = versions;
    let mut touches = Vec::new();
    if ![old, new].iter().any(|it| it.may_mention_any(&REFUSALS)) {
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
        let thing = format!("check `{}` in `{name}`", quoted(before.source(lost)));
        let (at, happened) = match successor {
            Some(successor) => (file.at(now.line(*successor)), Happened::Changed),
            None => (file.at_base(before.line(lost)), Happened::Removed),
        };
        touches.push(Touch::of(Kind::Authentication, &thing, at, happened));
    }
    if !touches.is_empty() {
        return touches;
    }
    for gained in are.iter().filter(|it| !known.contains(&(**it).into())) {
        let name = new.qualified_name(new.symbol_at(now.line(*gained)));
        let thing = format!("new check `{}` in `{name}`", quoted(now.source(*gained)));
        let touch =
            Touch::of(Kind::Authentication, &thing, file.at(now.line(*gained)), Happened::Added);
        touches.extend(edited.contains(&*name).then(|| touch.at_tier(2)));
    }
    // What a guard decides on may be worked out above its condition.
    for guard in guards(new) {
        let name = new.qualified_name(guard);
        if !edited.contains(&*name) {
            continue;
        }
        let Some(was) = old.symbol_named(&name) else {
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

/// Code may refuse in words of its own. A function that is named for access, and now decides by
/// other conditions, is likely to:
///
/// ```python
/// def authenticate(token):
///     if token.is_expired: return None
/// ```
pub fn named(Access { sources, .. }: &Access, versions: &Versions) -> Vec<Touch> {
    let Versions { file, old, new, edited, .. } = versions;
    let admits = |name: &&&str| {
        name.rsplit('.').next().unwrap_or(name).split('_').any(|word| is_among(ADMITS, word))
    };
    let touch = |name: &&str| {
        let (before, now) = (sources.old_ast(file.path)?, sources.ast(file.path)?);
        let [were, are] = [(&before, old), (&now, new)].map(|(ast, facts)| {
            let tests = branches(ast).into_iter().map(|it| it.0);
            Vec::from_iter(
                tests.filter(|it| facts.qualified_name(facts.symbol_at(ast.line(*it))) == *name),
            )
        });
        let lacks = |all: &[&Syntax], test| {
            all.iter().all(|it| ComparableExpr::from(*it) != ComparableExpr::from(test))
        };
        let at = match are.iter().find(|it| lacks(&were, **it)) {
            Some(gained) => file.at(now.line(*gained)),
            None => file.at_base(before.line(*were.iter().find(|it| lacks(&are, **it))?)),
        };
        let touch = Touch::changed(Kind::Authentication, &format!("a condition in `{name}`"), at);
        Some(Touch {
            driver: "who gets in may have changed".to_owned(),
            ..touch.guessed().at_tier(2)
        })
    };
    edited.iter().filter(admits).filter_map(touch).collect()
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

/// An edited function whose result decides a refusal elsewhere:
///
/// ```python
/// if not may_read(request.user, note):
///     raise PermissionDenied()
/// ```
pub fn predicates(
    access: &Access,
    Versions { file, id, new, edited, .. }: &Versions,
) -> Vec<Touch> {
    let Access { graph, sources, dependents, .. } = access;
    let decides = |sym: &Sym| {
        let (symbol, name) = (graph.symbol(*sym), graph.name(*sym));
        if symbol.kind != SymbolKind::Function || symbol.lines.1 - symbol.lines.0 >= GUARD_LINES {
            return false;
        }
        // A method is mostly called on an object of unknown class, so its name has to do.
        let takes_requester =
            new.parameters_of(sym.id).iter().any(|it| names_requester(new.name(it.name)));
        let goes_by_name = takes_requester && new.class_of(sym.id).is_some();
        let users = dependents.iter().take_while(|it| it.distance <= 1).filter(|it| it.via == *sym);
        let mut files: BTreeSet<_> = users.map(|it| it.sym.file).collect();
        files.extend(
            graph.file_ids().filter(|it| goes_by_name && graph.facts(*it).may_mention(name)),
        );
        files.retain(|it| {
            !graph.file(*it).is_test_code && graph.facts(*it).may_mention_any(&REFUSALS)
        });
        let mut trees = files.into_iter().filter_map(|it| sources.ast(graph.path(it)));
        trees.any(|ast| conditions(&ast).into_iter().any(|it| rests_on(it, name)))
    };
    let touch = |sym: Sym| {
        let thing = format!("`{}`, which decides a refusal", graph.qualified_name(sym));
        Touch::changed(Kind::Authentication, &thing, file.at(graph.symbol(sym).line))
    };
    edited
        .iter()
        .filter_map(|name| graph.symbol_named(*id, name))
        .filter(decides)
        .map(touch)
        .collect()
}

/// Whether the truth of a call to `function` is a part of `condition`.
fn rests_on(condition: &Syntax, function: &str) -> bool {
    match condition {
        Syntax::UnaryOp(it) => rests_on(&it.operand, function),
        Syntax::Await(it) => rests_on(&it.value, function),
        Syntax::BoolOp(it) => it.values.iter().any(|it| rests_on(it, function)),
        Syntax::Call(call) => callee_name(call) == function,
        _ => false,
    }
}
