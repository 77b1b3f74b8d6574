//! The part of CBV-GATE-v1 that caveat writes. It has no word for a verdict; `check` knows the rest.

record! {
    /// The reviewer's summary, in the CBV-GATE-v1 format, as caveat writes it.
    pub struct VerificationPacket {
        pub packet_version: String,
        pub skill: String,
        pub mode: Mode,
        pub objective: Objective,
        pub artifact_state: ArtifactState,
        pub tier: TierSummary,
        pub scope: Scope,
        pub direction_fit: DirectionFit,
        pub evidence_ledger: Vec<EvidenceItem>,
        pub blast_radius: BlastRadius,
        pub validation: Validation,
        pub authority: Authority,
        pub closure: Closure,
        pub handoff: Handoff,
    }
}

pub const PACKET_VERSION: &str = "CBV-GATE-v1";
pub const SKILL: &str = "context-bounded-verification";

/// The decisions that stay with the person in charge.
pub const ROOT_OWNED: [&str; 6] = [
    "tier-decision",
    "scope-boundary",
    "artifact-state-acceptance",
    "final-readiness",
    "implementation-authorization",
    "handoff-routing",
];

vocabulary! {
    pub enum Mode {
        Review,
        Verification,
    }
}

vocabulary! {
    pub enum Answer {
        Yes,
        No,
        Unknown,
    }
}

vocabulary! {
    pub enum AlwaysNo {
        No,
    }
}

vocabulary! {
    pub enum AlwaysUnknown {
        Unknown,
    }
}

record! {
    pub struct Objective {
        pub current_workflow_objective: String,
        pub semantic_change: String,
        pub done_condition: String,
    }
}

record! {
    pub struct ArtifactState {
        pub state_id: String,
        pub source: ArtifactSource,
        pub freshness: Freshness,
        pub dirty_state: DirtyState,
        pub evidence_refs: Vec<String>,
    }
}

vocabulary! {
    pub enum ArtifactSource {
        /// The working tree.
        CurrentTree,
        /// A commit, which `evidence_refs` names.
        CurrentDiff,
    }
}

vocabulary! {
    pub enum Freshness {
        Current,
        /// The tree changed while the tests ran.
        Stale,
    }
}

vocabulary! {
    pub enum DirtyState {
        Dirty,
        Unknown,
        NotApplicable,
    }
}

record! {
    pub struct TierSummary {
        pub declared: TierName,
        pub drivers: Vec<String>,
        pub rationale: String,
    }
}

vocabulary! {
    pub enum TierName {
        Tier0,
        Tier1,
        Tier2,
        Tier3,
    }
}

record! {
    pub struct Scope {
        pub in_scope: Vec<String>,
        pub out_of_scope: Vec<String>,
        pub must_not_change: Vec<String>,
    }
}

record! {
    pub struct DirectionFit {
        pub current_objective_fit: AlwaysUnknown,
        pub direction_source: DirectionSource,
        pub stale_or_wrong_objective_pressure: [String; 0],
    }
}

vocabulary! {
    pub enum DirectionSource {
        UserCurrentInstruction,
        Unknown,
    }
}

record! {
    #[serde(rename = "Evidence")]
    pub struct EvidenceItem {
        pub id: String,
        pub claim: String,
        pub claim_type: ClaimType,
        pub evidence_kind: EvidenceKind,
        pub evidence_ref: String,
        pub artifact_state_match: Answer,
        pub supports: Support,
        pub actionability: Actionability,
    }
}

vocabulary! {
    pub enum ClaimType {
        Validity,
        Scope,
        Risk,
        Proof,
    }
}

vocabulary! {
    pub enum EvidenceKind {
        CurrentTest,
        CurrentCommand,
        CurrentArtifact,
        CurrentDiff,
        ReviewerClaim,
    }
}

vocabulary! {
    pub enum Support {
        Yes,
        Partial,
        Unknown,
    }
}

vocabulary! {
    pub enum Actionability {
        ValidateOnly,
        ProofOnly,
        Blocked,
        None,
    }
}

record! {
    pub struct BlastRadius {
        pub surfaces_checked: Vec<SurfaceSummary>,
        pub unchecked_material_surfaces: Vec<String>,
    }
}

record! {
    pub struct SurfaceSummary {
        pub name: String,
        pub status: SurfaceStatus,
        pub evidence_ref: String,
    }
}

vocabulary! {
    pub enum SurfaceStatus {
        Checked,
        Unchecked,
    }
}

record! {
    pub struct Validation {
        pub commands: Vec<CommandSummary>,
        pub tests_added_or_updated: Vec<String>,
        pub negative_or_counterexample_checks: Vec<String>,
        pub proof_surface_changed: Answer,
        pub test_gap_reason: String,
    }
}

record! {
    pub struct CommandSummary {
        pub command: String,
        pub result: CommandResult,
        pub evidence_ref: String,
        pub artifact_state_match: Answer,
    }
}

vocabulary! {
    /// How a command ended. It says nothing about the change.
    pub enum CommandResult {
        Pass,
        Fail,
        NotRun,
    }
}

record! {
    pub struct Authority {
        pub root_owned: Vec<String>,
        pub fanout: Fanout,
        pub subagent_packets: [String; 0],
    }
}

record! {
    pub struct Fanout {
        pub required: AlwaysNo,
        pub reason: String,
    }
}

record! {
    pub struct Closure {
        pub readiness: Readiness,
        pub closure_claim: String,
        pub blockers: Vec<String>,
        pub remaining_risk: Vec<String>,
        pub next_action: String,
    }
}

vocabulary! {
    pub enum Readiness {
        /// The focused tests are yet to run.
        ValidateOnly,
        /// The focused tests ran without a regression.
        ProofOnly,
        /// Tier 3: an owner has to decide.
        Defer,
        /// A reference or a call is broken, or a test regressed.
        Blocked,
    }
}

record! {
    pub struct Handoff {
        pub allowed: AlwaysNo,
        pub target: HandoffTarget,
        pub agenda: [String; 0],
        pub must_not_do: [String; 0],
    }
}

vocabulary! {
    pub enum HandoffTarget {
        None,
    }
}
