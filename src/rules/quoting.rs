//! Reading and quoting pieces of a syntax tree, for the rules about proof.

use std::hash::BuildHasher;

use ruff_python_ast::Expr;
use ruff_python_ast::comparable::ComparableExpr;
use ruff_python_ast::helpers::map_callable;
use rustc_hash::FxBuildHasher;

use crate::words::shortened;

const MOST_QUOTED: usize = 70;

/// `skip` for `pytest.mark.skip`, called or not; empty for what has no name.
pub fn last_name(expr: &Expr) -> &str {
    match map_callable(expr) {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(attribute) => attribute.attr.as_str(),
        _ => "",
    }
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
