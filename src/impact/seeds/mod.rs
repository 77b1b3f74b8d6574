//! Where a change enters the flow.

mod lost;

use rustc_hash::FxHashMap;

use super::flow::{Context, Edge, Edges, Node, NodeId, Verb, is_registering, is_used_unasked};
use super::pytest::{Body, Collection};
use super::{Changed, SymbolDiff, diff, importing};
use crate::graph::{FileId, Graph, Sym};
use crate::links::data_files::Naming;
use crate::packet::{Side, SymbolChange};
use crate::path::RepoPath;
use crate::python::{Setting, SymbolKind};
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
    context: &Context<'_, '_>,
    sources: &Sources<'_>,
    changed: &Changed<'_>,
    tests: &Collection,
) -> (Vec<Seed>, Vec<Edge>) {
    let mut planter = Planter {
        sources,
        tests,
        out: Edges::new(context),
        seeds: Vec::new(),
        changes: 0,
        watched: FxHashMap::default(),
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
    changed.symbols.iter().for_each(|diff| planter.symbol(diff));
    planter.data_files(changed);
    planter.watched_names(context);
    (planter.seeds, planter.out.all)
}

struct Planter<'p, 'g, 'a> {
    sources: &'p Sources<'p>,
    tests: &'p Collection,
    out: Edges<'g, 'a>,
    seeds: Vec<Seed>,
    changes: u32,
    /// Module-level names that are gone or are bound anew: whoever looks one up sees the change.
    watched: FxHashMap<(FileId, &'p str), NodeId>,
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

    fn symbol(&mut self, diff: &SymbolDiff) {
        let (graph, file) = (self.out.graph, diff.file);
        let new = graph.facts(file);
        let old = self.sources.old_facts(file).unwrap_or(new);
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
                nodes.extend(diff.sym().filter(|sym| shows_docstring(graph, *sym)).map(Node::Run));
            }
            (SymbolChange::Annotation, Some(sym)) => {
                nodes.extend(annotations_act(graph, sym).then_some(Node::Run(sym)))
            }
            (_, sym) => {
                if importing::acts_on_import(graph, diff, old) {
                    nodes.push(Node::Run(file.module()));
                }
                nodes.extend(sym.map(Node::Run));
                nodes.extend(sym.and_then(|sym| class_held_to(graph, sym)).map(Node::Run));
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

/// The fields of a dataclass or a model, and the parameters of a command or a route.
fn annotations_act(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    match (graph.symbol(sym).kind, graph.class_of(sym)) {
        (SymbolKind::Variable, Some(class)) => is_used_unasked(graph, graph.class(class), sym),
        (SymbolKind::Function, _) => facts.decorators(sym.id).any(|(name, _)| {
            is_registering(name) || name.contains("valid") || name.contains("type")
        }),
        _ => false,
    }
}

/// The class whose subclasses or stand-ins must all have this member.
fn class_held_to(graph: &Graph<'_>, member: Sym) -> Option<Sym> {
    let class = graph.class(graph.class_of(member)?);
    let is_abstract = graph.facts(member.file).has_decorator(member.id, "abstractmethod");
    (is_abstract || class.is_protocol).then_some(class.sym)
}
