//! One file per producer: facts in, relationships and gaps out.

pub mod declared;
pub mod mentions;
