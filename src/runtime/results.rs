//! What came of a trial: an ending for each test, and what was watched.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::process::cannot_run;
use super::report::{Cause, Ending, Endings, Fault, Observed, Others};
use super::trial::{Tests, Timing, Trial};
use super::worker::{Attempt, Exit};
use crate::packet::CommandRun;

#[derive(Default)]
pub struct Results {
    pub endings: Endings,
    /// The tests that were to run, in the runner's order.
    pub order: Vec<String>,
    /// How many more the runner collected.
    pub left_out: usize,
    /// Why the trial was not made, or says nothing about its tree.
    pub void: Option<String>,
    /// The command exited with 0 and never reported, which it would do anywhere.
    pub is_mute: bool,
    /// Why some test did not run to its end.
    pub cut: Option<String>,
    pub observed: Observed,
    pub commands: Vec<CommandRun>,
    pub timing: Timing,
}

/// How an attempt was started, as far as that explains its end.
pub struct Circumstances<'a> {
    pub program: &'a str,
    /// Why the time was over, if it was.
    pub time_out: &'a str,
    /// Whether the time that ran out was the trial's own, and not a budget for many.
    pub own_limit: Option<Duration>,
    /// Whether all the tests ran in the runner's own process.
    pub is_serial: bool,
    pub last_words: &'a dyn Fn() -> String,
}

pub struct Aftermath {
    /// Why the runner ended, unless all went well.
    pub complaint: Option<String>,
    /// The tests that a crash or a hang kept from running.
    pub unreached: Vec<String>,
    /// The runner died while no test was known to run, as Django's parallel one does.
    pub died_between_tests: bool,
}

impl Results {
    /// The results of a trial that could not be made.
    pub fn void(tests: &[String], why: String) -> Self {
        let endings = tests.iter().map(|id| (id.clone(), Ending::NotStarted(why.clone())));
        Self { endings: endings.collect(), void: Some(why), ..Self::default() }
    }

    pub fn merge(&mut self, other: Self) {
        self.endings.extend(other.endings);
        self.order.extend(other.order);
        self.left_out += other.left_out;
        self.void = self.void.take().or(other.void);
        self.is_mute |= other.is_mute;
        self.cut = self.cut.take().or(other.cut);
        self.observed.merge(other.observed);
        self.commands.extend(other.commands);
        self.timing.add(other.timing);
    }

    pub(super) fn of(
        trial: &Trial<'_>,
        attempt: Attempt,
        around: &Circumstances<'_>,
    ) -> (Self, Aftermath) {
        let Attempt { mut report, exit, timing, silence } = attempt;
        let status = if let Exit::Status(status) = exit { Some(status) } else { None };
        let has_succeeded = status.is_some_and(|status| status.success());
        let is_unfinished = !report.has_collected || report.unreached().next().is_some();
        let why = match exit {
            Exit::Interrupted => "caveat was interrupted".to_owned(),
            Exit::TimedOut => around.time_out.to_owned(),
            Exit::Hung(time) => format!("it had not ended after {} s", time.as_secs()),
            Exit::Status(status)
                if report.running.is_empty() && is_unfinished && !has_succeeded =>
            {
                format!("{}: {}", ended(status), (around.last_words)())
            }
            Exit::Status(status) => ended(status),
            Exit::NotStarted(kind) => cannot_run(around.program, kind),
        };
        let why = report.refusal.clone().unwrap_or(why);

        let died_between_tests = status.is_some_and(|it| !it.success())
            && report.running.is_empty()
            && report.unreached().next().is_some();
        if died_between_tests && around.is_serial && !report.has_begun {
            // It died in the set-up of the first test's class or module.
            let first = report.unreached().next().cloned();
            report.running.extend(first);
        }
        let cause = match exit {
            Exit::Status(_) => Some(Cause::Crash),
            Exit::Hung(_) => Some(Cause::Hang),
            // Otherwise the time only happened to run out in this test.
            Exit::TimedOut if around.own_limit.is_some_and(|it| silence * 2 >= it) => {
                Some(Cause::Hang)
            }
            Exit::TimedOut | Exit::Interrupted | Exit::NotStarted(_) => None,
        };
        let has_victim = !report.running.is_empty();
        if let Some(cause) = cause {
            report.fail_running(&Fault { says: why.clone(), cause, ..Fault::default() });
        }

        let is_mute = has_succeeded && !report.has_started && report.is_empty();
        let unheard = match exit {
            _ if !report.collected.is_empty() => Ending::Absent,
            Exit::TimedOut | Exit::Hung(_) | Exit::Interrupted => Ending::Stopped(why.clone()),
            _ if is_mute => Ending::NotStarted(
                "the command gave no report: it must run pytest or unittest, and keep PYTHONPATH"
                    .into(),
            ),
            _ if !report.has_collected => Ending::NotStarted(why.clone()),
            _ if report.is_empty() && matches!(trial.tests, Tests::Selected(..)) => {
                Ending::NotStarted("the runner collected nothing".into())
            }
            _ => Ending::Absent,
        };
        let others = match trial.tests {
            Tests::All => Others::All,
            Tests::Selected(..) => Others::Unknown,
            Tests::Exactly(_) | Tests::After(..) => Others::None,
        };
        let can_go_on = died_between_tests || (has_victim && !matches!(exit, Exit::TimedOut));
        let aftermath = Aftermath {
            complaint: (!has_succeeded || has_victim).then(|| why.clone()),
            unreached: report.unreached().filter(|_| can_go_on).cloned().collect(),
            died_between_tests,
        };
        let cut = match &unheard {
            Ending::Stopped(why) | Ending::NotStarted(why) => Some(why.clone()),
            _ if has_victim || (is_unfinished && !can_go_on) || status.is_none() => {
                Some(why.clone())
            }
            _ => None,
        };
        let strayed = report.strayed.as_ref();
        let strayed =
            strayed.map(|file| format!("the run imported {file}, which is in another checkout"));
        let results = Self {
            endings: report.endings(trial.tests.named(), others, &why, &unheard),
            void: report.refusal.or(strayed),
            order: report.collected,
            left_out: report.left_out,
            observed: report.observed,
            commands: Vec::new(),
            is_mute,
            cut,
            timing,
        };
        (results, aftermath)
    }
}

fn ended(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => format!("the runner was killed by signal {signal}"),
        None => format!("the runner exited with {}", status.code().unwrap_or_default()),
    }
}
