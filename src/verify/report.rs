//! What a runner said, and what that means for each test that it was asked to run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use crate::words::split_id;

/// A line from `caveat_report.emit`.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum RunnerEvent {
    Started {
        environment: Option<PathBuf>,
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
    },
    Skipped {
        id: String,
    },
    Failed {
        id: String,
        fault: Raised,
    },
    /// A folder, file or class whose tests could not be reached. The empty id is all of them.
    Unloaded {
        id: String,
        fault: Raised,
    },
    Strayed {
        file: String,
    },
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Raised {
    /// The exception and its message.
    pub says: String,
    /// The text of the project's innermost line in the traceback.
    pub line: String,
    /// A module from outside the project that could not be imported.
    pub missing: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Ending {
    Passed,
    Skipped,
    Failed(Raised),
    /// Importing or setting up its file or class failed.
    Unloaded(Raised),
    /// By a time-out or a kill.
    Stopped(String),
    NotStarted(String),
    /// The runner knows no such test.
    Absent,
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

#[derive(Default)]
pub struct RunReport {
    pub has_started: bool,
    pub has_collected: bool,
    has_left_out: bool,
    /// The virtual environment that the runner was in.
    pub environment: Option<PathBuf>,
    /// A module that was imported from another checkout.
    pub strayed: Option<String>,
    pub collected: BTreeSet<String>,
    /// The tests that began and have not ended.
    pub running: BTreeSet<String>,
    pub ended: Endings,
    /// Folders, files and classes that failed or were skipped as a whole.
    groups: Endings,
}

impl RunReport {
    pub fn add(&mut self, event: RunnerEvent) {
        match event {
            RunnerEvent::Started { environment } => {
                (self.has_started, self.environment) = (true, environment);
            }
            RunnerEvent::Collected { ids, left_out } => {
                self.has_left_out |= left_out > 0;
                self.has_collected = true;
                self.collected.extend(ids);
            }
            RunnerEvent::Began { id } => _ = self.running.insert(id),
            RunnerEvent::Passed { id } => self.end(id, Ending::Passed),
            RunnerEvent::Failed { id, fault } => self.end(id, Ending::Failed(fault)),
            RunnerEvent::Skipped { id } if self.running.contains(&id) => {
                self.end(id, Ending::Skipped)
            }
            RunnerEvent::Skipped { id } => _ = self.groups.insert(id, Ending::Skipped),
            RunnerEvent::Unloaded { id, fault } => {
                _ = self.groups.insert(id, Ending::Unloaded(fault))
            }
            RunnerEvent::Strayed { file } => self.strayed = Some(file),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.collected.is_empty() && self.groups.is_empty() && !self.has_left_out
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
