//! What pytest would make of the project: its tests, and the fixtures that each gets.

mod collect;
mod doctests;
mod edited;
mod fixtures;
mod outside;

pub use collect::{Body, CollectedFunctions, Collection, Test};
pub use doctests::{DoctestRun, doctest_runs};
pub use edited::{SKIPS, edited_tests};
pub use fixtures::{FixtureRequest, Fixtures, fixture_name};

/// Names in a test module that apply to all its tests.
pub const MODULE_HOOKS: [&str; 7] = [
    "setup_module",
    "teardown_module",
    "setUpModule",
    "tearDownModule",
    "setup_function",
    "teardown_function",
    "pytestmark",
];
