//! Lists the working tree as git sees it, a level of folders at a time.
//!
//! A folder's entries say what kind each is, so no file is examined, and only the few that are not
//! tracked are matched against ignore rules.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;

use rayon::prelude::*;

use super::Workspace;
use super::tree::{Listing, Unscanned};
use crate::error::{Failure, Result};
use crate::git::{Ignores, Index, name_on_disk, name_to_text};
use crate::path::RepoPath;
use crate::project::is_input;
use crate::settings::Settings;

pub fn walk(workspace: &Workspace, settings: &Settings) -> Result<Listing> {
    let index = match &workspace.repository {
        Some(repository) => repository.index()?,
        None => Index::empty(),
    };
    let mut ignores = match &workspace.repository {
        Some(repository) => repository.ignores(&index)?,
        None => Ignores::without_repository(&workspace.root),
    };
    let mut listing = Listing::default();
    listing.unscanned.extend(index.submodules().map(|path| (path, Unscanned::Submodule)));
    let mut level = vec![RepoPath::root()];
    while !level.is_empty() {
        let read = |folder| (read_folder(workspace, &index, settings, &folder), folder);
        let folders: Vec<_> = level.par_drain(..).map(read).collect();
        for (children, folder) in folders {
            let children = match children {
                Ok(children) => children,
                Err(Unscanned::Unreadable(error)) if folder.is_empty() => {
                    return Err(Failure::input(format!("cannot list the project: {error}")));
                }
                Err(reason) => {
                    listing.unscanned.insert(folder, reason);
                    continue;
                }
            };
            for Child { path, kind, is_tracked } in children {
                if !is_tracked && ignores.matches(&path, kind == ChildKind::Folder) {
                    continue;
                }
                match kind {
                    ChildKind::File => listing.files.push(path),
                    ChildKind::Link => add_link(workspace, &mut listing, path),
                    ChildKind::Folder if listing.unscanned.contains_key(&path) => {}
                    ChildKind::Folder => level.push(path),
                }
            }
        }
        listing.check_size(settings)?;
    }
    listing.files.par_sort();
    add_sparse(workspace, &index, &mut listing);
    Ok(listing)
}

struct Child {
    path: RepoPath,
    kind: ChildKind,
    /// For a folder: whether anything below it is.
    is_tracked: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ChildKind {
    File,
    Link,
    Folder,
}

fn read_folder(
    workspace: &Workspace,
    index: &Index,
    settings: &Settings,
    folder: &RepoPath,
) -> Result<Vec<Child>, Unscanned> {
    let unreadable = |error: io::Error| Unscanned::Unreadable(error.kind().to_string());
    let tracked = index.below(folder);
    let is_foreign = !folder.is_empty() && tracked.is_empty();
    let mut children = Vec::new();
    for entry in fs::read_dir(workspace.root.join(name_on_disk(folder))).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name();
        let name = name_to_text(name.as_bytes());
        let (Some(path), Ok(file_type)) = (folder.join(&name), entry.file_type()) else { continue };
        if name == ".git" {
            if is_foreign {
                return Err(Unscanned::NestedRepository);
            }
            continue;
        }
        // Whoever read these rules from a pipe would wait for ever, as git does.
        if matches!(&*name, ".gitignore" | ".gitattributes") && file_type.is_fifo() {
            return Err(Unscanned::Unreadable(format!("{name} is a pipe")));
        }
        let marks_environment = matches!(&*name, "pyvenv.cfg" | "conda-meta");
        // An environment that was made on top of tracked sources does not hide them.
        if marks_environment && !folder.is_empty() && (is_foreign || tracked.contains(&path)) {
            return Err(Unscanned::VirtualEnvironment);
        }
        if file_type.is_dir() {
            let is_tracked = !tracked.below(&path).is_empty();
            if is_tracked || !matches!(&*name, "__pycache__" | "site-packages") {
                children.push(Child { path, kind: ChildKind::Folder, is_tracked });
            }
        } else if !settings.excludes(&path) {
            let is_tracked = tracked.contains(&path);
            if file_type.is_symlink() {
                children.push(Child { path, kind: ChildKind::Link, is_tracked });
            } else if file_type.is_file() || is_tracked || is_input(&path) {
                // A pipe or a socket with an input's name is listed, to be reported as unreadable.
                children.push(Child { path, kind: ChildKind::File, is_tracked });
            }
        }
    }
    children.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    Ok(children)
}

fn add_link(workspace: &Workspace, listing: &mut Listing, path: RepoPath) {
    let target = workspace.root.join(name_on_disk(&path)).canonicalize().ok();
    if target.as_ref().is_some_and(|target| target.is_dir()) {
        listing.unscanned.insert(path.clone(), Unscanned::FolderLink);
    } else {
        listing.files.push(path.clone());
    }
    listing.links.insert(path, target.and_then(|target| workspace.name_of(&target)));
}

fn add_sparse(workspace: &Workspace, index: &Index, listing: &mut Listing) {
    for path in index.skipped() {
        if listing.contains(&path) || listing.unscanned_around(&path).is_some() {
            continue;
        }
        let is_absent = |place: &&str| !workspace.root.join(name_on_disk(place)).exists();
        let places = std::iter::once(path.as_str()).chain(path.ancestors());
        if let Some(top) = places.take_while(is_absent).last().and_then(RepoPath::new) {
            listing.unscanned.insert(top, Unscanned::Sparse);
        }
    }
}
