//! What a function or a class accepts, and whether some arguments fit it.

mod fields;

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dynamic::has_plain_decorators;
use super::inheritance::{is_enum, is_self_contained, is_shadowed, written_bases};
use super::origin::{constant, definition_named, texts};
use super::{Class, ClassId, FileId, Foreign, Graph, Sym};
use crate::python::expressions::{called_name, object_of};
use crate::python::{
    Expr, ExprId, Facts, Item, Parameter, ParameterKind, Symbol, SymbolId, SymbolKind, Traits,
};
use crate::words::count;

/// The parameters that a caller sees, without `self`.
pub struct Callable<'a> {
    /// The function, or the class whose fields are the parameters.
    pub source: Sym,
    pub parameters: Vec<Param<'a>>,
    /// So that checking a call takes no longer than reading it.
    index: ParamIndex<'a>,
}

struct ParamIndex<'a> {
    /// The position of each parameter that can be passed by keyword.
    named: FxHashMap<&'a str, usize>,
    required: Vec<usize>,
    /// How many can be passed by position.
    room: usize,
    takes_positionals: bool,
    takes_keywords: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Param<'a> {
    pub name: &'a str,
    pub kind: ParameterKind,
    /// A digest of the default, and its value.
    pub default: Option<(u64, Shown<'a>)>,
}

/// A default value, as far as it can be compared and shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown<'a> {
    /// `None` or `42`, written out or through a constant.
    Bare(&'a str),
    /// Compared and never printed: it is source text, and may be a secret.
    Quoted(&'a str),
    /// A name for anything else, and whether it may yet equal a literal, as `logging.INFO` does.
    Named(&'a str, bool),
    Other,
}

#[derive(Default, PartialEq, Eq)]
pub struct Arguments<'a> {
    pub positional: usize,
    pub keywords: Vec<&'a str>,
    /// There may be more, behind `*` or `**`.
    pub is_open: bool,
}

impl<'a> Arguments<'a> {
    pub fn of(facts: &'a Facts, items: &[Item]) -> Self {
        let mut arguments = Self::default();
        for item in items {
            match (facts.name(item.keyword), facts.expr(item.value)) {
                ("", Expr::Spread(_)) => arguments.is_open = true,
                ("", _) => arguments.positional += 1,
                (keyword, _) => arguments.keywords.push(keyword),
            }
        }
        arguments
    }
}

impl<'a> Callable<'a> {
    fn new(source: Sym, parameters: Vec<Param<'a>>) -> Self {
        Self { source, index: ParamIndex::of(&parameters), parameters }
    }

    /// `on_instance` is false for a method that is taken from its class.
    pub fn function(graph: &Graph<'a>, sym: Sym, on_instance: bool) -> Option<Self> {
        let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
        let is_known = symbol.kind == SymbolKind::Function
            && !symbol.traits.intersects(Traits::REBOUND | Traits::TYPE_ONLY)
            && facts.problem.is_none()
            && has_plain_decorators(facts, sym.id)
            && !matches!(graph.name(sym), "__new__" | "__init_subclass__" | "__class_getitem__");
        let params = unbound_parameters(facts, sym.id, on_instance).iter().map(|parameter| Param {
            name: facts.name(parameter.name),
            kind: parameter.kind,
            default: parameter
                .default
                .map(|(value, digest)| (digest, shown(graph, sym.file, value))),
        });
        is_known.then(|| Self::new(sym, params.collect()))
    }

    /// For a method that the facts do not have, as its class is inside the function `owner`.
    pub fn nested(owner: Sym, parameters: &'a ruff_python_ast::Parameters) -> Self {
        let param = |name, kind, has_default: bool| Param {
            name,
            kind,
            default: has_default.then_some((0, Shown::Other)),
        };
        let named = |list: &'a [ruff_python_ast::ParameterWithDefault], kind| {
            list.iter().map(move |it| param(it.name().as_str(), kind, it.default.is_some()))
        };
        let rest = |it: Option<&'a ruff_python_ast::Parameter>, kind| {
            it.map(|it| param(it.name.as_str(), kind, false))
        };
        let positional = named(&parameters.posonlyargs, ParameterKind::PositionalOnly)
            .chain(named(&parameters.args, ParameterKind::Ordinary));
        let all = (positional.skip(1))
            .chain(rest(parameters.vararg.as_deref(), ParameterKind::Positionals))
            .chain(named(&parameters.kwonlyargs, ParameterKind::KeywordOnly))
            .chain(rest(parameters.kwarg.as_deref(), ParameterKind::Keywords));
        Self::new(owner, all.collect())
    }

    pub fn constructor(graph: &Graph<'a>, id: ClassId) -> Option<Self> {
        let class = graph.class(id);
        is_made_plainly(graph, id).then_some(())?;
        for ancestor in graph.ancestors(id) {
            if let Some(init) = graph.own_member(ancestor.sym, "__init__") {
                return Self::function(graph, init, true).filter(|_| !is_shadowed(graph, id, init));
            }
            if is_altered_later(graph, ancestor.sym) {
                return None;
            }
            if is_record(graph, ancestor.sym) {
                return Self::record(graph, graph.class_id(ancestor.sym)?);
            }
        }
        let bare = Self::new(class.sym, Vec::new());
        is_self_contained(graph, id).then_some(bare)
    }

    /// What is wrong with the call, in words that follow its maker: "passes no `year`".
    pub fn bind_error(&self, arguments: &Arguments<'_>) -> Option<String> {
        let index = &self.index;
        let filled = index.room.min(arguments.positional);
        let mut passed = FxHashSet::default();
        for keyword in &arguments.keywords {
            match index.named.get(keyword) {
                None if index.takes_keywords => {}
                None => return Some(format!("passes the keyword `{keyword}`")),
                Some(at) if *at < filled => return Some(format!("passes `{keyword}` twice")),
                Some(at) => passed.extend([*at]),
            }
        }
        if arguments.positional > index.room && !index.takes_positionals {
            let passed = count(arguments.positional, "positional argument");
            return Some(format!("passes {passed}"));
        }
        let missing = index.required.iter().find(|at| **at >= filled && !passed.contains(at));
        missing
            .filter(|_| !arguments.is_open)
            .map(|at| format!("passes no `{}`", self.parameters[*at].name))
    }

    pub fn positional(&self) -> impl Iterator<Item = &Param<'a>> {
        self.parameters.iter().filter(|param| param.is_positional())
    }

    pub fn has(&self, kind: ParameterKind) -> bool {
        self.parameters.iter().any(|param| param.kind == kind)
    }

    /// The constructor that a dataclass or a named tuple is given.
    fn record(graph: &Graph<'a>, id: ClassId) -> Option<Self> {
        let class = graph.class(id);
        if class.foreign > Foreign::Declarative {
            return None;
        }
        let mut parameters: Vec<Param<'a>> = Vec::new();
        let mut positions: FxHashMap<&str, usize> = FxHashMap::default();
        let mut taken = FxHashMap::default();
        let mro = class.mro.iter().rev().map(|it| graph.class(*it));
        for record in mro.filter(|it| is_record(graph, it.sym)) {
            for (param, is_taken) in fields::fields(graph, record)? {
                taken.insert(param.name, is_taken);
                let position = *positions.entry(param.name).or_insert(parameters.len());
                match parameters.get_mut(position) {
                    // A default that is not given again is inherited as a class attribute.
                    Some(it) => *it = Param { default: param.default.or(it.default), ..param },
                    None => parameters.push(param),
                }
            }
        }
        parameters.retain(|param| taken[param.name]);
        parameters.sort_by_key(|param| !param.is_positional());
        Some(Self::new(class.sym, parameters))
    }
}

impl<'a> ParamIndex<'a> {
    fn of(parameters: &[Param<'a>]) -> Self {
        let params = || parameters.iter().enumerate();
        let has = |kind| parameters.iter().any(|param| param.kind == kind);
        Self {
            named: params().filter(|(_, it)| it.is_named()).map(|(at, it)| (it.name, at)).collect(),
            required: params().filter(|(_, it)| it.is_required()).map(|(at, _)| at).collect(),
            room: parameters.iter().filter(|param| param.is_positional()).count(),
            takes_positionals: has(ParameterKind::Positionals),
            takes_keywords: has(ParameterKind::Keywords),
        }
    }
}

impl Param<'_> {
    pub fn is_positional(&self) -> bool {
        matches!(self.kind, ParameterKind::PositionalOnly | ParameterKind::Ordinary)
    }

    pub fn is_named(&self) -> bool {
        matches!(self.kind, ParameterKind::Ordinary | ParameterKind::KeywordOnly)
    }

    pub fn is_variadic(&self) -> bool {
        matches!(self.kind, ParameterKind::Positionals | ParameterKind::Keywords)
    }

    pub fn is_required(&self) -> bool {
        self.default.is_none() && !self.is_variadic()
    }
}

/// `(region, *, year=2026)`
impl fmt::Display for Callable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        let mut last = ParameterKind::Ordinary;
        for Param { name, kind, default } in &self.parameters {
            if last == ParameterKind::PositionalOnly && *kind != last {
                parts.push("/".to_owned());
            }
            if *kind == ParameterKind::KeywordOnly
                && ![*kind, ParameterKind::Positionals].contains(&last)
            {
                parts.push("*".to_owned());
            }
            parts.push(match (kind, default) {
                (ParameterKind::Positionals, _) => format!("*{name}"),
                (ParameterKind::Keywords, _) => format!("**{name}"),
                (_, Some((_, Shown::Bare(text) | Shown::Named(text, _)))) => {
                    format!("{name}={text}")
                }
                (_, Some((_, Shown::Quoted(_)))) => format!("{name}=\"...\""),
                (_, Some((_, Shown::Other))) => format!("{name}=..."),
                (_, None) => (*name).to_owned(),
            });
            last = *kind;
        }
        parts.extend((last == ParameterKind::PositionalOnly).then(|| "/".to_owned()));
        write!(f, "({})", parts.join(", "))
    }
}

/// The parameters that are left for a caller once Python has bound `self` or `cls`.
fn unbound_parameters(facts: &Facts, function: SymbolId, on_instance: bool) -> &[Parameter] {
    let is_bound = facts.class_of(function).is_some()
        && !facts.has_decorator(function, "staticmethod")
        && (on_instance || facts.has_decorator(function, "classmethod"));
    match facts.parameters_of(function) {
        [first, rest @ ..] if is_bound && first.kind != ParameterKind::Positionals => rest,
        all => all,
    }
}

/// What a call in the file with the facts `caller` passes for a parameter of `function`.
pub fn argument_for(
    graph: &Graph<'_>,
    function: Sym,
    name: &str,
    (caller, arguments): (&Facts, &[Item]),
) -> Option<ExprId> {
    let facts = graph.facts(function.file);
    let mut parameters = unbound_parameters(facts, function.id, true).iter();
    caller.argument(arguments, parameters.position(|it| facts.name(it.name) == name)?, name)
}

pub fn is_async(graph: &Graph<'_>, function: Sym) -> bool {
    graph.symbol(function).traits.contains(Traits::ASYNC)
}

pub fn is_abstract(graph: &Graph<'_>, member: Sym) -> bool {
    let mut decorators = graph.facts(member.file).decorators(member.id);
    decorators.any(|(name, _)| name.starts_with("abstract"))
}

/// A method that keeps the class from having instances.
pub fn left_abstract(graph: &Graph<'_>, id: ClassId) -> Option<Sym> {
    let enforces = |it: &Class| {
        let facts = graph.facts(it.sym.file);
        let mut bases = written_bases(graph, it.sym).iter();
        it.is_protocol
            || bases.any(|it| matches!(facts.last_name(it.value), Some("ABC" | "ABCMeta")))
    };
    graph.ancestors(id).any(enforces).then_some(())?;
    // A slot is a class attribute, and so implements a property.
    let is_slot = |name: &str| {
        let mut lists = graph.definitions(id, "__slots__");
        lists.any(|it| {
            texts(graph, it.file, graph.symbol(it).value).is_none_or(|it| it.contains(&name))
        })
    };
    let stands = |it: &Sym| {
        let name = graph.name(*it);
        is_abstract(graph, *it) && graph.class_member(id, name) == Some(*it) && !is_slot(name)
    };
    let method = graph.ancestors(id).flat_map(|it| &it.members).copied().find(stands)?;
    (is_self_contained(graph, id) && is_made_plainly(graph, id)).then_some(method)
}

/// Whether nothing but `__init__` takes part in making an instance.
fn is_made_plainly(graph: &Graph<'_>, id: ClassId) -> bool {
    let is_plain = |it: &Class| {
        has_plain_decorators(graph.facts(it.sym.file), it.sym.id)
            && !graph.symbol(it.sym).traits.contains(Traits::REBOUND)
            && graph.facts(it.sym.file).problem.is_none()
    };
    !graph.class(id).has_metaclass
        && !is_enum(graph, id)
        && graph.class_member(id, "__new__").is_none()
        && graph.ancestors(id).all(is_plain)
}

/// A dataclass or a named tuple.
pub fn is_record(graph: &Graph<'_>, class: Sym) -> bool {
    let facts = graph.facts(class.file);
    let mut bases = written_bases(graph, class).iter();
    facts.has_decorator(class.id, "dataclass")
        || bases.any(|base| facts.last_name(base.value) == Some("NamedTuple"))
}

/// Whether code after a class may give it a constructor, as `dataclass(Pallet)` does.
fn is_altered_later(graph: &Graph<'_>, class: Sym) -> bool {
    const MOST_SYMBOLS: usize = 1000;
    let facts = graph.facts(class.file);
    let alters = |it: &Symbol| {
        let (callee, arguments) = facts.uncalled(it.value);
        let operand = arguments.first().map_or(object_of(facts, callee), |it| it.value);
        let is_init = facts.last_name(it.value) == Some("__init__");
        let may_alter = it.kind == SymbolKind::Statement && (is_init || !arguments.is_empty());
        facts.expr(operand) == Expr::Symbol(class.id)
            && (may_alter || called_name(facts, callee) == Some("dataclass"))
    };
    // In a function or a loop, the operand may be any class.
    let may_be_it = |it| definition_named(graph, class.file, it).is_none_or(|it| it == class);
    let mut operands =
        facts.calls_to(&["dataclass"]).filter_map(|it| facts.argument(it.2, 0, "cls"));
    operands.any(may_be_it)
        || facts.symbols[class.id.index()..].iter().take(MOST_SYMBOLS).any(alters)
}

fn shown<'a>(graph: &Graph<'a>, file: FileId, written: ExprId) -> Shown<'a> {
    let (home, value) = constant(graph, file, written);
    let facts = graph.facts(home);
    match (facts.expr(value), graph.facts(file).last_name(written)) {
        (Expr::Literal(text), _) if !facts.name(text).is_empty() => Shown::Bare(facts.name(text)),
        (Expr::Str(text), _) => Shown::Quoted(facts.name(text)),
        (_, None) => Shown::Other,
        (expr, Some(name)) => {
            let is_object = matches!(expr, Expr::Sequence(_) | Expr::Dict(_))
                || matches!(called_name(facts, value), Some("object" | "sentinel"));
            Shown::Named(name, !is_object && definition_named(graph, home, value).is_none())
        }
    }
}
