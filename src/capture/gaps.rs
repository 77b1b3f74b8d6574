//! What capture itself could not see.

use std::collections::BTreeMap;

use super::Presence;
use super::tree::{Listing, Unread, Unscanned};
use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::settings::Settings;

/// A suggestion compares a path with every other, so a long list of missing paths gets only some.
const MOST_SUGGESTIONS: usize = 20;

type SelectedPaths = BTreeMap<RepoPath, Presence>;

/// A gap in what is known about `path` alone.
pub fn about(kind: GapKind, path: &RepoPath, reason: impl Into<String>) -> Gap {
    Gap::standing(kind, path, reason).bearing_on([path.clone()])
}

pub fn old_bytes(path: &RepoPath, reason: &Unread) -> Gap {
    about(GapKind::Repository, path, format!("counts as wholly changed: its old version {reason}"))
}

pub fn missing(selected: &SelectedPaths, listing: &Listing, has_base: bool) -> Vec<Gap> {
    let missing = selected.iter().filter(|(_, presence)| **presence == Presence::Missing);
    let gaps = missing.enumerate().map(|(earlier, (path, _))| {
        let place = if has_base { "in the tree or at the base" } else { "in the tree" };
        let meant = (earlier < MOST_SUGGESTIONS).then(|| nearest(path, &listing.files)).flatten();
        let advice = match meant {
            Some(meant) => format!("; did you mean {meant}?"),
            None if has_base => String::new(),
            None => "; if it was deleted, name a base that has it".to_owned(),
        };
        about(GapKind::MissingPath, path, format!("matches no file {place}{advice}"))
    });
    gaps.collect()
}

pub fn outside(path: &RepoPath, listing: &Listing, settings: &Settings) -> Gap {
    match listing.unscanned_around(path) {
        Some((place, reason)) if place == path => {
            about(GapKind::NotScanned, path, describe(reason))
        }
        Some((place, reason)) => {
            about(GapKind::NotScanned, path, format!("is in {place}, which {}", describe(reason)))
        }
        None if settings.excludes(path) => {
            about(GapKind::OutsideRoots, path, "is outside the roots, or excluded, by the settings")
        }
        None => about(GapKind::OutsideRoots, path, "is caveat's own output, which is never read"),
    }
}

/// Places that were not looked into, and other names by which the change could be imported.
pub fn unscanned(selected: &SelectedPaths, listing: &Listing, settings: &Settings) -> Vec<Gap> {
    let code = selected.iter().filter(|(path, presence)| {
        FileKind::of(path) == FileKind::Python
            && !matches!(presence, Presence::Missing | Presence::Outside)
    });
    let code: Vec<&RepoPath> = code.map(|(path, _)| path).collect();
    let on_code_under = |gap: Gap, folder: &str| {
        let changes = code.iter().filter(|path| path.is_under(folder)).map(|&path| path.clone());
        let changes: Vec<RepoPath> = changes.collect();
        (!changes.is_empty()).then(|| gap.bearing_on(changes))
    };
    let mut gaps = Vec::new();
    let mut sparse = Vec::new();
    for (place, reason) in &listing.unscanned {
        if settings.excludes(place) || selected.contains_key(place) {
            continue;
        }
        let gap = Gap::standing(GapKind::NotScanned, place, describe(reason));
        match reason {
            Unscanned::VirtualEnvironment => {}
            Unscanned::FolderLink if matches!(listing.links.get(place), Some(Some(_))) => {}
            Unscanned::Submodule | Unscanned::NestedRepository | Unscanned::FolderLink => {
                gaps.push(gap);
            }
            // Unlike another repository, these are the project's own code, where consumers live.
            Unscanned::Unreadable(_) => gaps.push(on_code_under(gap.clone(), "").unwrap_or(gap)),
            Unscanned::Sparse => sparse.push(gap),
        }
    }
    if let Some((first, others)) = sparse.split_first() {
        let mut gap = first.clone();
        if !others.is_empty() {
            let others = crate::words::some_of(others.iter().map(|gap| &gap.path), 5);
            gap.reason += &format!("; likewise {others}");
        }
        gaps.push(on_code_under(gap.clone(), "").unwrap_or(gap));
    }
    for (link, target) in &listing.links {
        let Some(target) = target.as_ref().filter(|_| !selected.contains_key(link)) else {
            continue;
        };
        let reason = format!("is a link to {target}; what uses that by this name is not followed");
        gaps.extend(on_code_under(Gap::standing(GapKind::NotScanned, link, reason), target));
    }
    gaps
}

fn describe(reason: &Unscanned) -> String {
    let what = match reason {
        Unscanned::Submodule => "is a submodule",
        Unscanned::NestedRepository => "is another git repository",
        Unscanned::VirtualEnvironment => "is a virtual environment",
        Unscanned::FolderLink => "is a link to a folder",
        Unscanned::Sparse => "is left out of this sparse checkout",
        Unscanned::Unreadable(error) => &format!("cannot be listed ({error})"),
    };
    format!("{what} and was not scanned")
}

/// The file or folder that `typed` most likely stands for.
fn nearest<'a>(typed: &RepoPath, files: &'a [RepoPath]) -> Option<&'a str> {
    let allowed = (typed.file_name().len() / 3).clamp(1, 2);
    let suffix = format!("/{typed}");
    let as_module = format!("/{}.py", typed.replace('.', "/"));
    let rank = |path: &'a str| {
        let is_slip = path.len().abs_diff(typed.len()) <= allowed
            && strsim::osa_distance(path, typed) <= allowed;
        let rank = if path.eq_ignore_ascii_case(typed) || path.ends_with(&suffix) {
            0
        } else if path.ends_with(&as_module) || path == &as_module[1..] {
            1
        } else if is_slip {
            2
        } else if path.rsplit('/').next() == Some(typed.file_name()) && !typed.ends_with("__.py") {
            3
        } else {
            return None;
        };
        Some((rank, strsim::osa_distance(path, typed), path))
    };
    let mut folders: Vec<&str> = files.iter().map(|file| crate::path::folder_of(file)).collect();
    folders.dedup();
    let folders = folders.into_iter().filter(|folder| !folder.is_empty());
    let (.., path) = files.iter().map(RepoPath::as_str).chain(folders).filter_map(rank).min()?;
    Some(path)
}
