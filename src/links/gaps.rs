//! Of all that could not be seen, what could hide a link to this change.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlindSpot, Links};
use crate::capture::Snapshot;
use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;
use crate::project::Tree;
use crate::python::{Binds, Import, ImportId, Setting};
use crate::semantic::{FileId, Found, Graph, MAX_HOPS, ModuleId, Target};
use crate::text::words_in;

/// `changed` holds the selected Python files whose consumers matter.
pub fn find(
    graph: &Graph<'_>,
    links: &Links,
    snapshot: &Snapshot,
    changed: &FxHashSet<FileId>,
) -> Vec<Gap> {
    let finder = GapFinder { graph, snapshot, changed, by_word: words_for(graph, changed) };
    let mut gaps: Vec<Gap> =
        graph.map_files(|file| finder.in_file(file)).into_iter().flatten().collect();
    gaps.extend(links.blind_spots.iter().filter_map(|spot| finder.blind_spot(spot)));
    gaps.extend(finder.overlong_chain());
    gaps
}

/// Sorts the gaps, and makes one of those that differ only in the changes that they bear on.
pub fn merged(gaps: Vec<Gap>) -> Vec<Gap> {
    let mut by_place: BTreeMap<Gap, Vec<RepoPath>> = BTreeMap::new();
    for mut gap in gaps {
        let changes = std::mem::take(&mut gap.changes);
        by_place.entry(gap).or_default().extend(changes);
    }
    let whole = |(gap, mut changes): (Gap, Vec<RepoPath>)| {
        changes.sort_unstable();
        changes.dedup();
        Gap { changes, ..gap }
    };
    by_place.into_iter().map(whole).collect()
}

struct GapFinder<'g, 'a> {
    graph: &'g Graph<'a>,
    snapshot: &'g Snapshot,
    changed: &'g FxHashSet<FileId>,
    by_word: FxHashMap<&'g str, Vec<FileId>>,
}

/// A file cannot use a module without naming it, something that it defines, or a star.
fn words_for<'g>(
    graph: &'g Graph<'_>,
    changed: &FxHashSet<FileId>,
) -> FxHashMap<&'g str, Vec<FileId>> {
    let mut by_word: FxHashMap<&str, Vec<FileId>> = FxHashMap::default();
    for &file in changed {
        let facts = graph.facts(file);
        let defined = facts.symbol_ids().filter(|id| {
            facts.class_of(*id).is_none() && graph.imports_of(file.sym(*id)).is_empty()
        });
        let names =
            defined.map(|id| graph.name(file.sym(id))).filter(|name| !name.starts_with("__"));
        for word in
            names.chain(graph.module_name(file).rsplit('.').next()).filter(|word| !word.is_empty())
        {
            by_word.entry(word).or_default().push(file);
        }
    }
    by_word
}

impl GapFinder<'_, '_> {
    fn in_file(&self, file: FileId) -> Vec<Gap> {
        let imports = self.graph.facts(file).import_ids().flat_map(|it| self.import(file, it));
        self.broken_file(file).into_iter().chain(imports).collect()
    }

    fn broken_file(&self, file: FileId) -> Option<Gap> {
        let (path, problem) = (self.graph.path(file), self.graph.facts(file).problem.as_ref()?);
        let Some(input) = self.snapshot.inputs.get(path) else {
            let gap = Gap::standing(GapKind::Unreadable, path, &problem.reason);
            return self.bearing(gap, self.changed.iter().copied());
        };
        let text = String::from_utf8_lossy(&input.bytes);
        let words: FxHashSet<&str> = words_in(&text).collect();
        let named = words.iter().filter_map(|word| self.by_word.get(word)).flatten().copied();
        let gap = Gap::standing(GapKind::ParseFailure, path, &problem.reason).at(problem.line);
        self.bearing(gap, named.chain([file]))
    }

    fn import(&self, file: FileId, id: ImportId) -> Vec<Gap> {
        let graph = self.graph;
        let (facts, found) = (graph.facts(file), graph.imported(file, id));
        let import = facts.import(id);
        let name = || format!("{}{}", ".".repeat(import.level.into()), facts.name(import.module));
        let unresolved = |reason: String| {
            Gap::standing(GapKind::UnresolvedImport, graph.path(file), reason).at(import.line)
        };
        let files = |module: ModuleId| {
            let Binds::Member(name) = import.binds else { return graph.file_of(module) };
            graph.file_of(graph.submodule(module, facts.name(name)).unwrap_or(module))
        };
        let Some(module) = found.module else {
            if import.level > 0 {
                return Vec::new();
            }
            let stray = graph.find_module_anywhere(facts.name(import.module));
            let strays = stray.whole().into_iter().chain(stray.rivals.iter().copied());
            let strays: Vec<FileId> = strays
                .filter_map(files)
                .filter(|stray| *stray != file && self.changed.contains(stray))
                .collect();
            if strays.is_empty() {
                return Vec::new();
            }
            let gap =
                unresolved(format!("imports `{}`, which is under no known import root", name()));
            return Vec::from_iter(self.bearing(gap, strays));
        };
        if found.unmatched > 0 {
            if import.setting.intersects(Setting::GUARDED | Setting::TYPE_ONLY)
                || self.changed.is_empty()
                || (import.level == 0 && self.may_be_elsewhere(facts.name(import.module), found))
            {
                return Vec::new();
            }
            // It may be generated, and then could import anything.
            let gap = unresolved(format!("imports `{}`, which is not in the tree", name()));
            let is_new = self.changed.contains(&file) && !self.had(file, facts.name(import.module));
            return vec![self.bearing(gap.clone(), is_new.then_some(file)).unwrap_or(gap)];
        }
        if found.rivals.is_empty() {
            return Vec::new();
        }
        let offered: Vec<FileId> =
            [module].iter().chain(&found.rivals).filter_map(|module| files(*module)).collect();
        let rivalry = |one: &FileId| {
            let reason = format!("is one of {} modules that `{}` can mean", offered.len(), name());
            let gap = Gap::standing(GapKind::AmbiguousModule, graph.path(*one), reason);
            self.bearing(gap, offered.iter().copied().filter(|other| other != one))
        };
        offered.iter().filter_map(rivalry).collect()
    }

    /// Whether the missing part lies in a namespace, to which another distribution can add.
    fn may_be_elsewhere(&self, dotted: &str, found: &Found) -> bool {
        let (graph, tree) = (self.graph, Tree(&self.snapshot.listing));
        let names: Vec<&str> = dotted.split('.').collect();
        let matched = &names[..names.len().saturating_sub(found.unmatched as usize)];
        let is_bare_in = |root: &RepoPath| {
            let mut folders = (1..=matched.len()).map(|end| root.join(&matched[..end].join("/")));
            folders.all(|it| it.is_some_and(|it| tree.has_python(&it) && !tree.is_package(&it)))
        };
        let package = found.module.and_then(|module| graph.file_of(module));
        let pythonpath = graph.project.suites.iter().flat_map(|suite| &suite.pythonpath);
        graph.project.roots.iter().map(|root| &root.folder).chain(pythonpath).any(is_bare_in)
            || package.is_some_and(|it| {
                graph.facts(it).may_mention_any(&["extend_path", "declare_namespace"])
            })
    }

    /// Whether the file had this text at the base.
    fn had(&self, file: FileId, text: &str) -> bool {
        let [old, _] = self.snapshot.versions(self.graph.path(file));
        old.is_some_and(|old| memchr::memmem::find(old, text.as_bytes()).is_some())
    }

    fn blind_spot(&self, spot: &BlindSpot) -> Option<Gap> {
        let gap =
            Gap::standing(spot.kind, self.graph.path(spot.owner.file), &spot.reason).at(spot.line);
        let Some(candidates) = &spot.candidates else {
            return Some(gap).filter(|_| !self.changed.is_empty());
        };
        let files = candidates
            .iter()
            .flat_map(|named| named.hops.iter().map(|(file, ..)| *file).chain([named.file]));
        let bearing = self.bearing(gap.clone(), files)?;
        // Test selection follows a load into each of its candidates, so no test is missing.
        Some(if spot.picks_by_name { bearing } else { gap })
    }

    /// It bears on the files that define the name, and else stands.
    fn overlong_chain(&self) -> Option<Gap> {
        let graph = self.graph;
        let lost = graph.file_ids().flat_map(|file| {
            let imports = graph.facts(file).imports.iter().zip((0..).map(ImportId));
            let lost = imports.filter(move |(_, id)| graph.bound(file, *id) == Target::TooFar);
            lost.map(move |(import, _)| (file, import))
        });
        let gap = |(file, import): (FileId, &Import)| {
            let reason = format!(
                "imports a name that is passed on in a circle, or more than {MAX_HOPS} times"
            );
            let gap =
                Gap::standing(GapKind::UnresolvedImport, graph.path(file), reason).at(import.line);
            let homes = match import.binds {
                Binds::Member(name) => self.by_word.get(graph.facts(file).name(name)),
                _ => None,
            };
            self.bearing(gap.clone(), homes.into_iter().flatten().copied()).unwrap_or(gap)
        };
        lost.map(gap).min_by_key(|gap| gap.scope).filter(|_| !self.changed.is_empty())
    }

    /// Gives the gap if any of `files` is changed.
    fn bearing(&self, gap: Gap, files: impl IntoIterator<Item = FileId>) -> Option<Gap> {
        let changed = files.into_iter().filter(|file| self.changed.contains(file));
        Some(gap.bearing_on(changed.map(|file| self.graph.path(file).clone())))
            .filter(|gap| !gap.changes.is_empty())
    }
}
