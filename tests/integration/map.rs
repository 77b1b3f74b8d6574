//! `why`, `context`, `graph` and `cycles`.

use crate::support::{Repo, rows};

const SHOP: &str = "
#- both shop/__init__.py
#- base shop/tax.py
def rate():
    return 20
def unused(): ...
#- head shop/tax.py
def rate():
    return 21
def unused(): ...
#- both shop/cart.py
from shop.tax import rate
class Cart:
    def total(self):
        return rate()
def unused(): ...
#- both shop/cli.py
def pay(cart):
    return cart.total()
#- both shop/loader.py
import importlib
def load(name):
    return importlib.import_module(f'shop.t{name}')
#- both tests/test_cart.py
from shop.cart import Cart
def test_total():
    assert Cart().total()
";

#[test]
fn why_follows_symbols_however_they_are_named() {
    let repo = Repo::new(SHOP);
    for to in ["shop/tax.py::rate", "shop.tax.rate", "shop.tax:rate", "rate", "shop/tax.py"] {
        let answer = repo.json(&["why", "tests/test_cart.py::test_total", to]);
        assert_eq!(answer["basis"], "witnessed");
        let places = rows(&answer["chain"], &["path", "line"]);
        assert_eq!(places, ["tests/test_cart.py 3", "shop/cart.py 4", "shop/tax.py 1"], "{to}");
    }
}

#[test]
fn why_owns_up_to_guesses_imports_and_the_other_direction() {
    let repo = Repo::new(SHOP);
    assert_eq!(repo.json(&["why", "pay", "rate"])["basis"], "possible");
    let by_imports = repo.json(&["why", "tests/test_cart.py", "shop.tax.unused"]);
    assert_eq!(by_imports["basis"], "imports");
    assert_eq!(rows(&by_imports["chain"], &["says"])[1], "shop.cart imports shop.tax");
    assert_eq!(repo.json(&["why", "shop.tax", "shop.cart"])["reversed"], true);
}

#[test]
fn why_says_what_could_hide_a_chain() {
    let repo = Repo::new(SHOP);
    let text = repo.stdout(&["why", "shop.cli", "shop.tax.unused"]);
    assert!(text.starts_with("No chain from shop/cli.py to shop/tax.py::unused"), "{text}");
    assert!(text.contains("Not seen: shop/loader.py:3 imports a computed name"), "{text}");
}

#[test]
fn why_refuses_names_that_it_cannot_place() {
    let repo = Repo::new(SHOP);
    let refusal = |from| repo.stderr(2, &["why", from, "rate"]);
    assert!(refusal("shop/tax.py::nothing").contains("defines no `nothing`"));
    assert!(refusal("shop.nothing").contains("is no Python file, module or symbol"));
    assert!(refusal("unused").contains("shop/cart.py::unused, shop/tax.py::unused"));
    assert!(refusal("shop.tax.rate").contains("both name"));
}

#[test]
fn context_lists_the_change_then_its_callers_then_its_tests() {
    let list = Repo::new(SHOP).json(&["context", "--since", "HEAD"]);
    let excerpts = rows(&list["excerpts"], &["role", "name"]);
    assert_eq!(excerpts, ["change rate", "caller Cart.total", "test test_total"]);
    assert_eq!(list["excerpts"][0]["text"], "def rate():\n    return 21\n");
}

#[test]
fn context_keeps_to_its_budget_and_counts_the_rest() {
    let repo = Repo::new(SHOP);
    let callers: String = (0..50).map(|n| format!("def caller_{n}():\n    rate()\n")).collect();
    repo.write("shop/many.py", format!("from shop.tax import rate\n{callers}"));
    let command = ["context", "shop/tax.py", "--base", "HEAD", "--budget", "40"];
    let (text, list) = (repo.stdout(&command), repo.json(&command));
    assert!(text.lines().count() <= 40 && text.contains("Left out: 46 callers"), "{text}");
    assert_eq!(rows(&list["excerpts"], &["role"]).len() + rows(&list["left_out"], &[]).len(), 53);
}

#[test]
fn graph_draws_the_structure_or_the_reach() {
    let repo = Repo::new(SHOP);
    let structure = repo.json(&["graph"]);
    assert_eq!(rows(&structure["edges"], &["from", "to"]), ["shop.cart shop.tax"]);
    assert!(repo.stdout(&["graph"]).contains("  p1(\"shop.cart\")\n"));
    assert!(repo.stdout(&["graph", "--since", "HEAD"]).contains("p0 ==> c0"));
    assert_eq!(
        rows(&repo.json(&["graph", "shop/tax.py"])["edges"], &["from", "to"]),
        ["shop shop/tax.py"]
    );
}

#[test]
fn cycles_are_those_of_import_time() {
    let repo = Repo::new(
        "
#- both a.py
import b
#- both b.py
import a, c
#- both c.py
def later():
    import a
#- both broken.py
def (
",
    );
    let answer = repo.json(&["cycles"]);
    assert_eq!(rows(&answer["cycles"], &["files"]), [r#"["a.py","b.py"]"#]);
    assert_eq!(rows(&answer["cycles"][0]["chain"], &["says"]), ["a imports b", "b imports a"]);
    assert_eq!(rows(&answer["gaps"], &["path"]), ["broken.py"]);
}

#[test]
fn context_puts_imports_last_and_shows_a_test_of_a_whole_file() {
    let repo = Repo::new(
        "
#- base tax.py
import os
print(1)
#- head tax.py
print(2)
#- both test_tax.py
import tax
def test_one(): ...
def test_two(): ...
",
    );
    let list = repo.json(&["context", "--since", "HEAD"]);
    let excerpts = rows(&list["excerpts"], &["name", "side"]);
    assert_eq!(excerpts, ["<module>", "os base", "test_one"]);
}
