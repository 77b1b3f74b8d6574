//! The subcommands of argparse programs, and what handles each.

use rustc_hash::FxHashMap;

use super::{DEEPEST, Subcommand};
use crate::frameworks::expressions::{method_calls, pairs_of};
use crate::frameworks::origin::definition_named;
use crate::graph::{FileId, Graph, KnownCall, Sym, Target};
use crate::python::{Expr, ExprId, Facts, Item, Parameter, Use};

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
        let mut text = None;
        let subcommand = |(site, _, arguments): (&Use, ExprId, &[Item])| {
            let name = facts.string(facts.argument(arguments, 0, "name")?)?;
            let handlers = bound
                .get(&site.expr)
                .cloned()
                .unwrap_or_else(|| self.dispatched(file, name, text.get_or_insert_with(source)));
            let words = self.words(file, site.expr, DEEPEST);
            let owner = file.sym(site.owner);
            Some(Subcommand {
                words,
                owner,
                line: site.line,
                handlers,
                mounted_by: owner,
                groups: Vec::new(),
            })
        };
        method_calls(facts, "add_parser").filter_map(subcommand).collect()
    }

    /// The names that lead to `parser`, which is a chain of `add_parser` and `add_subparsers`.
    fn words(&self, file: FileId, parser: ExprId, fuel: usize) -> Vec<Vec<String>> {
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

/// What the file's dictionaries hold under `key`.
fn rows<'a>(facts: &'a Facts, key: &'a str) -> impl Iterator<Item = ExprId> {
    let rows = facts.exprs.iter().flat_map(|expr| pairs_of(facts, *expr));
    rows.filter(move |(it, _)| facts.string(*it) == Some(key)).map(|(_, value)| value)
}
