//! The path of a route, in each of the ways to write one.

use std::sync::LazyLock;

use regex::Regex;

use crate::semantic::{Hole, Key};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RouteAddress {
    pub key: Key,
    /// With each parameter as `{name}`.
    shown: String,
}

impl RouteAddress {
    /// `/orders/<int:pk>` or `/orders/{pk:int}`.
    pub fn of(pattern: &Key) -> Self {
        static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"<(?:(\w+)(?:\([^)]*\))?:)?(\w+)>|\{(\w+)(?::([^}]*))?\}")
                .expect("the pattern is valid")
        });
        let (mut address, text, mut done) = (Self::default(), pattern.raw(), 0);
        for found in PARAMETER.captures_iter(text) {
            let part = |a, b| found.get(a).or(found.get(b)).map_or("", |it| it.as_str());
            let hole = match part(1, 4) {
                "int" | "uuid" => Hole::Number,
                "" | "str" | "string" | "slug" | "float" | "any" => Hole::Segment,
                _ => Hole::Rest,
            };
            address.push_text(&text[done..found.get_match().start()]);
            address.push_hole(hole, part(2, 3));
            done = found.get_match().end();
        }
        address.push_text(&text[done..]);
        address
    }

    pub fn without_slash(self) -> Self {
        let key = Key::of(self.key.raw().trim_end_matches('/'));
        Self { key, shown: self.shown.trim_end_matches('/').to_owned() }
    }

    /// A regular expression, as far as it is plain text. `is_prefix` if more is put after it.
    pub fn of_regex(pattern: &Key, is_prefix: bool) -> Self {
        let text = pattern.raw().trim_start_matches('^');
        let ended = text.strip_suffix('$').or(text.strip_suffix(r"\Z"));
        let (mut address, mut rest) = (Self::default(), ended.unwrap_or(text));
        while !rest.is_empty() {
            let (atom, after) = rest.split_at(atom_length(rest));
            let repeat = match after.chars().next() {
                Some('{') => after.find('}').map_or(0, |end| end + 1),
                _ => after.len() - after.trim_start_matches(['?', '*', '+']).len(),
            };
            rest = &after[repeat..];
            let escaped = atom.strip_prefix('\\').filter(|it| !it.starts_with(char::is_alphabetic));
            let name = atom.strip_prefix("(?P<").and_then(|it| it.split_once('>'));
            match atom {
                "|" => return Self::of(&Key::unknown()),
                "/" if rest.is_empty() && !is_prefix => address.push_text(atom),
                _ if repeat == 0 && (escaped.is_some() || !atom.starts_with(['(', '[', '\\'])) => {
                    address.push_text(escaped.unwrap_or(atom));
                }
                _ => {
                    let spans = atom.replace("[^/]", "").replace("[^/.]", "").replace(r"\.", "");
                    let may_span = spans.contains(['/', '.', '^']) || spans.contains(r"\S");
                    let may_be_empty = after[..repeat].contains(['?', '*']) || atom.ends_with("*)");
                    let hole = if may_span || may_be_empty { Hole::Rest } else { Hole::Segment };
                    address.push_hole(hole, name.map_or("", |(name, _)| name));
                }
            }
        }
        if ended.is_none() && !is_prefix {
            address.key = address.key.then(&Key::hole(Hole::Rest));
        }
        address
    }

    pub fn root() -> Self {
        Self::of(&Key::of("/"))
    }

    /// Anything under this path.
    pub fn and_below(&self) -> Self {
        let key = Key::of(self.key.raw().trim_end_matches('/')).then(&Key::hole(Hole::Rest));
        Self { key, shown: format!("{}*", self.shown) }
    }

    pub fn then(&self, next: &Self) -> Self {
        let join = |a: &str, b: &str| {
            [a, b.strip_prefix('/').filter(|_| a.ends_with('/')).unwrap_or(b)].concat()
        };
        let key = Key::of(&join(self.key.raw(), next.key.raw()));
        Self { key, shown: join(&self.shown, &next.shown) }
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    fn push_text(&mut self, text: &str) {
        self.key = self.key.then(&Key::of(text));
        self.shown += &Key::of(text).to_string();
    }

    fn push_hole(&mut self, hole: Hole, name: &str) {
        self.key = self.key.then(&Key::hole(hole));
        self.shown += &format!("{{{name}}}");
    }
}

/// Of the character, the escape, the set or the group that a regular expression starts with.
fn atom_length(regex: &str) -> usize {
    let (mut depth, mut in_set, mut is_escaped) = (0, false, false);
    for (at, c) in regex.char_indices() {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '[' | ']' => in_set = c == '[',
            '(' if !in_set => depth += 1,
            ')' if !in_set => depth -= 1,
            _ => {}
        }
        if depth <= 0 && !in_set && !is_escaped {
            return at + c.len_utf8();
        }
    }
    regex.len()
}
