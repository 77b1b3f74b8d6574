//! Alembic.

mod revisions;

pub use revisions::schemas;
