//! Code that a package generates and runs, as a template engine does.
//!
//! ```python
//! lines.append("from shop.runtime import escape")
//! exec("\n".join(lines), namespace)
//! ```

use rustc_hash::FxHashMap;

use super::{BlindSpot, Links};
use crate::packet::GapKind;
use crate::python::Expr;
use crate::semantic::{FileId, Graph};

/// An `exec` may use any module that an import statement in a string of its package names.
pub fn find(graph: &Graph<'_>, out: &mut Links) {
    let top = |file| graph.module_name(file).split('.').next().unwrap_or_default();
    let product = || graph.file_ids().filter(|file| !graph.file(*file).is_test_code);
    let mut imported: FxHashMap<&str, Vec<FileId>> = FxHashMap::default();
    for file in product() {
        let facts = graph.facts(file);
        for (site, callee, _) in facts.calls_to(&["exec"]) {
            let modules = imported.entry(top(file)).or_insert_with(|| {
                let package = product().filter(|it| top(*it) == top(file));
                package.flat_map(|it| imported_in_strings(graph, it)).collect()
            });
            if matches!(facts.expr(callee), Expr::Free(_)) && !modules.is_empty() {
                let spot =
                    BlindSpot::new(GapKind::ComputedImport, file, site, "runs generated code");
                out.blind_spots.push(spot.among(graph, modules.clone()));
            }
        }
    }
}

fn imported_in_strings(graph: &Graph<'_>, file: FileId) -> impl Iterator<Item = FileId> {
    graph.facts(file).names().filter_map(move |text| {
        let (module, _) = text.strip_prefix("from ")?.split_once(" import")?;
        Some(graph.named(file, module)?.file)
    })
}
