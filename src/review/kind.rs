//! The built-in surfaces, and what a report says and asks of each.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    DataDeletion,
    Authentication,
    Payments,
    Infrastructure,
    PublicApi,
    Migrations,
    DatabaseModels,
    HttpRoutes,
    Webhooks,
    CliOptions,
    SerializedFormats,
    Jobs,
    Caches,
    Settings,
    FeatureFlags,
    GeneratedFiles,
    Dependencies,
    Build,
    Ci,
    TestsAndCheckers,
}

/// What the change did to a thing on a surface.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Happened {
    Added,
    Changed,
    /// Only its body changed, so it offers what it offered.
    Reworked,
    Removed,
    /// It uses what changed.
    Reached,
}

impl Kind {
    /// The tier that changing it suggests.
    pub fn tier(self) -> u8 {
        match self {
            Self::DataDeletion | Self::Authentication | Self::Payments | Self::Infrastructure => 3,
            Self::TestsAndCheckers | Self::Ci | Self::GeneratedFiles => 1,
            _ => 2,
        }
    }

    /// Words that "changed" can follow.
    pub fn noun(self) -> &'static str {
        match self {
            Self::DataDeletion => "data deletion",
            Self::Authentication => "authentication or permissions",
            Self::Payments => "payment code",
            Self::Infrastructure => "infrastructure",
            Self::PublicApi => "public API",
            Self::Migrations => "a migration",
            Self::DatabaseModels => "the database schema",
            Self::HttpRoutes => "an HTTP route",
            Self::Webhooks => "a webhook",
            Self::CliOptions => "the command line",
            Self::SerializedFormats => "a serialized format",
            Self::Jobs => "a background job",
            Self::Caches => "a cache",
            Self::Settings => "a setting",
            Self::FeatureFlags => "a feature flag",
            Self::GeneratedFiles => "a generated file",
            Self::Dependencies => "dependencies",
            Self::Build => "the build",
            Self::Ci => "CI",
            Self::TestsAndCheckers => "tests or checkers",
        }
    }

    /// Whether others depend on what its code does, and not only on what it takes and gives.
    pub fn is_in_the_body(self) -> bool {
        !matches!(
            self,
            Self::HttpRoutes | Self::Jobs | Self::CliOptions | Self::Caches | Self::Webhooks
        )
    }

    /// What only a person can say about `thing`. Most edits leave nothing open.
    pub fn question(self, thing: &str, happened: Happened) -> Option<String> {
        use Happened::{Added, Changed, Removed, Reworked};
        Some(match (self, happened) {
            (Self::DataDeletion, Added | Changed) => {
                format!("Can {thing} delete rows that should stay, and could they be restored?")
            }
            (Self::Authentication, Changed) => {
                format!("Who gains or loses access through {thing}?")
            }
            (Self::Authentication, Removed) => format!("Who gets in, now that {thing} is gone?"),
            (Self::Payments, Added | Changed | Reworked) => {
                format!("Can {thing} move a wrong amount, or run twice?")
            }
            (Self::Infrastructure, Changed) => {
                format!("Who applies {thing}, and who owns the rollback?")
            }
            (Self::Webhooks, Removed) => format!("Who still sends to {thing}?"),
            (Self::CliOptions, Removed) => format!("Which scripts still use {thing}?"),
            (Self::SerializedFormats, Removed) => format!("Who still sends or reads {thing}?"),
            (Self::Jobs, Removed) => {
                format!("What happens to runs of {thing} that are already queued?")
            }
            (Self::Caches, Changed) => {
                format!("What happens to entries that {thing} stored before this change?")
            }
            (Self::Settings, Removed) => format!("Does a deployment still rely on {thing}?"),
            (Self::FeatureFlags, Added | Removed) => {
                format!("Where is {thing} switched on, and was the other state tried?")
            }
            _ => return None,
        })
    }
}

/// For a migration that destroys data or cannot be undone.
pub fn destruction_question(thing: &str) -> String {
    format!("Is the old code stopped before the {thing} runs, and can the data be restored?")
}
