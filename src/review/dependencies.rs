//! The dependencies that a change adds, removes or moves, and the files that import them.

use std::collections::{BTreeMap, BTreeSet};

use super::edited::Edited;
use crate::impact::dependencies::importers;
use crate::packet::DependencyChange;
use crate::project::manifests::{Requirement, requirements};
use crate::semantic::Graph;

/// Without importers. Nothing is known without a base, or if a side cannot be parsed.
pub fn changes(file: &Edited) -> Vec<DependencyChange> {
    let read =
        |bytes: Option<&[u8]>| bytes.map_or(Some(Vec::new()), |it| requirements(file.path, it));
    if !file.has_base {
        return Vec::new();
    }
    let (Some(old), Some(new)) = (read(file.old), read(file.new)) else { return Vec::new() };
    let mut by_package: BTreeMap<&str, [Vec<&Requirement>; 2]> = BTreeMap::new();
    for (side, requirements) in [&old, &new].into_iter().enumerate() {
        requirements
            .iter()
            .for_each(|it| by_package.entry(&it.package).or_default()[side].push(it));
    }
    let change = |(package, [old, new]): (&str, [Vec<&Requirement>; 2])| {
        let (gone, come) = (missing_from(&new, &old), missing_from(&old, &new));
        let at = match (come.first(), gone.first()) {
            (Some(first), _) => file.at(first.line),
            (None, first) => file.at_base(first?.line),
        };
        Some(DependencyChange {
            package: package.to_owned(),
            old: versions(&gone),
            new: versions(&come),
            group: gone.iter().chain(&come).map(|it| it.group).min()?,
            at,
            importers: Vec::new(),
        })
    };
    by_package.into_iter().filter_map(change).collect()
}

/// Looks at each import of the project once, however many dependencies changed.
pub fn add_importers(changes: &mut [DependencyChange], graph: &Graph<'_>) {
    let packages = Vec::from_iter(changes.iter().map(|change| change.package.as_str()));
    for (at, file) in importers(graph, &packages) {
        changes[at].importers.push(graph.path(file).clone());
    }
    changes.iter_mut().for_each(|change| change.importers.dedup());
}

fn missing_from<'a>(these: &[&Requirement], those: &[&'a Requirement]) -> Vec<&'a Requirement> {
    let is_kept = |it: &Requirement| {
        these.iter().any(|other| (&other.version, other.group) == (&it.version, it.group))
    };
    those.iter().copied().filter(|it| !is_kept(it)).collect()
}

fn versions(requirements: &[&Requirement]) -> Option<String> {
    let distinct: BTreeSet<&str> = requirements.iter().map(|it| it.version.as_str()).collect();
    (!distinct.is_empty()).then(|| Vec::from_iter(distinct).join(" or "))
}
