//! From imports and links to the relationships of each selected file.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Link, Links, imports};
use crate::capture::Snapshot;
use crate::graph::{FileId, Graph, MAX_HOPS};
use crate::packet::{Location, Producer, Qualifier, Relation, Relationship, Section, Witness};
use crate::path::RepoPath;
use crate::python::Setting;

/// One place where a file consumes a Python file.
#[derive(Clone)]
pub(super) struct Edge {
    consumer: RepoPath,
    subject: FileId,
    relation: Relation,
    qualifiers: Vec<Qualifier>,
    pub symbols: Vec<String>,
    pub witnesses: Vec<Witness>,
}

/// For each file, one relationship for each consumer and relation.
pub struct Consumers(FxHashMap<FileId, Vec<Relationship>>);

impl Consumers {
    /// Finds what is needed to go `depth` hops from `selected`.
    pub fn find(
        graph: &Graph<'_>,
        links: &Links,
        snapshot: &Snapshot,
        selected: &FxHashSet<FileId>,
        depth: u32,
    ) -> Self {
        let wanted = |file| depth > 1 || selected.contains(&file);
        let imported =
            graph.map_files(|file| imports::edges(graph, file, wanted)).into_iter().flatten();
        let linked = links
            .links
            .iter()
            .flat_map(|link| edges_of(link, graph, snapshot))
            .filter(|edge| wanted(edge.subject));
        let mut merged: BTreeMap<(FileId, RepoPath, Relation), Edge> = BTreeMap::new();
        for edge in imported.chain(linked).filter(|edge| !edge.witnesses.is_empty()) {
            match merged.get_mut(&(edge.subject, edge.consumer.clone(), edge.relation)) {
                Some(known) => known.merge(edge),
                None => {
                    drop(merged.insert((edge.subject, edge.consumer.clone(), edge.relation), edge))
                }
            }
        }
        let mut consumers: FxHashMap<FileId, Vec<Relationship>> = FxHashMap::default();
        for edge in merged.into_values() {
            consumers.entry(edge.subject).or_default().push(edge.into_relationship(graph));
        }
        Self(consumers)
    }

    /// A file that is further away is listed once, by a shortest chain of imports.
    pub fn of(&self, graph: &Graph<'_>, subject: FileId, depth: u32) -> Vec<Relationship> {
        let direct =
            |file: Option<FileId>| file.and_then(|file| self.0.get(&file)).into_iter().flatten();
        let mut found: Vec<Relationship> = direct(Some(subject)).cloned().collect();
        if depth <= 1 {
            return found;
        }
        let mut seen: FxHashSet<RepoPath> =
            found.iter().map(|link| link.consumer.clone()).collect();
        seen.insert(graph.path(subject).clone());
        let mut pending: VecDeque<usize> = (0..found.len()).collect();
        while let Some(nearer) = pending.pop_front().filter(|nearer| found[*nearer].depth < depth) {
            let next = direct(graph.file_at(&found[nearer].consumer))
                .filter(|link| link.relation != Relation::Reexport);
            for link in next.filter(|link| seen.insert(link.consumer.clone())) {
                let before = &found[nearer];
                let chain = if before.depth == 1 && before.relation == Relation::Import {
                    1
                } else {
                    MAX_HOPS
                };
                let witnesses =
                    link.witnesses.iter().take(1).chain(before.witnesses.iter().take(chain));
                pending.push_back(found.len());
                found.push(Relationship {
                    depth: before.depth + 1,
                    witnesses: witnesses.cloned().collect(),
                    ..link.clone()
                });
            }
        }
        found
    }
}

/// The package that a Python file is in, or else the file's folder.
pub fn package_of(graph: &Graph<'_>, path: &RepoPath) -> String {
    let package =
        graph.file_at(path).map(|file| graph.package_name(file)).filter(|name| !name.is_empty());
    package
        .or(path.ancestors().next().filter(|folder| !folder.is_empty()))
        .unwrap_or(".")
        .to_owned()
}

pub fn witness(snapshot: &Snapshot, at: &Location) -> Option<Witness> {
    Some(Witness {
        path: at.path.clone(),
        line: at.line,
        sha256: snapshot.inputs.get(&at.path)?.hash,
    })
}

/// A string consumes the module that it names, and each one that passes the name on.
fn edges_of(link: &Link, graph: &Graph<'_>, snapshot: &Snapshot) -> Vec<Edge> {
    let edge = |subject, symbol: Option<&String>| {
        let setting = link.setting - Setting::DEFERRED;
        let mut edge =
            Edge::new(&link.at.path, subject, link.relation, witness(snapshot, &link.at), setting);
        edge.witnesses.extend(link.through.as_ref().and_then(|at| witness(snapshot, at)));
        edge.symbols.extend(symbol.cloned());
        if link.uncertain {
            edge.qualify(Qualifier::Uncertain);
        }
        edge
    };
    let mut edges = vec![edge(link.to.file, None)];
    for (step, (file, name, _)) in link.to.hops.iter().enumerate() {
        let mut edge = edge(*file, Some(name));
        let before = link.to.hops[..step].iter().filter(|(.., line)| *line > 0);
        edge.witnesses.extend(before.filter_map(|(file, _, line)| graph.witness(*file, *line)));
        edges.push(edge);
    }
    edges.retain(|edge| *graph.path(edge.subject) != edge.consumer);
    edges
}

impl Edge {
    pub fn new(
        consumer: &RepoPath,
        subject: FileId,
        relation: Relation,
        witness: Option<Witness>,
        setting: Setting,
    ) -> Self {
        let qualifiers = [
            (Setting::TYPE_ONLY, Qualifier::TypeOnly),
            (Setting::GUARDED, Qualifier::Guarded),
            (Setting::DEFERRED, Qualifier::Deferred),
        ];
        let qualifiers = qualifiers
            .into_iter()
            .filter(|(flag, _)| setting.contains(*flag))
            .map(|(_, it)| it)
            .collect();
        Self {
            consumer: consumer.clone(),
            subject,
            relation,
            qualifiers,
            symbols: Vec::new(),
            witnesses: witness.into_iter().collect(),
        }
    }

    pub fn qualify(&mut self, qualifier: Qualifier) {
        if !self.qualifiers.contains(&qualifier) {
            self.qualifiers.push(qualifier);
        }
    }

    /// A qualifier holds only if it holds everywhere. One chain is witness enough for a re-export.
    fn merge(&mut self, other: Self) {
        self.qualifiers.retain(|qualifier| other.qualifiers.contains(qualifier));
        self.symbols.extend(other.symbols);
        let is_next_line =
            |last: &Witness| last.path == self.consumer && last.line < other.witnesses[0].line;
        if self.relation != Relation::Reexport
            && self.witnesses.len() < 8
            && self.witnesses.last().is_some_and(is_next_line)
        {
            self.witnesses.extend(other.witnesses.into_iter().take(1));
        }
    }

    fn into_relationship(mut self, graph: &Graph<'_>) -> Relationship {
        self.symbols.sort_unstable();
        self.symbols.dedup();
        self.qualifiers.sort_unstable();
        let subject = graph.path(self.subject).clone();
        Relationship {
            symbols: self.symbols,
            qualifiers: self.qualifiers,
            ..relationship(graph, self.consumer, subject, self.relation, self.witnesses)
        }
    }
}

/// A relationship at depth 1, in the section and from the producer that its relation belongs to.
pub fn relationship(
    graph: &Graph<'_>,
    consumer: RepoPath,
    subject: RepoPath,
    relation: Relation,
    witnesses: Vec<Witness>,
) -> Relationship {
    let (section, producer) = match relation {
        Relation::Import | Relation::Reexport | Relation::DynamicImport => {
            (Section::Imports, Producer::Imports)
        }
        Relation::RegistryEntry | Relation::RegistryUse => {
            (Section::Registrations, Producer::Registries)
        }
        Relation::EntryPoint => (Section::Registrations, Producer::EntryPoints),
        Relation::PytestPlugin => (Section::Registrations, Producer::PytestPlugins),
        Relation::DjangoSetting | Relation::UrlInclude => {
            (Section::Registrations, Producer::Django)
        }
        Relation::Subprocess => (Section::Imports, Producer::Subprocesses),
        Relation::PatchTarget => (Section::Imports, Producer::Patches),
        Relation::DataFile => (Section::Imports, Producer::DataFiles),
        Relation::Mention | Relation::Command => (Section::Mentions, Producer::Mentions),
    };
    let is_test = section == Section::Imports
        && graph.file_at(&consumer).is_some_and(|file| graph.file(file).is_test_code);
    Relationship {
        package: package_of(graph, &consumer),
        consumer,
        subject,
        section: if is_test { Section::Tests } else { section },
        relation,
        depth: 1,
        symbols: Vec::new(),
        uses_changed: Vec::new(),
        qualifiers: Vec::new(),
        producer,
        witnesses,
    }
}
