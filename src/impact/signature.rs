//! Saying how a signature changed.

use crate::python::{Facts, Parameter, ParameterKind, SymbolId, SymbolKind, Traits};

/// Words that follow the symbol's name: "gained a required parameter `year`".
pub fn describe(old: &Facts, before: SymbolId, new: &Facts, now: SymbolId) -> String {
    let (was, is) = (old.symbol(before), new.symbol(now));
    if was.kind != is.kind || old.is_property(before) != new.is_property(now) {
        return format!("changed from {} to {}", noun(old, before), noun(new, now));
    }
    let changes = parameter_changes(old, before, new, now);
    let mut changes = Vec::from_iter(changes.into_iter().map(|it| it.says));
    match (was.traits.contains(Traits::ASYNC), is.traits.contains(Traits::ASYNC)) {
        (false, true) => changes.insert(0, "became async".to_owned()),
        (true, false) => changes.insert(0, "is no longer async".to_owned()),
        _ => {}
    }
    match (&changes[..], is.kind) {
        ([], SymbolKind::Class) => "changed its bases or decorators".to_owned(),
        ([], _) => "changed its decorators".to_owned(),
        ([only], _) => only.clone(),
        ([first, second], _) => format!("{first} and {second}"),
        ([first, rest @ ..], _) => {
            format!("{first}, and {} more changes to its parameters", rest.len())
        }
    }
}

pub fn noun(facts: &Facts, id: SymbolId) -> &'static str {
    match (facts.symbol(id).kind, facts.class_of(id)) {
        (SymbolKind::Class, _) => "a class",
        (SymbolKind::Function, _) if facts.is_property(id) => "a property",
        (SymbolKind::Function, Some(_)) => "a method",
        (SymbolKind::Function, None) => "a function",
        (SymbolKind::Import, _) => "an import",
        (_, Some(_)) => "an attribute",
        (_, None) => "a value",
    }
}

/// The first change that a call written for the old parameters may fail on.
pub fn breaking_change(
    old: &Facts,
    before: SymbolId,
    new: &Facts,
    now: SymbolId,
) -> Option<String> {
    parameter_changes(old, before, new, now).into_iter().find(|it| it.breaks).map(|it| it.says)
}

pub fn has_same_parameters(old: &Facts, before: SymbolId, new: &Facts, now: SymbolId) -> bool {
    parameter_changes(old, before, new, now).is_empty()
}

struct ParameterChange {
    says: String,
    breaks: bool,
}

fn parameter_changes(
    old: &Facts,
    before: SymbolId,
    new: &Facts,
    now: SymbolId,
) -> Vec<ParameterChange> {
    let (was, is) = (old.parameters_of(before), new.parameters_of(now));
    let find = |facts: &Facts, among: &[Parameter], name: &str| {
        among.iter().position(|it| facts.name(it.name) == name)
    };
    let lost = was.iter().map(|it| old.name(it.name)).filter(|name| find(new, is, name).is_none());
    let (breaking, harmless) = (
        |says| ParameterChange { says, breaks: true },
        |says| ParameterChange { says, breaks: false },
    );
    let mut changes =
        Vec::from_iter(lost.map(|name| breaking(format!("lost the parameter `{name}`"))));
    for parameter in is {
        let name = new.name(parameter.name);
        let digest = |it: &Parameter| it.default.map(|(_, digest)| digest);
        let is_variadic =
            matches!(parameter.kind, ParameterKind::Positionals | ParameterKind::Keywords);
        changes.push(match find(old, was, name).map(|at| &was[at]) {
            None if parameter.default.is_none() && !is_variadic => {
                breaking(format!("gained a required parameter `{name}`"))
            }
            None => harmless(format!("gained an optional parameter `{name}`")),
            Some(old) if old.kind != parameter.kind => {
                breaking(format!("changed how `{name}` is passed"))
            }
            Some(old) if digest(old) == digest(parameter) => continue,
            Some(_) if parameter.default.is_none() => breaking(format!("now requires `{name}`")),
            Some(old) if old.default.is_none() => harmless(format!("gave `{name}` a default")),
            Some(_) => harmless(format!("changed the default of `{name}`")),
        });
    }
    if changes.is_empty()
        && !was.iter().map(|it| old.name(it.name)).eq(is.iter().map(|it| new.name(it.name)))
    {
        changes.push(breaking("reordered its parameters".to_owned()));
    }
    changes
}
