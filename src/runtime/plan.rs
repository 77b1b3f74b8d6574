//! The folder that caveat puts on a command's `PYTHONPATH`: the package `_caveat`, the plan that it
//! reads, and the file that it reports to.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::Scratch;
use super::calls::CallWatch;
use super::report::Event;
use super::selection::RunnerSelection;
use super::trial::{Earlier, Tests, Trial};
use crate::error::{Context, Result};
use crate::git::name_on_disk;

macro_rules! sources {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("python/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "sitecustomize.py",
    "_caveat/__init__.py",
    "_caveat/boot.py",
    "_caveat/calls.py",
    "_caveat/events.py",
    "_caveat/faults.py",
    "_caveat/forks.py",
    "_caveat/imports.py",
    "_caveat/lines.py",
    "_caveat/monitor.py",
    "_caveat/mutants.py",
    "_caveat/neighbours.py",
    "_caveat/plan.py",
    "_caveat/pytest_adapter.py",
    "_caveat/rewrite.py",
    "_caveat/routes.py",
    "_caveat/runner.py",
    "_caveat/source.py",
    "_caveat/spans.py",
    "_caveat/trace.py",
    "_caveat/unittest_adapter.py",
    "_caveat/values.py",
    "_caveat/variations.py",
    // All of the package, as it hides one that is installed.
    "pytest_caveat/__init__.py",
    "pytest_caveat/items.py",
    "pytest_caveat/paths.py",
    "pytest_caveat/plugin.py",
    "pytest_caveat/selection.py",
    "pytest_caveat/since.py",
];

pub const PYTEST_PLUGIN: &str = "_caveat.pytest_adapter";

const WRITING: &str = "cannot write to the temporary folder";

/// What holds for every trial of a process. `_caveat/plan.py` says what each field is.
pub struct Plan<'a> {
    pub root: &'a Path,
    pub others: Vec<&'a PathBuf>,
    pub import_roots: Vec<PathBuf>,
    pub borrowed: &'a [PathBuf],
    pub is_serial: bool,
}

pub struct PlanFolder {
    scratch: Scratch,
    events: File,
    /// The start of a line that is still being written.
    unread: Vec<u8>,
    trials: usize,
}

impl PlanFolder {
    /// `first` is the trial that the process starts with.
    pub fn new(plan: &Plan<'_>, first: &Trial<'_>) -> Result<Self> {
        let scratch = Scratch::new()?;
        let write = |name: &str, text: &str| {
            let path = scratch.path.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, text))
        };
        let write_all = || -> io::Result<File> {
            SOURCES.iter().try_for_each(|(name, text)| write(name, text))?;
            // pytest finds the plugin as it finds an installed one. So a command that drops
            // `PYTHONPATH` loses the report, but is not broken by a plugin that it cannot import.
            let metadata = "Metadata-Version: 2.1\nName: caveat-runtime\nVersion: 1\n";
            let entry_points = format!("[pytest11]\n{PYTEST_PLUGIN} = {PYTEST_PLUGIN}\n");
            write("caveat_runtime-1.dist-info/METADATA", metadata)?;
            write("caveat_runtime-1.dist-info/entry_points.txt", &entry_points)?;
            write("plan", &written(plan, first).to_string())?;
            write("events", "")?;
            File::open(scratch.path.join("events"))
        };
        let events = write_all().context(WRITING)?;
        let mut folder = Self { events, scratch, unread: Vec::new(), trials: 0 };
        folder.add(first)?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.scratch.path
    }

    /// Writes what the process is to do next.
    pub fn add(&mut self, trial: &Trial<'_>) -> Result<()> {
        #[derive(Serialize)]
        struct Written<'a> {
            #[serde(flatten)]
            selection: Option<RunnerSelection<'a>>,
            earlier: Option<Earlier>,
            calls: Option<&'a CallWatch<'a>>,
            edit: Option<Value>,
        }
        let selected = trial.tests.named();
        let (selection, earlier) = match trial.tests {
            Tests::All => (None, None),
            Tests::Selected(_, known) => (Some(Some(known)), None),
            Tests::Exactly(_) => (Some(None), None),
            Tests::After(_, earlier) => (Some(None), Some(earlier)),
        };
        let selection = selection.map(|known| RunnerSelection { selected, known });
        let edit = trial.edit.filter(|_| trial.shared.is_some()).map(|it| {
            json!({"path": bytes(name_on_disk(&it.path)), "source": it.source, "stops_at_failure": it.stops_at_failure})
        });
        let text =
            serde_json::to_vec(&Written { selection, earlier, calls: trial.watch.calls, edit })
                .context(WRITING)?;
        self.trials += 1;
        fs::write(self.path().join(format!("trial-{}", self.trials)), text).context(WRITING)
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

    /// The events that have come since the last call.
    pub fn events(&mut self) -> Vec<Event> {
        let _ = self.events.read_to_end(&mut self.unread);
        let whole = memchr::memrchr(b'\n', &self.unread).map_or(0, |end| end + 1);
        let lines = self.unread[..whole].split(|&byte| byte == b'\n');
        let events = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.unread.drain(..whole);
        events
    }
}

fn written(plan: &Plan<'_>, trial: &Trial<'_>) -> Value {
    let lines = trial.watch.lines.iter().map(|file| {
        json!({"path": bytes(name_on_disk(&file.path)), "lines": file.lines, "skips": file.skips})
    });
    let functions = trial.shared.iter().flat_map(|it| &it.functions);
    json!({
        "root": bytes(plan.root),
        "others": Vec::from_iter(plan.others.iter().map(bytes)),
        "import_roots": Vec::from_iter(plan.import_roots.iter().map(bytes)),
        "borrowed": Vec::from_iter(plan.borrowed.iter().map(bytes)),
        "must_finish": trial.command.is_none(),
        "is_serial": plan.is_serial,
        "files": trial.shared.map(|it| &it.files),
        "packages": trial.watch.packages,
        "lines": Vec::from_iter(lines),
        "functions": Vec::from_iter(functions.map(|it| json!({"path": bytes(name_on_disk(&it.path)), "lines": it.lines}))),
        "trace": trial.watch.trace.map(bytes),
    })
}

/// One character for each byte, as a path need not be UTF-8.
fn bytes(path: impl AsRef<Path>) -> String {
    path.as_ref().as_os_str().as_bytes().iter().copied().map(char::from).collect()
}
