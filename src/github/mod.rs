//! Reporting from GitHub Actions: what the event asks for, and where the report goes.

mod annotations;
mod api;
mod artifact;
mod comment;
mod event;
mod plan;
mod pulls;
mod report;
pub mod runner;

pub use annotations::annotations;
pub use api::Api;
pub use artifact::read_artifact;
pub use comment::{Comment, keep_one};
pub use event::WorkflowEvent;
pub use plan::{Overrides, plan};
pub use report::{Report, test_list};
