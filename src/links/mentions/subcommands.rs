pub use crate::frameworks::commands::{Subcommand, declared_in};
