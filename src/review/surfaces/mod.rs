//! What one Python file declares of each surface. Comparing a file's declarations with those at the
//! base shows which of them a change edits.
//!
//! They are told by their decorators, calls and base classes, so that frameworks which have no table
//! count too. Where a framework has an [entry](entries), that has the last word.

mod calls;
mod definitions;
mod entries;
mod migrations;
mod moves;

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

pub use definitions::GUARDS;
pub use entries::Entries;
pub use migrations::destructive_sql;
pub use moves::follow_moves;

use super::kind::Kind;
use crate::path::RepoPath;
use crate::python::expressions::parameter_name;
use crate::python::{Expr, ExprId, Facts, Item, SymbolId};
use crate::semantic::{FileId, Graph};
use crate::text::{is_among, is_within};

#[derive(Clone, Debug)]
pub struct Declaration {
    pub kind: Kind,
    /// The tier that changing it suggests.
    pub tier: u8,
    pub guess: bool,
    /// "route `refund` (POST /refunds)". It tells the declaration from the others in its file.
    pub thing: String,
    pub line: u32,
    pub digest: u64,
    /// The symbol that it is part of.
    pub owner: SymbolId,
    pub extent: Extent,
    /// What its owner calls, if the two are all that it is known by.
    pub call: Option<String>,
}

/// How much of its owner a declaration stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All of it, so whatever reaches the owner reaches the surface.
    Whole,
    /// One call or attribute.
    Part,
    /// A permission check, which takes nothing from anyone if its owner is new.
    Check,
    /// A route's registration of this handler.
    Handler(ExprId),
}

/// One side of a file.
#[derive(Clone, Copy)]
pub struct SourceText<'s, 'a> {
    pub path: &'s RepoPath,
    pub bytes: &'s [u8],
    pub facts: &'s Facts,
    /// It knows the bases of the file's classes on this side.
    pub graph: &'s Graph<'a>,
    pub file: FileId,
}

pub fn find(source: SourceText<'_, '_>) -> Vec<Declaration> {
    if migrations::is_migration(source.facts) {
        return migrations::find(source.facts, source.bytes);
    }
    [definitions::find(source), calls::find(source.facts)].concat()
}

impl Declaration {
    fn new(kind: Kind, thing: String, owner: SymbolId, line: u32, digest: u64) -> Self {
        let (tier, extent) = (kind.tier(), Extent::Part);
        Self { kind, tier, guess: false, thing, line, digest, owner, extent, call: None }
    }

    /// Calls it by what its owner calls: "`has_perm` in `can_view`".
    fn of_call(self, facts: &Facts, call: String) -> Self {
        let thing = format!("{call} in `{}`", facts.qualified_name(self.owner));
        Self { thing, call: Some(call), ..self }
    }

    /// A declaration that any change to the symbol's code counts for.
    fn whole(kind: Kind, thing: String, facts: &Facts, id: SymbolId) -> Self {
        let symbol = facts.symbol(id);
        let digest = digest_of((symbol.digests.signature, symbol.digests.body));
        Self::new(kind, thing, id, symbol.line, digest).extending(Extent::Whole)
    }

    fn extending(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    fn guessed(self, guess: bool) -> Self {
        Self { guess, ..self }
    }

    fn at_tier(self, tier: u8) -> Self {
        Self { tier, ..self }
    }
}

/// Whether `id` is imported from one of the space-separated `packages`.
fn comes_from(facts: &Facts, id: ExprId, packages: &str) -> bool {
    facts
        .dotted(id)
        .is_some_and(|dotted| packages.split(' ').any(|package| is_within(&dotted, package)))
}

fn imports_any(facts: &Facts, packages: &str) -> bool {
    let mut modules =
        facts.imports.iter().filter(|it| it.level == 0).map(|it| facts.name(it.module));
    modules.any(|module| packages.split(' ').any(|package| is_within(module, package)))
}

fn first_string<'a>(facts: &'a Facts, arguments: &[Item]) -> Option<&'a str> {
    facts.string(arguments.first()?.value)
}

fn digest_of(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// What the arguments say, help texts aside, in a form that two versions of a file can compare.
fn digest_arguments(facts: &Facts, arguments: &[Item]) -> u64 {
    const FOR_PEOPLE: &str =
        "help help_text description epilog verbose_name metavar doc comment summary";
    let said = arguments.iter().filter(|item| !is_among(FOR_PEOPLE, facts.name(item.keyword)));
    said.fold(0, |sum, item| {
        digest_of((sum, facts.name(item.keyword), digest_expr(facts, item.value)))
    })
}

/// Facts bound the depth of an expression.
pub fn digest_expr(facts: &Facts, id: ExprId) -> u64 {
    match facts.expr(id) {
        Expr::Literal(name) | Expr::Str(name) => digest_of(facts.name(name)),
        Expr::Symbol(_) | Expr::Free(_) | Expr::Import(_) => digest_of(facts.last_name(id)),
        Expr::Attribute(object, name) => digest_of((digest_expr(facts, object), facts.name(name))),
        Expr::Index(a, b) | Expr::Either(a, b) => {
            digest_of([a, b].map(|it| digest_expr(facts, it)))
        }
        Expr::Call(callee, span) => {
            digest_of((digest_expr(facts, callee), digest_arguments(facts, facts.items(span))))
        }
        Expr::Sequence(span) | Expr::Dict(span) | Expr::Join(span) => {
            digest_arguments(facts, facts.items(span))
        }
        Expr::Element(inner) | Expr::Spread(inner) => digest_expr(facts, inner),
        Expr::Parameter(parameter) => digest_of(parameter_name(facts, parameter)),
        Expr::Unknown | Expr::Receiver(_) | Expr::ReceiverClass(_) | Expr::Super(_) => 0,
    }
}
