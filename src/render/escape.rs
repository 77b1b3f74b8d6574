//! Users' text stays text in Markdown: no markup, no link, no notification, no emoji.

use crate::words::{self, longest_run, printable};

/// `text` as a code span, inside which nothing has a meaning.
pub fn code(text: &str) -> String {
    words::code(&printable(text))
}

/// `text` as a block fenced with `mark`, which nothing in it can close.
pub fn fenced(language: &str, mark: char, text: &str) -> String {
    let fence = mark.to_string().repeat(longest_run(mark, text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// A sentence in which backticks mark code. A backslash does not stop GitHub from linking `@name`,
/// `#12` or an address, so every word that is more than letters becomes code too.
pub fn sentence(text: &str) -> String {
    let text = printable(text);
    let (mut spans, mut rest) = (Spans::default(), &*text);
    while let Some([before, code, after]) = first_span(rest) {
        spans.words(before);
        spans.code.push_str(code);
        rest = after;
    }
    spans.words(rest);
    spans.finish()
}

/// Splits `text` at the first piece of it that [`words::code`] may have made.
fn first_span(text: &str) -> Option<[&str; 3]> {
    let (before, from) = text.split_at(text.find('`')?);
    let inside = from.trim_start_matches('`');
    let (code, after) = inside.split_once(&from[..from.len() - inside.len()])?;
    let unpadded = code.strip_prefix(' ').and_then(|it| it.strip_suffix(' '));
    Some([before, unpadded.filter(|it| !it.trim().is_empty()).unwrap_or(code), after])
}

/// `text` as a part of an address.
pub fn percent_encoded(text: &str) -> String {
    let encoded = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._:/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encoded).collect()
}

/// Joins neighbouring pieces of code, whose backticks would otherwise run together.
#[derive(Default)]
struct Spans {
    out: String,
    code: String,
}

impl Spans {
    fn words(&mut self, text: &str) {
        for word in text.split_inclusive(' ') {
            let opened = word.trim_start_matches(['(', '"']);
            let core = opened.trim_end_matches([' ', '.', ',', ';', ':', '?', '!', ')', '"']);
            // At the start of a list item, `1.` and `1)` would open another list.
            let is_first = self.out.trim().is_empty() && self.code.is_empty();
            let is_marker = is_first
                && core.bytes().all(|byte| byte.is_ascii_digit())
                && opened[core.len()..].starts_with(['.', ')']);
            if is_inert(core) && !is_marker {
                self.plain(word);
            } else {
                self.plain(&word[..word.len() - opened.len()]);
                self.code.push_str(core);
                self.plain(&opened[core.len()..]);
            }
        }
    }

    fn plain(&mut self, text: &str) {
        if !text.is_empty() {
            self.end_code();
            self.out.push_str(text);
        }
    }

    fn end_code(&mut self) {
        if !self.code.is_empty() {
            self.out.push_str(&code(&std::mem::take(&mut self.code)));
        }
    }

    fn finish(mut self) -> String {
        self.end_code();
        self.out.trim_matches(' ').to_owned()
    }
}

fn is_inert(word: &str) -> bool {
    let is_commit = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_issue = word.contains('-') && word.contains(|c: char| c.is_ascii_digit());
    !is_commit
        && !is_issue
        && !word.starts_with('-')
        && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '\''))
}
