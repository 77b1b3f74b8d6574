//! A lookup, an ordering, a form or the like names a field that its model does not have.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Draft;
use super::causes::at_base;
use crate::evidence::Evidence;
use crate::frameworks::{Codebase, Entry, Invocation, Key, Kind, Tables, touches_fields};
use crate::graph::Graph;
use crate::impact::SymbolDiff;
use crate::packet::{Cause, Location, Side, SymbolChange};
use crate::python::{Setting, SymbolKind};

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { graph, snapshot, changed, .. } = evidence;
    if !changed.symbols.iter().any(|diff| can_matter(evidence, diff)) {
        return Vec::new();
    }
    let now = Tables::of_fields(&Codebase::new(graph, snapshot, Side::Current), &[]);
    let mut unmet =
        now.invocations.iter().filter(|it| !it.site.setting.contains(Setting::GUARDED)).peekable();
    if unmet.peek().is_none() {
        return Vec::new();
    }
    let base = Codebase::new(evidence.base(), snapshot, Side::Base);
    let before = Tables::of_fields(&base, &now.invocations);
    // What was unmet at the base too is supplied in some way that cannot be seen.
    let old: FxHashSet<&Key> = before.invocations.iter().map(|it| &it.key).collect();
    let had: FxHashMap<_, _> = before.entries.iter().map(|it| ((it.kind, &it.key), it)).collect();
    let draft = |asked: &Invocation| {
        let (owner, key) = (asked.site.owner?, asked.key.literal()?);
        let (model, field) = key.rsplit_once('.')?;
        let name = format!("{}.{field}", model.rsplit('.').next()?);
        let (says, at) = match had.get(&(asked.kind, &asked.key)) {
            Some(lost) => loss(evidence, lost, &now, &had)?,
            // A test may ask for what is not there, to see it refused.
            None if graph.file(owner.file).is_test_code => return None,
            None => (format!("`{name}` does not exist"), asked.site.at.clone()),
        };
        let within = graph.qualified_name(owner);
        let message = format!("`{within}` names the {} `{name}`", asked.kind.noun);
        let cause = Cause { says, subject: key.to_owned(), at };
        Some(Draft::new(cause, asked.site.at.clone(), within, message))
    };
    unmet.filter(|it| !old.contains(&it.key)).filter_map(draft).collect()
}

/// Most edits to a function's body have nothing to do with fields.
fn can_matter(Evidence { graph, sources, .. }: &Evidence<'_>, diff: &SymbolDiff) -> bool {
    let sides =
        [sources.old_facts(diff.file).zip(diff.before), Some(graph.facts(diff.file)).zip(diff.now)];
    let mut sides = sides.into_iter().flatten();
    match diff.change {
        SymbolChange::Docstring => false,
        SymbolChange::Body => sides.any(|(facts, id)| {
            facts.symbol(id).kind != SymbolKind::Function || touches_fields(facts, id)
        }),
        _ => true,
    }
}

/// What became of `lost`. A new entry of the same model that is defined alike is its new name.
fn loss(
    evidence: &Evidence<'_>,
    lost: &Entry,
    now: &Tables,
    had: &FxHashMap<(Kind, &Key), &Entry>,
) -> Option<(String, Location)> {
    let (graph, base, before) = (&evidence.graph, evidence.base(), lost.handler?);
    let model = |entry: &Entry| Some(entry.key.literal()?.rsplit_once('.')?.0.to_owned());
    let body = |graph: &Graph<'_>, entry: &Entry| Some(graph.symbol(entry.handler?).digests.body);
    let is_same_definition = |it: &Entry| {
        it.handler.is_some_and(|it| {
            it.file == before.file && graph.qualified_name(it) == base.qualified_name(before)
        })
    };
    let mut successors = now.entries_of(lost.kind).filter(|it| {
        !had.contains_key(&(it.kind, &it.key))
            && model(it) == model(lost)
            && (body(graph, it) == body(base, lost) || is_same_definition(it))
    });
    Some(match successors.next() {
        Some(new) => {
            (format!("`{}` was renamed to `{}`", lost.name, new.name), new.site.at.clone())
        }
        None => (
            format!("`{}` is no longer a {}", lost.name, lost.kind.noun),
            at_base(base, before.file, lost.site.at.line),
        ),
    })
}
