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
import os, pytest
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
@pytest.mark.parametrize("name", ["book" if os.path.exists("case.txt") else "other"])
def test_case(name): shop.run(name)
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
    let fixture = "import shop\n@pytest.fixture\ndef rule(): return 'book'\n";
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
        ("case.txt", "", "", "book case"),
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

/// The packet's account of the record.
fn account(repo: &Repo) -> String {
    let fields = ["commits_since", "observed", "unspoken", "outdated_by", "environment_changed"];
    let tests = tests_of(repo);
    fields.map(|it| tests["record"][it].to_string()).join(" ")
}

#[test]
fn the_packet_says_how_old_the_record_is_and_verify_refreshes_it() {
    let repo = recorded();
    edit(&repo, "shop.py", "\"other\" + \"\"", "\"other\"");
    repo.commit("one");
    change_rule(&repo, "book");
    let (hash, before) = (tests_of(&repo)["record"]["hash"].clone(), account(&repo));
    assert_eq!(before, r#"1 1 1 ["shop.py"] null"#);
    let said = repo.stderr(0, &["tests", "--since", "HEAD"]);
    assert!(said.contains("no valid trace of 1 test, as it is older than shop.py."), "{said}");
    repo.stdout(&["packet", "--since", "HEAD", "-o", "../packet.yaml"]);
    repo.stdout(&["check", "../packet.yaml"]);

    let said = repo.stderr(0, &["verify", "--since", "HEAD", "--", "pytest", "-W", "error"]);
    assert!(said.contains("another test command") && account(&repo) == before, "{said}");
    repo.stdout(&["verify", "--since", "HEAD", "--", "pytest", "-q"]);
    assert_eq!(account(&repo), "1 1 0 null null");
    assert_ne!(hash, tests_of(&repo)["record"]["hash"]);
    assert_eq!(selected(&repo), "book");
    // The tests that did not run again keep their traces.
    edit(&repo, "pick.py", "\"other\"", "\"book\"");
    assert_eq!(selected(&repo), "import");
}

#[test]
fn other_dependencies_or_settings_outdate_every_trace() {
    let project = "#- both pyproject.toml\n[project]\nversion = '1'\ndependencies = ['attrs']";
    let repo = with_rules("book other", &format!("{project}{SHOP}"));
    record(&repo, "");
    let start = repo.git(&["rev-parse", "HEAD"]);
    for (path, old, new, expected) in [
        ("pyproject.toml", "'1'", "'2'", "1 1 0 null null"),
        ("pyproject.toml", "attrs", "attrs>25", r#"1 1 11 null ["pyproject.toml"]"#),
        ("pytest.ini", "= .", "= .\nusefixtures = rule", r#"1 1 11 null ["pytest.ini"]"#),
    ] {
        edit(&repo, path, old, new);
        repo.commit("move on");
        change_rule(&repo, "book");
        assert_eq!(account(&repo), expected);
        repo.git(&["reset", "--quiet", "--hard", &start]);
    }
}

#[test]
fn verify_on_another_branch_costs_no_trace() {
    let repo = recorded();
    edit(&repo, "rules.py", "RULES[name]()", "RULES.get(name)()");
    repo.write("requirements.txt", "attrs");
    repo.stdout(&["verify", "--since", "HEAD"]);
    selected(&repo);
    change_rule(&repo, "book");
    assert_eq!(account(&repo), "0 1 0 null null");
    assert_eq!(selected(&repo), "book");
}

#[test]
fn a_stray_file_costs_no_trace() {
    let repo = with_rules(
        "book other",
        r#"
#- both runtests.py
import os, unittest
def main(): os.listdir("."), unittest.TextTestRunner().run(unittest.TestLoader().discover("tests"))
if __name__ == "__main__": main()
#- both tests/test_a.py
import unittest, rules
class Case(unittest.TestCase):
    def test_book(self): rules.run("book")
    def test_other(self): rules.run("other")
"#,
    );
    record(&repo, "python runtests.py");
    change_rule(&repo, "book");
    repo.write("notes.txt", "milk");
    repo.write("tests/scratch.py", "print(1)");
    let listed = repo.stdout(&["tests", "--base", "HEAD", "rules.py"]);
    assert_eq!(listed, "tests/test_a.py::Case::test_book\n");
}

#[test]
fn a_new_file_among_the_tests_selects_those_that_looked_for_it_or_have_no_trace() {
    let repo = with_rules(
        "book",
        r#"
#- both tests/test_a.py
import os, pytest, rules
def test_book(): rules.run("book")
def test_looks(): assert not os.path.exists("vsc.tuo/stset"[::-1])
@pytest.mark.skip
def test_skipped(): pass
"#,
    );
    record(&repo, "pytest");
    repo.write("tests/junk.csv", "1");
    assert_eq!(selected(&repo), "skipped");
    repo.write("tests/out.csv", "1");
    assert_eq!(selected(&repo), "looks skipped");
}
