//! What the annotation and the default of a parameter or a field say of it.

use crate::frameworks::ExprRef;
use crate::frameworks::bases::among;
use crate::frameworks::contract::{LOWER_BOUNDS, Place, UPPER_BOUNDS, Values};
use crate::python::expressions::is_given_as;
use crate::python::{Expr, ExprId, SymbolKind};
use crate::semantic::inheritance::is_enum;
use crate::semantic::origin::{constant, symbol_named, text};
use crate::semantic::{FileId, Graph, Sym, Target, Value};

/// How deep aliases, dependencies and models are followed into each other.
pub const DEEPEST: u8 = 4;
/// Calls that describe a parameter or a field.
const SOURCES: &str = "Field Query Body Header Cookie Form File";
/// Types that only a client can supply.
const PLAIN_TYPES: &str =
    "str int float bool bytes UUID UUID4 date datetime Decimal UploadFile list dict Literal";
const KINDS: [&str; 5] = ["str", "int", "float", "bool", "list"];

/// A field may have one name in requests and another in responses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Request,
    Response,
}

#[derive(Default)]
pub struct DeclaredInput<'a> {
    pub has_default: bool,
    pub is_from_client: bool,
    pub is_excluded: bool,
    /// The last of [`SOURCES`] that describes it, or that its type implies.
    pub source: Option<&'a str>,
    /// `Body(embed=True)`
    pub is_embedded: bool,
    /// By [`Direction`]. A request may use any of several.
    pub aliases: [Vec<&'a str>; 2],
    /// `Some(None)` for one that cannot be followed.
    pub dependency: Option<Option<Sym>>,
    pub values: Values,
}

impl<'a> DeclaredInput<'a> {
    pub fn of(
        graph: &Graph<'a>,
        file: FileId,
        annotation: ExprId,
        default: Option<ExprId>,
    ) -> Self {
        let mut input = Self::default();
        input.read_annotation(graph, file, annotation, DEEPEST);
        if let Some(default) = default {
            input.has_default |= !input.read_description(graph, file, default);
        }
        input
    }

    /// Where a parameter is in a request, if nothing says otherwise than `usual`.
    pub fn place(&self, usual: Place) -> Place {
        match self.source {
            Some("Header") => Place::Header,
            Some("Cookie") => Place::Cookie,
            Some("Query") => Place::Query,
            Some("Body" | "Form" | "File") => Place::Body,
            _ => usual,
        }
    }

    fn read_annotation(&mut self, graph: &Graph<'a>, file: FileId, annotation: ExprId, depth: u8) {
        let facts = graph.facts(file);
        let choices = |all: Vec<ExprRef<'_, '_>>| -> Option<Vec<String>> {
            all.into_iter().map(|it| it.literal().map(str::to_owned)).collect()
        };
        match (graph.resolve(file, annotation), facts.expr(annotation)) {
            (Target::Symbol(sym), _) if let Some(class) = graph.class_id(sym) => {
                if is_enum(graph, class) {
                    let members = graph.class(class).members.iter().copied();
                    let members =
                        members.filter(|it| graph.symbol(*it).kind == SymbolKind::Variable);
                    self.is_from_client = true;
                    self.values.choices =
                        choices(members.map(|it| ExprRef::value_of(graph, it)).collect())
                            .filter(|_: &Vec<_>| graph.class_member(class, "_missing_").is_none());
                }
            }
            (Target::Symbol(alias), _) if depth > 0 => {
                self.read_annotation(graph, alias.file, graph.symbol(alias).value, depth - 1);
            }
            (_, Expr::Index(form, inner)) => match (facts.last_name(form), facts.expr(inner)) {
                (Some("Annotated"), Expr::Sequence(parts)) => {
                    for (position, part) in facts.items(parts).iter().enumerate() {
                        if position == 0 {
                            self.read_annotation(graph, file, part.value, depth);
                        } else if !self.read_description(graph, file, part.value) {
                            // A validator or a serializer may take and give anything.
                            self.values = Values::default();
                        }
                    }
                }
                (Some("Optional"), _) => {
                    self.values.is_nullable = true;
                    self.read_annotation(graph, file, inner, depth);
                }
                (Some("Literal"), _) => {
                    self.is_from_client = true;
                    self.values.choices = choices(ExprRef::new(graph, file, inner).elements());
                }
                _ => self.read_annotation(graph, file, form, depth),
            },
            (_, Expr::Either(..)) => {
                let (none, kinds): (Vec<_>, Vec<_>) = (facts.alternatives(annotation).into_iter())
                    .partition(|it| facts.is_literal(*it, "None"));
                kinds.iter().take(1).for_each(|it| self.read_annotation(graph, file, *it, depth));
                self.values.is_nullable |= !none.is_empty();
                if kinds.len() > 1 {
                    self.values = Values::default();
                }
            }
            _ => {
                let name = facts.last_name(annotation).unwrap_or_default();
                self.is_from_client |= among(PLAIN_TYPES, name);
                self.values.kind = KINDS.into_iter().find(|it| it.eq_ignore_ascii_case(name));
                self.source = self.source.or(match name {
                    "list" | "dict" => Some("Body"),
                    "UploadFile" => Some("File"),
                    _ => None,
                });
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
            self.is_embedded |= is_given_as(facts, arguments, "embed", "True");
            self.source = Some(name).filter(|it| *it != "Field").or(self.source);
            let call = ExprRef::new(graph, file, expr);
            let bounds = LOWER_BOUNDS.into_iter().chain(UPPER_BOUNDS);
            self.values
                .bounds
                .extend(bounds.filter_map(|it| Some((it, call.keyword(it)?.number()))));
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
