//! A public name was removed, or its contract changed.

mod contract;
mod manual;

use rustc_hash::FxHashSet;

use self::contract::{BreakingChange, ContractComparison};
use self::manual::Manual;
use super::Draft;
use super::support::causes::{Causes, at_base};
use super::support::deprecation::Deprecations;
use super::support::faults::FaultSearch;
use super::support::focus::Focus;
use super::support::removed::compared_files;
use crate::evidence::Evidence;
use crate::impact::SymbolDiff;
use crate::packet::{Cause, SymbolChange};
use crate::python::{Facts, SymbolKind};
use crate::semantic::builtins::is_dunder;
use crate::semantic::callable::{is_abstract, is_record};
use crate::semantic::dynamic::redirects_imports;
use crate::semantic::exports::{
    is_package, listed_names, may_reexport, public_names, star_closure,
};
use crate::semantic::product::{is_product, is_program, is_public_module};
use crate::semantic::{FileId, Graph, Sym, Target};

const LONGEST_COMPARISON: usize = 200;

pub fn find(FaultSearch { evidence, causes, focus, .. }: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let suspects = suspects(evidence, focus);
    if suspects.is_empty() {
        return Vec::new();
    }
    let base = evidence.base();
    let modules = base.map_files(|file| offers_any(base, file, &suspects).then_some(file));
    let mut modules: Vec<FileId> = modules.into_iter().flatten().collect();
    // One cause is reported once, under its shortest public name.
    modules.sort_by_key(|file| (base.module_name(*file).matches('.').count(), *file));
    let mut deprecations = Deprecations::new(evidence);
    let mut seen = FxHashSet::default();
    let mut drafts = Vec::new();
    let manual = Manual::of(evidence.snapshot);
    let offered = |file| {
        let mut found = breaking_changes(causes, file);
        found.retain(|(name, change)| is_offered(evidence, &manual, file, name, change));
        found
    };
    let mut found: Vec<_> = modules.into_iter().flat_map(offered).collect();
    // A member is named by the class that defines it, rather than by one that inherits it.
    found.sort_by_key(|(name, change)| {
        !change.cause.subject.split('.').any(|part| name.rsplit('.').next() == Some(part))
    });
    for (name, change) in found {
        if !seen.insert(change.cause.clone()) {
            continue;
        }
        let is_deprecated = change.before.is_some_and(|sym| {
            deprecations.at_base(base.facts(sym.file), sym, change.parameter.as_deref())
        });
        let notice = if is_deprecated { "deprecated" } else { "no deprecation seen" };
        let name = name + &change.member;
        // Two long lists of parameters hide what differs between them, which the cause says.
        let in_short =
            change.cause.says.split_once("` ").filter(|_| change.says.len() > LONGEST_COMPARISON);
        let says = in_short.map_or(&*change.says, |(_, says)| says);
        let message = format!("the public `{name}` {says}; {notice} at the base");
        drafts.push(Draft::at_cause(change.cause, name, message));
    }
    drafts
}

/// The changed files that may have broken the contract of a library.
fn suspects(evidence: &Evidence<'_>, focus: &Focus<'_>) -> FxHashSet<FileId> {
    let graph = &evidence.graph;
    let is_suspect = |(file, old): &(FileId, &Facts)| {
        let diffs = evidence.changed.in_file(*file);
        let only_imports = !diffs.is_empty()
            && diffs
                .iter()
                .all(|diff| diff.before.is_none_or(|id| old.symbol(id).kind == SymbolKind::Import));
        let is_declared = || evidence.snapshot.settings.declares_public(graph.module_name(*file));
        is_product(graph, *file)
            && (graph.project.is_library(graph.path(*file)) || is_declared())
            && (may_reexport(graph, *file) || old.exports.is_some() || !only_imports)
            && (focus.removed_from.contains(file)
                || diffs.iter().any(|diff| may_break(graph, diff, old)))
    };
    compared_files(evidence).filter(is_suspect).map(|(file, _)| file).collect()
}

/// Where a project has a manual, a name that it neither documents nor exports is internal.
fn is_offered(
    evidence: &Evidence<'_>,
    manual: &Manual,
    file: FileId,
    name: &str,
    change: &BreakingChange,
) -> bool {
    let base = evidence.base();
    if evidence.snapshot.settings.declares_public(&change.cause.subject) {
        return true;
    }
    let module = base.module_name(file);
    let is_exported = base.facts(file).exports.is_some() || !module.contains('.');
    let lists_apps = |it: &FileId| base.own_member(it.module(), "INSTALLED_APPS").is_some();
    let is_django_settings = star_closure(base, file).iter().chain([&file]).any(lists_apps);
    // A program's manual speaks of `install` as a command, and not as a function.
    base.project.is_library(base.path(file))
        && !is_django_settings
        && match is_program(base, file) {
            true => manual.names_module(module),
            false => is_exported || manual.may_describe(module, name),
        }
}

/// Whether the change can alter a contract without taking a name away.
fn may_break(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> bool {
    let (facts, id) = diff.latest(old, graph.facts(diff.file));
    let (kind, name) = (facts.symbol(id).kind, facts.name(facts.symbol(id).name));
    let in_record = || {
        let class = diff.sym().and_then(|sym| graph.class_of(sym));
        kind == SymbolKind::Variable
            && class.is_some_and(|it| is_record(graph, graph.class(it).sym))
    };
    let abstracted = || diff.sym().is_some_and(|it| is_abstract(graph, it));
    match diff.change {
        SymbolChange::Removed | SymbolChange::Renamed | SymbolChange::Moved => true,
        SymbolChange::Signature => {
            facts.class_of(id).is_none()
                || !name.starts_with('_')
                || is_dunder(name)
                || abstracted()
        }
        // A new order of fields is a change of the class alone.
        SymbolChange::Body if kind == SymbolKind::Class => {
            diff.sym().is_some_and(|it| is_record(graph, it))
        }
        SymbolChange::Body => kind == SymbolKind::Import || in_record(),
        SymbolChange::Added => {
            in_record()
                || abstracted()
                || name == "__init__"
                || (facts.class_of(id).is_some() && facts.is_property(id))
        }
        SymbolChange::Order | SymbolChange::Annotation | SymbolChange::Docstring => false,
    }
}

/// Whether `file` is a public module through which one of `suspects` can show.
fn offers_any(base: &Graph<'_>, file: FileId, suspects: &FxHashSet<FileId>) -> bool {
    let facts = base.facts(file);
    let is_suspect = |sym: Sym| {
        let mut mro = base.class_id(sym).into_iter().flat_map(|class| base.ancestors(class));
        suspects.contains(&sym.file) || mro.any(|class| suspects.contains(&class.sym.file))
    };
    let passes_on = || {
        let mut bound = facts.import_ids().map(|id| base.bound(file, id));
        bound.any(|target| matches!(target, Target::Symbol(sym) if is_suspect(sym)))
            || star_closure(base, file).iter().any(|source| suspects.contains(source))
    };
    let mut own = facts.symbol_ids().filter(|id| facts.symbol(*id).kind == SymbolKind::Class);
    base.file(file).exists
        && (suspects.contains(&file)
            || own.any(|id| is_suspect(file.sym(id)))
            || (may_reexport(base, file) && passes_on()))
        && is_public_module(base, file)
}

/// Each with the public name that it is found under.
fn breaking_changes(causes: &Causes<'_, '_>, file: FileId) -> Vec<(String, BreakingChange)> {
    let (graph, base) = (&causes.evidence.graph, causes.evidence.base());
    let (module, module_name) = (base.module_of(file), base.module_name(file));
    let names = public_names(base, file);
    // It may have moved to another import root, or have become a package.
    let found = graph.find_module_from(graph.path(file), module_name).whole();
    let exists = |file: &FileId| graph.file(*file).exists;
    let successor = graph
        .file_of(module)
        .filter(exists)
        .or(found.and_then(|it| graph.file_of(it)).filter(exists));
    let stem = graph.path(file).trim_end_matches("/__init__.py");
    let is_namespace = graph.files_under(stem).any(|it| exists(&it));
    let Some(successor) = successor.or(is_namespace.then_some(file)) else {
        let is_reported_above = graph.packages_above(file).any(|it| {
            (!exists(&it) && !graph.files_under(&graph.path(it).folder()).any(|it| exists(&it)))
                || redirects_imports(graph.facts(it))
        });
        let is_reported = !is_reported_above && (!names.is_empty() || is_package(graph, file));
        let change =
            || BreakingChange::new(causes.deleted_module(file), "is gone", Some(file.module()));
        return is_reported.then(|| (module_name.to_owned(), change())).into_iter().collect();
    };
    if graph.facts(successor).problem.is_some() || base.facts(file).problem.is_some() {
        return Vec::new();
    }
    let is_closed = graph.facts(successor).exports.as_ref().is_some_and(|it| !it.open);
    let unlisted = &listed_names(base, file) - &listed_names(graph, successor);
    let mut found = Vec::new();
    for name in names {
        let before = match base.member(module, name, &mut Vec::new()) {
            Target::Symbol(sym) => Some(sym),
            Target::Missing(_) | Target::TooFar | Target::Unknown => continue,
            Target::Module(_) | Target::Lazy(_) | Target::Outside => None,
        };
        let subject = format!("{module_name}.{name}");
        let breaking_changes =
            match (graph.member(graph.module_of(successor), name, &mut Vec::new()), before) {
                (Target::Missing(it), _) if !causes.dynamic.in_module(it) => {
                    vec![BreakingChange::new(causes.lost_name(file, name), "is gone", before)]
                }
                // That is how a name is deprecated.
                (Target::Lazy(_), _) => Vec::new(),
                _ if is_closed && unlisted.contains(name) => {
                    let line = base
                        .own_member(file.module(), "__all__")
                        .map_or(1, |it| base.symbol(it).line);
                    let says = format!("`{name}` left the `__all__` of `{module_name}`");
                    let cause =
                        Cause { says, subject: subject.clone(), at: at_base(base, file, line) };
                    vec![BreakingChange::new(cause, "is no longer exported", before)]
                }
                (Target::Symbol(now), Some(before)) => {
                    ContractComparison(causes).breaking_changes(before, now)
                }
                _ => Vec::new(),
            };
        found.extend(breaking_changes.into_iter().map(|change| (subject.clone(), change)));
    }
    found
}
