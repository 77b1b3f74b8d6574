//! Keeps the work in a process of its own, so that neither a crash nor a hang reaches git,
//! whatever runs the hook.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::error::{Context, Failure, Result};

const POLL: Duration = Duration::from_millis(2);

/// Runs `worker`, and ends it once `budget` is spent.
pub fn supervise(worker: &mut Command, budget: Duration) -> Result<()> {
    let started = Instant::now();
    let mut worker = worker.spawn().context("cannot start the analysis")?;
    let status = loop {
        if let Some(status) = worker.try_wait().context("cannot wait for the analysis")? {
            break status;
        }
        if started.elapsed() >= budget {
            // It is not waited for: a process that is stuck on a dead mount cannot even die.
            let _ = worker.kill();
            let seconds = budget.as_secs_f64();
            return Err(Failure::input(format!("the time budget of {seconds} s is spent"))
                .hint("what was parsed is kept, so try again, or raise `hook.time-budget`"));
        }
        std::thread::sleep(POLL);
    };
    match status.signal() {
        _ if status.success() => Ok(()),
        Some(signal) => Err(Failure::input(format!("the analysis was ended by signal {signal}"))),
        None => Err(Failure::input(format!("the analysis crashed ({status})"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_reported_and_not_passed_on() {
        let run = |script| supervise(Command::new("sh").args(["-c", script]), Duration::MAX);
        assert_eq!(run("kill -KILL $$").unwrap_err().message, "the analysis was ended by signal 9");
        assert_eq!(run("exit 101").unwrap_err().message, "the analysis crashed (exit status: 101)");
    }
}
