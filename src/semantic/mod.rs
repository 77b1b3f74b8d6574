//! The only way to read another file: what a name refers to, what an expression holds or spells, what
//! a class inherits, and what a call binds.

pub mod bodies;
pub mod builtins;
pub mod callable;
pub mod callees;
mod classes;
mod command_lines;
mod digests;
pub mod dynamic;
pub mod exports;
pub mod import_graph;
mod imports;
pub mod inheritance;
mod key;
mod lookups;
pub mod mapped;
mod members;
mod modules;
pub mod monkeypatches;
pub mod name_set;
mod named;
mod names;
pub mod origin;
pub mod product;
mod reads;
mod search;
mod stdlib;
pub mod strings;
mod values;

pub use classes::{Class, ClassId, Foreign};
pub use key::{Hole, Key, KeyOutline};
pub use lookups::{KnownCall, Lookup, LookupKind};
use members::{MemberIndex, MemberName};
pub use modules::ModuleId;
pub use named::Named;
pub use names::{Hop, MAX_HOPS, Target};
use rayon::prelude::*;
pub use reads::files_read_by;
use rustc_hash::{FxHashMap, FxHashSet};
pub use search::Found;
pub use stdlib::is_stdlib;
pub use strings::StringEvaluator;
pub use values::{Value, Values};

use crate::hash::ContentHash;
use crate::packet::{Location, Witness};
use crate::path::RepoPath;
use crate::project::{Project, Suite};
use crate::python::{Binds, ExprId, Facts, ImportId, Symbol, SymbolId};

/// Files differ a thousandfold in size, and a long task at the end would leave the other cores idle.
pub const FILES_A_TASK: usize = 16;

/// A Python file. The graphs of the tree and of its base give a path the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

impl FileId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The symbol that stands for the module's own code.
    pub fn module(self) -> Sym {
        self.sym(SymbolId::MODULE)
    }

    pub fn sym(self, id: SymbolId) -> Sym {
        Sym { file: self, id }
    }
}

/// A symbol anywhere in the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym {
    pub file: FileId,
    pub id: SymbolId,
}

#[derive(Clone, Copy)]
pub struct SourceFile<'a> {
    pub path: &'a RepoPath,
    pub facts: &'a Facts,
    /// Absent if the file could not be read, or does not exist.
    pub hash: Option<ContentHash>,
    /// False for a deleted file, or an added one at the base. Its facts are empty, and imports
    /// still resolve to it, so that they can be found.
    pub exists: bool,
}

pub struct Graph<'a> {
    pub project: &'a Project,
    /// Sorted by path.
    files: Vec<File<'a>>,
    modules: modules::Modules<'a>,
    /// By file and import: the module that the statement names.
    imported: Vec<Vec<Found>>,
    /// By file and import: what it binds, with re-exports followed.
    bound: Vec<Vec<Target>>,
    /// By file.
    imported_files: Vec<Box<[(ImportId, FileId)]>>,
    star_importers: FxHashMap<FileId, Vec<FileId>>,
    classes: classes::Classes,
}

pub struct File<'a> {
    pub path: &'a RepoPath,
    pub facts: &'a Facts,
    pub hash: Option<ContentHash>,
    pub exists: bool,
    /// A test, or what supports tests.
    pub is_test_code: bool,
    suite: &'a Suite,
    members: MemberIndex,
    /// What methods assign to `self.name`, by class.
    fields: FxHashMap<(SymbolId, &'a str), Vec<ExprId>>,
    stars: Vec<ImportId>,
    /// The names that `__all__` is seen to hold.
    listed: FxHashSet<&'a str>,
    /// What it said at the base, if it is selected.
    former: Option<&'a Facts>,
}

impl<'a> Graph<'a> {
    /// `sources` is sorted by path. `listing` names the tree's other files too, among them
    /// compiled modules.
    pub fn new(sources: &[SourceFile<'a>], listing: &'a [RepoPath], project: &'a Project) -> Self {
        let (files, modules) = rayon::join(
            || sources.par_iter().map(|source| File::new(*source, project)).collect(),
            || modules::Modules::new(sources, listing, project),
        );
        let (imported, bound, imported_files, star_importers, classes) = Default::default();
        let mut graph = Self {
            project,
            files,
            modules,
            imported,
            bound,
            imported_files,
            star_importers,
            classes,
        };
        graph.imported = graph.map_files(|file| graph.find_imports(file));
        graph.bound = graph.map_files(|file| graph.bind_imports(file));
        graph.star_importers = graph.find_star_importers();
        (graph.classes, graph.imported_files) = rayon::join(
            || classes::Classes::new(&graph),
            || graph.map_files(|file| graph.find_imported_files(file)),
        );
        graph
    }

    /// Notes what the selected files said at the base.
    pub fn with_former(mut self, former: impl Fn(FileId) -> Option<&'a Facts>) -> Self {
        self.file_ids().for_each(|file| self.files[file.index()].former = former(file));
        self
    }

    /// The names that the file's symbols had at the base. Code may still ask for them.
    pub fn former_names(&self, file: FileId) -> impl Iterator<Item = &'a str> + use<'a> {
        let former = self.file(file).former.into_iter();
        former.flat_map(|facts| facts.symbols.iter().map(|symbol| facts.name(symbol.name)))
    }

    pub fn file(&self, id: FileId) -> &File<'a> {
        reads::note(id);
        &self.files[id.index()]
    }

    pub fn facts(&self, id: FileId) -> &'a Facts {
        self.file(id).facts
    }

    pub fn path(&self, id: FileId) -> &'a RepoPath {
        self.file(id).path
    }

    pub fn file_at(&self, path: &str) -> Option<FileId> {
        let index = self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
        Some(FileId(index as u32))
    }

    pub fn file_ids(&self) -> impl ExactSizeIterator<Item = FileId> + Clone + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    pub fn files_under(&self, folder: &str) -> impl Iterator<Item = FileId> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let first = self.files.partition_point(|file| file.path.as_str() < prefix.as_str());
        self.file_ids().skip(first).take_while(move |file| self.path(*file).starts_with(&prefix))
    }

    /// Runs `work` on every file, in parallel. The results are in the order of the files.
    pub fn map_files<T: Send>(&self, work: impl Fn(FileId) -> T + Sync) -> Vec<T> {
        let files = (0..self.files.len() as u32).into_par_iter().with_max_len(FILES_A_TASK);
        files.map(|file| work(FileId(file))).collect()
    }

    pub fn symbol(&self, sym: Sym) -> &'a Symbol {
        self.facts(sym.file).symbol(sym.id)
    }

    /// The module first, and a class before its members.
    pub fn symbols_in(&self, file: FileId) -> impl Iterator<Item = Sym> + use<> {
        self.facts(file).symbol_ids().map(move |id| file.sym(id))
    }

    /// `apply`
    pub fn name(&self, sym: Sym) -> &'a str {
        self.facts(sym.file).name(self.symbol(sym).name)
    }

    /// `Rate.apply`
    pub fn qualified_name(&self, sym: Sym) -> String {
        self.facts(sym.file).qualified_name(sym.id)
    }

    /// The name that `scope`, a module or a class, binds itself.
    pub fn own_member(&self, scope: Sym, name: &str) -> Option<Sym> {
        self.member_in(scope, MemberName::new(name))
    }

    fn member_in(&self, scope: Sym, name: MemberName<'_>) -> Option<Sym> {
        let File { members, facts, .. } = self.file(scope.file);
        members.get(facts, scope.id, name).map(|id| scope.file.sym(id))
    }

    /// The symbol that a file calls `Rate.apply`.
    pub fn symbol_named(&self, file: FileId, qualified: &str) -> Option<Sym> {
        qualified.split('.').try_fold(file.module(), |scope, name| self.own_member(scope, name))
    }

    /// Whether pytest or unittest would take a function or a class of this name in `file` for a test.
    pub fn is_test_name(&self, file: FileId, name: &str) -> bool {
        let File { is_test_code, suite, .. } = self.file(file);
        *is_test_code && suite.is_test_name(name)
    }

    pub fn is_named_as_test(&self, sym: Sym) -> bool {
        self.file(sym.file).is_test_code && self.is_test_name(sym.file, self.name(sym))
    }

    pub fn location(&self, sym: Sym) -> Location {
        Location::new(self.path(sym.file), self.symbol(sym).line)
    }

    pub fn witness(&self, file: FileId, line: u32) -> Option<Witness> {
        Some(Witness { path: self.path(file).clone(), line, sha256: self.file(file).hash? })
    }
}

impl<'a> File<'a> {
    fn new(SourceFile { path, facts, hash, exists }: SourceFile<'a>, project: &'a Project) -> Self {
        let mut fields: FxHashMap<_, Vec<ExprId>> = FxHashMap::default();
        for (class, name, value) in facts.fields() {
            fields.entry((class, name)).or_default().push(value);
        }
        let imports = facts.import_ids();
        let stars = imports.filter(|id| facts.import(*id).binds == Binds::Star).collect();
        let listed = facts.exports.iter().flat_map(|exports| &exports.names);
        Self {
            path,
            facts,
            hash,
            exists,
            is_test_code: project.is_test_code(path),
            suite: project.suite_of(path),
            members: MemberIndex::new(facts),
            fields,
            stars,
            listed: listed.map(|name| facts.name(*name)).collect(),
            former: None,
        }
    }
}
