//! What a trial is asked about the calls of changed functions, and what it tells of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::path::RepoPath;

/// The functions of one file to watch: the line of each `def`, and the number that it goes by.
#[derive(Clone, PartialEq)]
pub struct WatchedFunctions {
    pub path: RepoPath,
    pub lines: Vec<(u32, usize)>,
}

#[derive(Serialize)]
pub struct CallWatch<'a> {
    /// How many calls of one function to note in one test.
    pub most: usize,
    /// For Python's `random`.
    pub seed: usize,
    pub vary: &'a [Seed],
}

/// A call that a test makes, to be made again with other arguments.
#[derive(Clone, Serialize)]
pub struct Seed {
    pub id: usize,
    pub test: String,
    pub function: usize,
    /// Which of the test's calls of that function it is, from 1.
    pub number: usize,
    pub parameters: Vec<String>,
    /// The attributes that it names on either side, without their underscores.
    pub reads: Vec<String>,
    /// As Python source: the literals of the changed lines, and what tests gave each parameter.
    pub literals: Vec<String>,
    pub pool: BTreeMap<String, Vec<String>>,
    /// If given, the labels of the only variations to make, each in a process of its own.
    pub only: Option<Vec<String>>,
}

/// The calls that one test made.
#[derive(Clone, Default, Deserialize)]
pub struct Called {
    pub calls: Vec<Call>,
    /// For each function, how many there were in all.
    pub counts: Vec<(usize, usize)>,
}

#[derive(Clone, Deserialize)]
pub struct Call {
    pub function: usize,
    pub number: usize,
    /// `GET /orders`, if this is a request that ran the function.
    pub route: Option<String>,
    /// A changed function was running when it was made.
    #[serde(default)]
    pub is_inner: bool,
    /// Less those that were left at their defaults.
    pub arguments: Vec<(String, Value)>,
    pub result: Value,
}

#[derive(Clone, Deserialize)]
pub struct Varied {
    pub seed: usize,
    /// The same on both sides. It is empty for the test's own call, made again.
    pub label: String,
    /// Python source.
    pub call: String,
    pub imports: Vec<String>,
    pub result: Value,
}

/// A value as `_caveat/values.py` describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Value {
    pub kind: Kind,
    pub class: String,
    /// An atom's source, a string, an exception's message, or the length of a list that is whole.
    pub text: String,
    /// Under their keys or attributes, if they have any.
    pub parts: Vec<(String, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Atom,
    Text,
    List,
    Set,
    Map,
    Object,
    /// What a function that returns nothing changed in its arguments, each part under its path.
    Effects,
    Raised,
    Hang,
    /// It was too deep, or cannot be read without running it.
    Unknown,
}
