//! Names that are gone or mean something else now.

use super::{SeedBuilder, members};
use crate::impact::flow::{EdgeTemplate, Node, NodeId, Verb};
use crate::impact::pytest::fixture_name;
use crate::impact::{SymbolDiff, importing};
use crate::packet::SymbolChange;
use crate::python::{Expr, Facts, Setting, SymbolKind};
use crate::semantic::{FileId, Target};

impl<'p, 'a: 'p> SeedBuilder<'p, '_, 'a> {
    /// A node for the old meaning of a name, with edges from whatever still asks for it.
    pub(super) fn lost_meaning(&mut self, diff: &SymbolDiff, old: &'p Facts) -> Option<Node> {
        let (graph, file, before) = (self.out.graph, diff.file, diff.before?);
        let (new, symbol) = (graph.facts(file), old.symbol(before));
        let name = old.name(symbol.name);
        let is_gone = diff.now.is_none() || diff.change == SymbolChange::Renamed;
        let is_import = diff.now.is_some_and(|now| new.symbol(now).kind == SymbolKind::Import);
        let imported_fixture = || {
            let Expr::Import(_) = old.expr(symbol.value) else { return None };
            match importing::former_target(graph, file, old, symbol.value) {
                Target::Symbol(sym) => fixture_name(graph.facts(sym.file), sym.id),
                _ => None,
            }
        };
        let lost_fixture = fixture_name(old, before)
            .or_else(imported_fixture)
            .filter(|name| diff.now.and_then(|now| fixture_name(new, now)) != Some(name));
        if name.is_empty() || !(is_gone || is_import || name == "__all__" || lost_fixture.is_some())
        {
            return None;
        }
        let node = self.new_change();
        let change = self.out.id(node);
        if let Some(fixture) = lost_fixture {
            self.fixture_users(fixture, change);
        }
        match old.class_of(before) {
            Some(class) => {
                let class = graph.symbol_named(file, &old.qualified_name(class))?;
                members::add_users(class, old, before, change, &mut self.out);
                self.lost_names.member(class, name, change);
            }
            None if name == "__all__" => {
                let listed = old.exports.iter().flat_map(|exports| &exports.names);
                for name in listed.map(|name| old.name(*name)) {
                    if !graph.star_exports(file, name) {
                        self.lost_names.export(file, name, change);
                    }
                }
            }
            None => {
                self.lost_names.binding(file, name, change);
                let is_own =
                    symbol.kind != SymbolKind::Import || graph.path(file).ends_with("__init__.py");
                self.module_users(file, name, is_own, change);
            }
        }
        Some(node)
    }

    /// Code that is handed the module, or loads it, asks for its names in ways of its own.
    fn module_users(&mut self, file: FileId, name: &str, is_own: bool, change: NodeId) {
        let out = &mut self.out;
        if out.graph.is_test_name(file, name) {
            return;
        }
        if is_own {
            out.add_id(out.edge_from(Node::Whole(file)).guess(), change);
        }
        if let Some(asked) = out.nodes.name(name) {
            let handed = out.id(Node::Live(file.module()));
            out.add_id(EdgeTemplate::silent(asked).guarded_by(handed).guess(), change);
        }
    }

    /// Anything that has a parameter or a string of that name may have been asking for the fixture.
    fn fixture_users(&mut self, name: &str, change: NodeId) {
        let graph = self.out.graph;
        let may_ask =
            |it: &FileId| graph.file(*it).is_test_code && graph.facts(*it).may_mention(name);
        for file in graph.file_ids().filter(may_ask) {
            let facts = graph.facts(file);
            let parameters = facts.parameters.iter().filter(|it| facts.name(it.name) == name);
            let strings = facts.uses.iter().filter(|site| facts.string(site.expr) == Some(name));
            let owners = parameters.map(|it| it.function).chain(strings.map(|site| site.owner));
            for owner in owners.map(|id| file.sym(id)) {
                let line = graph.symbol(owner).line;
                let edge = self.out.edge_at(owner, line, Setting::DEFERRED, Verb::Requests);
                self.out.add_id(edge, change);
            }
        }
    }
}
