//! What a runner said, and what that means for each test that it was asked to run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use super::calls::{Called, Varied};
use crate::words::{shortened, split_id};

/// The longest part of an error's message that is quoted.
const MOST_QUOTED: usize = 160;

/// A line from `_caveat/events.py`.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    /// From `caveat confine`: the command was not started.
    Refused {
        why: String,
    },
    Started {
        environment: Option<PathBuf>,
    },
    /// The runner has collected, and runs each trial in a fork.
    Serving,
    /// The fork of a trial has ended.
    Ended {
        status: i32,
    },
    Collected {
        ids: Vec<String>,
        /// How many more there were, before the selection was applied.
        left_out: usize,
    },
    Began {
        id: String,
    },
    Passed {
        id: String,
        was_to_fail: bool,
    },
    Skipped {
        id: String,
        why: Option<String>,
    },
    Failed {
        id: String,
        faults: Vec<Fault>,
    },
    /// A folder, file or class whose tests could not be reached. The empty id is all of them.
    Unloaded {
        id: String,
        fault: Fault,
    },
    Strayed {
        file: String,
    },
    Borrowed {
        file: String,
    },
    Installed {
        package: String,
        #[serde(flatten)]
        installed: Installed,
    },
    Ran {
        test: String,
        lines: Vec<(usize, i64)>,
    },
    Called {
        test: String,
        #[serde(flatten)]
        called: Called,
    },
    Varied(Varied),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Installed {
    /// Absent if it is not installed.
    pub version: Option<String>,
    pub is_imported: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Fault {
    /// The exception and its message.
    pub says: String,
    /// The text of the project's innermost line in the traceback.
    pub line: String,
    /// A module from outside the project that could not be imported.
    pub missing: Option<String>,
    /// The subtest or the tear-down. Empty for the test itself.
    pub part: String,
    /// Whether an `OSError` led to it, as a file or a server that is out of reach does.
    pub is_of_system: bool,
    #[serde(skip)]
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    #[default]
    Exception,
    /// The interpreter ended.
    Crash,
    Hang,
}

impl Fault {
    /// Its first line, cut to fit in a list.
    pub fn quote(&self) -> String {
        shortened(self.says.lines().next().unwrap_or("failed"), MOST_QUOTED)
    }

    /// The exception's class.
    pub fn kind(&self) -> &str {
        self.says.split(':').next().unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub enum Ending {
    Passed,
    /// With its reason, unless the runner's settings leave it out.
    Skipped(Option<String>),
    /// At least one.
    Failed(Vec<Fault>),
    /// Importing or setting up its file or class failed.
    Unloaded(Fault),
    /// By a time-out, or by another test's crash.
    Stopped(String),
    NotStarted(String),
    /// The runner knows no such test.
    Absent,
}

impl Ending {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Unloaded(_) | Self::NotStarted(_))
    }

    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Passed)
    }

    /// The first one.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Failed(faults) => faults.first(),
            Self::Unloaded(fault) => Some(fault),
            Self::Passed
            | Self::Skipped(_)
            | Self::Stopped(_)
            | Self::NotStarted(_)
            | Self::Absent => None,
        }
    }
}

/// The tests that a run is about besides the wanted ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Others {
    None,
    /// Those that analysis does not know, and so whatever fails to load.
    Unknown,
    All,
}

pub type Endings = BTreeMap<String, Ending>;

/// What was seen of a run besides how its tests ended.
#[derive(Clone, Default)]
pub struct Observed {
    /// The modules that a copy had from the working tree, where git ignores them.
    pub borrowed: BTreeSet<String>,
    /// The tests that passed, though they are marked as expected to fail.
    pub lucky: BTreeSet<String>,
    pub installed: BTreeMap<String, Installed>,
    /// By a watched file's number and a line: the tests that ran it. The empty id is what ran
    /// outside every test, and a negative line is an `if` whose body was skipped.
    pub ran: BTreeMap<(usize, i64), BTreeSet<String>>,
    /// By test.
    pub called: BTreeMap<String, Called>,
    pub varied: Vec<Varied>,
}

impl Observed {
    pub fn merge(&mut self, other: Self) {
        self.borrowed.extend(other.borrowed);
        self.lucky.extend(other.lucky);
        other.installed.into_iter().for_each(|(package, it)| self.install(package, it));
        other.ran.into_iter().for_each(|(at, tests)| self.ran.entry(at).or_default().extend(tests));
        self.called.extend(other.called);
        self.varied.extend(other.varied);
    }

    /// A package counts as imported if any process imported it.
    fn install(&mut self, package: String, installed: Installed) {
        let known = self.installed.entry(package).or_insert_with(|| installed.clone());
        known.is_imported |= installed.is_imported;
    }
}

#[derive(Clone, Default)]
pub struct Report {
    /// Why the command was not started.
    pub refusal: Option<String>,
    pub has_started: bool,
    pub has_collected: bool,
    pub left_out: usize,
    /// As `waitpid` gave it, once the trial's fork has ended.
    pub fork_status: Option<i32>,
    /// The virtual environment that the runner was in.
    pub environment: Option<PathBuf>,
    /// A module that was imported from another checkout.
    pub strayed: Option<String>,
    pub observed: Observed,
    /// In the runner's order.
    pub collected: Vec<String>,
    /// Whether any test has.
    pub has_begun: bool,
    /// The tests that began and have not ended.
    pub running: BTreeSet<String>,
    ended: Endings,
    /// Folders, files and classes that failed or were skipped as a whole.
    groups: Endings,
}

impl Report {
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Refused { why } => self.refusal = Some(why),
            Event::Started { environment } => {
                (self.has_started, self.environment) = (true, environment);
            }
            Event::Serving => {}
            Event::Ended { status } => self.fork_status = Some(status),
            Event::Collected { ids, left_out } => {
                (self.has_collected, self.left_out) = (true, left_out.max(self.left_out));
                // Each of xdist's workers collects them all.
                let known = BTreeSet::from_iter(&self.collected);
                let new = Vec::from_iter(ids.into_iter().filter(|id| !known.contains(id)));
                self.collected.extend(new);
            }
            Event::Began { id } => {
                self.has_begun = true;
                self.running.insert(id);
            }
            Event::Passed { id, was_to_fail } => {
                self.observed.lucky.extend(was_to_fail.then(|| id.clone()));
                self.end(id, Ending::Passed);
            }
            Event::Failed { id, faults } => self.end(id, Ending::Failed(faults)),
            Event::Skipped { id, why } if self.running.contains(&id) => {
                self.end(id, Ending::Skipped(why))
            }
            Event::Skipped { id, why } => _ = self.groups.insert(id, Ending::Skipped(why)),
            Event::Unloaded { id, fault } => _ = self.groups.insert(id, Ending::Unloaded(fault)),
            Event::Strayed { file } => self.strayed = Some(file),
            Event::Borrowed { file } => _ = self.observed.borrowed.insert(file),
            Event::Installed { package, installed } => self.observed.install(package, installed),
            Event::Called { test, called } => _ = self.observed.called.insert(test, called),
            Event::Varied(varied) => self.observed.varied.push(varied),
            Event::Ran { test, lines } => {
                lines.into_iter().for_each(|at| {
                    _ = self.observed.ran.entry(at).or_default().insert(test.clone())
                });
            }
        }
    }

    /// Ends the tests that the runner did not live to report.
    pub fn fail_running(&mut self, fault: &Fault) {
        for id in std::mem::take(&mut self.running) {
            self.end(id, Ending::Failed(vec![fault.clone()]));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.collected.is_empty() && self.groups.is_empty() && self.left_out == 0
    }

    /// The collected tests that never began.
    pub fn unreached(&self) -> impl Iterator<Item = &String> {
        self.collected.iter().filter(|id| {
            !self.ended.contains_key(*id) && !self.running.contains(*id) && self.group(id).is_none()
        })
    }

    /// An ending for each of `wanted`, or for the tests in it. `cut` says why a test that was
    /// collected has none of its own, and `unheard` stands for one that was not even collected.
    pub fn endings(
        &self,
        wanted: &[String],
        others: Others,
        cut: &str,
        unheard: &Ending,
    ) -> Endings {
        let mut endings = self.ended.clone();
        let mut explained = BTreeSet::new();
        let mut settle = |endings: &mut Endings, id: &String, otherwise: Ending| {
            let group = self.group(id);
            explained.extend(group.map(|(group, _)| group));
            endings.insert(id.clone(), group.map_or(otherwise, |(_, ending)| ending.clone()));
        };
        for id in self.collected.iter().filter(|id| !self.ended.contains_key(*id)) {
            let when = if self.running.contains(id) { "" } else { "not reached: " };
            settle(&mut endings, id, Ending::Stopped(format!("{when}{cut}")));
        }
        for id in wanted {
            if within(&endings, id).next().is_none() {
                let is_split = within(&self.groups, id).any(|(group, _)| group != id);
                if !is_split {
                    settle(&mut endings, id, unheard.clone());
                }
            }
        }
        // What is left is a class in a wanted file, or a tear-down that failed after its tests.
        let asked: BTreeSet<&str> = wanted.iter().map(String::as_str).collect();
        for (group, ending) in self.groups.iter().filter(|(id, _)| !explained.contains(id)) {
            if others == Others::All
                || around(group).any(|id| asked.contains(id))
                || (matches!(ending, Ending::Unloaded(_))
                    && (others == Others::Unknown || within(&endings, group).next().is_some()))
            {
                endings.entry(group.clone()).or_insert_with(|| ending.clone());
            }
        }
        endings
    }

    fn group(&self, id: &str) -> Option<(&String, &Ending)> {
        around(id).find_map(|group| self.groups.get_key_value(group))
    }

    fn end(&mut self, id: String, ending: Ending) {
        self.running.remove(&id);
        if !matches!(self.ended.get(&id), Some(Ending::Failed(_))) {
            self.ended.insert(id, ending);
        }
    }
}

/// `id` itself, then its function, class, file and folders, and last the empty id.
pub fn around(id: &str) -> impl Iterator<Item = &str> {
    let file_end = split_id(id).0.len();
    let name_end = id[file_end..].find('[').map_or(id.len(), |at| file_end + at);
    let names = id[..name_end].rmatch_indices("::").chain(id[..file_end].rmatch_indices('/'));
    [id.len(), name_end].into_iter().chain(names.map(|(at, _)| at)).chain([0]).map(|end| &id[..end])
}

/// The endings of `id` and of the tests in it.
pub fn within<'a>(
    endings: &'a Endings,
    id: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Ending)> {
    let from = (std::ops::Bound::Included(id), std::ops::Bound::Unbounded);
    let alike = endings.range::<str, _>(from).take_while(move |(it, _)| it.starts_with(id));
    alike.filter(move |(it, _)| around(it).any(|group| group == id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_may_hold_what_separates_the_parts_of_an_id() {
        let mut groups: Vec<_> = around("a/[b].py::C::t[x::y/z]").collect();
        groups.remove(0);
        assert_eq!(groups, ["a/[b].py::C::t", "a/[b].py::C", "a/[b].py", "a", ""]);
    }
}
