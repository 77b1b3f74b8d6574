//! Suites that pytest collects in unusual ways. Each way of running the selection must find the
//! failures that a run of everything finds.

use std::collections::BTreeSet;

use super::plugin::{failures, install_plugin, pytest};
use super::*;

const COMMON: &str = "
#- both caveat.toml
verify.reruns = 0
#- both lib.py
def f(): return «1→2»
#- both tests/test_ok.py
from lib import f
def test_ok(): assert f() == 1
def test_far(): pass
";

const INI: &str = "#- both pytest.ini\n[pytest]\npythonpath = .\n";

#[derive(PartialEq)]
enum List {
    FindsAll,
    /// It only never makes pytest stop.
    MayMiss,
}

fn check(files: &str, list: List) {
    let ini = if files.contains("pythonpath") { "" } else { INI };
    let repo = Repo::new(&format!("{COMMON}{ini}{}", files.trim_start()));
    install_plugin(&repo);
    let truth = failures(&pytest(&repo, &[]));
    assert!(truth.contains("tests/test_ok.py::test_ok"), "{truth:?}");
    assert_eq!(failures(&pytest(&repo, &["--caveat-since", "HEAD"])), truth, "plugin");
    assert_eq!(regressions(&verify(&repo, &[])), truth, "verify");
    let lines = repo.stdout(&["tests", "--since", "HEAD", "-0"]);
    let listed = failures(&pytest(&repo, &Vec::from_iter(lines.split_terminator('\0'))));
    assert!(listed == truth || (list == List::MayMiss && listed.is_subset(&truth)), "{lines:?}");
}

fn regressions(packet: &Value) -> BTreeSet<String> {
    let runs = rows(&packet["impact"]["tests"]["runs"], &["class", "id"]);
    runs.iter().filter_map(|run| run.strip_prefix("regression ")).map(str::to_owned).collect()
}

#[test]
fn tests_that_are_made_or_unmade_at_import() {
    check(
        r#"
#- both tests/test_factory.py
from lib import f
def make(n):
    class Made:
        def test_a(self): assert f() == n
    return Made
TestOne = make(1)
#- both tests/test_opts_in.py
from lib import f
class Checks:
    __test__ = True
    def test_a(self): assert f() == 1
#- both tests/test_opts_out.py
from lib import f
def test_helper(): return f()
test_helper.__test__ = False
def test_a(): assert test_helper() == 1
#- both tests/test_records.py
import dataclasses, typing
from lib import f
@dataclasses.dataclass
class TestData:
    def test_value(self): return f()
class TestRow(typing.NamedTuple):
    def test_value(self): return f()
def test_a(): assert TestData().test_value() == 1
#- both tests/helpers.py
def not_a_test(function):
    function.__test__ = False
    return function
#- both tests/test_decorated.py
from helpers import not_a_test
from lib import f
@not_a_test
def test_helper(): return f()
"#,
        List::FindsAll,
    );
}

#[test]
fn folders_and_files_that_are_skipped_or_ignored() {
    check(
        r#"
#- both tests/gpu/conftest.py
import pytest
pytest.importorskip("not_installed")
#- both tests/gpu/test_g.py
from lib import f
def test_a(): assert f()
#- both hooked/conftest.py
def pytest_ignore_collect(collection_path): return collection_path.name == "test_h.py" or None
#- both hooked/test_h.py
import not_installed, lib
def test_a(): assert lib.f()
#- both old/conftest.py
import sys
collect_ignore = []
if sys.version_info > (3,): collect_ignore.append("test_two.py")
#- both old/test_two.py
import not_installed, lib
def test_a(): assert lib.f()
#- both pkg/__init__.py
#- both pkg/needs.py
import pytest
gpu = pytest.importorskip("not_installed")
#- both pkg/test_p.py
import lib
from .needs import gpu
def test_a(): assert lib.f()
def test_b(): pass
#- both pkg/helped.py
import pytest
def require(name): pytest.importorskip(name)
#- both pkg/deep/__init__.py
#- both pkg/deep/conftest.py
from ..helped import require
require("not_installed")
#- both pkg/deep/test_d.py
import lib
def test_a(): assert lib.f()
#- both pkg/test_helped.py
import lib
from .helped import require
require("not_installed")
def test_a(): assert lib.f()
def test_b(): pass
#- both conftest.py
collect_ignore = ["near/test_n.py"]
#- both near/conftest.py
collect_ignore = ["other.py"]
#- both near/test_n.py
import lib
def test_a(): assert lib.f() == 1
"#,
        List::FindsAll,
    );
}

#[test]
fn paths_that_pytest_cannot_be_given() {
    let test = "import lib\ndef test_a(): assert lib.f() == 1\ndef test_b(): pass";
    let paths =
        ["a/[id]/test_a.py", "-b/test_b.py", "@c/test_c.py", "d e/test_d.py", "f/g::h/test_f.py"];
    check(&paths.map(|path| format!("#- both {path}\n{test}\n")).concat(), List::FindsAll);
}

#[test]
fn settings_in_unusual_places() {
    check(
        r#"
#- both pyproject.toml
[tool.pytest]
#- both tox.ini
[pytest]
pythonpath = . src
python_files = check_*.py test_*.py
addopts = --pyargs --fast
testpaths = shop tests more
#- both more/conftest.py
def pytest_addoption(parser): parser.addoption("--fast", action="store_true")
#- both src/shop/__init__.py
#- both src/shop/check_a.py
import lib
def test_a(): assert lib.f() == 1
"#,
        List::FindsAll,
    );
}

#[test]
fn what_only_the_runner_can_know() {
    check(
        r#"
#- both pytest.ini
[pytest]
pythonpath = .
addopts = @options.txt
#- both options.txt
--doctest-modules
#- both manual.py
"""
>>> import lib
>>> lib.f()
1
"""
#- both tests/conftest.py
import lib, pytest
def provide(name, function): globals()[name] = pytest.fixture(name=name)(function)
provide("made", lambda: lib.f())
@pytest.fixture
def guard(): assert lib.f() == 1
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == "test_guarded": item.fixturenames.append("gua" + "rd")
#- both tests/test_a.py
def test_made(made): assert made == 1
def test_guarded(): pass
def fetch(request, name): return request.getfixturevalue(name)
def test_late(request): assert fetch(request, "made") == 1
"#,
        List::MayMiss,
    );
}

#[test]
fn a_test_sees_the_conftests_and_the_settings_of_a_full_run() {
    let repo = Repo::new(&format!(
        r#"{COMMON}{INI}addopts = --stepwise
#- both conftest.py
import pytest
@pytest.fixture
def db(): pass
#- both tests/a/conftest.py
import os
os.environ["FROM_A"] = "1"
#- both tests/a/test_a.py
def test_a(): pass
#- both tests/b/test_b.py
import lib, os
def test_b(): assert os.environ["FROM_A"] == str(lib.f())
#- both nested/pyproject.toml
[tool.pytest.ini_options]
#- both nested/test_n.py
import lib
def test_n(db): assert lib.f() == 1
#- both own/pytest.ini
[pytest]
pythonpath = .. support
#- both own/support/only_here.py
#- both own/test_own.py
import lib, only_here
def test_own(): assert lib.f() == 1
"#
    ));
    assert_eq!(
        runs(&verify(&repo, &[]), &["class"]),
        ["test_n", "test_own", "test_b", "test_ok"].map(|test| format!("{test} regression"))
    );
}

#[test]
fn a_member_that_the_root_does_not_collect_is_run_in_its_own_folder() {
    let repo = Repo::new(&format!(
        "{COMMON}{INI}testpaths = tests\n#- both member/pyproject.toml\nproject.name = 'm'\n\
         #- both member/tests/test_m.py\nimport lib\ndef test_m(): assert lib.f() == 1"
    ));
    assert_eq!(runs(&verify(&repo, &[]), &["class"]), ["test_m regression", "test_ok regression"]);
}

#[test]
fn a_test_that_analysis_never_heard_of_runs_though_none_is_selected() {
    let repo = Repo::new(&format!(
        "{ONCE}{INI}#- both lib.py\ndef f(): return «1→2»\n#- both test_far.py\ndef test_far(): 1/0\n\
         #- both check_a.py\nimport lib\ndef test_a(): assert lib.f() == 1"
    ));
    let packet = verify(&repo, &["--", "pytest", "-o", "python_files=check_* test_*"]);
    assert_eq!(packet["impact"]["tests"]["count"], 0);
    assert_eq!(runs(&packet, &["class"]), ["test_a regression"]);
}
