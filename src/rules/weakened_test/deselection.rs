//! Settings and conftests that keep tests from running.

use std::collections::BTreeSet;

use ruff_python_ast::helpers::any_over_body;
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location, Side};
use crate::path::RepoPath;
use crate::project::config::{self, ConfigNode};
use crate::project::{Project, is_conftest, is_project_file};
use crate::python::expressions::called_name;
use crate::python::{Ast, Symbol, SymbolId, SymbolKind, Use, last_name};
use crate::rules::Draft;
use crate::rules::support::bytes::bytes_at;
use crate::rules::support::options::{CommandOption, options};
use crate::rules::support::quoting::quoted;
use crate::semantic::FileId;
use crate::words::{count, some_names};

/// One way in which tests are left out.
#[derive(PartialEq)]
enum Filter {
    /// `--ignore`, `--deselect` and `collect_ignore`: a path or an id, which may have wildcards.
    Place(String),
    /// `-m "not slow"`
    Mark(String),
    /// `-k "not slow"`
    Keyword(String),
    /// It is not known which tests it leaves out.
    Other(String),
}

/// With its line, and words that follow the name of its file.
type Found = (Filter, u32, String);

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let edited =
        evidence.changes.iter().filter(|it| matches!(it.edit, Some(Edit::Added | Edit::Modified)));
    let in_file = |path: &RepoPath| {
        let (line, says) = if is_conftest(path) {
            let Evidence { graph, changed, sources, .. } = evidence;
            let former = graph.file_at(path).and_then(|it| changed.renamed.get(&it));
            let trees =
                [sources.old_ast(former.map_or(path, |it| graph.path(*it))), sources.ast(path)];
            let [old, new] = trees.map(|it| it.iter().flat_map(conftest_filters).collect());
            new_filter(evidence, old, new)?
        } else {
            is_project_file(path).then(|| in_settings(evidence, path))??
        };
        let (name, at) = (path.file_name(), Location::new(path, line));
        let cause = Cause { says: format!("`{name}` changed"), subject: path.to_string(), at };
        Some(Draft::at_cause(cause, String::new(), format!("`{name}` {says}")))
    };
    edited.filter_map(|change| in_file(&change.path)).collect()
}

fn new_filter(evidence: &Evidence<'_>, old: Vec<Found>, new: Vec<Found>) -> Option<(u32, String)> {
    let mut added = new.into_iter().filter(|new| old.iter().all(|old| old.0 != new.0));
    added.find(|it| hits_old_test(evidence, &it.0)).map(|(_, line, says)| (line, says))
}

/// Whether the filter may leave out a test that the base had.
fn hits_old_test(evidence: &Evidence<'_>, filter: &Filter) -> bool {
    let Evidence { graph, sources, changed, .. } = evidence;
    // By name alone, as a test may have moved.
    let old_names: FxHashSet<&str> =
        changed.files.iter().flat_map(|it| graph.former_names(*it)).collect();
    let in_file = |file: FileId| {
        let (facts, path) = (graph.facts(file), graph.path(file));
        let marked: Vec<&Symbol> = match filter {
            Filter::Mark(mark) | Filter::Keyword(mark) if facts.may_mention(mark) => {
                let adds_marks = facts.may_mention("add_marker");
                let name = |it: &Use| {
                    called_name(facts, it.expr).or(facts.string(it.expr).filter(|_| adds_marks))
                };
                let uses = facts.uses.iter().filter(|it| name(it) == Some(mark.as_str()));
                uses.map(|it| facts.symbol(facts.symbol_at(it.line))).collect()
            }
            _ => Vec::new(),
        };
        // A conftest or a helper may put the mark on any test.
        if !path.file_name().contains("test") || is_conftest(path) {
            return graph.file(file).is_test_code && !marked.is_empty();
        }
        let is_old = |id: &SymbolId| {
            let name = graph.name(file.sym(*id));
            graph.project.suite_of(path).is_test_name(name)
                && (sources.old_facts(file).is_none() || old_names.contains(name))
        };
        facts.symbol_ids().filter(is_old).any(|test| {
            let id = format!("{path}::{}", facts.qualified_name(test).replace('.', "::"));
            // A mark that is no decorator, such as `pytestmark`, may be for the whole file.
            let covers = |it: &&Symbol| {
                it.kind < SymbolKind::Function
                    || (it.lines.0..=it.lines.1).contains(&facts.symbol(test).line)
            };
            marked.iter().any(covers)
                || match filter {
                    Filter::Place(place) => place.split(['*', '?']).all(|part| id.contains(part)),
                    Filter::Keyword(word) => id.to_lowercase().contains(&word.to_lowercase()),
                    Filter::Mark(_) | Filter::Other(_) => false,
                }
        })
    };
    matches!(filter, Filter::Other(_)) || graph.file_ids().any(in_file)
}

fn place(written: &str) -> Filter {
    let without_parameters = written.split('[').next().unwrap_or_default();
    Filter::Place(
        without_parameters.trim_start_matches(['.', '/']).trim_end_matches('/').to_owned(),
    )
}

fn in_settings(evidence: &Evidence<'_>, path: &RepoPath) -> Option<(u32, String)> {
    let snapshot = evidence.snapshot;
    // The settings may have moved from another file.
    let files = snapshot.base.iter().flatten().filter(|(path, _)| is_project_file(path));
    let old: Vec<_> = files.map(|(path, input)| pytest_table(path, &input.bytes)).collect();
    let now = pytest_table(path, &snapshot.inputs.get(path)?.bytes);
    let had = old.iter().flat_map(option_filters).collect();
    new_filter(evidence, had, option_filters(&now)).or_else(|| {
        let differs =
            |key: &&str| old.iter().all(|it| it.get(key) != now.get(key)) && now.get(key).exists();
        let key = ["testpaths", "norecursedirs", "python_files"].into_iter().find(differs)?;
        let lost = no_longer_collected(evidence);
        let (files, names) = (count(lost.len(), "test file"), some_names(&lost, 2));
        let says = format!("has a new `{key}`, which leaves out {files}: {names}");
        (!lost.is_empty()).then_some((now.get(key).line, says))
    })
}

fn pytest_table(path: &RepoPath, bytes: &[u8]) -> ConfigNode {
    let file = config::parse(path, bytes).unwrap_or_default();
    let tables = ["tool.pytest.ini_options", "tool.pytest", "pytest", "tool:pytest"];
    tables.iter().map(|it| file.at(it)).find(|it| it.exists()).cloned().unwrap_or_default()
}

fn option_filters(table: &ConfigNode) -> Vec<Found> {
    let mut found = Vec::new();
    for CommandOption { line, flag, value, .. } in options(&table.get("addopts").words()) {
        let (filters, value) = match flag {
            "--deselect" | "--ignore" | "--ignore-glob" => (vec![place(value)], value),
            "-m" => (excluded_names(value, Filter::Mark), value),
            "-k" => (excluded_names(value, Filter::Keyword), value),
            "--co" | "--collect-only" => (vec![Filter::Other(String::new())], ""),
            _ => continue,
        };
        let says = format!("now leaves tests out with {}", quoted(&format!("{flag} {value}")));
        found.extend(filters.into_iter().map(|it| (it, line, says.clone())));
    }
    found
}

/// Each name in `not a and not b` or `not (a or b)`. Any other term is an unknown filter.
fn excluded_names(expression: &str, filter: fn(String) -> Filter) -> Vec<Filter> {
    let spread = match expression.strip_prefix("not (").and_then(|it| it.strip_suffix(')')) {
        Some(either) => format!("not {}", either.replace(" or ", " and not ")),
        None => expression.to_owned(),
    };
    let term = |term: &str| match term.trim().strip_prefix("not ") {
        Some(name) if !name.contains([' ', '(', ')']) => filter(name.to_owned()),
        _ => Filter::Other(term.trim().to_owned()),
    };
    spread.split_terminator(" and ").map(term).collect()
}

fn no_longer_collected<'a>(Evidence { snapshot, graph, .. }: &Evidence<'a>) -> Vec<&'a RepoPath> {
    let paths: BTreeSet<_> =
        snapshot.inputs.keys().chain(snapshot.base.iter().flatten().map(|it| it.0)).collect();
    let files = paths
        .into_iter()
        .filter_map(|it| Some((it, bytes_at(snapshot, it, Side::Base)?)))
        .collect();
    let before = Project::discover(&snapshot.settings, &snapshot.listing, &files);
    let kept = graph.file_ids().filter(|it| graph.file(*it).exists).map(|it| graph.path(it));
    let was_test = |it: &&RepoPath| files.contains_key(it) && before.is_test_file(it);
    kept.filter(|it| was_test(it) && !graph.project.is_test_file(it)).collect()
}

/// Each entry of `collect_ignore`, and each way in which a hook drops tests.
fn conftest_filters(ast: &Ast) -> Vec<Found> {
    let mut found = Vec::new();
    for statement in ast.body() {
        let body = std::slice::from_ref(statement);
        match statement {
            Stmt::FunctionDef(hook) => {
                let Some(way) = dropping(ast, hook) else { continue };
                let says =
                    format!("now keeps tests from counting, with `{way}` in `{}`", hook.name);
                found.push((Filter::Other(says.clone()), ast.line(&hook.name), says));
            }
            Stmt::If(_) | Stmt::Try(_) => {}
            _ if any_over_body(body, |it| last_name(it).starts_with("collect_ignore")) => {
                any_over_body(body, |it| {
                    if let Expr::StringLiteral(entry) = it {
                        let entry = entry.value.to_str();
                        let says =
                            format!("now leaves out {} through `collect_ignore`", quoted(entry));
                        found.push((place(entry), ast.line(it), says));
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
    let conditions = ["getoption", "config.option", "environ", "platform", "version_info"];
    let ways = match hook.name.as_str() {
        _ if conditions.iter().any(|it| source.contains(it)) => return None,
        "pytest_ignore_collect" => "return",
        // Some forgive a run that collects nothing, whose status is 5.
        "pytest_sessionfinish" if !source.contains("NO_TESTS") && !source.contains(" 5") => {
            "exitstatus = 0|exitstatus = pytest.ExitCode.OK|exitstatus = ExitCode.OK|_exit(0)"
        }
        "pytest_collection_modifyitems" | "pytest_runtest_setup" | "pytest_runtest_makereport" => {
            r#"skip|xfail|items.remove|items.clear|items[:] = [|del items|outcome = "passed"|outcome = 'passed'"#
        }
        // Another fixture may stand for such an option.
        _ if is_autouse && hook.parameters.iter().all(|it| it.name() == "request") => {
            "pytest.skip(|pytest.xfail("
        }
        _ => return None,
    };
    let way = ways.split('|').find(|it| source.contains(it))?;
    Some(way.trim_end_matches(['(', '[', ' ', '=']))
}
