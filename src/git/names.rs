//! git's file names are bytes, and caveat's are text.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

/// Writes each byte that is not UTF-8 as U+FFFD and two hex digits, so that no two names collide.
pub fn name_to_text(name: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(name)
        && (text.is_ascii() || !text.contains(ESCAPE))
    {
        return text.into();
    }
    let escaped = |bytes: &[u8]| -> String {
        bytes.iter().map(|byte| format!("{ESCAPE}{byte:02x}")).collect()
    };
    let literal = escaped(ESCAPE.to_string().as_bytes());
    name.utf8_chunks()
        .map(|chunk| chunk.valid().replace(ESCAPE, &literal) + &escaped(chunk.invalid()))
        .collect()
}

/// The inverse of [`name_to_text`].
pub fn name_on_disk(text: &str) -> Cow<'_, Path> {
    if text.is_ascii() || !text.contains(ESCAPE) {
        return Path::new(OsStr::new(text)).into();
    }
    let mut parts = text.split(ESCAPE);
    let mut name = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => name.extend([byte].into_iter().chain(part.bytes().skip(2))),
            None => name.extend(format!("{ESCAPE}{part}").bytes()),
        }
    }
    Cow::Owned(OsString::from_vec(name).into())
}

/// Undoes git's quoting, as in `"\303\251.py"`. Anything else is a name as it stands.
pub fn unquote(line: &[u8]) -> Cow<'_, [u8]> {
    let is_quoted = line.len() > 1 && line.starts_with(b"\"") && line.ends_with(b"\"");
    match is_quoted.then(|| gix::quote::ansi_c::undo(line.into())) {
        Some(Ok((name, used))) if used == line.len() => name.to_vec().into(),
        _ => line.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::capture::seeded())]

        #[test]
        fn every_name_survives_being_text(
            pieces in prop::collection::vec(
                prop::sample::select(vec![
                    &b"a"[..], b"e9", b"/", b"\xe9", b"\xef\xbf", "\u{fffd}".as_bytes(), "é".as_bytes(),
                ]),
                0..8,
            )
        ) {
            let name = pieces.concat();
            let text = name_to_text(&name);
            prop_assert_eq!(name_on_disk(&text).as_os_str().as_bytes().to_vec(), &*name);
        }
    }
}
