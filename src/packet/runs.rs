//! What `caveat verify` ran, and how it went.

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
        /// New tests that pass now and fail on the old code: the change's best evidence.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub new_tests_failing_at_base: Vec<String>,
        /// Tests that the change edited or deleted, whose old version passed and fails on the new
        /// code. They are the behaviour that changed, and no regression.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub old_tests_failing_now: Option<Vec<String>>,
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
    pub struct NotWorkedOut {
        pub check: Check,
        pub why: String,
    }
}

vocabulary! {
    /// Each stands for the field of that name.
    pub enum Check {
        LinesNotRun,
        NewTestsPassingAtBase,
        OldTestsFailingNow,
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
        /// Passes at the base, or is new, and fails now.
        Regression,
        /// Fails now, and there is no usable base to compare with.
        Unclassified,
        /// The runner did not start, or collected nothing.
        HarnessError,
        /// A time-out, a kill, or something missing on both sides.
        Environment,
        /// Differs between reruns on the same bytes.
        Nondeterministic,
        /// Fails at the base too.
        ExistingFailure,
        Skipped,
        Passed,
    }
}
