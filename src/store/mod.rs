//! What caveat keeps under git's directory.

pub mod cache;
pub mod packets;
