//! Reading and quoting pieces of code.

use std::hash::BuildHasher;

use ruff_python_ast::Expr;
use ruff_python_ast::comparable::ComparableExpr;
use ruff_python_ast::helpers::map_callable;
use rustc_hash::FxBuildHasher;

use crate::python::{Ast, bare_name};
use crate::words::shortened;

const MOST_QUOTED: usize = 70;

/// `skip` for `pytest.mark.skip`, called or not; empty for what has no name.
pub fn last_name(expr: &Expr) -> &str {
    bare_name(map_callable(expr))
}

/// Whether a condition is written so that it never holds.
pub fn is_never(ast: &Ast, test: &Expr) -> bool {
    matches!(ast.source(test), "False" | "0")
}

/// The same for two expressions that differ only in layout and quotes.
pub fn digest(expr: &Expr) -> u64 {
    FxBuildHasher.hash_one(ComparableExpr::from(expr))
}

/// Code on one short line, in backticks.
pub fn quoted(source: &str) -> String {
    let words = source.split_whitespace().take(MOST_QUOTED).collect::<Vec<_>>().join(" ");
    format!("`{}`", shortened(&words.replace("( ", "(").replace('`', "'"), MOST_QUOTED))
}
