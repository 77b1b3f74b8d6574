//! The posting half of the two-workflow recipe.

use std::fs;

use serde_json::{Value, json};

use super::{Job, NEW_BODY, Step};

/// The second workflow's job, which has no checkout, and the packet from the first.
fn after_analysis() -> (Job, Value) {
    let mut job = Job::pull(&[NEW_BODY]);
    let packet = fs::read(&job.step(job.caveat().arg("--no-comment")).outputs["packet"]).unwrap();
    let run = json!({
        "id": job.run_id,
        "event": "pull_request",
        "head_sha": job.event["pull_request"]["head"]["sha"],
        "head_branch": "topic#1",
        "head_repository": {"full_name": "fork/shop"},
        "pull_requests": [],
    });
    job.on("workflow_run", json!({"workflow_run": run}));
    job.repo.root = job.beside("home");
    (job, serde_json::from_slice(&packet).unwrap())
}

fn post(job: &Job, packet: &Value) -> Step {
    fs::write(job.beside("packet.json"), packet.to_string()).unwrap();
    job.step(job.caveat().args(["--post", "../packet.json"]))
}

#[test]
fn the_comment_is_rendered_afresh_from_the_evidence() {
    let (job, mut packet) = after_analysis();
    packet["verification_packet"]["closure"]["remaining_risk"] = json!(["forged"]);
    packet["impact"]["review"]["tier"]["drivers"] =
        json!([{"tier": 2, "says": "@everyone <img src=x> [a](b)\n::error::x"}]);
    packet["impact"]["review"]["tier"]["suggested"] = json!(2);
    packet["impact"]["capture"]["commit"] = json!("../../elsewhere");
    let step = post(&job, &packet);
    assert_eq!(step.says("the comment was posted").commands(), [""; 0]);
    assert_eq!(Vec::from_iter(step.outputs.keys()), ["tier"]);
    post(&job, &packet).says("the comment is up to date");

    let comment = job.api.only_comment();
    assert!(comment.contains("shop/cart.py") && !comment.contains("forged"), "{comment}");
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&comment));
    assert!(html.contains("<code>@everyone</code>"), "{html}");
    // The one link is to the run.
    assert!(!html.contains("<img") && html.matches("<a ").count() == 1, "{html}");
}

#[test]
fn a_packet_that_is_unsound_or_is_no_file_is_refused() {
    let (job, packet) = after_analysis();
    let edited = |pointer: &str, value: Value| {
        let mut packet = packet.clone();
        *packet.pointer_mut(pointer).unwrap() = value;
        post(&job, &packet)
    };
    edited("/impact/changes/0/counts/files", json!(0)).has_no_report("count-mismatch");
    edited("/impact/review/tier/suggested", json!(9)).has_no_report("is refused");
    edited("/impact/changes/0/path", json!("../up")).has_no_report("not a packet");
    edited("/impact", json!(null)).has_no_report("not a packet");

    let post_file = |name: &str| job.step(job.caveat().arg("--post").arg(job.beside(name)));
    std::os::unix::fs::symlink("event.json", job.beside("link")).unwrap();
    post_file("link").has_no_report("not a regular file");
    fs::File::create(job.beside("huge")).unwrap().set_len(1 << 30).unwrap();
    post_file("huge").has_no_report("over the limit");
    post_file("absent").has_no_report("cannot open `absent`");
    assert_eq!(job.api.bodies(), [""; 0]);
}

#[test]
fn only_a_pull_request_with_the_runs_commit_and_repository_gets_it() {
    let (job, packet) = after_analysis();
    let pull = job.api.state().pulls[0].clone();
    for pointer in ["/head/sha", "/head/repo/full_name"] {
        let mut other = pull.clone();
        *other.pointer_mut(pointer).unwrap() = json!("other");
        job.api.state().pulls = vec![other];
        post(&job, &packet).says("no open pull request has this run's commit");
    }
    assert_eq!(job.api.bodies(), [""; 0]);
}
