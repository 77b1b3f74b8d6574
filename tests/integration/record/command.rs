//! The command and its file.

use std::fs;

use super::{change_rule, record, tests_of, with_rules};
use crate::support::{Repo, text};

const KEPT: &str = ".git/caveat/record";

fn shop() -> Repo {
    let others = String::from_iter((0..30).map(|n| format!("def test_{n}(): run('other')\n")));
    let tests = format!("from rules import run\ndef test_book(): run('book')\n{others}");
    with_rules(
        "book other",
        &format!("#- both .gitignore\n.pytest_cache\n#- both test_a.py\n{tests}"),
    )
}

/// How many tests are listed, and what is said about it.
fn listed(repo: &Repo, flags: &[&str]) -> (usize, String) {
    let done = repo.caveat(&[&["tests", "--since", "HEAD"], flags].concat()).assert().success();
    (text(&done.get_output().stdout).lines().count(), text(&done.get_output().stderr))
}

#[test]
fn a_record_travels_and_the_flags_choose() {
    let repo = shop();
    let file = repo.scratch.path().join("new folder/record");
    let file = file.to_str().unwrap();
    assert!(repo.stderr(0, &["record", "-o", file]).contains("recorded 31 tests"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");

    let elsewhere = shop();
    change_rule(&elsewhere, "book");
    let (count, said) = listed(&elsewhere, &[]);
    assert_eq!((count, said.matches("`caveat record` would narrow").count()), (31, 1));
    let (count, said) = listed(&elsewhere, &["--record", file]);
    assert_eq!((count, said.contains("caveat record")), (1, false));
    elsewhere.write(KEPT, fs::read(file).unwrap());
    assert_eq!(listed(&elsewhere, &[]).0, 1);
    assert_eq!(listed(&elsewhere, &["--no-record"]).0, 31);
}

#[test]
fn a_record_that_cannot_be_used_costs_one_line() {
    let repo = shop();
    record(&repo, "");
    change_rule(&repo, "book");
    let good = fs::read(repo.root.join(KEPT)).unwrap();
    let mut flipped = good.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for (bytes, why) in [
        (&flipped[..], "it is damaged"),
        (&good[..good.len() / 2], "it is damaged"),
        (b"caveat record 0 0.0.1\n", "another version of caveat wrote it"),
        (b"", "it is not a record"),
    ] {
        repo.write(KEPT, bytes);
        let (count, said) = listed(&repo, &[]);
        assert_eq!((count, said.matches(&format!("is ignored: {why}")).count()), (31, 1), "{said}");
    }
    assert!(tests_of(&repo).get("record").is_none());
    assert!(listed(&repo, &["--record", "missing"]).1.contains("there is no such file"));
}

#[test]
fn a_run_that_is_interrupted_or_never_starts_leaves_the_old_record() {
    let repo = shop();
    record(&repo, "");
    let old = fs::read(repo.root.join(KEPT)).unwrap();
    assert!(repo.stderr(2, &["record", "--", "no-such-runner"]).contains("no test was recorded"));
    assert!(repo.stderr(2, &["record", "-o", "."]).contains("it is not a file"));

    let stop =
        "import os, time\ndef test_stop(): os.kill(int(os.environ['CAVEAT']), 2); time.sleep(60)";
    repo.write("test_b.py", stop);
    let done = repo.command("sh").args(["-c", "CAVEAT=$$ exec caveat record"]).output().unwrap();
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&done.status), Some(2));
    assert_eq!(fs::read(repo.root.join(KEPT)).unwrap(), old);
}
