//! `install` and `uninstall`, and the hook that was there before.

use super::*;

const HOOK: &str = ".git/hooks/pre-push";

#[test]
fn an_earlier_hook_gets_its_arguments_and_lines_and_can_refuse() {
    let repo = on_topic();
    let earlier = "#!/bin/sh\necho \"$@\" > ../seen\ncat >> ../seen\ntest ! -e ../refuse\n";
    write_script(&repo, HOOK, earlier);
    let repo = hooked(hooked(repo));
    assert_eq!(repo.read(HOOK), fs::read_to_string(source_file("hooks/pre-push")).unwrap());

    repo.write("../refuse", "");
    assert!(!git_push(&repo, &["origin", "topic"]).output().unwrap().status.success());
    repo.remove("../refuse");
    push(&repo, &["origin", "topic"]);
    let (head, zeros) = (repo.git(&["rev-parse", "HEAD"]), "0".repeat(40));
    let line = format!("refs/heads/topic {head} refs/heads/topic {zeros}");
    assert_eq!(repo.read("../seen"), format!("origin ../remote.git\n{line}\n"));
    assert_saved(&repo, "shop/tax.py", "main");

    for _ in 0..2 {
        repo.stderr(0, &["hook", "uninstall"]);
        assert_eq!(repo.read(HOOK), earlier);
    }
    assert!(!repo.root.join(".git/hooks/pre-push.before-caveat").exists());
}

#[test]
fn an_earlier_hook_that_goes_by_its_name_still_sees_it() {
    let repo = on_topic();
    write_script(
        &repo,
        ".git/hooks/dispatch",
        "#!/usr/bin/env bash\necho \"$(basename \"$0\") $1\" > ../seen\n",
    );
    std::os::unix::fs::symlink("dispatch", repo.root.join(HOOK)).unwrap();
    let repo = hooked(repo);
    push(&repo, &["origin", "topic"]);
    assert_eq!(repo.read("../seen"), "pre-push origin\n");
    repo.stderr(0, &["hook", "uninstall"]);
    assert!(repo.root.join(HOOK).is_symlink());
}

#[test]
fn an_earlier_hook_that_was_switched_off_stays_off() {
    let repo = on_topic();
    repo.write(HOOK, "#!/bin/sh\nexit 1\n");
    let repo = hooked(repo);
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "shop/tax.py", "main");
}

#[test]
fn two_other_hooks_are_both_left_alone() {
    let repo = on_topic();
    repo.write(HOOK, "first");
    let repo = hooked(repo);
    repo.write(HOOK, "second");
    assert!(repo.stderr(2, &["hook", "install"]).contains("are both other hooks"));
    assert_eq!(
        [repo.read(".git/hooks/pre-push.before-caveat"), repo.read(HOOK)],
        ["first", "second"]
    );
}

#[test]
fn the_repositorys_own_hooks_path_is_honoured_and_a_global_one_is_refused() {
    let repo = on_topic();
    repo.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    assert!(repo.stderr(2, &["hook", "install"]).contains("all your repositories"));
    repo.git(&["config", "core.hooksPath", "tools/hooks"]);
    repo.caveat(&["hook", "install"]).current_dir(repo.root.join("shop")).assert().success();
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "shop/tax.py", "main");
    repo.stderr(0, &["hook", "uninstall"]);
    assert_eq!(fs::read_dir(repo.root.join("tools/hooks")).unwrap().count(), 0);
}

#[test]
fn a_linked_worktree_installs_into_the_shared_hooks() {
    let repo = on_topic();
    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    repo.caveat(&["hook", "install"]).current_dir(repo.root.join("../linked")).assert().success();
    assert!(repo.root.join(HOOK).exists());
}

#[test]
fn lines_added_to_the_script_stay_at_an_install_and_are_kept_at_an_uninstall() {
    let repo = on_topic();
    for (number, line) in [(1, &b"./scan || exit\n"[..]), (2, b"# f\xfcr uns\n")] {
        repo.stderr(0, &["hook", "install"]);
        let edited = [repo.read(HOOK).as_bytes(), line].concat();
        repo.write(HOOK, &edited);
        assert!(repo.stderr(0, &["hook", "install"]).contains("left alone"));
        assert_eq!(fs::read(repo.root.join(HOOK)).unwrap(), edited);
        let copy = format!("{HOOK}.kept-{number}");
        assert!(repo.stderr(0, &["hook", "uninstall"]).contains(&copy));
        assert_eq!(fs::read(repo.root.join(copy)).unwrap(), edited);
        assert!(!repo.root.join(HOOK).exists());
    }
}

#[test]
fn another_version_of_the_script_is_replaced_and_kept() {
    let repo = hooked(on_topic());
    let script = repo.read(HOOK);
    let older = script.replace("version 1", "version 0");
    repo.write(HOOK, &older);
    repo.stderr(0, &["hook", "install"]);
    assert_eq!([repo.read(HOOK), repo.read(format!("{HOOK}.kept-1"))], [script, older]);
}

#[test]
fn an_install_that_was_killed_between_its_steps_is_finished_by_the_next() {
    let repo = on_topic();
    write_script(&repo, HOOK, "#!/bin/sh\necho mine >&2\n");
    fs::hard_link(repo.root.join(HOOK), repo.root.join(format!("{HOOK}.before-caveat"))).unwrap();
    assert!(push(&hooked(repo), &["origin", "topic"]).starts_with("mine\ncaveat: topic"));
}
