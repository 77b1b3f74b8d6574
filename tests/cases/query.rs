//! Picks lists and fields out of a packet.

use serde_json::Value;

/// The values at a path such as `changes.0.symbols` or `findings[rule=new-cycle].chain`. A list
/// stands for its items.
pub fn select<'v>(root: &'v Value, path: &str) -> Vec<&'v Value> {
    let mut values = vec![root];
    let mut in_filter = false;
    let ends_step = |c: char| {
        in_filter = c == '[' || (in_filter && c != ']');
        c == '.' && !in_filter
    };
    for step in path.split(ends_step) {
        if let Ok(index) = step.parse::<usize>() {
            values = values.get(index).copied().into_iter().collect();
            continue;
        }
        let (name, filter) = step.trim_end_matches(']').split_once('[').unwrap_or((step, ""));
        let items =
            |value: &'v Value| value.as_array().map_or(vec![value], |all| all.iter().collect());
        values = values.into_iter().filter_map(|value| value.get(name)).flat_map(items).collect();
        if let Some((field, wanted)) = filter.split_once('=') {
            values.retain(|value| row(value, field) == wanted);
        }
    }
    values
}

/// Those of the fields that the item has, joined by spaces.
pub fn row(item: &Value, fields: &str) -> String {
    let field = |name: &str| item.pointer(&format!("/{}", name.replace('.', "/")));
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    fields.split_whitespace().filter_map(field).map(shown).collect::<Vec<_>>().join(" ")
}
