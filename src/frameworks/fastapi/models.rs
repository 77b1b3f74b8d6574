//! The fields of a pydantic model, and their names on the wire.

use rustc_hash::FxHashSet;

use super::declared::{DEEPEST, DeclaredInput, Direction};
use crate::frameworks::bases::among;
use crate::python::expressions::{unsubscripted, value_under};
use crate::python::{Expr, ExprId, SymbolKind, Traits};
use crate::semantic::origin::{constant, listed_bases};
use crate::semantic::{ClassId, FileId, Graph, Sym, Target};

/// The names that a field may have in JSON, the likeliest first.
pub fn wire_names(
    graph: &Graph<'_>,
    model: ClassId,
    own: &str,
    input: &DeclaredInput<'_>,
    direction: Direction,
) -> Vec<String> {
    let pascal = capitalized(own, "");
    let camel = own.chars().take(1).chain(pascal.chars().skip(1)).collect();
    let generator = configured(graph, model, "alias_generator");
    let generator = generator.map(|(file, it)| graph.facts(file).dotted(it).unwrap_or_default());
    let mut names = match (&input.aliases[direction as usize][..], generator.as_deref()) {
        ([], None) => vec![own.to_owned()],
        ([], Some("pydantic.alias_generators.to_camel")) => vec![camel],
        ([], Some(_)) => {
            vec![own.to_owned(), camel, pascal, own.replace('_', "-"), own.to_uppercase()]
        }
        (aliases, _) => aliases.iter().map(|it| (*it).to_owned()).collect(),
    };
    let by_name = ["populate_by_name", "validate_by_name", "allow_population_by_field_name"];
    if direction == Direction::Request
        && by_name.iter().any(|it| configured(graph, model, it).is_some())
    {
        names.push(own.to_owned());
    }
    names
}

/// `X-Api-Key` for `x_api_key`, if `separator` is a dash.
pub fn capitalized(name: &str, separator: &str) -> String {
    let word = |word: &str| {
        let (first, rest) = word.split_at_checked(1).unwrap_or(("", word));
        first.to_uppercase() + &rest.to_lowercase()
    };
    name.split(['_', '-']).map(word).collect::<Vec<_>>().join(separator)
}

/// An option in `model_config`, in `class Config` or among the bases, unless it is switched off.
fn configured(graph: &Graph<'_>, model: ClassId, option: &str) -> Option<(FileId, ExprId)> {
    let value = |sym: Sym| (sym.file, graph.symbol(sym).value);
    let given = graph.ancestors(model).find_map(|class| {
        let in_config = || {
            let (file, config) = value(graph.own_member(class.sym, "model_config")?);
            let (file, config) = constant(graph, file, config);
            let facts = graph.facts(file);
            let keyword = facts.keyword(facts.uncalled(config).1, option);
            Some((file, keyword.or(value_under(facts, facts.expr(config), option))?))
        };
        let facts = graph.facts(class.sym.file);
        let inner =
            graph.own_member(class.sym, "Config").and_then(|it| graph.own_member(it, option));
        let keyword = facts.keyword(facts.items(graph.symbol(class.sym).bases), option);
        keyword.map(|it| (class.sym.file, it)).or(inner.map(value)).or_else(in_config)
    });
    given.filter(|(file, it)| {
        !["None", "False"].iter().any(|off| graph.facts(*file).is_literal(*it, off))
    })
}

pub fn fields<'a>(graph: &Graph<'a>, model: ClassId) -> Vec<(Sym, DeclaredInput<'a>)> {
    let mut seen = FxHashSet::default();
    let members = graph.ancestors(model).flat_map(|class| &class.members);
    let field = |member: &Sym| {
        let (facts, symbol) = (graph.facts(member.file), graph.symbol(*member));
        let default = (!symbol.traits.contains(Traits::TYPE_ONLY)).then_some(symbol.value);
        let is_stored = symbol.kind == SymbolKind::Variable
            && symbol.digests.annotations != 0
            && facts.last_name(unsubscripted(facts, symbol.annotation)) != Some("ClassVar")
            && !among("_* model_config", graph.name(*member));
        (is_stored || facts.has_decorator(member.id, "computed_field"))
            .then(|| (*member, DeclaredInput::of(graph, member.file, symbol.annotation, default)))
    };
    members.filter(|it| seen.insert(graph.name(**it))).filter_map(field).collect()
}

pub fn model_of_field(graph: &Graph<'_>, field: Sym) -> Option<ClassId> {
    model_in(graph, field.file, graph.symbol(field).annotation, DEEPEST)
}

/// The model that an annotation is, or is an optional value or a list of.
pub fn model_in(graph: &Graph<'_>, file: FileId, annotation: ExprId, depth: u8) -> Option<ClassId> {
    let (facts, less) = (graph.facts(file), depth.checked_sub(1)?);
    match (graph.resolve(file, annotation), facts.expr(annotation)) {
        (Target::Symbol(sym), _) => match graph.class_id(sym) {
            Some(class) => is_model(graph, class).then_some(class),
            None => model_in(graph, sym.file, graph.symbol(sym).value, less),
        },
        (_, Expr::Either(model, none)) if facts.is_literal(none, "None") => {
            model_in(graph, file, model, depth)
        }
        (_, Expr::Index(form, inner)) => match (facts.last_name(form)?, facts.expr(inner)) {
            ("Annotated", Expr::Sequence(parts)) => {
                model_in(graph, file, facts.items(parts).first()?.value, depth)
            }
            ("list" | "List" | "Sequence" | "Optional", _) => model_in(graph, file, inner, depth),
            _ => None,
        },
        _ => None,
    }
}

/// Whether all its fields are in the project.
fn is_model(graph: &Graph<'_>, class: ClassId) -> bool {
    let mut is_pydantic = false;
    for (by, base) in listed_bases(graph, class) {
        match (graph.resolve(by.file, base), graph.facts(by.file).last_name(base)) {
            (Target::Symbol(sym), _) if graph.class_id(sym).is_some() => {}
            (_, Some("BaseModel" | "SQLModel")) => is_pydantic = true,
            (_, Some("Generic" | "ABC")) => {}
            _ => return false,
        }
    }
    is_pydantic
}
