//! One file per rule.

use crate::evidence::Evidence;
use crate::packet::Finding;

/// The findings, most serious first, and those that were dismissed.
pub fn find(_evidence: &Evidence<'_>) -> (Vec<Finding>, Vec<Finding>) {
    Default::default()
}
