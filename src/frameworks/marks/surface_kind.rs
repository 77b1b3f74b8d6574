//! The built-in surfaces.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumIter,
)]
#[strum(serialize_all = "kebab-case")]
pub enum SurfaceKind {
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

impl SurfaceKind {
    /// The tier that changing it suggests.
    pub fn tier(self) -> u8 {
        match self {
            Self::DataDeletion | Self::Authentication | Self::Payments | Self::Infrastructure => 3,
            Self::TestsAndCheckers | Self::Ci | Self::GeneratedFiles => 1,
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
            | Self::Dependencies
            | Self::Build => 2,
        }
    }
}
