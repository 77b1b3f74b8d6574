//! Management commands, and the code that runs them.

use rustc_hash::FxHashSet;

use crate::command_line::COMPUTED;
use crate::frameworks::commands::COMMAND;
use crate::frameworks::{Codebase, Effect, Entry, ExprRef, Site, Tables};
use crate::python::Setting;
use crate::semantic::{FileId, Graph, Key, Target, Value};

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
        let entry = Entry::new(COMMAND, key(&Key::of(name)), site);
        out.entries.push(Entry { handler, effects, ..entry });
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
        for (site, ..) in graph.facts(file).calls() {
            for name in run_by(ExprRef::new(graph, file, site.expr)) {
                out.invoke_tolerantly(COMMAND, key(&name), Site::of_use(graph, file, site));
            }
        }
    });
}

fn key(name: &Key) -> Key {
    Key::of("manage.py ").then(name)
}

/// The names of the commands that a call may run.
fn run_by(call: ExprRef<'_, '_>) -> Vec<Key> {
    if call.name() == CALLER {
        let name = call.argument(0, "command_name").unwrap_or(call);
        // An instance that is given in place of a name is followed like any other.
        let is_instance = matches!(call.graph.value(call.file, name.id), Value::Instance { .. });
        return if is_instance { Vec::new() } else { name.keys() };
    }
    let words = call.words();
    let runs = words.windows(2).filter(|pair| PROGRAMS.iter().any(|it| pair[0].ends_with(it)));
    runs.map(|pair| Key::of(&pair[1].replace(COMPUTED, Key::unknown().raw()))).collect()
}
