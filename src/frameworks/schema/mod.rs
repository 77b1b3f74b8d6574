//! What models say is stored, and what migrations have made, in terms that fit any framework.

mod replay;

use std::collections::BTreeMap;

pub use replay::Migrated;

use super::ExprRef;
use crate::semantic::{FileId, Sym};
use crate::text::is_among;

/// One chain of migrations, and the models that it serves.
pub struct Schema {
    /// Where the migrations are. It tells a schema from the others, on both sides of a change.
    pub folder: String,
    pub migrations: Vec<Migration>,
    /// Only those that surely need migrations.
    pub tables: Vec<Table>,
    /// The command that writes a migration.
    pub make: String,
    /// The command that joins two newest migrations.
    pub merge: &'static str,
}

pub struct Table {
    /// As migrations call it.
    pub name: String,
    pub model: Sym,
    pub parts: Vec<(TablePart, Sym)>,
    /// What may give it more parts, such as a base class from another distribution.
    pub unread: Vec<String>,
}

/// A column, an index, a constraint, or the table's own options.
#[derive(Clone, Debug)]
pub struct TablePart {
    pub name: String,
    /// What is stored about it, such as `null`.
    pub aspects: Aspects,
    /// If not, it is compared when both sides have it, and no finding says that one lacks it.
    pub is_sure: bool,
    pub is_column: bool,
    /// It may have aspects that it does not spell out, as with `**options`.
    pub is_open: bool,
}

/// `None` stands for a value that cannot be read.
pub type Aspects = BTreeMap<String, Option<String>>;

/// The value of an aspect that is not given.
pub const UNSET: &str = "None";

/// In [`Step::Set`], every part of the table.
pub const EVERY_PART: &str = "*";

pub struct Migration {
    pub file: FileId,
    pub id: String,
    /// Where it says what it follows.
    pub line: u32,
    /// Absent if that cannot be read.
    pub follows: Option<Vec<String>>,
    /// Some of what it follows is computed, so `follows` rests on the numbers of the files.
    pub is_order_guessed: bool,
    /// It stands for these, which may be gone.
    pub replaces: Vec<String>,
    /// It starts a branch that is meant to have a newest migration of its own.
    pub starts_branch: bool,
    pub steps: Vec<Step>,
}

/// What a migration does. The first string is the table.
pub enum Step {
    Create(String),
    Drop(String),
    Rename(String, String),
    /// Adds the part, or replaces it.
    Put(String, TablePart),
    /// Gives one aspect of a part a value, or one that cannot be read.
    Set(String, String, &'static str, Option<String>),
    Remove(String, String),
    RenamePart(String, String, String),
    /// SQL, which bears only on what it spells out.
    Sql,
    /// The steps around it tell the framework of a change, and may not make it in the database.
    StateOnly,
    Unknown,
}

/// Each keyword of `call` with its value, less those in `not_stored`.
pub fn declared(call: ExprRef<'_, '_>, not_stored: &str) -> Aspects {
    let keywords = call.arguments().iter().map(|it| (call.facts().name(it.keyword), it.value));
    let stored = keywords.filter(|(name, _)| !name.is_empty() && !is_among(not_stored, name));
    stored.map(|(name, value)| (name.to_owned(), call.at(value).spelled())).collect()
}

impl TablePart {
    pub fn new(name: impl Into<String>, aspects: Aspects) -> Self {
        Self { name: name.into(), aspects, is_sure: true, is_column: false, is_open: false }
    }

    /// It is there, and nothing more is known of it.
    pub fn bare(name: impl Into<String>) -> Self {
        Self { is_open: true, ..Self::new(name, Aspects::new()) }
    }

    pub fn possible(name: impl Into<String>) -> Self {
        Self { is_sure: false, ..Self::bare(name) }
    }

    pub fn into_column(self) -> Self {
        Self { is_column: true, ..self }
    }

    /// Absent if it is not known.
    pub fn aspect(&self, name: &str) -> Option<&str> {
        self.aspects.get(name).map_or((!self.is_open).then_some(UNSET), Option::as_deref)
    }

    pub fn set(&mut self, aspect: &str, value: Option<&str>) {
        self.aspects.insert(aspect.to_owned(), value.map(str::to_owned));
    }

    /// Absent if it is not known, or if the field has no column in its model's table.
    pub fn allows_null(&self) -> Option<bool> {
        let has_column = !matches!(self.aspect("type"), Some("ManyToManyField" | "GeneratedField"));
        let stated = ["null", "nullable"].iter().find_map(|it| self.aspects.get(*it)?.as_deref());
        stated.filter(|_| has_column).map(|it| it == "True")
    }

    /// Whether a row cannot be inserted without a value for it.
    pub fn is_required(&self) -> bool {
        self.allows_null() == Some(false)
            && self.aspect("primary_key") != Some("True")
            && ["db_default", "server_default"].iter().all(|it| self.aspect(it) == Some(UNSET))
    }
}

impl Step {
    /// Whether it works on that aspect of that part of that table, or with no `part` on the table.
    pub fn touches(&self, table: &str, part: Option<&str>, aspect: Option<&str>) -> bool {
        // A naming convention makes `ck_boats_named` of `named`.
        let is_named = |name: &str, part| {
            name.strip_suffix(part).is_some_and(|start| start.is_empty() || start.starts_with("ck"))
        };
        let is_part = |on: &str, name| on == table && part.is_some_and(|it| is_named(name, it));
        match self {
            Self::Create(on) | Self::Drop(on) => on == table && part.is_none(),
            Self::Rename(old, new) => (old == table || new == table) && part.is_none(),
            Self::Set(on, name, own, _) if name == EVERY_PART => on == table && aspect == Some(own),
            Self::Put(on, TablePart { name, .. })
            | Self::Set(on, name, ..)
            | Self::Remove(on, name) => is_part(on, name),
            Self::RenamePart(on, old, new) => is_part(on, old) || is_part(on, new),
            Self::Sql | Self::StateOnly => false,
            Self::Unknown => true,
        }
    }
}
