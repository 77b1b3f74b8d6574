//! What holds for findings of any rule. The rules are in `fixtures/cases`.

use serde_json::Value;

use crate::support::{Repo, rows};

fn findings(repo: &Repo, rule: &str) -> Value {
    let all = repo.packet()["impact"]["findings"].take();
    all.as_array().unwrap().iter().filter(|finding| finding["rule"] == rule).cloned().collect()
}

#[test]
fn a_long_cycle_is_followed_to_its_end() {
    let repo = Repo::new("#- base m0.py\n#- head m0.py\nimport m1");
    (1..3000).for_each(|n| repo.write(format!("m{n}.py"), format!("import m{}", (n + 1) % 3000)));
    assert_eq!(findings(&repo, "new-cycle")[0]["chain"].as_array().unwrap().len(), 3000);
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
    repo.git(&["add", "caveat.toml"]);
    repo.git(&["commit", "--message", "Turn a rule off"]);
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
def rate(key='hunter4', named=KEY, raw=b'hunter3', tries=3, at=None, strict=True, kind=int, year=1): ...",
    );
    let found = findings(&repo, "public-export-changed");
    assert_eq!(rows(&found, &["path"]).len(), 1);
    let message = found[0]["message"].as_str().unwrap();
    assert!(message.contains(r#"(key="...", named="...", raw="#), "{message}");
    assert!(message.contains("tries=3, at=None, strict=True, kind=int)"), "{message}");
    assert!(!repo.packet().to_string().contains("hunter"), "{message}");
}
