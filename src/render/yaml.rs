//! Writes YAML that loads to the same values as our JSON, under YAML 1.1 and 1.2 alike.
//!
//! serde_yaml leaves `no` and `12:30` unquoted, and is slow. This is a layout for serde_json's
//! serializer instead, so the two formats cannot come to differ in anything but spelling.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter, Serializer};

use crate::error::{Context, Result};

/// YAML allows a key of at most 1,024 characters without the `?` mark.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Fails only for a value that JSON cannot hold either, such as a map whose keys are lists.
pub fn to_yaml(value: &impl Serialize) -> Result<String> {
    let _stage = tracing::info_span!("render").entered();
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, BlockStyle::default());
    value.serialize(&mut serializer).context("cannot write YAML")?;
    bytes.push(b'\n');
    String::from_utf8(bytes).context("cannot write YAML")
}

/// Whether a character must be escaped for a YAML reader, or for the sake of a terminal.
pub fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[derive(Default)]
struct BlockStyle {
    /// How many lists and maps are open.
    depth: usize,
    /// What was written last is `key:`, so a scalar needs a space and a collection a new line.
    after_key: bool,
    /// The innermost collection has no item yet.
    is_empty: bool,
    in_key: bool,
    /// The string being written. Whether it needs quotes is known only at its end.
    string: Option<String>,
    spare: String,
}

impl BlockStyle {
    fn scalar<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        // A number that is a map's key arrives inside a string.
        if let Some(string) = &mut self.string {
            string.push_str(text);
            return Ok(());
        }
        if std::mem::take(&mut self.after_key) {
            out.write_all(b" ")?;
        }
        out.write_all(text.as_bytes())
    }

    fn open(&mut self) -> io::Result<()> {
        self.depth += 1;
        self.is_empty = true;
        Ok(())
    }

    fn close<W: ?Sized + Write>(&mut self, out: &mut W, empty: &str) -> io::Result<()> {
        self.depth -= 1;
        if std::mem::take(&mut self.is_empty) { self.scalar(out, empty) } else { Ok(()) }
    }

    fn item<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.is_empty = false;
        if std::mem::take(&mut self.after_key) || !first { self.new_line(out) } else { Ok(()) }
    }

    fn new_line<W: ?Sized + Write>(&self, out: &mut W) -> io::Result<()> {
        out.write_all(b"\n")?;
        (1..self.depth).try_for_each(|_| out.write_all(b"  "))
    }
}

/// Sends each kind of integer through `scalar`.
macro_rules! integers {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W, value: $kind) -> io::Result<()> {
            self.scalar(out, &value.to_string())
        }
    )*};
}

impl Formatter for BlockStyle {
    integers!(write_i8: i8, write_i16: i16, write_i32: i32, write_i64: i64, write_i128: i128);
    integers!(write_u8: u8, write_u16: u16, write_u32: u32, write_u64: u64, write_u128: u128);

    fn write_null<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.scalar(out, "null")
    }

    fn write_bool<W: ?Sized + Write>(&mut self, out: &mut W, value: bool) -> io::Result<()> {
        self.scalar(out, if value { "true" } else { "false" })
    }

    fn write_f32<W: ?Sized + Write>(&mut self, out: &mut W, value: f32) -> io::Result<()> {
        self.scalar(out, &with_point(value.to_string()))
    }

    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        self.scalar(out, &with_point(value.to_string()))
    }

    fn begin_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.spare.clear();
        self.string = Some(std::mem::take(&mut self.spare));
        Ok(())
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        self.scalar(out, fragment)
    }

    fn write_char_escape<W: ?Sized + Write>(
        &mut self,
        _: &mut W,
        escape: CharEscape,
    ) -> io::Result<()> {
        self.string.get_or_insert_default().push(match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\x08',
            CharEscape::FormFeed => '\x0c',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
        });
        Ok(())
    }

    fn end_string<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        let string = self.string.take().unwrap_or_default();
        let quoted = (!is_plain(&string)).then(|| quoted(&string));
        let text = quoted.as_deref().unwrap_or(&string);
        if self.in_key && text.len() > LONGEST_SIMPLE_KEY {
            write!(out, "? {text}")?;
            self.new_line(out)?;
        } else {
            self.scalar(out, text)?;
        }
        self.spare = string;
        Ok(())
    }

    fn begin_array<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.open()
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)?;
        out.write_all(b"- ")
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, "[]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.open()
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.in_key = true;
        self.item(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        (self.in_key, self.after_key) = (false, true);
        out.write_all(b":")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, "{}")
    }
}

/// Whether every reader takes `text` for a string as it stands. Every number, date and special
/// form starts with something other than a letter, but for a few words.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let bytes = text.as_bytes();
    let is_inert = |(at, byte): (usize, &u8)| match byte {
        b':' | b' ' => !matches!(bytes.get(at + 1), None | Some(b' ')),
        b'#' | b'[' | b']' | b'{' | b'}' => false,
        _ => byte.is_ascii_graphic(),
    };
    bytes.first().is_some_and(u8::is_ascii_alphabetic)
        && bytes.iter().enumerate().all(is_inert)
        && !(text.len() <= 5 && WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)))
}

fn quoted(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if needs_escape(c) => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted
}

/// YAML 1.1 knows a float by its point.
fn with_point(number: String) -> String {
    if number.contains('.') { number } else { number + ".0" }
}
