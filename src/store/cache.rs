//! The disposable caches of facts and of links.
//!
//! Each build of caveat has a folder of a few packs. A pack never changes: it is written under
//! another name and renamed, and whoever has it open can still read it after it is removed. So
//! there are no locks, and the worst that two runs at once can do is parse a file twice.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::process::{Resource, getrlimit};

use super::pack::{self, PackSlot};
use crate::hash::ContentHash;

/// Names the code that fills the caches; see `build.rs`.
const BUILD: u64 = include!(concat!(env!("OUT_DIR"), "/build_id"));

/// Past this, and past twice what the run needed, the entries that it did not need are dropped.
const MOST_BYTES: u64 = 256 << 20;

/// A hook manager's copy of caveat and the user's own need not be the same build.
const OTHER_BUILDS_KEPT: usize = 1;

/// A run may be ended at any time, so it writes what it has parsed after this long, and again
/// whenever it has lasted half as long again. That loses a third at most, in a dozen packs or so.
const FIRST_CHECKPOINT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    /// Oldest first.
    packs: Vec<Pack>,
    entries: FxHashMap<ContentHash, CachedEntry>,
    damaged: Vec<PathBuf>,
    fresh: Mutex<Fresh>,
}

/// What this run has added.
#[derive(Default)]
struct Fresh {
    unwritten: Vec<(ContentHash, Vec<u8>)>,
    /// When the first entry came, and how long after that the next checkpoint is due.
    clock: Option<(Instant, Duration)>,
    checkpoints: u32,
    /// Of all the entries, written or not.
    size: u64,
}

struct Pack {
    path: PathBuf,
    file: File,
    size: u64,
}

struct CachedEntry {
    pack: usize,
    slot: PackSlot,
    was_used: AtomicBool,
    /// This run has put other bytes under its key.
    is_replaced: AtomicBool,
}

impl Cache {
    /// A cache that holds nothing and keeps nothing.
    pub fn disabled() -> Self {
        Self::default()
    }

    /// The facts below `store`, by the hash of a file's bytes.
    pub fn open(store: &Path) -> Self {
        Self::in_folder(store.join(format!("facts/{BUILD:016x}")))
    }

    /// The links below `store`, by the hash of a file's path.
    pub fn of_links(store: &Path) -> Self {
        Self::in_folder(store.join(format!("links/{BUILD:016x}")))
    }

    /// Absent if it is disabled.
    pub fn store(&self) -> Option<&Path> {
        self.folder.as_ref()?.ancestors().nth(2)
    }

    pub fn is_enabled(&self) -> bool {
        self.folder.is_some()
    }

    pub fn has(&self, hash: &ContentHash) -> bool {
        self.entries.contains_key(hash)
    }

    /// Reads the tables of the packs. Entries are read when they are asked for.
    fn in_folder(folder: PathBuf) -> Self {
        let mut cache = Self::disabled();
        for path in children(&folder).filter(|path| sequence(path).is_some()) {
            let Some((pack, slots)) = Pack::open(&path) else {
                cache.damaged.push(path);
                continue;
            };
            // A newer entry replaces an older one, which may be damaged.
            let entry = |slot| CachedEntry {
                pack: cache.packs.len(),
                slot,
                was_used: AtomicBool::new(false),
                is_replaced: AtomicBool::new(false),
            };
            cache.entries.extend(slots.into_iter().map(|(hash, slot)| (hash, entry(slot))));
            cache.packs.push(pack);
        }
        Self { folder: Some(folder), ..cache }
    }

    /// The bytes saved for this content by this build, if they are intact. Safe to call in parallel.
    pub fn get(&self, hash: &ContentHash) -> Option<Vec<u8>> {
        let entry = self.entries.get(hash)?;
        entry.was_used.store(true, Ordering::Relaxed);
        self.packs[entry.pack].read(entry.slot)
    }

    /// Adds an entry. A failure costs time on the next run and nothing else. Safe to call in parallel.
    pub fn put(&self, hash: ContentHash, bytes: Vec<u8>) {
        let Some(folder) = &self.folder else { return };
        self.entries.get(&hash).inspect(|it| it.is_replaced.store(true, Ordering::Relaxed));
        let mut fresh = self.fresh.lock().unwrap_or_else(PoisonError::into_inner);
        fresh.size += bytes.len() as u64;
        fresh.unwritten.push((hash, bytes));
        let (start, due) = fresh.clock.get_or_insert_with(|| (Instant::now(), FIRST_CHECKPOINT));
        if start.elapsed() < *due {
            return;
        }
        *due = start.elapsed() * 3 / 2;
        let (number, entries) = (self.next_number(&fresh), std::mem::take(&mut fresh.unwritten));
        fresh.checkpoints += 1;
        drop(fresh);
        let _ = write_pack(folder, number, entries.iter().map(|(hash, bytes)| (hash, &**bytes)));
    }

    /// Writes the entries that are still unwritten, and tidies up.
    pub fn close(self) {
        let _ = self.close_within(MOST_BYTES);
    }

    fn next_number(&self, fresh: &Fresh) -> u32 {
        let last = self.packs.last().and_then(|pack| sequence(&pack.path)).unwrap_or_default();
        last.wrapping_add(fresh.checkpoints + 1)
    }

    fn close_within(&self, most_bytes: u64) -> io::Result<()> {
        let fresh = self.fresh.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(folder) = self.folder.as_ref().filter(|_| fresh.clock.is_some()) else {
            return Ok(());
        };
        tracing::info!(bytes = fresh.size, "new entries are cached");
        let was_used = |entry: &CachedEntry| entry.was_used.load(Ordering::Relaxed);
        let used = self.entries.values().filter(|entry| was_used(entry));
        let needed = fresh.size + used.map(|entry| entry.slot.length as u64).sum::<u64>();
        let total = fresh.size + self.packs.iter().map(|pack| pack.size).sum::<u64>();
        let is_full = total > most_bytes.max(2 * needed);
        let untouched = if is_full { 0 } else { self.packs_left_alone(fresh.size) };

        let kept = self.entries.iter().filter(|(_, it)| !it.is_replaced.load(Ordering::Relaxed));
        let carried = kept.filter(|(_, entry)| match is_full {
            true => was_used(entry),
            false => entry.pack >= untouched,
        });
        let carried: Vec<_> =
            carried.filter_map(|(hash, _)| Some((hash, self.get(hash)?))).collect();
        let carried = carried.iter().map(|(hash, bytes)| (*hash, bytes.as_slice()));
        let unwritten = fresh.unwritten.iter().map(|(hash, bytes)| (hash, bytes.as_slice()));
        let written = write_pack(folder, self.next_number(&fresh), unwritten.chain(carried))?;
        let replaced = self.packs[untouched..].iter().map(|pack| &pack.path).chain(&self.damaged);
        for path in replaced.filter(|path| **path != written) {
            let _ = fs::remove_file(path);
        }
        sweep(folder);
        Ok(())
    }

    /// A new pack absorbs the newest packs until it meets one over twice its size. That keeps the
    /// packs few, and a large one is seldom rewritten.
    fn packs_left_alone(&self, mut size: u64) -> usize {
        let mut left = self.packs.len();
        while left > 0 && self.packs[left - 1].size <= (2 * size).max(64 << 10) {
            left -= 1;
            size += self.packs[left].size;
        }
        left
    }
}

impl Pack {
    fn open(path: &Path) -> Option<(Self, Vec<(ContentHash, PackSlot)>)> {
        // Opening a pipe would wait for ever.
        let file = File::open(path.is_file().then_some(path)?).ok()?;
        let size = file.metadata().ok()?.len();
        let mut head = vec![0; pack::HEADER];
        file.read_exact_at(&mut head, 0).ok()?;
        let length = pack::head_length(&head)?;
        head.resize((length as u64 <= size.min(MOST_BYTES)).then_some(length)?, 0);
        file.read_exact_at(&mut head, 0).ok()?;
        Some((Self { path: path.to_owned(), file, size }, pack::parse_head(BUILD, &head, size)?))
    }

    fn read(&self, slot: PackSlot) -> Option<Vec<u8>> {
        let mut bytes = vec![0; slot.length];
        self.file.read_exact_at(&mut bytes, slot.offset).ok()?;
        slot.holds(&bytes).then_some(bytes)
    }
}

/// Of two entries for one hash, the first is kept.
fn write_pack<'a>(
    folder: &Path,
    number: u32,
    entries: impl Iterator<Item = (&'a ContentHash, &'a [u8])>,
) -> io::Result<PathBuf> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|&(hash, _)| hash);
    entries.dedup_by_key(|&mut (hash, _)| hash);
    let head = pack::write_head(BUILD, &entries);
    let size = head.len() + entries.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
    // Writing past `ulimit -f` ends the process instead of failing.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| size as u64 > limit) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    fs::create_dir_all(folder)?;
    // A cache in the working tree must not become part of it.
    if let Ok(mut rules) = File::create_new(folder.join(".gitignore")) {
        rules.write_all(b"*\n")?;
    }
    let mut draft = tempfile::Builder::new();
    let draft = draft.permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    let mut writer = BufWriter::with_capacity(1 << 20, draft);
    writer.write_all(&head)?;
    entries.iter().try_for_each(|(_, bytes)| writer.write_all(bytes))?;
    let path = folder.join(format!("{number:08x}-{:.16}.pack", ContentHash::of(&head)));
    writer.into_inner()?.persist(&path)?;
    Ok(path)
}

/// Removes the drafts of runs that were killed, and the packs of builds that are no longer used.
fn sweep(folder: &Path) {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let is_draft = |path: &Path| name(path).starts_with(".tmp");
    for draft in children(folder).filter(|path| is_draft(path)) {
        let age = modified(&draft).and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > Duration::from_secs(3600)) {
            let _ = fs::remove_file(draft);
        }
    }
    let builds = folder.parent().into_iter().flat_map(children).filter(|other| {
        other != folder && name(other).len() == 16 && u64::from_str_radix(name(other), 16).is_ok()
    });
    let mut builds: Vec<PathBuf> = builds.filter(|build| !build.is_symlink()).collect();
    builds.sort_by_cached_key(|build| Reverse(modified(build)));
    for build in builds.iter().skip(OTHER_BUILDS_KEPT) {
        for path in children(build) {
            if sequence(&path).is_some() || is_draft(&path) || name(&path) == ".gitignore" {
                let _ = fs::remove_file(path);
            }
        }
        let _ = fs::remove_dir(build);
    }
}

/// What a folder holds, sorted.
fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A pack's name starts with its place in the order of writing.
fn sequence(path: &Path) -> Option<u32> {
    let (number, _) = name(path).strip_suffix(".pack")?.split_once('-')?;
    u32::from_str_radix(number, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(number: u32, size: usize) -> (ContentHash, Vec<u8>) {
        (ContentHash::of(&number.to_le_bytes()), vec![number as u8; size])
    }

    fn save(cache: Cache, entries: Vec<(ContentHash, Vec<u8>)>) {
        entries.into_iter().for_each(|(hash, bytes)| cache.put(hash, bytes));
        cache.close();
    }

    fn packs(store: &Path) -> Vec<PathBuf> {
        Cache::open(store).packs.into_iter().map(|pack| pack.path).collect()
    }

    #[test]
    fn small_additions_leave_a_large_pack_alone_and_keep_the_packs_few() {
        let store = tempfile::tempdir().unwrap();
        save(Cache::open(store.path()), vec![entry(0, 4 << 20)]);
        let large = packs(store.path());
        (1..60).for_each(|number| save(Cache::open(store.path()), vec![entry(number, 10_000)]));
        let now = packs(store.path());
        assert!(now.starts_with(&large) && now.len() <= 5, "{now:?}");
        let cache = Cache::open(store.path());
        for (hash, bytes) in (1..60).map(|number| entry(number, 10_000)) {
            assert_eq!(cache.get(&hash), Some(bytes.clone()));
        }
    }

    #[test]
    fn a_run_that_is_ended_keeps_what_it_had_at_its_last_checkpoint() {
        let store = tempfile::tempdir().unwrap();
        let cache = Cache::open(store.path());
        cache.put(entry(0, 0).0, vec![0]);
        std::thread::sleep(FIRST_CHECKPOINT);
        cache.put(entry(1, 0).0, vec![1]);
        drop(cache);
        let cache = Cache::open(store.path());
        assert_eq!([0, 1].map(|it| cache.get(&entry(it, 0).0)), [Some(vec![0]), Some(vec![1])]);
    }

    #[test]
    fn a_full_cache_keeps_what_the_run_needed() {
        let store = tempfile::tempdir().unwrap();
        save(Cache::open(store.path()), (0..9).map(|number| entry(number, 100)).collect());
        let cache = Cache::open(store.path());
        cache.get(&entry(3, 0).0).unwrap();
        cache.put(entry(9, 0).0, entry(9, 100).1);
        cache.close_within(1000).unwrap();
        let cache = Cache::open(store.path());
        let kept = (0..10).filter(|&number| cache.get(&entry(number, 0).0).is_some());
        assert_eq!(kept.collect::<Vec<_>>(), [3, 9]);
    }

    #[test]
    fn a_damaged_entry_is_a_miss_until_it_is_saved_again() {
        let store = tempfile::tempdir().unwrap();
        let (hash, bytes) = entry(1, 100);
        save(Cache::open(store.path()), vec![entry(0, 1 << 20), entry(1, 100)]);
        let cache = Cache::open(store.path());
        let pack = File::options().write(true).open(&cache.packs[0].path).unwrap();
        pack.write_all_at(b"x", cache.entries[&hash].slot.offset).unwrap();
        assert_eq!(cache.get(&hash), None);
        save(cache, vec![entry(1, 100)]);
        assert_eq!(Cache::open(store.path()).get(&hash), Some(bytes.clone()));
    }

    #[test]
    fn old_builds_are_swept_and_other_files_are_not() {
        let store = tempfile::tempdir().unwrap();
        let facts = store.path().join("facts");
        for build in ["000000000000000a", "000000000000000b", "000000000000000c", "notes"] {
            fs::create_dir_all(facts.join(build)).unwrap();
            fs::write(facts.join(build).join("00000001-0.pack"), "").unwrap();
        }
        save(Cache::open(store.path()), vec![entry(0, 1)]);
        assert_eq!(children(&facts).count(), 3);
        assert!(facts.join("notes/00000001-0.pack").exists());
    }
}
