//! A record gets less sharp as the code moves on, and never wrong.

use super::{change_rule, edit, record, selected, tests_of, with_rules};
use crate::support::Repo;

const SHOP: &str = r#"
#- both choice.txt
other
#- both pick.py
def first(): return "other"
def second(): return "book"
#- both shop.py
import functools, os
from pick import first as picked
from rules import run
DEFAULT = "other"
CHOICE = DEFAULT
class Plain:
    name = "other"
    def rule(self): return "other"
class Special(Plain):
    pass
def by_body(): return run("other" + "")
def by_constant(): return run(CHOICE)
def by_import(): return run(picked())
def by_method(): return run(Special().rule())
def by_attribute(): return run(Plain.name)
def by_data(): return run(open("choice.txt").read().strip())
def by_flag(): return run("book" if os.path.exists("flag.txt") else "other")
@functools.cache
def remembered(): return "other" * 1
def by_cache(): return run(remembered())
#- both tests/conftest.py
import pytest
@pytest.fixture
def rule(): return "other"
#- both tests/test_shop.py
import shop
def test_book(): shop.run("book")
def test_body(): shop.by_body()
def test_constant(): shop.by_constant()
def test_import(): shop.by_import()
def test_method(): shop.by_method()
def test_attribute(): shop.by_attribute()
def test_data(): shop.by_data()
def test_flag(): shop.by_flag()
def test_cache_1(): shop.by_cache()
def test_cache_2(): shop.by_cache()
def test_fixture(rule): shop.run(rule)
"#;

fn recorded() -> Repo {
    let repo = with_rules("book other", SHOP);
    record(&repo, "");
    repo
}

#[test]
fn each_trace_ages_by_what_it_ran_and_read() {
    let repo = recorded();
    let start = repo.git(&["rev-parse", "HEAD"]);
    let fixture = "import shop, pytest\n@pytest.fixture\ndef rule(): return 'book'\n";
    let moves = [
        ("shop.py", "\"other\" + \"\"", "\"book\"", "body book"),
        ("shop.py", "DEFAULT = \"other\"", "DEFAULT = \"book\"", "book constant"),
        ("shop.py", "first as", "second as", "book import"),
        ("shop.py", "    pass", "    def rule(self): return 'book'", "book method"),
        ("shop.py", "name = \"other\"", "name = \"book\"", "attribute book"),
        ("shop.py", "\"other\" * 1", "\"book\"", "book cache_1 cache_2"),
        ("shop.py", "DEFAULT = ", "# A comment moves every line.\nDEFAULT = ", "book"),
        (
            "pick.py",
            "def second",
            "import os\nLIMIT = os.sep\ndef third(): pass\ndef second",
            "book",
        ),
        ("choice.txt", "other", "book", "book data"),
        ("flag.txt", "", "", "book flag"),
        ("tests/test_shop.py", "import shop\n", fixture, "book fixture"),
        ("tests/test_new.py", "", "import shop\ndef test_new(): shop.by_body()\n", "book new"),
    ];
    let found = moves.map(|(path, old, new, _)| {
        match old {
            "" => repo.write(path, new),
            _ => edit(&repo, path, old, new),
        }
        repo.commit("move on");
        change_rule(&repo, "book");
        let found = selected(&repo);
        repo.git(&["reset", "--quiet", "--hard", &start]);
        format!("{path} {new}: {found}")
    });
    assert_eq!(found, moves.map(|(path, _, new, tests)| format!("{path} {new}: {tests}")));
}

#[test]
fn the_packet_says_how_old_the_record_is_and_verify_refreshes_it() {
    let repo = recorded();
    edit(&repo, "shop.py", "\"other\" + \"\"", "\"other\"");
    repo.commit("one");
    repo.write("requirements.txt", "attrs");
    repo.commit("two");
    change_rule(&repo, "book");
    let said = |repo: &Repo| {
        let tests = tests_of(repo);
        let fields = ["commits_since", "observed", "unspoken", "environment_changed"];
        (
            fields.map(|it| tests["record"][it].to_string()).join(" "),
            tests["record"]["hash"].clone(),
        )
    };
    let (before, hash) = said(&repo);
    assert_eq!(before, r#"2 1 1 ["requirements.txt"]"#);
    repo.stdout(&["packet", "--since", "HEAD", "-o", "../packet.yaml"]);
    repo.stdout(&["check", "../packet.yaml"]);

    repo.stdout(&["verify", "--since", "HEAD"]);
    let (after, new_hash) = said(&repo);
    assert_eq!(after, r#"2 1 0 ["requirements.txt"]"#);
    assert_ne!(hash, new_hash);
    assert_eq!(selected(&repo), "book");
    // The tests that did not run again keep their traces.
    edit(&repo, "pick.py", "\"other\"", "\"book\"");
    assert_eq!(selected(&repo), "import");
}
