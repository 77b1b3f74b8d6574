//! What CPython refuses beyond its grammar, such as `return` outside a function. ruff has the
//! checks; this walks the tree for them and answers their questions about scopes.

use std::cell::OnceCell;

use ruff_python_ast::statement_visitor::{self, StatementVisitor};
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{self as ast, Comprehension, Expr, Parameters, PythonVersion, Stmt};
use ruff_python_parser::semantic_errors::{
    LazyImportContext, SemanticSyntaxChecker, SemanticSyntaxContext, SemanticSyntaxError,
};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

pub fn first_error(text: &str, body: &[Stmt]) -> Option<(TextRange, String)> {
    let module = Frame::of(FrameKind::Module, TextRange::default(), None, body);
    let mut walker = Walker {
        checker: SemanticSyntaxChecker::new(),
        context: Nesting { text, frames: vec![module], error: OnceCell::new() },
    };
    walker.visit_body(body);
    walker.context.error.into_inner()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameKind {
    Module,
    Class,
    /// A lambda is one too.
    Function,
    AsyncFunction,
    Comprehension,
    Generator,
}

struct Frame<'a> {
    kind: FrameKind,
    range: TextRange,
    parameters: Option<&'a Parameters>,
    /// Each with its first `global` statement.
    globals: FxHashMap<&'a str, TextRange>,
    loops: usize,
    is_in_try: bool,
    /// If it is in an `except*` block, the number of loops around that.
    star_handler: Option<usize>,
}

impl<'a> Frame<'a> {
    fn of(
        kind: FrameKind,
        range: TextRange,
        parameters: Option<&'a Parameters>,
        body: &'a [Stmt],
    ) -> Self {
        let (globals, loops, is_in_try, star_handler) = Default::default();
        let mut frame = Self { kind, range, parameters, globals, loops, is_in_try, star_handler };
        frame.visit_body(body);
        frame
    }

    fn is_function(&self) -> bool {
        matches!(self.kind, FrameKind::Function | FrameKind::AsyncFunction)
    }

    fn is_inline(&self) -> bool {
        matches!(self.kind, FrameKind::Comprehension | FrameKind::Generator)
    }
}

impl<'a> StatementVisitor<'a> for Frame<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Global(global) => global.names.iter().for_each(|name| {
                self.globals.entry(name.as_str()).or_insert(global.range);
            }),
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            _ => statement_visitor::walk_stmt(self, stmt),
        }
    }
}

struct Walker<'a> {
    checker: SemanticSyntaxChecker,
    context: Nesting<'a>,
}

impl<'a> Walker<'a> {
    fn within(&mut self, frame: Frame<'a>, visit: impl FnOnce(&mut Self)) {
        self.context.frames.push(frame);
        visit(self);
        self.context.frames.pop();
    }

    fn visit_loop(&mut self, body: &'a [Stmt], orelse: &'a [Stmt]) {
        let frame = self.context.frames.len() - 1;
        self.context.frames[frame].loops += 1;
        self.visit_body(body);
        self.context.frames[frame].loops -= 1;
        self.visit_body(orelse);
    }

    fn visit_try(&mut self, attempt: &'a ast::StmtTry) {
        for ast::ExceptHandler::ExceptHandler(handler) in attempt.handlers.iter().rev().skip(1) {
            if handler.type_.is_none() {
                self.context.report(handler.range, "a bare `except:` must be the last");
            }
        }
        let at = self.context.frames.len() - 1;
        let Frame { loops, is_in_try, star_handler, .. } = self.context.frames[at];
        self.context.frames[at].is_in_try = true;
        self.visit_body(&attempt.body);
        self.context.frames[at].star_handler = attempt.is_star.then_some(loops).or(star_handler);
        attempt.handlers.iter().for_each(|it| self.visit_except_handler(it));
        self.context.frames[at].star_handler = star_handler;
        self.visit_body(&attempt.orelse);
        self.visit_body(&attempt.finalbody);
        self.context.frames[at].is_in_try = is_in_try;
    }

    /// The first iterable is evaluated outside.
    fn visit_inline(&mut self, kind: FrameKind, whole: &'a Expr, clauses: &'a [Comprehension]) {
        let Some((first, later)) = clauses.split_first() else { return };
        self.visit_expr(&first.iter);
        let results = match whole {
            Expr::DictComp(dict) => [dict.key.as_deref(), Some(&*dict.value)],
            Expr::ListComp(ast::ExprListComp { elt, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, .. })
            | Expr::Generator(ast::ExprGenerator { elt, .. }) => [None, Some(&**elt)],
            _ => [None, None],
        };
        self.within(Frame::of(kind, whole.range(), None, &[]), |this| {
            later.iter().for_each(|clause| this.visit_comprehension(clause));
            let parts =
                first.ifs.iter().chain([&first.target]).chain(results.into_iter().flatten());
            parts.for_each(|part| this.visit_expr(part));
        });
    }
}

impl<'a> Visitor<'a> for Walker<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        // The checker would take `from .__future__ import x` for the real one.
        let module = stmt
            .as_import_from_stmt()
            .filter(|it| it.level > 0)
            .and_then(|it| it.module.as_deref());
        if module != Some("__future__") {
            self.checker.visit_stmt(stmt, &self.context);
        }
        let Frame { loops, star_handler, .. } = *self.context.current();
        match stmt {
            Stmt::Try(attempt) => self.visit_try(attempt),
            Stmt::Return(_) | Stmt::Break(_) | Stmt::Continue(_)
                if star_handler.is_some_and(|around| stmt.is_return_stmt() || around == loops) =>
            {
                let cause = "`break`, `continue` and `return` cannot leave an `except*` block";
                self.context.report(stmt.range(), cause);
            }
            Stmt::FunctionDef(def) => {
                def.decorator_list.iter().for_each(|it| self.visit_decorator(it));
                self.visit_parameters(&def.parameters);
                let kind =
                    if def.is_async { FrameKind::AsyncFunction } else { FrameKind::Function };
                let frame = Frame::of(kind, def.range, Some(&def.parameters), &def.body);
                self.within(frame, |this| this.visit_body(&def.body));
            }
            Stmt::ClassDef(class) => {
                class.decorator_list.iter().for_each(|it| self.visit_decorator(it));
                class.arguments.iter().for_each(|it| self.visit_arguments(it));
                let frame = Frame::of(FrameKind::Class, class.range, None, &class.body);
                self.within(frame, |this| this.visit_body(&class.body));
            }
            Stmt::For(ast::StmtFor { target, iter, body, orelse, .. }) => {
                self.visit_expr(iter);
                self.visit_expr(target);
                self.visit_loop(body, orelse);
            }
            Stmt::While(ast::StmtWhile { test, body, orelse, .. }) => {
                self.visit_expr(test);
                self.visit_loop(body, orelse);
            }
            _ => walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.checker.visit_expr(expr, &self.context);
        match expr {
            Expr::Lambda(lambda) => {
                lambda.parameters.iter().for_each(|it| self.visit_parameters(it));
                let frame = Frame::of(FrameKind::Function, lambda.range, None, &[]);
                self.within(frame, |this| this.visit_expr(&lambda.body));
            }
            Expr::Generator(it) => self.visit_inline(FrameKind::Generator, expr, &it.generators),
            Expr::ListComp(it) => self.visit_inline(FrameKind::Comprehension, expr, &it.generators),
            Expr::SetComp(it) => self.visit_inline(FrameKind::Comprehension, expr, &it.generators),
            Expr::DictComp(it) => self.visit_inline(FrameKind::Comprehension, expr, &it.generators),
            _ => walk_expr(self, expr),
        }
    }
}

struct Nesting<'a> {
    text: &'a str,
    /// Innermost last. The first is the module's.
    frames: Vec<Frame<'a>>,
    error: OnceCell<(TextRange, String)>,
}

impl Nesting<'_> {
    fn report(&self, range: TextRange, cause: impl ToString) {
        self.error.get_or_init(|| (range, cause.to_string()));
    }

    fn current(&self) -> &Frame<'_> {
        &self.frames[self.frames.len() - 1]
    }

    /// The nearest frame that is no comprehension.
    fn definition(&self) -> &Frame<'_> {
        self.frames.iter().rfind(|frame| !frame.is_inline()).unwrap_or(&self.frames[0])
    }
}

impl SemanticSyntaxContext for Nesting<'_> {
    fn report_semantic_error(&self, error: SemanticSyntaxError) {
        self.report(error.range, error);
    }

    /// The version that refuses least.
    fn python_version(&self) -> PythonVersion {
        PythonVersion::PY313
    }

    fn source(&self) -> &str {
        self.text
    }

    fn future_annotations_or_stub(&self) -> bool {
        false
    }

    fn in_notebook(&self) -> bool {
        self.text.contains("# %%") || self.text.contains("#%%")
    }

    fn lazy_import_context(&self) -> Option<LazyImportContext> {
        match self.current().kind {
            FrameKind::Module => {
                self.current().is_in_try.then_some(LazyImportContext::TryExceptBlocks)
            }
            FrameKind::Class => Some(LazyImportContext::Class),
            _ => Some(LazyImportContext::Function),
        }
    }

    fn global(&self, name: &str) -> Option<TextRange> {
        self.current().globals.get(name).copied()
    }

    /// Any mention in the functions around counts, which errs on the side of silence.
    fn has_nonlocal_binding(&self, name: &str) -> bool {
        let inner = self.current().range;
        let outermost = self.frames.iter().find(|frame| frame.is_function());
        let mentions = |outer: &Frame<'_>| {
            [(outer.range.start(), inner.start()), (inner.end(), outer.range.end())]
                .iter()
                .any(|(start, end)| self.text[TextRange::new(*start, *end)].contains(name))
        };
        name == "__class__" || !name.is_ascii() || outermost.is_some_and(mentions)
    }

    fn is_bound_parameter(&self, name: &str) -> bool {
        self.current().parameters.is_some_and(|parameters| parameters.includes(name))
    }

    fn in_module_scope(&self) -> bool {
        self.current().kind == FrameKind::Module
    }

    fn in_function_scope(&self) -> bool {
        self.current().is_function()
    }

    fn in_loop_context(&self) -> bool {
        self.current().loops > 0
    }

    fn in_async_context(&self) -> bool {
        self.definition().kind == FrameKind::AsyncFunction
    }

    fn in_await_allowed_context(&self) -> bool {
        self.definition().is_function() || self.in_generator_context()
    }

    fn in_yield_allowed_context(&self) -> bool {
        self.in_function_scope()
    }

    fn in_generator_context(&self) -> bool {
        let mut inline = self.frames.iter().rev().take_while(|frame| frame.is_inline());
        inline.any(|frame| frame.kind == FrameKind::Generator)
    }

    fn in_class_body_comprehension(&self) -> bool {
        self.definition().kind == FrameKind::Class
    }

    /// Only versions before 3.11 care.
    fn in_sync_comprehension(&self) -> bool {
        false
    }
}
