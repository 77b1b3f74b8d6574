//! From the paths that were asked for to files, each with where it was found.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::Presence;
use super::tree::{Listing, ReadableTree};
use crate::git::TreeEntry;
use crate::path::RepoPath;
use crate::settings::Settings;

pub struct Selector<'a> {
    pub tree: &'a dyn ReadableTree,
    pub listing: &'a Listing,
    pub settings: &'a Settings,
    /// What the base holds at and below the paths.
    pub old: &'a BTreeMap<RepoPath, TreeEntry>,
}

impl Selector<'_> {
    pub fn select(&self, paths: &[RepoPath]) -> BTreeMap<RepoPath, Presence> {
        let mut selected = BTreeMap::new();
        for path in paths {
            let below = self.files_below(path);
            if below.is_empty() || self.listing.contains(path) || self.old.contains_key(path) {
                selected.insert(path.clone(), self.presence(path));
            }
            selected.extend(below.into_iter().map(|file| (file.clone(), self.presence(file))));
        }
        // The root of an empty project is no file.
        selected.remove("");
        selected
    }

    /// The files that a folder holds, or held at the base.
    fn files_below(&self, folder: &RepoPath) -> Vec<&RepoPath> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let old = self.old.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let old = old.map(|(path, _)| path).take_while(|path| path.starts_with(&prefix));
        let deleted = old.filter(|path| self.presence(path) == Presence::Deleted);
        self.listing.below(folder).iter().chain(deleted).collect()
    }

    fn presence(&self, path: &RepoPath) -> Presence {
        if self.listing.contains(path) {
            Presence::Present
        } else if self.settings.excludes(path) || self.listing.unscanned_around(path).is_some() {
            Presence::Outside
        } else if self.tree.has_ignored_file(path) {
            Presence::Present
        } else if self.old.contains_key(path) {
            Presence::Deleted
        } else {
            Presence::Missing
        }
    }
}
