//! Files that list what to install, whatever they are called.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::kinds;
use super::roles::{self, DOC_FOLDERS};
use super::tree::Tree;
use super::{config, node::ConfigNode};
use crate::path::RepoPath;
use crate::text::{decode, is_among};

/// The lists that other files name: after `-r` or `-c`, or as setuptools' dynamic dependencies.
/// Each comes with whether the tests may need it, which a list of their own says by including it.
pub fn named(tree: Tree, files: &BTreeMap<&RepoPath, &[u8]>) -> BTreeMap<RepoPath, bool> {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| {
        let option = r#"(?:^|[\s"'=])(?:-[rc] *|--requirement[ =]|--constraint[ =]|file: *)"#;
        let path = r"(?:\{\w+\}/|\{/\})*([\w./-]+\.(?:txt|in|pip))\b";
        Regex::new(&format!("(?m-u){option}{path}")).expect("the pattern is valid")
    });
    let mut lists = BTreeMap::new();
    for (path, bytes) in files {
        let is_list = kinds::is_requirements(path);
        let installs = is_list
            || kinds::is_project_file(path)
            || kinds::is_ci(path)
            || kinds::is_container(path)
            || kinds::is_script(path);
        if !installs || roles::is_test_data(path) {
            continue;
        }
        let names = OPTION.captures_iter(bytes).map(|it| String::from_utf8_lossy(&it[1]).into());
        for name in names.chain(dynamic(path, bytes)) {
            let places = [path.folder().join(&name), RepoPath::new(&name)];
            let found = places.into_iter().flatten().find(|it| tree.has_file(it));
            // setup.cfg also reads its description from a `file:`.
            if let Some(list) = found.filter(|it| !kinds::is_notice(it.file_name())) {
                let is_needed = !is_for_tools(if is_list { path } else { &list });
                *lists.entry(list).or_default() |= is_needed;
            }
        }
    }
    lists
}

fn dynamic(path: &RepoPath, bytes: &[u8]) -> Vec<String> {
    let may_have = path.file_name() == "pyproject.toml"
        && memchr::memmem::find(bytes, b"setuptools").is_some();
    let Some(Ok(file)) = may_have.then(|| config::parse(path, bytes)) else { return Vec::new() };
    let dynamic = file.at("tool.setuptools.dynamic");
    let extras = dynamic.get("optional-dependencies").entries().map(|(_, extra)| extra);
    let tables = extras.chain([dynamic.get("dependencies")]).map(|it| it.get("file"));
    tables.flat_map(ConfigNode::lines).map(|(_, name)| name.to_owned()).collect()
}

/// Whether a file or an environment is named for the documentation or the linters, and not for
/// tests as well.
pub fn is_for_tools(name: &str) -> bool {
    const TOOLS: &[&str] = &[
        "lint", "linting", "style", "format", "fmt", "types", "typing", "mypy", "ruff", "flake8",
        "release", "publish",
    ];
    let words: FxHashSet<&str> = name.split(['/', '.', '-', '_', ':', ',', '{', '}']).collect();
    DOC_FOLDERS.iter().chain(TOOLS).any(|word| words.contains(word))
        && !roles::TEST_FOLDERS.iter().any(|word| words.contains(word))
}

/// Whether a package checks code or builds documentation, and so does nothing unless it is run.
pub fn is_tool(package: &str) -> bool {
    const TOOLS: &str = "ruff black isort flake8 pylint mypy pyright basedpyright ty pyrefly bandit \
        codespell pre-commit prek pyupgrade zizmor twine towncrier sphinx furo mkdocs zensical";
    is_among(TOOLS, package)
        || ["types-", "flake8-", "mkdocs-", "sphinx-"].iter().any(|it| package.starts_with(it))
        || package.ends_with("-stubs")
}

/// Whether a text file that nothing names pins packages all the same.
pub fn looks_like_one(path: &RepoPath, bytes: &[u8]) -> bool {
    static PIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^[A-Za-z][\w.-]*(\[[\w, -]+\])? *(==|~=|>=|<=|<) *\d").expect("is valid")
    });
    matches!(path.extension(), Some("txt" | "in" | "pip")) && {
        let text = decode(bytes);
        let lines = entries(&text);
        lines.iter().filter(|line| PIN.is_match(line.as_bytes())).count() * 2 > lines.len()
    }
}

/// The lines that say something, sorted.
pub fn entries(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    let mut lines: Vec<_> = lines.filter(|it| !it.is_empty() && !it.starts_with('#')).collect();
    lines.sort_unstable();
    lines
}
