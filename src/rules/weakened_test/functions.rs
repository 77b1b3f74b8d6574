//! The functions of a file of test code, each with the marks that apply to it.

use std::hash::BuildHasher;

use ruff_python_ast::comparable::ComparableStmt;
use ruff_python_ast::helpers::body_without_leading_docstring;
use ruff_python_ast::{Expr, Stmt, StmtClassDef, StmtFunctionDef};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::TestBody;
use super::reader::Constants;
use super::skips::NamedSkips;
use crate::evidence::Evidence;
use crate::impact::pytest::CollectedFunctions;
use crate::packet::Side;
use crate::path::RepoPath;
use crate::python::{Ast, is_never, last_name};

pub struct TestFunction<'a> {
    pub path: &'a RepoPath,
    /// With its classes: `TestCart.test_total`.
    pub id: String,
    pub name: String,
    pub line: u32,
    /// Of its statements.
    pub digest: u64,
    pub body: TestBody,
    /// It is a fixture that every test around it gets.
    pub is_autouse: bool,
    /// Why the runner leaves it out, in words that follow "as". Absent for a test.
    pub left_out: Option<String>,
}

/// Absent if the file is not there on that side, or is not valid.
pub fn functions<'a>(
    evidence: &Evidence<'_>,
    path: &'a RepoPath,
    side: Side,
    skips: &NamedSkips<'_>,
) -> Option<Vec<TestFunction<'a>>> {
    let (ast, graph, tests) = match side {
        Side::Base => (evidence.sources.old_ast(path)?, evidence.base(), evidence.base_tests()),
        Side::Current => (evidence.sources.ast(path)?, evidence.graph, evidence.tests),
    };
    let collected = CollectedFunctions::new(graph, tests, graph.file_at(path)?);
    let (ast, constants) = (&ast, Constants::default());
    let mut reader = FunctionReader { collected, path, ast, skips, constants, found: Vec::new() };
    reader.block(ast.body(), &Around::default());
    Some(reader.found)
}

struct FunctionReader<'a, 'f> {
    collected: CollectedFunctions<'f, 'f>,
    path: &'a RepoPath,
    ast: &'f Ast,
    skips: &'f NamedSkips<'f>,
    constants: Constants<'f>,
    found: Vec<TestFunction<'a>>,
}

/// What a module and its classes say of the functions in them.
#[derive(Clone, Default)]
struct Around {
    prefix: String,
    marks: TestBody,
    /// It stands under `if False`.
    is_dead: bool,
}

impl<'f> FunctionReader<'_, 'f> {
    fn block(&mut self, body: &'f [Stmt], around: &Around) {
        let around = self.with_marks(body, around);
        let mut defined: FxHashMap<&str, std::ops::Range<usize>> = FxHashMap::default();
        for statement in body {
            let start = self.found.len();
            let name = match statement {
                Stmt::FunctionDef(function) => {
                    self.function(function, &around);
                    function.name.as_str()
                }
                Stmt::ClassDef(class) => {
                    self.class(class, &around);
                    class.name.as_str()
                }
                Stmt::If(branch) => {
                    let others =
                        branch.elif_else_clauses.iter().map(|it| (it.test.as_ref(), &it.body));
                    let first = (Some(&*branch.test), &branch.body);
                    for (test, body) in [first].into_iter().chain(others) {
                        let is_dead =
                            around.is_dead || test.is_some_and(|it| is_never(self.ast, it));
                        self.block(body, &Around { is_dead, ..around.clone() });
                    }
                    continue;
                }
                Stmt::Try(attempt) => {
                    self.block(&attempt.body, &around);
                    self.block(&attempt.orelse, &around);
                    continue;
                }
                _ => continue,
            };
            for hidden in defined.insert(name, start..self.found.len()).into_iter().flatten() {
                let why =
                    format!("a second `{name}` at line {} hides it", self.ast.line(statement));
                self.found[hidden].left_out = Some(why);
            }
        }
    }

    fn with_marks(&mut self, body: &'f [Stmt], around: &Around) -> Around {
        let mut around = around.clone();
        for statement in body {
            match statement {
                _ if let Some((name, value)) = assignment(statement) => match name {
                    "pytestmark" => self.mark(value, &mut around),
                    name => drop(self.constants.insert(name, value)),
                },
                Stmt::Expr(call) => self.mark(&call.value, &mut around),
                Stmt::Raise(raise) => raise.exc.iter().for_each(|it| self.mark(it, &mut around)),
                // A skip in the set-up skips every test.
                Stmt::FunctionDef(it) if it.name.to_lowercase().starts_with("setup") => {
                    around.marks.skips.extend(TestBody::of(self.ast, it, &self.constants).skips);
                }
                _ => {}
            }
        }
        around
    }

    fn mark(&self, mark: &'f Expr, around: &mut Around) {
        let mut body = TestBody::of_mark(self.ast, mark, &self.constants);
        let marks = mark.as_list_expr().map_or(std::slice::from_ref(mark), |it| &it.elts);
        self.add_named_skips(marks.iter(), &mut body);
        around.marks.skips.extend(body.skips);
        around.marks.mocks.extend(body.mocks);
    }

    fn add_named_skips(&self, marks: impl Iterator<Item = &'f Expr>, body: &mut TestBody) {
        let skips = marks.filter(|it| self.skips.contains(last_name(it)));
        skips.for_each(|it| body.add_conditional_skip(self.ast, it));
    }

    fn class(&mut self, class: &'f StmtClassDef, around: &Around) {
        let name = class.name.as_str();
        let mut around = Around { prefix: format!("{}{name}.", around.prefix), ..around.clone() };
        class.decorator_list.iter().for_each(|it| self.mark(&it.expression, &mut around));
        self.block(&class.body, &around);
    }

    fn function(&mut self, function: &'f StmtFunctionDef, around: &Around) {
        let name = function.name.as_str();
        let mut body = TestBody::of(self.ast, function, &self.constants);
        self.add_named_skips(function.decorator_list.iter().map(|it| &it.expression), &mut body);
        body.skips.extend(around.marks.skips.iter().cloned());
        body.mocks.extend(around.marks.mocks.iter().cloned());
        body.names.extend(function.parameters.iter().map(|it| it.name().to_string()));
        let statements: Vec<ComparableStmt<'_>> =
            body_without_leading_docstring(&function.body).iter().map(Into::into).collect();
        let fixture =
            function.decorator_list.iter().find(|it| last_name(&it.expression) == "fixture");
        let id = format!("{}{name}", around.prefix);
        let left_out = match around.is_dead {
            true => Some("it stands under `if False`".to_owned()),
            false => self.collected.why_not(&id),
        };
        self.found.push(TestFunction {
            path: self.path,
            id,
            name: name.to_owned(),
            line: self.ast.line(&function.name),
            digest: FxBuildHasher.hash_one(statements),
            body,
            is_autouse: fixture.is_some_and(|it| self.ast.source(it).contains("autouse=True")),
            left_out,
        });
    }
}

/// `name = value`, with an annotation or without.
fn assignment(statement: &Stmt) -> Option<(&str, &Expr)> {
    let (target, value) = match statement {
        Stmt::Assign(it) if it.targets.len() == 1 => (&it.targets[0], &it.value),
        Stmt::AnnAssign(it) => (&*it.target, it.value.as_ref()?),
        _ => return None,
    };
    Some((target.as_name_expr()?.id.as_str(), value))
}
