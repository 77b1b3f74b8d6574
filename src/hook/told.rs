//! What an agent has been told in this checkout, so that it hears each thing once.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use crate::git::Repository;
use crate::hash::ContentHash;
use crate::render::notes::Note;

/// Like the cache, it may be lost: the agent then hears things again.
#[derive(Default, Serialize, Deserialize)]
pub struct Told {
    /// Names the tree, the base and the run of tests that were examined last.
    pub state: String,
    notes: BTreeSet<String>,
    #[serde(skip)]
    file: PathBuf,
}

impl Told {
    pub fn read(repository: &Repository, agent: Agent) -> Self {
        // Worktrees share the folder.
        let checkout = ContentHash::of(repository.root().as_os_str().as_encoded_bytes());
        let file = repository.store_dir().join("told").join(format!("{agent}-{checkout}"));
        let bytes = fs::read(&file).unwrap_or_default();
        Self { file, ..serde_json::from_slice(&bytes).unwrap_or_default() }
    }

    /// Those of `notes` that are new. One that is gone is forgotten, and so is news if it returns.
    pub fn replace(self, state: String, notes: &[Note]) -> Vec<&Note> {
        let key = |note: &Note| ContentHash::of(note.identity().as_bytes()).to_string();
        let now = Self { state, notes: notes.iter().map(key).collect(), file: self.file };
        let _ = fs::create_dir_all(now.file.parent().unwrap_or(&now.file));
        let _ = fs::write(&now.file, serde_json::to_vec(&now).unwrap_or_default());
        notes.iter().filter(|note| !self.notes.contains(&key(note))).collect()
    }
}
