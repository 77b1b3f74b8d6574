//! The reach of a change, or the packages of the project, as a picture.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::{unparsed, write_gaps};
use crate::packet::{Gap, GapScope, Impact, digest};
use crate::render::mermaid;
use crate::semantic::import_graph::steps;
use crate::semantic::{FileId, Graph};
use crate::words::count;

/// More boxes than this cannot be read, and Mermaid refuses more than 500 arrows.
const MOST_NODES: usize = 40;
const MOST_EDGES: usize = 300;
/// The most parts of a dotted name that a box has.
const DEEPEST: usize = 8;

#[derive(Serialize)]
pub struct Picture {
    nodes: Vec<PictureNode>,
    /// From consumer to subject.
    edges: Vec<Arrow>,
    gaps: Vec<Gap>,
    #[serde(skip)]
    mermaid: String,
}

#[derive(Serialize)]
struct PictureNode {
    name: String,
    files: usize,
}

#[derive(Serialize)]
struct Arrow {
    from: String,
    to: String,
    /// How many files of `from` consume `to`.
    files: usize,
}

/// The selected paths, and the packages that consume them.
pub fn reach(impact: &Impact) -> Picture {
    let paths =
        impact.changes.iter().map(|change| PictureNode { name: change.path.to_string(), files: 1 });
    let consumers = digest::consumers(&impact.changes);
    let packages = digest::by_package(&consumers).into_iter();
    let packages =
        packages.map(|(name, links)| PictureNode { name: name.to_owned(), files: links.len() });
    let edges = impact.changes.iter().flat_map(|change| {
        change.packages.iter().map(|package| Arrow {
            from: package.name.clone(),
            to: change.path.to_string(),
            files: package.files,
        })
    });
    let nothing = || {
        let searched = count(impact.capture.python_files, "Python file");
        let label = mermaid::label(&format!("no consumer found in {searched}"));
        format!("flowchart LR\n  none[{label}]\n")
    };
    Picture {
        nodes: paths.chain(packages).collect(),
        edges: edges.collect(),
        gaps: digest::gaps(impact, GapScope::Change).into_iter().cloned().collect(),
        mermaid: mermaid::reach(impact, MOST_NODES / 2).unwrap_or_else(nothing),
    }
}

/// The imports between the parts of the project, tests aside, at the finest level that fits.
pub fn structure(graph: &Graph<'_>) -> Picture {
    let files: Vec<FileId> = graph.file_ids().filter(|it| !graph.file(*it).is_test_code).collect();
    let part = |file, depth: usize| {
        let name = graph.module_name(file);
        name.match_indices('.').nth(depth - 1).map_or(name, |(end, _)| &name[..end])
    };
    let parts = |depth| files.iter().map(|file| part(*file, depth)).collect::<BTreeSet<_>>().len();
    // One box says nothing, however many the next level has.
    let depth =
        (1..DEEPEST).find(|it| parts(*it) > 1 && parts(it + 1) > MOST_NODES).unwrap_or(DEEPEST);
    let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
    let mut arrows: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for &file in &files {
        let from = part(file, depth);
        *sizes.entry(from).or_default() += 1;
        let imported = steps(graph, file, |_| true).into_iter().map(|step| step.to);
        let imported =
            imported.filter(|to| !graph.file(*to).is_test_code).map(|to| part(to, depth));
        for to in imported.filter(|to| *to != from).collect::<BTreeSet<_>>() {
            *arrows.entry((from, to)).or_default() += 1;
        }
    }
    let node = |(name, files): (&str, _)| PictureNode { name: name.to_owned(), files };
    let edge =
        |((from, to), files): ((&str, &str), _)| Arrow { from: from.into(), to: to.into(), files };
    let nodes: Vec<PictureNode> = sizes.into_iter().map(node).collect();
    let edges: Vec<Arrow> = arrows.into_iter().map(edge).collect();
    Picture { mermaid: draw(&nodes, &edges), nodes, edges, gaps: unparsed(graph) }
}

/// The best connected nodes and the heaviest edges, with a box that counts the rest.
fn draw(nodes: &[PictureNode], edges: &[Arrow]) -> String {
    let mut weights: BTreeMap<&str, usize> = BTreeMap::new();
    for edge in edges {
        *weights.entry(&edge.from).or_default() += edge.files;
        *weights.entry(&edge.to).or_default() += edge.files;
    }
    let shown =
        heaviest(nodes.iter(), MOST_NODES, |it| weights.get(&*it.name).copied().unwrap_or(0));
    let id = |name: &str| shown.iter().position(|node| node.name == name);
    let between = edges.iter().filter_map(|it| Some((id(&it.from)?, id(&it.to)?, it.files)));
    let arrows = heaviest(between, MOST_EDGES, |(.., files)| *files);

    let mut lines = vec!["flowchart LR".to_owned()];
    lines.extend(shown.iter().enumerate().map(|(id, PictureNode { name, files })| {
        let text = if *files > 1 { format!("{name} ({files})") } else { name.clone() };
        format!("  p{id}({})", mermaid::label(&text))
    }));
    lines.extend(arrows.iter().map(|(from, to, _)| format!("  p{from} --> p{to}")));
    let (more_nodes, more_edges) = (nodes.len() - shown.len(), edges.len() - arrows.len());
    if more_nodes + more_edges > 0 {
        let rest =
            format!("not drawn, {} and {}", count(more_nodes, "part"), count(more_edges, "arrow"));
        lines.push(format!("  rest[{}]", mermaid::label(&rest)));
    }
    lines.join("\n") + "\n"
}

/// The `most` heaviest items, in their own order.
fn heaviest<T>(
    items: impl Iterator<Item = T>,
    most: usize,
    weight: impl Fn(&T) -> usize,
) -> Vec<T> {
    let mut items: Vec<(usize, T)> = items.enumerate().collect();
    items.sort_by_key(|(_, item)| std::cmp::Reverse(weight(item)));
    items.truncate(most);
    items.sort_by_key(|(position, _)| *position);
    items.into_iter().map(|(_, item)| item).collect()
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mermaid)?;
        write_gaps(f, "  %% ", &self.gaps)
    }
}
