//! Why a command produced no report. Only the entry point turns this into text and an exit code.

use std::fmt::{self, Display};

/// Ends the reason of a gap that stands for a panic.
pub const BECAUSE_OF_A_BUG: &str = "because of a bug in caveat. Please report it to caveat's \
    maintainers, with this file and what a run with CAVEAT_LOG=1 prints";

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause, in lower case and without a full stop.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Wrong usage, settings or input.
    Input,
    /// The tree kept changing during capture.
    Unstable,
}

impl Failure {
    pub fn input(message: impl Display) -> Self {
        Self { kind: FailureKind::Input, message: message.to_string(), hint: None }
    }

    pub fn unstable(message: impl Display) -> Self {
        Self { kind: FailureKind::Unstable, ..Self::input(message) }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            FailureKind::Input => 2,
            FailureKind::Unstable => 3,
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// Says what was being done when a foreign error occurred.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Failure::input(format!("{doing}: {error}")))
    }
}
