//! Reads tools' settings from their files, from pytest's `addopts`, and from commands in jobs.

use std::collections::BTreeMap;

use super::config::{Setting, ToolConfig};
use super::tools::{self, Effect, tool_named};
use crate::packet::{Location, Side};
use crate::path::RepoPath;
use crate::project::config::{self, ConfigNode, ConfigValue};
use crate::rules::support::options::{CommandOption, options};
use crate::text::decode;

pub type Configs = BTreeMap<&'static str, ToolConfig>;

/// Files in which several tools have a section.
const SHARED_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

pub fn is_settings(path: &RepoPath) -> bool {
    SHARED_FILES.contains(&path.file_name()) || owner(path).is_some()
}

/// The tool whose own file this is: `mypy.ini`, `.coveragerc`, `pyrightconfig.json`.
fn owner(path: &RepoPath) -> Option<&'static str> {
    let name = path.file_name().trim_start_matches('.');
    tool_named(|tool| match name.strip_prefix(tool) {
        Some("config.json") => tool == "pyright",
        Some("" | "rc") => matches!(tool, "coverage" | "flake8" | "pylint"),
        rest => matches!(rest, Some(".ini" | ".toml" | "rc.toml")),
    })
}

/// A tool's own file hides its sections in shared ones.
pub fn read_folder(files: &[(&RepoPath, &[u8])], side: Side) -> Configs {
    let owners: Vec<_> = files.iter().filter_map(|(path, _)| owner(path)).collect();
    let mut configs = Configs::new();
    for (path, bytes) in files {
        let (own, file) = (owner(path), parse(path, bytes));
        let mut reader = Reader { configs: &mut configs, path, side };
        let Some(file) = file else {
            let tools = tools::TOOLS.iter().flat_map(|group| group.split(' '));
            tools
                .filter(|it| own.is_none_or(|own| own == *it))
                .for_each(|it| reader.config(it).is_partial = true);
            continue;
        };
        if let Some(tool @ ("ruff" | "pyright" | "ty" | "pyrefly")) = own {
            reader.table(tool, "", &file);
            continue;
        }
        let top = if file.get("tool").exists() { file.get("tool") } else { &file };
        for (section, table) in top.entries() {
            let section = section.trim_start_matches("tool:");
            let named = || tool_named(|it| section.split([':', '.', '-']).next() == Some(it));
            if let Some(tool) = own.or_else(|| named().filter(|it| !owners.contains(it))) {
                let scopes = section.strip_prefix("mypy-").unwrap_or("").split(',');
                scopes.for_each(|scope| reader.table(tool, scope.trim(), table));
            }
        }
    }
    configs
}

fn parse(path: &RepoPath, bytes: &[u8]) -> Option<ConfigNode> {
    let parse_as = |name, bytes: &[u8]| config::parse(&RepoPath::new(name)?, bytes).ok();
    match path.extension() {
        Some("toml") => parse_as("a.toml", bytes),
        // Pyright's JSON may have comments and trailing commas, as an inline table of TOML may.
        Some("json") => {
            let table = decode(bytes).replace("\":", "\" =").replace("//", "#");
            Some(parse_as("a.toml", format!("all = {table}").as_bytes())?.get("all").clone())
        }
        _ => parse_as("a.ini", bytes),
    }
}

/// A tool, and the words that it is run with.
pub type Command = (&'static str, Vec<(u32, String)>);

/// The commands that run a tool in a workflow, a Makefile, a script or pre-commit's hooks.
pub fn commands(path: &RepoPath, bytes: &[u8]) -> Vec<Command> {
    let (mut all, mut is_open) = (vec![Vec::new()], false);
    for (line, text) in (1..).zip(decode(bytes).lines()) {
        let text = text.split('#').next().unwrap_or_default().trim().trim_start_matches("- ");
        let goes_on = match path.contains("pre-commit") {
            true => !text.starts_with("id:"),
            false => is_open || text.starts_with("--"),
        };
        is_open = text.ends_with('\\');
        for (at, part) in text.split(['&', '|', ';']).enumerate() {
            all.extend((at > 0 || !goes_on).then(Vec::new));
            let words =
                part.split_whitespace().map(|it| it.trim_matches(['[', ']', ',', '"', '\'', '@']));
            all.last_mut()
                .into_iter()
                .for_each(|it| it.extend(words.clone().map(|word| (line, word.to_owned()))));
        }
    }
    let command = |words: Vec<(u32, String)>| {
        let runs = |word: &str| match word.starts_with("--cov") {
            true => Some("pytest"),
            false => tool_named(|it| word.rsplit('/').next() == Some(it)),
        };
        // `coverage run -m pytest -W error` gives its options to pytest.
        let tool = words.iter().rev().find_map(|(_, word)| runs(word))?;
        let checks = !words.iter().any(|(_, it)| it == "install" || it.starts_with("--fix"));
        checks.then_some((tool, words))
    };
    all.into_iter().filter_map(command).collect()
}

pub struct Reader<'r> {
    pub configs: &'r mut Configs,
    pub path: &'r RepoPath,
    pub side: Side,
}

impl Reader<'_> {
    fn config(&mut self, tool: &'static str) -> &mut ToolConfig {
        self.configs.entry(tool).or_insert_with(|| ToolConfig::new(tool, self.side))
    }

    fn table(&mut self, tool: &'static str, scope: &str, table: &ConfigNode) {
        for (key, node) in table.entries() {
            let is_per_file = key.replace('_', "-").ends_with("per-file-ignores");
            match (key, &node.value) {
                ("extend" | "extends", _) => self.config(tool).is_partial = true,
                ("addopts", _) => {}
                // A formatter checks nothing.
                ("format", _) if tool == "ruff" => {}
                (_, ConfigValue::Table(_)) if is_per_file => {
                    node.entries().for_each(|(files, codes)| self.value(tool, files, key, codes));
                }
                (_, _) if is_per_file => {
                    let entries =
                        node.lines().filter_map(|(line, it)| Some((line, it.split_once(':')?)));
                    for (line, (files, codes)) in entries {
                        self.value(tool, files.trim(), key, &ConfigNode::text(line, codes));
                    }
                }
                (_, ConfigValue::Table(_)) => self.table(tool, scope, node),
                ("overrides", ConfigValue::List(overrides)) => {
                    for one in overrides {
                        one.get("module")
                            .lines()
                            .for_each(|(_, module)| self.table(tool, module, one));
                    }
                }
                _ => self.value(tool, scope, key, node),
            }
        }
        self.command(tool, &table.get("addopts").words());
    }

    pub fn command(&mut self, tool: &'static str, words: &[(u32, String)]) {
        for CommandOption { line, flag, value, is_attached } in options(words) {
            let (key, value) = match (tool, flag) {
                ("pytest", "-o" | "--override-ini") => value.split_once('=').unwrap_or_default(),
                ("pytest", "-W") => ("filterwarnings", value),
                // That is all it meant until pytest 9.
                ("pytest", "--strict") if self.side == Side::Base => ("strict_markers", "true"),
                _ => {
                    let (tool, key, _) = tools::canonical(tool, &normalised(flag));
                    let is_flag = matches!(tools::effect(tool, "", &key), Some(Effect::Flag(_)));
                    (flag, if is_flag && !is_attached { "true" } else { value })
                }
            };
            self.value(tool, "", key, &ConfigNode::text(line, value));
        }
    }

    fn value(&mut self, tool: &'static str, scope: &str, written: &str, node: &ConfigNode) {
        let source = normalised(written);
        let (tool, key, is_opposite) = tools::canonical(tool, &source);
        let is_of_phrases = matches!(&*key, "exclude_lines" | "filterwarnings");
        let lines = node.lines().map(|(_, line)| line.split(" #").next().unwrap_or(line));
        let words =
            lines.flat_map(|line| line.split(move |c| !is_of_phrases && matches!(c, ',' | ' ')));
        let words = words.filter(|it| !it.is_empty()).flat_map(|word| match (tool, &*key) {
            _ if is_opposite => vec![(!tools::is_on(word)).to_string()],
            ("ruff", "select" | "ignore") => tools::ruff_codes(word),
            (_, "filterwarnings") if !word.starts_with("error") => Vec::new(),
            _ => vec![word.to_owned()],
        });
        let at = Location { path: self.path.clone(), line: node.line.max(1), side: self.side };
        let extends = written.contains("extend");
        let setting = Setting { words: words.collect(), at, source, is_implied: false, extends };
        self.config(tool).add(scope, &key, setting);
    }
}

/// `select` for `--extend-select`.
fn normalised(key: &str) -> String {
    let key = key.trim_start_matches('-').to_lowercase().replace('-', "_");
    key.trim_start_matches("extend_").to_owned()
}
