//! What `mock.patch` and `monkeypatch` are told to replace.

use super::{Link, Links};
use crate::packet::Relation;
use crate::python::{Expr, ExprId, Facts, Item, Setting};
use crate::semantic::{FileId, Graph, Named, Target};

pub fn find(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    let calls = facts.calls_to(&["patch", "object", "dict", "multiple", "setattr", "delattr"]);
    for (site, _, arguments) in calls.filter(|(_, callee, _)| is_patch(facts, *callee)) {
        let tolerant =
            facts.keyword(arguments, "create").or(facts.keyword(arguments, "raising")).is_some();
        for to in targets(graph, file, arguments) {
            out.accounted
                .extend(arguments.first().map(|target| (file.sym(site.owner), target.value)));
            let link = Link::at_use(graph, file, site, Relation::PatchTarget, to);
            let setting = if tolerant { link.setting | Setting::GUARDED } else { link.setting };
            out.links.push(Link { setting, ..link });
        }
    }
}

fn is_patch(facts: &Facts, callee: ExprId) -> bool {
    let Expr::Attribute(object, _) = facts.expr(callee) else {
        // The builtins `setattr` and `delattr` are not attributes of anything.
        return facts.last_name(callee) == Some("patch");
    };
    match facts.last_name(callee) {
        Some("patch" | "setattr" | "delattr") => true,
        Some("object" | "dict" | "multiple") => facts.last_name(object) == Some("patch"),
        _ => false,
    }
}

/// `patch("shop.tax.rate")`, or `patch.object(tax, "rate")`.
fn targets(graph: &Graph<'_>, file: FileId, arguments: &[Item]) -> Vec<Named> {
    let facts = graph.facts(file);
    let Some(target) = facts.argument(arguments, 0, "target") else { return Vec::new() };
    if let Target::Module(module) = graph.resolve(file, target) {
        let name = facts.argument(arguments, 1, "attribute").and_then(|name| facts.string(name));
        let named = graph
            .file_of(module)
            .zip(name)
            .map(|(module, name)| graph.named_in(module, [name].into_iter()));
        return named.into_iter().collect();
    }
    let patterns = graph.patterns(file, target);
    let dotted =
        patterns.iter().filter_map(|pattern| pattern.literal()).filter(|text| text.contains('.'));
    dotted.filter_map(|text| graph.named(file, text)).collect()
}
