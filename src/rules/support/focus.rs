//! Where a change can have introduced a fault, found in the changed files alone.

use rustc_hash::FxHashSet;

use super::removed::{compared_files, removed_names};
use crate::adjacency::breadth_first;
use crate::evidence::Evidence;
use crate::impact::SymbolDiff;
use crate::packet::SymbolChange;
use crate::python::{Facts, SymbolKind};
use crate::semantic::callable::{is_abstract, is_record};
use crate::semantic::callees::{Call, calls_in};
use crate::semantic::name_set::NameSet;
use crate::semantic::{ClassId, FileId, Graph};

/// An over-approximation, which only says where to look.
#[derive(Default)]
pub struct Focus<'a> {
    /// Everything in these files is looked at.
    pub changed: FxHashSet<FileId>,
    /// The names that may be gone, and the files that had them.
    pub removed: NameSet<'a>,
    pub removed_from: FxHashSet<FileId>,
    /// The imports that may give something else, or nothing at run time.
    pub imports: NameSet<'a>,
    /// The functions and classes that may have to be called in another way.
    pub callees: NameSet<'a>,
    /// The classes whose bases may differ. What those gave them is not always known.
    pub subclasses: NameSet<'a>,
}

impl<'a> Focus<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let (graph, mut focus) = (&evidence.graph, Self::default());
        for (file, old) in compared_files(evidence) {
            let names = removed_names(evidence, file, old);
            focus.changed.insert(file);
            focus.removed_from.extend((!names.is_empty()).then_some(file));
            focus.removed.0.extend(names.into_iter().filter(|name| !name.is_empty()));
        }
        let (mut constructed, mut rebased) = (Vec::new(), Vec::new());
        for diff in &evidence.changed.symbols {
            let Some(old) = evidence.sources.old_facts(diff.file) else { continue };
            constructed.extend(constructor_changed_by(graph, diff, old));
            let Some(sym) = diff.sym() else { continue };
            if graph.symbol(sym).kind == SymbolKind::Import && diff.before.is_some() {
                focus.imports.0.insert(graph.name(sym));
            } else if matches!(diff.change, SymbolChange::Signature | SymbolChange::Moved) {
                focus.callees.0.insert(graph.name(sym));
                let Some(class) = graph.class_id(sym) else { continue };
                constructed.push(class);
                let members = graph.class(class).members.iter().map(|it| graph.name(*it));
                match diff.elsewhere {
                    Some(_) => focus.callees.0.extend(members),
                    None => rebased.push(class),
                }
            }
        }
        focus.callees.0.extend(family_names(graph, constructed));
        // A constructor is found by the names of its classes.
        focus.callees.0.remove("__init__");
        focus.subclasses.0.extend(family_names(graph, rebased));
        focus
    }

    /// The changed files, and those that may mention one of the words.
    pub fn files(&self, graph: &Graph<'_>, words: &[&NameSet<'_>]) -> Vec<FileId> {
        let mentions = |file| words.iter().any(|words| words.may_be_in(graph.facts(file)));
        let wanted = |file| (self.changed.contains(&file) || mentions(file)).then_some(file);
        graph.map_files(wanted).into_iter().flatten().collect()
    }

    /// The calls in `file` that the change bears on.
    pub fn calls_in<'g>(&self, graph: &Graph<'g>, file: FileId) -> Vec<Call<'g>> {
        calls_in(graph, file, |name| {
            name == "__init__"
                || self.changed.contains(&file)
                || self.callees.contains(name)
                || self.imports.contains(name)
        })
    }
}

/// The class whose instances must be made in another way because of this difference in a member.
fn constructor_changed_by(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> Option<ClassId> {
    let (facts, id) = diff.latest(old, graph.facts(diff.file));
    let sym = graph.symbol_named(diff.file, &facts.qualified_name(facts.class_of(id)?))?;
    let (class, name) = (graph.class_id(sym)?, facts.name(facts.symbol(id).name));
    let is_reshaped = diff.change <= SymbolChange::Signature || diff.change == SymbolChange::Added;
    let shapes = match facts.symbol(id).kind {
        SymbolKind::Variable if is_record(graph, sym) => diff.change != SymbolChange::Annotation,
        _ if !is_reshaped => false,
        _ => {
            let old_name = diff.before.map_or(name, |it| old.name(old.symbol(it).name));
            [name, old_name].iter().any(|it| {
                *it == "__init__"
                    || graph.class_member(class, it).is_some_and(|it| is_abstract(graph, it))
            })
        }
    };
    shapes.then_some(class)
}

/// The names of these classes and of all their subclasses.
fn family_names<'a>(graph: &Graph<'a>, classes: Vec<ClassId>) -> impl Iterator<Item = &'a str> {
    let family = breadth_first(classes, |it| graph.class(it).subclasses.iter().copied());
    family.map(|class| graph.name(graph.class(class).sym))
}
