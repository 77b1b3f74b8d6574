//! What each test really ran.
//!
//! A record is turned inside out: for each function or file, it lists who entered or opened it. So
//! a change is answered by reading a few lists, however many tests there are.

mod file;
mod opened;
mod outline;
mod set;

use serde::{Deserialize, Serialize};

pub use file::default_path;
pub use opened::Opened;
pub use outline::{Entry, Outline};
use set::Sets;

use crate::path::RepoPath;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// Oldest first. `record` makes one, and each `verify` adds one. No test is in two.
    pub recordings: Vec<Recording>,
    /// The files as the recordings saw them.
    pub versions: Vec<Version>,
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
    pub items: Vec<Item>,
    /// By item: a later user may get a kept result, without entering or opening it.
    pub is_bypassed: Vec<bool>,
    /// By item: its users. The tests are numbered first, and then the items.
    users: Sets,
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
pub enum Item {
    /// A function, a variable that holds a lambda, or a module's own code, by its qualified name.
    Code(RepoPath, String),
    /// It was opened, or looked for in vain.
    File(RepoPath),
    /// It was listed.
    Folder(RepoPath),
    /// A set-up that tests share, or a child process.
    Shared(u32),
    /// The runner itself: its hooks, its collection, a test database's set-up.
    Runner,
}

pub enum User {
    Test(usize),
    Item(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub path: RepoPath,
    /// Absent for a file that neither caveat nor a test reads.
    pub fingerprint: Option<u64>,
    /// An [`Outline`], which is decoded only once the file has changed. Empty if there is none.
    #[serde(deserialize_with = "set::bytes")]
    outline: Vec<u8>,
}

impl Recording {
    pub fn find(&self, item: &Item) -> Option<usize> {
        self.items.binary_search(item).ok()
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
    pub fn files(&self, recording: &Recording) -> Vec<&Version> {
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

impl Version {
    pub fn outline(&self) -> Option<Outline<'_>> {
        postcard::from_bytes(&self.outline).ok()
    }
}
