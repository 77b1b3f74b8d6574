//! What the project's own files declare: import roots, entry points and pytest's settings.

mod assets;
mod audience;
pub mod config;
mod dependency_lists;
mod directives;
mod discover;
pub mod distributions;
mod effect;
mod folder;
pub mod install;
mod kinds;
mod lock;
pub mod manifests;
mod model;
mod node;
mod packaging;
mod python_version;
mod roles;
mod setup_script;
mod suite;
#[cfg(test)]
mod tests;
mod tree;

pub use directives::comment_concerns;
pub use effect::*;
pub use kinds::*;
pub use lock::ChangedPackages;
pub use model::*;
pub use python_version::oldest_python;
pub use roles::{
    FolderRole, holds_fragments, is_among_data, is_expected_output, is_shipped, is_test_data,
};
pub use suite::Suite;
pub use tree::Tree;
