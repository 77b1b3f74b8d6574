//! What a change touches besides code, and how much review that suggests.

use super::Location;
use crate::path::RepoPath;

record! {
    #[derive(Default)]
    pub struct Review {
        pub tier: Tier,
        pub surfaces: Vec<Surface>,
        /// Questions that only a person can answer.
        pub questions: Vec<Question>,
        pub dependencies: Vec<DependencyChange>,
        /// Incident and "do not change" comments next to changed lines.
        pub cautions: Vec<Location>,
        /// The values that tests expected at the base, and expect now.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub expectations: Vec<EditedExpectation>,
        /// What users of the project can call that leads to the change, nearest first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub entry_points: Vec<EntryPoint>,
        /// Unchanged code outside the tests that the change bears on directly.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub users: Vec<User>,
        /// The removed names whose uses were searched for, less those that a finding speaks of.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub removed: Vec<RemovedName>,
    }
}

record! {
    pub struct EntryPoint {
        /// `public`, `route`, `command` or `task`.
        pub kind: String,
        /// `shop.parse_date`, or `POST /api/v1/refunds`.
        pub name: String,
        /// The nearest changed symbol.
        pub reaches: String,
        /// The line in it that leads there.
        pub at: Location,
    }
}

record! {
    pub struct User {
        /// A function, a class or a variable, or `<module>`.
        pub name: String,
        pub how: Usage,
        /// The changed symbol, or the key of a changed setting.
        pub of: String,
        /// The one that its call leaves out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub parameter: Option<String>,
        pub at: Location,
    }
}

vocabulary! {
    pub enum Usage {
        /// Its call leaves out a parameter whose default changed.
        TakesNewDefault,
        /// Its call leaves out a new parameter, which edited code passes.
        OmitsNewParameter,
        /// It overrides an edited method, and does not call it.
        Overrides,
        /// It spells the key of a setting whose default changed.
        Names,
        Uses,
    }
}

record! {
    pub struct RemovedName {
        pub name: String,
        pub at: Location,
        /// Code or a template that asks some object for it, though nothing defines it any more.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub still_named_at: Option<Location>,
    }
}

record! {
    pub struct EditedExpectation {
        /// With its classes: `TestFees.test_late`.
        pub test: String,
        /// As the test writes it, cut to the part that differs.
        pub before: String,
        pub after: String,
        pub at: Location,
    }
}

record! {
    /// 0: no behaviour changed. 1: local behaviour. 2: an interface or wide reach. 3: high stakes.
    #[derive(Default)]
    pub struct Tier {
        pub suggested: u8,
        /// From `--tier`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub declared: Option<u8>,
        /// Highest first.
        pub drivers: Vec<Driver>,
    }
}

impl Tier {
    pub fn in_force(&self) -> u8 {
        self.declared.unwrap_or(self.suggested)
    }
}

record! {
    pub struct Driver {
        pub tier: u8,
        /// A few words: "public API changed".
        pub says: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub at: Option<Location>,
    }
}

record! {
    pub struct Surface {
        /// A built-in name, such as `http-routes`, or one from the settings.
        pub name: String,
        pub contact: Contact,
        /// Inferred from words in a name, not from structure.
        pub guess: bool,
        /// It suggests tier 3, or is one of the project's own surfaces.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub notable: bool,
        /// "route `refund` (POST /refunds)".
        pub says: String,
        pub at: Location,
    }
}

vocabulary! {
    pub enum Contact {
        /// The change edits it.
        Changed,
        /// It uses what the change edits.
        Reached,
    }
}

record! {
    pub struct Question {
        pub asks: String,
        /// From CODEOWNERS.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub owners: Vec<String>,
        pub at: Location,
    }
}

record! {
    pub struct DependencyChange {
        pub package: String,
        /// Absent when it was added.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub old: Option<String>,
        /// Absent when it was removed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub new: Option<String>,
        pub group: DependencyGroup,
        pub at: Location,
        pub importers: Vec<RepoPath>,
    }
}

vocabulary! {
    pub enum DependencyGroup {
        Runtime,
        Development,
        /// The file does not say.
        Unknown,
    }
}
