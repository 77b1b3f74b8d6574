//! Names that are gone or mean something else now, and the code that still asks for them.

use rustc_hash::FxHashSet;

use super::Planter;
use crate::graph::{FileId, Foreign, Hop, LookupKind, Sym, Target};
use crate::impact::flow::{Context, Edges, Marks, Node, NodeId, Verb};
use crate::impact::pytest::fixture_name;
use crate::impact::{SymbolDiff, importing};
use crate::packet::SymbolChange;
use crate::python::{Expr, Facts, Role, Setting, SymbolKind, Use};

impl<'p, 'a: 'p> Planter<'p, '_, 'a> {
    /// A node for the old meaning of a name, with edges from whatever still asks for it.
    pub(super) fn lost_meaning(&mut self, diff: &SymbolDiff, old: &'p Facts) -> Option<Node> {
        let (graph, file, before) = (self.out.graph, diff.file, diff.before?);
        let (new, name) = (graph.facts(file), old.name(old.symbol(before).name));
        let is_gone = diff.now.is_none() || diff.change == SymbolChange::Renamed;
        let is_import = diff.now.is_some_and(|now| new.symbol(now).kind == SymbolKind::Import);
        let imported_fixture = || match old.expr(old.symbol(before).value) {
            Expr::Import(import) => {
                match importing::import_target(graph, file, old, old.import(import)) {
                    Target::Symbol(sym) => fixture_name(graph.facts(sym.file), sym.id),
                    _ => None,
                }
            }
            _ => None,
        };
        let lost_fixture = fixture_name(old, before)
            .or_else(imported_fixture)
            .filter(|name| diff.now.and_then(|now| fixture_name(new, now)) != Some(name));
        if name.is_empty() || !(is_gone || is_import || name == "__all__" || lost_fixture.is_some())
        {
            return None;
        }
        let node = self.new_change();
        let id = self.out.id(node);
        if let Some(fixture) = lost_fixture {
            self.fixture_users(fixture, id);
        }
        match old.class_of(before) {
            Some(class) => {
                self.member_users(graph.symbol_named(file, &old.qualified_name(class))?, name, id)
            }
            None if name == "__all__" => {
                let listed = old
                    .exports
                    .iter()
                    .flat_map(|exports| &exports.names)
                    .map(|name| old.name(*name));
                listed
                    .filter(|name| !graph.star_exports(file, name))
                    .for_each(|name| self.watch_stars(file, name, id));
            }
            None => {
                self.watched.insert((file, name), id);
                self.watch_stars(file, name, id);
            }
        }
        Some(node)
    }

    /// A name that no longer comes through a star import is missed in the importer.
    fn watch_stars(&mut self, source: FileId, name: &'p str, change: NodeId) {
        let graph = self.out.graph;
        let mut pending = vec![source];
        while let Some(source) = pending.pop() {
            for &importer in graph.star_importers(source) {
                if graph.own_member(importer.module(), name).is_none()
                    && self.watched.insert((importer, name), change).is_none()
                {
                    pending.push(importer);
                }
            }
        }
    }

    fn member_users(&mut self, class: Sym, name: &str, change: NodeId) {
        let (graph, family) = (self.out.graph, self.out.id(Node::Family(class)));
        let is_open = graph
            .class_id(class)
            .map(|id| graph.class(id))
            .is_none_or(|class| class.foreign > Foreign::Inert || class.has_metaclass);
        let is_test = graph.file(class.file).is_test_code && name.starts_with("test");
        if !is_test
            && (is_open
                || graph.file(class.file).is_test_code
                || name.starts_with("__")
                || graph.facts(class.file).decorators(class.id).next().is_some())
        {
            return self.out.add_id(self.out.lead_from(Node::Family(class)), change);
        }
        let askers = graph.map_files(|file| {
            let facts = graph.facts(file);
            let asks = |mut expr| loop {
                let Expr::Attribute(object, asked) = facts.expr(expr) else {
                    break facts.string(expr) == Some(name);
                };
                if facts.name(asked) == name {
                    break true;
                }
                expr = object;
            };
            let uses = if facts.may_mention(name) { &facts.uses[..] } else { &[] };
            uses.iter()
                .filter(|site| asks(facts.uncalled(site.expr).0))
                .map(|site| (file, *site))
                .collect::<Vec<_>>()
        });
        for (file, site) in askers.into_iter().flatten() {
            let lead = self.out.lead(file.sym(site.owner), site.line, site.setting, Verb::Uses);
            self.out.add_id(lead.guarded_by(family).guess(), change);
        }
    }

    /// Anything that has a parameter or a string of that name may have been asking for the fixture.
    fn fixture_users(&mut self, name: &str, change: NodeId) {
        let graph = self.out.graph;
        for file in graph
            .file_ids()
            .filter(|file| graph.file(*file).is_test_code && graph.facts(*file).may_mention(name))
        {
            let facts = graph.facts(file);
            let by_parameter = facts
                .parameters
                .iter()
                .filter(|it| facts.name(it.name) == name)
                .map(|it| it.function);
            let by_string = facts
                .uses
                .iter()
                .filter(|site| facts.string(site.expr) == Some(name))
                .map(|site| site.owner);
            for owner in by_parameter.chain(by_string).map(|id| file.sym(id)) {
                self.out.add_id(
                    self.out.lead(
                        owner,
                        graph.symbol(owner).line,
                        Setting::DEFERRED,
                        Verb::Requests,
                    ),
                    change,
                );
            }
        }
    }

    /// A dotted string that named one of them, such as `"shop.tax.Rate"`, may be loaded by anything.
    fn watched_strings(&mut self) {
        let (graph, watched) = (self.out.graph, &self.watched);
        let names: FxHashSet<&str> = watched.keys().map(|(_, name)| *name).collect();
        let in_file = |file| {
            let facts = graph.facts(file);
            let lost = |site: &Use| {
                let text = facts.string(site.expr)?;
                text.split(['.', ':']).skip(1).find(|part| names.contains(part))?;
                let hops = graph.named(file, text)?.hops;
                let change = hops.iter().find_map(|(at, name, _)| watched.get(&(*at, name)))?;
                Some((file, *site, *change))
            };
            facts.uses.iter().filter_map(lost).collect::<Vec<_>>()
        };
        for (file, site, change) in graph.map_files(in_file).into_iter().flatten() {
            let lead = self.out.lead(file.sym(site.owner), site.line, site.setting, Verb::Names);
            self.out.add_id(lead.guess(), change);
        }
    }

    pub(super) fn watched_names(&mut self, context: &Context<'_, 'a>) {
        if self.watched.is_empty() {
            return;
        }
        self.watched_strings();
        let (graph, watched) = (context.graph, &self.watched);
        let watched_files: FxHashSet<FileId> = watched.keys().map(|(file, _)| *file).collect();
        let edges = graph.map_files(|file| {
            let mut out = Edges::new(context);
            let change_in = |hops: &[Hop<'a>]| {
                hops.iter().find_map(|hop| watched.get(&(hop.file, hop.name)).copied())
            };
            let mut is_affected = watched_files.contains(&file);
            for lookup in graph.lookups(file) {
                let Some(change) = change_in(&lookup.hops) else { continue };
                is_affected = true;
                let fails = matches!(lookup.target, Target::Missing(_))
                    && !lookup.setting.intersects(Setting::TYPE_ONLY | Setting::GUARDED);
                let runs_later = lookup.setting.contains(Setting::DEFERRED);
                if fails && (matches!(lookup.kind, LookupKind::Import(_)) || !runs_later) {
                    let failing = if runs_later { file.sym(lookup.owner) } else { file.module() };
                    out.add_id(
                        out.lead_from(Node::Run(failing)).at(file, lookup.line, Verb::Imports),
                        change,
                    );
                }
            }
            let facts = graph.facts(file);
            let mut trail = Vec::new();
            for site in facts.uses.iter().filter(|_| is_affected) {
                trail.clear();
                graph.trace(file, facts.uncalled(site.expr).0, &mut trail);
                let Some(change) = change_in(&trail) else { continue };
                let spared = Setting::DEFERRED | Setting::GUARDED | Setting::TYPE_ONLY;
                let runs_at_import = !site.setting.intersects(spared)
                    && facts.symbol(site.owner).kind != SymbolKind::Main;
                if runs_at_import
                    && watched.contains_key(&(file, trail[0].name))
                    && importing::is_unbound(graph, file, trail[0].name)
                {
                    out.add_id(
                        out.lead_from(Node::Run(file.module())).at(file, site.line, Verb::Uses),
                        change,
                    );
                } else if site.role != Role::Annotation {
                    let lead = out.lead(file.sym(site.owner), site.line, site.setting, Verb::Uses);
                    out.add_id(lead.marked(Marks::DIRECT), change);
                }
            }
            out.all
        });
        self.out.all.extend(edges.into_iter().flatten());
        for link in &context.links.links {
            let change = link
                .to
                .hops
                .iter()
                .find_map(|(file, name, _)| self.watched.get(&(*file, name.as_str())));
            if let (Some(runner), Some(change)) = (link.runner, change.copied()) {
                self.out
                    .add_id(self.out.lead(runner, link.at.line, link.setting, Verb::Names), change);
            }
        }
    }
}
