//! Reading a text file, however it was saved, and dividing it into lines and words.

use std::borrow::Cow;

/// The text of `bytes`, with every line ended by `\n`. It is UTF-8, unless a byte order mark says
/// UTF-16, and a byte that is not valid becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        None => text,
    }
}

/// Whether [`decode`] loses nothing.
pub fn is_valid(bytes: &[u8]) -> bool {
    let (.., has_errors) = encoding_rs::UTF_8.decode(bytes);
    !has_errors
}

/// The runs of letters, digits and underscores in `text`.
pub fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether `name` is in a list of words that whitespace separates.
pub fn is_among(words: &str, name: &str) -> bool {
    words.split_ascii_whitespace().any(|word| word == name)
}

/// Whether a dotted name is `package`, or lies in it.
pub fn is_within(dotted: &str, package: &str) -> bool {
    dotted.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Turns offsets in a text into line numbers.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    pub fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|end| *end < offset) as u32 + 1
    }
}
