//! caveat is a command-line tool. This library exports its entry point and nothing else.
//!
//! Data moves one way; `docs/architecture.md` says what each module is for.
//!
//! ```text
//! paths -> snapshot -> facts per file -> graph -> impact -> packet -> rendering
//! ```

mod adjacency;
mod analysis;
mod before;
mod capture;
mod check;
mod claims;
mod cli;
mod command_line;
mod error;
mod evidence;
mod frameworks;
#[cfg(test)]
mod fuzz;
mod git;
mod github;
mod hash;
mod hook;
mod impact;
mod links;
mod map;
mod packet;
mod path;
mod project;
mod python;
mod record;
mod recorder;
mod render;
mod review;
mod rules;
mod runtime;
mod semantic;
mod settings;
mod sources;
mod store;
mod text;
mod verify;
mod words;

pub use cli::run;
