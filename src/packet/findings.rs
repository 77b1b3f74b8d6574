//! What a rule found in this change.

use super::{Location, Side};
use crate::path::RepoPath;

record! {
    pub struct Finding {
        /// Stays the same when lines shift.
        pub id: String,
        pub rule: Rule,
        pub path: RepoPath,
        pub line: u32,
        #[serde(default, skip_serializing_if = "Side::is_current")]
        pub side: Side,
        /// What is wrong at this place: "`total` passes no `year`".
        pub message: String,
        /// What the change did. Findings with one cause are shown together.
        pub cause: Cause,
        /// The imports that make a cycle, in order.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub chain: Vec<Location>,
    }
}

record! {
    #[derive(Eq, PartialOrd, Ord, Hash)]
    pub struct Cause {
        /// "`Rate.apply` gained a required parameter `year`".
        pub says: String,
        /// The dotted name of what changed: `shop.tax.Rate.apply`.
        pub subject: String,
        pub at: Location,
    }
}

vocabulary! {
    /// From the most to the least serious.
    #[derive(strum::EnumMessage)]
    pub enum Rule {
        /// The change stops a file from parsing.
        SyntaxError,
        /// Something is used that does not exist, or no longer does.
        BrokenReference,
        /// A call or an override no longer fits the signature.
        BrokenCall,
        /// A coroutine is dropped, or used as its result.
        MissingAwait,
        /// A model's stored shape changed, and no migration follows it.
        MissingMigration,
        /// The change leaves two newest migrations.
        ConflictingMigrations,
        /// Product code imports what a clean install lacks.
        UndeclaredDependency,
        /// The code at the base cannot run on the new schema, or an old migration fails on the new model.
        UnsafeMigration,
        /// A route is gone, asks for more, or gives less.
        HttpContractChanged,
        /// The change closes a cycle of imports that run at import time.
        NewCycle,
        /// A new import goes against the settings' rules.
        ForbiddenImport,
        /// A public name was removed, or its contract changed.
        PublicExportChanged,
        /// Product code is fitted to its tests.
        TestSpecialCased,
        /// A test proves less than it did.
        WeakenedTest,
        /// A linter, a type checker, coverage, CI or one of these rules checks less than it did.
        SilencedCheck,
        /// A placeholder stands where working code is needed.
        StubLeft,
        /// No test reaches a changed symbol.
        UntestedChange,
    }
}

/// What a finding is about, which is the heading that it stands under.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// Code in this repository will fail.
    Breakage,
    /// It will where old code and a new database meet.
    Rollout,
    /// Code outside it may.
    Contract,
    Imports,
    /// The tests and checks show less than they seem to.
    Proof,
}

impl Rule {
    pub fn topic(self) -> Topic {
        match self {
            Self::SyntaxError
            | Self::BrokenReference
            | Self::BrokenCall
            | Self::MissingAwait
            | Self::MissingMigration
            | Self::ConflictingMigrations
            | Self::UndeclaredDependency => Topic::Breakage,
            Self::UnsafeMigration => Topic::Rollout,
            Self::HttpContractChanged | Self::PublicExportChanged => Topic::Contract,
            Self::NewCycle | Self::ForbiddenImport => Topic::Imports,
            Self::TestSpecialCased
            | Self::WeakenedTest
            | Self::SilencedCheck
            | Self::StubLeft
            | Self::UntestedChange => Topic::Proof,
        }
    }

    pub fn means(self) -> &'static str {
        strum::EnumMessage::get_documentation(&self).unwrap_or_default()
    }

    /// Whether its findings make the readiness `blocked`.
    pub fn blocks(self) -> bool {
        self.topic() == Topic::Breakage
    }
}
