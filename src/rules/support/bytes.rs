//! A file's bytes on either side of the change.

use crate::capture::{Presence, Snapshot};
use crate::packet::Side;
use crate::path::RepoPath;

/// Absent if the file does not exist on that side, or was not captured.
pub fn bytes_at<'s>(snapshot: &'s Snapshot, path: &RepoPath, side: Side) -> Option<&'s [u8]> {
    let base = snapshot.base.as_ref().filter(|_| side == Side::Base && is_compared(snapshot, path));
    base.unwrap_or(&snapshot.inputs).get(path).map(|it| &it.bytes[..])
}

/// Whether the file is selected, and what it was at the base is known.
pub fn is_compared(snapshot: &Snapshot, path: &RepoPath) -> bool {
    let at = snapshot.selected.binary_search_by(|it| it.path.cmp(path));
    at.is_ok_and(|at| {
        matches!(snapshot.selected[at].presence, Presence::Present | Presence::Deleted)
    })
}
