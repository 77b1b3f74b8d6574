//! Text that names a change, or runs a command that leads to it. Never part of reach.

mod commands;
mod names;
mod shell;

use std::collections::BTreeMap;

use commands::{CommandPath, Commands};
use names::ChangedNames;
use rayon::prelude::*;

use super::Dependent;
use super::relationships::relationship;
use crate::capture::{Input, Snapshot};
use crate::frameworks::management;
use crate::packet::{Change, Relation, Relationship, Witness};
use crate::path::RepoPath;
use crate::project::{FileKind, Tree, is_changelog, is_searched_for_mentions};
use crate::semantic::Graph;
use crate::text::{Lines, decode};

/// A document may name a change on every page.
const MOST_LINES: usize = 8;

/// One place in one file.
struct Hit<'a> {
    change: usize,
    line: u32,
    symbol: Option<String>,
    /// For a command, the way from it into the change.
    chain: Option<&'a [Witness]>,
}

/// One list for each of `changes`.
pub fn find(
    snapshot: &Snapshot,
    graph: &Graph<'_>,
    changes: &[Change],
    dependents: &[Dependent],
) -> Vec<Vec<Relationship>> {
    let names = ChangedNames::new(graph, Tree(&snapshot.listing), changes);
    if names.is_empty() {
        return vec![Vec::new(); changes.len()];
    }
    let commands = Commands::new(graph, snapshot, changes, dependents);
    let search = |(path, input): (&RepoPath, &Input)| {
        // A changelog tells what was once so.
        let hits = if is_searched_for_mentions(path) && !is_changelog(path) {
            in_text(path, &decode(&input.bytes), &names, &commands)
        } else if !commands.is_empty()
            && let Some(test) = graph.file_at(path).filter(|it| graph.file(*it).is_test_code)
        {
            let calls = commands.invoked_in(test).into_iter();
            calls.map(|(line, way)| Hit::of_command(line, way)).collect()
        } else {
            Vec::new()
        };
        relationships(graph, changes, path, input, hits)
    };
    let mut lists = vec![Vec::new(); changes.len()];
    for (change, link) in snapshot.inputs.par_iter().flat_map_iter(search).collect::<Vec<_>>() {
        lists[change].push(link);
    }
    lists
}

fn in_text<'a>(
    path: &RepoPath,
    text: &str,
    names: &ChangedNames,
    commands: &'a Commands,
) -> Vec<Hit<'a>> {
    let is_prose = FileKind::of(path) == FileKind::Prose;
    let mut runs: Vec<(usize, Vec<&CommandPath>)> = Vec::new();
    for (name, entry) in &commands.scripts {
        let found = shell::runs(text, name, is_prose).into_iter();
        let found = found.filter(|_| commands.is_known_at(path, *entry));
        runs.extend(found.map(|(offset, arguments)| (offset, commands.paths(*entry, &arguments))));
    }
    for (offset, module, arguments) in shell::module_runs(text) {
        let entry = commands.module_entry(path, module);
        runs.extend(entry.map(|entry| (offset, commands.paths(entry, &arguments))));
    }
    for program in management::PROGRAMS.iter().filter(|_| !commands.managed.is_empty()) {
        for (offset, arguments) in shell::runs(text, program, is_prose) {
            let paths = arguments.first().and_then(|name| commands.managed.get(*name));
            runs.extend(paths.map(|paths| (offset, paths.iter().collect())));
        }
    }
    let named = names.find(path, text);
    if runs.is_empty() && named.is_empty() {
        return Vec::new();
    }
    let lines = &Lines::of(text);
    let runs = runs.into_iter().flat_map(|(offset, paths)| {
        paths.into_iter().map(move |it| Hit::of_command(lines.at(offset), it))
    });
    let named = named.into_iter().map(|it| Hit {
        change: it.change,
        line: lines.at(it.offset),
        symbol: it.symbol,
        chain: None,
    });
    runs.chain(named).collect()
}

/// One for each change and relation. A command is cited once, with its chain.
fn relationships(
    graph: &Graph<'_>,
    changes: &[Change],
    path: &RepoPath,
    input: &Input,
    mut hits: Vec<Hit>,
) -> Vec<(usize, Relationship)> {
    hits.sort_by_key(|hit| (hit.change, hit.line, hit.chain.is_none()));
    // `python -m shop.tax` also spells the module's name.
    hits.dedup_by(|next, hit| {
        (next.change, next.line) == (hit.change, hit.line) && hit.chain.is_some()
    });
    let mut found: BTreeMap<(usize, Relation), Relationship> = BTreeMap::new();
    for hit in hits.into_iter().filter(|hit| changes[hit.change].path != *path) {
        let relation = if hit.chain.is_some() { Relation::Command } else { Relation::Mention };
        let witness = Witness { path: path.clone(), line: hit.line, sha256: input.hash };
        let link = found.entry((hit.change, relation)).or_insert_with(|| {
            let mut witnesses =
                [std::slice::from_ref(&witness), hit.chain.unwrap_or_default()].concat();
            witnesses.dedup();
            relationship(graph, path.clone(), changes[hit.change].path.clone(), relation, witnesses)
        });
        if hit.chain.is_none()
            && link.witnesses.len() < MOST_LINES
            && !link.witnesses.contains(&witness)
        {
            link.witnesses.push(witness);
        }
        if let Some(symbol) = hit.symbol
            && let Err(at) = link.symbols.binary_search(&symbol)
        {
            link.symbols.insert(at, symbol);
        }
    }
    found.into_iter().map(|((change, _), link)| (change, link)).collect()
}

impl<'a> Hit<'a> {
    fn of_command(line: u32, way: &'a CommandPath) -> Self {
        Self { change: way.change, line, symbol: way.symbol.clone(), chain: Some(&way.chain) }
    }
}
