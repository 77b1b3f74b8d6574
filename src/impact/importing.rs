//! Changes that matter to whoever imports a module, whatever they take from it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::SymbolDiff;
use super::flow::dispatch::is_wrapper;
use super::flow::is_registering;
use super::pytest::{MODULE_HOOKS, fixture_name};
use crate::adjacency::breadth_first;
use crate::packet::SymbolChange;
use crate::python::{
    Binds, Expr, ExprId, Facts, Import, ImportId, Role, Setting, SymbolId, SymbolKind, Traits, Use,
};
use crate::semantic::import_graph::runs_at_import;
use crate::semantic::{ClassId, FileId, Foreign, Graph, Target, is_stdlib};

/// Whether pytest reads this name from a test module or a conftest.
fn is_read_by_pytest(name: &str) -> bool {
    MODULE_HOOKS.contains(&name)
        || name.starts_with("pytest_")
        || matches!(name, "collect_ignore" | "collect_ignore_glob")
}

/// Tells which of one file's changes every importer sees.
pub struct ImportEffects<'e, 'a> {
    graph: &'e Graph<'a>,
    old: &'e Facts,
    /// The symbols that any code of the file names, at the base and now.
    named_before: FxHashSet<SymbolId>,
    named_now: FxHashSet<SymbolId>,
    /// A computed `__all__` that a star import reads, and what it is computed from.
    exporting: FxHashSet<SymbolId>,
    /// The files that it imports now.
    imported: FxHashSet<FileId>,
    /// By imported file: whether importing it leads back here.
    leads_back: FxHashMap<FileId, bool>,
}

impl<'e, 'a> ImportEffects<'e, 'a> {
    pub fn new(graph: &'e Graph<'a>, file: FileId, old: &'e Facts) -> Self {
        let new = graph.facts(file);
        let symbol = |expr: Expr| if let Expr::Symbol(id) = expr { Some(id) } else { None };
        let named = |facts: &Facts| facts.exprs.iter().copied().filter_map(symbol).collect();
        let is_open = |facts: &Facts| facts.exports.as_ref().is_some_and(|exports| exports.open);
        let mut exporting = FxHashSet::default();
        if let Some(all) = graph.own_member(file.module(), "__all__")
            && (is_open(old) || is_open(new))
            && !graph.star_importers(file).is_empty()
        {
            let uses = new.uses.iter().filter(|site| site.owner == all.id);
            exporting.extend(uses.filter_map(|site| symbol(new.expr(site.expr))).chain([all.id]));
        }
        let (named_before, named_now) = (named(old), named(new));
        let imported = graph.imports_in(file).map(|(_, to)| to).collect();
        let leads_back = FxHashMap::default();
        Self { graph, old, named_before, named_now, exporting, imported, leads_back }
    }

    pub fn reach_every_importer(&mut self, diff: &SymbolDiff) -> bool {
        let (graph, old) = (self.graph, self.old);
        let (facts, id) = diff.latest(old, graph.facts(diff.file));
        let symbol = facts.symbol(id);
        match (symbol.kind, facts.expr(symbol.value)) {
            (SymbolKind::Module | SymbolKind::Statement, _) => true,
            _ if loses_pytest_wiring(graph, diff, old) || stops_registering(graph, diff, old) => {
                true
            }
            (SymbolKind::Function | SymbolKind::Class, _) => breaks_definitions(graph, diff, old),
            // Nobody can tell which names a star now gives.
            (SymbolKind::Variable, _) => {
                diff.change == SymbolChange::Body && self.exporting.contains(&id)
            }
            (SymbolKind::Import, Expr::Import(import))
                if facts.import(import).setting.contains(Setting::TYPE_ONLY) =>
            {
                false
            }
            // `try: import lxml` decides which branch the module takes.
            (SymbolKind::Import, Expr::Import(import))
                if facts.import(import).setting.contains(Setting::GUARDED)
                    && import_target(graph, diff.file, facts, facts.import(import))
                        == Target::Outside =>
            {
                true
            }
            (SymbolKind::Import, Expr::Import(import)) if diff.now.is_some() => {
                let unmatched = graph.imported(diff.file, import).unmatched;
                match (graph.bound(diff.file, import), unmatched) {
                    (Target::Missing(_) | Target::TooFar, _) | (_, 1..) => true,
                    // A module that is imported and never used is imported for what that does.
                    (Target::Module(_), _) if !self.named_now.contains(&id) => true,
                    _ => self.closes_cycle(diff.file, import),
                }
            }
            (SymbolKind::Import, Expr::Import(import)) => {
                match import_target(graph, diff.file, old, old.import(import)) {
                    Target::Module(_) => !self.named_before.contains(&id),
                    Target::Symbol(sym) => {
                        is_automatic(graph.facts(sym.file), sym.id)
                            || !self.named_before.contains(&id)
                                && !self.imported.contains(&sym.file)
                                && registers_anything(graph, sym.file)
                    }
                    _ => false,
                }
            }
            _ => false,
        }
    }

    fn closes_cycle(&mut self, file: FileId, import: ImportId) -> bool {
        let graph = self.graph;
        runs_at_import(graph.facts(file), graph.facts(file).import(import))
            && graph.imported_files(file, import).any(|first| {
                *self.leads_back.entry(first).or_insert_with(|| leads_back(graph, first, file))
            })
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
fn import_target(graph: &Graph<'_>, file: FileId, facts: &Facts, import: &Import) -> Target {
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

/// A decorator or a base that is gone may have been what put the symbol in a table, and the tree no longer
/// shows which.
fn stops_registering(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> bool {
    let Some(before) = diff.before.filter(|before| old.class_of(*before).is_none()) else {
        return false;
    };
    !graph.is_test_name(diff.file, old.name(old.symbol(before).name))
        && diff.change != SymbolChange::Moved
        && fixture_name(old, before).is_none()
        && (lost_decorators(graph, diff, old).any(|decorator| !is_wrapper(decorator))
            || lost_bases(graph, diff, old).any(|base| sees_subclasses(graph, base)))
}

fn sees_subclasses(graph: &Graph<'_>, base: ClassId) -> bool {
    graph.class(base).has_metaclass || graph.class_member(base, "__init_subclass__").is_some()
}

/// Whether importing the file does more than define its names.
fn registers_anything(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    facts.symbol_ids().filter(|id| facts.class_of(*id).is_none()).any(|id| {
        let class = graph.class_id(file.sym(id)).into_iter();
        facts.symbol(id).kind == SymbolKind::Statement
            || facts.decorators(id).any(|(name, _)| is_registering(name))
            || class.flat_map(|it| &graph.class(it).bases).any(|it| sees_subclasses(graph, *it))
    })
}

/// The last names of the decorators that the symbol had and no longer has. One that registers it
/// under another key is a different one.
pub fn lost_decorators<'f>(
    graph: &Graph<'_>,
    diff: &SymbolDiff,
    old: &'f Facts,
) -> impl Iterator<Item = &'f str> {
    fn keyed(facts: &Facts, id: SymbolId) -> impl Iterator<Item = (&str, Option<&str>)> {
        facts.decorators(id).map(|(name, arguments)| {
            let key = arguments.first().and_then(|first| facts.string(first.value));
            (name, key.filter(|_| is_registering(name)))
        })
    }
    let new = graph.facts(diff.file);
    let has: Vec<_> = diff.now.into_iter().flat_map(|now| keyed(new, now)).collect();
    let mut lost: Vec<_> = diff.before.into_iter().flat_map(|before| keyed(old, before)).collect();
    lost.retain(|had| !has.iter().any(|kept| kept.0 == had.0 && kept.1 == had.1));
    lost.into_iter().map(|(name, _)| name)
}

/// The project's classes that the symbol extended and no longer does.
pub fn lost_bases(
    graph: &Graph<'_>,
    diff: &SymbolDiff,
    old: &Facts,
) -> impl Iterator<Item = ClassId> {
    let now = diff.sym().and_then(|sym| graph.class_id(sym));
    let had = diff.before.into_iter().flat_map(|before| old.items(old.symbol(before).bases));
    let classes = had.filter_map(|base| match former_target(graph, diff.file, old, base.value) {
        Target::Symbol(sym) => graph.class_id(sym),
        _ => None,
    });
    classes.filter(move |base| now.is_none_or(|now| !graph.class(now).mro.contains(base)))
}

/// What a name in the old facts would refer to today.
pub fn former_target(graph: &Graph<'_>, file: FileId, old: &Facts, expr: ExprId) -> Target {
    let in_module = |name| graph.member(graph.module_of(file), name, &mut Vec::new());
    match old.expr(expr) {
        Expr::Import(import) => import_target(graph, file, old, old.import(import)),
        Expr::Symbol(id) => match old.expr(old.symbol(id).value) {
            Expr::Import(import) => import_target(graph, file, old, old.import(import)),
            _ => in_module(old.name(old.symbol(id).name)),
        },
        Expr::Free(name) => in_module(old.name(name)),
        Expr::Index(generic, _) => former_target(graph, file, old, generic),
        Expr::Attribute(object, name) => {
            let object = former_target(graph, file, old, object);
            graph.attribute(object, old.name(name), &mut Vec::new())
        }
        _ => Target::Unknown,
    }
}

/// `Box[int]` of a class that is no longer generic, `@total.setter` with no property left, or a
/// metaclass of the project's that no longer finds a decorator's mark.
fn breaks_definitions(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> bool {
    let new = graph.facts(diff.file);
    let (SymbolChange::Signature, Some(before), Some(now)) = (diff.change, diff.before, diff.now)
    else {
        return false;
    };
    let is_generic = |facts: &Facts, class| {
        let mut bases = facts.items(facts.symbol(class).bases).iter();
        bases.any(|base| matches!(facts.expr(base.value), Expr::Index(..)))
    };
    let decorates_with_it = |site: &Use| match new.expr(new.uncalled(site.expr).0) {
        Expr::Attribute(of, _) => site.role == Role::Decorator && new.expr(of) == Expr::Symbol(now),
        _ => false,
    };
    let class = graph.class_of(diff.file.sym(now)).map(|class| graph.class(class));
    let has_metaclass = class.is_some_and(|it| it.has_metaclass && it.foreign == Foreign::Inert);
    (is_generic(old, before) && !is_generic(new, now))
        || lost_decorators(graph, diff, old).any(|name| {
            (has_metaclass && !is_wrapper(name)) || new.uses.iter().any(decorates_with_it)
        })
}

/// Whether importing `first` leads to `file` while modules are being imported.
fn leads_back(graph: &Graph<'_>, first: FileId, file: FileId) -> bool {
    /// Keeps the cost for each changed import constant. A real cycle is far shorter.
    const MOST_VISITED: usize = 500;
    // A package has begun to run before any of its modules, so importing it runs nothing.
    let is_running = |module: &FileId| graph.packages_above(file).any(|it| it == *module);
    let imports = |module| {
        let facts = graph.facts(module);
        let eager =
            graph.imports_in(module).filter(move |it| runs_at_import(facts, facts.import(it.0)));
        eager.map(|(_, to)| to).filter(|to| !is_running(to))
    };
    !is_running(&first) && breadth_first([first], imports).take(MOST_VISITED).any(|it| it == file)
}

/// Whether the module no longer has the name when it runs.
pub fn is_unbound(graph: &Graph<'_>, file: FileId, name: &str) -> bool {
    match graph.own_member(file.module(), name) {
        Some(sym) => graph.symbol(sym).traits.contains(Traits::TYPE_ONLY),
        None => matches!(
            graph.member(graph.module_of(file), name, &mut Vec::new()),
            Target::Missing(_) | Target::Lazy(_)
        ),
    }
}
