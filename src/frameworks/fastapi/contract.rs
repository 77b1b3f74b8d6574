//! What a handler's signature asks of a client, and what it promises.

use rustc_hash::FxHashSet;

use crate::frameworks::bases::among;
use crate::frameworks::{Contract, ContractField, Entry};
use crate::python::expressions::{is_given_as, unsubscripted, value_under};
use crate::python::{Expr, ExprId, ParameterKind, SymbolKind, Traits};
use crate::semantic::origin::{constant, elements, listed_bases, symbol_named, text};
use crate::semantic::{ClassId, FileId, Graph, Sym, Target, Value};

/// How deep aliases, dependencies and models are followed into each other.
const DEEPEST: u8 = 4;
/// Calls that describe a parameter or a field.
const SOURCES: &str = "Field Query Body Header Cookie Form File";
/// Types that only a client can supply.
const PLAIN_TYPES: &str =
    "str int float bool bytes UUID UUID4 date datetime Decimal UploadFile list dict Literal";

/// A field may have one name in requests and another in responses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Request,
    Response,
}

/// A parameter or a field, with what its annotation and its default say of it.
#[derive(Default)]
struct DeclaredInput<'a> {
    has_default: bool,
    is_from_client: bool,
    is_excluded: bool,
    is_header: bool,
    /// By [`Direction`]. A request may use any of several.
    aliases: [Vec<&'a str>; 2],
    /// `Some(None)` for one that cannot be followed.
    dependency: Option<Option<Sym>>,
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
    let listed =
        |keyword| option(keyword).into_iter().flat_map(|(file, it)| elements(graph, file, it));
    let mut contract = Contract::default();
    let dependencies = listed("dependencies").filter_map(|(file, it)| {
        DeclaredInput::of(graph, file, ExprId::UNKNOWN, Some(it)).dependency?
    });
    for function in dependencies.chain([handler]) {
        read_parameters(graph, function, &entry.name, DEEPEST, &mut contract);
    }
    let (file, model) =
        option("response_model").unwrap_or((handler.file, graph.symbol(handler).annotation));
    if let Some(model) = model_in(graph, file, model, DEEPEST) {
        read_model(graph, model, Direction::Response, "", DEEPEST, &mut contract);
    }
    for excluded in listed("response_model_exclude").filter_map(|(file, it)| text(graph, file, it))
    {
        contract.given.retain(|it| it.name.split('.').next() != Some(excluded));
    }
    Some(contract)
}

fn read_parameters(graph: &Graph<'_>, function: Sym, route: &str, depth: u8, out: &mut Contract) {
    let (file, facts) = (function.file, graph.facts(function.file));
    let named = facts.parameters_of(function.id).iter();
    for parameter in
        named.filter(|it| !matches!(it.kind, ParameterKind::Positionals | ParameterKind::Keywords))
    {
        let input =
            DeclaredInput::of(graph, file, parameter.annotation, parameter.default.map(|it| it.0));
        let own = facts.name(parameter.name);
        let name = match input.aliases[Direction::Request as usize].first() {
            // The names of headers ignore case, and have a dash for each underscore.
            alias if input.is_header => capitalized(alias.unwrap_or(&own), "-"),
            alias => (*alias.unwrap_or(&own)).to_owned(),
        };
        match (input.dependency, model_in(graph, file, parameter.annotation, DEEPEST)) {
            _ if route.contains(&format!("{{{own}}}")) => {}
            (Some(Some(dependency)), _) if depth > 0 => {
                read_parameters(graph, dependency, route, depth - 1, out);
            }
            (Some(_), _) => {}
            _ if input.has_default => {}
            (None, Some(model)) => read_model(graph, model, Direction::Request, "", DEEPEST, out),
            (None, None) if input.is_from_client => {
                out.required.push(ContractField { name, at: graph.location(function) });
            }
            // What it takes is not known, as with `request: Request` or an untyped body.
            (None, None) => out.has_undeclared_input = true,
        }
    }
}

/// Adds the fields that a request must have, or that a response has.
fn read_model(
    graph: &Graph<'_>,
    model: ClassId,
    direction: Direction,
    within: &str,
    depth: u8,
    out: &mut Contract,
) {
    let is_request = direction == Direction::Request;
    out.described.extend((!is_request).then(|| within.to_owned()));
    for (field, input) in fields(graph, model) {
        if if is_request { input.has_default } else { input.is_excluded } {
            continue;
        }
        let names = wire_names(graph, model, graph.name(field), &input, direction);
        let mut names = names.iter().map(|it| format!("{within}{it}"));
        let Some(name) = names.next() else { continue };
        out.synonyms.extend(names.map(|other| (name.clone(), other)));
        if let (Some(inner), 1..) = (model_of_field(graph, field), depth) {
            read_model(graph, inner, direction, &format!("{name}."), depth - 1, out);
        }
        let fields = if is_request { &mut out.required } else { &mut out.given };
        fields.push(ContractField { name, at: graph.location(field) });
    }
}

/// The names that a field may have in JSON, the likeliest first.
fn wire_names(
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
fn capitalized(name: &str, separator: &str) -> String {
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

fn fields<'a>(graph: &Graph<'a>, model: ClassId) -> Vec<(Sym, DeclaredInput<'a>)> {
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
            (Target::Symbol(sym), _) if let Some(class) = graph.class_id(sym) => {
                let mut bases = listed_bases(graph, class);
                self.is_from_client |= bases.any(|(by, base)| {
                    graph.facts(by.file).dotted(base).is_some_and(|it| it.starts_with("enum."))
                });
            }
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
                (Some("Optional"), _) => self.read_annotation(graph, file, inner, depth),
                _ => self.read_annotation(graph, file, form, depth),
            },
            (_, Expr::Either(first, _)) => self.read_annotation(graph, file, first, depth),
            _ => {
                self.is_from_client |=
                    facts.last_name(annotation).is_some_and(|it| among(PLAIN_TYPES, it))
            }
        }
    }

    /// Says whether `expr` is a description, as opposed to a value.
    fn read_description(&mut self, graph: &Graph<'a>, file: FileId, expr: ExprId) -> bool {
        let (file, expr) = constant(graph, file, expr);
        // `def needs(role): return Depends(...)`
        let (file, expr) = match graph.value(file, graph.facts(file).uncalled(expr).0) {
            Value::Function(maker) => (maker.file, graph.symbol(maker).result),
            _ => (file, expr),
        };
        let facts = graph.facts(file);
        let Expr::Call(callee, arguments) = facts.expr(expr) else { return false };
        let (name, arguments) =
            (facts.last_name(callee).unwrap_or_default(), facts.items(arguments));
        if matches!(name, "Depends" | "Security") {
            let named = arguments.first().and_then(|it| symbol_named(graph, file, it.value));
            self.dependency =
                Some(named.filter(|it| graph.symbol(*it).kind == SymbolKind::Function));
        } else if among(SOURCES, name) {
            let default = facts.argument(arguments, 0, "default");
            self.has_default |= default.is_some_and(|it| !facts.is_literal(it, "..."))
                || facts.keyword(arguments, "default_factory").is_some();
            self.is_from_client = true;
            self.is_excluded |= is_given_as(facts, arguments, "exclude", "True");
            self.is_header |= name == "Header";
            for (aliases, keyword) in
                self.aliases.iter_mut().zip(["validation_alias", "serialization_alias"])
            {
                if let Some(given) =
                    facts.keyword(arguments, keyword).or(facts.keyword(arguments, "alias"))
                {
                    // `AliasChoices("a", "b")`
                    let choices = facts.uncalled(given).1.iter().map(|it| it.value).chain([given]);
                    *aliases = choices.filter_map(|it| text(graph, file, it)).collect();
                }
            }
        }
        self.dependency.is_some() || among(SOURCES, name)
    }
}
