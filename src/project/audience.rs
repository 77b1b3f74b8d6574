//! Whether a project is a library, which others import, or an application, which they only run.

use super::config::ConfigNode;
use super::folder::Folder;
use super::packaging;
use super::tree::Tree;

/// A project that depends on one of these is deployed.
const SERVERS: [&str; 7] =
    ["gunicorn", "uvicorn", "uwsgi", "hypercorn", "daphne", "waitress", "granian"];

/// In doubt it is a library.
pub fn is_application(folder: &Folder, tree: Tree) -> bool {
    let pyproject = folder.file("pyproject.toml");
    let (cfg, script) = (folder.file("setup.cfg"), folder.file("setup.py"));
    let has = |name: &str| folder.path.join(name).is_some_and(|path| tree.has_file(&path));
    let is_off = |key| pyproject.at(key).as_str() == Some("false");
    let classifiers = [
        pyproject.at("project.classifiers"),
        pyproject.at("tool.poetry.classifiers"),
        cfg.at("metadata.classifiers"),
        script.get("classifiers"),
    ];
    let is_classed = |words: &str| texts(&classifiers).any(|it| it.contains(words));
    let package = packaging::name(folder).unwrap_or_default().to_lowercase().replace('-', "_");
    let is_site = has("manage.py") && has(&format!("{package}/wsgi.py"));
    if is_site
        || is_off("tool.uv.package")
        || is_off("tool.poetry.package-mode")
        || is_off("tool.pdm.distribution")
    {
        return true;
    }
    if is_classed("Intended Audience :: Developers") || is_classed(":: Libraries") {
        return false;
    }
    let needs = [
        pyproject.at("project.dependencies"),
        cfg.at("options.install_requires"),
        script.get("install_requires"),
    ];
    let by_table = pyproject.at("tool.poetry.dependencies").entries().map(|(name, _)| name);
    let is_served = texts(&needs).chain(by_table).any(|requirement| {
        let name = requirement.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
        name.is_some_and(|name| SERVERS.iter().any(|server| server.eq_ignore_ascii_case(name)))
    });
    let is_only_run = match packaging::is_packaged(folder) {
        true => has("manage.py") || has("uv.lock"),
        false => folder.is_application,
    };
    let is_for_end_users = is_classed("Intended Audience") && has("manage.py");
    is_served
        || has("Procfile")
        || is_for_end_users
        || is_classed("Private ::")
        || (!packaging::is_built(folder) && is_only_run)
}

fn texts<'a>(lists: &'a [&'a ConfigNode]) -> impl Iterator<Item = &'a str> {
    lists.iter().flat_map(|list| list.lines()).map(|(_, text)| text)
}
