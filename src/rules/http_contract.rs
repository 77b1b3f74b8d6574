//! A route that is gone or moved, that needs more of its clients, or that gives them less.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Draft;
use crate::evidence::Evidence;
use crate::frameworks::{Entry, Field, Key, Matcher, ROUTE, Tables};
use crate::graph::{Graph, Sym};
use crate::packet::{Cause, Location, Side};

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let now = &evidence.links.frameworks;
    if !now.in_use.contains(&ROUTE) {
        return Vec::new();
    }
    let Some(before) = evidence.base_frameworks() else { return Vec::new() };
    let (old_graph, graph) = (evidence.base(), &evidence.graph);
    let (were, are) = (served(before), Matcher::new(now));
    let old_keys: FxHashSet<&Key> = were.values().map(|it| &it.key).collect();
    let added: Vec<&Entry> =
        served(now).into_values().filter(|it| !old_keys.contains(&it.key)).collect();
    let mut drafts = Vec::new();
    for (name, old) in were {
        // A route that takes any path does not stand in for one that was its own.
        let stands_in = |new: &Entry| {
            path_start(new) == path_start(old) || has_same_handler(old_graph, old, graph, new)
        };
        let matching = are.matches(ROUTE, &old.key).into_iter().map(|index| &now.entries[index]);
        let same: Vec<&Entry> = matching.filter(|new| !new.is_in_tests && stands_in(new)).collect();
        let draft = |says: String, at: Location| {
            let message = format!("`{name}` {says}");
            let cause = Cause { says: message.clone(), subject: name.to_owned(), at: at.clone() };
            Draft::new(cause, at, says, message)
        };
        // Two applications may have the same route.
        if let Some(new) =
            same.iter().max_by_key(|it| (it.key == old.key, it.site.at.path == old.site.at.path))
        {
            let found = differences(old_graph, old, graph, new);
            drafts.extend(found.into_iter().map(|(says, at)| draft(says, at)));
        } else if let Some(new) = added.iter().find(|new| is_moved(old_graph, old, graph, new)) {
            drafts.push(draft(format!("is now `{}`", new.name), new.site.at.clone()));
        } else if !(now.open.contains(&(ROUTE, Key::unknown())) && may_be_unread(evidence, old)) {
            drafts.push(draft("is gone".to_owned(), at_base(&old.site.at)));
        }
    }
    drafts
}

/// By name: the routes of the product whose whole path is known.
fn served(tables: &Tables) -> BTreeMap<&str, &Entry> {
    let routes = tables.entries_of(ROUTE).filter(|it| !it.is_in_tests && it.key.is_worked_out());
    routes.map(|entry| (entry.name.as_str(), entry)).collect()
}

/// Up to the first parameter.
fn path_start(route: &Entry) -> &str {
    route.key.start().split(' ').next().unwrap_or_default()
}

fn has_same_handler(old_graph: &Graph<'_>, old: &Entry, graph: &Graph<'_>, new: &Entry) -> bool {
    let name = |graph: &Graph<'_>, entry: &Entry| {
        let code = entry.handler.or(entry.site.owner)?;
        Some((code.file, graph.qualified_name(code)))
    };
    name(old_graph, old) == name(graph, new)
}

/// One handler may serve several methods, each of which moves by itself.
fn is_moved(old_graph: &Graph<'_>, old: &Entry, graph: &Graph<'_>, new: &Entry) -> bool {
    let (before, now) = (old.name.split_once(' '), new.name.split_once(' '));
    old.handler.is_some()
        && has_same_handler(old_graph, old, graph, new)
        && before.zip(now).is_none_or(|(before, now)| before.0 == now.0 || before.1 == now.1)
}

/// Whether the route may now be among those that could not be read: its handler is still there,
/// or all were read before.
fn may_be_unread(evidence: &Evidence<'_>, old: &Entry) -> bool {
    let was_whole =
        evidence.base_frameworks().is_some_and(|it| !it.open.contains(&(ROUTE, Key::unknown())));
    let is_kept = |it: Sym| {
        evidence.graph.symbol_named(it.file, &evidence.base().qualified_name(it)).is_some()
    };
    was_whole || old.handler.is_none_or(is_kept)
}

fn differences(
    old_graph: &Graph<'_>,
    old: &Entry,
    graph: &Graph<'_>,
    new: &Entry,
) -> Vec<(String, Location)> {
    let contract = |graph, entry: &Entry| entry.contract.and_then(|read| read(graph, entry));
    let (Some(before), Some(now)) = (contract(old_graph, old), contract(graph, new)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if !(before.has_undeclared_input && before.required.is_empty()) {
        let required = only_in(&now.required, &before.required)
            .filter(|it| !before.undecided.contains(&it.name));
        found.extend(required.map(|it| (format!("now requires `{}`", it.name), it.at.clone())));
    }
    let is_described = |field: &&Field| {
        let within = field.name.rfind('.').map_or("", |dot| &field.name[..=dot]);
        now.described.iter().any(|part| part == within)
    };
    let gone = only_in(&before.given, &now.given).filter(is_described);
    found.extend(gone.map(|it| (format!("no longer returns `{}`", it.name), at_base(&it.at))));
    found
}

/// Those that `others` lacks, though it has what they are part of.
fn only_in<'f>(fields: &'f [Field], others: &'f [Field]) -> impl Iterator<Item = &'f Field> {
    let has = |name: &str| others.iter().any(|it| it.name == name);
    fields.iter().filter(move |it| {
        !has(&it.name) && it.name.rsplit_once('.').is_none_or(|(whole, _)| has(whole))
    })
}

fn at_base(at: &Location) -> Location {
    Location { side: Side::Base, ..at.clone() }
}
