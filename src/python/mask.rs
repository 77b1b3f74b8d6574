//! Rewrites valid Python that the grammar rejects into something that it accepts. Every byte
//! keeps its offset, so the tree of the masked text can be read against the real one.

use std::borrow::Cow;

use super::lex::{self, Token, TokenKind};

/// At each comment the grammar's scanner looks past all those that follow it.
const MOST_COMMENTS_IN_A_ROW: usize = 32;

/// Blanks the comments of a file that has a long run of them.
pub fn without_comment_runs(text: &str) -> Cow<'_, [u8]> {
    let mut run = 0;
    let mut lines = text.lines().map(str::trim_ascii_start).filter(|line| !line.is_empty());
    let mut masked = Cow::from(text.as_bytes());
    if lines.any(|line| {
        run = if line.starts_with('#') { run + 1 } else { 0 };
        run > MOST_COMMENTS_IN_A_ROW
    }) {
        let comments = lex::tokens(text).filter(|token| token.kind == TokenKind::Comment);
        comments.for_each(|comment| masked.to_mut()[comment.range].fill(b' '));
    }
    masked
}

/// Masks the forms that are newer than the grammar, and line breaks inside brackets, which its
/// scanner mistakes for the end of a block when the next line is indented less.
pub fn mask(text: &str) -> Vec<u8> {
    let mut masked = text.as_bytes().to_vec();
    let mut statement: Vec<Token> = Vec::new();
    let mut brackets = 0_usize;
    for token in lex::tokens(text) {
        match token.kind {
            TokenKind::Mark(b'\n' | b';') if brackets == 0 => {
                mask_statement(text, &statement, &mut masked);
                statement.clear();
            }
            TokenKind::Mark(b'\n') | TokenKind::Comment => masked[token.range].fill(b' '),
            kind => {
                brackets = brackets.saturating_add_signed(kind.nesting_change());
                statement.push(token);
            }
        }
    }
    if let Some(first) = statement.first().filter(|_| brackets > 0) {
        // A bracket that never closes must not swallow the rest of the file.
        let start = first.range.start;
        masked[start..].copy_from_slice(&without_comment_runs(text)[start..]);
    }
    mask_statement(text, &statement, &mut masked);
    masked
}

/// Turns the strings that touch `offset`'s line into plain, empty ones.
pub fn blank_strings_near(text: &str, offset: usize, masked: &mut [u8]) {
    let line_end = text.as_bytes()[offset..].iter().position(|byte| *byte == b'\n');
    let line_end = line_end.map_or(text.len(), |len| offset + len);
    let near = lex::tokens(text)
        .skip_while(|token| token.range.end < offset)
        .take_while(|token| token.range.start <= line_end);
    for Token { range, .. } in near.filter(|token| token.kind == TokenKind::String) {
        let string = &mut masked[range];
        let opening = string.iter().position(|byte| b"'\"".contains(byte)).unwrap_or_default();
        if opening + 1 < string.len() && string.last() == string.get(opening) {
            string.fill(b' ');
            string[..2].copy_from_slice(b"''");
        }
    }
}

fn mask_statement(text: &str, tokens: &[Token], masked: &mut [u8]) {
    let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.range.clone()]);
    // For each open bracket: its place, and whether it holds type parameters.
    let mut open: Vec<(usize, bool)> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let start = token.range.start;
        match word(at) {
            "(" | "[" | "{" => {
                let declares = at >= 2 && matches!(word(at - 2), "class" | "def" | "type");
                open.push((at, declares && word(at) == "["));
            }
            ")" | "]" | "}" => drop(open.pop()),
            // class Box[T = int]
            "=" if open.last().is_some_and(|(_, type_parameters)| *type_parameters) => {
                masked[start] = b',';
            }
            // [*row for row in rows]
            "for" => {
                let first = open.last().map_or(tokens.len(), |(bracket, _)| bracket + 1);
                for star in tokens[first..].iter().take_while(|t| t.kind == TokenKind::Mark(b'*')) {
                    masked[star.range.start] = b' ';
                }
            }
            // case +1:
            "+" if word(0) == "case" => masked[start] = b'-',
            // lazy import json
            "lazy"
                if matches!(word(at + 1), "import" | "from")
                    && (at == 0 || word(at - 1) == ":") =>
            {
                let keyword = word(at + 1).as_bytes();
                masked[start..tokens[at + 1].range.end].fill(b' ');
                masked[start..start + keyword.len()].copy_from_slice(keyword);
            }
            // x[*(a, b)], or `a, *[b]`: the grammar takes little more than a name after a star.
            "*" if matches!(word(at + 1), "(" | "[")
                && at > 0
                && matches!(word(at - 1), "[" | "," | "=" | ":" | "in" | "return" | "yield") =>
            {
                masked[start] = b' ';
            }
            _ => {}
        }
    }
}
