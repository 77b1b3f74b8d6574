//! What matters first, in plain words. The note, the terminal and the comment all lead with it.

use std::collections::BTreeSet;

use super::outline::{OutlineSection, Row, Tone};
use super::{behaviour, dependencies, findings, moves, reach, removals, runs, selection};
use crate::packet::digest::{self, agreeing};
use crate::packet::{
    DeclaredKind, DeclaredLink, Gap, GapKind, GapScope, Impact, LinkFreshness, Outcome, Rule,
    RunClass, Surface,
};
use crate::words::{count, some_names};

/// The sections that have something to add to the diff, uncut. Those to act on come first.
pub fn sections(impact: &Impact) -> Vec<OutlineSection> {
    let parts = [
        findings::breaks,
        findings::rollout,
        runs::runs,
        behaviour::differs,
        behaviour::unchecked,
        behaviour::untaken,
        findings::proof,
        findings::imports,
        questions,
        touches,
        unseen,
        removals::removed,
        moves::moved,
        expectations,
        dependencies::depends,
        reach::reaches,
        selection::tests,
    ];
    let sections = parts.iter().map(|part| part(impact)).filter(|section| !section.is_empty());
    let sections = Vec::from_iter(sections);
    if sections.iter().all(|it| it.is_minor) { Vec::new() } else { sections }
}

/// "2 gaps", for those that could hide a link or a test and that no section names.
pub fn other_gaps(impact: &Impact) -> Option<String> {
    let gaps = digest::gaps(impact, GapScope::Change).into_iter();
    let others = gaps.filter(|gap| !is_worth_a_line(impact, gap)).count();
    (others > 0).then(|| count(others, "gap"))
}

/// Whether the report has anything to act on, and not only things that are good to know.
pub fn needs_attention(impact: &Impact) -> bool {
    let (review, tests) = (&impact.review, &impact.tests);
    let alerts = [findings::proof, removals::removed].map(|part| part(impact));
    !impact.findings.is_empty()
        || review.tier.in_force().max(review.tier.suggested) == 3
        || !questions(impact).is_empty()
        || !touches(impact).is_empty()
        || impact.gaps.iter().any(|gap| is_worth_a_line(impact, gap))
        || alerts.iter().flat_map(|it| &it.rows).any(|row| row.tone == Tone::Alert)
        || tests.runs.iter().any(|run| run.class < RunClass::Skipped)
        || tests.verification.as_ref().is_some_and(|ran| {
            !ran.matches_state
                || !ran.wrong_versions.is_empty()
                || ran.remarks().iter().any(|(_, remarks)| !remarks.is_empty())
                || ran.focused.iter().chain(&ran.gate).any(|run| run.outcome == Outcome::Failed)
        })
}

/// The surfaces where the stakes are high, less those that another line speaks of.
fn touches(impact: &Impact) -> OutlineSection {
    let causes = impact.findings.iter().map(|finding| &finding.cause.at);
    let mut told: BTreeSet<_> =
        causes.chain(impact.review.questions.iter().map(|it| &it.at)).collect();
    let surfaces = impact.review.surfaces.iter().filter(|it| it.notable && told.insert(&it.at));
    let row = |surface: &Surface| {
        Row::says(format!("{} ({})", surface.says, surface.name)).at(&surface.at)
    };
    OutlineSection::sample("Touches", "place", 3, surfaces.map(row).collect())
}

fn expectations(impact: &Impact) -> OutlineSection {
    let all = digest::grouped(&impact.review.expectations, |it| (&it.before, &it.after));
    let rows = all.iter().map(|((before, after), alike)| {
        let tests = some_names(BTreeSet::from_iter(alike.iter().map(|it| &it.test)), 1);
        Row::says(format!("{tests} expected `{before}`, and now `{after}`")).at(&alike[0].at)
    });
    OutlineSection::new("Expects", "expectation", 2, rows.collect())
}

fn questions(impact: &Impact) -> OutlineSection {
    let claims = impact.declared_links.iter().filter_map(claim);
    let questions = impact.review.questions.iter().map(|question| {
        let owners = match question.owners.as_slice() {
            [] => String::new(),
            all => format!(" ({})", some_names(all, all.len())),
        };
        Row::says(format!("{}{owners}", question.asks)).at(&question.at)
    });
    let cautions = (impact.review.cautions.iter())
        .map(|at| Row::says("Does the warning comment next to this change still hold?").at(at));
    OutlineSection::new("Ask", "question", 6, claims.chain(questions).chain(cautions).collect())
}

fn claim(link: &DeclaredLink) -> Option<Row> {
    let claim = link.claim.as_ref().filter(|_| link.successor().is_none())?;
    let on = match &claim.symbol {
        Some(symbol) => format!("`{}::{symbol}`", link.subject),
        None => format!("`{}`", link.subject),
    };
    let mut about = vec![format!("claim `{}` on {on}", link.target)];
    match link.freshness {
        LinkFreshness::Changed => about.push("whose code has changed since".into()),
        LinkFreshness::Missing => about.push("which is gone".into()),
        LinkFreshness::Matches | LinkFreshness::Unpinned => {}
    }
    if let built @ 1.. = claim.dependents_count {
        let build = agreeing(built, "builds", "build");
        about.push(format!("{} {build} on it", count(built, "claim")));
    }
    let about = about.join(", ");
    let says = match (link.kind, &claim.text) {
        (DeclaredKind::ClaimWithdrawn, _) | (_, None) => {
            format!("Is this change meant to withdraw a claim? ({about})")
        }
        (DeclaredKind::ClaimRevised, Some(text)) => {
            format!("Is the revised claim right? \"{text}\" ({about})")
        }
        (_, Some(text)) => format!("Does this still hold? \"{text}\" ({about})"),
    };
    let rejected = claim.rejected.iter().map(|text| Row::says(format!("rejected: \"{text}\"")));
    Some(Row::says(says).over(rejected))
}

/// A gap that could only hide a test matters once the selection is used: when tests ran, or when
/// there is no diff and the reach is the answer.
fn is_worth_a_line(impact: &Impact, gap: &Gap) -> bool {
    use GapKind::*;
    match gap.kind {
        RuleNotRun | InternalError => true,
        _ if gap.scope == GapScope::Standing => false,
        ParseFailure
            if impact
                .findings
                .iter()
                .any(|it| it.rule == Rule::SyntaxError && it.path == gap.path) =>
        {
            false
        }
        MissingPath | OutsideRoots | Unreadable | ParseFailure | NotScanned | Repository
        | DamagedClaim => true,
        NotPython | AmbiguousModule | UnresolvedImport | ComputedImport | ComputedKey
        | ComputedCommand | PluginScan | CollectionHook => {
            let is_partial = impact.tests.count < impact.tests.total;
            impact.tests.verification.is_some() && is_partial || !digest::has_base(impact)
        }
    }
}

fn unseen(impact: &Impact) -> OutlineSection {
    let causes =
        digest::grouped(impact.gaps.iter().filter(|it| is_worth_a_line(impact, it)), |gap| {
            &gap.reason
        });
    let rows = causes.iter().map(|(_, gaps)| match gaps.as_slice() {
        [first, others @ ..] if !others.is_empty() => {
            let says = format!("{}; likewise {}", first.reason, count(others.len(), "more place"));
            Row::named(digest::gap_place(first), says)
        }
        only => gap(only[0]),
    });
    let mut section = OutlineSection::sample("Not seen", "gap", 4, rows.collect());
    let differing = &impact.capture.differs_from_commit;
    if !differing.is_empty() {
        let says = format!("the pushed version of {}", count(differing.len(), "file"));
        let files = differing.iter().map(|path| Row::named(path, "differs in the working tree"));
        section.rows.insert(0, Row::says(says).over(files));
    }
    section
}

pub fn gap(gap: &Gap) -> Row {
    Row::named(digest::gap_place(gap), &gap.reason)
}
