//! What a folder is for, going by its name: tests, data, documents, samples or tools.

use crate::path::{RepoPath, folder_of};

/// Folders whose files are read by tests rather than by people.
pub(super) const DATA_FOLDERS: &[&str] = &[
    "data",
    "testdata",
    "test_data",
    "test-data",
    "fixtures",
    "__fixtures__",
    "snapshots",
    "__snapshots__",
    "golden",
    "resources",
    "templates",
    "prompts",
];
/// These hold data only where they lie among tests.
const INPUT_FOLDERS: &[&str] = &["examples", "samples", "projects", "packages", "cases", "roots"];
pub(super) const TEST_FOLDERS: &[&str] = &["tests", "test", "testing"];
pub(super) const DOC_FOLDERS: &[&str] = &["docs", "doc", "documentation"];

#[rustfmt::skip]
const SAMPLE_FOLDERS: &[&str] = &[
    "example", "examples", "sample", "samples", "demo", "demos", "tutorial", "tutorials",
    "docs_src", "fixtures", "templates",
];
#[rustfmt::skip]
const TOOL_FOLDERS: &[&str] = &[
    "bench", "benchmarks", "ci", "dev", "devtools", "extra", "extras", "hack", "misc", "script",
    "scripts", "tools",
];
const TOOLING: &[&str] =
    &["setup.py", "noxfile.py", "manage.py", "fabfile.py", "versioneer.py", "hatch_build.py"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderRole {
    /// The repository's own code.
    Member,
    /// An example: a project in its own right, which the rest does not import.
    Sample,
    /// Input to tests, or a template for projects.
    Data,
}

impl FolderRole {
    pub fn of(folder: &str) -> Self {
        let is_aside =
            |name| [SAMPLE_FOLDERS, DOC_FOLDERS, TEST_FOLDERS].iter().any(|it| it.contains(&name));
        if is_test_data(folder) {
            Self::Data
        } else if folder.split('/').any(is_aside) {
            Self::Sample
        } else {
            Self::Member
        }
    }
}

/// Whether a module is named as part of the product, and not as a sample, a migration or a tool.
/// `package` is the outermost one that holds it.
pub fn is_shipped(path: &RepoPath, package: Option<&RepoPath>) -> bool {
    let is_aside = |name: &str| {
        name.starts_with('.')
            || [SAMPLE_FOLDERS, DOC_FOLDERS, TOOL_FOLDERS].iter().any(|it| it.contains(&name))
    };
    // A package that is called `demo` or `tools` may well be the product, so only its folder counts.
    let above = package.unwrap_or(path).folder();
    let is_tooling = match package {
        Some(package) => matches!(package.as_str(), "benchmarks" | "docs" | "examples" | "scripts"),
        None => TOOLING.contains(&path.file_name()),
    };
    !(is_tooling
        || path.extension() == Some("ipynb")
        || is_test_data(path)
        || above.split('/').take_while(|it| *it != "src").any(is_aside)
        || in_folder(path, &["migrations", "alembic"])
        // `tests_e2e/`, which the runner is not told about.
        || path.folder().split(['/', '_', '-']).any(|word| matches!(word, "tests" | "e2e")))
}

pub(super) fn is_named_for_tests(folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    matches!(name, "test" | "tests" | "testing" | "testsuite" | "unittests" | "spec" | "e2e")
        || name.ends_with("_test")
        || name.ends_with("_tests")
        || name.ends_with("-tests")
        || name.starts_with("tests_")
}

/// Whether `path` is or lies in input to tests, or a template that projects are made from.
pub fn is_test_data(path: &str) -> bool {
    let mut below_tests = path.split('/').skip_while(|name| !TEST_FOLDERS.contains(name));
    below_tests.any(|name| DATA_FOLDERS.contains(&name) || INPUT_FOLDERS.contains(&name))
        || path.split('/').any(|name| matches!(name, "testdata" | "test_data" | "test-data"))
        || path.contains("{{")
}

/// Whether code at `path` is often a fragment, or wrong on purpose.
pub fn holds_fragments(path: &str, is_test_support: bool) -> bool {
    let is_data = |word| {
        [DATA_FOLDERS, INPUT_FOLDERS, &["files", "input"]].iter().any(|it| it.contains(&word))
    };
    path.contains("{{")
        || in_folder(path, DOC_FOLDERS)
        || in_folder(path, &["snippets", "docs_src"])
        || (is_test_support && path.split(['/', '_', '-']).any(is_data))
}

/// Whether `path` is a snapshot or a golden file.
pub fn is_expected_output(path: &str) -> bool {
    path.split('/')
        .any(|name| matches!(name.trim_matches('_'), "snapshots" | "golden" | "testdata"))
}

/// Whether `path` lies in a folder that is named for data, among tests or not.
pub fn is_among_data(path: &str) -> bool {
    in_folder(path, DATA_FOLDERS)
}

/// Whether a folder above `path` has one of these names.
pub(super) fn in_folder(path: &str, names: &[&str]) -> bool {
    folder_of(path).split('/').any(|folder| names.contains(&folder))
}
