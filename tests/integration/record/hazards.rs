//! Ways in which a test depends on a function that it does not enter itself, in its own thread.

use super::{assert_rules_select, edit, record, selected, with_rules};

const KEPT: &str = r#"
#- both shelf.py
import functools
from functools import cached_property, lru_cache
from rules import run

@functools.cache
def cached(): return run("cached")
@lru_cache(maxsize=None)
def outer(): return cached()

def keep(function): return lru_cache(None)(function)
@keep
def renamed(): return run("renamed")

_value = None
def _load():
    global _value
    _value = run("loaded")
def loaded():
    if _value is None:
        _load()
    return _value

_table = {}
def tabled(key):
    try:
        return _table[key]
    except KeyError:
        return _table.setdefault(key, run("tabled"))

def once_each(function):
    seen = {}
    def wrapper():
        if function not in seen:
            seen[function] = function()
        return seen[function]
    return wrapper
@once_each
def closed(): return run("closed")

def defaulted(seen=[]):
    if not seen:
        seen.append(run("defaulted"))
    return seen[0]

class Single:
    instance = None
    @classmethod
    def get(cls):
        if cls.instance is None:
            cls.instance = run("single")
        return cls.instance

class Lasting:
    @cached_property
    def price(self): return run("lasting")
LASTING = Lasting()

class Brief:
    def __init__(self, rule): self.rule, self.result, self.me = rule, None, self
    def get_result(self):
        if self.result is None:
            self.result = run(self.rule)
        return self.result

_either = {}
def one_way():
    if "price" not in _either:
        _either["price"] = run("either")
    return _either["price"]
def another_way(): return _either.get("price") or one_way()

def counted():
    while True:
        yield run("resumed")
STREAM = counted()

def late():
    import late_module
    return late_module.PRICE
#- both late_module.py
from rules import run
PRICE = run("late")
#- both test_shelf.py
import shelf
def test_cached_1(): assert shelf.cached() == 7
def test_cached_2(): assert shelf.cached() == 7
def test_outer_1(): assert shelf.outer() == 7
def test_outer_2(): assert shelf.outer() == 7
def test_renamed_1(): assert shelf.renamed() == 7
def test_renamed_2(): assert shelf.renamed() == 7
def test_loaded_1(): assert shelf.loaded() == 7
def test_loaded_2(): assert shelf.loaded() == 7
def test_tabled_1(): assert shelf.tabled(1) == 7
def test_tabled_2(): assert shelf.tabled(1) == 7
def test_closed_1(): assert shelf.closed() == 7
def test_closed_2(): assert shelf.closed() == 7
def test_defaulted_1(): assert shelf.defaulted() == 7
def test_defaulted_2(): assert shelf.defaulted() == 7
def test_single_1(): assert shelf.Single.get() == 7
def test_single_2(): assert shelf.Single.get() == 7
def test_lasting_1(): assert shelf.LASTING.price == 7
def test_lasting_2(): assert shelf.LASTING.price == 7
def test_brief(): assert shelf.Brief("brief").get_result() == 7
def test_other(): assert shelf.Brief("other").get_result() == 7
def test_either_1(): assert shelf.one_way() == 7
def test_either_2(): assert shelf.another_way() == 7
def test_resumed_1(): assert next(shelf.STREAM) == 7
def test_resumed_2(): assert next(shelf.STREAM) == 7
def test_late_1(): assert shelf.late() == 7
def test_late_2(): assert shelf.late() == 7
"#;

const KEPT_RULES: &str =
    "cached renamed loaded tabled closed defaulted single lasting brief other either resumed late";

const KEPT_SELECTS: &str = "
    cached: cached_1 cached_2 outer_1 outer_2
    renamed: renamed_1 renamed_2
    loaded: loaded_1 loaded_2
    tabled: tabled_1 tabled_2
    closed: closed_1 closed_2
    defaulted: defaulted_1 defaulted_2
    single: single_1 single_2
    lasting: lasting_1 lasting_2
    brief: brief
    either: either_1 either_2
    resumed: resumed_1 resumed_2
    late: late_1 late_2";

#[test]
fn a_kept_result_counts_for_every_test_that_gets_it() {
    let repo = with_rules(KEPT_RULES, KEPT);
    for command in ["pytest", "pytest -n 2"] {
        record(&repo, command);
        assert_rules_select(&repo, KEPT_SELECTS);
    }
}

#[test]
fn set_up_that_runs_once_counts_for_every_test_that_relies_on_it() {
    let tests =
        ["flagged", "filled", "on_disk", "early", "counted", "passed", "named"].map(|name| {
            format!("def test_{name}_1(): once.{name}()\ndef test_{name}_2(): once.{name}()\n")
        });
    let repo = with_rules(
        "flagged filled on_disk early counted passed fields built other",
        &format!(
            r#"
#- both store.py
import tempfile
from rules import run
RATES = {{}}
FOLDER = tempfile.mkdtemp()
def load(): RATES.update(de=run("filled"))
def write(name): open(f"{{FOLDER}}/{{name}}", "w").write(str(run(name)))
def seed(): open(f"{{FOLDER}}/counted", "w").write(str(run("counted")))
def fill(table): table.append(run("passed"))
def write_early(): open(f"{{FOLDER}}/early", "w").write(str(run("early")))
#- both once.py
import importlib, os, store
from rules import run
_ready = False
def flagged():
    global _ready
    if not _ready:
        run("flagged")
        _ready = True
def filled(): return store.RATES or store.load()
def on_disk(name="on_disk"):
    if not os.path.exists(f"{{store.FOLDER}}/{{name}}"):
        store.write(name)
def early():
    if os.listdir(store.FOLDER).count("early"):
        return
    store.write_early()
def counted():
    found = os.listdir(store.FOLDER).count("counted")
    if not found:
        store.seed()
_table = []
def passed():
    if not _table:
        store.fill(_table)
def named(): return importlib.import_module("eyr"[::-1]).PRICE
_fields = None
def build(rule):
    global _fields
    if _fields is None:
        _fields = run("fields")
    return run(rule)
#- both rye.py
PRICE = 3
#- both test_once.py
import once
def test_built(): once.build("built")
def test_other(): once.build("other")
{}"#,
            tests.concat()
        ),
    );
    record(&repo, "");
    assert_rules_select(
        &repo,
        "flagged: flagged_1 flagged_2
        filled: filled_1 filled_2
        on_disk: on_disk_1 on_disk_2
        early: early_1 early_2
        counted: counted_1 counted_2
        passed: passed_1 passed_2
        fields: built other
        built: built",
    );
    edit(&repo, "rye.py", "3", "4");
    assert_eq!(selected(&repo), "named_1 named_2");
}

#[test]
fn what_is_used_without_being_entered_or_opened() {
    let repo = with_rules(
        "other",
        r#"
#- both data/logo.txt
abc
#- both data/icon.txt
abc
#- both post.py
def send(to, text=""): return 1
#- both test_a.py
import ctypes, inspect, os, post
from unittest import mock
def at(name): return f"data/{name}.txt"
def test_opens(): open(at("logo")).close()
def test_opens_another(): open(at("icon")).close()
def test_size(): os.path.getsize(at("logo"))
def test_compiled(): ctypes.CDLL(None).open("data/logo.txt".encode(), 0)
def test_spec(): mock.create_autospec(post.send)
def test_signature(): inspect.signature(post.send)
def test_source(): inspect.getsource(post.send)
def test_names(): post.send
"#,
    );
    record(&repo, "");
    repo.write("data/logo.txt", "abcd");
    assert_eq!(selected(&repo), "compiled opens size");
    edit(&repo, "post.py", "text=\"\"", "text=None");
    assert_eq!(selected(&repo), "signature source spec");
    edit(&repo, "post.py", "return 1", "return 2");
    assert_eq!(selected(&repo), "source");
}

#[test]
fn a_shared_set_up_belongs_to_each_of_its_tests() {
    let repo = with_rules(
        "session inner asked torn in_class in_module hooked imported other",
        r#"
#- both conftest.py
import pytest
from rules import run
@pytest.fixture(scope="session")
def inner(): return run("inner")
@pytest.fixture(scope="session")
def quote(inner): return run("session")
@pytest.fixture(scope="session")
def asked(): return run("asked")
@pytest.fixture(scope="session")
def asking(request): return request.getfixturevalue("asked")
@pytest.fixture(scope="module")
def torn():
    yield
    run("torn")
def pytest_collection_finish(): run("hooked")
#- both test_a.py
import unittest
from rules import run
def test_inner(inner): pass
def test_quote_1(quote): pass
def test_quote_2(request): request.getfixturevalue("quote")
def test_asking_1(asking): pass
def test_asking_2(asking): pass
def test_other(): run("other")
class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.price = run("in_class")
    def test_class_1(self): pass
    def test_class_2(self): pass
def test_torn_1(torn): pass
def test_torn_2(torn): pass
#- both test_b.py
from rules import run
def setup_module(): run("in_module")
def test_module_1(): pass
def test_module_2(): pass
#- both test_c.py
import pytest, rules
@pytest.mark.parametrize("price", [rules.RULES.get("imported")()])
def test_imported(price): pass
"#,
    );
    record(&repo, "");
    assert_rules_select(
        &repo,
        "session: quote_1 quote_2
        inner: inner quote_1 quote_2
        asked: asking_1 asking_2
        torn: torn_1 torn_2
        in_class: class_1 class_2
        in_module: module_1 module_2
        imported: c.py
        other: other",
    );
    // What the runner itself ran may bear on any test.
    super::change_rule(&repo, "hooked");
    let listed = |flags: &[&str]| repo.stdout(&[&["tests", "--since", "HEAD"], flags].concat());
    assert_eq!(listed(&[]), listed(&["--no-record"]));
    assert!(listed(&[]).contains("test_a.py"));
}

#[test]
fn threads_and_children_record_too() {
    let repo = with_rules(
        "thread child forked spawned pooled served other",
        r#"
#- both tool.py
import sys
from rules import run
if __name__ == "__main__":
    for line in sys.stdin:
        print(run(line.strip()), flush=True)
#- both test_a.py
import multiprocessing, subprocess, sys, threading
from concurrent.futures import ProcessPoolExecutor
import pytest
from rules import run
TOOL = [sys.executable, "tool.py"]
POOL = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
def finish(worker): worker.start(); worker.join()
@pytest.fixture(scope="session")
def server():
    process = subprocess.Popen(TOOL, stdin=-1, stdout=-1, text=True, bufsize=1)
    yield lambda: (process.stdin.write("served\n"), process.stdout.readline())
    process.kill()
def test_thread(): finish(threading.Thread(target=run, args=["thread"]))
def test_child(): subprocess.run(TOOL, input=b"child", check=True)
def test_forked(): finish(multiprocessing.get_context("fork").Process(target=run, args=["forked"]))
def test_spawned(): finish(multiprocessing.get_context("spawn").Process(target=run, args=["spawned"]))
def test_pooled_1(): POOL.submit(run, "pooled").result()
def test_pooled_2(): POOL.submit(run, "pooled").result()
def test_served_1(server): server()
def test_other(): run("other")
def test_unseen(): subprocess.run([sys.executable, "-E", "tool.py"], input=b"child", check=True)
def test_served_2(server): server()
def test_cleared(monkeypatch): monkeypatch.delenv("PYTHONPATH"); test_spawned()
"#,
    );
    assert!(record(&repo, "").contains("2 tests did not pass, or ran something unseen"));
    assert_rules_select(
        &repo,
        "thread: cleared thread unseen
        child: child cleared unseen
        forked: cleared forked unseen
        spawned: cleared spawned unseen
        pooled: cleared pooled_1 pooled_2 unseen
        served: cleared served_1 served_2 unseen",
    );
}

#[test]
fn a_test_that_did_not_pass_in_full_is_selected_as_without_a_record() {
    let repo = with_rules(
        "book other",
        r#"
#- both test_a.py
import pytest
from rules import run
def test_passes(): run("other")
def test_fails(): assert not run("other")
def test_skips(): run("other"); pytest.skip()
@pytest.mark.xfail
def test_expected_to_fail(): assert not run("other")
@pytest.mark.parametrize("rule", ["other", "book"])
def test_in_part(rule): run(rule)
def test_unrelated(): assert False
"#,
    );
    record(&repo, "pytest -k not(book)");
    assert_rules_select(&repo, "book: expected_to_fail fails in_part skips");
    record(&repo, "pytest test_a.py::test_passes test_a.py::test_in_part[other]");
    assert_rules_select(&repo, "book: expected_to_fail fails in_part skips");
}

#[test]
fn a_test_that_the_code_does_not_show_is_selected_by_what_it_ran() {
    let repo = with_rules(
        "documented generated hidden other",
        r#"
#- both guide.py
from rules import run
def price():
    """
    >>> price()
    7
    """
    return run("documented")
#- both test_made.py
from rules import run
globals()["test_made"] = lambda: run("generated") and None
globals()["test_made_too"] = lambda: run("other") and None
#- both test_a.py
import pkgutil
from rules import run
def test_hidden(): pkgutil.resolve_name("neddih:selur"[::-1])()
def test_other(): run("other")
"#,
    );
    record(&repo, "pytest --doctest-modules");
    assert_rules_select(&repo, "documented: guide.price\ngenerated: made\nhidden: hidden");
}

const CASES: &str = r#"
#- both test_a.py
import unittest
from rules import run
def setUpModule(): run("in_module")
class One(unittest.TestCase):
    @classmethod
    def setUpClass(cls): run("in_class")
    def test_class_1(self): pass
    def test_class_2(self): run("own")
class Two(unittest.TestCase):
    def setUp(self): run("each")
    def test_each(self): pass
#- both test_b.py
import unittest
from rules import run
class Three(unittest.TestCase):
    def test_other(self): run("other")
"#;

#[test]
fn unittest_records() {
    let repo = with_rules("in_module in_class own each other", CASES);
    record(&repo, "python -m unittest");
    assert_rules_select(
        &repo,
        "in_module: class_1 class_2 each\nin_class: class_1 class_2\nown: class_2\neach: each",
    );
}

#[test]
fn djangos_runner_records_in_parallel_and_through_its_template_cache() {
    let repo = with_rules(
        "data other",
        r#"
#- both manage.py
import os
from django.core.management import execute_from_command_line
if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    execute_from_command_line()
#- both settings.py
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["templates"]}]
#- both templates/base.html
base
#- both templates/book.html
{% extends parent %}
#- both templates/food.html
food
#- both test_a.py
from django.template.loader import render_to_string
from django.test import TestCase
from rules import run
def page(kind): return render_to_string(kind + ".html", {"parent": "esab"[::-1] + ".html"})
class One(TestCase):
    @classmethod
    def setUpTestData(cls): cls.price = run("data")
    def test_data_1(self): pass
    def test_data_2(self): pass
class Two(TestCase):
    def test_book_1(self): page("book")
    def test_book_2(self): page("book")
    def test_food(self): page("food"), run("other")
"#,
    );
    for command in ["python manage.py test", "python manage.py test --parallel 2"] {
        record(&repo, command);
        assert_rules_select(&repo, "data: data_1 data_2");
        repo.write("templates/base.html", "new");
        assert_eq!(selected(&repo), "book_1 book_2");
    }
}
