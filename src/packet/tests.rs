//! The tests that can see a change, and why.

use super::{Run, Side, Verification};
use crate::path::RepoPath;

record! {
    pub struct Tests {
        pub status: Status,
        /// What the selection does not replace.
        pub note: String,
        /// Test functions found in the repository.
        pub total: usize,
        /// Test functions that `selected` stands for.
        pub count: usize,
        /// Changes that cannot be followed, and so select a whole suite.
        pub escalations: Vec<Escalation>,
        /// The pytest projects that hold tests.
        pub projects: Vec<TestProject>,
        /// Tests that the change itself touches.
        pub edited: Vec<EditedTest>,
        /// Likeliest to fail first.
        pub selected: Vec<SelectedTest>,
        /// The steps that reasons share.
        pub steps: Vec<Step>,
        /// From `caveat verify` only.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub verification: Option<Verification>,
        /// From `caveat verify` only.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub runs: Vec<Run>,
    }
}

impl Tests {
    /// The steps from a selected test to the change.
    pub fn reason(&self, test: &SelectedTest) -> impl Iterator<Item = &Step> {
        let step = |id: usize| self.steps.get(id.checked_sub(1)?);
        // A packet that was edited may chain its steps in a circle.
        std::iter::successors(step(test.reason), move |last| step(last.next?))
            .take(self.steps.len())
    }

    /// The selected tests that pytest can be given in `folder`. A separate example is seldom
    /// installed, and one failed import would make pytest run nothing.
    pub fn runnable_in(&self, folder: &RepoPath) -> Vec<&SelectedTest> {
        let apart = self.projects.iter().filter(|it| it.separate && !folder.is_under(&it.root));
        let apart: Vec<_> = apart.map(|project| &project.root).collect();
        let below = self.selected.iter().filter(|test| test.id_in(folder).is_some());
        below.filter(|test| !apart.contains(&&test.project)).collect()
    }

    /// Whether picking tests saves too little to be worth it.
    pub fn is_most_of_the_suite(&self) -> bool {
        self.count.saturating_mul(4) >= self.total.saturating_mul(3) && self.count > 20
    }
}

vocabulary! {
    pub enum Status {
        /// No gap is known beyond the standing ones.
        Bounded,
        /// A gap bears on this change, so a test may be missing.
        Incomplete,
    }
}

record! {
    pub struct Escalation {
        pub path: RepoPath,
        /// Words that follow the path: "changes pytest's settings".
        pub reason: String,
    }
}

record! {
    pub struct TestProject {
        /// The folder to run pytest in; empty for the repository's root.
        pub root: RepoPath,
        pub total: usize,
        pub count: usize,
        /// An example that pytest leaves out when it is run in the project around it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub separate: bool,
    }
}

record! {
    pub struct EditedTest {
        pub id: String,
        pub change: TestChange,
        pub line: u32,
        #[serde(default, skip_serializing_if = "Side::is_current")]
        pub side: Side,
    }
}

vocabulary! {
    pub enum TestChange {
        Removed,
        /// It was not marked to be skipped, or to fail, at the base.
        Skipped,
        Edited,
        Added,
    }
}

record! {
    pub struct SelectedTest {
        /// A pytest id from the repository's root, or a file when all of it is selected.
        pub id: String,
        pub basis: Basis,
        /// The id of the first step of a shortest chain from the test to the change.
        pub reason: usize,
        /// The root of its project in `projects`, unless that is the repository's.
        #[serde(default, skip_serializing_if = "str::is_empty")]
        pub project: RepoPath,
    }
}

impl SelectedTest {
    /// Its id as seen from `folder`, if it lies below that.
    pub fn id_in(&self, folder: &str) -> Option<&str> {
        let rest = self.id.strip_prefix(folder)?;
        if folder.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    pub fn file(&self) -> &str {
        self.id.split_once("::").map_or(&self.id, |(file, _)| file)
    }
}

vocabulary! {
    pub enum Basis {
        /// Every step is in the code.
        Witnessed,
        /// Through a gap or a guess at dispatch.
        Possible,
        /// It ran the changed code when the suite was recorded.
        Observed,
    }
}

record! {
    pub struct Step {
        /// Its place in `steps`, counted from 1.
        pub id: usize,
        /// What the line does: "total calls Rate.apply".
        pub says: String,
        pub path: RepoPath,
        /// Absent when the step is a whole file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub line: Option<u32>,
        #[serde(default, skip_serializing_if = "Side::is_current")]
        pub side: Side,
        /// The step that is one nearer to the change. The change itself has none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub next: Option<usize>,
    }
}
