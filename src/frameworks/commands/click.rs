//! The commands and groups of click and typer programs.

use rustc_hash::FxHashMap;

use super::{DEEPEST, Subcommand};
use crate::frameworks::expressions::method_calls;
use crate::frameworks::origin::symbol_named;
use crate::graph::{FileId, Graph, Sym};
use crate::python::{Expr, SymbolKind};

/// Where a command or a group hangs, and the spellings of its word, if it has one.
struct CommandMount {
    parent: Sym,
    spellings: Vec<String>,
    /// The code that hangs it there.
    by: Sym,
}

pub fn subcommands(graph: &Graph<'_>, files: Vec<FileId>) -> Vec<Subcommand> {
    let mut mounts: FxHashMap<Sym, CommandMount> = FxHashMap::default();
    let mut commands = Vec::new();
    for file in files {
        let facts = graph.facts(file);
        let symbol = |expr| symbol_named(graph, file, expr);
        for sym in facts.symbol_ids().map(|id| file.sym(id)) {
            for decorator in facts.items(graph.symbol(sym).decorators) {
                let (callee, _) = facts.uncalled(decorator.value);
                if !matches!(facts.last_name(callee), Some("command" | "group")) {
                    continue;
                }
                commands.push(sym);
                if let Expr::Attribute(group, _) = facts.expr(callee)
                    && let Some(parent) = symbol(group)
                {
                    let spellings = own_spellings(graph, sym);
                    mounts.insert(sym, CommandMount { parent, spellings, by: sym });
                }
            }
        }
        let methods = ["add_command", "add_typer"].into_iter();
        for (site, group, arguments) in methods.flat_map(|method| method_calls(facts, method)) {
            let child = arguments.first().and_then(|it| symbol(it.value));
            let (Some(parent), Some(child)) = (symbol(group), child) else { continue };
            let given = facts.argument(arguments, 1, "name").and_then(|it| facts.string(it));
            let spellings =
                given.map_or_else(|| own_spellings(graph, child), |name| vec![name.to_owned()]);
            mounts.insert(child, CommandMount { parent, spellings, by: file.sym(site.owner) });
        }
    }
    commands.sort();
    commands.dedup();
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
        Some(Subcommand {
            words,
            owner: *command,
            line: graph.symbol(*command).line,
            handlers: vec![*command],
            mounted_by: own.by,
            groups: chain
                .flat_map(|mount| [mount.parent, mount.by])
                .filter(|it| it != command)
                .collect(),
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
