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
fn a_signal_ends_the_whole_group_and_cleans_up() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = Repo::new(TAX);
        repo.write("tests/test_tax.py", HANGS);
        let [pipe, temporary] = ["home/pipe", "tmp"].map(|name| repo.scratch.path().join(name));
        fs::create_dir(&temporary).unwrap();
        assert!(repo.command("mkfifo").arg(&pipe).status().unwrap().success());
        let mut caveat = repo.command("caveat");
        caveat.args(["verify", "tax.py"]).env("TMPDIR", &temporary).stderr(Stdio::null());
        let mut caveat = caveat.spawn().unwrap();

        let mut pipe = File::open(pipe).unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&caveat), signal).unwrap();
        assert_eq!(caveat.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
        assert!(signal == Signal::KILL || fs::read_dir(temporary).unwrap().count() == 0);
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
