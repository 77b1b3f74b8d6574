//! A claim's name.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::FOLDER;
use crate::error::{Failure, Result};
use crate::hash::ContentHash;
use crate::path::RepoPath;

/// Letters, then digits. With no vowels, an id spells no word, and YAML takes it for text.
const ALPHABET: &[u8] = b"bcdfghjkmnpqrstvwxz23456789";
const LETTERS: usize = 19;
const LENGTH: usize = 8;

/// Lower-case letters and digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Id(String);

impl Id {
    /// One of 2 × 10¹¹, so that branches need not agree on who takes which.
    pub fn random() -> Result<Self> {
        let number = getrandom::u64()
            .map_err(|error| Failure::input(format!("cannot draw a random id: {error}")))?;
        Ok(Self::spelling(number))
    }

    /// The same wherever it is made from the same `seed`.
    pub fn derived(seed: &str) -> Self {
        let hash = ContentHash::of(seed.as_bytes()).0;
        Self::spelling(u64::from_be_bytes(std::array::from_fn(|at| hash[at])))
    }

    pub fn file(&self) -> RepoPath {
        RepoPath::new(&format!("{FOLDER}/{self}.yaml")).unwrap_or_default()
    }

    fn spelling(mut number: u64) -> Self {
        let digit = |at| {
            let base = if at == 0 { LETTERS } else { ALPHABET.len() } as u64;
            let digit = ALPHABET[(number % base) as usize];
            number /= base;
            char::from(digit)
        };
        Self((0..LENGTH).map(digit).collect())
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        match !text.is_empty() && text.bytes().all(is_allowed) {
            true => Ok(Self(text)),
            false => Err(format!("`{text}` is not an id of lower-case letters and digits")),
        }
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Id {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}
