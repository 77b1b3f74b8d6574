//! Relationships and gaps. `fixtures/cases` holds more.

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
