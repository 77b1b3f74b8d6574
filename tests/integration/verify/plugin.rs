//! `pytest --caveat-since`, and the plain list. `ci/check-install.sh` tries the wheel itself.

use std::collections::BTreeSet;
use std::process::Output;

use super::*;

/// Puts the plugin where `pytest` below finds it, under the entry point that the wheel declares.
pub fn install_plugin(repo: &Repo) {
    let checkout = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let project = std::fs::read_to_string(checkout.join("pyproject.toml")).unwrap();
    let project: toml::Table = project.parse().unwrap();
    let module = project["project"]["entry-points"]["pytest11"]["caveat"].as_str().unwrap();
    repo.write("../site/plugin-1.dist-info/METADATA", "Name: plugin\nVersion: 1\n");
    repo.write(
        "../site/plugin-1.dist-info/entry_points.txt",
        format!("[pytest11]\ncaveat={module}"),
    );
    let package = checkout.join("src/runtime/python/pytest_caveat");
    std::os::unix::fs::symlink(package, repo.scratch.path().join("site/pytest_caveat")).unwrap();
}

pub fn pytest(repo: &Repo, arguments: &[&str]) -> Output {
    let mut pytest = repo.command("pytest");
    pytest.args(["-q", "--tb=no", "-rfE", "-p", "no:cacheprovider"]).args(arguments);
    pytest.env("PYTHONPATH", repo.scratch.path().join("site")).env("PYTHONDONTWRITEBYTECODE", "1");
    pytest.output().unwrap()
}

/// The tests that failed, in a run that must not have stopped.
pub fn failures(output: &Output) -> BTreeSet<String> {
    let said = text(&output.stdout);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{said}{}", text(&output.stderr));
    let failed =
        said.lines().filter_map(|it| it.strip_prefix("FAILED ").or(it.strip_prefix("ERROR ")));
    failed.map(|line| line.split(" - ").next().unwrap().to_owned()).collect()
}

fn own_lines(output: &Output) -> Vec<String> {
    text(&output.stdout).lines().filter(|it| it.starts_with("caveat")).map(str::to_owned).collect()
}

fn suite() -> Repo {
    let repo = Repo::new(&format!(
        "{TAX}#- both pytest.ini\n[pytest]\npythonpath = .\nfilterwarnings = error\n\
         #- both tests/test_far.py\nimport pytest\n@pytest.mark.parametrize('n', [1, 2])\n\
         def test_far(n): assert n == 1"
    ));
    install_plugin(&repo);
    repo
}

#[test]
fn the_plugin_leaves_out_what_is_out_of_reach_and_says_so_once() {
    let repo = suite();
    for more in [&[][..], &["-n", "2"]] {
        let output = pytest(&repo, &[&["--caveat-since", "HEAD"], more].concat());
        assert_eq!(failures(&output), ["tests/test_tax.py::test_rate".into()].into());
        let says = "caveat: left out 2 of 3 tests, as out of reach of the change since HEAD";
        assert_eq!(own_lines(&output), [says]);
    }
    repo.commit("change");
    assert_eq!(pytest(&repo, &["--caveat-since", "HEAD"]).status.code(), Some(0));
}

#[test]
fn every_test_runs_without_the_flag_and_when_caveat_fails() {
    let repo = suite();
    let plain = pytest(&repo, &[]);
    assert_eq!((failures(&plain).len(), own_lines(&plain).len()), (2, 0));
    let failed = pytest(&repo, &["--caveat-since", "no-such-branch"]);
    assert_eq!(failures(&failed), failures(&plain));
    let says = &own_lines(&failed)[0];
    assert!(
        says.starts_with("caveat: left out no test") && says.contains("no-such-branch"),
        "{says}"
    );
}

#[test]
fn a_plugin_that_analysis_did_not_see_keeps_every_test() {
    let repo = suite();
    repo.write("late.py", "import tax\ndef pytest_runtest_call(): assert tax.rate() == 1");
    let output = pytest(&repo, &["--caveat-since", "HEAD", "-p", "late"]);
    assert_eq!(failures(&output).len(), 3);
    assert!(own_lines(&output)[0].ends_with("kept 2 that it cannot judge"));
}

#[test]
fn the_list_names_a_folder_only_for_a_file_that_a_hook_may_ignore() {
    let hook = "def pytest_ignore_collect(collection_path): return NAME in collection_path.name";
    for (conftest, listed) in [
        ("NAME = 'tax'", "tests\n"),
        ("NAME = 'gpu'", "tests/test_tax.py\n"),
        ("try: import asyncio\nexcept ImportError: NAME = 'tax'", "tests/test_tax.py\n"),
    ] {
        let repo = Repo::new(&format!("{TAX}#- both tests/conftest.py\n{conftest}\n{hook}"));
        assert_eq!(repo.stdout(&["tests", "--since", "HEAD"]).replace("::test_rate", ""), listed);
    }
}

#[test]
fn the_list_keeps_files_together_and_gives_labels_that_unittest_takes() {
    let case = |name: &str| {
        format!(
            "#- both shop/test_{name}.py\nimport unittest\nfrom shop import tax\n\
             class Case(unittest.TestCase):\n def test_rate(self): assert tax.rate() == 1\n \
             def test_total(self): tax.total()\n def test_far(self): self.fail()\n"
        )
    };
    let repo = Repo::new(&format!(
        "#- both shop/__init__.py\n#- both shop/tax.py\ndef rate(): return «1→2»\n\
         def total(): return rate()\n{}{}",
        case("a"),
        case("b")
    ));
    let labels = repo.stdout(&["tests", "--since", "HEAD", "--labels"]);
    let labels: Vec<_> = labels.lines().collect();
    let expected =
        ["a.Case.test_rate", "a.Case.test_total", "b.Case.test_rate", "b.Case.test_total"];
    assert_eq!(labels, expected.map(|label| format!("shop.test_{label}")));
    let ran = repo.command("python3").args(["-B", "-m", "unittest"]).args(labels).output().unwrap();
    let said = text(&ran.stderr);
    assert!(said.contains("Ran 4 tests") && said.contains("FAILED (failures=2)"), "{said}");
}
