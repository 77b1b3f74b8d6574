//! One set of bytes: everything in a packet comes from a [`Snapshot`].

mod snapshot;

pub use snapshot::*;
