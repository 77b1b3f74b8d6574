//! The Python that caveat puts on a command's `PYTHONPATH`, and the files it talks through.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::report::Report;
use crate::error::{Context, Result};
use crate::git::name_to_text;
use crate::path::RepoPath;

/// pytest finds the plugin as it finds an installed one. So a command that drops `PYTHONPATH`
/// loses the report, but is not broken by a plugin that it cannot import.
const FILES: [(&str, &str); 8] = [
    ("sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("caveat_tree.py", include_str!("python/caveat_tree.py")),
    ("caveat_report.py", include_str!("python/caveat_report.py")),
    ("caveat_pytest.py", include_str!("python/caveat_pytest.py")),
    ("caveat_unittest.py", include_str!("python/caveat_unittest.py")),
    (
        "caveat_probe-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: caveat-probe\nVersion: 1\n",
    ),
    ("caveat_probe-1.dist-info/entry_points.txt", "[pytest11]\ncaveat_pytest = caveat_pytest\n"),
    ("events", ""),
];

pub struct Probe {
    pub path: PathBuf,
    _folder: TempDir,
    events: File,
    /// The start of a line that is still being written.
    unread: Vec<u8>,
}

impl Probe {
    pub fn new() -> Result<Self> {
        let (folder, path) = super::site::scratch()?;
        let write = || -> io::Result<File> {
            fs::create_dir(path.join("caveat_probe-1.dist-info"))?;
            FILES.iter().try_for_each(|(name, text)| fs::write(path.join(name), text))?;
            File::open(path.join("events"))
        };
        let events = write().context("cannot write to the temporary folder")?;
        Ok(Self { path, _folder: folder, events, unread: Vec::new() })
    }

    /// Leaves a list for `caveat_tree.listed`.
    pub fn leave(&self, name: &str, list: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
        let mut bytes = Vec::new();
        for entry in list {
            bytes.extend(entry.as_ref().as_os_str().as_bytes());
            bytes.push(0);
        }
        fs::write(self.path.join(name), bytes).context("cannot write to the temporary folder")
    }

    /// Makes stand-ins for `programs` that restore `PYTHONPATH`, and gives their folder.
    pub fn stand_in_for<'a>(&self, mut programs: impl Iterator<Item = &'a str>) -> Result<PathBuf> {
        let folder = self.path.join("bin");
        let write = |program| {
            fs::write(folder.join(program), include_str!("stand_in.sh"))?;
            fs::set_permissions(folder.join(program), fs::Permissions::from_mode(0o700))
        };
        let written = fs::create_dir(&folder).and_then(|()| programs.try_for_each(write));
        written.context("cannot write to the temporary folder")?;
        Ok(folder)
    }

    /// Adds the events that have come since the last call.
    pub fn read_into(&mut self, report: &mut Report) {
        let _ = self.events.read_to_end(&mut self.unread);
        let whole = memchr::memrchr(b'\n', &self.unread).map_or(0, |end| end + 1);
        let lines = self.unread[..whole].split(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| report.add(it));
        self.unread.drain(..whole);
    }

    /// What was looked for in a copy, and is only in the working tree.
    pub fn absent(&self) -> Vec<RepoPath> {
        let list = fs::read(self.path.join("absent")).unwrap_or_default();
        let names = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        names.filter_map(|name| RepoPath::new(&name_to_text(name))).collect()
    }
}
