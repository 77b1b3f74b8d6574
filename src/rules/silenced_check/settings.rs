//! Settings of linters, type checkers, coverage and pytest that ask for less than they did.

use std::collections::{BTreeMap, BTreeSet};

use super::{Versions, draft};
use crate::packet::{Location, Side, digest};
use crate::path::RepoPath;
use crate::project::config::{self, ConfigNode, ConfigValue};
use crate::rules::Draft;
use crate::words::some_names;

const TOOLS: [&str; 8] =
    ["coverage", "mypy", "pyright", "basedpyright", "ruff", "flake8", "pylint", "pytest"];

/// A tool, the modules or files that the key is for (empty for all), and the key.
type ToolKey = (&'static str, String, String);

struct Stated {
    words: Vec<String>,
    at: Location,
}

/// What a key's value does.
enum Bearing {
    /// On, it checks more.
    Strictness,
    /// On, it checks less.
    Leniency,
    /// A number that must be reached.
    Floor,
    /// A number that must not be passed.
    Ceiling,
    /// A list of what is checked.
    Selection,
    /// A list of what is not.
    Exemptions,
    /// One of these, from the least to the most strict.
    Level(&'static [&'static str]),
}

fn bearing((tool, part, key): &ToolKey) -> Option<Bearing> {
    Some(match (*tool, key.as_str()) {
        (_, "fail_under" | "cov_fail_under") => Bearing::Floor,
        (_, "max_complexity") => Bearing::Ceiling,
        ("coverage", "branch")
        | (
            "pytest",
            "xfail_strict" | "strict_xfail" | "strict" | "strict_markers" | "strict_config",
        ) => Bearing::Strictness,
        ("coverage", "omit" | "exclude_lines" | "exclude_also") => Bearing::Exemptions,
        ("pytest", "filterwarnings") => Bearing::Selection,
        ("mypy", "ignore_errors") => Bearing::Leniency,
        // For one library it says no more than that the library has no types.
        ("mypy", "ignore_missing_imports") if part.is_empty() => Bearing::Leniency,
        ("mypy", "disable_error_code" | "exclude") => Bearing::Exemptions,
        ("mypy", "enable_error_code") => Bearing::Selection,
        ("mypy", _)
            if ["strict", "disallow_", "warn_", "check_", "no_implicit_"]
                .iter()
                .any(|it| key.starts_with(it)) =>
        {
            Bearing::Strictness
        }
        ("pyright" | "basedpyright", "typecheckingmode") => {
            Bearing::Level(&["off", "basic", "standard", "strict", "all"])
        }
        ("pyright" | "basedpyright", _) if key.starts_with("report") => {
            Bearing::Level(&["false", "none", "information", "warning", "error", "true"])
        }
        ("ruff" | "flake8" | "pylint", "select" | "enable") => Bearing::Selection,
        (
            "ruff" | "flake8" | "pylint" | "pyright" | "basedpyright",
            "ignore" | "disable" | "exclude" | "per_file_ignores",
        ) => Bearing::Exemptions,
        _ => return None,
    })
}

pub fn find(files: &[Versions<'_>]) -> Vec<Draft> {
    // All files together, since settings move between them.
    let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
    for file in files {
        read(file.path, file.old, Side::Base, &mut old);
        read(file.path, file.new, Side::Current, &mut new);
    }
    let tools = |entries: &BTreeMap<ToolKey, Stated>| {
        entries.keys().map(|key| key.0).collect::<BTreeSet<_>>()
    };
    let (had, has) = (tools(&old), tools(&new));
    let is_replaced = |tool| !has.contains(tool) && !has.is_subset(&had);
    let loosened = |key: &ToolKey| {
        let (tool, part, name) = key;
        let (was, now) = (old.get(key), new.get(key));
        let bearing = bearing(key).filter(|_| !is_replaced(*tool))?;
        let general = (*tool, String::new(), name.clone());
        // A module's own section departs from the general one.
        let was = was.or(old.get(&general).filter(|_| !matches!(bearing, Bearing::Exemptions)));
        let is_set_up = !had.contains(tool) && name != "ignore_errors";
        if is_set_up || (now.is_none() && !part.is_empty()) {
            return None;
        }
        let says = loosening(&bearing, words(was), words(now), name)?;
        let part = if part.is_empty() { String::new() } else { format!(" for `{part}`") };
        Some(draft(now.or(was)?.at.clone(), name, format!("{tool}'s `{name}`{part} {says}")))
    };
    let keys: BTreeSet<&ToolKey> = old.keys().chain(new.keys()).collect();
    let found = keys.into_iter().filter_map(|key| Some(((key.0, &key.2), loosened(key)?)));
    // One key that is loosened for many files is one finding.
    let merged = |(_, same): (_, Vec<(_, Draft)>)| {
        let others = same.len() - 1;
        let (_, mut first) = same.into_iter().next()?;
        first.message.extend((others > 0).then(|| format!(", and likewise for {others} more")));
        Some(first)
    };
    digest::grouped(found, |(key, _)| *key).into_iter().filter_map(merged).collect()
}

fn words(entry: Option<&Stated>) -> &[String] {
    entry.map_or(&[], |it| &it.words)
}

/// Words that follow the key.
fn loosening(bearing: &Bearing, was: &[String], now: &[String], key: &str) -> Option<String> {
    let is_on = |words: &[String]| {
        words.first().is_some_and(|it| matches!(&*it.to_lowercase(), "true" | "1" | "yes" | "on"))
    };
    let number = |words: &[String]| words.first()?.parse::<f64>().ok();
    let shown = |words: &[String]| words.first().map_or("unset".to_owned(), |it| format!("`{it}`"));
    let listed = |verb, entries: Vec<&String>| {
        (!entries.is_empty()).then(|| format!("{verb} {}", some_names(entries, 4)))
    };
    // The code `E` stands for `E501` too.
    let covers = |list: &[String], code: &str| {
        list.iter().any(|it| {
            it == "ALL"
                || code
                    .strip_prefix(&**it)
                    .is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
        })
    };
    let is_lower = match bearing {
        Bearing::Strictness => is_on(was) && !is_on(now),
        Bearing::Leniency => is_on(now) && !is_on(was),
        Bearing::Floor => number(now).unwrap_or(0.0) < number(was)?,
        Bearing::Ceiling => number(now)? > number(was)?,
        Bearing::Level(levels) => {
            let level = |words: &[String]| {
                levels.iter().position(|it| words.first().is_some_and(|word| word == it))
            };
            let usual = levels.len() / 2;
            level(now).unwrap_or(usual) < level(was).unwrap_or(usual)
        }
        Bearing::Selection => {
            let demands =
                was.iter().filter(|it| key != "filterwarnings" || it.starts_with("error"));
            return listed("lost", demands.filter(|it| !covers(now, it)).collect());
        }
        Bearing::Exemptions => {
            return listed("gained", now.iter().filter(|it| !covers(was, it)).collect());
        }
    };
    is_lower.then(|| format!("was {}, and is now {}", shown(was), shown(now)))
}

fn read(path: &RepoPath, bytes: &[u8], side: Side, entries: &mut BTreeMap<ToolKey, Stated>) {
    let name = path.file_name().trim_start_matches('.');
    let own = TOOLS.into_iter().find(|tool| name.starts_with(tool) && !name.ends_with(".py"));
    let syntax = match name {
        "pyproject.toml" | "setup.cfg" | "tox.ini" => name,
        _ if own.is_some() && name.ends_with(".toml") => name,
        _ if own.is_some() && (name.ends_with(".ini") || !name.contains('.')) => "settings.ini",
        _ => return,
    };
    let file =
        RepoPath::new(syntax).and_then(|it| config::parse(&it, bytes).ok()).unwrap_or_default();
    let mut add = |tool: &'static str, part: &str, table: &ConfigNode| {
        flatten(table, part, &mut |part, key, node| {
            let at = Location { path: path.clone(), line: node.line.max(1), side };
            let key = key.to_lowercase().replace('-', "_");
            let key = (tool, part.to_owned(), key.trim_start_matches("extend_").to_owned());
            for (key, words) in values(key, node) {
                entries
                    .entry(key)
                    .or_insert(Stated { words: Vec::new(), at: at.clone() })
                    .words
                    .extend(words);
            }
        });
    };
    let top = if name == "pyproject.toml" { file.get("tool") } else { &file };
    if own == Some("ruff") {
        return add("ruff", "", top);
    }
    for (section, table) in top.entries() {
        let section = section.trim_start_matches("tool:");
        let tool = TOOLS.into_iter().find(|tool| section.starts_with(tool)).or(own);
        if let Some(tool) = tool {
            add(tool, section.strip_prefix("mypy-").unwrap_or(""), table);
        }
    }
}

/// Calls `visit` with each value that is no table, and the modules or files that it is for.
fn flatten(table: &ConfigNode, part: &str, visit: &mut dyn FnMut(&str, &str, &ConfigNode)) {
    for (key, node) in table.entries() {
        match &node.value {
            ConfigValue::Table(_) if key.ends_with("per-file-ignores") => {
                node.entries().for_each(|(files, codes)| visit(files, key, codes));
            }
            ConfigValue::Table(_) => flatten(node, part, visit),
            ConfigValue::List(overrides) if key == "overrides" => {
                for one in overrides {
                    one.get("module").lines().for_each(|(_, module)| flatten(one, module, visit));
                }
            }
            _ => visit(part, key, node),
        }
    }
}

/// pytest's options stand in one string, and count as keys of their own.
fn values(key: ToolKey, node: &ConfigNode) -> Vec<(ToolKey, Vec<String>)> {
    if key.2 != "addopts" {
        let is_of_phrases = matches!(&*key.2, "exclude_lines" | "exclude_also" | "filterwarnings");
        let lines = node.lines().map(|(_, line)| line.split(" #").next().unwrap_or(line));
        let words =
            lines.flat_map(|line| line.split(move |c| !is_of_phrases && matches!(c, ',' | ' ')));
        return vec![(key, words.filter(|it| !it.is_empty()).map(str::to_owned).collect())];
    }
    let words = node.words();
    let option = |(at, (_, word)): (usize, &(u32, String))| {
        let next = words.get(at + 1).map(|it| it.1.as_str()).filter(|it| !it.starts_with('-'));
        let flag = word.strip_prefix("--")?;
        let (flag, value) = flag.split_once('=').unwrap_or((flag, next.unwrap_or("true")));
        Some(((key.0, String::new(), flag.replace('-', "_")), vec![value.to_owned()]))
    };
    words.iter().enumerate().filter_map(option).collect()
}
