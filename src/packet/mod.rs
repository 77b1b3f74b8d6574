//! The versioned document. Its fields are a contract: add, but never rename or remove.

/// Declares a closed set of words that the document uses, spelled in kebab case everywhere.
macro_rules! vocabulary {
    ($(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::EnumIter)]
        $(#[$meta])*
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($variants)* }
    };
}

/// Declares a part of the document. Unknown fields are rejected on reading.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        #[serde(deny_unknown_fields)]
        pub struct $name { $($fields)* }
    };
}

pub(crate) use vocabulary;

mod behaviour;
mod brief;
mod capture;
mod changes;
mod declared;
mod findings;
mod gaps;
mod location;
mod remarks;
mod results;
mod review;
mod runs;
mod summary;
mod tests;

pub use behaviour::*;
pub use brief::*;
pub use capture::*;
pub use changes::*;
pub use declared::*;
pub use findings::*;
pub use gaps::*;
pub use location::*;
pub use remarks::Remark;
pub use review::*;
pub use runs::*;
pub use summary::*;
pub use tests::*;

/// The version of `impact` that this build writes.
pub const SCHEMA: u32 = 1;

record! {
    /// What a change can reach, which tests can see it, and what could not be seen.
    pub struct Document {
        pub verification_packet: VerificationPacket,
        pub impact: Impact,
    }
}

record! {
    /// The evidence behind the summary.
    pub struct Impact {
        pub schema: u32,
        /// What the caller said the change is for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub objective: Option<String>,
        /// One per selected path, never merged.
        pub changes: Vec<Change>,
        pub tests: Tests,
        /// Most serious first.
        pub findings: Vec<Finding>,
        /// Findings that a comment or the settings silenced.
        pub dismissed_findings: Vec<Finding>,
        pub review: Review,
        /// Links that people stated. They are never part of reach.
        pub declared_links: Vec<DeclaredLink>,
        pub gaps: Vec<Gap>,
        /// The kinds of link that caveat never sees.
        pub limits: Vec<String>,
        pub capture: Capture,
    }
}

impl Document {
    /// The summary is a function of the evidence, so the two cannot disagree.
    pub fn new(impact: Impact) -> Self {
        Self { verification_packet: summarise(&impact), impact }
    }
}
