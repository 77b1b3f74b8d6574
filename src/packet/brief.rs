//! What `--brief` keeps of the evidence. A list that it leaves out is absent, never empty.

use super::{Finding, Impact, RunClass, SelectionRecord, Source, digest};
use crate::path::RepoPath;
use crate::words::{count, some_names, without_parameters};

record! {
    pub struct Brief {
        pub schema: u32,
        /// What the whole packet has besides, and how to get it.
        pub left_out: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub regressions: Option<Regressions>,
        /// The most serious ones.
        pub findings: Vec<Finding>,
        pub capture: Origin,
    }
}

record! {
    /// The tests that fail now and not at the base.
    pub struct Regressions {
        pub count: usize,
        /// The first of them. An id that was cut ends in an ellipsis.
        pub tests: Vec<String>,
    }
}

impl Regressions {
    /// How many tests a sentence names.
    pub const NAMED: usize = 3;

    pub fn of(impact: &Impact) -> Option<Self> {
        let tests: Vec<String> = impact.regressions().map(str::to_owned).collect();
        (!tests.is_empty()).then_some(Self { count: tests.len(), tests })
    }

    /// "5 tests failed now, but not at the base (`a`, `b`, `c` and 2 more)."
    pub fn sentence(&self) -> String {
        let named = &self.tests[..self.tests.len().min(Self::NAMED)];
        let rest = match self.count.saturating_sub(named.len()) {
            0 => String::new(),
            rest => format!(" and {rest} more"),
        };
        let has_cases = self.tests.iter().any(|id| without_parameters(id) != id);
        let tests = count(self.count, if has_cases { "case" } else { "test" });
        let says = digest::class_means(RunClass::Regression);
        format!("{tests} {says} ({}{rest}).", some_names(named, Self::NAMED))
    }
}

record! {
    /// What it takes to capture a packet's state again.
    pub struct Origin {
        pub state_id: String,
        pub source: Source,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub commit: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub branch: Option<String>,
        pub selection: SelectionRecord,
        /// The selected paths that bear on the state. Absent if they do not fit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub paths: Option<Vec<RepoPath>>,
    }
}

impl Origin {
    pub fn of(Impact { capture, changes, .. }: &Impact) -> Self {
        Self {
            state_id: capture.state_id.clone(),
            source: capture.source,
            commit: capture.commit.clone(),
            branch: capture.branch.clone(),
            selection: capture.selection.clone(),
            paths: Some(changes.iter().map(|change| change.path.clone()).collect()),
        }
    }
}
