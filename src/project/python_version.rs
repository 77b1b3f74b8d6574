//! The oldest Python that a file is meant to run on.

use std::sync::LazyLock;

use regex::Regex;

use super::config;
use crate::path::RepoPath;
use crate::text::decode;

/// The files and keys that say which versions a project supports.
const REQUIREMENTS: [(&str, &str); 7] = [
    ("pyproject.toml", "project.requires-python"),
    ("pyproject.toml", "tool.poetry.dependencies.python"),
    ("setup.cfg", "options.python_requires"),
    ("setup.py", "python_requires"),
    ("Pipfile", "requires.python_version"),
    ("pyproject.toml", "tool.pixi.dependencies.python"),
    ("pyproject.toml", "tool.ruff.target-version"),
];
/// The files that say which one version it is run with.
const PINS: [&str; 5] =
    [".python-version", ".tool-versions", "environment.yml", "Dockerfile", "Containerfile"];

/// `>=3.12`, `^3.14`, `3.14.1`, `py314`; not `<3.15` or `!=3.13`.
static LOWER_BOUND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[,|"'])[ >=~^]*(?:3\.|py3)(\d+)"#).expect("it is fixed"));
/// `3.14` on its own line, `FROM python:3.14-slim`, `python=3.14`.
static PINNED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?mi)(?:^|python(?:_version)?[-:=@> ]*)3\.(\d+)").expect("it is fixed")
});

/// The minor version, by a script's own metadata or else by the nearest folder that says. A pin
/// binds an application, but not the users of a library.
pub fn oldest_python<'b>(
    path: &RepoPath,
    is_library: bool,
    read: impl Fn(&RepoPath) -> Option<&'b [u8]>,
) -> Option<u32> {
    let least = |pattern: &Regex, text: &str| {
        pattern.captures_iter(text).filter_map(|it| it[1].parse::<u32>().ok()).min()
    };
    let in_folder = |folder: &str| {
        let file = |name: &str| RepoPath::new(folder)?.join(name);
        let required = REQUIREMENTS.iter().find_map(|(name, key)| {
            let path = file(name)?;
            least(&LOWER_BOUND, config::parse(&path, read(&path)?).ok()?.at(key).as_str()?)
        });
        let pinned = PINS.iter().filter_map(|it| least(&PINNED, &decode(read(&file(it)?)?))).min();
        if is_library { required.or(pinned) } else { required.max(pinned) }
    };
    let own = decode(read(path).unwrap_or_default());
    let stated =
        own.lines().find_map(|it| least(&LOWER_BOUND, it.strip_prefix("# requires-python")?));
    stated.or_else(|| path.ancestors().find_map(in_folder))
}
