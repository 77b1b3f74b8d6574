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

const DJANGO: &str = "
#- both site_settings.py
INSTALLED_APPS = ['shop']
#- both manage.py
import os
from django.core.management import execute_from_command_line
os.environ['DJANGO_SETTINGS_MODULE'] = 'site_settings'
if __name__ == '__main__': execute_from_command_line()
";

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
        let packet = verify(&repo, command);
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
    let fields = ["lines_not_run", "new_tests_passing_at_base", "old_tests_failing_now"];
    let packet = verify(&repo, &["--", "no-such-runner"]);
    assert!(fields.iter().all(|field| ran(&packet)[field].is_null()));
    assert_eq!(
        rows(&ran(&packet)["not_worked_out"], &["check"]),
        fields.map(|it| it.replace('_', "-"))
    );
    repo.caveat(&["check"]).assert().success();

    let packet = repo.json(&["verify", "shop", "--objective", "Raise the rate", "--tier", "2"]);
    let no_base = "no base was given: add --base or --since";
    assert_eq!(rows(&ran(&packet)["not_worked_out"], &["why"]), [no_base; 2]);
    assert_eq!(packet["impact"]["objective"], "Raise the rate");
    assert_eq!(packet["impact"]["review"]["tier"]["declared"], 2);
}
