//! One tree of values with their lines, whether the file is TOML, INI or a literal `setup.py`.

use std::collections::BTreeMap;

use crate::command_line;

#[derive(Clone, Debug, Default)]
pub struct ConfigNode {
    pub line: u32,
    pub value: ConfigValue,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConfigValue {
    #[default]
    Absent,
    /// A string, or any other scalar as it was written.
    Text(String),
    List(Vec<ConfigNode>),
    Table(BTreeMap<String, ConfigNode>),
}

static ABSENT: ConfigNode = ConfigNode { line: 0, value: ConfigValue::Absent };

impl ConfigNode {
    pub fn text(line: u32, text: impl Into<String>) -> Self {
        Self { line, value: ConfigValue::Text(text.into()) }
    }

    /// Makes this a table, if it is none, and sets one of its keys.
    pub fn insert(&mut self, key: &str, node: Self) {
        match &mut self.value {
            ConfigValue::Table(table) => drop(table.insert(key.to_owned(), node)),
            other => *other = ConfigValue::Table([(key.to_owned(), node)].into()),
        }
    }

    pub fn exists(&self) -> bool {
        !matches!(self.value, ConfigValue::Absent)
    }

    /// The value under `key`, which is absent if there is none.
    pub fn get(&self, key: &str) -> &Self {
        match &self.value {
            ConfigValue::Table(table) => table.get(key).unwrap_or(&ABSENT),
            ConfigValue::Absent | ConfigValue::Text(_) | ConfigValue::List(_) => &ABSENT,
        }
    }

    /// The value under a dotted chain of keys.
    pub fn at(&self, keys: &str) -> &Self {
        keys.split('.').fold(self, Self::get)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            ConfigValue::Text(text) => Some(text),
            ConfigValue::Absent | ConfigValue::List(_) | ConfigValue::Table(_) => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let table = if let ConfigValue::Table(table) = &self.value { Some(table) } else { None };
        table.into_iter().flatten().map(|(key, node)| (key.as_str(), node))
    }

    /// The items of a list. Any other value is its own only item.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            ConfigValue::Absent => &[],
            ConfigValue::List(items) => items,
            ConfigValue::Text(_) | ConfigValue::Table(_) => std::slice::from_ref(self),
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
        let split = |(line, text)| command_line::split(text).into_iter().map(move |it| (line, it));
        self.lines().flat_map(split).collect()
    }
}

/// Where a value stands is no part of what it means.
impl PartialEq for ConfigNode {
    fn eq(&self, other: &Self) -> bool {
        match (self.as_str(), other.as_str()) {
            (Some(_), Some(_)) => self.lines().map(|it| it.1).eq(other.lines().map(|it| it.1)),
            _ => self.value == other.value,
        }
    }
}
