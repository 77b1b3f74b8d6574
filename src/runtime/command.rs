//! The command that runs tests, as the user gave it.

use std::env;
use std::path::Path;

use super::Options;
use crate::capture::Workspace;
use crate::command_line::{assignment, is_operator};
use crate::error::{Failure, Result};
use crate::git::name_on_disk;
use crate::path::RepoPath;

#[derive(Clone, Default)]
pub struct TestCommand {
    /// `NAME=value` before the program.
    pub(super) variables: Vec<(String, String)>,
    /// Empty for the default.
    pub(super) words: Vec<String>,
    /// Where it was typed, if it names paths from there. It then runs in no other folder.
    pub(super) typed_in: Option<RepoPath>,
    /// Where it was typed, in any case.
    pub(super) origin: RepoPath,
}

impl TestCommand {
    pub(super) fn new(workspace: &Workspace, options: &Options) -> Result<Self> {
        let words = match &options.settings.command {
            Some(line) if options.command.is_empty() => shlex::split(line)
                .filter(|words| !words.is_empty() && !words.iter().any(|it| is_operator(it)))
                .ok_or_else(|| {
                    Failure::input(format!("`verify.command` is not one command: `{line}`"))
                        .hint("close its quotes, and put `&&`, `|` and the like in a script")
                })?,
            Some(_) | None => options.command.clone(),
        };
        let start = usize::from(
            matches!(words.as_slice(), [env, next, ..] if env == "env" && assignment(next).is_some()),
        );
        let variables: Vec<_> = words[start..].iter().map_while(|it| assignment(it)).collect();
        let words = words[start + variables.len()..].to_vec();
        let here = env::current_dir().and_then(|it| it.canonicalize()).ok();
        let origin =
            here.and_then(|it| workspace.name_of(&it)).filter(|_| !options.command.is_empty());
        let folder = workspace.root.join(name_on_disk(origin.as_deref().unwrap_or_default()));
        let typed_in = origin.clone().filter(|_| names_paths(&words, &folder));
        Ok(Self { variables, words, typed_in, origin: origin.unwrap_or_default() })
    }

    /// Each `NAME=value` in it, also behind `env` or in a line for the shell.
    pub(super) fn assignments(&self) -> Vec<(String, String)> {
        let words = self.words.iter().flat_map(|it| shlex::split(it).unwrap_or_default());
        self.variables.iter().cloned().chain(words.filter_map(|it| assignment(&it))).collect()
    }

    pub fn shell(line: &str) -> Self {
        Self { words: ["/bin/sh", "-c", line].map(String::from).into(), ..Self::default() }
    }
}

/// Where the value starts in `--config=tox.ini`; 0 for any other word.
pub(super) fn value_at(word: &str) -> usize {
    word.find('=').filter(|_| word.starts_with("--")).map_or(0, |at| at + 1)
}

/// Whether `pytest tests/unit` or `./run.sh` means something in `folder`. `.venv/bin/pytest` could
/// be started anywhere.
fn names_paths(words: &[String], folder: &Path) -> bool {
    let is_script = |program: &&String| program.contains('/') && !program.contains("bin/");
    let named = words.first().filter(is_script).into_iter().chain(words.iter().skip(1));
    let mut paths = named.filter_map(|word| word[value_at(word)..].split("::").next());
    paths.any(|path| !path.is_empty() && !path.starts_with('/') && folder.join(path).exists())
}
