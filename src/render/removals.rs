//! What still names the things that a change removes, and what was looked for in vain.

use std::collections::BTreeSet;

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{Change, Edit, Impact, Location, Relation, Relationship, SymbolChange, digest};
use crate::words::{code, count, some_names, some_of};

pub fn removed(impact: &Impact) -> OutlineSection {
    let asked = impact.review.removed.iter().filter_map(|it| {
        let says = format!(
            "`{}` is gone and nothing else has its name, which is still used here",
            it.name
        );
        let is_told =
            |at: &&Location| impact.findings.iter().any(|it| digest::finding_place(it) == **at);
        Some(
            Row::says(says)
                .at(it.still_named_at.as_ref().filter(|at| !is_told(at))?)
                .tone(Tone::Alert),
        )
    });
    let mentions = outdated_mentions(impact);
    let mentions = digest::grouped(&mentions, |(what, _)| what).into_iter().map(|(what, all)| {
        let others = some_of(all.iter().skip(1).map(|(_, link)| digest::link_place(link)), 1);
        let others = if others.is_empty() { others } else { format!(", and in {others}") };
        Row::says(format!("{what}, and is still named here{others}"))
            .at(digest::link_place(all[0].1))
    });
    let mut rows = Vec::from_iter(asked.chain(mentions));
    let is_minor = rows.is_empty();
    rows.extend(in_short(impact).map(Row::says));
    OutlineSection::new("Removed", "name", 3, rows).minor_if(is_minor)
}

/// "9 names removed; no use found in code, templates or documents".
pub fn in_short(impact: &Impact) -> Option<String> {
    let mentions = impact.changes.iter().flat_map(|change| &change.relationships);
    let mentions = mentions.filter(|link| link.relation == Relation::Mention);
    let named: BTreeSet<&String> = mentions.flat_map(|link| &link.symbols).collect();
    let unused = impact.review.removed.iter().filter(|it| it.still_named_at.is_none());
    let removed = match Vec::from_iter(unused.map(|it| &it.name).filter(|it| !named.contains(it)))
        .as_slice()
    {
        [] => return None,
        [one, other] if one == other => code(one),
        few @ ([_] | [_, _]) => some_names(few, 2),
        many => count(many.len(), "name"),
    };
    Some(format!("{removed} removed; no use found in code, templates or documents"))
}

/// Text that the change leaves alone, though it names something that is gone, with what happened.
fn outdated_mentions(impact: &Impact) -> Vec<(String, &Relationship)> {
    let edited: BTreeSet<_> = impact.changes.iter().map(|change| &change.path).collect();
    let happened = |change: &Change, link: &Relationship| {
        if change.edit == Some(Edit::Deleted) {
            return Some(format!("`{}` was deleted", change.path));
        }
        let mut gone = change.symbols.iter().filter(|it| match it.change {
            // The file still has a name that has moved here, or that it now imports.
            SymbolChange::Moved => !it.side.is_current(),
            change => change < SymbolChange::Signature,
        });
        let is_named = |name: &String| link.symbols.contains(name);
        gone.find(|it| it.from.iter().chain([&it.name]).any(is_named)).map(digest::symbol_says)
    };
    let links = impact
        .changes
        .iter()
        .flat_map(|change| change.relationships.iter().map(move |it| (change, it)));
    let links =
        links.filter(|(_, it)| it.relation == Relation::Mention && !edited.contains(&it.consumer));
    links.filter_map(|(change, link)| Some((happened(change, link)?, link))).collect()
}
