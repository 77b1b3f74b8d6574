//! The case functions that pytest-cases gives a test.

use super::origin::{elements, text};
use super::{Codebase, Effect, Site, Tables, Trigger};
use crate::graph::{FileId, Graph, Sym, Target};
use crate::python::{ExprId, SymbolKind};

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    codebase.scan(&codebase.importers(&["pytest_cases"]), out, |file, out| {
        let facts = graph.facts(file);
        for (site, callee, arguments) in facts.calls() {
            if !matches!(facts.last_name(callee), Some("parametrize_with_cases" | "get_all_cases"))
            {
                continue;
            }
            let at = Site::of_use(graph, file, site);
            let prefix = facts
                .argument(arguments, 2, "prefix")
                .map_or(Some("case_"), |it| text(graph, file, it));
            let holders: Vec<Sym> = match facts.argument(arguments, 1, "cases") {
                Some(given) => elements(graph, file, given)
                    .into_iter()
                    .flat_map(|it| holders(graph, file, it))
                    .collect(),
                None => siblings(graph, file),
            };
            for holder in holders {
                out.load(Trigger::Site, Effect::Import(holder.file), at.clone());
                for case in cases_in(graph, holder, prefix.unwrap_or_default()) {
                    let needed =
                        graph.facts(case.file).class_of(case.id).map(|it| case.file.sym(it));
                    for sym in [case].into_iter().chain(needed).chain(fixtures(graph, file, case)) {
                        out.load(Trigger::Site, Effect::Value(sym), at.clone());
                    }
                }
            }
        }
    });
}

/// The modules, classes or functions that one item of `cases` stands for.
fn holders(graph: &Graph<'_>, test: FileId, (file, item): (FileId, ExprId)) -> Vec<Sym> {
    let module = match (
        text(graph, file, item),
        graph.facts(file).last_name(item),
        graph.resolve(file, item),
    ) {
        (Some("."), ..) | (_, Some("THIS_MODULE"), _) => return vec![test.module()],
        (_, Some("AUTO"), _) => return siblings(graph, test),
        (Some(name), ..) => {
            let rest = name.trim_start_matches('.');
            graph.find_module(test, (name.len() - rest.len()) as u8, rest).whole()
        }
        (.., Target::Symbol(sym)) => return vec![sym],
        (.., Target::Module(module)) => Some(module),
        _ => None,
    };
    Vec::from_iter(module.and_then(|it| graph.file_of(it)).map(FileId::module))
}

/// `test_split_cases.py` and `cases_split.py`, for `test_split.py`.
fn siblings(graph: &Graph<'_>, test: FileId) -> Vec<Sym> {
    let (path, stem) = (graph.path(test), graph.path(test).file_name().trim_end_matches(".py"));
    let names =
        [format!("{stem}_cases.py"), format!("cases_{}.py", stem.trim_start_matches("test_"))];
    names
        .iter()
        .filter_map(|it| graph.file_at(&path.folder().join(it)?))
        .map(FileId::module)
        .collect()
}

fn cases_in(graph: &Graph<'_>, holder: Sym, prefix: &str) -> Vec<Sym> {
    let facts = graph.facts(holder.file);
    let members: Vec<Sym> = match (graph.symbol(holder).kind, graph.class_id(holder)) {
        (SymbolKind::Module, _) => {
            facts.symbol_ids().skip(1).map(|id| holder.file.sym(id)).collect()
        }
        (_, Some(class)) => graph.ancestors(class).flat_map(|it| &it.members).copied().collect(),
        _ => return vec![holder],
    };
    let cases = members.into_iter().filter(|it| graph.name(*it).starts_with(prefix));
    cases.filter(|it| graph.symbol(*it).kind == SymbolKind::Function).collect()
}

/// Those that the case's parameters may request.
fn fixtures(graph: &Graph<'_>, test: FileId, case: Sym) -> Vec<Sym> {
    let facts = graph.facts(case.file);
    let files: Vec<FileId> =
        [test, case.file].into_iter().chain(graph.conftests_above(test)).collect();
    let mut pending: Vec<&str> =
        facts.parameters_of(case.id).iter().map(|it| facts.name(it.name)).collect();
    let mut found = Vec::new();
    while let Some(name) = pending.pop() {
        for binding in files.iter().filter_map(|it| graph.own_member(it.module(), name)) {
            if let Target::Symbol(fixture) = graph.resolve_symbol(binding)
                && !found.contains(&fixture)
            {
                let facts = graph.facts(fixture.file);
                pending
                    .extend(facts.parameters_of(fixture.id).iter().map(|it| facts.name(it.name)));
                found.push(fixture);
            }
        }
    }
    found
}
