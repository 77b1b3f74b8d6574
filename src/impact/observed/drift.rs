//! What has changed since a recording, the selected change aside. A trace that meets any of it is
//! out of date, for the test may take another path now.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::decorators::Decorators;
use super::starts::{at_file, hidden_by};
use super::walk::{Ground, Met, Stop, symbol_named};
use crate::capture::Snapshot;
use crate::graph::{FileId, Graph, Sym, Target};
use crate::impact::flow::{Node, NodeId};
use crate::links::data_files;
use crate::path::RepoPath;
use crate::project::{self, FileKind, SuiteEffect, Tree};
use crate::python::{Expr, Role, SymbolKind};
use crate::record::{FileVersion, Opened, Outline, OutlineEntry, Recording, Usable, fingerprint};
use crate::sources::Sources;

pub struct Drift<'d> {
    /// The files of the recorded tree, sorted by path.
    recorded: Vec<&'d FileVersion>,
    /// Those that came, went or changed, each as it was recorded.
    files: BTreeMap<&'d RepoPath, Option<&'d FileVersion>>,
    /// Those of them that say what the tests run with.
    pub environment: Vec<&'d RepoPath>,
}

impl<'d> Drift<'d> {
    pub fn of(sources: &Sources<'d>, opened: &'d Opened, recording: &Recording) -> Self {
        let snapshot = sources.snapshot;
        let recorded = opened.record.files(recording);
        let is_as_at_base = |path: &RepoPath, version: Option<&FileVersion>| {
            let is_selected = snapshot.selected.binary_search_by(|it| it.path.cmp(path)).is_ok();
            let base = snapshot.base.as_ref().filter(|_| is_selected).map(|base| base.get(path));
            match (base, version) {
                (Some(Some(old)), Some(it)) => {
                    it.fingerprint.is_none_or(|it| it == fingerprint(old.hash))
                }
                (Some(old), version) => old.is_none() && version.is_none(),
                (None, _) => false,
            }
        };
        let mut files = BTreeMap::new();
        let mut listed = snapshot.listing.iter().peekable();
        for version in &recorded {
            let added = std::iter::from_fn(|| listed.next_if(|path| **path < version.path));
            files.extend(added.map(|path| (path, None)));
            let is_gone = listed.next_if(|path| **path == version.path).is_none();
            if is_gone || opened.has_changed(snapshot, version) {
                files.insert(&version.path, Some(*version));
            }
        }
        files.extend(listed.map(|path| (path, None)));
        files.retain(|path, version| !is_as_at_base(path, *version));
        let is_environment = |path: &&RepoPath| {
            let now = snapshot.inputs.get(*path).map(|input| &input.bytes[..]);
            project::is_lock_file(path)
                || FileKind::of(path) != FileKind::Python
                    && matches!(sources.project.effect(path, None, now), SuiteEffect::WholeSuite(_))
        };
        Self {
            environment: files.keys().copied().filter(is_environment).collect(),
            recorded,
            files,
        }
    }

    pub fn python_files(&self, graph: &Graph<'_>) -> Vec<FileId> {
        self.files.keys().filter_map(|path| graph.file_at(path)).collect()
    }

    pub fn version_of(&self, path: &str) -> Option<&'d FileVersion> {
        let found = self.recorded.binary_search_by(|version| version.path.as_str().cmp(path));
        found.ok().map(|at| self.recorded[at])
    }

    /// Where to walk back from, to find the traces that it has outdated.
    pub fn starts(
        &self,
        ground: Ground<'_, '_>,
        snapshot: &Snapshot,
        recording: &Recording,
    ) -> Vec<Stop> {
        let graph = ground.graph;
        let mut starts =
            Starts { ground, recording, stops: Vec::new(), rebound: FxHashSet::default() };
        let mut unopened = Vec::new();
        for (&path, &version) in &self.files {
            let is_there = Tree(&snapshot.listing).has_file(path);
            let came_or_went = version.is_none() || !is_there;
            let opened = recording.find(&Usable::File(path.clone()));
            // The runner reads its own settings, of which the packet tells instead.
            let is_setting = self.environment.contains(&path);
            starts.stops.extend(opened.map(|item| match is_setting {
                true => Stop::NotByRunner(item, NodeId::default()),
                false => at_file(path, item, NodeId::default()),
            }));
            starts.items(recording.listing_of(path).filter(|_| came_or_went));
            match graph.file_at(path).filter(|_| is_there) {
                Some(file) => starts.python(file, version),
                None if FileKind::of(path) == FileKind::Python => {
                    starts.items(recording.code_in(path))
                }
                None if is_setting || FileKind::of(path) == FileKind::Prose => {}
                None if came_or_went || opened.is_none_or(|it| recording.is_bypassed[it]) => {
                    unopened.push(path)
                }
                None => {}
            }
        }
        for reading in data_files::readings(graph, Tree(&snapshot.listing), &unopened).all {
            starts.symbol(reading.owner, Met::ENTERED);
        }
        starts.readers_of_rebound();
        starts.stops
    }
}

struct Starts<'s, 'g, 'a> {
    ground: Ground<'g, 'a>,
    recording: &'s Recording,
    stops: Vec<Stop>,
    /// Names of a module that are gone, or are imported from somewhere else.
    rebound: FxHashSet<(FileId, String)>,
}

impl Starts<'_, '_, '_> {
    /// No reason is told of this walk, so an item needs no node of its own.
    fn items(&mut self, items: impl IntoIterator<Item = usize>) {
        self.stops.extend(items.into_iter().map(|item| Stop::Item(item, NodeId::default())));
    }

    fn symbol(&mut self, sym: Sym, met: Met) {
        self.stops.push(Stop::Node(self.ground.flow.nodes.id(Node::Run(sym)), met));
    }

    fn python(&mut self, file: FileId, version: Option<&FileVersion>) {
        let graph = self.ground.graph;
        let (path, facts) = (graph.path(file), graph.facts(file));
        let old = version.map_or(Some(Outline::default()), FileVersion::outline);
        let (Some(old), Some(new)) = (old, Outline::of(facts)) else {
            self.items(self.recording.code_in(path));
            return facts.symbol_ids().for_each(|id| self.symbol(file.sym(id), Met::all()));
        };
        for gone in
            old.0.iter().filter(|it| new.get(&it.name).is_none_or(|now| now.kind != it.kind))
        {
            self.items(self.recording.code_under(path, &gone.name));
            match gone.name.rsplit_once('.') {
                Some(_) if gone.kind == SymbolKind::Function && !gone.may_register => {}
                Some((class, _)) => {
                    graph
                        .symbol_named(file, class)
                        .into_iter()
                        .for_each(|it| self.symbol(it, Met::all()));
                }
                // It may have been registered with something that the tree no longer shows.
                None if gone.may_register && !graph.is_test_name(file, &gone.name) => {
                    self.symbol(file.module(), Met::all());
                }
                None => _ = self.rebound.insert((file, gone.name.to_string())),
            }
        }
        for entry in new.0.iter().filter(|it| old.get(&it.name) != Some(it)) {
            let class = entry.name.rsplit_once('.').map(|(class, _)| class);
            // The members of a new class are met only where that class is.
            if class.is_none_or(|class| old.get(class).is_some())
                && let Some(sym) = symbol_named(graph, path, &entry.name)
            {
                self.altered(sym, old.get(&entry.name), entry);
            }
        }
    }

    fn altered(&mut self, sym: Sym, old: Option<&OutlineEntry<'_>>, new: &OutlineEntry<'_>) {
        let graph = self.ground.graph;
        match (new.kind, old.filter(|old| old.kind == new.kind)) {
            (SymbolKind::Function, Some(old)) => {
                let is_rewired = old.header != new.header && (old.may_register || new.may_register);
                self.symbol(sym, if is_rewired { Met::all() } else { Met::ENTERED });
            }
            (SymbolKind::Function, None) => match hidden_by(graph, sym) {
                Some(hidden) => hidden.into_iter().for_each(|it| self.symbol(it, Met::ENTERED)),
                None => self.symbol(sym, Met::all()),
            },
            (SymbolKind::Module, None) if !may_act_on_import(graph, sym.file) => {}
            (SymbolKind::Import, _) => {
                self.rebound.insert((sym.file, new.name.to_string()));
                let is_for_effect = match graph.resolve_symbol(sym) {
                    Target::Module(_) => new.may_register,
                    Target::Symbol(to) => {
                        self.recording.code_in(graph.path(to.file)).is_empty()
                            && may_act_on_import(graph, to.file)
                    }
                    _ => false,
                };
                if is_for_effect {
                    self.symbol(sym.file.module(), Met::all());
                }
            }
            _ => self.symbol(sym, Met::all()),
        }
    }

    fn readers_of_rebound(&mut self) {
        let graph = self.ground.graph;
        let rebound: FxHashSet<(FileId, &str)> =
            self.rebound.iter().map(|(file, name)| (*file, &**name)).collect();
        let names: FxHashSet<&str> = rebound.iter().map(|(_, name)| *name).collect();
        if names.is_empty() {
            return;
        }
        let readers = graph.map_files(|file| {
            let (facts, mut trail) = (graph.facts(file), Vec::new());
            let uses =
                if facts.names().any(|name| names.contains(name)) { &facts.uses[..] } else { &[] };
            let reading = uses.iter().filter(|site| {
                trail.clear();
                graph.trace(file, facts.uncalled(site.expr).0, &mut trail);
                site.role != Role::Annotation
                    && trail.iter().any(|hop| rebound.contains(&(hop.file, hop.name)))
            });
            Vec::from_iter(reading.map(|site| file.sym(site.owner)))
        });
        readers.into_iter().flatten().for_each(|reader| self.symbol(reader, Met::ENTERED));
    }
}

/// Whether importing a module may do more than bind its own names.
fn may_act_on_import(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    facts.symbol_ids().any(|id| {
        let symbol = facts.symbol(id);
        symbol.kind == SymbolKind::Statement
            || matches!(facts.expr(symbol.value), Expr::Call(..))
            || !facts.items(symbol.bases).is_empty()
            || !Decorators::of(graph, file, facts, id).are_transparent()
    })
}
