//! Odd input gives a right packet, a named gap or a clear refusal.

mod files;
mod repositories;
mod syntax;
mod unfinished;
