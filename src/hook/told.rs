//! What an agent has been told in this checkout, so that it hears each thing once.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::Repository;
use crate::hash::ContentHash;
use crate::render::notes::Note;

/// Like the cache, it may be lost: the agent then hears things again.
#[derive(Default, Serialize, Deserialize)]
pub struct Told {
    /// Names the tree and the base that were examined last.
    pub state: String,
    notes: BTreeSet<String>,
}

impl Told {
    pub fn read(repository: &Repository) -> Self {
        let bytes = fs::read(file(repository)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Those of `notes` that are new. One that is gone is forgotten, and so is news if it returns.
    pub fn replace<'n>(
        self,
        repository: &Repository,
        state: String,
        notes: &'n [Note],
    ) -> Vec<&'n Note> {
        let key = |note: &Note| ContentHash::of(note.identity().as_bytes()).to_string();
        let (now, file) =
            (Self { state, notes: notes.iter().map(key).collect() }, file(repository));
        let _ = fs::create_dir_all(file.parent().unwrap_or(&file));
        let _ = fs::write(&file, serde_json::to_vec(&now).unwrap_or_default());
        notes.iter().filter(|note| !self.notes.contains(&key(note))).collect()
    }
}

/// Worktrees share the folder.
fn file(repository: &Repository) -> PathBuf {
    let checkout = ContentHash::of(repository.root().as_os_str().as_encoded_bytes()).to_string();
    repository.store_dir().join("told").join(checkout)
}
