//! Edges for the links that producers found, and for their blind spots.

use super::{BuiltFiles, EdgeTemplate, Edges, Marks, Node, Verb};
use crate::links::Links;
use crate::packet::Relation;
use crate::python::{Setting, SymbolKind};
use crate::semantic::{FileId, Target};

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
    for spot in links.blind_spots.iter().filter(|spot| !spot.picks_by_name) {
        let edge = out
            .edge_at(spot.owner, spot.line, Setting::DEFERRED | Setting::CONDITIONAL, Verb::Loads)
            .guess();
        let at_import = out.graph.symbol(spot.owner).kind != SymbolKind::Function;
        for candidate in spot.candidates.iter().flatten().filter(|it| scope.follows(spot, it.file))
        {
            out.add_named(edge, candidate);
            if at_import {
                let importing =
                    EdgeTemplate { from: out.id(Node::Run(spot.owner.file.module())), ..edge };
                out.add(importing.guarded_by(importing.from), Node::Run(candidate.file.module()));
            }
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
