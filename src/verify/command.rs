//! The command that runs tests, and the environment that it runs in.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::RunOptions;
use super::probe::Probe;
use crate::error::{Failure, Result};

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

#[derive(Clone)]
pub struct TestCommand {
    /// `NAME=value` before the program.
    variables: Vec<(String, String)>,
    /// Empty for the default.
    words: Vec<String>,
}

/// Where and with what a command runs.
pub struct Surroundings<'a> {
    pub folder: &'a Path,
    /// The same folder in the working tree, if `folder` is in a copy.
    pub original: Option<&'a Path>,
    pub environment: Option<&'a Path>,
    pub probe: &'a Probe,
    /// Whether the default is Django's runner.
    pub is_for_django: bool,
}

impl TestCommand {
    pub fn new(options: &RunOptions) -> Result<Self> {
        let words = match &options.settings.command {
            Some(line) if options.command.is_empty() => shlex::split(line)
                .filter(|words| {
                    let is_operator = |it: &String| matches!(&**it, "&&" | "||" | "|" | ";" | ">");
                    !words.is_empty() && !words.iter().any(is_operator)
                })
                .ok_or_else(|| {
                    Failure::input(format!("`verify.command` is not one command: `{line}`"))
                        .hint("close its quotes, and put `&&`, `|` and the like in a script")
                })?,
            Some(_) | None => options.command.clone(),
        };
        let assignment = |word: &String| {
            let (name, value) = word.split_once('=')?;
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            (is_name && !name.is_empty()).then(|| (name.to_owned(), value.to_owned()))
        };
        let start = usize::from(
            matches!(words.as_slice(), [env, next, ..] if env == "env" && assignment(next).is_some()),
        );
        let variables: Vec<_> = words[start..].iter().map_while(assignment).collect();
        Ok(Self { words: words[start + variables.len()..].to_vec(), variables })
    }

    pub fn shell(line: &str) -> Self {
        Self { variables: Vec::new(), words: ["/bin/sh", "-c", line].map(String::from).into() }
    }

    /// The process to start, and the command as a person would type it.
    pub fn prepare(&self, around: &Surroundings<'_>) -> Result<(Command, String)> {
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
        // A copy lacks what git ignores, such as `.venv/bin/pytest`.
        let folders = [Some(around.folder), around.original].into_iter().flatten();
        let mut programs = folders.filter(|_| words[0].contains('/')).map(|it| it.join(words[0]));
        let mut command = Command::new(programs.find(|it| it.exists()).unwrap_or(words[0].into()));
        command.args(&words[1..]).current_dir(around.folder).env("PWD", around.folder);

        let is_pytest = words.iter().any(|word| word.rsplit('/').next() == Some("pytest"));
        if is_pytest && !words.contains(&"--") {
            // For projects that turn off the loading of installed plugins.
            command.args(["-p", "caveat_pytest"]);
        }
        if !is_pytest {
            let programs = ["pytest", "python", "python3"].into_iter().filter(|it| has(it));
            let stand_ins = around.probe.stand_in_for(programs)?;
            search = [stand_ins.into_os_string(), search].join(OsStr::new(":"));
        }
        for name in GIT_VARIABLES {
            command.env_remove(name);
        }
        command.env("PYTHONDONTWRITEBYTECODE", "1").env("PYTHONUNBUFFERED", "1");
        command.envs(self.variables.iter().cloned());
        command.env("CAVEAT_RUNNER", if is_pytest { "pytest" } else { "any" });
        command.env("PATH", &search);
        command
            .env("PYTHONPATH", self.extended("PYTHONPATH", Some(around.probe.path().to_owned())));
        command.envs(around.environment.map(|environment| ("VIRTUAL_ENV", environment)));
        if let (Some(_), Some(environment)) = (around.original, around.environment) {
            // uv would make a new environment, or point the user's at the copy.
            command.env("UV_PROJECT_ENVIRONMENT", environment).env("UV_NO_SYNC", "1");
        }
        let variables =
            self.variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
        let shown = match words.as_slice() {
            ["/bin/sh", "-c", line] => (*line).to_owned(),
            _ => Vec::from_iter(variables.chain(words.iter().map(|word| quoted(word)))).join(" "),
        };
        Ok((command, shown))
    }

    /// The list of folders in the variable `name`, with `first` before them.
    fn extended(&self, name: &str, first: Option<PathBuf>) -> OsString {
        let own = self.variables.iter().rfind(|(it, _)| it == name).map(|(_, value)| value.into());
        let rest = own.or_else(|| env::var_os(name)).filter(|value| !value.is_empty());
        Vec::from_iter(first.map(OsString::from).into_iter().chain(rest)).join(":".as_ref())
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
