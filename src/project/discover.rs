//! From project files to import roots, entry points and suites.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::folder::Folder;
use super::roles::FolderRole;
use super::tree::Tree;
use super::{ImportRoot, Project, Suite, audience, dependency_lists, packaging, suite};
use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;
use crate::settings::{ProjectKind, Settings};

impl Project {
    /// `files` holds the bytes of every input, and `listing` names every file in the tree, sorted.
    pub fn discover(
        settings: &Settings,
        listing: &[RepoPath],
        files: &BTreeMap<&RepoPath, &[u8]>,
    ) -> Self {
        let tree = Tree(listing);
        let folders = Folder::all(files);
        let members: FxHashSet<RepoPath> = (folders.iter())
            .filter(|folder| FolderRole::of(&folder.path) == FolderRole::Member)
            .flat_map(packaging::members)
            .flat_map(|pattern| tree.expand(&pattern))
            .collect();

        let mut project = Self::default();
        let mut sample_entry_points = Vec::new();
        for folder in &folders {
            let role = if members.contains(&folder.path) {
                FolderRole::Member
            } else {
                FolderRole::of(&folder.path)
            };
            let is_project = folder.path.is_empty()
                || packaging::is_packaged(folder)
                || (folder.is_application && !tree.is_package(&folder.path));
            if is_project {
                project.roots.extend(roots_of(folder, role, tree));
                let is_application = match settings.project_kind {
                    Some(kind) => kind == ProjectKind::Application,
                    None => audience::is_application(folder, tree),
                };
                project.applications.push((folder.path.clone(), is_application));
                let is_left_to_us = !is_application && settings.source_roots.is_none();
                let shipped = shipped(folder, tree).filter(|_| is_left_to_us);
                project.shipped.extend(shipped.map(|it| (folder.path.clone(), it)));
            }
            match role {
                FolderRole::Member => {
                    project.entry_points.extend(packaging::entry_points(folder));
                    project.gaps.extend(folder.gaps.iter().cloned());
                }
                FolderRole::Sample => sample_entry_points.extend(packaging::entry_points(folder)),
                FolderRole::Data => continue,
            }
            if folder.path.is_empty() || suite::configuration(folder).is_some() {
                project.suites.push(Suite::read(folder, &tree, files));
            } else if is_project {
                project.extend_suite(folder, role, tree);
            }
        }
        sample_entry_points.retain(|sample| {
            !project
                .entry_points
                .iter()
                .any(|own| (&own.group, &own.name) == (&sample.group, &sample.name))
        });
        project.entry_points.extend(sample_entry_points);
        project.entry_points.sort_by(|a, b| (&a.at, &a.name).cmp(&(&b.at, &b.name)));

        if let Some(configured) = &settings.source_roots {
            project.roots = configured_roots(configured, &project.roots, tree);
        }
        project.roots.sort();
        project.roots.dedup_by(|a, b| (&a.folder, &a.package) == (&b.folder, &b.package));
        project.test_roots = settings.test_roots.clone();
        project.gaps.extend(empty_roots(settings, tree));
        let unread = project.suites.iter().flat_map(|it| &it.option_files);
        let unread = unread.filter(|it| tree.has_file(it) && !files.contains_key(it));
        project.gaps.extend(unread.map(|path| {
            let reason = "holds options for pytest and was not read; put `options` in its name";
            Gap::standing(GapKind::NotScanned, path, reason)
        }));
        project.dependency_lists = dependency_lists::named(tree, files);
        project.survey_tests(tree, files);
        project
    }

    /// For a project that does not configure pytest. Folders come outermost first, so the suite
    /// above it is already there.
    fn extend_suite(&mut self, folder: &Folder, role: FolderRole, tree: Tree) {
        let above = self.suite_index(&folder.path);
        let above = &mut self.suites[above];
        if above.config.is_none() {
            // With no configuration anywhere, pytest is rooted where the project is.
            let is_root = folder.file("pyproject.toml").exists()
                || folder.file("setup.py").exists()
                || folder.path.join("manage.py").is_some_and(|file| tree.has_file(&file));
            if is_root {
                let mut suite = above.clone();
                suite.root = folder.path.clone();
                self.suites.push(suite);
            }
        } else if role == FolderRole::Member
            && !above.testpaths.is_empty()
            && !above.testpaths.iter().any(|path| path.is_under(&folder.path))
        {
            // `testpaths` does not apply when pytest is started in the member's folder.
            above.testpaths.push(folder.path.clone());
        }
    }
}

/// A mistyped root would otherwise put the real one outside the population without a word.
fn empty_roots<'a>(settings: &'a Settings, tree: Tree<'a>) -> impl Iterator<Item = Gap> {
    let configured = settings.source_roots.iter().chain(&settings.test_roots).flatten();
    configured.filter(move |root| !tree.has_python(root)).filter_map(|root| {
        let reason = format!("names the root `{root}`, which holds no Python file");
        Some(Gap::standing(GapKind::NotScanned, settings.file.as_ref()?, reason))
    })
}

fn roots_of(folder: &Folder, role: FolderRole, tree: Tree) -> Vec<ImportRoot> {
    let mut roots = packaging::declared_roots(folder);
    if roots.iter().all(|(root, _)| *root == folder.path) {
        roots.extend(conventional_roots(folder, tree).map(|root| (root, String::new())));
    }
    // Tests and scripts import each other from here, whatever is packaged.
    roots.push((folder.path.clone(), String::new()));
    roots.retain(|(root, _)| root.is_empty() || tree.has_python(root));
    let root = |(root, package)| ImportRoot {
        folder: root,
        package,
        project: folder.path.clone(),
        isolated: role != FolderRole::Member,
    };
    roots.into_iter().map(root).collect()
}

/// What a library ships: its `src`, or its folders if a package bears its name; and what its settings
/// name. Absent if nothing tells.
fn shipped(folder: &Folder, tree: Tree) -> Option<Vec<RepoPath>> {
    let declared = packaging::declared_roots(folder).into_iter().map(|it| it.0);
    let mut roots = Vec::from_iter(declared.chain(conventional_roots(folder, tree)));
    roots.retain(|root| tree.has_python(root));
    let name = import_name(folder).unwrap_or_default();
    let is_own = |it: &RepoPath| {
        (name == it.file_name() || name.ends_with(&format!("_{}", it.file_name())))
            && tree.is_package(it)
    };
    let code = tree.below(&folder.path).iter().filter(|it| it.ends_with(".py"));
    let mut names = Vec::from_iter(
        code.filter_map(|it| Some(it.relative_to(&folder.path)?.split_once('/')?.0)),
    );
    names.dedup();
    let below = Vec::from_iter(names.into_iter().filter_map(|it| folder.path.join(it)));
    if below.iter().any(is_own) && packaging::is_built(folder) {
        // `t/`, with tests that the runner is not told about, or `example/`.
        let is_aside = |path: &RepoPath| {
            let files = tree.below(path);
            let tests = files.iter().filter(|it| it.file_name().starts_with("test_")).count();
            FolderRole::of(path.file_name()) != FolderRole::Member || 2 * tests > files.len()
        };
        roots.retain(|root| *root != folder.path);
        roots.extend(below.into_iter().filter(|it| is_own(it) || !is_aside(it)));
    } else if roots.is_empty() || roots.contains(&folder.path) || below.iter().any(is_own) {
        return None;
    }
    for module in packaging::named_modules(folder) {
        let top = module.split('.').next().unwrap_or_default();
        roots.extend([top, &format!("{top}.py")].iter().filter_map(|it| folder.path.join(it)));
    }
    Some(roots)
}

fn import_name(folder: &Folder) -> Option<String> {
    packaging::name(folder).map(|name| name.to_lowercase().replace('-', "_"))
}

/// `src`, and the less usual names for it when they hold a package.
fn conventional_roots<'a>(folder: &'a Folder, tree: Tree<'a>) -> impl Iterator<Item = RepoPath> {
    let own_name = import_name(folder);
    ["src", "lib", "python"].into_iter().filter_map(move |name| {
        let root = folder.path.join(name)?;
        let mut packages = tree
            .top_level_names(&root)
            .filter(|name| root.join(name).is_some_and(|path| tree.is_package(&path)));
        let is_root = match tree.is_package(&root) {
            // Either it is imported as `src`, or its `__init__.py` is a stray.
            true => packages.any(|package| Some(package) == own_name.as_deref()),
            false => name == "src" || packages.next().is_some(),
        };
        drop(packages);
        is_root.then_some(root)
    })
}

/// The configured roots, and those discovered ones that contest none of their names.
fn configured_roots(
    configured: &[RepoPath],
    discovered: &[ImportRoot],
    tree: Tree,
) -> Vec<ImportRoot> {
    let taken: FxHashSet<&str> =
        configured.iter().flat_map(|root| tree.top_level_names(root)).collect();
    let own = configured.iter().map(|folder| {
        let known = discovered.iter().find(|root| root.folder == *folder);
        let project = known.map(|root| root.project.clone()).unwrap_or_default();
        ImportRoot { folder: folder.clone(), package: String::new(), project, isolated: false }
    });
    let contests = |root: &ImportRoot| {
        let is_taken =
            |name| taken.contains(name) && !matches!(name, "tests" | "conftest" | "setup");
        configured.contains(&root.folder)
            || (!root.isolated && tree.top_level_names(&root.folder).any(is_taken))
    };
    own.chain(discovered.iter().filter(|root| !contests(root)).cloned()).collect()
}
