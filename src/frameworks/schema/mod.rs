//! What models say is stored, and what migrations have made, in terms that fit any framework.

mod replay;

use std::collections::BTreeMap;

pub use replay::Migrated;

use crate::semantic::{FileId, Sym};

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
    /// What is stored about it, such as `null`. One that cannot be read is absent.
    pub aspects: Aspects,
    /// If not, it is compared when both sides have it, and no finding says that one lacks it.
    pub is_sure: bool,
}

pub type Aspects = BTreeMap<&'static str, String>;

pub struct Migration {
    pub file: FileId,
    pub id: String,
    /// Where it says what it follows.
    pub line: u32,
    /// Absent if that cannot be read.
    pub follows: Option<Vec<String>>,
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
    Unknown,
}

impl TablePart {
    pub fn new(name: impl Into<String>, aspects: Aspects) -> Self {
        Self { name: name.into(), aspects, is_sure: true }
    }

    /// It is there, and nothing more is known of it.
    pub fn bare(name: impl Into<String>) -> Self {
        Self::new(name, Aspects::new())
    }

    pub fn possible(name: impl Into<String>) -> Self {
        Self { is_sure: false, ..Self::bare(name) }
    }
}

impl Step {
    /// Whether it works on that part of that table, or with no `part` on the table itself.
    pub fn touches(&self, table: &str, part: Option<&str>) -> bool {
        let is_part = |on: &str, name: &str| on == table && part == Some(name);
        match self {
            Self::Create(on) | Self::Drop(on) => on == table && part.is_none(),
            Self::Rename(old, new) => (old == table || new == table) && part.is_none(),
            Self::Put(on, TablePart { name, .. })
            | Self::Set(on, name, ..)
            | Self::Remove(on, name) => is_part(on, name),
            Self::RenamePart(on, old, new) => is_part(on, old) || is_part(on, new),
            Self::Sql => false,
            Self::Unknown => true,
        }
    }
}
