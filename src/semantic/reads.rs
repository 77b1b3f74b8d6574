//! Which files a piece of work reads, and digests that tell when it would read the same again.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{ClassId, FileId, Graph};

thread_local! {
    /// While reads are noted: the file that was read last.
    static LAST: Cell<Option<FileId>> = const { Cell::new(None) };
    static READ: RefCell<Vec<FileId>> = const { RefCell::new(Vec::new()) };
}

/// Every accessor of the graph calls this, for the file whose facts, imports or classes it gives.
#[inline]
pub(super) fn note(file: FileId) {
    if LAST.get().is_some_and(|last| last != file) {
        LAST.set(Some(file));
        READ.with_borrow_mut(|read| read.push(file));
    }
}

/// Gives the files that `work` read, `own` among them, in no order and with repeats. `work` must stay
/// on this thread.
pub fn files_read_by(own: FileId, work: impl FnOnce()) -> Vec<FileId> {
    LAST.set(Some(own));
    READ.set(vec![own]);
    work();
    LAST.set(None);
    READ.take()
}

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
