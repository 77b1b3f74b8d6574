//! The hook at the end of a coding agent's turn.

use serde_json::{Value, json};

use crate::support::{Repo, text};

const PROJECT: &str = "
#- both tax.py
def rate(): return 1
def fee(): return 1
#- both cart.py
import tax
def total(): return tax.rate() + tax.fee()
#- both test_cart.py
import cart
def test_total():
    open('../ran', 'w')
    assert cart.total() == 2
";
const BROKEN: &str = "def rate(year): return 1\ndef fee(): return 1\n";

/// What the hook prints. It starts outside the project, which only the event names.
fn turn(repo: &Repo, agent: &str, mut event: Value) -> String {
    match agent {
        "cursor" => event["workspace_roots"] = json!([repo.root]),
        _ => event["cwd"] = json!(repo.root),
    }
    let mut hook = repo.caveat(&["hook", "agent", agent]);
    let hook = hook.current_dir(repo.scratch.path()).write_stdin(event.to_string());
    text(&hook.assert().success().get_output().stdout)
}

#[test]
fn each_agent_hears_in_its_own_format_what_it_broke_and_hears_it_once() {
    for (agent, pointer, keys) in [
        ("claude", "/hookSpecificOutput/additionalContext", 1),
        ("codex", "/reason", 2),
        ("cursor", "/followup_message", 1),
    ] {
        let repo = Repo::new(PROJECT);
        assert_eq!(turn(&repo, agent, json!({})), "");
        repo.write("tax.py", BROKEN);
        let answer: Value = serde_json::from_str(&turn(&repo, agent, json!({}))).unwrap();
        let said = answer.pointer(pointer).unwrap().as_str().unwrap();
        assert!(said.contains("\ncart.py:2: `rate` gained a required parameter `year`"), "{said}");
        assert_eq!((answer.as_object().unwrap().len(), said.lines().count()), (keys, 4));

        repo.write("cart.py", format!("# a line moves\n{}", repo.read("cart.py")));
        assert_eq!(turn(&repo, agent, json!({})), "");
        repo.write("tax.py", "def rate(year): return 1\n");
        let again = turn(&repo, agent, json!({}));
        assert!(again.contains("`fee`") && !again.contains("`year`"), "{again}");
        assert!(!repo.scratch.path().join("ran").exists());
    }
}

#[test]
fn what_one_agent_was_told_is_still_news_to_another() {
    let repo = Repo::new(PROJECT);
    repo.write("tax.py", BROKEN);
    for agent in ["claude", "codex"] {
        assert!(turn(&repo, agent, json!({})).contains("broken-call"), "{agent}");
    }
}

#[test]
fn a_branch_is_compared_with_where_it_left_the_default_one() {
    let repo = Repo::new(PROJECT);
    repo.git(&["checkout", "--quiet", "-b", "work"]);
    repo.write("tax.py", BROKEN);
    repo.commit("break it");
    assert!(turn(&repo, "claude", json!({})).contains("with main:\\ncart.py:2"));
}

#[test]
fn a_turn_that_was_prolonged_or_aborted_is_not_answered_and_the_next_one_is() {
    let repo = Repo::new(PROJECT);
    repo.write("tax.py", BROKEN);
    assert_eq!(turn(&repo, "codex", json!({"stop_hook_active": true})), "");
    assert_eq!(turn(&repo, "cursor", json!({"loop_count": 1, "status": "completed"})), "");
    assert_eq!(turn(&repo, "cursor", json!({"loop_count": 0, "status": "aborted"})), "");
    assert!(turn(&repo, "codex", json!({"stop_hook_active": false})).contains("broken-call"));
}

#[test]
fn whatever_goes_wrong_it_exits_0_with_nothing_for_the_agent() {
    let repo = Repo::new(PROJECT);
    repo.write("tax.py", BROKEN);
    let fails_quietly = |words: &[&str], event: &str, why: &str| {
        let run = repo.caveat(&[&["hook", "agent"], words].concat()).write_stdin(event).assert();
        let output = run.success().get_output().clone();
        assert!(output.stdout.is_empty() && text(&output.stderr).contains(why), "{output:?}");
    };
    fails_quietly(&[], "{}", "name the agent");
    fails_quietly(&["--gemini", "x"], "{}", "name the agent");
    fails_quietly(&["claude"], "{\"stop_hook_active\": tr", "cannot read the agent's event");
    fails_quietly(&["claude"], r#"{"cwd": "/no/such/folder"}"#, "cannot enter");
    fails_quietly(&["claude"], r#"{"cwd": "../home"}"#, "not in a git repository");
    repo.write("caveat.toml", "[hook");
    fails_quietly(&["claude"], "{}", "caveat.toml");
}

#[test]
fn tests_run_only_if_the_base_consents() {
    let repo = Repo::new(PROJECT);
    repo.git(&["checkout", "--quiet", "-b", "work"]);
    repo.write("caveat.toml", "[hook]\nverify = true\ntime-budget = 120\n[verify]\nbudget = 0\n");
    repo.commit("consent");
    repo.write("tax.py", "def rate(): return 5\ndef fee(): return 1\n");
    assert_eq!(turn(&repo, "claude", json!({})), "");
    assert!(!repo.scratch.path().join("ran").exists());
    repo.git(&["branch", "--force", "main", "work"]);
    let said = turn(&repo, "claude", json!({}));
    assert!(said.contains("`test_cart.py::test_total` failed now, but not at the base"), "{said}");
}

#[test]
fn what_verify_found_on_the_same_tree_is_told_with_no_new_run() {
    let repo = Repo::new(PROJECT);
    repo.write("tax.py", "def rate(): return 5\ndef fee(): return 1\n");
    assert_eq!(turn(&repo, "claude", json!({})), "");
    repo.caveat(&["verify", "--base", "HEAD", "tax.py", "--budget", "0"]).assert().success();
    std::fs::remove_file(repo.scratch.path().join("ran")).unwrap();
    let said = turn(&repo, "claude", json!({}));
    assert!(said.contains("`test_cart.py::test_total` failed now, but not at the base"), "{said}");
    assert!(!repo.scratch.path().join("ran").exists());
}

#[test]
fn installing_keeps_what_is_there_and_uninstalling_restores_it() {
    let repo = Repo::new(PROJECT);
    let theirs = "{\r\n\t\"model\": \"é\",\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\r\n\t\t\t\t\"hooks\": []\r\n\t\t\t}\r\n\t\t]\r\n\t}\r\n}\r\n";
    repo.write(".claude/settings.json", format!("\u{feff}{theirs}"));
    repo.write("tax.py", BROKEN);
    for (agent, file, pointer) in [
        ("claude", ".claude/settings.json", "/hooks/Stop/1/hooks/0/command"),
        ("codex", ".codex/hooks.json", "/hooks/Stop/0/hooks/0/command"),
        ("cursor", ".cursor/hooks.json", "/hooks/stop/0/command"),
    ] {
        repo.stderr(0, &["hook", "install", "--agent", agent]);
        let installed = repo.read(file);
        assert!(repo.stderr(0, &["hook", "install", "--agent", agent]).contains("already"));
        assert_eq!(repo.read(file), installed);
        let settings: Value = serde_json::from_str(&installed).unwrap();
        let command = settings.pointer(pointer).unwrap().as_str().unwrap();
        let _ = std::fs::remove_dir_all(repo.root.join(".git/caveat/told"));
        let output = repo.command("sh").args(["-c", command]).output().unwrap();
        assert!(text(&output.stdout).contains("broken-call"), "{output:?}");
        repo.stderr(0, &["hook", "uninstall", "--agent", agent]);
        assert_eq!(repo.root.join(file).exists(), agent == "claude");
    }
    assert_eq!(repo.read(".claude/settings.json"), theirs);
    assert!(!repo.root.join(".git/hooks/pre-push").exists());
}

#[test]
fn settings_that_cannot_be_read_are_left_alone() {
    let repo = Repo::new(PROJECT);
    for theirs in ["// mine\n{}", "[]", r#"{"hooks": {"Stop": "make"}}"#] {
        repo.write(".claude/settings.json", theirs);
        let error = repo.stderr(2, &["hook", "install", "--agent", "claude"]);
        assert!(error.contains("settings.json was left as it is"), "{error}");
        assert_eq!(repo.read(".claude/settings.json"), theirs);
    }
}
