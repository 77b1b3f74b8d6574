//! Edges from each test to what pytest runs for it.

use super::strings::Strings;
use super::{Edges, Lead, Node, Verb, django};
use crate::capture::Snapshot;
use crate::graph::FileId;
use crate::impact::pytest::{Body, Collection, Fixtures, MODULE_HOOKS};

pub fn add(tests: &Collection, fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let in_file = tests.in_file(graph.path(file));
    if in_file.is_empty() {
        return;
    }
    add_setup(fixtures, file, out);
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
            Body::Doctests => continue,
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
            match (request.fixture, django::builtin_fixture(request.name)) {
                (Some(fixture), _) => {
                    out.add_value(if request.is_guess { lead.guess() } else { lead }, fixture)
                }
                (None, Some(node)) => out.add(lead.guess(), node),
                (None, None) => {}
            }
        }
    }
}

/// What runs for every test in the file: imports, hooks and module-level set-up.
fn add_setup(fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let graph = out.graph;
    let lead = out.lead_from(Node::Setup(file));
    out.add(lead, Node::Run(file.module()));
    for hook in MODULE_HOOKS.iter().filter_map(|name| graph.own_member(file.module(), name)) {
        out.add_target(
            lead.at(file, graph.symbol(hook).line, Verb::Runs),
            graph.resolve_symbol(hook),
        );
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
    // `ROOT_URLCONF=__name__`
    if let Some(routes) = graph.own_member(file.module(), "urlpatterns") {
        let request = out.lead_from(Node::Request).guarded_by(lead.from);
        out.add_routes(request.at(file, graph.symbol(routes).line, Verb::Uses).guess(), routes);
    }
}

/// A doctest is not parsed: it is taken to use its own module, and whatever it names.
pub fn add_doctests(
    snapshot: &Snapshot,
    tests: &Collection,
    strings: &Strings<'_>,
    out: &mut Edges<'_, '_>,
) {
    let graph = out.graph;
    for (test, index) in
        tests.all.iter().zip(0..).filter(|(test, _)| matches!(test.body, Body::Doctests))
    {
        let lead = Lead::silent(out.id(Node::Test(index))).guess();
        let own = graph.file_at(&test.path);
        let text = String::from_utf8_lossy(&snapshot.inputs[&test.path].bytes);
        let examples = text.lines().filter_map(|line| {
            line.trim_start().strip_prefix(">>> ").or(line.trim_start().strip_prefix("... "))
        });
        for example in examples {
            let words: Vec<&str> = example
                .split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
                .filter(|it| !it.is_empty())
                .collect();
            let names: Vec<String> = match &words[..] {
                ["from", module, "import"] => vec![module.to_string()],
                ["from", module, "import", names @ ..] => {
                    names.iter().map(|name| format!("{module}.{name}")).collect()
                }
                ["import", modules @ ..] => {
                    modules.iter().map(|module| module.to_string()).collect()
                }
                _ => Vec::new(),
            };
            names
                .iter()
                .filter_map(|name| graph.named_from(&test.path, name))
                .for_each(|named| out.add_named(lead, &named));
            for word in words {
                word.split('.').for_each(|name| out.add_name(lead, name));
                if let Some(file) = own {
                    out.add_named(lead, &graph.named_in(file, word.split('.')));
                    strings.add_text(lead, file, word, out);
                }
            }
        }
    }
}
