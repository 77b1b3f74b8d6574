//! Enough of a Python file to tell later which of its symbols have changed.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::python::{Digests, Expr, Facts, SymbolId, SymbolKind, Traits};
use crate::semantic::is_stdlib;

/// Sorted by name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline<'a>(#[serde(borrow)] pub Vec<OutlineEntry<'a>>);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct OutlineEntry<'a> {
    /// Qualified.
    #[serde(borrow)]
    pub name: std::borrow::Cow<'a, str>,
    pub kind: SymbolKind,
    /// It is decorated, or is an import that nothing uses, and so may be there for an effect.
    pub may_register: bool,
    /// A hash of what is set up when it is defined: parameters, defaults, decorators or bases.
    pub header: u64,
    /// A hash of the rest. A module or a class has here what belongs to none of its members.
    pub body: u64,
}

impl Outline<'_> {
    /// A file that was not read whole has none.
    pub fn of(facts: &Facts) -> Option<Self> {
        if facts.problem.is_some() {
            return None;
        }
        let mut bodies: Vec<u64> = facts.symbols.iter().map(|it| it.digests.body).collect();
        for symbol in facts.symbols.iter().skip(1) {
            let own = &mut bodies[symbol.parent.index()];
            match symbol.kind {
                SymbolKind::Statement | SymbolKind::Main => *own = mix([*own, symbol.digests.body]),
                // The order of a class's fields is that of its constructor's parameters.
                SymbolKind::Variable if symbol.parent != SymbolId::MODULE => {
                    let name = xxhash_rust::xxh3::xxh3_64(facts.name(symbol.name).as_bytes());
                    *own = mix([*own, name]);
                }
                _ => {}
            }
        }
        let used = facts.exprs.iter().filter_map(|expr| match expr {
            Expr::Symbol(id) => Some(*id),
            _ => None,
        });
        let used = FxHashSet::from_iter(used);
        let entry = |id: SymbolId| {
            let symbol = facts.symbol(id);
            let Digests { signature, annotations, docstring, .. } = symbol.digests;
            let is_decorated = facts.decorators(id).next().is_some();
            let delay = symbol.traits & (Traits::ASYNC | Traits::GENERATOR);
            // Only a decorator, or the class of a field, acts on these.
            let is_field = symbol.kind == SymbolKind::Variable && symbol.parent != SymbolId::MODULE;
            let described =
                if is_decorated || is_field { mix([annotations, docstring]) } else { 0 };
            OutlineEntry {
                name: facts.qualified_name(id).into(),
                kind: symbol.kind,
                may_register: is_decorated || is_foreign_import(facts, id) && !used.contains(&id),
                header: mix([signature, described, u64::from(delay.bits())]),
                body: bodies[id.index()],
            }
        };
        let is_named = |id: &SymbolId| {
            !matches!(facts.symbol(*id).kind, SymbolKind::Statement | SymbolKind::Main)
        };
        let mut entries: Vec<OutlineEntry<'_>> =
            facts.symbol_ids().filter(is_named).map(entry).collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Some(Self(entries))
    }

    pub fn get(&self, name: &str) -> Option<&OutlineEntry<'_>> {
        self.0.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|at| &self.0[at])
    }
}

/// Whether it is an import of anything but the standard library.
fn is_foreign_import(facts: &Facts, id: SymbolId) -> bool {
    let Expr::Import(import) = facts.expr(facts.symbol(id).value) else { return false };
    let import = facts.import(import);
    let top = facts.name(import.module).split('.').next().unwrap_or_default();
    facts.symbol(id).kind == SymbolKind::Import && (import.level > 0 || !is_stdlib(top))
}

fn mix<const N: usize>(parts: [u64; N]) -> u64 {
    let mut hash = Xxh3Default::new();
    parts.iter().for_each(|part| hash.update(&part.to_le_bytes()));
    hash.digest()
}
