//! Which paths and which base each event gives.

use std::fs;

use serde_json::json;

use super::{Job, NEW_BODY, SHOP};
use crate::support::rows;

const OTHERS: (&str, &str) = ("shop/other.py", "x = 1\n");

#[test]
fn a_base_that_lags_does_not_blame_others_commits_on_the_pull_request() {
    let mut job = Job::new(SHOP);
    let tip = job.commit_on("main", &[OTHERS]);
    job.push_to_pull(&[NEW_BODY]);
    job.make_shallow(2);
    job.repo.write("built_by_an_earlier_step.py", "");
    let step = job.run();
    assert_eq!(step.paths(), ["shop/tax.py"]);
    let selection = &step.impact()["capture"]["selection"];
    assert_eq!((&selection["source"], &selection["base"]), (&json!("github-event"), &json!(tip)));
    assert!(selection["how"].as_str().unwrap().starts_with("pull request 7 at "));
    job.repo.stdout(&["check", &step.outputs["packet"]]);
}

#[test]
fn a_checkout_of_the_head_or_of_the_target_is_compared_with_the_merge_base() {
    let mut job = Job::new(SHOP);
    job.commit_on("main", &[OTHERS]);
    job.repo.git(&["branch", "--force", "topic", "main"]);
    job.repo.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    job.push_to_pull(&[NEW_BODY]);
    for (branch, source) in [("topic", "worktree"), ("main", "commit")] {
        job.repo.git(&["switch", "--quiet", branch]);
        let step = job.run();
        assert_eq!(step.paths(), ["shop/tax.py"]);
        assert_eq!(step.impact()["capture"]["source"], source);
    }
}

#[test]
fn a_shallow_clone_is_told_which_depth_to_fetch() {
    let mut job = Job::pull(&[NEW_BODY]);
    job.make_shallow(1);
    let step = job.run();
    step.has_no_report("shallow clone; give actions/checkout `fetch-depth: 2`");
    assert_eq!(step.outputs["tests"], ".");
    assert!(step.commands()[0].starts_with("::warning title=caveat%3A no report::the base"));
    assert_eq!(job.api.bodies(), [""; 0]);
}

#[test]
fn a_merge_group_is_compared_with_its_base_and_gets_no_comment() {
    let mut job = Job::new(SHOP);
    let base = job.commit_on("main", &[OTHERS]);
    let head = job.commit_on("main", &[NEW_BODY]);
    job.on("merge_group", json!({"merge_group": {"base_sha": base, "head_sha": head}}));
    assert_eq!(job.run().paths(), ["shop/tax.py"]);
    assert_eq!(job.api.state().calls, [""; 0]);
}

#[test]
fn a_push_is_compared_with_the_old_tip_or_else_the_default_branch() {
    let mut job = Job::new(SHOP);
    let rebased_away = job.commit_on("topic", &[("shop/dropped.py", "")]);
    job.commit_on("main", &[("shop/mains.py", "")]);
    job.repo.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    job.repo.git(&["branch", "--force", "topic", "main"]);
    let first = job.commit_on("topic", &[OTHERS]);
    let second = job.commit_on("topic", &[NEW_BODY]);
    let (none, unknown) = ("0".repeat(40), "1".repeat(40));
    let mut push = |branch: &str, before: &str, after: &str| {
        let (name, repository) =
            (format!("refs/heads/{branch}"), json!({"default_branch": "main"}));
        job.on(
            "push",
            json!({"ref": name, "before": before, "after": after, "repository": repository}),
        );
        job.run()
    };
    assert_eq!(push("topic", &first, &second).paths(), ["shop/tax.py"]);
    for before in [&none, &unknown, &rebased_away] {
        assert_eq!(push("topic", before, &second).paths(), ["shop/other.py", "shop/tax.py"]);
    }
    assert_eq!(push("main", &none, &second).paths().len(), 6);
    push("main", &unknown, &second).has_no_report("the commit before the push is not in");
    push("topic", &second, &none).has_no_report("deletes its ref");
}

#[test]
fn listed_paths_and_a_named_base_replace_the_events() {
    let mut job = Job::pull(&[NEW_BODY, OTHERS]);
    fs::write(job.beside("list"), "\u{feff}shop/tax.py \r\n\r\n").unwrap();
    let step = job.step(job.caveat().args(["--paths-from", "../list"]));
    assert_eq!(rows(&step.impact()["changes"], &["path", "edit"]), ["shop/tax.py modified"]);
    assert_eq!(step.impact()["capture"]["selection"]["source"], "paths-from");

    job.on("schedule", json!({}));
    job.run().has_no_report("a schedule event names no change");
    assert_eq!(job.step(job.caveat().args(["--base", "main"])).paths().len(), 2);
}

#[test]
fn the_list_of_tests_is_the_one_that_pytest_accepts() {
    let skipping = "#- both tests/conftest.py\nimport pytest\npytest.importorskip('absent')";
    let mut job = Job::new(&format!("{SHOP}{skipping}"));
    job.push_to_pull(&[NEW_BODY]);
    let listed = job.repo.stdout(&["tests", "--base", "main", "shop/tax.py"]);
    assert!(!listed.contains("::"), "{listed}");
    assert_eq!(job.run().outputs["tests"], listed.trim_end());
}

#[test]
fn a_pull_request_cannot_silence_its_own_report() {
    let silence = "exclude = ['shop/']";
    for (file, text) in [
        ("caveat.toml", silence.to_owned()),
        ("pyproject.toml", format!("[tool.caveat]\n{silence}")),
        ("caveat.toml", "exclude = [".to_owned()),
    ] {
        let job = Job::pull(&[NEW_BODY, (file, &text)]);
        assert_eq!(job.run().outputs["tests"], "tests/test_cart.py::test_total");
        let comment = job.api.only_comment();
        assert!(comment.contains("caveat's new settings"), "{comment}");
        assert_eq!(comment.contains("do not load"), text.ends_with('['));
    }
}

#[test]
fn a_change_to_the_settings_alone_starts_a_comment_and_one_beside_them_is_not_theirs() {
    let mut job = Job::new(&format!("{SHOP}#- both pyproject.toml\n[tool.caveat]\nexclude = []"));
    job.push_to_pull(&[("pyproject.toml", "# Tidied.\n[tool.caveat]\nexclude = [ ]\n")]);
    assert!(!job.run().summary.contains("new settings"));
    job.push_to_pull(&[("pyproject.toml", "[tool.caveat]\nexclude = ['shop']\n")]);
    let step = job.run();
    assert!(job.api.only_comment().contains("new settings"));
    job.repo.stdout(&["check", &step.outputs["packet"]]);
}

#[test]
fn a_packet_from_a_list_is_checked_with_the_settings_that_it_obeyed() {
    let job = Job::pull(&[NEW_BODY, ("caveat.toml", "exclude = ['tests/']")]);
    fs::write(job.beside("list"), "shop/tax.py\ncaveat.toml\n").unwrap();
    let step = job.step(job.caveat().args(["--paths-from", "../list"]));
    assert_eq!(step.outputs["tests"], "tests/test_cart.py::test_total");
    job.repo.stdout(&["check", &step.outputs["packet"]]);
    job.repo.stdout(&["packet", "--paths-from", "../list", "--base", "main", "-o", "../own.yaml"]);
    job.repo.stdout(&["check", "../own.yaml"]);
}

#[test]
fn a_broken_event_and_a_checkout_without_git_end_in_a_line() {
    let mut job = Job::pull(&[NEW_BODY]);
    job.step(job.caveat().env_remove("GITHUB_EVENT_NAME")).has_no_report("is not set");
    fs::remove_dir_all(job.repo.root.join(".git")).unwrap();
    job.run().has_no_report("run actions/checkout first");
    job.on("pull_request", json!([1]));
    job.run().has_no_report("is not a pull_request event");
}

#[test]
fn a_blobless_checkout_keeps_its_findings() {
    let mut job = Job::pull(&[super::NEW_PARAMETER]);
    job.repo.git(&["config", "uploadpack.allowFilter", "true"]);
    job.repo.git(&["switch", "--quiet", "--create", "checkout"]);
    let from = format!("file://{}", job.repo.root.display());
    job.repo.git(&["clone", "--quiet", "--depth=2", "--filter=blob:none", &from, "../partial"]);
    job.repo.root.set_file_name("partial");
    assert!(
        job.run().commands()[0].contains("file=shop/cart.py,line=2,title=caveat%3A broken-call")
    );
}

#[test]
fn the_log_has_the_workers_stages() {
    let job = Job::pull(&[NEW_BODY]);
    let step = job.step(job.caveat().env("CAVEAT_LOG", "1"));
    assert!(step.stdout.contains(":capture: close time.busy="), "{}", step.stdout);
}
