//! The names that lazy_loader serves from a package's table or its stub.

use super::{Codebase, Effect, Site, Tables, Trigger};
use crate::packet::Relation;
use crate::python::Item;
use crate::python::expressions::pairs_of;
use crate::semantic::origin::{constant, text, texts};
use crate::semantic::{FileId, Graph, Named, Target};

/// How many lazy packages may pass a name on.
const MOST_PACKAGES: usize = 4;

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let mut served = Tables::default();
    for file in codebase.importers(&["lazy_loader"]) {
        let (facts, loader) = (graph.facts(file), graph.own_member(file.module(), "__getattr__"));
        for (site, callee, arguments) in facts.calls() {
            let names = match facts.last_name(callee) {
                Some("attach") => in_table(graph, file, arguments),
                Some("attach_stub") => in_stub(graph, file),
                Some("load") if facts.is_named(callee, "lazy_loader.load") => {
                    let named = arguments
                        .first()
                        .and_then(|it| graph.named(file, text(graph, file, it.value)?));
                    named.into_iter().for_each(|it| {
                        out.load(Trigger::Site, Effect::Named(it), Site::of_use(graph, file, site))
                    });
                    continue;
                }
                _ => continue,
            };
            served.lazy_names.extend(
                names.into_iter().filter_map(|(name, to)| Some(((loader?, name.to_owned()), to))),
            );
        }
    }
    for ((loader, name), named) in &served.lazy_names {
        let passed_on = |named: &&Named| match named.target {
            Target::Lazy(next) => served.lazy_names.get(&(next, name.clone())),
            _ => None,
        };
        let last = std::iter::successors(Some(named), passed_on).take(MOST_PACKAGES).last();
        out.lazy_names.insert((*loader, name.clone()), last.unwrap_or(named).clone());
    }
    if !served.lazy_names.is_empty() {
        codebase.scan(&codebase.files(), out, |file, out| add_unserved(graph, &served, file, out));
    }
}

/// A name that is asked for in vain, as the change may have taken it from its module or the stub.
fn add_unserved(graph: &Graph<'_>, served: &Tables, file: FileId, out: &mut Tables) {
    for lookup in graph.lookups(file) {
        let (Target::Lazy(loader), Some(hop)) = (lookup.target, lookup.hops.last()) else {
            continue;
        };
        let lost = match served.lazy_names.get(&(loader, hop.name.to_owned())) {
            Some(named) if matches!(named.target, Target::Missing(_)) => named.clone(),
            Some(_) => continue,
            None => {
                let Some(stub) = stub_of(graph, loader.file) else { continue };
                let hops = vec![(stub, hop.name.to_owned(), 0)];
                Named { file: loader.file, target: Target::Missing(stub), hops }
            }
        };
        out.load_as(Relation::DynamicImport, Effect::Named(lost), Site::of_symbol(graph, loader));
    }
}

fn stub_of(graph: &Graph<'_>, file: FileId) -> Option<FileId> {
    graph.file_at(&format!("{}i", graph.path(file)))
}

/// `submod_attrs={"length": ["to_feet"]}`
fn in_table<'a>(graph: &Graph<'a>, file: FileId, arguments: &[Item]) -> Vec<(&'a str, Named)> {
    let Some(table) = graph.facts(file).argument(arguments, 2, "submod_attrs") else {
        return Vec::new();
    };
    let (within, table) = constant(graph, file, table);
    let facts = graph.facts(within);
    let of_module = |(module, names)| {
        let module = graph.find_module(file, 1, text(graph, within, module)?).whole()?;
        let (module, names) = (graph.file_of(module)?, texts(graph, within, names)?);
        Some(names.into_iter().map(move |name| (name, graph.named_in(module, [name].into_iter()))))
    };
    pairs_of(facts, facts.expr(table)).filter_map(of_module).flatten().collect()
}

/// `from ._area import square`
fn in_stub<'a>(graph: &Graph<'a>, file: FileId) -> Vec<(&'a str, Named)> {
    let Some(stub) = stub_of(graph, file) else { return Vec::new() };
    let facts = graph.facts(stub);
    let served = facts.symbol_ids().map(|id| stub.sym(id)).filter_map(|binding| {
        let import = *graph.imports_of(binding).first()?;
        let module = graph.file_of(graph.imported(stub, import).whole()?)?;
        let mut hops = Vec::new();
        let target = graph.trace_import(stub, import, &mut hops);
        let hops = hops.iter().map(|it| (it.file, it.name.to_owned(), it.line)).collect();
        Some((graph.name(binding), Named { file: module, target, hops }))
    });
    served.collect()
}
