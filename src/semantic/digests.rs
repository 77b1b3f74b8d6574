//! Digests that tell when a piece of work would read the same of the graph again.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{ClassId, Graph};

impl Graph<'_> {
    /// By file: a digest of its bytes, and of what the graph has worked out for it from other files.
    pub fn file_digests(&self) -> Vec<u64> {
        self.map_files(|id| {
            let (file, mut digest) = (self.file(id), FxHasher::default());
            (file.hash, file.facts.problem.is_some(), self.star_importers(id)).hash(&mut digest);
            (&self.imported[id.index()], &self.bound[id.index()]).hash(&mut digest);
            let first = self.classes().partition_point(|it| it.sym.file < id);
            for class in self.classes()[first..].iter().take_while(|it| it.sym.file == id) {
                (class.foreign, class.has_metaclass, class.holds_options).hash(&mut digest);
                // A class's number moves when any file gains a class.
                for related in [&class.mro, &class.bases, &class.subclasses] {
                    related.len().hash(&mut digest);
                    related.iter().for_each(|it: &ClassId| self.class(*it).sym.hash(&mut digest));
                }
            }
            digest.finish()
        })
    }

    /// A digest of what any lookup may rest on: which files and modules there are, and where.
    pub fn layout_digest(&self) -> u64 {
        let mut digest = FxHasher::default();
        self.files.iter().for_each(|it| (it.path, it.exists, it.is_test_code).hash(&mut digest));
        self.modules.hash(&mut digest);
        self.project.roots.hash(&mut digest);
        self.project.suites.iter().for_each(|it| (&it.root, &it.pythonpath).hash(&mut digest));
        digest.finish()
    }
}
