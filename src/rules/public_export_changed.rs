//! A public name was removed, or its contract changed.

mod manual;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use self::manual::Manual;
use super::Draft;
use super::callable::is_record;
use super::causes::{Causes, at_base};
use super::certainty::{self, star_closure};
use super::contract::{Breach, ContractComparison};
use super::deprecation::Deprecations;
use super::losses::{Losses, compared_files};
use super::product::{self, is_public_module, may_reexport, public_names};
use crate::evidence::Evidence;
use crate::graph::{FileId, Graph, Sym, Target};
use crate::impact::SymbolDiff;
use crate::packet::{Cause, SymbolChange};
use crate::python::{Facts, SymbolKind};

const LONGEST_COMPARISON: usize = 200;

pub fn find<'a>(
    evidence: &Evidence<'a>,
    causes: &Causes<'_, 'a>,
    losses: &Losses<'_>,
) -> Vec<Draft> {
    let suspects = suspects(evidence, losses);
    if suspects.is_empty() {
        return Vec::new();
    }
    let base = evidence.base();
    let mut modules: Vec<FileId> = base
        .map_files(|file| offers_any(base, file, &suspects).then_some(file))
        .into_iter()
        .flatten()
        .collect();
    // One cause is reported once, under its shortest public name.
    modules.sort_by_key(|file| (base.module_name(*file).matches('.').count(), *file));
    let mut deprecations = Deprecations::new(evidence);
    let mut seen = FxHashSet::default();
    let mut drafts = Vec::new();
    let manual = Manual::of(evidence.snapshot);
    let offered = |file| {
        let mut found = breaches(evidence, causes, file);
        found.retain(|(name, breach)| is_offered(evidence, &manual, file, name, breach));
        found
    };
    let mut found: Vec<_> = modules.into_iter().flat_map(offered).collect();
    // A member is named by the class that defines it, rather than by one that inherits it.
    found.sort_by_key(|(name, breach)| {
        !breach.cause.subject.split('.').any(|part| name.rsplit('.').next() == Some(part))
    });
    for (name, breach) in found {
        if !seen.insert(breach.cause.clone()) {
            continue;
        }
        let is_deprecated = breach.before.is_some_and(|sym| {
            deprecations.at_base(base.facts(sym.file), sym, breach.parameter.as_deref())
        });
        let notice = if is_deprecated { "deprecated" } else { "no deprecation seen" };
        let name = name + &breach.member;
        // Two long lists of parameters hide what differs between them, which the cause says.
        let in_short =
            breach.cause.says.split_once("` ").filter(|_| breach.says.len() > LONGEST_COMPARISON);
        let says = in_short.map_or(&*breach.says, |(_, says)| says);
        let message = format!("the public `{name}` {says}; {notice} at the base");
        drafts.push(Draft::at_cause(breach.cause, name, message));
    }
    drafts
}

/// The changed files that may have broken a promise to the users of a library.
fn suspects(evidence: &Evidence<'_>, losses: &Losses<'_>) -> FxHashSet<FileId> {
    let graph = &evidence.graph;
    let is_suspect = |(file, old): &(FileId, &Facts)| {
        let diffs = evidence.changed.in_file(*file);
        let only_imports = !diffs.is_empty()
            && diffs
                .iter()
                .all(|diff| diff.before.is_none_or(|id| old.symbol(id).kind == SymbolKind::Import));
        let is_declared = || evidence.snapshot.settings.declares_public(graph.module_name(*file));
        product::is_product(graph, *file)
            && (graph.project.is_library(graph.path(*file)) || is_declared())
            && (may_reexport(graph, *file) || old.exports.is_some() || !only_imports)
            && (losses.files.contains(file)
                || diffs.iter().any(|diff| may_breach(graph, diff, old)))
    };
    compared_files(evidence).filter(is_suspect).map(|(file, _)| file).collect()
}

/// Where a project has a manual, a name that it neither documents nor exports is its own affair.
fn is_offered(
    evidence: &Evidence<'_>,
    manual: &Manual,
    file: FileId,
    name: &str,
    breach: &Breach,
) -> bool {
    let base = evidence.base();
    if evidence.snapshot.settings.declares_public(&breach.cause.subject) {
        return true;
    }
    let module = base.module_name(file);
    let is_exported = base.facts(file).exports.is_some() || !module.contains('.');
    base.project.is_library(base.path(file)) && (is_exported || manual.may_describe(module, name))
}

/// Whether the change can alter a contract without taking a name away.
fn may_breach(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> bool {
    let (facts, id) = diff.latest(old, graph.facts(diff.file));
    let (kind, name) = (facts.symbol(id).kind, facts.name(facts.symbol(id).name));
    let in_record = || {
        let class = diff.sym().and_then(|sym| graph.class_of(sym));
        kind == SymbolKind::Variable
            && class.is_some_and(|it| is_record(graph, graph.class(it).sym))
    };
    match diff.change {
        SymbolChange::Removed | SymbolChange::Renamed | SymbolChange::Moved => true,
        SymbolChange::Signature => {
            facts.class_of(id).is_none() || !name.starts_with('_') || certainty::is_dunder(name)
        }
        SymbolChange::Body => kind == SymbolKind::Import || in_record(),
        SymbolChange::Added => {
            in_record()
                || name == "__init__"
                || (facts.class_of(id).is_some() && facts.is_property(id))
        }
        SymbolChange::Annotation | SymbolChange::Docstring => false,
    }
}

/// Whether `file` is a public module through which one of `suspects` can show.
fn offers_any(base: &Graph<'_>, file: FileId, suspects: &FxHashSet<FileId>) -> bool {
    let facts = base.facts(file);
    let is_suspect = |sym: Sym| {
        let mut lineage = base.class_id(sym).into_iter().flat_map(|class| base.ancestors(class));
        suspects.contains(&sym.file) || lineage.any(|class| suspects.contains(&class.sym.file))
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
fn breaches<'a>(
    evidence: &Evidence<'a>,
    causes: &Causes<'_, 'a>,
    file: FileId,
) -> Vec<(String, Breach)> {
    let (graph, base) = (&evidence.graph, evidence.base());
    let (module, module_name) = (base.module_of(file), base.module_name(file));
    let names = public_names(base, file);
    // It may have moved to another import root, or have become a package.
    let found = graph.find_module_from(graph.path(file), module_name).whole();
    let exists = |file: &FileId| graph.file(*file).exists;
    let heir = graph
        .file_of(module)
        .filter(exists)
        .or(found.and_then(|it| graph.file_of(it)).filter(exists));
    let stem = graph.path(file).trim_end_matches("/__init__.py");
    let is_namespace = graph.files_under(stem).any(|it| exists(&it));
    let Some(heir) = heir.or(is_namespace.then_some(file)) else {
        let is_told = graph.packages_above(file).any(|it| {
            (!exists(&it) && !graph.files_under(&graph.path(it).folder()).any(|it| exists(&it)))
                || certainty::redirects_imports(graph.facts(it))
        });
        let is_news = !is_told && (!names.is_empty() || product::is_package(graph, file));
        let breach = || Breach::new(causes.deleted_module(file), "is gone", Some(file.module()));
        return is_news.then(|| (module_name.to_owned(), breach())).into_iter().collect();
    };
    if graph.facts(heir).problem.is_some() || base.facts(file).problem.is_some() {
        return Vec::new();
    }
    let unlisted = unlisted(evidence, file, heir);
    let mut found = Vec::new();
    for name in names {
        let before = match base.member(module, name, &mut Vec::new()) {
            Target::Symbol(sym) => Some(sym),
            Target::Missing(_) | Target::TooFar | Target::Unknown => continue,
            Target::Module(_) | Target::Lazy(_) | Target::Outside => None,
        };
        let subject = format!("{module_name}.{name}");
        let mut hops = Vec::new();
        let breaches = match (graph.member(graph.module_of(heir), name, &mut hops), before) {
            (Target::Missing(it), _) if !causes.conjurers.binds_unseen(it) => {
                vec![Breach::new(causes.lost_name(file, name), "is gone", before)]
            }
            _ if unlisted.contains(name) => {
                let line =
                    base.own_member(file.module(), "__all__").map_or(1, |it| base.symbol(it).line);
                let says = format!("`{name}` left the `__all__` of `{module_name}`");
                let cause = Cause { says, subject: subject.clone(), at: at_base(base, file, line) };
                vec![Breach::new(cause, "is no longer exported", before)]
            }
            (Target::Symbol(now), Some(before)) => {
                ContractComparison { evidence, causes }.breaches(before, now)
            }
            _ => Vec::new(),
        };
        found.extend(breaches.into_iter().map(|breach| (subject.clone(), breach)));
    }
    found
}

/// The names that have left `__all__`.
fn unlisted<'a>(evidence: &Evidence<'a>, file: FileId, heir: FileId) -> BTreeSet<&'a str> {
    match &evidence.graph.facts(heir).exports {
        Some(exports) if !exports.open => {
            &product::listed_names(evidence.base(), file)
                - &product::listed_names(&evidence.graph, heir)
        }
        _ => BTreeSet::new(),
    }
}
