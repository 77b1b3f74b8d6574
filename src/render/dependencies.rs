//! Changes of dependencies, with the files that import them.

use std::cmp::Reverse;

use super::outline::{OutlineSection, Row};
use crate::packet::{DependencyChange, DependencyGroup, Impact, digest};
use crate::project::is_lock_file;
use crate::words::{some_names, some_of};

/// What the diff does not show is who imports a package. Tools and routine updates of a lock file
/// are left out.
pub fn depends(impact: &Impact) -> OutlineSection {
    let is_locked = |it: &DependencyChange| is_lock_file(&it.at.path);
    // Where a package is both declared and locked, the declaration is what a person wrote.
    let packages = digest::grouped(&impact.review.dependencies, |it| &it.package);
    let packages = packages.iter().filter_map(|(_, all)| all.iter().min_by_key(|it| is_locked(it)));
    let major = |version: &Option<String>| version.as_ref()?.split('.').next().map(str::to_owned);
    let mut packages = Vec::from_iter(packages.filter(|it| match it.importers.as_slice() {
        _ if it.group == DependencyGroup::Development => false,
        // The diff shows the import that a new dependency comes with.
        _ if it.old.is_none() => false,
        [] => it.new.is_none() && it.group == DependencyGroup::Runtime && !is_locked(it),
        _ => !is_locked(it) || major(&it.old) != major(&it.new),
    }));
    packages.sort_by_key(|it| (major(&it.old) == major(&it.new), Reverse(it.importers.len())));
    OutlineSection::sample(
        "Depends",
        "imported dependency",
        2,
        packages.into_iter().map(|it| row(it)).collect(),
    )
}

/// "`httpx` added at `>=0.27` and 2 more", of those that are not only for development.
pub fn in_short(impact: &Impact) -> Option<String> {
    let mut all = Vec::from_iter(&impact.review.dependencies);
    all.retain(|it| it.group != DependencyGroup::Development);
    all.sort_by_key(|it| (is_lock_file(&it.at.path), it.old.is_some()));
    let packages = digest::grouped(all, |it| &it.package);
    let said = packages.iter().map(|(package, all)| format!("`{package}` {}", happened(all[0])));
    (!packages.is_empty()).then(|| some_of(said, 1))
}

/// "newly depends on `httpx`", as a large diff hides it.
pub fn added(impact: &Impact) -> Option<String> {
    let all = impact.review.dependencies.iter().filter(|it| {
        it.old.is_none() && it.group != DependencyGroup::Development && !is_lock_file(&it.at.path)
    });
    let names = some_names(digest::grouped(all, |it| &it.package).into_iter().map(|it| it.0), 2);
    (!names.is_empty()).then(|| format!("newly depends on {names}"))
}

fn happened(dependency: &DependencyChange) -> String {
    let version = |version: &str| match version {
        "" => "any version".to_owned(),
        _ => format!("`{version}`"),
    };
    match (&dependency.old, &dependency.new) {
        (Some(old), Some(new)) if old == new => "moved to another group".to_owned(),
        (Some(old), Some(new)) => format!("from {} to {}", version(old), version(new)),
        (None, Some(new)) if is_lock_file(&dependency.at.path) => {
            format!("newly locked at {}", version(new))
        }
        (None, Some(new)) => format!("added at {}", version(new)),
        (Some(_), None) => "removed".to_owned(),
        (None, None) => "changed".to_owned(),
    }
}

pub fn row(dependency: &DependencyChange) -> Row {
    let happened = happened(dependency);
    let group = match dependency.group {
        DependencyGroup::Development => " (development)",
        DependencyGroup::Runtime | DependencyGroup::Unknown => "",
    };
    let importers = match dependency.importers.as_slice() {
        [] if dependency.new.is_none() => "; no import of it was found".to_owned(),
        [] => String::new(),
        all => format!(", imported by {}", some_names(all, 2)),
    };
    Row::says(format!("`{}` {happened}{group}{importers}", dependency.package)).at(&dependency.at)
}
