//! Attributes that a framework used to load for another class, as it does a relation for the model
//! at its other end. Once one is gone or leads elsewhere, only the base shows who had it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Seed, SeedBuilder};
use crate::before::Before;
use crate::frameworks::{Effect, Tables, Trigger};
use crate::impact::flow::Node;
use crate::impact::{Changed, SymbolDiff};
use crate::packet::{Side, SymbolChange};
use crate::python::{Expr, Facts, SymbolId};
use crate::semantic::Sym;

impl<'p, 'a: 'p> SeedBuilder<'p, '_, 'a> {
    pub(super) fn former_loaders(
        &mut self,
        tables: &Tables,
        changed: &Changed<'_>,
        before: &Before<'_>,
    ) {
        let mut altered: FxHashMap<Sym, &SymbolDiff> = FxHashMap::default();
        for diff in &changed.symbols {
            let made = self.sources.old_facts(diff.file).map(|old| made_attributes(old, diff));
            altered.extend(made.into_iter().flatten().map(|id| (diff.file.sym(id), diff)));
        }
        if altered.is_empty() || tables.ambient.is_empty() && tables.entries.is_empty() {
            return;
        }
        let (graph, base) = (self.out.graph, before.graph());
        let kept: FxHashSet<_> = loads(tables).collect();
        for (class, attribute) in loads(before.frameworks()) {
            if let Some(diff) = altered.get(&attribute)
                && let Some(class) = graph.symbol_named(class.file, &base.qualified_name(class))
                && graph.class_id(class).is_some()
                && !diff.sym().is_some_and(|now| kept.contains(&(class, now)))
            {
                let (name, change) = (base.qualified_name(attribute), self.new_change());
                self.out.add(self.out.edge_from(Node::Family(class)).guess(), change);
                self.seeds.push(Seed {
                    node: self.out.id(change),
                    says: format!("{name} no longer leads to {}", graph.qualified_name(class)),
                    name,
                    path: graph.path(attribute.file).clone(),
                    line: Some(base.symbol(attribute).line),
                    side: Side::Base,
                });
            }
        }
    }
}

/// The attributes whose value was a call, and that `diff` edits or takes away with their class.
fn made_attributes(old: &Facts, diff: &SymbolDiff) -> Vec<SymbolId> {
    let is_made = |id: &SymbolId| {
        old.class_of(*id).is_some() && matches!(old.expr(old.symbol(*id).value), Expr::Call(..))
    };
    match (diff.before, diff.change) {
        (None, _) | (_, SymbolChange::Docstring) => Vec::new(),
        (Some(id), _) if is_made(&id) => vec![id],
        (Some(class), SymbolChange::Removed) => {
            let lines = old.symbol(class).lines;
            let later = old.symbol_ids().skip(class.index() + 1);
            later.take_while(|id| old.symbol(*id).lines.0 <= lines.1).filter(is_made).collect()
        }
        _ => Vec::new(),
    }
}

/// Each class with an attribute that is loaded for its instances.
fn loads(tables: &Tables) -> impl Iterator<Item = (Sym, Sym)> {
    tables.ambient.iter().filter_map(|load| match (&load.when, &load.effect) {
        (Trigger::Instance(class), Effect::Value(attribute)) => Some((*class, *attribute)),
        _ => None,
    })
}
