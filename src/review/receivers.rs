//! An import that looked unused, and was all that connected a module's receivers:
//!
//! ```python
//! def ready(self):
//!     from shop import signals  # removed
//! ```

use std::collections::BTreeSet;

use crate::evidence::Evidence;
use crate::frameworks::Effect;
use crate::packet::{Location, Side};
use crate::python::{Binds, Facts, Import};
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Graph};
use crate::text::is_among;
use crate::words::some_names;

const CONNECTING: &str = "receiver listens_for connect connect_via register";

/// A question for each such module, at the import that is gone.
pub fn disconnected(evidence: &Evidence<'_>) -> Vec<(String, Location)> {
    let Evidence { graph, sources, changed, .. } = evidence;
    let (mut asks, mut seen) = (Vec::new(), BTreeSet::new());
    for &file in changed.files.iter().filter(|it| is_product(graph, **it)) {
        let Some(old) = sources.old_facts(file) else { continue };
        for import in &old.imports {
            let Some(module) = imported(graph, file, old, import) else { continue };
            let facts = graph.facts(module);
            let connects = |id: &_| facts.decorators(*id).any(|it| is_among(CONNECTING, it.0));
            let receivers = facts.symbol_ids().filter(connects).map(|id| facts.qualified_name(id));
            let names = some_names(receivers, 2);
            if !names.is_empty() && seen.insert(module) && !is_loaded(evidence, module) {
                let module = graph.module_name(module);
                let says = format!("What registers {names}, now that nothing imports `{module}`?");
                let at = Location::new(graph.path(file), import.line);
                asks.push((says, Location { side: Side::Base, ..at }));
            }
        }
    }
    asks
}

/// The module that `import`, of the base, would load now.
fn imported(graph: &Graph<'_>, file: FileId, old: &Facts, import: &Import) -> Option<FileId> {
    let find = |dotted: &str| graph.file_of(graph.find_module(file, import.level, dotted).whole()?);
    let member = matches!(import.binds, Binds::Member(_)).then(|| old.imported_name(import));
    let submodule = member.and_then(|it| find(it.trim_start_matches('.')));
    submodule.or_else(|| find(old.name(import.module))).filter(|it| graph.file(*it).exists)
}

/// By code outside the tests, by a string or by a framework.
fn is_loaded(Evidence { graph, links, .. }: &Evidence<'_>, module: FileId) -> bool {
    let is_package = graph.path(module).file_name() == "__init__.py";
    let is_within = |it: FileId| {
        it == module || is_package && graph.path(it).is_under(&graph.path(module).folder())
    };
    let mut importers = graph.file_ids().filter(|it| !graph.file(*it).is_test_code);
    let mut effects = links.frameworks.ambient.iter().map(|it| &it.effect);
    importers.any(|file| !is_within(file) && graph.imports_in(file).any(|it| is_within(it.1)))
        || links
            .links
            .iter()
            .any(|it| it.to.file == module && !graph.project.is_test_code(&it.at.path))
        || links
            .blind_spots
            .iter()
            .any(|it| it.candidates.iter().flatten().any(|it| it.file == module))
        || effects.any(|it| matches!(it, Effect::Import(file) if *file == module))
}
