//! Comparing and quoting pieces of code.

use std::hash::BuildHasher;

use ruff_python_ast::Expr;
use ruff_python_ast::comparable::ComparableExpr;
use rustc_hash::FxBuildHasher;

use crate::words::{code, shortened};

const MOST_QUOTED: usize = 70;

/// The same for two expressions that differ only in layout and quotes.
pub fn digest(expr: &Expr) -> u64 {
    FxBuildHasher.hash_one(ComparableExpr::from(expr))
}

/// Code on one short line, in backticks.
pub fn quoted(source: &str) -> String {
    let words = source.split_whitespace().take(MOST_QUOTED).collect::<Vec<_>>().join(" ");
    code(&shortened(&words.replace("( ", "("), MOST_QUOTED))
}
