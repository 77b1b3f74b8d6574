//! Which files are the product.

use super::exports::{is_package, public_names};
use super::{FileId, Graph};
use crate::project::is_shipped;
use crate::text::is_within;

/// Neither tests, examples, migrations nor the project's own tooling.
pub fn is_product(graph: &Graph<'_>, file: FileId) -> bool {
    let packages = graph.packages_above(file).chain(is_package(graph, file).then_some(file));
    let outermost = packages.map(|init| graph.path(init).folder()).min_by_key(|it| it.len());
    !graph.file(file).is_test_code
        // Alembic's revisions may be kept in any folder.
        && graph.own_member(file.module(), "down_revision").is_none()
        && is_shipped(graph.path(file), outermost.as_ref())
        && !graph.project.is_beside_the_product(graph.path(file))
        && (outermost.is_some() || !holds_chores(graph, file))
        && !outermost.is_some_and(|it| is_demo_of_library(graph, file, &it))
}

/// `shop/demos/web/views.py`. In an application such a folder may be one of its apps.
fn is_demo_of_library(graph: &Graph<'_>, file: FileId, package: &str) -> bool {
    let path = graph.path(file);
    let mut inside = path.strip_prefix(package).unwrap_or_default().split('/');
    inside.any(|it| matches!(it, "demo" | "demos" | "examples")) && graph.project.is_library(path)
}

/// A `tasks.py` may be Celery's, or Invoke's.
fn holds_chores(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    graph.path(file).file_name() == "tasks.py"
        && facts.imports.iter().any(|it| is_within(facts.name(it.module), "invoke"))
}

/// Whether some product code imports the file, and all of it only when it is needed or may fail.
pub fn is_loaded_on_demand(graph: &Graph<'_>, file: FileId) -> bool {
    let importers = graph.file_ids().filter(|it| !graph.file(*it).is_test_code);
    let imports = importers.flat_map(|importer| {
        let own = graph.imports_in(importer).filter(|(_, it)| *it == file);
        own.map(move |(import, _)| graph.facts(importer).import(import).setting)
    });
    let mut imports = imports.peekable();
    imports.peek().is_some() && imports.all(|setting| !setting.is_empty())
}

/// Whether the file's package is there to be run: it has a console script, and offers no name itself.
pub fn is_program(graph: &Graph<'_>, file: FileId) -> bool {
    let top = graph.packages_above(file).min_by_key(|it| graph.module_name(*it).len());
    top.is_some_and(|top| {
        graph.project.scripts().any(|it| is_within(&it.module, graph.module_name(top)))
            && public_names(graph, top).iter().all(|name| name.starts_with('_'))
    })
}

pub fn is_public_module(graph: &Graph<'_>, file: FileId) -> bool {
    let name = graph.module_name(file);
    let is_importable = |part: &str| !part.starts_with('_') && !part.contains('-');
    name.split('.').all(is_importable)
        && graph.file_of(graph.module_of(file)) == Some(file)
        && is_product(graph, file)
}
