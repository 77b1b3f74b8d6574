//! What the working tree and a commit have in common: they can be listed and read.

use std::collections::BTreeMap;
use std::fmt;

use super::Input;
use crate::error::{Failure, Result};
use crate::git::CommitId;
use crate::path::RepoPath;
use crate::settings::Settings;

pub trait ReadableTree: Sync {
    fn list(&self, settings: &Settings) -> Result<Listing>;

    /// Reads files of at most `limit` bytes, in parallel, following links that stay in the tree.
    fn read(&self, paths: &[RepoPath], limit: u64) -> Result<Vec<Content>>;

    /// Whether there is a file at `path`, although it is not listed.
    fn has_ignored_file(&self, path: &RepoPath) -> bool;

    /// The paths that differ from `commit`, excluded ones too.
    fn changed_since(
        &self,
        commit: CommitId,
        listing: &Listing,
        contents: &Contents,
    ) -> Result<Vec<RepoPath>>;
}

#[derive(Default)]
pub struct Listing {
    /// Sorted, without those that the settings exclude.
    pub files: Vec<RepoPath>,
    /// The files that are links, each with its target if that is in the tree.
    pub links: BTreeMap<RepoPath, Option<RepoPath>>,
    /// What was not looked into.
    pub unscanned: BTreeMap<RepoPath, Unscanned>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unscanned {
    Submodule,
    NestedRepository,
    VirtualEnvironment,
    /// A link to a folder, which is scanned under its own name if it is in the tree.
    FolderLink,
    /// A file or folder that a sparse checkout leaves out.
    Sparse,
    Unreadable(String),
}

pub type Content = Result<Input, Unread>;
pub type Contents = BTreeMap<RepoPath, Content>;

/// Why a file is not an input. Displayed as words that follow its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    Absent,
    /// This command's output.
    Output,
    TooLarge(u64),
    NotAFile,
    LinkLeaves,
    LinkBroken,
    NotInClone,
    InLfs,
    Failed(String),
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("does not exist"),
            Self::Output => f.write_str("is where this command writes"),
            Self::TooLarge(limit) => {
                write!(f, "is over the limit of {limit} bytes (setting `limits.source-bytes`)")
            }
            Self::NotAFile => f.write_str("is not a regular file"),
            Self::LinkLeaves => f.write_str("is a link that leads outside the project"),
            Self::LinkBroken => f.write_str("is a link that leads to no file"),
            Self::NotInClone => f.write_str("is not in this clone"),
            Self::InLfs => f.write_str("is kept in Git LFS"),
            Self::Failed(error) => write!(f, "cannot be read: {error}"),
        }
    }
}

impl Listing {
    pub fn contains(&self, path: &RepoPath) -> bool {
        self.files.binary_search(path).is_ok()
    }

    pub fn below(&self, folder: &RepoPath) -> &[RepoPath] {
        if folder.is_empty() {
            return &self.files;
        }
        let prefix = format!("{folder}/");
        let rest = &self.files[self.files.partition_point(|path| **path < *prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(&prefix))]
    }

    /// The unscanned place that is or holds `path`.
    pub fn unscanned_around(&self, path: &RepoPath) -> Option<(&RepoPath, &Unscanned)> {
        let mut places = std::iter::once(path.as_str()).chain(path.ancestors());
        places.find_map(|place| self.unscanned.get_key_value(place))
    }

    pub fn check_size(&self, settings: &Settings) -> Result<()> {
        let limit = settings.limits.files;
        if self.files.len() <= limit {
            return Ok(());
        }
        Err(Failure::input(format!("the tree has more than {limit} files"))
            .hint("leave some out with the setting `exclude`, or raise `limits.files`"))
    }
}
