//! The project as its own files describe it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Suite;
use super::kinds::{is_conftest, is_notebook};
use super::roles::is_named_for_tests;
use super::tree::Tree;
use crate::packet::{Gap, Location};
use crate::path::{RepoPath, folder_of};
use crate::text::decode;

#[derive(Default)]
pub struct Project {
    /// Every folder that Python imports from, sorted. pytest's own additions are in `suites`.
    pub roots: Vec<ImportRoot>,
    pub entry_points: Vec<EntryPoint>,
    /// Sorted by root. There is always one for the repository's root.
    pub suites: Vec<Suite>,
    /// Project files that could not be understood.
    pub gaps: Vec<Gap>,
    /// The folder of each project, outermost first, and whether it is an application.
    pub(super) applications: Vec<(RepoPath, bool)>,
    /// The folder of each library whose files tell what it ships, and the paths that it does.
    pub(super) shipped: Vec<(RepoPath, Vec<RepoPath>)>,
    /// From the settings. They replace pytest's `testpaths`.
    pub(super) test_roots: Option<Vec<RepoPath>>,
    /// Lists of dependencies that other files name, each with whether the tests may need it.
    pub(super) dependency_lists: BTreeMap<RepoPath, bool>,
    /// Folders that hold tests and what supports them.
    test_folders: FxHashSet<RepoPath>,
    /// Files that unittest's `test*.py` matches though they hold no test, such as `testing.py`.
    look_alikes: FxHashSet<RepoPath>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImportRoot {
    pub folder: RepoPath,
    /// The package that the folder itself is, under `package_dir = {"shop": "lib"}`. Usually empty.
    pub package: String,
    /// The folder of the project that offers it. An importer prefers its own project's roots.
    pub project: RepoPath,
    /// The project is an example or test data: only importers inside it see this root.
    pub isolated: bool,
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

impl EntryPoint {
    /// Whether it installs a program.
    pub fn is_script(&self) -> bool {
        is_script_group(&self.group)
    }
}

pub fn is_script_group(group: &str) -> bool {
    group.ends_with("_scripts")
}

impl Project {
    pub fn scripts(&self) -> impl Iterator<Item = &EntryPoint> + Clone {
        self.entry_points.iter().filter(|it| it.is_script())
    }

    /// Whether [`Self::discover`] may look at the bytes of this file.
    pub fn reads(path: &RepoPath) -> bool {
        let name = path.file_name();
        !name.ends_with(".py")
            || matches!(name, "setup.py" | "manage.py")
            || name.starts_with("test") && !name.starts_with("test_")
    }

    /// The suite that governs `path`: the one with the nearest root above it.
    pub fn suite_of(&self, path: &RepoPath) -> &Suite {
        &self.suites[self.suite_index(path)]
    }

    /// Whether code outside the repository may import the project that `path` is in.
    pub fn is_library(&self, path: &RepoPath) -> bool {
        let nearest = self.applications.iter().rfind(|(folder, _)| path.is_under(folder));
        nearest.is_none_or(|(_, is_application)| !is_application)
    }

    /// Whether `path` lies in a library's repository and is no part of it, as `release.py` is.
    pub fn is_beside_the_product(&self, path: &RepoPath) -> bool {
        let nearest = self.applications.iter().rfind(|(folder, _)| path.is_under(folder));
        let own = self.shipped.iter().find(|it| nearest.is_some_and(|nearest| nearest.0 == it.0));
        own.is_some_and(|(_, shipped)| !shipped.iter().any(|it| path.is_under(it)))
    }

    /// Whether the test runner would collect tests from this Python file or notebook.
    pub fn is_test_file(&self, path: &RepoPath) -> bool {
        if !path.ends_with(".py") {
            let runs_notebooks = |flag: &String| flag.starts_with("--nbval") || flag == "--nbmake";
            let suite = is_notebook(path).then(|| self.suite_of(path));
            return suite
                .is_some_and(|it| it.flags.iter().any(runs_notebooks) && self.collects(it, path));
        }
        let suite = self.suite_of(path);
        let is_named_so = suite.files.matches_path(path)
            || (is_named_for_unittest(suite, path) && !self.look_alikes.contains(path))
            || self.starts(suite).contains(path);
        is_named_so && self.collects(suite, path)
    }

    /// Whether `path` is a test, or lies among tests to support them.
    pub fn is_test_code(&self, path: &RepoPath) -> bool {
        is_conftest(path)
            || path.ancestors().any(|folder| {
                folder == "tests"
                    || folder.ends_with("/tests")
                    || self.test_folders.contains(folder)
            })
            || self.is_test_file(path) && !self.is_only_searched(path)
    }

    /// Whether pytest looks for tests in any file there, as with `python_files = *.py`, so that
    /// being searched says nothing of this one.
    fn is_only_searched(&self, path: &RepoPath) -> bool {
        let is_any = |any: RepoPath| self.suite_of(path).files.matches_path(&any);
        !path.to_lowercase().contains("test") && path.folder().join("any.py").is_some_and(is_any)
    }

    /// Whether pytest runs the doctests in this file (`--doctest-modules`, `--doctest-glob`).
    pub fn runs_doctests(&self, path: &RepoPath) -> bool {
        if !self.suites.iter().any(|suite| suite.doctest_modules) && path.ends_with(".py") {
            return false;
        }
        let suite = self.suite_of(path);
        let is_searched = match path.extension() {
            Some("py") => suite.doctest_modules && path.file_name() != "__main__.py",
            Some("txt" | "rst") if self.starts(suite).contains(path) => true,
            _ => suite.doctest_files.matches_path(path),
        };
        is_searched && self.collects(suite, path)
    }

    /// Whether pytest would also come to this file when run in the suite around the file's own.
    pub fn is_collected_from_above(&self, path: &RepoPath) -> bool {
        self.collects(self.suite_of(&self.suite_of(path).root.folder()), path)
    }

    pub(super) fn suite_index(&self, path: &RepoPath) -> usize {
        let index =
            |folder| self.suites.binary_search_by(|suite| suite.root.as_str().cmp(folder)).ok();
        match self.suites.len() {
            0 | 1 => 0,
            _ => index(path).or_else(|| path.ancestors().find_map(index)).unwrap_or(0),
        }
    }

    /// Looks once at the tree for what a path alone cannot tell about tests.
    pub(super) fn survey_tests(&mut self, tree: Tree, files: &BTreeMap<&RepoPath, &[u8]>) {
        for (path, bytes) in files {
            let name = path.file_name();
            if name.ends_with(".py") && name.starts_with("test") && !name.starts_with("test_") {
                let is_expected = name == "tests.py" || path.split('/').any(|it| it == "tests");
                if !holds_tests(&decode(bytes), is_expected) {
                    self.look_alikes.insert((*path).clone());
                }
            }
        }
        // A folder named `test` or `testing` may be part of the product, so it must hold a test,
        // and inside a package one whose name leaves no doubt.
        let is_in_package = |folder| tree.has_file(&format!("{}/__init__.py", folder_of(folder)));
        for path in files.keys() {
            if let Some(folder) = path.ancestors().find(|it| is_named_for_tests(it))
                && !self.test_folders.contains(folder)
                && self.is_test_file(path)
                && (self.suite_of(path).files.matches_path(path) || !is_in_package(folder))
                && !self.roots.iter().any(|root| !root.isolated && root.folder.is_under(folder))
            {
                self.test_folders.extend(RepoPath::new(folder));
            }
        }
        let holds_no_source =
            |path: &&RepoPath| !self.roots.iter().any(|it| it.folder.is_under(path));
        let testpaths = self.suites.iter().flat_map(|suite| &suite.testpaths);
        let testpaths = testpaths.filter(|path| {
            !tree.is_package(path)
                && tree.below(path).iter().all(|it| it.file_name() != "__init__.py")
        });
        let named = self.test_roots.iter().flatten().chain(testpaths);
        let named: Vec<_> = named.filter(holds_no_source).cloned().collect();
        self.test_folders.extend(named);
    }

    fn starts<'a>(&'a self, suite: &'a Suite) -> &'a [RepoPath] {
        match &self.test_roots {
            Some(roots) => roots,
            None if suite.testpaths.is_empty() => std::slice::from_ref(&suite.root),
            None => &suite.testpaths,
        }
    }

    fn collects(&self, suite: &Suite, path: &RepoPath) -> bool {
        self.starts(suite).iter().any(|start| suite.descends(start, path))
    }
}

/// Without pytest's settings, unittest or Django may be the runner.
fn is_named_for_unittest(suite: &Suite, path: &RepoPath) -> bool {
    suite.config.is_none() && path.file_name().starts_with("test")
}

/// Where tests are expected, a class is enough, as it may inherit them all.
fn holds_tests(text: &str, is_expected: bool) -> bool {
    let defines_test =
        |line: &str| line.trim_start().trim_start_matches("async ").starts_with("def test");
    match is_expected {
        true => text.lines().any(|line| line.starts_with("class ") || defines_test(line)),
        false => {
            // A quoted test is indented further, and a bare `test` is mostly a helper's method.
            let is_method = |line: &str| {
                line.contains("(self") && !line.contains(" test(") && !line.starts_with("     ")
            };
            text.contains("TestCase")
                && text.lines().any(|line| defines_test(line) && is_method(line))
        }
    }
}
