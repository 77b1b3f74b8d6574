//! The commands and groups of click and typer programs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{DEEPEST, Subcommand};
use crate::frameworks::decorators;
use crate::python::SymbolKind;
use crate::python::expressions::{method_calls, object_of};
use crate::semantic::origin::symbol_named;
use crate::semantic::{FileId, Graph, Sym};

/// Where a command or a group hangs, and the spellings of its word, if it has one.
struct CommandMount {
    parent: Sym,
    spellings: Vec<String>,
    /// The code that hangs it there.
    by: Sym,
}

pub fn subcommands(graph: &Graph<'_>, files: &[FileId]) -> Vec<Subcommand> {
    let group_of = |file, callee| {
        let group = Some(object_of(graph.facts(file), callee)).filter(|it| *it != callee);
        symbol_named(graph, file, group?)
    };
    let name_in = |file, arguments, position| {
        let facts = graph.facts(file);
        facts.string(facts.argument(arguments, position, "name")?)
    };
    let mut mounts: FxHashMap<Sym, CommandMount> = FxHashMap::default();
    // Each with the name that its decorator gives it.
    let mut commands = BTreeMap::new();
    let is_sure = |file, callee| group_of(file, callee).is_some();
    for it in decorators::find(graph, files, &["command", "group"], is_sure) {
        let (Some(command), Some(by)) = (it.function, it.site.owner) else { continue };
        let name = name_in(it.file, it.arguments, 0);
        commands.insert(command, name);
        if let Some(parent) = group_of(it.callee.0, it.callee.1) {
            let spellings = spellings(graph, command, name);
            mounts.insert(command, CommandMount { parent, spellings, by });
        }
    }
    for &file in files {
        let (facts, symbol) = (graph.facts(file), |expr| symbol_named(graph, file, expr));
        let methods = ["add_command", "add_group", "add_typer"].into_iter();
        for (site, group, arguments) in methods.flat_map(|method| method_calls(facts, method)) {
            let child = arguments.first().and_then(|it| symbol(it.value));
            let (Some(parent), Some(child)) = (symbol(group), child) else { continue };
            let made = graph.facts(child.file).uncalled(graph.symbol(child).value).1;
            let own = commands.get(&child).copied().unwrap_or_else(|| name_in(child.file, made, 0));
            let spellings = spellings(graph, child, name_in(file, arguments, 1).or(own));
            mounts.insert(child, CommandMount { parent, spellings, by: file.sym(site.owner) });
        }
    }
    let subcommand = |command: &Sym| {
        let own = mounts.get(command)?;
        let chain =
            std::iter::successors(Some(own), |mount| mounts.get(&mount.parent)).take(DEEPEST);
        let mut words: Vec<_> = chain
            .clone()
            .map(|mount| mount.spellings.clone())
            .filter(|it| !it.is_empty())
            .collect();
        words.reverse();
        // A typer application with one command runs it without its name.
        if mounts.len() == 1
            && own.parent != *command
            && graph.symbol(own.parent).kind == SymbolKind::Variable
        {
            words.clear();
        }
        let groups = chain.flat_map(|it| [it.parent, it.by]).filter(|it| it != command).collect();
        let plain = Subcommand::new(words, *command, graph.symbol(*command).line, vec![*command]);
        Some(Subcommand { mounted_by: own.by, groups, ..plain })
    };
    commands.keys().filter_map(subcommand).collect()
}

/// The name that is given, or else the function's own.
fn spellings(graph: &Graph<'_>, sym: Sym, given: Option<&str>) -> Vec<String> {
    match given {
        Some(name) => vec![name.to_owned()],
        None if graph.symbol(sym).kind == SymbolKind::Function => {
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
