//! Each selected path as the packet shows it: its state, its changed symbols and its consumers.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Changed;
use crate::capture::{Presence, Selected};
use crate::links::data_files::Naming;
use crate::links::relationships::{Consumers, relationship};
use crate::links::{Dependent, Links};
use crate::packet::{
    Change, ChangedSymbol, Counts, DefinitionKind, Edit, Gap, GapKind, PackageCount, Qualifier,
    Relation, Relationship, Side, State, SymbolChange, SymbolUse,
};
use crate::path::RepoPath;
use crate::project::{Concern, FileKind, Tree};
use crate::python::SymbolKind;
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Graph};
use crate::sources::Sources;

pub fn changes(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    links: &Links,
    changed: &Changed<'_>,
    depth: u32,
) -> Vec<Change> {
    let snapshot = sources.snapshot;
    let selected: FxHashSet<FileId> =
        snapshot.selected.iter().filter_map(|it| graph.file_at(&it.path)).collect();
    let consumers = Consumers::find(graph, links, snapshot, &selected, depth);
    let mut readers = readers_of_data(graph, changed);
    let change = |Selected { path, presence }: &Selected| {
        let file = graph.file_at(path).filter(|_| *presence != Presence::Outside);
        let diffs = file.map_or(&[][..], |file| changed.in_file(file));
        let mut symbols: Vec<ChangedSymbol> =
            diffs.iter().map(|diff| diff.describe(sources, graph)).collect();
        let mut relationships = readers.remove(path).unwrap_or_default();
        relationships.extend(file.into_iter().flat_map(|file| consumers.of(graph, file, depth)));
        mark_users(graph, &symbols, &mut relationships);
        if let Some(whole) = file.and_then(|file| changed_as_a_whole(sources, graph, changed, file))
        {
            symbols.push(whole);
            let direct = relationships.iter_mut().filter(|link| link.depth == 1);
            direct.for_each(|link| link.uses_changed = link.symbols.clone());
        }
        relationships.sort_by(|a, b| order(a).cmp(&order(b)));
        let packages = packages(&relationships);
        let module = file.map(|file| graph.module_name(file)).filter(|name| !name.is_empty());
        Change {
            path: path.clone(),
            state: match (presence, FileKind::of(path)) {
                (Presence::Missing, _) => State::Missing,
                (Presence::Outside, _) => State::OutsideRoots,
                (_, FileKind::Prose) => State::Prose,
                (_, FileKind::Other) => State::NotPython,
                (Presence::Deleted, FileKind::Python) => State::Deleted,
                _ if file.is_none_or(|file| graph.facts(file).problem.is_some()) => State::Unparsed,
                _ => State::Scanned,
            },
            edit: Changed::edit(snapshot, path),
            module: module.map(str::to_owned),
            symbols,
            counts: Counts {
                files: packages.iter().map(|package| package.files).sum(),
                packages: packages.len(),
            },
            packages,
            relationships,
        }
    };
    snapshot.selected.iter().map(change).collect()
}

/// No symbols would read as no change, where there was only nothing to compare them with.
fn changed_as_a_whole(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    changed: &Changed<'_>,
    file: FileId,
) -> Option<ChangedSymbol> {
    sources.old_facts(file)?.problem.as_ref()?;
    let is_read = graph.file(file).exists && graph.facts(file).problem.is_none();
    (is_read && changed.files.binary_search(&file).is_ok()).then(|| ChangedSymbol {
        name: graph.qualified_name(file.module()),
        kind: DefinitionKind::ModuleCode,
        change: SymbolChange::Body,
        line: 1,
        side: Side::Current,
        from: None,
        edited: Vec::new(),
        respelled: false,
        detail: Some("counts as wholly changed, as its old version cannot be parsed".to_owned()),
    })
}

/// For each changed file that code may depend on in a way that was not found.
pub fn not_python_gaps<'c>(
    sources: &'c Sources<'_>,
    changes: &'c [Change],
) -> impl Iterator<Item = Gap> + 'c {
    let (snapshot, project) = (sources.snapshot, &sources.project);
    let gap = move |Change { path, counts, .. }: &Change| {
        let [old, new] = snapshot.versions(path);
        let concerns = project.concerns(path, old, new);
        let may_be_read = || !project.is_asset(Tree(&snapshot.listing), path);
        let reason = if concerns.contains_key(&Concern::Extension) {
            "is compiled, so what calls it is not known"
        } else if concerns.contains_key(&Concern::Data) && counts.files == 0 && may_be_read() {
            "may be read by code, but no literal names it"
        } else {
            return None;
        };
        Some(Gap::standing(GapKind::NotPython, path, reason).bearing_on([path.clone()]))
    };
    let can_act = |change: &&Change| {
        (change.state == State::NotPython && change.edit != Some(Edit::Unchanged))
            && !change.path.is_under(".caveat")
    };
    changes.iter().filter(can_act).filter_map(gap)
}

fn order(link: &Relationship) -> impl Ord + '_ {
    (link.depth, link.uses_changed.is_empty(), link.section, &link.consumer, link.relation)
}

fn readers_of_data<'a>(
    graph: &Graph<'_>,
    changed: &Changed<'a>,
) -> FxHashMap<&'a RepoPath, Vec<Relationship>> {
    let mut readers: FxHashMap<&RepoPath, Vec<Relationship>> = FxHashMap::default();
    for reading in &changed.readings {
        let (subject, consumer) = (changed.data[reading.data], graph.path(reading.owner.file));
        let known = readers.entry(subject).or_default();
        if consumer != subject && known.last().is_none_or(|last| last.consumer != *consumer) {
            let witnesses = graph.witness(reading.owner.file, reading.line).into_iter().collect();
            let (consumer, subject) = (consumer.clone(), subject.clone());
            let mut link = relationship(graph, consumer, subject, Relation::DataFile, witnesses);
            link.qualifiers.extend((reading.by != Naming::File).then_some(Qualifier::Uncertain));
            known.push(link);
        }
    }
    readers
}

/// A consumer uses a changed method if it takes the class and has the method's name, or if the
/// method is one that Python calls implicitly.
fn mark_users(graph: &Graph<'_>, symbols: &[ChangedSymbol], relationships: &mut [Relationship]) {
    let mut by_top_name: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for symbol in symbols.iter().filter(|symbol| symbol.change != SymbolChange::Docstring) {
        for name in symbol.names() {
            by_top_name.entry(name.split('.').next().unwrap_or(name)).or_default().push(name);
        }
    }
    for link in relationships.iter_mut().filter(|link| link.depth == 1) {
        let facts = graph.file_at(&link.consumer).map(|file| graph.facts(file));
        let names = LazyCell::new(|| facts.map(|it| it.names().collect::<FxHashSet<_>>()));
        let is_asked = |name: &str| {
            let member = name.rsplit_once('.').map(|it| it.1).filter(|it| !it.starts_with("__"));
            member.is_none_or(|member| names.as_ref().is_none_or(|it| it.contains(member)))
        };
        let candidates =
            link.symbols.iter().filter_map(|name| by_top_name.get(name.as_str())).flatten();
        let used: BTreeSet<&str> = candidates.copied().filter(|name| is_asked(name)).collect();
        link.uses_changed = used.into_iter().map(str::to_owned).collect();
    }
}

/// An import line seldom shows what a consumer does with the change.
pub fn mark_first_uses(graph: &Graph<'_>, dependents: &[Dependent], changes: &mut [Change]) {
    let mut users: FxHashMap<(FileId, FileId), Vec<&Dependent>> = FxHashMap::default();
    let is_use = |it: &&Dependent| {
        it.is_direct_use(graph)
            && (graph.file(it.sym.file).is_test_code || is_product(graph, it.sym.file))
    };
    for user in dependents.iter().filter(is_use) {
        users.entry((user.changed.file, user.sym.file)).or_default().push(user);
    }
    let first_use = |all: Vec<&Dependent>| {
        let first = all.into_iter().min_by_key(|it| it.line)?;
        let is_named = graph.symbol(first.sym).kind >= SymbolKind::Variable;
        let by = graph.qualified_name(if is_named { first.sym } else { first.sym.file.module() });
        Some(SymbolUse { by, of: graph.qualified_name(first.changed), line: first.line })
    };
    for change in changes {
        let Some(subject) = graph.file_at(&change.path) else { continue };
        for link in change.relationships.iter_mut().filter(|link| link.depth == 1) {
            let all = graph.file_at(&link.consumer).and_then(|file| users.remove(&(subject, file)));
            link.first_use = all.and_then(first_use);
        }
    }
}

fn packages(relationships: &[Relationship]) -> Vec<PackageCount> {
    let mut files: BTreeMap<&str, BTreeSet<&RepoPath>> = BTreeMap::new();
    for link in relationships {
        files.entry(&link.package).or_default().insert(&link.consumer);
    }
    let count = |(name, files): (&str, BTreeSet<_>)| PackageCount {
        name: name.to_owned(),
        files: files.len(),
    };
    let mut packages: Vec<_> = files.into_iter().map(count).collect();
    packages.sort_by_key(|package| Reverse(package.files));
    packages
}
