//! The names that a file reads without having bound them, by Python's rules of scope.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, ExprContext, Pattern, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::python::{Ast, bare_name};

pub struct Unbound {
    pub name: String,
    pub line: u32,
    pub kind: UnboundKind,
    pub need: Evaluated,
    pub at_import: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnboundKind {
    /// No statement of the file binds it. It may be a builtin, or come from a star import.
    Undefined,
    /// It is bound only under `if TYPE_CHECKING`.
    TypeOnly,
    /// The module binds it, but only further down.
    EarlyGlobal,
    /// The function binds it, but only further down.
    EarlyLocal,
}

/// When a read happens.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evaluated {
    /// Only a type checker reads it.
    Never,
    /// In an annotation, which Python evaluated at once until 3.14.
    Annotation,
    Always,
}

pub fn unbound(ast: &Ast) -> Vec<Unbound> {
    let is_future = |statement: &Stmt| {
        statement.as_import_from_stmt().is_some_and(|import| {
            import.module.as_deref() == Some("__future__")
                && import.names.iter().any(|alias| &alias.name == "annotations")
        })
    };
    let mut binder = Binder {
        blocks: vec![Block::new(ScopeKind::Module)],
        early: Vec::new(),
        clock: 0,
        need: Evaluated::Always,
        annotations: if ast.body().iter().any(is_future) {
            Evaluated::Never
        } else {
            Evaluated::Annotation
        },
        in_annotation: false,
        is_type_only: false,
    };
    binder.visit_body(ast.body());
    let module = binder.blocks.remove(0);
    let globals = module.reads.iter().filter_map(|read| {
        let kind = match module.bound.get(read.name) {
            None => UnboundKind::Undefined,
            Some(_) if read.need == Evaluated::Never => return None,
            // Code that calls these is there for a type checker, and is not run.
            Some(None) if matches!(read.name, "assert_type" | "reveal_type") => return None,
            Some(None) => UnboundKind::TypeOnly,
            Some(Some(_)) => module.is_early(read).then_some(UnboundKind::EarlyGlobal)?,
        };
        Some((*read, kind))
    });
    let locals = binder.early.iter().map(|read| (*read, UnboundKind::EarlyLocal));
    let unbound = |(read, kind): (Read<'_>, UnboundKind)| Unbound {
        name: read.name.to_owned(),
        line: ast.line(read.range),
        kind,
        need: read.need,
        at_import: kind != UnboundKind::EarlyLocal && !read.is_deferred,
    };
    globals.chain(locals).map(unbound).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ScopeKind {
    Module,
    Function,
    Class,
    Comprehension,
    TypeParameters,
}

/// A module, a function or the like, with its own names.
struct Block<'a> {
    kind: ScopeKind,
    /// When each name is first bound at run time, by [`Binder::clock`].
    bound: FxHashMap<&'a str, Option<u32>>,
    globals: FxHashSet<&'a str>,
    nonlocals: FxHashSet<&'a str>,
    /// Its own, and those that the blocks in it could not answer.
    reads: Vec<Read<'a>>,
}

#[derive(Clone, Copy)]
struct Read<'a> {
    name: &'a str,
    range: TextRange,
    need: Evaluated,
    /// The last moment at which it can happen: in a loop, that is the loop's end.
    until: u32,
    /// It is in a function of the block, and so may happen at any time.
    is_deferred: bool,
    /// It is in a method, which does not see the names of its class.
    skips_classes: bool,
}

impl Block<'_> {
    fn new(kind: ScopeKind) -> Self {
        let (bound, globals, nonlocals, reads) = Default::default();
        Self { kind, bound, globals, nonlocals, reads }
    }

    fn is_early(&self, read: &Read<'_>) -> bool {
        let first = self.bound.get(read.name).copied().flatten();
        !read.is_deferred
            && read.need != Evaluated::Never
            && first.is_some_and(|it| it > read.until)
    }
}

struct Binder<'a> {
    /// Innermost last. The module is always there.
    blocks: Vec<Block<'a>>,
    /// The reads of locals that cannot have a value yet.
    early: Vec<Read<'a>>,
    /// Counts bindings, in the order of evaluation.
    clock: u32,
    need: Evaluated,
    /// What this file's annotations need.
    annotations: Evaluated,
    in_annotation: bool,
    is_type_only: bool,
}

/// The time of a binding that may happen at any moment.
const ANY_TIME: Option<u32> = Some(0);
/// The time of one that has been undone.
const UNDONE: u32 = u32::MAX;

impl<'a> Binder<'a> {
    fn block(&mut self) -> &mut Block<'a> {
        let innermost = self.blocks.len() - 1;
        &mut self.blocks[innermost]
    }

    fn bind(&mut self, name: &'a str) {
        self.bind_in(self.blocks.len() - 1, name);
    }

    fn bind_in(&mut self, depth: usize, name: &'a str) {
        self.clock += 1;
        let block = &mut self.blocks[depth];
        if depth > 0 && block.globals.contains(name) {
            self.blocks[0].bound.insert(name, ANY_TIME);
        } else if block.nonlocals.contains(name) {
            let outer = self.blocks[..depth].iter_mut().filter(|it| it.kind == ScopeKind::Function);
            outer.for_each(|block| block.bound.extend([(name, ANY_TIME)]));
        } else {
            let first = block.bound.entry(name).or_default();
            *first =
                first.filter(|it| *it != UNDONE).or((!self.is_type_only).then_some(self.clock));
        }
    }

    fn read(&mut self, name: &'a str, range: TextRange, need: Evaluated) {
        let until = self.clock;
        let read = Read { name, range, need, until, is_deferred: false, skips_classes: false };
        self.block().reads.push(read);
    }

    fn within(&mut self, kind: ScopeKind, visit: impl FnOnce(&mut Self)) {
        self.blocks.push(Block::new(kind));
        visit(self);
        let Some(block) = self.blocks.pop() else { return };
        for read in &block.reads {
            let is_seen = kind != ScopeKind::Class || !read.skips_classes;
            let outer = Read {
                is_deferred: read.is_deferred || kind == ScopeKind::Function,
                skips_classes: read.skips_classes || kind != ScopeKind::TypeParameters,
                ..*read
            };
            if block.globals.contains(read.name) {
                self.blocks[0].reads.push(outer);
            } else if !(is_seen && block.bound.contains_key(read.name)) {
                self.block().reads.push(outer);
            } else if kind == ScopeKind::Function && block.is_early(read) {
                self.early.push(*read);
            }
        }
    }

    /// What a loop reads, it may read again after all that it binds.
    fn repeating(&mut self, visit: impl FnOnce(&mut Self)) {
        let before = self.block().reads.len();
        visit(self);
        let end = self.clock;
        self.block().reads[before..].iter_mut().for_each(|read| read.until = end);
    }

    fn needing(&mut self, need: Evaluated, visit: impl FnOnce(&mut Self)) {
        let outer = self.need;
        self.need = need.min(outer);
        visit(self);
        self.need = outer;
    }

    fn generic(&mut self, parameters: Option<&'a ast::TypeParams>, visit: impl FnOnce(&mut Self)) {
        let Some(parameters) = parameters else { return visit(self) };
        self.within(ScopeKind::TypeParameters, |this| {
            parameters.iter().for_each(|parameter| this.bind(parameter.name()));
            this.needing(Evaluated::Never, |this| this.visit_type_params(parameters));
            visit(this);
        });
    }

    fn function(&mut self, parameters: Option<&'a ast::Parameters>, body: impl FnOnce(&mut Self)) {
        self.within(ScopeKind::Function, |this| {
            parameters.into_iter().flatten().for_each(|parameter| this.bind(parameter.name()));
            body(this);
        });
    }

    fn comprehension(&mut self, clauses: &'a [ast::Comprehension], results: [Option<&'a Expr>; 2]) {
        // The first source is evaluated outside.
        clauses.iter().take(1).for_each(|clause| self.visit_expr(&clause.iter));
        self.repeating(|this| {
            this.within(ScopeKind::Comprehension, |this| {
                clauses.iter().skip(1).for_each(|clause| this.visit_expr(&clause.iter));
                for clause in clauses {
                    this.visit_expr(&clause.target);
                    clause.ifs.iter().for_each(|test| this.visit_expr(test));
                }
                results.into_iter().flatten().for_each(|result| this.visit_expr(result));
            });
        });
    }

    fn branch(&mut self, test: Option<&'a Expr>, body: &'a [Stmt]) {
        test.into_iter().for_each(|test| self.visit_expr(test));
        if test.is_none_or(|test| bare_name(test) != "TYPE_CHECKING") {
            return self.visit_body(body);
        }
        let outer = std::mem::replace(&mut self.is_type_only, true);
        self.needing(Evaluated::Never, |this| this.visit_body(body));
        self.is_type_only = outer;
    }

    /// The first name of each dotted one in `"Cart | tax.Rate"`.
    fn quoted(&mut self, string: &'a ast::ExprStringLiteral) {
        let text = string.value.to_str();
        let dotted = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
        let names = dotted.filter_map(|it| it.split('.').next()).filter(|it| !it.is_empty());
        names.for_each(|name| self.read(name, string.range(), Evaluated::Never));
    }
}

impl<'a> Visitor<'a> for Binder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(def) => {
                def.decorator_list.iter().for_each(|it| self.visit_decorator(it));
                self.generic(def.type_params.as_deref(), |this| {
                    this.visit_parameters(&def.parameters);
                    def.returns.iter().for_each(|it| this.visit_annotation(it));
                    this.function(Some(&def.parameters), |this| this.visit_body(&def.body));
                });
                self.bind(&def.name);
            }
            Stmt::ClassDef(def) => {
                def.decorator_list.iter().for_each(|it| self.visit_decorator(it));
                self.generic(def.type_params.as_deref(), |this| {
                    def.arguments.iter().for_each(|it| this.visit_arguments(it));
                    this.within(ScopeKind::Class, |this| this.visit_body(&def.body));
                });
                self.bind(&def.name);
            }
            Stmt::TypeAlias(alias) => {
                self.generic(alias.type_params.as_deref(), |this| {
                    this.needing(Evaluated::Never, |this| this.visit_expr(&alias.value));
                });
                self.visit_expr(&alias.name);
            }
            Stmt::AnnAssign(assign) => {
                assign.value.iter().for_each(|value| self.visit_expr(value));
                let kind = self.block().kind;
                match assign.target.as_name_expr().filter(|_| assign.value.is_none()) {
                    Some(_) if kind == ScopeKind::Class => {}
                    // A bare annotation says that something else will bind the name.
                    Some(name) => self.block().bound.extend([(name.id.as_str(), ANY_TIME)]),
                    None => self.visit_expr(&assign.target),
                }
                let need =
                    if kind == ScopeKind::Function { Evaluated::Never } else { Evaluated::Always };
                self.needing(need, |this| this.visit_annotation(&assign.annotation));
            }
            Stmt::AugAssign(assign) => {
                if let Some(name) = assign.target.as_name_expr() {
                    self.read(&name.id, name.range(), self.need);
                }
                visitor::walk_stmt(self, statement);
            }
            Stmt::For(each) => {
                self.visit_expr(&each.iter);
                self.visit_expr(&each.target);
                self.repeating(|this| this.visit_body(&each.body));
                self.visit_body(&each.orelse);
            }
            Stmt::While(_) => self.repeating(|this| visitor::walk_stmt(this, statement)),
            Stmt::If(choice) => {
                self.branch(Some(&choice.test), &choice.body);
                let others = choice.elif_else_clauses.iter();
                others.for_each(|clause| self.branch(clause.test.as_ref(), &clause.body));
            }
            Stmt::Global(it) => self.block().globals.extend(it.names.iter().map(|it| it.as_str())),
            Stmt::Nonlocal(it) => {
                self.block().nonlocals.extend(it.names.iter().map(|it| it.as_str()));
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Store => self.bind(&name.id),
            Expr::Name(name) => self.read(&name.id, name.range(), self.need),
            Expr::Named(named) => {
                self.visit_expr(&named.value);
                let depth = self.blocks.iter().rposition(|it| it.kind != ScopeKind::Comprehension);
                self.bind_in(depth.unwrap_or_default(), bare_name(&named.target));
            }
            Expr::If(ast::ExprIf { test, body, orelse, .. })
                if bare_name(test) == "TYPE_CHECKING" =>
            {
                self.needing(Evaluated::Never, |this| this.visit_expr(body));
                [test, orelse].into_iter().for_each(|it| self.visit_expr(it));
            }
            Expr::Lambda(lambda) => {
                let parameters = lambda.parameters.as_deref();
                parameters.into_iter().for_each(|it| self.visit_parameters(it));
                self.function(parameters, |this| this.visit_expr(&lambda.body));
            }
            Expr::ListComp(it) => self.comprehension(&it.generators, [Some(&it.elt), None]),
            Expr::SetComp(it) => self.comprehension(&it.generators, [Some(&it.elt), None]),
            Expr::DictComp(it) => {
                self.comprehension(&it.generators, [it.key.as_deref(), Some(&it.value)]);
            }
            Expr::Generator(it) => {
                let before = self.block().reads.len();
                self.comprehension(&it.generators, [Some(&it.elt), None]);
                // It runs when something consumes it.
                self.block().reads[before..].iter_mut().for_each(|read| read.until = u32::MAX);
            }
            Expr::StringLiteral(string) if self.in_annotation => self.quoted(string),
            Expr::Subscript(it) if bare_name(&it.value) != "Literal" => {
                visitor::walk_expr(self, expr);
            }
            // The strings in these are values, and no types.
            Expr::Call(_) | Expr::Subscript(_) => {
                let outer = std::mem::take(&mut self.in_annotation);
                visitor::walk_expr(self, expr);
                self.in_annotation = outer;
            }
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn visit_annotation(&mut self, annotation: &'a Expr) {
        let outer = std::mem::replace(&mut self.in_annotation, true);
        self.needing(self.annotations, |this| this.visit_expr(annotation));
        self.in_annotation = outer;
    }

    fn visit_alias(&mut self, alias: &'a ast::Alias) {
        let name = alias.asname.as_ref().unwrap_or(&alias.name);
        self.bind(name.split('.').next().unwrap_or_default());
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(clause) = handler;
        let Some(name) = clause.name.as_ref().map(|it| it.as_str()) else {
            return visitor::walk_except_handler(self, handler);
        };
        let (before, block) = (self.block().reads.len(), self.block());
        let is_only_here = block.kind == ScopeKind::Function
            && block.bound.get(name).is_none_or(|it| *it == Some(UNDONE));
        self.bind(name);
        visitor::walk_except_handler(self, handler);
        // Python deletes the name when the handler ends.
        let block = self.block();
        if is_only_here && block.bound.contains_key(name) {
            block.reads.extract_if(before.., |it| it.name == name).for_each(drop);
            block.bound.insert(name, Some(UNDONE));
        }
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let captured = match pattern {
            Pattern::MatchAs(it) => &it.name,
            Pattern::MatchStar(it) => &it.name,
            Pattern::MatchMapping(it) => &it.rest,
            _ => &None,
        };
        captured.iter().for_each(|name| self.bind(name));
        visitor::walk_pattern(self, pattern);
    }
}
