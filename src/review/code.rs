//! The surfaces in Python code that a change edits, and those that use what it edits.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edited::Edited;
use super::kind::{Kind, destruction_question};
use super::touch::{Happened, Touch};
use crate::capture::Snapshot;
use crate::frameworks::marks::{EntryNames, Extent, Mark, marks};
use crate::graph::{FileId, Graph, Target};
use crate::links::Dependent;
use crate::packet::{Contact, DefinitionKind, Location, Relation, Section, SymbolChange};
use crate::python::{Facts, SymbolId, SymbolKind};

/// A surface counts as reached from this many calls away. Beyond that, a helper reaches them all.
const MOST_STEPS: u32 = 2;

/// `old` is absent without a base. The facts of a side on which the file does not exist are empty.
pub fn changed(
    file: &Edited,
    old: Option<&Facts>,
    new: &Facts,
    named: impl Fn(&Mark) -> Mark,
) -> Vec<Touch> {
    let of = |facts: Option<&Facts>, bytes: Option<&[u8]>| {
        facts.zip(bytes).map_or_else(Vec::new, |(facts, bytes)| marks(file.path, facts, bytes))
    };
    let (mut before, after) = (of(old, file.old), of(Some(new), file.new));
    // What a syntax error hides was not removed.
    if file.is_opaque() {
        before.retain(|was| after.iter().any(|mark| mark.thing == was.thing));
    }
    let digests = |marks: &[Mark]| {
        let mut digests: FxHashMap<String, Vec<u64>> = FxHashMap::default();
        marks
            .iter()
            .for_each(|mark| digests.entry(mark.thing.clone()).or_default().push(mark.digest));
        digests
    };
    let (were, are) = (digests(&before), digests(&after));
    let names = |facts: Option<&Facts>| -> FxHashSet<String> {
        facts.iter().flat_map(|it| it.symbol_ids().map(|id| it.qualified_name(id))).collect()
    };
    let old_names = names(old.filter(|_| !after.is_empty()));

    let edited = after
        .iter()
        .filter(|mark| were.get(&mark.thing).is_none_or(|it| !it.contains(&mark.digest)));
    let reworked: FxHashSet<&str> = (file.change.symbols.iter())
        .filter(|it| {
            it.change == SymbolChange::Body
                && matches!(it.kind, DefinitionKind::Function | DefinitionKind::Method)
        })
        .map(|it| it.name.as_str())
        .collect();
    let mut touches: Vec<Touch> = edited
        .map(|mark| {
            let owner = new.qualified_name(mark.owner);
            let happened = match were.contains_key(&mark.thing) {
                false if file.has_base => Happened::Added,
                true if mark.extent == Extent::Whole && reworked.contains(&*owner) => {
                    Happened::Reworked
                }
                _ => Happened::Changed,
            };
            let tier = match happened {
                Happened::Added if mark.extent == Extent::Check && !old_names.contains(&owner) => 2,
                Happened::Reworked if !mark.kind.is_in_the_body() => 1,
                _ => mark.tier,
            };
            touch(&named(mark), file.at(mark.line), happened, tier)
        })
        .collect();
    let new_names = names((!before.is_empty()).then_some(new));
    let is_lost = |id| old.is_none_or(|old| !new_names.contains(&old.qualified_name(id)));
    let is_gone = |mark: &&Mark| {
        are.get(&mark.thing)
            .is_none_or(|left| left.len() < were[&mark.thing].len() && !left.contains(&mark.digest))
    };
    touches.extend(before.iter().filter(is_gone).map(|mark| {
        // Taking out what destroys data, or a check along with what it guarded, loses nothing.
        let lost_owner = is_lost(mark.owner);
        let lost_class = old.and_then(|old| old.class_of(mark.owner)).is_none_or(is_lost);
        let is_harmless = matches!(mark.kind, Kind::DataDeletion | Kind::Migrations)
            || (mark.extent == Extent::Check && lost_owner);
        let tier = if is_harmless { mark.tier.min(2) } else { mark.tier };
        let mut touch = touch(mark, file.at_base(mark.line), Happened::Removed, tier);
        touch
            .question
            .take_if(|_| is_harmless || (mark.kind == Kind::SerializedFormats && lost_class));
        touch
    }));
    touches
}

fn touch(mark: &Mark, at: Location, happened: Happened, tier: u8) -> Touch {
    let mut touch = Touch::of(mark.kind, &mark.thing, at, happened).at_tier(tier);
    if mark.kind == Kind::Migrations && tier == 3 {
        touch = touch.asking(destruction_question(&mark.thing));
    }
    if mark.guess { touch.guessed() } else { touch }
}

/// The changed names that `__all__` lists, or that a package passes on.
pub fn exports(file: &Edited, graph: &Graph<'_>, id: FileId) -> Vec<Touch> {
    if !graph.project.is_library(file.path) {
        return Vec::new();
    }
    let exported = exported(file, graph, id);
    let touch = |name: &str, from, at, tier| {
        Touch::changed(Kind::PublicApi, &format!("`{name}`, exported from `{from}`"), at)
            .at_tier(tier)
    };
    if !file.has_base {
        let line = |name| graph.symbol_named(id, name).map(|sym| graph.symbol(sym).line);
        return exported
            .iter()
            .filter_map(|(name, from)| Some(touch(name, from, file.at(line(name)?), 1)))
            .collect();
    }
    let symbols = file
        .change
        .symbols
        .iter()
        .filter(|it| !is_private(&it.name) && it.change < SymbolChange::Annotation);
    let touches = symbols.filter(|it| it.kind != DefinitionKind::Import).filter_map(|symbol| {
        let from = exported.get(symbol.name.split('.').next()?)?;
        let at = Location { path: file.path.clone(), line: symbol.line, side: symbol.side };
        let tier = if symbol.change <= SymbolChange::Signature { 2 } else { 1 };
        Some(touch(&symbol.name, from, at, tier))
    });
    touches.collect()
}

/// Each exported name of the file, with the module that exports it.
fn exported<'g>(file: &Edited<'g>, graph: &'g Graph<'_>, id: FileId) -> BTreeMap<&'g str, &'g str> {
    let (facts, module) = (graph.facts(id), graph.module_name(id));
    let listed = facts.exports.iter().filter(|_| !is_private(module)).flat_map(|it| &it.names);
    let mut exported: BTreeMap<&str, &str> =
        listed.map(|name| (facts.name(*name), module)).collect();
    for link in
        file.change.reach().filter(|link| link.depth == 1 && link.section == Section::Imports)
    {
        let is_above = link.consumer.file_name() == "__init__.py"
            && file.path.is_under(&link.consumer.folder());
        let package = graph
            .file_at(&link.consumer)
            .filter(|_| is_above && link.relation != Relation::DynamicImport);
        let Some(package) = package.filter(|it| !is_private(graph.module_name(*it))) else {
            continue;
        };
        // Without `__all__`, a name that the package itself uses may be imported only for that.
        let facts = graph.facts(package);
        let is_plain_list = facts.symbols.iter().all(|it| it.kind < SymbolKind::Function);
        if is_plain_list || facts.exports.is_some() {
            let names = link.symbols.iter().filter(|name| graph.star_exports(package, name));
            exported.extend(names.map(|name| (name.as_str(), graph.module_name(package))));
        }
    }
    exported
}

fn is_private(name: &str) -> bool {
    name.split('.').any(|part| part.starts_with('_') && !part.ends_with("__"))
}

pub fn reached(
    graph: &Graph<'_>,
    snapshot: &Snapshot,
    dependents: &[Dependent],
    entries: &EntryNames<'_, '_>,
) -> Vec<Touch> {
    let mut near: BTreeMap<FileId, FxHashMap<SymbolId, &Dependent>> = BTreeMap::new();
    for it in dependents
        .iter()
        .filter(|it| it.distance <= MOST_STEPS + 1 && !graph.file(it.sym.file).is_test_code)
    {
        near.entry(it.sym.file).or_default().insert(it.sym.id, it);
    }
    let is_near = |file, id| {
        near.get(&file).and_then(|it| it.get(&id)).is_some_and(|it| it.distance <= MOST_STEPS)
    };
    let in_file = |(file, symbols): (&FileId, &FxHashMap<SymbolId, &Dependent>)| {
        let path = graph.path(*file);
        let Some(input) = snapshot.inputs.get(path) else { return Vec::new() };
        let is_reached = |mark: &Mark| match mark.extent {
            Extent::Whole => is_near(*file, mark.owner),
            Extent::Handler(_) if entries.is_declared_at(*file, mark.line) => false,
            // One list holds every route, so its handler decides.
            Extent::Handler(handler) => {
                matches!(graph.resolve(*file, handler), Target::Symbol(it) if is_near(it.file, it.id))
            }
            Extent::Part | Extent::Check => false,
        };
        let marks = marks(path, graph.facts(*file), &input.bytes).into_iter().filter(is_reached);
        // What only uses the change is listed, and matters more only where money moves.
        let reached = |mark: Mark| {
            let tier = if mark.kind == Kind::Payments { 2 } else { 1 };
            let at = Location::new(path, mark.line);
            touch(&entries.named(*file, &mark), at, Happened::Reached, tier)
        };
        let mut touches: Vec<Touch> = marks.map(reached).collect();
        let handlers = symbols.keys().filter(|id| is_near(*file, **id));
        touches.extend(
            handlers
                .filter_map(|id| entries.served_by(file.sym(*id)))
                .map(|(kind, thing, at)| Touch::of(kind, &thing, at, Happened::Reached).at_tier(1)),
        );
        let users = symbols.values().filter(|it| (1..=MOST_STEPS).contains(&it.distance));
        if let Some(line) = users.map(|it| it.line.max(1)).min() {
            let own = snapshot.settings.surfaces.iter().filter(|own| own.paths.matches(path));
            touches.extend(
                own.map(|own| Touch::own(own, Location::new(path, line), Contact::Reached)),
            );
        }
        touches
    };
    near.par_iter().flat_map_iter(in_file).collect()
}
