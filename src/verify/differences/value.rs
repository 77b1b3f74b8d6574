//! Where two results differ, and how a value is written.

use std::sync::LazyLock;

use regex::Regex;
use similar::{DiffTag, TextDiff};

use crate::runtime::{Kind, Value};
use crate::words::shortened;

const MOST_CHANGES: usize = 40;
/// How many items of a container are written.
const MOST_ITEMS: usize = 8;
const ABSENT: &str = "nothing";

/// One part of a result that differs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Delta {
    /// From the result to the part, as Python would write it: `['name']`, `.total`.
    pub path: String,
    pub before: String,
    pub after: String,
    pub turn: Turn,
    /// The classes on the two sides.
    pub classes: [String; 2],
}

/// From the most to the least alarming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// It returned, and now raises or does not end.
    NowFails,
    /// A text now holds what was never meant to be read: `None`, `{name}`, a control character.
    Leak,
    OtherType,
    OtherValue,
    OtherMessage,
    OtherError,
    NowReturns,
}

pub fn deltas(old: &Value, new: &Value) -> Vec<Delta> {
    let mut found = Vec::new();
    compare(old, new, "", &mut found);
    found
}

fn compare(old: &Value, new: &Value, path: &str, found: &mut Vec<Delta>) {
    let is_unknown =
        |it: &Value| it.kind == Kind::Unknown || (it.kind == Kind::Hang && it.class != "busy");
    if old == new || is_unknown(old) || is_unknown(new) || found.len() >= MOST_CHANGES {
        return;
    }
    let classes = [old.class.clone(), new.class.clone()];
    let mut add = |turn, path: &str, before: String, after: String| {
        found.push(Delta { path: path.to_owned(), before, after, turn, classes: classes.clone() });
    };
    let mut whole = |turn| add(turn, path, written(old), written(new));
    let fails = |it: &Value| matches!(it.kind, Kind::Raised | Kind::Hang);
    match (old.kind, fails(old), fails(new)) {
        (_, false, true) => whole(Turn::NowFails),
        (_, true, false) => whole(Turn::NowReturns),
        (_, true, true) if old.class != new.class => whole(Turn::OtherError),
        (_, true, true) if written(old) != written(new) => whole(Turn::OtherMessage),
        (Kind::Hang | Kind::Raised | Kind::Unknown, ..) => {}
        (Kind::Effects, ..) => shared_parts(old, new)
            .for_each(|(path, old, new)| compare(old, new, &format!("; {path}"), found)),
        _ if new.kind == Kind::Effects => {}
        _ if !is_same_type(old, new) => whole(Turn::OtherType),
        (Kind::Atom, ..) if is_rounding(old, new) => {}
        (Kind::Atom, ..) => whole(Turn::OtherValue),
        (Kind::Text, ..) => {
            let diff = TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&old.text, &new.text);
            let [olds, news] = [old, new].map(|it| Vec::from_iter(diff_lines(&it.text)));
            let hunks =
                diff.ops().iter().filter(|it| it.tag() != DiffTag::Equal).take(MOST_CHANGES);
            for hunk in hunks {
                let [before, after] =
                    [(&olds, hunk.old_range()), (&news, hunk.new_range())].map(|(lines, range)| {
                        let cut = |is_cut| if is_cut { "…" } else { "" };
                        let (start, end) = (cut(range.start > 0), cut(range.end < lines.len()));
                        quoted(&format!("{start}{}{end}", lines[range].concat()))
                    });
                let turn =
                    if leaks(&after) && !leaks(&before) { Turn::Leak } else { Turn::OtherValue };
                add(turn, path, before, after);
            }
        }
        // A generator that was left unfinished has no length.
        (Kind::List, ..)
            if old.text != new.text && !old.text.is_empty() && !new.text.is_empty() =>
        {
            let shared = old
                .parts
                .iter()
                .zip(&new.parts)
                .take_while(|(old, new)| deltas(&old.1, &new.1).is_empty())
                .count();
            if shared == old.parts.len().max(new.parts.len()) {
                add(
                    Turn::OtherValue,
                    &format!("{path}.__len__()"),
                    old.text.clone(),
                    new.text.clone(),
                );
            } else {
                let shared = if shared > 2 { shared } else { 0 };
                let rest = |it: &Value| {
                    written(&Value { parts: it.parts[shared..].to_vec(), ..it.clone() })
                };
                let slice = if shared > 0 { format!("[{shared}:]") } else { String::new() };
                add(Turn::OtherValue, &format!("{path}{slice}"), rest(old), rest(new));
            }
        }
        (Kind::List, ..) => {
            for (at, (old, new)) in old.parts.iter().zip(&new.parts).enumerate() {
                compare(&old.1, &new.1, &format!("{path}[{at}]"), found);
            }
        }
        (Kind::Set, ..) if old.parts == new.parts => {}
        (Kind::Set, ..) => {
            let own = |one: &Value, other: &Value| {
                let mut parts = one.parts.clone();
                parts.sort_by_key(|it| other.parts.contains(it));
                written(&Value { parts, ..one.clone() })
            };
            add(Turn::OtherValue, path, own(old, new), own(new, old));
        }
        (Kind::Map, ..) => {
            for (key, value) in old.parts.iter().filter(|(key, _)| part(new, key).is_none()) {
                add(Turn::OtherValue, &format!("{path}[{key}]"), written(value), ABSENT.into());
            }
            for (key, value) in new.parts.iter().filter(|(key, _)| part(old, key).is_none()) {
                add(Turn::OtherValue, &format!("{path}[{key}]"), ABSENT.into(), written(value));
            }
            shared_parts(old, new)
                .for_each(|(key, old, new)| compare(old, new, &format!("{path}[{key}]"), found));
        }
        (Kind::Object, ..) if old.text != new.text => whole(Turn::OtherValue),
        // An attribute that one side lacks is in the diff, or is only set later.
        (Kind::Object, ..) => {
            shared_parts(old, new)
                .for_each(|(name, old, new)| compare(old, new, &format!("{path}.{name}"), found));
        }
    }
}

fn leaks(quoted: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\bNone\b|\{[a-z_]\w*\}|%[sdr]\b| object at |\\x0[0-8]")
            .expect("the pattern is valid")
    });
    SIGNS.is_match(quoted)
}

/// As `similar` divides them.
fn diff_lines(text: &str) -> Vec<&str> {
    similar::DiffableStr::tokenize_lines(text)
}

fn part<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    value.parts.iter().find(|it| it.0 == key).map(|it| &it.1)
}

/// Two keys that read alike, as two objects of one class do, cannot be paired.
fn shared_parts<'v>(
    old: &'v Value,
    new: &'v Value,
) -> impl Iterator<Item = (&'v str, &'v Value, &'v Value)> {
    let is_unique = |key: &str| old.parts.iter().filter(|it| it.0 == key).count() == 1;
    old.parts
        .iter()
        .filter(move |it| is_unique(&it.0))
        .filter_map(|(key, value)| Some((key.as_str(), value, part(new, key)?)))
}

/// An `OrderedDict` equals a `dict`, and whoever loops over a generator could over a list.
fn is_same_type(old: &Value, new: &Value) -> bool {
    let is_either = |is: fn(&str) -> bool| is(&old.class) || is(&new.class);
    old.kind == new.kind
        && (old.class == new.class
            || matches!(old.kind, Kind::Map | Kind::Set)
            || is_either(|class| class == "generator" || class.starts_with('_')))
}

fn is_rounding(old: &Value, new: &Value) -> bool {
    let numbers = old
        .text
        .parse::<f64>()
        .ok()
        .zip(new.text.parse::<f64>().ok())
        .filter(|_| old.class == "float");
    numbers.is_some_and(|(old, new)| (old - new).abs() <= 1e-12 * old.abs())
}

/// As Python would write it, as far as that can be told; or "raises KeyError('a')".
pub fn written(value: &Value) -> String {
    let parts = |each: &dyn Fn(&str, &Value) -> String| {
        let shown = value.parts.iter().take(MOST_ITEMS).map(|(key, it)| each(key, it));
        Vec::from_iter(shown.chain((value.parts.len() > MOST_ITEMS).then(|| "…".into()))).join(", ")
    };
    let Value { class, text, .. } = value;
    let is_builtin = class.starts_with(char::is_lowercase) || class == "NoneType";
    let own = match value.kind {
        Kind::Atom if text.starts_with(class.as_str()) || text.contains('(') => {
            return text.clone();
        }
        Kind::Atom => text.clone(),
        Kind::Text => quoted(text),
        Kind::List if class == "tuple" => format!(
            "({}{})",
            parts(&|_, it| written(it)),
            if value.parts.len() == 1 { "," } else { "" }
        ),
        Kind::List => format!("[{}]", parts(&|_, it| written(it))),
        Kind::Set if value.parts.is_empty() => "set()".into(),
        Kind::Set => format!("{{{}}}", parts(&|key, _| key.to_owned())),
        Kind::Map => format!("{{{}}}", parts(&|key, it| format!("{key}: {}", written(it)))),
        Kind::Object if !text.is_empty() => return format!("{class}({})", quoted(text)),
        Kind::Object => {
            return format!(
                "{class}({})",
                parts(&|name, it| format!("{name}={}", shortened(&written(it), 40)))
            );
        }
        Kind::Raised if text.is_empty() => {
            return format!("raises {class}{}", parts(&|_, it| written(it)));
        }
        Kind::Raised => return format!("raises {class}({})", quoted(text)),
        Kind::Effects => return "None".into(),
        Kind::Hang => return "does not end".into(),
        Kind::Unknown => return "…".into(),
    };
    if is_builtin { own } else { format!("{class}({own})") }
}

/// Whether [`written`] gives source that makes the value anew.
pub fn is_literal(value: &Value) -> bool {
    let is_whole = value.parts.len() <= MOST_ITEMS;
    match value.kind {
        Kind::Atom => value.class != "type",
        Kind::Text => value.class == "str",
        Kind::Set => is_whole,
        Kind::List | Kind::Map => is_whole && value.parts.iter().all(|it| is_literal(&it.1)),
        Kind::Object | Kind::Effects | Kind::Raised | Kind::Hang | Kind::Unknown => false,
    }
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = text.chars().map(|c| match c {
        '\n' | '\r' | '\t' | '\\' => c.escape_default().to_string(),
        _ if c == quote => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("{quote}{}{quote}", String::from_iter(escaped))
}

/// Two texts in at most `most` characters each, from shortly before where they part.
pub fn around_the_difference(before: &str, after: &str, most: usize) -> [String; 2] {
    let shared = before.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
    let longest = before.chars().count().max(after.chars().count());
    let skipped = shared.saturating_sub(most / 3).min(longest.saturating_sub(most - 2));
    [before, after].map(|text| {
        // What it is stays in front: `raises KeyError('`, or the opening quote.
        let lead = text.find(['\'', '"']).map_or("", |at| &text[..=at]);
        match skipped > lead.chars().count() {
            true => format!(
                "{lead}…{}",
                shortened(&String::from_iter(text.chars().skip(skipped)), most)
            ),
            false => shortened(text, most),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_cut_to_where_it_differs() {
        let [before, after] =
            ["red", "blue"].map(|colour| format!("'{0} {colour} {0}'", "é".repeat(200)));
        let [before, after] = around_the_difference(&before, &after, 24);
        assert_eq!(before, format!("'…{} red {}…", "é".repeat(7), "é".repeat(11)));
        assert!(after.contains(" blue "));
        assert_eq!(around_the_difference("'ab'", "'ac'", 24), ["'ab'", "'ac'"]);
    }
}
