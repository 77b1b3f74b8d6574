//! What `check` found, for people and for programs.

use std::fmt::{Display, Write};

use serde::Serialize;

use crate::packet::{digest, vocabulary};
use crate::words::{count, printable};

#[derive(Debug, Default, Serialize)]
pub struct CheckReport {
    pub defects: Vec<Defect>,
    /// Worth knowing, and no defect.
    pub notes: Vec<Note>,
    pub examined: Vec<String>,
    /// What the packet itself still lists as open.
    pub open: Vec<Note>,
}

#[derive(Debug, Serialize)]
pub struct Defect {
    pub rule: DefectKind,
    pub field: String,
    pub message: String,
    pub mend: String,
}

#[derive(Debug, Serialize)]
pub struct Note {
    pub field: String,
    pub message: String,
}

vocabulary! {
    pub enum DefectKind {
        MissingField,
        WrongValue,
        NoEvidence,
        DuplicateId,
        ScopeUnstated,
        TierUnsupported,
        WeakEvidence,
        ResultOffState,
        NoNegativeCheck,
        DelegatedReview,
        PassUnsupported,
        BlockerUnstated,
        NoChangeContradicted,
        HandoffUnsupported,
        UnreadableEvidence,
        CountMismatch,
        StateMismatch,
        WrongHash,
        Unaccounted,
        MissingLocation,
        Stale,
        Superseded,
        OutdatedClaim,
    }
}

pub const BLOCKERS: &str = "closure.blockers";
/// The field of `open` for regressions that no blocker names.
pub const REGRESSIONS: &str = "impact.regressions";

/// How many defects of one rule the text shows.
const MOST_OF_A_RULE: usize = 20;

impl CheckReport {
    pub fn defect(
        &mut self,
        rule: DefectKind,
        field: &str,
        message: impl Display,
        mend: impl Display,
    ) {
        let (message, mend) = (message.to_string(), mend.to_string());
        self.defects.push(Defect { rule, field: field.into(), message, mend });
    }

    pub fn note(&mut self, field: &str, message: impl Display) {
        self.notes.push(Note { field: field.into(), message: message.to_string() });
    }

    /// What is open comes first, so that "no defect" is never the first thing said of a change
    /// whose tests fail.
    pub fn text(&self) -> String {
        let mut out = String::new();
        let mut line = |text: String| _ = writeln!(out, "{}", printable(&text));
        // Defects must not drown in the lesser risks.
        let is_shown = |note: &&Note| {
            self.defects.is_empty() || [REGRESSIONS, BLOCKERS].contains(&note.field.as_str())
        };
        let open = digest::grouped(self.open.iter().filter(is_shown), |note| &note.field);
        if !open.is_empty() {
            line("Still open in the packet:".into());
            for (field, items) in open {
                line(format!("  {}:", field.rsplit('.').next().unwrap_or(field).replace('_', " ")));
                items.iter().for_each(|item| line(format!("    {}", item.message)));
            }
            line(String::new());
        } else if self.defects.is_empty() {
            line("The packet lists nothing as open.".into());
            line(String::new());
        }
        for (rule, defects) in digest::grouped(&self.defects, |defect| defect.rule) {
            for Defect { field, message, mend, .. } in defects.iter().take(MOST_OF_A_RULE) {
                line(format!("defect[{rule}] {field}: {message}"));
                line(format!("  to mend: {mend}"));
            }
            if let rest @ 1.. = defects.len().saturating_sub(MOST_OF_A_RULE) {
                line(format!("defect[{rule}]: and {rest} more, which --format json lists"));
            }
        }
        for Note { field, message } in &self.notes {
            line(format!("note {field}: {message}"));
        }
        if !self.defects.is_empty() || !self.notes.is_empty() {
            line(String::new());
        }
        if !self.defects.is_empty() {
            line(format!("{} in the packet.", count(self.defects.len(), "defect")));
            return out;
        }
        line("No defect was found in the packet. That says nothing about the change.".into());
        line(String::new());
        line("Examined:".into());
        self.examined.iter().for_each(|what| line(format!("  {what}")));
        out
    }
}
