//! A placeholder stands where working code is needed.

use ruff_python_ast::helpers::{body_without_leading_docstring, is_constant};
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use super::Draft;
use super::support::causes::dotted;
use super::support::quoting::quoted;
use crate::evidence::Evidence;
use crate::packet::{Cause, SymbolChange};
use crate::python::{Ast, Traits, last_name};
use crate::semantic::product::is_product;
use crate::semantic::{Graph, Sym};
use crate::text::is_among;
use crate::words::count;

const UNFINISHED: [&str; 7] =
    ["todo", "fixme", "xxx", "stub", "placeholder", "for now", "not implemented"];
/// Decorators of functions that have no body by design.
const DECLARING: &str =
    "abstractmethod abstractproperty overload hookspec group callback singledispatch";

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { graph, sources, changed, .. } = evidence;
    let mut drafts = Vec::new();
    for diffs in changed.symbols.chunk_by(|a, b| a.file == b.file) {
        let (file, path) = (diffs[0].file, graph.path(diffs[0].file));
        let has_code =
            diffs.iter().any(|it| it.now.is_some() && it.change < SymbolChange::Annotation);
        let is_wanted = has_code && is_product(graph, file) && !path.ends_with(".pyi");
        let Some(new) = is_wanted.then(|| sources.ast(path)).flatten() else { continue };
        let mut stubs = functions(new.body(), "");
        stubs.retain(|_, function| placeholder(function).is_some());
        if stubs.is_empty() {
            continue;
        }
        let old = sources.old_ast(path);
        let before = old.as_ref().map(|old| functions(old.body(), "")).unwrap_or_default();
        let moved: Vec<_> = diffs
            .iter()
            .filter(|it| it.change <= SymbolChange::Moved)
            .filter_map(|it| it.sym())
            .collect();
        for (name, function) in stubs {
            let Some(sym) = graph.symbol_named(file, &name) else { continue };
            if moved.iter().any(|it| *it == sym || it.id == graph.symbol(sym).parent) {
                continue;
            }
            let was = before.get(&name).copied().zip(old.as_ref());
            let Some(says) = judge(graph, sym, (function, &new), was) else { continue };
            let (subject, at) = (dotted(graph, sym), graph.location(sym));
            let cause = Cause { says: format!("`{name}` is a stub"), subject, at };
            drafts.push(Draft::at_cause(cause, name.clone(), format!("`{name}` {says}")));
        }
    }
    drafts
}

type Defined<'a> = (&'a StmtFunctionDef, &'a Ast);

/// Words that follow the function's name.
fn judge(
    graph: &Graph<'_>,
    sym: Sym,
    (function, ast): Defined<'_>,
    was: Option<Defined<'_>>,
) -> Option<String> {
    let stub = placeholder(function)?;
    let class = graph.class_of(sym);
    let is_overridden = || {
        let subclasses = class.and_then(|it| graph.descendants(it, usize::MAX)).unwrap_or_default();
        subclasses.iter().any(|it| graph.class_member(*it, graph.name(sym)) != Some(sym))
    };
    // A fixed result is working code, unless another fixed result takes its place.
    let was_stub = was.and_then(|(was, _)| placeholder(was));
    if was_stub.is_some_and(|was| !gives_value(was) || gives_value(stub))
        || function.decorator_list.iter().any(|it| is_among(DECLARING, last_name(&it.expression)))
        || class.is_some_and(|it| graph.class(it).is_protocol)
        || is_overridden()
        || graph.symbol(sym).traits.contains(Traits::REBOUND)
        || class.is_some_and(|it| is_stand_in(graph.name(graph.class(it).sym)))
    {
        return None;
    }
    let rest_of_line = ast.text()[stub.end().to_usize()..].lines().next().unwrap_or_default();
    let above = TextRange::new(function.name.start(), stub.start());
    let lines = ast.source(above).lines().chain([rest_of_line]);
    let mut remarks =
        lines.filter_map(|line| line.split_once(['#', '"']).map(|it| it.1.to_lowercase()));
    // A single word in small letters, such as "todo", may be a value like any other.
    let own = ast.source(stub).split_once(['"', '\'']).map_or("", |(_, text)| text);
    let is_in_stub = |word: &&str| match word.contains(' ') || !gives_value(stub) {
        true => own.to_lowercase().contains(word),
        false => own.contains(&word.to_uppercase()),
    };
    // `NotImplementedError("not implemented for S3")` says no more than its class does.
    let is_in_stub =
        |word: &&str| is_in_stub(word) && !(stub.is_raise_stmt() && *word == "not implemented");
    let is_marked = remarks.any(|it| UNFINISHED.iter().any(|word| it.contains(word)))
        || UNFINISHED.iter().any(is_in_stub);
    if gives_value(stub) && !is_marked {
        return None;
    }
    let note = if is_marked { " with a note that it is unfinished" } else { "" };
    let now = format!("{}{note}", quoted(ast.source(stub)));
    match was {
        Some((was, old)) => {
            let body = body_without_leading_docstring(&was.body);
            let lines = old.last_line(was) + 1 - old.line(body.first()?);
            let (lines, first) = (count(lines as usize, "line"), quoted(old.source(&body[0])));
            Some(format!("had {lines} of code, from {first}, and is now {now}"))
        }
        None => {
            // An empty method is mostly a hook, or a way to say that a class lacks a feature.
            let is_meant = class.is_some()
                || is_stand_in(&function.name)
                || !function.decorator_list.is_empty();
            let is_alone = class
                .map(|it| graph.symbol(graph.class(it).sym))
                .is_some_and(|it| [it.bases, it.decorators] == [Default::default(); 2])
                && stub.is_raise_stmt();
            let is_entry = is_marked && !function.decorator_list.is_empty();
            ((is_marked || !is_meant || is_alone) && (is_entry || is_called(graph, sym)))
                .then(|| format!("is new and in use, but is only {now}"))
        }
    }
}

fn is_stand_in(name: &str) -> bool {
    ["noop", "dummy", "placeholder"].iter().any(|it| name.to_lowercase().contains(it))
}

fn gives_value(statement: &Stmt) -> bool {
    let value = statement.as_return_stmt().and_then(|it| it.value.as_deref());
    value.is_some_and(|it| !it.is_none_literal_expr())
}

/// The statement that ends the function before it does anything.
fn placeholder(function: &StmtFunctionDef) -> Option<&Stmt> {
    let is_fixed = |value: &Expr| match value {
        Expr::List(list) => list.iter().all(is_constant),
        Expr::Dict(dict) => dict.iter_values().all(is_constant),
        _ => is_constant(value),
    };
    match body_without_leading_docstring(&function.body) {
        [] => function.body.first(),
        [only @ Stmt::Pass(_)] => Some(only),
        [only @ Stmt::Expr(expr)] => expr.value.is_ellipsis_literal_expr().then_some(only),
        [first @ Stmt::Raise(raise), ..] => {
            (last_name(raise.exc.as_ref()?) == "NotImplementedError").then_some(first)
        }
        [first @ Stmt::Return(result), ..] => {
            result.value.as_deref().is_none_or(is_fixed).then_some(first)
        }
        _ => None,
    }
}

/// The functions and methods by their dotted names. The last definition of a name counts.
fn functions<'a>(body: &'a [Stmt], prefix: &str) -> FxHashMap<String, &'a StmtFunctionDef> {
    let mut found = FxHashMap::default();
    for statement in body {
        match statement {
            Stmt::FunctionDef(it) => drop(found.insert(format!("{prefix}{}", it.name), it)),
            Stmt::ClassDef(it) => {
                found.extend(functions(&it.body, &format!("{prefix}{}.", it.name)))
            }
            _ => {}
        }
    }
    found
}

fn is_called(graph: &Graph<'_>, sym: Sym) -> bool {
    let name = graph.name(sym);
    let mut files = graph.file_ids().filter(|file| !graph.file(*file).is_test_code);
    files.any(|file| graph.facts(file).calls_to(&[name]).next().is_some())
}
