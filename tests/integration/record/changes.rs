//! What each kind of change selects, given a record.

use super::{edit, record, selected, tests_of};
use crate::support::{Repo, rows};

const SHOP: &str = r#"
#- both pytest.ini
[pytest]
pythonpath = .
#- both shop/__init__.py
#- both shop/rates/book.csv
7
#- both shop/rates/food.csv
2
#- both shop/kept/rate.txt
3
#- both shop/pricing.py
import functools
from math import floor
from pathlib import Path

BASE = 3
BOOK = BASE + 4
HERE = Path(__file__).parent

def members_only(rule):
    def wrapper(order):
        return rule(order) if order.get("member") else None
    return wrapper

class Rule:
    rate = 1
    def apply(self): return self.rate
    def label(self): return "rule"
class Gift(Rule):
    def label(self): return "gift"

def book(order, extra=0): return BOOK + extra
def food(order): return floor(2.5)
def gift(order): return Gift().apply()
def tag(order): return Gift().label()
@members_only
def club(order): return 1
def filed(order): return (HERE / "rates" / (order["name"] + ".csv")).read_text()
def listed(order): return sorted((HERE / "rates").iterdir())
@functools.cache
def _kept(): return (HERE / "kept" / "rate.txt").read_text()
def kept(order): return _kept()
def never(order): return 0

RULES = {"book": book, "food": food, "gift": gift, "tag": tag, "club": club, "filed": filed,
         "listed": listed, "kept": kept, "unused": never}
def price(kind, **order): return RULES[kind](order)
#- both test_shop.py
from shop.pricing import price
def test_book(): price("book")
def test_food(): price("food")
def test_gift(): price("gift")
def test_tag(): price("tag")
def test_member(): price("club", member=True)
def test_stranger(): price("club")
def test_filed_book(): price("filed", name="book")
def test_filed_food(): price("filed", name="food")
def test_listed(): price("listed")
def test_kept_1(): price("kept")
def test_kept_2(): price("kept")
"#;

#[test]
fn each_kind_of_change_selects_the_tests_that_met_it() {
    let repo = Repo::new(SHOP);
    record(&repo, "");
    let changes = [
        ("extra=0", "extra=1", "book"),
        ("BASE = 3", "BASE = 4", "book"),
        ("from math import floor", "from math import ceil as floor", "food"),
        ("from math import floor\n", "", "food"),
        ("rate = 1", "rate = 2", "gift"),
        ("class Gift(Rule):", "class Gift:", "gift tag"),
        ("class Gift(Rule):\n", "class Gift(Rule):\n    def apply(self): return 2\n", "gift"),
        ("def label(self): return \"gift\"", "pass", "tag"),
        ("def club(order): return 1", "def club(order): return 2", "member"),
        ("@members_only\n", "", "member stranger"),
        ("def never(order): return 0", "def never(order): return 1", ""),
    ];
    let found = changes.map(|(old, new, _)| {
        edit(&repo, "shop/pricing.py", old, new);
        format!("{old} -> {new}: {}", selected(&repo))
    });
    assert_eq!(found, changes.map(|(old, new, tests)| format!("{old} -> {new}: {tests}")));

    repo.write("shop/rates/book.csv", "8");
    assert_eq!(selected(&repo), "filed_book");
    repo.write("shop/kept/rate.txt", "8");
    assert_eq!(selected(&repo), "kept_1 kept_2");
    repo.write("shop/rates/toy.csv", "8");
    assert_eq!(selected(&repo), "filed_book filed_food listed");
    repo.write("requirements.txt", "attrs");
    assert_eq!(selected(&repo), "shop.py");
}

/// Over 50 tests, which all import `forms`.
fn forms() -> Repo {
    let others =
        String::from_iter((0..50).map(|n| format!("def test_{n}(): forms.Text().show()\n")));
    let repo = Repo::new(&format!(
        r#"
#- both forms.py
import os
def width(): return 1
def colour(): return 2
def locale(): return 3
def depth(): return 4
def set_up(): os.environ["LC"] = str(locale())
class Node:
    def __init__(self, parent):
        self.children = []
        if parent: parent.children.append(depth())
class Field:
    def show(self, text=False): return text and self.label()
    def label(self): return ""
class Text(Field): pass
class Number(Field):
    size = width()
class Price(Number): pass
THEME = colour()
READY = set_up()
ROOT = Node(None)
CHILD = Node(ROOT)
#- both test_small.py
import forms
def test_nothing(): pass
#- both test_forms.py
import forms
{others}def test_price(): forms.Price().show(True)
def test_theme(): forms.THEME
def test_tree(): forms.ROOT.children
"#
    ));
    record(&repo, "");
    repo
}

#[test]
fn what_ran_at_import_selects_the_users_of_what_it_made_and_one_importer() {
    let repo = forms();
    let changes = [
        ("1", "price small.py"),
        ("2", "small.py theme"),
        ("3", "forms.py small.py"),
        ("4", "small.py tree"),
    ];
    let found = changes.map(|(value, _)| {
        edit(&repo, "forms.py", &format!("return {value}"), "return 0");
        (value, selected(&repo))
    });
    assert_eq!(found, changes.map(|(value, tests)| (value, tests.to_owned())));
}

#[test]
fn a_method_that_comes_or_goes_selects_the_calls_that_it_gains_or_loses() {
    let repo = forms();
    edit(&repo, "forms.py", "    size =", "    def show(self, text=False): pass\n    size =");
    assert_eq!(selected(&repo), "price");
    edit(&repo, "forms.py", "    def label(self): return \"\"\n", "");
    assert_eq!(selected(&repo), "price");
}

#[test]
fn the_reading_list_has_the_tests_that_ran_the_change() {
    let repo = Repo::new(SHOP);
    record(&repo, "");
    edit(&repo, "shop/pricing.py", "floor(2.5)", "2");
    let tests = |flags: &[&str]| {
        let list = repo.json(&[&["context", "--since", "HEAD"], flags].concat());
        Vec::from_iter(
            rows(&list["excerpts"], &["role", "name"])
                .into_iter()
                .filter(|it| it.starts_with("test ")),
        )
    };
    assert_eq!(tests(&[]), ["test test_food"]);
    assert_eq!(tests(&["--no-record"]).len(), 11);
}

#[test]
fn the_reason_says_what_was_seen() {
    let repo = Repo::new(SHOP);
    record(&repo, "");
    edit(&repo, "shop/pricing.py", "BASE = 3", "BASE = 4");
    let tests = tests_of(&repo);
    assert_eq!(rows(&tests["selected"], &["id", "basis"]), ["test_shop.py::test_book observed"]);
    assert_eq!(
        rows(&tests["steps"], &["says"]),
        ["BASE changed", "BOOK uses BASE", "book uses BOOK", "test_book ran book when recorded"]
    );
}

#[test]
fn what_a_test_ran_is_not_untested() {
    let repo = Repo::new(&format!(
        r#"{SHOP}
#- both shop/far.py
def away(): return 1
def alone(): return 3
#- both test_far.py
import pkgutil
def test_away(): pkgutil.resolve_name("yawa:raf.pohs"[::-1])()
"#
    ));
    record(&repo, "");
    edit(&repo, "shop/far.py", "1", "2");
    edit(&repo, "shop/far.py", "3", "4");
    let untested = |flags: &[&str]| {
        let packet = repo.json(&[&["packet", "--since", "HEAD"], flags].concat());
        let findings = packet["impact"]["findings"].as_array().unwrap().iter();
        let untested = findings.filter(|finding| finding["rule"] == "untested-change");
        Vec::from_iter(untested.map(|finding| finding["cause"]["subject"].clone()))
    };
    assert_eq!(untested(&["--no-record"]), ["shop.far"]);
    assert_eq!(untested(&[]), ["shop.far.alone"]);
}

#[test]
fn the_nearest_tests_are_named_when_all_are_selected() {
    let repo = Repo::new(
        "
#- head requirements.txt
attrs
#- both tax.py
def rate(): return «1→2»
#- both test_a.py
def test_far(): pass
#- both test_tax.py
import tax
def test_rate(): tax.rate()
def test_other(): pass
",
    );
    let tests = tests_of(&repo);
    assert_eq!(rows(&tests["selected"], &["id"]), ["test_tax.py", "test_a.py"]);
    assert_eq!(tests["nearest"], serde_json::json!(["test_tax.py::test_rate"]));
}
