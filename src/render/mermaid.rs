//! The reach of a change as a Mermaid picture.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use crate::packet::{Change, Impact, digest};
use crate::words::{count, printable};

/// The packages that depend on the selected paths, with at most `most` of each and a node for the
/// rest. A thick arrow means that a changed symbol is used. Gives `None` if nothing is reached.
pub fn reach(impact: &Impact, most: usize) -> Option<String> {
    let mut changes: Vec<&Change> =
        impact.changes.iter().filter(|change| change.reach().next().is_some()).collect();
    changes.sort_by_key(|change| Reverse(change.counts.files));
    let consumers = digest::consumers(changes.iter().copied());
    let mut packages = digest::by_package(&consumers);
    packages.sort_by_key(|(_, links)| links.iter().all(|link| link.uses_changed.is_empty()));
    if packages.is_empty() {
        return None;
    }

    let mut out = String::from("flowchart LR\n");
    let names = changes.iter().map(|change| change.path.to_string()).collect();
    write_nodes(&mut out, ("c", "[[", "]]"), names, most, "more changed file");
    let names = packages.iter().map(|(name, links)| format!("{name} ({})", links.len())).collect();
    write_nodes(&mut out, ("p", "(", ")"), names, most, "more package");

    let nodes: BTreeMap<&str, usize> =
        packages.iter().enumerate().map(|(at, (name, _))| (*name, at.min(most))).collect();
    let mut arrows: BTreeMap<(usize, usize), bool> = BTreeMap::new();
    for (at, change) in changes.iter().enumerate() {
        for (package, links) in digest::by_package(&digest::consumers([*change])) {
            let from = nodes.get(package).copied().unwrap_or(most);
            *arrows.entry((from, at.min(most))).or_default() |=
                links.iter().any(|link| !link.uses_changed.is_empty());
        }
    }
    for ((from, to), is_used) in arrows {
        let _ = writeln!(out, "  p{from} {} c{to}", if is_used { "==>" } else { "-->" });
    }
    Some(out)
}

/// `text` as a quoted label. All but the plainest characters become Mermaid's numeric entities.
pub fn label(text: &str) -> String {
    let mut label = String::from('"');
    for c in printable(text).chars() {
        if c.is_alphanumeric() || matches!(c, ' ' | '.' | ',' | '/' | '-' | '(' | ')') {
            label.push(c);
        } else {
            let _ = write!(label, "#{};", u32::from(c));
        }
    }
    label + "\""
}

fn write_nodes(
    out: &mut String,
    (prefix, open, close): (&str, &str, &str),
    mut names: Vec<String>,
    most: usize,
    noun: &str,
) {
    if names.len().saturating_sub(most) > 1 {
        let rest = names.drain(most..).count();
        names.push(count(rest, noun));
    }
    for (at, name) in names.iter().enumerate() {
        let _ = writeln!(out, "  {prefix}{at}{open}{}{close}", label(name));
    }
}
