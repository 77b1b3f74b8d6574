//! Where a change can have brought a fault, told from the changed files alone.

use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::graph::{ClassId, FileId, Graph};
use crate::impact::SymbolDiff;
use crate::packet::SymbolChange;
use crate::python::{Facts, SymbolKind};
use crate::rules::callable::{is_abstract, is_record};
use crate::rules::losses::{Losses, SearchWords, compared_files};

/// More than really changed: it only says where to look.
pub struct Focus<'e, 'a> {
    /// Everything in these files is looked at.
    pub changed: FxHashSet<FileId>,
    /// The names that may be gone.
    pub lost: &'e SearchWords<'a>,
    /// The imports that may give something else, or nothing at run time.
    pub rerouted: SearchWords<'a>,
    /// The functions and classes that may have to be called in another way.
    pub recast: SearchWords<'a>,
    /// The classes whose bases may differ. What those gave them is not always known.
    pub rebased: SearchWords<'a>,
}

impl<'e, 'a> Focus<'e, 'a> {
    pub fn of(evidence: &Evidence<'a>, losses: &'e Losses<'a>) -> Self {
        let graph = &evidence.graph;
        let (mut rerouted, mut recast) = (SearchWords::default(), SearchWords::default());
        let (mut reshaped, mut rebased) = (Vec::new(), Vec::new());
        for diff in &evidence.changed.symbols {
            let Some(old) = evidence.sources.old_facts(diff.file) else { continue };
            reshaped.extend(class_shaped_by(graph, diff, old));
            let Some(sym) = diff.sym() else { continue };
            if graph.symbol(sym).kind == SymbolKind::Import && diff.before.is_some() {
                rerouted.0.insert(graph.name(sym));
            } else if matches!(diff.change, SymbolChange::Signature | SymbolChange::Moved) {
                recast.0.insert(graph.name(sym));
                let Some(class) = graph.class_id(sym) else { continue };
                reshaped.push(class);
                match diff.elsewhere {
                    Some(_) => {
                        recast.0.extend(graph.class(class).members.iter().map(|it| graph.name(*it)))
                    }
                    None => rebased.push(class),
                }
            }
        }
        recast.0.extend(family_names(graph, reshaped));
        // A constructor is found by the names of its classes.
        recast.0.remove("__init__");
        Self {
            changed: compared_files(evidence).map(|(file, _)| file).collect(),
            lost: &losses.names,
            rerouted,
            recast,
            rebased: SearchWords(family_names(graph, rebased).collect()),
        }
    }

    /// The changed files, and those that may mention one of the words.
    pub fn files(&self, graph: &Graph<'_>, words: &[&SearchWords<'_>]) -> Vec<FileId> {
        let mut files: Vec<FileId> = self.changed.iter().copied().collect();
        if words.iter().any(|words| !words.0.is_empty()) {
            let mentions = |file| words.iter().any(|words| words.may_be_in(graph.facts(file)));
            files.extend(
                graph.map_files(|file| mentions(file).then_some(file)).into_iter().flatten(),
            );
        }
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Whether a call in `file` of what is defined as `name` is worth checking.
    pub fn covers_call(&self, file: FileId, name: &str) -> bool {
        name == "__init__"
            || self.changed.contains(&file)
            || self.recast.contains(name)
            || self.rerouted.contains(name)
    }
}

/// The class whose instances must be made in another way because of this difference in a member.
fn class_shaped_by(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> Option<ClassId> {
    let (facts, id) = diff.latest(old, graph.facts(diff.file));
    let sym = graph.symbol_named(diff.file, &facts.qualified_name(facts.class_of(id)?))?;
    let (class, name) = (graph.class_id(sym)?, facts.name(facts.symbol(id).name));
    let is_abstract = |it| is_abstract(graph, it);
    let is_reshaped = diff.change <= SymbolChange::Signature || diff.change == SymbolChange::Added;
    let shapes = match facts.symbol(id).kind {
        SymbolKind::Variable if is_record(graph, sym) => diff.change != SymbolChange::Annotation,
        _ if !is_reshaped => false,
        _ => {
            let old_name = diff.before.map_or(name, |it| old.name(old.symbol(it).name));
            [name, old_name].iter().any(|it| {
                *it == "__init__" || graph.class_member(class, it).is_some_and(is_abstract)
            })
        }
    };
    shapes.then_some(class)
}

/// The names of these classes and of all their subclasses.
fn family_names<'a>(graph: &Graph<'a>, mut pending: Vec<ClassId>) -> impl Iterator<Item = &'a str> {
    let mut seen = FxHashSet::default();
    while let Some(class) = pending.pop() {
        if seen.insert(class) {
            pending.extend(&graph.class(class).subclasses);
        }
    }
    seen.into_iter().map(|class| graph.name(graph.class(class).sym))
}
