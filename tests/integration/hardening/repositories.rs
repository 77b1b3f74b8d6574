//! Odd repositories.

use std::fs;
use std::os::unix::fs::FileExt;

use crate::capture::{SHOP, edits, gaps, parsed, roster, selected};
use crate::support::Repo;

const EDIT: &str = "def rate(): return 2\n";

/// Two commits, of which the second edits `shop/tax.py`.
fn history(repo: Repo) -> Repo {
    repo.write("shop/tax.py", "def rate(): return 1\n");
    repo.write("other/user.py", "import shop.tax\n");
    repo.commit("first");
    repo.write("shop/tax.py", EDIT);
    repo.commit("second");
    repo
}

/// Moves on to a clone of the repository.
fn cloned(mut repo: Repo, flags: &[&str]) -> Repo {
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", repo.root.display());
    repo.git(&[&["clone", "--quiet", &url, "../clone"], flags].concat());
    repo.root.set_file_name("clone");
    repo
}

fn assert_sees_the_edit(repo: &Repo) {
    let packet = repo.json(&["packet", "--since", "HEAD~"]);
    assert_eq!((edits(&packet), gaps(&packet)), (vec!["shop/tax.py modified".to_owned()], vec![]));
    assert_eq!(packet["impact"]["capture"]["commit"], repo.git(&["rev-parse", "HEAD"]));
    let branch = packet["impact"]["capture"]["branch"].as_str().unwrap_or_default();
    assert_eq!(branch, repo.git(&["branch", "--show-current"]));
}

#[test]
fn without_commits_there_is_a_packet_and_no_base() {
    let repo = Repo::empty();
    assert_eq!(selected(&repo.json(&["packet", "."])), [""; 0]);
    repo.write("a.py", "");
    assert_eq!(roster(&repo.json(&["packet", "a.py"])), ["a.py"]);
    assert!(repo.stderr(2, &["packet", "--since", "HEAD"]).contains("no commits yet"));
}

#[test]
fn other_formats_of_objects_and_references_are_read() {
    for flag in ["--object-format=sha256", "--ref-format=reftable"] {
        let repo = Repo::empty();
        fs::remove_dir_all(repo.root.join(".git")).unwrap();
        repo.git(&["init", "--quiet", "--initial-branch=main", flag]);
        assert_sees_the_edit(&history(repo));
    }
}

#[test]
fn a_detached_head_a_split_index_and_a_linked_worktree_are_read() {
    let mut repo = history(Repo::empty());
    repo.git(&["switch", "--quiet", "--detach"]);
    repo.git(&["update-index", "--index-version=4", "--split-index"]);
    assert_sees_the_edit(&repo);
    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    repo.root.set_file_name("linked");
    assert_sees_the_edit(&repo);
}

#[test]
fn gits_variables_name_the_repository() {
    let repo = history(Repo::empty());
    fs::rename(repo.root.join(".git"), repo.root.join("../apart.git")).unwrap();
    let mut command = repo.caveat(&["packet", "--since", "HEAD~"]);
    command.current_dir(repo.root.join("shop"));
    command.env("GIT_DIR", "../../apart.git").env("GIT_WORK_TREE", "..");
    assert_eq!(edits(&parsed(&mut command)), ["shop/tax.py modified"]);
}

#[test]
fn a_file_in_conflict_is_selected_once() {
    let repo = history(Repo::empty());
    repo.git(&["switch", "--quiet", "--create", "topic", "HEAD~"]);
    repo.write("shop/tax.py", "def rate(): return 3\n");
    repo.commit("clash");
    assert!(!repo.command("git").args(["merge", "main"]).output().unwrap().status.success());
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    assert_eq!(edits(&packet), ["shop/tax.py modified"]);
    assert!(gaps(&packet)[0].starts_with("change parse-failure shop/tax.py"));
}

#[test]
fn a_shallow_clone_says_what_to_fetch() {
    let repo = history(Repo::empty());
    repo.git(&["branch", "older", "HEAD~"]);
    repo.commit("third");
    let repo = cloned(repo, &["--depth=1", "--no-single-branch"]);
    for revision in ["HEAD~", "origin/older"] {
        let error = repo.stderr(2, &["packet", "--since", revision]);
        assert!(error.contains("git fetch --unshallow"), "{error}");
    }
    repo.write("shop/tax.py", "");
    repo.commit("local");
    assert_sees_the_edit(&repo);
}

#[test]
fn a_partial_clone_gives_the_packet_that_a_full_one_does() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let repo = Repo::new(&format!("{SHOP}#- both caveat.toml\nexclude = ['old']"));
        repo.write("shop/tax.py", "def percent(): return 1\n");
        repo.write("caveat.toml", "");
        repo.commit("rename");
        let impact = |repo: &Repo| repo.json(&["packet", "--since", "HEAD~"])["impact"].take();
        let full = impact(&repo);
        assert_eq!(full["findings"][0]["rule"], "broken-reference");
        assert_eq!(impact(&cloned(repo, &[filter])), full, "{filter}");
    }
}

#[test]
fn a_large_file_that_was_touched_is_judged_by_its_bytes() {
    let repo = Repo::new(SHOP);
    let file = fs::File::create(repo.root.join("model.bin")).unwrap();
    file.set_len(65 << 20).unwrap();
    repo.commit("model");
    for (last, expected) in [(0, &[][..]), (1, &["model.bin"])] {
        file.write_all_at(&[last], (65 << 20) - 1).unwrap();
        assert_eq!(selected(&repo.json(&["packet", "--since", "HEAD"])), expected);
    }
}

#[test]
fn a_blobless_clone_names_the_old_bytes_that_it_cannot_fetch() {
    let repo = history(Repo::empty());
    repo.remove("other/user.py");
    repo.commit("third");
    let repo = cloned(repo, &["--filter=blob:none"]);
    let since = ["packet", "--since", "HEAD~2"];
    let packet = parsed(repo.caveat(&since).env("GIT_NO_LAZY_FETCH", "1"));
    repo.git(&["remote", "set-url", "origin", "../gone"]);
    assert_eq!(repo.json(&since), packet);
    let lacks = |path| {
        format!(
            "change repository {path} counts as wholly changed: its old version is not in this clone"
        )
    };
    assert_eq!(gaps(&packet), ["other/user.py", "shop/tax.py"].map(lacks));
    assert_eq!(packet["impact"]["changes"][0]["state"], "deleted");
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_a_gap_and_not_a_deletion() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = history(Repo::empty());
        repo.git(&["sparse-checkout", "set", index, "shop"]);
        let packet = repo.json(&["packet", "--since", "HEAD~"]);
        assert_eq!(edits(&packet), ["shop/tax.py modified"]);
        let gap =
            "change not-scanned other is left out of this sparse checkout and was not scanned";
        assert_eq!(gaps(&packet), [gap]);
        let packet = repo.json(&["packet", "other/user.py", "--base", "HEAD"]);
        assert_eq!(packet["impact"]["changes"][0]["state"], "outside-roots");
    }
}

#[test]
fn submodules_and_nested_repositories_are_named_and_not_read() {
    let (repo, library) = (Repo::new(SHOP), history(Repo::empty()));
    let url = library.root.to_str().unwrap();
    repo.git(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", url, "sub"]);
    repo.commit("submodule");
    repo.git(&["clone", "--quiet", url, "nested"]);
    repo.write("shop/tax.py", EDIT);
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    assert_eq!((selected(&packet), roster(&packet).len()), (vec!["shop/tax.py".to_owned()], 3));
    assert_eq!(
        gaps(&packet),
        [
            "standing not-scanned nested is another git repository and was not scanned",
            "standing not-scanned sub is a submodule and was not scanned"
        ]
    );
    repo.git(&["-C", "sub", "switch", "--quiet", "--detach", "HEAD~"]);
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    assert_eq!(gaps(&packet)[0], "change not-scanned sub is a submodule and was not scanned");
}

#[test]
fn a_file_in_lfs_is_compared_with_its_pointer_and_no_filter_is_run() {
    let hash = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824";
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{hash}\nsize 5");
    let repo = Repo::new(&format!(
        "#- both .gitattributes\n*.bin filter=lfs\n#- both model.bin\n{pointer}"
    ));
    repo.git(&["config", "filter.lfs.clean", "touch ../ran"]);
    repo.write("model.bin", "hello");
    assert_eq!(selected(&repo.json(&["packet", "--since", "HEAD"])), [""; 0]);
    assert_eq!(
        edits(&repo.json(&["packet", "model.bin", "--base", "HEAD"])),
        ["model.bin unchanged"]
    );
    repo.write("model.bin", "other");
    let gaps = gaps(&repo.json(&["packet", "--since", "HEAD"]));
    assert!(gaps.iter().any(|gap| gap.ends_with("its old version is kept in Git LFS")), "{gaps:?}");
    assert!(!repo.root.join("../ran").exists());
}

#[test]
fn a_damaged_index_or_a_bare_repository_is_refused() {
    let repo = history(Repo::empty());
    let index = fs::read(repo.root.join(".git/index")).unwrap();
    for length in [0, 11, 40, 90] {
        repo.write(".git/index", &index[..length]);
        assert!(repo.stderr(2, &["packet", "shop"]).contains("cannot read git's index"));
    }
    assert!(cloned(repo, &["--bare"]).stderr(2, &["packet", "."]).contains("no working tree"));
}
