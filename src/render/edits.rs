//! What changed, in a few names.

use std::collections::BTreeSet;

use crate::packet::{Change, Contact, DefinitionKind, Edit, Impact, State, SymbolChange, digest};
use crate::words::{some_names, some_of};

/// "`rate`, `Cart.total` and 2 more". Tests, documents and data count only if there is nothing else.
pub fn in_short(impact: &Impact) -> Option<String> {
    let tests = digest::test_code(impact);
    let is_code = |change: &&Change| {
        matches!(change.state, State::Scanned | State::Deleted | State::Unparsed)
            && !tests.contains(change.path.as_str())
            && change.edit != Some(Edit::Unchanged)
    };
    let mut names = Vec::from_iter(impact.changes.iter().filter(is_code).flat_map(names));
    if names.is_empty() {
        names.extend(impact.changes.iter().map(|change| change.path.as_str()));
    }
    let names = Vec::from_iter(digest::grouped(names, |name| *name).into_iter().map(|it| it.0));
    (!names.is_empty()).then(|| some_names(names, 3))
}

/// Whether every file is Python or prose, and differs from its base.
pub fn is_only_python_and_prose(impact: &Impact) -> bool {
    let is_words = |it: &Change| matches!(it.state, State::Scanned | State::Prose);
    impact.changes.iter().all(|it| is_words(it) && it.edit != Some(Edit::Unchanged))
}

pub fn is_only_tests(impact: &Impact) -> bool {
    let tests = digest::test_code(impact);
    digest::has_base(impact)
        && impact.dismissed_findings.is_empty()
        && impact.changes.iter().all(|it| tests.contains(it.path.as_str()))
}

/// "edits command `shop refund`": the diff shows a handler, and seldom its whole name.
pub fn entry_points(impact: &Impact) -> Option<String> {
    let symbols = digest::changed_symbols(impact).into_iter();
    let places = BTreeSet::from_iter(symbols.map(|(change, it)| digest::symbol_place(change, it)));
    let edited = impact.review.surfaces.iter().filter(|it| {
        (it.contact == Contact::Changed || places.contains(&it.at))
            && it.at.side.is_current()
            && ["route", "command", "task"].iter().any(|noun| it.says.starts_with(noun))
    });
    let names = some_of(edited.map(|it| &it.says), 2);
    (!names.is_empty()).then(|| format!("edits {names}"))
}

/// A file that came or went whole goes by its path. Imports come and go with the edits that need them.
fn names(change: &Change) -> Vec<&str> {
    let is_whole = matches!(change.edit, Some(Edit::Added | Edit::Deleted));
    let symbols = change.symbols.iter().filter(|it| {
        !is_whole && !matches!(it.kind, DefinitionKind::Import | DefinitionKind::ModuleCode)
    });
    let mut symbols = Vec::from_iter(symbols);
    symbols.sort_by_key(|symbol| symbol.change == SymbolChange::Docstring);
    let names = Vec::from_iter(symbols.iter().map(|symbol| symbol.name.as_str()));
    let is_layout = change.edit == Some(Edit::Modified) && change.symbols.is_empty();
    if names.is_empty() && !is_layout { vec![change.path.as_str()] } else { names }
}
