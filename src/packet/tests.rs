//! The tests that can see a change, and why.

use super::{Location, Run, Side, Verification};
use crate::path::RepoPath;
use crate::words::{count, some_of};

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
        /// The recorded run that the selection also rests on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub record: Option<RecordUse>,
        /// The pytest projects that hold tests.
        pub projects: Vec<TestProject>,
        /// Tests that the change itself touches.
        pub edited: Vec<EditedTest>,
        /// The changed functions of the product, less those for which analysis cannot tell.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub functions: Vec<TestedFunction>,
        /// When a whole suite is selected, the few tests that are nearest to the rest of the change.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub nearest: Vec<String>,
        /// The files that are likeliest to fail come first, each with its tests together.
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

    /// A sentence for when a record would help and there is none.
    pub fn record_hint(&self) -> Option<&'static str> {
        let would_help =
            self.record.is_none() && self.escalations.is_empty() && self.is_most_of_the_suite();
        would_help.then_some("`caveat record` would narrow this to the tests that run the change.")
    }
}

record! {
    pub struct TestedFunction {
        pub name: String,
        pub at: Location,
        /// The test functions that reach it with no guess on the way.
        pub tests: usize,
        /// Those of them that the change adds or edits.
        pub edited_tests: usize,
        /// The change adds a test, and none that it adds or edits can reach this, even by a guess.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub missed_by_new_tests: bool,
        /// The id of the nearest.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub nearest: Option<String>,
    }
}

record! {
    pub struct RecordUse {
        /// Names the record's bytes.
        pub hash: String,
        /// The commit that was checked out at the oldest recording.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub commit: Option<String>,
        /// Absent if that commit is not in the recent history of this state.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub commits_since: Option<usize>,
        /// The versions of Python that ran the tests. Another may take other paths.
        pub python: Vec<String>,
        /// Of `count`, the tests that ran the change.
        pub observed: usize,
        /// Of `total`, the tests that have no valid trace, which are selected as without it: those
        /// that are new, did not pass, or ran code that has changed since.
        pub unspoken: usize,
        /// Up to ten changed files that have outdated traces, the one that outdated most first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub outdated_by: Vec<RepoPath>,
        /// Files of dependencies or of the runner's settings that have changed since, and so
        /// outdate every older trace.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub environment_changed: Vec<RepoPath>,
    }
}

impl RecordUse {
    /// Words that follow "when recorded, ": "3 commits ago".
    pub fn age(&self) -> String {
        match (self.commits_since, &self.commit) {
            (Some(0), _) => "at this commit".to_owned(),
            (Some(commits), _) => format!("{} ago", count(commits, "commit")),
            (None, Some(commit)) => format!("at {commit:.8}"),
            (None, None) => "at no commit".to_owned(),
        }
    }

    /// A sentence on the tests that the record cannot leave out, if there are any.
    pub fn caution(&self) -> Option<String> {
        let changed = some_of(self.environment_changed.iter().chain(&self.outdated_by), 2);
        let why =
            if changed.is_empty() { changed } else { format!(", as it is older than {changed}") };
        let tests = count(self.unspoken, "test");
        (self.unspoken > 0).then(|| format!("The record has no valid trace of {tests}{why}."))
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
