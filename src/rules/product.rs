//! Which files are the product, and which of their names it offers to others.

use std::collections::BTreeSet;

use super::certainty::star_closure;
use crate::graph::{FileId, Graph, Sym, Target};
use crate::path::RepoPath;
use crate::python::{Expr, SymbolId, SymbolKind, Traits};

/// Folders beside a project's packages that are not shipped with them.
const ASIDE: [&str; 13] = [
    "bench",
    "benchmarks",
    "ci",
    "demo",
    "dev",
    "doc",
    "docs",
    "example",
    "examples",
    "samples",
    "script",
    "scripts",
    "tools",
];
const TOOLING: [&str; 6] =
    ["setup.py", "noxfile.py", "manage.py", "fabfile.py", "versioneer.py", "hatch_build.py"];

/// Neither tests, examples, migrations nor the project's own tooling.
pub fn is_product(graph: &Graph<'_>, file: FileId) -> bool {
    let path = graph.path(file);
    let outermost = graph.packages_above(file).chain(is_package(graph, file).then_some(file));
    let outermost = outermost.map(|init| graph.path(init).folder()).min_by_key(|it| it.len());
    let is_tooling = outermost.is_none() && TOOLING.contains(&path.file_name());
    // A package that is called `demo` or `tools` may well be the product.
    let is_aside = |above: &str| {
        above
            .split('/')
            .take_while(|it| *it != "src")
            .any(|it| ASIDE.contains(&it) || it.starts_with('.'))
    };
    !(graph.file(file).is_test_code
        || is_tooling
        || is_aside(&outermost.as_ref().unwrap_or(path).folder())
        || outermost.is_some_and(|it| {
            matches!(it.as_str(), "benchmarks" | "docs" | "examples" | "scripts")
        })
        || path.split('/').any(|folder| matches!(folder, "migrations" | "alembic"))
        || is_among_uncollected_tests(path))
}

/// `tests_e2e/`, which the runner is not told about. A package called `test` may be the product.
fn is_among_uncollected_tests(path: &RepoPath) -> bool {
    path.folder().split(['/', '_', '-']).any(|word| matches!(word, "tests" | "e2e"))
}

pub fn is_package(graph: &Graph<'_>, file: FileId) -> bool {
    graph.path(file).file_name().starts_with("__init__.")
}

pub fn is_public_module(graph: &Graph<'_>, file: FileId) -> bool {
    let name = graph.module_name(file);
    let is_importable = |part: &str| !part.starts_with('_') && !part.contains('-');
    name.split('.').all(is_importable)
        && graph.file_of(graph.module_of(file)) == Some(file)
        && is_product(graph, file)
}

/// Whether the module is one that passes other modules' names on.
pub fn may_reexport(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    is_package(graph, file)
        || facts.exports.is_some()
        || facts.imports.iter().any(|it| it.level == 0 && is_private_package(facts.name(it.module)))
}

/// `__all__`, or else what the module defines and, in a package, what it passes on.
pub fn public_names<'a>(graph: &Graph<'a>, file: FileId) -> BTreeSet<&'a str> {
    let facts = graph.facts(file);
    let mut names = listed_names(graph, file);
    if facts.exports.as_ref().is_some_and(|exports| !exports.open) {
        return names;
    }
    let sources = if is_package(graph, file) { star_closure(graph, file) } else { vec![file] };
    for source in sources {
        names.extend(listed_names(graph, source));
        let facts = graph.facts(source);
        let main = facts.symbols.iter().find(|symbol| symbol.kind == SymbolKind::Main);
        let in_main = |line| main.is_some_and(|it| (it.lines.0..=it.lines.1).contains(&line));
        let own = facts.symbol_ids().skip(1).map(|id| source.sym(id)).filter(|sym| {
            let symbol = graph.symbol(*sym);
            symbol.parent == SymbolId::MODULE
                && !in_main(symbol.line)
                && is_offered(graph, *sym)
                && (source == file || graph.star_exports(source, graph.name(*sym)))
        });
        names.extend(own.map(|sym| graph.name(sym)));
    }
    names
}

pub fn listed_names<'a>(graph: &Graph<'a>, file: FileId) -> BTreeSet<&'a str> {
    let facts = graph.facts(file);
    facts.exports.iter().flat_map(|exports| &exports.names).map(|name| facts.name(*name)).collect()
}

fn is_offered(graph: &Graph<'_>, sym: Sym) -> bool {
    let (facts, symbol, name) = (graph.facts(sym.file), graph.symbol(sym), graph.name(sym));
    if name.is_empty()
        || (name.starts_with('_') && name != "__version__")
        || symbol.traits.intersects(Traits::TYPE_ONLY | Traits::DELETED)
    {
        return false;
    }
    if symbol.kind == SymbolKind::Import || !graph.imports_of(sym).is_empty() {
        return is_reexport(graph, sym);
    }
    let maker = facts.last_name(facts.uncalled(symbol.value).0);
    let is_loop_variable = matches!(facts.expr(symbol.value), Expr::Element(_));
    !is_loop_variable
        && !matches!(maker, Some("TypeVar" | "ParamSpec" | "getLogger" | "get_logger"))
}

/// A package passes on what it imports from within itself, and any module what it imports from a
/// private package beside it, unless that is just for its own use.
fn is_reexport(graph: &Graph<'_>, sym: Sym) -> bool {
    let mut sources = graph.imports_of(sym).into_iter().filter_map(|import| {
        match graph.bound(sym.file, import) {
            Target::Symbol(it) => Some(it.file),
            _ => None,
        }
    });
    let is_used = || graph.facts(sym.file).exprs.contains(&Expr::Symbol(sym.id));
    let is_top_package = is_package(graph, sym.file) && !graph.module_name(sym.file).contains('.');
    sources.any(|source| {
        is_private_package(graph.module_name(source))
            || (is_package(graph, sym.file)
                && graph.path(source).is_under(&graph.path(sym.file).folder()))
    }) && (is_top_package || !is_used())
}

fn is_private_package(module: &str) -> bool {
    module.starts_with('_') && !module.starts_with("__")
}
