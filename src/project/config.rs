//! Reading a project file.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use super::node::{ConfigNode, ConfigValue};
use crate::path::RepoPath;
use crate::text::{Lines, decode};

/// Why a file could not be parsed.
#[derive(Debug)]
pub struct Malformed {
    pub line: u32,
    pub cause: String,
    /// What could be made of the rest.
    pub recovered: ConfigNode,
}

/// Reads a project file in the syntax that its name implies.
pub fn parse(path: &RepoPath, bytes: &[u8]) -> Result<ConfigNode, Malformed> {
    let text = decode(bytes);
    match path.extension() {
        Some("py") => Ok(super::setup_script::arguments(bytes)),
        Some("ini" | "cfg") => parse_ini(&text),
        _ => parse_toml(&text),
    }
}

fn parse_toml(text: &str) -> Result<ConfigNode, Malformed> {
    let lines = Lines::of(text);
    let (table, errors) = DeTable::parse_recoverable(text);
    let node = ConfigNode { line: 1, value: from_toml_table(table.get_ref(), text, &lines) };
    let Some(error) = errors.first() else { return Ok(node) };
    let line =
        lines.at(error.span().map_or(0, |span| span.start.min(text.len().saturating_sub(1))));
    Err(Malformed { line, cause: error.message().to_owned(), recovered: node })
}

fn from_toml_table(table: &DeTable, text: &str, lines: &Lines) -> ConfigValue {
    let entries =
        table.iter().map(|(key, value)| (key.get_ref().to_string(), from_toml(value, text, lines)));
    ConfigValue::Table(entries.collect())
}

/// The parser bounds the depth.
fn from_toml(value: &Spanned<DeValue>, text: &str, lines: &Lines) -> ConfigNode {
    let written = text.get(value.span()).unwrap_or_default();
    // TOML drops the line break that follows an opening `"""`.
    let skipped = written.starts_with("\"\"\"\n") || written.starts_with("'''\n");
    let line = lines.at(value.span().start) + u32::from(skipped);
    let value = match value.get_ref() {
        DeValue::String(string) => ConfigValue::Text(string.to_string()),
        DeValue::Array(items) => {
            ConfigValue::List(items.iter().map(|item| from_toml(item, text, lines)).collect())
        }
        DeValue::Table(table) => from_toml_table(table, text, lines),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => {
            ConfigValue::Text(written.to_owned())
        }
    };
    ConfigNode { line, value }
}

/// Sections of `key = value`, where an indented line continues the value.
fn parse_ini(text: &str) -> Result<ConfigNode, Malformed> {
    type Keys<'a> = Vec<(&'a str, ConfigNode)>;
    let mut sections: Vec<(&str, u32, Keys)> = Vec::new();
    let mut stray = None;
    let mut key_indent = 0;
    for (line, whole) in (1..).zip(text.lines()) {
        let content = whole.trim();
        let content = if content.starts_with(['#', ';']) { "" } else { content };
        let indent = whole.len() - whole.trim_start().len();
        let open = sections.last_mut().and_then(|(.., keys)| keys.last_mut());
        if let Some((_, ConfigNode { value: ConfigValue::Text(value), .. })) = open
            && (content.is_empty() || indent > key_indent)
        {
            // Blank lines stay, so that every line of the value keeps its number.
            value.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|it| it.split_once(']'))
        {
            sections.push((name.trim(), line, Vec::new()));
        } else if let (Some((key, value)), Some((.., keys))) =
            (content.split_once(['=', ':']), sections.last_mut())
        {
            key_indent = indent;
            keys.push((key.trim(), ConfigNode::text(line, value.trim())));
        } else if !content.is_empty() {
            stray.get_or_insert(line);
        }
    }
    let table = |line, entries: Vec<(&str, ConfigNode)>| {
        let entries = entries.into_iter().map(|(key, node)| (key.to_owned(), node));
        ConfigNode { line, value: ConfigValue::Table(entries.collect()) }
    };
    let node = table(
        1,
        sections.into_iter().map(|(name, line, keys)| (name, table(line, keys))).collect(),
    );
    match stray {
        None => Ok(node),
        Some(line) => Err(Malformed {
            line,
            cause: "expected a section or a key".to_owned(),
            recovered: node,
        }),
    }
}
