//! What to capture.

use std::path::PathBuf;

use crate::git::CommitId;
use crate::packet::SelectionSource;
use crate::path::RepoPath;

/// The default is the working tree with nothing selected.
#[derive(Clone, Debug)]
pub struct Request {
    pub paths: Paths,
    pub base: Option<Base>,
    /// Who chose the paths.
    pub source: SelectionSource,
    /// How the paths were derived, when the caller did not list them.
    pub how: Option<String>,
    /// Read this commit instead of the working tree.
    pub commit: Option<CommitId>,
    /// Name the inputs in the working tree that differ from this commit.
    pub pushed: Option<CommitId>,
    /// The branch to record. For the working tree, the default is the one checked out.
    pub branch: Option<String>,
    /// Obey the base's settings, so that a change cannot silence its own report.
    pub settings_from_base: bool,
    /// Where the packet will be written, which is never an input.
    pub output: Option<PathBuf>,
}

impl Request {
    /// `base` is the working tree's merge base with the revision that it is named after.
    pub fn since(base: Base) -> Self {
        Self {
            paths: Paths::ChangedSinceBase,
            how: Some(format!("the working tree against its merge base with {}", base.name)),
            base: Some(base),
            source: SelectionSource::Since,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug)]
pub enum Paths {
    /// Files and folders, in any order.
    Listed(Vec<RepoPath>),
    /// Whatever differs from the base; without one, every file.
    ChangedSinceBase,
}

/// The state before the change.
#[derive(Clone, Debug)]
pub struct Base {
    pub commit: CommitId,
    /// As the caller named it, such as `origin/main`.
    pub name: String,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            paths: Paths::Listed(Vec::new()),
            base: None,
            source: SelectionSource::Arguments,
            how: None,
            commit: None,
            pushed: None,
            branch: None,
            settings_from_base: false,
            output: None,
        }
    }
}
