//! What has changed since a recording, the selected change aside. A trace that meets any of it is
//! out of date, for the test may take another path now.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decorators::Decorators;
use super::starts::{taken_over_by, users_of_file};
use super::stops::{Affected, Except, Stop, items_of, symbol_named};
use crate::impact::flow::NodeId;
use crate::impact::reach::Backwards;
use crate::links::data_files::{self, Naming};
use crate::path::RepoPath;
use crate::project::{FileKind, Tree, is_template};
use crate::python::{Expr, Role, SymbolKind};
use crate::record::{
    CodePart, FileVersion, Item, Opened, Outline, OutlineEntry, Recording, changes_environment,
    fingerprint,
};
use crate::semantic::{FileId, Graph, Sym, Target};
use crate::sources::Sources;

pub struct Drift<'d> {
    /// The files of the recorded tree, sorted by path.
    recorded: Vec<&'d FileVersion>,
    /// Those that came, went or changed, each as it was recorded.
    pub files: Vec<(&'d RepoPath, Option<&'d FileVersion>)>,
    /// Those of them that changed what the tests run with, and so outdate every trace.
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
        let environment = files.iter().filter(|(path, version)| {
            let is_text = |it: &&FileVersion| !it.content.is_empty() && it.outline().is_none();
            changes_environment(sources, path, version.filter(is_text).map(|it| &it.content[..]))
        });
        let environment = environment.map(|(path, _)| *path).collect();
        Self { environment, recorded, files: Vec::from_iter(files) }
    }

    pub fn python_files(&self, graph: &Graph<'_>) -> Vec<FileId> {
        self.files.iter().filter_map(|(path, _)| graph.file_at(path)).collect()
    }

    pub fn version_of(&self, path: &str) -> Option<&'d FileVersion> {
        let found = self.recorded.binary_search_by(|version| version.path.as_str().cmp(path));
        found.ok().map(|at| self.recorded[at])
    }

    /// Where to walk back from, to find the traces that it has outdated. Each stop comes with the
    /// place of its cause in `files`.
    pub fn starts(
        &self,
        backwards: Backwards<'_, '_>,
        sources: &Sources<'_>,
        recording: &Recording,
    ) -> Vec<(Stop, usize)> {
        let (graph, tree) = (backwards.graph, Tree(&sources.snapshot.listing));
        let (stops, rebound) = Default::default();
        let mut starts = Starts { backwards, recording, cause: 0, stops, rebound };
        let (mut data, mut causes) = (Vec::new(), Vec::new());
        for (cause, &(path, version)) in self.files.iter().enumerate() {
            starts.cause = cause;
            let is_there = tree.has_file(path);
            let came_or_went = version.is_none() || !is_there;
            // The runner reads its own settings, and `environment` tells whether those changed.
            let is_setting = changes_environment(sources, path, None);
            let users = users_of_file(recording, path, came_or_went, NodeId::default());
            starts.add(users.into_iter().map(|stop| match stop {
                Stop::Item(item, node, except) if is_setting => {
                    Stop::Item(item, node, except | Except::RUNNER)
                }
                other => other,
            }));
            match graph.file_at(path).filter(|_| is_there) {
                Some(file) => starts.python(file, version),
                None if FileKind::of(path) == FileKind::Python => {
                    starts.items(recording.code_in(path))
                }
                None if is_setting || FileKind::of(path) == FileKind::Prose => {}
                None => {
                    let opened = recording.find(&Item::File(path.clone()));
                    let is_seen =
                        !came_or_went && opened.is_some_and(|it| !recording.is_bypassed[it]);
                    data.push(path);
                    causes.push((cause, is_seen));
                }
            }
        }
        for reading in data_files::readings(graph, tree, &data).all {
            let is_seen;
            (starts.cause, is_seen) = causes[reading.data];
            if !is_seen || reading.by == Naming::File && !is_template(data[reading.data]) {
                starts.symbol(reading.owner, Affected::ENTERED);
            }
        }
        starts.readers_of_rebound();
        starts.stops
    }
}

struct Starts<'s, 'g, 'a> {
    backwards: Backwards<'g, 'a>,
    recording: &'s Recording,
    /// The file that is being looked at.
    cause: usize,
    stops: Vec<(Stop, usize)>,
    /// Names of a module that are gone, or are imported from somewhere else, each with its cause.
    rebound: FxHashMap<(FileId, String), usize>,
}

impl Starts<'_, '_, '_> {
    fn add(&mut self, stops: impl IntoIterator<Item = Stop>) {
        self.stops.extend(stops.into_iter().map(|stop| (stop, self.cause)));
    }

    /// No chain is built from this walk, so an item needs no node of its own.
    fn items(&mut self, items: impl IntoIterator<Item = usize>) {
        self.add(items.into_iter().map(|item| Stop::item(item, NodeId::default())));
    }

    fn symbol(&mut self, sym: Sym, affected: Affected) {
        self.add([Stop::Node(self.backwards.run(sym), affected)]);
    }

    fn python(&mut self, file: FileId, version: Option<&FileVersion>) {
        let graph = self.backwards.graph;
        let (path, facts) = (graph.path(file), graph.facts(file));
        let old = version.map_or(Some(Outline::default()), FileVersion::outline);
        let (Some(old), Some(new)) = (old, Outline::of(facts)) else {
            self.items(self.recording.code_in(path));
            return facts.symbol_ids().for_each(|id| self.symbol(file.sym(id), Affected::all()));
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
                        .for_each(|it| self.symbol(it, Affected::all()));
                }
                // It may have been registered with something that the tree no longer shows.
                None if gone.may_register && !graph.is_test_name(file, &gone.name) => {
                    self.symbol(file.module(), Affected::all());
                }
                None => _ = self.rebound.insert((file, gone.name.to_string()), self.cause),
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
        let graph = self.backwards.graph;
        match (new.kind, old.filter(|old| old.kind == new.kind)) {
            (SymbolKind::Function, Some(old)) => {
                let is_rewired = old.header != new.header && (old.may_register || new.may_register);
                self.symbol(sym, if is_rewired { Affected::all() } else { Affected::ENTERED });
                let inspected = items_of(graph, self.recording, sym, &[CodePart::Inspected]);
                let inspected = inspected.into_iter().filter(|_| old.header != new.header);
                self.add(inspected.map(|item| Stop::Item(item, NodeId::default(), Except::all())));
            }
            (SymbolKind::Function, None) => {
                match taken_over_by(self.backwards, self.recording, sym) {
                    Some(stops) => self.add(stops),
                    None => self.symbol(sym, Affected::all()),
                }
            }
            (SymbolKind::Module, None) if !may_act_on_import(graph, sym.file) => {}
            (SymbolKind::Import, _) => {
                self.rebound.insert((sym.file, new.name.to_string()), self.cause);
                let is_for_effect = match graph.resolve_symbol(sym) {
                    Target::Module(_) => new.may_register,
                    Target::Symbol(to) => {
                        self.recording.code_in(graph.path(to.file)).next().is_none()
                            && may_act_on_import(graph, to.file)
                    }
                    _ => false,
                };
                if is_for_effect {
                    self.symbol(sym.file.module(), Affected::all());
                }
            }
            _ => self.symbol(sym, Affected::all()),
        }
    }

    fn readers_of_rebound(&mut self) {
        let graph = self.backwards.graph;
        let rebound = self.rebound.iter().map(|((file, name), cause)| ((*file, &**name), *cause));
        let rebound = FxHashMap::from_iter(rebound);
        let names: FxHashSet<&str> = rebound.keys().map(|(_, name)| *name).collect();
        if names.is_empty() {
            return;
        }
        let readers = graph.map_files(|file| {
            let (facts, mut trail) = (graph.facts(file), Vec::new());
            let uses =
                if facts.names().any(|name| names.contains(name)) { &facts.uses[..] } else { &[] };
            let reading =
                uses.iter().filter(|site| site.role != Role::Annotation).filter_map(|site| {
                    trail.clear();
                    graph.trace(file, facts.uncalled(site.expr).0, &mut trail);
                    let cause = trail.iter().find_map(|hop| rebound.get(&(hop.file, hop.name)))?;
                    Some((
                        Stop::Node(self.backwards.run(file.sym(site.owner)), Affected::ENTERED),
                        *cause,
                    ))
                });
            Vec::from_iter(reading)
        });
        self.stops.extend(readers.into_iter().flatten());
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
