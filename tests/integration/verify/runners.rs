//! pytest behind wrappers, unittest and Django, and runners that do not start.

use super::*;

#[test]
fn a_runner_that_does_not_start_or_collects_nothing_is_a_harness_error() {
    let repo = Repo::new(TAX);
    for (command, says) in [
        (&["--", "no-such-runner"][..], "cannot run `no-such-runner`"),
        (&["--", "pytest", "--no-such-option"], "unrecognized arguments: --no-such-option"),
        (&["--", "pytest", "--ignore=tests"], "collected nothing"),
        (&["--", "true"], "gave no report"),
    ] {
        let runs = runs(&verify(&repo, command), &["class", "detail"]);
        assert!(
            runs[0].starts_with("test_rate harness-error") && runs[0].contains(says),
            "{runs:?}"
        );
    }
    let packet = verify(&repo, &["--", "true"]);
    assert_eq!(rows(&ran(&packet)["focused"], &["outcome"]), ["failed"]);
    repo.write("caveat.toml", "verify.command = 'cd tests && pytest'");
    assert!(repo.stderr(2, &["verify", "tax.py"]).contains("is not one command"));
}

#[test]
fn wrappers_and_parallel_workers_give_the_same_classes() {
    let repo = Repo::new(&format!("{TAX}{ONCE}#- both run.sh\nPYTHONPATH=. pytest -q || true"));
    for command in [
        &["--", "pytest", "-n", "2"][..],
        &["--", "sh", "run.sh"],
        &["--", "env", "PYTHONPATH=.", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "pytest"],
    ] {
        let runs = runs(&verify(&repo, command), &["class", "detail"]);
        assert_eq!(runs, ["test_rate regression AssertionError: assert 2 == 1"], "{command:?}");
    }
}

#[test]
fn more_ids_than_fit_on_a_command_line_are_run() {
    let repo = Repo::new(TAX);
    let name = "x".repeat(2500);
    let tests: String = (0..1000).map(|n| format!("def test_{name}{n}(): tax.rate()\n")).collect();
    repo.write("tests/test_tax.py", format!("import tax\n{tests}def test_other(): assert False"));
    repo.git(&["commit", "--quiet", "--message", "many", "tests"]);
    let classes = rows(&verify(&repo, &[])["impact"]["tests"]["runs"], &["class"]);
    assert_eq!(classes, ["passed"; 1000]);
}

#[test]
fn unittest_and_djangos_runner_are_understood() {
    let repo = Repo::new(&format!(
        "{ONCE}#- base shop/tax.py
def rate(): return 1
#- head shop/tax.py
def rate(): return 2
#- both shop/__init__.py
#- both shop/tests.py
import unittest
from shop import tax
class Rates(unittest.TestCase):
    def test_passes(self): tax.rate()
    def test_skips(self): self.skipTest(tax.rate())
    def test_old(self): self.assertFalse(bool(tax.rate()))
    def test_unrelated(self): self.fail()
    def test_parts(self):
        with self.subTest(part=1): self.assertEqual(tax.rate(), 1)
class Prepared(unittest.TestCase):
    @classmethod
    def setUpClass(cls): assert tax.rate() == 1
    def test_it(self): pass
#- both site_settings.py
INSTALLED_APPS = ['shop']
#- both manage.py
import os
from django.core.management import execute_from_command_line
os.environ['DJANGO_SETTINGS_MODULE'] = 'site_settings'
if __name__ == '__main__': execute_from_command_line()
"
    ));
    for command in [
        &["--", "python3", "-m", "unittest"][..],
        &["--", "python3", "manage.py", "test"],
        &["--", "pytest"],
    ] {
        let packet = verify(&repo, command);
        let old = "Rates::test_old AssertionError: True is not false".to_owned();
        assert!(runs(&packet, &["detail"]).contains(&old), "{command:?}");
        assert_eq!(
            runs(&packet, &["class"]),
            [
                "Prepared::test_it regression",
                "Rates::test_parts regression",
                "Rates::test_old existing-failure",
                "Rates::test_skips skipped",
                "Rates::test_passes passed",
            ],
            "{command:?}"
        );
    }
}

#[test]
fn each_pytest_project_runs_in_its_own_folder() {
    let project = |name: &str| {
        let files = format!(
            "{TAX}#- both pyproject.toml\n[tool.pytest.ini_options]\n[project]\nname = '{name}'\n"
        );
        ["base", "head", "both"].iter().fold(files, |files, side| {
            files.replace(&format!("#- {side} "), &format!("#- {side} {name}/"))
        })
    };
    let packet = verify(&Repo::new(&format!("{ONCE}{}{}", project("a"), project("b"))), &[]);
    assert_eq!(rows(&ran(&packet)["focused"], &["command"]), ["cd a && pytest", "cd b && pytest"]);
    assert_eq!(runs(&packet, &["class"]), ["test_rate regression"; 2]);
}

#[test]
fn a_command_that_names_paths_works_from_where_it_was_typed() {
    let repo = Repo::new(&format!("{TAX}{ONCE}#- both tests/run.sh\npytest \"$@\""));
    let absolute = repo.root.join("tests/test_tax.py");
    for command in [
        &["pytest", "test_tax.py::test_rate"][..],
        &["sh", "run.sh"],
        &["pytest", absolute.to_str().unwrap()],
    ] {
        let mut caveat = repo.caveat(&["verify", "--since", "HEAD", "--format", "json", "--"]);
        let output = caveat.args(command).current_dir(repo.root.join("tests")).ok().unwrap();
        let packet = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(runs(&packet, &["class"]), ["test_rate regression"], "{command:?}");
    }
}
