//! Real pushes to a bare repository beside the clone.

mod agents;
mod installing;
mod managers;
mod never_stops;
mod pushes;
mod results;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::capture::{SHOP, selected};
use crate::support::{Repo, text};

/// The shop on `main`, with a remote `origin` that is still empty.
fn unpushed() -> Repo {
    let repo = Repo::new(SHOP);
    repo.git(&["init", "--quiet", "--bare", "--initial-branch=main", "../remote.git"]);
    repo.git(&["remote", "add", "origin", "../remote.git"]);
    repo
}

/// `main` is pushed, and `topic` is checked out with an edit to `shop/tax.py`. There is no hook.
fn on_topic() -> Repo {
    let repo = unpushed();
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    commit(&repo, "shop/tax.py", "def rate(): return 2\n");
    repo
}

fn hooked(repo: Repo) -> Repo {
    repo.stderr(0, &["hook", "install"]);
    repo
}

fn commit(repo: &Repo, path: &str, content: &str) -> String {
    repo.write(path, content);
    repo.commit(path)
}

fn write_script(repo: &Repo, path: &str, script: &str) {
    repo.write(path, script);
    fs::set_permissions(repo.root.join(path), Permissions::from_mode(0o755)).unwrap();
}

fn git_push(repo: &Repo, args: &[&str]) -> Command {
    let mut command = repo.command("git");
    command.args(["push", "--quiet"]).args(args);
    command
}

/// Pushes, which must succeed and leave stdout to git, and gives what the hook said.
fn push(repo: &Repo, args: &[&str]) -> String {
    said(&mut git_push(repo, args))
}

fn said(push: &mut Command) -> String {
    let output = push.output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
    text(&output.stderr)
}

/// The newest packet of the branch that is checked out.
fn saved(repo: &Repo) -> Value {
    repo.json(&["show"])
}

fn paths_and_base(packet: &Value) -> (String, String) {
    let base = packet["impact"]["capture"]["selection"]["base"].as_str().unwrap_or("none");
    (selected(packet).join(" "), base.to_owned())
}

#[track_caller]
fn assert_saved(repo: &Repo, paths: &str, base: &str) {
    let base = if base == "none" { base.to_owned() } else { repo.git(&["rev-parse", base]) };
    assert_eq!(paths_and_base(&saved(repo)), (paths.to_owned(), base));
}

fn source_file(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}
