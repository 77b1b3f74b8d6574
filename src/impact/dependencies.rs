//! The files that use a third-party package.

use rustc_hash::FxHashMap;

use crate::path::RepoPath;
use crate::project::ChangedPackages;
use crate::project::distributions::import_names;
use crate::python::{Binds, Expr};
use crate::semantic::{FileId, Graph, is_stdlib};

/// A module that may load a package which `manifest` changes.
pub struct PackageUser {
    pub file: FileId,
    pub package: String,
    pub manifest: RepoPath,
}

/// The modules that import a changed package, have its name in a string as a command or a setting
/// does, or belong to a project that depends on it.
pub fn users(
    graph: &Graph<'_>,
    manifest: &RepoPath,
    changed: &ChangedPackages,
) -> Vec<PackageUser> {
    let packages = Vec::from_iter(changed.packages.iter().map(String::as_str));
    let mut users = importers(graph, &packages);
    let names: FxHashMap<String, usize> = (packages.iter().zip(0..))
        .flat_map(|(it, at)| {
            import_names(it).into_iter().chain([it.to_string()]).map(move |name| (name, at))
        })
        .collect();
    let naming = graph.map_files(|file| {
        let facts = graph.facts(file);
        let strings = facts.exprs.iter().filter_map(|it| match it {
            Expr::Str(text) => Some(facts.name(*text)),
            _ => None,
        });
        let mut words = strings.flat_map(str::split_whitespace);
        words
            .find_map(|word| Some((*names.get(word.rsplit('/').next()?.split('.').next()?)?, file)))
    });
    users.extend(naming.into_iter().flatten());
    let members = changed.members.iter().flat_map(|(folder, package)| {
        graph.files_under(folder).map(move |file| (package.as_str(), file))
    });
    let user = |(package, file): (&str, FileId)| PackageUser {
        file,
        package: package.to_owned(),
        manifest: manifest.clone(),
    };
    users.into_iter().map(|(at, file)| (packages[at], file)).chain(members).map(user).collect()
}

/// Each import of one of `packages`, as the package's place and the file, in the order of the files.
pub fn importers(graph: &Graph<'_>, packages: &[&str]) -> Vec<(usize, FileId)> {
    let mut by_top_name: FxHashMap<String, Vec<(String, usize)>> = FxHashMap::default();
    for (at, package) in packages.iter().enumerate() {
        for name in import_names(package) {
            let top = name.split('.').next().unwrap_or_default().to_owned();
            // `importlib-metadata` does not provide `importlib.metadata`.
            if top == name || !is_stdlib(&top) {
                by_top_name.entry(top).or_default().push((name + ".", at));
            }
        }
    }
    let (mut top, mut found) = (String::new(), Vec::new());
    for file in graph.file_ids().filter(|_| !packages.is_empty()) {
        let facts = graph.facts(file);
        for import in facts.imports.iter().filter(|import| import.level == 0) {
            let module = facts.name(import.module);
            module.split('.').next().unwrap_or_default().clone_into(&mut top);
            top.make_ascii_lowercase();
            for (name, at) in by_top_name.get(&top).into_iter().flatten() {
                let member =
                    if let Binds::Member(name) = import.binds { facts.name(name) } else { "" };
                if format!("{module}.{member}.").to_lowercase().starts_with(name) {
                    found.push((*at, file));
                }
            }
        }
    }
    found
}
