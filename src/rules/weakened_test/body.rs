//! What the body of a test or a helper checks, skips, mocks and names.

use ruff_python_ast::Expr;
use rustc_hash::FxHashSet;

use super::assertion::{Answer, Strength};
use crate::python::Ast;
use crate::rules::support::quoting::quoted;

/// The digest of rows that cannot be told apart.
pub const COMPUTED_ROWS: u64 = 0;

/// A piece of code, for a message.
#[derive(Clone, Debug)]
pub struct Quote {
    pub text: String,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Skip {
    pub quote: Quote,
    pub is_outright: bool,
    /// The digest of the one row that it marks.
    pub row: Option<u64>,
    /// The parts of its condition, each of which is enough to skip.
    pub reasons: Vec<(u64, String)>,
}

/// A case of `parametrize`, or a literal item that a loop goes through.
#[derive(Clone, Debug)]
pub struct Row {
    pub digest: u64,
    /// The digest of its first value, which it keeps when it moves to a test of another outcome.
    pub input: u64,
    pub quote: Quote,
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub quote: Quote,
    /// Digests of what is looked at, as it is written and with its variable put in.
    pub subjects: [u64; 2],
    /// What it is the length of, if it is one.
    pub length_of: Option<u64>,
    pub strength: Strength,
    pub expected: u64,
    pub tolerance: Option<f64>,
    pub answer: Option<Answer>,
    /// How many errors it accepts, if it expects one.
    pub errors: usize,
    /// What keeps it from failing the test.
    pub disabled_by: Option<Quote>,
    /// An `if` around it that looks at its own subject.
    pub only_if: Option<Quote>,
    /// What it is compared with, as written.
    pub expected_text: Option<String>,
    /// That is a literal, a constant such as `Status.GONE`, or an error.
    pub expects_value: bool,
    /// It demands that the subject is not that, or lacks it.
    pub is_negative: bool,
    pub words: Vec<String>,
    /// The words of what its variables were assigned.
    pub origins: Vec<String>,
    /// `except OSError: self.fail()`. Without the handler, the error fails the test by itself.
    pub restates_error: bool,
}

pub type CheckKey = (u64, Strength, u64, Option<u64>, bool);

impl Assertion {
    pub fn is_live(&self) -> bool {
        self.disabled_by.is_none() && self.strength > Strength::Nothing
    }

    pub fn is_about(&self, other: &Self) -> bool {
        self.subjects.iter().any(|it| other.subjects.contains(it))
    }

    /// `assert done` after `assert not done`: another expectation, and no weaker one.
    pub fn reverses(&self, was: &Self) -> bool {
        let is_opposite = matches!(
            was.answer.zip(self.answer),
            Some(
                (Answer::IsTrue(false), Answer::IsTrue(true))
                    | (Answer::IsNone(true), Answer::IsNone(false))
            )
        );
        is_opposite && self.is_about(was) && self.is_live()
    }

    /// The same for two checks that demand the same.
    pub fn key(&self) -> CheckKey {
        let tolerance = self.tolerance.map(f64::to_bits);
        (self.subjects[0], self.strength, self.expected, tolerance, self.only_if.is_some())
    }
}

#[derive(Clone, Debug, Default)]
pub struct TestBody {
    pub checks: Vec<Assertion>,
    pub skips: Vec<Skip>,
    /// How many `except` clauses it has.
    pub handlers: usize,
    pub rows: Vec<Row>,
    /// The last two names of each thing that is replaced by a mock.
    pub mocks: Vec<([String; 2], Quote)>,
    pub calls: FxHashSet<String>,
    pub names: FxHashSet<String>,
    /// Digests of the values whose attributes are read.
    pub opened: FxHashSet<u64>,
    /// Strings and numbers.
    pub literals: FxHashSet<String>,
    /// The strings that it has more than once.
    pub repeated: FxHashSet<String>,
}

impl TestBody {
    /// Whatever the circumstances. One that is expected to fail still runs.
    pub fn is_skipped(&self) -> bool {
        self.skips.iter().any(|it| it.is_outright && !it.quote.text.to_lowercase().contains("fail"))
    }

    pub fn has(&self, check: &Assertion) -> bool {
        self.checks.iter().any(|it| it.key() == check.key())
    }

    pub fn add_conditional_skip(&mut self, ast: &Ast, mark: &Expr) {
        let quote = Quote { text: quoted(ast.source(mark)), line: ast.line(mark) };
        if self.skips.iter().all(|it| it.quote.line != quote.line) {
            self.skips.push(Skip { quote, is_outright: false, row: None, reasons: Vec::new() });
        }
    }
}
