//! Says on stderr what is running, and the first failure as it happens.

use std::io::Write;
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

use super::report::Event;
use super::trial::{Tests, Trial};
use super::{Runtime, Secrets};
use crate::words::printable;

pub struct Progress<'a> {
    /// Drawn only on a terminal.
    bar: ProgressBar,
    secrets: &'a Secrets,
    awaits_failure: bool,
}

impl<'a> Progress<'a> {
    pub fn start(
        runtime: &Runtime<'a>,
        trial: &Trial<'_>,
        command: Option<&str>,
        log: &Path,
    ) -> Self {
        let mut progress =
            Self { bar: ProgressBar::hidden(), secrets: runtime.secrets, awaits_failure: false };
        let Some(says) = trial.says.filter(|_| !runtime.options.is_quiet) else { return progress };
        // The user's own runs name their command. A failure in any other may be meant.
        let is_own = matches!(trial.tests, Tests::All | Tests::Selected(..));
        let with = command.filter(|_| is_own).map(|it| format!(" with `{it}`")).unwrap_or_default();
        progress.say(&format!("running {says}{with} (log: {})", log.display()));
        let template = match trial.command {
            Some(_) => "{pos} tests, {elapsed}",
            None => "{bar:30} {pos}/{len} tests, {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        progress.bar = ProgressBar::new(0).with_style(style);
        progress.awaits_failure = is_own;
        progress
    }

    pub fn hear(&mut self, event: &Event) {
        let failure = match event {
            Event::Collected { ids, .. } => return self.bar.set_length(ids.len() as u64),
            Event::Began { .. } => return self.bar.inc(1),
            Event::Failed { id, faults } => faults.first().map(|fault| (id, fault)),
            Event::Unloaded { id, fault } => Some((id, fault)),
            _ => None,
        };
        if let Some((id, fault)) = failure.filter(|_| self.awaits_failure) {
            self.awaits_failure = false;
            self.say(&format!("first failure: {id}: {}", fault.quote()));
        }
    }

    fn say(&self, line: &str) {
        let line = self.secrets.redact(line);
        self.bar.suspend(|| drop(writeln!(std::io::stderr(), "caveat: {}", printable(&line))));
    }
}

impl Runtime<'_> {
    /// Says what `steps` trials are for, and gives a bar to count them on.
    pub fn counter(&self, says: &str, steps: usize) -> ProgressBar {
        if self.options.is_quiet || steps == 0 {
            return ProgressBar::hidden();
        }
        let _ = writeln!(std::io::stderr(), "caveat: running {says}");
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {elapsed}")
            .expect("the template is valid");
        ProgressBar::new(steps as u64)
            .with_style(style)
            .with_finish(indicatif::ProgressFinish::AndClear)
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
