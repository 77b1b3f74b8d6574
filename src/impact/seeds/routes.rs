//! Routes that are gone. A request for one may now fit another, so only the base shows who made it:
//! `/orders/latest` goes to `/orders/{id}` once its own route is renamed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Seed, SeedBuilder};
use crate::before::Before;
use crate::frameworks::{Matcher, ROUTE};
use crate::impact::flow::Node;
use crate::impact::{Changed, SymbolDiff};
use crate::packet::{Side, SymbolChange};
use crate::python::SymbolKind;

impl<'p, 'a: 'p> SeedBuilder<'p, '_, 'a> {
    pub(super) fn former_routes(&mut self, changed: &Changed<'_>, before: &Before<'_>) {
        let (graph, nodes) = (self.out.graph, self.out.nodes);
        // A function that declares routes in its body is run by whoever gets to them.
        let may_remove = |diff: &SymbolDiff| match diff.change {
            SymbolChange::Added | SymbolChange::Annotation | SymbolChange::Docstring => false,
            SymbolChange::Body => {
                diff.sym().is_none_or(|it| graph.symbol(it).kind != SymbolKind::Function)
            }
            _ => true,
        };
        let requests = nodes.junctions.keys_of(ROUTE);
        if requests.is_empty() || !changed.symbols.iter().any(may_remove) {
            return;
        }
        let routes = self.out.tables.entries_of(ROUTE);
        let kept: FxHashSet<_> = routes.map(|it| (&it.key, it.code(graph))).collect();
        let (matcher, mut changes) = (Matcher::new(before.frameworks()), FxHashMap::default());
        for (key, junction) in requests {
            for index in matcher.matches(ROUTE, key) {
                let old = &before.frameworks().entries[index];
                let is_edited = old.site.owner.is_some_and(|it| changed.files.contains(&it.file));
                if !is_edited || kept.contains(&(&old.key, old.code(before.graph()))) {
                    continue;
                }
                let change = *changes.entry(index).or_insert_with(|| {
                    let change = self.new_change();
                    self.seeds.push(Seed {
                        node: nodes.id(change),
                        name: old.name.clone(),
                        says: format!("the route `{}` changed", old.name),
                        path: old.site.at.path.clone(),
                        line: Some(old.site.at.line),
                        side: Side::Base,
                    });
                    change
                });
                self.out.add(self.out.edge_from(Node::Junction(junction)).guess(), change);
            }
        }
    }
}
