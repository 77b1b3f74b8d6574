//! Temporary folders that do not outlast the next run, even if this one is killed.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Once;

use tempfile::TempDir;

use crate::error::{Context, Result};

const PREFIX: &str = "caveat-";
/// Made once the folder is locked, so a folder that has it and is not locked was left behind.
const MARK: &str = ".caveat-scratch";

pub struct Scratch {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    _folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        sweep();
        let make = || -> io::Result<Self> {
            let folder = TempDir::with_prefix(PREFIX)?;
            let path = folder.path().canonicalize()?;
            let lock = File::open(&path)?;
            // Where nothing can be locked, nothing is swept.
            if lock.lock().is_ok() {
                File::create(path.join(MARK))?;
            }
            Ok(Self { path, _folder: folder, _lock: lock })
        };
        make().context("cannot make a temporary folder")
    }
}

/// Removes the folders of this user's runs that were killed.
fn sweep() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let user = rustix::process::geteuid().as_raw();
        for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user)
                && entry.path().join(MARK).exists()
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    });
}
