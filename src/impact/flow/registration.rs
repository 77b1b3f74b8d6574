//! Code that is handed to something at import, and called later from there.

use std::sync::{LazyLock, RwLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::can_have_contents;
use super::{Edge, EdgeTemplate, Edges, FlowContext, Marks, Node, NodeId, Verb};
use crate::frameworks::passive::is_passive;
use crate::python::expressions::called_name;
use crate::python::{Expr, ExprId, Facts, Item, SymbolId, SymbolKind, Traits};
use crate::semantic::origin::symbol_named;
use crate::semantic::{ClassId, FileId, Foreign, Graph, Sym, Target, Value};
use crate::text::is_among;

/// How deep a registering function is followed into those that it calls.
const MOST_CALLS: u8 = 2;

/// The classes whose extensions take an instance, and add themselves to it.
const HOSTS: &str = "Flask Quart Blueprint FastAPI Starlette Sanic Bottle";

/// What [`Holders::filled_by`] has found, by function and depth. One decorator can serve every file.
pub type HolderCache = RwLock<FxHashMap<(Sym, u8), Vec<Node>>>;

pub fn add(file: FileId, cache: &HolderCache, out: &mut Edges<'_, '_>) {
    let (graph, facts) = (out.graph, out.graph.facts(file));
    let finder = Holders { graph, file, cache };
    for sym in graph.symbols_in(file) {
        let symbol = graph.symbol(sym);
        if graph.is_test_name(file, graph.name(sym)) {
            continue;
        }
        let mut holders = Vec::new();
        if symbol.kind == SymbolKind::Statement && facts.class_of(sym.id).is_none() {
            holders = finder.of_statement(symbol.value);
        }
        if symbol.kind == SymbolKind::Variable {
            holders = finder.of_instance(symbol.value);
        }
        let is_method = facts.class_of(sym.id).is_some();
        for decorator in facts.items(symbol.decorators) {
            let name = facts.last_name(facts.uncalled(decorator.value).0).unwrap_or_default();
            let found = finder.of_call(decorator.value, false).into_iter();
            let is_for_its_class = (is_method
                || symbol.kind == SymbolKind::Class && !name.contains("register"))
                && marks_its_class(name);
            holders.extend(found.filter(|it| !(is_for_its_class && *it == finder.anyone())));
        }
        // `__init_subclass__` is called with each subclass, as a decorator would be.
        let class = (symbol.kind == SymbolKind::Class).then(|| graph.class_id(sym)).flatten();
        for hook in class.iter().flat_map(|class| graph.definitions(*class, "__init_subclass__")) {
            holders.extend(finder.filled_by(hook, MOST_CALLS));
        }
        for holder in holders {
            let holder = match holder {
                Node::Run(holder) if can_have_contents(graph, holder) => Node::Contents(holder),
                other => other,
            };
            let edge = out.edge_from(holder).at(file, symbol.lines.0.max(1), Verb::Holds).guess();
            out.add_value(edge, sym);
        }
    }
}

/// Makes whatever reads a holder get its contents too, except for a decorator that adds to them:
/// the routes of one application do not run each other.
pub fn open_holders(context: &FlowContext<'_, '_>, edges: &mut Vec<Edge>) {
    let mut out = Edges::new(context);
    let mut is_holder = vec![false; context.nodes.count()];
    let mut contents: FxHashMap<NodeId, NodeId> = FxHashMap::default();
    for edge in edges.iter().filter(|edge| edge.verb == Verb::Holds) {
        if let Node::Contents(holder) = context.nodes.node(context.graph, edge.from)
            && contents.insert(out.id(Node::Run(holder)), edge.from).is_none()
        {
            is_holder[out.id(Node::Run(holder)).index()] = true;
            out.add(EdgeTemplate::silent(edge.from).marked(Marks::DIRECT), Node::Run(holder));
        }
    }
    let mut unread = FxHashSet::from_iter(contents.values().copied());
    // `api.add_resource(Bills)` names `api` only to fill it.
    let fillings = edges.iter().filter(|edge| edge.verb == Verb::Holds);
    let fillings = FxHashSet::from_iter(fillings.map(|edge| (edge.from, edge.to)));
    let readers = edges.iter_mut().filter(|edge| is_holder[edge.to.index()]);
    for edge in readers.filter(|edge| !edge.marks.contains(Marks::DECORATES)) {
        edge.to = contents[&edge.to];
        if edge.line > 0 && !fillings.contains(&(edge.to, edge.from)) {
            unread.remove(&edge.to);
        }
    }
    // Nobody fills a table for nothing. Its reader is not seen, so it may be any code.
    let mut unread = Vec::from_iter(unread);
    unread.sort_unstable();
    for node in unread {
        let Node::Contents(holder) = context.nodes.node(context.graph, node) else { continue };
        let line = context.graph.symbol(holder).line;
        out.add_id(out.on_import(holder.file, line, Verb::Holds).guess(), node);
    }
    edges.extend(out.all);
}

/// Lets an outside base find a subclass that no code names, as it may once the module is imported.
pub fn open_subclasses(context: &FlowContext<'_, '_>, edges: &mut Vec<Edge>) {
    let (graph, mut out) = (context.graph, Edges::new(context));
    let mut is_named = vec![false; context.nodes.count()];
    for edge in edges
        .iter()
        .filter(|it| it.line > 0 || !context.nodes.is_of_symbol(it.from) && it.guard == it.from)
    {
        is_named[edge.to.index()] = true;
    }
    for class in graph.classes().iter().filter(|it| it.foreign == Foreign::Framework) {
        let (sym, symbol) = (class.sym, graph.symbol(class.sym));
        let is_unused = symbol.parent == SymbolId::MODULE
            && class.subclasses.is_empty()
            && !graph.file(sym.file).is_test_code
            && !is_named[out.id(Node::Live(sym)).index()];
        if is_unused && !is_passive(graph, class) {
            out.add(out.on_import(sym.file, symbol.line, Verb::Holds).guess(), Node::Live(sym));
        }
    }
    edges.extend(out.all);
}

pub fn add_subclasses(edge: EdgeTemplate, class: ClassId, out: &mut Edges<'_, '_>) {
    for subclass in out.graph.descendants(class, usize::MAX).unwrap_or_default() {
        out.add(edge.guess(), Node::Live(out.graph.class(subclass).sym));
    }
}

/// Whether a decorator or a function of this name is likely to keep what it is given.
pub fn is_registering(name: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?x) register | receiver | connect | listen | subscribe | hook | route
            | handler | command | callback | task | event | dispatch | validator | validates
            | serializer | inject | plugin | signal | ^on_
            | ^(get | post | put | delete | action | given | when | then | tool | default)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    NAMES.is_match(name)
}

/// Whether such a decorator only tells a class how to validate, serialise or route.
fn marks_its_class(name: &str) -> bool {
    name == "action" || ["validat", "serializer"].iter().any(|part| name.contains(part))
}

/// Finds the objects that end up holding what is passed to a call.
struct Holders<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
    cache: &'g HolderCache,
}

impl Holders<'_, '_> {
    /// `TABLE[key] = handler`, `app.add_route("/", view)` or `register(Plugin)`.
    fn of_statement(&self, expr: ExprId) -> Vec<Node> {
        match self.graph.facts(self.file).expr(expr) {
            Expr::Call(..) => self.of_call(expr, true),
            Expr::Index(..) | Expr::Attribute(..) => {
                vec![holder_in(self.graph, self.file, expr).unwrap_or(self.anyone())]
            }
            _ => Vec::new(),
        }
    }

    /// `fixer = Fixer()`, where `__init__` does `FIXERS[name] = self`. An extension hands
    /// what it holds to the application that it is given: `api = Api(app)`.
    fn of_instance(&self, value: ExprId) -> Vec<Node> {
        let (graph, facts) = (self.graph, self.graph.facts(self.file));
        let Expr::Call(callee, arguments) = facts.expr(value) else { return Vec::new() };
        let is_host = |it: &Sym| {
            let made = called_name(graph.facts(it.file), graph.symbol(*it).value);
            made.is_some_and(|class| is_among(HOSTS, class))
        };
        let given = facts.items(arguments).iter().take(1);
        let given = given.filter_map(|it| symbol_named(graph, self.file, it.value));
        let mut holders = Vec::from_iter(given.filter(is_host).map(Node::Run));
        if let Value::Class { class, .. } = graph.value(self.file, callee) {
            holders
                .extend(graph.definitions(class, "__init__").flat_map(|it| self.filled_by(it, 1)));
        }
        holders
    }

    fn of_call(&self, call: ExprId, is_statement: bool) -> Vec<Node> {
        let (graph, file, facts) = (self.graph, self.file, self.graph.facts(self.file));
        let (callee, arguments) = facts.uncalled(call);
        let name = facts.last_name(callee).unwrap_or_default();
        let mut holders = Vec::new();
        if let Expr::Attribute(object, _) = facts.expr(callee) {
            // `Class.method` as a decorator mostly wraps.
            let holder = holder_in(graph, file, object);
            holders.extend(holder.filter(|holder| {
                is_statement || is_registering(name) || matches!(holder, Node::Run(_))
            }));
        }
        holders.extend(self.behind_variable(callee).filter(|_| !is_statement));
        match graph.value(file, callee) {
            Value::Function(function) => {
                let symbol = graph.symbol(function);
                let wraps = if callee == call { Traits::WRAPS } else { Traits::MAKES_WRAPPER };
                let is_plain = graph.facts(function.file).items(symbol.decorators).is_empty();
                if symbol.traits.contains(wraps)
                    && !symbol.traits.contains(Traits::REBOUND)
                    && is_plain
                {
                    return Vec::new();
                }
                holders.extend(self.filled_by(function, MOST_CALLS));
            }
            // A class as a decorator is given the function as it is constructed, or else called.
            Value::Class { class, .. } if !is_statement => {
                let names = ["__new__", "__init__"]
                    .into_iter()
                    .chain((callee != call).then_some("__call__"));
                let methods = names.filter_map(|name| graph.class_member(class, name));
                holders.extend(methods.flat_map(|method| self.filled_by(method, MOST_CALLS)));
            }
            _ => {}
        }
        // `@receiver(order_paid)`
        let is_object = |item: &&Item| {
            facts.name(item.keyword).is_empty() && !is_statement && is_registering(name)
        };
        let objects = arguments.iter().filter(is_object);
        holders.extend(objects.filter_map(|item| holder_in(graph, file, item.value)));
        let is_code = |it: &Item| !matches!(facts.expr(it.value), Expr::Str(_) | Expr::Literal(_));
        let only_wraps = is_among("command singledispatch singledispatchmethod delete get", name);
        let may_keep = if is_statement {
            arguments.iter().any(is_code)
        } else {
            is_registering(name) && !only_wraps
        };
        if holders.is_empty() && may_keep {
            holders.push(self.anyone());
        }
        holders
    }

    /// The holder of what is decorated with a variable: `step = STEPS.append`, or `steps = Steps()`.
    fn behind_variable(&self, decorator: ExprId) -> Option<Node> {
        let graph = self.graph;
        let sym = symbol_named(graph, self.file, decorator)?;
        let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
        (symbol.kind == SymbolKind::Variable).then_some(())?;
        match facts.expr(symbol.value) {
            Expr::Attribute(object, _) if is_adding(facts, symbol.value) => {
                holder_in(graph, sym.file, object)
            }
            Expr::Call(maker, _) if facts.last_name(maker)?.starts_with(char::is_uppercase) => {
                Some(Node::Run(sym))
            }
            _ => None,
        }
    }

    /// What is handed to another distribution can be called by any code that runs after the import.
    fn anyone(&self) -> Node {
        Node::Run(self.file.module())
    }

    /// The variables that `function`, or what it calls, puts things in.
    fn filled_by(&self, function: Sym, depth: u8) -> Vec<Node> {
        let known = self.cache.read().ok().and_then(|all| all.get(&(function, depth)).cloned());
        if let Some(known) = known {
            return known;
        }
        let (graph, file, facts) = (self.graph, function.file, self.graph.facts(function.file));
        let stores = facts.stores.iter().filter(|store| store.owner == function.id);
        let mut filled: Vec<Node> =
            stores.filter_map(|store| variable_in(graph, file, store.target)).collect();
        for (_, callee, _) in facts.calls().filter(|(site, ..)| site.owner == function.id) {
            match (facts.expr(callee), graph.value(file, callee)) {
                (Expr::Attribute(object, _), _) if is_adding(facts, callee) => {
                    filled.extend(variable_in(graph, file, object))
                }
                (_, Value::Function(inner)) if depth > 1 => {
                    filled.extend(self.filled_by(inner, depth - 1))
                }
                _ => {}
            }
        }
        filled.dedup();
        _ = self.cache.write().map(|mut all| all.insert((function, depth), filled.clone()));
        filled
    }
}

fn is_adding(facts: &Facts, method: ExprId) -> bool {
    facts.last_name(method).is_some_and(|name| {
        matches!(name, "append" | "add" | "extend" | "insert" | "update" | "setdefault" | "connect")
            || ["register", "add_", "include", "mount"].iter().any(|start| name.starts_with(start))
    })
}

/// The symbol that `expr` is, or is a part of.
fn holder_in(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Node> {
    match (graph.resolve(file, expr), graph.facts(file).expr(expr)) {
        (Target::Symbol(sym), _) if graph.class_id(sym).is_some() => Some(Node::Family(sym)),
        (Target::Symbol(sym), _) => Some(Node::Run(sym)),
        (_, Expr::Attribute(object, _) | Expr::Index(object, _) | Expr::Call(object, _)) => {
            holder_in(graph, file, object)
        }
        _ => None,
    }
}

/// The variable of a module or a class that `expr` is, or is a part of.
fn variable_in(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Node> {
    let facts = graph.facts(file);
    let member = |object, name| match graph.value(file, object) {
        Value::Class { class, .. } => graph.class_member(class, facts.name(name)),
        _ => None,
    };
    let (sym, object) = match (graph.resolve(file, expr), facts.expr(expr)) {
        (Target::Symbol(sym), _) => (Some(sym), None),
        (_, Expr::Attribute(object, name)) => (member(object, name), Some(object)),
        (_, Expr::Index(object, _) | Expr::Call(object, _)) => (None, Some(object)),
        _ => (None, None),
    };
    let variable = sym.filter(|sym| graph.symbol(*sym).kind == SymbolKind::Variable);
    variable.map(Node::Run).or_else(|| variable_in(graph, file, object?))
}
