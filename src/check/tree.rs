//! Holds a packet against the tree that it is about, by capturing the same source again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::claims;
use super::evidence::{WRITE_AGAIN, is_computed};
use super::field::PacketField;
use super::places::{self, Citation};
use super::report::{CheckReport, DefectKind};
use crate::capture::{Base, Paths, Request, Snapshot, Workspace, capture, state_id};
use crate::error::{Failure, Result};
use crate::git::CommitId;
use crate::hash::ContentHash;
use crate::packet::{
    BRANCH_REF, COMMIT_REF, Impact, Origin, SelectionSource, Source, State, remainder,
};
use crate::path::RepoPath;
use crate::project::{ROSTER_RULE, is_input_by};
use crate::render::{Packet, read_packet};
use crate::store::packets;
use crate::words::{count, some_of};

const STATE_ID: &str = "artifact_state.state_id";

/// `file` is where the packet lies, which is no part of the state.
pub fn check(
    packet: &Packet,
    impact: Option<&Impact>,
    workspace: &Workspace,
    file: &Path,
    report: &mut CheckReport,
) -> Result<()> {
    let summary = PacketField::root(packet.summary());
    let freshness = summary.get("artifact_state.freshness");
    if let word @ ("stale" | "superseded") = freshness.word() {
        let rule = if word == "stale" { DefectKind::Stale } else { DefectKind::Superseded };
        let message = format!("says that the packet is {word}");
        report.defect(rule, &freshness.name, message, WRITE_AGAIN);
    }

    // A comment or a brief packet has no roster, but the packet that it came from may be saved here.
    let saved = if impact.is_none() { saved_evidence(&summary, workspace) } else { None };
    let impact = impact.or(saved.as_ref());
    let origin = impact.map(Origin::of).or_else(|| Some(packet.brief()?.ok()?.capture));
    let has_paths = match &origin {
        Some(it) => it.paths.is_some() || it.selection.source == SelectionSource::Since,
        None => {
            summary.get("scope.in_scope").items().iter().all(|it| remainder(it.word()).is_none())
        }
    };
    let request = match origin {
        Some(origin) => request_from_origin(origin, workspace)?,
        None => request_from_summary(&summary, workspace)?,
    };
    let request = Request { output: Some(file.to_owned()), ..request };
    let mut snapshot = capture(workspace, &request)?;
    // A summary alone does not say by which rule its state was named.
    let names_state =
        |rule: &u32| state_id(&roster_by(*rule, &snapshot)) == summary.get(STATE_ID).word();
    let rule =
        impact.map(|it| it.capture.roster_rule).or_else(|| (0..=ROSTER_RULE).rfind(names_state));
    snapshot.record.roster = roster_by(rule.unwrap_or(ROSTER_RULE), &snapshot);
    snapshot.record.state_id = state_id(&snapshot.record.roster);

    branch_tip(&request, workspace, report);
    let moved = impact.map(|impact| moved(impact, &snapshot)).unwrap_or_default();
    state(&summary, impact.is_some(), has_paths, &moved, &snapshot, report);
    claims::check(&summary, impact, workspace, report)?;

    let roster = impact.map(|impact| &impact.capture.roster);
    let mut places = places::in_summary(&summary, |path| {
        snapshot.listing.binary_search(path).is_ok()
            || roster.is_some_and(|it| it.contains_key(path))
    });
    places::in_evidence(&PacketField::root(&packet.document).get("impact"), &mut places);
    // What moved is reported once, as stale, and what the change deleted has no lines now.
    let changes = impact.iter().flat_map(|impact| &impact.changes);
    let gone = changes.filter(|change| matches!(change.state, State::Deleted | State::Missing));
    let exempt: BTreeSet<&RepoPath> = gone.map(|change| &change.path).chain(moved.keys()).collect();
    places.retain(|place| !exempt.contains(&place.path));
    locations(&places, &snapshot, workspace, &request, report)
}

/// Earlier packets read fewer kinds of file, and are not stale for that.
fn roster_by(
    rule: u32,
    Snapshot { record, selected, .. }: &Snapshot,
) -> BTreeMap<RepoPath, ContentHash> {
    let is_selected = |path: &RepoPath| selected.binary_search_by(|it| it.path.cmp(path)).is_ok();
    let is_newer =
        |path: &RepoPath| (0..=ROSTER_RULE).find(|it| is_input_by(*it, path)) > Some(rule);
    let mut roster = record.roster.clone();
    roster.retain(|path, _| !is_newer(path) || is_selected(path));
    roster
}

fn saved_evidence(summary: &PacketField, workspace: &Workspace) -> Option<Impact> {
    let saved = packets::list(&workspace.repository.as_ref()?.store_dir());
    let saved = saved.iter().find(|saved| saved.state_id == summary.get(STATE_ID).word())?;
    let impact = read_packet(&std::fs::read(&saved.path).ok()?).ok()?.impact()?.ok()?;
    let commit = impact.capture.commit.clone().filter(|_| impact.capture.source == Source::Commit);
    (commit.as_deref() == reference(summary, COMMIT_REF)).then_some(impact)
}

fn request_from_origin(recorded: Origin, workspace: &Workspace) -> Result<Request> {
    let selection = &recorded.selection;
    let base = selection.base.as_ref().and_then(|id| {
        Some(Base { commit: workspace.repository.as_ref()?.find(id)?, name: id.clone() })
    });
    let commit = recorded.commit.as_deref().filter(|_| recorded.source == Source::Commit);
    Ok(Request {
        // `--since` asked for whatever differs, so a file that has come to differ is a change.
        // A list that was too long to keep was most likely made the same way.
        paths: match (selection.source, &base, recorded.paths) {
            (SelectionSource::Since, Some(_), _) | (_, _, None) => Paths::ChangedSinceBase,
            (_, _, Some(paths)) => Paths::Listed(paths),
        },
        commit: commit.map(|id| find_commit(id, workspace)).transpose()?,
        branch: recorded.branch.clone(),
        settings_from_base: selection.is_from_ci(),
        base,
        ..Request::default()
    })
}

fn request_from_summary(summary: &PacketField, workspace: &Workspace) -> Result<Request> {
    if !is_computed(summary.get(STATE_ID).word()) {
        return Ok(Request::default());
    }
    let paths = summary.get("scope.in_scope").items();
    let paths = paths.iter().filter_map(|path| RepoPath::new(path.value.as_str()?));
    let commit = reference(summary, COMMIT_REF);
    Ok(Request {
        paths: Paths::Listed(paths.collect()),
        commit: commit.map(|id| find_commit(id, workspace)).transpose()?,
        branch: reference(summary, BRANCH_REF).map(String::from),
        ..Request::default()
    })
}

/// The one word that follows `prefix` in one of the state's references.
fn reference<'a>(summary: &PacketField<'a>, prefix: &str) -> Option<&'a str> {
    let references = summary.get("artifact_state.evidence_refs").items();
    references.iter().find_map(|it| it.word().strip_prefix(prefix).filter(|it| !it.contains(' ')))
}

fn find_commit(id: &str, workspace: &Workspace) -> Result<CommitId> {
    workspace.require_repository()?.find(id).ok_or_else(|| {
        Failure::input(format!("the packet is about commit {id}, which this clone does not have"))
            .hint("fetch it, or use --structure-only")
    })
}

/// A commit never changes, so a packet about one is out of date when its branch has moved on.
fn branch_tip(request: &Request, workspace: &Workspace, report: &mut CheckReport) {
    let (Some(commit), Some(repository)) = (request.commit, &workspace.repository) else { return };
    let branch = request.branch.as_ref();
    match branch.and_then(|name| Some((name, repository.find(&format!("refs/heads/{name}"))?))) {
        Some((_, tip)) if tip == commit => {}
        Some((name, tip)) => {
            let (commit, tip) = (commit.short(), tip.short());
            let message = format!("is about commit {commit}, but `{name}` is now at {tip}");
            report.defect(DefectKind::Superseded, STATE_ID, message, WRITE_AGAIN);
        }
        None => {
            let about = format!("is about commit {}", commit.short());
            report.note(STATE_ID, format!("{about}; no branch here says if that is the latest"));
        }
    }
}

/// Each path that differs between the packet's roster and the tree, with how.
fn moved(impact: &Impact, snapshot: &Snapshot) -> BTreeMap<RepoPath, &'static str> {
    let (then, now) = (&impact.capture.roster, &snapshot.record.roster);
    let mut moved = BTreeMap::new();
    for (path, hash) in then {
        let how = match now.get(path) {
            Some(current) if current == hash => continue,
            Some(_) => "edited",
            None if snapshot.listing.binary_search(path).is_ok() => "no longer read",
            None => "gone",
        };
        moved.insert(path.clone(), how);
    }
    moved.extend(now.keys().filter(|path| !then.contains_key(*path)).map(|it| (it.clone(), "new")));
    moved
}

fn state(
    summary: &PacketField,
    has_roster: bool,
    has_paths: bool,
    moved: &BTreeMap<RepoPath, &str>,
    snapshot: &Snapshot,
    report: &mut CheckReport,
) {
    let now = &snapshot.record;
    let source = match (now.source, &now.commit) {
        (Source::Commit, Some(commit)) => format!("commit {commit}"),
        _ => "the working tree".to_owned(),
    };
    let claimed = summary.get(STATE_ID).word();
    if !is_computed(claimed) {
        let unknown = if has_roster { "; the roster was compared" } else { ", nor can its age" };
        report.note(STATE_ID, format!("is written by hand, and cannot be verified{unknown}"));
    }
    if !moved.is_empty() {
        let files = some_of(moved.iter().map(|(path, how)| format!("{path} ({how})")), 50);
        let message = format!("{} moved in {source} since: {files}", count(moved.len(), "file"));
        report.defect(DefectKind::Stale, "impact.capture.roster", message, WRITE_AGAIN);
    } else if has_roster || claimed == now.state_id {
        let files = count(now.roster.len(), "file");
        report.examined.push(format!("its state, which is that of {source} ({files})"));
    } else if is_computed(claimed) {
        let (why, mend) = match has_paths {
            true => ("with no roster, the files that moved are unknown", WRITE_AGAIN),
            false => ("the packet names only some of its paths", "check the whole packet instead"),
        };
        report.defect(DefectKind::Stale, STATE_ID, format!("is not that of {source}; {why}"), mend);
    }
}

fn locations(
    places: &[Citation],
    snapshot: &Snapshot,
    workspace: &Workspace,
    request: &Request,
    report: &mut CheckReport,
) -> Result<()> {
    let cited: BTreeSet<&RepoPath> = places.iter().map(|place| &place.path).collect();
    // A person may cite a file that analysis has no use for.
    let unread = cited.iter().copied().filter(|path| !snapshot.inputs.contains_key(*path));
    let unread: Vec<RepoPath> = unread.cloned().collect();
    let wider = match unread.is_empty() {
        true => None,
        false => {
            Some(capture(workspace, &Request { paths: Paths::Listed(unread), ..request.clone() })?)
        }
    };
    let wider = wider.as_ref().unwrap_or(snapshot);
    let input = |path: &RepoPath| snapshot.inputs.get(path).or(wider.inputs.get(path));
    let lines: BTreeMap<&RepoPath, u64> =
        cited.iter().filter_map(|&it| Some((it, places::line_count(&input(it)?.bytes)))).collect();
    for Citation { field, path, line } in places {
        let problem = match lines.get(path) {
            Some(last) if (1..=*last).contains(line) => continue,
            Some(last) => format!("the file has {}", count(*last as usize, "line")),
            None if wider.listing.binary_search(path).is_ok() || wider.settings.excludes(path) => {
                report.note(field, format!("cites `{path}:{line}`, and that file was not read"));
                continue;
            }
            None => "there is no such file".to_owned(),
        };
        let message = format!("cites `{path}:{line}`, but {problem}");
        let mend = "cite a line that exists, with the path from the repository's root";
        report.defect(DefectKind::MissingLocation, field, message, mend);
    }
    report.examined.push(format!("{} that it cites", count(places.len(), "location")));
    Ok(())
}
