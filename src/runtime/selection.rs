//! What a runner is told, so that it leaves out only what caveat knows to be out of reach.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::analysis::Analysis;
use crate::impact::pytest::{Body, Fixtures};
use crate::semantic::Graph;

/// Read by `pytest_caveat.selection`.
#[derive(Serialize)]
pub struct RunnerSelection<'a> {
    pub selected: &'a [String],
    /// Without it, just the selected tests run.
    pub known: Option<&'a KnownSuite>,
}

/// What analysis took the suite to be. Whatever else the runner finds, it runs.
#[derive(Serialize)]
pub struct KnownSuite {
    groups: Vec<FixtureGroup>,
    /// The hooks that were followed, as `path::name`.
    hooks: BTreeSet<String>,
}

/// Tests that get the same fixtures of the project's, each of which is `path::name`.
#[derive(Serialize)]
struct FixtureGroup {
    fixtures: BTreeSet<String>,
    tests: Vec<String>,
}

impl KnownSuite {
    pub fn find(analysis: &Analysis) -> Self {
        let (graph, tests) = (analysis.graph(), analysis.tests());
        let fixtures = Fixtures::new(graph, analysis.links());
        let mut groups: BTreeMap<BTreeSet<String>, Vec<String>> = BTreeMap::new();
        let mut plugins = BTreeSet::new();
        let is_asking = |file| graph.facts(file).may_mention("getfixturevalue");
        let asks_late = graph.file_ids().any(|it| graph.file(it).is_test_code && is_asking(it));
        for in_file in tests.all.chunk_by(|one, next| one.path == next.path) {
            let file = graph.file_at(&in_file[0].path);
            let scope = file.map(|file| fixtures.scope(file));
            plugins.extend(file.into_iter().flat_map(|file| fixtures.plugins_of(file)));
            for test in in_file {
                let Some(id) = &test.known_as else { continue };
                let requests = match (&test.body, &scope) {
                    (Body::Function { function, classes }, Some(scope)) => {
                        scope.requests(Some(*function), classes)
                    }
                    _ => Vec::new(),
                };
                // A helper that is handed the request may ask for any fixture.
                if asks_late && takes_request(graph, &test.body) {
                    continue;
                }
                let got = requests.iter().filter_map(|request| {
                    Some(format!("{}::{}", graph.path(request.fixture?.file), request.name))
                });
                groups.entry(got.collect()).or_default().push(id.clone());
            }
        }
        let hooks = plugins.into_iter().flat_map(|file| {
            let names = graph.facts(file).symbol_ids().map(move |id| graph.name(file.sym(id)));
            let hooks = names.filter(|name| name.starts_with("pytest_"));
            hooks.map(move |name| format!("{}::{name}", graph.path(file)))
        });
        Self {
            groups: groups
                .into_iter()
                .map(|(fixtures, tests)| FixtureGroup { fixtures, tests })
                .collect(),
            hooks: hooks.collect(),
        }
    }
}

fn takes_request(graph: &Graph<'_>, body: &Body) -> bool {
    let Body::Function { function, .. } = body else { return false };
    let facts = graph.facts(function.file);
    facts.parameters_of(function.id).iter().any(|it| facts.name(it.name) == "request")
}
