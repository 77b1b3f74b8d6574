//! One process of a runner, and the trials that it serves.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::confine::Cell;
use super::logs::Log;
use super::plan::PlanFolder;
use super::process::{self, GRACE, POLL, Process};
use super::report::{Event, Report};
use super::trial::{Limits, Timing};
use crate::error::{Context, Result};

/// The orders that `_caveat/forks.py` takes.
const RUN: &[u8] = b"r";
const STOP: &[u8] = b"s";
/// For a runner to drop the databases that it made.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(2);

pub struct Worker<'a> {
    /// The error says why it did not start.
    process: io::Result<Process>,
    /// The pipe that a process which may fork takes its orders from.
    orders: Option<File>,
    /// What it said while it collected, once it has begun to fork.
    collection: Option<Report>,
    has_ended: bool,
    pub folder: PlanFolder,
    pub log: Log<'a>,
    _cell: Option<Cell>,
}

pub enum Exit {
    Status(ExitStatus),
    NotStarted(io::ErrorKind),
    /// The time for the whole trial is over.
    TimedOut,
    /// One step took longer than this.
    Hung(Duration),
    Interrupted,
}

pub struct Attempt {
    pub report: Report,
    pub exit: Exit,
    pub timing: Timing,
    /// How long the last step had been going on.
    pub silence: Duration,
}

impl<'a> Worker<'a> {
    pub fn start(
        mut command: Command,
        folder: PlanFolder,
        log: Log<'a>,
        mut cell: Option<Cell>,
        may_fork: bool,
    ) -> Result<Self> {
        let orders = may_fork.then(|| {
            let path = folder.path().join("orders");
            // Not every Unix has the call that rustix offers for it.
            Command::new("mkfifo").arg(&path).status()?;
            OpenOptions::new().read(true).write(true).open(path)
        });
        let orders = orders.transpose().context("cannot make a pipe")?;
        command.stdin(cell.as_mut().and_then(Cell::input).unwrap_or_else(Stdio::null));
        command.stdout(log.stream()?).stderr(log.stream()?);
        let process = Process::spawn(&mut command);
        Ok(Self { process, orders, collection: None, has_ended: false, folder, log, _cell: cell })
    }

    pub fn can_serve_again(&self) -> bool {
        self.collection.is_some() && !self.has_ended
    }

    /// Runs the trial that was last added to the folder. `hear` is told of each event.
    pub fn attempt(
        &mut self,
        until: Instant,
        limits: Limits,
        mut hear: impl FnMut(&Event),
    ) -> Attempt {
        let began = Instant::now();
        let (mut report, mut timing) =
            (self.collection.clone().unwrap_or_default(), Timing::default());
        let mut last_step = began;
        self.order(RUN);
        let mut listen = |worker: &mut Self, report: &mut Report| {
            for event in worker.folder.events() {
                hear(&event);
                match event {
                    Event::Serving => worker.collection = Some(report.clone()),
                    Event::Began { .. } if timing.start.is_none() => {
                        timing.start = Some(began.elapsed());
                    }
                    _ if timing.start.is_some() => {
                        timing.longest_test = timing.longest_test.max(last_step.elapsed());
                    }
                    _ => {}
                }
                last_step = Instant::now();
                report.add(event);
            }
            last_step.elapsed()
        };
        let mut silence;
        let exit = loop {
            let status = self.process.as_mut().map_err(|it| it.kind()).map(Process::status);
            silence = listen(self, &mut report);
            let limit = if report.has_collected { limits.test } else { limits.start };
            self.has_ended = !matches!(status, Ok(None));
            match (status, report.fork_status) {
                (_, Some(raw)) => break Exit::Status(ExitStatus::from_raw(raw)),
                (Ok(Some(status)), None) => break Exit::Status(status),
                (Err(kind), None) => break Exit::NotStarted(kind),
                _ if process::is_interrupted() => break Exit::Interrupted,
                _ if Instant::now() >= until => break Exit::TimedOut,
                _ if limit.is_some_and(|limit| silence >= limit) => break Exit::Hung(silence),
                _ => std::thread::sleep(POLL),
            }
        };
        if matches!(exit, Exit::TimedOut | Exit::Hung(_) | Exit::Interrupted) {
            let asked = Instant::now();
            self.order(STOP);
            while self.can_serve_again() && report.fork_status.is_none() && asked.elapsed() < GRACE
            {
                std::thread::sleep(POLL);
                listen(self, &mut report);
            }
            if report.fork_status.is_none() {
                self.process.iter_mut().for_each(Process::interrupt);
                self.has_ended = true;
                listen(self, &mut report);
            }
        }
        Attempt { report, exit, timing: Timing { whole: began.elapsed(), ..timing }, silence }
    }

    fn order(&mut self, order: &[u8]) {
        if let Some(orders) = &mut self.orders {
            let _ = orders.write_all(order);
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        // The end of its orders tells it to leave.
        self.orders = None;
        if self.can_serve_again()
            && let Ok(process) = &mut self.process
        {
            process.wait(TIME_TO_CLEAN_UP);
        }
    }
}
