//! Claims that people record about code.

use crate::evidence::Evidence;
use crate::packet::{DeclaredLink, Gap};

/// The claims that bear on the change, and a gap for each claim file that is damaged.
pub fn cited(_evidence: &Evidence<'_>) -> (Vec<DeclaredLink>, Vec<Gap>) {
    Default::default()
}
