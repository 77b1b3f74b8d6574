//! Seeded edits of bytes, and the way back to a small input.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Pieces that mean something to a decoder, Python, git, YAML or Markdown.
#[rustfmt::skip]
const PIECES: &[&[u8]] = &[
    b"\0", b"\xff", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\xc3\xa9", b"\xf0\x9f\x90\x8d",
    b"\xc2\xa0", b"\n", b"\r", b"\t", b"\x0c", b" ", b"    ", b"\\", b"\\\n", b"\\303", b"\\N{",
    b"'", b"\"", b"\"\"\"", b"f\"{", b"(", b")", b"[", b"]", b"{", b"}", b":", b",", b".", b"*",
    b"=", b"@", b"#", b"%s", b"lambda ", b"def ", b"class ", b"import ", b"from ", b" as ", b" if ",
    b" for x in ", b"# coding: latin-1\n", b"- ", b"&a ", b"*a", b"<<: ", b"---\n", b"```", b"> ",
];

/// What a field may be set to.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "0", "1", "2", "7", "-1", "255", "4294967295", "18446744073709551615", "1e999", "null", "true",
    "[]", "{}", "\"\"", "\".\"", "\"`\"", "\"::\"", "\"a\\nb\"", "\"aéééééééééééééééééééééééé\"",
];

/// The same case always draws the same numbers.
pub struct Dice {
    case: u64,
    rolls: u64,
}

impl Dice {
    pub fn for_case(case: u64) -> Self {
        Self { case, rolls: 0 }
    }

    /// One of the seeds, after a few edits.
    pub fn mutant(&mut self, seeds: &[Vec<u8>]) -> Vec<u8> {
        let mut bytes = self.pick(seeds).clone();
        let most_edits = *self.pick(&[1, 3, 12]);
        for _ in 0..=self.below(most_edits) {
            let donor = self.pick(seeds);
            let (range, new) = self.edit(&bytes, donor);
            bytes.splice(range, new);
        }
        bytes
    }

    fn edit(&mut self, bytes: &[u8], donor: &[u8]) -> (Range<usize>, Vec<u8>) {
        let (span, line) = (self.span(bytes), self.line(bytes));
        let at = span.start;
        match self.below(11) {
            0 => (at..bytes.len().min(at + 1), vec![self.below(256) as u8]),
            1 => (span, Vec::new()),
            2 => (at..bytes.len(), Vec::new()),
            3 => (at..at, bytes[span].repeat(self.below(300))),
            4 => (span, donor[self.span(donor)].to_vec()),
            5 => (line, Vec::new()),
            6 => (line.start..line.start, donor[self.line(donor)].to_vec()),
            7 | 8 => (at..at, self.pick(PIECES).to_vec()),
            // Most edits of bytes stop at the parser. This one reaches what lies behind it.
            _ => {
                let colon = bytes[line.clone()].iter().position(|&byte| byte == b':');
                let start = colon.map_or(line.start, |colon| line.start + colon + 1);
                (start..line.end, format!(" {}\n", self.pick(VALUES)).into_bytes())
            }
        }
    }

    fn span(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.below(bytes.len() + 1);
        start..bytes.len().min(start + self.below(24))
    }

    fn line(&mut self, bytes: &[u8]) -> Range<usize> {
        let at = self.below(bytes.len() + 1);
        let start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1);
        start..memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |end| at + end + 1)
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    fn below(&mut self, limit: usize) -> usize {
        self.rolls += 1;
        (xxh3_64_with_seed(&self.rolls.to_le_bytes(), self.case) % limit as u64) as usize
    }
}

/// Drops ever shorter runs of bytes, as long as what is left still fails.
pub fn shrink(mut bytes: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    // Byte by byte would take minutes for a large input.
    let shortest = |bytes: &[u8]| 1 + bytes.len() / 200;
    let mut run = bytes.len() / 2;
    while run >= shortest(&bytes) {
        let mut at = 0;
        while at + run <= bytes.len() {
            let shorter = [&bytes[..at], &bytes[at + run..]].concat();
            if fails(&shorter) { bytes = shorter } else { at += run }
        }
        run /= 2;
    }
    bytes
}

#[test]
fn shrinking_keeps_only_what_fails() {
    let fails = |bytes: &[u8]| bytes.contains(&b'(') && bytes.contains(&b']');
    assert_eq!(shrink(b"rate(region[0], year)".to_vec(), fails), b"(]");
}
