//! A tiny repository from one string, and sealed commands to run in it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::fixture::{self, Trees};

pub struct Repo {
    /// Holds `repo/` and `home/`, and has room for remotes and worktrees beside them.
    pub scratch: TempDir,
    pub root: PathBuf,
    /// The paths that the fixture changed since its commit.
    pub changed: Vec<String>,
}

impl Repo {
    /// A repository on the branch `main`, with no commit.
    pub fn empty() -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("repo");
        fs::create_dir(&root).unwrap();
        fs::create_dir(scratch.path().join("home")).unwrap();
        let repo = Self { scratch, root, changed: Vec::new() };
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo
    }

    /// The project and the change that a text in the format of `fixtures/README.md` describes.
    pub fn new(fixture: &str) -> Self {
        let mut trees = Trees::default();
        for section in fixture::sections(fixture) {
            assert!(trees.apply(&section), "unknown heading `{}`", section.kind);
        }
        Self::of(&trees)
    }

    /// Commits the base, and writes the change over it.
    pub fn of(trees: &Trees) -> Self {
        let repo = Self::empty();
        trees.base.iter().for_each(|(path, bytes)| repo.write(path, bytes));
        repo.commit("base");
        repo.changed_to(trees)
    }

    /// Writes the change over the base.
    pub fn changed_to(self, trees: &Trees) -> Self {
        let repo = Self { changed: trees.changed(), ..self };
        for path in &repo.changed {
            match trees.head.get(path) {
                Some(bytes) => repo.write(path, bytes),
                None => repo.remove(path),
            }
        }
        repo
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    /// Commits everything, and gives the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// A command with a private home, no outside git settings, fixed dates, and caveat on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_caveat")).parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::iter::once(binary).chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear();
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.env("HOME", self.scratch.path().join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        for who in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{who}_NAME"), "test");
            command.env(format!("GIT_{who}_EMAIL"), "test@example.invalid");
            command.env(format!("GIT_{who}_DATE"), "2020-01-01T00:00:00Z");
        }
        command
    }

    /// Runs git, which must succeed, and gives its trimmed output.
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", text(&output.stderr));
        text(&output.stdout).trim_end().to_owned()
    }

    pub fn caveat(&self, args: &[&str]) -> assert_cmd::Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_caveat"));
        command.args(args);
        assert_cmd::Command::from_std(command)
    }

    /// Runs caveat, which must succeed, and gives its stdout.
    pub fn stdout(&self, args: &[&str]) -> String {
        text(&self.caveat(args).assert().success().get_output().stdout)
    }

    /// Runs caveat, which must exit with `code`, and gives its stderr.
    pub fn stderr(&self, code: i32, args: &[&str]) -> String {
        text(&self.caveat(args).assert().code(code).get_output().stderr)
    }

    /// Runs caveat with `--format json`.
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.stdout(&[args, &["--format", "json"]].concat())).unwrap()
    }

    /// The document for the fixture's own change.
    pub fn packet(&self) -> Value {
        self.json(&self.packet_arguments(&[]))
    }

    pub fn packet_arguments<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        let changed: Vec<&str> = self.changed.iter().map(String::as_str).collect();
        [&["packet", "--base", "HEAD"], flags, &changed].concat()
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// One line for each item of a list: the named fields that it has, joined by spaces.
pub fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |item: &Value| {
        fields.iter().filter_map(|field| item.get(field)).map(shown).collect::<Vec<_>>().join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}
