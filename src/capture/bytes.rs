//! A file's bytes, which may be dropped from memory and read again when they are needed.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::OnceLock;

use rustix::fs::{Mode, OFlags};

use crate::hash::ContentHash;

#[derive(Clone)]
pub struct Bytes {
    /// `None` inside if they were read again, and were not the same.
    held: OnceLock<Option<Vec<u8>>>,
    dropped: Option<Box<Dropped>>,
}

#[derive(Clone)]
struct Dropped {
    file: PathBuf,
    length: usize,
    hash: ContentHash,
}

impl Bytes {
    /// `file` holds them, and `hash` is theirs.
    pub(super) fn drop_for(&mut self, file: PathBuf, hash: ContentHash) {
        let dropped = Some(Box::new(Dropped { file, length: self.len(), hash }));
        *self = Self { held: OnceLock::new(), dropped };
    }

    /// Whether they were needed again, and the file no longer held them. They then count as empty.
    pub fn are_lost(&self) -> bool {
        matches!(self.held.get(), Some(None))
    }
}

impl Dropped {
    fn read(&self) -> Option<Vec<u8>> {
        // Opening a pipe must not wait.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = File::from(rustix::fs::open(&self.file, flags, Mode::empty()).ok()?);
        let mut bytes = Vec::with_capacity(self.length);
        file.take(self.length as u64).read_to_end(&mut bytes).ok()?;
        (ContentHash::of(&bytes) == self.hash).then_some(bytes)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { held: OnceLock::from(Some(bytes)), dropped: None }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.held.get_or_init(|| self.dropped.as_ref()?.read()).as_deref().unwrap_or_default()
    }
}
