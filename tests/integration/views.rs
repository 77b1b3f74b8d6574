//! The views as a reader sees them. `INSTA_UPDATE=always cargo test --test integration views`
//! writes the snapshots anew.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Repo, text};

const SHOP: &str = r#"
#- both pyproject.toml
[build-system]
requires = ["hatchling"]
[project]
name = "shop"
#- both shop/__init__.py
from shop.cart import total
__all__ = ["total"]
#- both shop/_tax.py
def rate(country): return 20
def unused(): return 0
#- both shop/cart.py
from shop._tax import rate
def total(net):
    return net + rate("uk")
#- both tests/test_cart.py
from shop import total
def test_total(): assert total(100) == 120
"#;

const BROKEN: &str = "
#- edit shop/_tax.py
def rate(country«→, year»): return «20→21»
#- edit shop/_tax.py
«def unused(): return 0→import yaml»
#- edit tests/test_cart.py
== «120→121»
";

const QUIET: &str = r#"
#- edit shop/cart.py
return «net + rate("uk")→rate("uk") + net»
"#;

fn view(change: &str, flags: &[&str]) -> String {
    let repo = Repo::new(&[SHOP, change].concat());
    repo.stdout(&[&["packet", "--since", "main"], flags].concat())
}

#[test]
fn a_change_that_breaks_something() {
    assert_snapshot!("text", view(BROKEN, &["--format=text"]));
    assert_snapshot!("concise", view(BROKEN, &["--format=concise"]));
    assert_snapshot!("gitlab", view(BROKEN, &["--format=gitlab"]));
    assert_snapshot!("comment", view(BROKEN, &["--format=markdown"]).split("```").next().unwrap());
    let page = view(BROKEN, &["-v"]);
    assert_snapshot!("verbose", page.split("What was read").next().unwrap());
}

#[test]
fn a_change_with_nothing_to_add_gets_one_line() {
    assert_snapshot!("quiet", view(QUIET, &["--format=text"]));
    assert_snapshot!(
        "quiet-comment",
        view(QUIET, &["--format=markdown"]).split("```").next().unwrap()
    );
    assert_eq!(view(QUIET, &["--format=concise"]), "");
    assert_eq!(view(QUIET, &["--format=gitlab"]), "[]\n");
}

#[test]
fn a_crowded_comment_has_a_dozen_lines_and_one_fold_that_check_takes() {
    let user = |at| {
        format!(
            "#- both shop/a{at}.py\ndef f{at}(«→x»): pass\n#- both shop/b{at}.py\nfrom shop.a{at} import f{at}\nf{at}()\n"
        )
    };
    let repo = Repo::new(&format!("{SHOP}{BROKEN}{}", String::from_iter((0..40).map(user))));
    let comment = repo.stdout(&["packet", "--since", "main", "--format=markdown"]);
    let (lead, _) = comment.split_once("</summary>").unwrap();
    let shown = lead.lines().filter(|line| !line.is_empty() && !line.starts_with("<!--"));
    assert_eq!((shown.count(), comment.matches("<details>").count()), (12, 1), "{lead}");
    assert!(lead.contains("more causes)") && comment.len() < 20_000, "{lead}");
    repo.caveat(&["check", "-"]).write_stdin(comment).assert().success();
}

#[test]
fn sarif_fits_its_schema_and_puts_a_broken_caller_on_the_edit_that_broke_it() {
    let repo = Repo::new(&[SHOP, BROKEN].concat());
    repo.stdout(&["packet", "--since", "main", "-o", "../report.sarif"]);
    let report: Value = serde_json::from_str(&repo.read("../report.sarif")).unwrap();
    let results = report["runs"][0]["results"].as_array().unwrap();
    let call = results.iter().find(|it| it["ruleId"] == "broken-call").unwrap();
    let place = |it: &Value| {
        json!([
            it["physicalLocation"]["artifactLocation"]["uri"],
            it["physicalLocation"]["region"]["startLine"]
        ])
    };
    assert_eq!(place(&call["locations"][0]), json!(["shop/_tax.py", 1]));
    assert_eq!(place(&call["relatedLocations"][0]), json!(["shop/cart.py", 3]));

    // ci/test.sh puts the published schema beside the Python that it installs.
    let script = "
import json, sys, jsonschema
schema, report = json.load(open(sys.prefix + '/sarif.json')), json.load(open('../report.sarif'))
jsonschema.validate(report, schema)
report['runs'][0]['results'][0]['level'] = 'fatal'
assert not jsonschema.validators.validator_for(schema)(schema).is_valid(report)";
    let output = repo.command("python3").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
}

#[test]
fn a_tree_that_is_as_its_base_is_no_mistake_in_the_paths() {
    let repo = Repo::new("#- both tax.py\ndef rate(): return 1");
    let mut packet = repo.caveat(&["packet", "--since", "HEAD", "--format", "text"]);
    let report = text(&packet.assert().success().get_output().stdout);
    assert!(report.contains("Nothing differs from the base"), "{report}");
}
