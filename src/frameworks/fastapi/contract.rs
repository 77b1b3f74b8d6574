//! What a handler's signature asks of a client, and what it promises.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::declared::{DEEPEST, DeclaredInput, Direction};
use super::models::{capitalized, fields, model_in, model_of_field, wire_names};
use crate::adjacency::breadth_first;
use crate::frameworks::Entry;
use crate::frameworks::contract::{Contract, Field, Message, Place, Values};
use crate::python::{ExprId, Parameter, ParameterKind, SymbolKind};
use crate::semantic::origin::{constant, elements, text};
use crate::semantic::{ClassId, Graph, Sym};

/// A parameter of the handler or of a dependency, which a client may have to supply.
struct Input<'a> {
    name: &'a str,
    function: Sym,
    declared: DeclaredInput<'a>,
    model: Option<ClassId>,
}

pub fn of(graph: &Graph<'_>, entry: &Entry) -> Option<Contract> {
    let handler = entry.handler.filter(|it| graph.symbol(*it).kind == SymbolKind::Function)?;
    let declared_in = entry.site.owner?.file;
    let option = |keyword| {
        let uses = graph.facts(declared_in).uses.iter().filter(|it| it.line == entry.site.at.line);
        uses.map(|it| constant(graph, declared_in, it.expr)).find_map(|(file, call)| {
            Some((file, graph.facts(file).keyword(graph.facts(file).uncalled(call).1, keyword)?))
        })
    };
    let lists = entry.dependencies.iter().copied().chain(option("dependencies"));
    let listed = lists.flat_map(|(file, it)| elements(graph, file, it)).filter_map(|(file, it)| {
        DeclaredInput::of(graph, file, ExprId::UNKNOWN, Some(it)).dependency?
    });
    let needed = |it| Vec::from_iter(inputs(graph, it).filter_map(|it| it.declared.dependency?));
    let inputs = breadth_first(listed.chain([handler]), needed).flat_map(|it| inputs(graph, it));
    let is_in_path = |it: &Input<'_>| entry.name.contains(&format!("{{{}}}", it.name));
    let inputs = inputs.filter(|it| it.declared.dependency.is_none() && !is_in_path(it));
    let mut contract = request(graph, inputs.collect());

    let (file, model) =
        option("response_model").unwrap_or((handler.file, graph.symbol(handler).annotation));
    if let Some(model) = model_in(graph, file, model, DEEPEST) {
        read_model(graph, model, (Direction::Response, Place::Body), "", &mut contract.response);
    }
    let excluded = option("response_model_exclude").into_iter();
    for (file, it) in excluded.flat_map(|(file, it)| elements(graph, file, it)) {
        let name = text(graph, file, it);
        contract.response.fields.retain(|it| it.name().split('.').next() != name);
    }
    Some(contract)
}

fn inputs<'a>(graph: &Graph<'a>, function: Sym) -> impl Iterator<Item = Input<'a>> {
    let (file, facts) = (function.file, graph.facts(function.file));
    let is_named =
        |it: &&Parameter| !matches!(it.kind, ParameterKind::Positionals | ParameterKind::Keywords);
    facts.parameters_of(function.id).iter().filter(is_named).map(move |it| Input {
        name: facts.name(it.name),
        function,
        declared: DeclaredInput::of(graph, file, it.annotation, it.default.map(|it| it.0)),
        model: model_in(graph, file, it.annotation, DEEPEST),
    })
}

fn request(graph: &Graph<'_>, inputs: Vec<Input<'_>>) -> Contract {
    let is_json = |it: &Input<'_>| it.declared.source.map_or(it.model.is_some(), |it| it == "Body");
    // One such parameter is the body itself. Of several, each is under its name.
    let bodies = FxHashSet::from_iter(inputs.iter().filter(|it| is_json(it)).map(|it| it.name));
    let is_embedded = bodies.len() > 1 || inputs.iter().any(|it| it.declared.is_embedded);
    let mut contract = Contract::default();
    contract.request.described.push(String::new());
    for input in &inputs {
        let Input { name, function, declared, model } = input;
        let place = declared.place(if model.is_some() { Place::Body } else { Place::Query });
        let name = match declared.aliases[Direction::Request as usize].first().unwrap_or(name) {
            // The names of headers ignore case, and have a dash for each underscore.
            name if place == Place::Header => capitalized(name, "-"),
            name => (*name).to_owned(),
        };
        let is_named = model.is_none() || is_json(input) && is_embedded;
        if model.is_none() && !declared.is_from_client {
            // What it takes is not known, as with `request: Request` or an untyped body.
            contract.has_undeclared_input |= !declared.has_default;
        } else if is_named {
            let field = Field::new(&name, graph.location(*function), Some(!declared.has_default));
            contract.request.fields.push(Field { place, values: declared.values.clone(), ..field });
        }
        if let Some(model) = model.filter(|_| is_named || !declared.has_default) {
            let within = if is_named { format!("{name}.") } else { String::new() };
            read_model(graph, model, (Direction::Request, place), &within, &mut contract.request);
        }
    }
    contract
}

/// Adds the fields of a model and of those in it. Models may refer to each other, so each is read
/// once, where it is nearest the top.
fn read_model(
    graph: &Graph<'_>,
    model: ClassId,
    (direction, place): (Direction, Place),
    within: &str,
    out: &mut Message,
) {
    let mut seen = FxHashSet::from_iter([model]);
    let mut pending = VecDeque::from([(model, within.to_owned())]);
    while let Some((model, within)) = pending.pop_front() {
        // A validator or a serializer may take and give anything.
        let members = graph.ancestors(model).flat_map(|it| &it.members);
        let decorators = members.flat_map(|it| graph.facts(it.file).decorators(it.id));
        let converter = if direction == Direction::Request { "validator" } else { "serializer" };
        let is_converted = decorators.into_iter().any(|(name, _)| name.ends_with(converter));
        for (field, input) in fields(graph, model) {
            if direction == Direction::Response && input.is_excluded {
                continue;
            }
            let names = wire_names(graph, model, graph.name(field), &input, direction);
            let names = Vec::from_iter(names.iter().map(|it| format!("{within}{it}")));
            let Some(name) = names.first() else { continue };
            let inner = model_of_field(graph, field).filter(|it| seen.insert(*it));
            pending.extend(inner.map(|it| (it, format!("{name}."))));
            let values = match is_converted {
                true => Values { kind: None, ..input.values },
                false => input.values,
            };
            let (at, is_required) = (graph.location(field), Some(!input.has_default));
            out.fields.push(Field { names, at, place, is_required, values });
        }
        out.described.push(within);
    }
}
