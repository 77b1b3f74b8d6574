//! The built-in surfaces.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumIter,
)]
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

impl Kind {
    /// The tier that changing it suggests.
    pub fn tier(self) -> u8 {
        match self {
            Self::DataDeletion | Self::Authentication | Self::Payments | Self::Infrastructure => 3,
            Self::TestsAndCheckers => 1,
            Self::PublicApi
            | Self::Migrations
            | Self::DatabaseModels
            | Self::HttpRoutes
            | Self::Webhooks
            | Self::CliOptions
            | Self::SerializedFormats
            | Self::Jobs
            | Self::Caches
            | Self::Settings
            | Self::FeatureFlags
            | Self::GeneratedFiles
            | Self::Dependencies
            | Self::Build
            | Self::Ci => 2,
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
            Self::DatabaseModels => "a database model",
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

    /// What only a person can say about `thing`.
    pub fn question(self, thing: &str) -> Option<String> {
        Some(match self {
            Self::DataDeletion => {
                format!("Can the data lost through {thing} be restored, and who owns the rollback?")
            }
            Self::Authentication => format!("Who gains or loses access through {thing}?"),
            Self::Payments => format!("Can {thing} move a wrong amount, or run twice?"),
            Self::Infrastructure => format!("Who applies {thing}, and who owns the rollback?"),
            Self::PublicApi => format!("Who outside this repository uses {thing}?"),
            Self::Migrations => {
                format!("Can the old code still run after {thing}, and who owns the rollback?")
            }
            Self::DatabaseModels => {
                format!("Which migration goes with {thing}, and do existing rows fit?")
            }
            Self::HttpRoutes => format!("Which clients depend on {thing}?"),
            Self::Webhooks => format!("Who sends to {thing}, and what happens to their retries?"),
            Self::CliOptions => format!("Which scripts outside this repository use {thing}?"),
            Self::SerializedFormats => {
                format!("Who reads the format of {thing}, and can old data still be read?")
            }
            Self::Jobs => format!("What happens to runs of {thing} that are already queued?"),
            Self::Caches => {
                format!("What happens to entries that {thing} stored before this change?")
            }
            Self::Settings => format!("Does every environment have the right value for {thing}?"),
            Self::FeatureFlags => {
                format!("Where is {thing} switched on, and was the other state tried?")
            }
            Self::GeneratedFiles => format!("Was {thing} generated again, or edited by hand?"),
            Self::Dependencies | Self::Build | Self::Ci | Self::TestsAndCheckers => return None,
        })
    }
}
