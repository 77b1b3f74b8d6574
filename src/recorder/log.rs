//! What the tracer wrote in one process. Rows end with a NUL, and their free text comes last.

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::git::name_to_text;
use crate::path::RepoPath;
use crate::record::Item;

/// Nanoseconds, on a clock that all processes share.
pub type Time = u64;

#[derive(Default)]
pub struct Log {
    pub pid: u32,
    pub parent: u32,
    pub began: Time,
    pub python: String,
    /// By the number that this process gave it.
    pub met: FxHashMap<u32, LoggedItem>,
    /// In the order in which they ended.
    pub spans: Vec<TimeSpan>,
    /// A memoizer, with what ran under it.
    pub kept: Vec<(u32, Vec<u32>)>,
    pub bypassed: Vec<u32>,
    /// What ran outside every test, set-up and import.
    pub runner: Vec<u32>,
    /// When the project's code ran, in a process that had not begun a test.
    pub ticks: Vec<Time>,
}

pub enum LoggedItem {
    Code {
        path: RepoPath,
        line: u32,
        kind: CodeKind,
    },
    /// The same, if it was looked at and not entered.
    Inspected(Box<Self>),
    /// The method of this number was called on a class, which is given as `path::name`.
    Receiver(u32, String),
    /// What needs no line to be named.
    Path(Item),
    Shared,
    /// Another process was started.
    Spawn(Time),
    /// The tracer was switched off, or some cases of the test did not run.
    Untraced,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CodeKind {
    Module,
    /// A top-level statement, during an import.
    Statement,
    Lambda,
    /// Also the body of a class, or a comprehension.
    Function,
}

pub struct TimeSpan {
    pub began: Time,
    pub ended: Time,
    pub met: Vec<u32>,
    pub owner: Owner,
}

pub enum Owner {
    Test(String),
    Shared(u32),
}

/// The logs in `folder`, in the order in which their processes began.
pub fn read_all(folder: &Path) -> Vec<Log> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "log")));
    let read = |path| Some(Log::parse(&std::fs::read(path).ok()?));
    let mut logs: Vec<Log> = files.into_par_iter().filter_map(read).collect();
    logs.sort_by_key(|log| log.began);
    logs
}

impl Log {
    fn parse(bytes: &[u8]) -> Self {
        let mut log = Self::default();
        // A process that was killed may have left half a row.
        let rows = bytes.split_inclusive(|byte| *byte == 0).filter_map(|it| it.strip_suffix(&[0]));
        rows.for_each(|row| _ = log.add(&name_to_text(row)));
        log
    }

    fn add(&mut self, mut row: &str) -> Option<()> {
        let row = &mut row;
        match word(row) {
            "process" => {
                (self.pid, self.parent, self.began) = (number(row)?, number(row)?, number(row)?);
                self.python = (*row).to_owned();
            }
            "item" => _ = self.met.insert(number(row)?, LoggedItem::parse(row)?),
            "span" => {
                let (began, ended, met) = (number(row)?, number(row)?, numbers(row));
                let owner = match word(row) {
                    "shared" => Owner::Shared(number(row)?),
                    _ => Owner::Test((*row).to_owned()),
                };
                self.spans.push(TimeSpan { began, ended, met, owner });
            }
            "kept" => self.kept.push((number(row)?, numbers(row))),
            "bypassed" => self.bypassed.push(number(row)?),
            "runner" => self.runner.extend(numbers(row)),
            "tick" => self.ticks.push(number(row)?),
            _ => {}
        }
        Some(())
    }

    /// The innermost span that was open at `time`.
    pub fn span_at(&self, time: Time) -> Option<usize> {
        /// A test has no more set-ups and tear-downs inside it than this.
        const MOST_NESTED: usize = 64;
        let first = self.spans.partition_point(|span| span.ended < time);
        (first..self.spans.len()).take(MOST_NESTED).find(|span| self.spans[*span].began <= time)
    }
}

impl LoggedItem {
    fn parse(row: &mut &str) -> Option<Self> {
        let kind = match word(row) {
            "module" => CodeKind::Module,
            "statement" => CodeKind::Statement,
            "receiver" => return Some(Self::Receiver(number(row)?, (*row).to_owned())),
            "lambda" => CodeKind::Lambda,
            "function" => CodeKind::Function,
            "inspected" => return Self::parse(row).map(Box::new).map(Self::Inspected),
            "file" => return RepoPath::new(row).map(Item::File).map(Self::Path),
            "folder" => return RepoPath::new(row).map(Item::Folder).map(Self::Path),
            "stat" => return RepoPath::new(row).map(Item::Stat).map(Self::Path),
            "shared" => return Some(Self::Shared),
            "spawn" => return number(row).map(Self::Spawn),
            _ => return Some(Self::Untraced),
        };
        let line = number(row)?;
        Some(Self::Code { path: RepoPath::new(row)?, line, kind })
    }
}

fn word<'a>(row: &mut &'a str) -> &'a str {
    let word;
    (word, *row) = row.split_once(' ').unwrap_or((row, ""));
    word
}

fn number<T: std::str::FromStr>(row: &mut &str) -> Option<T> {
    word(row).parse().ok()
}

fn numbers(row: &mut &str) -> Vec<u32> {
    word(row).split(',').filter_map(|number| number.parse().ok()).collect()
}
