//! What a handler's signature asks of a client, and what it promises.

use rustc_hash::FxHashSet;

use crate::frameworks::expressions::{is_given_as, unsubscripted};
use crate::frameworks::origin::{listed_bases, symbol_named};
use crate::frameworks::{Contract, ContractField, Entry};
use crate::graph::{ClassId, FileId, Graph, Sym, Target};
use crate::python::{Expr, ExprId, ParameterKind, SymbolKind, Traits};

/// How deep aliases, dependencies and models are followed into each other.
const DEEPEST: u8 = 4;
/// Calls that describe a parameter or a field.
const SOURCES: [&str; 7] = ["Field", "Query", "Body", "Header", "Cookie", "Form", "File"];
/// Types that only a client can supply.
const PLAIN_TYPES: [&str; 14] = [
    "str",
    "int",
    "float",
    "bool",
    "bytes",
    "UUID",
    "UUID4",
    "date",
    "datetime",
    "Decimal",
    "UploadFile",
    "list",
    "dict",
    "Literal",
];

/// A parameter or a field, with what its annotation and its default say of it.
#[derive(Default)]
struct DeclaredInput<'a> {
    has_default: bool,
    is_from_client: bool,
    is_excluded: bool,
    alias: Option<&'a str>,
    /// `Some(None)` for one that cannot be followed.
    dependency: Option<Option<Sym>>,
}

pub fn of(graph: &Graph<'_>, entry: &Entry) -> Option<Contract> {
    let handler = entry.handler.filter(|it| graph.symbol(*it).kind == SymbolKind::Function)?;
    let facts = graph.facts(entry.site.owner?.file);
    let mut calls = facts.calls().filter(|(site, ..)| site.line == entry.site.at.line);
    let stated = calls.find_map(|(.., arguments)| facts.keyword(arguments, "response_model"));
    let model = match stated {
        Some(stated) => model_in(graph, entry.site.owner?.file, stated, DEEPEST),
        None => model_in(graph, handler.file, graph.symbol(handler).annotation, DEEPEST),
    };
    let mut contract = Contract::default();
    read_parameters(graph, handler, &entry.name, DEEPEST, &mut contract);
    model.into_iter().for_each(|model| read_given(graph, model, "", DEEPEST, &mut contract));
    Some(contract)
}

fn read_parameters(graph: &Graph<'_>, function: Sym, route: &str, depth: u8, out: &mut Contract) {
    let (file, facts) = (function.file, graph.facts(function.file));
    let named = facts.parameters_of(function.id).iter().filter(|it| {
        !matches!(it.kind, ParameterKind::Positionals | ParameterKind::Keywords)
            && !route.contains(&format!("{{{}}}", facts.name(it.name)))
    });
    for parameter in named {
        let input =
            DeclaredInput::of(graph, file, parameter.annotation, parameter.default.map(|it| it.0));
        let name = input.alias.unwrap_or(facts.name(parameter.name));
        match (input.dependency, model_in(graph, file, parameter.annotation, DEEPEST)) {
            (Some(Some(dependency)), _) if depth > 0 => {
                read_parameters(graph, dependency, route, depth - 1, out);
            }
            (Some(_), _) => {}
            _ if input.has_default => {}
            (None, Some(model)) => read_required(graph, model, "", DEEPEST, out),
            (None, None) if input.is_from_client => {
                out.required
                    .push(ContractField { name: name.to_owned(), at: graph.location(function) });
            }
            // What it takes is not known, as with `request: Request` or an untyped body.
            (None, None) => out.has_undeclared_input = true,
        }
    }
}

fn read_required(graph: &Graph<'_>, model: ClassId, within: &str, depth: u8, out: &mut Contract) {
    for (field, name, _) in fields(graph, model).into_iter().filter(|(.., it)| !it.has_default) {
        let name = format!("{within}{name}");
        if let (Some(inner), 1..) = (model_of_field(graph, field), depth) {
            read_required(graph, inner, &format!("{name}."), depth - 1, out);
        }
        out.required.push(ContractField { name, at: graph.location(field) });
    }
}

fn read_given(graph: &Graph<'_>, model: ClassId, within: &str, depth: u8, out: &mut Contract) {
    out.described.push(within.to_owned());
    let members = graph.ancestors(model).flat_map(|class| &class.members);
    let computed = members.filter(|it| graph.facts(it.file).has_decorator(it.id, "computed_field"));
    let stored = fields(graph, model).into_iter().filter(|(.., input)| !input.is_excluded);
    let stored = stored.map(|(field, name, _)| (field, name));
    for (field, name) in stored.chain(computed.map(|it| (*it, graph.name(*it)))) {
        let name = format!("{within}{name}");
        if let (Some(inner), 1..) = (model_of_field(graph, field), depth) {
            read_given(graph, inner, &format!("{name}."), depth - 1, out);
        }
        out.given.push(ContractField { name, at: graph.location(field) });
    }
}

fn fields<'a>(graph: &Graph<'a>, model: ClassId) -> Vec<(Sym, &'a str, DeclaredInput<'a>)> {
    let mut seen = FxHashSet::default();
    let members = graph.ancestors(model).flat_map(|class| &class.members);
    let field = |member: &Sym| {
        let (facts, symbol) = (graph.facts(member.file), graph.symbol(*member));
        let form = facts.last_name(unsubscripted(facts, symbol.annotation));
        if symbol.kind != SymbolKind::Variable
            || symbol.digests.annotations == 0
            || form == Some("ClassVar")
            || graph.name(*member).starts_with('_')
            || graph.name(*member) == "model_config"
        {
            return None;
        }
        let default = (!symbol.traits.contains(Traits::TYPE_ONLY)).then_some(symbol.value);
        let input = DeclaredInput::of(graph, member.file, symbol.annotation, default);
        Some((*member, input.alias.unwrap_or(graph.name(*member)), input))
    };
    members.filter(|it| seen.insert(graph.name(**it))).filter_map(field).collect()
}

fn model_of_field(graph: &Graph<'_>, field: Sym) -> Option<ClassId> {
    model_in(graph, field.file, graph.symbol(field).annotation, DEEPEST)
}

/// The model that an annotation is, or is an optional value or a list of.
fn model_in(graph: &Graph<'_>, file: FileId, annotation: ExprId, depth: u8) -> Option<ClassId> {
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

impl<'a> DeclaredInput<'a> {
    fn of(graph: &Graph<'a>, file: FileId, annotation: ExprId, default: Option<ExprId>) -> Self {
        let mut input = Self::default();
        input.read_annotation(graph, file, annotation, DEEPEST);
        if let Some(default) = default {
            input.has_default |= !input.read_description(graph, file, default);
        }
        input
    }

    fn read_annotation(&mut self, graph: &Graph<'a>, file: FileId, annotation: ExprId, depth: u8) {
        let facts = graph.facts(file);
        match (graph.resolve(file, annotation), facts.expr(annotation)) {
            (Target::Symbol(alias), _) if depth > 0 => {
                self.read_annotation(graph, alias.file, graph.symbol(alias).value, depth - 1);
            }
            (_, Expr::Index(form, inner)) => match (facts.last_name(form), facts.expr(inner)) {
                (Some("Annotated"), Expr::Sequence(parts)) => {
                    for (position, part) in facts.items(parts).iter().enumerate() {
                        match position {
                            0 => self.read_annotation(graph, file, part.value, depth),
                            _ => drop(self.read_description(graph, file, part.value)),
                        }
                    }
                }
                _ => self.read_annotation(graph, file, form, depth),
            },
            (_, Expr::Either(first, _)) => self.read_annotation(graph, file, first, depth),
            _ => {
                self.is_from_client |=
                    facts.last_name(annotation).is_some_and(|it| PLAIN_TYPES.contains(&it))
            }
        }
    }

    /// Says whether `expr` is a description, as opposed to a value.
    fn read_description(&mut self, graph: &Graph<'a>, file: FileId, expr: ExprId) -> bool {
        let facts = graph.facts(file);
        let Expr::Call(callee, arguments) = facts.expr(expr) else { return false };
        let (name, arguments) =
            (facts.last_name(callee).unwrap_or_default(), facts.items(arguments));
        if matches!(name, "Depends" | "Security") {
            let named = arguments.first().and_then(|it| symbol_named(graph, file, it.value));
            self.dependency =
                Some(named.filter(|it| graph.symbol(*it).kind == SymbolKind::Function));
        } else if SOURCES.contains(&name) {
            let default = facts.argument(arguments, 0, "default");
            self.has_default |= default.is_some_and(|it| !facts.is_literal(it, "..."))
                || facts.keyword(arguments, "default_factory").is_some();
            self.is_from_client = true;
            self.is_excluded |= is_given_as(facts, arguments, "exclude", "True");
            let mut aliases = ["alias", "serialization_alias"]
                .iter()
                .filter_map(|it| facts.keyword(arguments, it));
            self.alias = aliases.find_map(|it| facts.string(it)).or(self.alias);
        }
        self.dependency.is_some() || SOURCES.contains(&name)
    }
}
