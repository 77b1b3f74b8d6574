//! Nothing outlives a run, however it ends.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// The test's child holds a pipe open for as long as it lives.
const HANGS: &str = "
import os, subprocess, tax
def test_hangs():
    tax.rate()
    with open(os.path.expanduser('~/pipe'), 'w') as pipe:
        subprocess.run(['sh', '-c', 'trap \"\" INT; echo; sleep 600'], stdout=pipe)
";

#[test]
fn a_signal_ends_the_whole_group_and_this_run_or_the_next_cleans_up() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = Repo::new(TAX);
        repo.write("tests/test_tax.py", HANGS);
        let (mut caveat, mut pipe) = start(&repo, &["caveat", "verify", "tax.py"]);
        kill_process(Pid::from_child(&caveat), signal).unwrap();
        assert_eq!(caveat.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0);

        let temporary = repo.scratch.path().join("tmp");
        if signal == Signal::KILL {
            assert_ne!(fs::read_dir(&temporary).unwrap().count(), 0);
            repo.caveat(&["verify", "tax.py", "--", "true"])
                .env("TMPDIR", &temporary)
                .ok()
                .unwrap();
        }
        assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
    }
}

#[test]
fn a_time_out_is_the_environments() {
    let repo = Repo::new(&format!("{TAX}#- both caveat.toml\nverify.timeout = 0.2"));
    assert_eq!(
        runs(&verify(&repo, &["--", "sleep", "600"]), &["class", "detail"]),
        ["test_rate environment the run timed out after 0.2 s"]
    );
}

/// Starts `command` with a private temporary folder, and gives the pipe once its test has begun.
fn start(repo: &Repo, command: &[&str]) -> (std::process::Child, File) {
    let [pipe, temporary] = ["home/pipe", "tmp"].map(|name| repo.scratch.path().join(name));
    fs::create_dir(&temporary).unwrap();
    assert!(repo.command("mkfifo").arg(&pipe).status().unwrap().success());
    let mut caveat = repo.command(command[0]);
    caveat.args(&command[1..]).env("TMPDIR", temporary);
    let caveat = caveat.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = File::open(pipe).unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    (caveat, pipe)
}

#[test]
fn a_hang_up_is_ignored_under_nohup() {
    let repo = Repo::new(TAX);
    let waits = "import os, time\ndef test_waits():\n open('../home/pipe', 'w').write('.')\n \
                 while not os.path.exists('../go'): time.sleep(0.01)";
    repo.write("tests/test_tax.py", waits);
    let (mut caveat, _) = start(&repo, &["nohup", "caveat", "verify", "tests"]);
    kill_process(Pid::from_child(&caveat), Signal::HUP).unwrap();
    repo.write("../go", "");
    assert!(caveat.wait().unwrap().success());
    assert_eq!(runs(&repo.json(&["show"]), &["class"]), ["test_waits passed"]);
}
