//! A packet that is small enough to hand to a person or a coding agent, whatever the change.

use serde_json::{Value, json};

use crate::error::Result;
use crate::packet::{Brief, Impact, Origin, Regressions, RunClass, SelectionSource};
use crate::packet::{WHOLE_PACKET, digest, remainder};
use crate::project::is_input;
use crate::words::{count, shortened};

pub const MOST_BYTES: usize = 16 << 10;
/// The summary may take this much, and leaves the rest to the findings.
const SUMMARY_BYTES: usize = 10 << 10;
const PATHS_BYTES: usize = 2 << 10;
const REGRESSIONS_BYTES: usize = 1 << 10;
const TEST_ID_BYTES: usize = 160;

/// Ever tighter cuts of a summary: the items of a list, and the characters of a text. A state id
/// fits in the tightest.
const CUTS: [(usize, usize); 6] = [(101, 2000), (12, 600), (6, 400), (3, 300), (2, 160), (1, 80)];

/// `write` gives the text of a packet. `summary` is taken as it is written, edits and all.
pub fn brief(
    summary: &Value,
    impact: Option<&Impact>,
    write: impl Fn(&Value) -> Result<String>,
) -> Result<String> {
    let regressions = impact.and_then(Regressions::of).map(first_few);
    let mut packet = Value::Null;
    for (items, characters) in CUTS {
        let summary = cut_summary(summary, regressions.as_ref(), items, characters);
        packet = json!({"verification_packet": summary});
        if write(&packet)?.len() <= SUMMARY_BYTES {
            break;
        }
    }
    let Some(impact) = impact else { return write(&packet) };
    let (is_cut, capture) = (packet["verification_packet"] != *summary, origin(impact));
    let mut with_findings = |kept: usize| {
        let mut findings = impact.findings[..kept].to_vec();
        findings.iter_mut().for_each(|finding| finding.chain.clear());
        let (schema, left_out) = (impact.schema, left_out(impact, kept, is_cut));
        let (regressions, capture) = (regressions.clone(), capture.clone());
        packet["impact"] = json!(Brief { schema, left_out, regressions, findings, capture });
        write(&packet)
    };
    let mut fitting = with_findings(0)?;
    for kept in 1..=impact.findings.len() {
        match with_findings(kept)? {
            text if text.len() <= MOST_BYTES => fitting = text,
            _ => break,
        }
    }
    Ok(fitting)
}

/// Those that a blocker names, and as many more as fit.
fn first_few(Regressions { count, tests: all }: Regressions) -> Regressions {
    let (mut tests, mut bytes) = (Vec::new(), 0);
    for mut id in all {
        if id.len() > TEST_ID_BYTES {
            id.replace_range(id.floor_char_boundary(TEST_ID_BYTES).., "…");
        }
        bytes += json!(id).to_string().len() + 10;
        if tests.len() >= Regressions::NAMED && bytes > REGRESSIONS_BYTES {
            break;
        }
        tests.push(id);
    }
    Regressions { count, tests }
}

fn origin(impact: &Impact) -> Origin {
    let mut origin = Origin::of(impact);
    let fits = |paths: &Vec<_>| json!(paths).to_string().len() + 10 * paths.len() <= PATHS_BYTES;
    let is_listed = origin.selection.source != SelectionSource::Since;
    origin.paths = origin.paths.take().filter(|_| is_listed).and_then(|mut paths| {
        if !fits(&paths) {
            // These are read whether they are selected or not.
            paths.retain(|path| !is_input(path));
        }
        Some(paths).filter(fits)
    });
    origin
}

fn left_out(impact: &Impact, findings: usize, is_summary_cut: bool) -> String {
    let mut parts = Vec::new();
    if let rest @ 1.. = impact.findings.len() - findings {
        parts.push(count(rest, "more finding"));
    }
    parts.extend(is_summary_cut.then(|| "parts of the summary".to_owned()));
    let counts = [
        (impact.changes.len(), "selected path"),
        (digest::consumers(&impact.changes).len(), "consumer"),
        (impact.tests.count, "selected test"),
        (impact.tests.runs.len(), "test result"),
        (impact.gaps.len(), "gap"),
    ];
    parts.extend(counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)));
    parts.push("the review and the roster".to_owned());
    format!(
        "{}. The same command without --brief writes them, and in the clone where this was \
         written, `caveat show -v` has them.",
        parts.join(", ")
    )
}

/// The blocker about regressions outlasts every cut, so `check` can insist on it.
fn cut_summary(
    summary: &Value,
    regressions: Option<&Regressions>,
    items: usize,
    characters: usize,
) -> Value {
    let mut short = cut(summary, "", items, characters);
    let blockers = &summary["closure"]["blockers"];
    if let (Some(regressions), Some(all)) = (regressions, blockers.as_array())
        && short["closure"]["blockers"] != *blockers
        && let says = digest::class_means(RunClass::Regression)
        && let Some(at) = all.iter().position(|it| it.as_str().is_some_and(|it| it.contains(says)))
    {
        let others = Value::from([&all[..at], &all[at + 1..]].concat());
        let others = cut(&others, "blockers", items, characters);
        let others = others.as_array().into_iter().flatten().cloned();
        short["closure"]["blockers"] =
            std::iter::once(regressions.sentence().into()).chain(others).collect();
    }
    short
}

/// `value`, which stands under `key`, with its lists and texts cut.
fn cut(value: &Value, key: &str, items: usize, characters: usize) -> Value {
    match value {
        Value::String(text) => shortened(text, characters).into(),
        Value::Object(fields) => {
            let fields = fields.iter();
            fields.map(|(key, value)| (key.clone(), cut(value, key, items, characters))).collect()
        }
        // The format fixes the first, and `check` needs the second.
        Value::Array(_) if matches!(key, "root_owned" | "evidence_refs") => value.clone(),
        Value::Array(all) if all.iter().all(Value::is_string) => {
            // Half a line would no longer name all that it accounts for.
            let lines = all.iter().filter_map(Value::as_str);
            let fits = |line: &&str| line.chars().count() <= characters;
            let mut kept: Vec<&str> = lines.clone().filter(fits).collect();
            if kept.len() == all.len() && all.len() <= items {
                return value.clone();
            }
            kept.retain(|line| remainder(line).is_none());
            kept.truncate(items);
            let rest = lines.map(|line| remainder(line).map_or(1, |(rest, _)| rest)).sum::<usize>();
            let rest = format!("and {} more in {WHOLE_PACKET}", rest - kept.len());
            kept.into_iter().chain([&*rest]).collect()
        }
        Value::Array(all) => {
            all.iter().take(items).map(|it| cut(it, key, items, characters)).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}
