//! The files of a commit.

use std::collections::{BTreeMap, BTreeSet};

use gix::ObjectId;
use gix::objs::tree::EntryKind as Mode;
use rustc_hash::FxHashSet;

use super::{CommitId, GitContext, Repository, name_to_text};
use crate::error::{Failure, Result};
use crate::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub kind: EntryKind,
    pub(super) id: ObjectId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    /// Its bytes are the path that it points at.
    Link,
    Submodule,
}

impl TreeEntry {
    pub fn is_link(&self) -> bool {
        self.kind == EntryKind::Link
    }
}

impl Repository {
    /// The entries of `commit` that are at or below any of `paths`. The root gives them all.
    pub fn entries<'a>(
        &self,
        commit: CommitId,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<BTreeMap<RepoPath, TreeEntry>> {
        let (mut wanted, mut above) = (FxHashSet::default(), FxHashSet::default());
        for path in paths {
            wanted.insert(path.as_str());
            above.extend(path.ancestors());
        }
        let objects = self.objects();
        let mut entries = Vec::new();
        let mut folders = vec![(RepoPath::root(), self.tree_of(commit)?, wanted.contains(""))];
        while let Some((folder, tree, is_wanted)) = folders.pop() {
            for (path, child) in objects.children(&folder, tree)? {
                let is_wanted = is_wanted || wanted.contains(path.as_str());
                match child {
                    TreeChild::Folder(tree) if is_wanted || above.contains(path.as_str()) => {
                        folders.push((path, tree, is_wanted));
                    }
                    TreeChild::Entry(entry) if is_wanted => entries.push((path, entry)),
                    TreeChild::Folder(_) | TreeChild::Entry(_) => {}
                }
            }
        }
        Ok(entries.into_iter().collect())
    }

    /// The paths that differ between two commits, sorted. A rename is both of its paths, and
    /// without `old` every path is new.
    pub fn changed_paths(&self, old: Option<CommitId>, new: CommitId) -> Result<Vec<RepoPath>> {
        let objects = self.objects();
        let old = old.map(|old| self.tree_of(old)).transpose()?;
        let mut changed = BTreeSet::new();
        let mut folders = vec![(RepoPath::root(), [old, Some(self.tree_of(new)?)])];
        while let Some((folder, trees)) = folders.pop() {
            let mut pairs: BTreeMap<RepoPath, [Option<TreeChild>; 2]> = BTreeMap::new();
            for (side, tree) in trees.into_iter().enumerate() {
                let Some(tree) = tree else { continue };
                for (path, child) in objects.children(&folder, tree)? {
                    pairs.entry(path).or_default()[side] = Some(child);
                }
            }
            for (path, pair) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
                if pair.iter().any(|child| matches!(child, Some(TreeChild::Entry(_)))) {
                    changed.insert(path.clone());
                }
                let trees = pair.map(|child| match child? {
                    TreeChild::Folder(tree) => Some(tree),
                    TreeChild::Entry(_) => None,
                });
                folders.push((path, trees));
            }
        }
        Ok(changed.into_iter().collect())
    }

    /// The bytes of a file as `commit` holds them, or `None` if it has no such file.
    pub fn file_at(&self, commit: CommitId, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        let entries = self.entries(commit, [path])?;
        let entry = entries.get(path).filter(|entry| entry.kind != EntryKind::Submodule);
        let Some(entry) = entry else { return Ok(None) };
        self.fetch_missing([entry]);
        let bytes = self.objects().bytes(entry).ok_or_else(|| {
            Failure::input(format!("`{path}` at {} is not in this clone", commit.short()))
        })?;
        Ok(Some(bytes))
    }

    pub fn objects(&self) -> Objects {
        Objects(self.gix())
    }

    /// A folder that is fetched brings the folders below it.
    fn tree_of(&self, commit: CommitId) -> Result<ObjectId> {
        let gix = self.gix();
        let tree = gix.find_commit(commit.0).and_then(|commit| commit.tree_id());
        let tree = tree.reading(format_args!("cannot read commit {}", commit.short()))?.detach();
        self.fetch_objects([tree]);
        Ok(tree)
    }
}

/// Reads objects on one thread. It never fetches, so what a partial clone lacks is `None` until
/// [`Repository::fetch_missing`] has got it.
pub struct Objects(gix::Repository);

#[derive(Clone, Copy, PartialEq)]
enum TreeChild {
    Folder(ObjectId),
    Entry(TreeEntry),
}

impl Objects {
    pub fn size(&self, entry: &TreeEntry) -> Option<u64> {
        Some(self.0.find_header(entry.id).ok()?.size())
    }

    pub fn bytes(&self, entry: &TreeEntry) -> Option<Vec<u8>> {
        // The copy is of the right size, and gix keeps its buffer for the next object.
        Some(self.0.find_blob(entry.id).ok()?.data.clone())
    }

    fn children(&self, folder: &RepoPath, tree: ObjectId) -> Result<Vec<(RepoPath, TreeChild)>> {
        let unreadable = |error| {
            super::failure(format_args!("cannot read the folder `{folder}/` from git"), &error)
                .hint("if this is a partial clone, see that `git fetch` works")
        };
        let tree = self.0.find_tree(tree).map_err(unreadable)?;
        let tree = tree.decode().map_err(unreadable)?;
        let children = tree.entries.iter().filter_map(|entry| {
            // git checks out no such names, which could stand for a path somewhere else.
            if entry.filename.contains(&b'/') || matches!(&**entry.filename, b"" | b"." | b"..") {
                return None;
            }
            let id = entry.oid.to_owned();
            let child = match entry.mode.kind() {
                Mode::Tree => TreeChild::Folder(id),
                Mode::Blob => TreeChild::Entry(TreeEntry { kind: EntryKind::File, id }),
                Mode::BlobExecutable => {
                    TreeChild::Entry(TreeEntry { kind: EntryKind::Executable, id })
                }
                Mode::Link => TreeChild::Entry(TreeEntry { kind: EntryKind::Link, id }),
                Mode::Commit => TreeChild::Entry(TreeEntry { kind: EntryKind::Submodule, id }),
            };
            Some((folder.join(&name_to_text(entry.filename))?, child))
        });
        Ok(children.collect())
    }
}
