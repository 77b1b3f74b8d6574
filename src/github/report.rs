//! What a run has to say, in the sizes that GitHub takes.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::packet::Document;
use crate::render::{escape, markdown_within};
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
        Self { outcome: outcome.map(without_source_text), site, run }
    }

    /// Markdown of at most `budget` bytes.
    pub fn markdown(&self, budget: usize) -> String {
        let run = match (&self.site, self.run) {
            (Some(site), Some(run)) => format!("[the run]({site}/actions/runs/{run})"),
            _ => "the run".into(),
        };
        match &self.outcome {
            Ok(document) => {
                let rest = format!("The whole packet is an artifact of {run}, for `caveat show`.");
                let files = self.site.as_ref().map(|site| format!("{site}/blob"));
                markdown_within(document, budget, &rest, files.as_deref())
            }
            Err(failure) => {
                let why: String = one_line(failure).chars().take(MOST_REASON_CHARS).collect();
                let why = escape::sentence(&why);
                format!("### caveat · No report\n\nNothing was examined in {run}: {why}.\n")
            }
        }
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

/// A failed assertion quotes its source, as may an error. Only the packet keeps that.
fn without_source_text(Document { mut impact, .. }: Document) -> Document {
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
