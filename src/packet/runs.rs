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
        /// The commands that ran failing tests at the base.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub at_base: Vec<CommandRun>,
        /// The project's own completion commands, run only with `--full`.
        pub gate: Vec<CommandRun>,
        /// Tests that failed in the full suite and that the selection left out: caveat's own miss.
        pub missed: Vec<String>,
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
