//! Files that are not Python, and the string literals that name them.

mod literals;
mod namesakes;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use literals::FileUsage;
pub use literals::{ends_with_path, last_part, path_in};
use namesakes::Namesakes;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;
use crate::project::Tree;
use crate::python::{ExprId, Facts, Setting, Use};
use crate::semantic::{FileId, Graph, Sym};

/// A place that may read one of the data files.
pub struct DataRead {
    /// The file's place among those that were asked about.
    pub data: usize,
    pub owner: Sym,
    pub line: u32,
    pub by: Naming,
    /// Its file goes through what some folder holds.
    pub lists: bool,
}

/// From the most to the least specific.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// `"prices.json"` or `"data/prices.json"`
    File,
    /// `"prices"`, to which an extension may be added.
    Stem,
    /// `"data"`, with how many folders lie between it and the file.
    Folder(usize),
}

#[derive(Default)]
pub struct Readings {
    /// Sorted by data file, and then by reader.
    pub all: Vec<DataRead>,
    /// One for each name whose pairs of file and reader were too many to list.
    pub gaps: Vec<Gap>,
}

/// Past this many pairs for one name, each file keeps one reader and each reader one file. That
/// selects the same tests.
const MOST_PAIRS: usize = 1000;

/// A string that is the end of the path of some data file, or of a folder above one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Literal {
    owner: Sym,
    line: u32,
    /// The code treats it as a path, and not as a word.
    is_path: bool,
    /// It is compared with something, or is a key.
    is_label: bool,
}

/// The data files that one string can name in one way, and that are alike in what else counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FileGroup<'p> {
    by: Naming,
    extension: Option<&'p str>,
    home: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// In a package or among tests, where it is there to be read.
    AmongCode,
    Elsewhere,
    /// For a browser or a tool, though it lies in a package.
    PackagedAsset,
    Asset,
}

/// A vaguer naming counts only where there is no better one, or the code lists or computes names.
pub fn readings(graph: &Graph<'_>, tree: Tree<'_>, data: &[&RepoPath]) -> Readings {
    if data.is_empty() {
        return Readings::default();
    }
    let named = index(graph, tree, data);
    let (literals, usage) = find_literals(graph, data, &named);
    let namesakes = Namesakes::new(tree, data);
    let mut groups: Vec<Candidates<'_>> = Vec::new();
    for (text, literals) in &literals {
        for (group_key, files) in &named[text] {
            let fits = |it: &&Literal| group_key.fits(graph, it, &usage[&it.owner.file]);
            let literals: Vec<Literal> = literals.iter().filter(fits).copied().collect();
            let group = Candidates { text, group_key: *group_key, files: files.clone(), literals };
            groups.extend(namesakes.divide(graph, group));
        }
    }
    groups.retain(|group| !group.files.is_empty() && !group.literals.is_empty());

    // A loose script that names a file says nothing about how the product finds it.
    let is_loose = |file| !graph.file(file).is_test_code && graph.package_name(file).is_empty();
    let mut best = vec![Naming::Folder(usize::MAX); data.len()];
    for group in groups.iter().filter(|it| it.literals.iter().any(|it| !is_loose(it.owner.file))) {
        group.files.iter().for_each(|file| best[*file] = best[*file].min(group.group_key.by));
    }
    let mut found = Readings::default();
    for Candidates { text, group_key: FileGroup { by, extension, .. }, files, literals } in groups {
        let (plain, outdone): (Vec<usize>, Vec<usize>) = files.iter().partition(|it| {
            by <= best[**it] || (by, best[**it]) == (Naming::Folder(0), Naming::Stem)
        });
        let takes_any = |it: &&Literal| {
            let usage = &usage[&it.owner.file];
            by == Naming::Folder(0)
                && (usage.lists || extension.is_some_and(|it| usage.computed.contains(it)))
        };
        let takers: Vec<Literal> = literals.iter().filter(takes_any).copied().collect();
        for (files, literals) in [(plain, literals), (outdone, takers)] {
            let is_crowded = files.len() * literals.len() > MOST_PAIRS;
            if is_crowded && files.len() > 1 && literals.len() > 1 {
                let reason = format!(
                    "is one of {} changed files that `{text}` can mean in {} places; it is \
                    listed with all of those, and the other files with one",
                    files.len(),
                    literals.len()
                );
                found.gaps.push(Gap::standing(GapKind::NotPython, data[files[0]], reason));
            }
            for (at, &data) in files.iter().enumerate() {
                let kept = if is_crowded && at > 0 { 1 } else { literals.len() };
                for &Literal { owner, line, .. } in &literals[..kept] {
                    let lists = usage[&owner.file].lists;
                    found.all.push(DataRead { data, owner, line, by, lists });
                }
            }
        }
    }
    found.all.sort_by_key(|it| (it.data, it.owner.file, it.by, it.line));
    found
}

/// Each of the literals may name each of the files.
struct Candidates<'p> {
    text: &'p str,
    group_key: FileGroup<'p>,
    files: Vec<usize>,
    literals: Vec<Literal>,
}

/// By each string that can name them.
type DataIndex<'p> = FxHashMap<&'p str, BTreeMap<FileGroup<'p>, Vec<usize>>>;

fn index<'p>(graph: &Graph<'_>, tree: Tree<'_>, data: &[&'p RepoPath]) -> DataIndex<'p> {
    // A folder that holds the code itself is named for many other reasons.
    let is_data_folder = |folder: &&str| {
        !folder.is_empty()
            && (folder.contains('/') || !tree.has_file(&format!("{folder}/__init__.py")))
    };
    let mut index = DataIndex::default();
    for (at, &path) in data.iter().enumerate() {
        let project = graph.project;
        let home = match (project.is_asset(tree, path), tree.is_in_package(path)) {
            (false, true) => Place::AmongCode,
            (false, false) if project.is_test_code(path) => Place::AmongCode,
            (false, false) => Place::Elsewhere,
            (true, true) => Place::PackagedAsset,
            (true, false) => Place::Asset,
        };
        let extension = path.extension();
        let stem = extension.map(|it| (&path[..path.len() - it.len() - 1], Naming::Stem));
        let folders = path.ancestors().take_while(is_data_folder).zip((0..).map(Naming::Folder));
        for (named, by) in [(path.as_str(), Naming::File)].into_iter().chain(stem).chain(folders) {
            let is_specific = |tail: &&str| {
                home != Place::Asset || by == Naming::File || *tail == named || tail.contains('/')
            };
            for tail in tails(named).filter(is_specific) {
                let group_key = FileGroup { by, extension, home };
                index.entry(tail).or_default().entry(group_key).or_default().push(at);
            }
        }
    }
    index
}

/// `a/b/c`, `b/c` and `c`.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
}

fn find_literals<'p, 'a>(
    graph: &Graph<'a>,
    data: &[&RepoPath],
    index: &DataIndex<'p>,
) -> (BTreeMap<&'p str, Vec<Literal>>, FxHashMap<FileId, FileUsage<'a>>) {
    let whole: FxHashSet<&str> = data.iter().map(|path| path.as_str()).collect();
    let is_whole_path = |tail: &&str| whole.contains(*tail);
    let in_file = |file: FileId| {
        let facts = graph.facts(file);
        let usage = OnceCell::new();
        let literal = |site: &Use| {
            let text = path_in(facts, site.expr)?;
            // It may start above the repository, as in `/srv/app/data/prices.json`.
            let known = |text: &str| index.get_key_value(text).map(|(known, _)| *known);
            let known = known(text).or_else(|| known(tails(text).find(is_whole_path)?))?;
            let usage = usage.get_or_init(|| FileUsage::of(facts));
            (!usage.outputs.contains(&site.expr)).then_some(())?;
            let is_path = usage.paths.contains(&site.expr)
                || (text.contains('/') && usage.reads && !is_route(facts, site.expr));
            let is_label = site.setting.intersects(Setting::KEY | Setting::COMPARED);
            let (owner, line) = (file.sym(site.owner), site.line);
            Some((known, Literal { owner, line, is_path, is_label }))
        };
        let found: Vec<_> = facts.uses.iter().filter_map(literal).collect();
        Some((file, found, usage.into_inner()?))
    };
    let (mut literals, mut usage) = (BTreeMap::<_, Vec<_>>::new(), FxHashMap::default());
    for (file, found, own) in graph.map_files(in_file).into_iter().flatten() {
        found.into_iter().for_each(|(text, it)| literals.entry(text).or_default().push(it));
        usage.insert(file, own);
    }
    (literals, usage)
}

fn is_route(facts: &Facts, expr: ExprId) -> bool {
    facts.strings(expr).first().is_some_and(|text| text.starts_with('/'))
}

impl FileGroup<'_> {
    /// A stem or a folder's name is also a word, so the further a file lies from the code, the
    /// more it takes to say that the word means it.
    fn fits(&self, graph: &Graph<'_>, literal: &Literal, usage: &FileUsage<'_>) -> bool {
        let is_test = graph.file(literal.owner.file).is_test_code;
        let may_be_path = literal.is_path || (usage.reads && !literal.is_label);
        match (self.by, self.home) {
            (Naming::File, _) => true,
            (_, Place::AmongCode) => may_be_path || (is_test && !literal.is_label),
            (Naming::Stem, Place::Elsewhere) => may_be_path && self.is_computed_by(usage),
            (_, Place::Elsewhere) => literal.is_path,
            (Naming::Stem | Naming::Folder(0), Place::PackagedAsset) => {
                may_be_path && (self.is_computed_by(usage) || (is_test && usage.lists))
            }
            (Naming::Stem, Place::Asset) => false,
            (Naming::Folder(_), _) => literal.is_path && is_test && usage.lists,
        }
    }

    fn is_computed_by(&self, usage: &FileUsage<'_>) -> bool {
        self.extension.is_some_and(|it| usage.computed.contains(it))
    }
}
