//! The one evaluator of strings: the texts that an expression may be.

use std::sync::LazyLock;

use regex::Regex;

use super::callable::argument_for;
use super::{ClassId, FileId, Graph, Hole, Key, Sym, Target, Value};
use crate::python::expressions::{has_spread, parameter_name};
use crate::python::{Expr, ExprId, Facts, Item, ParameterId, ParameterKind, SymbolKind, Traits};

/// More alternatives than this are as good as unknown.
const MOST_KEYS: usize = 256;
const MOST_SUBCLASSES: usize = 64;
/// How many constants, attributes and helpers are looked into, one inside the other.
const MOST_STEPS: u8 = 6;

/// What a call of a framework's own function spells, such as one that reverses a URL.
pub type Builtin<'s> =
    dyn Fn(&StringEvaluator<'_, '_>, ExprId, &[Item]) -> Option<Vec<Key>> + Sync + 's;

/// Reads the expressions of one file.
#[derive(Clone, Copy)]
pub struct StringEvaluator<'s, 'a> {
    pub graph: &'s Graph<'a>,
    pub file: FileId,
    builtin: Option<&'s Builtin<'s>>,
    /// The call that the function around the expression was entered by.
    caller: Option<&'s Caller<'s, 'a>>,
    steps: u8,
    /// Whether to trust what other code could change: an attribute, a named list, a call's result.
    is_optimistic: bool,
}

impl<'a> Graph<'a> {
    /// Reads the strings of `file`, through attributes and helpers too.
    pub fn strings(&self, file: FileId) -> StringEvaluator<'_, 'a> {
        StringEvaluator {
            graph: self,
            file,
            builtin: None,
            caller: None,
            steps: MOST_STEPS,
            is_optimistic: true,
        }
    }

    /// The strings that `expr` may be, from literals and constants alone. There is at least one.
    pub fn patterns(&self, file: FileId, expr: ExprId) -> Vec<Key> {
        StringEvaluator { is_optimistic: false, ..self.strings(file) }.keys(expr)
    }
}

pub struct Caller<'s, 'a> {
    /// Of the file that has the call.
    pub evaluator: StringEvaluator<'s, 'a>,
    pub function: Sym,
    pub arguments: &'s [Item],
}

impl<'s, 'a> StringEvaluator<'s, 'a> {
    pub fn knowing(self, builtin: &'s Builtin<'s>) -> Self {
        Self { builtin: Some(builtin), ..self }
    }

    /// Reads the body of the function that `caller` calls, with its arguments filled in.
    pub fn inside(caller: &'s Caller<'s, 'a>) -> Self {
        Self { file: caller.function.file, caller: Some(caller), ..caller.evaluator }
    }

    pub fn facts(&self) -> &'a Facts {
        self.graph.facts(self.file)
    }

    /// There is always at least one.
    pub fn keys(&self, expr: ExprId) -> Vec<Key> {
        let mut keys = self.known(expr);
        keys.sort_unstable();
        keys.dedup();
        if !(1..=MOST_KEYS).contains(&keys.len()) {
            return vec![Key::unknown()];
        }
        keys
    }

    /// The keys that a variable may hold.
    pub fn keys_in(graph: &'s Graph<'a>, variable: Sym) -> Vec<Key> {
        graph.strings(variable.file).keys(graph.symbol(variable).value)
    }

    /// The one text that `expr` is sure to be.
    pub fn literal(&self, expr: ExprId) -> Option<String> {
        match &self.keys(expr)[..] {
            [only] => only.literal().map(str::to_owned),
            _ => None,
        }
    }

    /// Each way to put the parts end to end.
    pub fn joined(parts: impl IntoIterator<Item = Vec<Key>>) -> Vec<Key> {
        parts.into_iter().fold(vec![Key::default()], |starts, mut ends| {
            if starts.len() * ends.len() > MOST_KEYS {
                ends = vec![Key::unknown()];
            }
            starts.iter().flat_map(|start| ends.iter().map(|end| start.then(end))).collect()
        })
    }

    fn known(&self, expr: ExprId) -> Vec<Key> {
        let (graph, facts) = (self.graph, self.facts());
        match facts.expr(expr) {
            Expr::Str(text) => vec![Key::of(facts.name(text))],
            Expr::Literal(text) if facts.name(text).parse::<u64>().is_ok() => {
                vec![Key::of(facts.name(text))]
            }
            Expr::Either(a, b) => {
                let given = [a, b].into_iter().filter(|it| !facts.is_literal(*it, "None"));
                given.flat_map(|it| self.keys(it)).collect()
            }
            Expr::Join(parts) => {
                Self::joined(facts.items(parts).iter().map(|part| self.part(part.value)))
            }
            Expr::Element(list) => self.elements(list),
            Expr::Parameter(parameter) => self.passed(parameter),
            Expr::Call(callee, arguments) if self.is_optimistic => {
                self.result(callee, facts.items(arguments))
            }
            Expr::Free(name) if facts.name(name) == "__name__" => {
                vec![Key::of(graph.module_name(self.file))]
            }
            Expr::Free(name) if facts.name(name) == "__package__" => {
                vec![Key::of(graph.package_name(self.file))]
            }
            Expr::Attribute(object, name)
                if facts.name(name) == "__name__"
                    && let Target::Module(module) = graph.resolve(self.file, object) =>
            {
                Vec::from_iter(graph.file_of(module).map(|it| Key::of(graph.module_name(it))))
            }
            Expr::Attribute(object, name)
                if self.is_optimistic
                    && let Value::Class { class, exact } | Value::Instance { class, exact } =
                        graph.value(self.file, object) =>
            {
                self.attribute(class, exact, facts.name(name))
            }
            _ => match graph.resolve(self.file, expr) {
                Target::Symbol(sym) if graph.symbol(sym).kind == SymbolKind::Variable => {
                    self.further(sym.file, graph.symbol(sym).value)
                }
                _ => Vec::new(),
            },
        }
    }

    /// A part of a longer string. What is called an id is taken to have no slash in it.
    fn part(&self, expr: ExprId) -> Vec<Key> {
        let keys = self.keys(expr);
        if self.is_optimistic && keys.iter().any(Key::is_unknown) && names_an_id(self.facts(), expr)
        {
            return vec![Key::hole(Hole::Segment)];
        }
        keys
    }

    fn further(&self, file: FileId, expr: ExprId) -> Vec<Key> {
        match self.steps.checked_sub(1) {
            Some(steps) => Self { file, steps, caller: None, ..*self }.keys(expr),
            None => vec![Key::unknown()],
        }
    }

    fn elements(&self, list: ExprId) -> Vec<Key> {
        let facts = self.facts();
        match facts.expr(if self.is_optimistic { facts.through_constant(list) } else { list }) {
            Expr::Sequence(items) => {
                facts.items(items).iter().flat_map(|it| self.further(self.file, it.value)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn passed(&self, id: ParameterId) -> Vec<Key> {
        let facts = self.facts();
        let parameter = &facts.parameters[id.index()];
        let function = self.file.sym(parameter.function);
        let Some(caller) = self.caller.filter(|it| it.function == function) else {
            return Vec::new();
        };
        let calling = caller.evaluator.facts();
        if has_spread(calling, caller.arguments)
            || matches!(parameter.kind, ParameterKind::Positionals | ParameterKind::Keywords)
        {
            return Vec::new();
        }
        let call = (calling, caller.arguments);
        match argument_for(self.graph, function, facts.name(parameter.name), call) {
            Some(argument) => caller.evaluator.keys(argument),
            None => parameter.default.map_or_else(Vec::new, |(it, _)| self.further(self.file, it)),
        }
    }

    /// Whatever the class, or a subclass that may stand for it, keeps under `name`.
    fn attribute(&self, class: ClassId, is_exact: bool, name: &str) -> Vec<Key> {
        let graph = self.graph;
        let subclasses =
            if is_exact { Some(Vec::new()) } else { graph.descendants(class, MOST_SUBCLASSES) };
        let Some(subclasses) = subclasses else { return Vec::new() };
        let mut values = Vec::new();
        for class in subclasses.into_iter().chain([class]) {
            values.extend(graph.field_values(class, name));
            values.extend(graph.class_member(class, name).map(|member| {
                let symbol = graph.symbol(member);
                let is_property = graph.facts(member.file).is_property(member.id);
                (member.file, if is_property { symbol.result } else { symbol.value })
            }));
        }
        values.sort_unstable();
        values.dedup();
        values.retain(|(file, value)| !graph.facts(*file).is_literal(*value, "None"));
        values.into_iter().flat_map(|(file, value)| self.further(file, value)).collect()
    }

    fn result(&self, callee: ExprId, arguments: &[Item]) -> Vec<Key> {
        let (graph, facts) = (self.graph, self.facts());
        if let Some(keys) = self.builtin.and_then(|builtin| builtin(self, callee, arguments)) {
            return keys;
        }
        match (facts.expr(callee), facts.last_name(callee), arguments) {
            (Expr::Free(_), Some("str"), [only]) => return self.keys(only.value),
            (Expr::Attribute(template, _), Some("format" | "__mod__"), _) => {
                let is_id = |item: &Item| names_an_id(facts, item.value);
                let hole = if arguments.iter().all(is_id) { Hole::Segment } else { Hole::Unknown };
                return self.keys(template).iter().map(|it| with_fields_as(it, hole)).collect();
            }
            _ => {}
        }
        let (Value::Function(function), Some(steps)) =
            (graph.value(self.file, callee), self.steps.checked_sub(1))
        else {
            return Vec::new();
        };
        let overriders = graph.class_of(function).map(|it| graph.descendants(it, MOST_SUBCLASSES));
        let Some(overriders) = overriders.unwrap_or(Some(Vec::new())) else { return Vec::new() };
        let overrides =
            overriders.iter().filter_map(|it| graph.class_member(*it, graph.name(function)));
        let of = |function: Sym| {
            if graph.symbol(function).traits.intersects(Traits::GENERATOR | Traits::REBOUND) {
                return vec![Key::unknown()];
            }
            let caller =
                Caller { evaluator: StringEvaluator { steps, ..*self }, function, arguments };
            StringEvaluator::inside(&caller).keys(graph.symbol(function).result)
        };
        overrides.filter(|it| *it != function).chain([function]).flat_map(of).collect()
    }
}

/// `order.pk`, `row["id"]` or `str(user_id)`.
pub fn names_an_id(facts: &Facts, expr: ExprId) -> bool {
    const WORDS: [&str; 9] = ["id", "pk", "uuid", "uuid4", "code", "slug", "token", "key", "n"];
    let name = match facts.expr(expr) {
        Expr::Parameter(parameter) => Some(parameter_name(facts, parameter)),
        Expr::Index(_, key) => facts.string(key),
        Expr::Call(callee, arguments) => match (facts.last_name(callee), facts.items(arguments)) {
            (Some("str"), [only]) => return names_an_id(facts, only.value),
            (name, _) => name,
        },
        _ => facts.last_name(expr),
    };
    name.and_then(|name| name.rsplit('_').next()).is_some_and(|word| WORDS.contains(&word))
}

/// Turns the `{}` and `%s` of a template into holes.
fn with_fields_as(template: &Key, hole: Hole) -> Key {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{[^}]*\}|%(\(\w*\))?\d*[sdr]").expect("the pattern is valid")
    });
    Key::of(&FIELD.replace_all(template.raw(), hole.as_char().to_string()))
}
