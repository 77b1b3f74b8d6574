//! The whole population, which the overview only samples or counts.

use super::outline::{OutlineSection, Row, Tone};
use super::{behaviour, dependencies, findings, overview, reach, runs, selection, users};
use crate::packet::{
    Basis, DeclaredKind, GapScope, Impact, LinkFreshness, Location, SelectedTest, SelectionSource,
    Step, Surface, Tests, digest,
};
use crate::words::count;

/// Whether each test is followed by the chain that leads from it to the change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChainDisplay {
    Shown,
    Omitted,
}

pub fn sections(impact: &Impact, reasons: ChainDisplay) -> Vec<OutlineSection> {
    let tests = &impact.tests;
    let changes = impact.changes.iter().map(|change| reach::in_full(impact, change));
    let gaps = |scope| digest::gaps(impact, scope).into_iter().map(overview::gap).collect();
    let dismissed = impact.dismissed_findings.iter().map(findings::finding);
    let (review, selection) = (&impact.review, selection::selection(impact));
    let sections: [(_, Vec<Row>); 16] = [
        ("Changes and their consumers", changes.collect()),
        ("Entry points", review.entry_points.iter().map(reach::entry_point).collect()),
        ("Unchanged code that it bears on", review.users.iter().map(users::row).collect()),
        ("Dependencies", review.dependencies.iter().map(dependencies::row).collect()),
        ("Selection", selection.shortened(selection.lines).all_rows().cloned().collect()),
        ("Selected tests", selected_tests(tests, reasons)),
        ("Tests that the change edits", edited_tests(tests)),
        ("Test runs", runs(tests)),
        ("A difference that a test expects", behaviour::expected(impact)),
        ("Surfaces", impact.review.surfaces.iter().map(surface).collect()),
        ("Why this tier", drivers(impact)),
        ("Declared links", declared_links(impact)),
        ("Dismissed findings", dismissed.collect()),
        ("Places that could hide a link to this change", gaps(GapScope::Change)),
        ("Places that could hide a link to any change", gaps(GapScope::Standing)),
        ("What was read", what_was_read(impact)),
    ];
    let sections = sections.into_iter().map(|(title, rows)| OutlineSection::whole(title, rows));
    sections.filter(|section| !section.is_empty()).collect()
}

fn selected_tests(tests: &Tests, reasons: ChainDisplay) -> Vec<Row> {
    let test = |test: &SelectedTest| {
        let basis = match test.basis {
            Basis::Witnessed => "",
            Basis::Observed => "(when recorded)",
            Basis::Possible => "(possibly)",
        };
        let steps = tests.reason(test).take_while(|_| reasons == ChainDisplay::Shown);
        Row::named(&test.id, basis).over(steps.map(step))
    };
    let mut rows: Vec<Row> = (tests.escalations.iter())
        .map(|why| Row::named(&why.path, format!("{}, so a whole suite is selected", why.reason)))
        .collect();
    if tests.projects.len() > 1 {
        for (root, selected) in digest::grouped(&tests.selected, |test| &test.project) {
            let root = if root.is_empty() { "." } else { root.as_str() };
            rows.push(Row::says(format!("run in `{root}`:")).over(selected.into_iter().map(test)));
        }
    } else {
        rows.extend(tests.selected.iter().map(test));
    }
    if !rows.is_empty() && !tests.note.is_empty() {
        rows.push(Row::says(&tests.note).tone(Tone::Aside));
    }
    rows
}

fn step(step: &Step) -> Row {
    let place = match step.line {
        Some(line) => Location { path: step.path.clone(), line, side: step.side }.to_string(),
        None => step.path.to_string(),
    };
    Row::says(&step.says).at(place).tone(Tone::Aside)
}

fn edited_tests(tests: &Tests) -> Vec<Row> {
    tests.edited.iter().map(|test| Row::named(&test.id, selection::edit(test.change))).collect()
}

fn runs(tests: &Tests) -> Vec<Row> {
    let Some(ran) = &tests.verification else { return Vec::new() };
    let focused = ran.focused.iter().map(|run| runs::command("focused tests", run));
    let reruns = ran.reruns.iter().map(|run| runs::command("failures again", run));
    let at_base = ran.at_base.iter().map(|run| runs::command("in a copy", run));
    let gate = ran.gate.iter().map(|run| runs::command("gate", run));
    let classes = digest::by_class(&tests.runs).into_iter().map(|(class, runs)| {
        Row::says(digest::class_says(class, &runs))
            .over(runs.iter().map(|run| Row::named(&run.id, run.detail.as_deref().unwrap_or(""))))
    });
    let minor = ran.not_worked_out.iter().filter(|it| it.minor);
    let minor = minor.map(|it| {
        Row::says(format!("not fully worked out: {}, as {}", it.check.question(), it.why))
    });
    focused.chain(reruns).chain(at_base).chain(gate).chain(classes).chain(minor).collect()
}

fn surface(surface: &Surface) -> Row {
    let guess = if surface.guess { ", a guess" } else { "" };
    let says = format!("{} ({}, {}{guess})", surface.says, surface.name, surface.contact);
    Row::says(says).at(&surface.at)
}

fn drivers(impact: &Impact) -> Vec<Row> {
    let drivers = impact.review.tier.drivers.iter().map(|driver| {
        let at = driver.at.as_ref().map(Location::to_string).unwrap_or_default();
        Row::says(format!("tier {}: {}", driver.tier, driver.says)).at(at)
    });
    drivers.collect()
}

fn declared_links(impact: &Impact) -> Vec<Row> {
    let links = impact.declared_links.iter().map(|link| {
        let tie = match link.kind {
            DeclaredKind::Anchor => "covers",
            DeclaredKind::Document => "is described in",
            DeclaredKind::Claim => "has the claim",
            DeclaredKind::ConsumerClaim => "uses what changed, and has the claim",
            DeclaredKind::ClaimRevised => "has the newly revised claim",
            DeclaredKind::ClaimWithdrawn => "no longer has the claim",
        };
        let freshness = match link.freshness {
            LinkFreshness::Matches => " (its bytes are as pinned)",
            LinkFreshness::Changed => " (changed since it was pinned)",
            LinkFreshness::Missing => " (what it points at does not exist)",
            LinkFreshness::Unpinned => "",
        };
        let says = match link.successor() {
            Some(successor) => format!("had the claim `{}`, now claim `{successor}`", link.target),
            None => format!("{tie} `{}`{freshness}", link.target),
        };
        Row::named(&link.subject, says).at(&link.origin)
    });
    links.collect()
}

fn what_was_read(impact: &Impact) -> Vec<Row> {
    let capture = &impact.capture;
    let chosen = match capture.selection.source {
        SelectionSource::Arguments => "given as arguments",
        SelectionSource::PathsFrom => "given in a list",
        SelectionSource::Since => "chosen with `--since`",
        SelectionSource::PrePush => "taken from the push",
        SelectionSource::GithubEvent => "taken from the GitHub event",
    };
    let how = capture.selection.how.as_ref().map(|how| format!(": {how}")).unwrap_or_default();
    let (files, python) = (count(capture.roster.len(), "file"), capture.python_files);
    let mut rows = vec![
        Row::says(format!("{files}, {python} of them Python, by {}", capture.producer)),
        Row::says(format!("the paths were {chosen}{how}")),
        Row::says(format!("state `{}`", digest::short_id(&capture.state_id))),
    ];
    rows.extend(impact.objective.iter().map(|text| Row::says(format!("objective: {text}"))));
    if !impact.limits.is_empty() {
        rows.push(Row::says("never seen:").over(impact.limits.iter().map(Row::says)));
    }
    rows
}
