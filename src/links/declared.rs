//! Links that people stated: requirement anchors, and documents that the settings tie to a path.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::capture::{Input, Snapshot};

use crate::packet::{DeclaredKind, DeclaredLink, LinkFreshness, Location, Side};
use crate::path::RepoPath;
use crate::project::{FileKind, Tree};
use crate::python;
use crate::settings::AnchorPattern;
use crate::text::{Lines, decode};

pub fn find(snapshot: &Snapshot) -> Vec<DeclaredLink> {
    let selected = snapshot.selected.par_iter().map(|selected| &selected.path);
    selected
        .flat_map_iter(|path| anchors(snapshot, path).into_iter().chain(documents(snapshot, path)))
        .collect()
}

/// The anchors in the file, and those that the change takes out of it.
fn anchors(snapshot: &Snapshot, path: &RepoPath) -> Vec<DeclaredLink> {
    let read = |input: Option<&Input>| {
        input.map_or_else(Vec::new, |it| {
            anchors_in(path, &it.bytes, &snapshot.settings.anchor_pattern)
        })
    };
    let current = read(snapshot.inputs.get(path));
    let mut removed = read(snapshot.base.as_ref().and_then(|base| base.get(path)));
    let kept: FxHashSet<&String> = current.iter().map(|(_, id)| id).collect();
    removed.retain(|(_, id)| !kept.contains(id));
    let link = |(line, target), side| {
        let origin = Location { path: path.clone(), line, side };
        DeclaredLink {
            kind: DeclaredKind::Anchor,
            subject: path.clone(),
            target,
            origin,
            freshness: LinkFreshness::Unpinned,
            claim: None,
        }
    };
    let current = current.into_iter().map(|it| link(it, Side::Current));
    current.chain(removed.into_iter().map(|it| link(it, Side::Base))).collect()
}

fn anchors_in(path: &RepoPath, bytes: &[u8], pattern: &AnchorPattern) -> Vec<(u32, String)> {
    let is_python = FileKind::of(path) == FileKind::Python;
    let text = if is_python { python::text(bytes).into() } else { decode(bytes) };
    let found = pattern.find(&text);
    if found.is_empty() {
        return Vec::new();
    }
    let lines = Lines::of(&text);
    let comments = if is_python { python::comments(&text) } else { Vec::new() };
    // In Python an anchor is a comment or a decorator, or starts a line of a docstring. Any other
    // string only talks about one.
    let is_declared = |line: u32, offset: usize| {
        let before = text[..offset].rsplit('\n').next().unwrap_or_default();
        let comment =
            comments.binary_search_by_key(&line, |(line, _)| *line).map(|at| comments[at].1);
        comment.is_ok_and(|it| it.as_ptr() <= text[offset..].as_ptr())
            || before.trim_start_matches([' ', '\t']).trim_start_matches("\"\"\"").starts_with('@')
            || !before.contains(['"', '\'', '`'])
    };
    let found = found.into_iter().map(|(offset, id)| (lines.at(offset), offset, id));
    found
        .filter(|(line, offset, _)| !is_python || is_declared(*line, *offset))
        .map(|(line, _, id)| (line, id.to_owned()))
        .collect()
}

fn documents<'a>(snapshot: &'a Snapshot, path: &'a RepoPath) -> impl Iterator<Item = DeclaredLink> {
    let (settings, tree) = (&snapshot.settings, Tree(&snapshot.listing));
    settings.documents.iter().filter(|link| link.paths.matches(path)).filter_map(move |link| {
        let exists = tree.has_file(&link.document) || !tree.below(&link.document).is_empty();
        // An excluded document is not listed, so nothing is known about it.
        let is_missing = !exists && !settings.excludes(&link.document);
        Some(DeclaredLink {
            kind: DeclaredKind::Document,
            subject: path.clone(),
            target: link.document.to_string(),
            origin: Location::new(settings.file.as_ref()?, link.line),
            freshness: if is_missing { LinkFreshness::Missing } else { LinkFreshness::Unpinned },
            claim: None,
        })
    })
}
