//! The disposable cache of facts.

use crate::hash::ContentHash;

pub struct Cache;

impl Cache {
    /// A cache that holds nothing and keeps nothing.
    pub fn disabled() -> Self {
        Self
    }

    /// The bytes saved for this content by this build, if they are intact. Safe to call in parallel.
    pub fn get(&self, _hash: &ContentHash) -> Option<&[u8]> {
        None
    }

    /// Adds entries. A failure costs time on the next run and nothing else.
    pub fn save(self, _fresh: Vec<(ContentHash, Vec<u8>)>) {}
}
