//! The packages that a project file, a list of requirements or a lock file names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::config::{self, ConfigNode};
use super::kinds::{is_lock_file, is_requirements};
use super::lock::{Group, is_local, name_of, needs};
use crate::adjacency::breadth_first;
use crate::packet::DependencyGroup::{self, Development, Runtime, Unknown};
use crate::path::RepoPath;
use crate::text::{decode, is_among};

pub struct Requirement {
    /// Normalised as package indexes do.
    pub package: String,
    /// A version or a specifier; `*` for any.
    pub version: String,
    pub group: DependencyGroup,
    pub line: u32,
}

impl Requirement {
    /// The first two numbers of the oldest version that it allows.
    pub fn least_version(&self) -> Option<(u32, u32)> {
        let bound = self.version.split(',').find(|it| !it.starts_with(['<', '!']))?;
        let mut numbers = bound.trim_start_matches(['>', '=', '~', '^']).split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)))
    }
}

/// Gives `None` for a file that cannot be parsed, and nothing for one of another kind.
pub fn requirements(path: &RepoPath, bytes: &[u8]) -> Option<Vec<Requirement>> {
    let parsed = || config::parse(path, bytes).ok();
    Some(match path.file_name() {
        "pyproject.toml" => pyproject(&parsed()?),
        "setup.cfg" => {
            let file = parsed()?;
            setuptools(file.get("options"), file.get("options.extras_require"))
        }
        "setup.py" => {
            let arguments = parsed()?;
            setuptools(&arguments, arguments.get("extras_require"))
        }
        "Pipfile" => {
            let file = parsed()?;
            keyed(file.get("packages"), Runtime)
                .chain(keyed(file.get("dev-packages"), Development))
                .collect()
        }
        "Pipfile.lock" => pipenv_lock(&decode(bytes))?,
        "pixi.lock" => Vec::new(),
        name if is_requirements(path)
            || (is_lock_file(path) && name.starts_with("requirements")) =>
        {
            listed(&ConfigNode::text(1, decode(bytes)), group_of_file(path)).collect()
        }
        _ if is_lock_file(path) => lock(&parsed()?),
        _ => Vec::new(),
    })
}

fn pyproject(file: &ConfigNode) -> Vec<Requirement> {
    let (tool, poetry) = (file.get("tool"), file.at("tool.poetry"));
    let mut found = Vec::new();
    // A hook of Hatch's may have them in the project's place.
    let hooks = tool.at("hatch.metadata.hooks").entries().map(|(_, hook)| hook);
    for table in [file.get("project")].into_iter().chain(hooks) {
        found.extend(listed(table.get("dependencies"), Runtime));
        for (extra, list) in table.get("optional-dependencies").entries() {
            found.extend(listed(list, group_of_extra(extra)));
        }
    }
    let groups =
        file.get("dependency-groups").entries().chain(tool.at("pdm.dev-dependencies").entries());
    let environments = tool.at("hatch.envs").entries().map(|(_, it)| it.get("dependencies"));
    let others = [tool.at("uv.dev-dependencies"), file.at("build-system.requires")];
    for list in groups.map(|(_, list)| list).chain(environments).chain(others) {
        found.extend(listed(list, Development));
    }
    found.extend(keyed(poetry.get("dependencies"), Runtime));
    found.extend(keyed(poetry.get("dev-dependencies"), Development));
    for (name, group) in poetry.get("group").entries() {
        found.extend(keyed(
            group.get("dependencies"),
            if name == "main" { Runtime } else { Development },
        ));
    }
    let python = file.at("project.requires-python");
    found.extend(
        python.as_str().map(|version| requirement("python", version, Runtime, python.line)),
    );
    found
}

fn setuptools(options: &ConfigNode, extras: &ConfigNode) -> Vec<Requirement> {
    let extras = extras.entries().flat_map(|(extra, list)| listed(list, group_of_extra(extra)));
    let tests = listed(options.get("tests_require"), Development);
    listed(options.get("install_requires"), Runtime).chain(tests).chain(extras).collect()
}

/// The lock files of uv, Poetry and PDM, and `pylock.toml`.
fn lock(file: &ConfigNode) -> Vec<Requirement> {
    let packages: Vec<&ConfigNode> =
        file.get("package").items().iter().chain(file.get("packages").items()).collect();
    let at_runtime = needed_at_runtime(&packages);
    let locked = packages.iter().filter(|package| !is_local(package)).filter_map(|package| {
        let name = package.get("name").as_str()?;
        let mut groups =
            package.get("groups").lines().chain(package.get("category").lines()).peekable();
        let marker = package.get("marker").as_str().unwrap_or_default();
        let group = match (groups.peek().is_some(), &at_runtime) {
            (true, _) if groups.any(|(_, group)| matches!(group, "main" | "default")) => Runtime,
            (false, Some(needed)) if needed.contains(name) => Runtime,
            (true, _) | (false, Some(_)) => Development,
            (false, None)
                if marker.contains("dependency_groups") && !marker.contains("default") =>
            {
                Development
            }
            (false, None) => Unknown,
        };
        // A dependency on a branch can move while its version stays.
        let commits = ["source.resolved_reference", "source.git", "revision", "vcs.commit-id"];
        let commit = commits.iter().find_map(|key| package.at(key).as_str()?.rsplit('#').next());
        let commit = commit.map(|id| format!("@{id:.12}")).unwrap_or_default();
        let version = package.get("version");
        let line = if version.exists() { version.line } else { package.line };
        Some(requirement(
            name,
            &format!("{}{commit}", version.as_str().unwrap_or_default()),
            group,
            line,
        ))
    });
    locked.collect()
}

/// uv records no groups, but what the project's own packages depend on.
fn needed_at_runtime<'a>(packages: &[&'a ConfigNode]) -> Option<FxHashSet<&'a str>> {
    let mut by_name: FxHashMap<&str, Vec<&ConfigNode>> = FxHashMap::default();
    for package in packages {
        by_name.entry(package.get("name").as_str()?).or_default().push(package);
    }
    let own = packages.iter().filter(|it| is_local(it) && it.get("source").exists());
    let is_shipped = |group: &Group<'_>| match group {
        Group::Main => true,
        Group::Extra(extra) => group_of_extra(extra) == Runtime,
        Group::Development(_) => false,
    };
    let needed_by = |name| {
        let needed = by_name.get(name).into_iter().flatten().copied().flat_map(needs);
        needed.filter(|(group, _)| is_shipped(group)).map(|(_, it)| name_of(it))
    };
    let needed: FxHashSet<&str> = breadth_first(own.map(|it| name_of(it)), needed_by).collect();
    (!needed.is_empty()).then_some(needed)
}

fn pipenv_lock(text: &str) -> Option<Vec<Requirement>> {
    let file: serde_json::Value = serde_json::from_str(text).ok()?;
    let openings = (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| Some((text.trim().strip_suffix(": {")?, line)));
    let lines: FxHashMap<&str, u32> =
        openings.map(|(key, line)| (key.trim_matches('"'), line)).collect();
    let mut found = Vec::new();
    for (section, packages) in file.as_object()?.iter().filter(|(section, _)| *section != "_meta") {
        let group = if section == "default" { Runtime } else { Development };
        for (name, package) in packages.as_object().into_iter().flatten() {
            let version = ["version", "ref"].iter().find_map(|key| package.get(key)?.as_str());
            let line = lines.get(name.as_str()).copied().unwrap_or(1);
            found.push(requirement(name, version.unwrap_or_default(), group, line));
        }
    }
    Some(found)
}

/// `name = "^1.2"` and `name = {version = "^1.2"}`, as Poetry and Pipenv write them.
fn keyed(table: &ConfigNode, group: DependencyGroup) -> impl Iterator<Item = Requirement> {
    table.entries().flat_map(move |(name, choices)| {
        choices.items().iter().map(move |choice| {
            let keys = ["version", "rev", "tag", "ref", "branch", "url", "git", "path"];
            let version =
                choice.as_str().or_else(|| keys.iter().find_map(|key| choice.get(key).as_str()));
            requirement(name, version.unwrap_or_default(), group, choice.line)
        })
    })
}

/// Lines such as `name[extra] >=1.2 ; marker`.
pub(super) fn listed(
    list: &ConfigNode,
    group: DependencyGroup,
) -> impl Iterator<Item = Requirement> {
    list.lines().filter_map(move |(line, text)| {
        let text = [" #", "\t#", ";", " --", "\\"]
            .iter()
            .fold(text, |text, end| text.split(end).next().unwrap_or(text));
        if let Some((url, name)) = text.split_once("#egg=").filter(|_| !text.starts_with('#')) {
            let name = name.split(['&', '[']).next()?.trim();
            return Some(requirement(name, url.rsplit(' ').next()?, group, line));
        }
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        let rest = rest.trim_start();
        let rest = rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1);
        let version = rest.trim_matches([' ', '\t', '(', ')']);
        let is_requirement = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && (version.is_empty() || version.starts_with(['<', '>', '=', '!', '~', '@']));
        is_requirement.then(|| requirement(name, version.trim_start_matches('@'), group, line))
    })
}

fn requirement(name: &str, version: &str, group: DependencyGroup, line: u32) -> Requirement {
    let version: String = version.split_whitespace().collect();
    let version = match version.split_once("://") {
        // A packet may be published, and a URL may hold a password.
        Some((scheme, rest)) => {
            let host =
                rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
            format!("{scheme}://{}", rest[host..].split('?').next().unwrap_or_default())
        }
        None if version.is_empty() => "*".to_owned(),
        None if version.contains(',') => version,
        None => version.trim_start_matches('=').to_owned(),
    };
    Requirement { package: normalised(name), version, group, line }
}

/// A package's name as indexes spell it.
pub fn normalised(name: &str) -> String {
    Vec::from_iter(name.split(['-', '_', '.']).filter(|it| !it.is_empty())).join("-").to_lowercase()
}

pub(super) fn group_of_extra(name: &str) -> DependencyGroup {
    const WORDS: &str = "dev devel develop development test tests testing doc docs lint linting \
        typing mypy ci coverage local build release";
    let is_for_developers = name.split(['-', '_', '.', '/']).any(|word| is_among(WORDS, word));
    if is_for_developers { Development } else { Runtime }
}

fn group_of_file(path: &RepoPath) -> DependencyGroup {
    const WORDS: &[&str] = &["requirements", "base", "common", "prod", "production", "main", "all"];
    let stem = path.file_name().split('.').next().unwrap_or_default();
    match group_of_extra(path) {
        Runtime if !stem.split(['-', '_']).all(|word| WORDS.contains(&word)) => Unknown,
        group => group,
    }
}
