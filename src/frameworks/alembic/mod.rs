//! Alembic runs `env.py` and the revisions beside it, which nothing imports.

mod revisions;

use std::collections::BTreeSet;

pub use revisions::schemas;

use super::{Codebase, Effect, Event, ExprRef, Site, Tables, Trigger};
use crate::path::folder_of;
use crate::python::{Expr, SymbolKind};
use crate::semantic::{FileId, Graph};

/// `env.py` runs, and the revisions are imported to find their order.
const COMMAND: Event = Event { noun: "an Alembic command", after: None };
/// Their `upgrade` and `downgrade` run too.
const MIGRATION: Event = Event { noun: "an Alembic migration", after: Some(&COMMAND) };

/// The variables that every command reads.
const ORDERING: [&str; 4] = ["revision", "down_revision", "branch_labels", "depends_on"];

/// What loads the revisions, by the start of its name.
#[rustfmt::skip]
const RUNNERS: [&str; 9] = [
    "alembic.command.", "alembic.config.main", "alembic.config.CommandLine", "alembic.script.",
    "flask_migrate.upgrade", "flask_migrate.downgrade", "flask_migrate.check",
    "flask_migrate.stamp", "pytest_alembic.",
];

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if !codebase.uses(&["alembic"]) {
        return;
    }
    let mut scripts = codebase.importers(&["alembic"]);
    scripts.retain(|it| graph.path(*it).file_name() == "env.py");
    let mut load = |event, file: FileId, effect| {
        out.load(Trigger::Event(event), effect, Site::of_symbol(graph, file.module()))
    };
    scripts.iter().for_each(|it| load(COMMAND, *it, Effect::Script(*it)));
    // By folder, as a deleted revision says nothing of itself.
    let revisions = revisions::environments(graph).into_values().flatten();
    let folders = revisions.map(|it| folder_of(graph.path(it)).to_owned());
    let usual = scripts.iter().filter_map(|it| graph.path(*it).folder().join("versions"));
    let folders: BTreeSet<String> = folders.chain(usual.map(|it| it.to_string())).collect();
    for file in folders.iter().filter(|it| !it.is_empty()).flat_map(|it| graph.files_under(it)) {
        load(COMMAND, file, Effect::Import(file));
        let symbols = graph.facts(file).symbol_ids().map(|it| file.sym(it));
        for variable in symbols.filter(|it| graph.symbol(*it).kind == SymbolKind::Variable) {
            load(COMMAND, file, Effect::Value(variable));
        }
        let is_gone = |name| graph.own_member(file.module(), name).is_none();
        let lost = graph.former_names(file).any(|it| ORDERING.contains(&it) && is_gone(it));
        load(if lost { COMMAND } else { MIGRATION }, file, Effect::Whole(file));
    }
    let files = codebase.mentioning(&["alembic", "flask_migrate", "upgrade", "downgrade"]);
    codebase.scan(&files, out, |file, out| add_commands(graph, file, out));
}

/// Only commands that are known to run no revision stop at [`COMMAND`].
fn event_of(command: &str) -> Event {
    match command {
        "stamp" | "check" | "current" | "heads" | "history" | "branches" | "show" => COMMAND,
        _ => MIGRATION,
    }
}

fn add_commands(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    let mut run = |event, site| out.load(Trigger::Site, Effect::Event(event), site);
    for site in facts.uses.iter().filter(|it| !matches!(facts.expr(it.expr), Expr::Str(_))) {
        let (call, at) = (ExprRef::new(graph, file, site.expr), || Site::of_use(graph, file, site));
        for pair in call.words().windows(2) {
            match [pair[0].rsplit("bin/").next().unwrap_or_default(), pair[1].as_str()] {
                ["alembic", command] => run(event_of(command), at()),
                ["db", "upgrade" | "downgrade"] => run(MIGRATION, at()),
                _ => {}
            }
        }
        let origin = call.origin();
        if RUNNERS.iter().any(|start| origin.starts_with(start)) {
            run(event_of(call.name()), at());
        }
    }
    for parameter in facts.parameters.iter().filter(|it| facts.name(it.name) == "alembic_runner") {
        run(MIGRATION, Site::of_symbol(graph, file.sym(parameter.function)));
    }
}
