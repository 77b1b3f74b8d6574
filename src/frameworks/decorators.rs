//! What a framework's decorator is applied to, however that is written:
//!
//! ```python
//! @app.get("/orders")
//! def orders(): ...
//!
//! app.get("/orders")(orders)
//! app.task(settle)
//!
//! retrying = app.task(max_retries=3)  # or a function that applies it
//! @retrying
//! def settle(): ...
//! ```

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Site;
use crate::python::{ExprId, Item, Role, Setting, Sieve, SymbolKind, Use};
use crate::semantic::origin::{definition_named, symbol_named};
use crate::semantic::{FileId, Graph, Sym};

/// A function that is given to a framework, by a decorator or by a call.
#[derive(Clone)]
pub struct Registration<'a> {
    /// Where it is applied.
    pub site: Site,
    /// Absent if it is computed, or is defined inside a function.
    pub function: Option<Sym>,
    /// `get`
    pub name: &'a str,
    /// `app.get`
    pub callee: (FileId, ExprId),
    /// The file of `arguments`.
    pub file: FileId,
    pub arguments: &'a [Item],
    /// No code of the project stands between, to add arguments or to keep the function.
    pub is_direct: bool,
}

impl<'a> Registration<'a> {
    pub fn new(graph: &Graph<'a>, file: FileId, site: &Use, function: Option<Sym>) -> Self {
        let (callee, arguments) = graph.facts(file).uncalled(site.expr);
        let name = graph.facts(file).last_name(callee).unwrap_or_default();
        let (site, callee) = (Site::of_use(graph, file, site), (file, callee));
        Self { site, function, name, callee, file, arguments, is_direct: true }
    }
}

/// Each application of a decorator with one of these last names. `is_sure` tells the decorator from
/// a namesake where it is not applied on the spot.
pub fn find<'a>(
    graph: &Graph<'a>,
    files: &[FileId],
    names: &[&'a str],
    is_sure: impl Fn(FileId, ExprId) -> bool + Sync,
) -> Vec<Registration<'a>> {
    let mut found = Vec::new();
    // By the variable or the function that has the decorator in it.
    let mut kept: FxHashMap<Sym, Vec<(&Use, Registration<'a>)>> = FxHashMap::default();
    for (site, applied, it) in uses(graph, files, names, |file, site, callee| {
        names.contains(&graph.facts(file).last_name(callee).unwrap_or_default())
            && (site.role == Role::Decorator
                || is_sure(file, callee)
                || outer_call(graph, file, site).is_some())
    }) {
        if it.function.is_none() && is_sure(it.file, it.callee.1) {
            kept.entry(it.file.sym(site.owner)).or_default().push((site, it.clone()));
        }
        found.extend(applied.then_some(it));
    }
    let holder =
        |file, callee| symbol_named(graph, file, callee).filter(|it| kept.contains_key(it));
    found.retain(|it| holder(it.file, it.callee.1).is_none());
    // An alias goes by the name of what it stands for.
    let names: Vec<_> =
        kept.keys().map(|it| graph.name(*it)).chain(names.iter().copied()).collect();
    let users = uses(graph, files, &names, |file, _, callee| holder(file, callee).is_some());
    for (.., user) in users.into_iter().filter(|(.., it)| it.function.is_some()) {
        let Some(holder) = holder(user.file, user.callee.1) else { continue };
        for (site, inner) in &kept[&holder] {
            let symbol = graph.symbol(holder);
            let is_alias = symbol.kind == SymbolKind::Variable && site.expr == inner.callee.1;
            let Registration { file, arguments, .. } = *if is_alias { &user } else { inner };
            let is_direct = symbol.value == site.expr;
            let (site, function) = (user.site.clone(), user.function);
            found.push(Registration { site, function, file, arguments, is_direct, ..*inner });
        }
    }
    found
}

/// The wanted uses of `names`, each with whether it is applied to anything.
fn uses<'a>(
    graph: &Graph<'a>,
    files: &[FileId],
    names: &[&str],
    is_wanted: impl Fn(FileId, &Use, ExprId) -> bool + Sync,
) -> Vec<(&'a Use, bool, Registration<'a>)> {
    let sieve = Sieve::of(names.iter().copied());
    let in_file = |&file: &FileId| {
        let facts = graph.facts(file);
        let is_wanted = &is_wanted;
        let sites = facts.sifted(sieve).filter(move |(it, callee, _)| is_wanted(file, it, *callee));
        sites.map(move |(site, ..)| {
            let (arguments, outer) = (facts.uncalled(site.expr).1, outer_call(graph, file, site));
            let function = match site.role {
                Role::Decorator if site.setting.contains(Setting::DEFERRED) => None,
                Role::Decorator => Some(file.sym(site.owner)),
                _ => (outer.unwrap_or(arguments).first())
                    .filter(|it| facts.name(it.keyword).is_empty())
                    .and_then(|it| definition_named(graph, file, it.value)),
            };
            let applied = site.role == Role::Decorator || outer.is_some() || function.is_some();
            (site, applied, Registration::new(graph, file, site, function))
        })
    };
    files.par_iter().flat_map_iter(in_file).collect()
}

/// The arguments of the call whose callee is this call: `(orders)` for `app.get("/")(orders)`.
fn outer_call<'a>(graph: &Graph<'a>, file: FileId, site: &Use) -> Option<&'a [Item]> {
    /// How many uses may lie between the two.
    const MOST_BETWEEN: usize = 16;
    let facts = graph.facts(file);
    let later = facts.uses[facts.uses.element_offset(site)?..].iter().take(MOST_BETWEEN);
    let mut calls = later.map(|it| facts.uncalled(it.expr));
    calls.find(|(callee, given)| *callee == site.expr && !given.is_empty()).map(|(_, given)| given)
}
