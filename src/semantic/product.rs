//! Which files are the product.

use super::exports::is_package;
use super::{FileId, Graph};
use crate::project::is_shipped;

/// Neither tests, examples, migrations nor the project's own tooling.
pub fn is_product(graph: &Graph<'_>, file: FileId) -> bool {
    let packages = graph.packages_above(file).chain(is_package(graph, file).then_some(file));
    let outermost = packages.map(|init| graph.path(init).folder()).min_by_key(|it| it.len());
    !graph.file(file).is_test_code && is_shipped(graph.path(file), outermost.as_ref())
}

pub fn is_public_module(graph: &Graph<'_>, file: FileId) -> bool {
    let name = graph.module_name(file);
    let is_importable = |part: &str| !part.starts_with('_') && !part.contains('-');
    name.split('.').all(is_importable)
        && graph.file_of(graph.module_of(file)) == Some(file)
        && is_product(graph, file)
}
