//! Finding the settings, and explaining what is wrong with them.

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::Settings;
use crate::error::{Failure, Result};
use crate::path::RepoPath;
use crate::text::{Lines, decode};

const OWN_FILE: &str = "caveat.toml";
const PROJECT_FILE: &str = "pyproject.toml";

pub fn load(read: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Settings> {
    if let Some(bytes) = read(OWN_FILE) {
        let text = decode(&bytes);
        let table = DeTable::parse(&text).map_err(|error| explain(OWN_FILE, &text, &error))?;
        let table = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        return from_table(OWN_FILE, &text, table);
    }
    let Some(bytes) = read(PROJECT_FILE) else { return Ok(Settings::default()) };
    let text = decode(&bytes);
    if !text.contains("caveat") {
        return Ok(Settings::default());
    }
    let (document, errors) = DeTable::parse_recoverable(&text);
    let table = document.get_ref().get("tool").and_then(|tool| tool.get_ref().get("caveat"));
    let has_header =
        || text.lines().any(|line| line.trim_start_matches([' ', '[']).starts_with("tool.caveat"));
    match (table, errors.first()) {
        (Some(table), None) => from_table(PROJECT_FILE, &text, table.clone()),
        (_, Some(error)) if table.is_some() || has_header() => {
            Err(explain(PROJECT_FILE, &text, error))
        }
        // A broken file that holds no settings becomes a gap when the project is read.
        _ => Ok(Settings::default()),
    }
}

fn from_table(file: &str, text: &str, table: Spanned<DeValue>) -> Result<Settings> {
    // A comment may be in any encoding, but a value that lost a character would match nothing.
    if let Some(at) = damaged_value(&table) {
        let line = Lines::of(text).at(at);
        return Err(Failure::input(format!("{file}:{line}: this is not UTF-8"))
            .hint("save the file as UTF-8"));
    }
    let links = table.get_ref().get("documents").and_then(|links| links.get_ref().as_array());
    let lines = Lines::of(text);
    let link_lines: Vec<u32> =
        links.into_iter().flatten().map(|link| lines.at(link.span().start)).collect();
    let mut settings = Settings::deserialize(ValueDeserializer::from(table))
        .map_err(|error| explain(file, text, &error))?;
    settings.documents.iter_mut().zip(link_lines).for_each(|(link, line)| link.line = line);
    settings.file = RepoPath::new(file);
    Ok(settings)
}

fn damaged_value(value: &Spanned<DeValue>) -> Option<usize> {
    match value.get_ref() {
        DeValue::String(text) => {
            text.contains(char::REPLACEMENT_CHARACTER).then(|| value.span().start)
        }
        DeValue::Array(items) => items.iter().find_map(damaged_value),
        DeValue::Table(table) => table.values().find_map(damaged_value),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => {
            None
        }
    }
}

fn explain(file: &str, text: &str, error: &toml::de::Error) -> Failure {
    let line = Lines::of(text).at(error.span().map_or(0, |span| span.start));
    let failure = |cause: &str| Failure::input(format!("{file}:{line}: {cause}"));
    let message = error.message().trim();
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")]
        .into_iter()
        .find_map(|(start, what)| Some((message.strip_prefix(start)?.split_once("`, ")?, what)));
    let Some(((given, expected), what)) = unknown else {
        let plain = message
            .replace("a sequence", "a list")
            .replace("missing field", "missing key")
            .replace("invalid type: map", "invalid type: table");
        let plain = match plain.rsplit_once("expected ") {
            Some((start, "u32" | "u64" | "usize")) => format!("{start}expected a whole number"),
            Some((start, kind)) if kind.starts_with("struct ") => {
                format!("{start}expected a table")
            }
            _ => plain,
        };
        return failure(&plain)
            .hint("correct that line; caveat's docs/reference/settings.md describes every key");
    };
    let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let hint = match nearest(given, &known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if given == "tool" && file == OWN_FILE => {
            format!("in {OWN_FILE}, write the keys without a `[tool.caveat]` header")
        }
        None => format!("the {what}s here are {}", known.join(", ")),
    };
    failure(&format!("unknown {what} `{given}`")).hint(hint)
}

fn nearest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let given = given.to_lowercase().replace('_', "-");
    let scored =
        known.iter().map(|name| (strsim::normalized_damerau_levenshtein(&given, name), *name));
    scored
        .filter(|(score, _)| *score > 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
