//! The code that spells out a lost name, found in one pass for all of them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::adjacency::breadth_first;
use crate::impact::flow::dispatch::annotations;
use crate::impact::flow::{Edges, FlowContext, Marks, Node, NodeId, Verb};
use crate::impact::importing;
use crate::python::{Role, Setting, SymbolKind, Use};
use crate::semantic::{FileId, Graph, Hop, LookupKind, Sym, Target};

/// Lost names, each with the node of its change.
#[derive(Default)]
pub struct LostNames<'p> {
    /// Module-level names that are gone or are bound anew.
    bindings: FxHashMap<(FileId, &'p str), NodeId>,
    /// Those, and the names that a star no longer gives.
    exports: FxHashMap<(FileId, &'p str), NodeId>,
    /// By their class.
    members: FxHashMap<(Sym, &'p str), NodeId>,
    names: FxHashSet<&'p str>,
    member_names: FxHashSet<&'p str>,
    files: FxHashSet<FileId>,
}

impl<'p> LostNames<'p> {
    pub fn binding(&mut self, file: FileId, name: &'p str, change: NodeId) {
        self.bindings.insert((file, name), change);
        self.export(file, name, change);
    }

    pub fn export(&mut self, file: FileId, name: &'p str, change: NodeId) {
        self.exports.insert((file, name), change);
        self.names.insert(name);
        self.files.insert(file);
    }

    pub fn member(&mut self, class: Sym, name: &'p str, change: NodeId) {
        self.members.insert((class, name), change);
        self.member_names.insert(name);
        self.files.insert(class.file);
    }

    pub fn add_askers(&self, context: &FlowContext<'_, '_>, out: &mut Edges<'_, '_>) {
        if self.files.is_empty() {
            return;
        }
        let graph = context.graph;
        let edges = graph.map_files(|file| {
            let mut out = Edges::new(context);
            self.add_strings(file, &mut out);
            let is_asking = !self.names.is_empty() && self.add_lookups(file, &mut out);
            if is_asking || self.files.contains(&file) || graph.star_sources(file).next().is_some()
            {
                graph.facts(file).uses.iter().for_each(|site| self.add_use(file, site, &mut out));
            }
            out.all
        });
        out.all.extend(edges.into_iter().flatten());
        for link in &context.links.links {
            let mut hops = link.to.hops.iter();
            let change = hops.find_map(|(file, name, _)| self.change_at(graph, *file, name));
            if let (Some(runner), Some(change)) = (link.runner, change) {
                out.add_id(out.edge_at(runner, link.at.line, link.setting, Verb::Names), change);
            }
        }
        self.add_broken_stars(out);
    }

    /// The change that whoever asks `file` for `name` sees.
    fn change_at(&self, graph: &Graph<'_>, file: FileId, name: &str) -> Option<NodeId> {
        let name = *self.names.get(name)?;
        if let Some(change) = self.bindings.get(&(file, name)) {
            return Some(*change);
        }
        let sources = |importer: FileId| {
            let is_open = graph.own_member(importer.module(), name).is_none();
            graph.star_sources(importer).filter(move |_| is_open).map(|(source, _)| source)
        };
        breadth_first(sources(file), sources).find_map(|it| self.exports.get(&(it, name)).copied())
    }

    fn change_in(&self, graph: &Graph<'_>, hops: &[Hop<'_>]) -> Option<NodeId> {
        hops.iter().find_map(|hop| self.change_at(graph, hop.file, hop.name))
    }

    /// A string that named one of them, `"shop.tax.Rate"` or `"apply"`, may be used by anything.
    fn add_strings(&self, file: FileId, out: &mut Edges<'_, '_>) {
        let (graph, facts) = (out.graph, out.graph.facts(file));
        for site in &facts.uses {
            let Some(text) = facts.string(site.expr) else { continue };
            let edge =
                out.edge_at(file.sym(site.owner), site.line, site.setting, Verb::Names).guess();
            let last = text.rsplit('.').next().unwrap_or_default();
            if self.member_names.contains(last) {
                out.add_name(edge, last);
            }
            if text.split(['.', ':']).skip(1).any(|part| self.names.contains(part)) {
                let hops = graph.named(file, text).map(|named| named.hops).unwrap_or_default();
                let change = hops.iter().find_map(|(at, name, _)| self.change_at(graph, *at, name));
                change.into_iter().for_each(|change| out.add_id(edge, change));
            }
        }
    }

    /// Adds the lookups that now fail at once, and says whether the file asks for any lost name.
    fn add_lookups(&self, file: FileId, out: &mut Edges<'_, '_>) -> bool {
        let mut is_asking = false;
        for lookup in out.graph.lookups(file) {
            let Some(change) = self.change_in(out.graph, &lookup.hops) else { continue };
            is_asking = true;
            let fails = matches!(lookup.target, Target::Missing(_))
                && !lookup.setting.contains(Setting::TYPE_ONLY);
            let runs_later = lookup.setting.contains(Setting::DEFERRED);
            if fails && (matches!(lookup.kind, LookupKind::Import(_)) || !runs_later) {
                let failing = if runs_later { file.sym(lookup.owner) } else { file.module() };
                let edge = out.edge_from(Node::Run(failing)).at(file, lookup.line, Verb::Imports);
                // If the failure is caught, the module takes another branch and still imports.
                let is_caught = lookup.setting.contains(Setting::GUARDED);
                out.add_id(edge.guess_if(is_caught), change);
            }
        }
        is_asking
    }

    fn add_use(&self, file: FileId, site: &Use, out: &mut Edges<'_, '_>) {
        let (graph, facts, owner) = (out.graph, out.graph.facts(file), file.sym(site.owner));
        let mut trail = Vec::new();
        let target = graph.trace(file, facts.uncalled(site.expr).0, &mut trail);
        let Some(first) = trail.first() else { return };
        let spared = Setting::DEFERRED | Setting::GUARDED | Setting::TYPE_ONLY;
        let runs_at_import =
            !site.setting.intersects(spared) && graph.symbol(owner).kind != SymbolKind::Main;
        let importing = out.on_import(file, site.line, Verb::Uses);
        // `__radd__ = __add__` in the body of the class.
        let class = facts.class_of(site.owner).map(|class| file.sym(class));
        let member = class.zip(self.member_names.get(first.name).copied());
        if let Some(change) = member.and_then(|member| self.members.get(&member))
            && runs_at_import
        {
            return out.add_id(importing, *change);
        }
        let Some(change) = self.change_in(graph, &trail) else { return };
        let is_unbound = first.file == file && importing::is_unbound(graph, file, first.name);
        let edge = out.edge_at(owner, site.line, site.setting, Verb::Uses);
        if runs_at_import && is_unbound {
            out.add_id(importing, change);
        } else if site.role != Role::Annotation {
            out.add_id(edge.marked(Marks::DIRECT), change);
        } else if annotations::are_read(out, owner)
            || (is_unbound || matches!(target, Target::Missing(_)))
                && annotations::may_be_resolved(out, owner)
        {
            out.add_id(edge.guess(), change);
        }
    }

    /// A star import fails if `__all__` lists a name that is gone.
    fn add_broken_stars(&self, out: &mut Edges<'_, '_>) {
        let graph = out.graph;
        let mut exporters: Vec<FileId> = graph.file_ids().collect();
        exporters.retain(|file| !graph.star_importers(*file).is_empty());
        for file in exporters {
            let facts = graph.facts(file);
            let listed = facts.exports.iter().flat_map(|it| &it.names).map(|it| facts.name(*it));
            let lost = listed.filter_map(|name| Some((name, self.change_at(graph, file, name)?)));
            let mut missing = lost.filter(|(name, _)| importing::is_unbound(graph, file, name));
            let Some((_, change)) = missing.next() else { continue };
            for &importer in graph.star_importers(file) {
                let star = graph.star_sources(importer).find(|(source, _)| *source == file);
                out.add_id(
                    out.on_import(importer, star.map_or(1, |it| it.1), Verb::Imports),
                    change,
                );
            }
        }
    }
}
