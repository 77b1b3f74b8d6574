//! Just enough of Python's tokenizer to tell code from strings and comments.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    /// With its prefix, and with the code in it if it is an f-string.
    String,
    Comment,
    /// One character of punctuation, or a newline.
    Mark(u8),
}

impl TokenKind {
    pub fn nesting_change(self) -> isize {
        match self {
            Self::Mark(b'(' | b'[' | b'{') => 1,
            Self::Mark(b')' | b']' | b'}') => -1,
            _ => 0,
        }
    }
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            match bytes.get(at..)? {
                [b' ' | b'\t' | b'\x0c', ..] => at += 1,
                [b'\\', b'\n', ..] => at += 2,
                [] => return None,
                _ => break,
            }
        }
        let token = token_at(bytes, at, 0);
        at = token.range.end;
        Some(token)
    })
}

/// The longest run of whole top-level statements that has at most `most` tokens.
pub fn statements_within(text: &str, most: usize) -> &str {
    if text.len() <= most {
        return text;
    }
    let (mut count, mut brackets, mut end) = (0, 0_usize, 0);
    for Token { kind, range } in tokens(text) {
        let is_first = range.start == 0 || text.as_bytes()[range.start - 1] == b'\n';
        if is_first && brackets == 0 && kind == TokenKind::Word {
            end = range.start;
        }
        brackets = brackets.saturating_add_signed(kind.nesting_change());
        // To the grammar, an escape or a field in a string is a token too.
        count += 1 + memchr::memchr2_iter(b'\\', b'{', &text.as_bytes()[range]).count();
        if count > most {
            return &text[..end];
        }
    }
    text
}

/// CPython allows 150 f-strings inside each other.
const MAX_NESTING: usize = 150;

fn token_at(bytes: &[u8], start: usize, nesting: usize) -> Token {
    let until = |stop: fn(u8) -> bool| {
        bytes[start..].iter().position(|byte| stop(*byte)).map_or(bytes.len(), |len| start + len)
    };
    let word_end = until(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b'_');
    let word = &bytes[start..word_end];
    let is_prefix = word.len() <= 2 && word.iter().all(|byte| b"rbuftRBUFT".contains(byte));
    let (kind, end) = match bytes.get(word_end) {
        Some(b'"' | b'\'') if is_prefix => {
            let holds_code = word.iter().any(|byte| b"ftFT".contains(byte));
            let nesting = (holds_code && nesting < MAX_NESTING).then_some(nesting + 1);
            (TokenKind::String, string_end(bytes, word_end, nesting))
        }
        _ if !word.is_empty() => (TokenKind::Word, word_end),
        Some(b'#') => (TokenKind::Comment, until(|byte| byte == b'\n')),
        _ => (TokenKind::Mark(bytes[start]), start + 1),
    };
    Token { kind, range: start..end }
}

/// `nesting` is given for a string whose braces hold code.
fn string_end(bytes: &[u8], start: usize, nesting: Option<usize>) -> usize {
    let triple = bytes[start..].starts_with(&[bytes[start]; 3]);
    let quote = &bytes[start..start + if triple { 3 } else { 1 }];
    let mut at = start + quote.len();
    while at < bytes.len() {
        at = match (&bytes[at..], nesting) {
            (rest, _) if rest.starts_with(quote) => return at + quote.len(),
            ([b'\n', ..], _) if !triple => return at,
            ([b'\\', b'{', ..], Some(_)) => at + 1,
            ([b'\\', ..], _) | ([b'{', b'{', ..], Some(_)) => at + 2,
            ([b'{', ..], Some(nesting)) => code_end(bytes, at + 1, nesting),
            _ => at + 1,
        };
    }
    bytes.len()
}

/// Where the expression in a replacement field ends: at its format or its closing brace.
fn code_end(bytes: &[u8], mut at: usize, nesting: usize) -> usize {
    let mut brackets = 0_usize;
    while at < bytes.len() {
        match bytes[at] {
            b'}' | b':' if brackets == 0 => break,
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        at = token_at(bytes, at, nesting).range.end;
    }
    at
}
