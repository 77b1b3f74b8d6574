//! Reads YAML that is laid out as caveat writes it, by respelling it as JSON.
//!
//! Every push reads every claim, and a YAML parser is too slow for thousands. This gives up on
//! anything that it is not sure of, and the parser then has the last word.

use serde::de::DeserializeOwned;

pub fn read<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(&to_json(text)?).ok()
}

/// Knows only maps, and lists of maps, with one scalar a line.
fn to_json(text: &str) -> Option<String> {
    let mut json = String::with_capacity(text.len() + text.len() / 4);
    // The maps that are open: the column of their keys, and whether they are items of a list.
    let mut open: Vec<(usize, bool)> = Vec::new();
    let close = |(_, is_item)| if is_item { "}]" } else { "}" };
    let mut awaits_value = true;
    for line in text.lines() {
        let rest = line.trim_start_matches(' ');
        let (entry, is_item) = rest.strip_prefix("- ").map_or((rest, false), |it| (it, true));
        let column = line.len() - entry.len();
        if awaits_value {
            let expected = open.last().map_or(0, |(outer, _)| outer + if is_item { 4 } else { 2 });
            if column != expected {
                return None;
            }
            json.push_str(if is_item { "[{" } else { "{" });
            open.push((column, is_item));
        } else {
            while let Some(inner) = open.pop_if(|(inner, _)| *inner > column) {
                json.push_str(close(inner));
            }
            open.last().filter(|(same, in_list)| *same == column && (*in_list || !is_item))?;
            json.push_str(if is_item { "},{" } else { "," });
        }
        let (key, value) = entry.split_once(':')?;
        if !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return None;
        }
        json.extend(["\"", key, "\":"]);
        awaits_value = value.is_empty();
        if !awaits_value {
            push_scalar(&mut json, value.strip_prefix(' ')?)?;
        }
    }
    json.extend(open.into_iter().rev().map(close));
    Some(json)
}

fn push_scalar(json: &mut String, scalar: &str) -> Option<()> {
    let is_plain = || {
        scalar.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'#')
            && !scalar.contains(": ")
            && !scalar.ends_with([':', ' '])
            && !["true", "false", "null"].iter().any(|word| word.eq_ignore_ascii_case(scalar))
    };
    // One string and nothing after it, with no character that YAML reads in its own way.
    let is_quoted = || {
        let is_special = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        !scalar.contains(is_special)
            && serde_json::from_str::<serde::de::IgnoredAny>(scalar).is_ok()
    };
    match scalar.bytes().next()? {
        b'1'..=b'9' if scalar.bytes().all(|byte| byte.is_ascii_digit()) => json.push_str(scalar),
        b'"' if is_quoted() => json.push_str(scalar),
        b'a'..=b'z' | b'A'..=b'Z' if is_plain() => match scalar.contains(['"', '\\']) {
            true => json.push_str(&serde_json::to_string(scalar).ok()?),
            false => json.extend(["\"", scalar, "\""]),
        },
        _ => return None,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::claims::format::Claim;
    use crate::render::{from_yaml, to_yaml};

    const SAMPLE: &str = include_str!("../../fixtures/claims/format-1/k3v9q2xb.yaml");

    proptest! {
        #![proptest_config(crate::capture::seeded())]

        #[test]
        fn whatever_caveat_writes_is_read(text in r#"[a-c :#"\\\n\t'é,1-]{0,8}|true|\PC{0,8}"#) {
            let value = json!({"a": [{"b": text, "c": [{"d": 1}, {"d": 20}]}, {"b": text}], "e": {"f": 3}});
            prop_assert_eq!(read::<Value>(&to_yaml(&value).unwrap()), Some(value));
        }
    }

    #[test]
    fn an_edited_file_is_never_read_otherwise_than_by_the_parser() {
        let edits =
            [" ", "  ", "    ", "- ", "\n", "#", " #", ":", ": ", "\"", "\t", "0", "\",\"a"];
        let inserted = (0..SAMPLE.len())
            .flat_map(|at| edits.map(|edit| format!("{}{edit}{}", &SAMPLE[..at], &SAMPLE[at..])));
        let cut = (0..SAMPLE.len()).flat_map(|at| {
            [1, 2, 4].map(|length| {
                format!("{}{}", &SAMPLE[..at], SAMPLE.get(at + length..).unwrap_or(""))
            })
        });
        let mut accepted = 0;
        for text in inserted.chain(cut) {
            if let Some(claim) = read::<Claim>(&text) {
                assert_eq!(from_yaml(&text).ok(), Some(claim), "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
