//! The output of each command, kept under git's directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::capture::Workspace;
use crate::error::{Context, Result};

/// How many verifications keep their logs.
const MOST: usize = 20;

pub struct Logs<'a> {
    workspace: &'a Workspace,
    /// Made when the first command runs.
    folder: Option<PathBuf>,
    written: usize,
}

impl<'a> Logs<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, folder: None, written: 0 }
    }

    /// A new log, and its path as the packet cites it.
    pub fn create(&mut self, name: &str) -> Result<(File, PathBuf)> {
        let folder = match &self.folder {
            Some(folder) => folder,
            None => self.folder.insert(new_folder(self.workspace)?),
        };
        self.written += 1;
        let path = folder.join(format!("{}-{name}.log", self.written));
        let file = File::create(&path).context(format!("cannot write {}", path.display()))?;
        Ok((file, path.strip_prefix(&self.workspace.root).unwrap_or(&path).to_owned()))
    }
}

fn new_folder(workspace: &Workspace) -> Result<PathBuf> {
    let store = workspace.repository.as_ref().map(|repository| repository.store_dir());
    match store.and_then(|store| numbered_folder(&store.join("logs"))) {
        Some(folder) => Ok(folder),
        None => Ok(tempfile::TempDir::with_prefix("caveat-logs-")
            .context("cannot make a folder for the logs")?
            .keep()),
    }
}

/// Makes the next folder in `parent`, and drops the oldest.
fn numbered_folder(parent: &Path) -> Option<PathBuf> {
    fs::create_dir_all(parent).ok()?;
    let entries = fs::read_dir(parent).ok()?.flatten();
    let mut numbers: Vec<u32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    numbers.sort_unstable();
    for old in numbers.iter().rev().skip(MOST - 1) {
        let _ = fs::remove_dir_all(parent.join(old.to_string()));
    }
    // Another caveat may take a number first.
    let last = u64::from(numbers.last().copied().unwrap_or(0));
    let mut next = (last + 1..last + 10).map(|number| parent.join(number.to_string()));
    next.find(|folder| fs::create_dir(folder).is_ok())
}
