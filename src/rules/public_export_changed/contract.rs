//! Whether a definition still gives its users what it gave them at the base.

use crate::impact::signature::noun;
use crate::packet::Cause;
use crate::python::expressions::is_given_as;
use crate::python::{Expr, SymbolKind, Traits};
use crate::rules::support::causes::Causes;
use crate::rules::support::inherited::{Inherited, from_outside};
use crate::rules::support::signatures::{broken_parameter, signature_cause};
use crate::semantic::builtins::is_dunder;
use crate::semantic::callable::{Callable, is_abstract, is_async, left_abstract};
use crate::semantic::inheritance::has_attribute;
use crate::semantic::{ClassId, Foreign, Graph, Sym};
use crate::text::is_among;

pub struct BreakingChange {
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

impl BreakingChange {
    /// Of the definition itself, and not of a member or a parameter.
    pub fn new(cause: Cause, says: &str, before: Option<Sym>) -> Self {
        Self { cause, member: String::new(), says: says.to_owned(), before, parameter: None }
    }
}

pub struct ContractComparison<'c, 'a>(pub &'c Causes<'c, 'a>);

impl ContractComparison<'_, '_> {
    /// `before` is a symbol of the base, and `now` what its name leads to in the tree.
    pub fn breaking_changes(&self, before: Sym, now: Sym) -> Vec<BreakingChange> {
        match (self.0.evidence.base().class_id(before), self.0.evidence.graph.class_id(now)) {
            (Some(old), Some(new)) => self.of_class(old, new, true),
            _ => self.of_symbol(before, now).into_iter().collect(),
        }
    }

    fn of_class(&self, old: ClassId, new: ClassId, is_outermost: bool) -> Vec<BreakingChange> {
        let (graph, base) = (&self.0.evidence.graph, self.0.evidence.base());
        let mut found: Vec<BreakingChange> = self.lost_base(old, new).into_iter().collect();
        found.extend(match (Callable::constructor(base, old), Callable::constructor(graph, new)) {
            (Some(old), Some(new)) => self.of_parameters(&old, &new),
            // Whatever else takes part in making an instance, `__init__` must accept the call.
            _ => base
                .class_member(old, "__init__")
                .zip(graph.class_member(new, "__init__"))
                .and_then(|(before, now)| self.of_symbol(before, now)),
        });
        found.extend(self.new_duties(old, new));
        for name in public_members(base, old) {
            let before = base.class_member(old, name);
            let now = graph.class_member(new, name);
            let nested =
                before.and_then(|it| base.class_id(it)).zip(now.and_then(|it| graph.class_id(it)));
            if let Some((old, new)) = nested.filter(|_| is_outermost) {
                // A `Meta` is for its framework to read.
                let inner = self.of_class(old, new, false).into_iter();
                let inner = inner.filter(|_| name != "Meta");
                found.extend(
                    inner
                        .map(|it| BreakingChange { member: format!(".{name}{}", it.member), ..it }),
                );
                continue;
            }
            let change = match (before, now) {
                (_, Some(now)) if is_read_only(graph, now) => {
                    let was = before.map_or("an attribute", |it| noun(base.facts(it.file), it.id));
                    let what = format!("changed from {was} to a read-only property");
                    let is_new = before.is_none_or(|it| is_writable(base, it));
                    is_new.then(|| self.altered(before, now, &what))
                }
                (Some(before), Some(now)) => self.of_symbol(before, now),
                _ if has_attribute(graph, new, name)
                    || from_outside(graph, new, name) != Inherited::No
                    || self.0.dynamic.in_class(new) =>
                {
                    None
                }
                _ => {
                    let cause = self.0.lost_attribute(base.class(old).sym, name);
                    Some(BreakingChange::new(cause, "is gone", before))
                }
            };
            found.extend(
                change.map(|change| BreakingChange { member: format!(".{name}"), ..change }),
            );
        }
        found
    }

    /// Users' subclasses lack a new abstract method, and their code may assign to a field.
    fn new_duties(&self, old: ClassId, new: ClassId) -> Option<BreakingChange> {
        let (graph, base) = (&self.0.evidence.graph, self.0.evidence.base());
        let (before, now) = (base.class(old).sym, graph.class(new).sym);
        if is_frozen(graph, now) && !is_frozen(base, before) && !base.class(old).members.is_empty()
        {
            return Some(self.altered(Some(before), now, "became frozen"));
        }
        left_abstract(graph, new)?;
        let was_abstract =
            |name| base.class_member(old, name).is_some_and(|it| is_abstract(base, it));
        let mut members = graph.class(new).members.iter().copied();
        let method =
            members.find(|it| is_abstract(graph, *it) && !was_abstract(graph.name(*it)))?;
        let what = "is a new abstract method, which every subclass needs";
        let member = format!(".{}", graph.name(method));
        Some(BreakingChange { member, ..self.altered(Some(before), method, what) })
    }

    /// `isinstance` and `except` no longer match a public base class that is still there.
    fn lost_base(&self, old: ClassId, new: ClassId) -> Option<BreakingChange> {
        let (graph, base) = (&self.0.evidence.graph, self.0.evidence.base());
        let is_lost = |sym: &Sym| {
            let now = graph.symbol_named(sym.file, &base.qualified_name(*sym));
            !base.name(*sym).starts_with('_')
                && now.is_some_and(|it| graph.class_id(it).is_some())
                && graph.ancestors(new).all(|it| graph.name(it.sym) != base.name(*sym))
        };
        let lost = base.class(old).bases.iter().map(|it| base.class(*it).sym).find(is_lost)?;
        let what = format!("no longer extends `{}`", base.name(lost));
        let is_known = graph.class(new).foreign != Foreign::Framework;
        is_known.then(|| self.altered(None, graph.class(new).sym, &what))
    }

    fn of_symbol(&self, before: Sym, now: Sym) -> Option<BreakingChange> {
        let (graph, base) = (&self.0.evidence.graph, self.0.evidence.base());
        let (old, new) = (callable(base, before), callable(graph, now));
        let what = match (&old, &new) {
            (Some(old), Some(new)) => match (is_async(base, before), is_async(graph, now)) {
                (false, true) => "became async".to_owned(),
                (true, false) => "is no longer async".to_owned(),
                _ => return self.of_parameters(old, new),
            },
            (Some(_), None) if is_value(graph, now) => self.change_of_kind(before, now),
            (None, Some(_)) if base.facts(before.file).is_property(before.id) => {
                self.change_of_kind(before, now)
            }
            _ => return None,
        };
        Some(self.altered(Some(before), now, &what))
    }

    fn change_of_kind(&self, before: Sym, now: Sym) -> String {
        let was = noun(self.0.evidence.base().facts(before.file), before.id);
        format!("changed from {was} to {}", noun(self.0.evidence.graph.facts(now.file), now.id))
    }

    fn altered(&self, before: Option<Sym>, now: Sym, what: &str) -> BreakingChange {
        BreakingChange::new(self.0.altered(now, what), what, before)
    }

    fn of_parameters(&self, old: &Callable<'_>, new: &Callable<'_>) -> Option<BreakingChange> {
        // Python passes the operands of a special method by position.
        let name = self.0.evidence.graph.name(new.source);
        let by_position = is_dunder(name) && !matches!(name, "__init__" | "__call__");
        let (parameter, what) = broken_parameter(old, new, by_position)?;
        // A computed default is shown as `...`.
        let says = match old.to_string() == new.to_string() {
            true => format!("{what} `{parameter}`"),
            false => format!("took `{old}` and now takes `{new}`"),
        };
        Some(BreakingChange {
            cause: signature_cause(self.0, old, new),
            member: String::new(),
            says,
            before: Some(old.source),
            parameter: Some(parameter.to_owned()),
        })
    }
}

fn public_members<'a>(graph: &Graph<'a>, class: ClassId) -> Vec<&'a str> {
    let mut names = Vec::new();
    for ancestor in graph.ancestors(class) {
        let is_special = |it: &&Sym| {
            graph.symbol(**it).kind == SymbolKind::Function && is_dunder(graph.name(**it))
        };
        let special = ancestor.members.iter().filter(is_special).map(|it| graph.name(*it));
        names.extend(special.filter(|name| !is_among(UNCALLED, name)));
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
const UNCALLED: &str =
    "__init__ __post_init__ __del__ __getattr__ __setstate__ __unicode__ __nonzero__ __div__";

fn callable<'a>(graph: &Graph<'a>, sym: Sym) -> Option<Callable<'a>> {
    match graph.class_id(sym) {
        Some(class) => Callable::constructor(graph, class),
        None => Callable::function(graph, sym, true),
    }
}

fn is_frozen(graph: &Graph<'_>, class: Sym) -> bool {
    let facts = graph.facts(class.file);
    facts
        .decorators(class.id)
        .any(|(name, options)| name == "frozen" || is_given_as(facts, options, "frozen", "True"))
}

fn is_read_only(graph: &Graph<'_>, sym: Sym) -> bool {
    graph.facts(sym.file).has_decorator(sym.id, "property")
        && !graph.symbol(sym).traits.intersects(Traits::SETTABLE | Traits::REBOUND)
}

fn is_writable(graph: &Graph<'_>, sym: Sym) -> bool {
    let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
    // What a call gives may be a descriptor that is read-only.
    let is_made = matches!(facts.expr(symbol.value), Expr::Call(..));
    !(facts.is_property(sym.id) || is_made) || symbol.traits.contains(Traits::SETTABLE)
}

/// Whether it surely cannot be called.
fn is_value(graph: &Graph<'_>, sym: Sym) -> bool {
    let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
    let is_data = matches!(
        facts.expr(symbol.value),
        Expr::Literal(_) | Expr::Str(_) | Expr::Sequence(_) | Expr::Dict(_)
    );
    facts.is_property(sym.id) || (symbol.kind == SymbolKind::Variable && is_data)
}
