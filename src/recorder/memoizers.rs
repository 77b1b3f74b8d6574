//! Finds the functions that may cache a result for a later test, so that the tracer can note what
//! runs under them. When unsure, say yes: a false yes only selects more tests.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::visitor::{Visitor, walk_body, walk_expr, walk_stmt};
use ruff_python_ast::{CmpOp, Expr, ExprCall, ParameterWithDefault, Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::python::Ast;
use crate::record::is_storing;
use crate::text::words_in;

#[derive(Clone, Debug, PartialEq)]
pub struct Memoizer {
    /// Of its first decorator, as Python counts.
    pub line: u32,
    /// What runs after this line runs in every call, and is not cached. 0 if there is no such line.
    pub last_line: u32,
    /// The parameter whose object holds the result, which counts only if it outlives the test.
    /// Empty if a variable of a module, a closure or a default holds it.
    pub holder: String,
    /// A later user need not enter it: the check for a cached result is elsewhere.
    pub is_bypassed: bool,
}

impl Memoizer {
    /// One whose result any later test may get without entering it.
    pub fn global(line: u32) -> Self {
        Self { line, last_line: 0, holder: String::new(), is_bypassed: true }
    }
}

/// Python calls these only while nothing is cached.
const FALLBACKS: [&str; 3] = ["__get__", "__getattr__", "__missing__"];

/// Also gives the lines that run only until something is set up.
pub fn find(ast: &Ast) -> (Vec<Memoizer>, Vec<RangeInclusive<u32>>) {
    let mut finder = Finder { ast, open: Vec::new(), file: FileScan::default() };
    finder.visit_body(ast.body());
    let file = &finder.file;
    let is_cache = |expr: &Expr| callee_name(expr).is_some_and(|name| file.is_cache(name));
    let wrapped = file.calls.iter().filter(|call| is_cache(&call.func));
    let wrapped: Vec<&Expr> = wrapped.flat_map(|call| call.arguments.args.iter()).collect();
    let wrapped_names: FxHashSet<&str> = wrapped.iter().filter_map(|it| last_name(it)).collect();
    let setters = file.functions.iter().filter(|it| it.is_setter());
    let setters: FxHashSet<&str> = setters.map(|it| it.definition.name.as_str()).collect();

    let memoizer = |function: &FunctionScan<'_>| {
        let definition = function.definition;
        let mut decorators = definition.decorator_list.iter().map(|it| &it.expression);
        let (holder, is_bypassed) = match decorators.find(|it| is_cache(it)) {
            Some(cache) if callee_name(cache).is_some_and(is_for_instances) => {
                (definition.parameters.iter().next().map_or("", |it| it.name().as_str()), true)
            }
            Some(_) => ("", true),
            None if wrapped_names.contains(definition.name.as_str()) => ("", true),
            // `if lookup(key) is None: remember(key, compute())`
            None if !function.checked.is_empty() && !function.called.is_disjoint(&setters) => {
                ("", false)
            }
            None => function.caching(&file.checked)?,
        };
        let last_line = function.last_caching_line(ast).filter(|_| !is_bypassed).unwrap_or(0);
        Some(Memoizer {
            line: ast.line(definition),
            last_line,
            holder: holder.to_owned(),
            is_bypassed,
        })
    };
    let lambdas = wrapped.iter().filter(|it| it.is_lambda_expr());
    let lambdas = lambdas.map(|it| Memoizer::global(ast.line(*it)));
    (file.functions.iter().filter_map(memoizer).chain(lambdas).collect(), finder.file.set_ups)
}

struct Finder<'a> {
    ast: &'a Ast,
    /// The functions around the node that is being visited.
    open: Vec<FunctionScan<'a>>,
    file: FileScan<'a>,
}

#[derive(Default)]
struct FileScan<'a> {
    functions: Vec<FunctionScan<'a>>,
    calls: Vec<&'a ExprCall>,
    /// Every word of every condition.
    checked: FxHashSet<&'a str>,
    /// Other names for a cache: `keep = lru_cache(None)`.
    caches: FxHashSet<&'a str>,
    set_ups: Vec<RangeInclusive<u32>>,
}

struct FunctionScan<'a> {
    definition: &'a StmtFunctionDef,
    /// Declared `global` or `nonlocal`.
    outer: FxHashSet<&'a str>,
    /// With what is first assigned to each, if that is one expression.
    locals: FxHashMap<&'a str, Option<&'a Expr>>,
    checked: FxHashSet<&'a str>,
    /// The plain names that it calls.
    called: FxHashSet<&'a str>,
    stores: Vec<SharedWrite<'a>>,
    is_nested: bool,
}

struct SharedWrite<'a> {
    /// What is assigned, or the object that is added to.
    target: &'a Expr,
    value: &'a Expr,
    /// The words of the name that `setattr` is given.
    named: Vec<&'a str>,
    /// It is an assignment, as opposed to a call.
    binds: bool,
    /// `setdefault` is its own check.
    checks: bool,
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        walk_body(self, body);
        let set_ups = Vec::from_iter((0..body.len()).filter_map(|at| self.set_up(&body[at..])));
        self.file.set_ups.extend(set_ups);
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(definition) => {
                let (outer, locals, checked, called, stores) = Default::default();
                let is_nested = !self.open.is_empty();
                self.open.push(FunctionScan {
                    definition,
                    outer,
                    locals,
                    checked,
                    called,
                    stores,
                    is_nested,
                });
                self.visit_body(&definition.body);
                return self.file.functions.extend(self.open.pop());
            }
            Stmt::Global(it) => self.declare(it.names.iter().map(|name| name.as_str())),
            Stmt::Nonlocal(it) => self.declare(it.names.iter().map(|name| name.as_str())),
            Stmt::Assign(it) => it.targets.iter().for_each(|target| self.assign(target, &it.value)),
            Stmt::AnnAssign(it) => it.value.iter().for_each(|value| self.assign(&it.target, value)),
            Stmt::AugAssign(it) if !it.value.is_literal_expr() => {
                self.assign(&it.target, &it.value)
            }
            Stmt::If(it) => {
                let others = it.elif_else_clauses.iter().filter_map(|clause| clause.test.as_ref());
                others.chain([&*it.test]).for_each(|test| self.check(test));
            }
            Stmt::Try(it) if !it.handlers.is_empty() => {
                it.body.iter().take(1).for_each(|first| self.check(first));
            }
            Stmt::With(it)
                if it.items.iter().any(|it| self.ast.source(it).contains("suppress")) =>
            {
                it.body.iter().take(1).for_each(|first| self.check(first));
            }
            Stmt::ImportFrom(it) => {
                let caches = it.names.iter().filter(|alias| is_named_as_cache(&alias.name));
                self.file.caches.extend(caches.filter_map(|it| Some(it.asname.as_ref()?.as_str())));
            }
            _ => {}
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx.is_store() => {
                if let Some(function) = self.open.last_mut() {
                    function.locals.entry(name.id.as_str()).or_default();
                }
            }
            Expr::Named(it) => self.assign(&it.target, &it.value),
            Expr::If(it) => self.check(&*it.test),
            Expr::BoolOp(it) => it.values.iter().take(1).for_each(|first| self.check(first)),
            Expr::Call(call) => self.call(call),
            _ => {}
        }
        walk_expr(self, expr);
    }
}

impl<'a> Finder<'a> {
    /// The lines that the first statement guards, if it asks a database, the disk or a table
    /// whether they have run already.
    ///
    /// ```python
    /// if not Country.objects.exists(): seed()
    /// if path.exists(): return
    /// if not RATES: fill(RATES)
    /// ```
    fn set_up(&self, block: &[Stmt]) -> Option<RangeInclusive<u32>> {
        let (function, (Stmt::If(guard), rest)) = (self.open.last()?, block.split_first()?) else {
            return None;
        };
        let is_absence = match &*guard.test {
            Expr::Compare(it) => matches!(*it.ops, [CmpOp::Is | CmpOp::NotIn | CmpOp::Eq]),
            other => other.is_unary_op_expr(),
        };
        let guarded = match guard.body.last()? {
            Stmt::Return(_) if !is_absence => rest,
            Stmt::Return(_) | Stmt::Raise(_) => return None,
            _ => is_absence.then_some(&guard.body[..])?,
        };
        // A local variable in the condition stands for what it was given.
        let given = |word| function.locals.get(word).copied().flatten();
        let condition = words_in(self.ast.source(&*guard.test));
        let parts = Vec::from_iter(condition.filter_map(given).chain([&*guard.test]));
        let words = parts.iter().flat_map(|it| words_in(self.ast.source(*it)));
        let words = Vec::from_iter(words.filter(|word| given(word).is_none()));
        let is_local = |word: &&str| function.is_local(word) && *word != "cls";
        let asks_storage = |word: &&str| {
            matches!(*word, "exists" | "is_file" | "isfile" | "is_dir" | "isdir" | "fetchone")
        };
        let is_filled = |expr: &Expr| {
            let arguments = expr.as_call_expr().into_iter().flat_map(|it| it.arguments.args.iter());
            arguments.filter_map(last_name).any(|it| words.contains(&it) && !is_local(&it))
        };
        let is_query = parts.iter().any(|it| any_over_expr(it, Expr::is_call_expr));
        let is_shared = is_query && !words.iter().any(is_local)
            || words.iter().any(asks_storage) && !words.contains(&"filter")
            || is_absence
                && guarded.iter().filter_map(Stmt::as_expr_stmt).any(|it| is_filled(&it.value));
        is_shared.then_some(self.ast.line(guarded.first()?)..=self.ast.last_line(guarded.last()?))
    }

    fn declare(&mut self, names: impl Iterator<Item = &'a str>) {
        if let Some(function) = self.open.last_mut() {
            function.outer.extend(names);
        }
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr) {
        match (target, self.open.last_mut()) {
            (Expr::Tuple(parts), _) => parts.iter().for_each(|part| self.assign(part, value)),
            (Expr::Name(name), None) if callee_name(value).is_some_and(is_named_as_cache) => {
                self.file.caches.insert(name.id.as_str());
            }
            (_, None) => {}
            (Expr::Name(name), Some(function)) if !function.outer.contains(name.id.as_str()) => {
                function.locals.entry(name.id.as_str()).or_insert(Some(value));
            }
            (_, Some(function)) => {
                let named = Vec::new();
                function.stores.push(SharedWrite {
                    target,
                    value,
                    named,
                    binds: true,
                    checks: false,
                });
            }
        }
    }

    fn call(&mut self, call: &'a ExprCall) {
        self.file.calls.push(call);
        let Some(function) = self.open.last_mut() else { return };
        let (target, value, named, checks) = match (&*call.func, &*call.arguments.args) {
            (callee, [target, name, value]) if last_name(callee).is_some_and(is_setattr) => {
                (target, value, words_in(self.ast.source(name)).collect(), false)
            }
            (Expr::Attribute(method), given) if is_storing(&method.attr) => {
                let value = given.last().unwrap_or(&call.func);
                let checks = matches!(method.attr.as_str(), "setdefault" | "get_or_set");
                (&*method.value, value, Vec::new(), checks)
            }
            (Expr::Name(name), _) => return function.called.extend([name.id.as_str()]),
            _ => return,
        };
        function.stores.push(SharedWrite { target, value, named, binds: false, checks });
    }

    /// A local variable in a condition stands for what it was given.
    fn check(&mut self, condition: impl Ranged) {
        let ast = self.ast;
        let Some(function) = self.open.last_mut() else { return };
        for word in words_in(ast.source(condition)) {
            let given = function.locals.get(word).copied().flatten();
            for word in given.into_iter().flat_map(|it| words_in(ast.source(it))).chain([word]) {
                function.checked.insert(word);
                self.file.checked.insert(word);
            }
        }
    }
}

impl FileScan<'_> {
    fn is_cache(&self, name: &str) -> bool {
        is_named_as_cache(name) || self.caches.contains(name)
    }
}

impl<'a> FunctionScan<'a> {
    fn is_local(&self, name: &str) -> bool {
        self.definition.parameters.includes(name)
            || self.locals.contains_key(name) && !self.outer.contains(name)
    }

    /// The holder, and whether it is bypassed, if the function stores something that outlasts the
    /// call: in a global variable, or where some condition looks for it.
    ///
    /// ```python
    /// def rates(self):
    ///     if self._rates is None: self._rates = load()
    /// ```
    fn caching(&self, checked_in_file: &FxHashSet<&str>) -> Option<(&'a str, bool)> {
        let name = self.definition.name.as_str();
        let lasting = self.stores.iter().filter_map(|store| Some((store, self.place_of(store)?)));
        // A constructor fills a new object, unless it looks whether that is filled already.
        let is_new = |holder: &str| {
            name == "__init__" && !holder.is_empty() && !self.checked.contains(holder)
        };
        let lasting = Vec::from_iter(lasting.filter(|(_, (holder, _))| !is_new(holder)));
        let is_among = |checked: &FxHashSet<&str>| {
            lasting.iter().any(|(_, (_, slots))| slots.iter().any(|slot| checked.contains(*slot)))
        };
        // `self.done = True` may be a flag, and `self.rows = None` only resets.
        let filling = lasting.iter().filter(|(store, (holder, _))| match store.value {
            Expr::BooleanLiteral(flag) => flag.value || holder.is_empty(),
            Expr::NoneLiteral(_) => false,
            value => !value.is_literal_expr() || holder.is_empty(),
        });
        let holder = filling.map(|(_, (holder, _))| *holder).min_by_key(|it| !it.is_empty())?;
        if FALLBACKS.contains(&name) {
            return Some((holder, true));
        }
        if is_among(&self.checked) || lasting.iter().any(|(store, _)| store.checks) {
            return Some((holder, false));
        }
        let sets_variable = lasting.iter().any(|(it, (holder, _))| {
            // `RATES.update(...)` fills a variable, and `db.session.add(...)` does not.
            let is_variable = it.binds
                || it.target.is_name_expr()
                || last_name(it.target).is_some_and(|name| !name.starts_with(char::is_lowercase));
            it.binds && it.target.is_name_expr()
                || matches!(*holder, "" | "cls") && is_variable && !self.is_nested
        });
        (sets_variable || name != "__init__" && is_among(checked_in_file)).then_some((holder, true))
    }

    /// The end of the last `if` that stores something, provided that every call gets past it.
    ///
    /// ```python
    /// if cls._fields is None: cls._fields = find_fields()
    /// return build(cls._fields, data)
    /// ```
    fn last_caching_line(&self, ast: &Ast) -> Option<u32> {
        let last = self.stores.iter().rfind(|store| self.place_of(store).is_some())?;
        let body = &self.definition.body;
        let at = body.iter().position(|it| it.range().contains_range(last.target.range()))?;
        let leaves = body[..=at].iter().any(|it| words_in(ast.source(it)).any(|it| it == "return"));
        let is_guarded = body[at].is_if_stmt() && !body[at + 1..].iter().any(Stmt::is_if_stmt);
        (is_guarded && !leaves).then(|| ast.last_line(&body[at]))
    }

    /// Whether it puts a parameter into a variable of the module, for its caller.
    fn is_setter(&self) -> bool {
        self.stores.iter().any(|store| {
            let value = store.value.as_name_expr();
            value.is_some_and(|value| self.definition.parameters.includes(&value.id))
                && self.place_of(store).is_some_and(|(holder, _)| holder.is_empty())
        })
    }

    /// The holder of what is stored, and the names by which a condition would look for it.
    fn place_of(&self, store: &SharedWrite<'a>) -> Option<(&'a str, Vec<&'a str>)> {
        let mut slots = store.named.clone();
        let mut root = root_of(store.target, &mut slots)?;
        if let Some(given) = self.locals.get(root).filter(|_| !self.outer.contains(root))
            && !self.definition.parameters.includes(root)
        {
            // A call makes something new, unless it looks something up.
            let is_alias = |it: &&Expr| {
                !it.is_call_expr() || matches!(callee_name(it), Some("get" | "setdefault" | "type"))
            };
            root = root_of(given.filter(is_alias)?, &mut slots)?;
            if self.locals.contains_key(root) && !self.outer.contains(root) {
                return None;
            }
        }
        let parameters = &self.definition.parameters;
        let is_kept_default = |it: &ParameterWithDefault| {
            it.default.as_ref().is_some_and(|default| !default.is_literal_expr())
        };
        if parameters.includes(root) && !parameters.find(root).is_some_and(is_kept_default) {
            let is_of_class = slots.iter().any(|slot| matches!(*slot, "__class__" | "type"));
            return Some((if is_of_class { "" } else { root }, slots));
        }
        if slots.is_empty() || !store.binds {
            slots.push(root);
        }
        Some(("", slots))
    }
}

/// The name that `a.b[c].d` begins with. Its attributes are added to `attributes`.
fn root_of<'a>(expr: &'a Expr, attributes: &mut Vec<&'a str>) -> Option<&'a str> {
    match expr {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(it) => {
            attributes.push(it.attr.as_str());
            root_of(&it.value, attributes)
        }
        Expr::Subscript(it) => root_of(&it.value, attributes),
        Expr::Call(call) => match (&*call.func, &*call.arguments.args) {
            (Expr::Name(name), [object]) if matches!(name.id.as_str(), "type" | "vars") => {
                attributes.push(name.id.as_str());
                root_of(object, attributes)
            }
            (Expr::Attribute(method), _) => root_of(&method.value, attributes),
            (callee, _) => root_of(callee, attributes),
        },
        _ => None,
    }
}

fn last_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(it) => Some(it.attr.as_str()),
        _ => None,
    }
}

/// `cache` for `functools.cache`, `cache()` and `cache()()`.
fn callee_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Call(call) => callee_name(&call.func),
        _ => last_name(expr),
    }
}

fn is_setattr(name: &str) -> bool {
    matches!(name, "setattr" | "__setattr__")
}

fn is_named_as_cache(name: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            "(?ix) cache | memo(iz|is|$) | lazy | once$ | reify | singleton | defaultdict";
        Regex::new(pattern).expect("the pattern is valid")
    });
    NAMES.is_match(name)
}

fn is_for_instances(decorator: &str) -> bool {
    ["property", "attr", "reify"].iter().any(|word| decorator.contains(word))
}
