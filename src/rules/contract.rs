//! Whether a definition still gives its users what it gave them at the base.

use rustc_hash::{FxHashMap, FxHashSet};

use super::callable::{Callable, Shown, Slot, is_async};
use super::causes::Causes;
use super::certainty::{has_attribute, is_dunder};
use super::inheritance::{Inherited, from_outside};
use crate::evidence::Evidence;
use crate::graph::{ClassId, Foreign, Graph, Sym};
use crate::impact::signature::noun;
use crate::packet::Cause;
use crate::python::{Expr, ParameterKind, SymbolKind, Traits};

const MOVED: &str = "moved the parameter";

/// A promise that is no longer kept.
pub struct Breach {
    pub cause: Cause,
    /// The member that it is about, with its dot. Empty for the definition itself.
    pub member: String,
    /// The old and the new, in words that follow the name.
    pub says: String,
    /// Where a deprecation would have been announced, at the base.
    pub before: Option<Sym>,
    /// The parameter that a deprecation would have named.
    pub parameter: Option<String>,
}

impl Breach {
    /// Of the definition itself, and not of a member or a parameter.
    pub fn new(cause: Cause, says: &str, before: Option<Sym>) -> Self {
        Self { cause, member: String::new(), says: says.to_owned(), before, parameter: None }
    }
}

pub struct ContractComparison<'c, 'a> {
    pub evidence: &'c Evidence<'a>,
    pub causes: &'c Causes<'c, 'a>,
}

impl ContractComparison<'_, '_> {
    /// `before` is a symbol of the base, and `now` what its name leads to in the tree.
    pub fn breaches(&self, before: Sym, now: Sym) -> Vec<Breach> {
        match (self.evidence.base().class_id(before), self.evidence.graph.class_id(now)) {
            (Some(old), Some(new)) => self.of_class(old, new, true),
            _ => self.of_symbol(before, now).into_iter().collect(),
        }
    }

    fn of_class(&self, old: ClassId, new: ClassId, is_outermost: bool) -> Vec<Breach> {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let mut found: Vec<Breach> = self.lost_base(old, new).into_iter().collect();
        found.extend(match (Callable::constructor(base, old), Callable::constructor(graph, new)) {
            (Some(old), Some(new)) => self.of_parameters(&old, &new),
            // Whatever else takes part in making an instance, `__init__` must accept the call.
            _ => base
                .class_member(old, "__init__")
                .zip(graph.class_member(new, "__init__"))
                .and_then(|(before, now)| self.of_symbol(before, now)),
        });
        for name in public_members(base, old) {
            let before = base.class_member(old, name);
            let now = graph.class_member(new, name);
            let nested =
                before.and_then(|it| base.class_id(it)).zip(now.and_then(|it| graph.class_id(it)));
            if let Some((old, new)) = nested.filter(|_| is_outermost) {
                let inner = self.of_class(old, new, false).into_iter();
                found.extend(
                    inner.map(|it| Breach { member: format!(".{name}{}", it.member), ..it }),
                );
                continue;
            }
            let breach = match (before, now) {
                (_, Some(now)) if is_read_only(graph, now) => {
                    let was = before.map_or("an attribute", |it| noun(base.facts(it.file), it.id));
                    let what = format!("changed from {was} to a read-only property");
                    let is_new = before.is_none_or(|it| is_writable(base, it));
                    is_new.then(|| self.recast(before, now, &what))
                }
                (Some(before), Some(now)) => self.of_symbol(before, now),
                _ if has_attribute(graph, new, name)
                    || from_outside(graph, new, name) != Inherited::No
                    || self.causes.conjurers.includes(new) =>
                {
                    None
                }
                _ => {
                    let cause = self.causes.lost_attribute(base.class(old).sym, name);
                    Some(Breach::new(cause, "is gone", before))
                }
            };
            found.extend(breach.map(|breach| Breach { member: format!(".{name}"), ..breach }));
        }
        found
    }

    /// `isinstance` and `except` no longer match a public base class that is still there.
    fn lost_base(&self, old: ClassId, new: ClassId) -> Option<Breach> {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let is_lost = |sym: &Sym| {
            let now = graph.symbol_named(sym.file, &base.qualified_name(*sym));
            !base.name(*sym).starts_with('_')
                && now.is_some_and(|it| graph.class_id(it).is_some())
                && graph.ancestors(new).all(|it| graph.name(it.sym) != base.name(*sym))
        };
        let lost = base.class(old).bases.iter().map(|it| base.class(*it).sym).find(is_lost)?;
        let what = format!("no longer extends `{}`", base.name(lost));
        let is_known = graph.class(new).foreign != Foreign::Framework;
        is_known.then(|| self.recast(None, graph.class(new).sym, &what))
    }

    fn of_symbol(&self, before: Sym, now: Sym) -> Option<Breach> {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let (old, new) = (callable(base, before), callable(graph, now));
        let what = match (&old, &new) {
            (Some(old), Some(new)) => match (is_async(base, before), is_async(graph, now)) {
                (false, true) => "became async".to_owned(),
                (true, false) => "is no longer async".to_owned(),
                _ => return self.of_parameters(old, new),
            },
            (Some(_), None) if is_value(graph, now) => self.change_of_kind(before, now),
            (None, Some(_)) if is_any_property(base, before) => self.change_of_kind(before, now),
            _ => return None,
        };
        Some(self.recast(Some(before), now, &what))
    }

    fn change_of_kind(&self, before: Sym, now: Sym) -> String {
        let was = noun(self.evidence.base().facts(before.file), before.id);
        format!("changed from {was} to {}", noun(self.evidence.graph.facts(now.file), now.id))
    }

    fn recast(&self, before: Option<Sym>, now: Sym, what: &str) -> Breach {
        Breach::new(self.causes.altered(now, what), what, before)
    }

    fn of_parameters(&self, old: &Callable<'_>, new: &Callable<'_>) -> Option<Breach> {
        // Python passes the operands of a special method by position.
        let name = self.evidence.graph.name(new.source);
        let by_position = is_dunder(name) && !matches!(name, "__init__" | "__call__");
        let (parameter, _) = broken_parameter(old, new, by_position)?;
        Some(Breach {
            cause: cause(self.evidence, self.causes, old, new),
            member: String::new(),
            says: format!("took `{old}` and now takes `{new}`"),
            before: Some(old.source),
            parameter: Some(parameter.to_owned()),
        })
    }
}

/// How `old`, of the base, became `new`.
pub fn cause(
    evidence: &Evidence<'_>,
    causes: &Causes<'_, '_>,
    old: &Callable<'_>,
    new: &Callable<'_>,
) -> Cause {
    let kinds = [evidence.base().symbol(old.source).kind, evidence.graph.symbol(new.source).kind];
    let broken = broken_parameter(old, new, false);
    // That an optional parameter was added does not tell that it pushed others aside.
    let only_moves = broken.is_some_and(|(_, what)| what == MOVED)
        && new.parameters.iter().all(|it| !it.is_required() || old.parameters.contains(it));
    if kinds == [SymbolKind::Function; 2] && !only_moves {
        return causes.new_signature(old.source, new.source);
    }
    let what = match broken {
        Some((name, what)) => format!("{what} `{name}`"),
        None => "changed its parameters".to_owned(),
    };
    causes.altered(new.source, &what)
}

/// The first parameter through which a call that worked would fail or mean something else.
fn broken_parameter<'a>(
    old: &Callable<'a>,
    new: &Callable<'a>,
    by_position: bool,
) -> Option<(&'a str, &'static str)> {
    let mut kept = FxHashSet::default();
    let positional: Vec<&Slot<'_>> = new.positional().collect();
    let named = new.parameters.iter().filter(|slot| slot.is_named());
    let named: FxHashMap<&str, &Slot<'_>> = named.map(|slot| (slot.name, slot)).collect();
    let [takes_keywords, takes_positionals] =
        [ParameterKind::Keywords, ParameterKind::Positionals].map(|kind| new.has(kind));
    for (position, was) in old.parameters.iter().enumerate() {
        let in_place = positional.get(position).copied().filter(|_| was.is_positional());
        let is_nameless = was.kind == ParameterKind::PositionalOnly || was.name.starts_with("__");
        let now = match was.kind {
            _ if was.is_variadic() && new.has(was.kind) => continue,
            _ if was.is_variadic() => None,
            _ if by_position || is_nameless => in_place,
            _ => named.get(was.name).copied(),
        };
        let is_swallowed =
            takes_keywords && (!was.is_positional() || (in_place.is_none() && takes_positionals));
        let what = match now {
            None if was.name.starts_with('_') || (is_swallowed && !was.is_variadic()) => continue,
            None => "lost the parameter",
            Some(now) if was.is_positional() && in_place != Some(now) => MOVED,
            Some(now) if now.is_required() && !was.is_required() => "now requires",
            Some(now) if has_new_default(was, now) => "changed the default of",
            Some(now) => {
                kept.insert(now.name);
                continue;
            }
        };
        return Some((was.name, what));
    }
    let added = new.parameters.iter().find(|it| it.is_required() && !kept.contains(&it.name));
    // What came through `*args` or `**kwargs` may have been required all along.
    let added = added.filter(|_| !old.parameters.iter().any(Slot::is_variadic));
    added.map(|slot| (slot.name, "gained a required parameter"))
}

/// A literal that was given a name, or the reverse, is the same default.
fn has_new_default(was: &Slot<'_>, now: &Slot<'_>) -> bool {
    was.default.zip(now.default).is_some_and(|((old_digest, old), (new_digest, new))| {
        old_digest != new_digest && (old != new || old == Shown::Bare("..."))
    })
}

fn public_members<'a>(graph: &Graph<'a>, class: ClassId) -> Vec<&'a str> {
    let mut names = Vec::new();
    for ancestor in graph.ancestors(class) {
        let is_special = |it: &&Sym| {
            graph.symbol(**it).kind == SymbolKind::Function && is_dunder(graph.name(**it))
        };
        let special = ancestor.members.iter().filter(is_special).map(|it| graph.name(*it));
        names.extend(special.filter(|name| !UNCALLED.contains(name)));
        let fields = graph.facts(ancestor.sym.file).fields().filter(|it| it.0 == ancestor.sym.id);
        let is_kept = |it: &&Sym| !graph.symbol(**it).traits.contains(Traits::DELETED);
        let kept = ancestor.members.iter().filter(is_kept);
        let all = kept.map(|it| graph.name(*it)).chain(fields.map(|it| it.1));
        names.extend(all.filter(|name| !name.starts_with('_')));
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// Special methods that are no part of what a user of the class sees, or are Python 2's.
const UNCALLED: [&str; 8] = [
    "__init__",
    "__post_init__",
    "__del__",
    "__getattr__",
    "__setstate__",
    "__unicode__",
    "__nonzero__",
    "__div__",
];

fn callable<'a>(graph: &Graph<'a>, sym: Sym) -> Option<Callable<'a>> {
    match graph.class_id(sym) {
        Some(class) => Callable::constructor(graph, class),
        None => Callable::function(graph, sym, true),
    }
}

fn is_any_property(graph: &Graph<'_>, sym: Sym) -> bool {
    graph.facts(sym.file).is_property(sym.id)
}

fn is_read_only(graph: &Graph<'_>, sym: Sym) -> bool {
    graph.facts(sym.file).has_decorator(sym.id, "property")
        && !graph.symbol(sym).traits.intersects(Traits::SETTABLE | Traits::REBOUND)
}

fn is_writable(graph: &Graph<'_>, sym: Sym) -> bool {
    let symbol = graph.symbol(sym);
    // What a call gives may be a descriptor that is read-only.
    let is_made = matches!(graph.facts(sym.file).expr(symbol.value), Expr::Call(..));
    !(is_any_property(graph, sym) || is_made) || symbol.traits.contains(Traits::SETTABLE)
}

/// Whether it surely cannot be called.
fn is_value(graph: &Graph<'_>, sym: Sym) -> bool {
    let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
    let is_data = matches!(
        facts.expr(symbol.value),
        Expr::Literal(_) | Expr::Str(_) | Expr::Sequence(_) | Expr::Dict(_)
    );
    is_any_property(graph, sym) || (symbol.kind == SymbolKind::Variable && is_data)
}
