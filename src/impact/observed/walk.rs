//! Walks back from a change through the code as far as the nearest functions, and from there
//! through a recording to the tests that entered them.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decorators::Decorators;
use crate::adjacency::Adjacency;
use crate::graph::{Graph, Sym, Target};
use crate::impact::flow::{Edge, EdgeId, Flow, Marks, Node, NodeId, Verb};
use crate::python::{Expr, SymbolId, SymbolKind};
use crate::record::{CodePart, Recording, STORING, Usable, User};

/// What every walk goes over.
#[derive(Clone, Copy)]
pub struct Ground<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub flow: &'g Flow<'a>,
    pub incoming: &'g Adjacency,
}

bitflags::bitflags! {
    /// Who meets a change to a function. For other symbols, all of them do.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Met: u8 {
        /// The tests that entered it.
        const ENTERED = 1;
        /// Whatever it is registered with.
        const HOLDERS = 1 << 1;
        /// Code that calls it, and may fail to get in.
        const CALLERS = 1 << 2;
        /// Code that takes it as a value.
        const TAKERS = 1 << 3;
        /// Whoever has an instance of its class, on which it may be called unasked.
        const INSTANCES = 1 << 4;
        /// Code that asks for its name of an object whose class is not known.
        const NAMESAKES = 1 << 5;
        const USERS = Self::NAMESAKES.bits() | Self::HOLDERS.bits()
            | Self::CALLERS.bits()
            | Self::TAKERS.bits()
            | Self::INSTANCES.bits();
    }
}

/// Where a walk begins, or has come to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stop {
    Node(NodeId, Met),
    /// An item of the recording, with the node that it stands for.
    Item(usize, NodeId),
    /// Likewise, but its use by the runner does not count.
    NotByRunner(usize, NodeId),
    /// Likewise, but its use by an import does not count.
    NotByImports(usize, NodeId),
}

impl Stop {
    fn node(self) -> NodeId {
        match self {
            Self::Node(node, _)
            | Self::Item(_, node)
            | Self::NotByRunner(_, node)
            | Self::NotByImports(_, node) => node,
        }
    }
}

/// The step from a node that is one nearer to the change.
#[derive(Clone, Copy)]
pub enum Toward {
    /// The node is a start, with this number.
    Start(usize),
    Edge(EdgeId),
    /// The code does not show this step, which leaves that symbol.
    Unseen(Sym, Verb, NodeId),
}

/// A test's last node, and whether its way from there to the change takes no guess.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub node: NodeId,
    pub is_sure: bool,
}

#[derive(Default)]
pub struct WalkResult {
    /// By a test's place in the recording: what it ran.
    pub ran: FxHashMap<usize, Arrival>,
    /// By its place in the collection: a test that gets there with no function on the way.
    pub direct: FxHashMap<usize, Arrival>,
    /// The change ran outside any test or import, and so may bear on all of them.
    pub meets_runner: bool,
    pub trail: FxHashMap<NodeId, Toward>,
}

struct ObservedWalk<'w, 'g, 'a> {
    ground: Ground<'g, 'a>,
    recording: &'w Recording,
    found: WalkResult,
    seen: FxHashSet<Stop>,
    /// What needs no guess is followed to the end first.
    sure: VecDeque<Stop>,
    guessed: VecDeque<Stop>,
    is_sure: bool,
}

/// Each start comes with the number that [`Toward::Start`] gives back.
pub fn walk(ground: Ground<'_, '_>, recording: &Recording, starts: &[(Stop, usize)]) -> WalkResult {
    let (mut found, seen, guessed) = (WalkResult::default(), FxHashSet::default(), VecDeque::new());
    for (stop, start) in starts {
        found.trail.entry(stop.node()).or_insert(Toward::Start(*start));
    }
    let sure = starts.iter().map(|(stop, _)| *stop).collect();
    let mut walk = ObservedWalk { ground, recording, found, seen, sure, guessed, is_sure: true };
    while let Some(stop) = walk.next() {
        match stop {
            _ if !walk.seen.insert(stop) => {}
            Stop::Node(node, met) => walk.node(node, met),
            Stop::Item(item, node) => walk.item(item, node, |_| false),
            Stop::NotByRunner(item, node) => walk.item(item, node, |user| *user == Usable::Runner),
            Stop::NotByImports(item, node) => walk.item(item, node, Usable::is_import),
        }
    }
    walk.found
}

/// The items of a recording that are some part of the code of `sym`.
pub fn items_of(
    graph: &Graph<'_>,
    recording: &Recording,
    sym: Sym,
    parts: &[CodePart],
) -> impl Iterator<Item = usize> + use<> {
    let (path, name) = (graph.path(sym.file), graph.qualified_name(sym));
    let find = |part: &CodePart| recording.find(&Usable::Code(path.clone(), name.clone(), *part));
    Vec::from_iter(parts.iter().filter_map(find)).into_iter()
}

impl ObservedWalk<'_, '_, '_> {
    fn next(&mut self) -> Option<Stop> {
        self.is_sure &= !self.sure.is_empty();
        self.sure.pop_front().or_else(|| self.guessed.pop_front())
    }

    fn go(&mut self, stop: Stop, is_sure: bool) {
        if !self.seen.contains(&stop) {
            let queue = if is_sure && self.is_sure { &mut self.sure } else { &mut self.guessed };
            queue.push_back(stop);
        }
    }

    /// The node of `sym`, from which a step that the code does not show leads to `to`.
    fn joined(&mut self, sym: Sym, verb: Verb, to: NodeId) -> NodeId {
        let node = self.ground.flow.nodes.id(Node::Run(sym));
        self.found.trail.entry(node).or_insert(Toward::Unseen(sym, verb, to));
        node
    }

    fn node(&mut self, node: NodeId, mut met: Met) {
        let Ground { graph, flow, incoming } = self.ground;
        match flow.nodes.node(graph, node) {
            Node::Test(test) => {
                self.found
                    .direct
                    .entry(test as usize)
                    .or_insert(Arrival { node, is_sure: self.is_sure });
            }
            Node::Run(sym) => {
                let own = |parts| Vec::from_iter(items_of(graph, self.recording, sym, parts));
                let items = match graph.symbol(sym).kind {
                    _ if !met.contains(Met::ENTERED) => Vec::new(),
                    // Whoever entered any of it needed it imported, by whatever way.
                    SymbolKind::Module => self.recording.code_in(graph.path(sym.file)).collect(),
                    SymbolKind::Function | SymbolKind::Main => own(&CodePart::BOTH),
                    _ => own(&[CodePart::Nested]),
                };
                items.into_iter().for_each(|item| self.go(Stop::Item(item, node), true));
                // A metaclass reads the class's body, and may fail on it.
                let has_metaclass =
                    graph.class_id(sym).is_some_and(|it| graph.class(it).has_metaclass);
                if has_metaclass && self.is_start(node) {
                    let module = self.joined(sym.file.module(), Verb::Runs, node);
                    self.go(Stop::Node(module, Met::all()), true);
                }
                if graph.symbol(sym).kind != SymbolKind::Function {
                    met = Met::all();
                }
            }
            // An instance may come from where no code names its class, such as a database.
            Node::Family(class) => {
                let members =
                    graph.class_id(class).into_iter().flat_map(|it| &graph.class(it).members);
                for method in members.filter(|it| graph.symbol(**it).kind == SymbolKind::Function) {
                    let method = self.joined(*method, Verb::Uses, node);
                    self.go(Stop::Node(method, Met::ENTERED), true);
                }
            }
            _ => {}
        }
        let edges = incoming.of(node.index()).iter().take_while(|_| met.intersects(Met::USERS));
        let edges = edges.map(|id| (*id, &flow.edges[*id as usize]));
        let edges = Vec::from_iter(edges.filter(|(_, edge)| {
            met.contains(self.who_takes(edge)) && !edge.marks.contains(Marks::TWIN)
        }));
        let unasked = edges.iter().filter(|(_, edge)| self.who_takes(edge) == Met::INSTANCES);
        let unasked: FxHashSet<NodeId> = unasked.map(|(_, edge)| edge.from).collect();
        for (id, edge) in edges {
            self.found.trail.entry(edge.from).or_insert(Toward::Edge(id));
            // Where all who have an instance count, any `.name` of an unknown object adds only others.
            let is_asked = matches!(flow.nodes.node(graph, node), Node::Asked(_));
            let by_name = if is_asked {
                met.contains(Met::NAMESAKES)
            } else {
                !unasked.contains(&edge.guard)
            };
            match flow.nodes.node(graph, edge.from) {
                Node::Asked(_) if !by_name => self.follow(edge, Met::all() - Met::NAMESAKES),
                Node::Run(_) => self.follow(edge, Met::ENTERED),
                _ => self.follow(edge, Met::all()),
            }
        }
    }

    fn who_takes(&self, edge: &Edge) -> Met {
        match (self.ground.flow.nodes.node(self.ground.graph, edge.from), edge.verb) {
            (_, Verb::Holds) => Met::HOLDERS,
            (Node::Family(_) | Node::Holder(_), _) => Met::INSTANCES,
            (Node::Name(_), _) => Met::NAMESAKES,
            (_, Verb::Uses) if edge.line > 0 => Met::TAKERS,
            _ => Met::CALLERS,
        }
    }

    fn follow(&mut self, edge: &Edge, met: Met) {
        let Ground { graph, flow, .. } = self.ground;
        // Whether the same test meets the guard is known only to the static selection.
        let is_sure = !edge.marks.contains(Marks::GUESS) && edge.guard == edge.from;
        self.go(Stop::Node(edge.from, met), is_sure);
        if !edge.marks.contains(Marks::AT_IMPORT) {
            return;
        }
        if edge.verb == Verb::Calls && self.is_altered_class(edge.to) {
            let module = self.joined(edge.file.module(), Verb::Runs, edge.from);
            self.go(Stop::Node(module, Met::all()), is_sure);
        }
        let is_for_effect = match flow.nodes.node(graph, edge.from) {
            Node::Run(sym) if graph.symbol(sym).kind == SymbolKind::Function => {
                let decorators = Decorators::of(graph, sym.file, graph.facts(sym.file), sym.id);
                let stops = decorators.stops(graph, self.recording, edge.from);
                return stops.into_iter().for_each(|stop| self.go(stop, false));
            }
            Node::Run(sym) => graph.symbol(sym).kind == SymbolKind::Statement,
            other => matches!(other, Node::Whole(_)),
        };
        if is_for_effect && edge.marks.contains(Marks::DIRECT) {
            let module = self.joined(edge.file.module(), Verb::Runs, edge.from);
            self.go(Stop::Node(module, Met::all()), false);
        }
    }

    /// Whether `node` is an instance of a class that the change gives other bases, say. Making one
    /// may now fail, though no function is entered.
    fn is_altered_class(&self, node: NodeId) -> bool {
        let Ground { graph, flow, .. } = self.ground;
        let Node::Live(class) = flow.nodes.node(graph, node) else { return false };
        let mut lineage = graph.class_id(class).into_iter().flat_map(|it| graph.ancestors(it));
        lineage.any(|it| self.is_start(flow.nodes.id(Node::Run(it.sym))))
    }

    fn is_start(&self, node: NodeId) -> bool {
        matches!(self.found.trail.get(&node), Some(Toward::Start(_)))
    }

    fn item(&mut self, item: usize, node: NodeId, is_left_out: fn(&Usable) -> bool) {
        let recording = self.recording;
        let keeper = self.symbol_of(item).filter(|_| recording.is_bypassed[item]);
        if let Some(keeper) = keeper {
            let own = self.joined(keeper, Verb::Ran, node);
            self.go(Stop::Node(own, Met::USERS), true);
            self.readers_of_kept(keeper, own);
        }
        for user in recording.users(item) {
            match user {
                User::Test(test) => {
                    self.found.ran.entry(test).or_insert(Arrival { node, is_sure: self.is_sure });
                }
                User::Item(user) if is_left_out(&recording.items[user]) => {}
                // The runner imports every test, and each import is answered for by its importers.
                User::Item(user) if recording.items[user] == Usable::Runner => {
                    self.found.meets_runner |= !recording.items[item].is_import();
                }
                User::Item(user) => self.keeper(user, node),
            }
        }
    }

    /// `node` ran under `item`, so it counts for the users of that.
    fn keeper(&mut self, item: usize, node: NodeId) {
        let Some(sym) = self.symbol_of(item) else { return self.go(Stop::Item(item, node), true) };
        let own = self.joined(sym, Verb::Ran, node);
        if self.recording.items[item].is_import() {
            self.go(Stop::Node(own, Met::all()), true);
        } else {
            self.go(Stop::Item(item, own), true);
            self.readers_of_kept(sym, own);
        }
    }

    /// Other code may take a result from where its keeper left it.
    fn readers_of_kept(&mut self, keeper: Sym, node: NodeId) {
        for variable in variables_set_by(self.ground.graph, keeper) {
            let variable = self.joined(variable, Verb::Holds, node);
            self.go(Stop::Node(variable, Met::all()), false);
        }
    }

    fn symbol_of(&self, item: usize) -> Option<Sym> {
        let Usable::Code(path, name, _) = &self.recording.items[item] else { return None };
        symbol_named(self.ground.graph, path, name)
    }
}

/// The symbol that a record knows by this name, if the tree still has it.
pub fn symbol_named(graph: &Graph<'_>, path: &str, name: &str) -> Option<Sym> {
    let file = graph.file_at(path)?;
    let is_module = name == graph.facts(file).qualified_name(SymbolId::MODULE);
    if is_module { Some(file.module()) } else { graph.symbol_named(file, name) }
}

/// The variables of its own module in which a function leaves something for others to read.
fn variables_set_by(graph: &Graph<'_>, function: Sym) -> Vec<Sym> {
    let facts = graph.facts(function.file);
    let variable = |mut expr| loop {
        match (graph.resolve(function.file, expr), facts.expr(expr)) {
            (Target::Symbol(sym), _) if graph.symbol(sym).kind == SymbolKind::Variable => {
                break Some(sym).filter(|sym| sym.file == function.file);
            }
            (_, Expr::Attribute(object, _) | Expr::Index(object, _)) => expr = object,
            _ => break None,
        }
    };
    let stores = facts.stores.iter().filter(|store| store.owner == function.id);
    let calls = facts.calls().filter(|(site, ..)| site.owner == function.id).map(|it| it.1);
    let storing = calls.filter(|it| facts.last_name(*it).is_some_and(|it| STORING.contains(&it)));
    stores.map(|store| store.target).chain(storing).filter_map(variable).collect()
}
