//! No test reaches a changed function.
//!
//! Analysis can miss a way from a test to the code, so this is said only where nothing hints at one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Draft;
use super::support::causes::dotted;
use super::support::deprecation::Deprecations;
use crate::evidence::Evidence;
use crate::frameworks::passive::is_passive;
use crate::impact::{SymbolDiff, is_registering};
use crate::packet::{Cause, SymbolChange, TestedFunction};
use crate::project::is_template;
use crate::python::{Role, SymbolKind, Traits};
use crate::semantic::builtins::is_dunder;
use crate::semantic::product::is_product;
use crate::semantic::{Foreign, Graph, Sym, Target};
use crate::text::{decode, is_among, words_in};
use crate::words::some_names;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { graph, changed, reach, .. } = evidence;
    let wanted = |diff: &SymbolDiff| {
        diff.sym().filter(|sym| reach.untested.contains(sym) && wants_test(graph, diff, *sym))
    };
    let mut untested: Vec<Sym> = changed.symbols.iter().filter_map(wanted).collect();
    if reach.tests.total == 0 || untested.is_empty() {
        return Vec::new();
    }
    let doubtful = doubtful(evidence, &handlers(evidence), &untested);
    // Nobody writes tests for what is on its way out.
    let mut deprecations = Deprecations::new(evidence);
    untested.retain(|sym| !doubtful.contains(sym) && !deprecations.now(*sym));
    // A file is one cause, however many of its symbols changed.
    let of_file = |untested: &[Sym]| {
        let (first, at) = (untested[0], graph.location(untested[0]));
        let names = some_names(untested.iter().map(|sym| graph.qualified_name(*sym)), 3);
        let subject = match untested.len() {
            1 => dotted(graph, first),
            _ => graph.module_name(first.file).to_owned(),
        };
        let cause = Cause { says: format!("{names} changed"), subject, at };
        Draft::at_cause(cause, String::new(), format!("no test reaches {names}"))
    };
    untested.chunk_by(|a, b| a.file == b.file).map(of_file).collect()
}

/// The changed functions that want a test, less those that one may reach in a way that analysis
/// does not follow, and those that no test reaches at all, of which a finding speaks.
pub fn tested_functions(evidence: &Evidence<'_>) -> Vec<TestedFunction> {
    let Evidence { graph, changed, reach, .. } = evidence;
    let wanted = |diff: &SymbolDiff| diff.sym().filter(|sym| wants_test(graph, diff, *sym));
    let wanted: FxHashSet<Sym> = changed.symbols.iter().filter_map(wanted).collect();
    let functions = reach
        .tested
        .iter()
        .filter(|(sym, _)| wanted.contains(sym) && !reach.untested.contains(sym));
    let guessed = Vec::from_iter(functions.clone().filter(|it| it.1.tests == 0).map(|it| it.0));
    let mut doubtful = FxHashSet::default();
    if !guessed.is_empty() {
        let handlers = handlers(evidence);
        doubtful = self::doubtful(evidence, &handlers, &guessed);
        doubtful.extend(run_unseen(evidence, &handlers, &guessed));
    }
    functions.filter(|(sym, _)| !doubtful.contains(sym)).map(|(_, it)| it.clone()).collect()
}

/// Those that a framework or an import runs, themselves or through their users. There a guess, as at
/// a computed URL, is mostly right.
fn run_unseen(evidence: &Evidence<'_>, handlers: &FxHashSet<Sym>, guessed: &[Sym]) -> Vec<Sym> {
    let Evidence { graph, reach, .. } = evidence;
    let is_run_unseen = |sym: Sym| {
        let class = graph.class_of(sym).map(|it| graph.class(it));
        handlers.contains(&sym)
            || graph.facts(sym.file).decorators(sym.id).any(|it| is_registering(it.0))
            || graph.symbol(sym).kind < SymbolKind::Function
            || is_dunder(graph.name(sym))
            || class.is_some_and(|it| handlers.contains(&it.sym) || it.foreign != Foreign::Inert)
    };
    let users =
        reach.dependents.iter().filter(|it| guessed.contains(&it.changed) && is_run_unseen(it.sym));
    // A caller that changed too is no dependent of it.
    let has_such_caller = |sym: &Sym| {
        graph
            .facts(sym.file)
            .calls_to(&[graph.name(*sym)])
            .any(|it| is_run_unseen(sym.file.sym(it.0.owner)))
    };
    users.map(|it| it.changed).chain(guessed.iter().copied().filter(has_such_caller)).collect()
}

fn handlers(evidence: &Evidence<'_>) -> FxHashSet<Sym> {
    evidence.links.frameworks.entries.iter().filter_map(|it| it.handler).collect()
}

fn wants_test(graph: &Graph<'_>, diff: &SymbolDiff, sym: Sym) -> bool {
    let (facts, symbol) = (graph.facts(sym.file), graph.symbol(sym));
    let class = graph.class_of(sym).or(graph.class_id(sym)).map(|it| graph.class(it));
    let is_declaration = symbol.traits.contains(Traits::TYPE_ONLY)
        || facts.has_decorator(sym.id, "abstractmethod")
        || class.is_some_and(|it| it.is_protocol || only_raises(graph, sym))
        || graph.path(sym.file).ends_with(".pyi");
    let has_methods = || {
        let mut members = class.iter().flat_map(|it| &it.members);
        members.any(|it| {
            graph.symbol(*it).kind == SymbolKind::Function
                && !facts.has_decorator(it.id, "abstractmethod")
        })
    };
    let is_code = match (symbol.kind, diff.change) {
        (
            SymbolKind::Function,
            SymbolChange::Body | SymbolChange::Signature | SymbolChange::Added,
        ) => true,
        (SymbolKind::Class, SymbolChange::Added) => has_methods(),
        _ => false,
    };
    is_code
        && !diff.is_respelled
        && !is_declaration
        && !is_among("__repr__ __dir__", graph.name(sym))
        && is_product(graph, sym.file)
}

/// A method that is left to subclasses, and names nothing but `NotImplementedError`.
fn only_raises(graph: &Graph<'_>, method: Sym) -> bool {
    let facts = graph.facts(method.file);
    let own = facts.uses.iter().filter(|it| it.owner == method.id && it.role == Role::Value);
    let mut names = own.filter_map(|it| facts.last_name(facts.uncalled(it.expr).0)).peekable();
    names.peek().is_some() && names.all(|name| name == "NotImplementedError")
}

/// Those that a test may reach in a way that analysis does not follow: the symbol, or code that
/// uses it, is registered with something unknown, or is named by a test or a template.
fn doubtful(
    evidence: &Evidence<'_>,
    handlers: &FxHashSet<Sym>,
    untested: &[Sym],
) -> FxHashSet<Sym> {
    let Evidence { graph, reach, snapshot, .. } = evidence;
    let wanted: FxHashSet<Sym> = untested.iter().copied().collect();
    let users = reach.dependents.iter().filter(|it| wanted.contains(&it.changed));
    let users = users.map(|it| (it.sym, it.changed)).chain(untested.iter().map(|sym| (*sym, *sym)));
    let (mut doubtful, mut by_name) =
        (found_by_their_base(evidence, handlers, untested), FxHashMap::<&str, Vec<Sym>>::default());
    for (user, changed) in users.filter(|(user, _)| !handlers.contains(user)) {
        if is_registered(graph, user) {
            doubtful.insert(changed);
        } else if graph.symbol(user).kind >= SymbolKind::Function {
            let is_implicit = is_dunder(graph.name(user));
            let named =
                graph.class_of(user).filter(|_| is_implicit).map_or(user, |it| graph.class(it).sym);
            by_name.entry(graph.name(named)).or_default().push(changed);
        }
    }
    let mut doubt = |word: &str| doubtful.extend(by_name.remove(word).into_iter().flatten());
    for file in graph.file_ids().filter(|file| graph.file(*file).is_test_code) {
        graph.facts(file).names().for_each(&mut doubt);
    }
    for (_, template) in snapshot.inputs.iter().filter(|(path, _)| is_template(path)) {
        words_in(&decode(&template.bytes)).for_each(&mut doubt);
    }
    doubtful
}

/// Those of a framework's subclasses that nothing uses: their base may keep a list of them.
fn found_by_their_base(
    evidence: &Evidence<'_>,
    handlers: &FxHashSet<Sym>,
    untested: &[Sym],
) -> FxHashSet<Sym> {
    let Evidence { graph, reach, .. } = evidence;
    let class = |sym: Sym| graph.class_id(sym).or(graph.class_of(sym));
    let used = reach.dependents.iter().filter(|it| class(it.sym) != class(it.changed));
    let used: FxHashSet<_> = used.filter_map(|it| class(it.changed)).collect();
    let is_found = |sym: &Sym| {
        class(*sym).filter(|it| !used.contains(it)).map(|it| graph.class(it)).is_some_and(|it| {
            it.foreign == Foreign::Framework
                && !is_passive(graph, it)
                && !handlers.contains(&it.sym)
                && !handlers.contains(sym)
        })
    };
    untested.iter().copied().filter(is_found).collect()
}

/// `@app.hook(...)` or `@registry(...)`: its decorator is an object, unlike `@property`.
fn is_registered(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    let mut decorators = facts.items(graph.symbol(sym).decorators).iter();
    decorators.any(|it| match graph.resolve(sym.file, facts.uncalled(it.value).0) {
        Target::Symbol(it) => graph.symbol(it).kind == SymbolKind::Variable,
        target => target == Target::Unknown,
    })
}
