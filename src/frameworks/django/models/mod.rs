//! Django's models.

pub mod index;
pub mod shape;
