//! What `--brief` keeps of the evidence. A list that it leaves out is absent, never empty.

use super::{Finding, Impact, SelectionRecord, Source};
use crate::path::RepoPath;

record! {
    pub struct Brief {
        pub schema: u32,
        /// What the whole packet has besides, and how to get it.
        pub left_out: String,
        /// The most serious ones.
        pub findings: Vec<Finding>,
        pub capture: Origin,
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
