//! Reads YAML and JSON that nobody vouches for. The only user of serde_yaml.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::error::{Failure, Result};

/// As deep as serde_json and serde_yaml go.
const DEEPEST: usize = 128;
/// The most that the YAML parser's event and the value made from it take, while their lists grow.
const BYTES_A_VALUE: usize = 512;

/// Reads one YAML document. A failure names the line or the field, but not the file.
pub fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_path_to_error::deserialize(yaml_value(text)?).map_err(Failure::input)
}

pub fn json_value(text: &str) -> Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Bounded(&room_for(text)).deserialize(&mut parser).map_err(Failure::input)?;
    parser.end().map_err(Failure::input)?;
    Ok(value)
}

pub fn yaml_value(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if let Some(line) = too_deep(text) {
        return Err(Failure::input(format!("nested more than {DEEPEST} deep at line {line}")));
    }
    let room = room_for(text);
    let mut found = Value::Null;
    for document in serde_yaml::Deserializer::from_str(text) {
        match Bounded(&room).deserialize(document).map_err(Failure::input)? {
            Value::Null => {}
            value if found.is_null() => found = value,
            _ => return Err(Failure::input("there is more than one YAML document")),
        }
    }
    Ok(found)
}

/// Running out of memory would abort the process, so the room is asked for beforehand.
pub fn ensure_memory_for(text: &str) -> Result<()> {
    let values = memchr::memchr3_iter(b'\n', b',', b':', text.as_bytes()).count();
    let needed = values.saturating_mul(BYTES_A_VALUE);
    let mut room = Vec::<u8>::new();
    let granted = room.try_reserve_exact(needed);
    std::hint::black_box(room);
    granted.map_err(|_| {
        Failure::input(format!(
            "reading it takes up to {} MiB, more memory than there is",
            needed >> 20
        ))
        .hint("allow more memory, or write the packet with --brief")
    })
}

/// The line at which brackets nest too deep. The parser would refuse them too, but only after a
/// time that grows with the square of their number.
fn too_deep(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (number, line) in text.lines().enumerate() {
        let (mut quote, mut previous) = (None, b' ');
        let mut bytes = line.bytes();
        while let Some(byte) = bytes.next() {
            match (quote, byte) {
                (Some(b'"'), b'\\') => drop(bytes.next()),
                (Some(open), _) if open == byte => quote = None,
                (Some(_), _) => {}
                (None, b'"' | b'\'') if b" \t[{,:'".contains(&previous) => quote = Some(byte),
                (None, b'#') if previous.is_ascii_whitespace() => break,
                (None, b'[' | b'{') if depth == DEEPEST => return Some(number + 1),
                (None, b'[' | b'{') => depth += 1,
                (None, b']' | b'}') => depth = depth.saturating_sub(1),
                (None, _) => {}
            }
            previous = byte;
        }
    }
    None
}

/// Without aliases, a text has fewer values and string bytes than twice its length.
fn room_for(text: &str) -> Cell<usize> {
    Cell::new(text.len().saturating_mul(2).saturating_add(100_000))
}

/// Builds a value within the room that is left, so that aliases cannot multiply it without end.
/// It also refuses a repeated key, of which readers would keep different ones.
#[derive(Clone, Copy)]
struct Bounded<'a>(&'a Cell<usize>);

impl Bounded<'_> {
    fn spend<E: de::Error>(self, size: usize) -> Result<(), E> {
        let left = self.0.get().checked_sub(size);
        self.0
            .set(left.ok_or_else(|| E::custom("aliases expand to far more than the text holds"))?);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.spend(1)?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.spend(text.len()).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let (mut map, mut merged) = (Map::new(), Map::new());
        while let Some(key) = entries.next_key::<String>()? {
            self.spend(key.len())?;
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("`{key}` is given twice")));
            }
            match entries.next_value_seed(self)? {
                Value::Object(defaults) if key == "<<" => merged.extend(defaults),
                value => drop(map.insert(key, value)),
            }
        }
        for (key, value) in merged {
            map.entry(key).or_insert(value);
        }
        Ok(map.into())
    }
}
