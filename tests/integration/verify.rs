//! `caveat verify`, with real runners and real editable installs.

mod behaviour;
mod environments;
mod excuses;
mod harm;
mod plugin;
mod processes;
mod proof;
mod runners;
mod set_ups;

use serde_json::Value;

use crate::support::{Repo, rows, text};

/// A module whose `rate` changes from 1 to 2.
const TAX: &str = "
#- base tax.py
def rate(): return 1
#- head tax.py
def rate(): return 2
#- both tests/test_tax.py
import tax
def test_rate(): assert tax.rate() == 1
";

const ONCE: &str = "#- both caveat.toml\nverify.reruns = 0\n";

const DJANGO: &str = "
#- both site_settings.py
INSTALLED_APPS = ['shop']
SECRET_KEY = 'development'
#- both manage.py
import os
from django.core.management import execute_from_command_line
os.environ['DJANGO_SETTINGS_MODULE'] = 'site_settings'
if __name__ == '__main__': execute_from_command_line()
";

/// Without the experiments, which `behaviour.rs` is about.
fn verify(repo: &Repo, more: &[&str]) -> Value {
    verify_within(repo, "0", more)
}

fn verify_within(repo: &Repo, budget: &str, more: &[&str]) -> Value {
    let arguments =
        [&["verify", "--since", "HEAD", "--budget", budget, "--format", "json"], more].concat();
    serde_json::from_str(&repo.stdout(&arguments)).unwrap()
}

/// Each test's id without its file, and the named fields.
fn runs(packet: &Value, fields: &[&str]) -> Vec<String> {
    let rows = rows(&packet["impact"]["tests"]["runs"], &[&["id"], fields].concat());
    rows.iter().map(|row| row.split_once(".py::").map_or(&**row, |it| it.1).to_owned()).collect()
}

fn ran(packet: &Value) -> &Value {
    &packet["impact"]["tests"]["verification"]
}

fn readiness(packet: &Value) -> &Value {
    &packet["verification_packet"]["closure"]["readiness"]
}

#[test]
fn each_failure_gets_its_class_and_the_repository_is_left_alone() {
    let repo = Repo::new(&format!(
        r#"{TAX}
#- both pytest.ini
[pytest]
addopts = -x
#- both tests/test_more.py
import os, pathlib, pytest, tax
def test_dies(): tax.rate(); os.kill(os.getpid(), 9)
def test_passes(): assert tax.rate()
def test_skips(): pytest.skip(str(tax.rate()))
def test_was_broken(): assert not tax.rate() > 0 or None is object(), "old"
def test_broken_anew(): assert tax.rate() == 0
def test_needs(): tax.rate(); import not_installed
def test_flaky():
    mark = pathlib.Path.home() / "seen"
    seen = mark.exists()
    mark.touch()
    assert seen and tax.rate(), "first time"
@pytest.mark.parametrize("text", ["a::b [é]"])
def test_odd(text): assert tax.rate() == 1, "odd"
def test_unrelated(): assert False
#- head tests/test_new.py
def test_new(): raise KeyError(1)
"#
    ));
    let state = || repo.git(&["status", "--porcelain", "--ignored"]) + &repo.git(&["show-ref"]);
    let before = state();
    let packet = verify(&repo, &[]);
    assert_eq!(
        runs(&packet, &["class", "detail"]),
        [
            r"test_odd[a::b [\xe9]] regression AssertionError: odd",
            "test_new regression KeyError: 1; the test is new",
            "test_rate regression AssertionError: assert 2 == 1",
            "test_needs environment ModuleNotFoundError: No module named 'not_installed'; missing \
             at the base too",
            "test_flaky nondeterministic AssertionError: first time; it passed when the same tests \
             were run again",
            "test_broken_anew existing-failure AssertionError: assert 2 == 0; fails differently at \
             the base: AssertionError: assert 1 == 0",
            "test_dies existing-failure the runner was killed by signal 9",
            "test_was_broken existing-failure AssertionError: old",
            "test_skips skipped",
            "test_passes passed",
        ]
    );
    assert_eq!((state(), &ran(&packet)["matches_state"]), (before, &true.into()));
    assert!(repo.read(ran(&packet)["at_base"][1]["log"].as_str().unwrap()).contains("1 == 0"));
    let risks = packet["verification_packet"]["closure"]["remaining_risk"].to_string();
    assert!(risks.contains("test_was_broken"), "{risks}");
    assert_eq!(repo.json(&["show"]), packet);
    repo.caveat(&["check"]).assert().success();
}

#[test]
fn an_import_that_the_change_broke_is_a_regression() {
    for importer in ["tests/test_a.py", "tests/conftest.py", "tests/deep/conftest.py"] {
        let repo = Repo::new(
            "#- base tax.py\nRATE = 1\n#- head tax.py\nrate = 1\n#- both tests/deep/test_b.py\n\
             def test_b(): pass\n#- both tests/test_a.py\ndef test_a(): pass",
        );
        repo.write(importer, "from tax import RATE\ndef test_a(): assert RATE");
        repo.git(&["add", importer]);
        repo.git(&["commit", "--quiet", "--message", "import"]);
        let runs = runs(&verify(&repo, &[]), &["class", "detail"]);
        let is_blamed = |run: &String| run.contains(" regression ImportError: cannot import name");
        assert!(!runs.is_empty() && runs.iter().all(is_blamed), "{importer}: {runs:?}");
    }
}

#[test]
fn a_failure_without_a_base_is_unclassified() {
    let packet = Repo::new(&format!("{TAX}{ONCE}")).json(&["verify", "tax.py"]);
    assert_eq!(runs(&packet, &["class"]), ["test_rate unclassified"]);
}

#[test]
fn all_green_is_no_verdict_and_the_gate_is_listed_as_not_run() {
    let repo = Repo::new(&format!("{TAX}#- both caveat.toml\nverify.gate = ['touch ran']"));
    repo.write("tax.py", "def rate(): return 0 + 1");
    let packet = verify(&repo, &[]);
    assert_eq!(runs(&packet, &["class"]), ["test_rate passed"]);
    assert_eq!(readiness(&packet), "proof-only");
    assert_eq!(rows(&ran(&packet)["gate"], &["command", "outcome"]), ["touch ran not-run"]);
    assert!(!repo.root.join("ran").exists());
}

#[test]
fn an_empty_selection_runs_nothing() {
    let repo = Repo::new("#- both test_a.py\ndef test_a(): pass\n#- head lone.py\nx = 1");
    assert_eq!(ran(&verify(&repo, &["--", "touch", "ran"]))["focused"], serde_json::json!([]));
    assert!(!repo.root.join("ran").exists());
}

#[test]
fn a_failure_that_only_the_gate_finds_is_caveats_own_miss() {
    let repo = Repo::new(&format!(
        r#"{TAX}
#- both caveat.toml
verify = {{ reruns = 0, gate = ["PYTHONPATH=. pytest -q", "echo tidy && true"] }}
#- both tests/test_hidden.py
import codecs
def test_hidden(): assert eval(codecs.decode("__vzcbeg__('gnk').engr()", "rot13")) == 1
def test_old(): assert False
"#
    ));
    let packet = verify(&repo, &["--full"]);
    assert_eq!(ran(&packet)["missed"], serde_json::json!(["tests/test_hidden.py::test_hidden"]));
    assert_eq!(
        rows(&ran(&packet)["gate"], &["command", "outcome"]),
        ["PYTHONPATH=. pytest -q failed", "echo tidy && true succeeded"]
    );
    assert!(runs(&packet, &["class"]).contains(&"test_old existing-failure".into()));
    let note = repo.stdout(&["show", "-q"]);
    assert!(note.contains("caveat's own miss") && note.contains("pytest -q` failed"), "{note}");
}

#[test]
fn results_are_kept_and_marked_if_the_tree_changes_meanwhile() {
    let repo = Repo::new(TAX);
    repo.write("tests/test_tax.py", "def test_edits(): open('tax.py', 'a').write('# more')");
    let packet = verify(&repo, &[]);
    assert_eq!(runs(&packet, &["class"]), ["test_edits passed"]);
    assert_eq!(ran(&packet)["matches_state"], false);
    assert_eq!(ran(&packet)["moved"], serde_json::json!(["tax.py"]));
    assert!(repo.stdout(&["show", "-q"]).contains("the tree changed while the tests ran"));
    assert_ne!(readiness(&packet), "proof-only");
}
