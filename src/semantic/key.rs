//! Strings of which parts may be unknown: a URL, a computed module name, a task's name.

use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// Text with holes. Each hole is one control character, which no string in the facts has.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(String);

/// What a hole may stand for: any number of these characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Hole {
    /// It could not be worked out.
    Unknown = 1,
    /// It is known to take anything, as a route's `<path:rest>` does.
    Rest,
    /// Anything but a slash or a space.
    Segment,
    /// Hexadecimal digits and dashes: a number or a UUID.
    Number,
}

/// A key's segments in short. It tells most keys apart that have holes at both ends.
pub struct KeyOutline {
    /// A byte for each of the last segments.
    hashes: u64,
    /// The bytes of the segments that have no hole.
    known: u64,
    /// A hash of each segment, or [`WITH_HOLE`].
    segments: Box<[u32]>,
    /// A hole may take several segments.
    is_wide: bool,
}

const WITH_HOLE: u32 = 0;

impl KeyOutline {
    /// True of any two keys that [meet](Key::meets).
    pub fn may_meet(&self, other: &Self) -> bool {
        (self.hashes ^ other.hashes) & self.known & other.known == 0
            && self.may_stretch_to(other)
            && other.may_stretch_to(self)
    }

    /// Whether each segment has one in `other` where its wide holes could push it.
    fn may_stretch_to(&self, other: &Self) -> bool {
        if !self.is_wide || other.is_wide {
            return true;
        }
        let Some(room) = other.segments.len().checked_sub(self.segments.len()) else {
            return false;
        };
        self.segments.iter().zip(other.segments.windows(room + 1)).all(|(ours, places)| {
            *ours == WITH_HOLE || places.iter().any(|it| it == ours || *it == WITH_HOLE)
        })
    }
}

impl Hole {
    fn of(byte: u8) -> Option<Self> {
        [Self::Unknown, Self::Rest, Self::Segment, Self::Number]
            .get(usize::from(byte).wrapping_sub(1))
            .copied()
    }

    fn takes(self, byte: u8) -> bool {
        match self {
            Self::Unknown | Self::Rest => true,
            Self::Segment => !is_separator(byte),
            Self::Number => byte.is_ascii_hexdigit() || byte == b'-',
        }
    }

    pub fn as_char(self) -> char {
        char::from(self as u8)
    }
}

impl Key {
    pub fn of(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn hole(hole: Hole) -> Self {
        Self(hole.as_char().into())
    }

    pub fn unknown() -> Self {
        Self::hole(Hole::Unknown)
    }

    /// Every key that begins so.
    pub fn starting(start: &str) -> Self {
        Self::of(start).then(&Self::unknown())
    }

    pub fn then(&self, next: &Self) -> Self {
        let overlap = self.0.ends_with(Hole::Unknown.as_char()) && next.starts_unknown();
        Self([&self.0, &next.0[usize::from(overlap)..]].concat())
    }

    /// The text with its holes in it, to be edited and given to [`Self::of`].
    pub fn raw(&self) -> &str {
        &self.0
    }

    pub fn literal(&self) -> Option<&str> {
        Some(self.start()).filter(|start| start.len() == self.0.len())
    }

    pub fn is_unknown(&self) -> bool {
        self.0.len() == 1 && self.starts_unknown()
    }

    pub fn starts_unknown(&self) -> bool {
        self.0.starts_with(Hole::Unknown.as_char())
    }

    /// Whether every hole in it is meant to be there.
    pub fn is_worked_out(&self) -> bool {
        !self.0.contains(Hole::Unknown.as_char())
    }

    /// What comes before the first hole.
    pub fn start(&self) -> &str {
        &self.0[..self.0.bytes().position(|byte| Hole::of(byte).is_some()).unwrap_or(self.0.len())]
    }

    /// What comes after the last hole.
    pub fn end(&self) -> &str {
        self.0.rsplit(is_hole).next().unwrap_or_default()
    }

    /// Whether `text` fits.
    pub fn matches(&self, text: &str) -> bool {
        meet(self.0.as_bytes(), text.as_bytes())
    }

    pub fn outline(&self) -> KeyOutline {
        let parts = || self.0.as_bytes().split(|byte| is_separator(*byte));
        let hash = |part: &[u8]| match part.iter().any(|byte| Hole::of(*byte).is_some()) {
            true => WITH_HOLE,
            false => (FxBuildHasher.hash_one(part) as u32).max(1),
        };
        let is_wide = |part: &[u8]| part.iter().copied().any(is_wide);
        let (mut hashes, mut known) = (0, 0);
        let last = parts().rev().take_while(|it| !is_wide(it)).map(hash);
        for (hash, shift) in last.zip((0..u64::BITS).step_by(8)).filter(|it| it.0 != WITH_HOLE) {
            hashes |= u64::from(hash & 0xff) << shift;
            known |= 0xff << shift;
        }
        KeyOutline {
            hashes,
            known,
            segments: parts().map(hash).collect(),
            is_wide: parts().any(is_wide),
        }
    }

    /// Whether some text fits both.
    pub fn meets(&self, other: &Self) -> bool {
        let (mut ours, mut theirs) = (self.0.as_bytes(), other.0.as_bytes());
        // Segment by segment from the end, for as long as no hole can span two.
        let last_separator = |key: &[u8]| {
            let at = key.iter().rposition(|byte| is_separator(*byte) || is_wide(*byte))?;
            is_separator(key[at]).then_some(at)
        };
        while let Some((a, b)) = last_separator(ours).zip(last_separator(theirs)) {
            if ours[a] != theirs[b] || !meet(&ours[a + 1..], &theirs[b + 1..]) {
                return false;
            }
            (ours, theirs) = (&ours[..a], &theirs[..b]);
        }
        meet(ours, theirs)
    }
}

fn meet(ours: &[u8], theirs: &[u8]) -> bool {
    let is_shared = |(a, b): &(&u8, &u8)| a == b && Hole::of(**a).is_none();
    let start = ours.iter().zip(theirs).take_while(is_shared).count();
    let (ours, theirs) = (&ours[start..], &theirs[start..]);
    let end = ours.iter().rev().zip(theirs.iter().rev()).take_while(is_shared).count();
    let (ours, theirs) = (&ours[..ours.len() - end], &theirs[..theirs.len() - end]);
    let takes_all = |a: &[u8], b: &[u8]| match (a, b) {
        ([.., last], [first, ..]) if is_wide(*last) && is_wide(*first) => true,
        ([only], _) => Hole::of(*only).is_some_and(|hole| b.iter().all(|it| hole.takes(*it))),
        _ => false,
    };
    let differ = |ends: [Option<&u8>; 2]| match ends {
        [Some(a), Some(b)] => a != b && Hole::of(*a).or(Hole::of(*b)).is_none(),
        _ => false,
    };
    ours == theirs
        || takes_all(ours, theirs)
        || takes_all(theirs, ours)
        || !differ([ours.first(), theirs.first()])
            && !differ([ours.last(), theirs.last()])
            && meet_somehow(ours, theirs)
}

/// Tries every way to fill the holes. All else in [`Key::meets`] only saves time.
fn meet_somehow(ours: &[u8], theirs: &[u8]) -> bool {
    // By length of a start of theirs: whether it can be the same text as ours so far.
    let mut fits = vec![false; theirs.len() + 1];
    fits[0] = true;
    for our in ours.iter().map(Some).chain([None]) {
        let our_hole = our.and_then(|byte| Hole::of(*byte));
        for (at, their) in theirs.iter().enumerate() {
            let passes =
                Hole::of(*their).is_some() || our_hole.is_some_and(|hole| hole.takes(*their));
            fits[at + 1] |= fits[at] && passes;
        }
        let Some(our) = our.filter(|_| our_hole.is_none()) else { continue };
        for at in (0..fits.len()).rev() {
            let hole = theirs.get(at).and_then(|byte| Hole::of(*byte));
            fits[at] = fits[at] && hole.is_some_and(|hole| hole.takes(*our))
                || at > 0 && fits[at - 1] && theirs[at - 1] == *our;
        }
        if !fits.contains(&true) {
            return false;
        }
    }
    fits[theirs.len()]
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b'/' | b' ')
}

/// Whether it is a hole that takes anything.
fn is_wide(byte: u8) -> bool {
    matches!(Hole::of(byte), Some(Hole::Unknown | Hole::Rest))
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.replace(is_hole, "*"))
    }
}

fn is_hole(c: char) -> bool {
    u8::try_from(c).is_ok_and(|byte| Hole::of(byte).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_meet_when_some_text_fits_both() {
        let key = |text: &str| {
            let holes = [("*", Hole::Unknown), ("$", Hole::Segment), ("#", Hole::Number)];
            Key(holes.iter().fold(text.to_owned(), |text, (mark, hole)| {
                text.replace(mark, &hole.as_char().to_string())
            }))
        };
        for (a, b, meet) in [
            ("/a/b", "/a/b", true),
            ("/a/b", "/a/bc", false),
            ("/a/$", "/a/b", true),
            ("/a/$", "/a/b/c", false),
            ("/a/*", "/a/$/c", true),
            ("/a/#/c", "/a/new/c", false),
            ("/a/#/c", "/a/12/c", true),
            ("/$/b", "/a/$", true),
            ("/$/b", "/a/$/b", false),
            ("*/b", "/a/$/c", false),
            ("*", "", true),
            ("a*a", "a", false),
        ] {
            assert_eq!(key(a).meets(&key(b)), meet, "{a} and {b}");
            assert_eq!(key(b).meets(&key(a)), meet, "{b} and {a}");
        }
    }

    #[test]
    fn no_shortcut_changes_which_short_keys_meet() {
        let longer = |keys: &Vec<Key>| {
            let pieces = ["x", "/", " ", "\u{1}", "\u{3}", "\u{4}"].map(Key::of);
            Some(keys.iter().flat_map(|key| pieces.iter().map(|it| key.then(it))).collect())
        };
        let keys = std::iter::successors(Some(vec![Key::default()]), longer).take(5).flatten();
        let keys: Vec<_> = keys.map(|key| (key.outline(), key)).collect();
        for ((ours, a), (theirs, b)) in keys.iter().flat_map(|a| keys.iter().map(move |b| (a, b))) {
            let meet = meet_somehow(a.0.as_bytes(), b.0.as_bytes());
            assert_eq!(a.meets(b), meet, "{a:?} and {b:?}");
            assert!(ours.may_meet(theirs) || !meet, "{a:?} and {b:?}");
        }
        let route = Key::unknown().then(&Key::of("/orders/\u{4} \u{3}"));
        assert!(!route.outline().may_meet(&Key::of("/shop/carts/1 GET").outline()));
    }
}
