//! Which changes a command line leads to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::Snapshot;
use crate::frameworks::commands::{Subcommand, declared_in, top_package};
use crate::frameworks::management;
use crate::links::Dependent;
use crate::packet::{Change, Witness};
use crate::path::RepoPath;
use crate::python::{Expr, Role, SymbolKind};
use crate::semantic::{FileId, Graph, Sym, Target, Value};

/// A command leads to what lies this many calls behind its handler. Further on, nearly every
/// command leads to nearly everything.
const MOST_STEPS: u32 = 3;

/// A way from a command into a change.
pub struct CommandPath {
    pub change: usize,
    pub symbol: Option<String>,
    pub chain: Vec<Witness>,
}

/// The commands that lead to a change, and no others.
pub struct Commands<'a> {
    graph: &'a Graph<'a>,
    /// Console scripts by name, with where each starts.
    pub scripts: Vec<(&'a str, Sym)>,
    /// Management commands by name.
    pub managed: BTreeMap<&'a str, Vec<CommandPath>>,
    /// By top-level package: a program is taken to have the subcommands of its package.
    subcommands: FxHashMap<&'a str, Vec<(Subcommand, Vec<CommandPath>)>>,
    /// Where a program leads, whichever subcommand it is given.
    entries: FxHashMap<Sym, Vec<CommandPath>>,
}

/// The code near the change.
struct CommandContext<'a> {
    graph: &'a Graph<'a>,
    changes: FxHashMap<FileId, usize>,
    distances: FxHashMap<Sym, u32>,
}

impl<'a> Commands<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        snapshot: &Snapshot,
        changes: &[Change],
        dependents: &[Dependent],
    ) -> Self {
        let near = dependents
            .iter()
            .filter(|it| it.distance <= MOST_STEPS && !graph.file(it.sym.file).is_test_code);
        let around = CommandContext {
            graph,
            changes: changes
                .iter()
                .zip(0..)
                .filter_map(|(it, at)| Some((graph.file_at(&it.path)?, at)))
                .collect(),
            distances: near.map(|it| (it.sym, it.distance)).collect(),
        };
        let near_files: BTreeSet<FileId> = around.distances.keys().map(|sym| sym.file).collect();
        let packages: FxHashSet<&str> =
            near_files.iter().map(|file| top_package(graph, *file)).collect();
        let is_beside = |file: &FileId| {
            packages.contains(top_package(graph, *file)) && !graph.file(*file).is_test_code
        };
        let bytes_of = |file| snapshot.inputs.get(graph.path(file)).map_or(&[][..], |it| &it.bytes);
        let declared =
            declared_in(graph, &Vec::from_iter(graph.file_ids().filter(is_beside)), bytes_of);
        let handlers: FxHashSet<Sym> =
            declared.iter().flat_map(|it| it.handlers.iter().copied()).collect();

        let mut this = Self {
            graph,
            scripts: Vec::new(),
            managed: BTreeMap::new(),
            subcommands: FxHashMap::default(),
            entries: FxHashMap::default(),
        };
        for subcommand in declared {
            let paths = around.paths_of_subcommand(&subcommand);
            if !paths.is_empty() {
                this.subcommands
                    .entry(top_package(graph, subcommand.owner.file))
                    .or_default()
                    .push((subcommand, paths));
            }
        }
        this.add_scripts(&around, &handlers);
        near_files.into_iter().for_each(|file| this.add_module(&around, &handlers, file));
        this
    }

    fn add_scripts(&mut self, around: &CommandContext<'_>, handlers: &FxHashSet<Sym>) {
        let graph = self.graph;
        let entry_points = graph.project.entry_points.iter();
        for script in entry_points.filter(|it| it.is_script() && !it.name.is_empty()) {
            let Some(Target::Symbol(entry)) = graph.entry_target(script).map(|it| it.target) else {
                continue;
            };
            self.add_entry(entry, around.paths_from(&[entry], handlers));
            if self.entries.contains_key(&entry)
                || self.subcommands.contains_key(top_package(graph, entry.file))
            {
                self.scripts.push((&script.name, entry));
            }
        }
    }

    /// Adds `file` if it is a management command, or can be run with `python -m`.
    fn add_module(&mut self, around: &CommandContext<'_>, handlers: &FxHashSet<Sym>, file: FileId) {
        let graph = self.graph;
        let symbols = graph.symbols_in(file);
        if let Some(name) = management::name_of(graph, file) {
            let paths = around.paths_from(&Vec::from_iter(symbols), &FxHashSet::default());
            self.managed.entry(name).or_default().extend(paths);
        } else if graph.path(file).file_name() == "__main__.py"
            || graph.facts(file).symbols.iter().any(|it| it.kind == SymbolKind::Main)
        {
            let top = symbols.filter(|it| graph.symbol(*it).kind <= SymbolKind::Statement);
            self.add_entry(file.module(), around.paths_from(&Vec::from_iter(top), handlers));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.subcommands.is_empty() && self.managed.is_empty()
    }

    /// An example project's programs mean nothing outside it.
    pub fn is_known_at(&self, path: &RepoPath, entry: Sym) -> bool {
        self.graph.find_module_from(path, self.graph.module_name(entry.file)).module.is_some()
    }

    /// What `python -m module` in the file at `path` starts.
    pub fn module_entry(&self, path: &RepoPath, module: &str) -> Option<Sym> {
        let module = self.graph.find_module_from(path, module).whole()?;
        let main = self.graph.submodule(module, "__main__").unwrap_or(module);
        Some(self.graph.file_of(main)?.module())
    }

    /// Where the program that starts at `entry` leads when it is given `arguments`.
    pub fn paths(&self, entry: Sym, arguments: &[&str]) -> Vec<&CommandPath> {
        let offered =
            self.subcommands.get(top_package(self.graph, entry.file)).into_iter().flatten();
        let chosen = offered.filter(|(it, _)| it.matches(arguments)).map(|(_, paths)| paths);
        chosen.chain(self.entries.get(&entry)).flatten().collect()
    }

    /// The calls in a test that run a program in process, each with its line.
    pub fn invoked_in(&self, test: FileId) -> Vec<(u32, &CommandPath)> {
        let (graph, facts) = (self.graph, self.graph.facts(test));
        let mut found = Vec::new();
        for (site, callee, arguments) in
            facts.calls().filter(|(.., arguments)| !arguments.is_empty())
        {
            let (program, arguments) = match facts.last_name(callee) {
                Some(management::CALLER) => {
                    let paths =
                        facts.string(arguments[0].value).and_then(|name| self.managed.get(name));
                    found.extend(paths.into_iter().flatten().map(|way| (site.line, way)));
                    continue;
                }
                Some("invoke") => (arguments[0].value, &arguments[1..]),
                Some(name)
                    if name == "main"
                        || self.scripts.iter().any(|(_, it)| graph.name(*it) == name) =>
                {
                    (callee, arguments)
                }
                _ => continue,
            };
            let Target::Symbol(entry) = graph.resolve(test, program) else { continue };
            let words = arguments.first().map(|it| graph.command_words(test, it.value));
            let paths =
                self.paths(entry, &Vec::from_iter(words.iter().flatten().map(String::as_str)));
            found.extend(paths.into_iter().map(|way| (site.line, way)));
        }
        found
    }

    fn add_entry(&mut self, entry: Sym, paths: Vec<CommandPath>) {
        if !paths.is_empty() {
            self.entries.insert(entry, paths);
        }
    }
}

impl CommandContext<'_> {
    fn paths_of_subcommand(&self, subcommand: &Subcommand) -> Vec<CommandPath> {
        let mut paths = self.paths_from(&subcommand.handlers, &FxHashSet::default());
        paths.extend(self.way_at(subcommand.owner, Vec::new()));
        let declaration = self.graph.witness(subcommand.owner.file, subcommand.line);
        for way in &mut paths {
            way.chain.splice(..0, declaration.clone());
        }
        paths
    }

    /// A shortest way into each change. A program refers to every handler but runs only the one
    /// that it is asked for, so the others are `closed`.
    fn paths_from(&self, starts: &[Sym], closed: &FxHashSet<Sym>) -> Vec<CommandPath> {
        let is_open = |sym: &Sym, steps| {
            self.distances.get(sym).is_some_and(|rest| steps + rest <= MOST_STEPS)
        };
        let mut pending: VecDeque<_> =
            starts.iter().filter(|it| is_open(it, 0)).map(|it| (*it, Vec::new())).collect();
        let mut seen: FxHashSet<Sym> = starts.iter().copied().collect();
        let mut paths: Vec<CommandPath> = Vec::new();
        while let Some((sym, chain)) = pending.pop_front() {
            paths.extend(
                self.way_at(sym, chain.clone())
                    .filter(|new| paths.iter().all(|it| it.change != new.change)),
            );
            for (line, next) in self.used_by(sym) {
                if is_open(&next, chain.len() as u32 + 1)
                    && !closed.contains(&next)
                    && seen.insert(next)
                {
                    pending.push_back((
                        next,
                        chain.iter().cloned().chain(self.graph.witness(sym.file, line)).collect(),
                    ));
                }
            }
        }
        paths
    }

    fn way_at(&self, sym: Sym, mut chain: Vec<Witness>) -> Option<CommandPath> {
        let change =
            *self.changes.get(&sym.file).filter(|_| self.distances.get(&sym) == Some(&0))?;
        chain.extend(self.graph.witness(sym.file, self.graph.symbol(sym).line));
        let is_named = self.graph.symbol(sym).kind > SymbolKind::Statement;
        Some(CommandPath {
            change,
            symbol: is_named.then(|| self.graph.qualified_name(sym)),
            chain,
        })
    }

    fn used_by(&self, sym: Sym) -> Vec<(u32, Sym)> {
        let (graph, facts) = (self.graph, self.graph.facts(sym.file));
        let uses =
            facts.uses.iter().filter(|site| site.owner == sym.id && site.role != Role::Annotation);
        let mut used = Vec::new();
        for site in uses {
            let name = facts.uncalled(site.expr).0;
            let target = match (graph.resolve(sym.file, name), facts.expr(name)) {
                (Target::Symbol(target), _) => target,
                (_, Expr::Attribute(..))
                    if let Value::Function(it) = graph.value(sym.file, name) =>
                {
                    it
                }
                _ => continue,
            };
            used.push((site.line, target));
            used.extend(graph.own_member(target, "__init__").map(|it| (site.line, it)));
        }
        used
    }
}
