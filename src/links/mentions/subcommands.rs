//! The subcommands that argparse, click and typer programs declare, and what handles each.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{FileId, Graph, Sym, Target};
use crate::python::{self, Expr, ExprId, Facts, Item, SymbolKind, Use};

/// Deeper nesting than this is a circle.
const DEEPEST: usize = 8;

pub struct Subcommand {
    /// What is typed after the program's name, with the spellings of each word.
    words: Vec<Vec<String>>,
    /// The code that declares it.
    pub owner: Sym,
    pub line: u32,
    pub handlers: Vec<Sym>,
}

impl Subcommand {
    /// Whether `arguments` start with its words, options aside.
    pub fn matches(&self, arguments: &[&str]) -> bool {
        let mut words = self.words.iter().peekable();
        let mut may_be_value = false;
        for argument in arguments {
            let Some(spellings) = words.peek() else { break };
            if spellings.iter().any(|word| word == argument) {
                words.next();
            } else if !argument.starts_with('-') && !may_be_value {
                return false;
            }
            may_be_value = argument.starts_with('-') && !argument.contains('=');
        }
        words.next().is_none()
    }
}

/// `bytes_of` gives a file's source.
pub fn declared_in<'a>(
    graph: &Graph<'_>,
    files: &[FileId],
    bytes_of: impl Fn(FileId) -> &'a [u8],
) -> Vec<Subcommand> {
    let mentioning = |words: &[&str]| -> Vec<FileId> {
        let mentions =
            |file: &FileId| words.iter().any(|word| graph.facts(*file).may_mention(word));
        files.par_iter().copied().filter(mentions).collect()
    };
    let parsers = mentioning(&["add_parser"]);
    let mut found = Vec::new();
    if !parsers.is_empty() {
        let argparse = Argparse::new(graph, &parsers);
        found.extend(parsers.iter().flat_map(|file| argparse.subcommands(*file, bytes_of(*file))));
    }
    found.extend(decorated(graph, mentioning(&["command", "add_typer"])));
    found
}

struct Argparse<'g, 'a> {
    graph: &'g Graph<'a>,
    /// A call of each function that adds subcommands to the parser that it is given.
    calls: FxHashMap<Sym, (FileId, &'a [Item])>,
}

impl<'g, 'a> Argparse<'g, 'a> {
    fn new(graph: &'g Graph<'a>, files: &[FileId]) -> Self {
        let adders = files.iter().flat_map(|file| {
            method_calls(graph.facts(*file), "add_parser").map(|(site, ..)| file.sym(site.owner))
        });
        let calls = graph.calls_of(&adders.collect()).into_iter();
        let calls = calls.map(|call| (call.function, (call.file, call.arguments))).collect();
        Self { graph, calls }
    }

    fn subcommands(&self, file: FileId, bytes: &[u8]) -> Vec<Subcommand> {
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
            let handlers = bound.get(&site.expr).cloned().unwrap_or_else(|| {
                self.dispatched(file, name, text.get_or_insert_with(|| python::text(bytes)))
            });
            let words = self.words(file, site.expr, DEEPEST);
            Some(Subcommand { words, owner: file.sym(site.owner), line: site.line, handlers })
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
                    words.push(
                        names
                            .into_iter()
                            .flatten()
                            .flat_map(|it| facts.strings(it))
                            .map(str::to_owned)
                            .collect(),
                    );
                }
                words
            }
            Expr::Parameter(id) => {
                let parameter = &facts.parameters[id.index()];
                let position = facts
                    .parameters_of(parameter.function)
                    .iter()
                    .position(|it| it.name == parameter.name);
                let passed = self.calls.get(&file.sym(parameter.function)).and_then(
                    |(caller, arguments)| {
                        Some((
                            *caller,
                            self.graph.facts(*caller).argument(
                                arguments,
                                position?,
                                facts.name(parameter.name),
                            )?,
                        ))
                    },
                );
                passed
                    .map_or_else(Vec::new, |(caller, argument)| self.words(caller, argument, less))
            }
            _ => Vec::new(),
        }
    }

    /// The handlers in `{"name": handler}`, or under `if command == "name":` or `case "name":`.
    fn dispatched(&self, file: FileId, name: &str, text: &str) -> Vec<Sym> {
        let facts = self.graph.facts(file);
        let mut handlers: Vec<Sym> =
            rows(facts, name).filter_map(|it| function(self.graph, file, it)).collect();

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
            handlers.extend(
                facts
                    .uses
                    .iter()
                    .filter(|it| block.contains(&it.line))
                    .filter_map(|it| self.handler(file, it)),
            );
        }
        handlers
    }

    fn handler(&self, file: FileId, site: &Use) -> Option<Sym> {
        let facts = self.graph.facts(file);
        let (callee, arguments) = facts.uncalled(site.expr);
        let named = function(self.graph, file, callee)?;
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
    let tables = facts.exprs.iter().filter_map(|expr| {
        if let Expr::Dict(pairs) = expr { Some(facts.items(*pairs)) } else { None }
    });
    let rows = tables.flat_map(|pairs| pairs.chunks_exact(2));
    rows.filter(move |row| facts.string(row[0].value) == Some(key)).map(|row| row[1].value)
}

/// Where a command or a group hangs, and the spellings of its word, if it has one.
struct Mount {
    parent: Sym,
    spellings: Vec<String>,
}

/// click's and typer's commands.
fn decorated(graph: &Graph<'_>, files: Vec<FileId>) -> Vec<Subcommand> {
    let symbol = |file, expr| {
        if let Target::Symbol(sym) = graph.resolve(file, expr) { Some(sym) } else { None }
    };
    let mut mounts: FxHashMap<Sym, Mount> = FxHashMap::default();
    let mut commands = Vec::new();
    for file in files {
        let facts = graph.facts(file);
        for (id, decorator) in facts
            .symbol_ids()
            .flat_map(|id| facts.items(facts.symbol(id).decorators).iter().map(move |it| (id, it)))
        {
            let (callee, _) = facts.uncalled(decorator.value);
            if matches!(facts.last_name(callee), Some("command" | "group")) {
                commands.push(file.sym(id));
                if let Expr::Attribute(group, _) = facts.expr(callee)
                    && let Some(parent) = symbol(file, group)
                {
                    mounts.insert(
                        file.sym(id),
                        Mount { parent, spellings: own_spellings(graph, file.sym(id)) },
                    );
                }
            }
        }
        let methods =
            ["add_command", "add_typer"].into_iter().filter(|method| facts.may_mention(method));
        for (_, group, arguments) in methods.flat_map(|method| method_calls(facts, method)) {
            let child = arguments.first().and_then(|it| symbol(file, it.value));
            let (Some(parent), Some(child)) = (symbol(file, group), child) else { continue };
            let given = facts.argument(arguments, 1, "name").and_then(|it| facts.string(it));
            let spellings =
                given.map_or_else(|| own_spellings(graph, child), |name| vec![name.to_owned()]);
            mounts.insert(child, Mount { parent, spellings });
        }
    }
    commands.sort();
    commands.dedup();
    let parents: FxHashSet<Sym> = mounts.values().map(|mount| mount.parent).collect();
    let subcommand = |command: &Sym| {
        let chain = std::iter::successors(mounts.get(command), |mount| mounts.get(&mount.parent))
            .take(DEEPEST);
        let mut words: Vec<_> =
            chain.map(|mount| mount.spellings.clone()).filter(|it| !it.is_empty()).collect();
        words.reverse();
        // A typer application with one command runs it without its name.
        let parent = mounts.get(command)?.parent;
        if mounts.len() == 1
            && !parents.contains(command)
            && graph.symbol(parent).kind == SymbolKind::Variable
        {
            words.clear();
        }
        Some(Subcommand {
            words,
            owner: *command,
            line: graph.symbol(*command).line,
            handlers: vec![*command],
        })
    };
    commands.iter().filter_map(subcommand).collect()
}

/// The name in `@group.command("name")` or `Typer(name=...)`, or else the function's own.
fn own_spellings(graph: &Graph<'_>, sym: Sym) -> Vec<String> {
    let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
    let declaration =
        facts.decorators(sym.id).find(|(name, _)| matches!(*name, "command" | "group"));
    let arguments = declaration.map_or(facts.uncalled(symbol.value).1, |(_, arguments)| arguments);
    match facts.argument(arguments, 0, "name").and_then(|it| facts.string(it)) {
        Some(name) => vec![name.to_owned()],
        None if symbol.kind == SymbolKind::Function => {
            let name = graph.name(sym).to_lowercase().replace('_', "-");
            // Newer versions of click drop these endings.
            let short = ["-command", "-cmd", "-group", "-grp"]
                .iter()
                .find_map(|end| name.strip_suffix(end));
            short.map(str::to_owned).into_iter().chain([name]).collect()
        }
        None => Vec::new(),
    }
}

fn function(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Sym> {
    match graph.resolve(file, expr) {
        Target::Symbol(sym) if graph.symbol(sym).kind >= SymbolKind::Function => Some(sym),
        _ => None,
    }
}

/// Each call of a method with this name, with the object and the arguments.
fn method_calls<'a>(
    facts: &'a Facts,
    method: &'a str,
) -> impl Iterator<Item = (&'a Use, ExprId, &'a [Item])> {
    facts.calls().filter_map(move |(site, callee, arguments)| match facts.expr(callee) {
        Expr::Attribute(object, name) if facts.name(name) == method => {
            Some((site, object, arguments))
        }
        _ => None,
    })
}
