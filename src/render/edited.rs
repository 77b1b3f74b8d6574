//! What a summary says beyond its evidence: a person's edits, or all of it if it has no evidence.

use serde_json::Value;

use super::outline::{OutlineSection, Row};
use crate::packet::Document;

/// The fields of `summary` that differ from the one that caveat makes of `document`'s evidence.
pub fn section(summary: &Value, document: Option<&Document>) -> OutlineSection {
    let ours = document.and_then(|it| serde_json::to_value(&it.verification_packet).ok());
    let title = match ours {
        Some(_) => "Where the packet's summary differs from what this caveat would write",
        None => "The packet's summary, as written (it comes without evidence)",
    };
    OutlineSection::whole(title, fields(summary, &ours.unwrap_or_default()))
}

fn fields(theirs: &Value, ours: &Value) -> Vec<Row> {
    let differing =
        theirs.as_object().into_iter().flatten().filter(|(key, value)| ours[key] != **value);
    differing.map(|(key, value)| row(key, value, &ours[key])).collect()
}

fn row(name: &str, value: &Value, ours: &Value) -> Row {
    match value {
        Value::Object(_) => Row::named(name, "").over(fields(value, ours)),
        Value::Array(items) if items.is_empty() => Row::named(name, "none"),
        Value::Array(items) => {
            Row::named(name, "").over(items.iter().zip(1..).map(|(item, at)| {
                let name = if item.is_object() { format!("{at}.") } else { String::new() };
                row(&name, item, &Value::Null)
            }))
        }
        Value::String(text) => Row::named(name, text),
        Value::Null | Value::Bool(_) | Value::Number(_) => Row::named(name, value),
    }
}
