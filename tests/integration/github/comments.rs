//! Exactly one comment, and always the newest commit's.

use serde_json::json;

use super::server::{Answer, BOT};
use super::{Job, NEW_BODY, NEW_PARAMETER};

const OLD: &str = "<!-- caveat comment commit=0 run=1 -->\nold";

#[test]
fn two_runs_leave_one_comment_which_is_updated_in_place() {
    let mut job = Job::pull(&[NEW_BODY]);
    job.run().says("the comment was posted");
    job.run().says("the comment is up to date");
    assert!(!job.api.only_comment().contains("year"));
    job.push_to_pull(&[NEW_PARAMETER]);
    job.run().says("the comment was updated");
    assert!(job.api.only_comment().contains("`year`"));
    assert_eq!(["POST", "PATCH", "DELETE"].map(|method| job.api.count(method)), [1, 1, 0]);
}

#[test]
fn when_needed_a_quiet_change_starts_no_comment_and_updates_one_that_exists() {
    let mut job = Job::pull(&[NEW_BODY]);
    let run = |job: &Job| job.step(job.caveat().arg("--comment-when-needed"));
    run(&job).says("no comment was started, as there is nothing to act on");
    job.push_to_pull(&[NEW_PARAMETER]);
    run(&job).says("the comment was posted");
    job.push_to_pull(&[NEW_BODY]);
    run(&job).says("the comment was updated");
    assert!(!job.api.only_comment().contains("year"));
}

#[test]
fn its_comment_is_found_on_the_third_page_and_look_alikes_are_left_alone() {
    let job = Job::pull(&[NEW_BODY]);
    let mut state = job.api.state();
    state.add_comment("someone", OLD);
    state.add_comment("other-app[bot]", OLD);
    state.add_comment(BOT, &format!("Another workflow quotes {OLD}"));
    state.comments.push(json!({"id": 1, "user": null}));
    (0..200).for_each(|_| _ = state.add_comment("someone", "talk"));
    state.add_comment(BOT, OLD);
    drop(state);
    let before = job.api.bodies();
    job.run().says("the comment was updated");
    let after = job.api.bodies();
    assert_eq!((after.len(), &after[..204]), (205, &before[..204]));
    assert!(after[204].contains("shop/tax.py"));
}

#[test]
fn a_personal_token_and_an_apps_find_their_own_comment() {
    for (login, flags) in [("someone", &[][..]), ("app[bot]", &["--comment-author=app[bot]"])] {
        let job = Job::pull(&[NEW_BODY]);
        job.api.state().login = login.into();
        job.api.state().add_comment(login, OLD);
        job.step(job.caveat().args(flags)).says("the comment was updated");
        assert_eq!(job.api.count("POST"), 0);
    }
}

#[test]
fn a_late_run_for_an_older_commit_overwrites_nothing() {
    let mut job = Job::pull(&[NEW_BODY]);
    let (old_checkout, old_event) = (job.repo.git(&["rev-parse", "HEAD"]), job.event.clone());
    job.push_to_pull(&[NEW_PARAMETER]);
    job.run();
    let newer = job.api.only_comment();
    job.repo.git(&["switch", "--quiet", "--detach", &old_checkout]);

    job.on("pull_request", old_event);
    job.run().says("has a newer commit");
    // If the token may not read the pull request, the marker's run still tells.
    job.api.meddle(|_, call| call.path.contains("/pulls/").then(|| Answer::error(403, "No")));
    job.run_id = 1;
    assert!(job.run().says("has a newer commit").summary.contains("shop/tax.py"));
    assert_eq!(job.api.only_comment(), newer);
}

#[test]
fn two_runs_that_start_a_comment_at_once_end_with_one() {
    for (rival, survivor) in [(OLD, "shop/tax.py"), (&*OLD.replace("=1", "=999"), "\nold")] {
        let (job, rival) = (Job::pull(&[NEW_BODY]), rival.to_owned());
        job.api.meddle(move |state, call| {
            (call.method == "POST").then(|| state.add_comment(BOT, &rival));
            None
        });
        job.run();
        assert!(job.api.only_comment().contains(survivor));
    }
}

#[test]
fn the_older_run_leaves_the_first_comment_for_the_newer_run_to_keep() {
    let job = Job::pull(&[NEW_BODY]);
    job.api.meddle(|state, call| {
        let answer = (call.method == "POST").then(|| state.carry_out(call))?;
        state.add_comment(BOT, &OLD.replace("=1", "=999"));
        Some(answer)
    });
    job.run().says("has a newer commit");
    assert_eq!(["PATCH", "DELETE"].map(|method| job.api.count(method)), [0, 0]);
}

#[test]
fn tier_0_updates_a_comment_but_starts_none() {
    let job = Job::pull(&[("README.md", "Words.\n")]);
    assert_eq!(job.run().says("no comment was started").outputs["tier"], "0");
    assert_eq!(job.api.bodies(), [""; 0]);
    job.api.state().add_comment(BOT, OLD);
    job.run();
    assert!(job.api.only_comment().contains("tier 0"));
}

#[test]
fn a_run_with_no_report_does_not_leave_the_last_one_standing() {
    let mut job = Job::pull(&[NEW_BODY]);
    job.run();
    job.push_to_pull(&[NEW_PARAMETER]);
    job.make_shallow(1);
    job.run();
    let comment = job.api.only_comment();
    assert!(comment.contains("No report") && !comment.contains("shop/tax.py"), "{comment}");
}

#[test]
fn a_long_report_is_in_the_summary_and_the_comment_says_so() {
    let mut job = Job::new(super::SHOP);
    for number in 0..500 {
        let path = format!("shop/{}{number}.py", "é".repeat(80));
        job.repo.write(path, "from shop.tax import rate\n");
    }
    job.repo.commit("many consumers");
    job.push_to_pull(&[NEW_BODY]);
    let step = job.run();
    let comment = job.api.only_comment();
    let rest = "in the summary of [the run](https://forge.invalid/acme/shop/actions/runs/101)";
    assert!(comment.contains(rest) && comment.len() < 20_000, "{comment}");
    assert!(step.summary.len() > 65_536 && !step.summary.contains("Cut to fit"));
}

#[test]
fn a_place_links_to_its_line_in_the_commit_that_was_read() {
    let job = Job::pull(&[NEW_PARAMETER, ("shop/x #).py", "def (:"), ("shop/y]:.py", "def (:")]);
    job.run();
    let (comment, commit) = (job.api.only_comment(), job.repo.git(&["rev-parse", "HEAD"]));
    let files = format!("https://forge.invalid/acme/shop/blob/{commit}");
    for link in [
        format!("[`shop/cart.py:2`]({files}/shop/cart.py#L2)"),
        format!("[`shop/x #).py:1`]({files}/shop/x%20%23%29.py#L1)"),
        " · `shop/y]:.py:1`\n".to_owned(),
    ] {
        assert!(comment.contains(&link), "no {link} in {comment}");
    }
}

#[test]
fn the_comment_holds_no_source_text_and_no_verdict_and_can_be_checked() {
    let source = "def rate(year, key='hunter2'):\n    return 'hunter3'  # hunter4\n";
    let job = Job::pull(&[("shop/tax.py", source)]);
    job.run();
    let comment = job.api.only_comment();
    for word in ["hunter", "passed", "✅", "✔"] {
        assert!(!comment.contains(word), "{word} in {comment}");
    }
    job.repo.caveat(&["check", "-"]).write_stdin(comment).assert().success();
}
