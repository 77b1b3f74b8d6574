//! How the installed versions stand to the dependencies that a change moves.

use std::collections::BTreeMap;

use pep440_rs::{Version, VersionSpecifiers};

use crate::packet::{DependencyChange, DependencyGroup, WrongVersion};
use crate::runtime::Installed;

/// A dependency that the change moves, and that the tests imported.
pub struct Moved<'a> {
    pub package: &'a str,
    pub version: &'a str,
    pub fits_base: bool,
}

impl Moved<'_> {
    pub fn provides(&self, module: &str) -> bool {
        module.split('.').next() == Some(&self.package.replace('-', "_"))
    }
}

/// The packages whose versions a run is to report.
pub fn wanted(changes: &[DependencyChange]) -> Vec<String> {
    let required = changes.iter().filter(|it| it.new.is_some() && it.package != "python");
    let mut packages = Vec::from_iter(required.map(|it| it.package.clone()));
    packages.sort();
    packages.dedup();
    packages
}

/// Those that the base does not allow come first.
pub fn moved<'a>(
    changes: &'a [DependencyChange],
    installed: &'a BTreeMap<String, Installed>,
) -> Vec<Moved<'a>> {
    let moved = changes.iter().filter_map(|change| {
        let version =
            installed.get(&change.package).filter(|it| it.is_imported)?.version.as_deref()?;
        let fits_base = fits(version, change.old.as_deref()?) != Some(false);
        let is_new = fits(version, change.new.as_deref()?) != Some(false);
        is_new.then_some(Moved { package: &change.package, version, fits_base })
    });
    let mut moved = Vec::from_iter(moved);
    moved.sort_by_key(|it| it.fits_base);
    moved
}

pub fn wrong(
    changes: &[DependencyChange],
    installed: &BTreeMap<String, Installed>,
) -> Vec<WrongVersion> {
    let wrong = changes.iter().filter_map(|change| {
        let (required, found) = (change.new.clone()?, installed.get(&change.package)?);
        let is_wrong = match &found.version {
            Some(version) => found.is_imported && fits(version, &required) == Some(false),
            // A lock file also names what only other platforms need.
            None => change.group == DependencyGroup::Runtime && !change.importers.is_empty(),
        };
        is_wrong.then(|| WrongVersion {
            package: change.package.clone(),
            required,
            installed: found.version.clone(),
        })
    });
    let mut wrong = Vec::from_iter(wrong);
    wrong.sort_by(|a, b| a.package.cmp(&b.package));
    wrong.dedup_by(|a, b| a.package == b.package);
    wrong
}

/// `required` is as a [`DependencyChange`] has it. A URL or a commit gives no answer.
fn fits(version: &str, required: &str) -> Option<bool> {
    let version: Version = version.parse().ok()?;
    let fits_choice = |choice: &str| {
        let clauses: Option<Vec<_>> =
            choice.split(',').filter(|it| *it != "*").map(standard).collect();
        Some(clauses?.join(",").parse::<VersionSpecifiers>().ok()?.contains(&version))
    };
    let choices = required.split(" or ").flat_map(|it| it.split("||"));
    Some(choices.map(fits_choice).collect::<Option<Vec<_>>>()?.contains(&true))
}

/// A bare version, or Poetry's `^1.2` or `~1.2`, in the terms of PEP 440.
fn standard(clause: &str) -> Option<String> {
    let range = |lowest: &str, fixed: fn(&[u64]) -> usize| {
        let release = lowest.parse::<Version>().ok()?.release().to_vec();
        let prefix = Vec::from_iter(release.iter().take(fixed(&release)).map(u64::to_string));
        Some(format!(">={lowest},=={}.*", prefix.join(".")))
    };
    match clause.split_at_checked(1)? {
        ("^", lowest) => range(lowest, |it| it.iter().take_while(|part| **part == 0).count() + 1),
        ("~", lowest) if !lowest.starts_with('=') => range(lowest, |_| 2),
        _ if clause.starts_with(|c: char| c.is_ascii_digit()) => Some(format!("=={clause}")),
        _ => Some(clause.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn every_way_of_writing_a_requirement_is_read() {
        let fitting =
            ["*", "1.6", "1.6.*", ">=1,<2", "~=1.5", "^1.2", "~1.6", "1.0 or 1.6.0", "^0.9||^1"];
        assert_eq!(fitting.map(|it| fits("1.6.0", it)), [Some(true); 9]);
        let others = ["1.5", ">=99", "^0.9", "^2", "~1.5", "!=1.6.0"];
        assert_eq!(others.map(|it| fits("1.6.0", it)), [Some(false); 6]);
        assert_eq!(
            ["1.6.0@3f2a9c", "https://example.org/a.whl"].map(|it| fits("1.6.0", it)),
            [None; 2]
        );
    }
}
