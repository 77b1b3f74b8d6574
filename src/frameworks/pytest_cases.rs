//! The case functions that pytest-cases gives a test.

use super::bases::among;
use super::{Codebase, Effect, Site, Tables, Trigger};
use crate::python::{ExprId, SymbolKind};
use crate::semantic::origin::{elements, text};
use crate::semantic::{FileId, Graph, Sym, Target};

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    codebase.scan(&codebase.importers(&["pytest_cases"]), out, |file, out| {
        add_made_fixtures(graph, file, out);
        add_cases(graph, file, out);
    });
}

fn add_cases(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for (site, _, arguments) in facts.calls_to(&["parametrize_with_cases", "get_all_cases"]) {
        let mut load = |effect| out.load(Trigger::Site, effect, Site::of_use(graph, file, site));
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
            load(Effect::Import(holder.file));
            for case in cases_in(graph, holder, prefix.unwrap_or_default()) {
                let class = graph.facts(case.file).class_of(case.id).map(|it| case.file.sym(it));
                let requested =
                    fixtures(graph, [file, case.file], parameters(graph, case).collect());
                for sym in [case].into_iter().chain(class).chain(requested) {
                    load(Effect::Value(sym));
                }
            }
        }
    }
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

/// `fixture_ref("name")`, and fixtures that a call makes.
fn add_made_fixtures(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for (site, callee, arguments) in facts.calls() {
        let name = facts.last_name(callee).unwrap_or_default();
        if !among("fixture_ref fixture_union unpack_fixture param_fixture*", name) {
            continue;
        }
        let (at, owner) = (Site::of_use(graph, file, site), file.sym(site.owner));
        let names = arguments.iter().flat_map(|it| facts.strings(it.value)).collect();
        for fixture in fixtures(graph, [file; 2], names) {
            out.load(Trigger::Site, Effect::Value(fixture), at.clone());
        }
        let made = arguments
            .first()
            .and_then(|it| facts.string(it.value))
            .filter(|_| name != "fixture_ref");
        let Some(made) = made else { continue };
        for user in graph.files_under(crate::path::folder_of(graph.path(file))) {
            let facts = graph.facts(user);
            let is_made =
                |name| graph.file(user).is_test_code && made.split(',').any(|it| it.trim() == name);
            let asking = facts.parameters.iter().filter(|it| is_made(facts.name(it.name)));
            asking.for_each(|it| {
                out.load(Trigger::Runs(user.sym(it.function)), Effect::Value(owner), at.clone())
            });
        }
    }
}

fn parameters<'a>(graph: &Graph<'a>, function: Sym) -> impl Iterator<Item = &'a str> {
    let facts = graph.facts(function.file);
    facts.parameters_of(function.id).iter().map(|it| facts.name(it.name))
}

/// The fixtures of these names that the files may see, and those that they request.
fn fixtures<'a>(graph: &Graph<'a>, files: [FileId; 2], mut pending: Vec<&'a str>) -> Vec<Sym> {
    let files: Vec<FileId> = files.into_iter().chain(graph.conftests_above(files[0])).collect();
    let mut found = Vec::new();
    while let Some(name) = pending.pop() {
        for binding in files.iter().filter_map(|it| graph.own_member(it.module(), name)) {
            if let Target::Symbol(fixture) = graph.resolve_symbol(binding)
                && !found.contains(&fixture)
            {
                pending.extend(parameters(graph, fixture));
                found.push(fixture);
            }
        }
    }
    found
}
