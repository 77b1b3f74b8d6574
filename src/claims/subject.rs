//! The code that a claim is about, and the hash that pins it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Failure, Result};
use crate::git::name_on_disk;
use crate::hash::ContentHash;
use crate::packet::LinkFreshness;
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::python::{self, Facts, SymbolKind};
use crate::text::decode;

/// `PATH[::SYMBOL]`
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: RepoPath,
    pub symbol: Option<String>,
}

/// A place, with the hash of what stood there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub path: RepoPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    pub sha256: ContentHash,
}

/// A file's text, the same however it was saved, and where its symbols are.
pub struct Code {
    text: String,
    lines: BTreeMap<String, (u32, u32)>,
}

impl Place {
    /// The subject as it is in the working tree.
    pub fn pin(&self, root: &Path) -> Result<Subject> {
        let Self { path, symbol } = self.clone();
        let code = Code::read(root, &path).ok_or_else(|| {
            Failure::input(format!("`{path}` does not exist, or is not a file that can be read"))
                .hint("a claim is on a file, or on a symbol in one: PATH or PATH::SYMBOL")
        })?;
        let sha256 = code.hash(symbol.as_deref()).ok_or_else(|| {
            let symbol = symbol.as_deref().unwrap_or_default();
            let hint = match code.nearest(symbol) {
                Some(meant) => format!("did you mean `{path}::{meant}`?"),
                None => "name a Python function, class or variable, or the whole file".into(),
            };
            Failure::input(format!("`{path}` does not define `{symbol}`")).hint(hint)
        })?;
        Ok(Subject { path, symbol, sha256 })
    }

    /// A folder holds its files, a file its symbols, and a class its members.
    pub fn holds(&self, subject: &Subject) -> bool {
        match (&self.symbol, &subject.symbol) {
            (None, _) => subject.path.is_under(&self.path),
            (Some(outer), Some(inner)) => subject.path == self.path && is_within(inner, outer),
            (Some(_), None) => false,
        }
    }
}

impl Subject {
    pub fn place(&self) -> Place {
        Place { path: self.path.clone(), symbol: self.symbol.clone() }
    }

    /// `code` is that of its file, if there is one.
    pub fn freshness(&self, code: Option<&Code>) -> LinkFreshness {
        match code.and_then(|code| code.hash(self.symbol.as_deref())) {
            Some(hash) if hash == self.sha256 => LinkFreshness::Matches,
            Some(_) => LinkFreshness::Changed,
            None => LinkFreshness::Missing,
        }
    }
}

impl Code {
    pub fn new(bytes: &[u8], facts: Option<&Facts>) -> Self {
        let Some(facts) = facts else {
            return Self { text: decode(bytes).into_owned(), lines: BTreeMap::new() };
        };
        let named = facts.symbol_ids().filter(|id| match facts.symbol(*id).kind {
            SymbolKind::Module | SymbolKind::Main | SymbolKind::Statement => false,
            SymbolKind::Import
            | SymbolKind::Variable
            | SymbolKind::Function
            | SymbolKind::Class => true,
        });
        let lines = named.map(|id| match facts.symbol(id) {
            // It is bound only inside a function, through `global`.
            symbol if symbol.lines.0 == 0 => (facts.qualified_name(id), (symbol.line, symbol.line)),
            symbol => (facts.qualified_name(id), symbol.lines),
        });
        Self { text: python::text(bytes), lines: lines.collect() }
    }

    pub fn read(root: &Path, path: &RepoPath) -> Option<Self> {
        let file = Some(root.join(name_on_disk(path))).filter(|file| file.is_file())?;
        let bytes = std::fs::read(file).ok()?;
        let facts = (FileKind::of(path) == FileKind::Python).then(|| python::facts(&bytes));
        Some(Self::new(&bytes, facts.as_ref()))
    }

    /// The files of `subjects` that the working tree has, each read once.
    pub fn read_all<'a>(
        root: &Path,
        subjects: impl IntoIterator<Item = &'a Subject>,
    ) -> BTreeMap<&'a RepoPath, Self> {
        let mut paths: Vec<&RepoPath> = subjects.into_iter().map(|it| &it.path).collect();
        paths.sort();
        paths.dedup();
        paths.into_par_iter().filter_map(|path| Some((path, Self::read(root, path)?))).collect()
    }

    /// The whole lines of a symbol, from its first decorator on, or all of the file.
    pub fn text(&self, symbol: Option<&str>) -> Option<&str> {
        let Some(symbol) = symbol else { return Some(&self.text) };
        let (first, last) = *self.lines.get(symbol)?;
        let end_of = |line: u32| match (line as usize).checked_sub(1) {
            Some(earlier) => (memchr::memchr_iter(b'\n', self.text.as_bytes()).nth(earlier))
                .map_or(self.text.len(), |end| end + 1),
            None => 0,
        };
        self.text.get(end_of(first.saturating_sub(1))..end_of(last))
    }

    fn hash(&self, symbol: Option<&str>) -> Option<ContentHash> {
        Some(ContentHash::of(self.text(symbol)?.as_bytes()))
    }

    fn nearest(&self, symbol: &str) -> Option<&String> {
        let distance = |name: &&String| match name.rsplit('.').next() == Some(symbol) {
            true => 0,
            false => strsim::damerau_levenshtein(name, symbol),
        };
        self.lines.keys().min_by_key(distance).filter(|name| distance(name) <= 2)
    }
}

/// Whether a dotted name is `outer` or one of its members.
pub fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.symbol {
            Some(symbol) => write!(f, "{}::{symbol}", self.path),
            None if self.path.is_empty() => f.write_str("."),
            None => self.path.fmt(f),
        }
    }
}
