//! What a run has to say, in the sizes that GitHub takes.

use std::collections::BTreeSet;

use serde_json::json;

use crate::error::{Failure, Result};
use crate::packet::Document;
use crate::render::{self, escape, markdown_within};
use crate::words::{as_argument, one_line};

/// A step passes an output on in a variable, which Linux limits to 128 KiB.
const MOST_LIST_BYTES: usize = 100_000;
const MOST_REASON_CHARS: usize = 1000;

pub struct Report {
    /// The document, or why there is none.
    pub outcome: Result<Document>,
    site: Option<String>,
    /// The run that holds the packet.
    run: Option<u64>,
}

impl Report {
    pub fn new(outcome: Result<Document>, site: Option<String>, run: Option<u64>) -> Self {
        Self { outcome: outcome.map(for_publishing), site, run }
    }

    /// The job's summary, in at most `budget` bytes.
    pub fn summary(&self, budget: usize) -> String {
        let rest = format!("The whole packet is an artifact of {}, for `caveat show`.", self.run());
        let page = |document| markdown_within(document, budget, &rest, self.files().as_deref());
        self.outcome.as_ref().map_or_else(|failure| self.no_report(failure), page)
    }

    pub fn comment(&self) -> String {
        let rest = format!("The rest is in the summary of {}.", self.run());
        let document = self.outcome.as_ref().map_err(Clone::clone);
        let comment = document.and_then(|Document { verification_packet, impact }| {
            render::comment(&json!(verification_packet), impact, &rest, self.files().as_deref())
        });
        comment.unwrap_or_else(|failure| self.no_report(&failure))
    }

    fn no_report(&self, failure: &Failure) -> String {
        let why: String = one_line(failure).chars().take(MOST_REASON_CHARS).collect();
        format!(
            "### caveat · No report\n\nNothing was examined in {}: {}.\n",
            self.run(),
            escape::sentence(&why)
        )
    }

    fn run(&self) -> String {
        match (&self.site, self.run) {
            (Some(site), Some(run)) => format!("[the run]({site}/actions/runs/{run})"),
            _ => "the run".into(),
        }
    }

    fn files(&self) -> Option<String> {
        self.site.as_ref().map(|site| format!("{site}/blob"))
    }

    pub fn needs_attention(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|document| render::needs_attention(&document.impact))
    }

    pub fn tier(&self) -> Option<u8> {
        Some(self.outcome.as_ref().ok()?.impact.review.tier.in_force())
    }
}

/// pytest's arguments, one a line. A list that is too long is widened, never cut.
pub fn test_list(arguments: &[String]) -> String {
    list_within(arguments, MOST_LIST_BYTES)
}

fn list_within(arguments: &[String], most_bytes: usize) -> String {
    fn file(id: &str) -> &str {
        id.split_once("::").map_or(id, |(file, _)| file)
    }
    let list = |name: fn(&str) -> &str| {
        let mut seen = BTreeSet::new();
        let names = arguments.iter().map(|it| name(it)).filter(|name| seen.insert(*name));
        let lines: Vec<_> = names.map(as_argument).collect();
        Some(lines.join("\n")).filter(|list| list.len() <= most_bytes)
    };
    (list(|id| id))
        .or_else(|| list(file))
        .or_else(|| list(|id| file(id).rsplit_once('/').map_or(file(id), |it| it.0)))
        .unwrap_or_else(|| ".".into())
}

/// A failed assertion quotes its source, as may an error, and a log is gone with its runner. Only
/// the packet keeps those.
fn for_publishing(Document { mut impact, .. }: Document) -> Document {
    if let Some(ran) = &mut impact.tests.verification {
        let commands = [&mut ran.focused, &mut ran.reruns, &mut ran.at_base, &mut ran.gate];
        commands.into_iter().flatten().for_each(|command| command.log = None);
    }
    impact.tests.runs.iter_mut().for_each(|run| run.detail = None);
    let unknown = impact.tests.verification.iter_mut().flat_map(|it| &mut it.not_worked_out);
    unknown.for_each(|check| check.why = "the packet says why".into());
    Document::new(impact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_test_list_is_widened_to_files_then_folders_then_everything() {
        let tests = ["t/b.py::one", "-t/a.py", "t/b.py::two"].map(String::from);
        assert_eq!(
            [40, 20, 10, 2].map(|most| list_within(&tests, most)),
            ["t/b.py::one\n./-t/a.py\nt/b.py::two", "t/b.py\n./-t/a.py", "t\n./-t", "."]
        );
    }
}
