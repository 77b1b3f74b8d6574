//! What leads to what at run time, as a graph over symbols.
//!
//! An edge says that when its source happens, its target may. A method needs two things to
//! happen: some code asks for its name, and an instance that has it exists. So an edge may have a
//! guard, a second node that the same test must reach.

mod cached;
mod code;
pub mod dispatch;
mod escape;
mod frameworks;
mod junctions;
mod linked;
mod nodes;
mod plugins;
mod registration;
mod scope;
mod settings_tables;
mod strings;
mod templates;
mod test_roots;

pub use nodes::{Node, NodeId, Nodes};
pub use registration::is_registering;

use cached::LinkCache;
use nodes::NameHash;
use rayon::prelude::*;
use scope::BuiltFiles;
use serde::{Deserialize, Serialize};

use super::pytest::{Collection, Fixtures};
use crate::frameworks::Tables;
use crate::links::Links;
use crate::python::{Setting, SymbolKind};
use crate::semantic::{FILES_A_TASK, FileId, Graph, Key, Named, Sym, Target};
use crate::sources::Sources;

/// A generous estimate, to make room by.
const EDGES_A_USE: usize = 4;
const FILES_A_BATCH: usize = 512;

pub struct Flow<'a> {
    pub nodes: Nodes<'a>,
    pub edges: Vec<Edge>,
}

/// An index into [`Flow::edges`].
pub type EdgeId = u32;

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    /// The same as `from` if there is none.
    pub guard: NodeId,
    /// The line that shows it. 0 for an edge that only joins two views of one thing.
    pub line: u32,
    pub file: FileId,
    pub verb: Verb,
    pub marks: Marks,
}

/// What the line does with the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Calls,
    Uses,
    Imports,
    Extends,
    /// Names it in a string.
    Names,
    Loads,
    Runs,
    /// Holds it since it was registered.
    Holds,
    /// Has it as a member that Python or a framework uses implicitly.
    Has,
    /// Requests it as a fixture.
    Requests,
    /// Entered or opened it when the suite was recorded.
    Ran,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Marks: u16 {
        /// The code does not show that it is this target.
        const GUESS = 1;
        /// The target's code runs, or its value is read, then and there.
        const DIRECT = 1 << 1;
        /// It happens when the source's module is imported.
        const AT_IMPORT = 1 << 2;
        const CONDITIONAL = 1 << 3;
        /// The twin of a guarded edge, with source and guard swapped. It explains nothing.
        const TWIN = 1 << 4;
        /// The target is the object whose method is a decorator: `app` in `@app.route(...)`.
        const DECORATES = 1 << 5;
        /// It leaves the less selective of a guarded pair, so its twin alone bounds who gets here.
        const BROAD = 1 << 6;
        /// An import whose failure is caught: it stands under `try`, or is an `importorskip`.
        const CAUGHT = 1 << 7;
        /// The line spells out the name, and asks it of an object that may be the project's.
        const SPELLED = 1 << 8;
    }
}

/// What every part of the graph is built from.
pub struct FlowContext<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub links: &'g Links,
    pub nodes: &'g Nodes<'a>,
}

/// Collects the edges that one line of one file shows.
pub struct Edges<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub nodes: &'g Nodes<'a>,
    pub tables: &'g Tables,
    pub all: Vec<Edge>,
    /// The names that were looked up, for the cache.
    asked: Vec<NameHash>,
    /// A pattern was tried on every name.
    asked_all: bool,
}

/// An edge that has everything but its target, so that one line can be given several.
#[derive(Clone, Copy)]
pub struct EdgeTemplate {
    pub from: NodeId,
    pub guard: NodeId,
    pub file: FileId,
    pub line: u32,
    pub verb: Verb,
    pub marks: Marks,
}

impl<'a> Flow<'a> {
    /// The flow is whole upstream of `changed`, which holds the files that it is asked about.
    pub fn new(
        sources: &Sources<'a>,
        graph: &Graph<'a>,
        links: &Links,
        tests: &Collection,
        changed: &[FileId],
    ) -> Self {
        let _stage = tracing::info_span!("flow").entered();
        let snapshot = sources.snapshot;
        let (nodes, (mut scope, fixtures)) = rayon::join(
            || Nodes::new(graph, snapshot, &links.frameworks, tests),
            || (BuiltFiles::new(graph, links, changed), Fixtures::new(graph, links)),
        );
        let context = FlowContext { graph, links, nodes: &nodes };
        let (strings, linked) =
            rayon::join(|| strings::Strings::new(&context), || LinkCache::open(sources, &context));
        let of_project = || {
            let mut out = Edges::new(&context);
            // Growing would copy them all. Room that stays unused is never touched, and costs nothing.
            out.all
                .reserve(graph.file_ids().map(|it| EDGES_A_USE * graph.facts(it).uses.len()).sum());
            linked::add(links, &scope, &mut out);
            frameworks::add(&links.frameworks, &mut out);
            templates::add(snapshot, &links.frameworks, &strings, &mut out);
            test_roots::add_doctests(snapshot, tests, &strings, &mut out);
            out.all
        };
        let cache = registration::HolderCache::default();
        let of_file = |file: &FileId| {
            let mut out = Edges::new(&context);
            linked.add(*file, &mut out, |out| code::add(&context, &strings, *file, out));
            registration::add(*file, &cache, &mut out);
            dispatch::add(*file, &mut out);
            test_roots::add(tests, &fixtures, *file, &mut out);
            out.all
        };
        let mut pending: Vec<FileId> =
            graph.file_ids().filter(|file| !scope.is_remote(*file)).collect();
        let of_batch = |batch: &[FileId]| -> Vec<Vec<Edge>> {
            batch.par_iter().with_max_len(FILES_A_TASK).map(of_file).collect()
        };
        let mut unbuilt = graph.file_ids().len() - pending.len();
        let first: Vec<FileId> = pending.drain(..FILES_A_BATCH.min(pending.len())).collect();
        let (mut edges, mut built) = rayon::join(of_project, || of_batch(&first));
        let mut followed = 0;
        while !(pending.is_empty() && built.is_empty()) {
            // In batches, so that all edges are never held twice.
            for batch in pending.chunks(FILES_A_BATCH) {
                let keep = || built.into_iter().for_each(|it| edges.extend(it));
                built = rayon::join(|| of_batch(batch), keep).0;
            }
            built.drain(..).for_each(|part| edges.extend(part));
            let fresh = if unbuilt > 0 { &edges[followed..] } else { &[] };
            let targets = fresh.par_iter().filter_map(|edge| nodes.file_of(edge.to));
            pending = targets.filter(|file| scope.is_remote(*file)).collect();
            pending.retain(|file| scope.bring_near(*file));
            (followed, unbuilt) = (edges.len(), unbuilt - pending.len());
        }
        linked.close();
        plugins::add(&context, &mut edges);
        let modules = dispatch::modules_as_objects(&context, &edges);
        edges.extend(modules);
        frameworks::close_exclusive(&links.frameworks, &Edges::new(&context), &mut edges);
        frameworks::open_programs(&links.frameworks, &Edges::new(&context), &mut edges);
        registration::open_holders(&context, &mut edges);
        registration::open_subclasses(&context, &mut edges);
        tracing::info!(nodes = nodes.count(), edges = edges.len(), files_left_out = unbuilt);
        Self { nodes, edges }
    }
}

impl EdgeTemplate {
    pub fn silent(from: NodeId) -> Self {
        let (file, marks) = (FileId(0), Marks::empty());
        Self { from, guard: from, file, line: 0, verb: Verb::Uses, marks }
    }

    pub fn at(self, file: FileId, line: u32, verb: Verb) -> Self {
        Self { file, line, verb, ..self }
    }

    pub fn marked(self, marks: Marks) -> Self {
        Self { marks: self.marks | marks, ..self }
    }

    pub fn guess(self) -> Self {
        self.marked(Marks::GUESS)
    }

    pub fn guess_if(self, is_guess: bool) -> Self {
        if is_guess { self.guess() } else { self }
    }

    pub fn caught_if(self, setting: Setting) -> Self {
        if setting.contains(Setting::GUARDED) { self.marked(Marks::CAUGHT) } else { self }
    }

    pub fn guarded_by(self, guard: NodeId) -> Self {
        Self { guard, ..self }
    }
}

impl<'g, 'a> Edges<'g, 'a> {
    pub fn new(context: &FlowContext<'g, 'a>) -> Self {
        let tables = &context.links.frameworks;
        let (all, asked, asked_all) = Default::default();
        Self { graph: context.graph, nodes: context.nodes, tables, all, asked, asked_all }
    }

    pub fn id(&self, node: Node) -> NodeId {
        self.nodes.id(node)
    }

    pub fn edge_from(&self, node: Node) -> EdgeTemplate {
        EdgeTemplate::silent(self.id(node))
    }

    /// The start of an edge for something that importing `file` does on `line`.
    pub fn on_import(&self, file: FileId, line: u32, verb: Verb) -> EdgeTemplate {
        self.edge_from(Node::Run(file.module())).at(file, line, verb)
    }

    /// The start of an edge for something that `owner` does on `line`.
    pub fn edge_at(&self, owner: Sym, line: u32, setting: Setting, verb: Verb) -> EdgeTemplate {
        let mut marks = Marks::empty();
        let runs_at_import = !setting.contains(Setting::DEFERRED)
            && self.graph.symbol(owner).kind != SymbolKind::Main;
        marks.set(Marks::AT_IMPORT, runs_at_import);
        marks.set(Marks::CONDITIONAL, setting.contains(Setting::CONDITIONAL));
        self.edge_from(code_of(owner)).at(owner.file, line, verb).marked(marks)
    }

    pub fn add(&mut self, edge: EdgeTemplate, to: Node) {
        self.add_id(edge, self.id(to));
    }

    pub fn add_id(
        &mut self,
        EdgeTemplate { from, guard, file, line, verb, marks }: EdgeTemplate,
        to: NodeId,
    ) {
        let edge = Edge { from, to, guard, line, file, verb, marks };
        if guard == from {
            return self.all.push(edge);
        }
        // Fewer tests get to a class than to a name, and fewer to a string than to any reflection.
        let is_guard_broad = !self.nodes.is_of_symbol(guard);
        let broad = |is_broad| if is_broad { Marks::BROAD } else { Marks::empty() };
        self.all.push(Edge { marks: marks | broad(!is_guard_broad), ..edge });
        let marks = marks | Marks::TWIN | broad(is_guard_broad);
        self.all.push(Edge { from: guard, guard: from, marks, ..edge });
    }

    /// To any member of that name.
    pub fn add_name(&mut self, edge: EdgeTemplate, name: &str) {
        // Special methods count as soon as their class does.
        if !is_special(name)
            && let Some(node) = self.name(name)
        {
            self.add_id(edge.guess(), node);
        }
    }

    /// To any member whose name fits.
    pub fn add_names(&mut self, edge: EdgeTemplate, pattern: &Key) {
        self.asked_all = true;
        let names = self.nodes.names.iter().filter(|name| pattern.matches(name));
        names.for_each(|name| self.add_name(edge, name));
    }

    pub fn name(&mut self, name: &str) -> Option<NodeId> {
        let name = NameHash::of(name);
        self.asked.push(name);
        self.nodes.named(name)
    }

    /// To a symbol that is taken as a value: a class may then be instantiated.
    pub fn add_value(&mut self, edge: EdgeTemplate, sym: Sym) {
        self.add(edge, self.value_of(sym));
    }

    fn value_of(&self, sym: Sym) -> Node {
        let is_class = self.graph.symbol(sym).kind == SymbolKind::Class;
        if is_class { Node::Live(sym) } else { Node::Run(sym) }
    }

    pub fn add_target(&mut self, edge: EdgeTemplate, target: Target) {
        match target {
            Target::Symbol(sym) | Target::Lazy(sym) => self.add_value(edge, sym),
            Target::Module(module) => {
                if let Some(file) = self.graph.file_of(module) {
                    self.add(edge, Node::Live(file.module()));
                }
            }
            Target::Missing(_) | Target::Outside | Target::TooFar | Target::Unknown => {}
        }
    }

    /// To what a string names. Whoever loads a module by name may use anything in it.
    pub fn add_named(&mut self, edge: EdgeTemplate, named: &Named) {
        self.add(edge, Node::Run(named.file.module()));
        match named.target {
            Target::Module(module) => {
                if let Some(file) = self.graph.file_of(module) {
                    self.add(edge, Node::Whole(file));
                }
            }
            Target::Symbol(sym) => {
                self.add_value(edge, sym);
                if let Some(class) = self.graph.facts(sym.file).class_of(sym.id) {
                    self.add(edge, Node::Live(sym.file.sym(class)));
                }
            }
            target => self.add_target(edge, target),
        }
    }

    /// To what a string names, for code outside the project to load and use.
    pub fn add_escaping(&mut self, edge: EdgeTemplate, named: &Named) {
        self.add_named(edge, named);
        if let Target::Symbol(sym) = named.target
            && let Some(class) = self.graph.class_id(sym)
        {
            escape::add_any_member(edge, class, self);
        }
    }
}

/// Where the edges for the code of `owner` start. Importing a module runs its code, but does not
/// hand the importer what that code uses.
fn code_of(owner: Sym) -> Node {
    if owner == owner.file.module() { Node::Whole(owner.file) } else { Node::Run(owner) }
}

pub fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}
