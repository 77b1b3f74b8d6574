//! Changed symbols, and the tests that can see them. `fixtures/cases` holds more.

use crate::support::{Repo, rows, text};

/// Each file begins with `#- PATH`, and `%1->2%` in it is 1 at the base and 2 now.
fn changed(fixture: &str) -> Repo {
    let side = |body: &str, new: bool| -> String {
        let piece =
            |(at, piece): (usize, &str)| match piece.split_once("->").filter(|_| at % 2 == 1) {
                Some((old, now)) => if new { now } else { old }.to_owned(),
                None => piece.to_owned(),
            };
        body.split('%').enumerate().map(piece).collect()
    };
    let file = |section: &str| match section.contains('%') {
        true => format!("#- base {}\n#- head {}\n", side(section, false), side(section, true)),
        false => format!("#- both {section}\n"),
    };
    Repo::new(&fixture.split("\n#- ").skip(1).map(file).collect::<String>())
}

/// The selected ids without their files, sorted, with `?` after those that are only possible.
#[track_caller]
fn check(fixture: &str, expected: &[&str]) {
    let selected =
        rows(&changed(fixture).packet()["impact"]["tests"]["selected"], &["id", "basis"]);
    let short = |row: &String| {
        row.split_once("::")
            .map_or(&**row, |(_, name)| name)
            .replace(" witnessed", "")
            .replace(" possible", "?")
    };
    let mut found: Vec<String> = selected.iter().map(short).collect();
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn each_kind_of_change_is_named() {
    let repo = changed(
        r#"
#- a.py
import %os->sys%
LIMIT = %1->2%
def body(): return %1->2%
def signature(a%->, year%): return a
def typed(a: %int->str%): return a
def documented():
    "%Old->New%."
def %old_name->new_name%(a):
    return a * 3
def laid_out(a%-> %):
    return %'x'->("x")  # same%
%def leaves(): return 7->%
class Rate:
    step = %1->2%
    def apply(self): return %1->2%
print(%1->2%)
#- b.py
%->def leaves(): return 7%"#,
    );
    let changes = &repo.packet()["impact"]["changes"];
    assert_eq!(
        rows(&changes[0]["symbols"], &["name", "kind", "change", "detail"]),
        [
            "os import removed",
            "sys import added",
            "LIMIT constant body",
            "body function body",
            "signature function signature gained a required parameter `year`",
            "typed function annotation",
            "documented function docstring",
            "new_name function renamed was renamed from `old_name`",
            "leaves function moved moved to b.py",
            "Rate.step attribute body",
            "Rate.apply method body",
            "<module> module-code body",
        ]
    );
    assert_eq!(rows(&changes[1]["symbols"], &["change", "from"]), ["moved a.py::leaves"]);
}

#[test]
fn a_method_needs_both_its_name_and_its_class() {
    check(
        "
#- app.py
class Cart:
    def total(self): return %1->2%
    def size(self): return 0
class Bill:
    def total(self): return 0
def add_up(thing): return thing.total()
#- test_app.py
from app import *
def test_known(): Cart().total()
def test_unknown_receiver(): add_up(Cart())
def test_other_class(): add_up(Bill())
def test_other_method(): Cart().size()
def test_both_but_known(): Cart(); Bill().total()
def test_type_only(cart: Cart = None): isinstance(cart, Cart) and add_up(cart)",
        &["test_known", "test_unknown_receiver?"],
    );
}

#[test]
fn an_override_hides_a_method_unless_it_calls_super() {
    check(
        "
#- app.py
class Base:
    def run(self): return self.step()
    def step(self): return %1->2%
class Plain(Base): pass
class Own(Base):
    def step(self): return 0
class Logged:
    def step(self): return super().step()
class Mixed(Logged, Base): pass
#- test_app.py
from app import *
def test_plain(): Plain().run()
def test_own(): Own().run()
def test_mixed(): Mixed().run()",
        &["test_mixed", "test_plain"],
    );
}

#[test]
fn a_local_name_shadows_and_a_mock_replaces() {
    check(
        "
#- app.py
def rate(): return %1->2%
#- test_app.py
from unittest import mock
from app import rate
def test_parameter(rate=None): rate()
def test_local():
    rate = len
    rate('')
def test_comprehension(): [rate for rate in [1]]
def test_patched():
    with mock.patch('app.rate'): pass
def test_closure():
    def inner(): return rate()",
        &["test_closure"],
    );
}

#[test]
fn another_distribution_may_call_any_method_of_what_it_is_given() {
    check(
        "
#- app.py
import framework
class Backend:
    def filter(self): return %1->2%
class View(framework.View):
    backends = [Backend]
#- test_app.py
import framework
from app import Backend, View
def test_attribute(): View()
def test_argument(): framework.App().use(Backend())
def test_local_class():
    class Local(framework.View):
        backend = Backend
def test_kept_to_itself(): repr(Backend())",
        &["test_argument?", "test_attribute?", "test_local_class?"],
    );
}

#[test]
fn a_route_is_reached_through_its_application_and_not_through_its_siblings() {
    check(
        "
#- app.py
import flask
app = flask.Flask('app')
@app.route('/a')
def a(): return %1->2%
@app.route('/b')
def b(): return 0
#- test_app.py
from app import app, b
def test_client(): app.test_client().get('/a')
def test_sibling(): b()",
        &["test_client?"],
    );
}

#[test]
fn computed_attribute_names_are_followed() {
    check(
        "
#- app.py
class Walker:
    def visit(self, kind): return getattr(self, 'visit_' + kind)()
    def visit_leaf(self): return %1->2%
def call(thing, name): return getattr(thing, name)()
#- test_app.py
from app import Walker, call
def test_prefix(): Walker().visit('leaf')
def test_string(): call(Walker(), 'visit_leaf')
def test_string_alone(): print(Walker(), 'visit_leaf')",
        &["test_prefix?", "test_string?"],
    );
}

#[test]
fn a_table_of_settings_gives_only_the_key_that_is_asked_for() {
    check(
        "
#- app/__init__.py
#- app/parsers.py
def parse(): return %1->2%
#- app/conf.py
DEFAULTS = {'PARSER': 'app.parsers.parse', 'PAGE_SIZE': 1}
class Settings:
    def __getattr__(self, name): return DEFAULTS[name]
settings = Settings()
#- test_app.py
from app.conf import settings
def test_parser(): settings.PARSER
def test_size(): settings.PAGE_SIZE",
        &["test_parser?"],
    );
}

#[test]
fn templates_ask_for_methods_and_tags() {
    let fixture = "
#- app/__init__.py
#- app/templatetags/__init__.py
#- app/templatetags/money.py
def cents(value): return %1->2%
#- app/templates/base.html
{LOAD}
#- app/templates/page.html
{{ include('base.html') }}
#- test_app.py
def test_file(render): render('page.html')
def test_inline(render): render('{LOAD}')
def test_neither(render): render('other.html')";
    let repo = changed(fixture);
    for path in ["app/templates/base.html", "test_app.py"] {
        repo.write(path, repo.read(path).replace("LOAD", "% load money %"));
    }
    let selected = repo.stdout(&["tests", "--base", "HEAD", "app/templatetags/money.py"]);
    let mut selected: Vec<&str> = selected.lines().collect();
    selected.sort_unstable();
    assert_eq!(selected, ["test_app.py::test_file", "test_app.py::test_inline"]);
}

#[test]
fn what_is_gone_or_rebound_selects_those_that_ask_for_it() {
    check(
        "
#- fast.py
def parse(): return 1
#- slow.py
def parse(): return 1
#- app.py
from %fast->slow% import parse
class Cart:
    def size(self): return 0
    %def total(self): return 1->%
%def gone(): return 0->%
def load(): return parse()
#- test_app.py
import app
def test_import(): app.load()
def test_method(): app.Cart().total()
def test_function(): app.gone()
def test_rest(): app.Cart().size()
#- test_fails_to_import.py
from app import gone
def test_anything(): pass",
        &["test_fails_to_import.py", "test_function", "test_import", "test_method?"],
    );
}

#[test]
fn annotations_and_docstrings_reach_only_where_they_act() {
    check(
        r#"
#- pytest.ini
[pytest]
addopts = --doctest-modules
#- app.py
import click, dataclasses
@dataclasses.dataclass
class Row:
    price: %int->float%
def plain(a: %int->float%):
    """
    >>> plain(%1->2%)
    """
def documented():
    """%Old->New%."""
@click.command()
def cli():
    """%Old->New% help."""
#- test_app.py
from app import *
def test_row(): Row(1)
def test_plain(): plain(1); documented()
def test_help(): cli(['--help'])"#,
        &["app.py", "test_help", "test_row?"],
    );
}

#[test]
fn unittest_set_up_and_files_of_any_name_count() {
    check(
        "
#- app.py
def connect(): return %1->2%
#- tests/db_tests.py
import unittest, app
class Base(unittest.TestCase):
    def setUp(self): app.connect()
class Queries(Base):
    def test_one(self): pass
class Pure(unittest.TestCase):
    def helper(self): app.connect()
    def test_two(self): pass",
        &["Queries::test_one?"],
    );
}

#[test]
fn what_cannot_be_followed_selects_the_whole_suite_but_a_version_does_not() {
    let tests = "\n#- test_a.py\ndef test_a(): pass";
    check(&format!("\n#- requirements.txt\nflask==%2->3%{tests}"), &["test_a.py?"]);
    check(&format!("\n#- app/__init__.py\n#- app/rates.csv\n%1->2%{tests}"), &["test_a.py?"]);
    let repo = changed(&format!(
        "\n#- pyproject.toml\n[project]\nversion = '%1->2%'\n#- README.md\n%a->b%{tests}"
    ));
    let tests = &repo.packet()["impact"]["tests"];
    assert_eq!((&tests["count"], &tests["status"]), (&0.into(), &"bounded".into()));
}

#[test]
fn pytest_accepts_every_line() {
    let repo = changed(
        "
#- app.py
def rate(): return %1->2%
#- test_ids.py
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
#- test_skipped.py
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

const SHOP: &str = "
#- shop/__init__.py
from shop.tax import rate
#- shop/tax.py
def rate(): return %1->2%
#- shop/cart.py
from shop import rate
def total(): return rate()
#- tests/test_shop.py
from shop import cart, tax
def test_total(): cart.total()
def test_rate(): tax.rate()
def test_nothing(): pass";

#[test]
fn why_leads_from_the_change_to_each_test_likeliest_first() {
    assert_eq!(
        changed(SHOP).stdout(&["tests", "--why", "--since", "HEAD"]),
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
    let repo = changed(SHOP);
    let shard = |part| repo.stdout(&["tests", "--since", "HEAD", "--shard", part]);
    assert_eq!([shard("1/2"), shard("2/2")].concat(), shard("1/1"));
    assert!(repo.stderr(0, &["tests", "--since", "HEAD", "--shard", "3/3"]).contains("xargs -r"));
    assert!(
        repo.stderr(2, &["tests", "--since", "HEAD", "--shard", "0/3"]).contains("K from 1 to N")
    );
}

#[test]
fn in_a_folder_the_list_is_of_its_tests_as_pytest_takes_them_there() {
    let repo = changed(SHOP);
    let listed = repo
        .caveat(&["tests", "--since", "HEAD"])
        .current_dir(repo.root.join("tests"))
        .output()
        .unwrap();
    assert_eq!(text(&listed.stdout), "test_shop.py::test_rate\ntest_shop.py::test_total\n");
}

#[test]
fn an_example_that_pytest_leaves_out_is_listed_only_from_inside() {
    let repo = changed(&format!(
        "{SHOP}
#- pyproject.toml
[tool.pytest.ini_options]
testpaths = ['tests']
#- examples/demo/pyproject.toml
[project]
name = 'demo'
[tool.pytest.ini_options]
pythonpath = ['.']
#- examples/demo/demo.py
from shop import rate
#- examples/demo/tests/test_demo.py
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
    let repo = changed(
        "
#- app.py
def rate(): return %1->2%
#- conftest.py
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
fn edits_to_tests_are_summarised() {
    let repo = changed(
        "
#- test_a.py
import pytest
def test_edited(): assert %1->2%
%->@pytest.mark.skip%
def test_skipped(): assert 3
%def test_removed(): assert 4->%
class TestOld:
    def test_kept(self): assert 5
    %->def test_added(self): assert 6%",
    );
    assert_eq!(
        rows(&repo.packet()["impact"]["tests"]["edited"], &["change", "id"]),
        [
            "removed test_a.py::test_removed",
            "skipped test_a.py::test_skipped",
            "edited test_a.py::test_edited",
            "added test_a.py::TestOld::test_added"
        ]
    );
}

#[test]
fn what_breaks_an_import_selects_the_importers() {
    for (head, selected) in [
        ("%from __future__ import annotations->%\ndef g(a: Later): pass", "test_app.py"),
        ("%from enum import Enum->%\nclass Kind(Enum): pass", "test_app.py"),
        ("%->if TYPE_CHECKING: %from other import A\ndef g(a: A): pass", "test_app.py"),
        ("%->from other import A%", "test_app.py"),
        ("%A = 1; B = A->B = A; A = 1%", "test_app.py"),
        ("%from a import *; from b import *->from b import *; from a import *%", "test_app.py"),
        ("%->import not_installed%", "test_app.py"),
        ("import os\n%->KEY = os.environ['KEY']%", "test_app.py"),
        ("%->KEY = 1%", ""),
        ("class Unused(%dict->dict, int%): pass", "test_app.py"),
        ("%T = int->%\nTABLE = {T: 1}\nHook = Callable[[T], T]", "test_app.py"),
        ("%from typing import TYPE_CHECKING->%\nif TYPE_CHECKING: import other", "test_app.py"),
        ("%->from typing import TYPE_CHECKING%\n%->if TYPE_CHECKING: import other%", ""),
    ] {
        let rest = "\n#- other.py\nimport app\nclass A: pass\n#- test_app.py\nfrom app import f\ndef test_f(): f()";
        let repo = changed(&format!("\n#- app.py\n{head}\ndef f(): pass{rest}"));
        assert_eq!(repo.stdout(&["tests", "--since", "HEAD"]).trim(), selected, "{head}");
    }
}

#[test]
fn wiring_that_is_taken_away_selects_the_tests_that_had_it() {
    for (conftest, selected) in [
        ("import pytest\n@pytest.fixture(%autouse=True->%)\ndef clean(): pass", "test_app.py"),
        ("%pytest_plugins = ['shared']->%", "test_app.py"),
        ("%from shared import db->%", "test_app.py::test_db"),
        ("from shared import on\n%@on('start')->%\ndef handler(): pass", "test_app.py"),
    ] {
        let shared = "import pytest\n@pytest.fixture\ndef db(): pass\ndef on(event): pass";
        let tests = "def test_db(db): pass\ndef test_other(): pass";
        let repo = changed(&format!(
            "\n#- conftest.py\n{conftest}\n#- shared.py\n{shared}\n#- test_app.py\n{tests}"
        ));
        assert_eq!(repo.stdout(&["tests", "--since", "HEAD"]).trim(), selected, "{conftest}");
    }
    check(
        "\n#- test_a.py\nclass TestA:\n    %def setup_method(self): pass->%\n    def test_a(self): pass",
        &["TestA::test_a"],
    );
}

#[test]
fn a_new_abstract_method_reaches_the_subclasses() {
    check(
        "
#- app.py
import abc
class Base(abc.ABC):
    size = 1
    %->@abc.abstractmethod%
    %->def run(self): pass%
class Job(Base): pass
#- test_app.py
import app
def test_job(): app.Job()
def test_other(): pass",
        &["test_job"],
    );
}

#[test]
fn a_document_that_code_reads_is_data() {
    check(
        "
#- app/prompt.md
%Old->New%
#- README.md
%Old->New%
#- app/__init__.py
def prompt(): return open('prompt.md')
def scaffold(): return open('README.md', 'w')
#- test_app.py
import app
def test_prompt(): app.prompt()
def test_scaffold(): app.scaffold()",
        &["test_prompt"],
    );
}

#[test]
fn a_document_is_data_to_a_test_that_goes_through_its_folder() {
    let fixture = "
#- docs/index.md
%Old->New%
#- test_routes.py
def test_route(client): client.get('/docs')";
    check(fixture, &[]);
    let lister = "
#- test_docs.py
from pathlib import Path
def test_pages(): list(Path('docs').glob('*.md'))
def test_other(): pass";
    let listed = changed(&format!("{fixture}{lister}")).stdout(&["tests", "--since", "HEAD"]);
    assert_eq!(listed, "test_docs.py::test_pages\n");
}

#[test]
fn a_file_whose_import_now_fails_is_named_whole() {
    for module in ["def %rate->percent%(): pass", "def rate(): pass\n%->raise SystemExit%"] {
        let repo = changed(&format!(
            "
#- tax.py
{module}
#- cart.py
from tax import rate
def total(): rate()
#- test_cart.py
import cart
def test_total(): cart.total()
#- test_tax.py
from tax import rate
def test_rate(): rate()"
        ));
        let listed = repo.stdout(&["tests", "--since", "HEAD"]);
        assert_eq!(listed, "test_tax.py\ntest_cart.py\n", "{module}");
    }
}

#[test]
fn a_string_that_named_what_is_gone_may_still_be_loaded() {
    check(
        "
#- app/filters.py
class %Json->Dump%: pass
class Slug: pass
#- app/__init__.py
import engine
def json(): return engine.load('app.filters.Json')
def slug(): return engine.load('app.filters.Slug')
#- test_app.py
import app
def test_json(): app.json()
def test_slug(): app.slug()",
        &["test_json?"],
    );
}

#[test]
fn an_interpreter_s_flags_may_be_run_together() {
    check(
        "
#- app/__init__.py
#- app/__main__.py
print(%1->2%)
#- test_app.py
import subprocess, sys
def test_attached(): subprocess.run([sys.executable, '-mapp'])
def test_joined(): subprocess.run([sys.executable, '-OEm', 'app'])
def test_other(): subprocess.run([sys.executable, '-mpip', 'app'])",
        &["test_attached", "test_joined"],
    );
}

#[test]
fn a_module_that_is_passed_around_may_be_asked_through_its_getattr() {
    check(
        "
#- app.py
def version(): return %1->2%
def __getattr__(name): return version()
def other(): pass
#- test_app.py
import app, pytest
@pytest.fixture(params=[app])
def module(request): return request.param
def test_version(module): module.version_info
def test_other(): app.other()",
        &["test_version?"],
    );
}

#[test]
fn generated_code_may_use_anything_of_the_module_that_runs_it() {
    check(
        "
#- app.py
def helper(): return %1->2%
def generate(): exec('def f(): return helper()')
def other(): pass
#- test_app.py
import app
def test_generate(): app.generate()
def test_other(): app.other()",
        &["test_generate?"],
    );
}

#[test]
fn a_loader_of_hundreds_of_plugins_is_followed_into_those_that_import_the_change() {
    let repo = changed(
        "
#- app/__init__.py
import importlib
def load(name): return importlib.import_module(f'app.plugins.{name}').run()
#- app/tax.py
def rate(): return %1->2%
#- app/plugins/shared.py
from app.tax import rate
#- app/plugins/shop.py
from .shared import rate
def run(): return rate()
#- test_app.py
import app
def test_load(): app.load(input())
def test_other(): pass",
    );
    (0..300).for_each(|n| repo.write(format!("app/plugins/p{n}.py"), "def run(): pass\n"));
    assert_eq!(repo.stdout(&["tests", "--base", "HEAD", "app/tax.py"]), "test_app.py::test_load\n");
}
