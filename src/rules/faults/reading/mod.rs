//! What only a file's syntax tree can tell. It is read for changed files, and for the few others
//! in which the facts show a fault.

mod fates;
mod guards;
mod scopes;

pub use fates::{Fate, Fates, Misuse};
pub use guards::{Guards, Symptom};
pub use scopes::{Lack, Need, Unbound};

use crate::python::Ast;

pub struct FileReading {
    pub unbound: Vec<Unbound>,
    pub guards: Guards,
    pub fates: Fates,
}

impl FileReading {
    pub fn of(ast: &Ast) -> Self {
        Self { unbound: scopes::unbound(ast), guards: Guards::of(ast), fates: Fates::of(ast) }
    }
}
