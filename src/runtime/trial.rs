//! One run of the project's code, as a value: which code, which tests, which edit, what to watch,
//! how confined, and for how long.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::calls::{CallWatch, WatchedFunctions};
use super::command::TestCommand;
use super::selection::KnownSuite;
use crate::packet::Side;
use crate::path::RepoPath;

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// Names its log.
    pub name: &'static str,
    /// For the terminal, in words that follow "running". Without them nothing is said.
    pub says: Option<&'a str>,
    pub tree: Tree,
    pub tests: Tests<'a>,
    /// Where the runner starts. By default each test's own project tells.
    pub folder: Option<&'a RepoPath>,
    /// In place of the user's test command. It is taken at its word, and is not started again.
    pub command: Option<&'a TestCommand>,
    pub edit: Option<&'a Mutant>,
    pub watch: Watch<'a>,
    pub confinement: Confinement,
    pub limits: Limits,
    /// With this the process collects once, and serves later trials that give the same. Without,
    /// a fresh one collects everything, as the user's own run does.
    pub shared: Option<&'a Collection>,
}

impl<'a> Trial<'a> {
    /// A trial in a fresh process, and as confined as its tree must be.
    pub fn new(name: &'static str, tree: Tree, tests: Tests<'a>) -> Self {
        let confinement = match tree {
            Tree::Working => Confinement::None,
            Tree::Copy { code, tests, .. } if code == tests => Confinement::Writes,
            Tree::Copy { .. } => Confinement::WritesAndNetwork,
        };
        Self {
            name,
            says: None,
            tree,
            tests,
            folder: None,
            command: None,
            edit: None,
            watch: Watch::default(),
            confinement,
            limits: Limits::default(),
            shared: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tree {
    /// What the user asked about: the working tree, or a copy of a pushed commit.
    Working,
    /// Copies that differ only in their `number` can be used at the same time.
    Copy { code: Side, tests: Side, number: usize },
}

impl Tree {
    pub const BASE: Self = Self::of(Side::Base, Side::Base);
    pub const CURRENT: Self = Self::of(Side::Current, Side::Current);
    pub const NEW_TESTS_ON_OLD_CODE: Self = Self::of(Side::Base, Side::Current);
    pub const OLD_TESTS_ON_NEW_CODE: Self = Self::of(Side::Current, Side::Base);

    /// Another copy of the same.
    pub fn numbered(self, number: usize) -> Self {
        match self {
            Self::Working => self,
            Self::Copy { code, tests, .. } => Self::Copy { code, tests, number },
        }
    }

    const fn of(code: Side, tests: Side) -> Self {
        Self::Copy { code, tests, number: 0 }
    }
}

/// A test is named by its id, or by that of its function, class or file.
#[derive(Clone, Copy)]
pub enum Tests<'a> {
    All,
    /// These, and whatever the runner finds that analysis does not know.
    Selected(&'a [String], &'a KnownSuite),
    /// These, in this order.
    Exactly(&'a [String]),
    /// These, after the tests that come before them in a run of everything.
    After(&'a [String], Earlier),
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Earlier {
    File,
    All,
}

impl<'a> Tests<'a> {
    pub fn named(&self) -> &'a [String] {
        match *self {
            Self::All => &[],
            Self::Selected(ids, _) | Self::Exactly(ids) | Self::After(ids, _) => ids,
        }
    }

    /// The same kind of choice, of other tests.
    pub fn naming(self, ids: &'a [String]) -> Self {
        match self {
            Self::All | Self::Exactly(_) => Self::Exactly(ids),
            Self::Selected(_, known) => Self::Selected(ids, known),
            Self::After(_, earlier) => Self::After(ids, earlier),
        }
    }
}

/// One file with an edit in one of its functions. It never touches the user's tree.
pub struct Mutant {
    pub path: RepoPath,
    pub source: String,
    pub stops_at_failure: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    /// Of the functions in the trial's [`Collection`].
    pub calls: Option<&'a CallWatch<'a>>,
    pub lines: &'a [WatchedLines],
    /// Where the recorder's tracer reads its tables and writes its logs.
    pub trace: Option<&'a Path>,
    /// The distributions whose installed versions are wanted.
    pub packages: &'a [String],
}

pub struct WatchedLines {
    pub path: RepoPath,
    pub lines: BTreeSet<u32>,
    /// Each `if` without an `else`: its first line, the last of its condition, and its last.
    pub skips: Vec<[u32; 3]>,
}

/// What a process that serves many trials loads.
#[derive(Clone, Default, PartialEq)]
pub struct Collection {
    /// The only test files that it collects.
    pub files: BTreeSet<String>,
    /// The functions whose calls a trial can watch.
    pub functions: Vec<WatchedFunctions>,
}

impl Collection {
    pub fn holds(&self, other: &Self) -> bool {
        self.files.is_superset(&other.files)
            && (other.functions.is_empty() || self.functions == other.functions)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confinement {
    /// The user's own run.
    None,
    /// A real commit: it writes only to its copy, as far as the system can see to that.
    Writes,
    /// Code that nobody has run: it also connects only to its own loopback and to the services that
    /// the settings name. Where that cannot be proven, the trial is not made.
    WritesAndNetwork,
}

/// These come on top of `verify.timeout`, and of the deadline of the whole verification.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// The end of a budget that many trials share.
    pub until: Option<Instant>,
    pub whole: Option<Duration>,
    /// Until the first test begins.
    pub start: Option<Duration>,
    pub test: Option<Duration>,
}

/// How long a run took.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub whole: Duration,
    /// Until the first test began, if one did.
    pub start: Option<Duration>,
    pub longest_test: Duration,
}

impl Timing {
    /// Limits for a run of the same tests, with `slack` for each step.
    pub fn limits(&self, slack: Duration) -> Limits {
        Limits {
            until: None,
            whole: Some(slack * 8 + self.whole * 10),
            start: self.start.map(|start| slack + Duration::from_secs(5) + start * 5),
            test: Some(slack + self.longest_test * 4),
        }
    }

    /// How long `tests` would take, of the `all` that this run had.
    pub fn share(&self, tests: usize, all: usize) -> Duration {
        let in_tests = self.whole.saturating_sub(self.start.unwrap_or_default());
        in_tests.mul_f64(tests as f64 / all.max(1) as f64)
    }

    pub fn add(&mut self, other: Self) {
        self.whole += other.whole;
        self.start = self.start.max(other.start);
        self.longest_test = self.longest_test.max(other.longest_test);
    }
}
