//! The names that a change may have taken away, found in the changed files alone.

use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::impact::SymbolDiff;
use crate::packet::SymbolChange;
use crate::python::{Binds, Facts, Item, SymbolId, SymbolKind};
use crate::semantic::exports::{listed_names, star_closure};
use crate::semantic::import_graph::absolute;
use crate::semantic::{FileId, Graph, Target};

/// An over-approximation, which only says where to look.
pub fn removed_names<'a>(evidence: &Evidence<'a>, file: FileId, old: &'a Facts) -> Vec<&'a str> {
    let (graph, diffs) = (&evidence.graph, evidence.changed.in_file(file));
    let mut names = lost_fields(old, graph.facts(file));
    names.extend(lost_stars(graph, file, old));
    names.extend(diffs.iter().flat_map(|diff| lost_symbols(graph, diff, old)));
    if !graph.file(file).exists {
        let path = graph.path(file).trim_end_matches("/__init__.py");
        names.extend(path.trim_end_matches(".py").rsplit('/').next());
    }
    names
}

/// The changed files that were read whole on both sides, each with its old facts.
pub fn compared_files<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = (FileId, &'a Facts)> {
    evidence.changed.files.iter().filter_map(|file| {
        let old = evidence.sources.old_facts(*file)?;
        let is_whole = old.problem.is_none() && evidence.graph.facts(*file).problem.is_none();
        is_whole.then_some((*file, old))
    })
}

fn lost_symbols<'a>(graph: &Graph<'a>, diff: &SymbolDiff, old: &'a Facts) -> Vec<&'a str> {
    let Some(before) = diff.before else { return Vec::new() };
    let name = old.name(old.symbol(before).name);
    let is_gone = diff.now.is_none() || diff.change == SymbolChange::Renamed;
    let has_new_bases = old.symbol(before).kind == SymbolKind::Class
        && matches!(diff.change, SymbolChange::Signature | SymbolChange::Moved);
    match name {
        // Any string in the file may be a name that it served.
        "__getattr__" if is_gone => old.names().collect(),
        "__all__" => {
            let listed = old.exports.iter().flat_map(|it| &it.names).map(|it| old.name(*it));
            let kept = listed_names(graph, diff.file);
            listed.filter(|name| !kept.contains(name)).collect()
        }
        _ if is_gone => vec![name],
        _ if has_new_bases => inherited(graph, diff.file, old, before),
        _ => Vec::new(),
    }
}

/// The members of a class whose bases changed, with those of the bases that it had.
fn inherited<'a>(graph: &Graph<'a>, file: FileId, old: &'a Facts, class: SymbolId) -> Vec<&'a str> {
    let resolve = |base: &Item| match old.dotted(base.value) {
        Some(dotted) => match graph.named(file, &absolute(graph, file, &dotted))?.target {
            Target::Symbol(sym) => graph.class_id(sym),
            _ => None,
        },
        None => graph.class_id(graph.symbol_named(file, old.last_name(base.value)?)?),
    };
    let bases = old.items(old.symbol(class).bases).iter().filter_map(resolve);
    let members = bases.flat_map(|it| graph.ancestors(it)).flat_map(|it| &it.members);
    let own = old.symbols.iter().filter(|symbol| symbol.parent == class);
    own.map(|it| old.name(it.name)).chain(members.map(|it| graph.name(*it))).collect()
}

fn lost_fields<'a>(old: &'a Facts, new: &Facts) -> Vec<&'a str> {
    let kept: FxHashSet<_> =
        new.fields().map(|(class, name, _)| (new.name(new.symbol(class).name), name)).collect();
    let had = old.fields().map(|(class, name, _)| (old.name(old.symbol(class).name), name));
    had.filter(|field| !kept.contains(field)).map(|(_, name)| name).collect()
}

/// What came through the star imports that the file no longer has.
fn lost_stars<'a>(graph: &Graph<'a>, file: FileId, old: &'a Facts) -> Vec<&'a str> {
    let stars = |facts: &'a Facts| {
        let stars = facts.imports.iter().filter(|import| import.binds == Binds::Star);
        stars.map(move |import| (import.level, facts.name(import.module)))
    };
    let kept: FxHashSet<_> = stars(graph.facts(file)).collect();
    let lost = stars(old).filter(|star| !kept.contains(star));
    let sources = lost
        .filter_map(|(level, name)| graph.file_of(graph.find_module(file, level, name).whole()?));
    let sources = sources.flat_map(|source| star_closure(graph, source)).map(|it| graph.facts(it));
    sources.flat_map(|facts| facts.symbols.iter().map(|symbol| facts.name(symbol.name))).collect()
}
