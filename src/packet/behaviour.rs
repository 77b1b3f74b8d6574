//! What running both sides showed of a change: results that differ, and lines that no test checks.

use crate::path::RepoPath;
use crate::words::{code, count, without_parameters};

/// How many of a kind a short view holds.
pub const MOST_OF_A_KIND: usize = 3;

record! {
    pub struct Difference {
        pub path: RepoPath,
        /// In the changed function.
        pub line: u32,
        /// Dotted within its module.
        pub function: String,
        /// The call or the request, and then the part of its result that differs.
        pub call: String,
        /// The statements that a test needs in order to make a variation's call.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub imports: Vec<String>,
        /// A value, "raises KeyError('a')", "does not end", or "nothing" for a key that is absent.
        pub before: String,
        pub after: String,
        pub origin: DifferenceOrigin,
        /// The test that made the call, or the call that was varied.
        pub test: String,
        /// Whether the function is public, or the call is a request.
        pub public: bool,
    }
}

vocabulary! {
    pub enum DifferenceOrigin {
        /// The test passes on both sides, and so expects neither result.
        PassingTest,
        /// No test makes this call.
        Variation,
        /// The test fails on one side. It shows what the change is for, or a regression.
        FailingTest,
    }
}

record! {
    pub struct UncheckedLine {
        pub path: RepoPath,
        pub line: u32,
        /// Words that follow "none fails": "without `max_age=max_age`".
        pub edit: String,
        /// How many tests run the line.
        pub tests: usize,
    }
}

record! {
    pub struct UntakenBranch {
        pub path: RepoPath,
        /// Of the condition.
        pub line: u32,
        /// The line that the branch leads to; that of the `def` if it leaves the function.
        pub to: u32,
        /// The condition, cut short.
        pub source: String,
        /// What the condition never was.
        pub condition: bool,
    }
}

impl Difference {
    /// Whether no test tells the two results apart, and they are not one exception in other words,
    /// which the diff shows.
    pub fn is_news(&self) -> bool {
        let [before, after] =
            [&self.before, &self.after].map(|it| it.strip_prefix("raises ")?.split('(').next());
        self.origin != DifferenceOrigin::FailingTest && (before.is_none() || before != after)
    }

    /// "`total([])` gave `0`, and now raises `IndexError()`; no test makes this call".
    pub fn says(&self) -> String {
        let outcome =
            |text: &str, [gives, raises, hangs]: [&str; 3]| match text.strip_prefix("raises ") {
                Some(error) => format!("{raises} {}", code(error)),
                None if text == "does not end" => hangs.to_owned(),
                None if text == "nothing" => format!("{gives} nothing"),
                None => format!("{gives} {}", code(text)),
            };
        let before = outcome(&self.before, ["gave", "raised", "did not end"]);
        let after = match self.before == self.after {
            true => "differs in the part that is redacted".to_owned(),
            false => outcome(&self.after, ["gives", "raises", "does not end"]),
        };
        let test = code(without_parameters(&self.test).rsplit("::").next().unwrap_or_default());
        let seen = match self.origin {
            DifferenceOrigin::PassingTest => format!("{test} passes on both sides"),
            DifferenceOrigin::Variation => format!("a variation of a call in {test}"),
            DifferenceOrigin::FailingTest => format!("{test} tells the two apart"),
        };
        format!("{} {before}, and now {after}; {seen}", code(&self.call))
    }
}

impl UncheckedLine {
    pub fn says(&self) -> String {
        match self.tests {
            1 => format!("1 test runs this line, and it does not fail {}", self.edit),
            tests => {
                format!("{} run this line, and none fails {}", count(tests, "test"), self.edit)
            }
        }
    }
}

impl UntakenBranch {
    pub fn says(&self) -> String {
        format!("no test makes {} {}", code(&self.source), self.condition)
    }
}
