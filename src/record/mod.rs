//! What each test really ran.
//!
//! A record is an inverted index: for each function or file, it lists who entered or opened it. So
//! a change is answered by reading a few lists, however many tests there are.

mod file;
mod merge;
mod opened;
mod outline;
mod set;

use serde::{Deserialize, Serialize};

pub use file::{default_path, prepare, read, write};
pub use merge::options_in;
pub use opened::{Opened, changes_environment, fingerprint, fingerprints};
pub use outline::{Outline, OutlineEntry};
pub use set::Sets;

use crate::path::RepoPath;
use crate::python::{Expr, ExprId, Facts, SymbolId};

/// Whether a method puts its argument into its object, where a later test may find it.
pub fn is_storing(method: &str) -> bool {
    let all = "add append extend get_or_set insert keep put remember set setdefault store update";
    all.split(' ').any(|it| it == method)
}

/// What a file's code assigns to or adds to, other than local variables, each with its owner.
pub fn written_by(facts: &Facts) -> impl Iterator<Item = (SymbolId, ExprId)> {
    let stores = facts.stores.iter().map(|store| (store.owner, store.target));
    let calls = facts.calls().map(|(site, callee, _)| (site.owner, callee));
    let adds = |callee| matches!(facts.expr(callee), Expr::Attribute(_, name) if is_storing(facts.name(name)));
    stores.chain(calls.filter(move |(_, callee)| adds(*callee)))
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// Oldest first. `record` makes one, and each `verify` adds one.
    pub recordings: Vec<Recording>,
    /// The files as the recordings saw them.
    pub versions: Vec<FileVersion>,
}

/// One run of some tests, on one state of the tree.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    pub commit: Option<String>,
    /// What its command added to the project's settings.
    pub options: Vec<String>,
    /// The interpreters' versions.
    pub pythons: Vec<String>,
    /// Every file of the tree, sorted by path, as places in [`Record::versions`].
    pub files: Vec<u32>,
    /// Sorted by id.
    pub tests: Vec<Traced>,
    /// Sorted.
    pub items: Vec<Item>,
    /// By item: a later user may get a cached result, without entering or opening it. For a
    /// definition: it had side effects, which any importer may see.
    pub is_bypassed: Vec<bool>,
    /// By item: its users. The tests are numbered first, and then the items.
    pub users: Sets,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Traced {
    /// From the repository's root, without parameters.
    pub id: String,
    /// All its cases passed, and all their children recorded.
    pub is_complete: bool,
}

/// Something that a test can use, and that can use other things in turn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Item {
    /// A function, a variable that holds a lambda, or a module's own code, by its qualified name.
    Code(RepoPath, String, CodePart),
    /// A method, with a class that it was called on as `path::name`, or none if that is unknown.
    Receiver(RepoPath, String, Option<String>),
    /// It was opened, or looked for in vain.
    File(RepoPath),
    /// Its size, its time or whether it exists was asked for.
    Stat(RepoPath),
    /// It was listed.
    Folder(RepoPath),
    /// A set-up that tests share, or a child process.
    Shared(u32),
    /// The runner itself: its hooks, its collection, a test database's set-up.
    Runner,
}

/// A decorator's own code runs at import, and the wrapper nested in it runs in tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CodePart {
    Own,
    Nested,
    /// A function's signature was read, or `import_module` gave the module.
    Inspected,
    /// The top-level statement that defines it, as it ran at import.
    Definition,
}

impl CodePart {
    pub const ENTERED: [Self; 2] = [Self::Own, Self::Nested];
}

impl Item {
    pub fn is_import(&self) -> bool {
        matches!(self, Self::Code(_, name, CodePart::Own) if name == "<module>")
            || self.is_definition()
    }

    pub fn is_definition(&self) -> bool {
        matches!(self, Self::Code(.., CodePart::Definition))
    }
}

pub enum User {
    Test(usize),
    Item(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileVersion {
    pub path: RepoPath,
    /// Absent for a file that neither caveat nor a test reads.
    pub fingerprint: Option<u64>,
    /// A module's [`Outline`], which is decoded only once the file has changed, or the text of a
    /// file of dependencies or settings. Otherwise it is empty.
    #[serde(deserialize_with = "set::bytes")]
    pub content: Vec<u8>,
}

impl Recording {
    pub fn find(&self, item: &Item) -> Option<usize> {
        self.items.binary_search(item).ok()
    }

    /// All the code of a file that was entered.
    pub fn code_in(&self, path: &RepoPath) -> impl Iterator<Item = usize> + use<'_> {
        self.code_from(path, "")
    }

    /// A definition, and its members if it is a class.
    pub fn code_under(&self, path: &RepoPath, name: &str) -> Vec<usize> {
        let own = CodePart::ENTERED
            .map(|part| self.find(&Item::Code(path.clone(), name.to_owned(), part)));
        own.into_iter().flatten().chain(self.code_from(path, &format!("{name}."))).collect()
    }

    fn code_from(&self, path: &RepoPath, prefix: &str) -> impl Iterator<Item = usize> + use<'_> {
        let least = Item::Code(path.clone(), prefix.to_owned(), CodePart::Own);
        let first = self.items.partition_point(|item| *item < least);
        let is_within = |item: &Item| matches!(item, Item::Code(at, name, _) if at == path && name.starts_with(prefix));
        let all = first..first + self.items[first..].partition_point(is_within);
        all.filter(|item| {
            matches!(self.items[*item], Item::Code(.., CodePart::Own | CodePart::Nested))
        })
    }

    /// The listing in which a file, or a folder that came or went with it, would show.
    pub fn listing_of(&self, path: &RepoPath) -> Option<usize> {
        // Whatever lies at the top, the root's listing is not about a file deep below it.
        let folders = path.ancestors().filter(|it| !it.is_empty() || path.folder().is_empty());
        folders.filter_map(RepoPath::new).find_map(|folder| self.find(&Item::Folder(folder)))
    }

    /// Who used the item directly. What ran under a memoizer has that memoizer as a user.
    pub fn users(&self, item: usize) -> impl Iterator<Item = User> {
        let numbers = self.users.get(item).map(|number| number as usize);
        let known = numbers.take_while(|number| *number < self.tests.len() + self.items.len());
        known.map(|number| {
            number.checked_sub(self.tests.len()).map_or(User::Test(number), User::Item)
        })
    }
}

impl Record {
    /// The files of the tree that `recording` ran in, sorted by path.
    pub fn files(&self, recording: &Recording) -> Vec<&FileVersion> {
        recording.files.iter().map(|version| &self.versions[*version as usize]).collect()
    }

    /// Whether every number in it names something.
    fn is_consistent(&self) -> bool {
        self.recordings.iter().all(|it| {
            it.is_bypassed.len() == it.items.len()
                && it.files.iter().all(|version| (*version as usize) < self.versions.len())
        })
    }
}

impl FileVersion {
    pub fn outline(&self) -> Option<Outline<'_>> {
        postcard::from_bytes(&self.content).ok()
    }
}
