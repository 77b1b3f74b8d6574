//! What becomes of each call's result, in case it is a coroutine.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, ExprContext, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::python::{Ast, callee_name};
use crate::semantic::builtins::is_dunder;
use crate::text::is_among;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ResultUse {
    /// It is handed on, to something that may await it.
    Kept,
    Awaited,
    Misused(Misuse),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Misuse {
    Dropped,
    /// It is printed or formatted, as a coroutine can be.
    Shown,
    /// It is taken for the value that it would give.
    Used,
    /// Another coroutine gives it as its value.
    Returned,
}

#[derive(Default)]
pub struct ResultUses {
    /// By the line and the last name of the callee.
    calls: FxHashMap<(u32, String), ResultUse>,
    /// The misused calls of an `async def` that stands in a function, and so is no symbol.
    pub local: Vec<(u32, String, Misuse)>,
}

impl ResultUses {
    pub fn of(ast: &Ast) -> Self {
        let mut tracker = Tracker {
            ast,
            marks: FxHashMap::default(),
            calls: Vec::new(),
            variables: FxHashMap::default(),
            function: None,
            block: TextRange::default(),
            results: Self::default(),
        };
        tracker.visit_body(ast.body());
        tracker.settle();
        tracker.results
    }

    pub fn of_call(&self, line: u32, name: &str) -> ResultUse {
        self.calls.get(&(line, name.to_owned())).copied().unwrap_or(ResultUse::Kept)
    }
}

struct Tracker<'a> {
    ast: &'a Ast,
    /// What a node has decided for the children that are still to be visited.
    marks: FxHashMap<TextRange, ResultUse>,
    calls: Vec<(&'a ast::ExprCall, ResultUse)>,
    /// Those of the outermost function and all in it, each with its events in order.
    variables: FxHashMap<&'a str, Vec<NameEvent>>,
    function: Option<&'a ast::StmtFunctionDef>,
    /// The statements around the present one.
    block: TextRange,
    results: ResultUses,
}

#[derive(Clone, Copy)]
enum NameEvent {
    /// It is given the result of the call with this index, in this block.
    Result(usize, TextRange),
    AsyncDef,
    Store,
    Load(ResultUse, TextRange),
}

const USED: ResultUse = ResultUse::Misused(Misuse::Used);

impl<'a> Tracker<'a> {
    fn mark(&mut self, expr: &Expr, usage: ResultUse) {
        match expr {
            Expr::Call(_) | Expr::Name(_) => self.marks.extend([(expr.range(), usage)]),
            Expr::If(choice) => {
                [&choice.body, &choice.orelse].iter().for_each(|it| self.mark(it, usage))
            }
            Expr::BoolOp(both) => {
                both.values.last().into_iter().for_each(|it| self.mark(it, usage))
            }
            _ => {}
        }
    }

    fn uses<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.mark(expr, USED));
    }

    fn note(&mut self, name: &'a str, event: NameEvent) {
        if self.function.is_some() {
            self.variables.entry(name).or_default().push(event);
        }
    }

    fn assignment(&mut self, target: &'a Expr, value: &'a Expr) {
        if matches!(target, Expr::Tuple(_) | Expr::List(_)) {
            self.mark(value, USED);
        }
        self.visit_expr(value);
        match (target, value) {
            (Expr::Name(name), Expr::Call(_)) => {
                self.note(&name.id, NameEvent::Result(self.calls.len() - 1, self.block));
            }
            _ => self.visit_expr(target),
        }
    }

    fn definition(&mut self, def: &'a ast::StmtFunctionDef, statement: &'a Stmt) {
        let is_coroutine = def.is_async
            && def.decorator_list.is_empty()
            && !self.ast.source(def).contains("yield");
        self.note(&def.name, if is_coroutine { NameEvent::AsyncDef } else { NameEvent::Store });
        if self.function.is_none() {
            self.settle();
        }
        let outer = self.function.replace(def);
        visitor::walk_stmt(self, statement);
        self.function = outer;
        if outer.is_none() {
            self.settle();
        }
    }

    /// Whether the function is a coroutine that does not say it gives another.
    fn gives_values(&self) -> bool {
        let says_otherwise = |annotation: &Expr| {
            let text = self.ast.source(annotation);
            ["Await", "Coro", "Future", "Any", "object"].iter().any(|it| text.contains(it))
        };
        self.function
            .is_some_and(|it| it.is_async && !it.returns.as_deref().is_some_and(says_otherwise))
    }

    /// A result that was put in a variable is used as that variable is.
    fn settle(&mut self) {
        let variables = std::mem::take(&mut self.variables);
        let is_load = |event: &&NameEvent| matches!(event, NameEvent::Load(..));
        for events in variables.values() {
            let is_handed_on = events
                .iter()
                .any(|it| matches!(it, NameEvent::Load(ResultUse::Kept | ResultUse::Awaited, _)));
            for (position, event) in events.iter().enumerate() {
                let NameEvent::Result(call, block) = *event else { continue };
                let mut loads = events[position + 1..].iter().take_while(is_load).peekable();
                let next = loads.peek().copied();
                let is_awaited =
                    loads.any(|it| matches!(it, NameEvent::Load(ResultUse::Awaited, _)));
                self.calls[call].1 = match next {
                    Some(NameEvent::Load(USED, at)) if block.contains_range(*at) && !is_awaited => {
                        USED
                    }
                    _ if is_handed_on => ResultUse::Kept,
                    Some(NameEvent::Load(usage, _)) => *usage,
                    _ => ResultUse::Misused(Misuse::Dropped),
                };
            }
        }
        let is_coroutine = |events: &Vec<NameEvent>| {
            matches!(events[..], [NameEvent::AsyncDef, ..])
                && events[1..].iter().all(|it| is_load(&it))
        };
        let coroutines: FxHashSet<&str> =
            variables.iter().filter(|it| is_coroutine(it.1)).map(|it| *it.0).collect();
        for (call, usage) in self.calls.drain(..) {
            let name = callee_name(call);
            let line = self.ast.last_line(&*call.func);
            if let ResultUse::Misused(misuse) = usage
                && call.func.is_name_expr()
                && coroutines.contains(name)
            {
                self.results.local.push((line, name.to_owned(), misuse));
            }
            // Two calls that a line and a name do not tell apart must agree.
            let known = self.results.calls.entry((line, name.to_owned())).or_insert(usage);
            if *known != usage {
                *known = ResultUse::Kept;
            }
        }
    }

    fn arguments(&mut self, call: &ast::ExprCall) {
        let name = callee_name(call);
        let is_builtin = |names| call.func.is_name_expr() && is_among(names, name);
        if is_builtin("print str repr format") {
            call.arguments
                .args
                .iter()
                .for_each(|it| self.mark(it, ResultUse::Misused(Misuse::Shown)));
        } else if is_builtin(BUILTIN_CONSUMERS) || is_among(CONSUMERS, name) {
            self.uses(call.arguments.args.first());
        }
    }
}

/// These need a value as their first argument.
const BUILTIN_CONSUMERS: &str = "abs all any bool bytes dict enumerate float frozenset int iter len
    list max min next range reversed round set sorted sum tuple zip";
const CONSUMERS: &str = "assertEqual assertFalse assertIsNone assertTrue dumps loads";

impl<'a> Visitor<'a> for Tracker<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let block = body.iter().map(Ranged::range).reduce(TextRange::cover).unwrap_or_default();
        let outer = std::mem::replace(&mut self.block, block);
        visitor::walk_body(self, body);
        self.block = outer;
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(def) => return self.definition(def, statement),
            Stmt::Assign(it) if it.targets.len() == 1 => {
                return self.assignment(&it.targets[0], &it.value);
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                return self.assignment(target, value);
            }
            Stmt::Expr(it) => self.mark(&it.value, ResultUse::Misused(Misuse::Dropped)),
            Stmt::Return(it) if self.gives_values() => {
                it.value.iter().for_each(|it| self.mark(it, ResultUse::Misused(Misuse::Returned)));
            }
            Stmt::AugAssign(it) => self.uses([&*it.value]),
            Stmt::If(it) => {
                self.uses(it.elif_else_clauses.iter().flat_map(|it| &it.test).chain([&*it.test]));
            }
            Stmt::While(it) => self.uses([&*it.test]),
            Stmt::Assert(it) => self.uses([&*it.test]),
            Stmt::For(it) => self.uses([&*it.iter]),
            Stmt::With(it) => self.uses(it.items.iter().map(|item| &item.context_expr)),
            Stmt::Match(it) => self.uses([&*it.subject]),
            Stmt::Raise(it) => self.uses(it.exc.as_deref()),
            // Code that is out of sight may await these.
            Stmt::Global(ast::StmtGlobal { names, .. })
            | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                names
                    .iter()
                    .for_each(|it| self.note(it, NameEvent::Load(ResultUse::Kept, it.range())));
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let usage = self.marks.remove(&expr.range()).unwrap_or(ResultUse::Kept);
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Store => {
                self.note(&name.id, NameEvent::Store)
            }
            Expr::Name(name) => self.note(&name.id, NameEvent::Load(usage, name.range())),
            Expr::Await(it) => self.mark(&it.value, ResultUse::Awaited),
            Expr::Call(call) => {
                self.uses([&*call.func]);
                self.arguments(call);
            }
            Expr::Attribute(it) if !is_of_coroutines(&it.attr) => self.uses([&*it.value]),
            Expr::Subscript(it) => self.uses([&*it.value]),
            Expr::Starred(it) => self.uses([&*it.value]),
            Expr::BinOp(it) => self.uses([&*it.left, &*it.right]),
            Expr::UnaryOp(it) => self.uses([&*it.operand]),
            Expr::Compare(it) => self.uses(it.comparators.iter().chain([&*it.left])),
            Expr::If(it) => self.uses([&*it.test]),
            Expr::BoolOp(it) => self.uses(it.values.iter().rev().skip(1)),
            _ => {}
        }
        visitor::walk_expr(self, expr);
        self.calls.extend(expr.as_call_expr().map(|call| (call, usage)));
    }

    fn visit_parameter(&mut self, parameter: &'a ast::Parameter) {
        self.note(&parameter.name, NameEvent::Store);
    }

    fn visit_comprehension(&mut self, clause: &'a ast::Comprehension) {
        self.uses(clause.ifs.iter().chain([&clause.iter]));
        visitor::walk_comprehension(self, clause);
    }

    fn visit_interpolated_string_element(&mut self, part: &'a ast::InterpolatedStringElement) {
        if let Some(hole) = part.as_interpolation() {
            self.mark(&hole.expression, ResultUse::Misused(Misuse::Shown));
        }
        visitor::walk_interpolated_string_element(self, part);
    }
}

fn is_of_coroutines(attribute: &str) -> bool {
    matches!(attribute, "send" | "throw" | "close")
        || attribute.starts_with("cr_")
        || is_dunder(attribute)
}
