//! The facts of every Python file in a snapshot, and the graphs that are built on them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;

use crate::capture::{Input, Presence, Snapshot};
use crate::error::BECAUSE_OF_A_BUG;
use crate::hash::ContentHash;
use crate::path::RepoPath;
use crate::project::{FileKind, Project, is_notebook};
use crate::python::{self, Ast, Facts, Problem, TreeHashes, Unparsed};
use crate::semantic::{FILES_A_TASK, FileId, Graph, SourceFile};
use crate::store::cache::Cache;

pub struct Sources<'a> {
    pub snapshot: &'a Snapshot,
    pub project: Project,
    /// Where the caches are, if they may be used.
    pub store: Option<PathBuf>,
    /// Sorted by path. Deleted files are among them.
    files: Vec<Revisions<'a>>,
    nothing: Facts,
}

struct Revisions<'a> {
    path: &'a RepoPath,
    now: Option<Revision>,
    /// Present if the file is selected and there is a base to compare it with.
    before: Option<Option<Revision>>,
}

struct Revision {
    facts: Facts,
    hash: Option<ContentHash>,
    /// What the strict parser made of it, if it is selected and may have changed.
    strict: Option<Result<TreeHashes, Unparsed>>,
}

impl<'a> Sources<'a> {
    pub fn read(snapshot: &'a Snapshot, cache: Cache) -> Self {
        let _stage = tracing::info_span!("facts").entered();
        let is_python =
            |path: &&RepoPath| FileKind::of(path) == FileKind::Python || is_notebook(path);
        let compared = snapshot
            .selected
            .iter()
            .filter(|it| matches!(it.presence, Presence::Present | Presence::Deleted));
        let compared: BTreeMap<&RepoPath, Option<&Input>> = snapshot
            .base
            .iter()
            .flat_map(|base| compared.clone().map(|it| (&it.path, base.get(&it.path))))
            .collect();
        let outside = |path: &RepoPath| snapshot.settings.excludes(path);
        let paths = snapshot
            .inputs
            .keys()
            .chain(snapshot.unreadable.keys())
            .chain(compared.keys().copied());
        let mut paths: Vec<&RepoPath> =
            paths.filter(is_python).filter(|path| !outside(path)).collect();
        paths.sort();
        paths.dedup();

        let progress = Progress::new(paths.len());
        let versions = |path: &&'a RepoPath| {
            let unreadable = || snapshot.unreadable.get(*path).map(|why| Revision::unreadable(why));
            let (new, old) = (snapshot.inputs.get(*path), compared.get(path).copied());
            let is_changed = snapshot.selected.binary_search_by(|it| it.path.cmp(path)).is_ok()
                && new.map(|it| it.hash) != old.flatten().map(|it| it.hash);
            let read = |input| Revision::guarded(input, || Revision::of(input, &cache, is_changed));
            let (now, before) = (new.map(read).or_else(unreadable), old.map(|old| old.map(read)));
            progress.advance();
            Revisions { path, now, before }
        };
        let discover = || {
            let inputs = snapshot.inputs.iter();
            let files = inputs
                .map(|(path, it)| (path, if Project::reads(path) { &it.bytes[..] } else { &[] }))
                .collect();
            Project::discover(&snapshot.settings, &snapshot.listing, &files)
        };
        let (files, project) = rayon::join(
            || paths.par_iter().with_max_len(FILES_A_TASK).map(versions).collect::<Vec<_>>(),
            discover,
        );
        progress.bar.finish_and_clear();
        let store = cache.store().map(Path::to_owned);
        cache.close();
        Self { snapshot, project, store, files, nothing: Facts::empty() }
    }

    /// The files with nothing in them, for when their graph cannot be built.
    pub fn bare_graph(&self) -> Graph<'_> {
        let (facts, hash) = (&self.nothing, None);
        let source = |it: &Revisions<'a>| SourceFile {
            path: it.path,
            facts,
            hash,
            exists: it.now.is_some(),
        };
        Graph::new(&Vec::from_iter(self.files.iter().map(source)), &[], &self.project)
    }

    pub fn graph(&self) -> Graph<'_> {
        self.graph_of(|file| file.now.as_ref()).with_former(|file| self.old_facts(file))
    }

    /// The same files, with the selected ones swapped for their old bytes.
    pub fn base_graph(&self) -> Graph<'_> {
        self.graph_of(|file| file.before.as_ref().unwrap_or(&file.now).as_ref())
    }

    /// The file's facts at the base, which are empty if it is new. Absent if there is nothing to
    /// compare it with.
    pub fn old_facts(&self, file: FileId) -> Option<&Facts> {
        let before = self.files[file.index()].before.as_ref()?;
        Some(before.as_ref().map_or(&self.nothing, |version| &version.facts))
    }

    pub fn is_added(&self, file: FileId) -> bool {
        matches!(self.files[file.index()].before, Some(None))
    }

    /// The syntax trees of a changed file at the base and now, if it has both.
    pub fn tree_hashes(&self, file: FileId) -> Option<[TreeHashes; 2]> {
        let Revisions { now, before, .. } = &self.files[file.index()];
        let hashes = |version: &Option<Revision>| version.as_ref()?.strict.clone()?.ok();
        Some([hashes(before.as_ref()?)?, hashes(now)?])
    }

    /// Why Python would refuse a changed file. A notebook's kernel takes more, and cell by cell.
    pub fn refusal(&self, file: FileId) -> Option<&Problem> {
        Some(&self.files[file.index()]).filter(|it| !is_notebook(it.path))?.now.as_ref()?.refusal()
    }

    /// Like [`Self::refusal`], for the file as it was at the base.
    pub fn old_refusal(&self, file: FileId) -> Option<&Problem> {
        self.files[file.index()].before.as_ref()?.as_ref()?.refusal()
    }

    /// The whole tree of a Python file, if it exists and is valid. Each call parses it anew.
    pub fn ast(&self, path: &RepoPath) -> Option<Ast> {
        Ast::parse(&self.snapshot.inputs.get(path)?.bytes).ok()
    }

    /// Like [`Self::ast`], for a selected file as it was at the base.
    pub fn old_ast(&self, path: &RepoPath) -> Option<Ast> {
        Ast::parse(&self.snapshot.base.as_ref()?.get(path)?.bytes).ok()
    }

    fn graph_of<'s>(
        &'s self,
        version: impl Fn(&'s Revisions<'a>) -> Option<&'s Revision>,
    ) -> Graph<'s> {
        let _stage = tracing::info_span!("graph").entered();
        let source = |file: &'s Revisions<'a>| match version(file) {
            Some(Revision { facts, hash, .. }) => {
                SourceFile { path: file.path, facts, hash: *hash, exists: true }
            }
            None => SourceFile { path: file.path, facts: &self.nothing, hash: None, exists: false },
        };
        Graph::new(
            &self.files.iter().map(source).collect::<Vec<_>>(),
            &self.snapshot.listing,
            &self.project,
        )
    }
}

impl Revision {
    /// The facts are lenient, so a changed file is held to the strict parser as well.
    fn of(input: &Input, cache: &Cache, is_changed: bool) -> Self {
        let cached = cache.get(&input.hash).and_then(|bytes| Facts::from_bytes(&bytes));
        let facts = cached.unwrap_or_else(|| {
            let facts = python::facts(&input.bytes);
            let mut bytes = facts.to_bytes();
            bytes.shrink_to_fit();
            if !input.bytes.are_lost() {
                cache.put(input.hash, bytes);
            }
            // A copy has no spare capacity, which shrinking in place would not give back.
            facts.clone()
        });
        let strict = is_changed.then(|| Ast::parse(&input.bytes).map(Ast::into_hashes));
        let mut version = Self { facts, hash: Some(input.hash), strict };
        version.facts.problem = version.refusal().cloned().or(version.facts.problem.take());
        version
    }

    /// A fault in reading one file costs that file, and not the analysis.
    fn guarded(input: &Input, read: impl FnOnce() -> Self) -> Self {
        catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Self {
            hash: Some(input.hash),
            ..Self::unreadable(&format!("could not be read {BECAUSE_OF_A_BUG}"))
        })
    }

    fn unreadable(why: &str) -> Self {
        Self { facts: Facts::unreadable(why), hash: None, strict: None }
    }

    fn refusal(&self) -> Option<&Problem> {
        match &self.strict {
            Some(Err(Unparsed::Invalid(problem))) => Some(problem),
            _ => None,
        }
    }
}

/// Shown on a terminal, and only once a run has lasted long enough to be noticed.
struct Progress {
    bar: ProgressBar,
    show_at: Instant,
    shown: std::sync::Once,
}

impl Progress {
    fn new(files: usize) -> Self {
        let style =
            ProgressStyle::with_template("caveat: reading {pos} of {len} Python files {bar:20}");
        let bar = ProgressBar::with_draw_target(Some(files as u64), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self {
            bar,
            show_at: Instant::now() + Duration::from_millis(700),
            shown: std::sync::Once::new(),
        }
    }

    fn advance(&self) {
        self.bar.inc(1);
        if Instant::now() >= self.show_at {
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_problem_of_its_file() {
        let input = Input::new(Vec::new());
        let version = Revision::guarded(&input, || panic!("a bug"));
        assert!(version.facts.problem.unwrap().reason.contains("Please report it"));
        assert_eq!(version.hash, Some(input.hash));
    }
}
