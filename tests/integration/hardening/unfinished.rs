//! `--since` while git is in the middle of something.

use crate::capture::selected;
use crate::support::Repo;

/// `topic` is checked out. It, `main` and `side` have each added a file since they parted.
fn parted() -> Repo {
    let repo = Repo::new("#- both shop/tax.py\nRATE = 1");
    for (branch, path) in [("side", "shop/side.py"), ("topic", "shop/topic.py")] {
        repo.git(&["switch", "--quiet", "--create", branch, "main"]);
        repo.write(path, "");
        repo.commit(branch);
    }
    repo.git(&["switch", "--quiet", "main"]);
    repo.write("other/main.py", "");
    repo.commit("main");
    repo.git(&["switch", "--quiet", "topic"]);
    repo
}

fn since(repo: &Repo, revision: &str) -> String {
    selected(&repo.json(&["packet", "--since", revision])).join(" ")
}

#[test]
fn a_merge_counts_as_it_will_once_it_is_committed() {
    for (heads, expected) in [
        (&["main"][..], "shop/topic.py"),
        (&["side"], "shop/side.py shop/topic.py"),
        (&["side", "main"], "shop/side.py shop/topic.py"),
    ] {
        for is_sparse in [false, true] {
            let mut repo = parted();
            repo.git(&["worktree", "add", "--quiet", "../linked"]);
            repo.root.set_file_name("linked");
            if is_sparse {
                repo.git(&["sparse-checkout", "set", "shop"]);
            }
            repo.git(&[&["merge", "--quiet", "--no-commit"], heads].concat());
            assert_eq!(since(&repo, "main"), expected, "{heads:?}");
            repo.git(&["commit", "--quiet", "--no-edit"]);
            assert_eq!(since(&repo, "main"), expected, "{heads:?}");
        }
    }
}

#[test]
fn a_conflict_is_the_branchs_own_and_the_rest_of_main_is_not() {
    for (command, expected) in [
        ("merge main", "shop/tax.py shop/topic.py"),
        ("rebase main", "shop/tax.py shop/topic.py"),
        ("cherry-pick main", "shop/tax.py shop/topic.py"),
    ] {
        let repo = parted();
        for branch in ["main", "topic"] {
            repo.git(&["switch", "--quiet", branch]);
            repo.write("shop/tax.py", format!("RATE = '{branch}'\n"));
            repo.commit("clash");
        }
        assert!(!repo.command("git").args(command.split(' ')).output().unwrap().status.success());
        assert_eq!(since(&repo, "main"), expected, "{command}");
    }
}
