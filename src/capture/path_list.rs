//! Lists of paths, as git and other tools print them.

use std::borrow::Cow;

use encoding_rs::Encoding;

use crate::git::{name_to_text, unquote};

/// The entries of a list, in order. Names between NULs are taken as they stand; names on lines
/// lose the blanks around them, and git's quoting.
pub fn parse_path_list(list: &[u8]) -> Vec<String> {
    let list = without_bom(list);
    let is_blank = |entry: &&[u8]| entry.trim_ascii().is_empty();
    let text = |name: &[u8]| name_to_text(name).into_owned();
    if list.contains(&0) {
        return list.split(|&byte| byte == 0).filter(|name| !is_blank(name)).map(text).collect();
    }
    let lines = list.split(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !is_blank(line));
    let entries = lines.map(|line| text(&unquote(line.trim_ascii())));
    // An empty name would mean the root, and so every file.
    entries.filter(|entry| !entry.is_empty()).collect()
}

fn without_bom(list: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(list) {
        None => list.into(),
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => list[length..].into(),
        Some((encoding, _)) => encoding.decode(list).0.into_owned().into_bytes().into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quoted_names_are_read_as_git_means_them() {
        let list = b"\"\\303\\251.py\"\n\"a\\\"b\\n.py\"\n\"half.py\n\"a\" b \"c\"\n";
        assert_eq!(parse_path_list(list), ["é.py", "a\"b\n.py", "\"half.py", "\"a\" b \"c\""]);
    }

    proptest! {
        #![proptest_config(crate::capture::seeded())]

        #[test]
        fn a_list_reads_the_same_however_it_was_saved(
            names in prop::collection::vec("[a-zé#-]([a-z ./é]{0,6}[a-z])?", 0..5),
            end in prop::sample::select(vec!["\n", "\r\n", "\r", " \t\n\n", "\0"]),
            encoding in 0..4,
        ) {
            let text: String = names.iter().map(|name| format!("{name}{end}")).collect();
            let marked = format!("\u{feff}{text}");
            let list = match encoding {
                0 => text.into_bytes(),
                1 => marked.into_bytes(),
                2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            };
            prop_assert_eq!(parse_path_list(&list), names);
        }

        #[test]
        fn any_bytes_survive_gits_quoting(name in prop::collection::vec(1u8.., 1..12)) {
            let octal: String = name.iter().map(|byte| format!("\\{byte:03o}")).collect();
            let parsed = parse_path_list(format!("\"{octal}\"\n").as_bytes());
            prop_assert_eq!(parsed, [name_to_text(&name)]);
        }

        #[test]
        fn no_entry_is_empty_whatever_the_list(list in r#"["\\0-9an\n\x00 ]{0,12}"#) {
            prop_assert!(parse_path_list(list.as_bytes()).iter().all(|entry| !entry.is_empty()));
        }
    }
}
