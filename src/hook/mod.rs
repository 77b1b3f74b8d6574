//! The hooks of git and of coding agents: what they ask for, and how they are installed. None
//! stops a push or a turn.

pub mod agent;
pub mod agent_settings;
mod consent;
mod files;
mod husky;
mod install;
mod plan;
mod refs;
mod supervise;
mod told;

pub use consent::may_verify;
pub use install::{install, uninstall};
pub use plan::{PlannedPacket, base_of_checkout, plan};
pub use refs::{Push, parse_ref_lines};
pub use supervise::supervise;
pub use told::Told;
