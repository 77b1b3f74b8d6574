//! Regressions that look like old, flaky or environmental failures, and the other way round.

use serde_json::json;

use super::*;

const UNITTEST: &[&str] = &["--", "python3", "-m", "unittest"];

fn classes(files: &str, command: &[&str]) -> Vec<String> {
    runs(&verify(&Repo::new(files), command), &["class"])
}

#[test]
fn a_test_that_needs_the_one_before_it_is_run_after_it_on_both_sides() {
    let files = "#- both cart.py\nITEMS = []\ndef add(x): ITEMS.append(x)\ndef total(): return sum(ITEMS) + «0→1»\n\
                 def size(): return len(«ITEMS→list(ITEMS)»)\n\
                 #- both test_cart.py\nimport cart, unittest\nclass T(unittest.TestCase):\n \
                 def test_1(self): cart.add(2); cart.total()\n def test_2(self): assert cart.total() == 2";
    for command in [&[], UNITTEST] {
        assert_eq!(classes(files, command), ["T::test_2 regression", "T::test_1 passed"]);
        // Now the earlier test is out of the change's reach, and in another file.
        let apart = files.replace(
            "def test_1(self): cart.add(2); cart.total()",
            "def test_1(self): assert cart.size()",
        ) + "\n#- both test_add.py\nimport cart, unittest\nclass A(unittest.TestCase):\n def test_add(self): cart.add(2)";
        assert_eq!(classes(&apart, command), ["T::test_2 regression", "T::test_1 passed"]);
    }
}

#[test]
fn state_that_the_change_lets_leak_is_a_regression_and_an_old_leak_is_not() {
    let files = |table: &str| {
        format!(
            "#- both rates.py\nRATES = {{'north': 20}}\ndef table(): return {table}\n#- both test_rates.py\n\
             from rates import table\ndef test_edit(): table()['north'] = 0\ndef test_north(): assert table()['north']"
        )
    };
    assert_eq!(classes(&files("«dict(RATES)→RATES»"), &[])[0], "test_north regression");
    assert_eq!(classes(&files("«RATES→RATES or {}»"), &[])[0], "test_north existing-failure");
}

#[test]
fn a_test_that_crashes_or_hangs_only_now_is_a_regression() {
    for (now, says) in [
        ("os.kill(os.getpid(), 11)", "the runner was killed by signal 11"),
        ("os._exit(0)", "the runner exited with 0"),
        ("time.sleep(600)", "the run timed out after 12 s"),
    ] {
        let repo = Repo::new(&format!(
            "#- both caveat.toml\nverify = {{ reruns = 1, timeout = 12 }}\n\
             #- both raw.py\nimport os, time\ndef first(): «pass→{now}»\n\
             #- both test_raw.py\nimport raw\ndef test_first(): raw.first()"
        ));
        assert_eq!(
            runs(&verify(&repo, &[]), &["class", "detail"]),
            [format!("test_first regression {says}")]
        );
    }
}

#[test]
fn djangos_parallel_runner_is_run_serially_once_it_has_died() {
    let files = format!(
        "{ONCE}{DJANGO}#- both shop/__init__.py\n#- both shop/tax.py\ndef rate(): return «1→2»\n#- both shop/tests.py\n\
         import unittest\nfrom shop import tax\nclass A(unittest.TestCase):\n def test_a(self): assert tax.rate() == 1\n\
         class B(unittest.TestCase):\n def test_b(self): assert tax.rate() == 1"
    );
    let command = ["--", "python3", "manage.py", "test", "--parallel", "2"];
    assert_eq!(classes(&files, &command), ["A::test_a regression", "B::test_b regression"]);
}

#[test]
fn a_new_failure_of_a_subtest_or_a_tear_down_is_not_hidden_by_an_old_one() {
    let subtests = format!(
        "{ONCE}#- both tax.py\ndef rate(x): return «x→1»\n#- both test_tax.py\nimport tax, unittest\n\
         class T(unittest.TestCase):\n def test_rate(self):\n  for given, wanted in (1, 0), (2, 2):\n   \
         with self.subTest(given=given): self.assertEqual(tax.rate(given), wanted)"
    );
    let runs = runs(&verify(&Repo::new(&subtests), UNITTEST), &["class", "detail"]);
    assert!(
        runs[0].starts_with("T::test_rate regression subtest (given=2): AssertionError: 1 != 2"),
        "{runs:?}"
    );
    let bare = subtests.replace("given=given", "");
    assert_eq!(classes(&bare, UNITTEST), ["T::test_rate regression"]);
    let tear_down = format!(
        "{ONCE}#- both tax.py\ndef close(): return «1→0»\n#- both test_tax.py\nimport pytest, tax\n\
         @pytest.fixture\ndef db():\n yield\n assert tax.close()\ndef test_old(db): assert False"
    );
    assert_eq!(classes(&tear_down, &[]), ["test_old regression"]);
}

#[test]
fn a_test_that_is_newly_skipped_is_a_regression_unless_the_change_skips_it() {
    let repo = Repo::new(
        "#- both export.py\nimport «json→jsno»\ndef run(): json\n#- both fast.py\ntry: import export\nexcept ImportError: export = None\n\
         #- both test_a.py\nimport pytest\nexport = pytest.importorskip('export')\ndef test_module(): export.run()\n\
         #- both test_b.py\nimport fast, pytest\n@pytest.mark.skipif(not fast.export, reason='slow')\n\
         def test_flag(): fast.export.run()\n@pytest.mark.skip\ndef test_always(): fast.export.run()\n\
         #- both test_c.py\nimport pytest\ndef test_meant(): «pass→pytest.skip('later')»",
    );
    assert_eq!(
        runs(&verify(&repo, &[]), &["class"]),
        [
            "test_module regression",
            "test_flag regression",
            "test_always skipped",
            "test_meant skipped"
        ]
    );
}

fn with_dependency(required: &str, installed: &str) -> Value {
    let repo = Repo::new(&format!(
        "{ONCE}#- both requirements.txt\ntinydep{required}\n#- both draw.py\nimport tinydep\n\
         #- both test_draw.py\nimport draw\ndef test_width(): assert draw.tinydep.WIDTH == 1"
    ));
    repo.write(
        format!("../site/tinydep-{installed}.dist-info/METADATA"),
        format!("Name: tinydep\nVersion: {installed}\n"),
    );
    repo.write("../site/tinydep.py", format!("WIDTH = {installed}"));
    verify(&repo, &["--", &format!("PYTHONPATH={}/../site", repo.root.display()), "pytest"])
}

#[test]
fn the_installed_version_of_a_dependency_that_the_change_moves_is_taken_into_account() {
    let bumped = with_dependency("==«1.0→2.0»", "2.0");
    assert_eq!(runs(&bumped, &["class"]), ["test_width unclassified"]);
    assert_eq!(readiness(&bumped), "blocked");
    let allowed = with_dependency(">=«1.0→1.5»", "2.0");
    assert_eq!(runs(&allowed, &["class"]), ["test_width existing-failure"]);
    let stale = with_dependency("==«1.0→2.0»", "1.0");
    assert_eq!(
        ran(&stale)["wrong_versions"],
        json!([{"package": "tinydep", "required": "2.0", "installed": "1.0"}])
    );
    assert!(
        stale["verification_packet"]["closure"]["remaining_risk"]
            .to_string()
            .contains("installed `tinydep` 1.0")
    );
}

#[test]
fn a_base_that_fails_for_being_a_copy_or_for_what_was_built_now_excuses_nothing() {
    let beside = Repo::new(&format!(
        "{ONCE}#- both tax.py\nimport glob\ndef rate(): return len(glob.glob('../home')) * «1→2»\n\
         #- both test_tax.py\nimport tax\ndef test_rate(): assert tax.rate() == 1"
    ));
    assert_eq!(runs(&verify(&beside, &[]), &["class"]), ["test_rate unclassified"]);
    let built = Repo::new(&format!(
        "{ONCE}#- both .gitignore\ntax_pb2.py\n#- both tax.proto\n«1→2»\n#- both test_tax.py\n\
         import tax_pb2\ndef test_rate(): open('tax.proto').close(); assert tax_pb2.RATE == 1"
    ));
    built.write("tax_pb2.py", "RATE = 2");
    assert_eq!(runs(&verify(&built, &[]), &["class"]), ["test_rate unclassified"]);
}

#[test]
fn many_failures_of_one_cause_run_once_on_each_side_and_few_of_them_again() {
    let repo = Repo::new(TAX);
    let tests = "import pytest, tax, time\n@pytest.mark.parametrize('n', range(20))\n\
                 def test_rate(n): time.sleep(0.05); print('ran', n); assert tax.rate() == 1";
    repo.write("tests/test_tax.py", tests);
    repo.git(&["commit", "--quiet", "--message", "many", "tests"]);
    let packet = verify(&repo, &["--", "pytest", "-s", "--tb=no"]);
    assert_eq!(rows(&packet["impact"]["tests"]["runs"], &["class"]), ["regression"; 20]);
    let times = |field: &str| {
        let logs = rows(&ran(&packet)[field], &["log"]);
        logs.iter().map(|log| repo.read(log).matches("ran ").count()).sum::<usize>()
    };
    assert_eq!(["focused", "reruns", "at_base"].map(times), [20, 1, 20]);
    assert!(repo.stdout(&["show", "--format", "text"]).contains("20 cases of 1 test failed now"));
}

#[test]
fn a_class_whose_tear_down_fails_is_classed_apart_from_its_tests() {
    for (closes, class) in [("0", "existing-failure"), ("«1→0»", "regression")] {
        let files = format!(
            "{ONCE}#- both tax.py\ndef rate(): return «1→2»\ndef close(): return {closes}\n#- both test_tax.py\n\
             import tax, unittest\nclass T(unittest.TestCase):\n def test_a(self): assert tax.rate()\n \
             @classmethod\n def tearDownClass(cls): assert tax.close()"
        );
        assert_eq!(classes(&files, UNITTEST), [format!("T {class}"), "T::test_a passed".into()]);
    }
}

#[test]
fn a_test_that_is_newly_expected_to_fail_is_a_regression_unless_it_was_marked_before() {
    let files = "#- both lib.py\ndef works(): return «True→False»\n#- both test_a.py\nimport lib, pytest\n\
                 @pytest.mark.xfail(not lib.works(), reason='')\ndef test_new(): assert lib.works()\n\
                 @pytest.mark.xfail\ndef test_old(): assert lib.works()";
    assert_eq!(classes(files, &[]), ["test_new regression", "test_old skipped"]);
}

#[test]
fn a_gate_that_a_test_ends_with_0_has_failed() {
    let repo = Repo::new(&format!(
        "{ONCE}#- both lib.py\nimport os\ndef f(): «pass→os._exit(0)»\n#- both test_a.py\nimport lib\ndef test_a(): lib.f()"
    ));
    assert_eq!(rows(&ran(&verify(&repo, &["--full"]))["gate"], &["outcome"]), ["failed"]);
}
