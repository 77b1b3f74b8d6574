//! Settings, and projects that are not laid out in the plainest way.

use std::path::Path;

use crate::support::{Repo, rows};

fn refusal(file: &str, settings: &str) -> String {
    let repo = Repo::new("#- both tax.py");
    repo.write(file, settings);
    repo.stderr(2, &["packet", "tax.py"])
}

fn states(repo: &Repo, paths: &[&str]) -> Vec<String> {
    rows(&repo.json(&[&["packet"], paths].concat())["impact"]["changes"], &["path", "state"])
}

#[test]
fn a_mistake_in_the_settings_is_named_with_its_line() {
    for (file, settings, cause, hint) in [
        (
            "caveat.toml",
            "\nsource_roots = []",
            ":2: unknown key `source_roots`",
            "mean `source-roots`?",
        ),
        (
            "pyproject.toml",
            "[tool.caveat.hook]\nverfy = true",
            ":2: unknown key `verfy`",
            "mean `verify`?",
        ),
        (
            "caveat.toml",
            "disabled-rules = ['new-cycles']",
            ":1: unknown value",
            "mean `new-cycle`?",
        ),
        (
            "caveat.toml",
            "[tool.caveat]",
            ":1: unknown key `tool`",
            "without a `[tool.caveat]` header",
        ),
        ("caveat.toml", "[hook]\ntime-budget = 0", ":2: expected a number of seconds", "correct"),
        ("caveat.toml", "exclude = ['a[']", ":1: `a[` is no glob", "correct"),
        ("caveat.toml", "anchor-pattern = '('", ":1: `(` is no regular expression", "correct"),
        ("caveat.toml", "test-roots = ['../x']", ":1: `../x` is not a path inside", "correct"),
        ("pyproject.toml", "[tool.caveat]\nexclude = = 1", ":2: ", "correct"),
    ] {
        let said = refusal(file, settings);
        assert!(said.contains(&format!("{file}{cause}")) && said.contains(hint), "{said}");
    }
}

#[test]
fn settings_read_the_same_however_they_were_saved() {
    let text = "# für uns\r\nexclude = ['vendor/']  \r\n\r\n";
    let marked = format!("\u{feff}{text}");
    let repo = Repo::new("#- both lib/vendor/six.py");
    for bytes in [
        marked.as_bytes().to_vec(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', "").chars().map(|c| c as u8).collect(),
    ] {
        repo.write("caveat.toml", bytes);
        assert_eq!(states(&repo, &["lib/vendor/six.py"]), ["lib/vendor/six.py outside-roots"]);
    }
}

#[test]
fn the_manuals_example_is_accepted() {
    let manual = include_str!("../../docs/reference/settings.md");
    let repo = Repo::new("#- both lib/shop/tax.py\n#- both src/shop/tax.py");
    repo.write("caveat.toml", manual.split("```").nth(1).unwrap().trim_start_matches("toml"));
    let expected = ["lib/shop/tax.py scanned", "src/shop/tax.py outside-roots"];
    assert_eq!(states(&repo, &["lib/shop/tax.py", "src/shop/tax.py"]), expected);
}

#[test]
fn a_broken_project_file_and_a_mistyped_root_are_gaps() {
    let gaps =
        |fixture| rows(&Repo::new(fixture).packet()["impact"]["gaps"], &["kind", "path", "line"]);
    assert_eq!(
        gaps("#- both pyproject.toml\n[project]\nname = = 'caveat'\n#- head tax.py"),
        ["parse-failure pyproject.toml 2"]
    );
    assert_eq!(
        gaps("#- both caveat.toml\ntest-roots = ['tset']\n#- head tax.py"),
        ["not-scanned caveat.toml"]
    );
}

#[test]
fn an_example_project_imports_its_own_modules_and_lends_none() {
    let repo = Repo::new(
        "#- both app.py
import requests
#- both examples/demo/pyproject.toml
[project]
#- both examples/demo/main.py
import requests
#- head examples/demo/src/requests.py",
    );
    let links = &repo.packet()["impact"]["changes"][0]["relationships"];
    assert_eq!(rows(links, &["consumer"]), ["examples/demo/main.py"]);
}

#[test]
fn the_shop_passes_its_tests_and_works_as_a_nested_project() {
    let repo = Repo::new("#- both pyproject.toml\n[project]\nname = 'outer'");
    repo.write("README.md", "Not ours: `shop refund DE`, shop.tax.Rate, shop/tax.py.");
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    assert!(repo.command("cp").arg("-R").arg(fixtures).arg(".").status().unwrap().success());
    let run = repo.command("pytest").args(["-q", "fixtures/shop"]).output().unwrap();
    assert!(run.status.success(), "{}", crate::support::text(&run.stdout));

    let impact = &repo.json(&["packet", "fixtures/shop/src/shop/tax.py"])["impact"];
    let links = rows(&impact["changes"][0]["relationships"], &["relation", "consumer"]);
    for expected in [
        "import fixtures/shop/src/shop/cart.py",
        "reexport fixtures/shop/src/shop/billing/invoice.py",
        "mention fixtures/shop/docs/tax.md",
        "command fixtures/shop/README.md",
        "command fixtures/shop/tests/test_cli.py",
    ] {
        assert!(links.iter().any(|link| link == expected), "{expected} in {links:?}");
    }
    assert!(links.iter().all(|link| link.contains(" fixtures/shop/")), "{links:?}");
    assert_eq!(rows(&impact["declared_links"], &["target"]), ["REQ-1.2", "REQ-1.1"]);
}
