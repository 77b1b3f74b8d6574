//! Management commands, and the code that runs them.

use rustc_hash::FxHashSet;

use crate::frameworks::commands::COMMAND;
use crate::frameworks::{Codebase, Effect, Entry, Key, Site, Speller, Tables};
use crate::graph::{FileId, Graph, Target, Value};
use crate::python::{Expr, ExprId, Facts, Item, Setting};

pub const PROGRAMS: [&str; 2] = ["manage.py", "django-admin"];
/// The function that runs one in the same process.
pub const CALLER: &str = "call_command";

/// The name that a file is run by, if it is a management command.
pub fn name_of<'a>(graph: &Graph<'a>, file: FileId) -> Option<&'a str> {
    let (folder, name) = graph.path(file).strip_suffix(".py")?.rsplit_once('/')?;
    (folder.rsplit('/').take(2).eq(["commands", "management"]) && !name.starts_with('_'))
        .then_some(name)
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let mut names = FxHashSet::default();
    for (file, name) in graph.file_ids().filter_map(|file| Some((file, name_of(graph, file)?))) {
        let class = graph.named_in(file, std::iter::once("Command"));
        let handler = if let Target::Symbol(sym) = class.target { Some(sym) } else { None };
        let site =
            Site::of_symbol(graph, handler.filter(|it| it.file == file).unwrap_or(file.module()));
        let effects = vec![Effect::Named(class), Effect::Event(super::SET_UP)];
        out.entries.push(Entry {
            handler,
            effects,
            ..Entry::new(COMMAND, key(&Key::of(name)), site)
        });
        names.insert(name);
    }
    if names.is_empty() {
        return;
    }
    // A test may hand the name to anything.
    codebase.scan(&codebase.test_files(), out, |file, out| {
        let facts = graph.facts(file);
        for site in facts.uses.iter().filter(|it| !it.setting.contains(Setting::COMPARED)) {
            if let Some(name) = facts.string(site.expr).filter(|it| names.contains(it)) {
                let site = Site::of_use(graph, file, site);
                out.invoke_tolerantly(COMMAND, key(&Key::of(name)), site);
            }
        }
    });
    let files = codebase.mentioning(&[CALLER, PROGRAMS[0], PROGRAMS[1]]);
    codebase.scan(&files, out, |file, out| {
        for (site, callee, arguments) in graph.facts(file).calls() {
            for name in run_by(graph, file, callee, arguments) {
                out.invoke_tolerantly(COMMAND, key(&name), Site::of_use(graph, file, site));
            }
        }
    });
}

fn key(name: &Key) -> Key {
    Key::of("manage.py ").then(name)
}

/// The names of the commands that a call may run.
fn run_by(graph: &Graph<'_>, file: FileId, callee: ExprId, arguments: &[Item]) -> Vec<Key> {
    let facts = graph.facts(file);
    if facts.last_name(callee) == Some(CALLER) {
        let name = facts.argument(arguments, 0, "command_name").unwrap_or_default();
        return match graph.value(file, name) {
            // An instance that is given in place of a name is followed like any other.
            Value::Instance { .. } => Vec::new(),
            _ => Speller::new(graph, file).keys(name),
        };
    }
    let mut words = Vec::new();
    arguments.iter().for_each(|it| words_in(facts, it.value, &mut words));
    let is_program =
        |word: &Option<&str>| word.is_some_and(|it| PROGRAMS.iter().any(|end| it.ends_with(end)));
    let after = words.iter().position(is_program).and_then(|at| words.get(at + 1));
    Vec::from_iter(after.map(|word| word.map_or_else(Key::unknown, Key::of)))
}

/// The words of a command line, however it is put together. What is computed is `None`.
fn words_in<'a>(facts: &'a Facts, expr: ExprId, words: &mut Vec<Option<&'a str>>) {
    match facts.expr(expr) {
        Expr::Sequence(items) | Expr::Join(items) => {
            facts.items(items).iter().for_each(|it| words_in(facts, it.value, words));
        }
        Expr::Spread(inner) | Expr::Attribute(inner, _) => words_in(facts, inner, words),
        Expr::Call(callee, arguments)
            if matches!(facts.last_name(callee), Some("split" | "str" | "joinpath")) =>
        {
            words_in(facts, callee, words);
            facts.items(arguments).iter().for_each(|it| words_in(facts, it.value, words));
        }
        _ => match facts.string(expr) {
            Some(text) => words.extend(text.split_whitespace().map(Some)),
            None => words.push(None),
        },
    }
}
