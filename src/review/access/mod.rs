//! Who may see or do what, as the project's own code decides it.

mod checks;
mod guards;
mod refusals;
mod rows;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::edited::Edited;
use super::surfaces::Entries;
use super::touch::Touch;
use crate::links::Dependent;
use crate::packet::SymbolChange;
use crate::python::Facts;
use crate::semantic::{FileId, Graph};
use crate::sources::Sources;
use crate::text::{is_among, words_in};
use crate::words::shortened;

/// A function that refuses and is no longer than this does nothing else.
const GUARD_LINES: u32 = 25;
/// How many characters of code a report shows.
const MOST_QUOTED: usize = 60;

pub struct Access<'t, 'a> {
    sources: &'t Sources<'a>,
    graph: &'t Graph<'a>,
    dependents: &'t [Dependent],
    entries: &'t Entries<'t, 'a>,
    guard_names: OnceLock<FxHashMap<&'a str, bool>>,
}

/// Both versions of a changed file.
struct Versions<'v> {
    file: &'v Edited<'v>,
    id: FileId,
    old: &'v Facts,
    new: &'v Facts,
    /// The symbols that both have, and that differ.
    edited: BTreeSet<&'v str>,
}

impl<'t, 'a> Access<'t, 'a> {
    pub fn new(
        sources: &'t Sources<'a>,
        graph: &'t Graph<'a>,
        dependents: &'t [Dependent],
        entries: &'t Entries<'t, 'a>,
    ) -> Self {
        Self { sources, graph, dependents, entries, guard_names: OnceLock::new() }
    }

    pub fn touches(&self, file: &Edited, id: FileId) -> Vec<Touch> {
        let Some(old) = self.sources.old_facts(id) else { return Vec::new() };
        let edited = (file.change.symbols.iter())
            .filter(|it| matches!(it.change, SymbolChange::Body | SymbolChange::Signature))
            .map(|it| it.name.as_str());
        let versions =
            Versions { file, id, old, new: self.graph.facts(id), edited: edited.collect() };
        let finders = [
            guards::dropped,
            checks::edited,
            checks::predicates,
            rows::widened,
            guards::lacking,
            checks::named,
        ];
        finders.iter().flat_map(|find| find(self, &versions)).collect()
    }
}

/// Code on one line, cut to fit in a sentence.
fn quoted(code: &str) -> String {
    shortened(&Vec::from_iter(code.split_whitespace()).join(" "), MOST_QUOTED)
}

/// Whether `code` names whoever makes the request: `owner=request.user`, `tenant_id`.
fn names_requester(code: &str) -> bool {
    let is_person = |word: &str| {
        let last = word.trim_end_matches("_id").rsplit('_').next().unwrap_or(word);
        is_among("user owner tenant", last)
    };
    words_in(code).any(is_person)
}
