//! The modules that run changed code while they are imported.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Backwards, Goal};
use crate::impact::flow::{Edge, EdgeId, Marks, Node, NodeId, Verb};
use crate::impact::seeds::Seed;
use crate::python::SymbolKind;
use crate::semantic::FileId;

/// A suite of up to this many tests is not worth sparing.
const SMALL_SUITE: usize = 50;

/// The percentage of a suite that counts as nearly all of it.
const NEARLY_ALL: usize = 90;

/// Counting a module's importers takes a search. Beyond this many modules, none is spared.
const MOST_COUNTED: usize = 32;

/// How an import gets to the change.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// By calls that are sure to be made, from any code.
    Surely,
    /// By what a statement may call. It is there for its effect, which any importer may see.
    ForEffect,
    /// By what an assignment may call, or by making an instance of a changed class. The result goes
    /// to its readers anyway, so the other importers see the change only if it raises.
    IfItRaises,
}

pub fn at_import(search: Backwards<'_, '_>, seeds: &[Seed]) -> Vec<Goal> {
    let mut goals: FxHashMap<FileId, Goal> = FxHashMap::default();
    for way in [Way::Surely, Way::ForEffect, Way::IfItRaises] {
        let mut found = search.back_from(seeds, way);
        found.retain(|file, _| !goals.contains_key(file));
        // If nearly every test fails, whichever are selected show it.
        if way == Way::IfItRaises && found.len() <= MOST_COUNTED {
            found.retain(|_, goal| !search.is_imported_by_nearly_all(goal.node));
        }
        goals.extend(found);
    }
    let mut goals: Vec<Goal> = goals.into_values().collect();
    goals.sort_by_key(|goal| (goal.tail.len(), goal.node));
    goals
}

impl Backwards<'_, '_> {
    fn back_from(&self, seeds: &[Seed], way: Way) -> FxHashMap<FileId, Goal> {
        // By file, the first edge by which its import sets out for the change.
        let mut first: FxHashMap<FileId, EdgeId> = FxHashMap::default();
        let callers = |node| {
            let mut callers = Vec::new();
            for (id, edge) in self.edges_into(node).filter(|(_, edge)| self.is_followed(edge, way))
            {
                let runs_at_import = edge.marks.contains(Marks::AT_IMPORT);
                if runs_at_import && self.is_start(edge, way) {
                    first.entry(edge.file).or_insert(id);
                }
                // Calling a function does not run its decorators and defaults again.
                let is_once = runs_at_import
                    && (way == Way::Surely || self.kind(edge.from) != Some(SymbolKind::Variable));
                callers.extend((!is_once).then_some((id, edge)));
            }
            callers
        };
        let visits = self.walk(seeds.iter().map(|seed| seed.node), callers);
        let toward = FxHashMap::from_iter(visits.map(|visit| (visit.node, visit.by)));
        let seed_at = FxHashMap::from_iter(seeds.iter().map(|seed| seed.node).zip(0..));
        let end = |id: &EdgeId| self.flow.edges[*id as usize].to;
        let goal = |(file, id): (FileId, EdgeId)| {
            let tail = Vec::from_iter(std::iter::successors(Some(id), |id| toward[&end(id)]));
            let (node, seed) =
                (self.flow.nodes.id(Node::Run(file.module())), seed_at[&end(tail.last()?)]);
            Some((file, Goal { node, tail, seed }))
        };
        first.into_iter().filter_map(goal).collect()
    }

    fn is_followed(&self, edge: &Edge, way: Way) -> bool {
        let is_direct = edge.marks.contains(Marks::DIRECT);
        let leads_to_class = || {
            matches!(self.node(edge.to), Node::Family(_))
                || self.kind(edge.to) == Some(SymbolKind::Class)
                    && matches!(self.node(edge.from), Node::Family(_))
        };
        !edge.marks.intersects(Marks::GUESS | Marks::TWIN)
            && match way {
                Way::Surely => {
                    is_direct
                        && !edge.marks.contains(Marks::CONDITIONAL)
                        && (edge.verb == Verb::Calls || edge.line == 0)
                }
                Way::ForEffect => is_direct,
                Way::IfItRaises => is_direct || leads_to_class(),
            }
    }

    /// What a decorator may call is mostly in the wrapper that it returns, and starts nothing.
    fn is_start(&self, edge: &Edge, way: Way) -> bool {
        let calls_from = |kind| edge.verb == Verb::Calls && self.kind(edge.from) == Some(kind);
        way == Way::Surely
            || calls_from(SymbolKind::Statement)
            || matches!(self.node(edge.from), Node::Whole(_))
            || way == Way::IfItRaises
                && (calls_from(SymbolKind::Variable) || matches!(self.node(edge.to), Node::Live(_)))
    }

    pub fn is_imported_by_nearly_all(&self, module: NodeId) -> bool {
        let set_up = |file| self.flow.nodes.id(Node::Setup(file));
        let tests_of = |file| self.incoming.of(set_up(file).index()).len();
        let total: usize = self.graph.file_ids().map(tests_of).sum();
        let importers: FxHashSet<NodeId> =
            self.importing([module], Marks::GUESS | Marks::CAUGHT).collect();
        let files = self.graph.file_ids().filter(|file| importers.contains(&set_up(*file)));
        total > SMALL_SUITE
            && self.catching(module).next().is_none()
            && 100 * files.map(tests_of).sum::<usize>() >= NEARLY_ALL * total
    }

    /// The kind of symbol that `node` runs or reads.
    fn kind(&self, node: NodeId) -> Option<SymbolKind> {
        let Node::Run(sym) = self.node(node) else { return None };
        Some(self.graph.symbol(sym).kind)
    }
}
