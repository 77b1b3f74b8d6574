//! Odd files and names, and the limits.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;

use crate::capture::{SHOP, edits, gaps, parsed, roster, selected};
use crate::support::{Repo, rows};

fn assert_gap(packet: &serde_json::Value, path: &str, words: &str) {
    let gaps = gaps(packet);
    let is_it = |gap: &String| gap.contains(&format!(" {path} ")) && gap.contains(words);
    assert!(gaps.iter().any(is_it), "no `{words}` for {path} in {gaps:#?}");
}

/// caveat, run by someone whom permissions bind, which they do not if the tests run as root.
pub fn unprivileged(repo: &Repo, args: &[&str]) -> assert_cmd::Command {
    if repo.root.metadata().unwrap().uid() != 0 {
        return repo.caveat(args);
    }
    let copy = repo.scratch.path().join("caveat");
    assert!(
        repo.command("cp").arg(env!("CARGO_BIN_EXE_caveat")).arg(&copy).status().unwrap().success()
    );
    assert!(repo.command("chown").args(["-R", "65534:65534", ".."]).status().unwrap().success());
    let mut command = repo.command(copy);
    command.args(args).uid(65534).gid(65534);
    command.into()
}

#[test]
fn odd_names_are_read_and_compared_like_any_other() {
    let repo = Repo::new(SHOP);
    let names: [&[u8]; 5] = [b"\x1b[2J.py", b"-x.py", b"a\nb.py", b"caf\xe9/\xff.py", b"q\"\\ .py"];
    names.iter().for_each(|name| repo.write(OsStr::from_bytes(name), "import shop.tax\n"));
    repo.commit("odd names");
    let texts = ["\x1b[2J.py", "-x.py", "a\nb.py", "caf\u{fffd}e9/\u{fffd}ff.py", "q\"\\ .py"];
    assert_eq!(selected(&repo.json(&["packet", "--since", "HEAD"])), [""; 0]);
    let added = texts.map(|name| format!("{name} added"));
    assert_eq!(edits(&repo.json(&["packet", "--since", "HEAD~"])), added);
    for flags in [&[][..], &["-z"]] {
        let list = repo.command("git").args(["diff", "--name-only", "HEAD~"]).args(flags).output();
        let mut command = repo.caveat(&["packet", "--base", "HEAD~", "--paths-from", "-"]);
        assert_eq!(edits(&parsed(command.write_stdin(list.unwrap().stdout))), added);
    }
    assert!(!repo.stderr(2, &["packet", "../\x1b[2J"]).contains('\x1b'));
}

#[test]
fn links_are_followed_only_to_files_in_the_tree() {
    let repo = Repo::new(SHOP);
    repo.write("../elsewhere/secret.py", "import shop.tax");
    for (link, target) in [
        ("alias.py", "shop/tax.py"),
        ("loop.py", "loop.py"),
        ("out.py", "../elsewhere/secret.py"),
        ("shop/again", "."),
        ("vendor", "../elsewhere"),
    ] {
        symlink(target, repo.root.join(link)).unwrap();
    }
    repo.commit("links");
    assert_eq!(selected(&repo.json(&["packet", "--since", "HEAD"])), [""; 0]);
    repo.write("shop/tax.py", "def rate(): return 2\n");
    let packet = repo.json(&["packet", "shop/tax.py"]);
    assert_eq!(roster(&packet), ["alias.py", "shop/__init__.py", "shop/cart.py", "shop/tax.py"]);
    assert_gap(&packet, "alias.py", "is a link to shop/tax.py");
    assert_gap(&packet, "shop/again", "is a link to shop");
    assert_gap(&packet, "loop.py", "leads to no file");
    assert_gap(&packet, "out.py", "leads outside the project");
    assert_gap(&packet, "vendor", "is a link to a folder");
    assert_eq!(edits(&repo.json(&["packet", "alias.py", "--base", "HEAD"])), ["alias.py modified"]);
}

#[test]
fn binary_bytes_in_a_module_are_a_gap() {
    let repo = Repo::new(SHOP);
    repo.write("shop/tax.py", Vec::from_iter((0..=255).cycle().take(4096)));
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    let gaps = rows(&packet["impact"]["gaps"], &["scope", "kind", "path"]);
    assert_eq!(gaps, ["change parse-failure shop/tax.py"]);
    let consumers = rows(&packet["impact"]["changes"][0]["relationships"], &["consumer"]);
    assert_eq!(consumers, ["shop/cart.py"]);
}

#[test]
fn a_line_of_millions_of_tokens_is_a_gap_and_hides_no_import() {
    let repo = Repo::new(SHOP);
    let table = |item: &str| format!("ROWS = [{}]\nfrom shop import tax\n", item.repeat(4_000_000));
    repo.write("shop/table.py", format!("SIZE = 1\n{}", table("1,")));
    repo.write("test_table.py", "from shop.table import ROWS\ndef test_rows():\n    ROWS\n");
    repo.commit("table");

    let packet = repo.json(&["packet", "shop/tax.py"]);
    let gaps = rows(&packet["impact"]["gaps"], &["scope", "kind", "path", "line"]);
    assert_eq!(gaps, ["change parse-failure shop/table.py 2"]);
    let consumers = rows(&packet["impact"]["changes"][0]["relationships"], &["consumer"]);
    assert_eq!(consumers, ["shop/cart.py", "shop/table.py"]);

    repo.write("shop/table.py", format!("SIZE = 1\n{}", table("2,")));
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    assert_eq!(rows(&packet["impact"]["tests"]["selected"], &["id"]), ["test_table.py"]);
    assert_eq!(rows(&packet["impact"]["findings"], &["rule"]), [""; 0]);
}

#[test]
fn a_pipe_is_never_waited_for() {
    let repo = Repo::new(SHOP);
    let mkfifo = |name| assert!(repo.command("mkfifo").arg(name).status().unwrap().success());
    repo.remove("shop/cart.py");
    repo.write("odd/a.py", "");
    ["shop/cart.py", "pipe.py", "unrelated", "odd/.gitignore"].into_iter().for_each(mkfifo);
    let mut command = repo.caveat(&["packet", "--since", "HEAD"]);
    let packet = parsed(command.timeout(std::time::Duration::from_secs(60)));
    assert_eq!(selected(&packet), ["pipe.py", "shop/cart.py"]);
    assert_gap(&packet, "pipe.py", "is not a regular file");
    assert_gap(&packet, "odd", ".gitignore is a pipe");
    mkfifo("caveat.toml");
    assert!(repo.stderr(2, &["packet", "shop"]).contains("`caveat.toml` is not a regular file"));
}

#[test]
fn what_may_not_be_read_is_a_gap_in_the_change() {
    let repo = Repo::new(&format!("{SHOP}#- both locked/user.py\nimport shop.tax"));
    let set_mode = |path, mode| {
        fs::set_permissions(repo.root.join(path), Permissions::from_mode(mode)).unwrap()
    };
    let mut command = unprivileged(&repo, &["packet", "shop/tax.py"]);
    set_mode("shop/cart.py", 0);
    set_mode("locked", 0);
    let packet = parsed(&mut command);
    set_mode("locked", 0o755);
    assert_eq!(
        rows(&packet["impact"]["gaps"], &["scope", "kind", "path"]),
        ["change unreadable shop/cart.py", "change not-scanned locked"]
    );
}

#[test]
fn the_limit_on_files_holds_at_it_and_refuses_past_it() {
    let repo = Repo::new(&format!(
        "{SHOP}#- both caveat.toml\nexclude = ['data']\nlimits.files = 4\n#- both data/a"
    ));
    assert_eq!(roster(&repo.json(&["packet", "shop"])).len(), 4);
    repo.write("one.more", "");
    let error = repo.stderr(2, &["packet", "shop"]);
    assert!(error.contains("more than 4 files") && error.contains("`limits.files`"), "{error}");
}

#[test]
fn the_limit_on_selected_paths_counts_distinct_files() {
    let repo = Repo::new(&format!("{SHOP}#- both caveat.toml\nlimits.selected-paths = 3"));
    assert_eq!(
        selected(&repo.json(&[
            "packet",
            "shop",
            "shop/tax.py",
            "shop/cart.py",
            "shop/__init__.py"
        ]))
        .len(),
        3
    );
    let error = repo.stderr(2, &["packet", "."]);
    assert!(error.contains("limit is 3") && error.contains("`limits.selected-paths`"), "{error}");
}

#[test]
fn a_list_or_a_path_without_end_is_refused() {
    let repo = Repo::new(SHOP);
    repo.write("../list", "a/".repeat(1 << 20));
    assert!(
        repo.stderr(2, &["packet", "--paths-from", "../list"]).contains("too long to be a path")
    );
    let error = repo.stderr(2, &["packet", "--paths-from", "/dev/zero"]);
    assert!(error.contains("over the limit of 64 MiB"), "{error}");
}

#[test]
fn a_file_past_the_size_limit_is_a_gap_now_or_at_the_base() {
    let repo = Repo::new("#- both caveat.toml\nlimits.source-bytes = 40\n#- both at.py");
    repo.write("shrunk.py", "#".repeat(41));
    repo.commit("large");
    repo.write("shrunk.py", "");
    repo.write("at.py", "#".repeat(40));
    repo.write("past.py", "#".repeat(41));
    File::create(repo.root.join("huge.py")).unwrap().set_len(1 << 36).unwrap();
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    assert_eq!(roster(&packet), ["at.py", "caveat.toml", "shrunk.py"]);
    assert_gap(&packet, "past.py", "over the limit of 40 bytes");
    assert_gap(&packet, "huge.py", "`limits.source-bytes`");
    assert_gap(&packet, "shrunk.py", "its old version is over the limit");
}

#[test]
fn a_file_may_become_a_folder_and_folders_may_nest_deeply() {
    let repo = Repo::new("#- base thing\n#- head thing/a.py");
    let deep = format!("{}z.py", "d/".repeat(400));
    repo.write(&deep, "");
    let packet = repo.json(&["packet", "--since", "HEAD"]);
    assert_eq!(edits(&packet), [&format!("{deep} added"), "thing deleted", "thing/a.py added"]);
}
