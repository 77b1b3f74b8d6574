//! The first line of a report, which for most changes is all of it.

use std::collections::BTreeSet;

use super::{dependencies, edits, moves, overview, reach, removals, selection};
use crate::packet::{Contact, Impact, RunClass, SelectionSource, Source, Surface, digest};
use crate::words::{count, some_names};

/// Of the shorter kind of commit id, a SHA-1.
const COMMIT_DIGITS: usize = 40;

/// "rounding vs origin/main, 3 files".
pub fn subject(impact: &Impact) -> String {
    let capture = &impact.capture;
    let selection = &capture.selection;
    let commit = capture.commit.as_deref().filter(|_| capture.source == Source::Commit);
    let base = selection.base_name.as_deref().or(selection.base.as_deref()).map(abbreviated);
    let mut subject = match (&capture.branch, commit.map(digest::short_id)) {
        (Some(branch), Some(commit)) => format!("`{branch}` as committed in `{commit}`"),
        (Some(branch), None) if base != Some(branch) => format!("`{branch}`"),
        (None, Some(commit)) => format!("commit `{commit}`"),
        (_, None) => "working tree".to_owned(),
    };
    subject.extend(base.map(|base| format!(" vs `{base}`")));
    format!("{subject}, {}", count(impact.changes.len(), "file"))
}

fn abbreviated(name: &str) -> &str {
    let is_id = name.len() >= COMMIT_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id { digest::short_id(name) } else { name }
}

/// "Suggested tier 2: public API changed", after any regressions, which matter more. Below tier 2
/// the reason says nothing that the diff does not.
pub fn tier(impact: &Impact) -> String {
    let tier = &impact.review.tier;
    let why = tier.drivers.first().filter(|_| tier.suggested >= 2).map(|driver| {
        let thing = cited(impact).map(|it| format!(" ({})", with_its_like(impact, it)));
        format!(": {}{}", driver.says, thing.unwrap_or_default())
    });
    let why = why.unwrap_or_default();
    let tier = match tier.declared {
        Some(declared) => format!("Declared tier {declared}, suggested {}{why}", tier.suggested),
        None => format!("Suggested tier {}{why}", tier.suggested),
    };
    match impact.tests.runs.iter().filter(|run| run.class == RunClass::Regression).count() {
        0 => tier,
        regressions => format!("{}. {tier}", count(regressions, "regression")),
    }
}

/// "route `GET /a`; 2 more of its kind changed".
fn with_its_like(impact: &Impact, surface: &Surface) -> String {
    let changed = impact.review.surfaces.iter().filter(|it| it.contact == Contact::Changed);
    let alike = changed.filter(|it| it.name == surface.name && !it.guess);
    let files = BTreeSet::from_iter(alike.clone().map(|it| &it.at.path));
    let own = surface.says.trim_start_matches("the removed ");
    match &*surface.name {
        "dependencies" => dependencies::in_short(impact).unwrap_or_else(|| own.to_owned()),
        // One operation would stand for a squash.
        "migrations" if files.len() > 1 => count(files.len(), "file"),
        "public-api" | "migrations" => own.to_owned(),
        _ => match BTreeSet::from_iter(alike.map(|it| &it.at)).len() {
            ..=1 => own.to_owned(),
            all => format!("{own}; {} more of its kind changed", all - 1),
        },
    }
}

/// The surface that makes the tier, unless a section names it.
fn cited(impact: &Impact) -> Option<&Surface> {
    let tier = &impact.review.tier;
    let at = tier.drivers.first().and_then(|it| it.at.as_ref()).filter(|_| tier.suggested >= 2);
    let is_by_finding = impact.findings.iter().any(|it| Some(&digest::finding_place(it)) == at);
    let mut changed = impact.review.surfaces.iter().filter(|it| it.contact == Contact::Changed);
    let causes = impact.findings.iter().map(|it| &it.cause.at);
    let mut told = causes.chain(impact.review.questions.iter().map(|it| &it.at));
    changed
        .find(|it| Some(&it.at) == at)
        .filter(|it| !is_by_finding && !it.notable && !told.any(|at| *at == it.at))
}

/// For a report of one line: what changed, and what little there is to say of it.
pub fn in_one_line(impact: &Impact) -> String {
    let claims = impact.declared_links.iter().filter_map(|link| {
        Some(format!("claim `{}` moved to claim `{}`", link.target, link.successor()?))
    });
    let (only, has_base) = (edits::only(impact), digest::has_base(impact));
    let parts = [
        edits::rest_of_the_files(impact),
        moves::in_short(impact),
        edits::entry_points(impact, cited(impact)).filter(|_| only.is_none()),
        reach::in_short(impact).filter(|_| only.is_none() && has_base),
        removals::in_short(impact),
        dependencies::added(impact)
            .filter(|_| cited(impact).is_none_or(|it| it.name != "dependencies")),
    ];
    let mut facts = Vec::from_iter(claims.chain(parts.into_iter().flatten()));
    facts.extend(selection::in_short(impact, facts.is_empty() && only.is_none()));
    if let compiled @ [_, ..] = &edits::compiled(impact)[..] {
        facts.push(format!(
            "not analysed: {}",
            some_names(compiled.iter().map(|it| it.file_name()), 2)
        ));
    }
    if let dismissed @ 1.. = impact.dismissed_findings.len() {
        facts.push(format!("{} dismissed", count(dismissed, "finding")));
    }
    if !impact.capture.differs_from_commit.is_empty() {
        let files = some_names(&impact.capture.differs_from_commit, 2);
        facts.push(format!("not seen: the pushed version of {files}"));
    }
    let lead = match (edits::in_short(impact), only) {
        (None, _) if impact.capture.selection.source == SelectionSource::Since => {
            "Nothing differs from the base".to_owned()
        }
        (None, _) => "No path was selected, so nothing was examined".to_owned(),
        (Some(names), _) if !has_base => format!("No base to compare {names} with"),
        // A push's note leaves out the sections that are only good to know.
        (Some(names), _) if !overview::sections(impact).is_empty() => {
            format!("Nothing to act on in {names}")
        }
        (Some(names), Some(only)) => format!("Only {only}, in {names}"),
        (Some(names), None) if facts.is_empty() && impact.review.tier.suggested < 2 => {
            format!("Nothing to add to the diff of {names}")
        }
        (Some(names), None) => format!("Changes {names}"),
    };
    std::iter::once(lead).chain(facts).collect::<Vec<_>>().join("; ")
}
