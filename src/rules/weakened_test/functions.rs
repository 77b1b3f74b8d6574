//! The functions of a file of test code, and which of them the runner takes for tests.

use std::hash::BuildHasher;

use ruff_python_ast::comparable::ComparableStmt;
use ruff_python_ast::helpers::body_without_leading_docstring;
use ruff_python_ast::{Expr, Stmt, StmtClassDef, StmtFunctionDef};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::{Constants, TestBody};
use super::skips::NamedSkips;
use crate::path::RepoPath;
use crate::python::{Ast, is_never, last_name};
use crate::rules::support::quoting::quoted;
use crate::semantic::{Class, Foreign, Graph, Target};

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

pub fn functions<'a>(graph: &Graph<'_>, path: &'a RepoPath, ast: &Ast) -> Vec<TestFunction<'a>> {
    with_skips(graph, path, ast, &NamedSkips::default())
}

/// `ast` may be the file's old one. Its imports are taken to mean what they do in `graph`.
pub fn with_skips<'a>(
    graph: &Graph<'_>,
    path: &'a RepoPath,
    ast: &Ast,
    skips: &NamedSkips<'_>,
) -> Vec<TestFunction<'a>> {
    let project = graph.project;
    let left_out =
        (!project.is_test_file(path)).then(|| format!("`{}` is no test file", path.file_name()));
    let mut reader =
        TestLister { graph, path, ast, skips, constants: Constants::default(), found: Vec::new() };
    reader.block(ast.body(), &Around { left_out, ..Around::default() });
    reader.found
}

struct TestLister<'a, 'f> {
    graph: &'f Graph<'f>,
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
    /// unittest takes a method that starts with `test`, whatever pytest's settings say.
    may_be_test_case: bool,
    left_out: Option<String>,
}

impl<'f> TestLister<'_, 'f> {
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
                        let mut around = around.clone();
                        if test.is_some_and(|test| is_never(self.ast, test)) {
                            around.left_out = Some("it stands under `if False`".into());
                        }
                        self.block(body, &around);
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
                self.found[hidden].left_out.get_or_insert(why);
            }
        }
    }

    fn with_marks(&mut self, body: &'f [Stmt], around: &Around) -> Around {
        let mut around = around.clone();
        for statement in body {
            match statement {
                _ if let Some((name, value)) = assignment(statement) => match name {
                    "pytestmark" => self.mark(value, &mut around),
                    "__test__" if self.ast.source(value) == "False" => {
                        around.left_out = Some("`__test__` is false".into());
                    }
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
        // A base may be a `TestCase`, and a class that is named again may be a mixin.
        let is_plain = |it: &Class| it.foreign == Foreign::Inert && !it.has_metaclass;
        let has_base = class.bases().iter().any(|base| {
            last_name(base) != "object"
                && !self.class_named(self.ast.source(base)).is_some_and(is_plain)
        });
        around.may_be_test_case = has_base;
        let is_inherited = || {
            self.ast.text().matches(name).nth(1).is_some()
                || self.class_named(name).is_some_and(|it| !it.subclasses.is_empty())
        };
        let mut methods = class.body.iter().filter_map(Stmt::as_function_def_stmt);
        let has_constructor = methods.any(|it| it.name.as_str() == "__init__");
        if !has_base && has_constructor {
            around.left_out.get_or_insert(format!("`{name}` has an `__init__`"));
        } else if !has_base
            && !self.graph.project.suite_of(self.path).is_test_class(name)
            && !is_inherited()
        {
            around.left_out.get_or_insert(format!("`{name}` is not named as a class of tests"));
        }
        self.block(&class.body, &around);
    }

    fn class_named(&self, name: &str) -> Option<&'f Class> {
        let graph = self.graph;
        let binding = graph.own_member(graph.file_at(self.path)?.module(), name)?;
        let Target::Symbol(sym) = graph.resolve_symbol(binding) else { return None };
        Some(graph.class(graph.class_id(sym)?))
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
        let is_named_so = around.may_be_test_case && name.starts_with("test")
            || self.graph.project.suite_of(self.path).is_test_function(name);
        let left_out = match fixture {
            Some(it) => Some(format!("it is a {}", quoted(self.ast.source(it)))),
            None => (!is_named_so).then(|| format!("`{name}` is not named as a test")),
        };
        self.found.push(TestFunction {
            path: self.path,
            id: format!("{}{name}", around.prefix),
            name: name.to_owned(),
            line: self.ast.line(&function.name),
            digest: FxBuildHasher.hash_one(statements),
            body,
            is_autouse: fixture.is_some_and(|it| self.ast.source(it).contains("autouse=True")),
            left_out: left_out.or(around.left_out.clone()),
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
