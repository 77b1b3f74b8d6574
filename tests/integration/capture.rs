//! Selection, the roster and the base.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::sync::mpsc::{self, TryRecvError};

use serde_json::Value;

use crate::support::{Repo, rows, text};

pub const SHOP: &str = "
#- both shop/__init__.py
#- both shop/tax.py
def rate(): return 1
#- both shop/cart.py
from shop.tax import rate
";

pub fn selected(packet: &Value) -> Vec<String> {
    rows(&packet["impact"]["changes"], &["path"])
}

pub fn edits(packet: &Value) -> Vec<String> {
    rows(&packet["impact"]["changes"], &["path", "edit"])
}

pub fn roster(packet: &Value) -> Vec<&str> {
    packet["impact"]["capture"]["roster"].as_object().unwrap().keys().map(String::as_str).collect()
}

pub fn gaps(packet: &Value) -> Vec<String> {
    rows(&packet["impact"]["gaps"], &["scope", "kind", "path", "reason"])
}

pub fn state_id(packet: &Value) -> &str {
    packet["impact"]["capture"]["state_id"].as_str().unwrap()
}

pub fn parsed(command: &mut assert_cmd::Command) -> Value {
    let run = command.args(["--format", "json"]).assert().success();
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

#[test]
fn arguments_are_relative_to_the_current_directory_and_a_list_to_the_root() {
    let repo = Repo::new(SHOP);
    let (shop, absolute) = (repo.root.join("shop"), repo.root.join("shop/cart.py"));
    let mut command = repo.caveat(&["packet", "./tax.py", "../shop/tax.py"]);
    assert_eq!(
        selected(&parsed(command.arg(absolute).current_dir(&shop))),
        ["shop/cart.py", "shop/tax.py"]
    );

    repo.write("é.py", "");
    let list = "\u{feff}./shop/tax.py\r\n\r\n\"\\303\\251.py\"\r\nshop/tax.py \r\n";
    let mut command = repo.caveat(&["packet", "--paths-from", "-"]);
    let packet = parsed(command.write_stdin(list).current_dir(&shop));
    assert_eq!(selected(&packet), ["shop/tax.py", "é.py"]);
    assert_eq!(packet["impact"]["capture"]["selection"]["source"], "paths-from");
}

#[test]
fn an_empty_list_gives_a_packet_and_no_selection_shows_the_forms() {
    let repo = Repo::new(SHOP);
    let packet = repo.json(&["packet", "--paths-from", "/dev/null"]);
    assert_eq!((selected(&packet).len(), roster(&packet).len()), (0, 3));
    let error = repo.stderr(2, &["packet"]);
    assert!(
        ["PATH...", "--paths-from", "--since"].iter().all(|form| error.contains(form)),
        "{error}"
    );
    assert!(repo.stderr(2, &["packet", "--paths-from", "absent"]).contains("path list `absent`"));
    assert!(repo.stderr(2, &["packet", ".", "--base", "nope"]).contains("`nope` is not a commit"));
    repo.git(&["branch", "--move", "master"]);
    assert!(repo.stderr(2, &["packet", "--since", "main"]).contains("may be `master`"));
}

#[test]
fn a_folder_means_its_files_and_those_it_lost() {
    let repo =
        Repo::new(&format!("{SHOP}#- base shop/old.py\n#- head shop/new.py\n#- both shop2/x.py"));
    assert_eq!(
        edits(&repo.json(&["packet", "shop/", "--base", "HEAD"])),
        [
            "shop/__init__.py unchanged",
            "shop/cart.py unchanged",
            "shop/new.py added",
            "shop/old.py deleted",
            "shop/tax.py unchanged"
        ]
    );
}

#[test]
fn a_path_that_leaves_the_project_is_refused() {
    let repo = Repo::new(SHOP);
    repo.write("../secret.py", "");
    symlink("..", repo.root.join("up")).unwrap();
    symlink("../secret.py", repo.root.join("link.py")).unwrap();
    for path in ["../secret.py", "up/secret.py", "up/absent.py", "link.py", "/"] {
        let error = repo.stderr(2, &["packet", path]);
        assert!(error.contains(&format!("`{path}` leads outside the project")), "{error}");
    }
    assert_eq!(selected(&repo.json(&["packet", "up/repo/shop/tax.py"])), ["shop/tax.py"]);
}

#[test]
fn a_mistyped_path_gets_a_suggestion() {
    let repo = Repo::new(SHOP);
    let meant = |typed| {
        let gap = gaps(&repo.json(&["packet", typed])).remove(0);
        assert!(gap.starts_with(&format!("change missing-path {typed} matches no file")), "{gap}");
        Some(gap.split_once("did you mean ")?.1.to_owned())
    };
    for typed in ["shop/txa.py", "tax.py", "shop.tax", "src/shop/tax.py", "shop/tax"] {
        assert_eq!(meant(typed).as_deref(), Some("shop/tax.py?"), "{typed}");
    }
    assert_eq!(meant("shpo").as_deref(), Some("shop?"));
    assert_eq!(meant("billing/refund.py"), None);
}

#[test]
fn since_selects_what_differs_from_the_merge_base() {
    let repo = Repo::new(&format!(
        "{SHOP}#- both .gitignore\nbuild/\n#- both a.json\n1\n#- both b.json\n1"
    ));
    repo.git(&["branch", "topic"]);
    repo.write("theirs.py", "");
    repo.commit("on main");
    repo.git(&["switch", "--quiet", "topic"]);
    repo.write("committed.py", "");
    repo.commit("on topic");
    repo.write("untracked.py", "");
    repo.write("build/ignored.py", "");
    repo.write("b.json", "1\n");
    repo.remove("shop/cart.py");
    for (path, content) in [("a.json", "2\n"), ("shop/tax.py", "def rate(): return 2\n")] {
        let modified = repo.root.join(path).metadata().unwrap().modified().unwrap();
        repo.write(path, content);
        File::open(repo.root.join(path)).unwrap().set_modified(modified).unwrap();
    }
    let packet = repo.json(&["packet", "--since", "main"]);
    assert_eq!(
        selected(&packet),
        ["a.json", "committed.py", "shop/cart.py", "shop/tax.py", "untracked.py"]
    );
    assert_eq!(packet["impact"]["capture"]["selection"]["base"], repo.git(&["rev-parse", "HEAD~"]));
}

#[test]
fn the_roster_is_the_tree_as_git_sees_it_less_virtual_environments() {
    let repo = Repo::new(
        "
#- both tracked_but_ignored/a.py
#- both data.json
#- both backend/app.py
#- head .gitignore
tracked_but_ignored/
gen_*.py
#- head tracked_but_ignored/b.py
#- head lib/.gitignore
!gen_kept.py
#- head lib/gen_kept.py
#- head lib/gen_dropped.py
#- head private.py
#- head env/pyvenv.cfg
#- head env/bin/tool.py
#- head backend/pyvenv.cfg
#- head backend/lib/site-packages/six.py
#- head README.md
",
    );
    repo.write(".git/info/exclude", "private.py");
    repo.write("docs/binary.md", b"\0\x01");
    let packet = repo.json(&["packet", "backend/app.py"]);
    assert_eq!(
        roster(&packet),
        ["README.md", "backend/app.py", "lib/gen_kept.py", "tracked_but_ignored/a.py"]
    );
    assert_eq!(gaps(&packet), [""; 0]);

    let packet = repo.json(&["packet", "data.json", "private.py", "env/bin/tool.py"]);
    assert!(roster(&packet).contains(&"data.json") && roster(&packet).contains(&"private.py"));
    let gap = "change not-scanned env/bin/tool.py is in env, which is a virtual environment and was not scanned";
    assert!(gaps(&packet).contains(&gap.to_owned()), "{:?}", gaps(&packet));
}

#[test]
fn the_state_id_follows_the_inputs_and_nothing_else() {
    let repo = Repo::new(SHOP);
    let state = || state_id(&repo.json(&["packet", "shop/tax.py"])).to_owned();
    let first = state();
    repo.write("notes.json", "{}");
    repo.commit("no input changes");
    assert_eq!(state(), first);
    repo.write("shop/cart.py", "");
    assert_ne!(state(), first);
}

#[test]
fn an_excluded_path_is_named_and_not_read() {
    let repo = Repo::new(&format!(
        "{SHOP}#- both caveat.toml\nexclude = ['old']\n#- base old/a.py\n#- head old/a.py\nx = 1"
    ));
    for packet in [repo.packet(), repo.json(&["packet", "--since", "HEAD"])] {
        assert_eq!(rows(&packet["impact"]["gaps"], &["kind", "path"]), ["outside-roots old/a.py"]);
        assert!(!roster(&packet).contains(&"old/a.py"));
    }
}

#[test]
fn settings_that_git_ignores_are_still_an_input() {
    let repo = Repo::new("#- both .gitignore\n*.toml\n#- both a.py\n#- head caveat.toml");
    assert_eq!(roster(&repo.json(&["packet", "a.py"])), ["a.py", "caveat.toml"]);
}

#[test]
fn caveats_own_output_is_never_an_input() {
    let repo = Repo::new(&format!("{SHOP}#- head shop/new.py"));
    let since = ["packet", "--since", "HEAD"];
    let expected = repo.json(&since);
    for (format, name) in [
        ("yaml", "ci/p.yaml"),
        ("json", "p.json"),
        ("markdown", "p.md"),
        ("text", "p.txt"),
        ("sarif", "p.sarif"),
    ] {
        repo.write(name, repo.stdout(&[&since[..], &["--format", format]].concat()));
        assert_eq!(repo.json(&since), expected, "{format}");
    }
    let as_json = [&since[..], &["--format", "json"]].concat();
    let written = || serde_json::from_str::<Value>(&repo.read("out.md")).unwrap();
    repo.write("out.md", "an earlier note");
    repo.stdout(&[&as_json[..], &["-o", "out.md"]].concat());
    assert_eq!(written(), expected);
    let stdout = File::create(repo.root.join("out.md")).unwrap();
    assert!(repo.command("caveat").args(as_json).stdout(stdout).status().unwrap().success());
    assert_eq!(written(), expected);
}

#[test]
fn what_git_converts_on_checkout_is_not_a_change() {
    let repo = Repo::new(&format!(
        "{SHOP}#- both run.sh\ntrue\n#- both rows.csv\n1\n#- both version.py\nV = '$Id$'\n#- both .gitattributes\nversion.py ident"
    ));
    repo.git(&["config", "core.autocrlf", "true"]);
    let paths = ["rows.csv", "run.sh", "shop/tax.py", "version.py"];
    paths.iter().for_each(|path| repo.remove(path));
    repo.git(&["checkout", "."]);
    assert_eq!(repo.read("run.sh"), "true\r\n");
    repo.write("rows.csv", "1\r\n");
    assert_eq!(selected(&repo.json(&["packet", "--since", "HEAD"])), [""; 0]);
    let packet = repo.json(&[&["packet", "--base", "HEAD"], &paths[..]].concat());
    assert_eq!(edits(&packet), paths.map(|path| format!("{path} unchanged")));
}

#[test]
fn new_line_endings_change_a_script_and_not_a_module() {
    let repo = Repo::new("#- both a.py\nx = 1\n#- both run.sh\ntrue");
    repo.write("a.py", "x = 1\r\n");
    repo.write("run.sh", "true\r\n");
    assert_eq!(
        edits(&repo.json(&["packet", ".", "--base", "HEAD"])),
        ["a.py unchanged", "run.sh modified"]
    );
}

#[test]
fn outside_a_repository_the_current_directory_is_the_root() {
    let repo = Repo::new(&format!("{SHOP}#- both .gitignore\nbuild\n#- head build/copy.py"));
    fs::remove_dir_all(repo.root.join(".git")).unwrap();
    let packet = repo.json(&["packet", "shop/tax.py"]);
    assert_eq!(roster(&packet), ["shop/__init__.py", "shop/cart.py", "shop/tax.py"]);
    assert!(repo.stderr(2, &["packet", "--since", "main"]).contains("not in a git repository"));
    assert_eq!(fs::read_dir(&repo.root).unwrap().count(), 3);
}

/// Repeats `run` while a thread keeps renaming a file, until it gives an answer. A run may find a
/// quiet moment, so one is not enough.
pub fn against_a_writer<T>(repo: &Repo, run: impl FnMut(u32) -> Option<T>) -> T {
    let name = |number| repo.root.join(format!("moving{number}.py"));
    repo.write(name(0), "");
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for number in (0..).take_while(|_| ended.try_recv() == Err(TryRecvError::Empty)) {
                fs::rename(name(number), name(number + 1)).unwrap();
            }
        });
        let _running = running;
        (0..200).find_map(run).expect("the writer was never noticed")
    })
}

#[test]
fn a_real_writer_gets_a_refusal_and_no_packet() {
    let repo = Repo::new(SHOP);
    let refusal = against_a_writer(&repo, |number| {
        let target = format!("../packet{number}");
        let output = repo.caveat(&["packet", "shop", "-o", &target]).output().unwrap();
        assert_eq!(repo.root.join(target).exists(), output.status.success());
        (!output.status.success()).then_some(output)
    });
    assert_eq!(refusal.status.code(), Some(3));
    assert!(text(&refusal.stderr).contains("kept changing during 3 captures: moving"));
}
