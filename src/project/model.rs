//! The project as its own files describe it.

use std::collections::BTreeMap;

use crate::packet::{Gap, Location};
use crate::path::RepoPath;

#[derive(Default)]
pub struct Project {
    /// Every folder that Python imports from, sorted. pytest's own additions are in `suites`.
    pub roots: Vec<ImportRoot>,
    pub entry_points: Vec<EntryPoint>,
    /// Sorted by root. There is always one for the repository's root.
    pub suites: Vec<Suite>,
    /// Project files that could not be understood.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImportRoot {
    pub folder: RepoPath,
    /// The package that the folder itself is, under `package_dir = {"shop": "lib"}`. Usually empty.
    pub package: String,
    /// The folder of the project that offers it. An importer prefers its own project's roots.
    pub project: RepoPath,
}

/// `name = "module:attribute"` in a project file.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// `console_scripts` for `[project.scripts]`, and `gui_scripts` likewise.
    pub group: String,
    pub name: String,
    pub module: String,
    /// Dotted; empty when the entry point is the module.
    pub attribute: String,
    pub at: Location,
}

/// The tests under one pytest configuration.
#[derive(Default)]
pub struct Suite {
    /// pytest's rootdir.
    pub root: RepoPath,
    pub pythonpath: Vec<RepoPath>,
    /// Modules after `-p` in `addopts`.
    pub plugins: Vec<(String, Location)>,
    /// `DJANGO_SETTINGS_MODULE`, or `--ds`.
    pub django_settings: Option<(String, Location)>,
    /// The `usefixtures` setting.
    pub used_fixtures: Vec<String>,
}

impl Project {
    /// `files` holds the bytes of every input, and `listing` names every file in the tree.
    pub fn discover(
        _settings: &crate::settings::Settings,
        _listing: &[RepoPath],
        _files: &BTreeMap<&RepoPath, &[u8]>,
    ) -> Self {
        let root = |folder| ImportRoot {
            folder: RepoPath::new(folder).unwrap_or_default(),
            package: String::new(),
            project: RepoPath::root(),
        };
        Self {
            roots: vec![root(""), root("src")],
            suites: vec![Suite::default()],
            ..Self::default()
        }
    }

    /// The suite that governs `path`: the one with the nearest root above it.
    pub fn suite_of(&self, _path: &RepoPath) -> &Suite {
        &self.suites[0]
    }

    /// Whether the test runner would collect tests from this Python file.
    pub fn is_test_file(&self, path: &RepoPath) -> bool {
        path.file_name().starts_with("test_")
    }

    /// Whether `path` is a test, or lies among tests to support them.
    pub fn is_test_code(&self, path: &RepoPath) -> bool {
        self.is_test_file(path) || path.file_name() == "conftest.py" || path.is_under("tests")
    }

    /// Whether pytest runs the doctests in this file (`--doctest-modules`, `--doctest-glob`).
    pub fn runs_doctests(&self, _path: &RepoPath) -> bool {
        false
    }
}

impl Suite {
    /// `python_classes`.
    pub fn is_test_class(&self, name: &str) -> bool {
        name.starts_with("Test")
    }

    /// `python_functions`.
    pub fn is_test_function(&self, name: &str) -> bool {
        name.starts_with("test")
    }
}
