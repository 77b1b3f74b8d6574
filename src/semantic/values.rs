//! What an expression holds, as far as constructors, annotations and `self` tell.

use super::{ClassId, FileId, Graph, ModuleId, Sym, Target, is_stdlib};
use crate::python::{Expr, ExprId, ParameterKind, SymbolKind, Traits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Unknown,
    /// `None`, which has no attributes, and so does not spoil what else a name may hold.
    Nothing,
    /// Something of the standard library's, whose attributes are not the project's.
    Builtin,
    Module(ModuleId),
    Function(Sym),
    /// The class itself; if not `exact`, a subclass will do.
    Class {
        class: ClassId,
        exact: bool,
    },
    Instance {
        class: ClassId,
        exact: bool,
    },
    /// `super()` in a method of this class.
    Super(ClassId),
}

/// The value of every expression in one file.
pub struct Values(Vec<Value>);

impl Values {
    pub fn of(&self, expr: ExprId) -> Value {
        self.0[expr.index()]
    }
}

/// How many definitions deep a value is followed. Each one more multiplies the work.
const MAX_ENTERED: u8 = 4;

/// Evaluation in one file, some steps away from where it began.
#[derive(Clone, Copy)]
struct Evaluator<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
    /// The file's first expressions, if they are done.
    known: &'g [Value],
    /// How many more definitions may be entered. Nothing is remembered between files, so that
    /// results do not depend on the order in which threads get to them.
    fuel: u8,
}

impl Graph<'_> {
    pub fn values(&self, file: FileId) -> Values {
        let mut values = Vec::with_capacity(self.facts(file).exprs.len());
        for expr in 0..self.facts(file).exprs.len() as u32 {
            let value = Evaluator { graph: self, file, known: &values, fuel: MAX_ENTERED }
                .evaluate(ExprId(expr));
            values.push(value);
        }
        Values(values)
    }

    /// For a single expression. [`Self::values`] is quicker for many.
    pub fn value(&self, file: FileId, expr: ExprId) -> Value {
        Evaluator { graph: self, file, known: &[], fuel: MAX_ENTERED }.evaluate(expr)
    }
}

impl Evaluator<'_, '_> {
    fn evaluate(self, id: ExprId) -> Value {
        if let Some(known) = self.known.get(id.index()) {
            return *known;
        }
        let (graph, facts) = (self.graph, self.graph.facts(self.file));
        let class = |class| graph.class_id(self.file.sym(class));
        match facts.expr(id) {
            Expr::Literal(_) if facts.is_literal(id, "None") => Value::Nothing,
            Expr::Literal(_) | Expr::Str(_) | Expr::Sequence(_) | Expr::Dict(_) => Value::Builtin,
            Expr::Join(span) => match facts.items(span).first() {
                Some(first) if self.evaluate(first.value) == Value::Builtin => Value::Builtin,
                _ => Value::Unknown,
            },
            Expr::Symbol(_) | Expr::Free(_) | Expr::Import(_) => match graph.resolve(self.file, id)
            {
                Target::Outside if self.is_from_stdlib(id) => Value::Builtin,
                target => self.of_target(target),
            },
            Expr::Parameter(parameter) => match &facts.parameters[parameter.index()] {
                it if matches!(it.kind, ParameterKind::Positionals | ParameterKind::Keywords) => {
                    Value::Builtin
                }
                it => self.annotated(it.annotation),
            },
            Expr::Receiver(id) => {
                class(id).map_or(Value::Unknown, |class| Value::Instance { class, exact: false })
            }
            Expr::ReceiverClass(id) => {
                class(id).map_or(Value::Unknown, |class| Value::Class { class, exact: false })
            }
            Expr::Super(id) => class(id).map_or(Value::Unknown, Value::Super),
            Expr::Attribute(object, name) => {
                self.attribute(self.evaluate(object), facts.name(name))
            }
            Expr::Call(callee, _) => match self.call(callee) {
                Value::Instance { class, .. } if self.is_awaitable(class) => Value::Unknown,
                value => value,
            },
            Expr::Either(a, b) => self.evaluate(a).or(|| self.evaluate(b)),
            Expr::Index(generic, _) => match self.evaluate(generic) {
                class @ Value::Class { .. } => class,
                _ => Value::Unknown,
            },
            Expr::Unknown | Expr::Element(_) | Expr::Spread(_) => Value::Unknown,
        }
    }

    /// Facts do not keep `await`, and `await serve()` is no `serve`.
    fn is_awaitable(self, class: ClassId) -> bool {
        self.graph.class_member(class, "__await__").is_some()
    }

    fn enter(self, file: FileId, read: impl FnOnce(Self) -> Value) -> Value {
        let known = if file == self.file { self.known } else { &[] };
        self.fuel
            .checked_sub(1)
            .map_or(Value::Unknown, |fuel| read(Self { file, known, fuel, ..self }))
    }

    fn of_target(self, target: Target) -> Value {
        match target {
            Target::Module(module) => Value::Module(module),
            Target::Symbol(sym) => self.of_symbol(sym),
            Target::Lazy(_)
            | Target::Missing(_)
            | Target::Outside
            | Target::TooFar
            | Target::Unknown => Value::Unknown,
        }
    }

    fn of_symbol(self, sym: Sym) -> Value {
        let symbol = self.graph.symbol(sym);
        match symbol.kind {
            // Also imported or assigned, so it may be something else.
            SymbolKind::Class | SymbolKind::Function if symbol.value != ExprId::UNKNOWN => {
                Value::Unknown
            }
            SymbolKind::Class => self
                .graph
                .class_id(sym)
                .map_or(Value::Unknown, |class| Value::Class { class, exact: true }),
            SymbolKind::Function => Value::Function(sym),
            _ => self.enter(sym.file, |there| match there.annotated(symbol.annotation) {
                Value::Unknown => there.evaluate(symbol.value).unless_nothing(),
                declared => declared,
            }),
        }
    }

    fn attribute(self, object: Value, name: &str) -> Value {
        let graph = self.graph;
        let class = match object {
            Value::Builtin => return Value::Builtin,
            Value::Module(module) => {
                return self.of_target(graph.member(module, name, &mut Vec::new()));
            }
            Value::Class { class, .. } | Value::Instance { class, .. } | Value::Super(class) => {
                class
            }
            Value::Unknown | Value::Nothing | Value::Function(_) => return Value::Unknown,
        };
        let member = graph
            .definitions(class, name)
            .find(|member| object != Value::Super(class) || graph.class_of(*member) != Some(class));
        let symbol = member.map(|member| (member, graph.symbol(member)));
        match symbol {
            _ if name == "__class__" => Value::Class { class, exact: false },
            Some((member, symbol)) if symbol.kind == SymbolKind::Function => {
                match graph.facts(member.file).is_property(member.id) {
                    true => self.enter(member.file, |there| there.annotated(symbol.annotation)),
                    false => Value::Function(member),
                }
            }
            Some((member, symbol)) if symbol.annotation != ExprId::UNKNOWN => {
                self.enter(member.file, |there| there.annotated(symbol.annotation))
            }
            Some((member, _))
                if matches!(object, Value::Class { exact: true, .. })
                    && graph.class_id(member).is_some() =>
            {
                self.of_symbol(member)
            }
            // A subclass may put anything in a class attribute.
            Some((member, symbol))
                if !graph.facts(member.file).is_literal(symbol.value, "None") =>
            {
                Value::Unknown
            }
            _ => {
                let assigned = graph.field_values(class, name).into_iter();
                let assigned = assigned
                    .map(|(file, value)| move || self.enter(file, |there| there.evaluate(value)));
                match assigned.fold(Value::Nothing, Value::or) {
                    Value::Instance { class, .. } if !self.is_awaitable(class) => {
                        Value::Instance { class, exact: false }
                    }
                    Value::Builtin => Value::Builtin,
                    _ => Value::Unknown,
                }
            }
        }
    }

    fn call(self, callee: ExprId) -> Value {
        let graph = self.graph;
        match self.evaluate(callee) {
            Value::Class { class, .. } if let Some(new) = graph.class_member(class, "__new__") => {
                match is_factory(graph, new) {
                    true => Value::Unknown,
                    false => Value::Instance { class, exact: false },
                }
            }
            Value::Class { class, exact } => Value::Instance { class, exact },
            Value::Builtin
                if graph.facts(self.file).last_name(callee).is_some_and(makes_builtin) =>
            {
                Value::Builtin
            }
            Value::Function(function) => {
                let (facts, symbol) = (graph.facts(function.file), graph.symbol(function));
                let keeps_result = |(name, _)| {
                    matches!(
                        name,
                        "staticmethod" | "classmethod" | "cache" | "lru_cache" | "override"
                    )
                };
                if symbol.traits.intersects(Traits::GENERATOR | Traits::REBOUND)
                    || !facts.decorators(function.id).all(keeps_result)
                {
                    return Value::Unknown;
                }
                self.enter(function.file, |there| match there.annotated(symbol.annotation) {
                    // An override may return something else.
                    Value::Unknown if facts.class_of(function.id).is_none() => {
                        there.evaluate(symbol.result).unless_nothing()
                    }
                    declared => declared.unless_nothing(),
                })
            }
            _ => Value::Unknown,
        }
    }

    /// What a name with this annotation holds.
    fn annotated(self, annotation: ExprId) -> Value {
        let facts = self.graph.facts(self.file);
        match facts.expr(annotation) {
            Expr::Unknown => Value::Unknown,
            Expr::Either(a, b) => self.annotated(a).or(|| self.annotated(b)),
            Expr::Index(form, inner) => match (facts.last_name(form), self.annotated(inner)) {
                (Some("Optional" | "ClassVar" | "Final"), inner) => inner,
                (Some("type" | "Type"), Value::Instance { class, .. }) => {
                    Value::Class { class, exact: false }
                }
                _ => self.annotated(form),
            },
            _ => match self.evaluate(annotation) {
                Value::Class { class, .. } if !self.graph.class(class).is_protocol => {
                    Value::Instance { class, exact: false }
                }
                Value::Builtin if facts.last_name(annotation).is_some_and(makes_builtin) => {
                    Value::Builtin
                }
                Value::Nothing => Value::Nothing,
                _ => Value::Unknown,
            },
        }
    }

    /// An object from another distribution may hold, or stand in for, one of the project's.
    fn is_from_stdlib(self, name: ExprId) -> bool {
        let facts = self.graph.facts(self.file);
        let import = match facts.expr(name) {
            Expr::Symbol(symbol) => facts.expr(facts.symbol(symbol).value),
            Expr::Free(_) => return self.graph.file(self.file).stars.is_empty(),
            other => other,
        };
        let Expr::Import(import) = import else { return false };
        let import = facts.import(import);
        import.level == 0 && facts.name(import.module).split('.').next().is_some_and(is_stdlib)
    }
}

impl Value {
    /// What a name holds that may be either.
    fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::Unknown {
            return self;
        }
        match (self, other()) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (a, b) if a == b => a,
            (Self::Instance { class, .. }, Self::Instance { class: other, .. })
                if class == other =>
            {
                Self::Instance { class, exact: false }
            }
            _ => Self::Unknown,
        }
    }

    /// Something that is only ever seen to be `None` is set where we cannot see.
    fn unless_nothing(self) -> Self {
        if self == Self::Nothing { Self::Unknown } else { self }
    }
}

/// Whether a `__new__` may give an object of some other class:
///
///     def __new__(cls, path): return load_plugin(path)()
fn is_factory(graph: &Graph<'_>, new: Sym) -> bool {
    let facts = graph.facts(new.file);
    facts.alternatives(graph.symbol(new).result).into_iter().any(|it| match facts.expr(it) {
        Expr::Call(callee, _) => facts.last_name(callee) != Some("__new__"),
        expr => matches!(expr, Expr::Parameter(_)),
    })
}

/// Types, functions and methods of the standard library that never give an object of the project's.
fn makes_builtin(name: &str) -> bool {
    matches!(
        name,
        "str"
            | "bytes"
            | "int"
            | "float"
            | "bool"
            | "list"
            | "dict"
            | "set"
            | "frozenset"
            | "tuple"
            | "sorted"
            | "repr"
            | "List"
            | "Dict"
            | "Set"
            | "Tuple"
            | "OrderedDict"
            | "defaultdict"
            | "deque"
            | "Path"
            | "StringIO"
            | "BytesIO"
            | "open"
            | "compile"
            | "match"
            | "search"
            | "sub"
            | "group"
            | "getLogger"
            | "join"
            | "split"
            | "splitlines"
            | "strip"
            | "lstrip"
            | "rstrip"
            | "lower"
            | "upper"
            | "replace"
            | "encode"
            | "decode"
            | "format"
            | "keys"
            | "datetime"
            | "date"
            | "timedelta"
            | "Decimal"
            | "Lock"
    )
}
