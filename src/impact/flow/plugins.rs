//! Folders of plugins: modules that no code names, for a loader whose argument cannot be read.
//!
//!     for path in RULES.glob("*.py"):
//!         rules.append(import_module(path.stem).Rule())

use std::cell::LazyCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::linked::ImportingCallers;
use super::{Edge, EdgeTemplate, Edges, FlowContext, Node, NodeId, Verb, escape};
use crate::packet::GapKind;
use crate::path::folder_of;
use crate::python::{Expr, Item, Setting, SymbolKind};
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Graph, Value};

/// A package holds plugins if this many of its modules are unnamed, and at least half of them.
const FEWEST_PLUGINS: usize = 3;

pub fn add(context: &FlowContext<'_, '_>, edges: &mut Vec<Edge>) {
    let (graph, mut out) = (context.graph, Edges::new(context));
    let loaders = context.links.blind_spots.iter().filter(|it| {
        it.candidates.is_none() && matches!(it.kind, GapKind::ComputedImport | GapKind::PluginScan)
    });
    if loaders.clone().next().is_none() {
        return;
    }
    let lists_members = LazyCell::new(|| graph.file_ids().any(|it| lists_members(graph, it)));
    for file in plugins(graph, &named_files(context, edges)) {
        let edge = EdgeTemplate::silent(out.id(Node::Plugins)).guess();
        out.add(edge, Node::Run(file.module()));
        out.add(edge, Node::Whole(file));
        let edge = edge.guarded_by(out.id(Node::Reflection));
        for class in
            graph.symbols_in(file).filter_map(|it| graph.class_id(it)).filter(|_| *lists_members)
        {
            escape::add_any_member(edge, class, &mut out);
        }
    }
    if out.all.is_empty() {
        return;
    }
    let importers = ImportingCallers::of(graph, loaders.clone());
    for loader in loaders {
        let edge = out.edge_at(loader.owner, loader.line, Setting::DEFERRED, Verb::Loads).guess();
        out.add(edge, Node::Plugins);
        importers.add(loader, edge, Node::Plugins, &mut out);
    }
    edges.extend(out.all);
}

/// Whether product code goes through an object, as in `for name in dir(checker)`.
fn lists_members(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    let mut listed = facts.calls_to(&["dir", "getmembers"]).filter_map(|(.., it)| it.first());
    let is_module = |it: &Item| {
        matches!(graph.value(file, it.value), Value::Module(_) | Value::Builtin)
            || matches!(facts.expr(it.value), Expr::Index(table, _) if facts.is_named(table, "sys.modules"))
    };
    !graph.file(file).is_test_code && listed.any(|it| !is_module(it))
}

/// By file: whether other product code, a framework, an entry point or a known loader leads into it.
fn named_files(
    FlowContext { graph, links, nodes }: &FlowContext<'_, '_>,
    edges: &[Edge],
) -> Vec<bool> {
    let mut is_named = vec![false; nodes.count()];
    for edge in edges {
        is_named[edge.to.index()] |= match nodes.is_of_symbol(edge.from) {
            true => {
                edge.line > 0
                    && !nodes.of_file(edge.file).contains(&edge.to)
                    && !graph.file(edge.file).is_test_code
            }
            false => matches!(edge.verb, Verb::Runs | Verb::Loads),
        };
    }
    let has_any = |file| {
        let Range { start: NodeId(start), end: NodeId(end) } = nodes.of_file(file);
        is_named[start as usize..end as usize].contains(&true)
            || graph.path(file).file_name() == "__main__.py"
    };
    let mut files = Vec::from_iter(graph.file_ids().map(has_any));
    let served =
        graph.project.entry_points.iter().filter_map(|it| Some(graph.entry_target(it)?.file));
    // A loader of very many has edges to only some of them.
    let candidates = links.blind_spots.iter().flat_map(|it| it.candidates.iter().flatten());
    for file in served.chain(candidates.map(|it| it.file)) {
        files[file.index()] = true;
    }
    files
}

/// The unnamed modules of such packages, and those beside them, as one plugin may extend another.
fn plugins(graph: &Graph<'_>, is_named: &[bool]) -> Vec<FileId> {
    let defines = |file: &FileId| {
        graph.facts(*file).symbols.iter().any(|it| it.kind >= SymbolKind::Function)
            && !graph.file(*file).is_test_code
    };
    let modules = Vec::from_iter(graph.file_ids().filter(defines));
    let folders = |file: FileId| graph.packages_above(file).map(|it| folder_of(graph.path(it)));
    // By package: how many modules lie in or under it, and how many of those are unnamed.
    let mut counts: FxHashMap<&str, [usize; 2]> = FxHashMap::default();
    for (file, folder) in modules.iter().flat_map(|it| folders(*it).map(|folder| (*it, folder))) {
        let [all, unnamed] = counts.entry(folder).or_default();
        *all += 1;
        *unnamed += usize::from(!is_named[file.index()] && is_product(graph, file));
    }
    let holds_plugins = |folder: &str| {
        let [all, unnamed] = counts[folder];
        unnamed >= FEWEST_PLUGINS && 2 * unnamed >= all
    };
    let is_plugin = |file: &FileId| match is_named[file.index()] {
        false => folders(*file).any(holds_plugins),
        true => {
            let is_inner = folders(*file).count() > 1;
            is_inner && folders(*file).next().is_some_and(holds_plugins)
        }
    };
    modules.into_iter().filter(|it| is_plugin(it) && is_product(graph, *it)).collect()
}
