//! Under real pre-commit.

use super::*;

fn pre_commit(repo: &Repo, args: &[&str]) {
    let output = repo.command("pre-commit").args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// pre-commit prints to stdout.
fn push_under_pre_commit(repo: &Repo, target: &str) -> String {
    let output = git_push(repo, &["origin", target]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    text(&output.stdout) + &text(&output.stderr)
}

#[test]
fn the_shipped_hook_runs_under_pre_commit() {
    let shipped = Repo::empty();
    for path in [".pre-commit-hooks.yaml", "hooks/pre-push"] {
        write_script(&shipped, path, &fs::read_to_string(source_file(path)).unwrap());
    }
    let (url, revision) = (shipped.root.display(), shipped.commit("hooks"));
    let repo = unpushed();
    let config =
        format!("repos: [{{repo: '{url}', rev: '{revision}', hooks: [{{id: caveat-system}}]}}]");
    commit(&repo, ".pre-commit-config.yaml", &config);
    pre_commit(&repo, &["install", "--hook-type", "pre-push"]);

    // With the root commit in the push, pre-commit names neither end.
    assert!(push_under_pre_commit(&repo, "main").contains("caveat: main"));
    assert_saved(
        &repo,
        ".pre-commit-config.yaml shop/__init__.py shop/cart.py shop/tax.py",
        "none",
    );

    // It starts at the remote tip and leaves out deleted files, and caveat does neither.
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.remove("shop/cart.py");
    repo.commit("delete");
    repo.git(&["push", "--quiet", "--no-verify", "origin", "topic"]);
    commit(&repo, "second.py", "");
    repo.git(&["switch", "--quiet", "main"]);
    push_under_pre_commit(&repo, "topic");
    repo.git(&["switch", "--quiet", "topic"]);
    assert_saved(&repo, "second.py shop/cart.py", "main");
}

#[test]
fn caveat_and_pre_commit_can_be_installed_over_each_other() {
    let repo = on_topic();
    let hook = "{id: theirs, name: theirs, entry: 'true', language: system, always_run: true}";
    commit(&repo, ".pre-commit-config.yaml", &format!("repos: [{{repo: local, hooks: [{hook}]}}]"));
    let times_run = |target| {
        let said = push_under_pre_commit(&repo, target);
        ["theirs...", "caveat: topic"].map(|sign| said.matches(sign).count())
    };
    for target in ["topic:one", "topic:two"] {
        pre_commit(&repo, &["install", "--hook-type", "pre-push"]);
        repo.stderr(0, &["hook", "install"]);
        repo.commit("something to push");
        assert_eq!(times_run(target), [1, 1]);
    }
    repo.stderr(0, &["hook", "uninstall"]);
    repo.commit("something to push");
    assert_eq!(times_run("topic:three"), [1, 0]);
}

#[test]
fn run_by_hand_it_reports_on_the_branch_that_is_checked_out() {
    let repo = on_topic();
    repo.stderr(0, &["hook", "pre-push"]);
    assert_saved(&repo, "shop/tax.py", "main");
}

#[test]
fn under_husky_the_lines_go_in_the_users_hook_and_outlast_its_installs() {
    let repo = on_topic();
    let install_husky = || {
        write_script(&repo, ".husky/_/pre-push", "#!/bin/sh\nsh -e .husky/pre-push \"$@\"\n");
        repo.git(&["config", "core.hooksPath", ".husky/_"]);
    };
    let own = "cut -d' ' -f1 > ../seen\nexit 0\n";
    repo.write(".husky/pre-push", own);
    for _ in 0..2 {
        install_husky();
        repo.stderr(0, &["hook", "install"]);
    }
    install_husky();
    assert_eq!(push(&repo, &["origin", "topic"]).matches("caveat: topic").count(), 1);
    assert_eq!(repo.read("../seen"), "refs/heads/topic\n");
    repo.stderr(0, &["hook", "uninstall"]);
    assert_eq!(repo.read(".husky/pre-push"), own);
}

#[test]
fn a_build_that_fails_under_pre_commit_stops_no_push() {
    let hooks: serde_yaml::Value =
        serde_yaml::from_str(&fs::read_to_string(source_file(".pre-commit-hooks.yaml")).unwrap())
            .unwrap();
    assert_eq!([&hooks[0]["id"], &hooks[0]["language"]], ["caveat", "script"]);
    let repo = on_topic();
    write_script(&repo, "../bin/cargo", "#!/bin/sh\nexit 101\n");
    let mut hook = repo.command(source_file(hooks[0]["entry"].as_str().unwrap()));
    assert!(said(&mut hook).starts_with("caveat: topic"));
    let without_caveat = format!("{}/../bin:/usr/bin:/bin", repo.root.display());
    assert!(said(hook.env("PATH", without_caveat)).contains("caveat could not be built"));
}
