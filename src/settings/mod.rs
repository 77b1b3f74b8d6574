//! The optional settings in `caveat.toml`, or under `[tool.caveat]` in `pyproject.toml`.

mod load;
mod values;

use serde::Deserialize;

pub use values::{AnchorPattern, Budget, Globs, Seconds, Service};

use crate::error::Result;
use crate::packet::Rule;
use crate::path::RepoPath;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Whether others import the project. By default its own files tell.
    pub project_kind: Option<ProjectKind>,
    pub source_roots: Option<Vec<RepoPath>>,
    pub test_roots: Option<Vec<RepoPath>>,
    pub exclude: Globs,
    pub registries: Vec<Registry>,
    pub anchor_pattern: AnchorPattern,
    pub documents: Vec<DocumentLink>,
    /// Dotted names of modules and symbols that others are known to depend on.
    pub public_contracts: Vec<String>,
    pub surfaces: Vec<OwnSurface>,
    pub disabled_rules: Vec<Rule>,
    pub forbidden_imports: Vec<ForbiddenImport>,
    /// Packages whose code must import a name from the module that defines it.
    pub direct_imports: Vec<String>,
    pub hook: Hook,
    pub verify: Verify,
    pub limits: Limits,
    /// The file that the settings were read from, if any.
    #[serde(skip)]
    pub file: Option<RepoPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProjectKind {
    Library,
    Application,
}

/// A document that describes some paths.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DocumentLink {
    pub paths: Globs,
    pub document: RepoPath,
    /// Where the settings file declares it.
    #[serde(skip)]
    pub line: u32,
}

/// A surface of the project's own.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OwnSurface {
    pub name: String,
    pub paths: Globs,
    /// The tier that a change to it suggests.
    #[serde(default = "values::default_tier", deserialize_with = "values::tier")]
    pub tier: u8,
    /// What to ask its owner.
    pub question: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Hook {
    pub time_budget: Seconds,
    /// Whether the hook also runs the selected tests.
    pub verify: bool,
    pub default_branch: Option<String>,
}

impl Default for Hook {
    fn default() -> Self {
        Self { time_budget: Seconds::new(20), verify: false, default_branch: None }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Verify {
    /// What runs the tests: `uv run pytest`.
    pub command: Option<String>,
    pub timeout: Option<Seconds>,
    /// How often a failing test is run again.
    pub reruns: Option<u32>,
    /// The completion commands that `--full` runs.
    pub gate: Vec<String>,
    /// How long differences and mutants may take.
    pub budget: Option<Budget>,
    /// The servers that confined runs may connect to.
    pub services: Vec<Service>,
}

/// A table of module strings whose loader is not recognised.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Registry {
    /// The table's dotted name: `shop.handlers.HANDLERS`.
    pub table: String,
    /// The dotted name of a function whose first argument is a key.
    pub loader: Option<String>,
}

/// The package or module `from` may not import `to`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ForbiddenImport {
    pub from: String,
    pub to: String,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    pub files: usize,
    pub selected_paths: usize,
    pub source_bytes: u64,
    pub packet_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            files: 200_000,
            selected_paths: 100_000,
            source_bytes: 8 << 20,
            packet_bytes: 256 << 20,
        }
    }
}

impl Settings {
    /// Reads the settings through `read`, which gives the bytes of a file in the root, if any.
    pub fn load(read: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self> {
        load::load(read)
    }

    /// Whether the settings put `path` outside the population.
    pub fn excludes(&self, path: &RepoPath) -> bool {
        is_stale(path, "src", &self.source_roots, &self.test_roots)
            || is_stale(path, "tests", &self.test_roots, &self.source_roots)
            || (self.exclude.matches(path) && self.file.as_ref() != Some(path))
    }

    /// Whether the dotted `name` is, holds or lies within a contract that was declared public.
    pub fn declares_public(&self, name: &str) -> bool {
        let within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.public_contracts.iter().any(|public| within(name, public) || within(public, name))
    }
}

/// Whether `path` lies in a `default` folder that the `configured` roots have replaced.
fn is_stale(
    path: &RepoPath,
    default: &str,
    configured: &Option<Vec<RepoPath>>,
    others: &Option<Vec<RepoPath>>,
) -> bool {
    let Some(configured) = configured else { return false };
    path.is_under(default)
        && !configured.iter().any(|root| root.is_empty() || root.is_under(default))
        && !others.iter().flatten().any(|root| !root.is_empty() && path.is_under(root))
}
