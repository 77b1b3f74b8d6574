//! The project's fixtures that a plugin of pytest asks for, in code that is not in the tree.

use rustc_hash::FxHashSet;

use crate::python::{Expr, Facts};
use crate::semantic::Graph;
use crate::text::is_among;

/// Fixtures of well-known plugins, and what they ask for that tests often ask for too.
const DEPENDENCIES: [(&str, &str); 4] = [
    ("client client_class live_server config http_client http_server test_cli", "app"),
    ("page context", "context browser browser_context_args base_url"),
    (
        "celery_worker celery_session_worker celery_app celery_session_app",
        "celery_app celery_session_app celery_config",
    ),
    ("admin_client admin_user", "admin_user db"),
];

/// A plugin asks for these for a mark or an `async def`, so no test need name any fixture.
const BY_MARKS: &str = "anyio_backend event_loop event_loop_policy django_db_setup vcr_config";

/// Words in the names of fixtures that set a plugin up. Without one, a fixture that no test asks
/// for is most likely left over.
const OF_PLUGINS: &str = "config settings options args kwargs params parameters setup policy backend \
    loop url address file dir directory compose engine driver browser context django docker vcr celery \
    alembic anyio selenium splinter playwright httpserver qapp snapshot";

/// What the plugin's fixture `name` may ask for.
pub fn dependencies(name: &str) -> impl Iterator<Item = &'static str> {
    DEPENDENCIES.iter().filter(move |it| is_among(it.0, name)).flat_map(|it| it.1.split(' '))
}

/// Those of `fixtures` that are there for a plugin, as no test code asks for them:
///
///     @pytest.fixture
///     def docker_compose_file(): return "ci/compose.yml"
pub fn left_to_plugins<'a>(
    graph: &Graph<'a>,
    mut fixtures: FxHashSet<&'a str>,
) -> FxHashSet<&'a str> {
    fixtures.retain(|it| may_be_for_a_plugin(it));
    // pytest-cases hands fixtures to the functions of `cases_cart.py`.
    let may_ask =
        |file| graph.file(file).is_test_code || graph.path(file).file_name().contains("cases");
    let asked = graph.map_files(|file| match may_ask(file) {
        true => asked_in(graph.facts(file), &fixtures),
        false => Vec::new(),
    });
    for name in asked.into_iter().flatten() {
        fixtures.remove(name);
    }
    fixtures
}

pub fn may_be_for_a_plugin(fixture: &str) -> bool {
    fixture.split('_').any(|word| is_among(OF_PLUGINS, word))
}

/// Those of `fixtures` that the file has as a parameter or a string, and that no mark asks for.
pub fn asked_in<'a>(facts: &'a Facts, fixtures: &FxHashSet<&str>) -> Vec<&'a str> {
    let strings = facts.exprs.iter().filter_map(|it| match it {
        Expr::Str(text) => Some(*text),
        _ => None,
    });
    // An override may ask for what it overrides.
    let parameters = facts.parameters.iter().filter(|it| facts.symbol(it.function).name != it.name);
    let names = parameters.map(|it| it.name).chain(strings).take_while(|_| !fixtures.is_empty());
    let names = names.map(|it| facts.name(it)).filter(|it| fixtures.contains(it));
    names.filter(|it| !is_among(BY_MARKS, it)).collect()
}
