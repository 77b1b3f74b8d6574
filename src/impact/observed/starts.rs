//! Where the walk for the selected change begins.

use rustc_hash::FxHashMap;

use super::decorators::Decorators;
use super::walk::{Ground, Met, Stop, items_of};
use crate::graph::{Class, Foreign, Graph, Sym};
use crate::impact::flow::dispatch::was_used_unasked;
use crate::impact::flow::{Node, NodeId};
use crate::impact::seeds::Seed;
use crate::impact::{Changed, SymbolDiff};
use crate::packet::{Edit, SymbolChange};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::python::{Facts, SymbolId, SymbolKind, Traits};
use crate::record::{CodePart, Recording, Usable};
use crate::sources::Sources;

/// A change to a function, with both sides of it.
struct EditedFunction<'e> {
    diff: &'e SymbolDiff,
    old: &'e Facts,
}

/// Each stop with the number of its seed. The seeds from `first_read` on stand for whole files.
pub fn of_change(
    ground: Ground<'_, '_>,
    sources: &Sources<'_>,
    changed: &Changed<'_>,
    (seeds, first_read): (&[Seed], usize),
    recording: &Recording,
) -> Vec<(Stop, usize)> {
    let graph = ground.graph;
    let mut diffs = FxHashMap::default();
    for diff in &changed.symbols {
        let Some(old) = sources.old_facts(diff.file) else { continue };
        let (facts, id) = diff.latest(old, graph.facts(diff.file));
        diffs.insert(
            (graph.path(diff.file), facts.qualified_name(id)),
            EditedFunction { diff, old },
        );
    }
    let mut starts = Vec::new();
    for (index, seed) in seeds.iter().enumerate() {
        let stops = match diffs.get(&(&seed.path, seed.name.clone())) {
            _ if index >= first_read => of_read(sources, recording, seed),
            Some(edited) => edited.stops(ground, recording, seed.node),
            None if is_answered_by_opening(sources, recording, &seed.path) => Vec::new(),
            None => vec![Stop::Node(seed.node, Met::all())],
        };
        starts.extend(stops.into_iter().map(|stop| (stop, index)));
    }
    starts
}

/// Whether the tests that depend on this data file are just those that opened it.
pub fn is_answered_by_opening(
    sources: &Sources<'_>,
    recording: &Recording,
    path: &RepoPath,
) -> bool {
    let item = recording.find(&Usable::File(path.clone()));
    item.is_some_and(|item| !recording.is_bypassed[item])
        && FileKind::of(path) == FileKind::Other
        && matches!(Changed::edit(sources.snapshot, path), Some(Edit::Modified) | None)
}

/// A selected file as something that is opened or listed, and, if it is gone, as code.
pub fn items_of_file(sources: &Sources<'_>, recording: &Recording, path: &RepoPath) -> Vec<usize> {
    let mut items = Vec::from_iter(recording.find(&Usable::File(path.clone())));
    let edit = Changed::edit(sources.snapshot, path);
    if matches!(edit, Some(Edit::Added | Edit::Deleted)) {
        items.extend(recording.listing_of(path));
    }
    if edit == Some(Edit::Deleted) {
        items.extend(recording.code_in(path));
    }
    items
}

fn of_read(sources: &Sources<'_>, recording: &Recording, seed: &Seed) -> Vec<Stop> {
    let items = items_of_file(sources, recording, &seed.path);
    items.into_iter().map(|item| at_file(&seed.path, item, seed.node)).collect()
}

/// A package often takes its version or its description from a document at the top of the
/// repository. That is no reason to select every test that imports it.
pub fn at_file(path: &RepoPath, item: usize, node: NodeId) -> Stop {
    match FileKind::of(path) == FileKind::Prose && path.folder().is_empty() {
        true => Stop::NotByImports(item, node),
        false => Stop::Item(item, node),
    }
}

/// The methods whose calls a new one takes over, if it takes all its calls from such.
pub fn hidden_by(graph: &Graph<'_>, method: Sym) -> Option<Vec<Sym>> {
    /// Beyond this, those who ask for the name are fewer to look at.
    const MOST_SUBCLASSES: usize = 256;
    let (class, name) = (graph.class_of(method)?, graph.name(method));
    graph.definitions(class, name).find(|it| *it != method)?;
    let family = [vec![class], graph.descendants(class, MOST_SUBCLASSES)?].concat();
    let next = |it| graph.definitions(it, name).skip_while(|it| *it != method).nth(1);
    // A base from another distribution may stand before them, unseen.
    let mixes = |it: &Class| {
        let given = graph.facts(it.sym.file).items(graph.symbol(it.sym).bases);
        given.len() > it.bases.len().max(1) && it.foreign > Foreign::Inert
    };
    let is_all_seen = !family.iter().flat_map(|it| graph.ancestors(*it)).any(mixes);
    let hidden = Vec::from_iter(family.into_iter().filter_map(next));
    let is_plain = |it: &Sym| {
        graph.symbol(*it).kind == SymbolKind::Function
            && !is_abstract(graph, *it)
            && Decorators::of(graph, it.file, graph.facts(it.file), it.id).are_transparent()
    };
    (is_all_seen && hidden.iter().chain([&method]).all(is_plain)).then_some(hidden)
}

fn is_abstract(graph: &Graph<'_>, method: Sym) -> bool {
    graph.facts(method.file).has_decorator(method.id, "abstractmethod")
}

impl EditedFunction<'_> {
    /// For one of the nodes at which the static selection has the change enter.
    fn stops(&self, ground: Ground<'_, '_>, recording: &Recording, node: NodeId) -> Vec<Stop> {
        let (graph, Self { diff, old }) = (ground.graph, self);
        let is_function =
            |facts: &Facts, id: &SymbolId| facts.symbol(*id).kind == SymbolKind::Function;
        let before = diff.before.filter(|id| is_function(old, id));
        let now = diff.sym().filter(|sym| is_function(graph.facts(sym.file), &sym.id));
        let is_own = now.is_some_and(|sym| ground.flow.nodes.id(Node::Run(sym)) == node);
        let everyone = Stop::Node(node, Met::all());
        match (diff.change, before, now) {
            (SymbolChange::Body | SymbolChange::Signature, Some(before), Some(now)) => self
                .altered(graph, recording, (before, now), is_own.then_some(node))
                .unwrap_or_else(|| vec![everyone]),
            (SymbolChange::Added, None, Some(now)) if is_own => match hidden_by(graph, now) {
                Some(hidden) => {
                    let entered = hidden.into_iter().chain([now]);
                    entered
                        .map(|it| Stop::Node(ground.flow.nodes.id(Node::Run(it)), Met::ENTERED))
                        .collect()
                }
                None => vec![everyone],
            },
            // What it was may have been entered by ways that the tree no longer shows.
            _ => {
                let gone = diff.before.filter(|_| diff.now.is_none() || before.is_some());
                let former = gone
                    .map(|it| recording.code_under(graph.path(diff.file), &old.qualified_name(it)));
                let former = former.unwrap_or_default();
                let is_seen = !former.is_empty()
                    && before.is_some_and(|it| self.acts_only_when_entered(graph, it));
                let met = if is_seen { Met::all() - Met::INSTANCES } else { Met::all() };
                former
                    .into_iter()
                    .map(|item| Stop::Item(item, node))
                    .chain([Stop::Node(node, met)])
                    .collect()
            }
        }
    }

    /// Whether no base, metaclass or decorator can have depended on a removed method being there.
    fn acts_only_when_entered(&self, graph: &Graph<'_>, method: SymbolId) -> bool {
        let (old, file) = (self.old, self.diff.file);
        let class =
            old.class_of(method).and_then(|it| graph.symbol_named(file, &old.qualified_name(it)));
        let Some(id) = class.and_then(|it| graph.class_id(it)) else { return false };
        let (class, name) = (graph.class(id), old.name(old.symbol(method).name));
        (class.foreign == Foreign::Inert || !was_used_unasked(graph, class, old, method))
            && !class.has_metaclass
            && graph.facts(file).decorators(class.sym.id).next().is_none()
            && !graph.definitions(id, name).any(|it| is_abstract(graph, it))
            && !old.has_decorator(method, "abstractmethod")
            && Decorators::of(graph, file, old, method).are_transparent()
    }

    /// For a function that both sides have. `own` is its node, if that is the one asked about.
    fn altered(
        &self,
        graph: &Graph<'_>,
        recording: &Recording,
        (before, now): (SymbolId, Sym),
        own: Option<NodeId>,
    ) -> Option<Vec<Stop>> {
        let sides = [(self.old, before), (graph.facts(now.file), now.id)];
        let [was, is] = sides.map(|(facts, id)| Decorators::of(graph, now.file, facts, id));
        let is_abstract =
            sides.iter().any(|(facts, id)| facts.has_decorator(*id, "abstractmethod"));
        let Some(node) = own else {
            // The static selection fears that a decorator which is gone had registered it.
            let is_cleared = !was.own.is_empty() && was.only_wrap(graph) && !is_abstract;
            return is_cleared.then(Vec::new);
        };
        let [old_shape, new_shape] = sides.map(|(facts, id)| {
            let parameters = facts.parameters_of(id).iter();
            let parameters =
                parameters.map(|it| (facts.name(it.name), it.kind, it.default.is_some()));
            (
                Vec::from_iter(parameters),
                facts.symbol(id).traits & (Traits::ASYNC | Traits::GENERATOR | Traits::SETTABLE),
            )
        });
        let [old_names, new_names] =
            sides.map(|(facts, id)| Vec::from_iter(facts.decorators(id).map(|(name, _)| name)));
        let mut met = Met::ENTERED;
        met.set(Met::CALLERS | Met::NAMESAKES, old_shape != new_shape);
        met.set(
            Met::HOLDERS,
            old_names != new_names || !is.only_wrap(graph) && self.has_new_arguments(sides),
        );
        let mut stops = vec![Stop::Node(node, met)];
        // A compiler's decorator, say, has the function run without Python entering it.
        let is_entered = items_of(graph, recording, now, &CodePart::BOTH).next().is_some();
        if self.diff.change == SymbolChange::Signature || !is_entered && is.has_opaque {
            stops.extend([was, is].iter().flat_map(|it| it.stops(graph, recording, node)));
        }
        Some(stops)
    }

    /// Whether its header differs in more than its parameters, as a decorator's arguments would.
    fn has_new_arguments(&self, sides: [(&Facts, SymbolId); 2]) -> bool {
        let [was, is] = sides.map(|(facts, id)| {
            Vec::from_iter(
                facts.parameters_of(id).iter().map(|it| it.default.map(|(_, digest)| digest)),
            )
        });
        let takes_any =
            |(facts, id): &(&Facts, SymbolId)| facts.decorators(*id).any(|it| !it.1.is_empty());
        self.diff.change == SymbolChange::Signature && (was == is || sides.iter().any(takes_any))
    }
}
