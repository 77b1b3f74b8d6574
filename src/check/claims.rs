//! Whether the claims that a packet cites still stand as it cites them.

use super::evidence::WRITE_AGAIN;
use super::field::PacketField;
use super::report::{CheckReport, DefectKind};
use crate::capture::Workspace;
use crate::claims::{self, Standing};
use crate::error::Result;
use crate::packet::{DeclaredKind, Impact};
use crate::words::count;

struct ClaimCitation {
    field: String,
    id: String,
    version: u32,
}

/// The working tree's claims are asked also for a packet about a commit, in which nothing moves.
pub fn check(
    summary: &PacketField,
    impact: Option<&Impact>,
    workspace: &Workspace,
    report: &mut CheckReport,
) -> Result<()> {
    let citations = impact.map_or_else(|| in_summary(summary), in_evidence);
    if citations.is_empty() {
        return Ok(());
    }
    let claims = claims::read(workspace)?;
    for ClaimCitation { field, id, version } in &citations {
        let cites = format!("cites version {version} of claim {id}");
        let fate = match claims.standing(id, *version) {
            Standing::Current => continue,
            Standing::Unresolved => {
                report.note(field, format!("{cites}, which does not resolve in the working tree"));
                continue;
            }
            Standing::Superseded => "revised",
            Standing::Rejected => "marked as rejected",
            Standing::Retracted => "retracted",
            Standing::Moved => "retracted and moved",
        };
        let message = format!("{cites}, which was since {fate}");
        let mend = format!("see `caveat claim history {id}`, then {WRITE_AGAIN}");
        report.defect(DefectKind::OutdatedClaim, field, message, mend);
    }
    report.examined.push(format!("{} that it cites", count(citations.len(), "claim")));
    Ok(())
}

fn in_evidence(impact: &Impact) -> Vec<ClaimCitation> {
    let links = impact.declared_links.iter().enumerate();
    let standing = links.filter(|(_, link)| link.kind != DeclaredKind::ClaimWithdrawn);
    let citations = standing.filter_map(|(at, link)| {
        let (field, id) = (format!("impact.declared_links[{at}]"), link.target.clone());
        Some(ClaimCitation { field, id, version: link.claim.as_ref()?.version })
    });
    citations.collect()
}

/// A pasted comment has only the ledger, whose entries start with `Claim ID (version N)`.
fn in_summary(summary: &PacketField) -> Vec<ClaimCitation> {
    let citation = |entry: &PacketField| {
        let said = entry.get("claim");
        let (id, rest) = said.word().strip_prefix("Claim ")?.split_once(" (version ")?;
        let version = rest.split_once(')')?.0.parse().ok()?;
        let is_standing = rest.contains(" says: ") || rest.contains(" to say: ");
        is_standing.then(|| ClaimCitation { field: said.name.clone(), id: id.to_owned(), version })
    };
    summary.get("evidence_ledger").items().iter().filter_map(citation).collect()
}
