//! Where a change enters the flow.

use rustc_hash::FxHashMap;

use super::flow::{Context, Edge, Edges, Node, NodeId, Verb};
use super::pytest::{Body, Collection, fixture_name};
use super::{Changed, SymbolDiff, diff};
use crate::graph::{FileId, Graph, LookupKind, Sym, Target};
use crate::links::data_files::Naming;
use crate::packet::{Side, SymbolChange};
use crate::path::RepoPath;
use crate::python::{Expr, Facts, Setting, SymbolId, SymbolKind};
use crate::sources::Sources;

/// A node that the change alters, with the last step of every reason that ends there.
pub struct Seed {
    pub node: NodeId,
    /// The symbol or the file.
    pub name: String,
    pub says: String,
    pub path: RepoPath,
    pub line: Option<u32>,
    pub side: Side,
}

impl Seed {
    fn file(node: NodeId, path: &RepoPath) -> Self {
        let (name, says) = (path.file_name().to_owned(), format!("{path} changed"));
        Self { node, name, says, path: path.clone(), line: None, side: Side::Current }
    }
}

/// Also gives the edges that lead to the seeds which are not symbols of the tree.
pub fn plant(
    context: &Context<'_, '_>,
    sources: &Sources<'_>,
    changed: &Changed<'_>,
    tests: &Collection,
) -> (Vec<Seed>, Vec<Edge>) {
    let mut planter = Planter {
        sources,
        tests,
        out: Edges::new(context),
        seeds: Vec::new(),
        changes: 0,
        watched: FxHashMap::default(),
    };
    let graph = context.graph;
    for &file in &changed.files {
        match diff::comparable(sources, graph, file) {
            Some(_) if graph.file(file).exists => {}
            Some(_) => planter.whole_file(file, "was deleted"),
            None if graph.facts(file).problem.is_some() => {
                planter.whole_file(file, "cannot be parsed")
            }
            None => planter.whole_file(file, "counts as changed"),
        }
    }
    changed.symbols.iter().for_each(|diff| planter.symbol(diff));
    planter.data_files(changed);
    planter.watched_names(context);
    (planter.seeds, planter.out.all)
}

struct Planter<'p, 'g, 'a> {
    sources: &'p Sources<'p>,
    tests: &'p Collection,
    out: Edges<'g, 'a>,
    seeds: Vec<Seed>,
    changes: u32,
    /// Module-level names that are gone or are bound anew: whoever looks one up sees the change.
    watched: FxHashMap<(FileId, &'p str), NodeId>,
}

impl<'p, 'a: 'p> Planter<'p, '_, 'a> {
    fn whole_file(&mut self, file: FileId, what: &str) {
        let (graph, path) = (self.out.graph, self.out.graph.path(file));
        let seed = |node, name, says, line| Seed {
            node,
            name,
            says,
            path: path.clone(),
            line,
            side: Side::Current,
        };
        self.seeds.push(seed(
            self.out.id(Node::Run(file.module())),
            String::new(),
            format!("{path} {what}"),
            None,
        ));
        for sym in graph.facts(file).symbol_ids().skip(1).map(|id| file.sym(id)) {
            let says = format!("{} is in a file that {what}", graph.qualified_name(sym));
            self.seeds.push(seed(
                self.out.id(Node::Run(sym)),
                graph.qualified_name(sym),
                says,
                Some(graph.symbol(sym).line),
            ));
        }
    }

    fn symbol(&mut self, diff: &SymbolDiff) {
        let (graph, file) = (self.out.graph, diff.file);
        let new = graph.facts(file);
        let old = self.sources.old_facts(file).unwrap_or(new);
        let described = diff.describe(self.sources, graph);
        let what = described.detail.as_deref().unwrap_or(match diff.change {
            SymbolChange::Added => "was added",
            SymbolChange::Removed => "was removed",
            SymbolChange::Docstring => "has a new docstring",
            SymbolChange::Annotation => "has new annotations",
            _ => "changed",
        });
        let says = format!("{} {what}", described.name);
        let mut nodes = Vec::new();
        match (diff.change, diff.sym()) {
            (SymbolChange::Docstring, _) => {
                let doctests = self
                    .tests
                    .in_file(graph.path(file))
                    .filter(|test| matches!(self.tests.all[*test].body, Body::Doctests));
                nodes.extend(doctests.map(|test| Node::Test(test as u32)));
                nodes.extend(diff.sym().filter(|sym| shows_docstring(graph, *sym)).map(Node::Run));
            }
            (SymbolChange::Annotation, Some(sym)) => {
                nodes.extend(annotations_act(graph, sym).then_some(Node::Run(sym)))
            }
            (_, sym) => {
                let (facts, id) = diff.latest(old, new);
                if acts_on_import(graph, diff, facts, id) {
                    nodes.push(Node::Run(file.module()));
                }
                nodes.extend(sym.map(Node::Run));
                nodes.extend(self.lost_meaning(diff, old));
            }
        }
        let (path, line, side) = (graph.path(file), Some(described.line), described.side);
        self.seeds.extend(nodes.into_iter().map(|node| Seed {
            node: self.out.nodes.id(node),
            name: described.name.clone(),
            says: says.clone(),
            path: path.clone(),
            line,
            side,
        }));
    }

    /// A node for the old meaning of a name, with edges from whatever still asks for it.
    fn lost_meaning(&mut self, diff: &SymbolDiff, old: &'p Facts) -> Option<Node> {
        let (graph, file, before) = (self.out.graph, diff.file, diff.before?);
        let (new, name) = (graph.facts(file), old.name(old.symbol(before).name));
        let is_gone = diff.now.is_none() || diff.change == SymbolChange::Renamed;
        let is_import = diff.now.is_some_and(|now| new.symbol(now).kind == SymbolKind::Import);
        let lost_fixture = fixture_name(old, before)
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
        let is_open = graph.class_id(class).map(|id| graph.class(id)).is_none_or(|class| {
            class.foreign > crate::graph::Foreign::Inert || class.has_metaclass
        });
        let is_test = graph.file(class.file).is_test_code && name.starts_with("test");
        if !is_test
            && (is_open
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

    fn watched_names(&mut self, context: &Context<'_, 'a>) {
        if self.watched.is_empty() {
            return;
        }
        let (graph, watched) = (context.graph, &self.watched);
        let watched_files: rustc_hash::FxHashSet<FileId> =
            watched.keys().map(|(file, _)| *file).collect();
        let edges = graph.map_files(|file| {
            let mut out = Edges::new(context);
            let change_in = |hops: &[crate::graph::Hop<'a>]| {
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
            for site in facts
                .uses
                .iter()
                .filter(|site| is_affected && site.role != crate::python::Role::Annotation)
            {
                trail.clear();
                graph.trace(file, facts.uncalled(site.expr).0, &mut trail);
                if let Some(change) = change_in(&trail) {
                    let lead = out.lead(file.sym(site.owner), site.line, site.setting, Verb::Uses);
                    out.add_id(lead.marked(super::flow::Marks::DIRECT), change);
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

    fn data_files(&mut self, changed: &Changed<'_>) {
        let first = self.changes;
        for path in &changed.data {
            let node = self.new_change();
            let node = self.out.id(node);
            self.seeds.push(Seed::file(node, path));
            if let Ok(template) = self.out.nodes.templates.binary_search(path) {
                self.out.add_id(self.out.lead_from(Node::Template(template as u32)), node);
            }
        }
        for reading in &changed.readings {
            let lead = self.out.lead(reading.owner, reading.line, Setting::DEFERRED, Verb::Names);
            // Module-level code that reads a file does so for every importer.
            let at_import = matches!(
                self.out.graph.symbol(reading.owner).kind,
                SymbolKind::Module | SymbolKind::Statement
            );
            let lead = if at_import {
                self.out
                    .lead_from(Node::Run(reading.owner.file.module()))
                    .at(lead.file, lead.line, lead.verb)
            } else {
                lead
            };
            self.out.add(
                if reading.by == Naming::File { lead } else { lead.guess() },
                Node::Change(first + reading.data as u32),
            );
        }
        for path in &changed.prose {
            for test in self.tests.in_file(path) {
                let node = self.out.id(Node::Test(test as u32));
                self.seeds.push(Seed::file(node, path));
            }
        }
    }

    fn new_change(&mut self) -> Node {
        self.changes += 1;
        Node::Change(self.changes - 1)
    }
}

/// Whether the change matters to whoever imports the module, whatever they take from it.
fn acts_on_import(graph: &Graph<'_>, diff: &SymbolDiff, facts: &Facts, id: SymbolId) -> bool {
    let symbol = facts.symbol(id);
    match (symbol.kind, facts.expr(symbol.value)) {
        (SymbolKind::Module | SymbolKind::Statement, _) => true,
        (SymbolKind::Import, Expr::Import(import))
            if !facts.import(import).setting.contains(Setting::TYPE_ONLY) =>
        {
            let is_used = || facts.exprs.contains(&Expr::Symbol(id));
            match diff.now.map(|_| {
                (graph.bound(diff.file, import), graph.imported(diff.file, import).unmatched)
            }) {
                Some((Target::Missing(_) | Target::TooFar, _) | (_, 1..)) => true,
                // A module that is imported and never used is imported for what that does.
                Some((Target::Module(_), _)) => !is_used(),
                Some(_) => false,
                None => !is_used() && is_project_module(graph, diff.file, facts, import),
            }
        }
        // A fixture that is automatic, or a hook, no longer runs.
        (SymbolKind::Function, _)
            if diff.now.is_none() || diff.change == SymbolChange::Signature =>
        {
            let name = facts.name(symbol.name);
            let was_automatic = facts
                .decorators(id)
                .any(|(_, arguments)| facts.keyword(arguments, "autouse").is_some());
            let is_registered = diff.now.is_none()
                && facts.decorators(id).any(|(name, _)| super::flow::is_registering(name));
            facts.class_of(id).is_none()
                && (was_automatic || is_registered || name.starts_with("pytest_"))
        }
        _ => false,
    }
}

fn is_project_module(
    graph: &Graph<'_>,
    file: FileId,
    facts: &Facts,
    import: crate::python::ImportId,
) -> bool {
    let import = facts.import(import);
    let module = graph.find_module(file, import.level, facts.name(import.module)).whole();
    match import.binds {
        crate::python::Binds::Member(name) => {
            module.and_then(|module| graph.submodule(module, facts.name(name))).is_some()
        }
        _ => module.is_some(),
    }
}

/// A command's docstring is its help, and a route's its description.
fn shows_docstring(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    facts.decorators(sym.id).any(|(name, _)| super::flow::is_registering(name) || name == "group")
        || facts.may_mention("__doc__")
}

/// The fields of a dataclass or a model, and the parameters of a command or a route.
fn annotations_act(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    match (graph.symbol(sym).kind, graph.class_of(sym)) {
        (SymbolKind::Variable, Some(class)) => {
            super::flow::is_used_unasked(graph, graph.class(class), sym)
        }
        (SymbolKind::Function, _) => facts.decorators(sym.id).any(|(name, _)| {
            super::flow::is_registering(name) || name.contains("valid") || name.contains("type")
        }),
        _ => false,
    }
}
