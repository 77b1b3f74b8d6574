//! Commands that leave nothing running behind them.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::error::{Context, Result};

pub const POLL: Duration = Duration::from_millis(5);

/// Time for fixtures to clean up after an interrupt.
pub const GRACE: Duration = Duration::from_millis(500);

/// A command in a process group of its own, which is ended whatever happens.
pub struct Process {
    child: Child,
    group: ProcessGroup,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let group = ProcessGroup::new()?;
        let child = command.process_group(group.id().as_raw_nonzero().get()).spawn()?;
        Ok(Self { child, group })
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok()?
    }

    pub fn wait(&mut self, most: Duration) {
        let asked = Instant::now();
        while self.status().is_none() && asked.elapsed() < most {
            std::thread::sleep(POLL);
        }
    }

    pub fn interrupt(&mut self) {
        self.group.signal(Signal::INT);
        self.wait(GRACE);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have left the group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Its leader waits on a pipe from caveat, and so ends the group even if caveat is killed.
struct ProcessGroup(Child);

impl ProcessGroup {
    fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "trap '' INT TERM HUP; read -r _; kill -s KILL 0"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id(), signal);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.0.wait();
    }
}

/// While this lives, a signal that would end caveat is only noted, until [`obey_interrupt`].
pub struct Interrupts(&'static Flags);

#[derive(Default)]
struct Flags {
    received: Arc<AtomicUsize>,
    acts_at_once: Arc<AtomicBool>,
}

static FLAGS: OnceLock<Flags> = OnceLock::new();

impl Interrupts {
    pub fn defer() -> Result<Self> {
        let is_first = FLAGS.get().is_none();
        let flags = FLAGS.get_or_init(Flags::default);
        flags.acts_at_once.store(false, Ordering::SeqCst);
        let signals = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|_| is_first);
        for signal in signals.filter(|signal| *signal != SIGHUP || !ignores_hang_ups()) {
            flag::register_conditional_default(signal, flags.acts_at_once.clone())
                .and_then(|_| flag::register_usize(signal, flags.received.clone(), signal as usize))
                .context("cannot listen for Ctrl-C")?;
        }
        Ok(Self(flags))
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        self.0.acts_at_once.store(true, Ordering::SeqCst);
    }
}

/// Lets a signal that was only noted end the process.
pub fn obey_interrupt() {
    if let Some(flags) = FLAGS.get().filter(|_| is_interrupted()) {
        let _ = low_level::emulate_default_handler(flags.received.load(Ordering::SeqCst) as i32);
    }
}

/// As under `nohup`. A child inherits that, and asking one takes no unsafe call.
fn ignores_hang_ups() -> bool {
    Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status().is_ok_and(|it| it.success())
}

pub fn is_interrupted() -> bool {
    FLAGS.get().is_some_and(|flags| flags.received.load(Ordering::SeqCst) != 0)
}

pub(super) fn cannot_run(program: &str, kind: io::ErrorKind) -> String {
    match kind {
        io::ErrorKind::NotFound => format!(
            "cannot run `{program}`: it is not on the PATH; give a runner after `--`, or as `verify.command`"
        ),
        kind => format!("cannot run `{program}`: {kind}"),
    }
}
