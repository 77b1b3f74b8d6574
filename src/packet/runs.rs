//! What `caveat verify` ran, and how it went.

use super::{Difference, UncheckedLine, UntakenBranch};
use crate::path::RepoPath;

record! {
    #[derive(Default)]
    pub struct Verification {
        /// False if the tree changed while the tests ran.
        pub matches_state: bool,
        /// The inputs that came, went or changed meanwhile.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub moved: Vec<RepoPath>,
        /// The commands that ran the selected tests.
        pub focused: Vec<CommandRun>,
        /// The commands that ran failing tests again, on the same bytes.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub reruns: Vec<CommandRun>,
        /// The commands that ran tests in a copy of the base.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub at_base: Vec<CommandRun>,
        /// The project's own completion commands, run only with `--full`.
        pub gate: Vec<CommandRun>,
        /// Tests that failed in the full suite and that the selection left out: caveat's own miss.
        pub missed: Vec<String>,
        /// The changed lines of product code that no selected test executed. Like the lists below,
        /// it is empty only if it was worked out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub lines_not_run: Option<Vec<UnrunLines>>,
        /// New tests that pass on the old code too. Absent if no product code changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub new_tests_passing_at_base: Option<Vec<String>>,
        /// New tests that pass now and fail on the old code.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub new_tests_failing_at_base: Vec<String>,
        /// Those of them that fail there only for want of a name that the change adds.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub new_tests_needing_new_names: Vec<String>,
        /// New tests that failed an assertion when changed code was taken out.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub new_tests_catching_edits: Vec<String>,
        /// Tests whose old version, with its old fixtures and data, passed and fails on the new
        /// code. They are the behaviour that changed, and no regression.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub old_tests_failing_now: Option<Vec<String>>,
        /// Calls whose result differs between the sides, best first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub differences: Option<Vec<Difference>>,
        /// Changed lines that tests run, and without which they all still pass; best first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub lines_not_checked: Option<Vec<UncheckedLine>>,
        /// Changed conditions that the selected tests made go only one way.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub branches_not_taken: Option<Vec<UntakenBranch>>,
        /// The dependencies that the change moves, where the tests did not have what it asks for.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub wrong_versions: Vec<WrongVersion>,
        /// Tests that fail on both sides, where the base too ran on a dependency's new version.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub failing_on_new_dependencies: Vec<String>,
        /// The lists above that are missing, or may be short.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub not_worked_out: Vec<NotWorkedOut>,
    }
}

record! {
    pub struct UnrunLines {
        pub path: RepoPath,
        pub lines: Vec<u32>,
    }
}

record! {
    pub struct WrongVersion {
        pub package: String,
        /// The version or the specifier that the change asks for.
        pub required: String,
        /// What the tests ran on. Absent if it is not installed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub installed: Option<String>,
    }
}

record! {
    pub struct NotWorkedOut {
        pub check: Check,
        pub why: String,
        /// Whether most of it was worked out. Short views then leave this out.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub minor: bool,
    }
}

vocabulary! {
    /// Each stands for the field of that name.
    pub enum Check {
        LinesNotRun,
        NewTestsPassingAtBase,
        OldTestsFailingNow,
        Differences,
        LinesNotChecked,
        BranchesNotTaken,
    }
}

impl Check {
    pub fn question(self) -> &'static str {
        match self {
            Self::LinesNotRun => "which changed lines ran",
            Self::NewTestsPassingAtBase => "whether the new tests fail on the old code",
            Self::OldTestsFailingNow => "whether the old tests pass on the new code",
            Self::Differences => "which results differ",
            Self::LinesNotChecked => "which lines no test checks",
            Self::BranchesNotTaken => "which branches were taken",
        }
    }
}

record! {
    pub struct CommandRun {
        pub command: String,
        pub outcome: Outcome,
        /// Where its output is kept.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub log: Option<String>,
    }
}

vocabulary! {
    /// How a command ended. It says nothing about the change.
    pub enum Outcome {
        Succeeded,
        Failed,
        NotRun,
    }
}

record! {
    pub struct Run {
        pub id: String,
        pub class: RunClass,
        /// "fails differently at the base".
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub detail: Option<String>,
    }
}

vocabulary! {
    /// From the most to the least in need of attention.
    pub enum RunClass {
        /// Passes at the base, or is new, and now fails, crashes, hangs or is skipped unasked.
        Regression,
        /// Fails now, and the base cannot say whether it did before.
        Unclassified,
        /// The runner did not start, or collected nothing.
        HarnessError,
        /// The time for the run was over, or a module is missing on both sides.
        Environment,
        /// Differs between runs of the same tests, in the same order, on the same bytes.
        Nondeterministic,
        /// Fails at the base too, after the same tests.
        ExistingFailure,
        Skipped,
        Passed,
    }
}
