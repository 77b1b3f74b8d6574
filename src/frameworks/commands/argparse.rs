//! The subcommands of argparse programs, and what handles each.

use rustc_hash::FxHashMap;

use super::{DEEPEST, Subcommand, Words};
use crate::frameworks::Site;
use crate::frameworks::bases::among;
use crate::python::expressions::{called_name, method_calls, pairs_of, parameter_name};
use crate::python::{Expr, ExprId, Facts, Item, Parameter, Traits, Use};
use crate::semantic::origin::{definition_named, elements, text};
use crate::semantic::{ClassId, FileId, Graph, KnownCall, Sym, Target, Value};

pub struct Argparse<'g, 'a> {
    graph: &'g Graph<'a>,
    /// A call of each function that adds subcommands to the parser that it is given.
    calls: FxHashMap<Sym, KnownCall<'a>>,
}

impl<'g, 'a> Argparse<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, files: &[FileId]) -> Self {
        let adders = files.iter().flat_map(|file| {
            method_calls(graph.facts(*file), "add_parser").map(|(site, ..)| file.sym(site.owner))
        });
        let calls = graph.calls_of(&adders.collect()).into_iter();
        let calls = calls.map(|call| (call.function, call)).collect();
        Self { graph, calls }
    }

    pub fn subcommands(&self, file: FileId, source: &dyn Fn() -> String) -> Vec<Subcommand> {
        let facts = self.graph.facts(file);
        let mut bound: FxHashMap<ExprId, Vec<Sym>> = FxHashMap::default();
        for (site, parser, _) in method_calls(facts, "set_defaults") {
            // What the arguments use, lambdas included, is recorded just before the call.
            let at = facts.uses.element_offset(site).unwrap_or_default();
            let inside = facts.uses[..at]
                .iter()
                .rev()
                .take_while(|it| it.owner == site.owner && it.line >= site.line);
            bound.entry(parser).or_default().extend(inside.filter_map(|it| self.handler(file, it)));
        }
        let mut code = None;
        let subcommand = |(site, _, arguments): (&Use, ExprId, &[Item])| {
            let name = facts.string(facts.argument(arguments, 0, "name")?)?;
            let handlers = bound
                .get(&site.expr)
                .cloned()
                .unwrap_or_else(|| self.dispatched(file, name, code.get_or_insert_with(source)));
            let words = self.words(file, site.expr, DEEPEST);
            Some(Subcommand::new(words, file.sym(site.owner), site.line, handlers))
        };
        method_calls(facts, "add_parser").filter_map(subcommand).collect()
    }

    /// The subcommands that are objects.
    ///
    /// ```python
    /// subparsers.add_parser(self.name).set_defaults(command=self)
    /// parser.parse_args(argv).command.handle()
    /// ```
    pub fn objects(&self, files: &[FileId]) -> Vec<Subcommand> {
        let graph = self.graph;
        // By the option that holds them. `None` stands for one that is not known.
        let mut objects: FxHashMap<&str, Vec<Option<Vec<_>>>> = FxHashMap::default();
        for (file, facts) in files.iter().map(|file| (*file, graph.facts(*file))) {
            for (_, parser, arguments) in method_calls(facts, "set_defaults") {
                for it in arguments {
                    let named = self.named_objects(file, parser, it.value);
                    objects.entry(facts.name(it.keyword)).or_default().push(named);
                }
            }
        }
        objects.retain(|option, all| {
            let mut stores = files
                .iter()
                .map(|it| graph.facts(*it))
                .flat_map(|facts| facts.stores.iter().filter_map(|it| option_in(facts, it.target)));
            all.iter().all(Option::is_some) && !stores.any(|it| it == *option)
        });
        let mut found = Vec::new();
        for &file in files.iter().filter(|_| !objects.is_empty()) {
            let facts = graph.facts(file);
            for (site, callee, _) in facts.calls() {
                let Expr::Attribute(object, method) = facts.expr(callee) else { continue };
                let Some(all) = option_in(facts, object).and_then(|it| objects.get(it)) else {
                    continue;
                };
                for (words, class) in all.iter().flatten().flatten().cloned() {
                    let handlers = Vec::from_iter(graph.class_member(class, facts.name(method)));
                    found.push(Subcommand {
                        mounted_by: graph.class(class).sym,
                        dispatch: Some((
                            Site::of_use(graph, file, site),
                            facts.name(method).to_owned(),
                        )),
                        ..Subcommand::new(words, file.sym(site.owner), site.line, handlers)
                    });
                }
            }
        }
        found
    }

    /// The classes that `object` may have, each with the words of `parser` for it.
    fn named_objects(
        &self,
        file: FileId,
        parser: ExprId,
        object: ExprId,
    ) -> Option<Vec<(Words, ClassId)>> {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        (called_name(facts, parser)? == "add_parser").then_some(())?;
        let attribute = match facts.expr(facts.argument(facts.uncalled(parser).1, 0, "name")?) {
            Expr::Str(_) => None,
            Expr::Attribute(of, name) if of == object => Some(facts.name(name)),
            _ => return None,
        };
        let given = match facts.expr(object) {
            Expr::Element(list) => elements(graph, file, list),
            _ => vec![(file, object)],
        };
        let mut found = Vec::new();
        for (within, given) in given {
            let Value::Instance { class, exact } = graph.value(within, given) else { return None };
            let subclasses = graph.descendants(class, usize::MAX)?.into_iter().filter(|_| !exact);
            for class in subclasses.chain([class]) {
                let mut words = self.words(file, parser, DEEPEST);
                if let Some(attribute) = attribute {
                    (!graph.has_field(class, attribute)).then_some(())?;
                    // A base that only its subclasses complete has no name.
                    let Some(member) = graph.class_member(class, attribute) else { continue };
                    let (symbol, facts) = (graph.symbol(member), graph.facts(member.file));
                    let is_unset = symbol.traits.contains(Traits::TYPE_ONLY)
                        || facts.is_literal(symbol.value, "None");
                    match if is_unset { "" } else { text(graph, member.file, symbol.value)? } {
                        "" => continue,
                        name => words.last_mut()?.insert(0, name.to_owned()),
                    }
                }
                found.push((words, class));
            }
        }
        Some(found)
    }

    /// The names that lead to `parser`, which is a chain of `add_parser` and `add_subparsers`.
    fn words(&self, file: FileId, parser: ExprId, fuel: usize) -> Words {
        let facts = self.graph.facts(file);
        let Some(less) = fuel.checked_sub(1) else { return Vec::new() };
        match facts.expr(facts.through_constant(parser)) {
            Expr::Call(callee, arguments)
                if let Expr::Attribute(parent, method) = facts.expr(callee) =>
            {
                let mut words = self.words(file, parent, less);
                if facts.name(method) == "add_parser" {
                    let arguments = facts.items(arguments);
                    let names =
                        [facts.argument(arguments, 0, "name"), facts.keyword(arguments, "aliases")];
                    let spellings = names.into_iter().flatten().flat_map(|it| facts.strings(it));
                    words.push(spellings.map(str::to_owned).collect());
                }
                words
            }
            Expr::Parameter(id) => {
                let passed = self.passed(file, &facts.parameters[id.index()]);
                passed.map_or_else(Vec::new, |(caller, it)| self.words(caller, it, less))
            }
            _ => Vec::new(),
        }
    }

    /// What a caller gives for the parameter, with the caller's file.
    fn passed(&self, file: FileId, parameter: &Parameter) -> Option<(FileId, ExprId)> {
        let call = self.calls.get(&file.sym(parameter.function))?;
        Some((call.file, call.argument(self.graph, self.graph.facts(file).name(parameter.name))?))
    }

    /// The handlers in `{"name": handler}`, or under `if command == "name":` or `case "name":`.
    fn dispatched(&self, file: FileId, name: &str, text: &str) -> Vec<Sym> {
        let facts = self.graph.facts(file);
        let mut handlers: Vec<Sym> =
            rows(facts, name).filter_map(|it| definition_named(self.graph, file, it)).collect();

        let tests = ["== \"", "== '", "case \"", "case '"]
            .map(|start| format!("{start}{name}{}:", &start[start.len() - 1..]));
        let indent = |line: &str| line.len() - line.trim_start().len();
        let mut lines = (1..).zip(text.lines());
        if let Some((first, test)) =
            lines.find(|(_, line)| tests.iter().any(|test| line.contains(test)))
        {
            let block =
                lines.take_while(|(_, line)| line.trim().is_empty() || indent(line) > indent(test));
            let block = first..=first + block.count() as u32;
            let inside = facts.uses.iter().filter(|it| block.contains(&it.line));
            handlers.extend(inside.filter_map(|it| self.handler(file, it)));
        }
        handlers
    }

    fn handler(&self, file: FileId, site: &Use) -> Option<Sym> {
        let facts = self.graph.facts(file);
        let (callee, arguments) = facts.uncalled(site.expr);
        let named = definition_named(self.graph, file, callee)?;
        let key = arguments.first().and_then(|it| facts.string(it.value));
        Some(key.and_then(|key| self.loaded(named, key)).unwrap_or(named))
    }

    /// The function that `loader("key")` takes from a table of module strings beside it.
    fn loaded(&self, loader: Sym, key: &str) -> Option<Sym> {
        let facts = self.graph.facts(loader.file);
        rows(facts, key).find_map(|value| {
            let named = self.graph.named(loader.file, &facts.strings(value).join(":"))?;
            match (named.target, self.graph.named_in(named.file, std::iter::once(key)).target) {
                (Target::Symbol(handler), _) | (_, Target::Symbol(handler)) => Some(handler),
                _ => None,
            }
        })
    }
}

/// `command`, for `options.command`.
fn option_in(facts: &Facts, expr: ExprId) -> Option<&str> {
    let Expr::Attribute(options, option) = facts.expr(expr) else { return None };
    let source = match facts.expr(options) {
        Expr::Parameter(it) => parameter_name(facts, it),
        Expr::Element(pair) => called_name(facts, pair)?,
        _ => called_name(facts, options)?,
    };
    among("parse_*args args arguments options opts namespace", source).then(|| facts.name(option))
}

/// What the file's dictionaries hold under `key`.
fn rows<'a>(facts: &'a Facts, key: &'a str) -> impl Iterator<Item = ExprId> {
    let rows = facts.exprs.iter().flat_map(|expr| pairs_of(facts, *expr));
    rows.filter(move |(it, _)| facts.string(*it) == Some(key)).map(|(_, value)| value)
}
