//! Code that tests hold as text: doctests, and what they write out for another interpreter or an
//! inner run of pytest. It is not parsed, and is taken to use whatever it names.

use rustc_hash::FxHashSet;

use crate::capture::Snapshot;
use crate::impact::flow::strings::Strings;
use crate::impact::flow::{EdgeTemplate, Edges, Node, Verb};
use crate::impact::pytest::{Body, Collection, Fixtures, doctest_runs};
use crate::path::RepoPath;
use crate::python::{self, Setting, SymbolKind};
use crate::semantic::{FileId, Named, Target};

/// pytester's ways to run tests.
const INNER_RUNS: [&str; 3] = ["runpytest", "inline_run", "inline_genitems"];

/// What a file that writes out Python is sure to mention.
const WRITERS: [&str; 3] = ["makepyfile", "makeconftest", "executable"];

pub fn add(
    snapshot: &Snapshot,
    tests: &Collection,
    strings: &Strings<'_>,
    out: &mut Edges<'_, '_>,
) {
    let graph = out.graph;
    for (test, index) in tests.all.iter().zip(0..) {
        if matches!(test.body, Body::Doctests) {
            let edge = out.edge_from(Node::Test(index)).guess();
            add_examples(edge, snapshot, &test.path, strings, out);
        }
    }
    for run in doctest_runs(snapshot, graph) {
        let edge = out.edge_at(run.owner, run.line, Setting::DEFERRED, Verb::Runs).guess();
        run.paths.iter().for_each(|path| add_examples(edge, snapshot, path, strings, out));
    }
    let writes_code = graph.map_files(|file| {
        graph.file(file).is_test_code
            && WRITERS.iter().chain(&INNER_RUNS).any(|it| graph.facts(file).may_mention(it))
    });
    for file in graph.file_ids().filter(|file| writes_code[file.index()]) {
        if let Some(input) = snapshot.inputs.get(graph.path(file)) {
            add_written(file, &python::text(&input.bytes), out);
        }
    }
}

/// The tests of an inner run may ask for anything that the project's plugins offer.
pub fn add_inner_plugins(fixtures: &Fixtures<'_, '_>, file: FileId, out: &mut Edges<'_, '_>) {
    let facts = out.graph.facts(file);
    if !facts.may_mention_any(&INNER_RUNS) {
        return;
    }
    for (site, callee, _) in facts.calls() {
        let name = facts.last_name(callee).unwrap_or_default();
        if INNER_RUNS.iter().any(|start| name.starts_with(start)) {
            let edge =
                out.edge_at(file.sym(site.owner), site.line, site.setting, Verb::Loads).guess();
            for plugin in fixtures.plugins_of(file) {
                if !out.graph.file(plugin).is_test_code {
                    out.add(edge, Node::Whole(plugin));
                }
            }
        }
    }
}

/// Examples run among the names of their own module.
fn add_examples(
    edge: EdgeTemplate,
    snapshot: &Snapshot,
    path: &RepoPath,
    strings: &Strings<'_>,
    out: &mut Edges<'_, '_>,
) {
    let Some(input) = snapshot.inputs.get(path) else { return };
    let (graph, text) = (out.graph, String::from_utf8_lossy(&input.bytes));
    let lines = text.lines().map(str::trim_start);
    let mut seen = FxHashSet::default();
    for example in lines.filter_map(|line| line.strip_prefix(">>> ").or(line.strip_prefix("... ")))
    {
        add_imported(edge, path, example, out);
        for word in words(example).filter(|word| seen.insert(*word)) {
            word.split('.').for_each(|name| out.add_name(edge, name));
            if let Some(file) = graph.file_at(path) {
                add_spelled(edge, &graph.named_in(file, word.split('.')), out);
                strings.add_text(edge, file, word, out);
            }
        }
    }
}

/// The imports and plugins in the strings of a test file, each for the definition around it.
fn add_written(file: FileId, text: &str, out: &mut Edges<'_, '_>) {
    let (graph, facts) = (out.graph, out.graph.facts(file));
    let real_imports: FxHashSet<u32> = facts.imports.iter().map(|import| import.line).collect();
    let lines: Vec<&str> = text.lines().collect();
    for sym in graph.symbols_in(file) {
        let symbol = graph.symbol(sym);
        if !matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable) {
            continue;
        }
        let numbers =
            (symbol.lines.0.max(1)..=symbol.lines.1).filter(|it| !real_imports.contains(it));
        let own = numbers.filter_map(|number| Some((number, *lines.get(number as usize - 1)?)));
        let edge = |line| out.edge_at(sym, line, Setting::DEFERRED, Verb::Names).guess();
        let own: Vec<(EdgeTemplate, &str)> =
            own.map(|(number, line)| (edge(number), line)).collect();
        let before = out.all.len();
        for &(edge, line) in &own {
            let statements = line.split(['"', '\'', ';']).flat_map(|part| part.split("\\n"));
            statements.for_each(|statement| add_imported(edge, graph.path(file), statement, out));
            if line.contains("pytest_plugins") || line.contains("-p") {
                let plugins = words(line).filter_map(|word| graph.named(file, word));
                plugins.for_each(|named| out.add_named(edge, &named));
            }
        }
        // Code that imports from the project goes on to ask for members.
        if out.all.len() > before {
            for (edge, line) in own {
                words(line)
                    .flat_map(|it| it.split('.').skip(1))
                    .for_each(|it| out.add_name(edge, it));
            }
        }
    }
}

/// What `code` imports, if it is an import statement.
fn add_imported(edge: EdgeTemplate, path: &RepoPath, code: &str, out: &mut Edges<'_, '_>) {
    let names: Vec<String> = match &words(code).collect::<Vec<_>>()[..] {
        ["from", module, "import"] => vec![module.to_string()],
        ["from", module, "import", names @ ..] => {
            names.iter().map(|name| format!("{module}.{name}")).collect()
        }
        ["import", modules @ ..] => modules.iter().map(|module| module.to_string()).collect(),
        _ => Vec::new(),
    };
    let graph = out.graph;
    for named in names.iter().filter_map(|name| graph.named_from(path, name)) {
        add_spelled(edge, &named, out);
    }
}

/// A name that a module does not have may be one that the change removed.
fn add_spelled(edge: EdgeTemplate, named: &Named, out: &mut Edges<'_, '_>) {
    out.add_named(edge, named);
    if let (Target::Missing(file), Some((_, name, _))) = (named.target, named.hops.last()) {
        out.add(edge, Node::Live(file.module()));
        out.add_name(edge, name);
    }
}

/// Names, with their dots.
fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).filter(|it| !it.is_empty())
}
