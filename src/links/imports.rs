//! Import statements, and the names that reach a file through other files' imports.

use rustc_hash::FxHashMap;

use super::relationships::Edge;
use crate::graph::{FileId, Graph, LookupKind, ModuleId, Target};
use crate::packet::{Qualifier, Relation};
use crate::python::{Binds, ImportId};

/// The files that one name of an import statement imports. There are several if two roots offer
/// the module, or if a package binds a name that is also one of its submodules.
pub fn imported_files(graph: &Graph<'_>, file: FileId, id: ImportId) -> Vec<FileId> {
    let (facts, found) = (graph.facts(file), graph.imported(file, id));
    let mut modules: Vec<ModuleId> = Vec::new();
    for module in found.whole().iter().chain(&found.rivals) {
        let Binds::Member(name) = facts.import(id).binds else {
            modules.push(*module);
            continue;
        };
        let submodule = graph.submodule(*module, facts.name(name));
        let is_only_submodule =
            submodule.is_some_and(|submodule| graph.bound(file, id) == Target::Module(submodule));
        modules.extend(submodule.into_iter().chain((!is_only_submodule).then_some(*module)));
    }
    modules
        .into_iter()
        .filter_map(|module| graph.file_of(module))
        .filter(|it| *it != file)
        .collect()
}

/// Each import in `file`, with a file that it imports.
pub fn imports_in<'g>(
    graph: &'g Graph<'_>,
    file: FileId,
) -> impl Iterator<Item = (ImportId, FileId)> + 'g {
    let imports = (0..graph.facts(file).imports.len() as u32).map(ImportId);
    imports.flat_map(move |id| {
        imported_files(graph, file, id).into_iter().map(move |subject| (id, subject))
    })
}

/// How `file` consumes each of the files that `wanted` accepts.
pub(super) fn edges(graph: &Graph<'_>, file: FileId, wanted: impl Fn(FileId) -> bool) -> Vec<Edge> {
    let facts = graph.facts(file);
    let new_edge = |subject, relation, line, setting| {
        let mut edge =
            Edge::new(graph.path(file), subject, relation, graph.witness(file, line), setting);
        if graph.path(file).ends_with(".pyi") {
            edge.qualify(Qualifier::TypeOnly);
        }
        edge
    };
    let mut edges = Vec::new();
    let mut by_subject: FxHashMap<FileId, usize> = FxHashMap::default();
    for (id, subject) in imports_in(graph, file).filter(|(_, subject)| wanted(*subject)) {
        let (import, found) = (facts.import(id), graph.imported(file, id));
        let mut edge = new_edge(subject, Relation::Import, import.line, import.setting);
        if import.binds == Binds::Star {
            edge.qualify(Qualifier::Star);
        }
        if found.is_guess || !found.rivals.is_empty() {
            edge.qualify(Qualifier::Uncertain);
        }
        by_subject.insert(subject, edges.len());
        edges.push(edge);
    }
    for lookup in graph.lookups(file) {
        for (step, hop) in
            lookup.hops.iter().enumerate().filter(|(_, hop)| hop.file != file && wanted(hop.file))
        {
            match by_subject.get(&hop.file) {
                Some(direct) if step == 0 => edges[*direct].symbols.push(hop.name.to_owned()),
                _ => {
                    // `import shop.tax` binds `shop` as well.
                    let is_direct = step == 0
                        && lookup.kind == LookupKind::Attribute
                        && graph.path(hop.file).ends_with("__init__.py");
                    let relation = if is_direct { Relation::Import } else { Relation::Reexport };
                    let mut edge = new_edge(hop.file, relation, lookup.line, lookup.setting);
                    edge.symbols.push(hop.name.to_owned());
                    let before = lookup.hops[..step].iter().filter(|hop| hop.line > 0);
                    edge.witnesses
                        .extend(before.filter_map(|hop| graph.witness(hop.file, hop.line)));
                    edges.push(edge);
                }
            }
        }
    }
    edges
}
