//! One tree of values with their lines, whether the file is TOML, INI or a literal `setup.py`.

use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::path::RepoPath;
use crate::text::{Lines, decode};

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub line: u32,
    pub value: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Absent,
    /// A string, or any other scalar as it was written.
    Text(String),
    List(Vec<Node>),
    Table(BTreeMap<String, Node>),
}

/// Why a file could not be parsed.
#[derive(Debug)]
pub struct Unparsed {
    pub line: u32,
    pub cause: String,
    /// What could be made of the rest.
    pub recovered: Node,
}

static ABSENT: Node = Node { line: 0, value: Value::Absent };

/// Reads a project file in the syntax that its name implies.
pub fn parse(path: &RepoPath, bytes: &[u8]) -> Result<Node, Unparsed> {
    let text = decode(bytes);
    match path.extension() {
        Some("py") => Ok(super::setup_script::arguments(&text)),
        Some("ini" | "cfg") => parse_ini(&text),
        _ => parse_toml(&text),
    }
}

impl Node {
    pub fn text(line: u32, text: impl Into<String>) -> Self {
        Self { line, value: Value::Text(text.into()) }
    }

    /// Makes this a table, if it is none, and sets one of its keys.
    pub fn insert(&mut self, key: &str, node: Self) {
        match &mut self.value {
            Value::Table(table) => drop(table.insert(key.to_owned(), node)),
            other => *other = Value::Table([(key.to_owned(), node)].into()),
        }
    }

    pub fn exists(&self) -> bool {
        !matches!(self.value, Value::Absent)
    }

    /// The value under `key`, which is absent if there is none.
    pub fn get(&self, key: &str) -> &Self {
        match &self.value {
            Value::Table(table) => table.get(key).unwrap_or(&ABSENT),
            Value::Absent | Value::Text(_) | Value::List(_) => &ABSENT,
        }
    }

    /// The value under a dotted chain of keys.
    pub fn at(&self, keys: &str) -> &Self {
        keys.split('.').fold(self, Self::get)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            Value::Absent | Value::List(_) | Value::Table(_) => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let table = if let Value::Table(table) = &self.value { Some(table) } else { None };
        table.into_iter().flatten().map(|(key, node)| (key.as_str(), node))
    }

    /// The items of a list. Any other value is its own only item.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::Absent => &[],
            Value::List(items) => items,
            Value::Text(_) | Value::Table(_) => std::slice::from_ref(self),
        }
    }

    /// The strings of a list or the lines of a string, each with its line.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        let texts = self.items().iter().filter_map(|item| Some((item.line, item.as_str()?)));
        texts
            .flat_map(|(first, text)| (first..).zip(text.lines().map(str::trim)))
            .filter(|(_, text)| !text.is_empty())
    }

    /// The strings of a list, or the words of a string as a shell would split it.
    pub fn words(&self) -> Vec<(u32, String)> {
        if self.as_str().is_none() {
            return self.lines().map(|(line, word)| (line, word.to_owned())).collect();
        }
        let split = |(line, text): (u32, &str)| {
            let plainly = || text.split_whitespace().map(str::to_owned).collect();
            shlex::split(text).unwrap_or_else(plainly).into_iter().map(move |word| (line, word))
        };
        self.lines().flat_map(split).collect()
    }
}

/// Where a value stands is no part of what it means.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (self.as_str(), other.as_str()) {
            (Some(_), Some(_)) => self.lines().map(|it| it.1).eq(other.lines().map(|it| it.1)),
            _ => self.value == other.value,
        }
    }
}

fn parse_toml(text: &str) -> Result<Node, Unparsed> {
    let lines = Lines::of(text);
    let (table, errors) = DeTable::parse_recoverable(text);
    let node = Node { line: 1, value: from_toml_table(table.get_ref(), text, &lines) };
    let Some(error) = errors.first() else { return Ok(node) };
    let line =
        lines.at(error.span().map_or(0, |span| span.start.min(text.len().saturating_sub(1))));
    Err(Unparsed { line, cause: error.message().to_owned(), recovered: node })
}

fn from_toml_table(table: &DeTable, text: &str, lines: &Lines) -> Value {
    let entries =
        table.iter().map(|(key, value)| (key.get_ref().to_string(), from_toml(value, text, lines)));
    Value::Table(entries.collect())
}

/// The parser bounds the depth.
fn from_toml(value: &Spanned<DeValue>, text: &str, lines: &Lines) -> Node {
    let written = text.get(value.span()).unwrap_or_default();
    // TOML drops the line break that follows an opening `"""`.
    let skipped = written.starts_with("\"\"\"\n") || written.starts_with("'''\n");
    let line = lines.at(value.span().start) + u32::from(skipped);
    let value = match value.get_ref() {
        DeValue::String(string) => Value::Text(string.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| from_toml(item, text, lines)).collect())
        }
        DeValue::Table(table) => from_toml_table(table, text, lines),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => {
            Value::Text(written.to_owned())
        }
    };
    Node { line, value }
}

/// Sections of `key = value`, where an indented line continues the value.
fn parse_ini(text: &str) -> Result<Node, Unparsed> {
    type Keys<'a> = Vec<(&'a str, Node)>;
    let mut sections: Vec<(&str, u32, Keys)> = Vec::new();
    let mut stray = None;
    let mut key_indent = 0;
    for (line, whole) in (1..).zip(text.lines()) {
        let content = whole.trim();
        let content = if content.starts_with(['#', ';']) { "" } else { content };
        let indent = whole.len() - whole.trim_start().len();
        let open = sections.last_mut().and_then(|(.., keys)| keys.last_mut());
        if let Some((_, Node { value: Value::Text(value), .. })) = open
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
            keys.push((key.trim(), Node::text(line, value.trim())));
        } else if !content.is_empty() {
            stray.get_or_insert(line);
        }
    }
    let table = |line, entries: Vec<(&str, Node)>| {
        let entries = entries.into_iter().map(|(key, node)| (key.to_owned(), node));
        Node { line, value: Value::Table(entries.collect()) }
    };
    let node = table(
        1,
        sections.into_iter().map(|(name, line, keys)| (name, table(line, keys))).collect(),
    );
    match stray {
        None => Ok(node),
        Some(line) => {
            Err(Unparsed { line, cause: "expected a section or a key".to_owned(), recovered: node })
        }
    }
}
