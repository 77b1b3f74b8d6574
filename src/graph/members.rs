//! A file's symbols by scope and name.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::python::{Facts, SymbolId};

/// Holds only ids, as the facts have the keys. A map would be eight times the size.
pub struct MemberIndex(HashTable<SymbolId>);

impl MemberIndex {
    pub fn new(facts: &Facts) -> Self {
        let hash = |id: &SymbolId| FxBuildHasher.hash_one(key(facts, *id));
        let mut table = HashTable::with_capacity(facts.symbols.len());
        for id in facts.symbol_ids().filter(|id| !key(facts, *id).1.is_empty()) {
            table.entry(hash(&id), |other| key(facts, *other) == key(facts, id), hash).insert(id);
        }
        Self(table)
    }

    pub fn get(&self, facts: &Facts, scope: SymbolId, name: &str) -> Option<SymbolId> {
        let wanted = (scope, name);
        self.0.find(FxBuildHasher.hash_one(wanted), |id| key(facts, *id) == wanted).copied()
    }
}

fn key(facts: &Facts, id: SymbolId) -> (SymbolId, &str) {
    let symbol = facts.symbol(id);
    (symbol.parent, facts.name(symbol.name))
}
