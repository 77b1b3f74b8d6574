//! `--brief`, what a summary must account for, the pager, and what `-o` may replace.

use serde_json::{Value, json};

use crate::support::{Repo, rows, text};

const BROKEN: &str = "
#- both tax.py
def rate(«→year»): return 1
#- both cart.py
from tax import rate
rate()
def total(): return rate()
#- both test_tax.py
import tax
def test_rate(): tax.rate(«→1»)";

/// A change of long names, with hundreds of findings, consumers and data files.
fn large() -> Repo {
    let long = "ü".repeat(90);
    let file = |n| {
        format!(
            "#- both {long}/m{n}.py\ndef f{n}(«→{long}»): ...\n#- both {long}/u{n}.py\nfrom m{n} import f{n}\nf{n}()\n\
             #- head {long}/d{n}.csv\n{n}\n"
        )
    };
    Repo::new(&(0..150).map(file).collect::<String>())
}

fn defects(repo: &Repo, packet: &str) -> Vec<String> {
    let mut check = repo.caveat(&["check", "-", "--format", "json"]);
    let output = check.write_stdin(packet).output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    rows(&report["defects"], &["rule"])
}

#[test]
fn a_brief_packet_of_any_change_is_small_valid_and_goes_stale() {
    let repo = large();
    let objective = "x".repeat(40_000);
    for format in ["yaml", "json", "markdown", "text"] {
        let flags = ["--brief", "--format", format, "--objective", &objective];
        let brief = repo.stdout(&repo.packet_arguments(&flags));
        assert!(brief.len() <= 16 << 10 && brief.contains("broken-call"), "{format}: {brief}");
        // Another clone has no saved packet to compare with.
        std::fs::remove_dir_all(repo.root.join(".git/caveat/packets")).unwrap();
        if format != "text" {
            assert!(
                brief.contains("more findings") && brief.contains("without --brief"),
                "{brief}"
            );
            assert_eq!(defects(&repo, &brief), [""; 0], "{format}");
        }
    }
    let brief = repo.stdout(&["packet", "--since", "HEAD", "--brief"]);
    repo.write(&repo.changed[0], "edited");
    assert_eq!(defects(&repo, &brief), ["stale"]);
}

#[test]
fn a_small_change_keeps_its_summary_and_findings_and_show_has_the_rest() {
    let repo = Repo::new(BROKEN);
    let (whole, brief) = (repo.packet(), repo.json(&repo.packet_arguments(&["--brief"])));
    assert_eq!(brief["verification_packet"], whole["verification_packet"]);
    assert_eq!(brief["impact"]["findings"], whole["impact"]["findings"]);
    assert_eq!(brief["impact"].get("changes"), None);
    assert_eq!(repo.json(&["show"]), whole);
    assert_eq!(repo.json(&["show", "--brief"]), brief);
    repo.write("../brief.json", brief.to_string());
    let page = repo.stdout(&["show", "../brief.json", "--format", "text"]);
    assert!(page.contains("`total` passes no `year`") && page.contains("Left out"), "{page}");
}

#[test]
fn a_finding_may_be_overruled_but_only_in_writing() {
    let repo = Repo::new(BROKEN);
    for flags in [&[][..], &["--brief"]] {
        let mut packet = repo.json(&repo.packet_arguments(flags));
        let mut with = |blockers: Value, risk: &str| {
            let closure = &mut packet["verification_packet"]["closure"];
            (closure["readiness"], closure["blockers"]) = (json!("validate-only"), blockers);
            closure["remaining_risk"].as_array_mut().unwrap().push(risk.into());
            defects(&repo, &packet.to_string())
        };
        assert_eq!(with(json!([]), "Nothing else."), ["unaccounted"]);
        assert_eq!(with(json!(["broken-call at `cart.py:2`"]), "See cart.py:30."), ["unaccounted"]);
        assert_eq!(with(json!(["broken-call at `cart.py:2`"]), "cart.py:3"), ["unaccounted"]);
        assert_eq!(
            with(json!([]), "cart.py:2 and cart.py:3 stay: cart.py goes next week."),
            [""; 0]
        );
    }
}

#[test]
fn a_gap_may_not_be_dropped_from_the_summary() {
    let repo = Repo::new("#- both tax.py\nx = «1→2»\n#- both cart.py\nimport tax\ndef f(:");
    let mut packet = repo.packet();
    packet["verification_packet"]["closure"]["remaining_risk"] = json!(["None."]);
    assert_eq!(defects(&repo, &packet.to_string()), ["unaccounted"]);
}

#[test]
fn on_a_terminal_show_is_short_and_the_rest_is_paged() {
    let repo = large();
    repo.stdout(&["packet", "--since", "HEAD", "-o", "../packet.json"]);
    let on_a_terminal = |flags: &[&str]| {
        let script = "import pty, sys; pty.spawn(sys.argv[1:])";
        let mut command = repo.command("python3");
        command.args(["-c", script, "caveat", "show", "../packet.json"]).args(flags);
        text(
            &command
                .env("PAGER", "wc -l")
                .stdin(std::process::Stdio::null())
                .output()
                .unwrap()
                .stdout,
        )
    };
    let short = on_a_terminal(&[]);
    assert!(short.lines().count() < 60 && short.contains("add -v"), "{short}");
    assert!(on_a_terminal(&["-v"]).trim().parse::<usize>().unwrap() > 1000);
}

#[test]
fn output_never_replaces_work() {
    let repo =
        Repo::new(&format!("{BROKEN}\n#- both web/app.js\nrun()\n#- head setup.cfg\n[flake8]"));
    repo.write(".caveat/claims/a.yaml", "id: a");
    std::os::unix::fs::symlink("tax.py", repo.root.join("link.yaml")).unwrap();
    for path in ["tax.py", "link.yaml", "setup.cfg", ".caveat/claims/a.yaml", "web/app.js"] {
        let before = repo.read(path);
        assert!(repo.stderr(2, &["packet", "tax.py", "-o", path]).contains("would be lost"));
        assert_eq!(repo.read(path), before);
    }
    repo.write("notes.txt", "scratch");
    repo.stdout(&["packet", "tax.py", "-o", "notes.txt"]);
    repo.commit("an earlier packet may be replaced, even if it is tracked");
    repo.stdout(&["packet", "cart.py", "-o", "notes.txt"]);
    assert!(repo.read("notes.txt").contains("- cart.py"));
}

#[test]
fn a_packet_that_could_not_be_read_back_is_not_written() {
    let repo = large();
    repo.write("caveat.toml", "limits.packet-bytes = 20000");
    assert!(repo.stderr(2, &["packet", "--since", "HEAD", "-o", "../p.yaml"]).contains("--brief"));
    assert!(!repo.root.join("../p.yaml").exists());
    repo.stdout(&["packet", "--since", "HEAD", "--brief", "-o", "../p.yaml"]);
    repo.stdout(&["check", "../p.yaml"]);
}

#[test]
fn a_file_too_large_for_the_memory_is_refused_in_words() {
    let repo = Repo::empty();
    repo.write("list.yaml", "- a\n".repeat(5_000_000));
    let limited = "ulimit -v 2000000; caveat check --structure-only list.yaml";
    let output = repo.command("sh").args(["-c", limited]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(text(&output.stderr).contains("more memory than there is"));
}

#[test]
fn the_packet_is_the_first_fence_of_backticks_in_the_full_markdown() {
    let comment =
        Repo::new(BROKEN).stdout(&["packet", "--since", "HEAD", "--format=markdown", "-v"]);
    assert!(comment.contains("~~~mermaid"));
    assert!(comment.split("```").nth(1).unwrap().starts_with("yaml\nverification_packet:"));
}

/// A change on which `tests` tests regress, whose ids end in `suffix`.
fn regressing(tests: usize, suffix: &str) -> String {
    format!(
        "#- both caveat.toml\nverify.reruns = 0\n#- both .gitignore\n__pycache__\n.pytest_cache\n\
         #- both price.py\ndef net(): return «1→2»\n#- both test_price.py\nimport price, pytest\n\
         @pytest.mark.parametrize('n', range({tests}))\n\
         def test_net{suffix}(n): assert price.net() == 1\n"
    )
}

/// `packet` without the blocker about its regressions, and with `risk` among the remaining risks.
fn without_regressions(packet: &Value, risk: &str) -> String {
    let mut packet = packet.clone();
    let closure = &mut packet["verification_packet"]["closure"];
    let blockers = closure["blockers"].as_array_mut().unwrap();
    blockers.retain(|line| !line.as_str().unwrap().contains("failed now"));
    closure["readiness"] = json!("proof-only");
    closure["remaining_risk"].as_array_mut().unwrap().push(risk.into());
    packet.to_string()
}

#[test]
fn a_regression_may_be_overruled_but_only_in_writing_and_still_comes_first() {
    let repo = Repo::new(&regressing(191, ""));
    let brief = repo.json(&["verify", "--since", "HEAD", "--brief"]);
    assert_eq!(brief["impact"]["regressions"]["count"], 191);
    let whole = repo.json(&["show"]);
    let comment = json!({"verification_packet": whole["verification_packet"]});
    let check = |packet: String| {
        text(&repo.caveat(&["check", "-"]).write_stdin(packet).output().unwrap().stdout)
    };
    for packet in [&whole, &brief, &comment] {
        let said = check(packet.to_string());
        let lead =
            "Still open in the packet:\n  blockers:\n    191 cases of 1 test failed now, but";
        assert!(said.starts_with(lead) && said.contains("No defect was found"), "{said}");

        for risk in
            ["None.", "and 200 more in impact.findings", "`test_price.py::test_net[0]` is wrong."]
        {
            assert_eq!(
                defects(&repo, &without_regressions(packet, risk)),
                ["unaccounted"],
                "{risk}"
            );
        }
        let overruled = "`test_price.py::test_net[0]` and 190 more expect the old price.";
        let said = check(without_regressions(packet, overruled));
        let lead = "Still open in the packet:\n  regressions:\n    191 cases failed now";
        assert!(said.starts_with(lead) && said.contains("No defect was found"), "{said}");
    }
    repo.write("price.py", "");
    let said = check(whole.to_string());
    assert!(said.find("191 cases").unwrap() < said.find("defect[stale]").unwrap(), "{said}");
}

#[test]
fn the_blocker_about_regressions_outlasts_every_cut_of_a_brief_packet() {
    let long = "x".repeat(700);
    let broken = |n| {
        format!("#- both m{n}.py\ndef f(«→{long}»): ...\n#- both u{n}.py\nimport m{n}\nm{n}.f()\n")
    };
    let repo = Repo::new(&(regressing(5, &long) + &(0..30).map(broken).collect::<String>()));
    let brief = repo.stdout(&["verify", "--since", "HEAD", "--brief", "--format", "json"]);
    assert!(brief.len() <= 16 << 10);
    assert_eq!(defects(&repo, &brief), [""; 0]);
    let brief: Value = serde_json::from_str(&brief).unwrap();
    let blockers = &brief["verification_packet"]["closure"]["blockers"];
    assert!(blockers[0].as_str().unwrap().starts_with("5 tests failed now"), "{blockers}");
    assert!(blockers.to_string().contains("more in the whole packet"), "{blockers}");
    assert_eq!(defects(&repo, &without_regressions(&brief, "None.")), ["unaccounted"]);
}
