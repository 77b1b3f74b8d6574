//! Which entries a key leads to.

use rustc_hash::FxHashMap;

use super::key::KeyEnding;
use super::{Entry, Key, Kind, Tables};

pub struct Matcher<'t> {
    tables: &'t Tables,
    /// The start of each entry's key and its place in the table, sorted.
    by_kind: FxHashMap<Kind, Vec<(&'t str, usize)>>,
    /// By place in the table.
    endings: Vec<KeyEnding>,
}

/// Whether a key is served.
#[derive(Clone, Copy)]
pub enum Served<'t> {
    Found(&'t Entry),
    /// By the framework or another distribution.
    Outside,
    /// It may be, by an entry that could not be read.
    Open,
    Missing,
}

impl<'t> Matcher<'t> {
    pub fn new(tables: &'t Tables) -> Self {
        let mut by_kind: FxHashMap<Kind, Vec<_>> = FxHashMap::default();
        for (index, entry) in tables.entries.iter().enumerate() {
            by_kind.entry(entry.kind).or_default().push((entry.key.start(), index));
        }
        by_kind.values_mut().for_each(|starts| starts.sort_unstable());
        let endings = tables.entries.iter().map(|entry| entry.key.ending()).collect();
        Self { tables, by_kind, endings }
    }

    /// Places in [`Tables::entries`], in order.
    pub fn matches(&self, kind: Kind, key: &Key) -> Vec<usize> {
        let Some(starts) = self.by_kind.get(&kind) else { return Vec::new() };
        let start = key.start();
        let from = |first: &str| &starts[starts.partition_point(|(it, _)| *it < first)..];
        // Of two keys that meet, the start of one begins with that of the other.
        let shorter = start.char_indices().flat_map(|(length, _)| {
            let rest = from(&start[..length]);
            &rest[..rest.partition_point(|(it, _)| *it == &start[..length])]
        });
        let (rest, is_literal) = (from(start), key.literal().is_some());
        let longer = &rest[..rest.partition_point(|(it, _)| {
            if is_literal { *it == start } else { it.starts_with(start) }
        })];
        let ending = key.ending();
        let meets = |index: &usize| {
            self.endings[*index].may_meet(ending) && self.tables.entries[*index].key.meets(key)
        };
        let mut found: Vec<usize> =
            shorter.chain(longer).map(|(_, index)| *index).filter(meets).collect();
        found.sort_unstable();
        found
    }

    pub fn look_up(&self, kind: Kind, key: &Key) -> Served<'t> {
        self.answer(kind, key, &self.matches(kind, key))
    }

    /// For one who has the key's [`Self::matches`] already.
    pub fn answer(&self, kind: Kind, key: &Key, matches: &[usize]) -> Served<'t> {
        let is_among =
            |keys: &[(Kind, Key)]| keys.iter().any(|(of, it)| *of == kind && it.meets(key));
        let mut entries = matches.iter().map(|index| &self.tables.entries[*index]);
        match entries.find(|entry| entry.key.is_worked_out()) {
            Some(entry) => Served::Found(entry),
            None if is_among(&self.tables.outside) => Served::Outside,
            None if !matches.is_empty() || is_among(&self.tables.open) => Served::Open,
            None => Served::Missing,
        }
    }
}
