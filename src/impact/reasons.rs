//! Chains of edges, told as steps that a person can follow.

use rustc_hash::FxHashMap;

use super::flow::{Edge, EdgeId, Flow, Marks, Node, Verb};
use super::pytest::Collection;
use super::seeds::Seed;
use crate::packet::{Side, Step};
use crate::path::RepoPath;
use crate::python::SymbolKind;
use crate::semantic::{FileId, Graph, Hop, Sym, Target};

/// The path and the words of a step, and the next step with its own line.
type StepKey = (RepoPath, String, Option<(usize, Option<u32>)>);

/// Writes each step once, however many chains pass through it.
pub struct Reasons<'r, 'a> {
    graph: &'r Graph<'a>,
    flow: &'r Flow<'a>,
    tests: &'r Collection,
    pub steps: Vec<Step>,
    /// By the edge and the step after it.
    told: FxHashMap<(EdgeId, usize), usize>,
    ids: FxHashMap<StepKey, usize>,
    /// By file: the modules that pass on each name that it takes through a re-export.
    reexports: FxHashMap<FileId, FxHashMap<Sym, Vec<Hop<'a>>>>,
}

impl<'r, 'a> Reasons<'r, 'a> {
    pub fn new(graph: &'r Graph<'a>, flow: &'r Flow<'a>, tests: &'r Collection) -> Self {
        let (told, ids, reexports) = Default::default();
        Self { graph, flow, tests, steps: Vec::new(), told, ids, reexports }
    }

    /// The id of the step that says what changed.
    pub fn end(&mut self, says: &str, path: &RepoPath, line: Option<u32>, side: Side) -> usize {
        self.step(Step { id: 0, says: says.to_owned(), path: path.clone(), line, side, next: None })
    }

    /// The id of the first step of a chain.
    pub fn tell(&mut self, edges: &[EdgeId], seed: &Seed) -> usize {
        let mut next = self.end(&seed.says, &seed.path, seed.line, seed.side);
        for (at, id) in edges.iter().enumerate().rev() {
            let edge = &self.flow.edges[*id as usize];
            let from = self.flow.nodes.node(self.graph, edge.from);
            if edge.line == 0 && !self.begins_unseen(from, edge) {
                continue;
            }
            next = match self.told.get(&(*id, next)) {
                Some(known) => *known,
                None => {
                    let step = self.add_steps(from, &edges[at..], seed, next);
                    *self.told.entry((*id, next)).or_insert(step)
                }
            };
        }
        next
    }

    /// Whether an edge has no line because it starts in a file that is not Python.
    fn begins_unseen(&self, from: Node, edge: &Edge) -> bool {
        matches!(from, Node::Template(_))
            || (matches!(from, Node::Test(_)) && edge.marks.contains(Marks::GUESS))
    }

    fn add_steps(&mut self, from: Node, edges: &[EdgeId], seed: &Seed, mut next: usize) -> usize {
        let (graph, flow) = (self.graph, self.flow);
        let edge = &flow.edges[edges[0] as usize];
        // The edges after it that have no line lead on to what the line means.
        let is_joint = |id: &&EdgeId| {
            let edge = &flow.edges[**id as usize];
            edge.line == 0 && !self.begins_unseen(flow.nodes.node(graph, edge.from), edge)
        };
        let joints = edges[1..].iter().take_while(is_joint).map(|id| flow.edges[*id as usize].to);
        let passed: Vec<Node> =
            std::iter::once(edge.to).chain(joints).map(|id| flow.nodes.node(graph, id)).collect();
        let (first, last) = (passed[0], passed[passed.len() - 1]);
        let (subject, object) = (self.noun(from, seed), self.noun(last, seed));
        let (verb, asked) = (verb_of(edge.verb), self.noun(first, seed));
        let does = match (first, edge.verb) {
            (Node::Change(_), Verb::Ran) => format!("used {object} when recorded"),
            (_, Verb::Ran) => format!("ran {object} when recorded"),
            (Node::Name(_), Verb::Names) => {
                format!("has the string \"{}\", which may mean {object}", &asked[1..])
            }
            (Node::Name(_), _) => format!("{verb} {asked}, which may be {object}"),
            (Node::Junction(_), Verb::Requests) if object != asked => {
                format!("asks for {asked}, which may be {object}")
            }
            (Node::AnyMember(_), _) => format!("asks for a computed name, which may be {object}"),
            (_, Verb::Has) => format!("has {object}, which may be used without being named"),
            (Node::Run(_), Verb::Requests) => format!("gets the fixture {object}"),
            (Node::Whole(_), _) if first != last => format!("{verb} {asked}, which has {object}"),
            (Node::Live(class), _) if object != asked => {
                format!("{verb} {}, which has {object}", graph.qualified_name(class))
            }
            (_, Verb::Calls) if edge.marks.contains(Marks::AT_IMPORT) => {
                format!("calls {object} at import")
            }
            _ => format!("{verb} {object}"),
        };
        let says = format!("{subject} {does}");
        if let (Node::Run(target) | Node::Live(target), 1..) = (first, edge.line) {
            for hop in self.passers(edge.file, target).into_iter().rev() {
                let says = format!("{} exports {}", graph.module_name(hop.file), hop.name);
                next = self.push(says, graph.path(hop.file), Some(hop.line), next);
            }
        }
        match from {
            _ if edge.line > 0 => self.push(says, graph.path(edge.file), Some(edge.line), next),
            Node::Template(template) => {
                self.push(says, flow.nodes.templates[template as usize], None, next)
            }
            Node::Test(test) => self.push(says, &self.tests.all[test as usize].path, None, next),
            _ => next,
        }
    }

    fn push(&mut self, says: String, path: &RepoPath, line: Option<u32>, next: usize) -> usize {
        let (path, next) = (path.clone(), Some(next));
        self.step(Step { id: 0, says, path, line, side: Side::Current, next })
    }

    /// The id of a step, which is added if it is new. Many files take one name through one export.
    fn step(&mut self, step: Step) -> usize {
        let key = (step.path.clone(), step.says.clone(), step.next.map(|next| (next, step.line)));
        *self.ids.entry(key).or_insert_with(|| {
            self.steps.push(Step { id: self.steps.len() + 1, ..step });
            self.steps.len()
        })
    }

    /// The modules between `file` and the one that defines `target`.
    fn passers(&mut self, file: FileId, target: Sym) -> Vec<Hop<'a>> {
        let graph = self.graph;
        if file == target.file {
            return Vec::new();
        }
        let known = self.reexports.entry(file).or_insert_with(|| {
            let passed_on =
                graph.lookups(file).into_iter().filter_map(|lookup| match lookup.target {
                    Target::Symbol(sym) => Some((
                        sym,
                        lookup.hops.into_iter().take_while(|hop| hop.file != sym.file).collect(),
                    )),
                    _ => None,
                });
            passed_on.collect()
        });
        known.get(&target).cloned().unwrap_or_default()
    }

    fn noun(&self, node: Node, seed: &Seed) -> String {
        let graph = self.graph;
        match node {
            Node::Run(sym)
            | Node::Live(sym)
            | Node::Family(sym)
            | Node::AnyMember(sym)
            | Node::Asked(sym)
            | Node::Super(sym)
            | Node::Contents(sym) => {
                let symbol = graph.symbol(sym);
                let is_unnamed = symbol.kind <= SymbolKind::Statement
                    && graph.facts(sym.file).class_of(sym.id).is_none();
                if is_unnamed {
                    graph.module_name(sym.file).to_owned()
                } else {
                    graph.qualified_name(sym)
                }
            }
            Node::Holder(member) => {
                graph.qualified_name(member.file.sym(graph.symbol(member).parent))
            }
            Node::Whole(file) => graph.module_name(file).to_owned(),
            Node::Setup(_) => "pytest".to_owned(),
            Node::Name(name) => format!(".{}", self.flow.nodes.names[name as usize]),
            Node::Template(template) => {
                self.flow.nodes.templates[template as usize].file_name().to_owned()
            }
            Node::Test(test) => {
                let test = &self.tests.all[test as usize];
                test.name.as_ref().map_or_else(
                    || test.path.file_name().to_owned(),
                    |name| name.replace("::", "."),
                )
            }
            Node::Subprocess => "a program".to_owned(),
            Node::Plugins => "a plugin".to_owned(),
            Node::Reflection => "a computed name".to_owned(),
            Node::Junction(junction) => self.flow.nodes.junctions.nouns[junction as usize].clone(),
            Node::Change(_) => seed.name.clone(),
        }
    }
}

fn verb_of(verb: Verb) -> &'static str {
    match verb {
        Verb::Calls => "calls",
        Verb::Uses => "uses",
        Verb::Imports => "imports",
        Verb::Extends => "extends",
        Verb::Names => "names",
        Verb::Loads => "loads",
        Verb::Runs => "runs",
        Verb::Ran => "ran",
        Verb::Holds => "is given",
        Verb::Has => "has",
        Verb::Requests => "asks for",
    }
}
