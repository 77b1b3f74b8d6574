//! Each `file:line` that a packet cites.

use serde_json::Value;

use super::field::PacketField;
use crate::path::RepoPath;
use crate::text::decode;

pub struct Citation {
    pub field: String,
    pub path: RepoPath,
    pub line: u64,
}

/// The places in the evidence: whatever has a `path` and a `line`, unless that is at the base.
pub fn in_evidence(field: &PacketField, places: &mut Vec<Citation>) {
    let value = field.value;
    let path = value["path"].as_str().and_then(RepoPath::new);
    if let (Some(path), Some(line), false) = (path, value["line"].as_u64(), value["side"] == "base")
    {
        places.push(Citation { field: field.name.clone(), path, line });
    }
    field.items().iter().for_each(|item| in_evidence(item, places));
    for (key, inner) in value.as_object().into_iter().flatten() {
        if matches!(inner, Value::Array(_) | Value::Object(_)) {
            in_evidence(&field.get(key), places);
        }
    }
}

/// The places in the summary's references, which are free text. A reference may be one place as a
/// whole, whatever its name holds, if `is_file` knows it.
pub fn in_summary(summary: &PacketField, is_file: impl Fn(&RepoPath) -> bool) -> Vec<Citation> {
    let records = ["evidence_ledger", "blast_radius.surfaces_checked", "validation.commands"];
    let records = records.iter().flat_map(|list| summary.get(list).items());
    let mut references = summary.get("artifact_state.evidence_refs").items();
    references.extend(records.map(|record| record.get("evidence_ref")));

    let mut places = Vec::new();
    for reference in references.iter().filter(|it| !it.word().ends_with(" (base)")) {
        let text = reference.word();
        let whole = text.rsplit_once(':').and_then(|(path, line)| {
            Some((RepoPath::new(path).filter(&is_file)?, line.parse().ok()?))
        });
        let words = text.split(|c: char| c.is_whitespace() || "`'\"()[]<>,;".contains(c));
        let found = match whole {
            Some(place) => vec![place],
            None => words.filter_map(|word| place(word, &is_file)).collect(),
        };
        for (path, line) in found {
            places.push(Citation { field: reference.name.clone(), path, line });
        }
    }
    places
}

/// The last line that `tax.py:3`, `tax.py:3-9` or `tax.py:3:14` names.
fn place(word: &str, is_file: impl Fn(&RepoPath) -> bool) -> Option<(RepoPath, u64)> {
    let (name, rest) = word.trim_end_matches('.').split_once(':')?;
    let line = rest.split(':').next()?.rsplit('-').next()?.parse().ok()?;
    let path = RepoPath::new(name)?;
    // Not `12:30`, `example.com:443` or `library/python:3`.
    let looks_like_file = match path.extension() {
        Some("py" | "pyi" | "toml" | "cfg" | "ini" | "md" | "rst" | "txt" | "yml" | "yaml") => true,
        Some(extension) => path.contains('/') && extension.starts_with(char::is_alphabetic),
        None => false,
    };
    (looks_like_file || is_file(&path)).then_some((path, line))
}

/// An empty file has a first line, by which it is cited as a whole.
pub fn line_count(bytes: &[u8]) -> u64 {
    decode(bytes).lines().count().max(1) as u64
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn places_are_told_from_other_words_with_a_colon() {
        let summary = json!({"artifact_state": {"evidence_refs": [
            "see `a/b.py:3-9`, (c.toml:2:14) and Makefile:7.",
            "at 12:30 on example.com:443, https://example.com/a.py:1, library/python:3",
            "tests/test_a.py::test_1 gone.py:4 (base)",
            "my file.py:5",
        ]}});
        let is_file = |path: &RepoPath| matches!(path.as_str(), "Makefile" | "my file.py");
        let places = in_summary(&PacketField::root(&summary), is_file);
        let places: Vec<_> = places.iter().map(|it| format!("{}:{}", it.path, it.line)).collect();
        assert_eq!(places, ["a/b.py:9", "c.toml:2", "Makefile:7", "my file.py:5"]);
    }
}
