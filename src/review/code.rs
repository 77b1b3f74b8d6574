//! The surfaces in Python code that a change edits, and those that use what it edits.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::doubts;
use super::edited::Edited;
use super::kind::{Happened, Kind};
use super::surfaces::{self, Declaration, Entries, Extent, SourceText};
use super::touch::Touch;
use crate::capture::Snapshot;
use crate::impact::signature::has_same_parameters;
use crate::links::Dependent;
use crate::packet::{Contact, DefinitionKind, Location, Relation, Section, SymbolChange};
use crate::python::{Facts, SymbolId, SymbolKind};
use crate::semantic::product::is_program;
use crate::semantic::{FileId, Graph, Target};

/// A surface counts as reached from this many calls away. Beyond that, a helper reaches them all.
const MOST_STEPS: u32 = 2;

/// `sides` are the base, if there is one, and the present. Where the file does not exist it is empty.
pub fn changed(
    file: &Edited,
    sides: (Option<SourceText<'_, '_>>, SourceText<'_, '_>),
    entries: &Entries<'_, '_>,
) -> Vec<Touch> {
    let (old, new, id) = (sides.0.map(|it| it.facts), sides.1.facts, sides.1.file);
    let (mut before, mut after) =
        (sides.0.map(surfaces::find).unwrap_or_default(), surfaces::find(sides.1));
    entries.add_handlers(id, old, [&mut before, &mut after]);
    match (file.old, file.new) {
        (None, _) if file.has_base => keep_the_gist(&mut after),
        (_, None) => keep_the_gist(&mut before),
        _ => {}
    }
    // What a syntax error hides was not removed.
    if file.is_opaque() {
        before.retain(|was| after.iter().any(|item| item.thing == was.thing));
    }
    let delegated = old.map(|old| surfaces::follow_moves([old, new], [&mut before, &mut after]));
    let delegated = delegated.unwrap_or_default();
    let [were, are] = [&before, &after].map(|side| {
        let mut digests: FxHashMap<&String, Vec<u64>> = FxHashMap::default();
        side.iter().for_each(|it| digests.entry(&it.thing).or_default().push(it.digest));
        digests
    });
    let names = |facts: Option<&Facts>| -> FxHashSet<String> {
        facts.iter().flat_map(|it| it.symbol_ids().map(|id| it.qualified_name(id))).collect()
    };
    let old_names = names(old.filter(|_| !after.is_empty()));

    let edited = after
        .iter()
        .filter(|item| were.get(&item.thing).is_none_or(|it| !it.contains(&item.digest)));
    let reworked: FxHashSet<&str> = (file.change.symbols.iter())
        .filter(|it| {
            it.change == SymbolChange::Body
                && matches!(it.kind, DefinitionKind::Function | DefinitionKind::Method)
        })
        .map(|it| it.name.as_str())
        .collect();
    let mut touches: Vec<Touch> = edited
        .map(|item| {
            let owner = new.qualified_name(item.owner);
            let history = History {
                was_declared: were.contains_key(&item.thing),
                had_file: file.old.is_some(),
                had_class: new
                    .class_of(item.owner)
                    .is_none_or(|it| old_names.contains(&new.qualified_name(it))),
                had_owner: old_names.contains(&owner),
                is_reworked: reworked.contains(&*owner),
            };
            let happened = if file.has_base { history.of(item, new) } else { Happened::Changed };
            let tier = history.tier(item, happened);
            let (item, old) = (entries.named(id, item), old.filter(|_| file.old.is_some()));
            let question = doubts::question(&item, happened, old, sides.1).filter(|_| !item.guess);
            Touch { question, ..touch(&item, file.at(item.line), happened, tier) }
        })
        .collect();
    let new_names = names((!before.is_empty()).then_some(new));
    let is_lost = |id| old.is_none_or(|old| !new_names.contains(&old.qualified_name(id)));
    let is_gone = |item: &&Declaration| {
        are.get(&item.thing)
            .is_none_or(|left| left.len() < were[&item.thing].len() && !left.contains(&item.digest))
    };
    touches.extend(before.iter().filter(is_gone).map(|item| {
        // Taking out what destroys data, or a check along with what it guarded, loses nothing.
        let lost_owner = is_lost(item.owner);
        let lost_class = old.and_then(|old| old.class_of(item.owner)).is_none_or(is_lost);
        let is_harmless = matches!(item.kind, Kind::DataDeletion | Kind::Migrations)
            || (item.extent == Extent::Check && lost_owner)
            || delegated.contains(&item.thing);
        // The class goes on serving the route, with the method that it inherits.
        let was_override = old.is_some_and(|old| old.extends_inherited(item.owner));
        if item.kind == Kind::HttpRoutes && was_override && !lost_class {
            return touch(item, file.at_base(item.line), Happened::Reworked, 1);
        }
        let tier = if is_harmless { item.tier.min(2) } else { item.tier };
        let mut touch = touch(item, file.at_base(item.line), Happened::Removed, tier);
        touch
            .question
            .take_if(|_| is_harmless || (item.kind == Kind::SerializedFormats && lost_class));
        if let (Some(question), Some(old), Extent::Check) = (&mut touch.question, old, item.extent)
        {
            question.extend(
                gained_decorator(old, item.owner, new).map(|it| format!(" It gained `{it}`.")),
            );
        }
        touch
    }));
    touches
}

/// What the base had of a declaration that is new or differs.
struct History {
    was_declared: bool,
    had_file: bool,
    /// Also if it is in no class.
    had_class: bool,
    had_owner: bool,
    /// Only the body of its function changed.
    is_reworked: bool,
}

impl History {
    fn of(&self, item: &Declaration, new: &Facts) -> Happened {
        match (self.was_declared, item.kind) {
            (true, _) if item.extent == Extent::Whole && self.is_reworked => Happened::Reworked,
            (true, _) => Happened::Changed,
            // Whatever it gains, the migration was there before.
            (false, Kind::Migrations) if self.had_file => Happened::Changed,
            // Its class served the route before, with the method that it inherited.
            (false, Kind::HttpRoutes) if self.had_class && new.extends_inherited(item.owner) => {
                Happened::Reworked
            }
            (false, _) => Happened::Added,
        }
    }

    fn tier(&self, item: &Declaration, happened: Happened) -> u8 {
        match happened {
            Happened::Added if item.extent == Extent::Check && !self.had_owner => 2,
            // Nothing has been written in the format of a new class.
            Happened::Added if item.kind == Kind::SerializedFormats && !self.had_class => 1,
            Happened::Reworked if !item.kind.is_in_the_body() => 1,
            _ => item.tier,
        }
    }
}

/// A file that comes or goes whole is a command and not its options, or a migration's operations
/// and not its helpers.
fn keep_the_gist(all: &mut Vec<Declaration>) {
    let has_command =
        all.iter().any(|it| (it.kind, it.extent) == (Kind::CliOptions, Extent::Whole));
    all.retain(|it| match it.kind {
        Kind::CliOptions => it.extent == Extent::Whole || !has_command,
        Kind::Migrations => it.extent != Extent::Whole,
        _ => true,
    });
}

/// It may be the project's own guard, in place of one that is gone.
fn gained_decorator<'f>(old: &Facts, before: SymbolId, new: &'f Facts) -> Option<&'f str> {
    let now = new.symbol_named(&old.qualified_name(before))?;
    new.decorators(now).map(|it| it.0).find(|it| !old.has_decorator(before, it))
}

fn touch(item: &Declaration, at: Location, happened: Happened, tier: u8) -> Touch {
    let touch = Touch::of(item.kind, &item.thing, at, happened).at_tier(tier);
    if item.guess { touch.guessed() } else { touch }
}

/// The changed names that `__all__` lists, or that a package passes on.
pub fn exports(file: &Edited, graph: &Graph<'_>, id: FileId, old: Option<&Facts>) -> Vec<Touch> {
    if !graph.project.is_library(file.path) || is_program(graph, id) {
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
    let symbols = file.change.symbols.iter().filter(|it| {
        !is_private(&it.name) && it.change < SymbolChange::Annotation && !it.respelled
    });
    let touches = symbols.filter(|it| it.kind != DefinitionKind::Import).filter_map(|symbol| {
        let from = exported.get(symbol.name.split('.').next()?)?;
        let at = Location { path: file.path.clone(), line: symbol.line, side: symbol.side };
        let is_called_alike = || {
            let (old, new) = (old?, graph.facts(id));
            let (before, now) = (old.symbol_named(&symbol.name)?, new.symbol_named(&symbol.name)?);
            let kinds = [old.symbol(before).kind, new.symbol(now).kind];
            Some(kinds == [SymbolKind::Function; 2] && has_same_parameters(old, before, new, now))
        };
        // A decorator that alters how it is called is a finding.
        let is_contract =
            symbol.change <= SymbolChange::Signature && is_called_alike() != Some(true);
        let tier = if is_contract { 2 } else { 1 };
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

pub fn is_private(name: &str) -> bool {
    name.split('.').any(|part| part.starts_with('_') && !part.ends_with("__"))
}

pub fn reached(
    graph: &Graph<'_>,
    snapshot: &Snapshot,
    dependents: &[Dependent],
    entries: &Entries<'_, '_>,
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
        let is_reached = |item: &Declaration| match item.extent {
            Extent::Whole => is_near(*file, item.owner),
            Extent::Handler(_) if entries.is_declared_at(*file, item.line) => false,
            // One list holds every route, so its handler decides.
            Extent::Handler(handler) => {
                matches!(graph.resolve(*file, handler), Target::Symbol(it) if is_near(it.file, it.id))
            }
            Extent::Part | Extent::Check => false,
        };
        let (facts, bytes) = (graph.facts(*file), &input.bytes);
        let found = surfaces::find(SourceText { path, bytes, facts, graph, file: *file });
        let found = found.into_iter().filter(is_reached);
        // What only uses the change is listed, and matters more only where money moves.
        let reached = |item: Declaration| {
            let tier = if item.kind == Kind::Payments { 2 } else { 1 };
            let at = Location::new(path, item.line);
            touch(&entries.named(*file, &item), at, Happened::Reached, tier)
        };
        let mut touches: Vec<Touch> = found.map(reached).collect();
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
