//! Whatever goes wrong, the push goes through and one line says why there is no packet.

use std::process::Stdio;

use super::*;

#[track_caller]
fn assert_no_packet(said: &str, why: &str) {
    let is_one_line = said.starts_with("caveat: no packet") && said.lines().count() == 1;
    assert!(is_one_line && said.contains(why), "{said}");
}

/// The PATH of a shell in which caveat is not installed.
fn path_without_caveat() -> std::ffi::OsString {
    let path = std::env::var_os("PATH").unwrap();
    let folders = std::env::split_paths(&path).filter(|folder| !folder.join("caveat").exists());
    std::env::join_paths(folders).unwrap()
}

#[test]
fn bad_settings() {
    let repo = hooked(on_topic());
    commit(&repo, "caveat.toml", "no-such-key = 1");
    assert_no_packet(&push(&repo, &["origin", "topic"]), "no-such-key");
    commit(&repo, "caveat.toml", "hook.default-branch = 'mian'");
    assert_no_packet(&push(&repo, &["origin", "topic"]), "no branch `mian`");
}

#[test]
fn a_tree_that_keeps_changing() {
    let repo = hooked(on_topic());
    let said = crate::capture::against_a_writer(&repo, |number| {
        let said = push(&repo, &["origin", &format!("topic:try{number}")]);
        said.contains("no packet").then_some(said)
    });
    assert_no_packet(&said, "kept changing");
}

#[test]
fn a_binary_that_crashes() {
    let repo = hooked(on_topic());
    write_script(&repo, "../bin/caveat", "#!/bin/sh\nkill -KILL $$\n");
    let mut path = repo.root.join("../bin:").into_os_string();
    path.push(path_without_caveat());
    let said = said(git_push(&repo, &["origin", "topic"]).env("PATH", path));
    assert_no_packet(&said, "ended with status 137");
}

#[test]
fn a_binary_that_is_off_the_path_and_then_gone() {
    let repo = hooked(on_topic());
    let push =
        |target| said(git_push(&repo, &["origin", target]).env("PATH", path_without_caveat()));
    push("topic");
    assert_saved(&repo, "shop/tax.py", "main");
    repo.remove(".git/caveat/binary");
    assert_no_packet(&push("topic:other"), "not on the PATH");
}

#[test]
fn work_that_outlasts_the_time_budget() {
    let repo = on_topic();
    repo.write("caveat.toml", "hook.time-budget = 0.05");
    // Nothing is ever written to stdin, so the work cannot end by itself.
    let mut command = repo.command("caveat");
    command
        .args(["hook", "pre-push", "origin", "url"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let mut hook = command.spawn().unwrap();
    let _held_open = hook.stdin.take();
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_no_packet(&text(&output.stderr), "time budget of 0.05 s");
}

#[test]
fn lines_that_are_not_gits_or_no_repository() {
    let repo = on_topic();
    let run = || {
        let mut command = repo.caveat(&["hook", "pre-push", "origin", "--odd-url"]);
        text(
            &command
                .write_stdin(&b"\xff\x1b nonsense\n"[..])
                .assert()
                .success()
                .get_output()
                .stderr,
        )
    };
    assert_no_packet(&run(), "not one of git's pre-push lines");
    fs::remove_dir_all(repo.root.join(".git")).unwrap();
    assert_no_packet(&run(), "not in a git repository");
}

#[test]
fn a_packet_that_cannot_be_saved_still_gives_its_note() {
    let repo = hooked(on_topic());
    repo.write(".git/caveat/packets", "a file in the folder's place");
    let said = push(&repo, &["origin", "topic"]);
    assert!(said.contains("topic") && said.contains("cannot save the packet"), "{said}");
}
