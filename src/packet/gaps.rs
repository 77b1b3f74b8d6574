//! What the analysis could not see.

use crate::path::RepoPath;

record! {
    #[derive(Eq, PartialOrd, Ord)]
    pub struct Gap {
        pub scope: GapScope,
        pub kind: GapKind,
        pub path: RepoPath,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub line: Option<u32>,
        /// Words that follow the location: "imports a computed name under shop.plugins".
        pub reason: String,
        /// The selected paths whose links it could hide. Empty for a standing gap.
        pub changes: Vec<RepoPath>,
    }
}

impl Gap {
    pub fn standing(kind: GapKind, path: &RepoPath, reason: impl Into<String>) -> Self {
        let (path, reason) = (path.clone(), reason.into());
        Self { scope: GapScope::Standing, kind, path, line: None, reason, changes: Vec::new() }
    }

    pub fn at(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Makes this a gap in what is known about `changes`.
    pub fn bearing_on(self, changes: impl IntoIterator<Item = RepoPath>) -> Self {
        Self { scope: GapScope::Change, changes: changes.into_iter().collect(), ..self }
    }
}

vocabulary! {
    pub enum GapScope {
        /// It could hide a link to this change.
        Change,
        /// It could hide a link to anything, and does not set the status.
        Standing,
    }
}

vocabulary! {
    pub enum GapKind {
        /// A selected path that is neither in the tree nor at the base.
        MissingPath,
        /// A selected path that the settings exclude.
        OutsideRoots,
        /// A selected path that is neither Python nor prose.
        NotPython,
        /// A file that could not be read, or is over the size limit.
        Unreadable,
        /// A file that could not be wholly parsed.
        ParseFailure,
        /// A submodule, a nested repository or the part that a sparse checkout leaves out.
        NotScanned,
        /// Something that could not be read from git, such as a file's old bytes.
        Repository,
        /// A module name that two import roots offer to the same importer.
        AmbiguousModule,
        /// An import of a project module that does not exist.
        UnresolvedImport,
        /// An import whose name is computed.
        ComputedImport,
        /// A registry that is asked for a computed key.
        ComputedKey,
        /// An interpreter that is started with a computed module or script.
        ComputedCommand,
        /// A scan for modules or entry points.
        PluginScan,
        /// A pytest hook that makes tests of its own.
        CollectionHook,
        /// A claim file that is damaged or in conflict.
        DamagedClaim,
        /// A rule that could not run, as it cannot read something in the project.
        RuleNotRun,
        /// A rule or a stage that could not run because of a bug in caveat.
        InternalError,
    }
}
