//! Which fixtures a test gets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::outside;
use crate::links::Links;
use crate::packet::Relation;
use crate::project;
use crate::python::{Expr, ExprId, Facts, Item, ParameterKind, SymbolId, SymbolKind};
use crate::semantic::origin::symbol_named;
use crate::semantic::{ClassId, FileId, Graph, Sym, Target};

pub struct Fixtures<'g, 'a> {
    graph: &'g Graph<'a>,
    /// Modules whose fixtures and hooks serve every test.
    plugins: Vec<FileId>,
    /// What each conftest and plugin offers.
    shared: FxHashMap<FileId, FixtureTable<'a>>,
    /// Those among them that only a plugin from outside can ask for.
    unasked: FxHashSet<&'a str>,
    /// The classes that have a fixture among their members.
    defining: FxHashSet<Sym>,
    /// The hooks and statements of conftests that act on the whole run, wherever they lie.
    pub of_whole_run: Vec<Sym>,
}

/// The fixtures of one class or module.
#[derive(Default)]
struct FixtureTable<'a> {
    by_name: FxHashMap<&'a str, Sym>,
    automatic: Vec<&'a str>,
}

/// The fixtures that are visible in one test file.
pub struct VisibleFixtures<'f, 'g, 'a> {
    fixtures: &'f Fixtures<'g, 'a>,
    file: FileId,
    own: FixtureTable<'a>,
    outer: Vec<&'f FixtureTable<'a>>,
}

/// A fixture that a test gets, directly or through other fixtures.
pub struct FixtureRequest<'a> {
    pub name: &'a str,
    /// Absent if the project does not define it.
    pub fixture: Option<Sym>,
    /// Where it is asked for.
    pub file: FileId,
    pub line: u32,
    pub is_guess: bool,
}

/// The name that a function is a fixture under, if it is one.
pub fn fixture_name(facts: &Facts, function: SymbolId) -> Option<&str> {
    let renamed = facts
        .keyword(fixture_arguments(facts, function)?, "name")
        .and_then(|name| facts.string(name));
    renamed.or(Some(facts.name(facts.symbol(function).name)))
}

fn fixture_arguments(facts: &Facts, function: SymbolId) -> Option<&[Item]> {
    let symbol = facts.symbol(function);
    // Also `db = pytest.fixture(make_db)` and `db = pytest.fixture(scope="module")(make_db)`.
    let assigned = (symbol.kind == SymbolKind::Variable)
        .then(|| facts.uncalled(facts.uncalled(symbol.value).0));
    let assigned =
        assigned.and_then(|(callee, arguments)| Some((facts.last_name(callee)?, arguments)));
    // Also `@per_session`, after `per_session = pytest.fixture(scope="session")`.
    let decorators = facts.items(symbol.decorators).iter().filter_map(|decorator| {
        let (callee, arguments) = facts.uncalled(facts.through_constant(decorator.value));
        Some((facts.last_name(facts.through_constant(callee))?, arguments))
    });
    decorators
        .chain(assigned)
        .find(|(name, _)| matches!(*name, "fixture" | "yield_fixture"))
        .map(|(_, arguments)| arguments)
}

impl<'g, 'a> Fixtures<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, links: &Links) -> Self {
        let listed = links
            .links
            .iter()
            .filter(|link| link.relation == Relation::PytestPlugin)
            .map(|link| link.to.file);
        let installed = graph.project.entry_points.iter().filter(|entry| entry.group == "pytest11");
        let mut plugins: Vec<FileId> = listed
            .chain(installed.filter_map(|entry| Some(graph.entry_target(entry)?.file)))
            .collect();
        plugins.extend(graph.map_files(|file| computed_plugins(graph, file)).concat());
        plugins.sort_unstable();
        plugins.dedup();
        let conftests = graph.file_ids().filter(|file| project::is_conftest(graph.path(*file)));
        let shared: FxHashMap<_, _> = conftests
            .chain(plugins.iter().copied())
            .map(|file| (file, FixtureTable::of_module(graph, file)))
            .collect();
        // A plugin that the project ships has fixtures for its users.
        let of_tests = shared.iter().filter(|(file, _)| graph.file(**file).is_test_code);
        let names = of_tests.flat_map(|(_, table)| table.by_name.keys().copied());
        let unasked = outside::left_to_plugins(graph, names.collect());
        let defining = graph.map_files(|file| {
            let facts = graph.facts(file);
            let has_fixtures = facts.may_mention("fixture");
            let fixtures = facts
                .symbol_ids()
                .take_while(|_| has_fixtures)
                .filter(|id| fixture_arguments(facts, *id).is_some());
            fixtures.filter_map(|id| Some(file.sym(facts.class_of(id)?))).collect::<Vec<_>>()
        });
        let defining = defining.into_iter().flatten().collect();
        let of_whole_run = graph.map_files(|file| acting_on_whole_run(graph, file)).concat();
        Self { graph, plugins, shared, unasked, defining, of_whole_run }
    }

    /// The conftests above a test file, nearest first, and then the plugins.
    pub fn plugins_of(&self, file: FileId) -> impl Iterator<Item = FileId> {
        self.graph.conftests_above(file).chain(self.plugins.iter().copied())
    }

    pub fn scope(&self, file: FileId) -> VisibleFixtures<'_, 'g, 'a> {
        let outer = self.plugins_of(file).filter_map(|plugin| self.shared.get(&plugin)).collect();
        VisibleFixtures {
            fixtures: self,
            file,
            own: FixtureTable::of_module(self.graph, file),
            outer,
        }
    }
}

fn acting_on_whole_run(graph: &Graph<'_>, file: FileId) -> Vec<Sym> {
    const HOOKS: [&str; 6] = [
        "pytest_configure",
        "pytest_sessionstart",
        "pytest_collection_modifyitems",
        "pytest_collection_finish",
        "pytest_runtestloop",
        "pytest_runtest_protocol",
    ];
    let path = graph.path(file);
    let mut below = graph.files_under(crate::path::folder_of(path));
    if !crate::project::is_conftest(path)
        || !below.any(|it| graph.project.is_test_file(graph.path(it)))
    {
        return Vec::new();
    }
    let symbols = graph.facts(file).symbol_ids().map(|id| file.sym(id));
    let acts = |sym: &Sym| {
        graph.symbol(*sym).kind == SymbolKind::Statement || HOOKS.contains(&graph.name(*sym))
    };
    symbols.filter(acts).collect()
}

/// If a conftest computes its `pytest_plugins`, the modules of fixtures below it.
fn computed_plugins(graph: &Graph<'_>, file: FileId) -> Vec<FileId> {
    let (facts, path) = (graph.facts(file), graph.path(file));
    let list = crate::project::is_conftest(path)
        .then(|| graph.own_member(file.module(), "pytest_plugins"))
        .flatten();
    let is_computed = list.is_some_and(|list| match facts.expr(graph.symbol(list).value) {
        Expr::Str(_) => false,
        Expr::Sequence(items) => {
            facts.items(items).iter().any(|it| facts.string(it.value).is_none())
        }
        _ => true,
    });
    let below = graph.files_under(crate::path::folder_of(path)).take_while(|_| is_computed);
    let offers_fixtures = |module: &FileId| {
        let (facts, path) = (graph.facts(*module), graph.path(*module));
        !graph.project.is_test_file(path)
            && !crate::project::is_conftest(path)
            && facts.may_mention("fixture")
            && facts.symbol_ids().any(|id| fixture_arguments(facts, id).is_some())
    };
    below.filter(offers_fixtures).collect()
}

impl<'a> FixtureTable<'a> {
    fn of_module(graph: &Graph<'a>, file: FileId) -> Self {
        let mut table = Self::default();
        let mut modules = vec![file];
        let mut next = 0;
        while let Some(&module) = modules.get(next) {
            let facts = graph.facts(module);
            let top_level = facts.symbol_ids().filter(|id| facts.class_of(*id).is_none());
            top_level.for_each(|id| table.add(graph, module.sym(id)));
            for (.., arguments) in facts.calls_to(&["register_fixture"]) {
                let name = facts.keyword(arguments, "name").and_then(|it| facts.string(it));
                let function = facts.keyword(arguments, "func");
                table
                    .by_name
                    .extend(name.zip(function.and_then(|it| symbol_named(graph, module, it))));
            }
            let sources: Vec<FileId> = graph
                .star_sources(module)
                .map(|(source, _)| source)
                .filter(|it| !modules.contains(it))
                .collect();
            modules.extend(sources);
            next += 1;
        }
        table
    }

    fn add(&mut self, graph: &Graph<'a>, binding: Sym) {
        let Target::Symbol(sym) = graph.resolve_symbol(binding) else { return };
        let facts = graph.facts(sym.file);
        let Some(arguments) = fixture_arguments(facts, sym.id) else { return };
        let name = facts
            .keyword(arguments, "name")
            .and_then(|name| facts.string(name))
            .unwrap_or(graph.name(binding));
        self.by_name.entry(name).or_insert(sym);
        if facts.keyword(arguments, "autouse").is_some_and(|flag| !facts.is_literal(flag, "False"))
        {
            self.automatic.push(name);
        }
    }
}

impl<'g, 'a: 'g> VisibleFixtures<'_, 'g, 'a> {
    /// Everything that `test`, collected in `classes`, gets. A fixture's own requests are looked
    /// up from the test, so a nearer fixture overrides a further one for them too.
    pub fn requests(&self, test: Option<Sym>, classes: &[ClassId]) -> Vec<FixtureRequest<'g>> {
        let graph = self.fixtures.graph;
        let ancestors = || classes.iter().rev().flat_map(|class| graph.ancestors(*class));
        let mut in_classes = FixtureTable::default();
        let with_fixtures = ancestors().filter(|class| self.fixtures.defining.contains(&class.sym));
        with_fixtures
            .flat_map(|class| &class.members)
            .for_each(|member| in_classes.add(graph, *member));
        let tables: Vec<&FixtureTable<'a>> =
            [&in_classes, &self.own].into_iter().chain(self.outer.iter().copied()).collect();

        let at = test
            .or(classes.last().map(|class| graph.class(*class).sym))
            .unwrap_or(self.file.module());
        let here = |name| FixtureRequest {
            name,
            fixture: None,
            file: at.file,
            line: graph.symbol(at).line,
            is_guess: false,
        };
        let mut pending: Vec<(FixtureRequest<'g>, usize)> = Vec::new();
        let configured =
            graph.project.suite_of(graph.path(self.file)).used_fixtures.iter().map(String::as_str);
        let automatic = tables.iter().flat_map(|table| table.automatic.iter().copied());
        pending.extend(configured.chain(automatic).map(|name| (here(name), 0)));
        let mut supplied = Vec::new();
        for holder in
            test.into_iter().chain(ancestors().map(|class| class.sym)).chain([self.file.module()])
        {
            let facts = graph.facts(holder.file);
            for (mark, arguments) in marks(graph, holder) {
                let first =
                    arguments.first().map(|first| facts.strings(first.value)).unwrap_or_default();
                match mark {
                    "usefixtures" => pending.extend(
                        arguments
                            .iter()
                            .flat_map(|it| facts.strings(it.value))
                            .map(|name| (here(name), 0)),
                    ),
                    "parametrize" if facts.keyword(arguments, "indirect").is_none() => {
                        supplied
                            .extend(first.iter().flat_map(|names| names.split(',')).map(str::trim));
                    }
                    _ => {}
                }
            }
        }
        pending.extend(
            test.iter()
                .flat_map(|test| asked_by(graph, *test, &tables))
                .map(|request| (request, 0)),
        );

        self.resolve(pending, &tables, &supplied)
    }

    /// What a plugin may ask for on behalf of any test in the file, and what that asks for.
    pub fn requests_of_plugins(&self) -> Vec<FixtureRequest<'g>> {
        let Fixtures { graph, unasked, .. } = self.fixtures;
        let mut own = FxHashSet::from_iter(self.own.by_name.keys().copied());
        own.retain(|it| self.own.by_name[it].file == self.file && outside::may_be_for_a_plugin(it));
        for name in outside::asked_in(graph.facts(self.file), &own) {
            own.remove(name);
        }
        // An override of a conftest's fixture is for whatever asks for that.
        own.retain(|it| self.outer.iter().all(|table| !table.by_name.contains_key(it)));
        let tables = Vec::from_iter([&self.own].into_iter().chain(self.outer.iter().copied()));
        let request = |name: &'a str| {
            let fixture = tables.iter().find_map(|it| it.by_name.get(name))?;
            let (file, line) = (fixture.file, graph.symbol(*fixture).line);
            let is_automatic = tables.iter().any(|it| it.automatic.contains(&name));
            (!is_automatic)
                .then_some((FixtureRequest { name, fixture: None, file, line, is_guess: true }, 0))
        };
        let mut pending = Vec::from_iter(own.union(unasked).copied().filter_map(request));
        pending.sort_by_key(|it| it.0.name);
        self.resolve(pending, &tables, &[])
    }

    /// Each of `pending` comes with the first of `tables` to look in.
    fn resolve(
        &self,
        mut pending: Vec<(FixtureRequest<'g>, usize)>,
        tables: &[&FixtureTable<'a>],
        supplied: &[&str],
    ) -> Vec<FixtureRequest<'g>> {
        let graph = self.fixtures.graph;
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        while let Some((request, from)) = pending.pop() {
            if supplied.contains(&request.name) || !seen.insert((request.name, from)) {
                continue;
            }
            let provider = (from..tables.len())
                .find_map(|level| Some((level, *tables[level].by_name.get(request.name)?)));
            if let Some((level, fixture)) = provider {
                // A fixture that asks for its own name gets the one that it overrides.
                let start = |inner: &FixtureRequest<'_>| {
                    if inner.name == request.name { level + 1 } else { 0 }
                };
                pending.extend(asked_by(graph, fixture, tables).into_iter().map(|inner| {
                    let from = start(&inner);
                    (FixtureRequest { is_guess: inner.is_guess || request.is_guess, ..inner }, from)
                }));
            } else {
                let defined = outside::dependencies(request.name)
                    .filter(|name| tables.iter().any(|it| it.by_name.contains_key(name)));
                pending.extend(defined.map(|name| (FixtureRequest { name, ..request }, 0)));
            }
            found.push(FixtureRequest { fixture: provider.map(|(_, fixture)| fixture), ..request });
        }
        found
    }
}

/// A function's parameters, and what it asks for through `request.getfixturevalue`.
fn asked_by<'a>(
    graph: &Graph<'a>,
    function: Sym,
    tables: &[&FixtureTable<'a>],
) -> Vec<FixtureRequest<'a>> {
    let (file, facts) = (function.file, graph.facts(function.file));
    let request =
        |name, line, is_guess| FixtureRequest { name, fixture: None, file, line, is_guess };
    let parameters = facts.parameters_of(function.id).iter();
    let parameters = parameters.filter(|it| {
        it.default.is_none()
            && matches!(it.kind, ParameterKind::Ordinary | ParameterKind::KeywordOnly)
    });
    let names: Vec<&str> =
        parameters.map(|it| facts.name(it.name)).filter(|name| *name != "self").collect();
    let mut requests: Vec<FixtureRequest<'a>> =
        names.iter().map(|name| request(*name, graph.symbol(function).line, false)).collect();
    if names.is_empty() || !facts.may_mention_any(&["getfixturevalue", "lazy_fixture"]) {
        return requests;
    }
    let asks_late =
        |callee| matches!(facts.last_name(callee), Some("getfixturevalue" | "lazy_fixture" | "lf"));
    let calls =
        facts.calls().filter(|(site, callee, _)| site.owner == function.id && asks_late(*callee));
    for (site, _, arguments) in calls {
        let name = arguments.first().map_or(ExprId::UNKNOWN, |first| first.value);
        if let Some(name) = facts.string(name) {
            requests.push(request(name, site.line, false));
            continue;
        }
        // A computed name is taken to be one of the file's strings, or to match its known parts.
        let patterns = graph.patterns(file, name);
        let fits = |name: &str| patterns.iter().any(|it| !it.is_unknown() && it.matches(name));
        let strings = facts.exprs.iter().filter_map(|expr| {
            if let Expr::Str(text) = expr { Some(facts.name(*text)) } else { None }
        });
        let strings: FxHashSet<&str> = strings.collect();
        let visible = tables.iter().flat_map(|table| table.by_name.keys().copied());
        let mut possible: Vec<&str> =
            visible.filter(|name| strings.contains(name) || fits(name)).collect();
        possible.sort_unstable();
        requests.extend(possible.into_iter().map(|name| request(name, site.line, true)));
    }
    requests
}

/// The marks on a function, a class or a module, by decorator or in `pytestmark`.
pub fn marks<'a>(graph: &Graph<'a>, holder: Sym) -> Vec<(&'a str, &'a [Item])> {
    let facts = graph.facts(holder.file);
    let listed = graph.own_member(holder, "pytestmark").map(|list| graph.symbol(list).value);
    let listed = listed.into_iter().flat_map(|value| match facts.expr(value) {
        Expr::Sequence(items) => facts.items(items).iter().map(|item| item.value).collect(),
        _ => vec![value],
    });
    let decorators = facts.items(graph.symbol(holder).decorators).iter().map(|item| item.value);
    let marks = decorators.chain(listed).map(|mark| facts.uncalled(facts.through_constant(mark)));
    marks.filter_map(|(callee, arguments)| Some((facts.last_name(callee)?, arguments))).collect()
}
