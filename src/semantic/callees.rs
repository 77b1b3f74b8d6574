//! What a call leads to, as far as the code leaves no doubt.

use rustc_hash::FxHashSet;

use super::callable::Callable;
use super::dynamic::assignments;
use super::inheritance::{count_bases, few_subclasses, is_enum, is_shadowed};
use super::{ClassId, FileId, Graph, Sym, Value};
use crate::python::{Expr, ExprId, Facts, Item, SymbolId, SymbolKind, Use};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    Function { sym: Sym, on_instance: bool },
    Class(Sym),
}

/// Which classes may answer for an attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dispatch {
    Exact,
    AnySubclass,
    Super,
}

pub struct Call<'a> {
    pub site: &'a Use,
    pub function: ExprId,
    pub arguments: &'a [Item],
    pub callee: Callee,
    /// The class that was asked for the method, or is called itself.
    pub receiver: Option<(ClassId, Dispatch)>,
}

/// The calls in `file` of the project's own functions and classes, whose names are wanted.
pub fn calls_in<'a>(
    graph: &Graph<'a>,
    file: FileId,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Call<'a>> {
    let (facts, values) = (graph.facts(file), graph.values(file));
    // A test's mock, for one, takes any arguments.
    let replaced =
        assignments(facts).filter(|(object, _)| !matches!(facts.expr(*object), Expr::Receiver(_)));
    let replaced: FxHashSet<&str> = replaced.map(|(_, name)| name).collect();
    let narrowed = facts
        .calls_to(&["isinstance"])
        .filter_map(|(site, _, it)| Some((site.owner, it.first()?.value)));
    let narrowed: FxHashSet<_> = narrowed.collect();
    let call = |(site, function, arguments): (&'a Use, ExprId, &'a [Item])| {
        let (callee, receiver) = match (values.of(function), facts.expr(function)) {
            // What is only declared as `type[X]` may be a subclass that is made on the spot.
            (Value::Class { exact: false, .. }, Expr::Call(..) | Expr::Parameter(_)) => {
                return None;
            }
            (Value::Class { class, exact }, _) => {
                (Callee::Class(graph.class(class).sym), Some((class, Dispatch::of(exact))))
            }
            (Value::Function(sym), _) if graph.class_of(sym).is_none() => {
                (Callee::Function { sym, on_instance: false }, None)
            }
            // After `isinstance`, it may be of another class than it was declared with.
            (Value::Function(sym), Expr::Attribute(object, _))
                if !narrowed.contains(&(site.owner, object)) =>
            {
                let value = values.of(object);
                let receiver = receiver(graph, facts, site.owner, object, value)?;
                let on_instance = !matches!(value, Value::Class { .. });
                (Callee::Function { sym, on_instance }, Some(receiver))
            }
            _ => return None,
        };
        let name = graph.name(callee.sym());
        let is_covered = is_wanted(name) && !replaced.contains(name);
        is_covered.then_some(Call { site, function, arguments, callee, receiver })
    };
    facts.calls().filter_map(call).collect()
}

/// The class of `object`, which holds `value` in the definition `owner`.
pub fn receiver(
    graph: &Graph<'_>,
    facts: &Facts,
    owner: SymbolId,
    object: ExprId,
    value: Value,
) -> Option<(ClassId, Dispatch)> {
    match (value, facts.expr(object)) {
        // A function in a class body may be a helper or a decorator, and no method.
        (_, Expr::Receiver(_)) if !takes_self(facts, owner) => None,
        // A decorator binds such a function to an object of its own choosing.
        (_, Expr::Parameter(it)) if facts.name(facts.parameters[it.index()].name) == "self" => None,
        (Value::Class { class, .. }, Expr::Index(..)) if is_enum(graph, class) => None,
        // `Labelled("Colour", "RED GREEN")` makes a new enum of one that has no members.
        (Value::Instance { class, exact: true }, _) if is_empty_enum(graph, class) => None,
        // A descriptor gives something else when it is read.
        (Value::Instance { class, .. }, Expr::Attribute(..))
            if graph.class_member(class, "__get__").is_some() =>
        {
            None
        }
        (Value::Class { class, exact }, _) | (Value::Instance { class, exact }, Expr::Call(..)) => {
            Some((class, Dispatch::of(exact)))
        }
        // Other code may put another object in a variable.
        (Value::Instance { class, .. }, _) => Some((class, Dispatch::AnySubclass)),
        (Value::Super(class), _) => Some((class, Dispatch::Super)),
        _ => None,
    }
}

fn is_empty_enum(graph: &Graph<'_>, class: ClassId) -> bool {
    let is_member = |it: &Sym| {
        graph.symbol(*it).kind == SymbolKind::Variable && !graph.name(*it).starts_with('_')
    };
    !graph.class(class).members.iter().any(is_member) && is_enum(graph, class)
}

fn takes_self(facts: &Facts, function: SymbolId) -> bool {
    facts.parameters_of(function).first().is_some_and(|first| facts.name(first.name) == "self")
}

impl Dispatch {
    fn of(exact: bool) -> Self {
        if exact { Self::Exact } else { Self::AnySubclass }
    }
}

impl Callee {
    pub fn sym(self) -> Sym {
        let (Self::Function { sym, .. } | Self::Class(sym)) = self;
        sym
    }

    pub fn with(self, sym: Sym) -> Self {
        match self {
            Self::Function { on_instance, .. } => Self::Function { sym, on_instance },
            Self::Class(_) => Self::Class(sym),
        }
    }

    pub fn callable<'a>(self, graph: &Graph<'a>) -> Option<Callable<'a>> {
        match self {
            Self::Function { sym, on_instance } => Callable::function(graph, sym, on_instance),
            Self::Class(sym) => Callable::constructor(graph, graph.class_id(sym)?),
        }
    }
}

impl Call<'_> {
    /// The callee and whatever a subclass may put in its place. Absent if that is not known.
    pub fn alternatives(&self, graph: &Graph<'_>) -> Option<Vec<Callee>> {
        let Some((class, through)) = self.receiver else { return Some(vec![self.callee]) };
        let mut family = match through {
            Dispatch::Exact => Vec::new(),
            Dispatch::AnySubclass | Dispatch::Super => few_subclasses(graph, class)?,
        };
        let sym = self.callee.sym();
        if through == Dispatch::Super {
            // A mixin's `super()` is whatever it is mixed with.
            let is_linear = |it: &ClassId| count_bases(graph, *it) <= 1;
            let is_known = family.iter().all(is_linear) && !is_shadowed(graph, class, sym);
            return is_known.then(|| vec![self.callee]);
        }
        family.push(class);
        let alternative = |class| {
            if graph.symbol(sym).kind == SymbolKind::Class {
                return Some(Callee::Class(graph.class(class).sym));
            }
            let method = graph.class_member(class, graph.name(sym))?;
            let is_known = !graph.class(class).has_metaclass
                && !is_shadowed(graph, class, method)
                && !graph.has_field(class, graph.name(sym));
            is_known.then_some(self.callee.with(method))
        };
        family.into_iter().map(alternative).collect()
    }
}
