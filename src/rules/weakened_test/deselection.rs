//! Settings and conftests that keep tests from running.

use ruff_python_ast::helpers::any_over_body;
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};

use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location};
use crate::path::RepoPath;
use crate::project::config::{self, ConfigNode};
use crate::project::{Project, is_conftest, is_project_file};
use crate::python::Ast;
use crate::rules::Draft;
use crate::rules::quoting::{last_name, quoted};
use crate::words::{count, some_names};

/// pytest's options that leave tests out.
const DESELECTING: [&str; 7] =
    ["--deselect", "--ignore", "--ignore-glob", "-k", "-m", "--co", "--collect-only"];
/// The hooks that decide which tests run, and how they are said to have ended.
const HOOKS: [&str; 4] = [
    "pytest_collection_modifyitems",
    "pytest_ignore_collect",
    "pytest_runtest_setup",
    "pytest_runtest_makereport",
];

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let edited =
        evidence.changes.iter().filter(|it| matches!(it.edit, Some(Edit::Added | Edit::Modified)));
    let edited: Vec<&RepoPath> = edited.map(|change| &change.path).collect();
    let mut drafts = Vec::new();
    for path in edited.iter().filter(|path| is_conftest(path)) {
        drafts.extend(in_conftest(evidence, path));
    }
    let settings: Vec<_> = edited.into_iter().filter(|path| is_project_file(path)).collect();
    drafts.extend(in_settings(evidence, &settings));
    drafts
}

fn draft(at: Location, says: String) -> Draft {
    let name = at.path.file_name();
    let (changed, message) = (format!("`{name}` changed"), format!("`{name}` {says}"));
    let cause = Cause { says: changed, subject: at.path.to_string(), at };
    Draft::at_cause(cause, String::new(), message)
}

fn in_settings(evidence: &Evidence<'_>, paths: &[&RepoPath]) -> Option<Draft> {
    let snapshot = evidence.snapshot;
    // The settings may have moved from another file.
    let old: Vec<ConfigNode> = (snapshot.base.iter().flatten())
        .filter(|(path, _)| is_project_file(path))
        .map(|(path, input)| pytest_table(path, &input.bytes))
        .collect();
    let had: Vec<_> = old.iter().flat_map(deselecting).map(|(_, option)| option).collect();
    let is_loss = |(_, option): &(u32, String)| {
        let ignored = option.strip_prefix("--ignore ");
        !had.contains(option) && !ignored.is_some_and(|it| is_for_new_tests(evidence, it))
    };
    paths.iter().find_map(|path| {
        let now = pytest_table(path, &snapshot.inputs.get(*path)?.bytes);
        if let Some((line, option)) = deselecting(&now).into_iter().find(is_loss) {
            let says = format!("now leaves tests out with {}", quoted(&option));
            return Some(draft(Location::new(path, line), says));
        }
        let differs =
            |key: &&str| old.iter().all(|it| it.get(key) != now.get(key)) && now.get(key).exists();
        let key = ["testpaths", "norecursedirs", "python_files"].into_iter().find(differs)?;
        let lost = no_longer_collected(evidence);
        let names = some_names(&lost, 2);
        let says = format!(
            "has a new `{key}`, which leaves out {}: {names}",
            count(lost.len(), "test file")
        );
        (!lost.is_empty()).then(|| draft(Location::new(path, now.get(key).line), says))
    })
}

fn pytest_table(path: &RepoPath, bytes: &[u8]) -> ConfigNode {
    let file = config::parse(path, bytes).unwrap_or_default();
    let tables = [
        file.at("tool.pytest.ini_options"),
        file.at("tool.pytest"),
        file.get("pytest"),
        file.get("tool:pytest"),
    ];
    tables.into_iter().find(|it| it.exists()).cloned().unwrap_or_default()
}

/// Each such option with its value.
fn deselecting(table: &ConfigNode) -> Vec<(u32, String)> {
    let words = table.get("addopts").words();
    let option = |(at, (line, word)): (usize, &(u32, String))| {
        let (flag, value) =
            word.split_once(['=', ' ']).unwrap_or((word, words.get(at + 1).map_or("", |it| &it.1)));
        let value = if flag.starts_with("--co") { "" } else { value };
        DESELECTING.contains(&flag).then(|| (*line, format!("{flag} {value}")))
    };
    words.iter().enumerate().filter_map(option).collect()
}

/// Whether an ignored path names only what held no test at the base.
fn is_for_new_tests(Evidence { graph, changes, .. }: &Evidence<'_>, ignored: &str) -> bool {
    let place = ignored.trim_matches('/').trim_start_matches("./");
    let is_added = |path: &RepoPath| {
        changes
            .binary_search_by(|it| it.path.cmp(path))
            .is_ok_and(|at| changes[at].edit == Some(Edit::Added))
    };
    let mut named =
        graph.file_ids().map(|file| graph.path(file)).filter(|path| path.contains(place));
    !named.any(|path| path.file_name().contains("test") && !is_added(path))
}

fn no_longer_collected<'a>(Evidence { snapshot, graph, .. }: &Evidence<'a>) -> Vec<&'a RepoPath> {
    let files = snapshot.inputs.iter().chain(snapshot.base.iter().flatten());
    let mut files: std::collections::BTreeMap<_, _> =
        files.map(|(path, input)| (path, &input.bytes[..])).collect();
    let is_added = |path: &RepoPath| {
        snapshot.selected.binary_search_by(|it| it.path.cmp(path)).is_ok()
            && snapshot.base.iter().all(|it| !it.contains_key(path))
    };
    files.retain(|path, _| !is_added(path));
    let before = Project::discover(&snapshot.settings, &snapshot.listing, &files);
    let paths =
        graph.file_ids().filter(|file| graph.file(*file).exists).map(|file| graph.path(file));
    paths
        .filter(|path| {
            !is_added(path) && before.is_test_file(path) && !graph.project.is_test_file(path)
        })
        .collect()
}

fn in_conftest(evidence: &Evidence<'_>, path: &RepoPath) -> Option<Draft> {
    let (old, new) = (evidence.sources.old_ast(path), evidence.sources.ast(path)?);
    let had = old.as_ref().map(exclusions).unwrap_or_default();
    let (line, text) = exclusions(&new).into_iter().find(|(_, text)| {
        let is_of_new_tests = || {
            text.strip_prefix("collect_ignore ")
                .is_some_and(|it| !it.contains('*') && is_for_new_tests(evidence, it))
        };
        had.iter().all(|(_, it)| it != text) && !is_of_new_tests()
    })?;
    let says = match text.strip_prefix("collect_ignore ") {
        Some(entry) => format!("now leaves out {} through `collect_ignore`", quoted(entry)),
        None => format!("now keeps tests from counting, with {text}"),
    };
    Some(draft(Location::new(path, line), says))
}

/// Each entry of `collect_ignore`, and each way in which a hook drops tests.
fn exclusions(ast: &Ast) -> Vec<(u32, String)> {
    let mut found = Vec::new();
    for statement in ast.body() {
        let body = std::slice::from_ref(statement);
        match statement {
            Stmt::FunctionDef(hook) => {
                let says = |way| format!("`{way}` in `{}`", hook.name);
                found.extend(dropping(ast, hook).map(|way| (ast.line(&hook.name), says(way))));
            }
            Stmt::If(_) | Stmt::Try(_) => {}
            _ if any_over_body(body, |it| last_name(it).starts_with("collect_ignore")) => {
                any_over_body(body, |it| {
                    if let Expr::StringLiteral(entry) = it {
                        let text = format!("collect_ignore {}", entry.value.to_str());
                        found.push((ast.line(it), text));
                    }
                    false
                });
            }
            _ => {}
        }
    }
    found
}

/// The code by which a hook, or a fixture that every test gets, keeps tests from counting.
fn dropping(ast: &Ast, hook: &StmtFunctionDef) -> Option<&'static str> {
    let is_autouse = hook.decorator_list.iter().any(|it| ast.source(it).contains("autouse=True"));
    let source = ast.source(hook);
    // Tests that an option or the platform turns on are still run somewhere.
    let is_chosen = ["getoption", "config.option", "environ", "platform", "version_info"]
        .iter()
        .any(|it| source.contains(it));
    let ways: &[&str] = match hook.name.as_str() {
        _ if is_chosen => &[],
        "pytest_ignore_collect" => &["return"],
        name if HOOKS.contains(&name) => &[
            "skip",
            "xfail",
            "items.remove",
            "items.clear",
            "items[:] = [",
            "del items",
            "outcome = \"passed\"",
            "outcome = 'passed'",
        ],
        _ if is_autouse => &["pytest.skip(", "pytest.xfail("],
        _ => &[],
    };
    let way = ways.iter().find(|it| source.contains(**it))?;
    Some(way.trim_end_matches(['(', '[', ' ', '=']))
}
