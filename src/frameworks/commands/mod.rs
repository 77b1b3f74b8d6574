//! The subcommands that programs declare, and the code that runs one in its own process.
//!
//! A program is taken to have the subcommands of its top-level package.

mod argparse;
mod click;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::argparse::Argparse;
use super::{Codebase, Effect, Entry, Kind, Program, Site, Tables};
use crate::command_line::COMPUTED;
use crate::python::expressions::object_of;
use crate::python::{self, Role, SymbolKind};
use crate::semantic::origin::symbol_named;
use crate::semantic::{FileId, Graph, Key, Sym, Target};

/// Its keys are the name of a program and the words after it.
pub const COMMAND: Kind = Kind { noun: "command", must_exist: false };

const PACKAGES: [&str; 6] = ["argparse", "click", "typer", "rich_click", "asyncclick", "cloup"];
/// How many calls may lie between a program's `main` and the code that declares a subcommand.
const MOST_CALLERS: usize = 3;

/// Deeper nesting than this is a circle.
const DEEPEST: usize = 8;

/// What is typed after the program's name, with the spellings of each word.
type Words = Vec<Vec<String>>;

pub struct Subcommand {
    words: Words,
    /// The code that declares it.
    pub owner: Sym,
    pub line: u32,
    pub handlers: Vec<Sym>,
    /// The code that gives the handlers to the program.
    mounted_by: Sym,
    /// The groups above it, and the code that joins them.
    groups: Vec<Sym>,
    /// The call that runs the handler as a method of the chosen object, and that method's name.
    dispatch: Option<(Site, String)>,
}

impl Subcommand {
    fn new(words: Words, owner: Sym, line: u32, handlers: Vec<Sym>) -> Self {
        Self { words, owner, line, handlers, mounted_by: owner, groups: Vec::new(), dispatch: None }
    }

    /// `shop orders refund`, with the first spelling of each word.
    fn typed(&self, program: &str) -> String {
        let words = self.words.iter().filter_map(|spellings| spellings.first());
        words.fold(program.to_owned(), |line, word| line + " " + word)
    }

    fn key(&self, package: &str) -> Key {
        Key::of(&format!("{} ", self.typed(package)))
    }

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
    let parsers: Vec<FileId> =
        files.par_iter().copied().filter(|it| graph.facts(*it).may_mention("add_parser")).collect();
    let argparse = Argparse::new(graph, &parsers);
    let of_file = |file: &FileId| argparse.subcommands(*file, &|| python::text(bytes_of(*file)));
    let mut found: Vec<_> = parsers.iter().flat_map(of_file).collect();
    found.extend(argparse.objects(if parsers.is_empty() { &[] } else { files }));
    found.extend(click::subcommands(graph, files));
    found
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    if !codebase.uses(&PACKAGES) {
        return;
    }
    let graph = codebase.graph;
    let files = codebase.files_where(|it| !graph.file(it).is_test_code);
    let mut by_package: BTreeMap<&str, Vec<Subcommand>> = BTreeMap::new();
    for it in
        declared_in(graph, &files, |file| codebase.bytes(graph.path(file)).unwrap_or_default())
    {
        by_package.entry(top_package(graph, it.owner.file)).or_default().push(it);
    }
    for (package, subcommands) in &by_package {
        add_program(codebase, package, subcommands, out);
    }
}

pub fn top_package<'a>(graph: &'a Graph<'_>, file: FileId) -> &'a str {
    graph.module_name(file).split('.').next().unwrap_or_default()
}

fn add_program(
    codebase: &Codebase<'_, '_>,
    package: &str,
    subcommands: &[Subcommand],
    out: &mut Tables,
) {
    let graph = codebase.graph;
    let parts = parts_of(graph, subcommands);
    for subcommand in subcommands {
        let mut site = Site::of_symbol(graph, subcommand.mounted_by);
        if subcommand.mounted_by == subcommand.owner {
            site.at.line = subcommand.line;
        }
        if codebase.uses(&["typer"]) {
            add_built_with(graph, subcommand, out);
        }
        let is_group = subcommand.handlers.iter().any(|it| parts.contains(it));
        out.entries.push(Entry {
            name: own_script(graph, subcommand).unwrap_or_else(|| {
                subcommand.typed(script_of(graph, subcommand, &parts).unwrap_or(package))
            }),
            handler: subcommand.handlers.first().copied(),
            effects: subcommand.handlers.iter().copied().map(Effect::Value).collect(),
            is_exclusive: !is_group
                && (!subcommand.groups.is_empty() || parts.contains(&subcommand.owner)),
            ..Entry::new(COMMAND, subcommand.key(package), site).once_imported()
        });
    }
    add_invocations(codebase, package, subcommands, parts, out);
}

/// A script that runs its handler with no further word.
fn own_script(graph: &Graph<'_>, subcommand: &Subcommand) -> Option<String> {
    let handler = Target::Symbol(*subcommand.handlers.first()?);
    let mut scripts = graph.project.scripts();
    scripts
        .find(|it| graph.entry_target(it).is_some_and(|it| it.target == handler))
        .map(|it| it.name.clone())
}

/// The script that starts one of its groups, or else the only one that may lead to it.
fn script_of<'g>(
    graph: &'g Graph<'_>,
    subcommand: &Subcommand,
    parts: &FxHashSet<Sym>,
) -> Option<&'g str> {
    let scripts = graph.project.scripts().filter_map(|it| match graph.entry_target(it)?.target {
        Target::Symbol(sym) => Some((sym, it.name.as_str())),
        _ => None,
    });
    let top = subcommand.groups.iter().map(|it| it.file).chain([subcommand.owner.file]);
    let mut own = scripts
        .clone()
        .filter(|it| top_package(graph, it.0.file) == top_package(graph, subcommand.owner.file));
    let first = own.next().filter(|first| own.all(|it| it.0 == first.0));
    let found = (scripts.clone().find(|it| subcommand.groups.contains(&it.0)))
        .or_else(|| scripts.clone().find(|it| top.clone().any(|file| file == it.0.file)))
        .or_else(|| {
            scripts.clone().find(|it| subcommand.groups.is_empty() && parts.contains(&it.0))
        });
    found.or(first).map(|it| it.1)
}

/// Typer builds every command on each run, so a parameter that it refuses breaks them all.
fn add_built_with(graph: &Graph<'_>, subcommand: &Subcommand, out: &mut Tables) {
    let (command, facts) = (subcommand.owner, graph.facts(subcommand.owner.file));
    let is_variable = |it: &Sym| graph.symbol(*it).kind == SymbolKind::Variable;
    for application in subcommand.groups.iter().copied().filter(is_variable) {
        out.built_with.push((command, application));
        // `Hours = Annotated[int, Option()]` is a part of the signature.
        let annotations = facts.parameters_of(command.id).iter().map(|it| it.annotation);
        let aliases = annotations.filter_map(|it| symbol_named(graph, command.file, it));
        out.built_with.extend(aliases.filter(is_variable).map(|alias| (alias, application)));
    }
}

/// Adds what tests ask of the program that is made of `parts`, and then the program.
fn add_invocations(
    codebase: &Codebase<'_, '_>,
    package: &str,
    subcommands: &[Subcommand],
    parts: FxHashSet<Sym>,
    out: &mut Tables,
) {
    let graph = codebase.graph;
    let any = Key::starting(&format!("{package} "));
    let names: Vec<&str> =
        parts.iter().map(|it| graph.name(*it)).filter(|it| !it.is_empty()).collect();
    let mut understood = FxHashSet::default();
    for file in codebase.mentioning(&names).into_iter().filter(|it| graph.file(*it).is_test_code) {
        let facts = graph.facts(file);
        // By owner: how many of its uses of the program are no invocation.
        let mut others: FxHashMap<Sym, i32> = FxHashMap::default();
        for site in facts.uses.iter().filter(|site| site.role != Role::Annotation) {
            let (callee, arguments) = facts.uncalled(site.expr);
            let is_program =
                |expr| symbol_named(graph, file, expr).is_some_and(|it| parts.contains(&it));
            let line = match (facts.last_name(callee), arguments) {
                (Some("invoke"), [program, rest @ ..]) if is_program(program.value) => {
                    *others.entry(file.sym(site.owner)).or_default() -= 1;
                    facts.argument(rest, 0, "args").unwrap_or_default()
                }
                (_, [only]) if is_program(callee) => only.value,
                _ => {
                    if is_program(callee) || is_program(object_of(facts, callee)) {
                        *others.entry(file.sym(site.owner)).or_default() += 1;
                    }
                    continue;
                }
            };
            others.entry(file.sym(site.owner)).or_default();
            let chosen = chosen_by(&graph.command_words(file, line), subcommands);
            let keys = chosen.iter().map(|it| it.key(package));
            for key in keys.chain(chosen.is_empty().then(|| any.clone())) {
                out.invoke(COMMAND, key, Site::of_use(graph, file, site));
            }
        }
        understood
            .extend(others.into_iter().filter(|(_, count)| *count == 0).map(|(owner, _)| owner));
    }
    let dispatches = subcommands.iter().filter_map(|it| it.dispatch.clone()).collect();
    out.programs.push(Program { kind: COMMAND, key: any, parts, understood, dispatches });
}

/// The groups, or the functions that make the parser and those that call them.
fn parts_of(graph: &Graph<'_>, subcommands: &[Subcommand]) -> FxHashSet<Sym> {
    let parsers = subcommands.iter().filter(|it| it.groups.is_empty() && !it.handlers.is_empty());
    let is_function = |sym: &Sym| {
        graph.symbol(*sym).kind == SymbolKind::Function && !graph.file(sym.file).is_test_code
    };
    let mut newest: FxHashSet<Sym> = parsers.map(|it| it.owner).filter(is_function).collect();
    let mut parts = newest.clone();
    for _ in 0..MOST_CALLERS {
        let callers = graph.calls_of(&newest).into_iter().map(|it| it.file.sym(it.site.owner));
        newest = callers.filter(is_function).filter(|it| parts.insert(*it)).collect();
    }
    parts.extend(subcommands.iter().flat_map(|it| &it.groups));
    parts
}

/// The subcommands whose last word is given. Empty if it may be any.
fn chosen_by<'s>(words: &[String], subcommands: &'s [Subcommand]) -> Vec<&'s Subcommand> {
    let is_group = |it: &Subcommand| {
        subcommands
            .iter()
            .any(|other| other.words.len() > it.words.len() && other.words.starts_with(&it.words))
    };
    let all: Vec<&str> = words.iter().map(String::as_str).collect();
    let known = &all[..all.iter().take_while(|it| !it.contains(COMPUTED)).count()];
    let is_named_in = |it: &Subcommand, words: &[&str]| {
        it.words
            .last()
            .is_none_or(|spellings| spellings.iter().any(|word| words.contains(&word.as_str())))
    };
    // A computed word counts as a value if it follows an option or a whole command.
    let is_value = known.last().is_some_and(|word| word.starts_with('-'))
        || subcommands.iter().any(|it| is_named_in(it, known) && !is_group(it));
    let chosen: Vec<_> = subcommands.iter().filter(|it| is_named_in(it, &all)).collect();
    let is_decided =
        (is_value || known.len() == words.len()) && !chosen.iter().all(|it| is_group(it));
    if is_decided { chosen } else { Vec::new() }
}
