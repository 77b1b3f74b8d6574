//! What the change's own tests show, and which of its lines no test ran.

use serde_json::json;

use super::*;

const SHOP: &str = r#"
#- both caveat.toml
verify.reruns = 0
#- both shop/__init__.py
#- base shop/tax.py
def rate(country):
    return 1
def fee():
    return 1
#- head shop/tax.py
def rate(country):
    """Says nothing that runs."""
    if country == "never":
        # Nor does this.
        raise ValueError(
            country)
    try:
        found: int
        found = 2
    except KeyError:
        found = 0
    return found
def fee():
    return 1
#- head shop/unused.py
import typing
if typing.TYPE_CHECKING:
    import os
#- both shop/tests.py
import unittest
from shop import tax
class Rates(unittest.TestCase):
    def test_edited(self): self.assertEqual(tax.rate(""), «1→2»)
    def test_tidied(self): self.assertTrue(tax.rate(«""→"x"»))
    def test_«was_broken→mended»(self): self.assertEqual(tax.rate(""), «0→1 + 1»)
    def test_«deleted→idle»(self): self.assertEqual(tax.«rate("")→fee()», 1)
"#;

fn validation(packet: &Value) -> &Value {
    &packet["verification_packet"]["validation"]
}

#[test]
fn each_runner_gives_the_same_proof() {
    let repo = Repo::new(&format!("{SHOP}{DJANGO}"));
    for command in [
        &[][..],
        &["--", "python3", "manage.py", "test", "--parallel", "2"],
        &["--", "python3", "-m", "unittest"],
        &["--", "pytest", "-n", "2"],
    ] {
        let packet = verify_within(&repo, "600", command);
        let ids = |names: &[&str]| {
            Value::from_iter(names.iter().map(|name| format!("shop/tests.py::Rates::test_{name}")))
        };
        let ran = ran(&packet);
        assert_eq!(
            ran["lines_not_run"],
            json!([{"path": "shop/tax.py", "lines": [5, 6, 10, 11]}, {"path": "shop/unused.py", "lines": [1, 2]}]),
            "{command:?}"
        );
        assert_eq!(ran["not_worked_out"], Value::Null, "{command:?}");
        assert_eq!(ran["new_tests_passing_at_base"], ids(&["idle"]), "{command:?}");
        assert_eq!(ran["new_tests_failing_at_base"], ids(&["mended"]), "{command:?}");
        assert_eq!(ran["old_tests_failing_now"], ids(&["deleted", "edited"]), "{command:?}");
        assert!(runs(&packet, &["class"]).iter().all(|run| run.ends_with(" passed")));
        assert_eq!(validation(&packet)["proof_surface_changed"], "yes");
        assert!(
            validation(&packet)["negative_or_counterexample_checks"]
                .to_string()
                .contains("test_mended")
        );
        assert_eq!(
            command.is_empty(),
            ran["focused"][0]["command"] == "python3 manage.py test --noinput"
        );
        repo.caveat(&["check"]).assert().success();
    }
}

#[test]
fn lines_are_watched_in_children_and_beside_another_tracer() {
    let repo = Repo::new(
        "#- both tool.py
import sys
if sys.argv[1:]:
    print(«1→2»)
else:
    print(«3→4»)
#- both tax.py
def rate(n):
    if n:
        return «1→2»
    return «3→4»
#- both test_tax.py
import subprocess, sys, tax
def test_traced():
    lines = []
    def trace(frame, event, _):
        if event == 'line' and frame.f_code.co_name == 'rate': lines.append(frame.f_lineno)
        return trace
    sys.settrace(trace); tax.rate(1); sys.settrace(None)
    assert lines == [2, 3]
    subprocess.run([sys.executable, 'tool.py'], check=True)",
    );
    let packet = verify(&repo, &[]);
    assert_eq!(runs(&packet, &["class"]), ["test_traced passed"]);
    assert_eq!(
        rows(&ran(&packet)["lines_not_run"], &["path", "lines"]),
        ["tax.py [4]", "tool.py [3]"]
    );
}

#[test]
fn a_test_of_a_new_module_fails_on_the_old_code() {
    let repo = Repo::new(
        "#- both README\n#- head tax/rates.py\nRATE = 1\n#- head tests/conftest.py\nimport pytest\n\
         @pytest.fixture\ndef one(): return 1\n#- head tests/test_tax.py\n\
         def test_rate(one):\n from tax.rates import RATE\n assert RATE == one\ndef test_one(one): pass",
    );
    let packet = verify(&repo, &[]);
    assert_eq!(ran(&packet)["new_tests_failing_at_base"], json!(["tests/test_tax.py::test_rate"]));
    assert_eq!(ran(&packet)["new_tests_passing_at_base"], json!(["tests/test_tax.py::test_one"]));
    assert_eq!(ran(&packet)["lines_not_run"], json!([]));
}

#[test]
fn new_tests_are_not_weighed_when_no_product_code_changed() {
    let repo = Repo::new("#- both tax.py\nRATE = 1\n#- head test_tax.py\ndef test_new(): pass");
    let packet = verify(&repo, &[]);
    let ran = ran(&packet);
    assert!(ran["new_tests_passing_at_base"].is_null() && ran["not_worked_out"].is_null());
    assert_eq!((&ran["lines_not_run"], &ran["old_tests_failing_now"]), (&json!([]), &json!([])));
    assert_eq!(validation(&packet)["proof_surface_changed"], "unknown");
}

#[test]
fn what_could_not_be_worked_out_is_never_an_empty_list() {
    let repo = Repo::new(SHOP);
    let fields = [
        "lines_not_run",
        "branches_not_taken",
        "new_tests_passing_at_base",
        "old_tests_failing_now",
        "differences",
        "lines_not_checked",
    ];
    let packet = verify_within(&repo, "600", &["--", "no-such-runner"]);
    assert!(fields.iter().all(|field| ran(&packet)[field].is_null()));
    assert_eq!(
        rows(&ran(&packet)["not_worked_out"], &["check"]),
        fields.map(|it| it.replace('_', "-"))
    );
    repo.caveat(&["check"]).assert().success();

    let packet = repo.json(&["verify", "shop", "--objective", "Raise the rate", "--tier", "2"]);
    let no_base = "no base was given: add --base or --since";
    assert_eq!(rows(&ran(&packet)["not_worked_out"], &["why"]), [no_base; 4]);
    assert_eq!(packet["impact"]["objective"], "Raise the rate");
    assert_eq!(packet["impact"]["review"]["tier"]["declared"], 2);
}

#[test]
fn an_expectation_that_moved_outside_the_test_is_an_old_test_failing_now() {
    for (elsewhere, wanted) in [
        ("", "WANTED"),
        (
            "#- both tests/conftest.py\nimport pytest\n@pytest.fixture\ndef given(): return «1→2»",
            "given",
        ),
        ("#- both tests/helpers.py\nRATE = «1→2»", "__import__('helpers').RATE"),
        ("#- both tests/rate.txt\n«1→2»", "int(open('tests/rate.txt').read())"),
        ("#- both __snapshots__/rate.txt\n«1→2»", "int(open('__snapshots__/rate.txt').read())"),
    ] {
        let constant = if elsewhere.is_empty() { "WANTED = «1→2»" } else { "" };
        let fixture = if wanted == "given" { wanted } else { "" };
        let repo = Repo::new(&format!(
            "#- both tax.py\ndef rate(): return «1→2»\n#- both tests/test_tax.py\nimport tax\n{constant}\n\
             def test_rate({fixture}): assert tax.rate() == {wanted}\ndef test_any(): assert tax.rate()\n{elsewhere}"
        ));
        let packet = verify(&repo, &[]);
        assert_eq!(
            ran(&packet)["old_tests_failing_now"],
            json!(["tests/test_tax.py::test_rate"]),
            "{wanted}"
        );
    }
}

#[test]
fn stubs_and_what_the_project_exempts_from_coverage_are_not_lines_that_did_not_run() {
    let code = "#- both test_tax.py\nimport tax\ndef test_rate(): tax.rate()\n#- head tax.pyi\nRATE: int = 1\n\
                #- head legacy/old.py\nx = 1\n#- both tax.py\ndef rate(n=0):\n if n:  # pragma: no cover\n  n = «1→2»\n \
                if n:\n  raise NotImplementedError(«1→2»)\n if n:\n  n = «1→2»\n";
    for settings in [
        "#- both .coveragerc\n[run]\nomit = */legacy/*\n[report]\nexclude_also =\n  raise NotImpl",
        "#- both setup.cfg\n[coverage:report]\nomit = old.py\nexclude_lines =\n  no cover\n  raise NotImpl",
        "#- both pyproject.toml\n[tool.coverage]\nrun.omit = ['legacy/*']\nreport.exclude_also = ['^\\s*raise NotImpl']",
    ] {
        let packet = verify(&Repo::new(&format!("{code}{settings}")), &[]);
        assert_eq!(
            ran(&packet)["lines_not_run"],
            json!([{"path": "tax.py", "lines": [7]}]),
            "{settings}"
        );
    }
}
