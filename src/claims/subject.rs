//! The code that a claim is about, and the hash that pins it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Failure, Result};
use crate::git::name_on_disk;
use crate::hash::ContentHash;
use crate::packet::LinkFreshness;
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::python::{self, Facts, SymbolKind};
use crate::text::{decode, is_valid};

/// `PATH[::SYMBOL]`
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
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
    whole: TextPart,
    symbols: BTreeMap<String, TextPart>,
}

/// Some of the text. Many claims can be on one part, which is hashed once.
struct TextPart {
    range: Range<usize>,
    hash: OnceLock<ContentHash>,
}

impl Address {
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
            (Some(outer), Some(inner)) => {
                subject.path == self.path && enclosing(inner).any(|name| name == outer)
            }
            (Some(_), None) => false,
        }
    }
}

impl Subject {
    pub fn place(&self) -> Address {
        Address { path: self.path.clone(), symbol: self.symbol.clone() }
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
            // The format pins any other bytes as Windows-1252, in which no two look alike.
            let other = (!is_valid(bytes)).then(|| encoding_rs::WINDOWS_1252.decode(bytes).0);
            return Self::of_text(decode(other.as_deref().map_or(bytes, str::as_bytes)).into(), []);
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
        Self::of_text(python::text(bytes), lines)
    }

    /// `symbols` come with their first and last lines.
    fn of_text(text: String, symbols: impl IntoIterator<Item = (String, (u32, u32))>) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        let ends: Vec<usize> = std::iter::once(0).chain(ends).collect();
        let end_of = |line: u32| ends.get(line as usize).copied().unwrap_or(text.len());
        let part = |range| TextPart { range, hash: OnceLock::new() };
        let symbols = symbols.into_iter().map(|(name, (first, last))| {
            (name, part(end_of(first.saturating_sub(1))..end_of(last)))
        });
        Self { symbols: symbols.collect(), whole: part(0..text.len()), text }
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
        self.text.get(self.part(symbol)?.range.clone())
    }

    fn hash(&self, symbol: Option<&str>) -> Option<ContentHash> {
        let text = self.text(symbol)?;
        Some(*self.part(symbol)?.hash.get_or_init(|| ContentHash::of(text.as_bytes())))
    }

    fn part(&self, symbol: Option<&str>) -> Option<&TextPart> {
        symbol.map_or(Some(&self.whole), |symbol| self.symbols.get(symbol))
    }

    fn nearest(&self, symbol: &str) -> Option<&String> {
        let distance = |name: &&String| match name.rsplit('.').next() == Some(symbol) {
            true => 0,
            false => strsim::damerau_levenshtein(name, symbol),
        };
        self.symbols.keys().min_by_key(distance).filter(|name| distance(name) <= 2)
    }
}

/// A dotted name, and each name that it is a member of.
pub fn enclosing(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.symbol {
            Some(symbol) => write!(f, "{}::{symbol}", self.path),
            None if self.path.is_empty() => f.write_str("."),
            None => self.path.fmt(f),
        }
    }
}
