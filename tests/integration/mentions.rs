//! Mentions and declared links. `fixtures/cases` holds more.

use crate::support::{Repo, rows};

#[test]
fn a_removed_name_is_still_found_and_is_no_part_of_reach() {
    let repo = Repo::new(
        "#- base shop/tax.py\ndef rate(): ...\n#- head shop/tax.py\n#- both Makefile\nx:\n\tserve shop.tax:rate",
    );
    let change = &repo.packet()["impact"]["changes"][0];
    assert_eq!(rows(&change["relationships"], &["consumer", "symbols"]), [r#"Makefile ["rate"]"#]);
    assert_eq!(change["counts"]["files"], 0);
}

#[test]
fn anchors_and_documents_are_declared_links() {
    let repo = Repo::new(
        r#"#- both caveat.toml
documents = [
  {paths = ["*.py"], document = "docs/tax.md"},
  {paths = ["tax.py"], document = "docs/gone.md"},
  {paths = ["cart.py"], document = "docs/cart.md"},
]
#- both docs/tax.md
#- base tax.py
# @covers REQ-0
#- head tax.py
x = "a"  # @covers REQ-1.2.
@covers("REQ-2")
def rate(): return "write @covers REQ-3 above it""#,
    );
    let links = &repo.packet()["impact"]["declared_links"];
    let mut found = rows(links, &["kind", "target", "freshness", "origin"]);
    found.sort();
    let expected = [
        r#"anchor REQ-0 unpinned {"path":"tax.py","line":1,"side":"base"}"#,
        r#"anchor REQ-1.2 unpinned {"path":"tax.py","line":1}"#,
        r#"anchor REQ-2 unpinned {"path":"tax.py","line":2}"#,
        r#"document docs/gone.md missing {"path":"caveat.toml","line":3}"#,
        r#"document docs/tax.md unpinned {"path":"caveat.toml","line":2}"#,
    ];
    assert_eq!(found, expected);

    repo.write("caveat.toml", r"anchor-pattern = 'Implements (SPEC-\d+)'");
    repo.write("tax.py", "# Implements SPEC-7, and @covers REQ-1");
    assert_eq!(rows(&repo.packet()["impact"]["declared_links"], &["target"]), ["SPEC-7"]);
}
