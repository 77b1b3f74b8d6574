//! What changed, a file to a line.

use std::collections::BTreeSet;

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{
    Change, ChangedSymbol, DefinitionKind, Edit, Impact, State, SymbolChange, digest,
};
use crate::words::some_names;

pub fn changed(impact: &Impact) -> OutlineSection {
    let causes: BTreeSet<_> = impact.findings.iter().map(|finding| &finding.cause.at).collect();
    let (main, others) = divided(impact);
    let row = |change: &Change| {
        let mut symbols = telling(change);
        if symbols.is_empty() {
            return Some(Row::named(&change.path, digest::path_says(change)));
        }
        // A finding's cause has said it already.
        symbols.retain(|symbol| !causes.contains(&digest::symbol_place(change, symbol)));
        Some(Row::named(digest::symbol_place(change, symbols.first()?), symbols_say(&symbols)))
    };
    let mut rows: Vec<Row> = main.into_iter().filter_map(row).collect();
    rows.extend(impact.declared_links.iter().filter_map(|link| {
        Some(Row::says(format!("claim `{}` moved to claim `{}`", link.target, link.successor()?)))
    }));
    if impact.changes.is_empty() {
        rows.push(Row::says("no path was selected, so nothing was examined"));
    }
    let mut section = OutlineSection::sample("Changed", "file", 5, rows);
    if !others.is_empty() {
        let names = some_names(others.iter().map(|it| it.path.file_name()), 3);
        section.pinned.push(Row::says(format!("also {names}")).tone(Tone::Aside));
    }
    section
}

/// For a note of one line: "Changed `rate`, `Cart.total` and 2 more".
pub fn in_short(impact: &Impact) -> String {
    let names = divided(impact).0.into_iter().flat_map(|change| {
        let symbols =
            telling(change).into_iter().filter(|it| it.kind != DefinitionKind::ModuleCode);
        let names: Vec<&str> = symbols.map(|symbol| symbol.name.as_str()).collect();
        if names.is_empty() { vec![change.path.as_str()] } else { names }
    });
    match some_names(names, 3) {
        names if names.is_empty() => "No path was selected".to_owned(),
        names => format!("Changed {names}"),
    }
}

/// The files that the change is about, likeliest to break something first, and the files of other
/// kinds that go with them. Prose and comments are passed over, and tests are told of elsewhere.
fn divided(impact: &Impact) -> (Vec<&Change>, Vec<&Change>) {
    let tests = digest::test_code(impact);
    let is_main = |change: &&Change| match change.state {
        State::Scanned => {
            let is_layout = change.edit == Some(Edit::Modified)
                && change.symbols.iter().all(|it| it.change == SymbolChange::Docstring);
            !tests.contains(change.path.as_str())
                && !is_layout
                && change.edit != Some(Edit::Unchanged)
        }
        State::Deleted | State::Unparsed | State::Missing | State::OutsideRoots => true,
        State::NotPython | State::Prose => false,
    };
    let (mut main, mut others): (Vec<_>, Vec<_>) = impact.changes.iter().partition(is_main);
    if main.is_empty() {
        main = std::mem::take(&mut others);
    }
    others.retain(|change| change.state == State::NotPython);
    main.sort_by_cached_key(|change| match (change.state, telling(change).first()) {
        (_, Some(first)) if first.kind == DefinitionKind::Import => SymbolChange::Annotation,
        (_, Some(first)) => first.change,
        (State::Scanned | State::NotPython, None) => SymbolChange::Added,
        (State::Prose, None) => SymbolChange::Docstring,
        (_, None) => SymbolChange::Removed,
    });
    (main, others)
}

/// None for a file that came or went whole. Imports come and go with the edits that need them.
fn telling(change: &Change) -> Vec<&ChangedSymbol> {
    let is_whole = matches!(change.edit, Some(Edit::Added | Edit::Deleted));
    let mut symbols: Vec<_> = change.symbols.iter().filter(|_| !is_whole).collect();
    if symbols.iter().any(|symbol| symbol.kind != DefinitionKind::Import) {
        symbols.retain(|symbol| symbol.kind != DefinitionKind::Import);
    }
    symbols.sort_by_key(|symbol| (symbol.change, symbol.kind == DefinitionKind::ModuleCode));
    symbols
}

/// "`rate` gained a required parameter `year`; edited `total`, `refund`; added `fee`".
fn symbols_say(symbols: &[&ChangedSymbol]) -> String {
    if symbols.iter().all(|symbol| symbol.kind == DefinitionKind::Import) {
        return "only its imports changed".to_owned();
    }
    let phrase = |(change, symbols): (SymbolChange, Vec<&&ChangedSymbol>)| {
        let verb = match (change, symbols.as_slice()) {
            (_, [only]) => return digest::symbol_says(only),
            (SymbolChange::Removed, _) => "removed",
            (SymbolChange::Renamed, _) => "renamed to",
            (SymbolChange::Moved, _) => "moved",
            (SymbolChange::Signature, _) => "new signatures for",
            (SymbolChange::Body, _) => "edited",
            (SymbolChange::Added, _) => "added",
            (SymbolChange::Annotation, _) => "new annotations for",
            (SymbolChange::Docstring, _) => "new docstrings for",
        };
        format!("{verb} {}", some_names(symbols.iter().map(|it| &it.name), 2))
    };
    let groups = digest::grouped(symbols, |symbol| symbol.change);
    let rest: usize = groups.iter().skip(2).map(|(_, symbols)| symbols.len()).sum();
    let mut phrases: Vec<String> = groups.into_iter().take(2).map(phrase).collect();
    phrases.extend((rest > 0).then(|| format!("{rest} more")));
    phrases.join("; ")
}
