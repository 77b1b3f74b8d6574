//! String literals that name a data file, or a folder that holds it.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::graph::{FileId, Graph, Sym};
use crate::path::RepoPath;
use crate::python::{Expr, ExprId, Facts};

/// A place that may read one of the data files.
pub struct Reading {
    /// The file's place among those that were asked about.
    pub data: usize,
    pub owner: Sym,
    pub line: u32,
    pub by: Naming,
    /// Its file goes through what some folder holds.
    pub lists: bool,
}

const LISTERS: [&str; 7] =
    ["glob", "listdir", "iterdir", "scandir", "walk", "copytree", "find_examples"];

/// From the most to the least telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// `"prices.json"` or `"data/prices.json"`
    File,
    /// `"prices"`, to which an extension may be added.
    Stem,
    /// `"data"`, with how many folders lie between it and the file.
    Folder(usize),
}

/// A vaguer naming counts only where there is no better one, or the code lists folders.
pub fn readings(graph: &Graph<'_>, data: &[&RepoPath]) -> Vec<Reading> {
    if data.is_empty() {
        return Vec::new();
    }
    let mut by_last_part: FxHashMap<&str, Vec<(usize, &str, Naming)>> = FxHashMap::default();
    for (index, path) in data.iter().enumerate() {
        let stem = path
            .extension()
            .map(|extension| (&path[..path.len() - extension.len() - 1], Naming::Stem));
        // A folder that holds the code itself is named for many other reasons.
        let is_data_folder = |folder: &&str| {
            !folder.is_empty()
                && graph
                    .file_at(&format!("{folder}/__init__.py"))
                    .is_none_or(|_| folder.contains('/'))
        };
        let folders = path
            .ancestors()
            .take_while(is_data_folder)
            .enumerate()
            .map(|(up, folder)| (folder, Naming::Folder(up)));
        for (named, by) in [(path.as_str(), Naming::File)].into_iter().chain(stem).chain(folders) {
            by_last_part.entry(last_part(named)).or_default().push((index, named, by));
        }
    }
    let in_file = |file: FileId| {
        let facts = graph.facts(file);
        let lists = LazyCell::new(|| facts.may_mention_any(&LISTERS));
        let mut found = Vec::new();
        for site in &facts.uses {
            let Some(text) = path_in(facts, site.expr) else { continue };
            let candidates = by_last_part.get(last_part(text)).into_iter().flatten();
            let matching = candidates
                .filter(|(_, named, _)| ends_with_path(named, text) || ends_with_path(text, named));
            found.extend(matching.map(|&(data, _, by)| Reading {
                data,
                owner: file.sym(site.owner),
                line: site.line,
                by,
                lists: *lists,
            }));
        }
        found
    };
    let mut found: Vec<Reading> = graph.map_files(in_file).into_iter().flatten().collect();
    let mut best = vec![Naming::Folder(usize::MAX); data.len()];
    found.iter().for_each(|reading| best[reading.data] = best[reading.data].min(reading.by));
    found.retain(|Reading { data, by, lists, .. }| {
        *by == best[*data] || (*by == Naming::Folder(0) && (*lists || best[*data] == Naming::Stem))
    });
    found
}

/// The path that a string is, or the known part of one that is put together.
pub fn path_in(facts: &Facts, expr: ExprId) -> Option<&str> {
    let text = match facts.expr(expr) {
        Expr::Str(text) => facts.name(text),
        Expr::Join(parts) => {
            let mut texts =
                facts.items(parts).iter().rev().filter_map(|part| facts.string(part.value));
            let text = texts.find(|text| text.contains('/'))?;
            let is_end =
                facts.items(parts).last().and_then(|last| facts.string(last.value)) == Some(text);
            if is_end { text } else { text.rsplit_once('/')?.0 }
        }
        _ => return None,
    };
    let before_wildcard = text
        .split_once('*')
        .map_or(text, |(start, _)| start.rsplit_once('/').map_or("", |(folder, _)| folder));
    let path = before_wildcard.rsplit("./").next()?.trim_matches('/');
    (!path.is_empty()).then_some(path)
}

/// Whether `tail` is the last parts of `path`.
pub fn ends_with_path(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
