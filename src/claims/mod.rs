//! Claims that people record about code. `docs/reference/claims.md` states the file format.
//!
//! `format` is one file, `set` is all of them with the one filter for what is current, and `store`
//! reads and writes them. `edit`, `answer`, `dependents` and `cite` are built on those.

pub mod answer;
mod canonical;
mod cite;
pub mod dependents;
pub mod edit;
mod format;
mod id;
mod set;
mod store;
mod subject;
pub mod text;
mod touch;

pub use cite::cited;
#[cfg(test)]
pub use format::Claim;
pub use id::Id;
pub use set::{Claims, Standing};
pub use store::read;
pub use subject::Address;

/// Holds a file for each claim.
const FOLDER: &str = ".caveat/claims";
