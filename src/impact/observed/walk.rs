//! Walks back from a change through the code as far as the nearest functions, and from there
//! through a recording to the tests that entered them.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decorators::Decorators;
use super::stops::{Affected, Except, Stop, items_of, symbol_named};
use crate::impact::flow::{Edge, EdgeId, Marks, Node, NodeId, Verb};
use crate::impact::reach::{Backwards, Visit};
use crate::python::{Expr, ExprId, Role, Setting, SymbolId, SymbolKind};
use crate::record::{CodePart, Item, Recording, User, written_by};
use crate::semantic::{FileId, Sym, Target};

/// The step from a node that is one nearer to the change.
#[derive(Clone, Copy)]
pub enum Toward {
    /// The node is a start, with this number.
    Start(usize),
    Edge(EdgeId),
    /// The code does not show this step, which leaves that symbol.
    Unseen(Sym, Verb, NodeId),
}

/// The last node on the way to a test.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub node: NodeId,
    /// The way takes no guess.
    pub is_sure: bool,
    /// The number of the start that it came from.
    pub start: usize,
}

#[derive(Default)]
pub struct Reached {
    /// By a test's place in the recording: what it ran.
    pub ran: FxHashMap<usize, Arrival>,
    /// By its place in the collection: a test that gets there with no function on the way.
    pub direct: FxHashMap<usize, Arrival>,
    /// The change ran outside any test or import, and so may bear on all of them.
    pub runner: Option<Arrival>,
    pub trail: FxHashMap<NodeId, Toward>,
}

struct Walk<'w, 'g, 'a> {
    flow: Backwards<'g, 'a>,
    recording: &'w Recording,
    found: Reached,
    seen: FxHashSet<Stop>,
    /// Each with its start. What needs no guess is followed to the end first.
    sure: VecDeque<(Stop, usize)>,
    guessed: VecDeque<(Stop, usize)>,
    /// The stop that is being looked at.
    at: Arrival,
    may_raise: bool,
    /// By module whose import may raise: whether one importer is enough to show that.
    raising: FxHashMap<FileId, bool>,
    canaries: Vec<(NodeId, usize)>,
}

/// Each start comes with the number that [`Toward::Start`] gives back. `may_raise` says whether a
/// test counts that only a failing import would affect.
pub fn walk(
    flow: Backwards<'_, '_>,
    recording: &Recording,
    starts: &[(Stop, usize)],
    may_raise: bool,
) -> Reached {
    let (mut found, seen, guessed, raising, canaries): (Reached, _, _, _, _) = Default::default();
    for (stop, start) in starts {
        found.trail.entry(stop.node()).or_insert(Toward::Start(*start));
    }
    let sure = starts.iter().copied().collect();
    let at = Arrival { node: NodeId::default(), is_sure: true, start: 0 };
    let mut walk =
        Walk { flow, recording, found, seen, sure, guessed, at, may_raise, raising, canaries };
    while let Some(stop) = walk.next() {
        match stop {
            _ if !walk.seen.insert(stop) => {}
            Stop::Node(node, affected) => walk.node(node, affected),
            Stop::Item(item, node, except) => walk.item(item, node, except),
        }
    }
    for (module, start) in std::mem::take(&mut walk.canaries) {
        walk.add_one_importer(module, start);
    }
    walk.found
}

impl Walk<'_, '_, '_> {
    fn next(&mut self) -> Option<Stop> {
        let is_sure = self.at.is_sure && !self.sure.is_empty();
        let (stop, start) = self.sure.pop_front().or_else(|| self.guessed.pop_front())?;
        self.at = Arrival { node: stop.node(), is_sure, start };
        Some(stop)
    }

    fn go(&mut self, stop: Stop, is_sure: bool) {
        if !self.seen.contains(&stop) {
            let queue = if is_sure && self.at.is_sure { &mut self.sure } else { &mut self.guessed };
            queue.push_back((stop, self.at.start));
        }
    }

    /// The node of `sym`, from which a step that the code does not show leads to `to`.
    fn joined(&mut self, sym: Sym, verb: Verb, to: NodeId) -> NodeId {
        let node = self.flow.run(sym);
        self.found.trail.entry(node).or_insert(Toward::Unseen(sym, verb, to));
        node
    }

    fn node(&mut self, node: NodeId, mut affected: Affected) {
        let graph = self.flow.graph;
        match self.flow.node(node) {
            Node::Test(test) => _ = self.found.direct.entry(test as usize).or_insert(self.at),
            Node::Run(sym) => {
                if affected.contains(Affected::ENTERED) {
                    self.entered(sym, node);
                }
                // A metaclass reads the class's body, and may fail on it.
                let class = graph.class_id(sym).map(|it| graph.class(it));
                if class.is_some_and(|it| it.has_metaclass) && self.is_start(node) {
                    self.may_raise_at_import(sym.file, node, true);
                }
                if graph.symbol(sym).kind != SymbolKind::Function {
                    affected = Affected::all();
                }
            }
            // An instance may come from where no code names its class, such as a database.
            Node::Family(class) => {
                let members =
                    graph.class_id(class).into_iter().flat_map(|it| &graph.class(it).members);
                for method in members.filter(|it| graph.symbol(**it).kind == SymbolKind::Function) {
                    let method = self.joined(*method, Verb::Uses, node);
                    self.go(Stop::Node(method, Affected::ENTERED), true);
                }
            }
            _ => {}
        }
        let edges = self.flow.edges_into(node).take_while(|_| affected != Affected::ENTERED);
        let edges = Vec::from_iter(edges.filter(|(_, edge)| {
            affected.contains(self.who_takes(edge)) && !edge.marks.contains(Marks::TWIN)
        }));
        let implicit = edges.iter().filter(|(_, edge)| self.who_takes(edge) == Affected::INSTANCES);
        let implicit: FxHashSet<NodeId> = implicit.map(|(_, edge)| edge.from).collect();
        for (id, edge) in edges {
            // Where all who have an instance count, any `.name` of an unknown object adds only others.
            let by_name = match self.flow.node(node) {
                Node::Asked(_) => affected.contains(Affected::NAMESAKES),
                _ => !implicit.contains(&edge.guard),
            };
            let mut onward = Affected::all();
            match self.flow.node(edge.from) {
                Node::Run(sym) if self.is_accounted_for(sym, edge, affected) => continue,
                Node::Run(_) => onward = Affected::ENTERED,
                Node::Asked(_) => onward.set(Affected::NAMESAKES, by_name),
                Node::Name(_) => onward &= affected | !Affected::PRODUCT,
                _ => {}
            }
            self.found.trail.entry(edge.from).or_insert(Toward::Edge(id));
            self.follow(edge, onward);
        }
    }

    /// Goes on to the items that show who entered `sym`, or read it in a way that the code hides.
    fn entered(&mut self, sym: Sym, node: NodeId) {
        let (graph, recording) = (self.flow.graph, self.recording);
        let file = sym.file;
        let items = match graph.symbol(sym).kind {
            // Whoever entered any of it needed it imported, by whatever way.
            SymbolKind::Module => recording.code_in(graph.path(file)).collect(),
            SymbolKind::Function | SymbolKind::Main => {
                items_of(graph, recording, sym, &CodePart::ENTERED)
            }
            _ => items_of(graph, recording, sym, &[CodePart::Nested]),
        };
        items.into_iter().for_each(|item| self.go(Stop::item(item, node), true));
        let symbol = graph.symbol(sym);
        let is_read = symbol.kind != SymbolKind::Function && symbol.parent == SymbolId::MODULE;
        if let Some(loaders) = self.flow.loaders_of(recording, file, node).filter(|_| is_read) {
            self.go(loaders, true);
        }
    }

    /// Whether the tests that get to the change by this edge of `sym` are found in another way.
    fn is_accounted_for(&self, sym: Sym, edge: &Edge, affected: Affected) -> bool {
        let graph = self.flow.graph;
        // `def __getattr__(self, name): return getattr(self.inner, name)`: its caller names it.
        let passes_name_on = graph.name(sym) == "__getattr__"
            && matches!(self.flow.node(edge.to), Node::AnyMember(_));
        // A test may have mocked what it calls, or expect the call to be refused.
        let is_product = graph.symbol(sym).kind == SymbolKind::Function
            && !graph.file(sym.file).is_test_code
            && !edge.marks.contains(Marks::AT_IMPORT);
        let is_call = edge.verb == Verb::Calls || edge.line == 0;
        let kind = if is_call { Affected::PRODUCT_CALLS } else { Affected::PRODUCT_READS };
        passes_name_on || is_product && !affected.contains(kind)
    }

    fn who_takes(&self, edge: &Edge) -> Affected {
        let is_change = matches!(self.flow.node(edge.to), Node::Change(_));
        match (self.flow.node(edge.from), edge.verb) {
            (_, Verb::Holds) => Affected::HOLDERS,
            (Node::Family(_) | Node::Holder(_), _) => Affected::INSTANCES,
            (Node::Name(_), _) => Affected::NAMESAKES,
            (_, Verb::Names) if edge.marks.contains(Marks::GUESS) && is_change => {
                Affected::NAMESAKES
            }
            (_, Verb::Uses) if edge.line > 0 => Affected::TAKERS,
            _ => Affected::CALLERS,
        }
    }

    fn follow(&mut self, edge: &Edge, affected: Affected) {
        let graph = self.flow.graph;
        // Whether the same test meets the guard is known only to the static selection.
        let is_sure = !edge.marks.contains(Marks::GUESS) && edge.guard == edge.from;
        self.go(Stop::Node(edge.from, affected), is_sure);
        if !edge.marks.contains(Marks::AT_IMPORT) {
            return;
        }
        if edge.verb == Verb::Calls && self.is_altered_class(edge.to) {
            self.may_raise_at_import(edge.file, edge.from, is_sure);
        }
        let is_for_effect = match self.flow.node(edge.from) {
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
            self.go(Stop::Node(module, Affected::all()), false);
        }
    }

    /// Every importer of `file` fails if `node` raises. If that is nearly all tests, one shows it.
    fn may_raise_at_import(&mut self, file: FileId, node: NodeId, is_sure: bool) {
        if !self.may_raise {
            return;
        }
        let module = self.joined(file.module(), Verb::Runs, node);
        if !self.is_one_importer_enough(file) {
            self.go(Stop::Node(module, Affected::all()), is_sure);
        } else if !self.canaries.iter().any(|(known, _)| *known == module) {
            self.canaries.push((module, self.at.start));
        }
    }

    fn is_one_importer_enough(&mut self, file: FileId) -> bool {
        let backwards = self.flow;
        let by_nearly_all = || backwards.is_imported_by_nearly_all(backwards.run(file.module()));
        *self.raising.entry(file).or_insert_with(by_nearly_all)
    }

    /// Adds a test of the smallest file that imports `module`.
    fn add_one_importer(&mut self, module: NodeId, start: usize) {
        let backwards = self.flow;
        let importers = |node| {
            backwards.edges_into(node).filter(move |(_, edge)| {
                let is_test = matches!(backwards.node(edge.from), Node::Test(_));
                !edge.marks.contains(Marks::GUESS)
                    && (is_test || backwards.imported(edge.from).is_some())
            })
        };
        let mut tests = Vec::new();
        for Visit { node, by, .. } in backwards.walk([module], importers) {
            let Some(id) = by else { continue };
            if let Node::Test(test) = backwards.node(node) {
                let set_up = backwards.flow.edges[id as usize].to;
                tests.push((backwards.edges_into(set_up).count(), test, node));
            }
            self.found.trail.entry(node).or_insert(Toward::Edge(id));
        }
        let arrival = |(_, test, node)| (test as usize, Arrival { node, is_sure: true, start });
        self.found.direct.extend(tests.into_iter().min().map(arrival));
    }

    /// Whether `node` is an instance of a class that the change gives other bases, say. Making one
    /// may now fail, though no function is entered.
    fn is_altered_class(&self, node: NodeId) -> bool {
        let (graph, Node::Live(class)) = (self.flow.graph, self.flow.node(node)) else {
            return false;
        };
        let mut mro = graph.class_id(class).into_iter().flat_map(|it| graph.ancestors(it));
        mro.any(|it| self.is_start(self.flow.run(it.sym)))
    }

    fn is_start(&self, node: NodeId) -> bool {
        matches!(self.found.trail.get(&node), Some(Toward::Start(_)))
    }

    fn item(&mut self, item: usize, node: NodeId, except: Except) {
        let recording = self.recording;
        if let Some(memoizer) = self.symbol_of(item).filter(|_| recording.is_bypassed[item]) {
            let own = self.joined(memoizer, Verb::Ran, node);
            self.go(Stop::Node(own, Affected::USERS), true);
            self.readers_of_cache(memoizer, own);
        }
        for user in recording.users(item) {
            match user {
                User::Test(test) => _ = self.found.ran.entry(test).or_insert(self.at),
                User::Item(user) if recording.items[user] == Item::Runner => {
                    // The runner imports every test, and each import counts for its importers.
                    if !except.contains(Except::RUNNER) && !recording.items[item].is_import() {
                        self.found.runner.get_or_insert(self.at);
                    }
                }
                User::Item(user)
                    if except.contains(Except::IMPORTS) && recording.items[user].is_import() => {}
                User::Item(user) => self.ran_under(user, node),
            }
        }
    }

    /// `node` ran under `item`, so it counts for the users of that.
    fn ran_under(&mut self, item: usize, node: NodeId) {
        let (user, sym) = (&self.recording.items[item], self.symbol_of(item));
        let definition = sym.filter(|_| user.is_definition() && !self.recording.is_bypassed[item]);
        // Where each importer is selected anyway, the definition adds nothing.
        let definition =
            definition.filter(|it| !self.may_raise || self.is_one_importer_enough(it.file));
        let module = match user {
            Item::Code(path, ..) if user.is_import() => self.flow.graph.file_at(path),
            _ => None,
        };
        if let Some(sym) = definition.or(module.map(FileId::module)) {
            let own = self.joined(sym, Verb::Ran, node);
            self.go(Stop::Node(own, Affected::all()), true);
            definition.into_iter().for_each(|sym| self.defined(sym, own));
        } else if let Some(memoizer) = sym {
            let own = self.joined(memoizer, Verb::Ran, node);
            self.go(Stop::item(item, own), true);
            self.readers_of_cache(memoizer, own);
        } else {
            self.go(Stop::item(item, node), true);
        }
    }

    /// What ran while `sym` was defined may have raised, or have altered an object that it was
    /// given: `CHILD = Node(parent=ROOT)`.
    fn defined(&mut self, sym: Sym, node: NodeId) {
        let (graph, facts) = (self.flow.graph, self.flow.graph.facts(sym.file));
        self.may_raise_at_import(sym.file, node, true);
        let (first, last) = graph.symbol(sym).lines;
        let uses = facts.uses.iter().filter(|site| {
            let is_default = facts.symbol(site.owner).kind == SymbolKind::Function
                && site.owner != sym.id
                && site.role != Role::Decorator;
            (first..=last).contains(&site.line)
                && !site.setting.contains(Setting::DEFERRED)
                && !is_default
        });
        let given = uses.filter_map(|site| self.variable_in(sym.file, facts.uncalled(site.expr).0));
        for variable in Vec::from_iter(given) {
            let value = graph.facts(variable.file).expr(graph.symbol(variable).value);
            if !matches!(value, Expr::Literal(_) | Expr::Str(_) | Expr::Join(_)) {
                let variable = self.joined(variable, Verb::Holds, node);
                self.go(Stop::Node(variable, Affected::all()), true);
            }
        }
    }

    /// Other code may take a result from the variable in which a memoizer left it.
    fn readers_of_cache(&mut self, memoizer: Sym, node: NodeId) {
        let written = written_by(self.flow.graph.facts(memoizer.file));
        let targets = written.filter(|(owner, _)| *owner == memoizer.id).map(|(_, target)| target);
        for variable in Vec::from_iter(targets.filter_map(|it| self.variable_in(memoizer.file, it)))
        {
            let variable = self.joined(variable, Verb::Holds, node);
            self.go(Stop::Node(variable, Affected::all()), false);
        }
    }

    /// The variable that `a.b[c].d` goes through.
    fn variable_in(&self, file: FileId, expr: ExprId) -> Option<Sym> {
        let graph = self.flow.graph;
        match (graph.resolve(file, expr), graph.facts(file).expr(expr)) {
            (Target::Symbol(sym), _) if graph.symbol(sym).kind == SymbolKind::Variable => Some(sym),
            (_, Expr::Attribute(object, _) | Expr::Index(object, _)) => {
                self.variable_in(file, object)
            }
            _ => None,
        }
    }

    fn symbol_of(&self, item: usize) -> Option<Sym> {
        let Item::Code(path, name, _) = &self.recording.items[item] else { return None };
        symbol_named(self.flow.graph, path, name)
    }
}
