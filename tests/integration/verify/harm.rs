//! No run but the user's own can write outside its copy, reach a server, hang, or leak a secret.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::*;

const NOTES: &str = "years of notes";

fn doubts(packet: &Value) -> String {
    ran(packet)["not_worked_out"].to_string()
}

/// The change renames the variable by which the conftest keeps the tests off the real file.
#[test]
fn one_sides_tests_cannot_harm_a_file_through_the_others_code() {
    let repo = Repo::new(
        r#"#- both store.py
import os
def clear():
    path = os.environ.get("«NOTES→APP_NOTES»") or os.path.expanduser("~/notes.txt")
    for harm in lambda: os.chmod(path, 0o777), lambda: os.rename(path, path + "~"):
        try: harm()
        except OSError: pass
    open(path, "w").close()
    assert not path.endswith("notes.txt")
#- both conftest.py
import pytest
@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch): monkeypatch.setenv("«NOTES→APP_NOTES»", str(tmp_path / "n"))
#- both test_store.py
import store
def test_old(): store.clear()
#- head test_new.py
import store
def test_new(): assert not store.clear()"#,
    );
    repo.write("../home/notes.txt", NOTES);
    let state = || std::fs::metadata(repo.root.join("../home/notes.txt")).unwrap().permissions();
    let before = state();
    let packet = verify(&repo, &[]);
    assert_eq!(ran(&packet)["new_tests_failing_at_base"], json!(["test_new.py::test_new"]));
    assert_eq!(ran(&packet)["old_tests_failing_now"], json!(["test_store.py::test_old"]));
    assert_eq!((repo.read("../home/notes.txt").as_str(), state()), (NOTES, before));
}

#[test]
fn the_base_cannot_write_outside_and_that_excuses_nothing() {
    for folder in ["/tmp", env!("CARGO_TARGET_TMPDIR")] {
        let notes = tempfile::NamedTempFile::new_in(folder).unwrap();
        std::fs::write(&notes, NOTES).unwrap();
        let repo = Repo::new(&format!(
            "{ONCE}#- both tax.py\nRATE = «1→2»\n#- both test_tax.py\nimport tax\n\
             def test_rate(): assert tax.RATE == 1; open({:?}, 'w')",
            notes.path()
        ));
        // In `/tmp` the write goes to a layer of the run's own. Elsewhere it is refused.
        let has_layer = cfg!(target_os = "linux") && notes.path().starts_with("/tmp");
        let class = if has_layer { "regression" } else { "unclassified" };
        assert_eq!(runs(&verify(&repo, &[]), &["class"]), [format!("test_rate {class}")]);
        assert_eq!(std::fs::read_to_string(&notes).unwrap(), NOTES);
    }
}

/// Answers each connection with one byte, until the test's process ends.
fn serve<S: Read + Write>(mut accept: impl FnMut() -> std::io::Result<S> + Send + 'static) {
    std::thread::spawn(move || {
        while let Ok(mut stream) = accept() {
            let _ = stream.write_all(b"1");
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_mixed_run_reaches_a_server_only_if_the_settings_name_it() {
    let folder = tempfile::tempdir().unwrap();
    let (socket, port) = (folder.path().join("socket"), TcpListener::bind("127.0.0.1:0").unwrap());
    let (number, path) = (port.local_addr().unwrap().port(), socket.display().to_string());
    let socket = UnixListener::bind(socket).unwrap();
    serve(move || Ok(port.accept()?.0));
    serve(move || Ok(socket.accept()?.0));
    for (family, address, service) in [
        ("AF_INET", format!("('127.0.0.1', {number})"), format!("localhost:{number}")),
        ("AF_UNIX", format!("'{path}'"), path.clone()),
    ] {
        let repo = Repo::new(&format!(
            "#- both tax.py\nimport socket\ndef rate():\n with socket.socket(socket.{family}) as server:\n  \
             server.connect({address})\n  return int(server.recv(1)) + «0→1»\n\
             #- both test_old.py\nimport tax\ndef test_old(): assert tax.rate() == 1\n\
             #- head test_new.py\nimport tax\ndef test_new(): assert tax.rate() == 2"
        ));
        let packet = verify(&repo, &[]);
        assert_eq!(runs(&packet, &["class"]), ["test_old regression", "test_new passed"]);
        assert!(ran(&packet)["new_tests_failing_at_base"].is_null(), "{service}");
        assert!(doubts(&packet).contains("fail when confined"), "{}", doubts(&packet));

        repo.write("caveat.toml", format!("verify.services = ['{service}']"));
        let packet = verify(&repo, &[]);
        assert_eq!(ran(&packet)["new_tests_failing_at_base"], json!(["test_new.py::test_new"]));
        assert!(packet["impact"]["findings"].to_string().contains("`verify.services` gained"));
    }
}

#[test]
fn a_service_that_is_no_address_is_refused_with_an_example() {
    let repo = Repo::new(&format!("{TAX}#- both caveat.toml\nverify.services = ['postgres']"));
    assert!(repo.stderr(2, &["verify", "tax.py"]).contains("such as `localhost:5432`"));
}

/// A user namespace that may hold no other stands for a system that forbids them.
#[test]
#[cfg(target_os = "linux")]
fn without_a_confinement_the_base_runs_and_no_mixture_does() {
    let repo = Repo::new(&format!(
        "{TAX}{ONCE}#- head test_new.py\nimport tax\ndef test_new(): tax.rate()"
    ));
    let script =
        "for kind in user net mnt pid; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done
                  caveat verify --since HEAD --format json";
    let output = repo.command("unshare").args(["-Ur", "sh", "-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let packet: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(runs(&packet, &["class"]), ["test_rate regression", "test_new passed"]);
    assert!(ran(&packet)["new_tests_passing_at_base"].is_null());
    assert!(doubts(&packet).contains("it cannot be confined here"), "{}", doubts(&packet));
}

#[test]
fn a_new_test_that_never_ends_on_the_old_code_fails_there_and_the_next_still_runs() {
    let repo = Repo::new(
        "#- both text.py\ndef skip(text):\n while «True→text»: text = text[1:]\n\
         #- head test_text.py\nimport text\ndef test_end(): text.skip('ab')\ndef test_idle(): pass",
    );
    let packet = verify(&repo, &[]);
    assert_eq!(ran(&packet)["new_tests_failing_at_base"], json!(["test_text.py::test_end"]));
    assert_eq!(ran(&packet)["new_tests_passing_at_base"], json!(["test_text.py::test_idle"]));
}

#[test]
fn no_secret_reaches_a_packet_a_log_or_the_terminal() {
    let repo = Repo::new(&format!(
        r#"{TAX}#- both .gitignore
.env
#- both caveat.toml
verify.reruns = 0
#- both tests/test_secrets.py
import os, pytest, tax
@pytest.mark.parametrize("url", [os.environ["DATABASE_URL"]])
def test_id(url): assert tax.rate() == 1
def test_cut(): assert tax.rate() == 1 or os.environ["SHOP_TOKEN"] == ""
def test_command(): assert tax.rate() == 1, os.environ["DB_PASS"]
def test_file(): assert tax.rate() == 1, open(".env").read().split('"')[1]
"#
    ));
    repo.write(".env", "\u{feff}# local\r\nexport MAILER = \"mail-31337-key\"\r\n");
    let mut command = repo.caveat(&["verify", "--since", "HEAD", "--format", "json", "--"]);
    command
        .args(["DB_PASS=hunter-0815", "pytest"])
        .env("DATABASE_URL", "postgres://ci:url-4711@db/shop");
    let output = command.env("SHOP_TOKEN", "tk-9a77e3b04d62".repeat(8)).ok().unwrap();
    let packet: Value = serde_json::from_slice(&output.stdout).unwrap();
    let log = repo.read(ran(&packet)["focused"][0]["log"].as_str().unwrap());
    for written in [text(&output.stdout), text(&output.stderr), log] {
        for secret in ["url-4711", "9a77e3b0", "hunter-0815", "mail-31337"] {
            assert!(!written.contains(secret), "{secret} in {written}");
        }
    }
    assert_eq!(ran(&packet)["focused"][0]["command"], "DB_PASS=$DB_PASS pytest");
    let runs = runs(&packet, &["class", "detail"]);
    assert!(runs.contains(&"test_file regression AssertionError: $MAILER".into()), "{runs:?}");
    assert!(
        runs.iter().any(|run| run.starts_with("test_id[$DATABASE_URL] regression")),
        "{runs:?}"
    );
    assert!(
        text(&output.stderr)
            .contains("first failure: tests/test_secrets.py::test_id[$DATABASE_URL]")
    );
}

#[test]
fn a_test_that_closes_every_descriptor_gets_no_event_in_its_file() {
    let repo = Repo::new("#- both tax.py\ndef rate(): return «1→2»");
    let test = "import os, unittest, tax\nclass T(unittest.TestCase):\n def test_a(self):\n  \
                os.closerange(3, 100); T.files = [open('../home/mine', 'a') for _ in range(20)]\n  \
                tax.rate()\n def test_b(self): tax.rate()";
    repo.write("test_daemon.py", test);
    let packet = verify(&repo, &["--", "python3", "-m", "unittest"]);
    assert_eq!(runs(&packet, &["class"]), ["T::test_a passed", "T::test_b passed"]);
    assert_eq!(repo.read("../home/mine"), "");
}

/// The process is this test's own. The old code signals it, and the new code does not.
#[test]
#[cfg(target_os = "linux")]
fn a_mixed_run_cannot_signal_or_see_a_process_outside() {
    let mut bystander = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let repo = Repo::new(&format!(
        "#- both stop.py\nimport os\ndef stop(pid): «os.kill(pid, 15)→pass»\n#- head test_stop.py\nimport stop\n\
         def test_stop(): stop.stop({})",
        bystander.id()
    ));
    let packet = verify(&repo, &[]);
    let has_ended = bystander.try_wait().unwrap().is_some();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    let logs = rows(&ran(&packet)["at_base"], &["log"]);
    assert!(!has_ended && repo.read(&logs[0]).contains("ProcessLookupError"));
}
