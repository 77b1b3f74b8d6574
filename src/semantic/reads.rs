//! Which files a piece of work reads.

use std::cell::{Cell, RefCell};

use super::FileId;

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
