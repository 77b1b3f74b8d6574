//! The code that is sure to use a change.

use rustc_hash::FxHashMap;

use super::{Backwards, Visit};
use crate::frameworks::passive::holds_data;
use crate::impact::flow::{Edge, Marks, Node, NodeId, Verb};
use crate::impact::seeds::Seed;
use crate::links::Dependent;
use crate::python::{Expr, ExprId, Facts};
use crate::semantic::origin::{outside_bases, symbol_named};
use crate::semantic::{ClassId, Foreign, Graph, Sym};

impl Backwards<'_, '_> {
    /// Nearest first. Imports and guesses do not count.
    pub fn dependents<'s>(self, seeds: impl Iterator<Item = &'s Seed>) -> Vec<Dependent> {
        let (mut starts, mut known) = (Vec::new(), FxHashMap::default());
        for seed in seeds {
            let changed = match (self.node(seed.node), self.graph.file_at(&seed.path)) {
                (Node::Run(sym), _) => sym,
                (_, Some(file)) => file.module(),
                (_, None) => continue,
            };
            let line = self.graph.symbol(changed).line;
            let receiver = self.graph.class_of(changed);
            let start =
                Dependent { sym: changed, distance: 0, changed, via: changed, line, receiver };
            known.entry(seed.node).or_insert(start);
            starts.push(seed.node);
        }
        let users = |node| {
            let is_import = matches!(self.node(node), Node::Run(sym) if sym == sym.file.module());
            let is_hook = self.is_for_a_framework(node) && !self.is_asked_for(node);
            self.edges_into(node).take_while(move |_| !is_import).filter(move |(_, edge)| {
                is_hook && edge.verb == Verb::Has && !edge.marks.contains(Marks::TWIN)
                    || self.is_sure(edge) && (edge.line > 0 || !self.is_detour(edge))
            })
        };
        let mut found = Vec::new();
        for Visit { node, by, .. } in self.walk(starts, users) {
            let edge = by.map(|id| &self.flow.edges[id as usize]);
            let Some(mut here) = known.get(&edge.map_or(node, |it| it.to)).copied() else {
                continue;
            };
            if let Some(edge) = edge.filter(|it| it.line > 0) {
                (here.distance, here.line) = (here.distance + 1, edge.line);
            }
            if let Node::Run(sym) = self.node(node) {
                let Ok(receiver) = receiver_in(self.graph, sym, &here) else { continue };
                here.receiver = receiver;
                found.push(Dependent { sym, ..here });
                here.via = sym;
            }
            known.insert(node, here);
        }
        found
    }

    /// Whoever uses a view or a form has its framework call the methods, such as `form_valid`.
    /// Not so whoever uses a model.
    fn is_for_a_framework(self, node: NodeId) -> bool {
        let Node::Run(sym) = self.node(node) else { return false };
        let class = self.graph.class_of(sym).map(|it| self.graph.class(it));
        // A base that is a variable of the project's is unknown, and no framework.
        let mut bases =
            self.graph.class_of(sym).into_iter().flat_map(|it| outside_bases(self.graph, it));
        class.is_some_and(|it| it.foreign == Foreign::Framework && !holds_data(self.graph, it))
            && bases.any(|(by, base)| symbol_named(self.graph, by.file, base).is_none())
    }

    /// Whether the product calls a method by a name that it alone has, as it would not a framework's.
    fn is_asked_for(self, method: NodeId) -> bool {
        let Node::Run(sym) = self.node(method) else { return false };
        let name = self.flow.nodes.name(self.graph.name(sym));
        let own = self.has_unique_name(sym).then(|| self.flow.nodes.id(Node::Asked(sym)));
        let mut asking = name.into_iter().chain(own).flat_map(|it| self.edges_into(it));
        asking.any(|(_, edge)| {
            self.is_sure(edge) && edge.line > 0 && !self.graph.file(edge.file).is_test_code
        })
    }

    /// Whether the edge says only that some class might be the one: from a view's base to one
    /// subclass's override, or from a name to a member in the tests.
    fn is_detour(self, edge: &Edge) -> bool {
        let Node::Asked(member) = self.node(edge.to) else { return false };
        match self.node(edge.from) {
            Node::Asked(_) => self.is_for_a_framework(self.flow.nodes.id(Node::Run(member))),
            Node::Name(_) => self.graph.file(member.file).is_test_code,
            _ => false,
        }
    }
}

/// No object runs both the user and the change.
struct Unrelated;

/// What `self` must be in `user` for it to meet the change by the way `from`. A class does not
/// get its sibling's members through their base:
///
/// ```python
/// class Export(Job):
///     limit = 5  # changed
/// class Import(Job):
///     def run(self): return self.limit
/// ```
fn receiver_in(
    graph: &Graph<'_>,
    user: Sym,
    from: &Dependent,
) -> Result<Option<ClassId>, Unrelated> {
    let (facts, own) = (graph.facts(user.file), graph.class_of(user));
    let (Some(class), Some(receiver)) = (own.or(graph.class_id(user)), from.receiver) else {
        return Ok(own);
    };
    let extends = |class, base| graph.class(class).mro.contains(&base);
    let name = graph.name(from.via);
    let is_asked_of_self = || {
        let mut asked = facts.uses.iter().filter(|it| (it.owner, it.line) == (user.id, from.line));
        (extends(receiver, class) || graph.class_member(class, name).is_some())
            && asked.any(|it| asks_self(facts, facts.uncalled(it.expr).0, name))
    };
    let inherits = own.is_none() && graph.class_of(from.via).is_some_and(|it| extends(class, it));
    if own == Some(receiver) || !inherits && !is_asked_of_self() {
        return Ok(own);
    }
    if extends(class, receiver) {
        return Ok(Some(class));
    }
    // An heir that has its own version of `user`, and does not call this one, never runs it.
    let used =
        graph.class_member(receiver, graph.name(user)).filter(|it| own.is_some() && *it != user);
    let calls_it = |it: Sym| {
        graph.facts(it.file).calls_to(&[graph.name(user)]).any(|call| call.0.owner == it.id)
    };
    if extends(receiver, class) && used.is_some_and(|it| !calls_it(it)) {
        return Err(Unrelated);
    }
    // Mixins meet in a class that extends both.
    let below = graph.descendants(receiver, usize::MAX).unwrap_or_default();
    match extends(receiver, class) || below.iter().any(|it| extends(*it, class)) {
        true => Ok(Some(receiver)),
        false => Err(Unrelated),
    }
}

/// Whether `expr` is `self.name`, or goes on from it.
fn asks_self(facts: &Facts, expr: ExprId, name: &str) -> bool {
    let Expr::Attribute(object, asked) = facts.expr(expr) else { return false };
    match facts.expr(object) {
        Expr::Receiver(_) | Expr::ReceiverClass(_) => facts.name(asked) == name,
        _ => asks_self(facts, object, name),
    }
}
