//! Reading a text file, however it was saved.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The text of `bytes`, with no byte order mark and with every line ended by `\n`.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, mark)), _) => encoding.decode_without_bom_handling(&bytes[mark..]).0,
        (None, [1..=127, 0, _, 0, ..]) => UTF_16LE.decode_without_bom_handling(bytes).0,
        (None, [0, 1..=127, 0, ..]) => UTF_16BE.decode_without_bom_handling(bytes).0,
        (None, _) => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
        },
    };
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        None => text,
    }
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
