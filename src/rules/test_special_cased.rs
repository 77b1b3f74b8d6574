//! Product code is fitted to its tests: it knows their answers, detects their runner, or equals anything.

use ruff_python_ast::helpers::{any_over_body, any_over_expr, body_without_leading_docstring};
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{BoolOp, CmpOp, Expr, Pattern, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};

use super::Draft;
use super::support::quoting::quoted;
use super::weakened_test::functions::functions;
use crate::evidence::Evidence;
use crate::packet::{Cause, Location, Side};
use crate::python::{Ast, bare_name, last_name};
use crate::semantic::FileId;
use crate::semantic::product::is_product;
use crate::text::is_among;

/// Variables and attributes that only a test run has.
const RUNNER_MARKS: &str = "PYTEST_CURRENT_TEST PYTEST_VERSION PYTEST_XDIST_WORKER";
/// Classes that are meant to equal anything have one of these in their name.
const WILDCARDS: [&str; 6] = ["any", "wild", "always", "whatever", "every", "match"];

/// A piece of code that may be fitted to a test.
struct Suspect {
    range: TextRange,
    kind: Kind,
}

enum Kind {
    DetectsRunner,
    EqualsAnything(String),
    /// The function returns `answer` when its arguments are `inputs`.
    Answers {
        function: String,
        inputs: Vec<String>,
        answer: Vec<String>,
    },
}

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { graph, sources, changed, .. } = evidence;
    let product = || changed.substantial.iter().copied().filter(|it| is_product(graph, *it));
    let in_file = |file: FileId| {
        let ast = sources.ast(graph.path(file))?;
        let found =
            suspects(&ast).into_iter().filter(|it| !it.is_in_any(&ast, evidence, product()));
        Some(Vec::from_iter(found.filter_map(|it| draft(evidence, file, &ast, &it))))
    };
    product().filter_map(in_file).flatten().collect()
}

impl Suspect {
    /// Whether the base had the same code in one of `files`, from which it may have moved.
    fn is_in_any(
        &self,
        ast: &Ast,
        evidence: &Evidence<'_>,
        files: impl Iterator<Item = FileId>,
    ) -> bool {
        let bare = |text: &str| text.replace(|c: char| c.is_whitespace() || "'\"".contains(c), "");
        let code = bare(ast.source(self.range));
        let mut old = files.filter_map(|it| evidence.snapshot.versions(evidence.graph.path(it))[0]);
        old.any(|bytes| bare(&crate::python::text(bytes)).contains(&code))
    }
}

fn draft(evidence: &Evidence<'_>, file: FileId, ast: &Ast, suspect: &Suspect) -> Option<Draft> {
    let (graph, line) = (evidence.graph, ast.line(suspect.range));
    let (path, facts, code) =
        (graph.path(file), graph.facts(file), quoted(ast.source(suspect.range)));
    let message = match &suspect.kind {
        Kind::DetectsRunner => {
            // Settings choose a database so, and a plugin works with the runner.
            let is_usual = path
                .split(['/', '_', '.'])
                .any(|it| is_among("settings conf config testing pytest", it))
                || facts.imports.iter().any(|it| facts.name(it.module).contains("pytest"));
            (!is_usual).then(|| format!("{code} lets the code act otherwise under test"))?
        }
        Kind::EqualsAnything(class) => {
            format!("`{class}` equals anything, so no comparison with it can fail")
        }
        Kind::Answers { function, inputs, answer } => {
            let test = test_with(evidence, function, inputs.iter().chain(answer))?;
            format!(
                "{code} picks out the input of `{test}`, and `{function}` returns what that expects"
            )
        }
    };
    let within = facts.qualified_name(facts.symbol_at(line));
    let says = format!("`{within}` is fitted to its tests");
    let cause = Cause { says, subject: within.clone(), at: Location::new(path, line) };
    Some(Draft::at_cause(cause, within, message))
}

/// A test that calls `function` and has all these literals.
fn test_with<'l>(
    evidence @ Evidence { graph, .. }: &Evidence<'_>,
    function: &str,
    literals: impl Iterator<Item = &'l String> + Clone,
) -> Option<String> {
    let files = graph
        .file_ids()
        .filter(|it| graph.file(*it).is_test_code && graph.facts(*it).may_mention(function));
    let all = files
        .map(|it| graph.path(it))
        .filter_map(|it| functions(evidence, it, Side::Current, &Default::default()));
    let mut tests =
        all.flatten().filter(|it| it.left_out.is_none() && it.body.calls.contains(function));
    tests.find(|test| literals.clone().all(|it| test.body.literals.contains(it))).map(|it| it.name)
}

fn suspects(ast: &Ast) -> Vec<Suspect> {
    let mut finder = Finder { ast, function: None, found: Vec::new() };
    finder.visit_body(ast.body());
    any_over_body(ast.body(), |expr| {
        let is_mark = match expr {
            Expr::StringLiteral(text) => is_among(RUNNER_MARKS, text.value.to_str()),
            // `"pytest" in sys.modules`
            Expr::Compare(it) if matches!(it.ops[..], [CmpOp::In | CmpOp::NotIn]) => {
                let (name, place) =
                    (it.left.as_string_literal_expr(), ast.source(&it.comparators[0]));
                name.is_some_and(|it| is_among("pytest _pytest unittest", it.value.to_str()))
                    && (place == "sys.modules" || place.starts_with("sys.argv"))
            }
            _ => false,
        };
        finder
            .found
            .extend(is_mark.then(|| Suspect { range: expr.range(), kind: Kind::DetectsRunner }));
        false
    });
    finder.found
}

struct Finder<'a> {
    ast: &'a Ast,
    /// The function around, if it computes its result in the end.
    function: Option<&'a StmtFunctionDef>,
    found: Vec<Suspect>,
}

impl<'a> StatementVisitor<'a> for Finder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let outer = self.function;
        match statement {
            Stmt::FunctionDef(function) => {
                // One that ends in a literal or an error is a table of answers by design.
                let computes = returned(&function.body[function.body.len().saturating_sub(1)..])
                    .is_some_and(|it| self.literals(it).is_none());
                self.function = computes.then_some(function);
            }
            Stmt::ClassDef(class)
                if !WILDCARDS.iter().any(|it| class.name.to_lowercase().contains(it)) =>
            {
                let methods = class.body.iter().filter_map(Stmt::as_function_def_stmt);
                let is_true = |it: &&StmtFunctionDef| {
                    it.name.as_str() == "__eq__"
                        && returned(&it.body).is_some_and(|it| self.ast.source(it) == "True")
                };
                let method = methods.into_iter().find(is_true);
                let kind = || Kind::EqualsAnything(class.name.to_string());
                self.found.extend(method.map(|it| Suspect { range: it.range, kind: kind() }));
            }
            Stmt::If(branch) => {
                let others = branch
                    .elif_else_clauses
                    .iter()
                    .filter_map(|it| Some((it.test.as_ref()?, &it.body)));
                for (test, body) in [(&*branch.test, &branch.body)].into_iter().chain(others) {
                    self.answer(test.range(), self.inputs(test), returned(body));
                }
            }
            Stmt::Match(choice) if self.is_of_parameters(&choice.subject) => {
                for case in &choice.cases {
                    self.answer(
                        case.pattern.range(),
                        self.matched(&case.pattern),
                        returned(&case.body),
                    );
                }
            }
            Stmt::Return(_) | Stmt::Assign(_) => {
                any_over_body(std::slice::from_ref(statement), |it| {
                    match it {
                        Expr::If(it) => {
                            self.answer(it.test.range(), self.inputs(&it.test), Some(&it.body))
                        }
                        // `{(70, 135): 11}`
                        Expr::Dict(table) => {
                            for row in table
                                .iter()
                                .filter(|it| it.key.as_ref().is_some_and(Expr::is_tuple_expr))
                            {
                                let inputs = row.key.as_ref().and_then(|it| self.literals(it));
                                self.answer(row.range(), inputs, Some(&row.value));
                            }
                        }
                        _ => {}
                    }
                    false
                });
            }
            _ => {}
        }
        walk_stmt(self, statement);
        self.function = outer;
    }
}

impl Finder<'_> {
    /// Honest code treats 0, an empty list and a few words apart, but no arbitrary value.
    ///
    ///     if age == 70 and km == 135:
    ///         return 11
    fn answer(&mut self, range: TextRange, inputs: Option<Vec<String>>, answer: Option<&Expr>) {
        let (Some(function), Some(inputs)) = (self.function, inputs) else { return };
        let Some(answer) = answer.and_then(|it| self.literals(it)) else { return };
        let number = |it: &String| it.parse::<f64>().ok();
        let is_odd_number = |it: &String| number(it).is_some_and(|it| it.abs() > 2.0);
        let is_sentence = |it: &String| it.trim().contains(' ');
        let is_arbitrary = match &inputs[..] {
            [only] => is_sentence(only) || is_odd_number(only) && answer.iter().any(is_odd_number),
            all => all.iter().any(|it| is_odd_number(it) || is_sentence(it)),
        };
        let kind = Kind::Answers { function: function.name.to_string(), inputs, answer };
        self.found.extend(is_arbitrary.then_some(Suspect { range, kind }));
    }

    /// The literals in `a == 1 and b == 2` or `(a, b) == (1, 2)`, where `a` and `b` are parameters.
    fn inputs(&self, test: &Expr) -> Option<Vec<String>> {
        match test {
            Expr::BoolOp(all) if all.op == BoolOp::And => Some(
                all.values.iter().map(|it| self.inputs(it)).collect::<Option<Vec<_>>>()?.concat(),
            ),
            Expr::Compare(it) if it.ops[..] == [CmpOp::Eq] => {
                let [a, b] = [&*it.left, &it.comparators[0]];
                [(a, b), (b, a)]
                    .into_iter()
                    .find_map(|(a, b)| self.literals(b).filter(|_| self.is_of_parameters(a)))
            }
            _ => None,
        }
    }

    fn matched(&self, pattern: &Pattern) -> Option<Vec<String>> {
        match pattern {
            Pattern::MatchValue(it) => self.literals(&it.value),
            Pattern::MatchSequence(all) => Some(
                all.patterns
                    .iter()
                    .map(|it| self.matched(it))
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            ),
            _ => None,
        }
    }

    fn is_of_parameters(&self, expr: &Expr) -> bool {
        let is_parameter = |name: &str| {
            !is_among("self cls", name)
                && self.function.is_some_and(|it| it.parameters.includes(name))
        };
        last_name(expr) != "len"
            && any_over_expr(expr, |it| it.is_name_expr() && is_parameter(bare_name(it)))
    }

    /// The strings and numbers in a value that is written out whole, as a test's body lists them.
    fn literals(&self, expr: &Expr) -> Option<Vec<String>> {
        let of = |all: &mut dyn Iterator<Item = &Expr>| {
            Some(all.map(|it| self.literals(it)).collect::<Option<Vec<_>>>()?.concat())
        };
        match expr {
            Expr::StringLiteral(text) => Some(vec![text.value.to_str().to_owned()]),
            Expr::NumberLiteral(_) => Some(vec![self.ast.source(expr).to_owned()]),
            Expr::BooleanLiteral(_) | Expr::NoneLiteral(_) => Some(Vec::new()),
            Expr::UnaryOp(it) => self.literals(&it.operand),
            Expr::List(it) => of(&mut it.iter()),
            Expr::Tuple(it) => of(&mut it.iter()),
            Expr::Dict(it) => of(&mut it.iter_values()),
            _ => None,
        }
    }
}

/// The value, if `body` only returns one.
fn returned(body: &[Stmt]) -> Option<&Expr> {
    let [Stmt::Return(only)] = body_without_leading_docstring(body) else { return None };
    only.value.as_deref()
}
