//! Code that went to another file. A diff shows it as deleted and written anew, and so hides edits.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::{OutlineSection, Row};
use crate::packet::{Change, ChangedSymbol, Edit, Impact, SymbolChange, digest};
use crate::words::some_names;

pub fn moved(impact: &Impact) -> OutlineSection {
    let edited = arrivals(impact).into_iter().filter(|(_, it, _)| !it.edited.is_empty());
    let mut rows = Vec::from_iter(edited.map(|(change, symbol, from)| {
        let with = match symbol.edited.as_slice() {
            [only] if *only == symbol.name => "and was edited too".to_owned(),
            parts => format!("with edits to {}", some_names(parts, 3)),
        };
        Row::says(format!("`{}` came from `{from}`, {with}", symbol.name))
            .at(digest::symbol_place(change, symbol))
    }));
    let is_minor = rows.is_empty();
    rows.extend(in_short(impact).map(Row::says));
    OutlineSection::new("Moved", "move", 3, rows).minor_if(is_minor)
}

/// "`rate`, `Cart` moved with the same code".
pub fn in_short(impact: &Impact) -> Option<String> {
    let same = arrivals(impact).into_iter().filter(|(_, it, _)| it.edited.is_empty());
    let names = some_names(same.map(|(_, it, _)| &it.name), 2);
    (!names.is_empty()).then(|| format!("{names} moved with the same code"))
}

/// Each with the path that it had. What git shows as a renamed file is left out.
fn arrivals(impact: &Impact) -> Vec<(&Change, &ChangedSymbol, &str)> {
    let symbols = digest::changed_symbols(impact).into_iter();
    let moved = symbols.filter(|(_, it)| it.change == SymbolChange::Moved);
    let mut all = Vec::from_iter(
        moved.filter_map(|(change, it)| Some((change, it, it.from.as_ref()?.rsplit_once("::")?.0))),
    );
    let deleted = impact.changes.iter().filter(|it| it.edit == Some(Edit::Deleted));
    let mut heirs = BTreeMap::from_iter(deleted.map(|it| (it.path.as_str(), BTreeSet::new())));
    for (change, _, from) in &all {
        heirs.entry(from).and_modify(|it| _ = it.insert(&change.path));
    }
    all.retain(|(change, _, from)| {
        change.edit != Some(Edit::Added) || heirs.get(from).is_none_or(|it| it.len() > 1)
    });
    all
}
