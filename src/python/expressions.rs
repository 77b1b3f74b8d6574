//! The parts of an expression, as far as one file's facts give them.

use super::{Expr, ExprId, Facts, Item, ParameterId, Sieve, Use};

/// `app` in `app.Task`. What is no attribute stands for itself.
pub fn object_of(facts: &Facts, expr: ExprId) -> ExprId {
    if let Expr::Attribute(object, _) = facts.expr(expr) { object } else { expr }
}

/// `Page` for both `Page` and `Page[Order]`.
pub fn unsubscripted(facts: &Facts, expr: ExprId) -> ExprId {
    if let Expr::Index(generic, _) = facts.expr(expr) { generic } else { expr }
}

/// `Enum` for both `sa.Enum` and `sa.Enum(...)`.
pub fn called_name(facts: &Facts, expr: ExprId) -> Option<&str> {
    facts.last_name(facts.uncalled(expr).0)
}

pub fn parameter_name(facts: &Facts, id: ParameterId) -> &str {
    facts.name(facts.parameters[id.index()].name)
}

pub fn positional<'a>(facts: &'a Facts, arguments: &'a [Item]) -> impl Iterator<Item = ExprId> {
    arguments.iter().filter(|it| facts.name(it.keyword).is_empty()).map(|it| it.value)
}

/// Whether `*more` or `**more` is among the arguments.
pub fn has_spread(facts: &Facts, arguments: &[Item]) -> bool {
    arguments.iter().any(|it| matches!(facts.expr(it.value), Expr::Spread(_)))
}

/// Whether the arguments have `keyword=literal`.
pub fn is_given_as(facts: &Facts, arguments: &[Item], keyword: &str, literal: &str) -> bool {
    facts.keyword(arguments, keyword).is_some_and(|it| facts.is_literal(it, literal))
}

/// Each key of a dictionary with its value. Anything else has none.
pub fn pairs_of(facts: &Facts, dict: Expr) -> impl Iterator<Item = (ExprId, ExprId)> {
    let items = if let Expr::Dict(items) = dict { facts.items(items) } else { &[] };
    items.chunks(2).map(|pair| (pair[0].value, pair[1].value))
}

/// The first value that a dictionary has for `key`.
pub fn value_under(facts: &Facts, dict: Expr, key: &str) -> Option<ExprId> {
    pairs_of(facts, dict).find(|(it, _)| facts.string(*it) == Some(key)).map(|(_, value)| value)
}

/// Each call of a method with this name, with the object and the arguments.
pub fn method_calls<'a>(
    facts: &'a Facts,
    method: &'a str,
) -> impl Iterator<Item = (&'a Use, ExprId, &'a [Item])> {
    facts.sifted(Sieve::of([method])).filter_map(move |(site, callee, _)| {
        match facts.expr(callee) {
            Expr::Attribute(object, name) if facts.name(name) == method && callee != site.expr => {
                Some((site, object, facts.uncalled(site.expr).1))
            }
            _ => None,
        }
    })
}
