//! What matters first, in plain words. The note, the terminal and the comment all lead with it.

use std::collections::BTreeSet;

use super::outline::{OutlineSection, Row};
use super::{behaviour, edits, findings, reach, runs, selection};
use crate::packet::digest::{self, agreeing};
use crate::packet::{
    Contact, DeclaredKind, DeclaredLink, DependencyGroup, Gap, GapScope, Impact, LinkFreshness,
    RunClass, Source, Surface,
};
use crate::words::{count, some_names};

/// Of the shorter kind of commit id, a SHA-1.
const COMMIT_DIGITS: usize = 40;

/// "rounding vs origin/main, 3 files, state 4be1c07a".
pub fn subject(impact: &Impact) -> String {
    let capture = &impact.capture;
    let selection = &capture.selection;
    let commit = capture.commit.as_deref().filter(|_| capture.source == Source::Commit);
    let base = selection.base_name.as_deref().or(selection.base.as_deref()).map(abbreviated);
    let mut subject = match (&capture.branch, commit.map(digest::short_id)) {
        (Some(branch), Some(commit)) => format!("`{branch}` as committed in `{commit}`"),
        (Some(branch), None) => format!("`{branch}`"),
        (None, Some(commit)) => format!("commit `{commit}`"),
        (None, None) => "working tree".to_owned(),
    };
    subject.extend(base.map(|base| format!(" vs `{base}`")));
    let state = digest::short_id(&capture.state_id);
    format!("{subject}, {}, state `{state}`", count(impact.changes.len(), "file"))
}

fn abbreviated(name: &str) -> &str {
    let is_id = name.len() >= COMMIT_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id { digest::short_id(name) } else { name }
}

/// "Suggested tier 2: public API changed", after any regressions, which matter more.
pub fn tier(impact: &Impact) -> String {
    let tier = &impact.review.tier;
    let why = tier.drivers.first().map(|driver| format!(": {}", driver.says)).unwrap_or_default();
    let tier = match tier.declared {
        Some(declared) => format!("Declared tier {declared}, suggested {}{why}", tier.suggested),
        None => format!("Suggested tier {}{why}", tier.suggested),
    };
    match impact.tests.runs.iter().filter(|run| run.class == RunClass::Regression).count() {
        0 => tier,
        regressions => format!("{}. {tier}", count(regressions, "regression")),
    }
}

/// The sections that have something to say, uncut.
pub fn sections(impact: &Impact) -> Vec<OutlineSection> {
    let parts = [
        findings::breaks,
        runs::runs,
        behaviour::differs,
        behaviour::unchecked,
        behaviour::untaken,
        findings::proof,
        findings::imports,
        edits::changed,
        touches,
        dependencies,
        reach::reaches,
        selection::tests,
        questions,
        unseen,
    ];
    parts.iter().map(|part| part(impact)).filter(|section| !section.is_empty()).collect()
}

/// The surfaces that the change edits, less those that another line speaks of, and mere guesses.
fn touches(impact: &Impact) -> OutlineSection {
    let causes: BTreeSet<_> = impact.findings.iter().map(|finding| &finding.cause.at).collect();
    let listed: BTreeSet<_> = impact.review.dependencies.iter().map(|it| &it.at.path).collect();
    let is_news = |surface: &&Surface| {
        let is_told = match surface.name.as_str() {
            "tests-and-checkers" => {
                !surface.says.contains(" settings in ") || surface.at.path.ends_with(".py")
            }
            "dependencies" => listed.contains(&surface.at.path),
            "generated-files" | "ci" => true,
            _ => causes.contains(&surface.at),
        };
        surface.contact == Contact::Changed && !surface.guess && !is_told
    };
    let row = |surface: &Surface| {
        Row::says(format!("{} ({})", surface.says, surface.name)).at(&surface.at)
    };
    let rows = impact.review.surfaces.iter().filter(is_news).map(row);
    OutlineSection::sample("Touches", "place", 4, rows.collect())
}

fn dependencies(impact: &Impact) -> OutlineSection {
    // Where a package is both declared and locked, the declaration is what a person wrote.
    let packages = digest::grouped(&impact.review.dependencies, |it| &it.package);
    let packages = packages
        .iter()
        .filter_map(|(_, all)| all.iter().min_by_key(|it| it.at.path.contains("lock")));
    let rows = packages.map(|dependency| {
        let version = |version: &str| match version {
            "" => "any version".to_owned(),
            _ => format!("`{version}`"),
        };
        let happened = match (&dependency.old, &dependency.new) {
            (Some(old), Some(new)) => format!("from {} to {}", version(old), version(new)),
            (None, Some(new)) => format!("added at {}", version(new)),
            (Some(_), None) => "removed".to_owned(),
            (None, None) => "changed".to_owned(),
        };
        let group = match dependency.group {
            DependencyGroup::Runtime => " (runtime)",
            DependencyGroup::Development => " (development)",
            DependencyGroup::Unknown => "",
        };
        let importers = match dependency.importers.as_slice() {
            [] => String::new(),
            all => format!(", imported by {}", some_names(all, 2)),
        };
        Row::says(format!("`{}` {happened}{group}{importers}", dependency.package))
            .at(&dependency.at)
    });
    OutlineSection::new("Depends", "dependency", 4, rows.collect())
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

fn unseen(impact: &Impact) -> OutlineSection {
    let causes = digest::grouped(digest::gaps(impact, GapScope::Change), |gap| &gap.reason);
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
