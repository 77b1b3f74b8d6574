//! Sorted sets of numbers, packed as gaps and runs: neighbouring tests run much the same code.

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sets {
    ends: Vec<usize>,
    #[serde(deserialize_with = "bytes")]
    packed: Vec<u8>,
}

impl Sets {
    /// `numbers` must be sorted and distinct.
    pub fn push(&mut self, numbers: &[u32]) {
        let mut next = 0;
        for run in numbers.chunk_by(|a, b| a + 1 == *b) {
            // The lowest bit says whether a length follows.
            let (gap, more) = (u64::from(run[0]) - next, run.len() as u64 - 1);
            self.write(gap << 1 | u64::from(more > 0));
            if more > 0 {
                self.write(more);
            }
            next += gap + more + 1;
        }
        self.ends.push(self.packed.len());
    }

    /// Bytes that make no sense end the set.
    pub fn get(&self, set: usize) -> impl Iterator<Item = u32> {
        let start = set.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before));
        let range = start.zip(self.ends.get(set)).map_or(0..0, |(start, end)| *start..*end);
        let (mut rest, mut next) = (self.packed.get(range).unwrap_or_default(), 0_u32);
        let runs = std::iter::from_fn(move || {
            let mut read = || -> Option<u64> {
                let number;
                (number, rest) = postcard::take_from_bytes(rest).ok()?;
                Some(number)
            };
            let head = read()?;
            let more = if head & 1 == 1 { read()? } else { 0 };
            let first = next.checked_add(u32::try_from(head >> 1).ok()?)?;
            let last = first.checked_add(u32::try_from(more).ok()?)?;
            next = last.saturating_add(1);
            Some(first..=last)
        });
        runs.flatten()
    }

    fn write(&mut self, number: u64) {
        let packed = std::mem::take(&mut self.packed);
        self.packed = postcard::to_extend(&number, packed).unwrap_or_default();
    }
}

/// Reads a `Vec<u8>` in one copy, where serde would go byte by byte.
pub fn bytes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    <&[u8]>::deserialize(from).map(<[u8]>::to_vec)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sets_come_back_as_they_went_in() {
        let number = prop_oneof![0..40_u32, any::<u32>()];
        let sets = prop::collection::vec(prop::collection::btree_set(number, 0..60), 0..5);
        proptest!(crate::capture::seeded(), |(given in sets)| {
            let mut sets = Sets::default();
            given.iter().for_each(|set| sets.push(&Vec::from_iter(set.iter().copied())));
            let read: Sets = postcard::from_bytes(&postcard::to_stdvec(&sets).unwrap()).unwrap();
            for (at, set) in given.iter().enumerate() {
                prop_assert!(read.get(at).eq(set.iter().copied()));
            }
            prop_assert_eq!(read.get(given.len()).count(), 0);
        });
    }
}
