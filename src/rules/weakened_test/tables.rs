//! Files of data from which tests take their cases.

use serde_json::Value;

use super::surroundings::RestOfChange;
use crate::evidence::Evidence;
use crate::links::data_files::{DataRead, Naming};
use crate::packet::{Cause, Location};
use crate::path::RepoPath;
use crate::python::{Setting, SymbolKind};
use crate::rules::Draft;
use crate::rules::support::quoting::quoted;
use crate::semantic::Graph;
use crate::text::{decode, words_in};
use crate::words::{count, some_of};

pub fn find(evidence: &Evidence<'_>, around: &RestOfChange<'_, '_>) -> Vec<Draft> {
    let Evidence { snapshot, graph, changed, .. } = evidence;
    let draft = |reading: &DataRead| {
        let path = changed.data[reading.data];
        let [old, new] = snapshot.versions(path).map(|it| rows(path, &decode(it?)));
        let (old, new) = (old?, new?);
        (new.len() < old.len() && new.iter().all(|it| old.contains(it))).then_some(())?;
        let dropped =
            old.iter().filter(|it| !new.contains(it) && !around.names_what_is_gone(words_in(it)));
        let dropped = Vec::from_iter(dropped.map(|it| quoted(it)));
        let (name, had, has) = (path.file_name(), count(old.len(), "test case"), new.len());
        let message =
            format!("`{name}` had {had} and now has {has}; gone: {}", some_of(&dropped, 2));
        let (says, at) = (format!("`{name}` changed"), Location::new(path, 1));
        let cause = Cause { says, subject: path.to_string(), at };
        (!dropped.is_empty()).then(|| Draft::at_cause(cause, String::new(), message))
    };
    changed.readings.iter().filter(|it| gives_cases(graph, it)).filter_map(draft).collect()
}

/// Whether the file is read for `parametrize` as the tests are collected, or in a loop of subtests.
fn gives_cases(graph: &Graph<'_>, DataRead { owner, line, by, .. }: &DataRead) -> bool {
    let (facts, symbol) = (graph.facts(owner.file), graph.symbol(*owner));
    let is_at_import = || {
        symbol.kind == SymbolKind::Variable
            || *line < symbol.line
            || facts
                .calls_to(&[graph.name(*owner)])
                .any(|it| !it.0.setting.contains(Setting::DEFERRED))
    };
    *by == Naming::File
        && graph.file(owner.file).is_test_code
        && (facts.calls_to(&["subTest"]).any(|it| it.0.owner == owner.id)
            || facts.may_mention_any(&["parametrize", "subTest"]) && is_at_import())
}

/// Absent for a file that is no table.
fn rows(path: &RepoPath, text: &str) -> Option<Vec<String>> {
    Some(match path.extension()? {
        "json" => match serde_json::from_str(text).ok()? {
            Value::Array(rows) => rows.iter().map(Value::to_string).collect(),
            Value::Object(rows) => rows.iter().map(|(key, it)| format!("{key}: {it}")).collect(),
            _ => return None,
        },
        "yaml" | "yml" => {
            format!("\n{text}").split("\n- ").skip(1).map(|it| it.trim().to_owned()).collect()
        }
        "csv" | "tsv" | "jsonl" | "txt" => text
            .lines()
            .filter(|it| !it.trim().is_empty() && !it.starts_with('#'))
            .map(str::to_owned)
            .collect(),
        _ => return None,
    })
}
