//! The files that git ignores and tests may need: a `.env`, a `_version.py`, a local database.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use walkdir::{DirEntry, WalkDir};

use crate::capture::Workspace;
use crate::text::decode;

/// Tools make these anew, and those of the working tree would be of the wrong code.
const CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".git",
];
/// What is larger than this is linked, and so can only be read.
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES_OF_A_FOLDER: usize = 2000;

pub struct Ignored {
    root: PathBuf,
    /// Files and whole folders, from the root, as they were before any test ran.
    paths: Vec<PathBuf>,
    /// For each of them, once a copy is needed.
    ways: OnceLock<Vec<Way>>,
}

#[derive(Clone, Copy)]
enum Way {
    Copied,
    Linked,
    LeftOut,
}

impl Ignored {
    pub fn find(workspace: &Workspace) -> Self {
        let mut paths = workspace.repository.iter().flat_map(|it| it.ignored()).collect::<Vec<_>>();
        paths.retain(|path| !path.iter().any(|name| CACHES.iter().any(|cache| name == *cache)));
        Self { root: workspace.root.clone(), paths, ways: OnceLock::new() }
    }

    /// The names and values in each `.env`, `.env.local`, `prod.env`, `.envrc` and the like.
    pub fn variables(&self) -> Vec<(String, String)> {
        let near = self.paths.iter().flat_map(|it| {
            WalkDir::new(self.root.join(it)).max_depth(2).into_iter().take(MOST_FILES_OF_A_FOLDER)
        });
        // One that nobody has thought to ignore is no less secret.
        let files = near.chain(WalkDir::new(self.root.join(".env"))).flatten().filter(|entry| {
            let name = entry.file_name().to_string_lossy();
            (name.starts_with(".env") || name.ends_with(".env") || name == ".flaskenv")
                && entry.path().is_file()
        });
        let texts =
            files.filter_map(|file| Some(decode(&fs::read(file.path()).ok()?).into_owned()));
        let variables = |text: String| {
            // Loaders disagree on spaces, quotes and `$`, so each line also counts as it stands.
            let plain = text.lines().filter_map(|line| line.split_once('='));
            let plain = plain.map(|(name, value)| {
                let name = name.split_whitespace().next_back().unwrap_or_default();
                (name.to_owned(), value.trim().trim_matches(['"', '\'']).to_owned())
            });
            Vec::from_iter(dotenvy::from_read_iter(text.as_bytes()).flatten().chain(plain))
        };
        texts.flat_map(variables).collect()
    }

    /// Gives the copy at `root` those that it lacks, and says which they were.
    pub fn lend(&self, root: &Path) -> io::Result<Vec<PathBuf>> {
        let mut lent = Vec::new();
        for (path, way) in self.paths.iter().zip(self.ways.get_or_init(|| self.choose_ways())) {
            let (from, to) = (self.root.join(path), root.join(path));
            let is_blocked = to.symlink_metadata().is_ok()
                || is_behind_link(root, &to)
                || to.ancestors().any(Path::is_file);
            match way {
                Way::LeftOut => continue,
                _ if is_blocked => continue,
                Way::Copied if copy_all(&from, &to).is_ok() => {}
                // What cannot be read whole is linked too.
                Way::Copied | Way::Linked => {
                    remove_any(&to);
                    fs::create_dir_all(to.parent().unwrap_or(root))?;
                    symlink(from, to)?;
                }
            }
            lent.push(path.clone());
        }
        Ok(lent)
    }

    fn choose_ways(&self) -> Vec<Way> {
        let mut room = MOST_BYTES;
        let way = |path: &PathBuf| {
            let place = self.root.join(path);
            let entries = Vec::from_iter(walk(&place).flatten().take(MOST_FILES_OF_A_FOLDER + 1));
            let bytes: u64 = entries.iter().filter_map(|it| Some(it.metadata().ok()?.len())).sum();
            let leads_out = place.is_symlink()
                && !place.canonicalize().is_ok_and(|it| it.starts_with(&self.root));
            let is_bare = entries.iter().all(|it| it.file_type().is_dir());
            if is_bare && entries.iter().any(|it| it.path().join("__pycache__").exists()) {
                // A package that is gone leaves its folders behind, and they could be imported.
                Way::LeftOut
            } else if entries.len() > MOST_FILES_OF_A_FOLDER
                || bytes > room
                || leads_out
                || place.join("pyvenv.cfg").exists()
            {
                Way::Linked
            } else {
                room -= bytes;
                Way::Copied
            }
        };
        self.paths.iter().map(way).collect()
    }
}

fn walk(place: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let is_cache = |entry: &DirEntry| CACHES.iter().any(|cache| entry.file_name() == *cache);
    WalkDir::new(place).follow_root_links(false).into_iter().filter_entry(move |it| !is_cache(it))
}

/// Copies a file, a link or a folder, less its caches.
pub fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    for entry in walk(from) {
        let entry = entry?;
        let rest = entry.path().strip_prefix(from).unwrap_or(entry.path());
        let place = if entry.depth() == 0 { to.to_owned() } else { to.join(rest) };
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(place)?,
            kind if kind.is_file() => _ = fs::copy(entry.path(), place)?,
            kind if kind.is_symlink() => symlink(entry.path().read_link()?, place)?,
            _ => symlink(entry.path(), place)?,
        }
    }
    Ok(())
}

/// A link could lead out of the copy.
pub fn is_behind_link(root: &Path, place: &Path) -> bool {
    place.ancestors().skip(1).take_while(|it| *it != root).any(Path::is_symlink)
}

pub fn remove_any(place: &Path) {
    let _ = fs::remove_file(place).or_else(|_| fs::remove_dir_all(place));
}
