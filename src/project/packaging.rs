//! What the build tools' settings say: where the packages are, and the entry points.

use super::EntryPoint;
use super::config::ConfigNode;
use super::folder::Folder;
use crate::packet::Location;
use crate::path::{RepoPath, folder_of};

/// Whether the folder's files describe something that is built or installed.
pub fn is_packaged(folder: &Folder) -> bool {
    let (pyproject, cfg) = (folder.file("pyproject.toml"), folder.file("setup.cfg"));
    ["project", "build-system", "tool.poetry", "tool.uv"]
        .iter()
        .any(|key| pyproject.at(key).exists())
        || ["metadata", "options"].iter().any(|section| cfg.get(section).exists())
        || folder.file("setup.py").exists()
}

/// Whether they say how to build a distribution.
pub fn is_built(folder: &Folder) -> bool {
    let pyproject = folder.file("pyproject.toml");
    pyproject.get("build-system").exists()
        || pyproject.at("tool.poetry").exists()
        || folder.file("setup.cfg").get("options").exists()
        || folder.file("setup.py").exists()
}

pub fn name(folder: &Folder) -> Option<&str> {
    let pyproject = folder.file("pyproject.toml");
    let places = [
        pyproject.at("project.name"),
        pyproject.at("tool.poetry.name"),
        folder.file("setup.cfg").at("metadata.name"),
        folder.file("setup.py").get("name"),
    ];
    places.into_iter().find_map(ConfigNode::as_str)
}

/// The folders that packages are declared to come from, each with the package that it is.
pub fn declared_roots(folder: &Folder) -> Vec<(RepoPath, String)> {
    let tool = folder.file("pyproject.toml").get("tool");
    let (cfg, script) = (folder.file("setup.cfg"), folder.file("setup.py"));
    let mut roots: Vec<(&str, &str)> = Vec::new();

    let plain = [
        tool.at("setuptools.packages.find.where"),
        tool.at("pdm.build.package-dir"),
        tool.at("maturin.python-source"),
        tool.at("uv.build-backend.module-root"),
        cfg.get("options.packages.find").get("where"),
        script.at("packages.where"),
    ];
    roots.extend(plain.into_iter().flat_map(strings).map(|path| (path, "")));
    for table in [tool.at("setuptools.package-dir"), script.get("package_dir")] {
        roots.extend(table.entries().filter_map(|(package, path)| Some((path.as_str()?, package))));
    }
    let pairs = strings(cfg.at("options.package_dir")).flat_map(|line| line.split(','));
    roots.extend(
        pairs.filter_map(|pair| pair.split_once('=')).map(|(package, path)| (path, package)),
    );
    for package in tool.at("poetry.packages").items() {
        let [from, to] = ["from", "to"].map(|key| package.get(key).as_str().unwrap_or_default());
        roots.push((from, to));
    }
    roots.extend(strings(tool.at("scikit-build.wheel.packages")).map(|path| (parent(path), "")));
    for hatch in [tool.at("hatch.build"), folder.file("hatch.toml").get("build")] {
        for build in [hatch, hatch.at("targets.wheel")] {
            let sources = build.get("sources");
            roots.extend(strings(build.get("packages")).map(|path| (parent(path), "")));
            roots.extend(
                strings(sources).chain(strings(build.get("dev-mode-dirs"))).map(|path| (path, "")),
            );
            roots.extend(sources.entries().filter_map(|(path, to)| Some((path, to.as_str()?))));
        }
    }

    let resolve = |(path, package): (&str, &str)| {
        let path = folder.path.join(path.trim().trim_start_matches('/'))?;
        let package = package.trim().trim_matches('/').replace('.', "/");
        // `shop = "lib/shop"` says no more than that `lib` is a root.
        Some(match path.strip_suffix(&package).and_then(|above| above.strip_suffix('/')) {
            Some(above) if path != folder.path => (RepoPath::new(above)?, String::new()),
            _ if *path == package => (RepoPath::root(), String::new()),
            _ => (path, package.replace('/', ".")),
        })
    };
    roots.into_iter().filter_map(resolve).collect()
}

/// The modules and packages that are listed one by one, or hold an entry point.
pub fn named_modules(folder: &Folder) -> Vec<String> {
    let tool = folder.file("pyproject.toml").get("tool");
    let (cfg, script) = (folder.file("setup.cfg").get("options"), folder.file("setup.py"));
    let lists = [
        tool.at("setuptools.py-modules"),
        tool.at("setuptools.packages"),
        cfg.get("py_modules"),
        cfg.get("packages"),
        script.get("py_modules"),
        script.get("packages"),
    ];
    let listed = lists.into_iter().flat_map(strings).flat_map(|it| it.split(','));
    let included =
        tool.at("poetry.packages").items().iter().filter_map(|it| it.get("include").as_str());
    let served = entry_points(folder).into_iter().map(|it| it.module);
    listed.chain(included).map(|it| it.trim().to_owned()).chain(served).collect()
}

/// Patterns for the folders of workspace members and of dependencies that are given by path.
pub fn members(folder: &Folder) -> Vec<RepoPath> {
    let tool = folder.file("pyproject.toml").get("tool");
    let groups = tool.at("poetry.group").entries().map(|(_, group)| group.get("dependencies"));
    let tables = [tool.at("uv.sources"), tool.at("poetry.dependencies")].into_iter().chain(groups);
    let by_path =
        tables.flat_map(ConfigNode::entries).filter_map(|(_, source)| source.get("path").as_str());
    let listed = strings(tool.at("uv.workspace.members"));
    listed.chain(by_path).filter_map(|path| folder.path.join(path)).collect()
}

pub fn entry_points(folder: &Folder) -> Vec<EntryPoint> {
    let pyproject = folder.file("pyproject.toml");
    let mut groups: Vec<(&str, &str, &ConfigNode)> = [
        ("console_scripts", "project.scripts"),
        ("gui_scripts", "project.gui-scripts"),
        ("console_scripts", "tool.poetry.scripts"),
        ("console_scripts", "tool.flit.scripts"),
    ]
    .map(|(group, key)| ("pyproject.toml", group, pyproject.at(key)))
    .into();
    let script = folder.file("setup.py").get("entry_points");
    let tables = [
        ("pyproject.toml", pyproject.at("project.entry-points")),
        ("pyproject.toml", pyproject.at("tool.poetry.plugins")),
        ("pyproject.toml", pyproject.at("tool.flit.entrypoints")),
        ("setup.cfg", folder.file("setup.cfg").get("options.entry_points")),
        // pbr's spelling
        ("setup.cfg", folder.file("setup.cfg").get("entry_points")),
        ("setup.py", script),
    ];
    for (file, table) in tables {
        groups.extend(table.entries().map(|(group, entries)| (file, group, entries)));
    }
    // `setup()` also takes one string, with the groups as its sections.
    groups.extend(script.as_str().map(|_| ("setup.py", "", script)));

    let mut found = Vec::new();
    for (file, mut group, entries) in groups {
        let Some(path) = folder.path.join(file) else { continue };
        for (name, target) in entries.entries() {
            let forms = [target, target.get("callable"), target.get("reference")];
            let text = forms.into_iter().find_map(ConfigNode::as_str);
            if let Some(text) = text.filter(|_| target.get("type").as_str() != Some("file")) {
                found.extend(entry_point(group, name, text, Location::new(&path, target.line)));
            }
        }
        for (line, text) in entries.lines() {
            if let Some(section) = text.strip_prefix('[') {
                group = section.trim_end_matches(']');
            } else if let Some((name, target)) = text.split_once('=') {
                found.extend(entry_point(group, name, target, Location::new(&path, line)));
            }
        }
    }
    found
}

fn entry_point(group: &str, name: &str, target: &str, at: Location) -> Option<EntryPoint> {
    let target = target.split(['[', '#']).next()?;
    let (module, attribute) = target.split_once(':').unwrap_or((target, ""));
    let is_dotted = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    let [group, name, module, attribute] =
        [group, name, module, attribute].map(|it| it.trim().to_owned());
    (!module.is_empty() && is_dotted(&module) && is_dotted(&attribute)).then_some(EntryPoint {
        group,
        name,
        module,
        attribute,
        at,
    })
}

fn strings(node: &ConfigNode) -> impl Iterator<Item = &str> {
    node.lines().map(|(_, text)| text)
}

fn parent(path: &str) -> &str {
    folder_of(path.trim_end_matches('/'))
}
