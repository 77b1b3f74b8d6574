//! Tables of settings. All of a project reads one, and an edit bears on who asks for its key:
//!
//! ```python
//! DEFAULTS = {"TOKEN_AGE": 3600, "LOGIN_URL": "/login"}
//! def is_fresh(token): return token.age < settings.TOKEN_AGE
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::surfaces::digest_expr;
use crate::evidence::Evidence;
use crate::python::expressions::pairs_of;
use crate::python::{Expr, Facts, SymbolId, SymbolKind};
use crate::semantic::{Graph, Sym};

#[derive(Default)]
pub struct Defaults<'a> {
    /// Those that changed.
    tables: FxHashSet<Sym>,
    /// The keys that have another value now, or none.
    keys: Vec<&'a str>,
}

impl<'a> Defaults<'a> {
    pub fn of(Evidence { graph, sources, changed, .. }: &Evidence<'a>) -> Self {
        let mut this = Self::default();
        for diff in &changed.symbols {
            let old = sources.old_facts(diff.file).zip(diff.before);
            let old = old.and_then(|(facts, id)| settings_in(facts, id));
            let new = diff.now.and_then(|id| settings_in(graph.facts(diff.file), id));
            let Some((old, new)) = old.zip(new) else { continue };
            this.tables.extend(diff.sym());
            let edited = old.into_iter().filter(|(key, value)| new.get(key) != Some(value));
            this.keys.extend(edited.map(|it| it.0));
        }
        this
    }

    pub fn is_table(&self, sym: Sym) -> bool {
        self.tables.contains(&sym)
    }

    /// Each symbol that spells an edited key, as a string or an attribute, with the line and the key.
    pub fn readers(&self, graph: &Graph<'_>) -> Vec<(Sym, u32, &'a str)> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        for file in graph.file_ids().filter(|it| graph.facts(*it).may_mention_any(&self.keys)) {
            let facts = graph.facts(file);
            for site in &facts.uses {
                let (Expr::Str(name) | Expr::Attribute(_, name)) = facts.expr(site.expr) else {
                    continue;
                };
                let key = self.keys.iter().find(|it| **it == facts.name(name));
                let sym = file.sym(site.owner);
                found.extend(key.filter(|_| seen.insert(sym)).map(|key| (sym, site.line, *key)));
            }
        }
        found
    }
}

/// A digest of each value, if all the keys are written as constants are.
fn settings_in(facts: &Facts, id: SymbolId) -> Option<BTreeMap<&str, u64>> {
    let symbol = Some(facts.symbol(id)).filter(|it| it.kind == SymbolKind::Variable)?;
    let pairs = pairs_of(facts, facts.expr(symbol.value))
        .map(|(key, value)| Some((facts.string(key)?, digest_expr(facts, value))));
    let all: BTreeMap<_, _> = pairs.collect::<Option<_>>()?;
    let is_constant = |key: &&str| !key.contains(char::is_lowercase);
    let has_words = all.keys().filter(|it| it.contains('_')).count() * 2 > all.len();
    (has_words && all.keys().all(is_constant)).then_some(all)
}
