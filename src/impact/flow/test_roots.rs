//! Edges from each test to what pytest runs for it.

mod embedded;

pub use embedded::add as add_doctests;

use super::{Edges, Node, Verb};
use crate::graph::FileId;
use crate::impact::pytest::{Body, Collection, Fixtures, MODULE_HOOKS};

pub fn add(tests: &Collection, fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let in_file = tests.in_file(graph.path(file));
    if in_file.is_empty() {
        return;
    }
    add_setup(fixtures, file, out);
    embedded::add_inner_plugins(fixtures, file, out);
    let scope = fixtures.scope(file);
    for index in in_file {
        let lead = out.lead_from(Node::Test(index as u32));
        out.add(lead, Node::Setup(file));
        let (function, classes) = match &tests.all[index].body {
            Body::Function { function, classes } => (Some(*function), &classes[..]),
            Body::Class(class) => (None, std::slice::from_ref(class)),
            Body::Module => {
                out.add(lead.guess(), Node::Whole(file));
                (None, &[][..])
            }
            Body::Doctests => (None, &[][..]),
        };
        function.into_iter().for_each(|function| out.add_value(lead, function));
        for class in classes.iter().map(|class| graph.class(*class).sym) {
            out.add(lead, Node::Live(class));
            if function.is_none() {
                out.add(lead.guess(), Node::AnyMember(class));
            }
        }
        for request in scope.requests(function, classes) {
            let lead = lead.at(request.file, request.line, Verb::Requests);
            if let Some(fixture) = request.fixture {
                out.add_value(if request.is_guess { lead.guess() } else { lead }, fixture);
            }
        }
    }
}

/// What runs for every test in the file: imports, hooks and module-level set-up.
fn add_setup(fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let lead = out.lead_from(Node::Setup(file));
    out.add(lead, Node::Run(file.module()));
    for module in graph.packages_above(file).chain([file]) {
        for hook in MODULE_HOOKS.iter().filter_map(|name| graph.own_member(module.module(), name)) {
            out.add_target(
                lead.at(module, graph.symbol(hook).line, Verb::Runs),
                graph.resolve_symbol(hook),
            );
        }
    }
    let root_of = |file| &graph.project.suite_of(graph.path(file)).root;
    for sym in fixtures.of_whole_run.iter().filter(|sym| root_of(sym.file) == root_of(file)) {
        out.add(lead.at(sym.file, graph.symbol(*sym).line, Verb::Runs).guess(), Node::Run(*sym));
    }
    for plugin in fixtures.plugins_of(file).chain([file]) {
        out.add(lead.at(plugin, 1, Verb::Loads), Node::Run(plugin.module()));
        let facts = graph.facts(plugin);
        let top_level =
            facts.symbol_ids().filter(|id| facts.class_of(*id).is_none()).map(|id| plugin.sym(id));
        for hook in top_level.filter(|sym| {
            graph.name(*sym).starts_with("pytest_") && graph.name(*sym) != "pytest_plugins"
        }) {
            out.add_target(
                lead.at(plugin, graph.symbol(hook).line, Verb::Runs),
                graph.resolve_symbol(hook),
            );
        }
    }
}
