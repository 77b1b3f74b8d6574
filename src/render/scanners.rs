//! The notes in the formats that editors and code hosts read.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use super::escape::percent_encoded;
use super::notes::{Note, NoteKind, notes};
use super::to_json;
use crate::error::Result;
use crate::hash::ContentHash;
use crate::packet::{Impact, Location, Topic, digest};
use crate::words::printable;

const SARIF_SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// `path:line: message [kind]`, one a line.
pub fn concise<'n>(notes: impl IntoIterator<Item = &'n Note>) -> String {
    let mut out = String::new();
    for note in notes {
        let line = format!(
            "{}:{}: {} [{}]",
            note.at.path,
            note.at.line.max(1),
            message(note),
            note.kind.id()
        );
        let _ = writeln!(out, "{}", printable(&line));
    }
    out
}

/// These formats cannot point into the base, so its line stands for about the same place.
fn message(note: &Note) -> String {
    let side = if note.at.side.is_current() { "" } else { " (the line is counted at the base)" };
    format!("{}{side}", note.message)
}

/// GitLab's Code Quality report.
pub fn gitlab(impact: &Impact) -> Result<String> {
    let notes = notes(impact);
    let item = |(note, fingerprint): (&Note, String)| {
        let severity = match note.kind {
            NoteKind::Regression => "major",
            NoteKind::Finding(rule) if rule.topic() == Topic::Breakage => "major",
            kind if kind.is_warning() => "minor",
            _ => "info",
        };
        json!({
            "description": message(note),
            "check_name": note.kind.id(),
            "fingerprint": fingerprint,
            "severity": severity,
            "location": {"path": note.at.path, "lines": {"begin": note.at.line.max(1)}},
        })
    };
    to_json(&Vec::from_iter(fingerprinted(&notes).map(item)))
}

/// SARIF 2.1.0. No result has the level `error`, which would fail a pull request's check.
pub fn sarif(impact: &Impact) -> Result<String> {
    let notes = notes(impact);
    let rule = |(kind, _): &(NoteKind, _)| {
        let means = json!({"text": kind.means()});
        json!({"id": kind.id(), "shortDescription": means, "fullDescription": means, "help": means})
    };
    let result = |(note, fingerprint): (&Note, String)| {
        let mut result = json!({
            "ruleId": note.kind.id(),
            "level": if note.kind.is_warning() { "warning" } else { "note" },
            "message": {"text": sarif_text(&message(note))},
            "locations": [sarif_location(&note.at, note.last_line)],
            "partialFingerprints": {"caveat/v1": fingerprint},
        });
        // A pull request shows only the alerts on its own lines, so that is where this one goes.
        let is_outside = !impact.changes.iter().any(|change| change.path == note.at.path);
        if let Some(cause) = note.cause.as_ref().filter(|it| is_outside && it.side.is_current()) {
            let (says, place) = (sarif_text(&note.message), sarif_text(&note.at.to_string()));
            let mut related = result["locations"][0].take();
            related["id"] = json!(1);
            result["message"]["text"] = json!(format!("{says}, at [{place}](1)"));
            result["locations"][0] = sarif_location(cause, cause.line);
            result["relatedLocations"] = json!([related]);
        }
        result
    };
    let rules = Vec::from_iter(digest::grouped(&notes, |note| note.kind).iter().map(rule));
    let driver = json!({"name": "caveat", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let results = Vec::from_iter(fingerprinted(&notes).map(result));
    to_json(&json!({
        "$schema": SARIF_SCHEMA,
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }))
}

fn sarif_location(at: &Location, last_line: u32) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": percent_encoded(&at.path)},
        "region": {"startLine": at.line.max(1), "endLine": last_line.max(1)},
    }})
}

/// In a message, brackets make a link and braces a placeholder.
fn sarif_text(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    text.replace('{', "{{").replace('}', "}}")
}

/// Hosts show equal fingerprints once, so notes that say the same are numbered.
fn fingerprinted(notes: &[Note]) -> impl Iterator<Item = (&Note, String)> {
    let mut seen = BTreeMap::<String, usize>::new();
    notes.iter().map(move |note| {
        let number = seen.entry(note.identity()).or_default();
        *number += 1;
        let hash = ContentHash::of(format!("{} {number}", note.identity()).as_bytes()).to_string();
        (note, hash)
    })
}
