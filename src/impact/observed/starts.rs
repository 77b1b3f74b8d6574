//! Where the walk for the selected change begins.

use rustc_hash::FxHashMap;

use super::decorators::Decorators;
use super::stops::{Affected, Except, Stop, items_of};
use crate::impact::flow::NodeId;
use crate::impact::flow::dispatch::was_used_implicitly;
use crate::impact::reach::Backwards;
use crate::impact::seeds::Seed;
use crate::impact::{Changed, SymbolDiff};
use crate::packet::{Edit, SymbolChange};
use crate::path::RepoPath;
use crate::project::{FileKind, is_template};
use crate::python::{Facts, SymbolId, SymbolKind, Traits};
use crate::record::{CodePart, Item, Recording, User};
use crate::semantic::{Class, Foreign, Graph, Sym};
use crate::sources::Sources;

/// A change to a function, with both sides of it.
struct EditedFunction<'e> {
    diff: &'e SymbolDiff,
    old: &'e Facts,
}

/// Each stop with the number of its seed. The seeds from `first_read` on stand for whole files.
pub fn of_change(
    backwards: Backwards<'_, '_>,
    sources: &Sources<'_>,
    changed: &Changed<'_>,
    (seeds, first_read): (&[Seed], usize),
    recording: &Recording,
) -> Vec<(Stop, usize)> {
    let graph = backwards.graph;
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
            _ if index >= first_read => of_file(sources, recording, &seed.path, seed.node),
            Some(edited) => edited.stops(backwards, recording, seed.node),
            None if is_answered_by_opening(sources, recording, &seed.path) => {
                // Code that names the very file may give it to compiled code, which opens it unseen.
                let naming = Stop::Node(seed.node, Affected::all() - Affected::NAMESAKES);
                Vec::from_iter((!is_template(&seed.path)).then_some(naming))
            }
            None => vec![Stop::Node(seed.node, Affected::all())],
        };
        starts.extend(stops.into_iter().map(|stop| (stop, index)));
    }
    starts
}

/// Whether the record shows who reads this data file, so that no guess at that is needed.
pub fn is_answered_by_opening(
    sources: &Sources<'_>,
    recording: &Recording,
    path: &RepoPath,
) -> bool {
    let item = recording.find(&Item::File(path.clone()));
    item.is_some_and(|item| !recording.is_bypassed[item])
        && FileKind::of(path) == FileKind::Other
        && matches!(Changed::edit(sources.snapshot, path), Some(Edit::Modified) | None)
}

/// Where to find the users of a selected file: who opened or listed it, or ran it if it is gone.
pub fn of_file(
    sources: &Sources<'_>,
    recording: &Recording,
    path: &RepoPath,
    node: NodeId,
) -> Vec<Stop> {
    let edit = Changed::edit(sources.snapshot, path);
    let mut stops =
        users_of_file(recording, path, matches!(edit, Some(Edit::Added | Edit::Deleted)), node);
    if edit == Some(Edit::Deleted) {
        stops.extend(recording.code_in(path).map(|item| Stop::item(item, node)));
    }
    stops
}

/// Who opened the file or asked about it, and who listed its folder if it `came_or_went`.
pub fn users_of_file(
    recording: &Recording,
    path: &RepoPath,
    came_or_went: bool,
    node: NodeId,
) -> Vec<Stop> {
    let kind = FileKind::of(path);
    // A package often takes its version or its description from a document at the top of the
    // repository. That is no reason to select every test that imports it.
    let is_readme = kind == FileKind::Prose && path.folder().is_empty();
    let except = if is_readme { Except::IMPORTS } else { Except::empty() };
    // A traceback asks whether each of its modules exists.
    let asked = recording
        .find(&Item::Stat(path.clone()))
        .filter(|_| came_or_went || kind != FileKind::Python);
    let used = recording.find(&Item::File(path.clone())).into_iter().chain(asked);
    let mut stops = Vec::from_iter(used.map(|item| Stop::Item(item, node, except)));
    if let Some(listing) = recording.listing_of(path).filter(|_| came_or_went) {
        // A runner lists folders to find code. A note that is left there is nothing to it.
        let is_alike = |item: &Item| matches!(item, Item::File(it) if it.folder() == path.folder() && it.extension() == path.extension());
        let is_sought = kind == FileKind::Python || recording.items.iter().any(is_alike);
        stops.push(Stop::Item(
            listing,
            node,
            if is_sought { except } else { except | Except::RUNNER },
        ));
    }
    stops
}

/// The calls that a new method takes over: those of the methods that it hides, on its own class.
pub fn taken_over_by(
    backwards: Backwards<'_, '_>,
    recording: &Recording,
    method: Sym,
) -> Option<Vec<Stop>> {
    let graph = backwards.graph;
    let class = |of: Sym| {
        let name = graph.facts(of.file).qualified_name(graph.symbol(of).parent);
        Some(format!("{}::{name}", graph.path(of.file)))
    };
    let stops = hidden_by(graph, method)?.into_iter().flat_map(|hidden| {
        let (path, node) = (graph.path(hidden.file), backwards.run(hidden));
        let on = |class| {
            recording.find(&Item::Receiver(path.clone(), graph.qualified_name(hidden), class))
        };
        let is_cached = items_of(graph, recording, hidden, &[CodePart::Own])
            .iter()
            .any(|it| recording.is_bypassed[*it]);
        // Receivers are noted only for a class that had subclasses.
        if is_cached || on(class(hidden)).is_none() {
            return vec![Stop::Node(node, Affected::ENTERED)];
        }
        let items = on(class(method)).into_iter().chain(on(None));
        items.map(|item| Stop::item(item, node)).collect()
    });
    Some(stops.chain([Stop::Node(backwards.run(method), Affected::ENTERED)]).collect())
}

/// The methods whose calls a new one takes over, if it takes all its calls from such.
fn hidden_by(graph: &Graph<'_>, method: Sym) -> Option<Vec<Sym>> {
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
    fn stops(
        &self,
        backwards: Backwards<'_, '_>,
        recording: &Recording,
        node: NodeId,
    ) -> Vec<Stop> {
        let (graph, Self { diff, old }) = (backwards.graph, self);
        let is_function =
            |facts: &Facts, id: &SymbolId| facts.symbol(*id).kind == SymbolKind::Function;
        let before = diff.before.filter(|id| is_function(old, id));
        let now = diff.sym().filter(|sym| is_function(graph.facts(sym.file), &sym.id));
        let is_own = now.is_some_and(|sym| backwards.run(sym) == node);
        let everyone = Stop::Node(node, Affected::all());
        match (diff.change, before, now) {
            (SymbolChange::Body | SymbolChange::Signature, Some(before), Some(now)) => self
                .altered(graph, recording, (before, now), is_own.then_some(node))
                .unwrap_or_else(|| vec![everyone]),
            (SymbolChange::Added, None, Some(now)) if is_own => {
                taken_over_by(backwards, recording, now).unwrap_or_else(|| vec![everyone])
            }
            // What it was may have been entered by ways that the tree no longer shows.
            _ => {
                let gone = diff.before.filter(|_| diff.now.is_none() || before.is_some());
                let former = gone
                    .map(|it| recording.code_under(graph.path(diff.file), &old.qualified_name(it)));
                let former = former.unwrap_or_default();
                let is_seen = !former.is_empty()
                    && before.is_some_and(|it| self.acts_only_when_entered(graph, it));
                let mut affected = Affected::all();
                if let Some(function) = before.filter(|_| is_seen) {
                    affected -= Affected::INSTANCES;
                    // Each call that got to it entered it, unless it only made a generator.
                    let is_lazy =
                        old.symbol(function).traits.intersects(Traits::ASYNC | Traits::GENERATOR);
                    affected.set(Affected::PRODUCT_CALLS, is_lazy || is_own);
                    affected.set(
                        Affected::PRODUCT_READS,
                        is_lazy || is_own || !old.is_property(function),
                    );
                }
                let is_top_level = gone.is_some_and(|it| old.class_of(it).is_none());
                let loaded =
                    backwards.loaders_of(recording, diff.file, node).filter(|_| is_top_level);
                (former.into_iter().map(|item| Stop::item(item, node)))
                    .chain(loaded)
                    .chain([Stop::Node(node, affected)])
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
        (class.foreign == Foreign::Inert || !was_used_implicitly(graph, class, old, method))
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
            let defined = items_of(graph, recording, now, &[CodePart::Definition]);
            let had_no_effect =
                !was.has_opaque && defined.iter().any(|it| !recording.is_bypassed[*it]);
            let is_cleared =
                !was.own.is_empty() && (had_no_effect || was.only_wrap(graph)) && !is_abstract;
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
        let mut affected = Affected::ENTERED;
        affected.set(
            Affected::CALLERS | Affected::NAMESAKES | Affected::PRODUCT,
            old_shape != new_shape,
        );
        affected.set(
            Affected::HOLDERS,
            old_names != new_names || !is.only_wrap(graph) && self.has_new_arguments(sides),
        );
        let mut stops = Vec::new();
        // `create_autospec(send)` reads the parameters and enters nothing. What an import makes of
        // them is found by the code that names the function.
        let inspected = items_of(graph, recording, now, &[CodePart::Inspected]);
        for item in inspected.into_iter().filter(|_| self.diff.change == SymbolChange::Signature) {
            stops.push(Stop::Item(item, node, Except::all()));
            if recording
                .users(item)
                .any(|it| matches!(it, User::Item(it) if recording.items[it].is_import()))
            {
                affected |= Affected::TAKERS | Affected::HOLDERS | Affected::PRODUCT;
            }
        }
        stops.push(Stop::Node(node, affected));
        // A compiler's decorator, say, has the function run without Python entering it.
        let is_entered = !items_of(graph, recording, now, &CodePart::ENTERED).is_empty();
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
