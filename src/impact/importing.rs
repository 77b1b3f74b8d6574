//! Changes that matter to whoever imports a module, whatever they take from it.

use rustc_hash::FxHashSet;

use super::SymbolDiff;
use super::pytest::{MODULE_HOOKS, fixture_name};
use crate::graph::{FileId, Graph, Target, is_stdlib};
use crate::links::imports::imports_in;
use crate::packet::SymbolChange;
use crate::python::{Binds, Expr, Facts, Import, Setting, SymbolId, SymbolKind, Traits};

/// Whether pytest reads this name from a test module or a conftest.
fn is_read_by_pytest(name: &str) -> bool {
    MODULE_HOOKS.contains(&name)
        || name.starts_with("pytest_")
        || matches!(name, "collect_ignore" | "collect_ignore_glob")
}

/// Whether every importer sees the change.
pub fn acts_on_import(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> bool {
    let new = graph.facts(diff.file);
    let (facts, id) = diff.latest(old, new);
    let symbol = facts.symbol(id);
    match (symbol.kind, facts.expr(symbol.value)) {
        (SymbolKind::Module | SymbolKind::Statement, _) => true,
        _ if loses_pytest_wiring(graph, diff, old) || stops_registering(diff, old, new) => true,
        (SymbolKind::Import, Expr::Import(import))
            if !facts.import(import).setting.contains(Setting::TYPE_ONLY) =>
        {
            // A module that is imported and never used is imported for what that does.
            let is_unused = || !facts.exprs.contains(&Expr::Symbol(id));
            match diff.now.map(|_| {
                (graph.bound(diff.file, import), graph.imported(diff.file, import).unmatched)
            }) {
                Some((Target::Missing(_) | Target::TooFar, _) | (_, 1..)) => true,
                Some((Target::Module(_), _)) if is_unused() => true,
                Some(_) => closes_cycle(graph, diff.file, facts.import(import).line),
                None => match import_target(graph, diff.file, facts, facts.import(import)) {
                    Target::Module(_) => is_unused(),
                    Target::Symbol(sym) => is_automatic(graph.facts(sym.file), sym.id),
                    _ => false,
                },
            }
        }
        _ => false,
    }
}

/// Whether the changed code runs at import and might raise there, which any one importer would show.
pub fn may_fail_on_import(graph: &Graph<'_>, diff: &SymbolDiff) -> bool {
    let (facts, Some(id)) = (graph.facts(diff.file), diff.now) else { return false };
    let symbol = facts.symbol(id);
    let is_decorated = |id| facts.decorators(id).next().is_some();
    match (diff.change, symbol.kind, facts.expr(symbol.value)) {
        (SymbolChange::Docstring | SymbolChange::Annotation, ..) => false,
        (_, SymbolKind::Import, Expr::Import(import)) => {
            let import = facts.import(import);
            let top = facts.name(import.module).split('.').next().unwrap_or_default();
            import.setting.is_empty()
                && import.level == 0
                && !is_stdlib(top)
                && graph.resolve_symbol(diff.file.sym(id)) == Target::Outside
        }
        (_, SymbolKind::Variable, value) => {
            matches!(value, Expr::Call(..) | Expr::Index(..))
                || facts.class_of(id).is_some_and(is_decorated)
        }
        (change, SymbolKind::Class, _) => change == SymbolChange::Signature || is_decorated(id),
        _ => false,
    }
}

/// What an import in the old facts would bind today.
pub fn import_target(graph: &Graph<'_>, file: FileId, facts: &Facts, import: &Import) -> Target {
    match (graph.find_module(file, import.level, facts.name(import.module)).whole(), import.binds) {
        (Some(module), Binds::Member(name)) => {
            graph.member(module, facts.name(name), &mut Vec::new())
        }
        (Some(module), _) => Target::Module(module),
        (None, _) => Target::Outside,
    }
}

/// A hook, a mark or an automatic fixture no longer applies. No test names those.
fn loses_pytest_wiring(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> bool {
    let new = graph.facts(diff.file);
    let (facts, id) = diff.latest(old, new);
    let name = facts.name(facts.symbol(id).name);
    let is_gone = diff.now.is_none() || diff.change == SymbolChange::Renamed;
    let old_name = diff.before.map_or("", |before| old.name(old.symbol(before).name));
    let was_automatic = diff.before.is_some_and(|before| is_automatic(old, before));
    facts.class_of(id).is_none()
        && (name.starts_with("collect_ignore")
            || name == "pytest_plugins"
            || (is_gone && is_read_by_pytest(old_name))
            || (was_automatic && !diff.now.is_some_and(|now| is_automatic(new, now))))
}

fn is_automatic(facts: &Facts, function: SymbolId) -> bool {
    let flags =
        facts.decorators(function).filter_map(|(_, arguments)| facts.keyword(arguments, "autouse"));
    flags.into_iter().any(|flag| !facts.is_literal(flag, "False"))
}

/// A decorator that is gone may have been what put the symbol in a table, and the tree no longer
/// shows which.
fn stops_registering(diff: &SymbolDiff, old: &Facts, new: &Facts) -> bool {
    const WRAPPERS: [&str; 15] = [
        "staticmethod",
        "classmethod",
        "property",
        "cached_property",
        "cache",
        "lru_cache",
        "wraps",
        "overload",
        "override",
        "contextmanager",
        "asynccontextmanager",
        "dataclass",
        "final",
        "deprecated",
        "total_ordering",
    ];
    let Some(before) = diff.before.filter(|before| old.class_of(*before).is_none()) else {
        return false;
    };
    let name = old.name(old.symbol(before).name);
    let is_kept = |decorator| diff.now.is_some_and(|now| new.has_decorator(now, decorator));
    !name.to_lowercase().starts_with("test")
        && diff.change != SymbolChange::Moved
        && fixture_name(old, before).is_none()
        && old
            .decorators(before)
            .any(|(decorator, _)| !WRAPPERS.contains(&decorator) && !is_kept(decorator))
}

/// Whether the import on `line` leads back to `file` while modules are being imported.
fn closes_cycle(graph: &Graph<'_>, file: FileId, line: u32) -> bool {
    /// Keeps the cost for each changed import constant. A real cycle is far shorter.
    const MOST_VISITED: usize = 500;
    let eager = |from: FileId| {
        let imports =
            imports_in(graph, from).map(move |(id, to)| (graph.facts(from).import(id), to));
        imports.filter(|(import, _)| {
            !import.setting.intersects(Setting::DEFERRED | Setting::TYPE_ONLY)
        })
    };
    let mut pending: Vec<FileId> =
        eager(file).filter(|(import, _)| import.line == line).map(|(_, to)| to).collect();
    // A package has begun to run before any of its modules, so importing it runs nothing.
    let mut seen: FxHashSet<FileId> = graph.packages_above(file).collect();
    pending.retain(|first| seen.insert(*first));
    let mut next = 0;
    while let Some(&module) =
        pending.get(next).filter(|module| **module != file && next < MOST_VISITED)
    {
        pending.extend(eager(module).map(|(_, to)| to).filter(|to| seen.insert(*to)));
        next += 1;
    }
    pending.contains(&file)
}

/// Whether the module no longer has the name when it runs.
pub fn is_unbound(graph: &Graph<'_>, file: FileId, name: &str) -> bool {
    match graph.own_member(file.module(), name) {
        Some(sym) => graph.symbol(sym).traits.contains(Traits::TYPE_ONLY),
        None => graph.star_sources(file).next().is_none(),
    }
}
