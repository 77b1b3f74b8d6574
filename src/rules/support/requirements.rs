//! The packages that a change requires, beside those that its base did.

use crate::evidence::Evidence;
use crate::packet::Change;
use crate::project::manifests::{Requirement, requirements};

/// For each changed file that names packages: those at the base, and those now.
fn in_changed_files<'e>(
    Evidence { snapshot, changes, .. }: &'e Evidence<'_>,
) -> impl Iterator<Item = [Vec<Requirement>; 2]> + 'e {
    changes.iter().map(|Change { path, .. }| {
        snapshot
            .versions(path)
            .map(|bytes| requirements(path, bytes?))
            .map(Option::unwrap_or_default)
    })
}

pub fn drops_a_python(evidence: &Evidence<'_>) -> bool {
    in_changed_files(evidence).any(|sides| {
        let [old, new] =
            sides.map(|all| all.iter().find(|it| it.package == "python")?.least_version());
        old.is_some() && old < new
    })
}

pub fn adds_a_pytest_plugin(evidence: &Evidence<'_>) -> bool {
    in_changed_files(evidence).any(|[old, new]| {
        let mut plugins = new.iter().filter(|it| it.package.starts_with("pytest-"));
        plugins.any(|it| old.iter().all(|was| was.package != it.package))
    })
}
