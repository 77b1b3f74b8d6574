//! What a clean install of a project has: what it declares for run time, and what that brings.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{self, ConfigNode};
use super::distributions::{is_often_needed, may_provide, needs, provides};
use super::kinds::{LOCKS, is_requirements};
use super::lock::{self, Group, name_of};
use super::manifests::{Requirement, listed, normalised, requirements};
use crate::adjacency::breadth_first;
use crate::packet::DependencyGroup::{Development, Runtime, Unknown};
use crate::path::RepoPath;
use crate::text::decode;

const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"];

/// The captured files on one side of a change, other than Python modules.
pub type Files<'f> = BTreeMap<&'f RepoPath, &'f [u8]>;

pub struct Install {
    /// The project's own name, if it has one.
    pub name: Option<String>,
    /// Each with the file that declares it.
    declared: Vec<(RepoPath, Requirement)>,
    packages: BTreeSet<String>,
    /// What some package needs is not known.
    is_partial: bool,
}

/// The nearest folder above `path` that declares dependencies.
pub fn project_of(files: &Files<'_>, path: &RepoPath) -> Option<RepoPath> {
    let declares = |folder: &RepoPath| {
        manifests(files, folder).any(|(path, bytes)| declares_run_time(path, bytes))
    };
    path.ancestors().filter_map(RepoPath::new).find(declares)
}

fn manifests<'f>(
    files: &Files<'f>,
    folder: &RepoPath,
) -> impl Iterator<Item = (&'f RepoPath, &'f [u8])> {
    let is_own = move |path: &RepoPath| match path.relative_to(folder).map(|it| it.split_once('/'))
    {
        Some(None) => MANIFESTS.contains(&path.file_name()) || is_requirements(path),
        Some(Some((first, _))) => first.starts_with("req") && is_requirements(path),
        None => false,
    };
    files.iter().map(|(path, bytes)| (*path, *bytes)).filter(move |(path, _)| is_own(path))
}

/// Whether the file lists what the project needs to run, even if that is nothing.
fn declares_run_time(path: &RepoPath, bytes: &[u8]) -> bool {
    let file = || config::parse(path, bytes).unwrap_or_default();
    match path.file_name() {
        "pyproject.toml" => {
            let file = file();
            file.at("project.dependencies").exists()
                || file.at("tool.poetry.dependencies").exists()
                || file.get("build-system").exists() && file.at("project.name").exists()
        }
        "setup.py" => file().get("install_requires").exists(),
        "setup.cfg" => file().at("options.install_requires").exists(),
        "Pipfile" => true,
        _ => requirements(path, bytes).into_iter().flatten().any(|it| it.group == Runtime),
    }
}

impl Install {
    /// Absent if some of what the project declares is computed, or cannot be read.
    pub fn of(files: &Files<'_>, folder: &RepoPath) -> Option<Self> {
        let (mut name, mut declared, mut has_extras) = (None, Vec::new(), false);
        for (path, bytes) in manifests(files, folder) {
            let text = decode(bytes).to_lowercase();
            let own = requirements(path, bytes)?;
            let file = if is_requirements(path) {
                ConfigNode::default()
            } else {
                config::parse(path, bytes).ok()?
            };
            let is_dynamic = file.at("project.dynamic").lines().any(|(_, it)| it == "dependencies");
            let is_computed =
                path.file_name() == "setup.py" && text.contains("_require") && own.is_empty()
                    || is_dynamic
                        && own.iter().all(|it| it.group == Development || it.package == "python");
            let has_unnamed = is_requirements(path)
                && text.lines().any(|it| it.starts_with("git+") || it.starts_with("http"));
            (!is_computed && !has_unnamed).then_some(())?;
            name = name.or(file.at("project.name").as_str().map(normalised));
            has_extras |= own
                .iter()
                .any(|it| it.group != Development && text.contains(&format!("{}[", it.package)));
            declared.extend(
                own.into_iter().filter(|it| it.package != "python").map(|it| (path.clone(), it)),
            );
        }
        let locked = locked(files, folder);
        let mut is_partial = has_extras && locked.is_empty();
        let needed_by = |package: &str| match (locked.get(package), needs(package)) {
            (Some(needed), _) => needed.iter().map(String::as_str).collect(),
            (None, Some(needed)) => needed,
            (None, None) => {
                is_partial = true;
                Vec::new()
            }
        };
        let own =
            declared.iter().filter(|(_, it)| it.group != Development).map(|(_, it)| &*it.package);
        let packages = breadth_first(own, needed_by).map(str::to_owned).collect();
        Some(Self { name, declared, packages, is_partial })
    }

    pub fn has(&self, package: &str) -> bool {
        self.packages.contains(package)
    }

    /// Whether `import module` may work.
    pub fn may_import(&self, module: &str) -> bool {
        self.packages.iter().any(|it| may_provide(it, module))
            || self.is_partial && is_often_needed(module)
            // Nearly everything needs it.
            || module == "typing_extensions" && !self.packages.is_empty()
    }

    /// The packages that it declares for run time, and `other` does not.
    pub fn added_since<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s str> {
        let own = self.declared.iter().map(|(_, it)| it).filter(|it| it.group != Development);
        own.map(|it| &*it.package).filter(|it| !other.has(it))
    }

    /// Where it names a package for `module`, in whichever group.
    pub fn declaration(&self, module: &str) -> Option<&(RepoPath, Requirement)> {
        self.declared.iter().find(|(_, it)| provides(&it.package, module))
    }
}

/// By package: what the nearest lock file says that it needs. Empty if there is none.
fn locked(files: &Files<'_>, folder: &RepoPath) -> BTreeMap<String, Vec<String>> {
    let folders = [folder.as_str()].into_iter().chain(folder.ancestors()).filter_map(RepoPath::new);
    let mut paths =
        folders.flat_map(|folder| LOCKS.into_iter().filter_map(move |it| folder.join(it)));
    let file = paths.find_map(|it| config::parse(&it, files.get(&it)?).ok()).unwrap_or_default();
    let mut all: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in file.get("package").items() {
        let list = package.get("dependencies");
        // uv has tables, Poetry keys, and PDM requirements.
        let of_uv =
            lock::needs(package).filter(|(group, _)| !matches!(group, Group::Development(_)));
        let names =
            of_uv.map(|(_, it)| name_of(it)).chain(list.entries().map(|it| it.0)).map(normalised);
        let names = names.chain(listed(list, Unknown).map(|it| it.package));
        all.entry(normalised(name_of(package)))
            .or_default()
            .extend(names.filter(|it| !it.is_empty()));
    }
    all
}
