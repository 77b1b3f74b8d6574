//! What changed in each selected Python file, symbol by symbol.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::signature;
use crate::adjacency::Adjacency;
use crate::packet::{ChangedSymbol, DefinitionKind, Side, SymbolChange};
use crate::python::{self, Digests, Facts, SymbolId, SymbolKind};
use crate::semantic::{FileId, Graph, Sym};
use crate::sources::Sources;

/// A symbol that differs between the base and the tree.
#[derive(Clone, Debug)]
pub struct SymbolDiff {
    pub file: FileId,
    pub change: SymbolChange,
    /// The symbol in the tree. Absent if this file no longer has it.
    pub now: Option<SymbolId>,
    /// The symbol in this file's old facts. Absent if this file did not have it.
    pub before: Option<SymbolId>,
    /// The other end of a move: in the tree if the symbol left this file, else at the base.
    pub elsewhere: Option<Sym>,
    /// Only local variables were renamed, imported names written in another way, or help texts reworded.
    pub is_respelled: bool,
}

/// Sorted by file. A file with nothing to compare it with, or that does not parse, has none.
pub fn changed_symbols(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    files: &[FileId],
) -> Vec<SymbolDiff> {
    let mut diffs = Vec::new();
    for &file in files {
        if let Some(old) = comparable(sources, graph, file) {
            let mut in_file = compare(file, old, graph.facts(file));
            pair_renames(sources, old, graph, &mut in_file);
            diffs.extend(unexplained(sources, graph, file, &in_file));
            diffs.extend(in_file);
        }
    }
    diffs
}

/// The symbols' digests pass over some things, such as the order of definitions. An edit is mere
/// layout only if the whole syntax tree is the same, and otherwise the module itself changed.
fn unexplained(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    file: FileId,
    diffs: &[SymbolDiff],
) -> Option<SymbolDiff> {
    let has_code = diffs.iter().any(|diff| diff.change != SymbolChange::Docstring);
    let change = match sources.tree_hashes(file) {
        _ if has_code || !graph.file(file).exists => return None,
        Some([old, new]) if old.code != new.code => SymbolChange::Body,
        Some([old, new]) if old != new && diffs.is_empty() => SymbolChange::Docstring,
        Some(_) => return None,
        // Even an empty module can make a package, or hide another module.
        None if sources.is_added(file) => SymbolChange::Added,
        None => SymbolChange::Body,
    };
    let module = Some(SymbolId::MODULE);
    let before = module.filter(|_| change != SymbolChange::Added);
    Some(SymbolDiff { file, change, now: module, before, elsewhere: None, is_respelled: false })
}

/// The old facts, if both sides were read whole. Otherwise all of the file counts as changed.
pub fn comparable<'s>(
    sources: &'s Sources<'_>,
    graph: &Graph<'_>,
    file: FileId,
) -> Option<&'s Facts> {
    sources
        .old_facts(file)
        .filter(|old| old.problem.is_none() && graph.facts(file).problem.is_none())
}

impl SymbolDiff {
    pub fn sym(&self) -> Option<Sym> {
        self.now.map(|id| self.file.sym(id))
    }

    /// The facts that hold the symbol, the newer if both do.
    pub fn latest<'f>(&self, old: &'f Facts, new: &'f Facts) -> (&'f Facts, SymbolId) {
        self.now.map_or((old, self.before.unwrap_or_default()), |id| (new, id))
    }

    /// The number, if all that changed is a constant that states the project's version.
    pub fn new_version(&self, graph: &Graph<'_>, old: &Facts) -> Option<String> {
        const HOMES: [&str; 5] = ["init", "version", "about", "meta", "metadata"];
        let (new, id) = (graph.facts(self.file), self.now?);
        let name = new.name(new.symbol(id).name);
        let stem = graph.path(self.file).file_name().trim_end_matches(".py").trim_matches('_');
        let is_named_so = matches!(
            name.trim_matches('_').to_lowercase().as_str(),
            "version" | "version_info" | "version_tuple"
        );
        // Elsewhere, a plain `VERSION` is mostly that of a format or a protocol.
        let is_own = is_named_so && (name.starts_with("__") || HOMES.contains(&stem));
        (is_own && self.change == SymbolChange::Body && new.class_of(id).is_none()).then_some(())?;
        old.version_number(self.before?).and(new.version_number(id))
    }

    pub fn describe(&self, sources: &Sources<'_>, graph: &Graph<'_>) -> ChangedSymbol {
        let new = graph.facts(self.file);
        let old = sources.old_facts(self.file).unwrap_or(new);
        let (facts, id) = self.latest(old, new);
        let symbol = facts.symbol(id);
        let (is_member, is_main) = (facts.class_of(id).is_some(), symbol.kind == SymbolKind::Main);
        let place = |sym: Sym| graph.path(sym.file);
        let (from, detail) = match (self.change, self.before, self.elsewhere) {
            (SymbolChange::Renamed, Some(before), _) => {
                let name = old.qualified_name(before);
                (Some(name.clone()), Some(format!("was renamed from `{name}`")))
            }
            (SymbolChange::Moved, Some(_), Some(to)) => {
                (None, Some(format!("moved to {}", place(to))))
            }
            (SymbolChange::Moved, None, Some(from)) => (
                Some(format!("{}::{}", place(from), facts.qualified_name(id))),
                Some(format!("moved here from {}", place(from))),
            ),
            _ if self.is_respelled => {
                (None, Some("changed only in how names are spelled".to_owned()))
            }
            (SymbolChange::Signature, Some(before), _) => {
                (None, Some(signature::describe(old, before, new, id)))
            }
            _ => (None, self.new_version(graph, old).map(|it| format!("is now {it}"))),
        };
        let origin = self.elsewhere.filter(|_| self.before.is_none());
        let origin = origin.and_then(|it| Some((sources.old_facts(it.file)?, it.id)));
        let is_reordered = self.change == SymbolChange::Body
            && sources.tree_hashes(self.file).is_some_and(|[a, b]| a.unordered == b.unordered)
            && symbol.kind == SymbolKind::Module;
        ChangedSymbol {
            name: if is_main { "__main__".to_owned() } else { facts.qualified_name(id) },
            kind: match symbol.kind {
                SymbolKind::Module | SymbolKind::Main | SymbolKind::Statement => {
                    DefinitionKind::ModuleCode
                }
                SymbolKind::Import => DefinitionKind::Import,
                SymbolKind::Variable if is_member => DefinitionKind::Attribute,
                SymbolKind::Variable => DefinitionKind::Constant,
                SymbolKind::Function if is_member => DefinitionKind::Method,
                SymbolKind::Function => DefinitionKind::Function,
                SymbolKind::Class => DefinitionKind::Class,
            },
            change: if is_reordered { SymbolChange::Order } else { self.change },
            line: symbol.line,
            side: if self.now.is_some() { Side::Current } else { Side::Base },
            from,
            edited: origin.map_or_else(Vec::new, |before| edited_parts([before, (new, id)])),
            respelled: self.is_respelled,
            detail,
        }
    }
}

/// The names, among two versions of a definition and of its members, whose code differs.
fn edited_parts(versions: [(&Facts, SymbolId); 2]) -> Vec<String> {
    let [old, new] = versions.map(|(facts, top)| {
        let mut parts: BTreeMap<String, Vec<Digests>> = BTreeMap::new();
        let inside = (top.0 + 1..facts.symbols.len() as u32).map(SymbolId);
        let inside = inside.take_while(|id| facts.symbol(*id).parent != SymbolId::MODULE);
        for id in std::iter::once(top).chain(inside) {
            let mut digests = Digests { docstring: 0, ..facts.symbol(id).digests };
            // A field's annotation may be all that there is to it.
            if id == top || !is_field(facts, id) {
                digests.annotations = 0;
            }
            parts.entry(facts.qualified_name(id)).or_default().push(digests);
        }
        parts
    });
    let names = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name));
    Vec::from_iter(BTreeSet::from_iter(names.cloned()))
}

/// The members of a class that came or went with it are not listed apart.
fn compare(file: FileId, old: &Facts, new: &Facts) -> Vec<SymbolDiff> {
    let diff = |change, now, before| SymbolDiff {
        file,
        change,
        now,
        before,
        elsewhere: None,
        is_respelled: false,
    };
    let (old_members, new_members) = (members(old), members(new));
    let mut diffs = Vec::new();
    let mut scopes = vec![(SymbolId::MODULE, SymbolId::MODULE)];
    while let Some((was, is)) = scopes.pop() {
        let (before, now) = (old_members.of(was.index()), new_members.of(is.index()));
        let by_name: FxHashMap<&str, SymbolId> = named(old, before).collect();
        let kept: FxHashSet<&str> = named(new, now).map(|(name, _)| name).collect();
        let gone = named(old, before).filter(|(name, _)| !kept.contains(name));
        diffs.extend(gone.map(|(_, id)| diff(SymbolChange::Removed, None, Some(id))));
        for (name, id) in named(new, now) {
            match by_name.get(name).copied() {
                None => diffs.push(diff(SymbolChange::Added, Some(id), None)),
                Some(before) if old.symbol(before).kind != new.symbol(id).kind => {
                    diffs.push(diff(SymbolChange::Signature, Some(id), Some(before)));
                }
                Some(before) if new.symbol(id).kind == SymbolKind::Class => {
                    scopes.push((before, id))
                }
                Some(before) => {
                    let change = difference(old.symbol(before).digests, new.symbol(id).digests);
                    diffs.extend(change.map(|change| diff(change, Some(id), Some(before))));
                }
            }
        }
        let unnamed = |kind| first_difference(of_kind(old, before, kind), of_kind(new, now, kind));
        diffs.extend(
            unnamed(SymbolKind::Main).map(|(before, now)| diff(SymbolChange::Body, now, before)),
        );
        let own = difference(old.symbol(was).digests, new.symbol(is).digests);
        let statement = unnamed(SymbolKind::Statement);
        // The order of a class's fields is that of its constructor's parameters.
        let fields = |facts, ids| {
            named(facts, ids)
                .filter(|(name, id)| {
                    is_field(facts, *id) && kept.contains(name) && by_name.contains_key(name)
                })
                .map(|(name, _)| name)
        };
        let reordered = is != SymbolId::MODULE && !fields(old, before).eq(fields(new, now));
        match statement {
            Some((before, now)) if is == SymbolId::MODULE => {
                diffs.push(diff(SymbolChange::Body, now, before))
            }
            _ => {
                let inner = (statement.is_some() || reordered).then_some(SymbolChange::Body);
                let change = own.into_iter().chain(inner).min();
                diffs.extend(change.map(|change| diff(change, Some(is), Some(was))));
            }
        }
    }
    diffs.sort_by_key(|diff| {
        let (facts, id) = diff.latest(old, new);
        (facts.symbol(id).line, diff.now, diff.before)
    });
    diffs
}

/// By symbol: those directly in it.
fn members(facts: &Facts) -> Adjacency<SymbolId> {
    let ids = (1..facts.symbols.len() as u32).map(SymbolId);
    Adjacency::new(facts.symbols.len(), ids.map(|id| (facts.symbol(id).parent.index(), id)))
}

fn named<'f>(facts: &'f Facts, ids: &'f [SymbolId]) -> impl Iterator<Item = (&'f str, SymbolId)> {
    ids.iter()
        .map(|id| (facts.name(facts.symbol(*id).name), *id))
        .filter(|(name, _)| !name.is_empty())
}

fn is_field(facts: &Facts, id: SymbolId) -> bool {
    facts.symbol(id).kind == SymbolKind::Variable
}

fn of_kind(facts: &Facts, ids: &[SymbolId], kind: SymbolKind) -> Vec<(SymbolId, u64)> {
    let ids = ids.iter().filter(|id| facts.symbol(**id).kind == kind);
    ids.map(|id| (*id, facts.symbol(*id).digests.body)).collect()
}

/// The first statement that is new, or else the first that is gone, or else the first that moved.
fn first_difference(
    old: Vec<(SymbolId, u64)>,
    new: Vec<(SymbolId, u64)>,
) -> Option<(Option<SymbolId>, Option<SymbolId>)> {
    let surplus = |side: &[(SymbolId, u64)], other: &[(SymbolId, u64)]| {
        let mut left: FxHashMap<u64, isize> = FxHashMap::default();
        other.iter().for_each(|(_, digest)| *left.entry(*digest).or_default() += 1);
        side.iter().find_map(|(id, digest)| {
            let left = left.entry(*digest).or_default();
            *left -= 1;
            (*left < 0).then_some(*id)
        })
    };
    let moved = || new.iter().zip(&old).find(|(new, old)| new.1 != old.1).map(|(new, _)| new.0);
    match (surplus(&new, &old), surplus(&old, &new)) {
        (None, Some(gone)) => Some((Some(gone), None)),
        (added, _) => added.or_else(moved).map(|id| (None, Some(id))),
    }
}

fn difference(old: Digests, new: Digests) -> Option<SymbolChange> {
    let parts = [
        (old.signature != new.signature, SymbolChange::Signature),
        (old.body != new.body, SymbolChange::Body),
        (old.annotations != new.annotations, SymbolChange::Annotation),
        (old.docstring != new.docstring, SymbolChange::Docstring),
    ];
    parts.into_iter().find(|(differs, _)| *differs).map(|(_, change)| change)
}

/// A name that went and one that came, in one scope, with the same or nearly the same code.
fn pair_renames(
    sources: &Sources<'_>,
    old: &Facts,
    graph: &Graph<'_>,
    diffs: &mut Vec<SymbolDiff>,
) {
    let Some(file) = diffs.first().map(|diff| diff.file) else { return };
    let new = graph.facts(file);
    let mut groups: FxHashMap<(String, SymbolKind), [Vec<usize>; 2]> = FxHashMap::default();
    let came_or_went = |change| matches!(change, SymbolChange::Added | SymbolChange::Removed);
    for (at, diff) in diffs.iter().enumerate().filter(|(_, diff)| came_or_went(diff.change)) {
        let (facts, id) = diff.latest(old, new);
        let key = (facts.qualified_name(facts.symbol(id).parent), facts.symbol(id).kind);
        groups.entry(key).or_default()[usize::from(diff.now.is_some())].push(at);
    }
    let texts = std::cell::LazyCell::new(|| {
        (sources.snapshot.versions(graph.path(file)))
            .map(|bytes| python::text(bytes.unwrap_or_default()))
            .map(|text| text.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>())
    });
    let mut paired = FxHashSet::default();
    for ((_, kind), [removed, added]) in groups {
        let symbol = |at: usize| {
            let (facts, id) = diffs[at].latest(old, new);
            facts.symbol(id)
        };
        let pairs: Vec<(usize, usize)> = match (&removed[..], &added[..]) {
            ([gone], [came])
                if kind >= SymbolKind::Function
                    && are_alike(&texts, [symbol(*gone).lines, symbol(*came).lines]) =>
            {
                vec![(*gone, *came)]
            }
            _ if kind == SymbolKind::Class => Vec::new(),
            _ => {
                let mut by_body: FxHashMap<u64, [Vec<usize>; 2]> = FxHashMap::default();
                for (side, at) in
                    removed.iter().map(|at| (0, *at)).chain(added.iter().map(|at| (1, *at)))
                {
                    by_body.entry(symbol(at).digests.body).or_default()[side].push(at);
                }
                by_body.remove(&0);
                let pair = |[gone, came]: &[Vec<usize>; 2]| {
                    (gone.len() == 1 && came.len() == 1).then(|| (gone[0], came[0]))
                };
                by_body.values().filter_map(pair).collect()
            }
        };
        for (gone, came) in pairs {
            (diffs[came].change, diffs[came].before) = (SymbolChange::Renamed, diffs[gone].before);
            paired.insert(gone);
        }
    }
    let mut position = 0..;
    diffs.retain(|_| position.next().is_some_and(|at| !paired.contains(&at)));
}

const MOST_LINES_COMPARED: usize = 400;

/// Whether two definitions share most of the lines below their first.
fn are_alike(texts: &[Vec<String>; 2], lines: [(u32, u32); 2]) -> bool {
    let [old, new] = [0, 1].map(|side| {
        let (first, last) = lines[side];
        let body = texts[side].get(first as usize..last as usize).unwrap_or_default();
        body.iter().take(MOST_LINES_COMPARED).filter(|line| !line.is_empty()).collect::<Vec<_>>()
    });
    let edits = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
    let equal = edits.iter().filter(|edit| edit.tag() == similar::DiffTag::Equal);
    let same: usize = equal.map(|edit| edit.old_range().len()).sum();
    same > 0 && same * 10 >= old.len().max(new.len()) * 7
}
