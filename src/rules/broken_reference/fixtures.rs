//! A fixture is gone, and a test still requests it.
//!
//! Any plugin may offer any fixture, so only one that the project had itself is missed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::impact::pytest::{Fixtures, fixture_name};
use crate::packet::{Cause, SymbolChange};
use crate::python::{Expr, Facts, SymbolId, SymbolKind};
use crate::rules::Draft;
use crate::rules::support::causes::{at_base, dotted};
use crate::rules::support::faults::{Fault, FaultSearch, FaultSite};
use crate::rules::support::removed::compared_files;
use crate::rules::support::requirements::adds_a_pytest_plugin;
use crate::semantic::bodies::Raises;
use crate::semantic::dynamic::{all_decorators, has_plain_decorators, is_open_module};
use crate::semantic::name_set::NameSet;
use crate::semantic::{FileId, Graph, Sym, Target};
use crate::text::is_among;

/// Those of pytest and of well-known plugins, which a project may have overridden.
const FROM_OUTSIDE: &str =
    "admin_client admin_user aiohttp_client anyio_backend async_client base_url
    benchmark browser browser_context_args cache capfd caplog capsys celery_app celery_config client
    context db django_db_setup django_user_model event_loop event_loop_policy faker freezer fs
    httpserver httpx_mock live_server mailoutbox mocker monkeypatch page pytestconfig pytester qapp
    qtbot recwarn request requests_mock respx_mock rf settings snapshot testdir tmp_path
    tmp_path_factory tmpdir transactional_db unused_tcp_port vcr_config worker_id";

pub fn find(search: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let lost = lost_fixtures(search);
    // The project's own fixtures may have given way to the plugin's.
    if lost.is_empty() || adds_a_pytest_plugin(search.evidence) {
        return Vec::new();
    }
    let (names, links) = (NameSet(lost.keys().copied().collect()), &search.evidence.links);
    let graph = search.now.graph;
    let mut users = search.focus.files(graph, &[&names]);
    // A test may get the lost fixture through another, without naming it.
    let shared = users.iter().filter(|it| {
        !graph.project.is_test_file(graph.path(**it)) && names.may_be_in(graph.facts(**it))
    });
    let between = NameSet(shared.flat_map(|it| defined(graph.facts(*it))).map(|it| it.0).collect());
    users = search.focus.files(graph, &[&names, &between]);
    let faults = search.introduced(&[], |version, _| {
        let fixtures = Fixtures::new(version.graph, links);
        let mut seen = FxHashSet::default();
        let unmet = users.iter().flat_map(|file| unmet(version.graph, &fixtures, *file, &names));
        let distinct = unmet.filter(|it| seen.insert(*it));
        let fault = |(file, line, name): (FileId, u32, &str)| Fault {
            site: FaultSite::new(file, version.graph.facts(file).symbol_at(line), line),
            failure: Raises::NAME,
            gist: name.to_owned(),
            is_sure: true,
            detail: (),
        };
        distinct.map(fault).collect()
    });
    let draft = |Fault { site, gist, .. }| {
        search.draft(site, lost[gist.as_str()].clone(), &format!("still requests `{gist}`"))
    };
    faults.into_iter().map(draft).collect()
}

fn defined(facts: &Facts) -> impl Iterator<Item = (&str, SymbolId)> {
    facts.symbol_ids().filter_map(|id| Some((fixture_name(facts, id)?, id)))
}

/// The fixtures that a changed file no longer defines or imports.
fn lost_fixtures<'a>(search: &FaultSearch<'_, 'a>) -> FxHashMap<&'a str, Cause> {
    let (evidence, graph) = (search.evidence, search.now.graph);
    let mut lost = FxHashMap::default();
    for (file, old) in compared_files(evidence) {
        let (facts, diffs) = (graph.facts(file), evidence.changed.in_file(file));
        let kept: FxHashSet<_> =
            defined(facts).map(|(name, id)| (name, facts.qualified_name(id))).collect();
        let mut gone: Vec<_> = defined(old)
            .filter(|(name, id)| !kept.contains(&(*name, old.qualified_name(*id))))
            .collect();
        let removed =
            diffs.iter().filter(|it| it.change == SymbolChange::Removed).filter_map(|it| it.before);
        let imports = removed.filter(|id| {
            old.symbol(*id).kind == SymbolKind::Import && graph.file(file).is_test_code
        });
        let was_fixture = |id: &SymbolId| {
            let base = evidence.base();
            matches!(base.resolve_symbol(file.sym(*id)), Target::Symbol(it) if fixture_name(base.facts(it.file), it.id).is_some())
        };
        gone.extend(imports.filter(was_fixture).map(|id| (old.name(old.symbol(id).name), id)));
        let successors: FxHashMap<_, _> =
            diffs.iter().filter_map(|it| it.before.zip(it.now)).collect();
        for (name, id) in gone {
            // One that requested its own name overrode another.
            if is_among(FROM_OUTSIDE, name)
                || old.parameters_of(id).iter().any(|it| old.name(it.name) == name)
            {
                continue;
            }
            let what = match successors.get(&id).and_then(|now| fixture_name(facts, *now)) {
                Some(new) => format!("was renamed to `{new}`"),
                None => format!("is no longer in `{}`", graph.path(file)),
            };
            let base = evidence.base();
            let (subject, at) =
                (dotted(base, file.sym(id)), at_base(base, file, old.symbol(id).line));
            lost.insert(name, Cause { says: format!("The fixture `{name}` {what}"), subject, at });
        }
    }
    lost
}

/// Where the tests in `file` request one of `names` and get nothing.
fn unmet<'g>(
    graph: &'g Graph<'_>,
    fixtures: &'g Fixtures<'g, '_>,
    file: FileId,
    names: &NameSet<'_>,
) -> Vec<(FileId, u32, &'g str)> {
    let (facts, path) = (graph.facts(file), graph.path(file));
    let around = || fixtures.plugins_of(file).chain([file]);
    if !graph.project.is_test_file(path) || around().any(|it| is_open_module(graph, it)) {
        return Vec::new();
    }
    let is_supplied = |name| around().any(|it| may_supply(graph, it, name));
    let is_test = |sym: &Sym| {
        // Another decorator may pass arguments itself, as `patch` does.
        let is_mark = |dotted: &str| dotted.contains("mark.");
        graph.symbol(*sym).kind == SymbolKind::Function
            && graph.is_named_as_test(*sym)
            && all_decorators(facts, sym.id, is_mark)
            && graph.class_of(*sym).is_none_or(|it| {
                let class = graph.class(it);
                class.subclasses.is_empty()
                    && facts.class_of(class.sym.id).is_none()
                    && graph.is_named_as_test(class.sym)
            })
    };
    let scope = fixtures.scope(file);
    let tests = facts.symbol_ids().map(|id| file.sym(id)).filter(is_test);
    let requests =
        tests.flat_map(|test| scope.requests(Some(test), graph.class_of(test).as_slice()));
    let unmet =
        requests.filter(|it| it.fixture.is_none() && !it.is_guess && names.contains(it.name));
    unmet.filter(|it| !is_supplied(it.name)).map(|it| (it.file, it.line, it.name)).collect()
}

/// Whether a conftest, a plugin or a test file may offer a fixture without `@pytest.fixture`.
fn may_supply(graph: &Graph<'_>, file: FileId, name: &str) -> bool {
    let (facts, member) = (graph.facts(file), |name| graph.own_member(file.module(), name));
    let registers =
        facts.calls_to(&["register_fixture", "_register_fixture"]).any(|(.., arguments)| {
            facts
                .keyword(arguments, "name")
                .and_then(|it| facts.string(it))
                .is_none_or(|it| it == name)
        });
    // `db = make_fixture("sqlite")`, or a decorator of the project's own.
    let is_made = |it: Sym| {
        let is_call = matches!(facts.expr(graph.symbol(it).value), Expr::Call(..));
        fixture_name(facts, it.id).is_none() && (is_call || !has_plain_decorators(facts, it.id))
    };
    registers
        || member(name).is_some_and(is_made)
        || (member("pytest_generate_tests").is_some() && facts.may_mention(name))
}
