//! Modules that are declared to be loaded: entry points, `pytest_plugins`, and pytest's `-p`.

use super::{Link, Links};
use crate::packet::{Location, Relation};
use crate::semantic::Graph;

pub fn find(graph: &Graph<'_>, out: &mut Links) {
    for entry in &graph.project.entry_points {
        let link = |to| Link::declared(Relation::EntryPoint, entry.at.clone(), to);
        out.links.extend(graph.entry_target(entry).map(link));
    }
    for (module, at) in graph.project.suites.iter().flat_map(|suite| &suite.plugins) {
        let named = graph.named_from(&at.path, module);
        out.links.extend(named.map(|to| Link::declared(Relation::PytestPlugin, at.clone(), to)));
    }
    for file in graph.file_ids() {
        let Some(list) = graph.own_member(file.module(), "pytest_plugins") else { continue };
        let facts = graph.facts(file);
        for site in facts.uses.iter().filter(|site| site.owner == list.id) {
            let named = facts.string(site.expr).and_then(|module| graph.named(file, module));
            let at = Location::new(graph.path(file), site.line);
            out.links.extend(named.map(|to| Link::declared(Relation::PytestPlugin, at, to)));
        }
    }
}
