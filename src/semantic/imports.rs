//! The files that import statements import.

use super::{FileId, Graph, Target, reads};
use crate::adjacency::{Adjacency, breadth_first};
use crate::python::{Binds, ImportId};

impl Graph<'_> {
    /// Each import in `file`, with a file that it imports. One name has several if two roots offer
    /// the module, or if a package binds a name that is also one of its submodules.
    pub fn imports_in(&self, file: FileId) -> impl Iterator<Item = (ImportId, FileId)> {
        reads::note(file);
        self.imported_files[file.index()].iter().copied()
    }

    pub fn imported_files(&self, file: FileId, id: ImportId) -> impl Iterator<Item = FileId> {
        reads::note(file);
        let all = &self.imported_files[file.index()];
        let rest = all[all.partition_point(|(import, _)| *import < id)..].iter();
        rest.take_while(move |(import, _)| *import == id).map(|(_, imported)| *imported)
    }

    /// By file: whether it is among `files`, or imports one of them, directly or not. `more` gives
    /// other ties of that kind, each as the file and what it loads.
    pub fn leading_to(
        &self,
        files: Vec<FileId>,
        more: impl Iterator<Item = (FileId, FileId)> + Clone,
    ) -> Vec<bool> {
        let imports = self.file_ids().flat_map(|file| {
            self.imported_files[file.index()].iter().map(move |(_, it)| (file, *it))
        });
        let ties = imports.chain(more).map(|(importer, it)| (it.index(), importer.0));
        let importers = Adjacency::new(self.files.len(), ties);
        let mut leads = vec![false; self.files.len()];
        breadth_first(files, |file| importers.of(file.index()).iter().copied().map(FileId))
            .for_each(|file| leads[file.index()] = true);
        leads
    }

    pub(super) fn find_imported_files(&self, file: FileId) -> Box<[(ImportId, FileId)]> {
        let (facts, mut all) = (self.facts(file), Vec::new());
        for id in facts.import_ids() {
            let found = self.imported(file, id);
            for &module in found.whole().iter().chain(&found.rivals) {
                let submodule = match facts.import(id).binds {
                    Binds::Member(name) => self.submodule(module, facts.name(name)),
                    _ => None,
                };
                let is_only_submodule =
                    submodule.is_some_and(|it| self.bound(file, id) == Target::Module(it));
                let modules = submodule.into_iter().chain((!is_only_submodule).then_some(module));
                let files = modules.filter_map(|it| self.file_of(it)).filter(|it| *it != file);
                all.extend(files.map(|imported| (id, imported)));
            }
        }
        all.into()
    }
}
