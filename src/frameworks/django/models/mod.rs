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

pub fn find(codebase: &Codebase<'_, '_>, project: &DjangoProject, out: &mut Tables) {
    let models = Models::new(codebase.graph);
    if !models.all.is_empty() {
        named::find(codebase, &models, project, out);
        relations::find(codebase, &models, out);
    }
}
