//! Which changed lines of the product the selected tests did not run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::probe::write_list;
use super::proof::Doubted;
use super::statements::{self, Statement};
use super::{Observer, Scratch};
use crate::error::{Context, Result};
use crate::git::name_on_disk;
use crate::packet::{Change, UnrunLines};
use crate::path::RepoPath;
use crate::sources::Sources;

/// No line: its mark says that the file ran without being watched.
const UNWATCHED: u32 = 0;

pub struct LineWatch {
    scratch: Scratch,
    files: Vec<Watched>,
    unparsed: Vec<RepoPath>,
}

struct Watched {
    path: RepoPath,
    statements: Vec<Statement>,
    /// Each has a byte in the file of marks, in this order.
    lines: BTreeSet<u32>,
}

impl LineWatch {
    /// `changes` are the product's Python files.
    pub fn new(sources: &Sources<'_>, changes: &[&Change]) -> Result<Self> {
        let (mut files, mut unparsed) = (Vec::new(), Vec::new());
        for change in changes.iter().filter(|it| sources.snapshot.inputs.contains_key(&it.path)) {
            let path = change.path.clone();
            let Some(new) = sources.ast(&path) else {
                unparsed.push(path);
                continue;
            };
            let old = sources.old_ast(&path).or_else(|| sources.old_ast(&moved_from(change)?));
            let statements = statements::changed(old.as_ref(), &new);
            let lines = statements.iter().flat_map(|it| it.shown_by.clone());
            files.push(Watched { path, lines: lines.chain([UNWATCHED]).collect(), statements });
        }
        files.retain(|file| !file.statements.is_empty());

        let scratch = Scratch::new()?;
        let listed = files.iter().flat_map(|file| {
            let lines = Vec::from_iter(file.lines.iter().map(u32::to_string)).join(" ");
            [name_on_disk(&file.path).into_owned(), lines.into()]
        });
        write_list(&scratch.path.join("lines"), listed)?;
        let marks = vec![0; files.iter().map(|file| file.lines.len()).sum()];
        fs::write(scratch.path.join("marks"), marks).context("cannot write a temporary file")?;
        Ok(Self { scratch, files, unparsed })
    }

    pub fn observer(&self) -> Option<Observer> {
        (!self.files.is_empty()).then(|| Observer {
            module: "caveat_lines",
            source: include_str!("python/caveat_lines.py"),
            folder: self.scratch.path.clone(),
        })
    }

    /// `cut` says why some of the selected tests did not get to run.
    pub fn not_run(&self, cut: Option<&str>) -> Doubted<UnrunLines> {
        let mut answer = Doubted::default();
        answer.doubts.extend(self.unparsed.iter().map(|path| format!("{path} does not parse")));
        let mut marks = fs::read(self.scratch.path.join("marks")).unwrap_or_default().into_iter();
        for Watched { path, statements, lines } in &self.files {
            let ran: BTreeMap<_, _> = lines.iter().zip(&mut marks).collect();
            let has_run = |line| ran.get(&line) == Some(&1);
            let missed = statements.iter().filter(|it| !it.shown_by.clone().any(has_run));
            let lines: Vec<_> = missed.flat_map(|it| &it.changed).copied().collect();
            if lines.is_empty() {
                continue;
            }
            match cut {
                Some(why) => answer.doubts.push(why.to_owned()),
                None if has_run(UNWATCHED) => {
                    let why = format!("{path} ran where only another tool could trace it");
                    answer.doubts.push(why);
                }
                None => answer.found.push(UnrunLines { path: path.clone(), lines }),
            }
        }
        answer
    }
}

/// The file that a new file's code was in before.
fn moved_from(change: &Change) -> Option<RepoPath> {
    let mut origins = change.symbols.iter().filter_map(|it| it.from.as_ref()?.split_once("::"));
    RepoPath::new(origins.next()?.0)
}
