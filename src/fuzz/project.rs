//! A damaged case from `fixtures/cases/`, as a snapshot.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::capture::{Input, Presence, Selected, Snapshot, Terms};
use crate::packet::Capture;
use crate::path::RepoPath;
use crate::settings::Settings;

/// Takes whatever still reads as a file. Of two with one path, the later counts.
pub fn snapshot(case: &[u8], record: Capture) -> Snapshot {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?m)^#- ", r"(?s)«(.*?)→(.*?)»"].map(|pattern| Regex::new(pattern).unwrap())
    });
    let [heading, edit] = &*PATTERNS;
    let (mut base, mut inputs) = (BTreeMap::new(), BTreeMap::new());
    for section in heading.split(case) {
        let (head, body) = section.split_at(memchr::memchr(b'\n', section).map_or(0, |at| at + 1));
        let head = String::from_utf8_lossy(head);
        let mut words = head.split_whitespace();
        let (Some(kind), Some(path)) = (words.next(), words.next().and_then(RepoPath::new)) else {
            continue;
        };
        for (files, side, part) in [(&mut base, "base", b"$1"), (&mut inputs, "head", b"$2")] {
            if !path.is_empty() && (kind == side || kind == "both") {
                files.insert(path.clone(), Input::new(edit.replace_all(body, part).into_owned()));
            }
        }
    }
    let mut paths: Vec<RepoPath> = base.keys().chain(inputs.keys()).cloned().collect();
    paths.retain(|path| base.get(path).map(|it| it.hash) != inputs.get(path).map(|it| it.hash));
    paths.sort();
    paths.dedup();
    base.retain(|path, _| paths.contains(path));
    let selected = |path| {
        let presence =
            if inputs.contains_key(&path) { Presence::Present } else { Presence::Deleted };
        Selected { path, presence }
    };
    Snapshot {
        settings: Settings::default(),
        terms: Terms { base_settings: None, settings_change: None, code_owners: None },
        listing: inputs.keys().cloned().collect(),
        selected: paths.into_iter().map(selected).collect(),
        inputs,
        unreadable: BTreeMap::new(),
        base: Some(base),
        gaps: Vec::new(),
        record,
    }
}
