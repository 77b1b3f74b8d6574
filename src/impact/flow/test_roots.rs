//! Edges from each test to what pytest runs for it.

mod embedded;

pub use embedded::add as add_doctests;

use super::{EdgeTemplate, Edges, Node, Verb};
use crate::impact::pytest::{Body, Collection, FixtureRequest, Fixtures, MODULE_HOOKS};
use crate::python::Expr;
use crate::python::expressions::called_name;
use crate::semantic::origin::definition_named;
use crate::semantic::{FileId, Graph, Sym, Target};

pub fn add(tests: &Collection, fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let in_file = tests.in_file(graph.path(file));
    if in_file.is_empty() {
        return;
    }
    add_setup(fixtures, file, out);
    embedded::add_inner_plugins(fixtures, file, out);
    let scope = fixtures.scope(file);
    add_requests(out.edge_from(Node::Setup(file)), scope.requests_of_plugins(), out);
    for index in in_file {
        let edge = out.edge_from(Node::Test(index as u32));
        out.add(edge, Node::Setup(file));
        let (function, classes) = match &tests.all[index].body {
            Body::Function { function, classes } => (Some(*function), &classes[..]),
            Body::Class(class) => (None, std::slice::from_ref(class)),
            Body::Module => {
                out.add(edge.guess(), Node::Whole(file));
                (None, &[][..])
            }
            Body::Doctests => (None, &[][..]),
        };
        function.into_iter().for_each(|function| out.add_value(edge, function));
        for class in classes.iter().map(|class| graph.class(*class).sym) {
            out.add(edge, Node::Live(class));
            if function.is_none() {
                out.add(edge.guess(), Node::AnyMember(class));
            }
        }
        add_requests(edge, scope.requests(function, classes), out);
    }
}

fn add_requests(edge: EdgeTemplate, requests: Vec<FixtureRequest<'_>>, out: &mut Edges<'_, '_>) {
    for request in requests {
        let edge = edge.at(request.file, request.line, Verb::Requests);
        if let Some(fixture) = request.fixture {
            out.add_value(edge.guess_if(request.is_guess), fixture);
        }
    }
}

/// What runs for every test in the file: imports, hooks and module-level set-up.
fn add_setup(fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let edge = out.edge_from(Node::Setup(file));
    out.add(edge, Node::Run(file.module()));
    let add_hook = |hook: Sym, out: &mut Edges<'_, '_>| {
        let edge = edge.at(hook.file, graph.symbol(hook).line, Verb::Runs);
        out.add_target(edge, graph.resolve_symbol(hook));
    };
    for module in graph.packages_above(file).chain([file]) {
        for hook in MODULE_HOOKS.iter().filter_map(|name| graph.own_member(module.module(), name)) {
            add_hook(hook, out);
        }
    }
    let root_of = |file| &graph.project.suite_of(graph.path(file)).root;
    for sym in fixtures.of_whole_run.iter().filter(|sym| root_of(sym.file) == root_of(file)) {
        out.add(edge.at(sym.file, graph.symbol(*sym).line, Verb::Runs).guess(), Node::Run(*sym));
    }
    for plugin in fixtures.plugins_of(file).chain([file]) {
        out.add(edge.at(plugin, 1, Verb::Loads), Node::Run(plugin.module()));
        let is_hook = |sym: &Sym| {
            let name = graph.name(*sym);
            name.starts_with("pytest_")
                && name != "pytest_plugins"
                && graph.class_of(*sym).is_none()
        };
        graph.symbols_in(plugin).filter(is_hook).for_each(|hook| add_hook(hook, out));
        for made in graph.symbols_in(plugin).filter_map(|sym| made_fixture(graph, sym)) {
            out.add(
                edge.at(made.file, graph.symbol(made).line, Verb::Requests).guess(),
                Node::Run(made),
            );
        }
    }
}

/// The variable that `binding` is or imports, if it holds a fixture that a function made:
/// `db = make_fixture("db")`. Its name and `autouse` are not known, so any test may get it.
fn made_fixture(graph: &Graph<'_>, binding: Sym) -> Option<Sym> {
    let Target::Symbol(sym) = graph.resolve_symbol(binding) else { return None };
    let Expr::Call(callee, _) = graph.facts(sym.file).expr(graph.symbol(sym).value) else {
        return None;
    };
    let maker = definition_named(graph, sym.file, callee)?;
    let facts = graph.facts(maker.file);
    let mut uses = facts.uses.iter().filter(|site| site.owner == maker.id);
    (facts.may_mention("fixture")
        && uses.any(|site| called_name(facts, site.expr) == Some("fixture")))
    .then_some(sym)
}
