//! `caveat ci github` and the action, with real git and a loopback API.

mod action;
mod comments;
mod events;
mod faults;
mod forks;
mod obtaining;
mod server;
mod step;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Repo, rows, text};
use server::{Server, TOKEN};

const SHOP: &str = "
#- both shop/__init__.py
#- both shop/cart.py
from shop.tax import rate
def total(): return rate()
#- both tests/test_cart.py
from shop.cart import total
def test_total(): assert total() == 1
#- both shop/tax.py
def rate(): return 1
";

const NEW_BODY: (&str, &str) = ("shop/tax.py", "def rate(): return 2\n");
const NEW_PARAMETER: (&str, &str) = ("shop/tax.py", "def rate(year): return 1\n");

/// A repository, its API, and the next event.
struct Job {
    repo: Repo,
    api: Server,
    event_name: &'static str,
    event: Value,
    run_id: u64,
}

/// What a step left behind.
struct Step {
    stdout: String,
    stderr: String,
    summary: String,
    outputs: BTreeMap<String, String>,
}

impl Job {
    fn new(fixture: &str) -> Self {
        let repo = Repo::new(fixture);
        repo.git(&["branch", "topic"]);
        Self { repo, api: Server::start(), event_name: "", event: json!({}), run_id: 100 }
    }

    /// A pull request that writes `files` to the shop.
    fn pull(files: &[(&str, &str)]) -> Self {
        let mut job = Self::new(SHOP);
        job.push_to_pull(files);
        job
    }

    fn commit_on(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.repo.git(&["switch", "--quiet", branch]);
        files.iter().for_each(|(path, content)| self.repo.write(path, content));
        self.repo.commit(branch)
    }

    /// Checks out the merge commit as actions/checkout does. The event's base is the oldest.
    fn push_to_pull(&mut self, files: &[(&str, &str)]) {
        let head = self.commit_on("topic", files);
        let base = self.repo.git(&["rev-list", "--max-parents=0", "main"]);
        self.repo.git(&["switch", "--quiet", "--detach", "main"]);
        self.repo.git(&["merge", "--quiet", "--no-ff", "--no-edit", "topic"]);
        let pull = json!({
            "number": 7,
            "base": {"sha": base, "ref": "main"},
            "head": {"sha": head, "ref": "topic#1", "label": "fork:topic#1", "repo": {"full_name": "fork/shop"}},
        });
        self.api.state().pulls = vec![pull.clone()];
        self.on("pull_request", json!({"number": 7, "pull_request": pull}));
    }

    fn on(&mut self, name: &'static str, event: Value) {
        (self.event_name, self.event, self.run_id) = (name, event, self.run_id + 1);
    }

    /// Moves to a clone of the checkout with only `depth` commits.
    fn make_shallow(&mut self, depth: u8) {
        let (from, to) =
            (format!("file://{}", self.repo.root.display()), format!("../depth{depth}"));
        self.repo.git(&["switch", "--quiet", "--create", "checkout"]);
        self.repo.git(&["clone", "--quiet", &format!("--depth={depth}"), &from, &to]);
        self.repo.root = self.repo.root.join(to);
    }

    /// A place outside the checkout.
    fn beside(&self, name: &str) -> PathBuf {
        self.repo.scratch.path().join(name)
    }

    /// `program` with the runner's variables.
    fn command(&self, program: &str) -> Command {
        fs::write(self.beside("event.json"), self.event.to_string()).unwrap();
        let mut command = self.repo.command(program);
        command
            .env("GITHUB_API_URL", &self.api.url)
            .env("GITHUB_SERVER_URL", "https://forge.invalid")
            .env("GITHUB_REPOSITORY", "acme/shop")
            .env("GITHUB_TOKEN", TOKEN)
            .env("GITHUB_RUN_ID", self.run_id.to_string())
            .env("GITHUB_EVENT_NAME", self.event_name)
            .env("GITHUB_EVENT_PATH", self.beside("event.json"))
            .env("GITHUB_STEP_SUMMARY", self.beside("summary.md"))
            .env("GITHUB_OUTPUT", self.beside("outputs"))
            .env("RUNNER_TEMP", self.repo.scratch.path());
        command
    }

    fn caveat(&self) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_caveat"));
        command.args(["ci", "github"]);
        command
    }

    fn run(&self) -> Step {
        self.step(&mut self.caveat())
    }

    /// Every step exits 0 and shows the token nowhere.
    fn step(&self, command: &mut Command) -> Step {
        let files = ["summary.md", "outputs"].map(|name| self.beside(name));
        files.iter().for_each(|file| fs::write(file, "").unwrap());
        let output = command.output().unwrap();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert_eq!(output.status.code(), Some(0), "{stdout}{stderr}");
        let [summary, outputs] = files.map(|file| fs::read_to_string(file).unwrap());
        let said = [&*stdout, &stderr, &summary, &outputs, &self.api.bodies().concat()].concat();
        assert!(!said.contains(TOKEN), "{said}");
        Step { stdout, stderr, summary, outputs: parse_outputs(&outputs) }
    }
}

impl Step {
    fn impact(&self) -> Value {
        let file = self.outputs.get("packet").unwrap_or_else(|| panic!("{}", self.stderr));
        serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap()["impact"].take()
    }

    fn paths(&self) -> Vec<String> {
        rows(&self.impact()["changes"], &["path"])
    }

    /// The lines that the runner would obey, less those that stop and resume it.
    fn commands(&self) -> Vec<&str> {
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        let mut commands: Vec<&str> = self.stderr.lines().filter(|it| is_command(it)).collect();
        let mut lines = self.stdout.split(['\n', '\r']);
        while let Some(line) = lines.next() {
            if let Some(token) = line.strip_prefix("::stop-commands::") {
                assert!(lines.any(|line| line == format!("::{token}::")), "{}", self.stdout);
            } else if is_command(line) {
                commands.push(line);
            }
        }
        commands
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.stderr.contains(words), "no `{words}` in: {}", self.stderr);
        self
    }

    #[track_caller]
    fn has_no_report(&self, why: &str) {
        self.says("caveat: no report: ").says(why);
        assert!(self.summary.starts_with("### caveat · No report\n"), "{}", self.summary);
        assert!(self.outputs.iter().all(|(name, value)| name == "tests" && value == "."));
    }
}

fn parse_outputs(file: &str) -> BTreeMap<String, String> {
    let (mut outputs, mut lines) = (BTreeMap::new(), file.lines());
    while let Some(line) = lines.next() {
        let (name, value) = match (line.split_once('='), line.split_once("<<")) {
            (Some((name, value)), _) => (name, value.to_owned()),
            (None, Some((name, end))) => {
                (name, Vec::from_iter(lines.by_ref().take_while(|line| *line != end)).join("\n"))
            }
            (None, None) => panic!("the runner refuses `{line}`"),
        };
        outputs.insert(name.to_owned(), value);
    }
    outputs
}
