//! The optional settings in `caveat.toml`, or under `[tool.caveat]` in `pyproject.toml`.

use serde::Deserialize;

use crate::error::Result;
use crate::packet::Rule;
use crate::path::RepoPath;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub source_roots: Option<Vec<RepoPath>>,
    pub test_roots: Option<Vec<RepoPath>>,
    pub registries: Vec<Registry>,
    pub disabled_rules: Vec<Rule>,
    pub forbidden_imports: Vec<ForbiddenImport>,
    /// Packages whose code must import a name from the module that defines it.
    pub direct_imports: Vec<String>,
    pub limits: Limits,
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
    pub fn load(_read: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self> {
        Ok(Self::default())
    }

    /// Whether the settings put `path` outside the population.
    pub fn excludes(&self, _path: &RepoPath) -> bool {
        false
    }
}
