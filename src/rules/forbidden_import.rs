//! A new import goes against the settings' rules.

use rustc_hash::FxHashSet;

use super::Draft;
use super::support::removed::compared_files;
use crate::evidence::Evidence;
use crate::packet::{Cause, Location};
use crate::python::{Binds, Facts, Import, ImportId};
use crate::semantic::import_graph::absolute;
use crate::semantic::{FileId, Graph, Target};
use crate::text::is_within;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let (graph, settings) = (&evidence.graph, super::terms(evidence.snapshot));
    let mut drafts = Vec::new();
    for (file, old) in compared_files(evidence) {
        let (facts, importer) = (graph.facts(file), graph.module_name(file));
        let bans = settings.clone().flat_map(|it| &it.forbidden_imports);
        let bans: Vec<_> = bans.filter(|ban| is_within(importer, &ban.from)).collect();
        let must_be_direct =
            settings.clone().flat_map(|it| &it.direct_imports).any(|it| is_within(importer, it));
        if bans.is_empty() && !must_be_direct {
            continue;
        }
        let had: FxHashSet<String> =
            old.imports.iter().map(|import| full_name(graph, file, old, import)).collect();
        for (import, id) in facts.imports.iter().zip((0..).map(ImportId)) {
            let name = full_name(graph, file, facts, import);
            if had.contains(&name) {
                continue;
            }
            let origin = origin(graph, file, id);
            let ban = bans.iter().find(|ban| {
                (is_within(&name, &ban.to) || origin.is_some_and(|it| is_within(it, &ban.to)))
                    // A package that is closed to its parent is still open to itself.
                    && !(is_within(importer, &ban.to) && is_within(&ban.to, &ban.from))
            });
            let message = match (ban, origin) {
                (Some(ban), _) => {
                    let reason =
                        ban.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
                    format!("`{}` may not import `{}`{reason}", ban.from, ban.to)
                }
                (None, Some(origin)) if must_be_direct => {
                    format!("import it from `{origin}`, which defines it")
                }
                (None, _) => continue,
            };
            let at = Location::new(graph.path(file), import.line);
            let says = format!("`{importer}` now imports `{name}`");
            let cause = Cause { says, subject: importer.to_owned(), at };
            drafts.push(Draft::at_cause(cause, name, message));
        }
    }
    drafts
}

/// `shop.tax.rate`, however the import is spelled.
fn full_name(graph: &Graph<'_>, file: FileId, facts: &Facts, import: &Import) -> String {
    match import.binds {
        Binds::TopPackage => facts.name(import.module).to_owned(),
        _ => absolute(graph, file, &facts.imported_name(import)),
    }
}

/// The module that defines an imported name, if that is not the one it is imported from.
fn origin<'g>(graph: &'g Graph<'_>, file: FileId, import: ImportId) -> Option<&'g str> {
    let Target::Symbol(sym) = graph.bound(file, import) else { return None };
    let named = graph.imported(file, import).whole()?;
    (graph.module_of(sym.file) != named).then(|| graph.module_name(sym.file))
}
