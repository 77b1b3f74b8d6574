//! Edges for the links that producers found, and for their blind spots.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BuiltFiles, EdgeTemplate, Edges, Marks, Node, Verb};
use crate::links::{BlindSpot, Links};
use crate::packet::Relation;
use crate::python::{Setting, SymbolKind};
use crate::semantic::{FileId, Graph, Sym, Target};

pub fn add(links: &Links, scope: &BuiltFiles, out: &mut Edges<'_, '_>) {
    for link in &links.links {
        let Some(runner) = link.runner.filter(|_| !link.is_ambient) else { continue };
        let edge = out.edge_at(runner, link.at.line, link.setting, Verb::Loads);
        let edge = edge.guess_if(link.uncertain);
        let (edge, module) = (edge.caught_if(link.setting), Node::Run(link.to.file.module()));
        match (link.relation, link.to.target) {
            (Relation::PatchTarget, _) => out.add(edge, module),
            (Relation::Subprocess, Target::Module(_)) => {
                add_script(EdgeTemplate { verb: Verb::Runs, ..edge }, link.to.file, out)
            }
            (Relation::Subprocess, _) => {
                out.add_named(EdgeTemplate { verb: Verb::Runs, ..edge }, &link.to)
            }
            // The code goes on to say what it takes from the module.
            (Relation::DynamicImport, Target::Module(_)) => {
                out.add(edge, module);
                out.add_target(edge, link.to.target);
            }
            _ => out.add_named(edge, &link.to),
        }
        if link.relation == Relation::DynamicImport && edge.marks.contains(Marks::AT_IMPORT) {
            let importing = out.on_import(runner.file, link.at.line, Verb::Imports);
            out.add(importing.caught_if(link.setting), module);
        }
    }
    let spots = || links.blind_spots.iter().filter(|spot| !spot.picks_by_name);
    let importers = ImportingCallers::of(out.graph, spots().filter(|it| it.candidates.is_some()));
    for spot in spots() {
        let edge = out
            .edge_at(spot.owner, spot.line, Setting::DEFERRED | Setting::CONDITIONAL, Verb::Loads)
            .guess();
        for candidate in spot.candidates.iter().flatten().filter(|it| scope.follows(spot, it.file))
        {
            out.add_named(edge, candidate);
            importers.add(spot, edge, Node::Run(candidate.file.module()), out);
        }
    }
}

/// For each loader, the modules that run it as they are imported, themselves or by one call:
///
///     def load_all(): ...
///     load_all()
pub struct ImportingCallers(FxHashMap<Sym, Vec<FileId>>);

impl ImportingCallers {
    pub fn of<'s>(graph: &Graph<'_>, loaders: impl Iterator<Item = &'s BlindSpot>) -> Self {
        let (functions, others): (FxHashSet<Sym>, _) = loaders
            .map(|it| it.owner)
            .partition(|it| graph.symbol(*it).kind == SymbolKind::Function);
        let mut found = FxHashMap::from_iter(others.into_iter().map(|it| (it, vec![it.file])));
        for call in graph.calls_of(&functions) {
            let owner = graph.symbol(call.file.sym(call.site.owner));
            if !call.site.setting.contains(Setting::DEFERRED) && owner.kind != SymbolKind::Main {
                found.entry(call.function).or_default().push(call.file);
            }
        }
        Self(found)
    }

    /// Repeats the loader's `edge` from each of them.
    pub fn add(&self, loader: &BlindSpot, edge: EdgeTemplate, to: Node, out: &mut Edges<'_, '_>) {
        for module in self.0.get(&loader.owner).into_iter().flatten() {
            let from = out.id(Node::Run(module.module()));
            out.add(EdgeTemplate { from, guard: from, ..edge }, to);
        }
    }
}

/// Running a file imports it, and then does what it does under its main guard or at its top level.
pub fn add_script(edge: EdgeTemplate, file: FileId, out: &mut Edges<'_, '_>) {
    let facts = out.graph.facts(file);
    out.add(edge, Node::Run(file.module()));
    let is_action =
        |id: &_| matches!(facts.symbol(*id).kind, SymbolKind::Main | SymbolKind::Statement);
    facts.symbol_ids().filter(is_action).for_each(|id| out.add(edge, Node::Run(file.sym(id))));
    if facts.symbols.iter().all(|symbol| symbol.kind != SymbolKind::Main) {
        out.add(edge, Node::Whole(file));
    }
}
