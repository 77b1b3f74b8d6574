//! The text format of `fixtures/README.md`: a small project and its change.

use std::collections::BTreeMap;

/// `#- KIND ARGUMENT`, and the lines up to the next heading.
#[derive(Clone)]
pub struct Section<'a> {
    pub kind: &'a str,
    pub argument: &'a str,
    pub body: &'a str,
}

pub fn sections(text: &str) -> Vec<Section<'_>> {
    let headings = text.match_indices("#- ").map(|(at, _)| at);
    let mut starts: Vec<usize> =
        headings.filter(|at| *at == 0 || text[..*at].ends_with('\n')).collect();
    starts.push(text.len());
    let section = |ends: &[usize]| {
        let section = &text[ends[0] + "#- ".len()..ends[1]];
        let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
        let (kind, argument) = heading.split_once(' ').unwrap_or((heading, ""));
        Section { kind, argument, body: body.trim_end() }
    };
    starts.windows(2).map(section).collect()
}

/// The bytes of each file, at the base and now.
#[derive(Default)]
pub struct Trees {
    pub base: BTreeMap<String, Vec<u8>>,
    pub head: BTreeMap<String, Vec<u8>>,
}

impl Trees {
    /// False if the section is not about a file.
    pub fn apply(&mut self, &Section { kind, argument, body }: &Section<'_>) -> bool {
        let (path, ways) = argument.split_once(" as ").unwrap_or((argument, ""));
        let path = path.to_owned();
        let [old, new] = sides(body);
        match kind {
            "both" => {
                self.base.insert(path.clone(), saved(&old, ways));
                self.head.insert(path, saved(&new, ways));
            }
            "base" => drop(self.base.insert(path, saved(body, ways))),
            "head" => drop(self.head.insert(path, saved(body, ways))),
            "delete" => assert!(self.head.remove(&path).is_some(), "no `{path}` to delete"),
            "edit" => {
                let file =
                    self.head.get_mut(&path).unwrap_or_else(|| panic!("no `{path}` to edit"));
                let text = std::str::from_utf8(file).unwrap();
                assert_eq!(text.matches(&old).count(), 1, "places in {path} that hold:\n{old}");
                *file = text.replace(&old, &new).into_bytes();
            }
            _ => return false,
        }
        true
    }

    pub fn changed(&self) -> Vec<String> {
        let paths = self.base.keys().chain(self.head.keys());
        let mut changed: Vec<String> =
            paths.filter(|path| self.base.get(*path) != self.head.get(*path)).cloned().collect();
        changed.sort();
        changed.dedup();
        changed
    }
}

/// The text with each `«old→new»` read as old, and as new.
fn sides(text: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let pick = |(at, part): (usize, &'_ str)| match at % 2 {
            0 => part.to_owned(),
            _ => <[&str; 2]>::from(part.split_once('→').expect("«old→new»"))[side].to_owned(),
        };
        text.split(['«', '»']).enumerate().map(pick).collect()
    })
}

fn saved(text: &str, ways: &str) -> Vec<u8> {
    let mut text = format!("{}\n", text.trim_end());
    let mut encode: fn(&str) -> Vec<u8> = |text| text.as_bytes().to_vec();
    for way in ways.split_whitespace() {
        match way {
            "crlf" => text = text.replace('\n', "\r\n"),
            "bom" => text.insert(0, '\u{feff}'),
            "latin-1" => encode = |text| text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
            "utf-16" => encode = |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => panic!("unknown way to save a file: `{way}`"),
        }
    }
    encode(&text)
}
