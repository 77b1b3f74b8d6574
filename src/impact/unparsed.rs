//! Uses of a change in files that are not Python. Which tests run those is unknown, so any may.

use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reach::Backwards;
use crate::capture::Snapshot;
use crate::links::Dependent;
use crate::packet::Escalation;
use crate::path::RepoPath;
use crate::project::{FileKind, embeds_python};
use crate::python::embedded::{imports, leading_name};
use crate::semantic::{Graph, Sym, Target};
use crate::text::{decode, is_within};

/// A module that no test reaches may be a plugin of a tool that one runs, in a process of its own.
pub fn in_test_settings(
    snapshot: &Snapshot,
    graph: &Graph<'_>,
    untested: &FxHashSet<Sym>,
) -> Vec<(Sym, Escalation)> {
    let mut found = Vec::new();
    let mut untested = Vec::from_iter(untested.iter().copied());
    untested.sort();
    for syms in untested.chunk_by(|a, b| a.file == b.file) {
        let module = graph.module_name(syms[0].file);
        if let Some(settings) = test_settings_naming(snapshot, graph, module) {
            let reason = format!("is named in {settings}, which a test may hand to another tool");
            let escalation = Escalation { path: graph.path(syms[0].file).clone(), reason };
            found.extend(syms.iter().map(|sym| (*sym, escalation.clone())));
        }
    }
    found
}

/// Cython, or a page of Mako or Aspen, uses what it imports, and a method whose name no other has.
pub fn in_embedded_code(
    snapshot: &Snapshot,
    backwards: Backwards<'_, '_>,
    dependents: &[Dependent],
) -> Vec<(Sym, Escalation)> {
    let graph = backwards.graph;
    let files = Vec::from_iter(snapshot.inputs.iter().filter(|(path, _)| embeds_python(path)));
    if files.is_empty() {
        return Vec::new();
    }
    let changed_by = FxHashMap::from_iter(dependents.iter().map(|it| (it.sym, it.changed)));
    let methods = dependents.iter().map(|it| it.sym).filter(|it| backwards.has_unique_name(*it));
    let methods = FxHashMap::from_iter(methods.map(|it| (graph.name(it), it)));
    let uses = files.par_iter().flat_map_iter(|(path, input)| {
        let text = decode(&input.bytes);
        let symbol = |name: &str| match graph.named_from(path, name)?.target {
            Target::Symbol(sym) => Some(sym),
            _ => None,
        };
        let imported = imports(&text).map(|(_, module, name)| (name, format!("{module}.{name}")));
        let imported = FxHashMap::from_iter(imported);
        // `fees.upcharge`, after `from shop import fees`, or `shop.fees.upcharge`.
        let dotted = Vec::from_iter(dotted_names(&text).filter_map(|it| it.split_once('.')));
        let spelled = dotted.iter().filter_map(|(first, rest)| {
            symbol(&format!("{}.{rest}", imported.get(first).map_or(*first, String::as_str)))
        });
        let members = dotted.iter().flat_map(|(_, rest)| rest.split('.'));
        let used = imported.values().filter_map(|it| symbol(it)).chain(spelled);
        let used = used.chain(members.filter_map(|it| methods.get(it).copied()));
        Vec::from_iter(used.filter_map(|it| Some((*changed_by.get(&it)?, *path))))
    });
    let mut uses: Vec<(Sym, &RepoPath)> = uses.collect();
    uses.sort();
    uses.dedup_by_key(|it| it.0);
    let escalation = |(changed, user): (Sym, &RepoPath)| {
        let reason = format!("is used by {user}, which any test may run");
        (changed, Escalation { path: graph.path(changed.file).clone(), reason })
    };
    uses.into_iter().map(escalation).collect()
}

/// `plugins = shop.mypy`
fn test_settings_naming<'s>(
    snapshot: &'s Snapshot,
    graph: &Graph<'_>,
    module: &str,
) -> Option<&'s RepoPath> {
    let is_of_tests =
        |path| FileKind::of(path) == FileKind::Other && graph.project.is_test_code(path);
    let mut files =
        snapshot.inputs.iter().filter(|(path, _)| module.contains('.') && is_of_tests(path));
    let names = |bytes: &[u8]| {
        memmem::find(bytes, module.as_bytes()).is_some()
            && dotted_names(&decode(bytes)).any(|it| is_within(it, module))
    };
    files.find(|(_, data)| names(&data.bytes)).map(|it| it.0)
}

fn dotted_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).map(leading_name)
}
