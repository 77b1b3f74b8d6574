//! The fields of a dataclass or a named tuple, as parameters of its constructor.

use super::{Param, shown};
use crate::python::expressions::{has_spread, unsubscripted};
use crate::python::{Facts, Item, ParameterKind, Role, Symbol, SymbolKind, Traits};
use crate::semantic::origin::constant;
use crate::semantic::{Class, Graph, Value};

/// Each with whether the constructor takes it. Absent if an option or a helper makes them hard to be
/// sure of.
pub fn fields<'a>(graph: &Graph<'a>, record: &Class) -> Option<Vec<(Param<'a>, bool)>> {
    let (file, facts) = (record.sym.file, graph.facts(record.sym.file));
    let options = facts.decorators(record.sym.id).find(|(name, _)| *name == "dataclass");
    let options = options.map_or(&[][..], |(_, options)| options);
    flag(facts, options, "init", true)?.then_some(())?;
    let mut by_keyword = flag(facts, options, "kw_only", false)?;
    let mut params = Vec::new();
    for symbol in record.members.iter().map(|member| graph.symbol(*member)) {
        if symbol.traits.contains(Traits::REBOUND) && symbol.kind != SymbolKind::Function {
            return None;
        }
        let form = annotation_form(facts, symbol);
        by_keyword |= form == Some("KW_ONLY");
        if symbol.kind != SymbolKind::Variable
            || symbol.digests.annotations == 0
            || matches!(form, Some("ClassVar" | "KW_ONLY"))
        {
            continue;
        }
        let (home, value) = constant(graph, file, symbol.value);
        let (there, (maker, options)) = (graph.facts(home), graph.facts(home).uncalled(value));
        let (options, default) = match graph.value(home, maker) {
            _ if there.is_named(maker, "dataclasses.field") => {
                let default =
                    there.keyword(options, "default").or(there.keyword(options, "default_factory"));
                (options, default.map(|it| shown(graph, home, it)))
            }
            // `option(default="")`, after `option = partial(field, kw_only=True)`.
            Value::Unknown | Value::Function(_)
                if maker != value && graph.value(home, value) == Value::Unknown =>
            {
                return None;
            }
            _ if symbol.traits.contains(Traits::TYPE_ONLY) => (&[][..], None),
            _ => (&[][..], Some(shown(graph, file, symbol.value))),
        };
        let kind = match flag(there, options, "kw_only", by_keyword)? {
            true => ParameterKind::KeywordOnly,
            false => ParameterKind::Ordinary,
        };
        let default = default.map(|it| (symbol.digests.body, it));
        let param = Param { name: facts.name(symbol.name), kind, default };
        params.push((param, flag(there, options, "init", true)?));
    }
    Some(params)
}

/// The value of an option. Absent if it is computed, or may be in `**options`.
fn flag(facts: &Facts, options: &[Item], name: &str, default: bool) -> Option<bool> {
    match facts.keyword(options, name) {
        Some(value) => [true, false]
            .into_iter()
            .find(|it| facts.is_literal(value, if *it { "True" } else { "False" })),
        None => (!has_spread(facts, options)).then_some(default),
    }
}

/// `ClassVar` for `ClassVar[dict]`, also in quotes, where the facts keep only the names that it uses.
fn annotation_form<'a>(facts: &'a Facts, field: &Symbol) -> Option<&'a str> {
    facts.last_name(unsubscripted(facts, facts.through_constant(field.annotation))).or_else(|| {
        let is_quoted =
            field.digests.annotations != 0 && facts.may_mention_any(&["ClassVar", "KW_ONLY"]);
        let mut own =
            facts.uses.iter().take_while(|_| is_quoted).filter(|it| it.line == field.line);
        facts.last_name(own.find(|it| it.role == Role::Annotation)?.expr)
    })
}
