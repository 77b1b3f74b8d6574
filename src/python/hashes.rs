//! The evidence that an edit touched only comments and layout: the syntax tree is the same.

use std::hash::{Hash, Hasher};

use ruff_python_ast::comparable::ComparableStmt;
use ruff_python_ast::visitor::transformer::{Transformer, walk_stmt};
use ruff_python_ast::{Stmt, Suite};

/// Hashes of a module's syntax tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeHashes {
    pub whole: u64,
    /// Without docstrings.
    pub code: u64,
    /// Also whatever the order of the statements outside functions, and of imported names.
    pub unordered: u64,
}

impl TreeHashes {
    pub(super) fn of(mut module: Suite) -> Self {
        let whole = hash(&module);
        Undocumenter.strip(&mut module);
        Undocumenter.visit_body(&mut module);
        let code = hash(&module);
        sort(&mut module);
        Self { whole, code, unordered: hash(&module) }
    }
}

fn sort(body: &mut [Stmt]) {
    for statement in body.iter_mut() {
        match statement {
            Stmt::ClassDef(class) => sort(&mut class.body),
            Stmt::ImportFrom(import) => import.names.sort_by(|a, b| a.name.id.cmp(&b.name.id)),
            _ => {}
        }
    }
    body.sort_by_cached_key(|it| hash(std::slice::from_ref(it)));
}

fn hash(body: &[Stmt]) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    body.iter().for_each(|statement| ComparableStmt::from(statement).hash(&mut hasher));
    hasher.finish()
}

struct Undocumenter;

impl Undocumenter {
    /// A docstring may take the place of a `pass`, and one may follow an attribute.
    fn strip(&self, body: &mut Suite) {
        body.retain(|it| !it.as_expr_stmt().is_some_and(|it| it.value.is_string_literal_expr()));
        if let [Stmt::Pass(_)] = body[..] {
            body.clear();
        }
    }
}

impl Transformer for Undocumenter {
    fn visit_stmt(&self, statement: &mut Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.strip(&mut function.body),
            Stmt::ClassDef(class) => self.strip(&mut class.body),
            _ => {}
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&self, _: &mut ruff_python_ast::Expr) {}
}
