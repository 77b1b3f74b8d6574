//! Bytes to text, as CPython decodes a source file.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::Problem;

pub struct Source<'a> {
    /// Without a byte-order mark, and with `\n` for every line ending.
    pub text: Cow<'a, str>,
    pub problem: Option<Problem>,
}

pub fn decode(bytes: &[u8]) -> Source<'_> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (declared(bytes), 0));
    let (mut text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    let problem = malformed.then(|| Problem {
        line: text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() as u32 + 1,
        reason: format!("is not valid {}", encoding.name()),
    });
    Source { text, problem }
}

/// The encoding that a PEP 263 comment on the first two lines names, or else UTF-8.
fn declared(bytes: &[u8]) -> &'static Encoding {
    let comments = bytes
        .splitn(3, |byte| *byte == b'\n')
        .take(2)
        .map(<[u8]>::trim_ascii_start)
        .take_while(|line| line.is_empty() || line.starts_with(b"#"));
    let label = comments.map(String::from_utf8_lossy).find_map(|line| {
        let (_, rest) = line.split_once("coding:").or_else(|| line.split_once("coding="))?;
        let is_label = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
        Some(rest.trim_start().chars().take_while(is_label).collect::<String>().to_lowercase())
    });
    match label {
        Some(label) if !label.starts_with("utf") => {
            let spellings = [label.replace('_', "-"), label.replace(['_', '-'], ""), label];
            let known = spellings.iter().find_map(|label| Encoding::for_label(label.as_bytes()));
            // Python's other codecs extend ASCII too, and names and syntax are what is read.
            known.filter(|encoding| encoding.is_ascii_compatible()).unwrap_or(WINDOWS_1252)
        }
        _ => UTF_8,
    }
}
