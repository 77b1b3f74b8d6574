//! Reads the files of a commit.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Input;
use super::tree::{Content, Contents, Listing, ReadableTree, Unread, Unscanned};
use crate::error::Result;
use crate::git::{CommitId, EntryKind, Objects, Repository, TreeEntry, name_to_text};
use crate::path::RepoPath;
use crate::settings::Settings;

/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

pub struct CommitTree<'a> {
    repository: &'a Repository,
    commit: CommitId,
}

impl<'a> CommitTree<'a> {
    pub fn open(repository: &'a Repository, commit: CommitId) -> Self {
        Self { repository, commit }
    }

    /// The entries at or below `paths`.
    pub fn entries(&self, paths: &[RepoPath]) -> Result<BTreeMap<RepoPath, TreeEntry>> {
        self.repository.entries(self.commit, paths)
    }

    fn content(
        &self,
        objects: &Objects,
        path: &RepoPath,
        entry: &TreeEntry,
        limit: u64,
    ) -> Content {
        let entry = match entry.kind {
            EntryKind::File | EntryKind::Executable => *entry,
            EntryKind::Link => {
                let target = self.follow(objects, path)?.1.ok_or(Unread::NotAFile)?;
                self.repository.fetch_missing([&target]);
                target
            }
            EntryKind::Submodule => return Err(Unread::NotAFile),
        };
        if objects.size(&entry).ok_or(Unread::NotInClone)? > limit {
            return Err(Unread::TooLarge(limit));
        }
        objects.bytes(&entry).map(Input::new).ok_or(Unread::NotInClone)
    }

    /// Where `link` leads, with the entry there unless that is a folder.
    fn follow(
        &self,
        objects: &Objects,
        link: &RepoPath,
    ) -> Result<(RepoPath, Option<TreeEntry>), Unread> {
        let mut path = link.clone();
        for _ in 0..MOST_LINKS {
            let entries = self.repository.entries(self.commit, [&path]).unwrap_or_default();
            self.repository.fetch_missing(entries.get(&path).filter(|entry| entry.is_link()));
            match entries.get(&path) {
                Some(entry) if entry.kind == EntryKind::Link => {
                    let target = objects.bytes(entry).ok_or(Unread::NotInClone)?;
                    path = path.folder().join(&name_to_text(&target)).ok_or(Unread::LinkLeaves)?;
                }
                None if entries.is_empty() => break,
                entry => return Ok((path, entry.copied())),
            }
        }
        Err(Unread::LinkBroken)
    }
}

impl ReadableTree for CommitTree<'_> {
    fn list(&self, settings: &Settings) -> Result<Listing> {
        let entries = self.entries(&[RepoPath::root()])?;
        self.repository.fetch_missing(entries.values().filter(|entry| entry.is_link()));
        let objects = self.repository.objects();
        let mut listing = Listing::default();
        let markers = entries.keys().filter(|path| path.ends_with("/pyvenv.cfg"));
        listing
            .unscanned
            .extend(markers.map(|path| (path.folder(), Unscanned::VirtualEnvironment)));
        for (path, entry) in entries {
            if listing.unscanned_around(&path).is_some() {
                continue;
            }
            match entry.kind {
                EntryKind::Submodule => _ = listing.unscanned.insert(path, Unscanned::Submodule),
                _ if settings.excludes(&path) => {}
                EntryKind::File | EntryKind::Executable => listing.files.push(path),
                EntryKind::Link => {
                    let target = self.follow(&objects, &path).ok();
                    match target {
                        Some((_, None)) => {
                            listing.unscanned.insert(path.clone(), Unscanned::FolderLink);
                        }
                        Some((_, Some(_))) | None => listing.files.push(path.clone()),
                    }
                    listing.links.insert(path, target.map(|(target, _)| target));
                }
            }
        }
        listing.check_size(settings)?;
        Ok(listing)
    }

    fn read(&self, paths: &[RepoPath], limit: u64) -> Result<Vec<Content>> {
        let entries = self.entries(paths)?;
        self.repository.fetch_missing(paths.iter().filter_map(|path| entries.get(path)));
        let read = |objects: &mut Objects, path| {
            self.content(objects, path, entries.get(path).ok_or(Unread::Absent)?, limit)
        };
        Ok(paths.par_iter().map_init(|| self.repository.objects(), read).collect())
    }

    fn has_ignored_file(&self, _: &RepoPath) -> bool {
        false
    }

    fn changed_since(&self, commit: CommitId, _: &Listing, _: &Contents) -> Result<Vec<RepoPath>> {
        self.repository.changed_paths(Some(commit), self.commit)
    }
}
