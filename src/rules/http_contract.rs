//! A route that is gone or moved, that needs more of its clients, or that gives them less.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Draft;
use crate::evidence::Evidence;
use crate::frameworks::contract::{Field, Place};
use crate::frameworks::{Entry, Matcher, ROUTE, Tables};
use crate::packet::{Cause, Location, Side};
use crate::semantic::{Key, Sym};
use crate::words::some_names;

/// How many routes or fields a message names.
const MOST_NAMED: usize = 2;
/// Up to this many routes that one file loses or moves get a finding each.
const MOST_APART: usize = 3;

struct Break<'t> {
    route: &'t str,
    fault: Difference,
    at: Location,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    Gone,
    /// To this route.
    Moved(String),
    /// "now", the verb for many routes, and its object.
    Altered(&'static str, &'static str, String),
}

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let now = &evidence.links.frameworks;
    if !now.in_use.contains(&ROUTE) || !evidence.may_alter_entries() {
        return Vec::new();
    }
    let before = evidence.base_frameworks();
    let (were, are) = (served(before), Matcher::new(now));
    let old_keys: FxHashSet<&Key> = were.values().map(|it| &it.key).collect();
    let added: Vec<&Entry> =
        served(now).into_values().filter(|it| !old_keys.contains(&it.key)).collect();
    let mut breaks = Vec::new();
    for (name, old) in were {
        // A route that takes any path does not stand in for one that was its own.
        let stands_in = |new: &Entry| {
            path_start(new) == path_start(old) && new.is_catch_all <= old.is_catch_all
                || has_same_handler(evidence, old, new)
        };
        let matching = are.matches(ROUTE, &old.key).into_iter().map(|index| &now.entries[index]);
        let same: Vec<&Entry> = matching.filter(|new| !new.is_in_tests && stands_in(new)).collect();
        // Two applications may have the same route.
        if let Some(new) =
            same.iter().max_by_key(|it| (it.key == old.key, it.site.at.path == old.site.at.path))
        {
            let mut found = differences(evidence, old, new);
            // Django and Flask redirect only towards a slash.
            let refuses_slash = |it: &&Entry| !it.ignores_slash && !it.name.ends_with('/');
            if name.strip_suffix('/') == Some(&new.name) && same.iter().all(refuses_slash) {
                found.push((Difference::Moved(new.name.clone()), new.site.at.clone()));
            }
            breaks.extend(found.into_iter().map(|(fault, at)| Break { route: name, fault, at }));
        } else if now.outside.contains(&(ROUTE, old.key.clone())) {
            // The framework answers it, as Flask does HEAD and OPTIONS.
        } else if let Some(new) = added.iter().find(|new| is_moved(evidence, old, new)) {
            let (fault, at) = (Difference::Moved(new.name.clone()), new.site.at.clone());
            breaks.push(Break { route: name, fault, at });
        } else if !(now.open.contains(&(ROUTE, Key::unknown())) && may_be_unread(evidence, old)) {
            breaks.push(Break { route: name, fault: Difference::Gone, at: at_base(&old.site.at) });
        }
    }
    merged(breaks)
}

/// One finding for the routes that one field breaks, and for many that one file loses or moves.
fn merged(mut breaks: Vec<Break<'_>>) -> Vec<Draft> {
    breaks.sort_by_key(|it| it.route.starts_with("DELETE"));
    let mut groups: BTreeMap<_, Vec<&Break<'_>>> = BTreeMap::new();
    for it in &breaks {
        let fault = match &it.fault {
            Difference::Moved(_) => Difference::Moved(String::new()),
            other => other.clone(),
        };
        groups.entry((fault, &it.at.path)).or_default().push(it);
    }
    let mut drafts = Vec::new();
    for ((fault, _), group) in groups {
        if matches!(fault, Difference::Gone | Difference::Moved(_)) && group.len() <= MOST_APART {
            drafts.extend(group.chunks(1).map(draft));
        } else {
            drafts.push(draft(&group));
        }
    }
    drafts
}

fn draft(group: &[&Break<'_>]) -> Draft {
    let Break { route, fault, at } = group[0];
    let says = match (fault, group.len()) {
        (Difference::Gone, 1) => "is gone".to_owned(),
        (Difference::Gone, _) => "are gone".to_owned(),
        (Difference::Moved(to), 1) => format!("is now `{to}`"),
        (Difference::Moved(to), _) => format!("have moved, the first to `{to}`"),
        (Difference::Altered(when, verb, what), 1) => format!("{when} {verb}s {what}"),
        (Difference::Altered(when, verb, what), _) => format!("{when} {verb} {what}"),
    };
    let routes = some_names(group.iter().map(|it| it.route), MOST_NAMED);
    let message = format!("{routes} {says}");
    let cause = Cause { says: message.clone(), subject: (*route).to_owned(), at: at.clone() };
    Draft::at_cause(cause, says, message)
}

/// By name: the routes of the product whose whole path is known.
fn served(tables: &Tables) -> BTreeMap<&str, &Entry> {
    let routes = tables.entries_of(ROUTE).filter(|it| !it.is_in_tests && it.key.is_worked_out());
    routes.map(|entry| (entry.name.as_str(), entry)).collect()
}

/// Up to the first parameter.
fn path_start(route: &Entry) -> &str {
    route.key.start().split(' ').next().unwrap_or_default().trim_end_matches('/')
}

fn has_same_handler(evidence: &Evidence<'_>, old: &Entry, new: &Entry) -> bool {
    old.code(evidence.base()) == new.code(evidence.graph)
}

/// One handler may serve several methods, each of which moves by itself.
fn is_moved(evidence: &Evidence<'_>, old: &Entry, new: &Entry) -> bool {
    let (before, now) = (old.name.split_once(' '), new.name.split_once(' '));
    old.handler.is_some()
        && has_same_handler(evidence, old, new)
        && before.zip(now).is_none_or(|(before, now)| before.0 == now.0 || before.1 == now.1)
}

/// Whether the route may now be among those that could not be read: its handler is still there,
/// or all were read before.
fn may_be_unread(evidence: &Evidence<'_>, old: &Entry) -> bool {
    let was_whole = !evidence.base_frameworks().open.contains(&(ROUTE, Key::unknown()));
    let is_kept = |it: Sym| {
        evidence.graph.symbol_named(it.file, &evidence.base().qualified_name(it)).is_some()
    };
    was_whole || old.handler.is_none_or(is_kept)
}

fn differences(evidence: &Evidence<'_>, old: &Entry, new: &Entry) -> Vec<(Difference, Location)> {
    let contract = |graph, entry: &Entry| entry.contract.and_then(|read| read(graph, entry));
    let (Some(before), Some(now)) = (contract(evidence.base(), old), contract(evidence.graph, new))
    else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let mut add = |when, verb, what, at| found.push((Difference::Altered(when, verb, what), at));
    let lost = before.methods.iter().filter(|it| now.refused_methods.contains(it));
    for method in lost {
        add("no longer", "take", method.to_uppercase(), new.site.at.clone());
    }
    let was_required = |it: &Field| it.is_required != Some(false);
    let is_newly_required = |field: &&Field| {
        field.is_required == Some(true)
            && before.request.describes(field)
            && !before.request.counterpart(field).is_some_and(was_required)
    };
    if (!before.has_undeclared_input || before.request.fields.iter().any(was_required))
        && let Some((fields, at)) = named(now.request.fields.iter().filter(is_newly_required))
    {
        add("now", "require", fields, at.clone());
    }
    for (was, field) in before.request.fields.iter().map(|it| (it, now.request.counterpart(it))) {
        let Some(field) = field else { continue };
        // Outside the body all is text, and no client sends a null.
        let kind = || was.values.beyond(&field.values).filter(|_| field.place == Place::Body);
        if let Some(values) = was.values.beyond_limits(&field.values).or_else(kind) {
            add("now", "refuse", format!("{values} for `{}`", field.name()), field.at.clone());
        }
    }
    let is_gone =
        |it: &&Field| now.response.describes(it) && now.response.counterpart(it).is_none();
    if let Some((fields, at)) = named(before.response.fields.iter().filter(is_gone)) {
        add("no longer", "return", fields, at_base(at));
    }
    for field in &now.response.fields {
        let was = before.response.counterpart(field);
        if let Some(values) = was.and_then(|was| field.values.beyond(&was.values)) {
            add("now", "return", format!("{values} for `{}`", field.name()), field.at.clone());
        }
    }
    found
}

/// With where the first is.
fn named<'f>(fields: impl Iterator<Item = &'f Field>) -> Option<(String, &'f Location)> {
    let mut fields = fields.peekable();
    let at = &fields.peek().copied()?.at;
    Some((some_names(fields.map(Field::name), MOST_NAMED), at))
}

fn at_base(at: &Location) -> Location {
    Location { side: Side::Base, ..at.clone() }
}
