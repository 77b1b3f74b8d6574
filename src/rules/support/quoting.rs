//! Comparing and quoting pieces of code.

use std::hash::BuildHasher;

use ruff_python_ast::Expr;
use ruff_python_ast::comparable::ComparableExpr;
use rustc_hash::FxBuildHasher;

use crate::python;
use crate::words::{code, shortened};

const MOST_QUOTED: usize = 70;

/// The same for two expressions that differ only in layout and quotes.
pub fn digest(expr: &Expr) -> u64 {
    FxBuildHasher.hash_one(ComparableExpr::from(expr))
}

/// Code on one short line, in backticks, without the comments between its lines.
pub fn quoted(source: &str) -> String {
    let mut source = source.to_owned();
    if source.contains('\n') && source.contains('#') {
        let comments = python::comments(&source).into_iter();
        source = comments.fold(source.clone(), |code, (_, it)| code.replacen(it, "", 1));
    }
    let words = source.split_whitespace().take(MOST_QUOTED).collect::<Vec<_>>().join(" ");
    code(&shortened(&words.replace("( ", "("), MOST_QUOTED))
}
