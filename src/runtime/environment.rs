//! The process that a test command becomes in one checkout, with its variables and its Python.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::checkout::Checkout;
use super::command::{TestCommand, value_at};
use super::plan::{PYTEST_PLUGIN, PlanFolder};
use crate::error::Result;
use crate::git::name_on_disk;
use crate::path::RepoPath;

/// What `git rev-parse --local-env-vars` lists. With a hook's values, a test that runs git in a
/// temporary folder would act on the user's repository.
const GIT_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Where and with what a command runs.
pub struct Setting<'a> {
    pub checkout: &'a Checkout,
    pub folder: &'a RepoPath,
    pub working_tree: &'a Path,
    pub environment: Option<&'a Path>,
    pub plan: &'a PlanFolder,
    /// Whether the default is Django's runner.
    pub is_for_django: bool,
    pub hash_seed: Option<u32>,
    /// The words that go before it.
    pub wrapper: &'a [OsString],
}

pub struct Prepared {
    pub command: Command,
    /// As a person would type it.
    pub shown: String,
    pub program: String,
}

impl TestCommand {
    pub(super) fn prepare(&self, around: &Setting<'_>) -> Result<Prepared> {
        let mut search = self.extended("PATH", around.environment.map(|it| it.join("bin")));
        let has = |program: &str| env::split_paths(&search).any(|it| it.join(program).is_file());
        let words: Vec<&str> = match around.environment {
            _ if !self.words.is_empty() => self.words.iter().map(String::as_str).collect(),
            Some(_) if around.is_for_django => vec!["python", "manage.py", "test", "--noinput"],
            None if around.is_for_django => vec!["python3", "manage.py", "test", "--noinput"],
            Some(_) => vec!["python", "-m", "pytest"],
            None if has("pytest") => vec!["pytest"],
            None => vec!["python3", "-m", "pytest"],
        };
        let folder = around.checkout.path(around.folder);
        let folders = [around.folder, &self.origin].into_iter().filter(|_| words[0].contains('/'));
        let mut programs =
            folders.map(|it| around.checkout.path(it).join(around.relocated(words[0])));
        let program = programs.find(|it| it.exists()).map_or(words[0].into(), OsString::from);
        let mut all = around.wrapper.iter().cloned().chain([program]);
        let mut command = Command::new(all.next().unwrap_or_default());
        command.args(all).args(words[1..].iter().map(|word| around.relocated(word)));
        command.current_dir(&folder).env("PWD", &folder);

        let is_pytest = words.iter().any(|word| word.rsplit('/').next() == Some("pytest"));
        if is_pytest && !words.contains(&"--") {
            // For projects that turn off the loading of installed plugins.
            command.args(["-p", PYTEST_PLUGIN]);
        }
        if !is_pytest {
            let programs = ["pytest", "python", "python3"].into_iter().filter(|it| has(it));
            let stand_ins = around.plan.stand_in_for(programs)?;
            search = [stand_ins.into_os_string(), search].join(OsStr::new(":"));
        }
        for name in GIT_VARIABLES {
            command.env_remove(name);
        }
        let seed = around
            .hash_seed
            .filter(|_| env::var_os("PYTHONHASHSEED").is_none_or(|it| it == "random"));
        command
            .envs(seed.map(|seed| ("PYTHONHASHSEED", seed.to_string())))
            .env("PYTHONUNBUFFERED", "1");
        command.envs(self.variables.iter().cloned());
        command
            .env("CAVEAT_RUNNER", if is_pytest { "pytest" } else { "any" })
            .env_remove("CAVEAT_TEST");
        command.env("PATH", &search);
        command.env("PYTHONPATH", self.extended("PYTHONPATH", Some(around.plan.path().to_owned())));
        command.envs(around.environment.map(|environment| ("VIRTUAL_ENV", environment)));
        match around.checkout.temporary_folder() {
            None => _ = command.env("PYTHONDONTWRITEBYTECODE", "1"),
            Some(temporary) => {
                command.env("UV_CACHE_DIR", temporary.join("uv")).env("TMPDIR", temporary);
                // uv would make a new environment, or point the user's at the copy.
                if let Some(environment) = around.environment {
                    command.env("UV_PROJECT_ENVIRONMENT", environment).env("UV_NO_SYNC", "1");
                }
            }
        }
        let variables =
            self.variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
        let shown = match words.as_slice() {
            ["/bin/sh", "-c", line] => (*line).to_owned(),
            _ => Vec::from_iter(variables.chain(words.iter().map(|word| quoted(word)))).join(" "),
        };
        Ok(Prepared { command, shown, program: words[0].to_owned() })
    }

    /// The list of folders in the variable `name`, with `first` before them.
    fn extended(&self, name: &str, first: Option<PathBuf>) -> OsString {
        let own = self.variables.iter().rfind(|(it, _)| it == name).map(|(_, value)| value.into());
        let rest = own.or_else(|| env::var_os(name)).filter(|value| !value.is_empty());
        Vec::from_iter(first.map(OsString::from).into_iter().chain(rest)).join(":".as_ref())
    }
}

impl Setting<'_> {
    /// A word of the command, such that a path in it means in a copy what it does in the working tree.
    fn relocated(&self, word: &str) -> OsString {
        let (option, value) = word.split_at(value_at(word));
        let original = self.working_tree.join(name_on_disk(self.folder)).join(value);
        let place = match Path::new(value).strip_prefix(self.working_tree) {
            _ if !self.checkout.is_copy() => return word.into(),
            Ok(rest) => self.checkout.root.join(rest),
            Err(_) if value.starts_with("..") && self.folder.join(value).is_none() => original,
            Err(_) => return word.into(),
        };
        [option.as_ref(), place.as_os_str()].join(OsStr::new(""))
    }
}

/// The active virtual environment, or else the first that one of `folders` holds.
pub fn find_environment(folders: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    // Under pre-commit, the active one is the hook's own.
    let active = env::var_os("VIRTUAL_ENV").filter(|_| env::var_os("PRE_COMMIT").is_none());
    let held = folders.flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
    let mut candidates = active.map(PathBuf::from).into_iter().chain(held);
    candidates.find(|it| it.is_absolute() && it.join("bin/python").exists())
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@".contains(c);
    match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted.into_owned(),
        Ok(_) | Err(_) => word.to_owned(),
    }
}
