//! The commands and groups of click and typer programs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DEEPEST, Subcommand, method_calls};
use crate::graph::{FileId, Graph, Sym, Target};
use crate::python::{Expr, SymbolKind};

/// Where a command or a group hangs, and the spellings of its word, if it has one.
struct CommandMount {
    parent: Sym,
    spellings: Vec<String>,
    /// The code that hangs it there.
    by: Sym,
}

pub fn subcommands(graph: &Graph<'_>, files: Vec<FileId>) -> Vec<Subcommand> {
    let symbol = |file, expr| {
        if let Target::Symbol(sym) = graph.resolve(file, expr) { Some(sym) } else { None }
    };
    let mut mounts: FxHashMap<Sym, CommandMount> = FxHashMap::default();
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
                        CommandMount {
                            parent,
                            spellings: own_spellings(graph, file.sym(id)),
                            by: file.sym(id),
                        },
                    );
                }
            }
        }
        let methods = ["add_command", "add_typer"].into_iter();
        for (site, group, arguments) in methods.flat_map(|method| method_calls(facts, method)) {
            let child = arguments.first().and_then(|it| symbol(file, it.value));
            let (Some(parent), Some(child)) = (symbol(file, group), child) else { continue };
            let given = facts.argument(arguments, 1, "name").and_then(|it| facts.string(it));
            let spellings =
                given.map_or_else(|| own_spellings(graph, child), |name| vec![name.to_owned()]);
            mounts.insert(child, CommandMount { parent, spellings, by: file.sym(site.owner) });
        }
    }
    commands.sort();
    commands.dedup();
    let parents: FxHashSet<Sym> = mounts.values().map(|mount| mount.parent).collect();
    let subcommand = |command: &Sym| {
        let chain = std::iter::successors(mounts.get(command), |mount| mounts.get(&mount.parent))
            .take(DEEPEST);
        let mut words: Vec<_> = chain
            .clone()
            .map(|mount| mount.spellings.clone())
            .filter(|it| !it.is_empty())
            .collect();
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
            mounted_by: mounts.get(command)?.by,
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
