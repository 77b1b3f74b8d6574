//! What only a file's syntax tree can tell. It is read for changed files, and for the few others
//! in which the facts show a fault.

mod guards;
mod results;
mod scopes;

pub use guards::{Guards, Raises};
pub use results::{Misuse, ResultUse, ResultUses};
pub use scopes::{Evaluated, Unbound, UnboundKind};

use crate::python::Ast;

pub struct BodyFacts {
    pub unbound: Vec<Unbound>,
    pub guards: Guards,
    pub results: ResultUses,
}

impl BodyFacts {
    pub fn of(ast: &Ast) -> Self {
        Self {
            unbound: scopes::unbound(ast),
            guards: Guards::of(ast),
            results: ResultUses::of(ast),
        }
    }
}
