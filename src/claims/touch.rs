//! Whether a change edits the subject of a claim, or something that the subject uses directly.

use rustc_hash::FxHashMap;

use super::subject::{Subject, is_within};
use crate::evidence::Evidence;
use crate::packet::{Change, ChangedSymbol, Edit, Relation, State, SymbolChange};
use crate::path::RepoPath;

pub struct Touch<'a> {
    /// Each with whether all of it counts as changed, because symbols cannot be compared.
    changes: FxHashMap<&'a RepoPath, (&'a Change, bool)>,
    consumers: FxHashMap<&'a RepoPath, Consumer<'a>>,
}

#[derive(Default)]
struct Consumer<'a> {
    /// The file leans on the change in a way that is tied to none of its symbols.
    as_a_whole: bool,
    /// Its symbols that are known to lead to the change.
    users: Vec<String>,
    /// The changed symbols that it uses somewhere.
    used: Vec<&'a str>,
}

impl<'a> Touch<'a> {
    pub fn of(evidence: &'a Evidence<'_>) -> Self {
        let Evidence { graph, sources, changed, reach, .. } = evidence;
        let mut this = Self { changes: FxHashMap::default(), consumers: FxHashMap::default() };
        for change in evidence.changes.iter().filter(|it| it.edit != Some(Edit::Unchanged)) {
            let file = graph.file_at(&change.path);
            let is_compared = (change.state, change.edit) == (State::Scanned, Some(Edit::Modified))
                && file.and_then(|it| sources.old_facts(it)).is_some_and(|it| it.problem.is_none());
            this.changes.insert(&change.path, (change, !is_compared));
            if file.is_some_and(|file| changed.substantial.binary_search(&file).is_err()) {
                continue;
            }
            for link in change.reach().filter(|link| link.depth == 1) {
                let consumer = this.consumers.entry(&link.consumer).or_default();
                consumer.as_a_whole |=
                    !matches!(link.relation, Relation::Import | Relation::Reexport);
                let used = if is_compared { &link.uses_changed } else { &link.symbols };
                consumer.used.extend(used.iter().map(String::as_str));
            }
        }
        // A caller of `rate` is a direct consumer also when the edit is in a helper beside `rate`.
        for dependent in reach.dependents.iter().filter(|it| it.distance > 0) {
            let path = graph.path(dependent.sym.file);
            if dependent.distance == 1 || this.consumers.contains_key(path) {
                let users = &mut this.consumers.entry(path).or_default().users;
                users.push(graph.qualified_name(dependent.sym));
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
        self.changes.get(&subject.path).is_some_and(|(change, is_whole)| match &subject.symbol {
            Some(symbol) if !is_whole && text.is_some() => {
                change.symbols.iter().any(|changed| alters(changed, symbol))
            }
            Some(_) | None => true,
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
        let mut words = text.unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_used = |word| used.iter().any(|name| name.rsplit('.').next() == Some(word));
        *as_a_whole || users.iter().any(|user| is_within(user, symbol)) || words.any(is_used)
    }
}

/// A change to a member alters its class. One to a class alters its members only if it is to the
/// class as a whole.
fn alters(changed: &ChangedSymbol, symbol: &str) -> bool {
    let includes_members = match changed.change {
        SymbolChange::Removed
        | SymbolChange::Renamed
        | SymbolChange::Moved
        | SymbolChange::Signature
        | SymbolChange::Added => true,
        SymbolChange::Body | SymbolChange::Annotation | SymbolChange::Docstring => false,
    };
    let old_name = changed.from.iter().filter(|_| changed.change == SymbolChange::Renamed);
    (old_name.chain([&changed.name]))
        .any(|name| is_within(name, symbol) || (includes_members && is_within(symbol, name)))
}
