//! From imports and links to the relationships of each selected file.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Link, Links};
use crate::capture::Snapshot;
use crate::packet::{Location, Producer, Qualifier, Relation, Relationship, Section, Witness};
use crate::path::RepoPath;
use crate::python::{Binds, Setting};
use crate::semantic::{FileId, Graph, LookupKind, MAX_HOPS};

/// A consumer may use a file on any number of lines.
const MOST_WITNESSES: usize = 8;

/// One place where a file consumes a Python file.
struct Usage {
    consumer: RepoPath,
    subject: FileId,
    relation: Relation,
    qualifiers: Vec<Qualifier>,
    symbols: Vec<String>,
    witnesses: Vec<Witness>,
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
            graph.map_files(|file| usages_by_import(graph, file, wanted)).into_iter().flatten();
        let linked = links.links.iter().flat_map(|link| usages_by_link(link, graph, snapshot));
        let linked = linked.filter(|usage| wanted(usage.subject));
        let mut merged: BTreeMap<(FileId, RepoPath, Relation), Usage> = BTreeMap::new();
        for usage in imported.chain(linked).filter(|usage| !usage.witnesses.is_empty()) {
            match merged.entry((usage.subject, usage.consumer.clone(), usage.relation)) {
                Entry::Occupied(known) => known.into_mut().merge(usage),
                Entry::Vacant(place) => _ = place.insert(usage),
            }
        }
        let mut consumers: FxHashMap<FileId, Vec<Relationship>> = FxHashMap::default();
        for usage in merged.into_values() {
            consumers.entry(usage.subject).or_default().push(usage.into_relationship(graph));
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
                let is_import = before.depth == 1 && before.relation == Relation::Import;
                let chain = if is_import { 1 } else { MAX_HOPS };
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

/// How `file` consumes each of the files that `wanted` accepts.
fn usages_by_import(
    graph: &Graph<'_>,
    file: FileId,
    wanted: impl Fn(FileId) -> bool,
) -> Vec<Usage> {
    let facts = graph.facts(file);
    let new_usage = |subject, relation, line, setting| {
        let mut usage =
            Usage::new(graph.path(file), subject, relation, graph.witness(file, line), setting);
        if graph.path(file).ends_with(".pyi") {
            usage.qualify(Qualifier::TypeOnly);
        }
        usage
    };
    let mut usages = Vec::new();
    let mut by_subject: FxHashMap<FileId, usize> = FxHashMap::default();
    for (id, subject) in graph.imports_in(file).filter(|(_, subject)| wanted(*subject)) {
        let (import, found) = (facts.import(id), graph.imported(file, id));
        let mut usage = new_usage(subject, Relation::Import, import.line, import.setting);
        if import.binds == Binds::Star {
            usage.qualify(Qualifier::Star);
        }
        if found.is_guess || !found.rivals.is_empty() {
            usage.qualify(Qualifier::Uncertain);
        }
        by_subject.insert(subject, usages.len());
        usages.push(usage);
    }
    for lookup in graph.lookups_through(file, &wanted) {
        for (step, hop) in
            lookup.hops.iter().enumerate().filter(|(_, hop)| hop.file != file && wanted(hop.file))
        {
            match by_subject.get(&hop.file) {
                Some(direct) if step == 0 => usages[*direct].symbols.push(hop.name.to_owned()),
                _ => {
                    // `import shop.tax` binds `shop` as well.
                    let is_direct = step == 0
                        && lookup.kind == LookupKind::Attribute
                        && graph.path(hop.file).ends_with("__init__.py");
                    let relation = if is_direct { Relation::Import } else { Relation::Reexport };
                    let mut usage = new_usage(hop.file, relation, lookup.line, lookup.setting);
                    usage.symbols.push(hop.name.to_owned());
                    let before = lookup.hops[..step].iter().filter(|hop| hop.line > 0);
                    usage
                        .witnesses
                        .extend(before.filter_map(|hop| graph.witness(hop.file, hop.line)));
                    usages.push(usage);
                }
            }
        }
    }
    usages
}

/// A string consumes the module that it names, and each one that passes the name on.
fn usages_by_link(link: &Link, graph: &Graph<'_>, snapshot: &Snapshot) -> Vec<Usage> {
    let usage = |subject, symbol: Option<&String>| {
        let setting = link.setting - Setting::DEFERRED;
        let mut usage =
            Usage::new(&link.at.path, subject, link.relation, witness(snapshot, &link.at), setting);
        usage.witnesses.extend(link.through.as_ref().and_then(|at| witness(snapshot, at)));
        usage.symbols.extend(symbol.cloned());
        if link.uncertain {
            usage.qualify(Qualifier::Uncertain);
        }
        usage
    };
    let mut usages = vec![usage(link.to.file, None)];
    for (step, (file, name, _)) in link.to.hops.iter().enumerate() {
        let mut usage = usage(*file, Some(name));
        let before = link.to.hops[..step].iter().filter(|(.., line)| *line > 0);
        usage.witnesses.extend(before.filter_map(|(file, _, line)| graph.witness(*file, *line)));
        usages.push(usage);
    }
    usages.retain(|usage| *graph.path(usage.subject) != usage.consumer);
    usages
}

impl Usage {
    fn new(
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
        let held = qualifiers.into_iter().filter(|(flag, _)| setting.contains(*flag));
        let qualifiers = held.map(|(_, it)| it).collect();
        Self {
            consumer: consumer.clone(),
            subject,
            relation,
            qualifiers,
            symbols: Vec::new(),
            witnesses: witness.into_iter().collect(),
        }
    }

    fn qualify(&mut self, qualifier: Qualifier) {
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
            && self.witnesses.len() < MOST_WITNESSES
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
        first_use: None,
        qualifiers: Vec::new(),
        producer,
        witnesses,
    }
}
