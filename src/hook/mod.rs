//! The pre-push hook: from git's ref lines to saved packets. It never stops a push.

mod consent;
mod files;
mod husky;
mod install;
mod plan;
mod refs;
mod supervise;

pub use consent::may_verify;
pub use install::{install, uninstall};
pub use plan::{PlannedPacket, plan};
pub use refs::{Push, parse_ref_lines};
pub use supervise::supervise;
