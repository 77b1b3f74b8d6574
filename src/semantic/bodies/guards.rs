//! The lines whose author expects them to fail, or has told a checker to look away.

use ruff_python_ast::helpers::{any_over_body, any_over_expr};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::python::{Ast, bare_name, callee_name, is_never, last_name};

bitflags::bitflags! {
    /// How a fault shows at run time.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Raises: u8 {
        const NAME = 1;
        const IMPORT = 1 << 1;
        const ATTRIBUTE = 1 << 2;
        const CALL = 1 << 3;
        const AWAIT = 1 << 4;
        /// A framework has nothing under a key, and raises an error of its own.
        const KEY = 1 << 5;
    }
}

pub struct Guards {
    /// By line.
    expected: Vec<Raises>,
    waived: FxHashSet<u32>,
}

impl Guards {
    pub fn of(ast: &Ast) -> Self {
        let (expected, class, functions, probed) = Default::default();
        let mut finder = GuardFinder { ast, expected, class, functions, probed };
        finder.visit_body(ast.body());
        let comments = ast.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
        let waivers = comments.filter(|comment| is_waiver(ast.source(comment)));
        Self { expected: finder.expected, waived: waivers.map(|it| ast.line(it)).collect() }
    }

    pub fn expects(&self, line: u32, failure: Raises) -> bool {
        self.expected.get(line as usize).is_some_and(|expected| expected.intersects(failure))
    }

    /// Whether the line tells a linter or a type checker that it is meant as written.
    pub fn is_waived(&self, line: u32) -> bool {
        self.waived.contains(&line)
    }
}

fn is_waiver(comment: &str) -> bool {
    let comment = comment.to_lowercase().replace(' ', "");
    let is_about_names = |codes: &str| !codes.starts_with(':') || codes.contains("f82");
    comment.split_once("noqa").is_some_and(|(_, codes)| is_about_names(codes))
        || ["type:ignore", "pyright:ignore", "ty:ignore", "pyrefly:ignore", "pylint:disable"]
            .iter()
            .any(|it| comment.contains(it))
}

struct GuardFinder<'a> {
    ast: &'a Ast,
    expected: Vec<Raises>,
    /// The innermost class.
    class: &'a str,
    /// The latest function of each name.
    functions: FxHashMap<&'a str, TextRange>,
    /// The variables that hold what a probe found: `takes = inspect.signature(parse).parameters`.
    probed: Vec<&'a str>,
}

impl GuardFinder<'_> {
    fn expect(&mut self, range: TextRange, failure: Raises) {
        if failure.is_empty() {
            return;
        }
        let (first, last) = (self.ast.line(range) as usize, self.ast.last_line(range) as usize);
        self.expected.resize(self.expected.len().max(last + 1), Raises::empty());
        self.expected[first..=last].iter_mut().for_each(|line| *line |= failure);
    }

    fn attempt(&mut self, attempt: &ast::StmtTry) {
        let body = attempt.body.iter().map(Ranged::range).reduce(TextRange::cover);
        for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
            let types = handler.type_.as_deref();
            let named = types.map_or(Raises::empty(), |it| failures(it, caught_by));
            let is_broad = types.is_none_or(|it| any_over_expr(it, |it| is_root(bare_name(it))));
            // One that reports the error is there for accidents, and a fault is one.
            let reports = handler.body.iter().any(Stmt::is_raise_stmt)
                || any_over_body(&handler.body, Expr::is_call_expr);
            let expected = match (is_broad, reports) {
                (false, _) => named,
                (true, true) => named | Raises::IMPORT,
                (true, false) => Raises::all() - Raises::AWAIT,
            };
            self.expect(body.unwrap_or_default(), expected);
            // What runs only once the new name has failed is there for other versions.
            self.expect(handler.range(), named);
        }
    }

    fn has_probe(&self, expr: &Expr) -> bool {
        any_over_expr(expr, |it| is_probe(bare_name(it)) || self.probed.contains(&bare_name(it)))
    }

    /// The branches of a test for what exists may be written for other circumstances.
    fn probe(&mut self, test: &Expr, range: TextRange) {
        let is_listing = |it: &Expr| matches!(bare_name(it), "globals" | "locals" | "vars" | "dir");
        if is_never(self.ast, test) || self.has_probe(test) || any_over_expr(test, is_listing) {
            self.expect(range, Raises::all() - Raises::AWAIT);
        }
        if any_over_expr(test, |it| bare_name(it) == "getattr") {
            self.expect(range, Raises::KEY);
        }
        let is_flag = |expr: &Expr| bare_name(expr) == "TYPE_CHECKING";
        // The scopes know only a plain `if TYPE_CHECKING:`.
        if any_over_expr(test, is_flag) && !is_flag(test) {
            self.expect(range, Raises::NAME | Raises::IMPORT);
        }
    }

    fn decorated(&mut self, decorators: &[ast::Decorator], range: TextRange) {
        let mut names = decorators.iter().map(|it| last_name(&it.expression));
        if names.any(|it| matches!(it, "xfail" | "expectedFailure" | "skip" | "no_type_check")) {
            self.expect(range, Raises::all());
        }
    }
}

impl<'a> Visitor<'a> for GuardFinder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Try(attempt) => self.attempt(attempt),
            Stmt::With(with) => {
                let calls = with.items.iter().filter_map(|item| item.context_expr.as_call_expr());
                self.expect(with.range(), calls.map(provoked).collect());
            }
            Stmt::If(choice) => {
                let others = choice.elif_else_clauses.iter().filter_map(|it| it.test.as_ref());
                for test in others.chain([&*choice.test]) {
                    self.probe(test, TextRange::new(test.start(), choice.end()));
                }
            }
            Stmt::FunctionDef(def) => {
                self.decorated(&def.decorator_list, def.range());
                self.functions.insert(&def.name, def.range());
                let outer = self.probed.len();
                visitor::walk_stmt(self, statement);
                return self.probed.truncate(outer);
            }
            Stmt::Assign(assign) if self.has_probe(&assign.value) => {
                self.probed
                    .extend(assign.targets.iter().map(bare_name).filter(|it| !it.is_empty()));
            }
            // A name by itself is there to raise.
            Stmt::Expr(it) if it.value.is_name_expr() => self.expect(it.range(), Raises::NAME),
            Stmt::ClassDef(def) => {
                self.decorated(&def.decorator_list, def.range());
                let outer = std::mem::replace(&mut self.class, &def.name);
                visitor::walk_stmt(self, statement);
                self.class = outer;
                return;
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let names_other_class = |call: &ast::ExprCall| {
            call.arguments.args.first().is_some_and(|it| bare_name(it) != self.class)
        };
        match expr {
            Expr::If(choice) => self.probe(&choice.test, expr.range()),
            Expr::BoolOp(both) => {
                both.values.iter().take(1).for_each(|it| self.probe(it, both.range))
            }
            // The facts take every `super(...)` for that of the class around it.
            Expr::Call(call) if callee_name(call) == "super" && names_other_class(call) => {
                self.expect(expr.range(), Raises::ATTRIBUTE | Raises::CALL);
            }
            Expr::Call(call) => {
                let failure = provoked(call);
                self.expect(expr.range(), failure);
                // `assertRaises(TypeError, attempt)`
                let handed = call.arguments.args.get(1).filter(|_| !failure.is_empty());
                let function =
                    handed.and_then(|it| self.functions.get(it.as_name_expr()?.id.as_str()));
                self.expect(function.copied().unwrap_or(expr.range()), failure);
            }
            _ => {}
        }
        visitor::walk_expr(self, expr);
    }
}

/// What `pytest.raises(...)`, `suppress(...)` and their like wait for.
fn provoked(call: &ast::ExprCall) -> Raises {
    let name = callee_name(call);
    if !["raises", "Raises", "suppress", "warns", "Warns"].iter().any(|it| name.contains(it)) {
        return Raises::empty();
    }
    let awaited = |name: &str| match name.ends_with("Error") {
        true => caught_by(name),
        false => Raises::all(),
    };
    let types = call.arguments.args.iter().filter(|it| !it.is_literal_expr());
    types.map(|it| failures(it, awaited)).reduce(Raises::union).unwrap_or(Raises::all())
}

/// Of an exception's name, or a tuple of them.
fn failures(types: &Expr, of_name: fn(&str) -> Raises) -> Raises {
    match types {
        Expr::Tuple(all) => all.iter().map(|it| of_name(bare_name(it))).collect(),
        one => of_name(bare_name(one)),
    }
}

fn caught_by(exception: &str) -> Raises {
    match exception {
        "NameError" | "UnboundLocalError" => Raises::NAME,
        "ImportError" | "ModuleNotFoundError" | "AttributeError" => {
            Raises::IMPORT | Raises::ATTRIBUTE
        }
        "TypeError" => Raises::CALL,
        _ if is_root(exception) => Raises::empty(),
        _ => Raises::KEY,
    }
}

fn is_root(exception: &str) -> bool {
    matches!(exception, "Exception" | "BaseException")
}

fn is_probe(name: &str) -> bool {
    let is_python_version = name.strip_prefix("PY").is_some_and(|it| it.parse::<u32>().is_ok());
    is_python_version
        || matches!(name, "hasattr" | "find_spec" | "version_info" | "signature" | "getfullargspec")
}
