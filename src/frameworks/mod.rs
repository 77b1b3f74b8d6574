//! What frameworks join by a key instead of a name: a URL, a command's words, a task's name.
//!
//! Each framework turns facts into the [records](records) of one [`Tables`], and one
//! [matcher](matcher) joins them. No code outside this folder knows a framework's name.

// Frameworks that use the rest of the records are being added.
#![allow(dead_code, unused_imports)]

mod codebase;
mod django;
mod key;
mod matcher;
mod records;
mod spelling;

pub use codebase::Codebase;
pub use key::{Hole, Key};
pub use matcher::{Answer, Matcher};
pub use records::*;
pub use spelling::Speller;

/// Each sees what those before it found.
#[rustfmt::skip]
const FRAMEWORKS: &[fn(&Codebase<'_, '_>, &mut Tables)] = &[
    django::find,
];

impl Tables {
    pub fn find(codebase: &Codebase<'_, '_>) -> Self {
        let mut tables = Self::default();
        FRAMEWORKS.iter().for_each(|find| find(codebase, &mut tables));
        tables
    }
}
