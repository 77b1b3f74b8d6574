//! An expression with the file that it is in, for reading declarations: fields, options, operations.

use crate::python::expressions::{called_name, has_spread, positional, value_under};
use crate::python::{Expr, ExprId, Facts, Item};
use crate::semantic::{ClassId, FileId, Graph, Key, Sym, Target, origin};

#[derive(Clone, Copy)]
pub struct ExprRef<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub file: FileId,
    pub id: ExprId,
}

impl<'g, 'a> ExprRef<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, file: FileId, id: ExprId) -> Self {
        Self { graph, file, id }
    }

    /// What is assigned to a variable.
    pub fn value_of(graph: &'g Graph<'a>, variable: Sym) -> Self {
        Self::new(graph, variable.file, graph.symbol(variable).value)
    }

    /// The value of a class's own or inherited attribute.
    pub fn member(graph: &'g Graph<'a>, class: ClassId, name: &str) -> Option<Self> {
        Some(Self::value_of(graph, graph.class_member(class, name)?))
    }

    /// Another expression of the same file.
    pub fn at(self, id: ExprId) -> Self {
        Self { id, ..self }
    }

    pub fn facts(self) -> &'a Facts {
        self.graph.facts(self.file)
    }

    pub fn expr(self) -> Expr {
        self.facts().expr(self.id)
    }

    /// `Enum` for both `sa.Enum` and `sa.Enum(...)`. Empty if it has no name.
    pub fn name(self) -> &'a str {
        called_name(self.facts(), self.id).unwrap_or_default()
    }

    /// What is no call stands for itself.
    pub fn callee(self) -> Self {
        self.at(self.facts().uncalled(self.id).0)
    }

    /// `a` in `a.b` and in `a.b()`.
    pub fn object(self) -> Option<Self> {
        let Expr::Attribute(object, _) = self.callee().expr() else { return None };
        Some(self.at(object))
    }

    /// The callee's dotted name in its own distribution. Empty if it has none.
    pub fn origin(self) -> String {
        origin::origin(self.graph, self.file, self.callee().id).unwrap_or_default()
    }

    pub fn arguments(self) -> &'a [Item] {
        self.facts().uncalled(self.id).1
    }

    pub fn argument(self, position: usize, keyword: &str) -> Option<Self> {
        Some(self.at(self.facts().argument(self.arguments(), position, keyword)?))
    }

    pub fn keyword(self, keyword: &str) -> Option<Self> {
        Some(self.at(self.facts().keyword(self.arguments(), keyword)?))
    }

    pub fn positional(self) -> impl Iterator<Item = Self> {
        positional(self.facts(), self.arguments()).map(move |it| self.at(it))
    }

    pub fn has_spread(self) -> bool {
        has_spread(self.facts(), self.arguments())
    }

    /// The arguments, read as one command line.
    pub fn words(self) -> Vec<String> {
        self.arguments()
            .iter()
            .flat_map(|it| self.graph.command_words(self.file, it.value))
            .collect()
    }

    /// The value under a key of a dictionary.
    pub fn get(self, key: &str) -> Option<Self> {
        Some(self.at(value_under(self.facts(), self.expr(), key)?))
    }

    pub fn constant(self) -> Self {
        let (file, id) = origin::constant(self.graph, self.file, self.id);
        Self { file, id, ..self }
    }

    pub fn elements(self) -> Vec<Self> {
        let elements = origin::elements(self.graph, self.file, self.id);
        elements.into_iter().map(|(file, id)| Self { file, id, ..self }).collect()
    }

    pub fn class(self) -> Option<ClassId> {
        origin::class_named(self.graph, self.file, self.id)
    }

    pub fn text(self) -> Option<&'a str> {
        origin::text(self.graph, self.file, self.id)
    }

    pub fn texts(self) -> Option<Vec<&'a str>> {
        origin::texts(self.graph, self.file, self.id)
    }

    pub fn literal(self) -> Option<&'a str> {
        origin::literal(self.graph, self.file, self.id)
    }

    /// `True` or `False`.
    pub fn flag(self) -> Option<&'a str> {
        self.literal().filter(|it| matches!(*it, "True" | "False"))
    }

    pub fn number(self) -> Option<f64> {
        self.literal()?.replace('_', "").parse().ok()
    }

    /// One text for the ways to write a value: constants are put in, a tuple is a list, a name has no
    /// module, and keywords are sorted. Absent if a part of it is computed.
    pub fn spelled(self) -> Option<String> {
        const DEEPEST: u8 = 5;
        self.spelled_within(DEEPEST)
    }

    fn spelled_within(self, depth: u8) -> Option<String> {
        let target = |it: Self| it.graph.resolve(it.file, it.id);
        // A member of an enum is not what is assigned to it.
        if matches!(target(self), Target::Symbol(it) if self.graph.class_of(it).is_some()) {
            return None;
        }
        let (it, less) = (self.constant(), depth.checked_sub(1)?);
        let (facts, inner) = (it.facts(), |id| it.at(id).spelled_within(less));
        let item = |item: &Item| match (facts.name(item.keyword), facts.expr(item.value)) {
            // Migrations write `Q(rent__gt=0)` as `Q(("rent__gt", 0))`.
            ("", Expr::Sequence(pair)) if it.name() == "Q" => {
                let [key, value] = facts.items(pair) else { return None };
                Some(format!("{}={}", inner(key.value)?, inner(value.value)?))
            }
            ("", _) => inner(item.value),
            (keyword, _) => Some(format!("{keyword}={}", inner(item.value)?)),
        };
        match it.expr() {
            Expr::Str(text) => Some(Vec::from_iter(facts.name(text).split_whitespace()).join(" ")),
            Expr::Literal(_) => it.literal().map(str::to_owned),
            Expr::Sequence(items) | Expr::Call(_, items) => {
                let mut parts = facts.items(items).iter().map(item).collect::<Option<Vec<_>>>()?;
                parts.sort_by_key(|it| it.contains('=').then(|| it.clone()));
                Some(format!("{}({})", it.name(), parts.join(", ")))
            }
            _ if target(it) == Target::Outside && !it.origin().contains("settings.") => {
                Some(it.name().to_owned())
            }
            _ => None,
        }
    }

    pub fn keys(self) -> Vec<Key> {
        self.graph.strings(self.file).keys(self.id)
    }

    /// The string that it is sure to be, or else an unknown key.
    pub fn key(self) -> Key {
        <[Key; 1]>::try_from(self.keys()).map_or_else(|_| Key::unknown(), |[only]| only)
    }
}
