//! Claims, from the command line to the push.

mod citing;
mod commands;
mod files;

use serde_json::{Value, json};

use crate::support::{Repo, rows, text};

const BILLING: &str = "\
class Ledger:
    def post(self, event):
        return event

    def close(self):
        return None


def charge(event):
    return event


def refund(event):
    return -event
";

const CHARGE: &str = "shop/billing.py::charge";

fn shop() -> Repo {
    Repo::new(&format!(
        "#- both shop/__init__.py
#- both shop/billing.py
{BILLING}
#- both shop/hooks.py
from shop.billing import charge

def on_payment(event):
    return charge(event)

def on_ping():
    return 'pong'
#- both shop/queue.py
def replay():
    return []"
    ))
}

fn claim(repo: &Repo, args: &[&str]) -> Value {
    repo.json(&[&["claim"], args].concat())
}

fn add(repo: &Repo, text: &str, on: &str, more: &[&str]) -> String {
    let printed = repo.stdout(&[&["claim", "add", text, "--on", on], more].concat());
    printed.trim_end().to_owned()
}

fn file_of(id: &str) -> String {
    format!(".caveat/claims/{id}.yaml")
}

fn sorted(list: &Value, fields: &[&str]) -> Vec<String> {
    let mut rows = rows(list, fields);
    rows.sort();
    rows
}

fn listed(repo: &Repo) -> Vec<String> {
    sorted(&claim(repo, &["list"])["claims"], &["text"])
}

fn edit(repo: &Repo, path: &str, old: &str, new: &str) {
    assert!(repo.read(path).contains(old));
    repo.write(path, repo.read(path).replacen(old, new, 1));
}

fn edit_charge(repo: &Repo) {
    edit(repo, "shop/billing.py", "charge(event):\n    return ", "charge(event):\n    return 1 + ");
}

/// Pushes `main`, installs the hook and starts the branch `topic`.
fn publish(repo: &Repo) {
    repo.commit("claims");
    repo.git(&["init", "--quiet", "--bare", "--initial-branch=main", "../remote.git"]);
    repo.git(&["remote", "add", "origin", "../remote.git"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.stderr(0, &["hook", "install"]);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
}

/// Commits and pushes, and gives the hook's note on one line.
fn push(repo: &Repo) -> String {
    repo.commit("change");
    let output = repo.command("git").args(["push", "--quiet", "origin", "topic"]).output().unwrap();
    assert!(output.status.success());
    text(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_claim_outlives_the_change_that_made_it() {
    let repo = shop();
    let id = add(&repo, "Stays idempotent", CHARGE, &["--rejected", "A cache of events"]);
    assert_eq!(rows(&claim(&repo, &["list"])["claims"], &["id", "held"]), [format!("{id} true")]);
    let early = add(&repo, "Replay is harmless", "shop/queue.py", &["--built-on", &id[..6]]);
    let revised = claim(&repo, &["revise", &id, "The provider retries"]);
    assert_eq!((&revised["version"], &revised["dependents_count"]), (&json!(2), &json!(1)));
    add(&repo, "Workers may crash", "shop/queue.py::replay", &["--built-on", &id]);
    publish(&repo);
    assert_eq!(rows(&claim(&repo, &["list"])["claims"], &["held"]), ["false"; 3]);

    edit_charge(&repo);
    let note = push(&repo);
    for expected in ["Does this still hold? \"The provider retries\"", "2 claims build on it"] {
        assert!(note.contains(expected), "{note}");
    }
    assert!(note.contains("rejected: \"A cache of events\""), "{note}");
    let dependents = |id: &str| {
        let found = claim(&repo, &["dependents", id]);
        sorted(&found["dependents"], &["kind", "text", "branch", "matched_version"])
    };
    assert_eq!(
        dependents(&id),
        ["claim Replay is harmless 1", "claim Workers may crash 2", "packet topic 2"]
    );

    assert_eq!(claim(&repo, &["revise", &id])["dependents_count"], 3);
    assert_eq!(claim(&repo, &["retract", &early, "--why", "It is not"])["dependents_count"], 0);
    assert_eq!(listed(&repo), ["The provider retries", "Workers may crash"]);
    repo.commit("revise and retract");

    repo.git(&["mv", "shop/billing.py", "shop/payments.py"]);
    let moved = claim(&repo, &["follow-renames"])["moved"].clone();
    assert_eq!(rows(&moved, &["from"]), [id.as_str()]);
    repo.commit("rename");
    assert_eq!(claim(&repo, &["follow-renames"])["moved"], json!([]));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    let successor = moved[0]["id"].as_str().unwrap();
    let there = claim(&repo, &["list", "shop/payments.py"])["claims"].clone();
    assert_eq!(rows(&there, &["id"]), [successor]);
    assert_eq!(rows(&there[0]["rejected"], &["text"]), ["A cache of events"]);
    assert_eq!(dependents(successor), ["claim Workers may crash 2", "packet topic 2"]);
    let history = claim(&repo, &["history", &id]);
    assert_eq!(
        rows(&history["versions"], &["version", "text"]),
        ["1 Stays idempotent", "2 The provider retries", "3 The provider retries"]
    );
    assert_eq!(history["retracted"]["moved_to"], successor);

    add(&repo, "From topic", "shop/hooks.py", &[]);
    repo.commit("topic");
    repo.git(&["switch", "--quiet", "main"]);
    add(&repo, "From main", "shop/hooks.py", &[]);
    repo.commit("main");
    repo.git(&["merge", "--quiet", "--no-edit", "topic"]);
    assert_eq!(
        listed(&repo),
        ["From main", "From topic", "The provider retries", "Workers may crash"]
    );
}

#[test]
fn no_answer_as_of_now_shows_what_is_not_current() {
    let repo = shop();
    let options = ["--rejected", "DISCARDED", "--rejected", "FORGOTTEN"];
    let kept = claim(&repo, &[&["add", "SUPERSEDED", "--on", CHARGE], &options[..]].concat());
    let id = kept["id"].as_str().unwrap();
    claim(&repo, &["revise", id, "STANDING"]);
    claim(&repo, &["retract", kept["rejected"][1].as_str().unwrap(), "--why", "misfiled"]);
    let early = add(&repo, "RETRACTED", CHARGE, &["--built-on", id]);
    claim(&repo, &["retract", &early, "--why", "wrong"]);
    let late = add(&repo, "WITHDRAWN", CHARGE, &["--rejected", "ORPHANED", "--built-on", id]);
    publish(&repo);
    claim(&repo, &["retract", &late, "--why", "wrong"]);
    edit_charge(&repo);

    let note = push(&repo);
    let view = |args: &[&str]| repo.stdout(&[args, &["--since", "main"]].concat());
    let answers = [
        repo.stdout(&["claim", "list"]),
        repo.stdout(&["claim", "dependents", CHARGE]),
        note,
        view(&["context"]),
        view(&["packet", "--verbose"]),
        view(&["packet", "--format", "markdown"]),
    ];
    let records = [claim(&repo, &["list"]).to_string(), view(&["packet"])];
    for answer in answers.iter().chain(&records) {
        assert!(answer.contains("STANDING"), "{answer}");
        for gone in ["SUPERSEDED", "FORGOTTEN", "RETRACTED", "WITHDRAWN", "ORPHANED"] {
            assert!(!answer.contains(gone), "{gone} in {answer}");
        }
        for (at, _) in answer.match_indices("DISCARDED") {
            let before = answer[..at].rsplit("STANDING").next().unwrap();
            assert!(before.contains("rejected"), "{answer}");
        }
    }
    let history = |id| repo.stdout(&["claim", "history", id]);
    assert!(history(id).contains("v1 (superseded)  SUPERSEDED"));
    assert!(history(&late).contains("v1  WITHDRAWN"));
}
