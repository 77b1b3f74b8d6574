//! Code that is handed to something at import, and called later from there.

use std::sync::{LazyLock, RwLock};

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{Edge, Edges, FlowContext, Lead, Marks, Node, NodeId, Verb};
use crate::graph::{ClassId, FileId, Graph, Sym, Target, Value};
use crate::python::{Expr, ExprId, Facts, SymbolKind};

/// How deep a registering function is followed into those that it calls.
const MOST_CALLS: u8 = 2;

/// What [`Holders::filled_by`] has found, by function and depth. One decorator can serve every file.
pub type Fillings = RwLock<FxHashMap<(Sym, u8), Vec<Node>>>;

pub fn add(file: FileId, fillings: &Fillings, out: &mut Edges<'_, '_>) {
    let (graph, facts) = (out.graph, out.graph.facts(file));
    let finder = Holders { graph, file, fillings };
    for sym in facts.symbol_ids().map(|id| file.sym(id)) {
        let symbol = graph.symbol(sym);
        if graph.is_test_name(file, graph.name(sym)) {
            continue;
        }
        let mut holders = Vec::new();
        if symbol.kind == SymbolKind::Statement && facts.class_of(sym.id).is_none() {
            holders = finder.of_statement(symbol.value);
        }
        let is_method = facts.class_of(sym.id).is_some();
        for decorator in facts.items(symbol.decorators) {
            let name = facts.last_name(facts.uncalled(decorator.value).0).unwrap_or_default();
            let found = finder.of_call(decorator.value, false).into_iter();
            let is_for_its_class = is_method && marks_a_method(name);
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
            let lead = out.lead_from(holder).at(file, symbol.lines.0.max(1), Verb::Holds).guess();
            out.add_value(lead, sym);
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
            out.add(Lead::silent(edge.from).marked(Marks::DIRECT), Node::Run(holder));
        }
    }
    let readers = edges.iter_mut().filter(|edge| is_holder[edge.to.index()]);
    for edge in readers.filter(|edge| !edge.marks.contains(Marks::DECORATES)) {
        edge.to = contents[&edge.to];
    }
    edges.extend(out.all);
}

/// A method's spare node is taken by `super()`.
pub fn can_have_contents(graph: &Graph<'_>, sym: Sym) -> bool {
    match graph.symbol(sym).kind {
        SymbolKind::Function => graph.facts(sym.file).class_of(sym.id).is_none(),
        kind => kind == SymbolKind::Variable,
    }
}

pub fn add_subclasses(lead: Lead, class: ClassId, out: &mut Edges<'_, '_>) {
    for subclass in out.graph.descendants(class, usize::MAX).unwrap_or_default() {
        out.add(lead.guess(), Node::Live(out.graph.class(subclass).sym));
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

/// Whether such a decorator only tells the method's own class of it.
fn marks_a_method(name: &str) -> bool {
    name == "action" || ["validat", "serializer"].iter().any(|part| name.contains(part))
}

/// Finds the objects that end up holding what is passed to a call.
struct Holders<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
    fillings: &'g Fillings,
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
        if let Value::Function(function) = graph.value(file, callee) {
            holders.extend(self.filled_by(function, MOST_CALLS));
        }
        // `@receiver(order_paid)`
        let is_object = |item: &&crate::python::Item| {
            facts.name(item.keyword).is_empty() && !is_statement && is_registering(name)
        };
        let objects = arguments
            .iter()
            .filter(is_object)
            .filter_map(|item| holder_in(graph, file, item.value));
        holders.extend(objects);
        let hands_over_code = || {
            arguments
                .iter()
                .any(|item| !matches!(facts.expr(item.value), Expr::Str(_) | Expr::Literal(_)))
        };
        let is_wrapper = matches!(
            name,
            "command" | "singledispatch" | "singledispatchmethod" | "delete" | "get"
        );
        if holders.is_empty()
            && if is_statement { hands_over_code() } else { is_registering(name) && !is_wrapper }
        {
            holders.push(self.anyone());
        }
        holders
    }

    /// What is handed to another distribution can be called by any code that runs after the import.
    fn anyone(&self) -> Node {
        Node::Run(self.file.module())
    }

    /// The variables that `function`, or what it calls, puts things in.
    fn filled_by(&self, function: Sym, depth: u8) -> Vec<Node> {
        let known = self.fillings.read().ok().and_then(|all| all.get(&(function, depth)).cloned());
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
        _ = self.fillings.write().map(|mut all| all.insert((function, depth), filled.clone()));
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
