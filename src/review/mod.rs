//! Surfaces, the suggested tier and questions for a person.

use crate::evidence::Evidence;
use crate::packet::{DeclaredLink, Finding, Review};

pub fn review(_evidence: &Evidence<'_>, _findings: &[Finding], _claims: &[DeclaredLink]) -> Review {
    Review::default()
}
