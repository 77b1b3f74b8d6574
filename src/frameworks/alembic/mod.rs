//! Alembic runs `env.py` and the revisions beside it, which nothing imports.

mod revisions;

use std::collections::BTreeSet;

pub use revisions::schemas;

use super::origin::origin;
use super::{Codebase, Effect, Event, Site, Tables, Trigger};
use crate::graph::{FileId, Graph};
use crate::path::folder_of;
use crate::python::Expr;

const COMMAND: Event = Event { noun: "an Alembic command", after: None };

/// What loads the revisions, by the start of its name.
const RUNNERS: [&str; 9] = [
    "alembic.command.",
    "alembic.config.main",
    "alembic.config.CommandLine",
    "alembic.script.",
    "flask_migrate.upgrade",
    "flask_migrate.downgrade",
    "flask_migrate.check",
    "flask_migrate.stamp",
    "pytest_alembic.",
];

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if !codebase.uses(&["alembic"]) {
        return;
    }
    let mut scripts = codebase.importers(&["alembic"]);
    scripts.retain(|it| graph.path(*it).file_name() == "env.py");
    let mut load = |file: FileId, effect| {
        out.load(Trigger::Event(COMMAND), effect, Site::of_symbol(graph, file.module()))
    };
    scripts.iter().for_each(|it| load(*it, Effect::Script(*it)));
    // By folder, as a deleted revision says nothing of itself.
    let revisions = revisions::environments(graph).into_values().flatten();
    let folders = revisions.map(|it| folder_of(graph.path(it)).to_owned());
    let usual = scripts.iter().filter_map(|it| graph.path(*it).folder().join("versions"));
    let folders: BTreeSet<String> = folders.chain(usual.map(|it| it.to_string())).collect();
    for file in folders.iter().filter(|it| !it.is_empty()).flat_map(|it| graph.files_under(it)) {
        load(file, Effect::Import(file));
        load(file, Effect::Whole(file));
    }
    let files = codebase.mentioning(&["alembic", "flask_migrate", "upgrade"]);
    codebase.scan(&files, out, |file, out| add_commands(graph, file, out));
}

fn add_commands(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    let mut run = |site| out.load(Trigger::Site, Effect::Event(COMMAND), site);
    for site in &facts.uses {
        let (named, arguments) = facts.uncalled(site.expr);
        let words: Vec<&str> = arguments
            .iter()
            .flat_map(|it| facts.strings(it.value))
            .flat_map(|it| it.split(' '))
            .collect();
        let is_program = words.contains(&"alembic") && words.len() > 1
            || words.windows(2).any(|it| it == ["db", "upgrade"]);
        let is_runner = || {
            origin(graph, file, named)
                .is_some_and(|it| RUNNERS.iter().any(|start| it.starts_with(start)))
        };
        if is_program || !matches!(facts.expr(named), Expr::Str(_)) && is_runner() {
            run(Site::of_use(graph, file, site));
        }
    }
    for parameter in facts.parameters.iter().filter(|it| facts.name(it.name) == "alembic_runner") {
        run(Site::of_symbol(graph, file.sym(parameter.function)));
    }
}
