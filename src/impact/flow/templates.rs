//! Templates call methods and tags by name, and include other templates.

use rustc_hash::{FxHashMap, FxHashSet};

use super::strings::Strings;
use super::{Edges, Node};
use crate::capture::Snapshot;
use crate::graph::FileId;

pub fn add(snapshot: &Snapshot, strings: &Strings<'_>, out: &mut Edges<'_, '_>) {
    let (graph, nodes) = (out.graph, out.nodes);
    let mut libraries: FxHashMap<&str, Vec<FileId>> = FxHashMap::default();
    for file in graph.file_ids().filter(|file| graph.package_name(*file).ends_with("templatetags"))
    {
        libraries
            .entry(graph.module_name(file).rsplit('.').next().unwrap_or_default())
            .or_default()
            .push(file);
    }
    for (path, index) in nodes.templates.iter().zip(0..) {
        let lead = out.lead_from(Node::Template(index)).guess();
        let text = String::from_utf8_lossy(&snapshot.inputs[*path].bytes);
        let mut seen = FxHashSet::default();
        for tag in tags(&text) {
            for quoted in tag.split(['"', '\'']).skip(1).step_by(2) {
                strings.add_file(lead, quoted, out);
            }
            let words = || {
                tag.split(|c: char| !c.is_alphanumeric() && c != '_')
                    .filter(|word| !word.is_empty())
            };
            words().filter(|word| seen.insert(*word)).for_each(|word| out.add_name(lead, word));
            if words().next() == Some("load") {
                // A tag is found by its function's name, or under another through `register`.
                for library in words().skip(1).filter_map(|name| libraries.get(name)).flatten() {
                    out.add(lead, Node::Whole(*library));
                    out.add(lead, Node::Run(library.module()));
                }
            }
        }
    }
}

/// What is between `{{ }}` or `{% %}`.
fn tags(text: &str) -> impl Iterator<Item = &str> {
    text.split('{')
        .filter_map(|piece| piece.split_once("%}").or_else(|| piece.split_once("}}")))
        .map(|(tag, _)| tag)
}
