//! What the project's own files declare: import roots, entry points and pytest's settings.

mod audience;
mod bystanders;
pub mod config;
mod dependency_lists;
mod directives;
mod discover;
mod effect;
mod folder;
mod kinds;
mod model;
mod node;
mod packaging;
mod setup_script;
mod suite;
#[cfg(test)]
mod tests;
mod tree;

pub use directives::comment_concerns;
pub use effect::*;
pub use kinds::*;
pub use model::*;
pub use suite::Suite;
pub use tree::Tree;
