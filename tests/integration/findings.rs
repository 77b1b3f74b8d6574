//! The rules. In a fixture, `# <-` marks each line that must be reported; the rest are near misses.

use serde_json::Value;

use crate::support::{Repo, rows};

fn findings(repo: &Repo, rule: &str) -> Value {
    let all = repo.packet()["impact"]["findings"].take();
    all.as_array().unwrap().iter().filter(|finding| finding["rule"] == rule).cloned().collect()
}

/// Gives the findings, which must be on the marked lines and no others.
#[track_caller]
fn check(rule: &str, fixture: &str) -> Value {
    let repo = Repo::new(fixture);
    let marked = repo.git(&["grep", "--untracked", "--line-number", "# <-"]);
    let place = |line: &str| line.splitn(3, ':').take(2).collect::<Vec<_>>().join(" ");
    let mut expected: Vec<String> = marked.lines().map(place).collect();
    let found = findings(&repo, rule);
    let mut places = rows(&found, &["path", "line"]);
    places.sort();
    expected.sort();
    assert_eq!(places, expected, "{found:#}");
    found
}

fn causes(findings: &Value) -> Vec<&str> {
    let all = findings.as_array().unwrap().iter();
    let mut causes: Vec<&str> = all.map(|it| it["cause"]["says"].as_str().unwrap()).collect();
    causes.dedup();
    causes
}

#[test]
fn a_renamed_function_is_missed_wherever_it_is_named() {
    let found = check(
        "broken-reference",
        r#"
#- both pyproject.toml
[project]
name = "shop"
[project.scripts]
rate = "shop.tax:rate" # <-
#- both shop/__init__.py
#- base shop/tax.py
def rate(region):
    return 20
#- head shop/tax.py
__all__ = ["rate"] # <-
def percent(region):
    return 20
def twice():
    return rate(1) # <-
#- both shop/cart.py
from shop.tax import rate # <-
from shop.tax import never_was
from shop import tax
def total():
    return tax.rate(1) # <-
def probing():
    if not hasattr(tax, "rate"):
        return 0
    return tax.rate(1)
try:
    from shop.tax import percent as either
except ImportError:
    from shop.tax import rate as either
#- both shop/star.py
from shop.tax import *
rate(1) # <-
#- both shop/plugins.py
import importlib
HANDLERS = {
    "rate": "shop.tax:rate", # <-
}
def load(key):
    module, name = HANDLERS[key].split(":")
    return getattr(importlib.import_module(module), name)
#- both shop/settings.py
MIDDLEWARE = ["shop.tax.rate"] # <-
#- both tests/test_cart.py
from unittest import mock
mock.patch("shop.tax.rate") # <-
mock.patch("shop.tax.rate", create=True)
"#,
    );
    assert_eq!(causes(&found), ["`rate` was renamed to `percent`"]);
    assert_eq!(found[0]["cause"]["subject"], "shop.tax.rate");
}

#[test]
fn a_moved_module_is_missed_and_its_new_name_given() {
    let found = check(
        "broken-reference",
        "
#- both shop/__init__.py
#- base shop/tax.py
def rate(): ...
#- head shop/levy.py
def rate(): ...
#- base shop/ship.py
def fee(): ...
#- head shop/ship/__init__.py
def fee(): ...
#- base shop/empty/__init__.py
#- both shop/empty/kept.py
#- both shop/cart.py
import shop.tax # <-
from . import tax # <-
from .tax import rate # <-
from .ship import fee
from .empty import kept
shop.tax.rate()
",
    );
    assert_eq!(causes(&found), ["The module `shop.tax` moved to `shop.levy`"]);
}

#[test]
fn a_stub_that_stays_does_not_keep_its_module_but_a_new_one_may() {
    check(
        "broken-reference",
        "
#- both shop/__init__.py
#- base shop/tax.py
def rate(): return 20
#- both shop/tax.pyi
def rate() -> int: ...
#- base shop/fast.py
def add(): return 1
#- head shop/fast.pyi
def add() -> int: ...
#- both shop/cart.py
from shop.tax import rate # <-
from shop.fast import add",
    );
}

#[test]
fn a_folder_of_stubs_can_still_be_imported_but_has_no_names() {
    check(
        "broken-reference",
        "
#- base shop/__init__.py
def rate(): return 20
#- both shop/__init__.pyi
def rate() -> int: ...
#- both app.py
import shop
from shop import rate # <-",
    );
}

#[test]
fn the_flag_for_type_checkers_must_still_be_imported() {
    check(
        "broken-reference",
        "
#- base tax.py
from __future__ import annotations
import typing as t
if t.TYPE_CHECKING: import decimal
#- head tax.py
from __future__ import annotations
if t.TYPE_CHECKING: import decimal # <-",
    );
}

#[test]
fn a_package_that_two_imports_bind_is_still_that_package() {
    check(
        "broken-reference",
        "
#- both shop/__init__.py
#- both shop/cart.py
#- base shop/tax.py
def rate(): return 20
#- head shop/tax.py
#- both app.py
import shop.cart
import shop.tax
def total(): return shop.tax.rate() # <-
#- both lazy.py
def total():
    import shop.cart, shop.tax
    return shop.tax.rate() # <-",
    );
}

#[test]
fn a_module_that_makes_names_at_run_time_may_still_have_them() {
    let tricks = [
        "def __getattr__(name): ...",
        "from elsewhere import *",
        "globals().update(rate=1)",
        "import sys\nsetattr(sys.modules[__name__], 'ra' + 'te', 1)",
        "def broken(:",
    ];
    for trick in tricks {
        let repo = Repo::new(&format!(
            "#- base tax.py\ndef rate(): ...\n#- head tax.py\n{trick}\n#- both cart.py\nfrom tax import rate"
        ));
        assert_eq!(findings(&repo, "broken-reference"), Value::Array(Vec::new()), "{trick}");
    }
}

#[test]
fn a_dropped_import_is_missed_unless_something_takes_its_place() {
    check(
        "broken-reference",
        "
#- base tax.py
import os
from io import open
from typing import TypeVar
T = TypeVar('T')
#- head tax.py
def first[T](items: list[T]) -> T:
    open(items)
    return os.sep # <-
",
    );
}

#[test]
fn a_removed_member_is_missed_on_receivers_of_known_class() {
    check(
        "broken-reference",
        r#"
#- base tax.py
class Base:
    def inherited(self): ...
class Rate(Base):
    LIMIT = 1
    def __init__(self): self.size = 1
    def apply(self): ...
    def inherited(self): ...
    def hook(self): ...
class Proxy:
    def apply(self): ...
#- head tax.py
class Base:
    def inherited(self): ...
class Rate(Base):
    def __init__(self): ...
class Proxy:
    def __getattr__(self, name): ...
#- both cart.py
from unittest.mock import patch
from tax import Proxy, Rate
class Special(Rate):
    def hook(self): ...
    def run(self):
        super().apply() # <-
def total(rate: Rate, unknown):
    rate.apply() # <-
    rate.size # <-
    Rate.LIMIT # <-
    rate.inherited()
    rate.hook()
    rate.never_was()
    unknown.apply()
    Proxy().apply()
patch.object(Rate, "apply") # <-
patch("tax.Rate.apply") # <-
"#,
    );
}

#[test]
fn calls_that_no_longer_fit_are_told_apart_from_those_that_may() {
    let found = check(
        "broken-call",
        "
#- base tax.py
def rate(region, strict=False): ...
#- head tax.py
def rate(region, year, *, exact=False): ...
#- both cart.py
from tax import rate as renamed
renamed('north') # <-
renamed('north', strict=True) # <-
renamed('north', 2026)
renamed(*arguments)
renamed('north', **options)
renamed()
try:
    renamed('north')
except TypeError:
    pass
",
    );
    assert_eq!(rows(&found, &["message"])[0], "the module passes no `year`");
}

#[test]
fn constructors_methods_and_overrides_are_checked() {
    check(
        "broken-call",
        "
#- base tax.py
from dataclasses import dataclass
class Rate:
    def __init__(self): ...
    def apply(self, amount): ...
@dataclass
class Line:
    price: int
#- head tax.py
from dataclasses import dataclass, field
class Rate:
    def __init__(self, region): ...
    def apply(self, amount, year): ...
@dataclass
class Line:
    price: int
    count: int
    tags: list = field(default_factory=list)
#- both cart.py
from tax import Line, Rate
class Special(Rate):
    def apply(self, amount): ... # <-
class Flexible(Rate):
    def __init__(self):
        super().__init__() # <-
    def apply(self, *args): ...
Special() # <-
Flexible().apply(1)
Rate(1).apply(1) # <-
Rate.apply(Rate(1), 1, 2)
Line(1) # <-
Line(1, 2)
def total(rate: Rate):
    rate.apply(1)
",
    );
}

#[test]
fn public_contracts_are_compared_and_private_ones_are_not() {
    let repo = Repo::new(
        "
#- both shop/__init__.py
from shop._core import Rate, fetch
#- base shop/_core.py
import warnings
def fetch(): ...
def hidden(a): ...
class Base:
    def shared(self): ...
class Rate(Base):
    def __init__(self, region, year=2025):
        self.region = region
    def shared(self): ...
    def total(self): ...
    def old(self):
        warnings.warn('use total', DeprecationWarning)
    def widened(self, a): ...
    def _own(self): ...
#- head shop/_core.py
async def fetch(): ...
def hidden(a, b): ...
class Base:
    def shared(self): ...
class Rate(Base):
    def __init__(self, region, year=2026): ...
    @property
    def region(self): return 1
    @property
    def total(self): ...
    def widened(self, a, b=1): ...
#- base tests/helpers.py
def gone(): ...
",
    );
    assert_eq!(
        rows(&findings(&repo, "public-export-changed"), &["message"]),
        [
            "the public `shop.Rate` took `(region, year=2025)` and now takes `(region, year=2026)`; no deprecation seen at the base",
            "the public `shop.Rate.old` is gone; deprecated at the base",
            "the public `shop.Rate.region` changed from an attribute to a read-only property; no deprecation seen at the base",
            "the public `shop.Rate.total` changed from a method to a read-only property; no deprecation seen at the base",
            "the public `shop.fetch` became async; no deprecation seen at the base",
        ]
    );
}

#[test]
fn a_class_s_contract_includes_its_bases_and_its_nested_classes() {
    let repo = Repo::new(
        "
#- base demo/__init__.py
class Error(Exception): ...
class Refused(Error): ...
class Schema(metaclass=Meta):
    class Options:
        ordered = True
    def __init__(self, only=None, many=False): ...
class Derived(Schema): ...
#- head demo/__init__.py
class Error(Exception): ...
class Refused(Exception): ...
class Schema(metaclass=Meta):
    class Options: ...
    def __init__(self, only=None, strict=True, many=False): ...
class Derived(Schema): ...
",
    );
    let found = findings(&repo, "public-export-changed");
    assert_eq!(
        causes(&found),
        [
            "`Refused` no longer extends `Error`",
            "`Schema.Options.ordered` was removed",
            "`Schema.__init__` moved the parameter `many`",
        ]
    );
    assert!(!found.to_string().contains("Derived"), "{found:#}");
}

#[test]
fn only_a_cycle_that_the_change_closes_is_new() {
    let found = check(
        "new-cycle",
        "
#- base a.py
#- head a.py
import b # <-
#- both b.py
import c
#- both c.py
import a
#- base old_one.py
import old_two
#- head old_one.py
from old_two import thing
def later():
    import user
if __name__ == '__main__':
    import user
#- both old_two.py
import old_one
#- both user.py
import old_one
#- base split.py
import partner
#- head split/__init__.py
import split.part
#- head split/part.py
import partner
#- both partner.py
import split
",
    );
    assert_eq!(rows(&found[0]["chain"], &["path"]), ["a.py", "b.py", "c.py"]);
}

#[test]
fn a_long_cycle_is_followed_to_its_end() {
    let repo = Repo::new("#- base m0.py\n#- head m0.py\nimport m1");
    (1..3000).for_each(|n| repo.write(format!("m{n}.py"), format!("import m{}", (n + 1) % 3000)));
    assert_eq!(findings(&repo, "new-cycle")[0]["chain"].as_array().unwrap().len(), 3000);
}

#[test]
fn new_imports_are_held_to_the_settings() {
    let found = check(
        "forbidden-import",
        r#"
#- both caveat.toml
direct-imports = ["shop.tax"]
forbidden-imports = [
    { from = "shop.tax", to = "shop.cli", reason = "no front ends" },
    { from = "shop", to = "django" },
]
#- both shop/__init__.py
from shop.money import Money
#- both shop/money.py
class Money: ...
#- both shop/cli.py
#- both shop/client.py
#- base shop/tax.py
from shop.cli import old
#- head shop/tax.py
from .cli import old
from . import cli # <-
from . import client
import django.db # <-
from shop import Money # <-
from shop.money import Money
"#,
    );
    let messages = rows(&found, &["message"]);
    assert!(messages.contains(&"`shop.tax` may not import `shop.cli`: no front ends".to_owned()));
    assert!(messages.contains(&"import it from `shop.money`, which defines it".to_owned()));
}

const UNTESTED: &str = "
#- base tax.py
Amount = list[int]
def rate(): return 1
def fee(): return 1
def toll(): return 1
#- head tax.py
import os
Amount = list[float]
def rate(): return 2
def fee(): return 2 # <-
def toll(): return 2
#- head docs/conf.py
def setup(app): return 1
";

#[test]
fn untested_changes_are_one_finding_a_file_and_need_a_suite() {
    let test = "#- both tests/test_tax.py\nfrom tax import rate\ndef test_rate(): rate()";
    let found = check("untested-change", &format!("{UNTESTED}{test}"));
    assert_eq!(causes(&found), ["`fee`, `toll` changed"]);
    assert_eq!(findings(&Repo::new(UNTESTED), "untested-change"), Value::Array(Vec::new()));
}

const REMOVAL: &str = "
#- base tax.py
def rate(): ...
#- head tax.py
#- both cart.py
import tax
def total():
    tax.rate()
    tax.rate()
";

#[test]
fn ids_differ_and_survive_line_shifts() {
    let repo = Repo::new(REMOVAL);
    let ids = || rows(&findings(&repo, "broken-reference"), &["id"]);
    let before = ids();
    assert_ne!(before[0], before[1]);
    repo.write("cart.py", format!("\n\n{}", repo.read("cart.py")));
    assert_eq!(ids(), before);
}

#[test]
fn comments_dismiss_and_settings_disable() {
    let repo = Repo::new(REMOVAL);
    repo.write("tax.py", "# caveat: ignore[public-export-changed] rate had no users\n");
    repo.write(
        "cart.py",
        "import tax
tax.rate()  # caveat: ignore[broken-call, broken-reference]
# caveat: ignore[broken-reference] set by the host
tax.rate()
tax.rate('# caveat: ignore[broken-reference]')
tax.rate()  # caveat: ignore[new-cycle]
",
    );
    let listed = |list: &str| rows(&repo.packet()["impact"][list], &["path", "line"]);
    assert_eq!(listed("findings"), ["cart.py 5", "cart.py 6"]);
    assert_eq!(listed("dismissed_findings"), ["cart.py 2", "cart.py 4", "tax.py 1"]);
    repo.write("caveat.toml", "disabled-rules = ['broken-reference']");
    assert_eq!(listed("findings"), [""; 0]);
    assert_eq!(listed("dismissed_findings"), ["tax.py 1"]);
}

#[test]
fn without_a_base_there_is_nothing_to_find() {
    let packet = Repo::new(REMOVAL).json(&["packet", "tax.py", "cart.py"]);
    assert_eq!(packet["impact"]["findings"], Value::Array(Vec::new()));
}

#[test]
fn a_default_is_shown_unless_it_is_a_string() {
    let repo = Repo::new(
        "#- both pyproject.toml
project.name = 'shop'
#- base shop/__init__.py
KEY = 'hunter1'
def rate(key='hunter2', named=KEY, raw=b'hunter3', tries=3, at=None, strict=True, kind=int): ...
#- head shop/__init__.py
KEY = 'hunter1'
def rate(key='hunter4', named=KEY, raw=b'hunter3', tries=3, at=None, strict=True, kind=int): ...",
    );
    let found = findings(&repo, "public-export-changed");
    assert_eq!(causes(&found).len(), 1);
    let message = found[0]["message"].as_str().unwrap();
    assert!(message.contains(r#"(key="...", named="...", raw="#), "{message}");
    assert!(message.contains("tries=3, at=None, strict=True, kind=int)"), "{message}");
    assert!(!repo.packet().to_string().contains("hunter"), "{message}");
}
