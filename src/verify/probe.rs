//! The Python that caveat puts on a command's `PYTHONPATH`, and the files it talks through.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::report::RunReport;
use super::{Observer, RunnerSelection, Scratch};
use crate::error::{Context, Result};
use crate::git::name_to_text;
use crate::path::RepoPath;

/// pytest finds the plugin as it finds an installed one. So a command that drops `PYTHONPATH`
/// loses the report, but is not broken by a plugin that it cannot import.
const FILES: [(&str, &str); 17] = [
    ("sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("caveat_tree.py", include_str!("python/caveat_tree.py")),
    ("caveat_report.py", include_str!("python/caveat_report.py")),
    ("caveat_pytest.py", include_str!("python/caveat_pytest.py")),
    ("caveat_unittest.py", include_str!("python/caveat_unittest.py")),
    ("caveat_observers.py", include_str!("python/caveat_observers.py")),
    ("caveat_pytest_spans.py", include_str!("python/caveat_pytest_spans.py")),
    ("caveat_unittest_spans.py", include_str!("python/caveat_unittest_spans.py")),
    // All of the package, as it hides one that is installed.
    ("pytest_caveat/__init__.py", include_str!("python/pytest_caveat/__init__.py")),
    ("pytest_caveat/items.py", include_str!("python/pytest_caveat/items.py")),
    ("pytest_caveat/paths.py", include_str!("python/pytest_caveat/paths.py")),
    ("pytest_caveat/plugin.py", include_str!("python/pytest_caveat/plugin.py")),
    ("pytest_caveat/selection.py", include_str!("python/pytest_caveat/selection.py")),
    ("pytest_caveat/since.py", include_str!("python/pytest_caveat/since.py")),
    (
        "caveat_probe-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: caveat-probe\nVersion: 1\n",
    ),
    ("caveat_probe-1.dist-info/entry_points.txt", "[pytest11]\ncaveat_pytest = caveat_pytest\n"),
    ("events", ""),
];

const WRITING: &str = "cannot write to the temporary folder";

pub struct Probe {
    scratch: Scratch,
    events: File,
    /// The start of a line that is still being written.
    unread: Vec<u8>,
}

impl Probe {
    pub fn new(observers: &[Observer]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let write = |name: &str, text: &str| {
            let path = scratch.path.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, text))
        };
        let write_all = || -> io::Result<File> {
            FILES.iter().try_for_each(|(name, text)| write(name, text))?;
            observers.iter().try_for_each(|it| write(&format!("{}.py", it.module), it.source))?;
            File::open(scratch.path.join("events"))
        };
        let probe = Self { events: write_all().context(WRITING)?, scratch, unread: Vec::new() };
        probe.leave(
            "observers",
            observers.iter().flat_map(|it| [it.module.as_ref(), &*it.folder]),
        )?;
        Ok(probe)
    }

    pub fn path(&self) -> &Path {
        &self.scratch.path
    }

    pub fn leave(&self, name: &str, list: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
        write_list(&self.path().join(name), list)
    }

    /// Tells `caveat_report` which tests to run, or without a selection to run them all.
    pub fn ask(&self, selection: Option<RunnerSelection<'_>>, must_finish: bool) -> Result<()> {
        let selection = serde_json::to_string(&selection).context(WRITING)?;
        let asked = format!(r#"{{"selection": {selection}, "must_finish": {must_finish}}}"#);
        fs::write(self.path().join("asked"), asked).context(WRITING)
    }

    /// Makes stand-ins for `programs` that restore `PYTHONPATH`, and gives their folder.
    pub fn stand_in_for<'a>(&self, mut programs: impl Iterator<Item = &'a str>) -> Result<PathBuf> {
        let folder = self.path().join("bin");
        let write = |program| {
            fs::write(folder.join(program), include_str!("stand_in.sh"))?;
            fs::set_permissions(folder.join(program), fs::Permissions::from_mode(0o700))
        };
        let written = fs::create_dir(&folder).and_then(|()| programs.try_for_each(write));
        written.context(WRITING)?;
        Ok(folder)
    }

    /// Adds the events that have come since the last call.
    pub fn read_into(&mut self, report: &mut RunReport) {
        let _ = self.events.read_to_end(&mut self.unread);
        let whole = memchr::memrchr(b'\n', &self.unread).map_or(0, |end| end + 1);
        let lines = self.unread[..whole].split(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| report.add(it));
        self.unread.drain(..whole);
    }

    /// What was looked for in a copy, and is only in the working tree.
    pub fn absent(&self) -> Vec<RepoPath> {
        let list = fs::read(self.path().join("absent")).unwrap_or_default();
        let names = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        names.filter_map(|name| RepoPath::new(&name_to_text(name))).collect()
    }
}

/// Writes a list for `caveat_tree.listed`.
pub fn write_list(path: &Path, list: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    let mut bytes = Vec::new();
    for entry in list {
        bytes.extend(entry.as_ref().as_os_str().as_bytes());
        bytes.push(0);
    }
    fs::write(path, bytes).context(WRITING)
}
