//! What each test really ran.
//!
//! A record is turned inside out: for each function or file, it lists who entered or opened it. So
//! a change is answered by reading a few lists, however many tests there are.

mod file;
mod merge;
mod opened;
mod outline;
mod set;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use file::{default_path, prepare, read, write};
pub use opened::{Opened, fingerprint, fingerprints};
pub use outline::{Outline, OutlineEntry};
pub use set::Sets;

use crate::path::RepoPath;

/// Methods that put their argument into their object, where a later test may find it.
pub const STORING: [&str; 11] = [
    "add",
    "append",
    "extend",
    "get_or_set",
    "keep",
    "put",
    "remember",
    "set",
    "setdefault",
    "store",
    "update",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// Oldest first. `record` makes one, and each `verify` adds one. No test is in two.
    pub recordings: Vec<Recording>,
    /// The files as the recordings saw them.
    pub versions: Vec<FileVersion>,
}

/// One run of some tests, on one state of the tree.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    pub commit: Option<String>,
    /// The interpreters' versions.
    pub pythons: Vec<String>,
    /// Every file of the tree, sorted by path, as places in [`Record::versions`].
    pub files: Vec<u32>,
    /// Sorted by id.
    pub tests: Vec<Traced>,
    /// Sorted.
    pub items: Vec<Usable>,
    /// By item: a later user may get a kept result, without entering or opening it.
    pub is_bypassed: Vec<bool>,
    /// By item: its users. The tests are numbered first, and then the items.
    pub users: Sets,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Traced {
    /// From the repository's root, without parameters.
    pub id: String,
    /// All its cases passed, and all their children recorded.
    pub is_whole: bool,
}

/// Something that a test can use, and that can use other things in turn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Usable {
    /// A function, a variable that holds a lambda, or a module's own code, by its qualified name.
    Code(RepoPath, String, CodePart),
    /// It was opened, or looked for in vain.
    File(RepoPath),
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
}

impl CodePart {
    pub const BOTH: [Self; 2] = [Self::Own, Self::Nested];
}

impl Usable {
    pub fn is_import(&self) -> bool {
        matches!(self, Self::Code(_, name, CodePart::Own) if name == "<module>")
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
    /// An [`Outline`], which is decoded only once the file has changed. Empty if there is none.
    #[serde(deserialize_with = "set::bytes")]
    pub outline: Vec<u8>,
}

impl Recording {
    pub fn find(&self, item: &Usable) -> Option<usize> {
        self.items.binary_search(item).ok()
    }

    /// All the code of a file.
    pub fn code_in(&self, path: &RepoPath) -> Range<usize> {
        self.code_from(path, "")
    }

    /// A definition, and its members if it is a class.
    pub fn code_under(&self, path: &RepoPath, name: &str) -> Vec<usize> {
        let own = CodePart::BOTH
            .map(|part| self.find(&Usable::Code(path.clone(), name.to_owned(), part)));
        own.into_iter().flatten().chain(self.code_from(path, &format!("{name}."))).collect()
    }

    fn code_from(&self, path: &RepoPath, prefix: &str) -> Range<usize> {
        let least = Usable::Code(path.clone(), prefix.to_owned(), CodePart::Own);
        let first = self.items.partition_point(|item| *item < least);
        let is_within = |item: &Usable| matches!(item, Usable::Code(at, name, _) if at == path && name.starts_with(prefix));
        first..first + self.items[first..].partition_point(is_within)
    }

    /// The listing in which a file, or a folder that came or went with it, would show.
    pub fn listing_of(&self, path: &RepoPath) -> Option<usize> {
        // Whatever lies at the top, the root's listing is not about a file deep below it.
        let folders = path.ancestors().filter(|it| !it.is_empty() || path.folder().is_empty());
        folders.filter_map(RepoPath::new).find_map(|folder| self.find(&Usable::Folder(folder)))
    }

    /// Who used the item directly. What ran under a keeper of results has that keeper as a user.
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
        postcard::from_bytes(&self.outline).ok()
    }
}
