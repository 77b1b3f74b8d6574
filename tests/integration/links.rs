//! Relationships and gaps. `fixtures/cases` holds more.

use serde_json::Value;

use crate::support::{Repo, rows};

const TAX: &str = "
#- both shop/__init__.py
#- base shop/tax.py
def rate(): return 1
def other(): return 1
#- head shop/tax.py
def rate(): return 2
def other(): return 1
";

fn impact(more: &str) -> Value {
    Repo::new(&format!("{TAX}{more}")).packet()["impact"].take()
}

fn links(more: &str, fields: &[&str]) -> Vec<String> {
    rows(&impact(more)["changes"][0]["relationships"], fields)
}

fn gaps(more: &str) -> Vec<String> {
    rows(&impact(more)["gaps"], &["scope", "kind", "path", "line"])
}

#[test]
fn an_import_is_marked_with_its_circumstances_and_users_of_the_change_come_first() {
    let found = links(
        "#- both shop/a.py
import typing
if typing.TYPE_CHECKING:
    from shop.tax import other
#- both shop/b.py
try:
    from .tax import other
except ImportError:
    pass
#- both shop/c.py
def f():
    import shop.tax
    return shop.tax.rate()
#- both shop/d.py
from shop.tax import *
other()",
        &["consumer", "symbols", "uses_changed", "qualifiers"],
    );
    assert_eq!(
        found,
        [
            r#"shop/c.py ["rate"] ["rate"] ["deferred"]"#,
            r#"shop/a.py ["other"] ["type-only"]"#,
            r#"shop/b.py ["other"] ["guarded"]"#,
            r#"shop/d.py ["other"] ["star"]"#,
        ]
    );
}

#[test]
fn a_reexport_has_a_witness_for_each_step() {
    let impact = impact(
        "#- both shop/inner.py

from shop.tax import rate as percent
#- both shop/api.py
from shop.inner import *
#- both main.py
import shop.api

shop.api.percent()",
    );
    let links = impact["changes"][0]["relationships"].as_array().unwrap();
    let link = links.iter().find(|link| link["consumer"] == "main.py").unwrap();
    assert_eq!((&link["relation"], &link["depth"]), (&"reexport".into(), &1.into()));
    assert_eq!(
        rows(&link["witnesses"], &["path", "line"]),
        ["main.py 3", "shop/api.py 1", "shop/inner.py 2"]
    );
}

#[test]
fn deeper_consumers_keep_their_chain_and_are_counted_once() {
    let more = "#- both shop/a.py\nimport shop.tax\n#- both shop/b.py\nimport shop.a\n#- both c.py\nimport shop.b, shop.a";
    let repo = Repo::new(&format!("{TAX}{more}"));
    let change = &repo.json(&["packet", "--depth", "3", "shop/tax.py"])["impact"]["changes"][0];
    let found = rows(&change["relationships"], &["depth", "consumer", "subject"]);
    assert_eq!(found, ["1 shop/a.py shop/tax.py", "2 c.py shop/a.py", "2 shop/b.py shop/a.py"]);
    assert_eq!(rows(&change["relationships"][1]["witnesses"], &["path"]), ["c.py", "shop/a.py"]);
    assert_eq!(rows(&change["packages"], &["name", "files"]), ["shop 2", ". 1"]);
}

#[test]
fn tables_are_recognised_by_their_shape() {
    let found = links(
        r#"#- both shop/load.py
import importlib

def load(path):
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)
#- both shop/jobs.py
from shop.load import load

class Jobs:
    ALL = {"nightly": "shop.tax:rate"}

    def run(self, job):
        return load(self.ALL[job])()

Jobs().run("nightly")
#- both shop/lazy/__init__.py
from importlib import import_module
_NAMES = {"..tax": ["rate"]}
for module, names in _NAMES.items():
    import_module(module, __name__)"#,
        &["relation", "consumer"],
    );
    let expected = [
        "entry shop/jobs.py",
        "use shop/jobs.py",
        "entry shop/lazy/__init__.py",
        "use shop/lazy/__init__.py",
    ];
    let mut found: Vec<_> = found.iter().filter_map(|row| row.strip_prefix("registry-")).collect();
    found.sort_by_key(|row| row.split(' ').nth(1));
    assert_eq!(found, expected);
}

#[test]
fn settings_can_declare_a_registry() {
    let files = r#"#- both shop/table.py
import outside
TABLE = {"rate": "shop.tax"}
def get(key): return outside.fetch(TABLE, key)
#- both shop/user.py
from shop.table import get
get("rate")
"#;
    assert_eq!(links(files, &["consumer"]), [""; 0]);
    let settings = "#- both caveat.toml\nregistries = [{table = 'shop.table.TABLE', loader = 'shop.table.get'}]";
    let found = links(&format!("{files}{settings}"), &["relation", "consumer"]);
    assert_eq!(found, ["registry-entry shop/table.py", "registry-use shop/user.py"]);
}

#[test]
fn entry_points_and_settings_are_consumers_but_a_logger_name_is_not() {
    let found = links(
        r#"#- both pyproject.toml
[project]
name = "shop"
[project.entry-points."shop.rates"]
flat = "shop.tax:rate"
#- both settings.py
INSTALLED_APPS = []
RATES = {"default": "shop.tax.rate"}
#- both log_settings.py
INSTALLED_APPS = []
LOGGING = {"loggers": {"shop.tax": {}}}"#,
        &["section", "relation", "consumer"],
    );
    assert_eq!(
        found,
        ["registrations entry-point pyproject.toml", "registrations django-setting settings.py"]
    );
}

#[test]
fn a_subprocess_is_uncertain_where_it_may_find_other_code() {
    let found = links(
        r#"#- both tests/test_here.py
import subprocess, sys
BASE = [sys.executable, "-m"]
def test(): subprocess.run([*BASE, "shop.tax"])
#- both tests/test_shell.py
import os, sys
def test(): os.system(f"{sys.executable} -m shop.tax --help")
#- both tests/test_there.py
import subprocess
def test(tmp_path): subprocess.run(["uv", "run", "python", "shop/tax.py"], cwd=tmp_path)"#,
        &["section", "consumer", "qualifiers"],
    );
    assert_eq!(
        found,
        [
            "tests tests/test_here.py",
            "tests tests/test_shell.py",
            r#"tests tests/test_there.py ["uncertain"]"#
        ]
    );
}

#[test]
fn only_a_gap_that_could_hide_this_change_is_more_than_standing() {
    let found = gaps(
        "#- both shop/scan.py
import pkgutil, shop
pkgutil.iter_modules(shop.__path__)
#- both shop/themes/__init__.py
import pkgutil
pkgutil.iter_modules(__path__)
#- both shop/any.py
def load(): return __import__(input())
#- both shop/generated_user.py
import shop.generated
#- both shop/broken_user.py
from shop import tax
def f(:
#- both shop/broken_stranger.py
def g(:",
    );
    assert_eq!(
        found,
        [
            "change parse-failure shop/broken_user.py 2",
            "change plugin-scan shop/scan.py 2",
            "standing unresolved-import shop/generated_user.py 1",
            "standing computed-import shop/any.py 1",
        ]
    );
}

#[test]
fn a_module_under_no_known_root_is_a_gap_unless_the_path_is_extended() {
    let files = "#- base tools/lib/money.py\nX = 1\n#- head tools/lib/money.py\nX = 2\n#- both app/main.py\n";
    let impact = Repo::new(&format!("{files}import money")).packet()["impact"].take();
    assert_eq!(rows(&impact["gaps"], &["kind", "path"]), ["unresolved-import app/main.py"]);
    let extended = format!("{files}import sys\nsys.path.insert(0, 'tools/lib')\nimport money");
    let links = &Repo::new(&extended).packet()["impact"]["changes"][0]["relationships"];
    assert_eq!(rows(links, &["consumer", "qualifiers"]), [r#"app/main.py ["uncertain"]"#]);
}

#[test]
fn a_namespace_package_is_merged_across_projects() {
    let repo = Repo::new(
        r#"
#- both a/pyproject.toml
[project]
name = "a"
#- base a/src/acme/a/__init__.py
X = 1
#- head a/src/acme/a/__init__.py
X = 2
#- both b/pyproject.toml
[project]
name = "b"
#- both b/src/acme/b/__init__.py
from acme import a"#,
    );
    assert_eq!(
        rows(&repo.packet()["impact"]["changes"][0]["relationships"], &["consumer"]),
        ["b/src/acme/b/__init__.py"]
    );
}

#[test]
fn an_endless_chain_of_reexports_is_a_named_gap() {
    for import in ["x", "*"] {
        let repo = Repo::new("#- base m0.py\nx = 1\n#- head m0.py\nx = 2");
        (1..300).for_each(|n| {
            repo.write(format!("m{n}.py"), format!("from m{} import {import}\n", n - 1))
        });
        repo.write("user.py", "from m299 import x\n");
        assert_eq!(
            rows(&repo.packet()["impact"]["gaps"], &["scope", "kind"]),
            ["change unresolved-import"]
        );
    }
}

#[test]
fn a_mistyped_root_in_the_settings_bears_on_the_change() {
    assert_eq!(
        gaps("#- both caveat.toml\ntest-roots = ['tset']"),
        ["change not-scanned caveat.toml"]
    );
}
