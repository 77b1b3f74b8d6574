//! The names that a module offers to others.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{FileId, Graph, MAX_HOPS, Sym, Target};
use crate::python::{Expr, SymbolId, SymbolKind, Traits};
use crate::text::is_among;

pub fn is_package(graph: &Graph<'_>, file: FileId) -> bool {
    graph.path(file).file_name().starts_with("__init__.")
}

/// Whether the module is one that passes other modules' names on.
pub fn may_reexport(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    is_package(graph, file)
        || facts.exports.is_some()
        || facts.imports.iter().any(|it| it.level == 0 && is_private_package(facts.name(it.module)))
}

/// `__all__`, or else what the module defines and, in a package, what it passes on.
pub fn public_names<'a>(graph: &Graph<'a>, file: FileId) -> BTreeSet<&'a str> {
    let facts = graph.facts(file);
    let mut names = listed_names(graph, file);
    if facts.exports.as_ref().is_some_and(|exports| !exports.open) {
        return names;
    }
    let sources = if is_package(graph, file) { star_closure(graph, file) } else { vec![file] };
    for source in sources {
        names.extend(listed_names(graph, source));
        let facts = graph.facts(source);
        let main = facts.symbols.iter().find(|symbol| symbol.kind == SymbolKind::Main);
        let in_main = |line| main.is_some_and(|it| (it.lines.0..=it.lines.1).contains(&line));
        let own = facts.symbol_ids().skip(1).map(|id| source.sym(id)).filter(|sym| {
            let symbol = graph.symbol(*sym);
            symbol.parent == SymbolId::MODULE
                && !in_main(symbol.line)
                && is_offered(graph, *sym)
                && (source == file || graph.star_exports(source, graph.name(*sym)))
        });
        names.extend(own.map(|sym| graph.name(sym)));
    }
    names
}

pub fn listed_names<'a>(graph: &Graph<'a>, file: FileId) -> BTreeSet<&'a str> {
    let facts = graph.facts(file);
    facts.exports.iter().flat_map(|exports| &exports.names).map(|name| facts.name(*name)).collect()
}

/// The file, and the files that its star imports lead to, up to a bound.
pub fn star_closure(graph: &Graph<'_>, file: FileId) -> Vec<FileId> {
    let mut found = vec![file];
    let (mut seen, mut next) = (FxHashSet::from_iter([file]), 0);
    while let Some(importer) = found.get(next).copied().filter(|_| next < MAX_HOPS) {
        found.extend(graph.star_sources(importer).map(|it| it.0).filter(|it| seen.insert(*it)));
        next += 1;
    }
    found
}

fn is_offered(graph: &Graph<'_>, sym: Sym) -> bool {
    let (facts, symbol, name) = (graph.facts(sym.file), graph.symbol(sym), graph.name(sym));
    if name.is_empty()
        || (name.starts_with('_') && name != "__version__")
        || symbol.traits.intersects(Traits::TYPE_ONLY | Traits::DELETED)
    {
        return false;
    }
    if symbol.kind == SymbolKind::Import || !graph.imports_of(sym).is_empty() {
        return is_reexport(graph, sym);
    }
    let maker = facts.last_name(facts.uncalled(symbol.value).0);
    let is_loop_variable = matches!(facts.expr(symbol.value), Expr::Element(_));
    // `parse = packaging.version.parse` is an import by other means.
    let is_shorthand = matches!(facts.expr(symbol.value), Expr::Attribute(..))
        && graph.resolve(sym.file, symbol.value) == Target::Outside
        && name.contains(char::is_lowercase);
    !is_loop_variable
        && !is_shorthand
        && !maker
            .is_some_and(|it| is_among("TypeVar ParamSpec getLogger get_logger get_user_model", it))
}

/// A package passes on what it imports from within itself, and any module what it imports from a
/// private package beside it, unless that is just for its own use.
fn is_reexport(graph: &Graph<'_>, sym: Sym) -> bool {
    let mut sources = graph.imports_of(sym).into_iter().filter_map(|import| {
        match graph.bound(sym.file, import) {
            Target::Symbol(it) => Some(it.file),
            _ => None,
        }
    });
    let is_used = || graph.facts(sym.file).exprs.contains(&Expr::Symbol(sym.id));
    let is_top_package = is_package(graph, sym.file) && !graph.module_name(sym.file).contains('.');
    sources.any(|source| {
        is_private_package(graph.module_name(source))
            || (is_package(graph, sym.file)
                && graph.path(source).is_under(&graph.path(sym.file).folder()))
    }) && (is_top_package || !is_used())
}

fn is_private_package(module: &str) -> bool {
    module.starts_with('_') && !module.starts_with("__")
}
