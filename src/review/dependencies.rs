//! The dependencies that a change adds, removes or moves, and the files that import them.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::edited::Edited;
use crate::capture::Snapshot;
use crate::impact::dependencies::importers;
use crate::packet::{DependencyChange, DependencyGroup};
use crate::path::RepoPath;
use crate::project::manifests::{Requirement, requirements};
use crate::project::{FileKind, FolderRole, Project, is_lock_file};
use crate::semantic::Graph;
use crate::semantic::product::is_product;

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
            // A lock file may hold several versions, and lose or gain one of them.
            old: versions(if gone.is_empty() && is_lock_file(file.path) { &old } else { &gone }),
            new: versions(if come.is_empty() && is_lock_file(file.path) { &new } else { &come }),
            group: match FolderRole::of(&file.path.folder()) {
                FolderRole::Member => gone.iter().chain(&come).map(|it| it.group).min()?,
                // What an example needs, the product's users do not.
                FolderRole::Sample | FolderRole::Data => DependencyGroup::Development,
            },
            at,
            importers: Vec::new(),
        })
    };
    by_package.into_iter().filter_map(change).collect()
}

/// Whether it is a lock file whose packages are known on both sides.
pub fn is_compared_lock(file: &Edited) -> bool {
    let has_packages = |bytes| requirements(file.path, bytes).is_some_and(|it| !it.is_empty());
    is_lock_file(file.path) && [file.old, file.new].iter().all(|it| it.is_some_and(has_packages))
}

/// What the changes to all files add up to. A requirement that moves between the files of one
/// project, or leaves one while another still has it, is neither added nor removed.
pub fn net(
    changes: Vec<DependencyChange>,
    snapshot: &Snapshot,
    project: &Project,
) -> Vec<DependencyChange> {
    let home = |path: &RepoPath| {
        project.roots.iter().map(|it| &it.project).filter(|it| path.is_under(it)).max()
    };
    let mut net: Vec<DependencyChange> = Vec::new();
    for change in changes {
        let is_other_half = |it: &DependencyChange| {
            it.package == change.package
                && home(&it.at.path) == home(&change.at.path)
                && is_lock_file(&it.at.path) == is_lock_file(&change.at.path)
                && it.old.is_some() != change.old.is_some()
                && it.new.is_some() != change.new.is_some()
        };
        let Some(other) = net.iter().position(is_other_half).map(|at| net.remove(at)) else {
            net.push(change);
            continue;
        };
        let (gone, come) = if other.old.is_some() { (other, change) } else { (change, other) };
        let is_for_users = |it: &DependencyChange| it.group != DependencyGroup::Development;
        if gone.old != come.new || is_for_users(&gone) != is_for_users(&come) {
            net.push(DependencyChange { old: gone.old, ..come });
        }
    }
    let declared = LazyCell::new(|| {
        let files = snapshot.inputs.iter().filter(|(path, _)| {
            !is_lock_file(path)
                && (FileKind::of(path) != FileKind::Python || path.ends_with("setup.py"))
        });
        Vec::from_iter(files.filter_map(|(path, it)| Some((path, requirements(path, &it.bytes)?))))
    });
    net.retain(|change| {
        let has_it = |it: &Requirement| {
            it.package == change.package
                && (it.group != DependencyGroup::Development || change.group == it.group)
        };
        let is_kept = |(path, all): &(&RepoPath, Vec<Requirement>)| {
            all.iter().any(has_it) && home(path) == home(&change.at.path)
        };
        change.new.is_some() || is_lock_file(&change.at.path) || !declared.iter().any(is_kept)
    });
    net
}

/// The product's come first. Each import is looked at once, however many dependencies changed.
pub fn add_importers(changes: &mut [DependencyChange], graph: &Graph<'_>) {
    let packages = Vec::from_iter(changes.iter().map(|change| change.package.as_str()));
    let mut found = Vec::from_iter(importers(graph, &packages));
    found.sort_by_cached_key(|(_, file)| !is_product(graph, *file));
    for (at, file) in found {
        let change = &mut changes[at];
        // A package of the same repository imports itself.
        if graph.module_name(file).split('.').next() == Some(&change.package.replace('-', "_")) {
            continue;
        }
        if change.importers.is_empty()
            && graph.file(file).is_test_code
            && change.group == DependencyGroup::Unknown
        {
            change.group = DependencyGroup::Development;
        }
        change.importers.push(graph.path(file).clone());
    }
    changes.iter_mut().for_each(|change| change.importers.dedup());
}

fn missing_from<'a>(these: &[&Requirement], those: &[&'a Requirement]) -> Vec<&'a Requirement> {
    let is_kept = |it: &Requirement| {
        these.iter().any(|other| other.group == it.group && bounds(other).eq(bounds(it)))
    };
    those.iter().copied().filter(|it| !is_kept(it)).collect()
}

/// `>=8.0.0` is `>=8`, but `~=8.0` is not `~=8.0.0`.
fn bounds(requirement: &Requirement) -> impl Iterator<Item = &str> {
    let all = requirement.version.split(',').map(str::trim);
    all.map(|it| if it.starts_with(['<', '>']) { it.trim_end_matches(".0") } else { it })
}

fn versions(requirements: &[&Requirement]) -> Option<String> {
    let distinct: BTreeSet<&str> = requirements.iter().map(|it| it.version.as_str()).collect();
    (!distinct.is_empty()).then(|| Vec::from_iter(distinct).join(" or "))
}
