//! The output of each command, kept under git's directory.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Secrets;
use crate::capture::Workspace;
use crate::error::{Context, Result};
use crate::render::unstyled;
use crate::words::shortened;

/// How many verifications keep their logs.
const MOST: usize = 20;
/// How much of the end of a log is searched for the reason of a failure, and how much is quoted.
const TAIL_BYTES: i64 = 4096;
const MOST_REASON_CHARS: usize = 200;

pub struct Logs<'a> {
    workspace: &'a Workspace,
    secrets: &'a Secrets,
    /// The folder, made when the first command runs, and how many logs it has.
    written: Mutex<(Option<PathBuf>, usize)>,
}

/// It is redacted once its command has ended, as people attach logs and CI uploads them.
pub struct Log<'a> {
    pub path: PathBuf,
    /// Its path as the packet cites it.
    pub cited: PathBuf,
    file: File,
    secrets: &'a Secrets,
}

impl<'a> Logs<'a> {
    pub fn new(workspace: &'a Workspace, secrets: &'a Secrets) -> Self {
        Self { workspace, secrets, written: Mutex::default() }
    }

    pub fn create(&self, name: &str) -> Result<Log<'a>> {
        let (folder, written) = &mut *self.written.lock().expect("no thread panicked");
        let folder = match folder {
            Some(folder) => folder,
            None => folder.insert(new_folder(self.workspace)?),
        };
        *written += 1;
        let path = folder.join(format!("{written}-{name}.log"));
        let file = OpenOptions::new().create(true).append(true).open(&path);
        let file = file.context(format!("cannot write {}", path.display()))?;
        let cited = path.strip_prefix(&self.workspace.root).unwrap_or(&path).to_owned();
        Ok(Log { path, cited, file, secrets: self.secrets })
    }
}

impl Log<'_> {
    pub fn stream(&self) -> Result<File> {
        self.file.try_clone().context("cannot open the log")
    }

    pub fn note(&mut self, words: &str) {
        let _ = writeln!(self.file, "caveat: {words}");
    }

    /// The line that most likely says why the command gave up.
    pub fn last_words(&self) -> String {
        let mut tail = Vec::new();
        if let Ok(mut file) = File::open(&self.path) {
            let _ = file.seek(SeekFrom::End(-TAIL_BYTES));
            let _ = file.read_to_end(&mut tail);
        }
        let tail = unstyled(&String::from_utf8_lossy(&tail));
        let lines = || tail.lines().map(str::trim).filter(|line| !line.is_empty());
        let error = lines().rfind(|line| line.to_lowercase().contains("error:"));
        let reason = error.or_else(|| lines().next_back()).unwrap_or("it said nothing");
        shortened(reason, MOST_REASON_CHARS)
    }
}

impl Drop for Log<'_> {
    fn drop(&mut self) {
        if let Some(redacted) =
            fs::read(&self.path).ok().and_then(|it| self.secrets.redact_bytes(&it))
        {
            let _ = fs::write(&self.path, redacted);
        }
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
