//! The names that a change may have taken away, told from the changed files alone.

use rustc_hash::FxHashSet;

use super::certainty::star_closure;
use super::product::listed_names;
use crate::evidence::Evidence;
use crate::graph::{FileId, Graph, Target};
use crate::impact::SymbolDiff;
use crate::packet::SymbolChange;
use crate::python::{Binds, Facts, SymbolId, SymbolKind};

/// More than was really lost: it only says where to look.
#[derive(Default)]
pub struct Losses<'a> {
    pub names: SearchWords<'a>,
    /// The files that had one of the names.
    pub files: FxHashSet<FileId>,
}

impl<'a> Losses<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let mut losses = Self::default();
        for (file, old) in compared_files(evidence) {
            let (graph, diffs) = (&evidence.graph, evidence.changed.in_file(file));
            let mut names = lost_fields(old, graph.facts(file));
            names.extend(lost_stars(graph, file, old));
            names.extend(diffs.iter().flat_map(|diff| lost_symbols(graph, diff, old)));
            if !graph.file(file).exists {
                let path = graph.path(file).trim_end_matches("/__init__.py");
                names.extend(path.trim_end_matches(".py").rsplit('/').next());
            }
            losses.files.extend((!names.is_empty()).then_some(file));
            losses.names.0.extend(names.into_iter().filter(|name| !name.is_empty()));
        }
        losses
    }
}

/// Names to search the project for.
#[derive(Default)]
pub struct SearchWords<'a>(pub FxHashSet<&'a str>);

impl SearchWords<'_> {
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    pub fn may_be_in(&self, facts: &Facts) -> bool {
        // A few scans of the text are quicker than one lookup for each name in it.
        const MOST_SCANS: usize = 8;
        if self.0.len() <= MOST_SCANS {
            return self.0.iter().any(|word| facts.may_mention(word));
        }
        facts.names().flat_map(|name| name.split(['.', ':'])).any(|name| self.contains(name))
    }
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
    let is_recast = old.symbol(before).kind == SymbolKind::Class
        && matches!(diff.change, SymbolChange::Signature | SymbolChange::Moved);
    match name {
        // Whatever it served was a string in the file.
        "__getattr__" if is_gone => old.names().collect(),
        "__all__" => {
            let listed = old.exports.iter().flat_map(|it| &it.names).map(|it| old.name(*it));
            let kept = listed_names(graph, diff.file);
            listed.filter(|name| !kept.contains(name)).collect()
        }
        _ if is_gone => vec![name],
        _ if is_recast => inherited(graph, diff, old, before),
        _ => Vec::new(),
    }
}

/// The members of a class whose bases changed, with those of the bases that it had.
fn inherited<'a>(
    graph: &Graph<'a>,
    diff: &SymbolDiff,
    old: &'a Facts,
    class: SymbolId,
) -> Vec<&'a str> {
    let own = old.symbols.iter().filter(|symbol| symbol.parent == class);
    let mut names: Vec<&str> = own.map(|symbol| old.name(symbol.name)).collect();
    for base in old.items(old.symbol(class).bases) {
        let found = match old.dotted(base.value) {
            Some(dotted) => {
                let absolute = absolute(graph, diff.file, &dotted);
                graph.named(diff.file, &absolute).and_then(|named| match named.target {
                    Target::Symbol(sym) => Some(sym),
                    _ => None,
                })
            }
            None => old.last_name(base.value).and_then(|it| graph.symbol_named(diff.file, it)),
        };
        for ancestor in
            found.and_then(|sym| graph.class_id(sym)).iter().flat_map(|it| graph.ancestors(*it))
        {
            names.extend(ancestor.members.iter().map(|member| graph.name(*member)));
        }
    }
    names
}

/// Makes `..tax.rate` into `shop.tax.rate`.
pub fn absolute(graph: &Graph<'_>, file: FileId, dotted: &str) -> String {
    let rest = dotted.trim_start_matches('.');
    let Some(up) = (dotted.len() - rest.len()).checked_sub(1) else { return dotted.to_owned() };
    let package = graph.package_name(file).rsplitn(up + 1, '.').nth(up).unwrap_or_default();
    format!("{package}.{rest}").trim_matches('.').to_owned()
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
