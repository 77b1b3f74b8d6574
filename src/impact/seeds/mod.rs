//! Where a change enters the flow.

mod lost;
mod lost_names;
mod members;
mod relations;
mod routes;

use std::cell::OnceCell;

use lost_names::LostNames;

use super::dependencies::PackageUser;
use super::flow::dispatch::{annotations, is_wrapper};
use super::flow::{Edge, Edges, FlowContext, Node, NodeId, Verb, is_registering};
use super::importing::ImportEffects;
use super::pytest::{Body, Collection, DoctestRun, doctest_runs};
use super::{Changed, SymbolDiff, diff, importing};
use crate::before::Before;
use crate::links::data_files::{DataRead, Naming};
use crate::packet::{Side, SymbolChange};
use crate::path::RepoPath;
use crate::python::{Facts, Setting, SymbolKind};
use crate::semantic::{FileId, Graph, Sym, Target};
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
    /// `what` is said of the symbol, after its name.
    pub fn symbol(graph: &Graph<'_>, node: NodeId, sym: Sym, what: &str) -> Self {
        let (name, line) = (graph.qualified_name(sym), Some(graph.symbol(sym).line));
        let says = format!("{name} {what}");
        Self { node, name, says, path: graph.path(sym.file).clone(), line, side: Side::Current }
    }

    pub fn package(graph: &Graph<'_>, node: NodeId, user: &PackageUser) -> Self {
        let PackageUser { file, package, manifest } = user;
        let says =
            format!("{manifest} changes {package}, which {} may load", graph.module_name(*file));
        Self { says, ..Self::file(node, manifest) }
    }

    fn file(node: NodeId, path: &RepoPath) -> Self {
        let (name, says) = (path.file_name().to_owned(), format!("{path} changed"));
        Self { node, name, says, path: path.clone(), line: None, side: Side::Current }
    }
}

/// Also gives the edges that lead to the seeds which are not symbols of the tree.
pub fn build(
    context: &FlowContext<'_, '_>,
    sources: &Sources<'_>,
    changed: &Changed<'_>,
    tests: &Collection,
    before: &Before<'_>,
) -> (Vec<Seed>, Vec<Edge>) {
    let mut builder = SeedBuilder {
        sources,
        tests,
        out: Edges::new(context),
        seeds: Vec::new(),
        changes: 0,
        lost_names: LostNames::default(),
        lists_subclasses: OnceCell::new(),
        doctest_runs: OnceCell::new(),
    };
    let graph = context.graph;
    for &file in &changed.files {
        match diff::comparable(sources, graph, file) {
            Some(_) if graph.file(file).exists => {}
            Some(_) => builder.whole_file(file, "was deleted"),
            None if graph.facts(file).problem.is_some() => {
                builder.whole_file(file, "cannot be parsed")
            }
            None => builder.whole_file(file, "counts as changed"),
        }
    }
    for diffs in changed.symbols.chunk_by(|a, b| a.file == b.file) {
        let file = diffs[0].file;
        let old = sources.old_facts(file).unwrap_or(graph.facts(file));
        let mut effects = ImportEffects::new(graph, file, old);
        diffs.iter().for_each(|diff| builder.symbol(diff, old, &mut effects));
    }
    builder.former_loaders(&context.links.frameworks, changed, before);
    builder.former_routes(changed, before);
    builder.data_files(changed);
    builder.lost_names.add_askers(context, &mut builder.out);
    (builder.seeds, builder.out.all)
}

struct SeedBuilder<'p, 'g, 'a> {
    sources: &'p Sources<'p>,
    tests: &'p Collection,
    out: Edges<'g, 'a>,
    seeds: Vec<Seed>,
    changes: u32,
    lost_names: LostNames<'p>,
    /// Whether any code calls `__subclasses__()`.
    lists_subclasses: OnceCell<bool>,
    doctest_runs: OnceCell<Vec<DoctestRun>>,
}

impl<'p, 'a: 'p> SeedBuilder<'p, '_, 'a> {
    fn whole_file(&mut self, file: FileId, what: &str) {
        let (graph, path) = (self.out.graph, self.out.graph.path(file));
        let module = Seed::file(self.out.id(Node::Run(file.module())), path);
        self.seeds.push(Seed { name: String::new(), says: format!("{path} {what}"), ..module });
        let what = format!("is in a file that {what}");
        for sym in graph.symbols_in(file).skip(1) {
            self.seeds.push(Seed::symbol(graph, self.out.id(Node::Run(sym)), sym, &what));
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
                nodes.extend(annotations::are_read(&self.out, sym).then_some(Node::Run(sym)))
            }
            (_, sym) => {
                if effects.reach_every_importer(diff)
                    || sym.is_some_and(|it| serves_typed_names(graph, it))
                {
                    nodes.push(Node::Run(file.module()));
                }
                nodes.extend(sym.map(Node::Run));
                nodes.extend(class_held_to(graph, diff, old).map(Node::Run));
                nodes.extend(self.former_listers(diff, old));
                nodes.extend(self.lost_meaning(diff, old));
            }
        }
        nodes.extend(annotations::readers_of_signature(
            &self.out,
            diff.sym(),
            diff.before.map(|it| old.symbol(it)),
        ));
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
                self.out.add_id(self.out.edge_from(Node::Template(template as u32)), node);
            }
        }
        for reading in &changed.readings {
            let DataRead { owner, line, .. } = *reading;
            // Module-level code that reads a file does so for every importer.
            let edge = match self.out.graph.symbol(owner).kind {
                SymbolKind::Module | SymbolKind::Statement => {
                    self.out.on_import(owner.file, line, Verb::Names)
                }
                _ => self.out.edge_at(owner, line, Setting::DEFERRED, Verb::Names),
            };
            let change = Node::Change(first + reading.data as u32);
            self.out.add(edge.guess_if(reading.by != Naming::File), change);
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

/// Whether it is a module's `__getattr__`, or a table of that, where the names that it serves are
/// imported under `TYPE_CHECKING` too. Their users seem to go straight to the definitions.
fn serves_typed_names(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    graph.own_member(sym.file.module(), "__getattr__").is_some_and(|getter| {
        let mut uses = facts.uses.iter().filter(|it| it.owner == getter.id);
        facts.imports.iter().any(|it| it.setting.contains(Setting::TYPE_ONLY))
            && (sym == getter
                || uses.any(|it| {
                    graph.resolve(sym.file, facts.uncalled(it.expr).0) == Target::Symbol(sym)
                }))
    })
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
