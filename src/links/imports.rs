//! The files that import statements import.

use crate::graph::{FileId, Graph, ModuleId, Target};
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
