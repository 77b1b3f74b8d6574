//! What the project's own files declare: import roots, entry points and pytest's settings.

mod kinds;
mod model;

pub use kinds::*;
pub use model::*;
