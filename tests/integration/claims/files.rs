//! The files: their format, merges, damage, concurrent writers and crashes.

use std::fs;
use std::process::{Child, Stdio};
use std::time::Duration;

use super::*;

fn with_sample() -> Repo {
    let repo = Repo::new("#- both shop/billing.py\ndef charge(event): return event");
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/claims/format-1");
    for entry in fs::read_dir(sample).unwrap().map(Result::unwrap) {
        let name = format!(".caveat/claims/{}", entry.file_name().display());
        repo.write(name, fs::read(entry.path()).unwrap());
    }
    repo.commit("claims");
    repo
}

fn start(repo: &Repo, args: &[&str]) -> Child {
    let mut command = repo.command(env!("CARGO_BIN_EXE_caveat"));
    command.arg("claim").args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[test]
fn format_1_keeps_opening_and_its_pins_keep_matching() {
    let repo = with_sample();
    assert_eq!(
        repo.stdout(&["claim", "list"]),
        "b2fj6sgq v1  Replaying the queue does no harm
  on shop/billing.py
  built on k3v9q2xb v1 (since moved)
  built on x9x9x9x9 v3 (does not resolve here)
m5tz8wdp v1  Must stay idempotent: the provider retries
  on shop/billing.py::charge
  rejected r7cc4hnt: A cache of seen events, which a restart empties
"
    );
    let history = claim(&repo, &["history", "k"]);
    assert_eq!((&history["status"], &history["gaps"]), (&json!("retracted"), &json!([])));
    let found = claim(&repo, &["dependents", "m"]);
    assert_eq!(rows(&found["dependents"], &["id", "matched_id"]), ["b2fj6sgq k3v9q2xb"]);

    repo.write(file_of("m5"), repo.read(file_of("m5tz8wdp")).replace("m5tz8wdp", "m5"));
    assert!(repo.stderr(2, &["claim", "history", "m"]).contains("more than one id: m5, m5tz8wdp"));
    assert_eq!(claim(&repo, &["history", "m5"])["id"], "m5");
}

#[test]
fn a_file_is_only_added_to_however_it_was_saved() {
    let repo = with_sample();
    let file = file_of("m5tz8wdp");
    let plain = repo.read(&file);
    let by_hand = format!("# Agreed with billing.\n{plain}").replace('\n', "  \r\n");
    repo.write(&file, &by_hand);
    claim(&repo, &["revise", "m", "Anew"]);
    claim(&repo, &["retract", "m", "--why", "no"]);
    assert!(repo.read(&file).starts_with(&by_hand));
    assert!(repo.read(&file).ends_with("retracted:\r\n  why: \"no\"\r\n"));

    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let flush_lists = plain.replace("\n  ", "\n").into_bytes();
    for bytes in [utf16, flush_lists, plain.trim_end().into()] {
        repo.write(&file, bytes);
        claim(&repo, &["revise", "m", "Anew"]);
        assert_eq!(rows(&claim(&repo, &["history", "m"])["versions"], &["version"]), ["1", "2"]);
    }
}

#[test]
fn a_damaged_file_is_named_and_left_alone_and_the_others_work() {
    let repo = with_sample();
    let file = file_of("m5tz8wdp");
    let sound = repo.read(&file);
    repo.write(".caveat/claims/README.md", "Not a claim.");
    let damages = [
        (String::new(), "is not a claim"),
        (sound.replace("  - version: 1", "  - version: 2"), "does not number its versions"),
        (sound.replace("format: 1", "format: 2\nnews: 1"), "is of format 2"),
        (sound.replace("id: m5tz8wdp", "id: other"), "has to be named other.yaml"),
        (sound.replace("path: shop", "path: ../shop"), "not a path inside the repository"),
        (sound.replace("symbol:", "symbl:"), "unknown field `symbl`"),
    ];
    for (damaged, expected) in damages {
        repo.write(&file, &damaged);
        let said = repo.stderr(0, &["claim", "list"]);
        assert!(said.contains(&file) && said.contains(expected), "{said}");
        assert!(repo.stderr(2, &["claim", "revise", "m5"]).contains(expected));
        assert_eq!(rows(&claim(&repo, &["revise", "b2"])["gaps"], &["path"]), [file.as_str()]);
        assert_eq!(repo.read(&file), damaged);
    }
    repo.write("other.py", "");
    let gaps = |path| rows(&repo.json(&["packet", path])["impact"]["gaps"], &["kind", "scope"]);
    assert_eq!(gaps("shop/billing.py"), ["damaged-claim change"]);
    assert_eq!(gaps("other.py"), ["damaged-claim standing"]);
}

#[test]
fn branches_conflict_only_if_they_disagree_about_one_claim() {
    let merges = |ours: &[&str], theirs: &[&str]| {
        let repo = with_sample();
        repo.git(&["mv", "shop/billing.py", "shop/pay.py"]);
        repo.commit("rename");
        for (branch, args) in [("theirs", theirs), ("ours", ours)] {
            repo.git(&["switch", "--quiet", "--create", branch, "main"]);
            claim(&repo, args);
            repo.commit(branch);
        }
        let merge = repo.command("git").args(["merge", "--no-edit", "theirs"]).output().unwrap();
        let list = claim(&repo, &["list"]);
        assert_eq!(merge.status.success(), list["gaps"] == json!([]));
        (list["claims"].as_array().unwrap().len(), rows(&list["gaps"], &["reason"]))
    };
    assert_eq!(merges(&["follow-renames"], &["follow-renames"]), (2, vec![]));
    let conflict = (2, vec!["holds a merge conflict".to_owned()]);
    assert_eq!(merges(&["revise", "r7", "x"], &["revise", "r7", "y"]), conflict);
    assert_eq!(merges(&["revise", "r7", "x"], &["retract", "r7", "--why", "y"]), conflict);
}

#[test]
fn twenty_concurrent_writers_lose_nothing() {
    let repo = shop();
    let id = add(&repo, "first", CHARGE, &[]);
    let texts: Vec<String> = (10..30).map(|number| format!("text {number}")).collect();
    let writers = texts.iter().flat_map(|text| {
        [
            start(&repo, &["revise", &id, text]),
            start(&repo, &["add", text, "--on", "shop/queue.py"]),
        ]
    });
    for mut writer in writers.collect::<Vec<_>>() {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(sorted(&claim(&repo, &["history", &id])["versions"], &["text"])[1..], texts);
    assert_eq!(sorted(&claim(&repo, &["list", "shop/queue.py"])["claims"], &["text"]), texts);
}

#[test]
fn a_move_that_stopped_between_its_writes_has_taken_place() {
    let repo = with_sample();
    let (file, whole) = (file_of("k3v9q2xb"), repo.read(file_of("k3v9q2xb")));
    let before = listed(&repo);
    repo.write(&file, whole.split("retracted:").next().unwrap());
    assert_eq!(listed(&repo), before);
    assert!(repo.stderr(2, &["claim", "revise", "k"]).contains("it is now claim m5tz8wdp"));
    claim(&repo, &["follow-renames"]);
    assert_eq!(repo.read(&file), whole);
}

/// Wherever a kill lands, the same must hold, so the pauses only spread the kills.
#[test]
fn a_writer_that_is_killed_loses_nothing() {
    let repo = shop();
    add(&repo, "moving", CHARGE, &[]);
    let growing = add(&repo, "growing", "shop/queue.py", &[]);
    let (mut pause, mut written) = (Duration::from_millis(5), repo.read(file_of(&growing)));
    for round in 0..60 {
        let list = claim(&repo, &["list"]);
        assert_eq!(sorted(&list["claims"], &["text"]), ["growing", "moving"]);
        assert_eq!(list["gaps"], json!([]));
        let moving = &list["claims"][0];
        let is_on_file = moving["subjects"][0].get("symbol").is_none();
        let to = if is_on_file { CHARGE } else { "shop/billing.py" };
        let mut writer = match round % 2 {
            0 => start(&repo, &["move", moving["id"].as_str().unwrap(), "--to", to]),
            _ => start(&repo, &["revise", &growing]),
        };
        std::thread::sleep(pause);
        writer.kill().unwrap();
        // This keeps the kills near the end of a run, which is when it writes.
        pause = pause.mul_f32(if writer.wait().unwrap().success() { 0.8 } else { 1.15 });
        pause = pause.min(Duration::from_millis(100));
        let now = repo.read(file_of(&growing));
        assert!(now.starts_with(&written));
        written = now;
    }
    let untracked = repo.git(&["ls-files", "--others"]);
    assert!(untracked.lines().all(|file| file.ends_with(".yaml")), "{untracked}");
}
