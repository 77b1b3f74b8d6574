//! `caveat check`, on packets that caveat wrote and that people edited.

use serde_json::{Value, json};

use crate::support::{Repo, rows, text};

fn shop() -> Repo {
    Repo::new(
        "
#- base tax.py
def rate(): return 1
#- head tax.py
def rate(): return 2
#- both cart.py
from tax import rate
#- base old.py
def gone(): pass
#- both app.js
one()
#- head rates.json
{}
#- both test_tax.py
from tax import rate
def test_rate(): assert rate()",
    )
}

/// The report on `packet`, whose exit code must agree with it.
fn check(repo: &Repo, packet: impl Into<Vec<u8>>) -> Value {
    let output =
        repo.caveat(&["check", "-", "--format", "json"]).write_stdin(packet).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", text(&output.stderr)));
    assert_eq!(output.status.code(), Some(i32::from(report["defects"] != json!([]))));
    report
}

fn defects(repo: &Repo, packet: impl Into<Vec<u8>>) -> Vec<String> {
    rows(&check(repo, packet)["defects"], &["rule", "field", "message"])
}

fn edited(packet: &Value, pointer: &str, value: Value) -> String {
    let mut packet = packet.clone();
    *packet.pointer_mut(pointer).unwrap() = value;
    packet.to_string()
}

#[test]
fn a_fresh_packet_has_no_defect_in_any_form_and_gets_no_verdict() {
    let repo = shop();
    for file in ["packet.yaml", "packet.json", "packet.md"] {
        repo.stdout(&["packet", "--since", "HEAD", "--tier", "2", "-o", file]);
        let said = repo.stdout(&["check", file]);
        assert!(said.contains("\nNo defect was found in the packet. That says nothing about"));
        assert!(said.contains("its state, which is that of the working tree (4 files)"), "{said}");
        assert!(
            said.starts_with("Still open in the packet:") && said.contains("concurrency"),
            "{said}"
        );
    }
}

#[test]
fn a_packet_reads_the_same_however_it_was_saved_or_pasted() {
    let repo = shop();
    let yaml = repo.stdout(&["packet", "--since", "HEAD"]);
    let comment = repo.stdout(&["packet", "--since", "HEAD", "--format", "markdown"]);
    let expected = check(&repo, yaml.clone());
    let utf16 = format!("\u{feff}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let fenced = format!("Notes: see below\n\n```sh\nls\n```\n~~~\n{yaml}~~~\n");
    for saved in [utf16, yaml.replace('\n', " \r\n").into_bytes(), fenced.into_bytes()] {
        assert_eq!(check(&repo, saved), expected);
    }
    let quoted: String = comment.lines().map(|line| format!("> {line}\n")).collect();
    let bare = repo.packet()["verification_packet"].to_string();
    let from_a_page = comment.replace("\n  ", "\n\u{a0}\u{a0}").replace("skill: ", "skill:\u{a0}");
    for summary in [quoted, bare, from_a_page] {
        assert_eq!(check(&repo, summary)["open"], expected["open"]);
    }
}

#[test]
fn a_stale_packet_names_the_files_that_moved() {
    let repo = shop();
    let packet = repo.packet();
    repo.write("tax.py", "");
    repo.write("new.py", "");
    repo.remove("cart.py");
    let expected = "stale impact.capture.roster 3 files moved in the working tree since: \
                    cart.py (gone), new.py (new), tax.py (edited)";
    assert_eq!(defects(&repo, packet.to_string()), [expected]);
    let summary = packet["verification_packet"].to_string();
    assert!(defects(&repo, summary.clone())[0].starts_with("stale artifact_state.state_id"));
    repo.caveat(&["check", "--structure-only", "-"]).write_stdin(summary).assert().success();
}

#[test]
fn a_file_that_has_come_to_differ_makes_a_since_packet_stale() {
    let repo = shop();
    let packet = repo.stdout(&["packet", "--since", "HEAD"]);
    repo.write("app.js", "two()");
    assert!(defects(&repo, packet)[0].ends_with("app.js (new)"));
}

#[test]
fn edits_to_the_evidence_are_found() {
    let repo = shop();
    let packet = repo.packet();
    let other_hash = "0".repeat(64);
    let witness = "/impact/changes/2/relationships/0/witnesses/0";
    for (pointer, value, expected) in [
        (
            "/impact/changes/2/counts/files",
            json!(1),
            "count-mismatch impact.changes[2].counts.files",
        ),
        ("/impact/tests/selected", json!([]), "count-mismatch impact.tests.count"),
        (&format!("{witness}/sha256"), json!(other_hash), "wrong-hash impact.changes[2].rel"),
        (&format!("{witness}/line"), json!(9), "missing-location impact.changes[2].rel"),
        ("/impact/capture/roster/tax.py", json!(other_hash), "state-mismatch impact.capture"),
        ("/impact/changes/0/state", json!("safe"), "unreadable-evidence impact.changes[0].state"),
        (
            "/verification_packet/artifact_state/state_id",
            json!(format!("sha256:{other_hash}")),
            "state-mismatch artifact_state.state_id",
        ),
        ("/verification_packet/artifact_state/freshness", json!("superseded"), "superseded "),
    ] {
        let found = defects(&repo, edited(&packet, pointer, value));
        assert!(found.first().is_some_and(|it| it.starts_with(expected)), "{pointer}: {found:?}");
    }
}

#[test]
fn a_pass_is_held_to_the_rules_with_the_field_and_the_mend() {
    let repo = shop();
    let packet = edited(&repo.packet(), "/verification_packet/closure/readiness", json!("pass"));
    let output = repo.caveat(&["check", "-"]).write_stdin(packet).assert().code(1);
    assert!(text(&output.get_output().stdout).starts_with(
        "defect[pass-unsupported] direction_fit.current_objective_fit: is not aligned, though \
         readiness is pass\n  to mend: settle this first, or lower `closure.readiness`\n"
    ));
}

#[test]
fn a_hand_written_state_is_a_note_and_its_references_must_exist() {
    let repo = shop();
    let mut summary = repo.packet()["verification_packet"].take();
    summary["artifact_state"]["state_id"] = json!("my branch, second push");
    summary["artifact_state"]["evidence_refs"] = json!(["app.js:1", "see app.js:2 and nope.py:1"]);
    let report = check(&repo, summary.to_string());
    assert_eq!(rows(&report["notes"], &["field"]), ["artifact_state.state_id"]);
    assert_eq!(
        rows(&report["defects"], &["message"]),
        [
            "cites `app.js:2`, but the file has 1 line",
            "cites `nope.py:1`, but there is no such file"
        ]
    );
}

#[test]
fn a_saved_packet_about_a_commit_is_superseded_when_its_branch_moves() {
    let repo = shop();
    assert!(repo.stderr(2, &["check"]).contains("no packet is saved for `main`"));
    repo.git(&["init", "--quiet", "--bare", "../remote.git"]);
    repo.git(&["remote", "add", "origin", "../remote.git"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.stdout(&["hook", "install"]);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    let pushed = repo.commit("change");
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["push", "--quiet", "origin", "topic"]);

    repo.git(&["switch", "--quiet", "topic"]);
    repo.write("tax.py", "");
    assert!(repo.stdout(&["check"]).contains(&format!("that of commit {pushed}")));
    let comment = repo.stdout(&["show", "--format", "markdown"]);
    assert_eq!(defects(&repo, comment.clone()), [""; 0]);
    repo.commit("more");
    repo.caveat(&["check"]).assert().code(1);
    assert!(defects(&repo, comment)[0].starts_with("superseded artifact_state.state_id"));
}

#[test]
fn what_is_not_one_packet_is_refused_with_the_cause() {
    let repo = Repo::new("#- both caveat.toml\n[limits]\npacket-bytes = 200");
    for (content, cause) in [
        ("", "it is empty"),
        ("packet_version:\n\ta: b", "never with tabs"),
        ("name: other", "it has no `verification_packet`"),
        ("{\"verification_packet\": {\n", "line 2"),
        ("packet_version: a\npacket_version: b", "`packet_version` is given twice"),
        ("```\npacket_version: a\n```\n```\npacket_version: b\n```", "a second packet, at line 4"),
        (&"#".repeat(201), "limits.packet-bytes"),
    ] {
        repo.write("../packet", content);
        let said = repo.stderr(2, &["check", "../packet"]);
        assert!(said.contains(cause) && said.contains("hint:"), "{said}");
    }
    assert!(repo.stderr(2, &["check", "absent.yaml"]).contains("cannot open `absent.yaml`"));
}

/// Never regenerate these fixtures: the releases with those roster rules wrote them.
#[test]
fn a_packet_is_not_stale_for_the_kinds_of_file_that_later_releases_read() {
    let repo = Repo::empty();
    repo.write("config.yaml", "level: info\n");
    for path in ["plot.ipynb", "templates/feed.xml", ".python-version"] {
        repo.write(path, "{}\n");
    }
    for (source, expected) in [("x = 1\n", 0), ("x = 2\n", 1)] {
        repo.write("tax.py", source);
        for name in ["0/packet.yaml", "0/comment.md", "1/packet.yaml", "1/brief.yaml"] {
            let file = format!("{}/fixtures/packets/rule-{name}", env!("CARGO_MANIFEST_DIR"));
            assert_eq!(defects(&repo, std::fs::read(file).unwrap()).len(), expected, "{name}");
        }
    }
}

/// Never regenerate these fixtures: an earlier release's `verify` wrote them.
#[test]
fn packets_with_test_results_must_keep_opening() {
    let repo = Repo::empty();
    for name in ["whole.yaml", "brief.yaml"] {
        let file = format!("{}/fixtures/packets/verified/{name}", env!("CARGO_MANIFEST_DIR"));
        let said = repo.stdout(&["check", "--structure-only", &file]);
        assert!(said.starts_with("Still open in the packet:\n  blockers:\n"), "{said}");
        let page = repo.stdout(&["show", &file, "--format", "text"]);
        assert!(page.contains("test_tax.py::test_rate") && page.contains("failed now"), "{page}");

        let packet = repo.json(&["show", &file]);
        let blockers = "/verification_packet/closure/blockers";
        repo.write("edited.json", edited(&packet, blockers, json!(["Something else."])));
        repo.caveat(&["check", "--structure-only", "edited.json"]).assert().code(1);
    }
}

#[test]
fn a_packet_from_a_newer_caveat_is_called_that() {
    let repo = shop();
    let write = |version: &str, edit: fn(&mut Value)| {
        let mut packet = repo.packet();
        packet["impact"]["capture"]["producer"] = json!(format!("caveat {version}, a parser 1.0"));
        edit(&mut packet["impact"]);
        repo.write("../packet.json", packet.to_string());
    };
    let refusal = |command: &str| repo.stderr(2, &[command, "../packet.json"]);
    let mend = || check(&repo, repo.read("../packet.json"))["defects"][0]["mend"].to_string();
    let this = env!("CARGO_PKG_VERSION");

    write(this, |impact| impact["schema"] = json!(2));
    assert!(refusal("check").contains("from a newer caveat: its evidence is of format 2"));
    write("99.0.0", |_| ());
    repo.stdout(&["check", "../packet.json"]);
    write("99.0.0", |impact| impact["tests"]["count"] = json!("many"));
    assert!(refusal("show").contains("undo the edit"));

    let additions: [fn(&mut Value); 2] = [
        |impact| impact["tests"]["added_later"] = json!(1),
        |impact| impact["changes"][0]["state"] = json!("added-later"),
    ];
    for addition in additions {
        write("99.0.0-rc1", addition);
        for said in [refusal("show"), refusal("check")] {
            assert!(said.contains("from a newer caveat: version 99.0.0 wrote it"), "{said}");
            assert!(said.contains("hint: upgrade caveat") && !said.contains("edit"), "{said}");
        }
        // Two releases may share a version.
        write(this, addition);
        assert!(refusal("show").contains("from a newer caveat, or was edited at `impact."));
        assert!(mend().contains("if it is from a newer caveat, upgrade"));

        write("0.0.1", addition);
        assert!(refusal("show").contains("undo the edit") && !mend().contains("newer"));
    }

    // A brief packet names no version.
    let mut brief = repo.json(&["packet", "--since", "HEAD", "--brief"]);
    brief["impact"]["added_later"] = json!(1);
    repo.write("../packet.json", brief.to_string());
    assert!(mend().contains("if it is from a newer caveat, upgrade"));
}
