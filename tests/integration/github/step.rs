//! The summary, the outputs, the annotations and the log.

use std::fs;

use super::{Job, NEW_BODY, NEW_PARAMETER, SHOP};
use crate::support::rows;

#[test]
fn the_outputs_name_the_packet_the_tier_and_the_tests() {
    let test = "from shop.tax import rate\ndef test_rate(): rate()\ndef test_other(): pass\n";
    let mut job = Job::new(&format!("{SHOP}#- both tests/test_tax.py\n{test}"));
    job.push_to_pull(&[NEW_BODY]);
    let step = job.run();
    assert_eq!(step.outputs["tier"], step.impact()["review"]["tier"]["suggested"].to_string());
    assert_eq!(
        step.outputs["tests"],
        "tests/test_tax.py::test_rate\ntests/test_cart.py::test_total"
    );
    assert_eq!(job.repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_finding_is_annotated_at_its_line_in_the_head_not_in_the_merge() {
    let mut job = Job::new(SHOP);
    job.commit_on("main", &[("shop/cart.py", &format!("#\n#\n{}", job.repo.read("shop/cart.py")))]);
    job.push_to_pull(&[NEW_PARAMETER]);
    let step = job.run();
    assert!(step.summary.contains("shop/cart.py:4"), "{}", step.summary);
    let wanted = "::warning file=shop/cart.py,line=2,title=caveat%3A broken-call::";
    assert!(step.commands()[0].starts_with(wanted), "{}", step.stdout);
}

#[test]
fn annotations_past_the_runners_limit_are_counted() {
    let callers =
        (0..11).map(|n| format!("#- both shop/c{n}.py\nimport shop.tax\nshop.tax.rate()\n"));
    let mut job = Job::new(&(SHOP.to_owned() + &callers.collect::<String>()));
    job.push_to_pull(&[NEW_PARAMETER]);
    let step = job.run();
    let warnings =
        Vec::from_iter(step.commands().into_iter().filter(|it| it.starts_with("::warn")));
    assert_eq!(warnings.len(), 10, "{}", step.stdout);
    assert!(warnings[9].contains("9 of 12 warnings are shown"), "{}", warnings[9]);
}

#[test]
fn a_files_name_issues_no_command() {
    let job = Job::pull(&[("a,b%0A##[error]\n::error::x.py", "def broken(:\n")]);
    let step = job.run();
    let [finding, annotation] = step.commands()[..] else { panic!("{}", step.stdout) };
    assert!(
        finding.starts_with(r"::warning file=a%2Cb%250A") && !finding.contains("##["),
        "{finding}"
    );
    let wanted = r"::notice file=a%2Cb%250A##\[error]\n%3A%3Aerror%3A%3Ax.py,line=1,title=";
    assert!(annotation.starts_with(wanted), "{annotation}");
    assert!(!annotation.contains("##["));
}

#[test]
fn a_summary_that_cannot_be_written_stops_nothing_else() {
    let job = Job::pull(&[NEW_BODY]);
    let step = job.step(job.caveat().env("GITHUB_STEP_SUMMARY", job.beside("no/such/folder")));
    step.says("cannot write to GITHUB_STEP_SUMMARY").says("the comment was posted");
    assert_eq!(step.paths(), ["shop/tax.py"]);
}

#[test]
fn only_the_workflow_turns_the_tests_on_and_they_get_no_token() {
    let test = "
import os, pathlib
from shop.tax import rate
def test_rate():
    pathlib.Path(os.environ['RUNNER_TEMP'], 'seen').write_text(' '.join(os.environ))
    print('::error::from a test')
    assert rate() == 1, 'hunter2'
";
    let mut job = Job::new(&format!(
        "{SHOP}#- both pytest.ini\n[pytest]\npythonpath = .\n#- both tests/test_tax.py{test}"
    ));
    job.push_to_pull(&[NEW_BODY, ("caveat.toml", "hook.verify = true\nverify.command = 'true'")]);
    job.run();
    let mut privileged = job.caveat();
    privileged.arg("--verify").env("GITHUB_EVENT_NAME", "pull_request_target");
    assert!(job.step(&mut privileged).stdout.contains("no test was run: pull_request_target"));
    assert!(!job.beside("seen").exists());

    let step = job.step(job.caveat().arg("--verify"));
    assert_eq!(step.impact()["tests"]["runs"][0]["class"], "regression");
    let seen = fs::read_to_string(job.beside("seen")).unwrap();
    assert!(!seen.contains("GITHUB_TOKEN") && !seen.contains("GITHUB_OUTPUT"), "{seen}");
    assert!(step.commands().iter().all(|command| !command.contains("from a test")));
    let comment = job.api.only_comment();
    assert!(comment.contains("**Ran**") && !comment.contains("hunter2"), "{comment}");
}

#[test]
fn an_analysis_that_is_killed_fails_no_job() {
    let settings = "verify.command = \"sh -c 'kill -KILL $PPID' pytest\"";
    let mut job = Job::new(&format!("{SHOP}#- both caveat.toml\n{settings}"));
    job.push_to_pull(&[NEW_BODY]);
    job.step(job.caveat().arg("--verify")).has_no_report("the analysis was ended by signal 9");
}

#[test]
fn changed_lines_that_no_test_ran_are_annotated() {
    let mut job = Job::new(&format!("{SHOP}#- both pytest.ini\n[pytest]\npythonpath = ."));
    let rate =
        "def rate(year=0):\n    if year:\n        year += 1\n        return year\n    return 1\n";
    job.push_to_pull(&[("shop/tax.py", rate)]);
    let step = job.step(job.caveat().arg("--verify"));
    let wanted = "::notice file=shop/tax.py,line=3,endLine=4,title=caveat%3A not run::";
    assert!(step.commands().iter().any(|it| it.starts_with(wanted)), "{}", step.stdout);
}

#[test]
fn a_record_narrows_the_selection_in_ci_and_in_the_hook() {
    let mut job = Job::new(&format!(
        "{SHOP}#- both pytest.ini\n[pytest]\npythonpath = .\n#- both tests/test_idle.py\n\
         import os\nfrom shop.tax import rate\ndef test_idle():\n    if 'TAXED' in os.environ: rate()"
    ));
    job.repo.stderr(0, &["record", "--", "pytest"]);
    job.repo.git(&["clean", "--quiet", "--force", "-d"]);
    job.push_to_pull(&[NEW_BODY]);
    assert_eq!(job.run().outputs["tests"], "tests/test_cart.py::test_total");
    assert!(job.step(job.caveat().arg("--no-record")).outputs["tests"].contains("test_idle"));
    job.repo.git(&["switch", "--quiet", "topic"]);
    job.repo.stderr(0, &["hook", "pre-push"]);
    let selected = &job.repo.json(&["show"])["impact"]["tests"]["selected"];
    assert_eq!(rows(selected, &["id", "basis"]), ["tests/test_cart.py::test_total observed"]);
}
