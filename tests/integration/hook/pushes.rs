//! From git's lines to paths and a base.

use serde_json::json;

use super::*;
use crate::capture::{edits, state_id};

const EVERY_FILE: &str = "shop/__init__.py shop/cart.py shop/tax.py";

#[test]
fn a_first_push_selects_every_file_and_later_ones_start_at_the_remote_tip() {
    let repo = hooked(unpushed());
    push(&repo, &["origin", "main"]);
    assert_saved(&repo, EVERY_FILE, "none");
    commit(&repo, "README.md", "Shop");
    let note = push(&repo, &["origin", "main"]);
    assert_saved(&repo, "README.md", "HEAD~");
    assert!(note.starts_with("caveat: ") && note.lines().count() == 1, "{note}");
    assert_eq!(push(&repo, &["origin", "main"]), "");
}

#[test]
fn a_topic_branch_is_always_compared_with_its_merge_base() {
    let repo = hooked(on_topic());
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "shop/tax.py", "main");

    repo.git(&["mv", "shop/cart.py", "shop/basket.py"]);
    repo.commit("rename");
    push(&repo, &["origin", "HEAD@{0 seconds ago}:refs/heads/topic"]);
    assert_saved(&repo, "shop/basket.py shop/cart.py shop/tax.py", "main");

    repo.git(&["switch", "--quiet", "main"]);
    commit(&repo, "theirs.py", "");
    push(&repo, &["origin", "main"]);
    repo.git(&["switch", "--quiet", "topic"]);
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    repo.git(&["merge", "--quiet", "--no-edit", "main"]);
    push(&repo, &["--force", "origin", "topic"]);
    assert_saved(&repo, "shop/tax.py", "main");
}

#[test]
fn a_forks_stale_default_branch_does_not_make_upstreams_changes_ours() {
    let repo = hooked(on_topic());
    repo.git(&["update-ref", "refs/remotes/upstream/main", "HEAD"]);
    commit(&repo, "ours.py", "");
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "ours.py", "upstream/main");
}

#[test]
fn the_default_branch_is_the_remotes_or_the_one_in_the_settings() {
    let repo = on_topic();
    repo.git(&["push", "--quiet", "origin", "topic:next"]);
    let repo = hooked(repo);
    repo.git(&["remote", "set-head", "origin", "next"]);
    commit(&repo, "ours.py", "");
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "ours.py", "origin/next");
    commit(&repo, "caveat.toml", "hook.default-branch = 'main'");
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "caveat.toml ours.py shop/tax.py", "main");
}

#[test]
fn a_force_push_of_the_default_branch_shows_what_it_undoes() {
    let repo = hooked(unpushed());
    let dropped = commit(&repo, "dropped.py", "");
    push(&repo, &["origin", "main"]);
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    push(&repo, &["--force", "origin", "main"]);
    assert_saved(&repo, "dropped.py", &dropped);
}

#[test]
fn a_remote_tip_that_we_lack_gives_way_to_the_last_one_fetched() {
    let repo = on_topic();
    repo.git(&["push", "--quiet", "origin", "topic"]);
    let theirs =
        repo.git(&["-C", "../remote.git", "commit-tree", "-p", "main", "-m", "x", "main^{tree}"]);
    repo.git(&["-C", "../remote.git", "update-ref", "refs/heads/main", &theirs]);
    let repo = hooked(repo);
    push(&repo, &["--force", "origin", "HEAD:main"]);
    assert_saved(&repo, "shop/tax.py", "main");
}

#[test]
fn a_push_to_a_url_has_a_base_and_keeps_the_url_out_of_the_packet() {
    let repo = hooked(on_topic());
    for target in ["topic", "topic:main"] {
        push(&repo, &["../remote.git", target]);
        assert_saved(&repo, "shop/tax.py", "main");
        assert!(!saved(&repo).to_string().contains("remote.git"));
    }
}

#[test]
fn deletions_and_tags_on_known_commits_take_a_line_each() {
    let repo = hooked(on_topic());
    push(&repo, &["origin", "topic"]);
    repo.git(&["tag", "v1", "main"]);
    repo.git(&["tag", "--annotate", "--message=two", "v2"]);
    repo.git(&["tag", "key", "HEAD:shop/tax.py"]);
    assert_eq!(
        push(&repo, &["origin", "v1", "v2", "key", ":topic"]),
        "caveat: no packet for topic: deleted from the remote\n\
         caveat: no packet for v1, v2: no new commits\n\
         caveat: no packet for key: not a commit\n"
    );
}

#[test]
fn a_tag_that_brings_commits_gets_a_packet() {
    let repo = hooked(on_topic());
    repo.git(&["tag", "--annotate", "--message=one", "v1"]);
    push(&repo, &["origin", "v1"]);
    repo.git(&["switch", "--quiet", "--create", "v1"]);
    assert_saved(&repo, "shop/tax.py", "main");
}

#[test]
fn a_ref_that_is_not_checked_out_is_read_from_its_commit() {
    let repo = hooked(on_topic());
    let checked_out = repo.json(&["packet", "shop/tax.py"]);
    repo.git(&["switch", "--quiet", "--create", "other", "main"]);
    commit(&repo, "other.py", "");
    push(&repo, &["origin", "topic", "other"]);
    assert_saved(&repo, "other.py", "main");
    assert_eq!(saved(&repo)["impact"]["capture"]["source"], "worktree");

    repo.git(&["switch", "--quiet", "topic"]);
    let packet = saved(&repo);
    assert_eq!(packet["impact"]["capture"]["source"], "commit");
    assert_eq!(packet["impact"]["capture"]["commit"], repo.git(&["rev-parse", "topic"]));
    assert_eq!(edits(&packet), ["shop/tax.py modified"]);
    assert_eq!(state_id(&packet), state_id(&checked_out));
}

#[test]
fn the_note_on_another_branch_leads_to_that_branchs_packet() {
    let repo = hooked(on_topic());
    repo.git(&["switch", "--quiet", "main"]);
    let note = push(&repo, &["origin", "topic"]);
    let (_, file) = note.trim_end().rsplit_once("caveat show ").unwrap();
    let packet = repo.json(&["show", file]);
    assert_eq!(packet["impact"]["capture"]["branch"], "topic", "{note}");
}

#[test]
fn many_refs_get_a_few_packets_and_the_rest_are_named() {
    let repo = hooked(on_topic());
    (1..=6).for_each(|number| _ = repo.git(&["branch", &format!("b{number}")]));
    let note = push(&repo, &["--all", "origin"]);
    assert!(note.ends_with("no packet for b5, b6: too many refs in one push\n"), "{note}");
    assert_saved(&repo, "shop/tax.py", "main");
}

#[test]
fn inputs_that_differ_from_the_pushed_commit_are_named() {
    let repo = hooked(on_topic());
    repo.write("shop/tax.py", "def rate(): return 3\n");
    repo.write("forgotten.py", "");
    repo.write("scratch.log", "");
    repo.remove("shop/cart.py");
    push(&repo, &["origin", "topic"]);
    assert_saved(&repo, "shop/tax.py", "main");
    let differing = &saved(&repo)["impact"]["capture"]["differs_from_commit"];
    assert_eq!(*differing, json!(["forgotten.py", "shop/cart.py", "shop/tax.py"]));
}

#[test]
fn a_push_from_a_subfolder_of_a_linked_worktree_reads_that_worktree() {
    let mut repo = hooked(on_topic());
    repo.git(&["worktree", "add", "--quiet", "../linked", "-b", "linked", "main"]);
    repo.root.set_file_name("linked");
    commit(&repo, "shop/linked.py", "");
    said(git_push(&repo, &["origin", "linked"]).current_dir(repo.root.join("shop")));
    assert_saved(&repo, "shop/linked.py", "main");
    assert_eq!(saved(&repo)["impact"]["capture"].get("differs_from_commit"), None);
}

#[test]
fn other_formats_of_objects_and_references_can_be_pushed() {
    for flag in ["--object-format=sha256", "--ref-format=reftable"] {
        let repo = Repo::empty();
        fs::remove_dir_all(repo.root.join(".git")).unwrap();
        repo.git(&["init", "--quiet", "--initial-branch=main", flag]);
        repo.git(&["init", "--quiet", "--bare", flag, "../remote.git"]);
        repo.git(&["remote", "add", "origin", "../remote.git"]);
        let repo = hooked(repo);
        commit(&repo, "a.py", "");
        push(&repo, &["origin", "main"]);
        repo.git(&["switch", "--quiet", "--create", "topic"]);
        commit(&repo, "b.py", "");
        push(&repo, &["origin", "topic"]);
        assert_saved(&repo, "b.py", "main");
    }
}

#[test]
fn a_blobless_clone_reports_on_a_branch_that_was_never_checked_out() {
    let mut repo = on_topic();
    commit(&repo, "shop/tax.py", "def percent(): return 2\n");
    commit(&repo, "shop/more.py", "from shop.tax import rate\n");
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let from = format!("file://{}", repo.root.display());
    repo.git(&["clone", "--quiet", "--filter=blob:none", &from, "../partial"]);
    repo.root.set_file_name("partial");
    let note = push(&hooked(repo), &["--dry-run", "origin", "origin/topic:refs/heads/other"]);
    assert!(note.contains("shop/more.py:1") && !note.contains("not in this clone"), "{note}");
}

#[test]
fn the_log_is_written_only_when_asked_for_and_has_the_workers_stages() {
    let repo = hooked(on_topic());
    let log = |value| said(git_push(&repo, &["-n", "origin", "topic"]).env("CAVEAT_LOG", value));
    for (value, is_on) in [("", false), ("0", false), ("1", true), ("debug", true)] {
        assert_eq!(log(value).contains(":capture: close time.busy="), is_on, "{value}");
    }
}
