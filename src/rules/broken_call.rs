//! A call or an override no longer fits the signature.

use rustc_hash::FxHashSet;

use super::callable::{Arguments, Callable, Slot, is_record, is_shadowed};
use super::causes::Causes;
use super::certainty::{MAX_SUBCLASSES, is_dunder};
use super::losses::Words;
use super::{Draft, contract};
use crate::evidence::Evidence;
use crate::graph::{ClassId, FileId, Graph, Sym, Value};
use crate::packet::{Location, SymbolChange};
use crate::python::{Expr, ExprId, ParameterKind, Setting, SymbolKind, Use};

pub fn find(evidence: &Evidence<'_>, causes: &Causes<'_, '_>) -> Vec<Draft> {
    let graph = &evidence.graph;
    let suspects = Suspects::of(evidence);
    if suspects.syms.is_empty() {
        return Vec::new();
    }
    let misfits = graph.map_files(|file| misfits_in(graph, file, &suspects)).into_iter().flatten();
    let calls = misfits.filter_map(|misfit| new_misfit(evidence, causes, misfit));
    let pairs = suspects.syms.iter().flat_map(|method| overrides_around(graph, *method));
    calls.chain(pairs.filter_map(|pair| new_mismatch(evidence, causes, pair))).collect()
}

/// The functions and classes that may accept other arguments than they did.
#[derive(Default)]
struct Suspects<'a> {
    syms: FxHashSet<Sym>,
    names: Words<'a>,
}

impl<'a> Suspects<'a> {
    fn of(evidence: &Evidence<'a>) -> Self {
        let (graph, mut this) = (&evidence.graph, Self::default());
        let mut classes = Vec::new();
        for diff in &evidence.changed.symbols {
            let Some(old) = evidence.sources.old_facts(diff.file) else { continue };
            let (facts, id) = diff.latest(old, graph.facts(diff.file));
            let (kind, name) = (facts.symbol(id).kind, facts.name(facts.symbol(id).name));
            let is_recast = matches!(diff.change, SymbolChange::Signature | SymbolChange::Moved);
            let came_or_went =
                diff.change <= SymbolChange::Moved || diff.change == SymbolChange::Added;
            let class = facts.class_of(id).map(|class| facts.qualified_name(class));
            let class = class.and_then(|class| graph.symbol_named(diff.file, &class));
            let shapes_class = match kind {
                SymbolKind::Function => name == "__init__" && (is_recast || came_or_went),
                SymbolKind::Variable => {
                    diff.change != SymbolChange::Annotation
                        && class.is_some_and(|class| is_record(graph, class))
                }
                _ => false,
            };
            classes.extend(class.filter(|_| shapes_class));
            let Some(sym) = diff.sym().filter(|_| is_recast) else { continue };
            this.add(graph, sym);
            if let Some(class) = graph.class_id(sym) {
                classes.push(sym);
                let moved = graph.class(class).members.iter().filter(|_| diff.elsewhere.is_some());
                moved.for_each(|member| this.add(graph, *member));
            }
        }
        let mut pending: Vec<ClassId> =
            classes.iter().filter_map(|it| graph.class_id(*it)).collect();
        let mut seen = FxHashSet::default();
        while let Some(class) = pending.pop() {
            if seen.insert(class) {
                this.add(graph, graph.class(class).sym);
                pending.extend(&graph.class(class).subclasses);
            }
        }
        this
    }

    fn add(&mut self, graph: &Graph<'a>, sym: Sym) {
        self.syms.insert(sym);
        // A constructor is found by the names of its classes.
        self.names.0.extend(Some(graph.name(sym)).filter(|name| *name != "__init__"));
    }
}

#[derive(Clone, Copy)]
enum Callee {
    Function { sym: Sym, on_instance: bool },
    Class(Sym),
}

impl Callee {
    fn sym(self) -> Sym {
        let (Self::Function { sym, .. } | Self::Class(sym)) = self;
        sym
    }

    fn with(self, sym: Sym) -> Self {
        match self {
            Self::Function { on_instance, .. } => Self::Function { sym, on_instance },
            Self::Class(_) => Self::Class(sym),
        }
    }

    fn callable<'a>(self, graph: &Graph<'a>) -> Option<Callable<'a>> {
        match self {
            Self::Function { sym, on_instance } => Callable::function(graph, sym, on_instance),
            Self::Class(sym) => Callable::constructor(graph, graph.class_id(sym)?),
        }
    }
}

struct Misfit<'a> {
    file: FileId,
    site: &'a Use,
    callee: Callee,
    arguments: Arguments<'a>,
    fault: String,
}

fn misfits_in<'a>(graph: &Graph<'a>, file: FileId, suspects: &Suspects<'_>) -> Vec<Misfit<'a>> {
    let facts = graph.facts(file);
    if facts.problem.is_some() || !suspects.names.may_be_in(facts) {
        return Vec::new();
    }
    let values = graph.values(file);
    let misfit = |(site, expr, items): (&'a Use, ExprId, _)| {
        let object = match facts.expr(expr) {
            Expr::Attribute(object, _) => values.of(object),
            _ => Value::Unknown,
        };
        let callees = callees(graph, values.of(expr), object, suspects)?;
        let arguments = Arguments::of(facts, items);
        let faults = callees.iter().map(|callee| callee.callable(graph)?.misfit(&arguments));
        let fault = faults.collect::<Option<Vec<_>>>()?.swap_remove(0);
        Some(Misfit { file, site, callee: callees[0], arguments, fault })
    };
    let calls = facts.calls().filter(|(site, ..)| !site.setting.contains(Setting::GUARDED));
    calls.filter_map(misfit).collect()
}

/// The suspect that is called, followed by whatever a subclass may put in its place.
fn callees(
    graph: &Graph<'_>,
    called: Value,
    object: Value,
    suspects: &Suspects<'_>,
) -> Option<Vec<Callee>> {
    let family = |class, exact| {
        let others = if exact { Vec::new() } else { graph.descendants(class, MAX_SUBCLASSES)? };
        Some(std::iter::once(class).chain(others))
    };
    match called {
        Value::Class { class, exact } if suspects.syms.contains(&graph.class(class).sym) => {
            Some(family(class, exact)?.map(|it| Callee::Class(graph.class(it).sym)).collect())
        }
        Value::Function(sym) if suspects.syms.contains(&sym) => {
            if graph.class_of(sym).is_none() {
                return Some(vec![Callee::Function { sym, on_instance: false }]);
            }
            let (class, exact, on_instance) = match object {
                Value::Instance { class, exact } => (class, exact, true),
                Value::Class { class, exact } => (class, exact, false),
                Value::Super(class) => {
                    // A mixin's `super()` is whatever it is mixed with.
                    let is_linear = |it| graph.class(it).bases.len() <= 1;
                    let is_known = family(class, false)?.skip(1).all(is_linear)
                        && !is_shadowed(graph, class, sym);
                    return is_known.then(|| vec![Callee::Function { sym, on_instance: true }]);
                }
                _ => return None,
            };
            let method = |class| {
                let sym = graph.class_member(class, graph.name(sym))?;
                let is_known = !graph.class(class).has_metaclass
                    && !is_shadowed(graph, class, sym)
                    && graph.field_values(class, graph.name(sym)).is_empty();
                is_known.then_some(Callee::Function { sym, on_instance })
            };
            family(class, exact)?.map(method).collect()
        }
        _ => None,
    }
}

fn new_misfit(
    evidence: &Evidence<'_>,
    causes: &Causes<'_, '_>,
    misfit: Misfit<'_>,
) -> Option<Draft> {
    let Misfit { file, site, callee, arguments, fault } = misfit;
    let (graph, base) = (&evidence.graph, evidence.base());
    let old = callee.with(causes.earlier(callee.sym())?).callable(base)?;
    let new = callee.callable(graph)?;
    let (facts, old_facts) = (graph.facts(file), base.facts(file));
    let name = facts.last_name(facts.uncalled(site.expr).0);
    let was_written = || {
        old_facts.calls().any(|(_, callee, items)| {
            old_facts.last_name(callee) == name && Arguments::of(old_facts, items) == arguments
        })
    };
    if old.parameters == new.parameters || (old.misfit(&arguments).is_some() && was_written()) {
        return None;
    }
    let within = facts.qualified_name(site.owner);
    let who = if within == "<module>" { "the module".to_owned() } else { format!("`{within}`") };
    let (cause, at) =
        (contract::cause(evidence, causes, &old, &new), Location::new(graph.path(file), site.line));
    Some(Draft::new(cause, at, within, format!("{who} {fault}")))
}

/// `method` with what it overrides and with what overrides it, the overridden one first.
fn overrides_around(graph: &Graph<'_>, method: Sym) -> Vec<[Sym; 2]> {
    let name = graph.name(method);
    let is_own_affair = name.starts_with("__") && (!is_dunder(name) || name.contains("init"));
    let Some(class) = graph.class_of(method).filter(|_| !is_own_affair) else { return Vec::new() };
    let family =
        graph.descendants(class, usize::MAX).unwrap_or_default().into_iter().chain([class]);
    let pair = |class| {
        let own = graph.own_member(graph.class(class).sym, name)?;
        let overridden = graph.definitions(class, name).nth(1)?;
        [overridden, own].contains(&method).then_some([overridden, own])
    };
    family.filter_map(pair).collect()
}

fn new_mismatch(evidence: &Evidence<'_>, causes: &Causes<'_, '_>, pair: [Sym; 2]) -> Option<Draft> {
    let graph = &evidence.graph;
    let [parent, child] = pair.map(|sym| Callable::function(graph, sym, true));
    let (parent, child) = (parent?, child?);
    let fault = mismatch(&parent, &child)?;
    let earlier = |sym| Callable::function(evidence.base(), causes.earlier(sym)?, true);
    let (old_parent, old_child) = (earlier(pair[0])?, earlier(pair[1])?);
    if mismatch(&old_parent, &old_child).is_some() {
        return None;
    }
    let cause = match old_parent.parameters == parent.parameters {
        true => contract::cause(evidence, causes, &old_child, &child),
        false => contract::cause(evidence, causes, &old_parent, &parent),
    };
    let [overridden, own] = pair.map(|sym| graph.qualified_name(sym));
    let message = format!("`{own}` overrides `{overridden}`, but fails if a caller {fault}");
    Some(Draft::new(cause, graph.location(pair[1]), own, message))
}

/// What is wrong with the shortest or the longest call that `parent` allows, if `child` gets it.
fn mismatch(parent: &Callable<'_>, child: &Callable<'_>) -> Option<String> {
    let call = |is_passed: fn(&Slot<'_>) -> bool| {
        let passed = || parent.parameters.iter().filter(|slot| is_passed(slot));
        let keywords = passed().filter(|slot| slot.kind == ParameterKind::KeywordOnly);
        Arguments {
            positional: passed().filter(|slot| slot.is_positional()).count(),
            keywords: keywords.map(|slot| slot.name).collect(),
            is_open: parent.parameters.iter().any(Slot::is_variadic),
        }
    };
    let longest = call(|_| true);
    // An override that takes the same parameters by keyword is as good as most callers need.
    let by_name = parent.parameters.iter().filter(|slot| !slot.is_variadic()).map(|slot| slot.name);
    let by_name = Arguments { positional: 0, keywords: by_name.collect(), ..longest };
    child
        .misfit(&call(|slot| slot.is_required()))
        .or_else(|| child.misfit(&by_name).and(child.misfit(&longest)))
}
