//! What a function or a class accepts, and whether some arguments fit it.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::certainty::has_plain_decorators;
use super::inheritance::{is_enum, is_self_contained, written_bases};
use crate::graph::{Class, ClassId, Foreign, Graph, Sym};
use crate::python::{Expr, ExprId, Facts, Item, ParameterKind, SymbolKind, Traits};
use crate::words::count;

/// The parameters that a caller sees, without `self`.
pub struct Callable<'a> {
    /// The function, or the class whose fields are the parameters.
    pub source: Sym,
    pub parameters: Vec<Slot<'a>>,
    /// So that checking a call takes no longer than reading it.
    index: SlotIndex<'a>,
}

struct SlotIndex<'a> {
    /// The position of each parameter that can be passed by keyword.
    named: FxHashMap<&'a str, usize>,
    required: Vec<usize>,
    /// How many can be passed by position.
    room: usize,
    takes_positionals: bool,
    takes_keywords: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot<'a> {
    pub name: &'a str,
    pub kind: ParameterKind,
    /// A digest of the default, and its text if it is a literal or a name.
    pub default: Option<(u64, Shown<'a>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown<'a> {
    Bare(&'a str),
    /// Compared and never printed: it is source text, and may be a secret.
    Quoted(&'a str),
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
    fn new(source: Sym, parameters: Vec<Slot<'a>>) -> Self {
        Self { source, index: SlotIndex::of(&parameters), parameters }
    }

    /// `on_instance` is false for a method that is taken from its class.
    pub fn function(graph: &Graph<'a>, sym: Sym, on_instance: bool) -> Option<Self> {
        let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
        let is_known = symbol.kind == SymbolKind::Function
            && !symbol.traits.intersects(Traits::REBOUND | Traits::TYPE_ONLY)
            && facts.problem.is_none()
            && has_plain_decorators(facts, sym.id)
            && !matches!(graph.name(sym), "__new__" | "__init_subclass__" | "__class_getitem__");
        let is_bound = facts.class_of(sym.id).is_some()
            && !facts.has_decorator(sym.id, "staticmethod")
            && (on_instance || facts.has_decorator(sym.id, "classmethod"));
        let slots = facts.parameters_of(sym.id).iter().map(|parameter| Slot {
            name: facts.name(parameter.name),
            kind: parameter.kind,
            default: parameter.default.map(|(value, digest)| (digest, shown(facts, value))),
        });
        let mut parameters: Vec<Slot<'_>> = slots.collect();
        if is_bound && parameters.first().is_some_and(Slot::is_positional) {
            parameters.remove(0);
        }
        is_known.then_some(Self::new(sym, parameters))
    }

    pub fn constructor(graph: &Graph<'a>, id: ClassId) -> Option<Self> {
        let class = graph.class(id);
        is_made_plainly(graph, id).then_some(())?;
        for ancestor in graph.ancestors(id) {
            if let Some(init) = graph.own_member(ancestor.sym, "__init__") {
                return Self::function(graph, init, true).filter(|_| !is_shadowed(graph, id, init));
            }
            if is_record(graph, ancestor.sym) {
                return Self::record(graph, graph.class_id(ancestor.sym)?);
            }
        }
        let bare = Self::new(class.sym, Vec::new());
        is_self_contained(graph, id).then_some(bare)
    }

    /// What is wrong with the call, in words that follow its maker: "passes no `year`".
    pub fn misfit(&self, arguments: &Arguments<'_>) -> Option<String> {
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

    pub fn positional(&self) -> impl Iterator<Item = &Slot<'a>> {
        self.parameters.iter().filter(|slot| slot.is_positional())
    }

    pub fn has(&self, kind: ParameterKind) -> bool {
        self.parameters.iter().any(|slot| slot.kind == kind)
    }

    /// The constructor that a dataclass or a named tuple is given.
    fn record(graph: &Graph<'a>, id: ClassId) -> Option<Self> {
        let class = graph.class(id);
        if class.foreign > Foreign::Declarative {
            return None;
        }
        let mut parameters: Vec<Slot<'a>> = Vec::new();
        let mut positions: FxHashMap<&str, usize> = FxHashMap::default();
        let lineage = class.lineage.iter().rev().map(|it| graph.class(*it));
        for record in lineage.filter(|it| is_record(graph, it.sym)) {
            for slot in fields(graph, record)? {
                let position = *positions.entry(slot.name).or_insert(parameters.len());
                match parameters.get_mut(position) {
                    // A default that is not given again is inherited as a class attribute.
                    Some(it) => *it = Slot { default: slot.default.or(it.default), ..slot },
                    None => parameters.push(slot),
                }
            }
        }
        parameters.sort_by_key(|slot| !slot.is_positional());
        Some(Self::new(class.sym, parameters))
    }
}

impl<'a> SlotIndex<'a> {
    fn of(parameters: &[Slot<'a>]) -> Self {
        let slots = || parameters.iter().enumerate();
        let has = |kind| parameters.iter().any(|slot| slot.kind == kind);
        Self {
            named: slots().filter(|(_, it)| it.is_named()).map(|(at, it)| (it.name, at)).collect(),
            required: slots().filter(|(_, it)| it.is_required()).map(|(at, _)| at).collect(),
            room: parameters.iter().filter(|slot| slot.is_positional()).count(),
            takes_positionals: has(ParameterKind::Positionals),
            takes_keywords: has(ParameterKind::Keywords),
        }
    }
}

impl Slot<'_> {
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
        for Slot { name, kind, default } in &self.parameters {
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
                (_, Some((_, Shown::Bare(text)))) => format!("{name}={text}"),
                (_, Some((_, Shown::Quoted(_)))) => format!("{name}=\"...\""),
                (_, None) => (*name).to_owned(),
            });
            last = *kind;
        }
        parts.extend((last == ParameterKind::PositionalOnly).then(|| "/".to_owned()));
        write!(f, "({})", parts.join(", "))
    }
}

/// Whether a base outside the project may come before `member` in the class's lookup order.
pub fn is_shadowed(graph: &Graph<'_>, class: ClassId, member: Sym) -> bool {
    let mut nearer =
        graph.ancestors(class).take_while(|it| graph.class_id(it.sym) != graph.class_of(member));
    graph.class(class).foreign > Foreign::Inert
        && nearer.any(|it| written_bases(graph, it.sym).len() > 1)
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
    let stands =
        |it: &Sym| is_abstract(graph, *it) && graph.class_member(id, graph.name(*it)) == Some(*it);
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

/// Absent if an option makes them hard to be sure of.
fn fields<'a>(graph: &Graph<'a>, record: &Class) -> Option<Vec<Slot<'a>>> {
    let facts = graph.facts(record.sym.file);
    let flag = |options, name| facts.keyword(options, name).map(|it| facts.is_literal(it, "True"));
    let options = facts.decorators(record.sym.id).find(|(name, _)| *name == "dataclass");
    let options = options.map_or(&[][..], |(_, options)| options);
    flag(options, "init").unwrap_or(true).then_some(())?;
    let mut by_keyword = flag(options, "kw_only").unwrap_or(false);
    let mut slots = Vec::new();
    for symbol in record.members.iter().map(|member| graph.symbol(*member)) {
        if symbol.traits.contains(Traits::REBOUND) && symbol.kind != SymbolKind::Function {
            return None;
        }
        let form = match facts.expr(symbol.annotation) {
            Expr::Index(form, _) => form,
            _ => symbol.annotation,
        };
        by_keyword |= facts.last_name(form) == Some("KW_ONLY");
        if symbol.kind != SymbolKind::Variable
            || symbol.digests.annotations == 0
            || matches!(facts.last_name(form), Some("ClassVar" | "KW_ONLY"))
        {
            continue;
        }
        let (maker, options) = facts.uncalled(symbol.value);
        let is_field = facts.last_name(maker) == Some("field");
        let options = if is_field { options } else { &[] };
        let default = match is_field {
            true => facts.keyword(options, "default").or(facts.keyword(options, "default_factory")),
            false => Some(symbol.value).filter(|_| !symbol.traits.contains(Traits::TYPE_ONLY)),
        };
        let kind = match flag(options, "kw_only").unwrap_or(by_keyword) {
            true => ParameterKind::KeywordOnly,
            false => ParameterKind::Ordinary,
        };
        let default = default.map(|value| (symbol.digests.body, shown(facts, value)));
        let slot = Slot { name: facts.name(symbol.name), kind, default };
        slots.extend(flag(options, "init").unwrap_or(true).then_some(slot));
    }
    Some(slots)
}

fn shown(facts: &Facts, value: ExprId) -> Shown<'_> {
    match facts.expr(facts.through_constant(value)) {
        Expr::Literal(text) if !facts.name(text).is_empty() => Shown::Bare(facts.name(text)),
        Expr::Str(text) => Shown::Quoted(facts.name(text)),
        _ => Shown::Bare(facts.last_name(value).unwrap_or("...")),
    }
}
