//! What a change to a file other than a Python module means, going by its name and its keys.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{self, ConfigNode, ConfigValue};
use super::kinds::{self, FileKind};
use super::lock::{ChangedPackages, Lock};
use super::manifests::{group_of_extra, listed, requirements};
use super::roles::{self, DOC_FOLDERS};
use super::{Project, dependency_lists, setup_script};
use crate::packet::DependencyGroup;
use crate::path::RepoPath;
use crate::text::{decode, is_among};

/// What the change can do to tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SuiteEffect {
    Nothing,
    /// It cannot be followed, but may matter to any test. The words follow the path.
    WholeSuite(String),
    /// It matters to the code that reads it.
    Data,
}

/// What the change is about, from the least to the most far-reaching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    /// The settings of linters, type checkers, coverage and caveat itself.
    Checkers,
    Ci,
    /// What only the documentation or the linters need installed.
    ToolDependencies,
    Data,
    Unparsed,
    Extension,
    Build,
    EntryPoints,
    Pytest,
    Dependencies,
}

impl Project {
    /// `old` is `None` without a base and for an added file, and `new` for a deleted one.
    pub fn effect(&self, path: &RepoPath, old: Option<&[u8]>, new: Option<&[u8]>) -> SuiteEffect {
        effect(self.concerns(path, old, new))
    }

    /// The packages that the change moves, if only some code can see that: they are tools,
    /// or only some members of a workspace need them.
    pub fn changed_packages(
        &self,
        path: &RepoPath,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> Option<ChangedPackages> {
        let (concerns, old, new) = (self.concerns(path, old, new), old?, new?);
        match concerns.keys().rfind(|it| **it != Concern::Data)? {
            Concern::Dependencies if kinds::is_lock_file(path) && has_keys(path) => {
                let [old, new] = [old, new].map(|it| config::parse(path, it).ok().map(Lock::new));
                new?.changes_since(&old?, &path.folder())
            }
            Concern::ToolDependencies => {
                let [old, new] = [old, new].map(|bytes| {
                    let all = requirements(path, bytes).into_iter().flatten();
                    BTreeSet::from_iter(all.map(|it| (it.package, it.version)))
                });
                // A list of its own is for an environment of its own, unless tests run its tools.
                let is_shared = |it: &String| {
                    path.file_name() == "pyproject.toml" || dependency_lists::is_tool(it)
                };
                let packages = old
                    .symmetric_difference(&new)
                    .map(|it| it.0.clone())
                    .filter(is_shared)
                    .collect();
                Some(ChangedPackages { packages, ..ChangedPackages::default() })
            }
            _ => None,
        }
    }

    /// Each concern with a line of the new file that shows it, or 1. Prose and what only describes
    /// the project, such as its version, concern nothing.
    pub fn concerns(
        &self,
        path: &RepoPath,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> BTreeMap<Concern, u32> {
        match self.dependency_lists.get(path) {
            Some(is_needed) => concerns_of_list(*is_needed, old, new),
            None if self.suites.iter().any(|it| it.option_files.contains(path)) => {
                BTreeMap::from([(Concern::Pytest, 1)])
            }
            None => concerns_by_kind(path, old, new),
        }
    }
}

fn effect(concerns: BTreeMap<Concern, u32>) -> SuiteEffect {
    let reason = match concerns.into_keys().next_back() {
        None | Some(Concern::Checkers | Concern::Ci | Concern::ToolDependencies) => {
            return SuiteEffect::Nothing;
        }
        Some(Concern::Data) => return SuiteEffect::Data,
        Some(Concern::Unparsed) => "is a project file that could not be parsed",
        Some(Concern::Extension) => "is source for a compiled extension",
        Some(Concern::Build) => "changes how the project is built",
        Some(Concern::EntryPoints) => "changes the project's entry points",
        Some(Concern::Pytest) => "changes how the tests are run",
        Some(Concern::Dependencies) => "changes the dependencies",
    };
    SuiteEffect::WholeSuite(reason.to_owned())
}

fn concerns_of_list(
    is_needed: bool,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> BTreeMap<Concern, u32> {
    let texts = [old, new].map(|bytes| decode(bytes.unwrap_or_default()));
    let is_same = old.or(new).is_some()
        && dependency_lists::entries(&texts[0]) == dependency_lists::entries(&texts[1]);
    let concern = if is_needed { Concern::Dependencies } else { Concern::ToolDependencies };
    (!is_same).then_some((concern, 1)).into_iter().collect()
}

fn concerns_by_kind(
    path: &RepoPath,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> BTreeMap<Concern, u32> {
    let only = |concern| BTreeMap::from([(concern, 1)]);
    let only_if = |differs: bool, concern| if differs { only(concern) } else { BTreeMap::new() };
    let name = path.file_name();
    if old == new && old.is_some() || FileKind::of(path) == FileKind::Prose {
        return BTreeMap::new();
    }
    if roles::is_test_data(path) {
        return only(Concern::Data);
    }
    if is_housekeeping(path) {
        return BTreeMap::new();
    }
    let is_list = kinds::is_requirements(path)
        || (kinds::is_lock_file(path) && name.starts_with("req"))
        || new.or(old).is_some_and(|bytes| dependency_lists::looks_like_one(path, bytes));
    if name == "setup.py" {
        if !is_setup_script(path, old) && !is_setup_script(path, new) {
            return only(Concern::Data);
        }
        let [old, new] = [old, new].map(|bytes| setup_script::essence(bytes?));
        if old.is_some() && old == new {
            return BTreeMap::new();
        }
    } else if is_list {
        return concerns_of_list(!dependency_lists::is_for_tools(path), old, new);
    } else if kinds::is_container(path) && installs_for_tests(old) != installs_for_tests(new) {
        return BTreeMap::from([(Concern::Data, 1), (Concern::Dependencies, 1)]);
    } else if !has_keys(path) {
        return only(concern_of_file(path));
    } else if old.or(new).is_none() {
        return only(Concern::Unparsed);
    }

    let text = decode(new.unwrap_or_default());
    let parse = |bytes: Option<&[u8]>| {
        bytes.map_or(Ok(ConfigNode::default()), |it| config::parse(path, it))
    };
    let (Ok(old), Ok(new)) = (parse(old), parse(new)) else { return only(Concern::Unparsed) };
    if kinds::is_lock_file(path) || name == "Cargo.lock" {
        return only_if(Lock::new(old) != Lock::new(new), Concern::Dependencies);
    }
    let mut found = BTreeMap::new();
    differences(&old, &new, String::new(), &mut |key, old, new| {
        let is_for_tools = name == "pyproject.toml" && moves_only_tools(key, old, new, &text);
        if let Some(concern) =
            is_for_tools.then_some(Concern::ToolDependencies).or_else(|| concern_of_key(name, key))
        {
            found.entry(concern).or_insert(new.line.max(1));
        }
    });
    if found.is_empty() && name == "setup.py" {
        return only(Concern::Build);
    }
    if found.is_empty() && name.contains("pytest") {
        // Even an empty one decides where pytest is rooted.
        return only_if(old.exists() != new.exists(), Concern::Pytest);
    }
    found
}

/// Whether this is a `setup.py` that packages a project, rather than a module of that name.
pub fn is_setup_script(path: &RepoPath, bytes: Option<&[u8]>) -> bool {
    path.file_name() == "setup.py" && bytes.is_some_and(|it| setup_script::arguments(it).exists())
}

/// What a container that has a test runner in it installs.
fn installs_for_tests(bytes: Option<&[u8]>) -> Vec<String> {
    let text = decode(bytes.unwrap_or_default()).replace("\\\n", " ");
    let has_runner = ["pytest", "unittest", " tox"].iter().any(|runner| text.contains(runner));
    let installs = text.lines().filter(|line| has_runner && line.contains("pip install"));
    installs.map(|line| line.split_whitespace().collect()).collect()
}

fn has_keys(path: &RepoPath) -> bool {
    match path.file_name() {
        "caveat.toml" | "Pipfile.lock" | "pixi.lock" => false,
        "Cargo.toml" | "Cargo.lock" => true,
        _ => kinds::is_project_file(path) || kinds::is_lock_file(path),
    }
}

fn is_housekeeping(path: &RepoPath) -> bool {
    const NAMES: &str = ".gitignore .gitattributes .editorconfig .mailmap .git-blame-ignore-revs \
        .gitkeep .bumpversion.cfg .bumpversion.toml .release-please-manifest.json \
        .all-contributorsrc mkdocs.yml mkdocs.yaml FUNDING.yml";
    is_among(NAMES, path.file_name())
        || kinds::is_claim(path)
        || kinds::is_codeowners(path)
        || [".vscode", ".idea", ".github/ISSUE_TEMPLATE"].iter().any(|it| path.is_under(it))
}

fn concern_of_file(path: &RepoPath) -> Concern {
    const CHECKERS: &str = "caveat ruff flake8 pylintrc mypy pyrightconfig ty pyrefly isort \
        coveragerc codecov bandit yamllint markdownlint codespellrc typos pydocstyle importlinter \
        pre-commit-config prettierrc prettierignore";
    let name = path.file_name();
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let is_setting =
        matches!(path.extension(), None | Some("toml" | "ini" | "cfg" | "yml" | "yaml" | "json"));
    match (name, path.extension()) {
        _ if is_setting && is_among(CHECKERS, stem) => Concern::Checkers,
        _ if kinds::is_ci(path) => Concern::Ci,
        _ if kinds::is_lock_file(path) => Concern::Dependencies,
        (
            "environment.yml" | "environment.yaml" | ".python-version" | "uv.toml" | "pixi.toml",
            _,
        ) => Concern::Dependencies,
        _ if roles::in_folder(path, DOC_FOLDERS) => Concern::Data,
        ("MANIFEST.in" | "CMakeLists.txt" | "meson.build" | "meson.options", _) => Concern::Build,
        _ if kinds::is_compiled(path) => Concern::Extension,
        _ => Concern::Data,
    }
}

/// `key` is dotted, and ends with a dot.
fn concern_of_key(file: &str, key: &str) -> Option<Concern> {
    use Concern::{Build, Checkers, Ci, Data, Dependencies, EntryPoints, Pytest};
    if let Some(concern) = concern_of_environment(file, key) {
        return Some(concern);
    }
    // The first row with a prefix of the key decides.
    type Rows = &'static [(Option<Concern>, &'static str)];
    #[rustfmt::skip]
    const PYPROJECT: Rows = &[
        (Some(Dependencies), "project.dependencies project.optional-dependencies \
            project.requires-python dependency-groups tool.pixi tool.pdm.dev-dependencies \
            tool.poetry.group tool.poetry.dependencies tool.poetry.dev-dependencies \
            tool.poetry.extras tool.setuptools.dynamic.dependencies \
            tool.setuptools.dynamic.optional-dependencies"),
        (Some(EntryPoints), "project.scripts project.gui-scripts project.entry-points \
            tool.flit.scripts tool.poetry.scripts tool.poetry.plugins tool.flit.entrypoints"),
        (Some(Build), "project.name tool.poetry.name tool.poetry.packages tool.poetry.build \
            tool.poetry.include tool.poetry.exclude tool.poetry.source tool.uv.build-backend"),
        (None, "project tool.poetry tool.hatch.version tool.pdm.version tool.setuptools_scm \
            tool.bumpversion tool.commitizen tool.towncrier tool.semantic_release tool.scriv"),
        (Some(Dependencies), "tool.uv"),
        (Some(Pytest), "tool.pytest tool.pytest_env tool.pytest-env tool.tox.legacy_tox_ini"),
        (Some(Ci), "tool.tox tool.pdm.scripts tool.cibuildwheel tool.poe"),
        (Some(Build), "build-system tool.setuptools tool.hatch tool.pdm tool.flit tool.maturin \
            tool.scikit-build tool.meson-python tool.setuptools-rust tool.cython"),
        (Some(Checkers), "tool.ruff tool.black tool.isort tool.mypy tool.pyright \
            tool.basedpyright tool.ty tool.pyrefly tool.pylint tool.flake8 tool.bandit \
            tool.coverage tool.codespell tool.typos tool.pydocstyle tool.importlinter tool.caveat \
            tool.vulture tool.deptry tool.interrogate tool.yapf tool.django-stubs"),
    ];
    const SETUP_CFG: Rows = &[
        (
            Some(Dependencies),
            "options.install_requires options.extras_require options.python_requires",
        ),
        (Some(EntryPoints), "options.entry_points"),
        (Some(Pytest), "tool:pytest"),
        (Some(Build), "metadata.name options build build_ext"),
        (None, "metadata bumpversion egg_info bdist_wheel aliases"),
    ];
    const SETUP_PY: Rows = &[
        (Some(Dependencies), "install_requires extras_require tests_require python_requires"),
        (Some(EntryPoints), "entry_points"),
        (Some(Build), "packages package_dir py_modules package_data"),
    ];
    const TOX: Rows = &[(Some(Pytest), "pytest"), (Some(Checkers), "flake8 isort pycodestyle")];
    const CARGO: Rows = &[(None, "package.version package.description workspace.package.version")];
    let (rows, otherwise): (Rows, _) = match file {
        "pyproject.toml" => (PYPROJECT, Some(Data)),
        "setup.cfg" => (SETUP_CFG, Some(Checkers)),
        "setup.py" => (SETUP_PY, None),
        "tox.ini" | "tox.toml" => (TOX, Some(Ci)),
        "Cargo.toml" => (CARGO, Some(Build)),
        "hatch.toml" => (&[(None, "version")], Some(Build)),
        "Pipfile" => (&[(Some(Ci), "scripts")], Some(Dependencies)),
        _ => (&[], Some(Pytest)),
    };
    let starts_key =
        |prefix| key.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with('.'));
    rows.iter()
        .find(|(_, prefixes)| prefixes.split(' ').any(starts_key))
        .map_or(otherwise, |row| row.0)
}

/// For a key of one of tox's or hatch's environments.
fn concern_of_environment(file: &str, key: &str) -> Option<Concern> {
    let tables: &[&str] = match file {
        "pyproject.toml" => &["tool.tox.env", "tool.hatch.envs."],
        "hatch.toml" => &["envs."],
        "tox.toml" => &["env.", "env_run_base.", "env_base."],
        "tox.ini" => &["testenv"],
        "setup.cfg" => &["testenv"],
        _ => &[],
    };
    // The environment's name and then its setting. Names such as `3.13` have dots.
    let rest = tables.iter().find_map(|table| key.strip_prefix(table))?;
    let has = |settings: &str| settings.split(' ').any(|it| rest.split('.').any(|part| part == it));
    let installs = has("deps extras dependency_groups constraints dependencies features")
        || has("extra-dependencies dependency-groups");
    Some(match (dependency_lists::is_for_tools(rest), installs) {
        (true, true) => Concern::ToolDependencies,
        (false, true) => Concern::Dependencies,
        (false, false) if has("commands setenv set_env env-vars default-args extra-args") => {
            Concern::Pytest
        }
        _ => Concern::Ci,
    })
}

/// Whether the value of `key` is a group of dependencies for developers, in which only tools
/// changed. pytest loads its plugins by itself, and those may run a tool: `text` shows them.
fn moves_only_tools(key: &str, old: &ConfigNode, new: &ConfigNode, text: &str) -> bool {
    const GROUPS: &str = "dependency-groups. tool.pdm.dev-dependencies. tool.poetry.group.";
    let extra = key.strip_prefix("project.optional-dependencies.");
    let extra = extra.filter(|it| group_of_extra(it) == DependencyGroup::Development);
    let Some(rest) = GROUPS.split(' ').find_map(|it| key.strip_prefix(it)).or(extra) else {
        return false;
    };
    let sides = [(old, new), (new, old)];
    let mut moved = sides
        .iter()
        .flat_map(|(one, other)| one.items().iter().filter(move |it| !other.items().contains(it)));
    let group = rest.split('.').next().unwrap_or_default();
    moved.all(|item| {
        // Poetry has the package in the key.
        let in_key = rest.split_once(".dependencies.").and_then(|it| it.1.split('.').next());
        let package = in_key
            .map(str::to_lowercase)
            .or_else(|| Some(listed(item, DependencyGroup::Development).next()?.package));
        package.is_some_and(|it| {
            (dependency_lists::is_for_tools(group)
                || group != "main" && dependency_lists::is_tool(&it))
                && !it.starts_with("pytest")
                && !text.contains(&format!("pytest-{it}"))
        })
    })
}

/// Reports the key and both values wherever they differ.
fn differences(
    old: &ConfigNode,
    new: &ConfigNode,
    key: String,
    report: &mut impl FnMut(&str, &ConfigNode, &ConfigNode),
) {
    let is_leaf =
        |node: &ConfigNode| matches!(node.value, ConfigValue::Text(_) | ConfigValue::List(_));
    if is_leaf(old) || is_leaf(new) {
        if old != new {
            report(&key, old, new);
        }
        return;
    }
    let removed = old.entries().filter(|(name, _)| !new.get(name).exists());
    for (name, _) in new.entries().chain(removed) {
        differences(old.get(name), new.get(name), format!("{key}{name}."), report);
    }
}
