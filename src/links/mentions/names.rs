//! Paths and dotted names in text. Each word is looked up, so more selected paths cost nothing.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::packet::{Change, ChangedSymbol, Edit, State, SymbolChange};
use crate::path::RepoPath;
use crate::project::Tree;
use crate::python::embedded::{imports, leading_name};
use crate::python::{Symbol, SymbolId, SymbolKind};
use crate::semantic::{Graph, Target};

pub struct ChangedNames<'a> {
    graph: &'a Graph<'a>,
    tree: Tree<'a>,
    changes: &'a [Change],
    by_path: FxHashMap<&'a str, usize>,
    file_names: FxHashSet<&'a str>,
    /// The top-level packages of the changed modules.
    packages: FxHashSet<&'a str>,
    /// Changed members of classes, by their name in the module: `Rate.apply`.
    members: FxHashMap<&'a str, usize>,
    /// Names that several classes have, so that `Name.member` could mean any of them.
    shared_class_names: OnceLock<FxHashSet<&'a str>>,
}

/// A word that names a change.
pub struct NamedChange {
    pub change: usize,
    pub offset: usize,
    pub symbol: Option<String>,
}

impl<'a> ChangedNames<'a> {
    pub fn new(graph: &'a Graph<'a>, tree: Tree<'a>, changes: &'a [Change]) -> Self {
        let mut names = Self {
            graph,
            tree,
            changes,
            by_path: FxHashMap::default(),
            file_names: FxHashSet::default(),
            packages: FxHashSet::default(),
            members: FxHashMap::default(),
            shared_class_names: OnceLock::new(),
        };
        // Documents link to each other all the time. That matters only once one is gone.
        let is_named =
            |change: &Change| change.state != State::Prose || change.edit == Some(Edit::Deleted);
        for (at, change) in changes.iter().enumerate().filter(|(_, change)| is_named(change)) {
            names.by_path.insert(&change.path, at);
            names.file_names.insert(change.path.file_name());
            names.packages.extend(change.module.iter().filter_map(|it| it.split('.').next()));
            let is_member =
                |it: &&ChangedSymbol| it.name.contains('.') && it.change != SymbolChange::Docstring;
            let members = change.symbols.iter().filter(is_member);
            names.members.extend(members.flat_map(|it| it.names().map(move |name| (name, at))));
        }
        names
    }

    pub fn is_empty(&self) -> bool {
        self.by_path.is_empty()
    }

    pub fn find(&self, document: &RepoPath, text: &str) -> Vec<NamedChange> {
        let mut found = Vec::new();
        for (offset, word) in words(text) {
            let mut note = |(change, symbol)| found.push(NamedChange { change, offset, symbol });
            self.path(document, word).into_iter().for_each(|change| note((change, None)));
            let Some((top, _)) = word.split_once('.').filter(|_| !word.contains('/')) else {
                continue;
            };
            if !self.packages.contains(top) {
                self.member(document, word).into_iter().for_each(note);
            } else if !text[..offset].ends_with("from ")
                || !text[offset + word.len()..].starts_with(" import ")
            {
                // An entry point or a server's target: `shop.cli:main`.
                let attribute = text[offset + word.len()..].strip_prefix(':').map(leading_name);
                let named = self.dotted(document, word, attribute.unwrap_or_default());
                named.into_iter().for_each(note);
            }
        }
        for (offset, module, name) in imports(text) {
            if self.packages.contains(module.split('.').next().unwrap_or(module)) {
                let named = self.dotted(document, module, name).into_iter();
                found.extend(named.map(|(change, symbol)| NamedChange { change, offset, symbol }));
            }
        }
        found
    }

    fn path(&self, document: &RepoPath, word: &str) -> Option<usize> {
        self.file_names.get(word.rsplit('/').next()?)?;
        // Like a link, it means the nearest file that it can.
        let mut readings =
            document.ancestors().filter_map(|folder| RepoPath::new(folder)?.join(word));
        if let Some(meant) =
            readings.find(|it| self.by_path.contains_key(it.as_str()) || self.tree.has_file(it))
        {
            return self.by_path.get(meant.as_str()).copied();
        }
        // The end of a URL, or of a path that starts with a variable.
        let mut ends =
            word.match_indices('/').map(|(at, _)| &word[at + 1..]).filter(|end| end.contains('/'));
        if let Some(meant) = ends.find(|it| self.by_path.contains_key(it) || self.tree.has_file(it))
        {
            return self.by_path.get(meant).copied();
        }
        // From its import root: `shop/tax.py`.
        word.split_once('/').filter(|(top, _)| self.packages.contains(top))?;
        let module = word.strip_suffix(".py")?.trim_end_matches("/__init__").replace('/', ".");
        let file = self.graph.file_of(self.graph.find_module_from(document, &module).whole()?)?;
        self.by_path.get(self.graph.path(file).as_str()).copied()
    }

    /// What `dotted` and the `more` names after it refer to, re-exports followed.
    fn dotted(
        &self,
        document: &RepoPath,
        dotted: &str,
        more: &str,
    ) -> Vec<(usize, Option<String>)> {
        let graph = self.graph;
        let found = graph.find_module_from(document, dotted);
        let Some(module) = found.module else { return Vec::new() };
        let matched = dotted.split('.').count() - found.unmatched as usize;
        let names =
            dotted.split('.').skip(matched).chain(more.split('.')).filter(|name| !name.is_empty());
        let names: Vec<&str> = names.collect();
        let change_of = |file| self.by_path.get(graph.path(file).as_str()).copied();
        let whole_module =
            |module| Vec::from_iter(graph.file_of(module).and_then(change_of).map(|at| (at, None)));
        let Some((first, members)) = names.split_first() else { return whole_module(module) };
        let mut trail = Vec::new();
        if let (Target::Module(module), []) = (graph.member(module, first, &mut trail), members) {
            return whole_module(module);
        }
        let changed = trail.iter().filter_map(|hop| {
            let at = change_of(hop.file)?;
            let written = [&[hop.name], members].concat().join(".");
            let change = &self.changes[at];
            let symbol = match change.edit {
                Some(Edit::Deleted) => hop.name,
                None | Some(Edit::Added) => (hop.line > 0).then_some(&*written)?,
                Some(Edit::Modified | Edit::Unchanged) => {
                    &change.symbols.iter().find(|it| is_named_by(it, &written))?.name
                }
            };
            Some((at, Some(symbol.to_owned())))
        });
        changed.collect()
    }

    fn member(&self, document: &RepoPath, word: &str) -> Option<(usize, Option<String>)> {
        let at = *self.members.get(word)?;
        self.graph.find_module_from(document, self.changes[at].module.as_ref()?).module?;
        let shared = self.shared_class_names.get_or_init(|| shared_class_names(self.graph));
        let is_sure = !shared.contains(word.split('.').next()?)
            && !self.graph.project.is_test_code(&self.changes[at].path);
        is_sure.then(|| (at, Some(word.to_owned())))
    }
}

fn shared_class_names<'a>(graph: &Graph<'a>) -> FxHashSet<&'a str> {
    let files = graph.file_ids().map(|id| graph.file(id)).filter(|it| !it.is_test_code);
    let is_class = |it: &&Symbol| it.kind == SymbolKind::Class && it.parent == SymbolId::MODULE;
    let names = files.flat_map(|file| {
        file.facts.symbols.iter().filter(is_class).map(|it| file.facts.name(it.name))
    });
    let mut seen = FxHashSet::default();
    names.filter(|name| !seen.insert(*name)).collect()
}

fn is_named_by(symbol: &ChangedSymbol, written: &str) -> bool {
    let is_gone = symbol.change <= SymbolChange::Moved;
    symbol.names().any(|name| match written.strip_prefix(name) {
        Some(rest) => rest.is_empty() || (is_gone && rest.starts_with('.')),
        None => name.strip_suffix(".__init__") == Some(written),
    })
}

/// The words with a dot or a slash in them, each with its offset.
fn words(text: &str) -> Vec<(usize, &str)> {
    let bytes = text.as_bytes();
    let is_part = |byte: &&u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'/' | 128..)
    };
    let (mut words, mut end) = (Vec::new(), 0);
    for at in memchr::memchr2_iter(b'.', b'/', bytes) {
        if at < end || bytes.get(at + 1).is_none_or(u8::is_ascii_whitespace) {
            continue;
        }
        let start = at - bytes[..at].iter().rev().take_while(is_part).count();
        end = at + bytes[at..].iter().take_while(is_part).count();
        let word = &text[start..end];
        words.push((start, word.trim_end_matches(['.', '-'])));
        // A name may be in any script, but curly quotes and Chinese prose touch it too.
        if !word.is_ascii() {
            let runs = word.split(|c: char| !c.is_ascii()).filter(|run| run.contains('.'));
            words.extend(runs.map(|run| {
                (run.as_ptr().addr() - text.as_ptr().addr(), run.trim_end_matches('.'))
            }));
        }
    }
    words
}
