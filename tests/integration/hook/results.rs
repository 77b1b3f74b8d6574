//! What `verify` found stays in the note, in `show` and in `check`, for that state and base only.

use serde_json::json;

use super::*;
use crate::support::rows;

const TAX: &str = "
#- both .gitignore
__pycache__
.pytest_cache
#- both caveat.toml
verify.reruns = 0
limits.source-bytes = 1000
#- both rates.csv
1
#- both tax.py
def rate(): return «1→2»
#- both fee.py
def fee(): return «1→2»
#- both test_tax.py
import tax
def test_rate(): assert tax.rate() == 1
#- both test_fee.py
import fee
def test_fee(): assert fee.fee()
";

const BOTH_RAN: [&str; 2] = ["test_tax.py::test_rate regression", "test_fee.py::test_fee passed"];

/// `main` is pushed and the hook installed. The change lies uncommitted on `topic`.
fn changed(more: &str) -> Repo {
    let repo = Repo::new(&format!("{TAX}{more}"));
    repo.git(&["init", "--quiet", "--bare", "--initial-branch=main", "../remote.git"]);
    repo.git(&["remote", "add", "origin", "../remote.git"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    hooked(repo)
}

fn verify(repo: &Repo) -> Value {
    repo.json(&["verify", "--since", "main"])
}

fn commit_and_push(repo: &Repo) -> String {
    repo.commit("change");
    push(repo, &["origin", "topic"])
}

fn saved_runs(repo: &Repo) -> Vec<String> {
    let packet = saved(repo);
    let runs = packet["impact"]["tests"].get("runs");
    runs.map(|runs| rows(runs, &["id", "class"])).unwrap_or_default()
}

#[test]
fn a_push_of_the_bytes_that_were_verified_keeps_the_regression() {
    let repo = changed("#- delete rates.csv\n#- head new.csv\n2");
    let verified = verify(&repo);
    let note = commit_and_push(&repo);
    assert!(note.contains("1 regression") && note.contains("test_tax.py::test_rate"), "{note}");
    assert!(note.contains("from an earlier run; `caveat verify --since origin/main`"), "{note}");

    let packet = saved(&repo);
    assert_eq!(packet["impact"]["capture"]["selection"]["source"], "pre-push");
    assert_eq!(packet["impact"]["tests"], verified["impact"]["tests"]);
    assert_eq!(packet["verification_packet"]["closure"]["readiness"], "blocked");
    assert!(repo.stdout(&["check"]).contains("1 test failed now, but not at the base"));
}

#[test]
fn a_ref_that_is_not_checked_out_keeps_it_too() {
    let repo = changed("");
    verify(&repo);
    repo.commit("change");
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["branch", "--move", "topic", "renamed"]);
    let note = push(&repo, &["origin", "renamed"]);
    assert!(note.contains("1 regression"), "{note}");
    repo.git(&["switch", "--quiet", "renamed"]);
    assert_eq!(saved(&repo)["impact"]["capture"]["source"], "commit");
    assert_eq!(saved_runs(&repo), BOTH_RAN);
    repo.stdout(&["check"]);
}

#[test]
fn packet_prints_no_earlier_result_and_hides_none() {
    let repo = changed("");
    let whole = ["packet", "--since", "main"];
    let brief = ["packet", "--since", "main", "--brief"];
    let before = [repo.stdout(&whole), repo.stdout(&brief)];
    verify(&repo);
    assert_eq!([repo.stdout(&whole), repo.stdout(&brief)], before);
    // More of them than are kept for a branch.
    for number in 0..11 {
        repo.stdout(&[&brief[..], &["--objective", &number.to_string()]].concat());
    }
    assert_eq!(saved(&repo)["impact"]["objective"], "10");
    assert_eq!(saved_runs(&repo), BOTH_RAN);
    assert!(commit_and_push(&repo).contains("1 regression"));
}

#[test]
fn results_are_never_carried_to_other_bytes() {
    let edits: [fn(&Repo); 5] = [
        |repo| repo.write("fee.py", "def fee(): return 3\n"),
        |repo| repo.write("new.csv", "3\n"),
        |repo| repo.remove("new.csv"),
        |repo| repo.remove("rates.csv"),
        |repo| repo.write("rates.csv", "too large to be hashed\n".repeat(100)),
    ];
    let repo = changed("#- head new.csv\n2");
    let verified = repo.commit("change");
    verify(&repo);
    for (at, edit) in edits.iter().enumerate() {
        edit(&repo);
        repo.commit("edit");
        let note = push(&repo, &["--force", "origin", "topic"]);
        assert!(saved_runs(&repo).is_empty() && !note.contains("regression"), "{at}: {note}");
        repo.git(&["reset", "--quiet", "--hard", &verified]);
    }
    assert!(push(&repo, &["--force", "origin", "topic"]).contains("1 regression"));
}

#[test]
fn results_are_never_carried_to_another_base() {
    let repo = changed("");
    repo.git(&["commit", "--quiet", "--allow-empty", "--message", "the same files as main"]);
    repo.json(&["verify", "--since", "HEAD"]);
    assert_eq!(saved_runs(&repo), BOTH_RAN);
    commit_and_push(&repo);
    assert_eq!(saved_runs(&repo), [""; 0]);
}

#[test]
fn results_from_a_tree_that_moved_are_never_carried() {
    let repo = changed("#- both conftest.py\nopen('generated.py', 'w').close()");
    let verified = verify(&repo);
    assert_eq!(verified["impact"]["tests"]["verification"]["matches_state"], json!(false));
    repo.remove("generated.py");
    commit_and_push(&repo);
    let state = |packet: &Value| packet["impact"]["capture"]["state_id"].clone();
    assert_eq!(state(&saved(&repo)), state(&verified));
    assert_eq!(saved_runs(&repo), [""; 0]);
}

#[test]
fn an_untracked_file_costs_the_results_only_if_it_changed() {
    let repo = changed("");
    repo.commit("change");
    repo.write("debug.log", "one");
    verify(&repo);
    assert!(repo.stderr(0, &["hook", "pre-push"]).contains("1 regression"));
    repo.write("debug.log", "two");
    assert!(!repo.stderr(0, &["hook", "pre-push"]).contains("regression"));
}

#[test]
fn a_run_for_some_of_the_paths_gives_its_regressions_but_no_proof() {
    let repo = changed("");
    repo.commit("change");
    let after_verifying = |path: &str| {
        repo.json(&["verify", path, "--base", "main"]);
        repo.stderr(0, &["hook", "pre-push"]);
        saved_runs(&repo)
    };
    assert_eq!(after_verifying("fee.py"), [""; 0]);
    assert_eq!(after_verifying("tax.py"), BOTH_RAN[..1]);
    assert_eq!(after_verifying("fee.py"), BOTH_RAN[..1]);
}

#[test]
fn a_regression_stands_until_its_test_is_run_again() {
    let test = "import os, tax\ndef test_rate(): assert tax.rate() == 1 or 'MENDED' in os.environ";
    let repo = changed(&format!("#- both test_tax.py\n{test}"));
    repo.commit("change");
    verify(&repo);
    repo.stdout(&["verify", "--since", "main", "--", "false"]);
    assert!(repo.stderr(0, &["hook", "pre-push"]).contains("1 regression"));

    repo.caveat(&["verify", "--since", "main", "--budget", "0"])
        .env("MENDED", "1")
        .assert()
        .success();
    let note = repo.stderr(0, &["hook", "pre-push"]);
    assert!(note.contains("2 tests ran") && note.lines().count() == 1, "{note}");
}

#[test]
fn a_hook_whose_own_tests_do_not_finish_keeps_the_regression() {
    let settings = "hook.verify = true\nverify = { reruns = 0, command = 'false' }";
    let repo = changed(&format!("#- both caveat.toml\n{settings}"));
    repo.stdout(&["verify", "--since", "main", "--", "python3", "-m", "pytest"]);
    assert!(commit_and_push(&repo).contains("1 regression"));
    assert_eq!(saved_runs(&repo), BOTH_RAN);
}
