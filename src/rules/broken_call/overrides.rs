//! An override no longer takes what the method that it overrides does.

use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Stmt, StmtClassDef};

use crate::evidence::Evidence;
use crate::packet::{Location, SymbolChange};
use crate::python::expressions::method_calls;
use crate::python::{Expr, ParameterKind, SymbolKind, Use, bare_name};
use crate::rules::Draft;
use crate::rules::support::causes::Causes;
use crate::rules::support::signatures::signature_cause;
use crate::semantic::builtins::is_dunder;
use crate::semantic::callable::{Arguments, Callable, Param};
use crate::semantic::origin::class_named;
use crate::semantic::{Graph, Sym};

pub fn find(causes: &Causes<'_, '_>) -> Vec<Draft> {
    let Evidence { graph, changed, .. } = causes.evidence;
    let changed = changed.symbols.iter().filter_map(|diff| match diff.change {
        SymbolChange::Signature => Some(vec![diff.sym()?]),
        SymbolChange::Moved => Some(graph.class(graph.class_id(diff.sym()?)?).members.clone()),
        _ => None,
    });
    let methods = changed.flatten().filter(|sym| graph.symbol(*sym).kind == SymbolKind::Function);
    let of_method = |method| {
        let pairs = overrides_around(graph, method).into_iter();
        let nested = in_functions(causes, method).unwrap_or_default();
        pairs.filter_map(|pair| new_mismatch(causes, pair)).chain(nested)
    };
    methods.flat_map(of_method).collect()
}

/// The overrides in classes inside functions that a call in the method's own class no longer fits.
///
///     def test_fire():
///         class Logging(Oven):
///             def _heat(self, pot): ...    # `Oven.fire` now passes `hours=`
fn in_functions(causes: &Causes<'_, '_>, method: Sym) -> Option<Vec<Draft>> {
    let Evidence { graph, sources, .. } = causes.evidence;
    let (name, class, facts) =
        (graph.name(method), graph.class_of(method)?, graph.facts(method.file));
    let on_self =
        method_calls(facts, name).filter(|it| matches!(facts.expr(it.1), Expr::Receiver(_)));
    let calls = Vec::from_iter(on_self.map(|(.., it)| Arguments::of(facts, it)));
    (!calls.is_empty()).then_some(())?;
    let parent = Callable::function(graph, method, true)?;
    let old_parent = Callable::function(causes.evidence.base(), causes.earlier(method)?, true)?;
    let (class_name, mut drafts) = (graph.name(graph.class(class).sym), Vec::new());
    for file in graph.file_ids().filter(|it| graph.facts(*it).may_mention(class_name)) {
        let facts = graph.facts(file);
        let is_nested = |it: &&Use| facts.symbol(it.owner).kind == SymbolKind::Function;
        let mut bases = facts.uses.iter().filter(is_nested);
        if !bases.any(|it| class_named(graph, file, it.expr) == Some(class)) {
            continue;
        }
        let Some(ast) = sources.ast(graph.path(file)) else { continue };
        let mut classes = NestedClasses::default();
        classes.visit_body(ast.body());
        let is_subclass =
            |it: &&StmtClassDef| matches!(it.bases(), [only] if bare_name(only) == class_name);
        for subclass in classes.found.into_iter().filter(is_subclass) {
            let mut methods = subclass.body.iter().filter_map(Stmt::as_function_def_stmt);
            let Some(own) =
                methods.find(|it| it.name.as_str() == name && it.decorator_list.is_empty())
            else {
                continue;
            };
            let line = ast.line(&own.name);
            let owner = file.sym(facts.symbol_at(line));
            let child = Callable::nested(owner, &own.parameters);
            let fault = calls.iter().find_map(|it| child.bind_error(it));
            if let Some(fault) = fault.filter(|_| mismatch(&old_parent, &child).is_none()) {
                let (own, overridden) = (&subclass.name, graph.qualified_name(method));
                let message =
                    format!("`{own}.{name}` overrides `{overridden}`, whose class {fault}");
                let (cause, at) = (
                    signature_cause(causes, &old_parent, &parent),
                    Location::new(graph.path(file), line),
                );
                drafts.push(Draft::new(cause, at, graph.qualified_name(owner), message));
            }
        }
    }
    Some(drafts)
}

#[derive(Default)]
struct NestedClasses<'a> {
    found: Vec<&'a StmtClassDef>,
    functions_around: usize,
}

impl<'a> StatementVisitor<'a> for NestedClasses<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let is_function = usize::from(statement.is_function_def_stmt());
        self.found.extend(statement.as_class_def_stmt().filter(|_| self.functions_around > 0));
        self.functions_around += is_function;
        walk_stmt(self, statement);
        self.functions_around -= is_function;
    }
}

/// `method` with what it overrides and with what overrides it, the overridden one first.
fn overrides_around(graph: &Graph<'_>, method: Sym) -> Vec<[Sym; 2]> {
    let name = graph.name(method);
    let is_not_overridden = name.starts_with("__") && (!is_dunder(name) || name.contains("init"));
    let Some(class) = graph.class_of(method).filter(|_| !is_not_overridden) else {
        return Vec::new();
    };
    let family =
        graph.descendants(class, usize::MAX).unwrap_or_default().into_iter().chain([class]);
    let pair = |class| {
        let own = graph.own_member(graph.class(class).sym, name)?;
        let overridden = graph.definitions(class, name).nth(1)?;
        [overridden, own].contains(&method).then_some([overridden, own])
    };
    family.filter_map(pair).collect()
}

fn new_mismatch(causes: &Causes<'_, '_>, pair: [Sym; 2]) -> Option<Draft> {
    let (evidence, graph) = (causes.evidence, &causes.evidence.graph);
    let [parent, child] = pair.map(|sym| Callable::function(graph, sym, true));
    let (parent, child) = (parent?, child?);
    let fault = mismatch(&parent, &child)?;
    let earlier = |sym| Callable::function(evidence.base(), causes.earlier(sym)?, true);
    let (old_parent, old_child) = (earlier(pair[0])?, earlier(pair[1])?);
    if mismatch(&old_parent, &old_child).is_some() {
        return None;
    }
    let cause = match old_parent.parameters == parent.parameters {
        true => signature_cause(causes, &old_child, &child),
        false => signature_cause(causes, &old_parent, &parent),
    };
    let [overridden, own] = pair.map(|sym| graph.qualified_name(sym));
    let message = format!("`{own}` overrides `{overridden}`, but fails if a caller {fault}");
    Some(Draft::new(cause, graph.location(pair[1]), own, message))
}

/// What is wrong with the shortest or the longest call that `parent` allows, if `child` gets it.
fn mismatch(parent: &Callable<'_>, child: &Callable<'_>) -> Option<String> {
    let call = |is_passed: fn(&Param<'_>) -> bool| {
        let passed = || parent.parameters.iter().filter(|param| is_passed(param));
        let keywords = passed().filter(|param| param.kind == ParameterKind::KeywordOnly);
        Arguments {
            positional: passed().filter(|param| param.is_positional()).count(),
            keywords: keywords.map(|param| param.name).collect(),
            is_open: parent.parameters.iter().any(Param::is_variadic),
        }
    };
    let longest = call(|_| true);
    // An override that takes the same parameters by keyword is as good as most callers need.
    let by_name =
        parent.parameters.iter().filter(|param| !param.is_variadic()).map(|param| param.name);
    let by_name = Arguments { positional: 0, keywords: by_name.collect(), ..longest };
    child
        .bind_error(&call(|param| param.is_required()))
        .or_else(|| child.bind_error(&by_name).and(child.bind_error(&longest)))
}
