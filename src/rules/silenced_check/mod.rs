//! A linter, a type checker, coverage, CI or one of caveat's own rules checks less than it did.

mod comments;
mod gates;
mod jobs;
mod settings;

use super::Draft;
use super::support::bytes::bytes_at;
use crate::capture::Snapshot;
use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location, Side};
use crate::path::RepoPath;
use crate::settings::Settings;
use crate::words::some_names;

/// A file that differs from the base. A side that does not exist is empty.
struct Versions<'a> {
    path: &'a RepoPath,
    old: &'a [u8],
    new: &'a [u8],
}

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let Evidence { snapshot, changes, graph, .. } = evidence;
    let edited = changes.iter().filter(|it| it.edit.is_some_and(|edit| edit != Edit::Unchanged));
    let bytes = |path, side| bytes_at(snapshot, path, side).unwrap_or_default();
    let versions =
        |path| Versions { path, old: bytes(path, Side::Base), new: bytes(path, Side::Current) };
    let files: Vec<Versions<'_>> = edited.map(|change| versions(&change.path)).collect();
    let mut drafts = comments::find(&files, snapshot, graph.project);
    drafts.extend(settings::find(snapshot, &files));
    drafts.extend(jobs::find(&files));
    drafts.extend(gates::find(evidence, &files));
    drafts.extend(own_settings(snapshot));
    drafts
}

/// `subject` tells the finding from others in its file.
fn draft(at: Location, subject: &str, message: String) -> Draft {
    let says = format!("`{subject}` changed");
    let cause = Cause { says, subject: subject.to_owned(), at };
    Draft::at_cause(cause, String::new(), message)
}

fn own_settings(snapshot: &Snapshot) -> Vec<Draft> {
    let terms = &snapshot.terms;
    let (Some(change), Some(old)) = (&terms.settings_change, &terms.base_settings) else {
        return Vec::new();
    };
    let Some(new) = &change.new else { return Vec::new() };
    type Entries = fn(&Settings) -> Vec<String>;
    // Each key, whether its entries silence or demand, and the entries.
    let keys: [(&str, bool, Entries); 7] = [
        ("disabled-rules", true, |it| it.disabled_rules.iter().map(ToString::to_string).collect()),
        ("exclude", true, |it| it.exclude.patterns().to_vec()),
        ("verify.services", true, |it| {
            it.verify.services.iter().map(ToString::to_string).collect()
        }),
        ("public-contracts", false, |it| it.public_contracts.clone()),
        ("direct-imports", false, |it| it.direct_imports.clone()),
        ("forbidden-imports", false, |it| {
            it.forbidden_imports.iter().map(|it| format!("{} to {}", it.from, it.to)).collect()
        }),
        ("surfaces", false, |it| it.surfaces.iter().map(|it| it.name.clone()).collect()),
    ];
    let loosened = |(key, silences, entries): (&str, bool, Entries)| {
        let (more, fewer, verb) = if silences { (new, old, "gained") } else { (old, new, "lost") };
        let (mut moved, others) = (entries(more), entries(fewer));
        moved.retain(|entry| !others.contains(entry));
        let names = some_names(&moved, 3);
        (!moved.is_empty())
            .then(|| draft(change.at.clone(), key, format!("caveat's `{key}` {verb} {names}")))
    };
    keys.into_iter().filter_map(loosened).collect()
}
