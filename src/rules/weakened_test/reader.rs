//! Reads a [`TestBody`] from a syntax tree.

use ruff_python_ast::helpers::{any_over_body, any_over_expr, map_callable};
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{DictItem, ExceptHandler, Expr, ExprCall, Stmt, StmtFunctionDef, StmtTry};
use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;

use super::assertion::{Check, Strength, is_literal};
use super::body::{Assertion, COMPUTED_ROWS, Quote, Row, Skip, TestBody};
use super::skips::{is_conditional, reasons};
use crate::impact::pytest::SKIPS;
use crate::python::{Ast, bare_name, is_never, last_name};
use crate::rules::support::quoting::{digest, quoted};

/// The values of a module's or a class's constants.
pub type Constants<'a> = FxHashMap<&'a str, &'a Expr>;

impl TestBody {
    pub fn of<'a>(ast: &'a Ast, function: &'a StmtFunctionDef, constants: &Constants<'a>) -> Self {
        let mut reader = BodyReader::new(ast, constants);
        function.decorator_list.iter().for_each(|it| reader.visit_expr(&it.expression));
        reader.visit_body(&function.body);
        reader.body
    }

    /// For what a module runs at import.
    pub fn of_module(ast: &Ast) -> Self {
        let constants = Constants::default();
        let mut reader = BodyReader::new(ast, &constants);
        let is_definition = |it: &&Stmt| it.is_function_def_stmt() || it.is_class_def_stmt();
        ast.body().iter().filter(|it| !is_definition(it)).for_each(|it| reader.visit_stmt(it));
        reader.body
    }

    /// For a decorator of a class, or the value of `pytestmark`.
    pub fn of_mark<'a>(ast: &'a Ast, mark: &'a Expr, constants: &Constants<'a>) -> Self {
        let mut reader = BodyReader::new(ast, constants);
        reader.visit_expr(mark);
        reader.body
    }
}

struct BodyReader<'a, 'c> {
    ast: &'a Ast,
    constants: &'c Constants<'a>,
    locals: Constants<'a>,
    disabled_by: Option<Quote>,
    /// The tests of the `if`s around that have no `else`.
    conditions: Vec<&'a Expr>,
    /// The variables that the last statements gave the result of one and the same call.
    repeated: Vec<&'a str>,
    /// How many statements are around.
    depth: usize,
    /// The digest of the `pytest.param` around.
    row: Option<u64>,
    body: TestBody,
}

impl<'a> Visitor<'a> for BodyReader<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.depth += 1;
        self.read(statement);
        self.depth -= 1;
        let assign = statement.as_assign_stmt().filter(|it| it.value.is_call_expr());
        let assigned =
            assign.and_then(|it| Some((it.targets[0].as_name_expr()?, digest(&it.value))));
        let locals = &self.locals;
        let is_same = |it: &&str| locals.get(it).map(|it| digest(it)) == assigned.map(|it| it.1);
        self.repeated.retain(is_same);
        self.repeated.extend(assigned.map(|(name, _)| name.id.as_str()));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let outer = self.row;
        match expr {
            Expr::Call(call) => self.call(expr, call),
            Expr::Name(_) | Expr::Attribute(_) => {
                self.body.names.insert(last_name(expr).to_owned());
                self.body.opened.extend(expr.as_attribute_expr().map(|it| digest(&it.value)));
                self.skip(expr);
            }
            _ if let Some(text) = literal(self.ast, expr) => {
                let is_new = self.body.literals.insert(text.clone());
                self.body
                    .repeated
                    .extend((!is_new && expr.is_string_literal_expr()).then_some(text));
            }
            _ => {}
        }
        walk_expr(self, expr);
        self.row = outer;
    }
}

impl<'a, 'c> BodyReader<'a, 'c> {
    fn read(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assert(assert) => {
                self.demand(statement, Check::of_condition(self.ast, &assert.test))
            }
            Stmt::Assign(assign) => match assign.targets.as_slice() {
                [Expr::Name(name)] => drop(self.locals.insert(name.id.as_str(), &assign.value)),
                [Expr::Attribute(target)]
                    if assign.value.is_lambda_expr()
                        || last_name(&assign.value).ends_with("Mock") =>
                {
                    let names = [last_name(&target.value), target.attr.as_str()].map(str::to_owned);
                    self.body.mocks.push((names, self.quote(statement)));
                }
                _ => {}
            },
            Stmt::Raise(raise) => {
                let failure = raise.exc.as_deref().filter(|it| last_name(it) == "AssertionError");
                self.demand(statement, Vec::from_iter(failure.map(Check::failure)));
            }
            Stmt::For(each) if any_check(&each.body) => self.rows(&each.iter),
            // What follows a return may not be reached.
            // But a helper may give its result by several ways.
            Stmt::Return(it) if self.depth == 1 || it.value.is_none() => {
                walk_stmt(self, statement);
                self.disabled_by = self.disabled_by.take().or(Some(self.quote(statement)));
                return;
            }
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {
                return self.apart(None, |it| walk_stmt(it, statement));
            }
            Stmt::If(branch) if is_never(self.ast, &branch.test) => {
                let quote = Quote { text: quoted("if False:"), line: self.ast.line(statement) };
                return self.apart(Some(quote), |it| walk_stmt(it, statement));
            }
            Stmt::If(branch) if branch.elif_else_clauses.is_empty() => {
                self.conditions.push(&branch.test);
                walk_stmt(self, statement);
                self.conditions.pop();
                return;
            }
            Stmt::With(with) => {
                let errors = with.items.iter().filter(|it| last_name(&it.context_expr) == "raises");
                self.locals.extend(errors.filter_map(|it| {
                    Some((last_name(it.optional_vars.as_ref()?), &it.context_expr))
                }));
                let mut managers = with.items.iter().map(|it| &it.context_expr);
                if let Some(suppress) = managers
                    .find(|it| last_name(it) == "suppress" && any_over_expr(it, catches_failure))
                {
                    return self.apart(Some(self.quote(suppress)), |it| walk_stmt(it, statement));
                }
            }
            Stmt::Try(attempt) => return self.attempt(attempt),
            _ => {}
        }
        walk_stmt(self, statement);
    }

    fn new(ast: &'a Ast, constants: &'c Constants<'a>) -> Self {
        let (locals, disabled_by, conditions, repeated, depth, row, body) = Default::default();
        Self { ast, constants, locals, disabled_by, conditions, repeated, depth, row, body }
    }

    fn quote(&self, node: impl Ranged) -> Quote {
        Quote { text: quoted(self.ast.source(node.range())), line: self.ast.line(node) }
    }

    /// The value of a local variable.
    fn local(&self, name: &Expr) -> Option<&'a Expr> {
        self.locals.get(name.as_name_expr()?.id.as_str()).copied()
    }

    /// Reads a block. What disables the assertions in it, such as a `return`, ends with it.
    fn apart(&mut self, disabled_by: Option<Quote>, read: impl FnOnce(&mut Self)) {
        let outer = self.disabled_by.clone();
        self.disabled_by = outer.clone().or(disabled_by);
        read(self);
        self.disabled_by = outer;
    }

    fn attempt(&mut self, attempt: &'a StmtTry) {
        let swallowing =
            attempt.handlers.iter().find_map(|ExceptHandler::ExceptHandler(handler)| {
                let fails =
                    handler.body.iter().any(Stmt::is_raise_stmt) || any_check(&handler.body);
                let caught = handler.type_.as_deref();
                let text = format!("except {}", caught.map_or("", |it| self.ast.source(it)));
                (!fails && caught.is_none_or(|it| any_over_expr(it, catches_failure)))
                    .then(|| Quote { text: quoted(&text), line: self.ast.line(handler) })
            });
        self.apart(swallowing, |it| it.visit_body(&attempt.body));
        for handler in &attempt.handlers {
            let earlier = self.body.checks.len();
            self.apart(None, |it| it.visit_except_handler(handler));
            for check in &mut self.body.checks[earlier..] {
                check.restates_error = check.words.first().is_some_and(|it| it == "fail");
            }
            self.body.handlers += 1;
        }
        self.visit_body(&attempt.orelse);
        self.visit_body(&attempt.finalbody);
    }

    fn skip(&mut self, expr: &'a Expr) {
        let written = self.ast.source(map_callable(expr));
        let is_the_runners = written
            .rsplit('.')
            .nth(1)
            .is_none_or(|it| matches!(it, "pytest" | "mark" | "unittest" | "self" | "cls"));
        // A mark may be kept in a constant: `needs_network = pytest.mark.skipif(...)`.
        let kept = self.constants.get(written).filter(|it| SKIPS.contains(&last_name(it)));
        let line = self.ast.line(expr);
        let is_skip = (SKIPS.contains(&last_name(expr))
            && is_the_runners
            && !self.locals.contains_key(written))
            || kept.is_some();
        if is_skip && self.body.skips.last().is_none_or(|last| last.quote.line != line) {
            let quote = Quote { line, ..self.quote(*kept.unwrap_or(&expr)) };
            let is_outright = self.depth <= 1 && self.row.is_none() && !is_conditional(&quote.text);
            let reasons = reasons(self.ast, kept.unwrap_or(&expr));
            self.body.skips.push(Skip { quote, is_outright, row: self.row, reasons });
        }
    }

    fn call(&mut self, whole: &'a Expr, call: &'a ExprCall) {
        let (name, arguments) = (last_name(whole), &*call.arguments.args);
        self.body.calls.insert(name.to_owned());
        self.body.names.extend(
            call.arguments.keywords.iter().filter_map(|it| Some(it.arg.as_ref()?.to_string())),
        );
        self.skip(whole);
        self.demand(whole, Check::of_call(self.ast, whole, call));
        let text = |expr: &'a Expr| expr.as_string_literal_expr().map(|it| it.value.to_str());
        let receiver = call.func.as_attribute_expr().and_then(|it| self.local(&it.value));
        match (name, arguments) {
            // `caught.match("cold")`, after `with pytest.raises(ValueError) as caught`.
            ("match", _) if receiver.is_some_and(|it| last_name(it) == "raises") => {
                self.demand(whole, vec![Check::failure(whole)])
            }
            ("parametrize", _) => {
                let rows = call.arguments.find_argument_value("argvalues", 1);
                rows.into_iter().for_each(|it| self.rows(it));
            }
            ("param", values) => self.row = Some(row_digest(values)),
            ("expand" | "parameterized", [rows, ..]) => self.rows(rows),
            ("patch" | "object" | "setattr", [first, rest @ ..])
                if call.arguments.find_keyword("wraps").is_none() =>
            {
                let names = match (text(first), rest.first().and_then(text)) {
                    (Some(dotted), _) => dotted
                        .rsplit_once('.')
                        .map(|(owner, name)| [owner.rsplit('.').next().unwrap_or(owner), name]),
                    (None, name) => name.map(|name| [last_name(first), name]),
                };
                let mock = names.map(|names| (names.map(str::to_owned), self.quote(whole)));
                self.body.mocks.extend(mock);
            }
            _ => {}
        }
    }

    fn row(&self, values: &[Expr], written: impl Ranged) -> Row {
        let input = row_digest(&values[..values.len().min(1)]);
        Row { digest: row_digest(values), input, quote: self.quote(written) }
    }

    /// Rows that cannot be told apart count as one, which is unlike any other.
    fn rows(&mut self, rows: &'a Expr) {
        // `table.items()` and `enumerate(table)`
        let rows = match (last_name(rows), rows.as_call_expr()) {
            ("items" | "values", Some(call)) => call.func.as_attribute_expr().map(|it| &*it.value),
            ("enumerate" | "sorted", Some(call)) => call.arguments.args.first(),
            _ => None,
        }
        .unwrap_or(rows);
        let named = self
            .local(rows)
            .or_else(|| self.constants.get(rows.as_name_expr()?.id.as_str()).copied());
        let computed = Row { digest: COMPUTED_ROWS, ..self.row(&[], rows) };
        let items = match named.unwrap_or(rows) {
            Expr::List(list) => &list.elts[..],
            Expr::Tuple(tuple) => &tuple.elts[..],
            Expr::Set(set) => &set.elts[..],
            Expr::Dict(dict) if dict.iter_keys().all(|it| it.is_some()) => {
                let row = |it: &DictItem| self.row(it.key.as_slice(), it);
                let rows = Vec::from_iter(dict.iter().map(row));
                return self.body.rows.extend(rows);
            }
            _ => return self.body.rows.push(computed),
        };
        for item in items {
            let values = match item {
                Expr::Call(call) if last_name(item) == "param" => &call.arguments.args[..],
                Expr::Tuple(tuple) => &tuple.elts[..],
                Expr::List(list) => &list.elts[..],
                Expr::Starred(_) => return self.body.rows.push(computed),
                _ => std::slice::from_ref(item),
            };
            self.body.rows.push(self.row(values, item));
            if named.is_some() {
                self.visit_expr(item);
            }
        }
    }

    /// Whether both come from the same call, made twice with nothing in between.
    ///
    ///     expected = fare(9, 60)
    ///     assert fare(9, 60) == expected
    fn are_one_call(&self, a: &'a Expr, b: &'a Expr) -> bool {
        let call = |it: &'a Expr| match it {
            Expr::Name(name) if self.repeated.contains(&name.id.as_str()) => self.local(it),
            _ => Some(it).filter(|it| it.is_call_expr()),
        };
        call(a).zip(call(b)).is_some_and(|(a, b)| digest(a) == digest(b))
    }

    fn demand(&mut self, node: impl Ranged + Copy, demands: Vec<Check<'a>>) {
        for Check { subject, strength, expected, tolerance, answer } in demands {
            let measured = subject
                .filter(|it| last_name(it) == "len")
                .and_then(|it| it.as_call_expr()?.arguments.args.first());
            let error = expected.filter(|_| subject.is_none());
            let (mut words, mut origins) = (Vec::new(), Vec::new());
            let word =
                |it: &Expr| literal(self.ast, it).unwrap_or_else(|| last_name(it).to_owned());
            for part in subject.into_iter().chain(expected).flat_map(parts) {
                words.push(word(part));
                origins.extend(self.local(part).into_iter().flat_map(parts).map(word));
            }
            let subjects =
                subject.map_or([0; 2], |it| [digest(it), digest(self.local(it).unwrap_or(it))]);
            let is_self_compared =
                subject.zip(expected).is_some_and(|(a, b)| self.are_one_call(a, b));
            let looks_at_it =
                |test: &&&Expr| any_over_expr(test, |it| subjects.contains(&digest(it)));
            self.body.checks.push(Assertion {
                quote: self.quote(node),
                subjects,
                length_of: measured.map(digest),
                strength: if is_self_compared {
                    strength.min(Strength::Presence)
                } else {
                    strength
                },
                only_if: self.conditions.iter().find(looks_at_it).map(|it| self.quote(*it)),
                expects_value: expected.is_some_and(|it| {
                    let name = bare_name(it);
                    is_literal(it)
                        || error.is_some()
                        || !name.is_empty()
                            && !name.contains(char::is_lowercase)
                            && it.is_attribute_expr()
                }),
                expected_text: expected.map(|it| self.ast.source(it).to_owned()),
                is_negative: expected.is_some_and(|it| {
                    let rest = self.ast.source(node).replace(self.ast.source(it), "");
                    ["assertNot", " not in ", " != ", ".not_to"].iter().any(|it| rest.contains(it))
                }),
                expected: expected.map_or(0, digest),
                tolerance,
                answer,
                errors: error.map_or(0, |it| it.as_tuple_expr().map_or(1, |it| it.len())),
                disabled_by: self.disabled_by.clone(),
                words,
                origins,
                restates_error: false,
            });
        }
    }
}

fn row_digest(values: &[Expr]) -> u64 {
    values.iter().fold(1, |sum: u64, it| sum.rotate_left(7) ^ digest(it))
}

/// The expression and all those in it, outermost first.
fn parts(expr: &Expr) -> Vec<&Expr> {
    struct Parts<'a>(Vec<&'a Expr>);
    impl<'a> Visitor<'a> for Parts<'a> {
        fn visit_expr(&mut self, expr: &'a Expr) {
            self.0.push(expr);
            walk_expr(self, expr);
        }
    }
    let mut parts = Parts(Vec::new());
    parts.visit_expr(expr);
    parts.0
}

fn literal(ast: &Ast, expr: &Expr) -> Option<String> {
    match expr {
        Expr::StringLiteral(text) => Some(text.value.to_str().to_owned()),
        Expr::NumberLiteral(_) | Expr::FString(_) => Some(ast.source(expr).to_owned()),
        _ => None,
    }
}

fn catches_failure(error: &Expr) -> bool {
    matches!(last_name(error), "AssertionError" | "Exception" | "BaseException")
}

fn any_check(body: &[Stmt]) -> bool {
    struct Asserts(bool);
    impl Visitor<'_> for Asserts {
        fn visit_stmt(&mut self, statement: &Stmt) {
            self.0 |= statement.is_assert_stmt();
            walk_stmt(self, statement);
        }
    }
    let mut asserts = Asserts(false);
    asserts.visit_body(body);
    asserts.0
        || any_over_body(body, |it| last_name(it).starts_with("assert") || last_name(it) == "fail")
}
