//! Tables of settings that a class serves by `__getattr__`.

use rustc_hash::FxHashMap;

use crate::python::{Expr, ExprId, Symbol, SymbolId, SymbolKind};
use crate::semantic::{FileId, Graph};

/// The strings in tables such as `DEFAULTS = {"PARSER": "shop.parsers.Json"}`, each with its key,
/// if the file also has a class whose `__getattr__` can serve them.
pub fn keys<'a>(graph: &Graph<'a>, file: FileId) -> FxHashMap<(SymbolId, ExprId), &'a str> {
    let facts = graph.facts(file);
    let mut keys: FxHashMap<(SymbolId, ExprId), Option<&str>> = FxHashMap::default();
    let serves =
        |symbol: &&Symbol| symbol.kind == SymbolKind::Function && symbol.parent != SymbolId::MODULE;
    let has_server =
        facts.symbols.iter().filter(serves).any(|symbol| facts.name(symbol.name) == "__getattr__");
    for table in facts.symbol_ids().filter(|_| has_server) {
        let Expr::Dict(pairs) = facts.expr(facts.symbol(table).value) else { continue };
        for pair in facts.items(pairs).chunks(2) {
            let key = facts.string(pair[0].value).filter(|key| is_setting(key));
            let values = match facts.expr(pair[1].value) {
                Expr::Sequence(items) => facts.items(items),
                _ => &pair[1..],
            };
            // A string under two keys is left to count always.
            for string in values {
                keys.entry((table, string.value)).and_modify(|key| *key = None).or_insert(key);
            }
        }
    }
    keys.into_iter().filter_map(|(string, key)| Some((string, key?))).collect()
}

fn is_setting(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}
