//! The format of a cache file. Numbers are little-endian.
//!
//! ```text
//! header  the build (8 bytes), the number of entries (8), the table's checksum (8)
//! table   for each entry: its content hash (32), its length (8), its checksum (8)
//! data    the entries, in the table's order
//! ```

use xxhash_rust::xxh3::xxh3_64;

use crate::hash::ContentHash;

pub const HEADER: usize = 24;
const ROW: usize = 48;

/// Where an entry lies in its pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackSlot {
    pub offset: u64,
    pub length: usize,
    checksum: u64,
}

impl PackSlot {
    pub fn holds(&self, bytes: &[u8]) -> bool {
        xxh3_64(bytes) == self.checksum
    }
}

/// The header and the table, which the entries' bytes follow.
pub fn write_head(build: u64, entries: &[(&ContentHash, &[u8])]) -> Vec<u8> {
    let mut table = Vec::with_capacity(entries.len() * ROW);
    for (hash, bytes) in entries {
        table.extend(hash.0);
        table.extend([bytes.len() as u64, xxh3_64(bytes)].map(u64::to_le_bytes).as_flattened());
    }
    let header = [build, entries.len() as u64, xxh3_64(&table)].map(u64::to_le_bytes);
    [header.as_flattened(), &table].concat()
}

/// The length of the header and the table together, going by the header.
pub fn head_length(header: &[u8]) -> Option<usize> {
    usize::try_from(number(header, 8)?).ok()?.checked_mul(ROW)?.checked_add(HEADER)
}

/// The entries of a pack of `size` bytes that starts with `head`, if it is whole and `build`'s own.
pub fn parse_head(build: u64, head: &[u8], size: u64) -> Option<Vec<(ContentHash, PackSlot)>> {
    let table = head.get(HEADER..head_length(head)?)?;
    if number(head, 0)? != build || number(head, 16)? != xxh3_64(table) {
        return None;
    }
    let mut end = (HEADER + table.len()) as u64;
    let slots = table.chunks_exact(ROW).map(|row| {
        let (offset, length) = (end, number(row, 32)?);
        end = end.checked_add(length)?;
        let slot = PackSlot { offset, length: length.try_into().ok()?, checksum: number(row, 40)? };
        Some((ContentHash(*row.first_chunk()?), slot))
    });
    slots.collect::<Option<_>>().filter(|_| end == size)
}

fn number(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intact_entries(build: u64, pack: &[u8]) -> Vec<(ContentHash, &[u8])> {
        let slots = parse_head(build, pack, pack.len() as u64).unwrap_or_default();
        let entries = slots.into_iter().filter_map(|(hash, slot)| {
            let bytes = &pack[slot.offset as usize..][..slot.length];
            slot.holds(bytes).then_some((hash, bytes))
        });
        entries.collect()
    }

    #[test]
    fn damage_anywhere_loses_entries_and_never_alters_one() {
        let entries = [&b"one"[..], b"three"].map(|bytes| (ContentHash::of(bytes), bytes));
        let head = write_head(7, &entries.each_ref().map(|(hash, bytes)| (hash, *bytes)));
        let pack = [&head, &b"onethree"[..]].concat();
        assert_eq!(intact_entries(7, &pack), entries);
        assert_eq!(intact_entries(8, &pack), []);
        for at in 0..pack.len() {
            assert_eq!(intact_entries(7, &pack[..at]), []);
            let mut damaged = pack.clone();
            damaged[at] ^= 0x81;
            let left = intact_entries(7, &damaged);
            assert!(left.len() < 2 && left.iter().all(|entry| entries.contains(entry)), "{at}");
        }
    }
}
