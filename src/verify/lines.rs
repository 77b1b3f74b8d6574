//! Which tests ran which changed lines, and the lines and branches that none did.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::branches::{self, Branch, Sign};
use super::doubted::Doubted;
use super::functions::{ChangedFile, Function};
use crate::packet::{UnrunLines, UntakenBranch};
use crate::path::RepoPath;
use crate::runtime::{Results, WatchedLines};

/// No line: it says that the file ran without being watched.
const UNWATCHED: u32 = 0;

pub struct LineWatch<'a> {
    /// One for each of the files.
    pub watched: Vec<WatchedLines>,
    files: &'a [ChangedFile<'a>],
    unparsed: Vec<&'a RepoPath>,
    branches: Vec<Branch>,
}

impl<'a> LineWatch<'a> {
    pub fn new(
        files: &'a [ChangedFile<'a>],
        functions: &[Function<'_>],
        unparsed: Vec<&'a RepoPath>,
    ) -> Self {
        let watched = files.iter().map(|file| WatchedLines {
            path: file.change.path.clone(),
            lines: file.statements.iter().flat_map(|it| it.shown_by.clone()).collect(),
            skips: Vec::new(),
        });
        let mut watched = Vec::from_iter(watched);
        functions.iter().for_each(|it| watched[it.file].lines.extend(it.entry.clone()));
        let branches =
            Vec::from_iter(functions.iter().flat_map(|it| branches::of(&files[it.file], it)));
        for branch in &branches {
            match &branch.sign {
                Sign::Lines(lines) => watched[branch.file].lines.extend(lines.clone()),
                Sign::Skip(last) => {
                    watched[branch.file].skips.push([branch.line, *branch.condition.end(), *last])
                }
            }
        }
        Self { watched, files, unparsed, branches }
    }

    pub fn not_run(&self, first: &Results) -> Doubted<UnrunLines> {
        let mut answer = self.unparsed();
        for (number, file) in self.files.iter().enumerate() {
            let missed = file
                .statements
                .iter()
                .filter(|it| !it.is_exempt && !has_run(first, number, &it.shown_by));
            let lines: Vec<_> = missed.flat_map(|it| &it.changed).copied().collect();
            if !lines.is_empty() {
                self.add(
                    &mut answer,
                    first,
                    number,
                    UnrunLines { path: file.change.path.clone(), lines },
                );
            }
        }
        answer
    }

    pub fn not_taken(&self, first: &Results) -> Doubted<UntakenBranch> {
        let mut answer = self.unparsed();
        for Branch { file, line, to, source, outcome, condition, sign } in &self.branches {
            let is_taken = match sign {
                Sign::Lines(lines) => has_run(first, *file, lines),
                Sign::Skip(_) => first.observed.ran.contains_key(&(*file, -i64::from(*line))),
            };
            if !is_taken && (has_run(first, *file, condition) || first.cut.is_some()) {
                let (path, source) = (self.files[*file].change.path.clone(), source.clone());
                self.add(
                    &mut answer,
                    first,
                    *file,
                    UntakenBranch { path, line: *line, to: *to, source, condition: *outcome },
                );
            }
        }
        answer.found.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        answer
    }

    fn unparsed<T>(&self) -> Doubted<T> {
        let doubts = self.unparsed.iter().map(|path| format!("{path} does not parse"));
        Doubted { doubts: doubts.collect(), ..Doubted::default() }
    }

    /// What was not seen to run may have, unless the whole run was watched.
    fn add<T>(&self, answer: &mut Doubted<T>, first: &Results, file: usize, unseen: T) {
        match first.cut.as_ref().or(first.void.as_ref()) {
            Some(why) => answer.doubts.push(why.to_owned()),
            None if has_run(first, file, &(UNWATCHED..=UNWATCHED)) => {
                let path = &self.files[file].change.path;
                answer.doubts.push(format!("{path} ran where only another tool could trace it"));
            }
            None => answer.found.push(unseen),
        }
    }
}

pub fn has_run(first: &Results, file: usize, lines: &RangeInclusive<u32>) -> bool {
    runners(first, file, lines).next().is_some()
}

/// The tests that ran any of the lines.
pub fn tests_of<'r>(
    first: &'r Results,
    file: usize,
    lines: &RangeInclusive<u32>,
) -> BTreeSet<&'r String> {
    runners(first, file, lines).filter(|id| first.endings.contains_key(*id)).collect()
}

fn runners<'r>(
    first: &'r Results,
    file: usize,
    lines: &RangeInclusive<u32>,
) -> impl Iterator<Item = &'r String> + use<'r> {
    first
        .observed
        .ran
        .range((file, i64::from(*lines.start()))..=(file, i64::from(*lines.end())))
        .flat_map(|(_, tests)| tests)
}
