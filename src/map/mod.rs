//! Questions to the map: `why`, `context`, `graph` and `cycles`.
//!
//! Each answer is a record, which is its JSON, and whose `Display` is its text.

pub mod context;
pub mod cycles;
mod edits;
pub mod picture;
pub mod why;

use std::fmt;

use serde::Serialize;

use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;
use crate::semantic::Graph;
use crate::semantic::import_graph::ImportStep;
use crate::words::printable;

/// One line of a chain.
#[derive(Serialize)]
struct ChainLine {
    path: RepoPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    says: String,
}

impl ChainLine {
    fn import(graph: &Graph<'_>, ImportStep { from, to, line }: ImportStep) -> Self {
        let says = format!("{} imports {}", graph.module_name(from), graph.module_name(to));
        Self { path: graph.path(from).clone(), line: Some(line), says }
    }
}

impl fmt::Display for ChainLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", place(&self.path, self.line), printable(&self.says))
    }
}

/// The files whose imports may be missing from any answer.
fn unparsed(graph: &Graph<'_>) -> Vec<Gap> {
    let gap = |file| {
        let problem = graph.facts(file).problem.as_ref()?;
        let kind = match graph.file(file).hash {
            Some(_) => GapKind::ParseFailure,
            None => GapKind::Unreadable,
        };
        Some(Gap::standing(kind, graph.path(file), &problem.reason).at(problem.line))
    };
    graph.file_ids().filter_map(gap).collect()
}

/// The first few gaps, each on a line that begins with `lead`.
fn write_gaps(f: &mut fmt::Formatter<'_>, lead: &str, gaps: &[Gap]) -> fmt::Result {
    const SHOWN: usize = 5;
    for gap in gaps.iter().take(SHOWN) {
        writeln!(f, "{lead}Not seen: {} {}", place(&gap.path, gap.line), printable(&gap.reason))?;
    }
    match gaps.len().saturating_sub(SHOWN) {
        0 => Ok(()),
        rest => writeln!(f, "{lead}Not seen: {rest} more, which --format json lists"),
    }
}

fn place(path: &RepoPath, line: Option<u32>) -> String {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    format!("{}{line}", printable(path))
}
