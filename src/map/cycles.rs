//! The cycles among the imports that run at import time.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use super::{ChainLine, unparsed, write_gaps};
use crate::packet::Gap;
use crate::path::RepoPath;
use crate::semantic::import_graph::Components;
use crate::semantic::{FileId, Graph};
use crate::words::{count, printable, some_of};

#[derive(Serialize)]
pub struct Cycles {
    /// Largest first.
    cycles: Vec<Cycle>,
    python_files: usize,
    gaps: Vec<Gap>,
}

/// Files that all lead to each other. They may hold many circles, of which `chain` is one.
#[derive(Serialize)]
struct Cycle {
    files: Vec<RepoPath>,
    chain: Vec<ChainLine>,
}

pub fn find(graph: &Graph<'_>) -> Cycles {
    let components = Components::from(graph, graph.file_ids());
    let cycle = |group: &Vec<FileId>| {
        let circle = components.way(graph, group[0], group[0]);
        Cycle {
            files: group.iter().map(|file| graph.path(*file).clone()).collect(),
            chain: circle.into_iter().map(|step| ChainLine::import(graph, step)).collect(),
        }
    };
    let mut cycles: Vec<Cycle> = components.groups.iter().map(cycle).collect();
    cycles.sort_by_key(|cycle| Reverse(cycle.files.len()));
    Cycles { cycles, python_files: graph.file_ids().len(), gaps: unparsed(graph) }
}

impl fmt::Display for Cycles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Cycle { files, chain } in &self.cycles {
            let names = some_of(files.iter().map(|path| printable(path)), 4);
            writeln!(f, "{} import each other: {names}", count(files.len(), "file"))?;
            chain.iter().try_for_each(|link| writeln!(f, "  {link}"))?;
            writeln!(f)?;
        }
        writeln!(
            f,
            "{} in {}. Imports in functions or under TYPE_CHECKING do not count.",
            count(self.cycles.len(), "import cycle"),
            count(self.python_files, "Python file"),
        )?;
        write_gaps(f, "", &self.gaps)
    }
}
