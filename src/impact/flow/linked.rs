//! Edges for the links that producers found, and for their blind spots.

use super::{BuiltFiles, Edges, Lead, Marks, Node, Verb};
use crate::graph::{FileId, Target};
use crate::links::Links;
use crate::packet::Relation;
use crate::python::{Setting, SymbolKind};

pub fn add(links: &Links, scope: &BuiltFiles, out: &mut Edges<'_, '_>) {
    for link in &links.links {
        let Some(runner) = link.runner.filter(|_| !link.is_ambient) else { continue };
        let lead = out.lead(runner, link.at.line, link.setting, Verb::Loads);
        let lead = if link.uncertain { lead.guess() } else { lead };
        let module = Node::Run(link.to.file.module());
        match (link.relation, link.to.target) {
            (Relation::PatchTarget, _) => out.add(lead, module),
            (Relation::Subprocess, Target::Module(_)) => {
                add_script(Lead { verb: Verb::Runs, ..lead }, link.to.file, out)
            }
            (Relation::Subprocess, _) => out.add_named(Lead { verb: Verb::Runs, ..lead }, &link.to),
            // The code goes on to say what it takes from the module.
            (Relation::DynamicImport, Target::Module(_)) => {
                out.add(lead, module);
                out.add_target(lead, link.to.target);
            }
            _ => out.add_named(lead, &link.to),
        }
        if link.relation == Relation::DynamicImport && lead.marks.contains(Marks::AT_IMPORT) {
            out.add(
                out.lead_from(Node::Run(runner.file.module())).at(
                    runner.file,
                    link.at.line,
                    Verb::Imports,
                ),
                module,
            );
        }
    }
    for spot in links.blind_spots.iter().filter(|spot| !spot.picks_by_name) {
        let lead = out
            .lead(spot.owner, spot.line, Setting::DEFERRED | Setting::CONDITIONAL, Verb::Loads)
            .guess();
        let at_import = out.graph.symbol(spot.owner).kind != SymbolKind::Function;
        for candidate in spot.candidates.iter().flatten().filter(|it| scope.follows(spot, it.file))
        {
            out.add_named(lead, candidate);
            if at_import {
                let importing = Lead { from: out.id(Node::Run(spot.owner.file.module())), ..lead };
                out.add(importing.guarded_by(importing.from), Node::Run(candidate.file.module()));
            }
        }
    }
}

/// Running a file imports it, and then does what it does under its main guard or at its top level.
pub fn add_script(lead: Lead, file: FileId, out: &mut Edges<'_, '_>) {
    let facts = out.graph.facts(file);
    out.add(lead, Node::Run(file.module()));
    let is_action =
        |id: &_| matches!(facts.symbol(*id).kind, SymbolKind::Main | SymbolKind::Statement);
    facts.symbol_ids().filter(is_action).for_each(|id| out.add(lead, Node::Run(file.sym(id))));
    if facts.symbols.iter().all(|symbol| symbol.kind != SymbolKind::Main) {
        out.add(lead, Node::Whole(file));
    }
}
