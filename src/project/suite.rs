//! pytest's configuration, and the files that it collects.

use std::collections::BTreeMap;

use globset::{Glob, GlobBuilder, GlobSet};

use super::config::ConfigNode;
use super::folder::Folder;
use super::tree::Tree;
use crate::packet::Location;
use crate::path::RepoPath;
use crate::text::decode;

/// The tests under one pytest configuration.
#[derive(Clone, Default)]
pub struct Suite {
    /// pytest's rootdir.
    pub root: RepoPath,
    /// The file that configures pytest, if one does.
    pub config: Option<RepoPath>,
    pub pythonpath: Vec<RepoPath>,
    /// Modules after `-p` in `addopts`.
    pub plugins: Vec<(String, Location)>,
    /// `DJANGO_SETTINGS_MODULE`, or `--ds`.
    pub django_settings: Option<(String, Location)>,
    /// The `usefixtures` setting.
    pub used_fixtures: Vec<String>,
    /// `collect_imported_tests`.
    pub collects_imported: bool,
    /// The options in `addopts`.
    pub flags: Vec<String>,
    /// The files from which `addopts` takes more options, as in `@options.txt`.
    pub(super) option_files: Vec<RepoPath>,
    /// Where collection starts. Empty if that is the root.
    pub(super) testpaths: Vec<RepoPath>,
    pub(super) files: Wildcards,
    pub(super) doctest_modules: bool,
    pub(super) doctest_files: Wildcards,
    classes: Wildcards,
    functions: Wildcards,
    skipped_folders: Wildcards,
    ignored: Wildcards,
}

impl Suite {
    /// Whether pytest or unittest looks for a function or a class of this name.
    pub fn is_test_name(&self, name: &str) -> bool {
        name.starts_with("test") || self.is_test_function(name) || self.is_test_class(name)
    }

    /// `python_classes`.
    pub fn is_test_class(&self, name: &str) -> bool {
        self.classes.matches_name(name)
    }

    /// `python_functions`.
    pub fn is_test_function(&self, name: &str) -> bool {
        self.functions.matches_name(name)
    }

    /// Where collection starts that comes to `path`, when pytest is given no argument.
    pub fn start_of(&self, path: &RepoPath) -> &RepoPath {
        self.testpaths.iter().find(|start| path.is_under(start)).unwrap_or(&self.root)
    }

    /// The suite rooted in `folder`, with pytest's defaults if nothing there configures it.
    pub(super) fn read(folder: &Folder, tree: &Tree, files: &BTreeMap<&RepoPath, &[u8]>) -> Self {
        const SKIPPED: &str = "*.egg .* _darcs build CVS dist node_modules venv {arch}";
        let (config, table) = configuration(folder).unzip();
        let (root, mut option_files) = (&folder.path, Vec::new());
        let options = PytestOptions::new(table.cloned().unwrap_or_default(), |name| {
            let path = root.join(name)?;
            option_files.push(path.clone());
            Some(decode(files.get(&path)?).into_owned())
        });
        let located =
            |(line, name): (u32, String)| Some((name, Location::new(config.as_ref()?, line)));
        let paths = |words: PlacedWords| words.into_iter().filter_map(|(_, word)| root.join(&word));
        let patterns = |key, default| Wildcards::new(options.setting_or(key, default));

        let plugins = options.values("-p").into_iter().filter(|(_, name)| !name.starts_with("no:"));
        let ignored =
            paths(options.values("--ignore")).chain(paths(options.values("--ignore-glob")));
        let mut doctest_files: Vec<_> =
            options.values("--doctest-glob").into_iter().map(|it| it.1).collect();
        if doctest_files.is_empty() {
            doctest_files.push("test*.txt".to_owned());
        }
        let pythonpath: Vec<_> = paths(options.setting("pythonpath")).collect();
        let src = root.join("src");
        // With `--pyargs`, a word that is no path may name a package or a module.
        let importable = |name: &str| {
            let homes = pythonpath.iter().chain([root]).chain(&src);
            let homes = homes.filter(|_| options.has("--pyargs"));
            let forms = [name.replace('.', "/"), name.replace('.', "/") + ".py"];
            let places = homes.flat_map(|home| forms.iter().filter_map(|form| home.join(form)));
            places.map(|place| tree.expand(&place)).find(|found| !found.is_empty())
        };
        let existing = |words: PlacedWords| -> Vec<_> {
            let found =
                |word: &str| importable(word).or_else(|| Some(tree.expand(&root.join(word)?)));
            words.iter().filter_map(|(_, word)| found(word)).flatten().collect()
        };
        let mut testpaths = existing(options.operands());
        if testpaths.is_empty() {
            testpaths = existing(options.setting("testpaths"));
        }
        Self {
            root: root.clone(),
            pythonpath,
            plugins: plugins.filter_map(located).collect(),
            django_settings: options.django_settings().and_then(located),
            used_fixtures: options.setting_or("usefixtures", ""),
            collects_imported: !options
                .setting_or("collect_imported_tests", "true")
                .iter()
                .any(|word| word.eq_ignore_ascii_case("false")),
            flags: options.flags(),
            option_files,
            testpaths,
            files: patterns("python_files", "test_*.py *_test.py"),
            doctest_modules: options.has("--doctest-modules"),
            doctest_files: Wildcards::new(doctest_files),
            classes: Wildcards::prefixes(options.setting_or("python_classes", "Test")),
            functions: Wildcards::prefixes(options.setting_or("python_functions", "test")),
            skipped_folders: patterns("norecursedirs", SKIPPED),
            ignored: Wildcards::new(ignored.map(|path| format!("/{path}"))),
            config,
        }
    }

    /// Whether collection that starts at `start` gets as far as `path`.
    pub(super) fn descends(&self, start: &str, path: &RepoPath) -> bool {
        let mut between = path.ancestors().take_while(|folder| folder.len() > start.len());
        path.is_under(start)
            && !self.ignored.matches_path(path)
            && !between
                .any(|it| self.skipped_folders.matches_path(it) || self.ignored.matches_path(it))
    }
}

/// Patterns as pytest matches them, where `*` also matches a slash.
#[derive(Clone, Default)]
pub(super) struct Wildcards {
    names: GlobSet,
    paths: GlobSet,
    prefixes: Vec<String>,
}

impl Wildcards {
    /// A pattern with a slash matches the end of a path, or all of it if it starts with one.
    fn new(patterns: impl IntoIterator<Item = String>) -> Self {
        let (mut names, mut paths) = (GlobSet::builder(), GlobSet::builder());
        for pattern in patterns {
            let (set, pattern) = match pattern.strip_prefix('/') {
                Some(whole) => (&mut paths, whole.to_owned()),
                None if pattern.contains('/') => (&mut paths, format!("**/{pattern}")),
                None => (&mut names, pattern),
            };
            if let Some(glob) = fnmatch(&pattern) {
                set.add(glob);
            }
        }
        let [names, paths] = [names, paths].map(|set| set.build().unwrap_or_default());
        Self { names, paths, prefixes: Vec::new() }
    }

    fn prefixes(prefixes: Vec<String>) -> Self {
        let globs = prefixes.iter().filter(|prefix| prefix.contains(['*', '?', '['])).cloned();
        let globs = Self::new(globs);
        Self { prefixes, ..globs }
    }

    pub(super) fn matches_path(&self, path: &str) -> bool {
        self.matches_name(path.rsplit('/').next().unwrap_or(path))
            || (!self.paths.is_empty() && self.paths.is_match(path))
    }

    fn matches_name(&self, name: &str) -> bool {
        self.prefixes.iter().any(|prefix| name.starts_with(prefix))
            || (!self.names.is_empty() && self.names.is_match(name))
    }
}

fn fnmatch(pattern: &str) -> Option<Glob> {
    let literal_braces = pattern.replace('{', "[{]").replace('}', "[}]");
    GlobBuilder::new(&literal_braces).backslash_escape(false).build().ok()
}

/// The first file in `folder` that configures pytest, and its settings. Files are never merged.
pub(super) fn configuration(folder: &Folder) -> Option<(RepoPath, &ConfigNode)> {
    let own = ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"];
    let own = own.into_iter().find(|name| folder.file(name).exists());
    let shared = [
        ("pyproject.toml", "tool.pytest.ini_options"),
        ("pyproject.toml", "tool.pytest"),
        ("tox.ini", "pytest"),
        ("setup.cfg", "tool:pytest"),
    ];
    let configures = |(name, key): &(&str, &str)| {
        let table = folder.file(name).at(key);
        table.exists() && (*key != "tool.pytest" || table.entries().next().is_some())
    };
    let own = own.map(|name| (name, "pytest"));
    let (name, key) = own.or_else(|| shared.into_iter().find(configures))?;
    Some((folder.path.join(name)?, folder.file(name).at(key)))
}

/// Words, each with its line.
type PlacedWords = Vec<(u32, String)>;

struct PytestOptions {
    table: ConfigNode,
    /// `addopts`.
    arguments: PlacedWords,
}

impl PytestOptions {
    /// `read` gives the text of a file, which has an argument on each line.
    fn new(table: ConfigNode, mut read: impl FnMut(&str) -> Option<String>) -> Self {
        let expanded = |(line, word): (u32, String)| match word.strip_prefix('@') {
            Some(name) => {
                Vec::from_iter(read(name).unwrap_or_default().lines().map(|it| (line, it.into())))
            }
            None => vec![(line, word)],
        };
        let arguments = table.get("addopts").words().into_iter().flat_map(expanded).collect();
        let mut options = Self { arguments, table };
        for (line, text) in [options.values("-o"), options.values("--override-ini")].concat() {
            if let Some((key, value)) = text.split_once('=') {
                options.table.insert(key, ConfigNode::text(line, value));
            }
        }
        options
    }

    fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|(_, word)| word == flag)
    }

    fn flags(&self) -> Vec<String> {
        let flags = self.arguments.iter().filter(|(_, word)| word.starts_with("--"));
        flags.filter_map(|(_, word)| word.split('=').next()).map(str::to_owned).collect()
    }

    fn setting(&self, key: &str) -> PlacedWords {
        self.table.get(key).words()
    }

    fn setting_or(&self, key: &str, default: &str) -> Vec<String> {
        match self.table.get(key).exists() {
            true => self.setting(key).into_iter().map(|(_, word)| word).collect(),
            false => default.split_whitespace().map(str::to_owned).collect(),
        }
    }

    /// What follows each use of `option`: `--ds=x`, `--ds x`, `-p x` or `-px`.
    fn values(&self, option: &str) -> PlacedWords {
        let uses = self.arguments.iter().enumerate().filter_map(|(at, (line, word))| {
            match word.strip_prefix(option)? {
                "" => self.arguments.get(at + 1).cloned(),
                rest if option.starts_with("--") => {
                    Some((*line, rest.strip_prefix('=')?.to_owned()))
                }
                rest => Some((*line, rest.trim_start().to_owned())),
            }
        });
        uses.collect()
    }

    /// The arguments that cannot be the value of an option.
    fn operands(&self) -> PlacedWords {
        let may_take_value = |word: &str| word.starts_with('-') && !word.contains('=');
        let operands = self.arguments.iter().enumerate().filter(|(at, (_, word))| {
            !word.starts_with('-') && (*at == 0 || !may_take_value(&self.arguments[at - 1].1))
        });
        let operands: PlacedWords = operands.map(|(_, operand)| operand.clone()).collect();
        // One that follows a flag cannot be told from a value, so a partial list is not trusted.
        let words = self.arguments.iter().filter(|(_, word)| !word.starts_with('-')).count();
        if operands.len() == words { operands } else { Vec::new() }
    }

    fn django_settings(&self) -> Option<(u32, String)> {
        const KEY: &str = "DJANGO_SETTINGS_MODULE";
        let from_environment = || {
            self.table.get("env").lines().find_map(|(line, text)| {
                let (name, value) = text.split_once('=')?;
                name.trim().ends_with(KEY).then(|| (line, value.trim().to_owned()))
            })
        };
        self.values("--ds").pop().or_else(|| self.setting(KEY).pop()).or_else(from_environment)
    }
}
