//! Whether a change edits the subject of a claim, or something that the subject uses directly.

use rustc_hash::{FxHashMap, FxHashSet};

use super::subject::{Subject, enclosing};
use crate::evidence::Evidence;
use crate::packet::{ChangedSymbol, Edit, Relation, State, SymbolChange};
use crate::path::RepoPath;
use crate::text::words_in;

pub struct TouchedSubjects<'a> {
    /// A file whose symbols cannot be compared has none, and all of it counts as changed.
    changes: FxHashMap<&'a RepoPath, Option<Altered<'a>>>,
    consumers: FxHashMap<&'a RepoPath, Consumer<'a>>,
}

#[derive(Default)]
struct Consumer<'a> {
    /// The file leans on the change in a way that is tied to none of its symbols.
    as_a_whole: bool,
    /// Its symbols that are known to lead to the change, and the classes that hold them.
    users: FxHashSet<String>,
    /// The last part of the name of each changed symbol that it uses somewhere.
    used: FxHashSet<&'a str>,
}

impl<'a> TouchedSubjects<'a> {
    pub fn of(evidence: &'a Evidence<'_>) -> Self {
        let Evidence { graph, sources, changed, reach, .. } = evidence;
        let mut this = Self { changes: FxHashMap::default(), consumers: FxHashMap::default() };
        for change in evidence.changes.iter().filter(|it| it.edit != Some(Edit::Unchanged)) {
            let file = graph.file_at(&change.path);
            let is_compared = (change.state, change.edit) == (State::Scanned, Some(Edit::Modified))
                && file.and_then(|it| sources.old_facts(it)).is_some_and(|it| it.problem.is_none());
            this.changes.insert(&change.path, is_compared.then(|| Altered::by(&change.symbols)));
            if file.is_some_and(|file| changed.substantial.binary_search(&file).is_err()) {
                continue;
            }
            for link in change.reach().filter(|link| link.depth == 1) {
                let consumer = this.consumers.entry(&link.consumer).or_default();
                consumer.as_a_whole |=
                    !matches!(link.relation, Relation::Import | Relation::Reexport);
                let used = if is_compared { &link.uses_changed } else { &link.symbols };
                consumer.used.extend(used.iter().filter_map(|name| name.rsplit('.').next()));
            }
        }
        // A caller of `rate` is a direct consumer also when the edit is in a helper beside `rate`.
        for dependent in reach.dependents.iter().filter(|it| it.distance > 0) {
            let path = graph.path(dependent.sym.file);
            if dependent.distance == 1 || this.consumers.contains_key(path) {
                let users = &mut this.consumers.entry(path).or_default().users;
                users.extend(enclosing(&graph.qualified_name(dependent.sym)).map(str::to_owned));
            }
        }
        this
    }

    /// A quick way to pass over most subjects.
    pub fn is_near(&self, path: &RepoPath) -> bool {
        self.changes.contains_key(path) || self.consumers.contains_key(path)
    }

    /// `text` is the subject's, if it is still there. One that is not comes back with every edit
    /// of its file, or its claim would never be seen again.
    pub fn changes(&self, subject: &Subject, text: Option<&str>) -> bool {
        self.changes.get(&subject.path).is_some_and(|altered| match (altered, &subject.symbol) {
            (Some(altered), Some(symbol)) if text.is_some() => altered.includes(symbol),
            _ => true,
        })
    }

    pub fn reaches(&self, subject: &Subject, text: Option<&str>) -> bool {
        let Some(Consumer { as_a_whole, users, used }) = self.consumers.get(&subject.path) else {
            return false;
        };
        let Some(symbol) = &subject.symbol else {
            return *as_a_whole || !users.is_empty() || !used.is_empty();
        };
        // Where the class of a receiver is unknown, only the name shows who calls a method.
        let mut words = words_in(text.unwrap_or_default());
        *as_a_whole || users.contains(symbol) || words.any(|word| used.contains(word))
    }
}

/// A change to a member alters its class. One to a class alters its members only if it is to the
/// class as a whole.
#[derive(Default)]
struct Altered<'a> {
    /// The changed symbols, and the classes that hold them.
    symbols: FxHashSet<&'a str>,
    with_members: FxHashSet<&'a str>,
}

impl<'a> Altered<'a> {
    fn by(changes: &'a [ChangedSymbol]) -> Self {
        let mut this = Self::default();
        for changed in changes {
            let includes_members = match changed.change {
                SymbolChange::Removed
                | SymbolChange::Renamed
                | SymbolChange::Moved
                | SymbolChange::Signature
                | SymbolChange::Added => true,
                SymbolChange::Body
                | SymbolChange::Order
                | SymbolChange::Annotation
                | SymbolChange::Docstring => false,
            };
            let old_name = changed.from.iter().filter(|_| changed.change == SymbolChange::Renamed);
            for name in old_name.chain([&changed.name]) {
                this.symbols.extend(enclosing(name));
                this.with_members.extend(includes_members.then_some(name.as_str()));
            }
        }
        this
    }

    fn includes(&self, symbol: &str) -> bool {
        self.symbols.contains(symbol) || enclosing(symbol).any(|it| self.with_members.contains(it))
    }
}
