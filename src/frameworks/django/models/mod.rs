//! Django's models, and the ways to get at one without importing it.

pub mod fields;
pub mod index;
mod named;
pub mod provided;
mod registry;
mod relations;
pub mod shape;

use self::registry::Models;
use super::DjangoProject;
use crate::frameworks::{Codebase, Tables};
use crate::semantic::FileId;

pub fn find(codebase: &Codebase<'_, '_>, project: &DjangoProject, out: &mut Tables) {
    let models = Models::new(codebase.graph);
    if !models.all.is_empty() {
        named::find(codebase, &models, project, out);
        relations::find(codebase, &models, out);
    }
}

/// A migration gets historical models, which have none of the project's code.
fn outside_migrations(codebase: &Codebase<'_, '_>) -> Vec<FileId> {
    codebase.files_where(|file| !codebase.graph.path(file).contains("/migrations/"))
}
