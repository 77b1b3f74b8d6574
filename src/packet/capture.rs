//! Which bytes a packet is about, and who chose the paths.

use std::collections::BTreeMap;

use crate::hash::ContentHash;
use crate::path::RepoPath;

record! {
    pub struct Capture {
        /// `sha256:` and the hash of the roster alone.
        pub state_id: String,
        pub source: Source,
        /// The commit that was read, or that the working tree was checked out from.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub commit: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub branch: Option<String>,
        /// Files that differ between the working tree and the commit that is being pushed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub differs_from_commit: Vec<RepoPath>,
        /// The versions of caveat and of the parser.
        pub producer: String,
        /// The folders that imports are resolved from; empty for the repository's root.
        pub roots: Vec<RepoPath>,
        /// How many Python files were searched.
        pub python_files: usize,
        pub selection: SelectionRecord,
        /// Which files count as inputs. Rule 1 adds configuration files, and 2 notebooks, more templates and checkers' settings.
        #[serde(default)]
        pub roster_rule: u32,
        /// Each input with its SHA-256.
        pub roster: BTreeMap<RepoPath, ContentHash>,
    }
}

vocabulary! {
    pub enum Source {
        Worktree,
        Commit,
    }
}

record! {
    pub struct SelectionRecord {
        pub source: SelectionSource,
        /// The id of the commit before the change.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub base: Option<String>,
        /// The base as the caller named it, such as `origin/main`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub base_name: Option<String>,
        /// How the paths were derived, when the caller did not list them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub how: Option<String>,
    }
}

impl SelectionRecord {
    /// Whether `ci github` made it, which obeys the base's settings.
    pub fn is_from_ci(&self) -> bool {
        match self.source {
            SelectionSource::GithubEvent => true,
            // No other command says anything more about a list that it was given.
            SelectionSource::PathsFrom => self.how.is_some(),
            SelectionSource::Arguments | SelectionSource::Since | SelectionSource::PrePush => false,
        }
    }
}

vocabulary! {
    pub enum SelectionSource {
        Arguments,
        PathsFrom,
        Since,
        PrePush,
        GithubEvent,
    }
}
