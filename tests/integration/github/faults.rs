//! Whatever GitHub does, the step exits 0 with a clear line, and the summary is written.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::server::{Answer, BOT, Server, TOKEN};
use super::{Job, NEW_BODY};

#[test]
fn each_refusal_is_named_and_the_summary_is_still_written() {
    let limit = || Answer::error(403, "API rate limit exceeded");
    let invalid = |error| Answer::json(422, json!({"message": "Failed", "errors": [error]}));
    let refusals = [
        (invalid(json!({"code": "custom", "message": "Too long"})), "422 (Failed: Too long)"),
        (invalid(json!({"field": "body", "code": "missing"})), "422 (Failed: body missing)"),
        (invalid(json!("Closed")), "422 (Failed: Closed)"),
        (Answer::error(403, "Resource not accessible by integration"), "recipe for forks"),
        (Answer::error(403, "Unable to create comment because issue is locked."), "unlock"),
        (Answer::error(404, "Not Found"), "`pull-requests: write`"),
        (Answer::error(410, "Gone"), "answered 410"),
        (Answer::error(401, &format!("{TOKEN}\n::error::x ##[error]y")), "401 (***"),
        (Answer::error(429, "Slow down").with("Retry-After", 900), "another 900 s"),
        (limit(), "another 60 s"),
        (limit().with("X-RateLimit-Remaining", 0).with("X-RateLimit-Reset", 1u64 << 40), "limit"),
        (Answer::error(201, "Not a comment"), "not what GitHub's API describes"),
    ];
    let job = Job::pull(&[NEW_BODY]);
    for (at, (answer, words)) in refusals.into_iter().enumerate() {
        let mut answer = Some(answer);
        job.api.meddle(move |_, call| answer.take_if(|_| call.method == "POST"));
        let step = job.run();
        step.says("caveat: no comment: ").says(words);
        assert_eq!((step.stderr.lines().count(), step.commands()), (1, vec![]));
        assert!(step.summary.contains("shop/tax.py") && step.summary.contains("No comment: "));
        assert_eq!(job.api.count("POST"), at + 1, "{words}: none of these is tried again");
    }
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let job = Job::pull(&[NEW_BODY]);
    let mut limit = Some(Answer::error(403, "secondary rate limit").with("Retry-After", 0));
    job.api.meddle(move |_, _| limit.take());
    job.run().says("the comment was posted");
}

#[test]
fn server_errors_are_tried_three_times() {
    let job = Job::pull(&[NEW_BODY]);
    job.api.meddle(|_, _| Some(Answer::error(503, "Unavailable")));
    assert!(job.run().says("no comment: GitHub answered 503").summary.contains("shop/tax.py"));
    assert_eq!(job.api.count("GET"), 3);
}

#[test]
fn a_post_that_failed_but_was_carried_out_is_not_repeated() {
    let job = Job::pull(&[NEW_BODY]);
    job.api.meddle(|state, call| {
        (call.method == "POST").then(|| state.carry_out(call))?;
        Some(Answer::error(502, "Bad Gateway"))
    });
    job.run().says("the comment is up to date");
    assert_eq!(job.api.bodies().len(), 1);
}

#[test]
fn a_comment_that_is_deleted_meanwhile_is_started_again() {
    let job = Job::pull(&[NEW_BODY]);
    job.api.state().add_comment(BOT, "<!-- caveat comment -->");
    job.api.meddle(|state, call| {
        state.comments.retain(|_| call.method != "PATCH");
        None
    });
    job.run().says("the comment was posted");
}

#[test]
fn a_redirect_keeps_the_method_and_the_token() {
    let job = Job::pull(&[NEW_BODY]);
    let url = job.api.url.clone();
    job.api.meddle(move |_, call| {
        let rest = call.path.strip_prefix("/repos/acme/shop")?;
        Some(Answer::error(301, "Moved").with("Location", format!("{url}/repositories/1{rest}")))
    });
    job.run().says("the comment was posted");
}

#[test]
fn no_redirect_or_page_leads_to_another_origin() {
    let (job, other) = (Job::pull(&[NEW_BODY]), Server::start());
    let url = format!("{}/user", other.url);
    let link = format!("<{url}>; rel=\"next\"");
    job.api.meddle(move |_, _| Some(Answer::error(307, "Moved").with("Location", &url)));
    job.run().says("leads away from GITHUB_API_URL");
    job.api.meddle(move |state, call| Some(state.carry_out(call).with("Link", &link)));
    job.run().says("leads away from GITHUB_API_URL");
    assert_eq!(other.state().calls, [""; 0]);
}

#[test]
fn without_a_token_or_with_the_comment_off_nothing_is_sent() {
    let job = Job::pull(&[NEW_BODY]);
    job.step(job.caveat().env("GITHUB_TOKEN", " ")).says("GITHUB_TOKEN is not set");
    assert_eq!(job.step(job.caveat().arg("--no-comment")).stderr, "");
    assert_eq!(job.api.state().calls, [""; 0]);
}

#[test]
fn the_proxy_is_chosen_as_the_runner_chooses_it() {
    let job = Job::pull(&[NEW_BODY]);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 418 Teapot\r\n\r\n");
        }
    });
    let run = |variables: &[(&str, &str)]| job.step(job.caveat().envs(variables.to_vec()));
    run(&[("http_proxy", &address), ("HTTP_PROXY", &job.api.url)]).says("reach GitHub").says("418");
    run(&[("https_proxy", &address)]).says("the comment was posted");
    run(&[("HTTP_PROXY", &address), ("no_proxy", "a.invalid, 127.0.0.1")]).says("up to date");
}
