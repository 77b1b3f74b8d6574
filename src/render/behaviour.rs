//! What running both sides showed: results that differ, and what the tests leave unproven.

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{Impact, MOST_OF_A_KIND, Remark, Verification};

pub fn differs(impact: &Impact) -> OutlineSection {
    let rows = rows(impact, |ran| ran.remarks_on_differences(true), Tone::Alert);
    OutlineSection::new("Differs", "difference", MOST_OF_A_KIND, rows)
}

/// It restates a test or a message of the diff, and so is only for the full views.
pub fn expected(impact: &Impact) -> Vec<Row> {
    rows(impact, |ran| ran.remarks_on_differences(false), Tone::Plain)
}

pub fn unchecked(impact: &Impact) -> OutlineSection {
    let rows = rows(impact, Verification::remarks_on_lines, Tone::Alert);
    OutlineSection::new("Unproven", "line", MOST_OF_A_KIND, rows)
}

pub fn untaken(impact: &Impact) -> OutlineSection {
    let rows = rows(impact, Verification::remarks_on_branches, Tone::Plain);
    OutlineSection::new("Untaken", "condition", MOST_OF_A_KIND, rows)
}

fn rows(impact: &Impact, remarks: fn(&Verification) -> Vec<Remark>, tone: Tone) -> Vec<Row> {
    let ran = impact.tests.verification.iter().filter(|ran| ran.matches_state);
    ran.flat_map(remarks).map(|(says, at)| Row::says(says).at(at).tone(tone)).collect()
}
