//! Which entries a key leads to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, Kind, Tables};
use crate::packet::Location;
use crate::semantic::{Key, KeyOutline};

pub struct Matcher<'t> {
    tables: &'t Tables,
    /// The start of each entry's key and its place in the table, sorted.
    by_kind: FxHashMap<Kind, Vec<(&'t str, usize)>>,
    /// By place in the table.
    outlines: Vec<KeyOutline>,
    /// The lines that declare an entry both with a known prefix and with an unknown one.
    twins: FxHashSet<(Kind, &'t Location)>,
}

/// Where asking for a key may lead, as places in [`Tables::entries`].
pub struct Reached {
    pub matches: Vec<usize>,
    pub fallback: Fallback,
}

/// What a key may have been meant for, if it or its entry was misread.
pub enum Fallback {
    Entries(Vec<usize>),
    All,
}

/// Whether a key is served.
#[derive(Clone, Copy)]
pub enum Served<'t> {
    Found(&'t Entry),
    /// By the framework or another distribution.
    Outside,
    /// It may be, by an entry that could not be read.
    Open,
    /// It may be, by another distribution whose keys are not known.
    Unlisted,
    Missing,
}

impl<'t> Matcher<'t> {
    pub fn new(tables: &'t Tables) -> Self {
        let mut by_kind: FxHashMap<Kind, Vec<_>> = FxHashMap::default();
        for (index, entry) in tables.entries.iter().enumerate() {
            by_kind.entry(entry.kind).or_default().push((entry.key.start(), index));
        }
        by_kind.values_mut().for_each(|starts| starts.sort_unstable());
        let outlines = tables.entries.iter().map(|entry| entry.key.outline()).collect();
        let sites = |is_known| {
            let entries =
                tables.entries.iter().filter(move |it| it.key.is_worked_out() == is_known);
            entries.map(|it| (it.kind, &it.site.at))
        };
        let unknown: FxHashSet<_> = sites(false).collect();
        let twins = sites(true).filter(|it| unknown.contains(it)).collect();
        Self { tables, by_kind, outlines, twins }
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
        let outline = key.outline();
        let meets = |index: &usize| {
            self.outlines[*index].may_meet(&outline) && self.tables.entries[*index].key.meets(key)
        };
        let mut found: Vec<usize> =
            shorter.chain(longer).map(|(_, index)| *index).filter(meets).collect();
        found.sort_unstable();
        found
    }

    pub fn look_up(&self, kind: Kind, key: &Key) -> Served<'t> {
        self.answer(kind, key, &self.matches(kind, key))
    }

    pub fn reach(&self, kind: Kind, key: &Key) -> Reached {
        let (entries, mut matches) = (&self.tables.entries, self.matches(kind, key));
        let found = matches.iter().map(|it| &entries[*it]).filter(|it| it.key.is_worked_out());
        let fallback = match self.answer(kind, key, &matches) {
            Served::Open | Served::Unlisted | Served::Missing => Fallback::All,
            // A catch-all must not hide that the key fits nothing else.
            Served::Found(_) if found.clone().all(|it| it.is_catch_all) => {
                let starts = found.clone().map(|it| it.key.start());
                match starts.max_by_key(|it| it.len()).unwrap_or_default() {
                    "" | "/" => Fallback::All,
                    start => {
                        let below = self.by_kind[&kind].iter().filter(|it| it.0.starts_with(start));
                        Fallback::Entries(below.map(|(_, index)| *index).collect())
                    }
                }
            }
            Served::Found(_) | Served::Outside => Fallback::Entries(Vec::new()),
        };
        // With `prefix = environ.get("ROOT", "")`, a key that starts as a route does without the
        // prefix shows that it is empty. Taken as unknown, it would make most routes fit.
        let has_twin = |entry: &Entry| self.twins.contains(&(kind, &entry.site.at));
        let starts_plainly = |it: &Entry| !matches!(it.key.start(), "" | "/");
        if found.clone().any(|it| has_twin(it) && starts_plainly(it)) {
            matches.retain(|it| entries[*it].key.is_worked_out() || !has_twin(&entries[*it]));
        }
        Reached { matches, fallback }
    }

    fn answer(&self, kind: Kind, key: &Key, matches: &[usize]) -> Served<'t> {
        let is_among =
            |keys: &[(Kind, Key)]| keys.iter().any(|(of, it)| *of == kind && it.meets(key));
        let mut entries = matches.iter().map(|index| &self.tables.entries[*index]);
        match entries.find(|entry| entry.key.is_worked_out()) {
            Some(entry) => Served::Found(entry),
            None if is_among(&self.tables.outside) => Served::Outside,
            None if !matches.is_empty() || is_among(&self.tables.open) => Served::Open,
            None if is_among(&self.tables.unlisted) => Served::Unlisted,
            None => Served::Missing,
        }
    }
}
