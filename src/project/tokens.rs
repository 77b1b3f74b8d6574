//! Python's tokens, for reading literals and short idioms where no syntax tree is at hand.

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// For a string, what stands between its quotes.
    pub text: &'a str,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name, a keyword or a number.
    Word,
    String,
    /// One character of punctuation.
    Mark,
    Comment,
}

impl Token<'_> {
    /// Whether this is the given word or mark.
    pub fn is(&self, text: &str) -> bool {
        self.text == text && matches!(self.kind, TokenKind::Word | TokenKind::Mark)
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match (self.kind, self.text) {
            (TokenKind::Mark, "(" | "[" | "{") => 1,
            (TokenKind::Mark, ")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

/// The tokens of `text` without its comments.
pub fn code(text: &str) -> Vec<Token<'_>> {
    all(text).filter(|token| token.kind != TokenKind::Comment).collect()
}

pub fn all(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut rest, mut next_line) = (text, 1);
    std::iter::from_fn(move || {
        let start = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\\');
        let line = next_line + line_breaks(&rest[..rest.len() - start.len()]);
        let first = start.chars().next()?;
        let word = start.find(|c: char| c != '_' && !c.is_alphanumeric()).unwrap_or(start.len());
        let is_prefix = word <= 2 && start[..word].chars().all(|c| "rbfutRBFUT".contains(c));
        let (kind, text, after) = if is_prefix && start[word..].starts_with(['"', '\'']) {
            let (text, after) = split_string(&start[word..]);
            (TokenKind::String, text, after)
        } else {
            let (kind, end) = match first {
                '#' => (TokenKind::Comment, start.find('\n').unwrap_or(start.len())),
                _ if word > 0 => (TokenKind::Word, word),
                _ => (TokenKind::Mark, first.len_utf8()),
            };
            (kind, &start[..end], &start[end..])
        };
        rest = after;
        next_line = line + if kind == TokenKind::String { line_breaks(text) } else { 0 };
        Some(Token { kind, text, line })
    })
}

/// The comma-separated parts between the bracket that starts `tokens` and its partner.
pub fn bracketed<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        depth += token.nesting();
        if depth <= 0 || (depth == 1 && token.is(",")) {
            parts.extend(tokens.get(start..at).filter(|part| !part.is_empty()));
            start = at + 1;
        }
        if depth <= 0 {
            break;
        }
    }
    parts
}

/// The name and the value of a keyword argument.
pub fn keyword<'t, 'a>(argument: &'t [Token<'a>]) -> Option<(&'a str, &'t [Token<'a>])> {
    match argument {
        [name, equals, value @ ..] if equals.is("=") && !value.first()?.is("=") => {
            Some((name.text, value))
        }
        _ => None,
    }
}

fn line_breaks(text: &str) -> u32 {
    text.bytes().filter(|byte| *byte == b'\n').count() as u32
}

/// Splits text that starts with a quote into the string's content and what follows it.
fn split_string(text: &str) -> (&str, &str) {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, body) = text.split_at(if is_triple { 3 } else { 1 });
    let (bytes, mut at) = (body.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'\n' if !is_triple => return body.split_at(at),
            b'"' | b'\'' if bytes[at..].starts_with(quote.as_bytes()) => {
                return (&body[..at], &body[at + quote.len()..]);
            }
            _ => {}
        }
        at += 1;
    }
    (body, "")
}
