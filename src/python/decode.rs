//! Bytes to text, as CPython decodes a source file.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::{Problem, lex, notebook};
use crate::text::Lines;

pub struct Decoded<'a> {
    /// Without a byte-order mark, and with `\n` for every line ending.
    pub text: Cow<'a, str>,
    /// The encoding, if some bytes are not valid in it.
    pub malformed: Option<&'static str>,
}

/// Gives the text that was meant, even where CPython would refuse the file. Of a notebook, its code.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let declared = || match label(bytes) {
        Some(label) if !label.starts_with("utf") => known(&label).unwrap_or(WINDOWS_1252),
        _ => UTF_8,
    };
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (declared(), 0));
    let (mut text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if let Some(code) = text.starts_with('{').then(|| notebook::code(&text)).flatten() {
        text = code.into();
    }
    Decoded { text, malformed: malformed.then(|| encoding.name()) }
}

impl Decoded<'_> {
    pub fn problem(&self) -> Option<Problem> {
        Some(self.problem_at(|c| c == '\u{fffd}', format!("is not valid {}", self.malformed?)))
    }

    /// Why CPython would not get as far as parsing `bytes`, which this was decoded from.
    pub fn refusal(&self, bytes: &[u8]) -> Option<Problem> {
        let mark = Encoding::for_bom(bytes);
        let label = label(&bytes[mark.map_or(0, |(_, length)| length)..]);
        let is_wide = mark.is_some_and(|(encoding, _)| encoding != UTF_8)
            || matches!(bytes, [1..=127, 0, _, 0, ..] | [0, 1..=127, 0, ..]);
        let reason = match (mark, label.as_deref()) {
            _ if is_wide => "is saved as UTF-16".to_owned(),
            _ if self.text.contains('\0') => {
                return Some(self.problem_at(|c| c == '\0', "holds a NUL byte".to_owned()));
            }
            (Some(_), Some(label)) if label != "utf-8" && !label.starts_with("utf-8-") => {
                format!("has UTF-8's byte-order mark, but declares the encoding `{label}`")
            }
            (_, Some("ascii" | "us-ascii")) if !self.text.is_ascii() => {
                return Some(self.problem_at(|c| !c.is_ascii(), "is not valid ASCII".to_owned()));
            }
            (_, Some(label)) if !is_source_codec(label) => {
                format!("declares the encoding `{label}`, which Python cannot read source in")
            }
            _ => return self.problem().filter(|_| !self.is_malformed_in_comments_only()),
        };
        Some(Problem { line: 1, reason })
    }

    /// CPython does not decode the comments of a file in UTF-8.
    fn is_malformed_in_comments_only(&self) -> bool {
        let mut code = lex::tokens(&self.text).filter(|it| it.kind != lex::TokenKind::Comment);
        self.malformed == Some(UTF_8.name())
            && code.all(|it| !self.text[it.range].contains('\u{fffd}'))
    }

    fn problem_at(&self, is_culprit: impl Fn(char) -> bool, reason: String) -> Problem {
        let offset = self.text.find(is_culprit).unwrap_or_default();
        Problem { line: Lines::of(&self.text).at(offset), reason }
    }
}

/// The encoding that a PEP 263 comment on the first two lines names, spelled with hyphens.
fn label(bytes: &[u8]) -> Option<String> {
    let comments = bytes
        .splitn(3, |byte| *byte == b'\n')
        .take(2)
        .map(<[u8]>::trim_ascii_start)
        .take_while(|line| line.is_empty() || line.starts_with(b"#"));
    comments.map(String::from_utf8_lossy).find_map(|line| {
        let (_, rest) = line.split_once("coding:").or_else(|| line.split_once("coding="))?;
        let is_label = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
        let label: String = rest.trim_start().chars().take_while(is_label).collect();
        (!label.is_empty()).then(|| label.to_lowercase().replace('_', "-"))
    })
}

fn known(label: &str) -> Option<&'static Encoding> {
    let spellings = [label.to_owned(), label.replace('-', ""), label.replace('-', "_")];
    let known = spellings.iter().find_map(|label| Encoding::for_label(label.as_bytes()));
    known.filter(|encoding| encoding.is_ascii_compatible())
}

/// Python has more codecs than the web. They extend ASCII too, and names and syntax are what is
/// read, so it is enough to know their families.
fn is_source_codec(label: &str) -> bool {
    const FAMILIES: &str = "utf-8- utf-7 cp ibm iso latin mac euc koi8 shift s-jis ms gb big5 hz \
        johab ptcp tis kz hp- u8 uhc ujis raw-unicode-escape unicode-escape";
    label == "utf"
        || known(label).is_some()
        || FAMILIES.split(' ').any(|family| label.starts_with(family))
}
