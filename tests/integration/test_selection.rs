//! `caveat tests` as a command. What it selects is in `fixtures/cases`.

use crate::support::{Repo, text};

#[test]
fn pytest_accepts_every_line() {
    let repo = Repo::new(
        "
#- both app.py
def rate(): return «1→2»
#- both test_ids.py
import sys, unittest, app
class Meta(type):
    def __new__(cls, name, bases, body): return super().__new__(cls, name, bases, body)
class TestEmpty(unittest.TestCase, metaclass=Meta):
    source = app.rate
class TestOuter:
    class TestInner:
        def test_nested(self): app.rate()
class TestSometimes:
    if sys.version_info < (3,):
        def test_old(self): app.rate()
class TestNotCollected:
    def __init__(self): pass
    def test_never(self): app.rate()
class TestOptsOut:
    __test__ = False
    def test_never(self): app.rate()
#- both test_skipped.py
import pytest, app
pytest.importorskip('no_such_module')
def test_skipped(): app.rate()",
    );
    let listed = repo.stdout(&["tests", "--since", "HEAD"]);
    let mut ids: Vec<&str> = listed.lines().collect();
    ids.sort_unstable();
    let expected = [
        "test_ids.py::TestEmpty",
        "test_ids.py::TestOuter::TestInner::test_nested",
        "test_ids.py::TestSometimes",
        "test_skipped.py",
    ];
    assert_eq!(ids, expected);
    let collected = repo
        .command("python3")
        .args(["-m", "pytest", "--collect-only", "-q"])
        .args(ids)
        .output()
        .unwrap();
    assert!(collected.status.success(), "{}{}", text(&collected.stdout), text(&collected.stderr));
}

#[test]
fn a_skip_through_any_helpers_does_not_stop_pytest() {
    let test = "import app\ndef test_rate(): app.rate()\ndef test_other(): pass";
    let repo = Repo::new(&format!(
        "
#- both pytest.ini
[pytest]
pythonpath = .
#- both app.py
def rate(): return «1→2»
#- both kit/needs.py
import pytest
def require(name): return pytest.importorskip(name)
def need_gpu(): return require('absent')
def on_gpu(test): return need_gpu() and test
def skip(): pass
#- both kit/gpu.py
from kit.needs import need_gpu
gpu = need_gpu()
#- both kit/all.py
from kit import gpu
#- both a/test_imports.py
import kit.all
{test}
#- both a/test_decorates.py
from kit.needs import on_gpu
@on_gpu
def test_gpu(): pass
{test}
#- both a/test_later.py
from kit import needs
needs.skip()
def test_gpu(): needs.need_gpu()
{test}
#- both b/c/test_gpu/conftest.py
import kit.all
#- both b/c/test_gpu/test_below.py
{test}"
    ));
    let listed = repo.stdout(&["tests", "--since", "HEAD"]);
    let mut ids = Vec::from_iter(listed.lines());
    ids.sort_unstable();
    assert_eq!(
        ids,
        ["a/test_decorates.py", "a/test_imports.py", "a/test_later.py::test_rate", "b"]
    );
    let done = repo.command("python3").args(["-m", "pytest"]).args(ids).output().unwrap();
    assert!(text(&done.stdout).contains("1 passed, 3 skipped"), "{}", text(&done.stdout));
}

const SHOP: &str = "
#- both shop/__init__.py
from shop.tax import rate
#- both shop/tax.py
def rate(): return «1→2»
#- both shop/cart.py
from shop import rate
def total(): return rate()
#- both tests/test_shop.py
from shop import cart, tax
def test_total(): cart.total()
def test_rate(): tax.rate()
def test_nothing(): pass";

#[test]
fn why_leads_from_the_change_to_each_test_likeliest_first() {
    assert_eq!(
        Repo::new(SHOP).stdout(&["tests", "--why", "--since", "HEAD"]),
        "tests/test_shop.py::test_rate
    shop/tax.py:1  rate changed
    tests/test_shop.py:3  test_rate calls rate
tests/test_shop.py::test_total
    shop/tax.py:1  rate changed
    shop/__init__.py:1  shop exports rate
    shop/cart.py:2  total calls rate
    tests/test_shop.py:2  test_total calls total
"
    );
}

#[test]
fn shards_divide_the_list_and_an_empty_one_warns() {
    let repo = Repo::new(SHOP);
    let shard = |part| repo.stdout(&["tests", "--since", "HEAD", "--shard", part]);
    assert_eq!([shard("1/2"), shard("2/2")].concat(), shard("1/1"));
    assert!(repo.stderr(0, &["tests", "--since", "HEAD", "--shard", "3/3"]).contains("xargs -r"));
    assert!(
        repo.stderr(2, &["tests", "--since", "HEAD", "--shard", "0/3"]).contains("K from 1 to N")
    );
}

#[test]
fn without_an_answer_it_lists_what_runs_everything() {
    let repo = Repo::new(SHOP);
    for (words, everything) in [
        ("--since origin/main", ".\n"),
        ("--since origin/main --shard 2/2 -0", ".\0"),
        ("--since origin/main --labels", "--\n"),
        ("--since -0", ".\0"),
        ("shop/cart.py shop/tax.py::rate", ".\n"),
        ("shop/txa.py", ".\n"),
    ] {
        let words = Vec::from_iter(["tests"].into_iter().chain(words.split(' ')));
        repo.caveat(&words).assert().code(2).stdout(everything);
    }
    assert!(repo.stdout(&["tests", "shop/txa.py", "shop/cart.py"]).contains("test_shop.py"));
    assert!(repo.stdout(&["tests", "--help"]).starts_with("List the tests"));
}

#[test]
fn in_a_folder_the_list_is_of_its_tests_as_pytest_takes_them_there() {
    let repo = Repo::new(SHOP);
    let listed = repo
        .caveat(&["tests", "--since", "HEAD"])
        .current_dir(repo.root.join("tests"))
        .output()
        .unwrap();
    assert_eq!(text(&listed.stdout), "test_shop.py::test_rate\ntest_shop.py::test_total\n");
}

#[test]
fn an_example_that_pytest_leaves_out_is_listed_only_from_inside() {
    let repo = Repo::new(&format!(
        "{SHOP}
#- both pyproject.toml
[tool.pytest.ini_options]
testpaths = ['tests']
#- both examples/demo/pyproject.toml
[project]
name = 'demo'
[tool.pytest.ini_options]
pythonpath = ['.']
#- both examples/demo/demo.py
from shop import rate
#- both examples/demo/tests/test_demo.py
import demo
def test_demo(): demo.rate()"
    ));
    let tests_in = |folder| {
        let mut command = repo.caveat(&["tests", "--since", "HEAD"]);
        command.current_dir(repo.root.join(folder)).output().unwrap()
    };
    let at_root = tests_in("");
    let expected = "tests/test_shop.py::test_rate\ntests/test_shop.py::test_total\n";
    assert_eq!(text(&at_root.stdout), expected);
    assert!(text(&at_root.stderr).contains("Left out: 1 line in examples"));
    assert_eq!(text(&tests_in("examples/demo").stdout), "tests/test_demo.py::test_demo\n");

    repo.write("pyproject.toml", "[tool.pytest.ini_options]\ntestpaths = ['tests', 'examples']\n");
    assert!(text(&tests_in("").stdout).contains("examples/demo/tests/test_demo.py"));
}

#[test]
fn a_collection_hook_is_a_gap_that_stderr_names() {
    let repo = Repo::new(
        "
#- both app.py
def rate(): return «1→2»
#- both conftest.py
import app
def pytest_collect_file(parent, file_path): return app.rate()",
    );
    let talk = repo.stderr(0, &["tests", "--since", "HEAD"]);
    assert!(
        talk.contains("incomplete: conftest.py:2 makes tests of its own")
            && talk.contains("own gate"),
        "{talk}"
    );
}

#[test]
fn a_loader_of_hundreds_of_plugins_is_followed_into_those_that_import_the_change() {
    let repo = Repo::new(
        "
#- both app/__init__.py
import importlib
def load(name): return importlib.import_module(f'app.plugins.{name}').run()
#- both app/tax.py
def rate(): return «1→2»
#- both app/plugins/shared.py
from app.tax import rate
#- both app/plugins/shop.py
from .shared import rate
def run(): return rate()
#- both test_app.py
import app
def test_load(): app.load(input())
def test_other(): pass",
    );
    (0..300).for_each(|n| repo.write(format!("app/plugins/p{n}.py"), "def run(): pass\n"));
    assert_eq!(repo.stdout(&["tests", "--base", "HEAD", "app/tax.py"]), "test_app.py::test_load\n");
}
