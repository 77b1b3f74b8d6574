//! Places in the captured bytes.

use std::fmt;

use crate::hash::ContentHash;
use crate::path::RepoPath;

vocabulary! {
    /// Which version of a file a line number counts in.
    #[derive(Default)]
    pub enum Side {
        #[default]
        Current,
        /// The file as it was at the base: the place of something removed.
        Base,
    }
}

impl Side {
    pub fn is_current(&self) -> bool {
        *self == Self::Current
    }
}

record! {
    #[derive(Eq, PartialOrd, Ord, Hash)]
    pub struct Location {
        pub path: RepoPath,
        pub line: u32,
        #[serde(default, skip_serializing_if = "Side::is_current")]
        pub side: Side,
    }
}

impl Location {
    pub fn new(path: &RepoPath, line: u32) -> Self {
        Self { path: path.clone(), line, side: Side::Current }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.side.is_current() { "" } else { " (base)" };
        write!(f, "{}:{}{suffix}", self.path, self.line)
    }
}

record! {
    /// A line that shows a link, with the hash of the file that it was read in.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct Witness {
        pub path: RepoPath,
        pub line: u32,
        pub sha256: ContentHash,
    }
}
