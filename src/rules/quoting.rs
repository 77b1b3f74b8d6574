//! Reading and quoting pieces of code.

use std::fmt::Display;
use std::hash::BuildHasher;

use ruff_python_ast::Expr;
use ruff_python_ast::comparable::ComparableExpr;
use ruff_python_ast::helpers::map_callable;
use rustc_hash::FxBuildHasher;

use crate::python::Ast;
use crate::words::{shortened, some_of};

const MOST_QUOTED: usize = 70;

/// `skip` for `pytest.mark.skip`, called or not; empty for what has no name.
pub fn last_name(expr: &Expr) -> &str {
    bare_name(map_callable(expr))
}

/// `c` for `a.b.c`. Empty for a call, and for all else that is no dotted name.
pub fn bare_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(attribute) => attribute.attr.as_str(),
        _ => "",
    }
}

/// Whether a condition is written so that it never holds.
pub fn is_never(ast: &Ast, test: &Expr) -> bool {
    matches!(ast.source(test), "False" | "0")
}

/// The runs of letters, digits and underscores in `text`, some of which are empty.
pub fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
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

/// Like [`some_of`], with each name in backticks.
pub fn some_names(names: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    some_of(names.into_iter().map(|name| format!("`{name}`")), most)
}
