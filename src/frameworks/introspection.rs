//! The functions whose annotations may be read at run time, because other code is handed them:
//!
//! ```python
//! def place(floor: int): ...
//! def shelves(floor=Depends(place)): ...  # FastAPI answers 422 to `?floor=ground`
//! ```

use super::bases::among;
use super::{Codebase, Tables};
use crate::python::{Expr, ExprId, Role, Setting, SymbolKind, Use};
use crate::semantic::origin::symbol_named;
use crate::semantic::{FileId, Graph, Sym, Value, is_stdlib};

/// The standard library's ways to read annotations.
const READERS: [&str; 4] = ["signature", "get_type_hints", "get_annotations", "__annotations__"];

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if !graph.file_ids().any(|file| may_read_annotations(graph, file)) {
        return;
    }
    out.introspected.extend(out.entries.iter().filter_map(|it| it.handler));
    codebase.scan(&codebase.files(), out, |file, out| {
        let facts = graph.facts(file);
        // `filters: Filters = Depends()` hands over the class.
        let injects = facts.may_mention("Depends");
        let handed = facts.uses.iter().filter_map(|site| match site.role {
            Role::Value => {
                function_of(graph, file, site.expr).filter(|_| escapes(graph, file, site))
            }
            Role::Annotation if injects => function_of(graph, file, site.expr),
            Role::Decorator if is_outside_decorator(graph, file, site) => {
                Some(file.sym(site.owner))
            }
            _ => None,
        });
        out.introspected.extend(handed);
        let callables = facts.symbol_ids().map(|id| file.sym(id));
        out.introspected.extend(callables.filter(|it| graph.name(*it) == "__call__"));
    });
}

/// Whether the file reads annotations itself, or imports another distribution, which may.
fn may_read_annotations(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    let mut outside = facts.import_ids().filter(|id| graph.imported(file, *id).module.is_none());
    facts.may_mention_any(&READERS)
        || outside.any(|id| {
            let top = facts.name(facts.import(id).module).split('.').next().unwrap_or_default();
            !is_stdlib(top) && !among("pytest mock typing_extensions setuptools", top)
        })
}

/// The annotated function that a call of `expr` would run.
fn function_of(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Sym> {
    let facts = graph.facts(file);
    let named = match (symbol_named(graph, file, expr), facts.expr(expr)) {
        (None, Expr::Attribute(object, name))
            if let Value::Instance { class, .. } = graph.value(file, object) =>
        {
            graph.class_member(class, facts.name(name))?
        }
        (named, _) => named?,
    };
    let function =
        graph.class_id(named).map_or(Some(named), |it| graph.class_member(it, "__init__"));
    function.filter(|it| {
        let symbol = graph.symbol(*it);
        symbol.kind == SymbolKind::Function
            && symbol.digests.annotations != 0
            && !graph.facts(it.file).is_property(it.id)
    })
}

/// False for an argument of the standard library or of a test's tools: `sorted(rows, key=rank)`.
fn escapes(graph: &Graph<'_>, file: FileId, site: &Use) -> bool {
    let facts = graph.facts(file);
    let later = facts.uses[facts.uses.element_offset(site).unwrap_or_default()..].iter();
    let mut calls = later.take_while(|it| it.owner == site.owner).map(|it| facts.uncalled(it.expr));
    let taker = calls.find(|(_, arguments)| arguments.iter().any(|it| it.value == site.expr));
    taker.is_none_or(|(callee, _)| {
        let name = facts.last_name(callee).unwrap_or_default();
        name == "partial"
            || READERS.contains(&name)
            || graph.value(file, callee) != Value::Builtin && !among("assert* raises", name)
    })
}

fn is_outside_decorator(graph: &Graph<'_>, file: FileId, site: &Use) -> bool {
    let facts = graph.facts(file);
    let callee = facts.uncalled(site.expr).0;
    !site.setting.contains(Setting::DEFERRED)
        && !graph.file(file).is_test_code
        && !facts.is_property(site.owner)
        && graph.value(file, callee) == Value::Unknown
}
