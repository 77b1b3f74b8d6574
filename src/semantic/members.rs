//! A file's symbols by scope and name.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::python::{Facts, SymbolId};

/// Holds only ids, as the facts have the keys. A map would be eight times the size.
pub struct MemberIndex(HashTable<SymbolId>);

/// A name that is hashed once, to be looked for in many scopes.
#[derive(Clone, Copy)]
pub struct MemberName<'n> {
    text: &'n str,
    hash: u64,
}

impl<'n> MemberName<'n> {
    pub fn new(text: &'n str) -> Self {
        Self { text, hash: FxBuildHasher.hash_one(text) }
    }

    fn hash_in(self, scope: SymbolId) -> u64 {
        FxBuildHasher.hash_one((self.hash, scope))
    }
}

impl MemberIndex {
    pub fn new(facts: &Facts) -> Self {
        let hash = |id: &SymbolId| {
            let (scope, name) = key(facts, *id);
            MemberName::new(name).hash_in(scope)
        };
        let mut table = HashTable::with_capacity(facts.symbols.len());
        for id in facts.symbol_ids().filter(|id| !key(facts, *id).1.is_empty()) {
            table.entry(hash(&id), |other| key(facts, *other) == key(facts, id), hash).insert(id);
        }
        Self(table)
    }

    pub fn get(&self, facts: &Facts, scope: SymbolId, name: MemberName<'_>) -> Option<SymbolId> {
        self.0.find(name.hash_in(scope), |id| key(facts, *id) == (scope, name.text)).copied()
    }
}

fn key(facts: &Facts, id: SymbolId) -> (SymbolId, &str) {
    let symbol = facts.symbol(id);
    (symbol.parent, facts.name(symbol.name))
}
