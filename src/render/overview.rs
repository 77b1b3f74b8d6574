//! What matters first, in plain words. The note, the terminal and the comment all lead with it.

use std::collections::BTreeSet;

use super::outline::{Row, Section, Tone};
use super::reach;
use crate::packet::digest::{self, agreeing};
use crate::packet::{
    CommandRun, Contact, DeclaredKind, DeclaredLink, DependencyGroup, Edit, Finding, Gap, GapScope,
    Impact, LinkFreshness, Outcome, Run, RunClass, Source, State, Status, SymbolChange, SymbolKind,
    TestChange,
};
use crate::words::count;

/// "rounding vs origin/main, 3 files, state 4be1c07a".
pub fn subject(impact: &Impact) -> String {
    let capture = &impact.capture;
    let selection = &capture.selection;
    let commit = capture.commit.as_deref().filter(|_| capture.source == Source::Commit);
    let base = selection.base_name.as_deref().or(selection.base.as_deref());
    let base = base.map(|base| if base.len() >= 40 { abbreviated(base) } else { base });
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
    if name.bytes().all(|byte| byte.is_ascii_hexdigit()) { digest::short_id(name) } else { name }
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
pub fn sections(impact: &Impact) -> Vec<Section> {
    let parts =
        [findings, runs, changed, reach::reaches, touches, dependencies, tests, questions, unseen];
    parts.iter().map(|part| part(impact)).filter(|section| !section.is_empty()).collect()
}

fn findings(impact: &Impact) -> Section {
    let rows = digest::by_cause(&impact.findings).into_iter().map(|(cause, findings)| {
        Row::says(&cause.says)
            .at(&cause.at)
            .tone(Tone::Alert)
            .over(findings.into_iter().map(finding))
    });
    let mut section = Section::new("Findings", "cause", 14, rows.collect());
    if !impact.dismissed_findings.is_empty() {
        let dismissed = count(impact.dismissed_findings.len(), "finding");
        section.pinned.push(Row::says(format!("{dismissed} dismissed")).tone(Tone::Aside));
    }
    section
}

pub fn finding(finding: &Finding) -> Row {
    let says = format!("{} ({})", finding.message, finding.rule);
    Row::named(digest::finding_place(finding), says)
        .over(finding.chain.iter().map(|step| Row::named(step, "")))
}

fn changed(impact: &Impact) -> Section {
    let causes: BTreeSet<_> = impact.findings.iter().map(|finding| &finding.cause.at).collect();
    let is_whole = |edit| matches!(edit, Some(Edit::Added | Edit::Deleted));
    let mut ranked: Vec<(SymbolChange, Row)> = Vec::new();
    for change in &impact.changes {
        if change.symbols.is_empty() || is_whole(change.edit) {
            let rank = match (change.state, change.edit) {
                (State::Deleted, _) => SymbolChange::Removed,
                (State::Prose, _) | (_, Some(Edit::Unchanged)) => SymbolChange::Docstring,
                (State::Scanned, Some(Edit::Modified)) => SymbolChange::Docstring,
                _ if change.path.is_under(".caveat/claims") => SymbolChange::Docstring,
                _ => SymbolChange::Added,
            };
            ranked.push((rank, Row::named(&change.path, digest::path_says(change))));
            continue;
        }
        for symbol in &change.symbols {
            let place = digest::symbol_place(change, symbol);
            // A finding's cause has said it already.
            if !causes.contains(&place) {
                // Imports come and go with the edits that need them, which say more.
                let is_import = symbol.kind == SymbolKind::Import;
                let rank = if is_import { SymbolChange::Annotation } else { symbol.change };
                ranked.push((rank, Row::named(place, digest::symbol_says(symbol))));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut rows: Vec<Row> = ranked.into_iter().map(|(_, row)| row).collect();
    rows.extend(impact.declared_links.iter().filter_map(|link| {
        Some(Row::says(format!("claim `{}` moved to claim `{}`", link.target, link.successor()?)))
    }));
    if impact.changes.is_empty() {
        rows.push(Row::says("no path was selected, so nothing was examined"));
    }
    Section { is_sample: true, ..Section::new("Changed", "change", 5, rows) }
}

fn touches(impact: &Impact) -> Section {
    let rows = impact.review.surfaces.iter().map(|surface| {
        let contact = match surface.contact {
            Contact::Changed => "changed",
            Contact::Reached => "reached",
        };
        let guess = if surface.guess { ", a guess" } else { "" };
        Row::says(format!("{} ({}, {contact}{guess})", surface.says, surface.name)).at(&surface.at)
    });
    Section::new("Touches", "place", 4, rows.collect())
}

fn dependencies(impact: &Impact) -> Section {
    let rows = impact.review.dependencies.iter().map(|dependency| {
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
        let importers = dependency.importers.iter().map(|path| Row::named(path, "imports it"));
        Row::says(format!("`{}` {happened}{group}", dependency.package))
            .at(&dependency.at)
            .over(importers)
    });
    Section::new("Depends", "dependency", 4, rows.collect())
}

/// "14 of 310 can see this, in 3 files".
pub fn test_count(impact: &Impact) -> String {
    let tests = &impact.tests;
    let of = format!("{} of {}", tests.count, count(tests.total, "test"));
    if digest::is_whole_suite(tests) {
        let why = if tests.escalations.is_empty() { "can see this" } else { "are selected" };
        format!("run the whole suite: {of} {why}")
    } else if !tests.selected.is_empty() {
        format!("{of} can see this, in {}", count(digest::test_files(tests), "file"))
    } else if tests.total == 0 {
        "no test was found in this repository".to_owned()
    } else if impact.changes.iter().all(digest::was_searched) {
        format!("none of {} was found to see this", count(tests.total, "test"))
    } else {
        format!("none of {} was selected", count(tests.total, "test"))
    }
}

fn tests(impact: &Impact) -> Section {
    let tests = &impact.tests;
    let mut says = test_count(impact);
    if tests.status == Status::Incomplete && tests.count < tests.total {
        says.push_str("; some may be missing");
    }
    let mut edits = digest::grouped(&tests.edited, |test| test.change);
    edits.sort_by_key(|(change, _)| *change);
    let edits = edits.iter().map(|(change, tests)| format!("{} {}", tests.len(), edit(*change)));
    if !tests.edited.is_empty() {
        says = format!("{says}; {}", edits.collect::<Vec<_>>().join(", "));
    }
    let weakened = tests.edited.iter().filter(|test| test.change < TestChange::Edited);
    let mut rows: Vec<Row> =
        weakened.map(|test| Row::named(&test.id, edit(test.change)).tone(Tone::Alert)).collect();
    rows.extend(tests.escalations.iter().map(|why| Row::named(&why.path, &why.reason)));
    let mut section = Section { is_sample: true, ..Section::new("Tests", "", 5, Vec::new()) };
    if tests.verification.is_none() && !tests.selected.is_empty() && !digest::is_whole_suite(tests)
    {
        let files = digest::grouped(&tests.selected, |test| test.file());
        rows.extend(files.iter().map(|(file, tests)| match tests.as_slice() {
            [only] => Row::named(&only.id, ""),
            several => Row::named(file, count(several.len(), "test")),
        }));
        section.pinned.push(Row::says("to run them:").at(digest::verify_command(impact)));
    }
    if !impact.changes.is_empty() {
        section.rows.push(Row::says(says).over(rows));
    }
    section
}

pub fn edit(change: TestChange) -> &'static str {
    match change {
        TestChange::Removed => "removed",
        TestChange::Skipped => "newly skipped",
        TestChange::Edited => "edited",
        TestChange::Added => "added",
    }
}

fn runs(impact: &Impact) -> Section {
    let mut section = Section::new("Ran", "result", 10, Vec::new());
    let Some(ran) = &impact.tests.verification else { return section };
    if !ran.matches_state {
        let says = "the tree changed while the tests ran, so these results may not hold for it";
        let moved = ran.moved.iter().map(|path| Row::named(path, ""));
        section.rows.push(Row::says(says).tone(Tone::Alert).over(moved));
    }
    if !ran.missed.is_empty() {
        let missed = count(ran.missed.len(), "test");
        let says = format!("caveat's own miss: {missed} that it did not select failed");
        let tests = ran.missed.iter().map(|id| Row::named(id, ""));
        section.rows.push(Row::says(says).tone(Tone::Alert).over(tests));
    }
    for (class, runs) in digest::by_class(&impact.tests.runs) {
        let row = Row::says(digest::class_says(class, runs.len()));
        let tests = results(&runs);
        section.rows.push(match class {
            RunClass::Regression | RunClass::Unclassified | RunClass::HarnessError => {
                row.tone(Tone::Alert).over(tests)
            }
            RunClass::Environment | RunClass::Nondeterministic | RunClass::ExistingFailure => {
                row.over(tests)
            }
            RunClass::Skipped => {
                let explained = runs.iter().copied().filter(|run| run.detail.is_some());
                row.over(results(&explained.collect::<Vec<_>>()))
            }
            RunClass::Passed => row,
        });
    }
    if impact.tests.runs.is_empty() {
        section.rows.push(Row::says("no focused test was run"));
    }
    let failed = ran.focused.iter().filter(|run| run.outcome == Outcome::Failed);
    section.rows.extend(failed.filter_map(|run| Some(Row::says("log:").at(run.log.as_ref()?))));
    let at_base = ran.at_base.first().and_then(|run| run.log.as_ref());
    section.rows.extend(at_base.map(|log| Row::says("log at the base:").at(log)));
    if ran.gate.iter().all(|run| run.outcome == Outcome::NotRun) {
        section.pinned.push(Row::says("the project's own gate was not run").tone(Tone::Aside));
    } else {
        section.pinned.extend(ran.gate.iter().map(|run| command("gate", run)));
    }
    section
}

/// A row for each test, except that many with one cause share a row.
fn results(runs: &[&Run]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (detail, runs) in digest::grouped(runs, |run| run.detail.as_deref().unwrap_or("")) {
        match runs.as_slice() {
            [first, rest @ ..] if rest.len() > 2 && !detail.is_empty() => {
                rows.push(Row::named(&first.id, format!("and {} more: {detail}", rest.len())));
            }
            few => rows.extend(few.iter().map(|run| Row::named(&run.id, detail))),
        }
    }
    rows
}

pub fn command(layer: &str, run: &CommandRun) -> Row {
    let (ended, tone) = match run.outcome {
        Outcome::Succeeded => ("exited with 0", Tone::Plain),
        Outcome::Failed => ("failed", Tone::Alert),
        Outcome::NotRun => ("was not run", Tone::Aside),
    };
    let log = run.log.as_deref().unwrap_or("");
    Row::says(format!("{layer}: `{}` {ended}", run.command)).at(log).tone(tone)
}

fn questions(impact: &Impact) -> Section {
    let claims = impact.declared_links.iter().filter_map(claim);
    let questions = impact.review.questions.iter().map(|question| {
        let owners: Vec<_> = question.owners.iter().map(|owner| format!("`{owner}`")).collect();
        let owners =
            if owners.is_empty() { "".into() } else { format!(" ({})", owners.join(", ")) };
        Row::says(format!("{}{owners}", question.asks)).at(&question.at)
    });
    let cautions = (impact.review.cautions.iter())
        .map(|at| Row::says("Does the warning comment next to this change still hold?").at(at));
    Section::new("Ask", "question", 6, claims.chain(questions).chain(cautions).collect())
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
        about.push(format!(
            "{} {} on it",
            count(built, "claim"),
            agreeing(built, "builds", "build")
        ));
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

fn unseen(impact: &Impact) -> Section {
    let gaps = digest::gaps(impact, GapScope::Change).into_iter().map(gap);
    let mut section = Section::new("Not seen", "gap", 5, gaps.collect());
    let differing = &impact.capture.differs_from_commit;
    if !differing.is_empty() {
        let says = format!("the pushed version of {}", count(differing.len(), "file"));
        let files = differing.iter().map(|path| Row::named(path, "differs in the working tree"));
        section.rows.insert(0, Row::says(says).over(files));
    }
    section.pinned.extend(standing_gaps(impact).map(|says| Row::says(says).tone(Tone::Aside)));
    section
}

pub fn gap(gap: &Gap) -> Row {
    Row::named(digest::gap_place(gap), &gap.reason)
}

/// The one line that standing gaps share.
pub fn standing_gaps(impact: &Impact) -> Option<String> {
    let gaps = digest::gaps(impact, GapScope::Standing).len();
    (gaps > 0).then(|| format!("{} that could hide a link to any change", count(gaps, "place")))
}
