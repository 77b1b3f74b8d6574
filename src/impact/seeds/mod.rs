//! Where a change enters the flow.

mod loaded;
mod lost;
mod members;
mod watched;

use std::cell::OnceCell;

use watched::LostNames;

use super::flow::dispatch::{annotations, is_wrapper};
use super::flow::{Edge, Edges, FlowContext, Node, NodeId, Verb, is_registering};
use super::importing::ImportEffects;
use super::pytest::{Body, Collection, DoctestRun, doctest_runs};
use super::{Changed, SymbolDiff, diff, importing};
use crate::before::Before;
use crate::graph::{FileId, Graph, Sym};
use crate::links::data_files::Naming;
use crate::packet::{Side, SymbolChange};
use crate::path::RepoPath;
use crate::python::{Facts, Setting, SymbolKind};
use crate::sources::Sources;

/// A node that the change alters, with the last step of every reason that ends there.
pub struct Seed {
    pub node: NodeId,
    /// The symbol or the file.
    pub name: String,
    pub says: String,
    pub path: RepoPath,
    pub line: Option<u32>,
    pub side: Side,
}

impl Seed {
    /// The import of a module in which this changed symbol might raise.
    pub fn at_import(graph: &Graph<'_>, node: NodeId, sym: Sym) -> Self {
        let (name, line) = (graph.qualified_name(sym), Some(graph.symbol(sym).line));
        let says = format!("{name} changed, and runs at import");
        Self { node, name, says, path: graph.path(sym.file).clone(), line, side: Side::Current }
    }

    fn file(node: NodeId, path: &RepoPath) -> Self {
        let (name, says) = (path.file_name().to_owned(), format!("{path} changed"));
        Self { node, name, says, path: path.clone(), line: None, side: Side::Current }
    }
}

/// Also gives the edges that lead to the seeds which are not symbols of the tree.
pub fn plant(
    context: &FlowContext<'_, '_>,
    sources: &Sources<'_>,
    changed: &Changed<'_>,
    tests: &Collection,
    before: &Before<'_>,
) -> (Vec<Seed>, Vec<Edge>) {
    let mut planter = Planter {
        sources,
        tests,
        out: Edges::new(context),
        seeds: Vec::new(),
        changes: 0,
        watched: LostNames::default(),
        lists_subclasses: OnceCell::new(),
        doctest_runs: OnceCell::new(),
    };
    let graph = context.graph;
    for &file in &changed.files {
        match diff::comparable(sources, graph, file) {
            Some(_) if graph.file(file).exists => {}
            Some(_) => planter.whole_file(file, "was deleted"),
            None if graph.facts(file).problem.is_some() => {
                planter.whole_file(file, "cannot be parsed")
            }
            None => planter.whole_file(file, "counts as changed"),
        }
    }
    for diffs in changed.symbols.chunk_by(|a, b| a.file == b.file) {
        let file = diffs[0].file;
        let old = sources.old_facts(file).unwrap_or(graph.facts(file));
        let mut effects = ImportEffects::new(graph, file, old);
        diffs.iter().for_each(|diff| planter.symbol(diff, old, &mut effects));
    }
    planter.former_loaders(&context.links.frameworks, changed, before);
    planter.data_files(changed);
    planter.watched.add_askers(context, &mut planter.out);
    (planter.seeds, planter.out.all)
}

struct Planter<'p, 'g, 'a> {
    sources: &'p Sources<'p>,
    tests: &'p Collection,
    out: Edges<'g, 'a>,
    seeds: Vec<Seed>,
    changes: u32,
    watched: LostNames<'p>,
    /// Whether any code calls `__subclasses__()`.
    lists_subclasses: OnceCell<bool>,
    doctest_runs: OnceCell<Vec<DoctestRun>>,
}

impl<'p, 'a: 'p> Planter<'p, '_, 'a> {
    fn whole_file(&mut self, file: FileId, what: &str) {
        let (graph, path) = (self.out.graph, self.out.graph.path(file));
        let seed = |node, name, says, line| Seed {
            node,
            name,
            says,
            path: path.clone(),
            line,
            side: Side::Current,
        };
        self.seeds.push(seed(
            self.out.id(Node::Run(file.module())),
            String::new(),
            format!("{path} {what}"),
            None,
        ));
        for sym in graph.facts(file).symbol_ids().skip(1).map(|id| file.sym(id)) {
            let says = format!("{} is in a file that {what}", graph.qualified_name(sym));
            self.seeds.push(seed(
                self.out.id(Node::Run(sym)),
                graph.qualified_name(sym),
                says,
                Some(graph.symbol(sym).line),
            ));
        }
    }

    fn symbol(&mut self, diff: &SymbolDiff, old: &'p Facts, effects: &mut ImportEffects<'_, '_>) {
        let (graph, file) = (self.out.graph, diff.file);
        let described = diff.describe(self.sources, graph);
        let what = described.detail.as_deref().unwrap_or(match diff.change {
            SymbolChange::Added => "was added",
            SymbolChange::Removed => "was removed",
            SymbolChange::Docstring => "has a new docstring",
            SymbolChange::Annotation => "has new annotations",
            _ => "changed",
        });
        let says = format!("{} {what}", described.name);
        let mut nodes = Vec::new();
        match (diff.change, diff.sym()) {
            (SymbolChange::Docstring, _) => {
                let doctests = self
                    .tests
                    .in_file(graph.path(file))
                    .filter(|test| matches!(self.tests.all[*test].body, Body::Doctests));
                nodes.extend(doctests.map(|test| Node::Test(test as u32)));
                nodes.extend(self.doctest_runners(file));
                nodes.extend(diff.sym().filter(|sym| shows_docstring(graph, *sym)).map(Node::Run));
            }
            (SymbolChange::Annotation, Some(sym)) => {
                nodes.extend(annotations::are_read(graph, sym).then_some(Node::Run(sym)))
            }
            (_, sym) => {
                if effects.reach_every_importer(diff) {
                    nodes.push(Node::Run(file.module()));
                }
                nodes.extend(sym.map(Node::Run));
                nodes.extend(class_held_to(graph, diff, old).map(Node::Run));
                nodes.extend(self.former_listers(diff, old));
                nodes.extend(self.lost_meaning(diff, old));
            }
        }
        let (path, line, side) = (graph.path(file), Some(described.line), described.side);
        self.seeds.extend(nodes.into_iter().map(|node| Seed {
            node: self.out.nodes.id(node),
            name: described.name.clone(),
            says: says.clone(),
            path: path.clone(),
            line,
            side,
        }));
    }

    /// The code that has `doctest` run the examples in `file`.
    fn doctest_runners(&self, file: FileId) -> Vec<Node> {
        let (graph, snapshot) = (self.out.graph, self.sources.snapshot);
        let runs = self.doctest_runs.get_or_init(|| doctest_runs(snapshot, graph)).iter();
        let runs = runs.filter(|run| run.paths.contains(graph.path(file)));
        runs.map(|run| Node::Run(run.owner)).collect()
    }

    /// Code that names a former base may be asking for its subclasses.
    fn former_listers(&self, diff: &SymbolDiff, old: &Facts) -> Vec<Node> {
        let graph = self.out.graph;
        let search = || graph.file_ids().any(|it| graph.facts(it).may_mention("__subclasses__"));
        let bases = importing::lost_bases(graph, diff, old);
        let bases = bases.filter(|_| *self.lists_subclasses.get_or_init(search));
        bases.flat_map(|base| graph.ancestors(base)).map(|it| Node::Live(it.sym)).collect()
    }

    fn data_files(&mut self, changed: &Changed<'_>) {
        let first = self.changes;
        for path in &changed.data {
            let node = self.new_change();
            let node = self.out.id(node);
            self.seeds.push(Seed::file(node, path));
            if let Ok(template) = self.out.nodes.templates.binary_search(path) {
                self.out.add_id(self.out.lead_from(Node::Template(template as u32)), node);
            }
        }
        for reading in &changed.readings {
            let lead = self.out.lead(reading.owner, reading.line, Setting::DEFERRED, Verb::Names);
            // Module-level code that reads a file does so for every importer.
            let at_import = matches!(
                self.out.graph.symbol(reading.owner).kind,
                SymbolKind::Module | SymbolKind::Statement
            );
            let lead = if at_import {
                self.out
                    .lead_from(Node::Run(reading.owner.file.module()))
                    .at(lead.file, lead.line, lead.verb)
            } else {
                lead
            };
            self.out.add(
                if reading.by == Naming::File { lead } else { lead.guess() },
                Node::Change(first + reading.data as u32),
            );
        }
        for path in &changed.prose {
            for test in self.tests.in_file(path) {
                let node = self.out.id(Node::Test(test as u32));
                self.seeds.push(Seed::file(node, path));
            }
        }
    }

    fn new_change(&mut self) -> Node {
        self.changes += 1;
        Node::Change(self.changes - 1)
    }
}

/// A command's docstring is its help, and a route's its description.
fn shows_docstring(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    facts.decorators(sym.id).any(|(name, _)| is_registering(name) || name == "group")
        || facts.may_mention("__doc__")
}

/// The class whose subclasses or stand-ins must all have this member, or that found it by a
/// decorator that is gone.
fn class_held_to(graph: &Graph<'_>, diff: &SymbolDiff, old: &Facts) -> Option<Sym> {
    let member = diff.sym()?;
    let class = graph.class(graph.class_of(member)?);
    let is_abstract = graph.facts(member.file).has_decorator(member.id, "abstractmethod");
    let was_wired = !graph.is_named_as_test(member)
        && importing::lost_decorators(graph, diff, old)
            .any(|name| name == "abstractmethod" || !is_wrapper(name));
    (is_abstract || was_wired || class.is_protocol).then_some(class.sym)
}
