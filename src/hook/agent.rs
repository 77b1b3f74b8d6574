//! What a coding agent sends at the end of a turn, and how it takes an answer.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::packet::{Impact, Rule};
use crate::render::concise;
use crate::render::notes::{Note, NoteKind, notes};
use crate::words::shortened;

const MOST_NOTES: usize = 8;
const MOST_LINE_CHARS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Agent {
    /// Claude Code
    Claude,
    Codex,
    Cursor,
}

/// The fields of any agent's event that caveat reads.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnEnd {
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    stop_hook_active: bool,
    loop_count: u32,
    status: Option<String>,
}

impl TurnEnd {
    /// Any answer makes the agent go on. So there is none if a hook has prolonged this turn
    /// already, or if the user ended it.
    pub fn may_be_answered(&self) -> bool {
        !self.stop_hook_active
            && self.loop_count == 0
            && self.status.as_deref().is_none_or(|status| status == "completed")
    }

    pub fn folder(&self) -> Option<&PathBuf> {
        self.cwd.as_ref().or(self.workspace_roots.first())
    }
}

impl Agent {
    pub fn answer(self, text: &str) -> Value {
        match self {
            Self::Claude => {
                json!({"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": text}})
            }
            // Codex has no other way to hand its model a text at this point.
            Self::Codex => json!({"decision": "block", "reason": text}),
            Self::Cursor => json!({"followup_message": text}),
        }
    }
}

/// What the change broke or weakened.
pub fn damage(impact: &Impact) -> Vec<Note> {
    let is_about_access = |note: &Note| {
        impact.review.surfaces.iter().any(|it| it.name == "authentication" && it.at == note.at)
    };
    let mut notes = notes(impact);
    notes.retain(|note| match note.kind {
        NoteKind::Finding(rule) => rule != Rule::UntestedChange,
        NoteKind::Question => is_about_access(note),
        kind => kind.is_warning(),
    });
    notes
}

pub fn message(notes: &[&Note], base: &str) -> String {
    let listed = concise(notes.iter().copied().take(MOST_NOTES));
    let listed = String::from_iter(listed.lines().map(|it| shortened(it, MOST_LINE_CHARS) + "\n"));
    let rest = match notes.len().saturating_sub(MOST_NOTES) {
        0 => String::new(),
        rest => format!("`caveat show --format concise` lists these and {rest} more.\n"),
    };
    format!(
        "caveat compared the working tree with {base}:\n{listed}{rest}\
         This is advice, and is given once. Mend what was not intended, and tell the user of the rest."
    )
}
