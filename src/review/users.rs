//! The code that the change leaves alone, and that it bears on directly.

use rustc_hash::FxHashSet;

use super::defaults::Defaults;
use crate::evidence::Evidence;
use crate::impact::{Changed, SymbolDiff};
use crate::links::Dependent;
use crate::packet::{Edit, Location, SymbolChange, Usage, User};
use crate::python::expressions::{has_spread, object_of};
use crate::python::{Expr, Parameter, SymbolKind, Use};
use crate::semantic::builtins::is_dunder;
use crate::semantic::callable::{argument_for, is_abstract};
use crate::semantic::product::is_product;
use crate::semantic::{Graph, Sym};

/// If more code than this overrides a method or leaves out a parameter, it is meant to.
const MOST_EXCEPTIONS: usize = 3;

/// What may have been forgotten comes first, and then the code in other files.
pub fn unchanged(evidence: &Evidence<'_>, defaults: &Defaults<'_>) -> Vec<User> {
    let Evidence { snapshot, graph, changed, reach, .. } = evidence;
    let acting = changed.symbols.iter().filter(|it| it.change <= SymbolChange::Added);
    let edited: FxHashSet<Sym> = acting.filter_map(SymbolDiff::sym).collect();
    let is_left = |sym: Sym| {
        !edited.contains(&sym)
            && is_product(graph, sym.file)
            && Changed::edit(snapshot, graph.path(sym.file)) != Some(Edit::Added)
    };
    let direct = reach.dependents.iter().take_while(|it| it.distance <= 1);
    let mut direct = Vec::from_iter(direct.filter(|it| {
        // A setting is made of another, a list of URLs of the next, and a script calls `main`.
        let is_wiring = graph.symbol(it.sym).kind != SymbolKind::Function
            && (it.sym.file == it.changed.file
                || graph.name(it.changed) == "urlpatterns"
                || graph.path(it.sym.file).file_name() == "__main__.py");
        it.is_direct_use(graph) && is_left(it.sym) && !is_wiring && !defaults.is_table(it.changed)
    }));
    direct.sort_by_key(|it| (it.sym.file == it.changed.file, graph.path(it.sym.file), it.line));

    let user = |sym: Sym, line, how, of| User {
        name: graph.qualified_name(sym),
        how,
        of,
        parameter: None,
        at: Location::new(graph.path(sym.file), line),
    };
    let mut found = Vec::from_iter(direct.iter().map(|it| {
        let uses = user(it.sym, it.line, Usage::Uses, graph.qualified_name(it.changed));
        match left_out(evidence, &edited, it) {
            Some((how, parameter)) => User { how, parameter: Some(parameter.to_owned()), ..uses },
            None => uses,
        }
    }));
    let omitting = found.iter_mut().filter(|it| it.how == Usage::OmitsNewParameter);
    let mut omitting = Vec::from_iter(omitting);
    omitting.sort_by(|a, b| (&a.of, &a.parameter).cmp(&(&b.of, &b.parameter)));
    let alike = omitting.chunk_by_mut(|a, b| (&a.of, &a.parameter) == (&b.of, &b.parameter));
    for user in alike.filter(|it| it.len() > MOST_EXCEPTIONS).flatten() {
        (user.how, user.parameter) = (Usage::Uses, None);
    }
    for (sym, line, key) in defaults.readers(graph).into_iter().filter(|it| is_left(it.0)) {
        found.push(user(sym, line, Usage::Names, key.to_owned()));
    }
    let reworked = changed.symbols.iter().filter(|it| it.change == SymbolChange::Body);
    for method in reworked.filter(|it| !it.is_respelled).filter_map(SymbolDiff::sym) {
        found.extend(overrides(graph, method).into_iter().filter(|it| is_left(*it)).map(|it| {
            user(it, graph.symbol(it).line, Usage::Overrides, graph.qualified_name(method))
        }));
    }
    found.sort_by_key(|it| it.how);
    found
}

/// A parameter that the call leaves out, and whose default is new:
///
/// ```python
/// def send(mail, retries=3): ...  # was `retries=0`, or was not there
/// send(mail)
/// ```
fn left_out<'a>(
    Evidence { graph, sources, changed, .. }: &Evidence<'a>,
    edited: &FxHashSet<Sym>,
    call: &Dependent,
) -> Option<(Usage, &'a str)> {
    let function = call.changed;
    let mut diffs = changed.in_file(function.file).iter();
    let diff =
        diffs.find(|it| it.sym() == Some(function) && it.change == SymbolChange::Signature)?;
    let (old, new) = (sources.old_facts(function.file)?, graph.facts(function.file));
    let class = graph.class_of(function).filter(|_| graph.name(function) == "__init__");
    let called = [graph.name(class.map_or(function, |it| graph.class(it).sym))];
    // For each call in `caller`, whether it may pass the parameter.
    let passes = |caller: Sym, name: &str| {
        let facts = graph.facts(caller.file);
        let calls = facts.calls_to(&called).filter(|it| it.0.owner == caller.id);
        Vec::from_iter(calls.map(|(_, _, arguments)| {
            has_spread(facts, arguments)
                || argument_for(graph, function, name, (facts, arguments)).is_some()
        }))
    };
    let (before, default) = (old.parameters_of(diff.before?), |it: &Parameter| Some(it.default?.1));
    let after = new.parameters_of(function.id);
    after.iter().enumerate().filter(|it| it.1.default.is_some()).find_map(|(position, now)| {
        let name = new.name(now.name);
        let mut editors = edited.iter().filter(|it| is_product(graph, it.file));
        let is_gone =
            |was: &&Parameter| after.iter().all(|it| new.name(it.name) != old.name(was.name));
        let renamed = before.get(position).filter(is_gone);
        let how = match before.iter().find(|was| old.name(was.name) == name).or(renamed) {
            Some(was) if default(was) != default(now) => Usage::TakesNewDefault,
            // If no call passes it, it is there for the project's users.
            None if editors.any(|it| passes(*it, name).contains(&true)) => Usage::OmitsNewParameter,
            _ => return None,
        };
        passes(call.sym, name).contains(&false).then_some((how, name))
    })
}

/// Those that never run `method`, and so do not get its edit.
fn overrides(graph: &Graph<'_>, method: Sym) -> Vec<Sym> {
    let name = graph.name(method);
    let is_plain = graph.symbol(method).kind == SymbolKind::Function
        && !is_dunder(name)
        && !is_abstract(graph, method);
    let class = graph.class_of(method).filter(|_| is_plain);
    let below = class.and_then(|it| graph.descendants(it, usize::MAX)).unwrap_or_default();
    let mut all =
        Vec::from_iter(below.iter().filter_map(|it| graph.own_member(graph.class(*it).sym, name)));
    all.retain(|it| {
        let facts = graph.facts(it.file);
        // `super().save()` may stand in a helper of the class.
        let is_inherited = |(site, callee, _): (&Use, _, _)| {
            let is_own = matches!(facts.expr(object_of(facts, callee)), Expr::Receiver(_));
            facts.class_of(site.owner) == facts.class_of(it.id) && !is_own
        };
        graph.symbol(*it).kind == SymbolKind::Function
            && is_product(graph, it.file)
            && !facts.calls_to(&[name]).any(is_inherited)
            && !facts.is_property(it.id)
    });
    if all.len() > MOST_EXCEPTIONS { Vec::new() } else { all }
}
