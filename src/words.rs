//! Small pieces of English that every message shares.

use std::borrow::Cow;
use std::fmt::Display;

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o']) => format!("{n} {stem}ies"),
        _ if noun.ends_with('s') => format!("{n} {noun}es"),
        _ => format!("{n} {noun}s"),
    }
}

/// The first `most` items, and how many were left out: `a, b and 3 more`.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// `text` in at most `most` characters, with an ellipsis if it was cut.
pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}

/// Two lines of code, each cut to about `most` characters around where they differ.
pub fn differing_parts(texts: [&str; 2], most: usize) -> [String; 2] {
    let [a, b] = texts.map(|it| Vec::from_iter(it.chars()));
    if a.len().max(b.len()) <= most {
        return texts.map(str::to_owned);
    }
    let is_same =
        |(a, b): &(&char, &char)| a == b || [**a, **b].iter().all(|it| matches!(it, '\'' | '"'));
    let head = a.iter().zip(&b).take_while(is_same).count();
    let tail = a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(is_same).count();
    let [head, tail] = [head, tail].map(|shared| shared.saturating_sub(most / 3));
    let mark = |cut| (cut > 0).then_some(&'…');
    [a, b].map(|it| {
        let kept = mark(head).into_iter().chain(&it[head..it.len() - tail]).chain(mark(tail));
        shortened(&String::from_iter(kept), most)
    })
}

/// Escapes whatever could start a new line, drive a terminal or reorder the text around it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// A test's file, and the rest of its id from the `::` on. A path may hold `::` itself.
pub fn split_id(id: &str) -> (&str, &str) {
    let after_file = id.find(".py::").or(id.strip_suffix(".py").map(str::len)).map(|at| at + 3);
    id.split_at(after_file.or(id.find("::")).unwrap_or(id.len()))
}

/// A test's id without its `[parameters]`.
pub fn without_parameters(id: &str) -> &str {
    let (file, name) = split_id(id);
    &id[..file.len() + name.find('[').unwrap_or(name.len())]
}

/// `path`, or if pytest cannot be given that on a line, the nearest folder that it can.
pub fn nameable(path: &str) -> &str {
    let is_odd = |c: char| {
        c == '[' || c == '\\' || !matches!(printable(c.encode_utf8(&mut [0; 4])), Cow::Borrowed(_))
    };
    let odd = path.find(is_odd).into_iter().chain(path.find("::")).min();
    odd.map_or(path, |odd| &path[..path[..odd].rfind('/').unwrap_or(0)])
}

/// A test's id or path, such that pytest takes it, and for no option and no file of arguments.
pub fn as_argument(id: &str) -> String {
    let file = split_id(id).0;
    let id = match nameable(file) {
        "" => ".",
        folder if folder != file => folder,
        _ => id,
    };
    let guard = if id.starts_with(['-', '@']) { "./" } else { "" };
    format!("{guard}{}", printable(id))
}

/// `text` between backticks, and more of them than it holds in a row, as in Markdown.
pub fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_run('`', text) + 1);
    let is_padded =
        (text.starts_with(['`', ' ']) || text.ends_with(['`', ' '])) && text.contains(|c| c != ' ');
    let pad = if is_padded || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

pub fn longest_run(mark: char, text: &str) -> usize {
    text.split(|c| c != mark).map(str::len).max().unwrap_or(0)
}

/// Like [`some_of`], with each name in backticks.
pub fn some_names(names: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    some_of(names.into_iter().map(|name| format!("`{name}`")), most)
}

pub fn one_line(message: impl Display) -> String {
    message.to_string().lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
